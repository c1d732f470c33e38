"""`faber` on a forge. `DeliveryTests` holds the tests that a real Gitea and the fakes both pass."""

import json
import shlex
import time

from forges.hosting import BOT, MAINTAINER, OUTSIDER

import wfm
from wfm.extras.issue_comments.answer import answer_comments
from wfm.paths import CONFIG_PATH

from helpers.runs import RunDriver

TEST = "sh tests/run.sh"
SCRIPT = "! grep -rn -e BAD -e corrupted src\n"  # A control run shows that it loads these files.
FRAMED = {"title": "Add a greeting", "work_type": "feature", "concerns_auth": False}
MERGING = {".faber.config.toml": "[workflow.release]\nauto_merge = true\n"}


class Delivery:
    """A hosted project, and a scripted agent that keeps its prompts beside it."""

    def __init__(self, hosted):
        self.hosted, self.project, self.root = hosted, hosted.project, hosted.project.root
        self.outside = self.root.parent
        self.agent = f"cmd:sh {self.outside}/agent"
        self.script()
        settings = {"commands": {"test": TEST}, "agent": self.agent}
        self.settle(
            {"src/a.txt": "fine\n", "tests/run.sh": SCRIPT, CONFIG_PATH: json.dumps(settings)}
        )

    def settle(self, files):
        self.project.commit(files)
        self.hosted.push()

    def script(self, title="Add a greeting", spec="# Hello", decision="One file", **phases):
        def says(**answer):
            return f"printf %s {shlex.quote(json.dumps(answer))}"

        designed = says(spec_file="specs/hello.md", key_decisions=[decision])
        phases = {
            "frame": says(**FRAMED | {"title": title}, criteria=["It says hello"]),
            "architect": f"echo {shlex.quote(spec)} > specs/hello.md; {designed}",
            "build": "echo hello >> src/hello.txt; echo Built",
            "evaluate": says(decision="GO"),
        } | phases
        cases = "".join(f"{phase}) {script} ;;\n" for phase, script in phases.items())
        listen = f'cat >> "{self.outside}/$WFM_PHASE.prompts"'
        (self.outside / "agent").write_text(f"{listen}\ncase $WFM_PHASE in\n{cases}esac\n")

    def heard(self, phase):
        file = self.outside / f"{phase}.prompts"
        return file.read_text() if file.exists() else ""

    def issue(self, body="Say hello.", **more):
        return self.hosted.add_issue("Document the greeting", body, **more)

    def run_headless(self, request, autonomy="autonomous", **inputs):
        options = {"autonomy": autonomy, "inputs": inputs, "cwd": self.root}
        return wfm.run(str(request), workflow="faber", **options)

    def play(self, request, autonomy="autonomous", **inputs):
        """Do the phases as an interactive agent would, up to the release."""
        driver = RunDriver(self.project, "faber", str(request), autonomy, **inputs)
        driver.do("frame", criteria=["It says hello"], **FRAMED)
        driver.do("architect", {"specs/hello.md": "# Hello\n"}, spec_file="specs/hello.md")
        driver.do("build", {"src/hello.txt": "hello\n"})
        driver.do("evaluate", decision="GO")
        return driver

    def meanwhile(self, files, branch="main"):
        """Somebody else pushes."""
        clone = self.hosted.clone("--branch", branch)
        clone.commit(files)
        self.hosted.push(branch, clone)

    def say(self, number, body, by=MAINTAINER):
        return self.hosted.forge_of(by).comment(number, body)

    def job(self, **options):
        """`wfm comments` in a fresh clone."""
        return answer_comments(cwd=self.hosted.clone().root, **options).comments

    def posts(self, number):
        return [c.body for c in self.hosted.forge.comments(number) if c.author == BOT]

    def on_main(self, path):
        return (self.hosted.clone().root / path).read_text()


def outcomes(handled):
    return [(each.command, each.outcome) for each in handled]


class DeliveryTests:
    """Needs the fixtures `shop`, a `Delivery`, and `hosted`."""

    def test_an_interactive_run_takes_an_issue_to_a_merge_and_catches_up(self, shop, hosted):
        number = shop.issue()
        driver = shop.play(f"#{number}", "guarded", auto_merge=True)
        assert (driver.at, hosted.forge.pulls()) == (("waiting", "release"), [])
        assert "open a pull request, and merge it" in driver.now.message
        driver.next_step()
        card, call = shop.posts(number)
        assert "**waiting** at release" in card
        assert f"wfm approve --run {driver.id}" in call
        results = driver.approve().results
        (pull,) = hosted.forge.pulls()
        assert (pull.state, results["pull_request"]) == ("merged", pull.url)
        for said in (f"Closes #{number}.", "- It says hello", "**Proved: ", TEST, "# Hello"):
            assert said in pull.body
        assert hosted.forge.issue(number).state == "closed"
        assert (hosted.forge.remote.tip(pull.head), shop.project.branches()) == (None, ["main"])
        assert pull.head not in shop.project.git("branch", "--remotes")
        card, _ = shop.posts(number)
        assert "**completed**" in card
        assert pull.url in card
        prepare, _, catch_up = results["checkout"].splitlines()[-1].partition("&&")
        assert (shop.project.run("sh", "-c", prepare).returncode, catch_up) == (
            0,
            " git pull --ff-only",
        )
        hosted.pull()
        assert shop.project.git("status", "-s", "src", "specs/hello.md") == ""

    def test_without_auto_merge_the_pull_request_stays_open(self, shop, hosted):
        number = shop.issue()
        url = hosted.forge.issue(number).url
        assert shop.run_headless(url, auto_close=False).status == "completed"
        (pull,) = hosted.forge.pulls()
        assert (pull.state, hosted.forge.issue(number).state) == ("open", "open")
        assert f"For #{number}." in pull.body
        assert len(shop.posts(number)) == 1

    def test_a_target_that_has_moved_on_is_checked_with_the_release(self, shop, hosted):
        driver = shop.play(shop.issue(), "guarded", auto_merge=True)
        shop.meanwhile({"src/theirs.txt": "BAD\n"})
        assert (driver.approve().status, driver.now.phase) == ("paused", "merge")
        assert "together with what main has gained" in driver.now.message
        assert hosted.forge.pulls()[0].state == "open"
        shop.meanwhile({"src/theirs.txt": "good\n"})
        assert driver.resume().results["merged"] == "into main, as the tree that was verified"
        assert shop.on_main("src/hello.txt") + shop.on_main("src/theirs.txt") == "hello\ngood\n"

    def test_a_conflict_waits_for_a_person_who_may_merge_by_hand(self, shop, hosted):
        driver = shop.play(number := shop.issue(), "guarded", auto_merge=True)
        shop.meanwhile({"src/hello.txt": "hi\n"})
        assert "conflicts with main in src/hello.txt" in driver.approve().message
        said = shop.posts(number)
        assert (driver.resume().status, shop.posts(number)) == ("paused", said)
        (pull,) = hosted.forge.pulls()
        shop.meanwhile({"src/hello.txt": "hi\n"}, pull.head)
        assert "no longer holds just what this run has verified" in driver.resume().message
        hosted.merge(pull.number)
        assert "this run has not verified" in driver.resume().results["merged"]
        assert hosted.forge.issue(number).state == "closed"

    def test_comments_take_an_issue_to_a_merge_from_fresh_clones(self, shop, hosted):
        shop.settle(MERGING)
        number = shop.issue()
        shop.say(number, "/wfm run", OUTSIDER)
        shop.say(number, "/wfm run")
        shop.say(number, "/wfm approve")
        first = [("run", "ignored"), ("run", "obeyed"), ("approve", "refused")]
        assert outcomes(shop.job()) == first
        assert "written before" in shop.posts(number)[-1]
        shop.say(number, "/wfm reject Say it twice.\nPlease.")
        assert shop.job()[-1].status == "waiting"
        assert "Say it twice.\nPlease." in shop.heard("build")
        shop.say(number, "/wfm approve", OUTSIDER)
        shop.say(number, "/wfm approve", BOT)
        said = shop.posts(number)
        assert {each.outcome for each in shop.job()} == {"ignored"}
        assert (shop.posts(number), hosted.forge.pulls()) == (said, [])
        shop.say(number, "Looks good.\r\n@faber Approve!")
        last = shop.job()[-1]
        assert (last.outcome, last.status) == ("obeyed", "completed"), last
        assert shop.on_main("src/hello.txt") == "hello\nhello\n"
        assert "Merged into main" in shop.posts(number)[-1]
        clone = hosted.clone("--branch", f"wfm/faber-{last.run}")
        page = (clone.root / f"specs/meta/sessions/faber/{last.run}/status.md").read_text()
        assert f"| approved | release | {MAINTAINER} |" in page

    def test_an_edited_command_is_not_obeyed(self, shop, hosted):
        comment = shop.say(number := shop.issue(), "Thanks")
        time.sleep(1.1)  # Forges keep whole seconds.
        hosted.forge_of(MAINTAINER).edit_comment(comment, "/wfm run")
        assert outcomes(shop.job()) == [("run", "refused")]
        assert ("edited" in shop.posts(number)[0], shop.job()) == (True, [])
