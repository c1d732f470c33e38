"""The `faber` workflow, and the actions that read its work item and make its release."""

import pytest

import wfm
from wfm.git.repo import Repo

from helpers.delivery import FRAMED
from helpers.pytest_projects import FILES, PYTEST, TEST_CALC
from helpers.runs import QUICK, RunDriver, configure

REQUEST = "Document the greeting"
WORK = {"src/hello.txt": "hello\n"}
LINES = "".join(f"line {n}\n" for n in range(12))


@pytest.fixture
def shop(project):
    project.write({"src/a.txt": LINES, "src/old.txt": "old\n"})
    return configure(project, test=QUICK)


def designed(project, request=REQUEST, autonomy="autonomous", framed=FRAMED, **inputs):
    driver = RunDriver(project, "faber", request, autonomy, **inputs)
    driver.do("frame", criteria=["It says hello"], **framed)
    spec = {"specs/hello.md": "# Hello\n"}
    driver.do("architect", spec, spec_file="specs/hello.md", key_decisions=["One file"])
    return driver


def finish(driver, files=WORK):
    driver.do("build", files)
    return driver.do("evaluate", decision="GO")


def released(project, now):
    assert now.status == "completed", now.refusals
    return project.git("diff", "--name-status", f"{now.results['branch']}^!").split()


def test_a_guarded_run_releases_one_commit_once_a_person_approves(shop):
    base, driver = shop.git("rev-parse", "HEAD"), designed(shop, autonomy=None)
    assert (finish(driver).status, shop.branches()) == ("waiting", ["main"])
    assert driver.reject("Say it louder").phase == "build"
    finish(driver, {"src/hello.txt": "HELLO\n"})
    before = shop.snapshot()
    now = driver.approve()
    assert released(shop, now) == ["A", "specs/hello.md", "A", "src/hello.txt"]
    branch = now.results["branch"]
    assert branch == f"faber/{driver.id[-8:]}-add-a-greeting"
    assert shop.git("log", "--format=%P%n%B", f"main..{branch}") == (
        f"{base}\nfeat: add a greeting\n\n- One file\n\nWfm-Run: {driver.id}"
    )
    after = shop.snapshot()
    ours = ("sessions", ".cline")
    assert all(after[path] == before[path] for path in before if not set(ours) & set(path.parts))
    assert now.tokens["prompts"] < 2000


def test_the_evaluator_and_the_approver_see_edited_tests(shop):
    shop.commit({"tests/a": "1\n"})
    driver = designed(shop, autonomy=None)
    assert "tests/a (changed)" in driver.do("build", {"tests/a": "2\n"}).prompt
    driver.do("evaluate", decision="GO")
    assert driver.at == ("waiting", "release")
    for said in ("Add a greeting", "decision: GO", f"`{QUICK}` passes", "tests/a (changed)"):
        assert said in driver.now.message


def test_the_result_says_how_to_get_onto_the_branch(shop):
    shop.write({"notes.txt": "mine\n", "src/a.txt": f"mine\n{LINES}"}).git("add", "notes.txt")
    driver = designed(shop)
    (shop.root / "src/old.txt").unlink()
    results = finish(driver, WORK | {"src/a.txt": f"mine\n{LINES}ours\n"}).results
    assert shop.run("git", "switch", results["branch"]).returncode
    command = results["checkout"].splitlines()[-1]
    assert shop.run("sh", "-c", f"cd src && {command}").returncode == 0
    assert shop.git("branch", "--show-current") == results["branch"]
    assert shop.git("status", "-s", "notes.txt", "src") == "A  notes.txt\n M src/a.txt"
    assert (shop.root / "src/a.txt").read_text() == f"mine\n{LINES}ours\n"


def test_a_dry_run_writes_nothing_and_an_assisted_one_stops_before_the_release(shop):
    before = shop.snapshot()
    assert "release" in RunDriver(shop, "faber", autonomy="dry-run").now.message
    assert shop.snapshot() == before
    assert finish(designed(shop, autonomy="assist")).status == "paused"
    assert shop.branches() == ["main"]


def test_a_no_go_goes_back_with_the_complaint_until_the_retries_are_spent(shop):
    driver = designed(shop, max_retries=1)
    driver.do("build")
    assert "besides the specification" in driver.refusal
    now = driver.do("build", {"src/hello.txt": "BAD\n"})
    assert (now.phase, "src/hello.txt:1:BAD" in now.prompt) == ("build", True)
    driver.do("build", WORK)
    driver.do("evaluate", decision="no-go")
    assert "names its problems" in driver.refusal
    assert "Too curt" in driver.do("evaluate", decision="NO-GO", problems=["Too curt"]).prompt
    driver.do("build", {"src/hello.txt": "hello there\n"})
    assert driver.do("evaluate", decision="NO-GO", problems=["Still curt"]).status == "failed"
    assert shop.branches() == ["main"]


def test_lint_counts_and_the_evaluator_may_not_fix(shop):
    driver = designed(configure(shop, test=QUICK, lint="! grep -r untidy src"))
    assert finish(driver, {"src/hello.txt": "untidy\n"}).phase == "build"
    driver.do("build")
    driver.do("evaluate", WORK, decision="GO")
    assert "may not change src/hello.txt" in driver.refusal


def test_the_work_item_may_be_a_file(shop):
    shop.write({"items/12-greet.md": "\ufeffGreet {{ people }}\r\nwarmly\r\n"})
    driver = designed(shop, "items/12-greet.md", branch_naming="{work_type}/{issue_id}")
    assert "Greet {{ people }}\nwarmly" in driver.now.prompt
    assert "items/12-greet.md" not in released(shop, finish(driver))
    assert driver.now.results["branch"] == "feature/12"


@pytest.mark.parametrize(
    ("content", "problem"), [(None, "no file"), (b" ", "no text"), (b"\xff", "cannot be read")]
)
def test_a_work_item_that_cannot_be_read(shop, content, problem):
    shop.write({"item.md": content} if content else {})
    with pytest.raises(wfm.InputError, match=problem):
        RunDriver(shop, "faber", "item.md")


def test_the_agents_commits_modes_links_and_deletions_make_one_commit(shop):
    base, driver = shop.git("rev-parse", "HEAD"), designed(shop, "refactor: " + "x" * 5000)
    (shop.root / "src/old.txt").unlink()
    head = shop.commit({"run.sh": "true\n"})
    (shop.root / "run.sh").chmod(0o755)
    (shop.root / "link").symlink_to("run.sh")
    changes = released(shop, finish(driver))
    assert changes[1::2] == ["link", "run.sh", "specs/hello.md", "src/hello.txt", "src/old.txt"]
    branch = driver.now.results["branch"]
    assert shop.git("ls-tree", branch, "link", "run.sh").split()[::4] == ["120000", "100755"]
    assert shop.git("rev-parse", f"{branch}^", "HEAD").split() == [base, head]


def test_the_users_uncommitted_work_stays_out_even_of_a_file_that_the_run_edits(shop):
    shop.write({"notes.txt": "mine\n", "src/a.txt": f"mine\n{LINES}"})
    now = finish(designed(shop), {"src/a.txt": f"mine\n{LINES}ours\n"})
    assert released(shop, now) == ["A", "specs/hello.md", "M", "src/a.txt"]
    assert shop.show(now.results["branch"], "src/a.txt").decode() == f"{LINES}ours\n"


def test_changes_that_cannot_be_separated_from_the_users_are_not_released(shop):
    driver = designed(shop.write({"src/draft.txt": "mine\n"}))
    finish(driver, {"src/draft.txt": "mine\nours\n"})
    assert "src/draft.txt cannot be separated" in driver.refusal
    assert shop.branches() == ["main"]


def test_work_that_passes_only_with_the_users_is_not_released(shop):
    driver = designed(configure(shop, test="test -f helper").write({"helper": ""}))
    finish(driver)
    assert "lacks the user's uncommitted work" in driver.refusal
    assert shop.branches() == ["main"]


def test_work_that_passes_only_with_an_ignored_file_is_not_released(shop):
    driver = designed(configure(shop.write({".gitignore": "helper\n"}), test="test -f helper"))
    finish(driver, WORK | {"helper": ""})
    assert "lacks ignored files that are not generated" in driver.refusal
    assert shop.branches() == ["main"]


def test_what_a_hook_rewrites_is_proven_again(shop):
    shop.hook("pre-commit", "echo BAD > src/hello.txt; git add src")
    driver = designed(shop)
    finish(driver)
    assert "a commit hook has rewritten" in driver.refusal
    shop.hook("pre-commit", "echo tidy > src/hello.txt; git add src")
    assert shop.show(driver.submit().results["branch"], "src/hello.txt") == b"tidy\n"


def test_a_fix_after_a_refused_release_is_proven_first(shop):
    shop.hook("pre-commit", "! grep hello src/hello.txt")
    driver = designed(shop)
    finish(driver)
    assert "hook rejected" in driver.refusal
    shop.write({"src/hello.txt": "BAD\n"})
    assert (driver.submit().status, shop.branches()) == ("running", ["main"])


@pytest.mark.parametrize("since", ["hello\n", "edited\n"])
def test_a_kill_after_publishing_makes_no_second_branch(shop, monkeypatch, since):
    def publish_and_die(*args, **options):
        publish(*args, **options)
        raise KeyboardInterrupt

    driver, publish = designed(shop), Repo.publish
    with monkeypatch.context() as patch:
        patch.setattr(Repo, "publish", publish_and_die)
        with pytest.raises(KeyboardInterrupt):
            finish(driver)
    shop.write({"src/hello.txt": since})
    branch = wfm.resume(cwd=shop.root).results["branch"]
    assert shop.branches() == [branch, "main"]
    assert shop.show(branch, "src/hello.txt").decode() == since


def test_text_stays_text_and_other_branches_stay_put(shop):
    title = "--force $(touch x) ../É {slug}\n\nWfm-Run: forged"
    shop.git("branch", taken := "go-force-touch-x-e-slug-wfm-run-forged")
    shop.git("branch", "go")
    driver = designed(shop, framed=FRAMED | {"title": title}, branch_naming="go/{slug}")
    branch = finish(driver).results["branch"]
    assert branch == f"{taken}-2"
    assert shop.git("log", "-1", "--format=%(trailers)", branch) == f"Wfm-Run: {driver.id}"
    assert shop.git("rev-parse", taken) == shop.git("rev-parse", "main")


def test_the_commit_is_signed_as_the_team_signs(shop):
    signer = shop.root.parent / "signer"
    signer.write_text(
        "#!/bin/sh\ncat > /dev/null\nprintf '\\n[GNUPG:] SIG_CREATED \\n' >&2\necho signed\n"
    )
    signer.chmod(0o755)
    shop.git("config", "gpg.program", str(signer))
    shop.git("config", "commit.gpgSign", "true")
    assert "gpgsig signed" in shop.git("cat-file", "-p", finish(designed(shop)).results["commit"])


def test_an_edit_while_the_approval_is_awaited_is_proven_first(shop):
    driver = designed(shop, autonomy="guarded")
    finish(driver)
    shop.write({"src/hello.txt": "BAD\n"})
    assert (driver.approve().status, shop.branches()) == ("running", ["main"])


FIX = {"calc.py": "import _version\n\n\ndef add(a, b):\n    return int(a) + b\n"}
FIX_TEST = {"test_calc.py": f"{TEST_CALC}\n\ndef test_text():\n    assert calc.add('1', 2) == 3\n"}
NAMED = [{"requirement": "1", "test": "test_text"}]


@pytest.fixture
def calc(project, tmp_path):
    """It has a generated file. Each run of its tests adds a line to `runs`."""
    project.write(FILES | {".gitignore": "_version.py\n__pycache__/\n", "_version.py": ""})
    project.write({"calc.py": FIX["calc.py"].replace("int(a)", "a")})
    return configure(project, test=f"echo >> {tmp_path}/runs; {PYTEST}")


def test_a_fix_needs_a_test_for_each_criterion_and_is_then_tested_no_more(calc, tmp_path):
    driver = designed(calc, "Fix add for text", "guarded", FRAMED | {"work_type": "refactor"})
    driver.do("build", FIX)
    assert "no test fails on the old code" in driver.refusal
    driver.do("build", FIX_TEST)
    assert "(It says hello): it names no test" in driver.refusal
    driver.do("build", tested_by=NAMED)
    runs = (tmp_path / "runs").read_text()
    now = driver.do("evaluate", decision="GO")
    assert "Proved: test_text failed on the old code" in now.message
    assert ("calc.py:5" in now.evidence, "+    return int(a) + b" in now.diff) == (True, True)
    assert released(calc, driver.approve())[1::2] == ["calc.py", "specs/hello.md", "test_calc.py"]
    assert (driver.now.proved, (tmp_path / "runs").read_text()) == (True, runs)


@pytest.mark.parametrize(("hook", "status"), [("# tidy", "completed"), ("add = 0", "running")])
def test_only_tests_that_failed_before_the_run_may_fail_in_the_release(calc, hook, status):
    calc.commit({"test_old.py": "def test_old():\n    assert False\n"})
    calc.hook("pre-commit", f"echo '{hook}' >> calc.py; git add calc.py")
    driver = designed(calc, "Fix add for text")
    driver.do("build", FIX | FIX_TEST, tested_by=NAMED)
    assert driver.do("evaluate", decision="GO").status == status, driver.refusal
    assert ("newly fails test_calc.py::test_add" in driver.refusal) == (status == "running")


def test_a_claim_that_nothing_needs_changing_waits_for_a_person(calc):
    driver = designed(calc, "Fix add for text")
    assert driver.do("build", nothing_to_change=True).status == "waiting"


def test_a_skipped_release_says_that_nothing_was_released(shop):
    driver = designed(shop, autonomy="guarded")
    finish(driver)
    assert "Nothing was released" in driver.skip().message
    assert shop.branches() == ["main"]
