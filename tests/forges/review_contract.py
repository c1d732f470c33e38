"""What `implement --review` must do on every forge: a real Gitea and the fakes each run these."""

import pytest
from forges.hosting import BOT, MAINTAINER, OUTSIDER

from wfm.errors import InputError

from helpers.projects import VERIFY_SCRIPT, by_id, statuses

FILE = "src/m0.py"
LINES = "".join(f"v{n} = {n}\n" for n in range(1, 10))


def suggestion(code, words=""):
    """With the line ends that a browser sends."""
    return f"{words}\n\n```suggestion\n{code}```".lstrip().replace("\n", "\r\n")


def under_review(hosted, *, fork=False, files=None):
    """A pull request whose commits the user's clone lacks, and its author's clone."""
    hosted.project.commit({"check.sh": VERIFY_SCRIPT, FILE: "old = 0\n"})
    hosted.push()
    author = hosted.clone()
    author.commit({FILE: LINES} | (files or {}))
    return hosted.propose(author, fork), author


def replies(hosted, number):
    return [c for c in hosted.forge.comments(number, on_pull=True) if c.author == BOT]


class ReviewContract:
    def test_threads_have_their_replies_their_side_and_their_state(self, hosted):
        number, author = under_review(hosted)
        asked = hosted.say_on_line(number, FILE, 2, "Why two?")
        hosted.say_in_thread(number, asked, "It follows one.", OUTSIDER)
        hosted.say_on_line(number, FILE, 1, "Keep this.", old_side=True)
        hosted.resolve(number, hosted.say_on_line(number, FILE, 5, "Settled."))
        hosted.review(number, "Needs a test.", OUTSIDER)
        hosted.forge.comment(number, "<!-- wfm:review -->\n\nEarlier.", on_pull=True)

        threads = {thread.notes[0].body: thread for thread in hosted.forge.threads(number)}
        assert {body: (t.state, t.place and t.place.last) for body, t in threads.items()} == {
            "Why two?": ("open", 2),
            "Keep this.": ("open", None),
            "Settled.": ("resolved", 5),
            "Needs a test.": ("open", None),
        }
        thread = threads["Why two?"]
        assert [note.author for note in thread.notes] == [MAINTAINER, OUTSIDER]
        assert (thread.place.path, thread.place.commit) == (FILE, author.git("rev-parse", "HEAD"))

    def test_suggestions_land_on_the_head_and_one_reply_tells(self, hosted):
        number, author = under_review(hosted)
        project, issue = hosted.project, hosted.add_issue("Stays open")
        words = f"/close fixes #{issue}, says @{OUTSIDER}"
        good, bad, deletes, outdated, prose, stranger, settled = (
            f"review-{hosted.say_on_line(number, FILE, *comment)}"
            for comment in [
                (1, suggestion("v1 = 'one'\nw1 = 1\n", words)),
                (3, suggestion("v3 = BAD\n", words)),
                (5, suggestion("")),
                (9, suggestion("v9 = 'nine'\n")),
                (6, "Name this better."),
                (7, suggestion("v7 = 'seven'\n"), OUTSIDER),
                (2, suggestion("v2 = 'two'\n")),
            ]
        )
        hosted.resolve(number, int(settled.removeprefix("review-")))
        # A forced push moves every line, and rewrites the last.
        author.git("reset", "-q", "HEAD~")
        head = author.commit({FILE: "top = 0\n" + LINES.replace("= 9", "= 99")})
        hosted.push_to_pull(number, author)
        before, url = project.snapshot(), hosted.forge.pull(number).url

        waiting = project.implement(review=f"#{number}", yes=False)
        assert (waiting.exit_code, waiting.plan.commands[-1].command) == (3, url)
        assert "+v3 = BAD" in project.implement(review=f"!{number}", dry_run=True).patch
        assert not replies(hosted, number)

        report = project.implement(review=f"{url}/files")
        assert statuses(report) == {
            good: "resolved",
            bad: "failed",
            deletes: "resolved",
            outdated: "stale",
            prose: "manual",
        }
        assert f"{OUTSIDER} in {stranger}" in report.warnings[0]
        assert project.show(report.branch, FILE).decode().split("\n") == [
            *("top = 0", "v1 = 'one'", "w1 = 1", "v2 = 2", "v3 = 3", "v4 = 4"),
            *("v6 = 6", "v7 = 7", "v8 = 8", "v9 = 99", ""),
        ]
        assert project.git("merge-base", report.branch, head) == report.base == head
        assert project.snapshot() == before
        assert hosted.forge.remote.tip("feature") == head
        assert hosted.forge.remote.tip(report.branch) is None
        [reply] = replies(hosted, number)
        broke, landed = reply.body.split("### Landed")
        assert all(part in broke for part in (report.branch, bad, "sh check.sh"))
        assert all(part in landed for part in (good, deletes, prose))
        for text in (reply.body, project.git("log", "--format=%B", f"{head}..{report.branch}")):
            assert not any(active in text for active in (f"@{OUTSIDER}", f"#{issue}", "\n/close"))

        again = project.implement(review=number, ids=stranger)
        assert by_id(again, stranger).status == "resolved"
        [updated] = replies(hosted, number)
        assert updated.id == reply.id == again.reviewed.reply
        assert again.branch in updated.body

    def test_pr_proposes_the_fixes_to_the_pull_requests_branch(self, hosted):
        number, author = under_review(hosted)
        hosted.say_on_line(number, FILE, 2, suggestion("v2 = 'two'\n"))
        report = hosted.clone("--depth=1").implement(review=number, pr=True)
        fixes = hosted.forge.pull(report.pull_request.number)
        assert (fixes.head, fixes.base) == (f"wfm/review-{number}", "feature")
        assert hosted.forge.remote.tip("feature") == author.git("rev-parse", "HEAD")
        assert fixes.url in replies(hosted, number)[0].body

        author.git("reset", "-q", "HEAD~")
        head = author.commit({FILE: f"top = 0\n{LINES}"})
        hosted.push_to_pull(number, author)
        again = hosted.project.implement(review=number, pr=True)
        assert (again.pull_request.number, again.pull_request.action) == (fixes.number, "updated")
        assert hosted.project.git("rev-parse", f"{hosted.forge.remote.tip(fixes.head)}^") == head

    def test_a_forks_code_waits_for_the_plan_and_gets_no_token(self, hosted, tmp_path, monkeypatch):
        seen = tmp_path / "seen"
        script = f'echo "token=$WFM_FORGE_TOKEN" > {seen}\n{VERIFY_SCRIPT}'
        number, author = under_review(hosted, fork=True, files={"check.sh": script})
        id = hosted.say_on_line(number, FILE, 2, suggestion("v2 = 22\n"))
        project = hosted.project
        plan = project.implement(review=number, yes=False).plan
        assert [step.command for step in plan.commands if "fork" in step.purpose] == [OUTSIDER]
        for refused in ({"pr": True}, {"scan": "sh check.sh", "yes": False}):
            with pytest.raises(InputError, match=r"--pr|--review"):
                project.implement(review=number, **refused)
        with monkeypatch.context() as passing:
            passing.setenv("WFM_PASS_TOKENS", "WFM_FORGE_TOKEN")
            with pytest.raises(InputError, match="fork"):
                project.implement(review=number)
        assert not seen.exists()

        report = project.implement(review=number, no_reply=True)
        assert (statuses(report), seen.read_text()) == ({f"review-{id}": "resolved"}, "token=\n")
        assert report.base == author.git("rev-parse", "HEAD")
        assert not replies(hosted, number)
