"""What every forge must do. A real Gitea and the fakes of GitHub and GitLab each run these."""

import itertools
from datetime import UTC, datetime, timedelta

import pytest
from forges.hosting import BOT, MAINTAINER, OUTSIDER

import wfm
from wfm.errors import GitError, InputError, WfmError
from wfm.forges import find_forge, find_issue, pull_requests
from wfm.forges.base import ForgeError
from wfm.forges.current_pull import find_current_pull
from wfm.git.repo import Repo

from helpers.projects import wait_until
from helpers.proofs import SHOP, UNTESTED


def proposed(hosted, branch="wfm/change", files=None, **words):
    project = hosted.project
    project.git("checkout", "-q", "--detach", "main")
    commit = project.commit(files or {f"{branch}.txt": "new\n"})
    project.git("checkout", "-q", "main")
    words = {"title": "A change", "body": "Why.", "base": "main"} | words
    return pull_requests.publish(hosted.forge, commit, branch, **words), commit


class Contract:
    def test_it_knows_the_project_and_its_people(self, hosted):
        forge = hosted.forge
        assert (forge.me(), forge.default_branch()) == (BOT, "main")
        assert forge.url == hosted.url.removesuffix(".git")
        people = (BOT, MAINTAINER, OUTSIDER, "nobody")
        for asker in (forge, hosted.forge_of(MAINTAINER)):
            assert [asker.can_write(user) for user in people] == [True, True, False, False]

    def test_it_is_known_beforehand_who_may_push(self, hosted):
        head = hosted.project.git("rev-parse", "HEAD")
        hosted.forge.require_push(head, "wfm/change")
        with pytest.raises(WfmError, match="push"):
            hosted.forge_of(OUTSIDER).require_push(head, "wfm/change")
        assert hosted.forge.remote.tip("wfm/change") is None

    def test_a_branch_has_one_pull_request_which_is_updated(self, hosted):
        forge, (first, commit) = hosted.forge, proposed(hosted)
        assert (first.state, first.head, first.base) == ("open", "wfm/change", "main")
        assert (first.author, first.commit) == (BOT, commit)
        assert first.url.startswith(forge.url)
        assert forge.open_pull("wfm/change", "main", "Again", "").number == first.number

        with pytest.raises(GitError):
            proposed(hosted, files={"other": "x"})
        words = {"title": "Größer", "body": "Now ✓"}
        _, newer = proposed(hosted, files={"other": "x"}, replaces=commit, **words)
        with pytest.raises(GitError):
            proposed(hosted, files={"third": "x"}, replaces=commit)
        [pull] = forge.pulls()
        assert (pull.number, pull.title) == (first.number, "Größer")
        assert pull.body.endswith("Now ✓")
        assert forge.remote.fetch("wfm/change") == newer

    @pytest.mark.parametrize("method", ["merge", "squash", "rebase"])
    def test_a_merge_by_any_method_is_reported_as_merged(self, hosted, method):
        forge, (pull, commit) = hosted.forge, proposed(hosted)
        for _ in range(2):
            assert forge.merge_pull(pull.number, method, commit).state == "merged"
            forge.delete_branch(pull.head)
        forge.close_pull(pull.number)
        assert [found.state for found in forge.pulls(pull.head)] == ["merged"]
        assert forge.pulls(only_open=True) == []
        assert forge.remote.fetch(pull.head) is None
        main = forge.remote.fetch("main")
        assert hosted.project.show(main, "wfm/change.txt") == b"new\n"
        if method != "rebase":
            assert (commit in hosted.project.git("rev-list", main)) == (method == "merge")

    def test_neither_a_conflict_nor_an_unseen_commit_is_merged(self, hosted, pauses):
        forge, (pull, commit) = hosted.forge, proposed(hosted, files={"README.md": "ours\n"})
        with pytest.raises(ForgeError):
            forge.merge_pull(pull.number, "merge", hosted.project.git("rev-parse", "main"))
        hosted.project.commit({"README.md": "theirs\n"})
        hosted.push()
        with pytest.raises(ForgeError) as refused:
            forge.merge_pull(pull.number, "merge", commit)
        assert pull.url in refused.value.hint
        assert forge.pull(pull.number).state == "open"

    def test_a_closed_one_has_the_reason_of_somebody_who_can_write(self, hosted):
        forge, (pull, commit) = hosted.forge, proposed(hosted)
        assert pull_requests.closing_reason(forge, pull) is None
        hosted.review(pull.number, "Too slow for us.")
        hosted.say_on_pull(pull.number, "First!", by=OUTSIDER)
        hosted.close(pull.number)
        reason = pull_requests.closing_reason(forge, pull)
        assert (reason.author, reason.body) == (MAINTAINER, "Too slow for us.")

        again = pull_requests.publish(forge, commit, pull.head, title="Again", body="", base="main")
        hosted.close(again.number, "Still no.")
        assert pull_requests.closing_reason(forge, again).body == "Still no."
        found = [(each.number, each.state) for each in forge.pulls(pull.head)]
        assert found == [(again.number, "closed"), (pull.number, "closed")]

    def test_its_own_pull_requests_are_told_from_peoples(self, hosted):
        own, commit = proposed(hosted)
        person = hosted.forge_of(MAINTAINER)
        person.remote.push(commit, "feature/ü#1")
        theirs = person.open_pull("feature/ü#1", "main", "Mine", "")
        assert [p.number for p in person.pulls() if pull_requests.has_marker(p)] == [own.number]
        assert [pull.number for pull in person.pulls("feature/ü#1")] == [theirs.number]
        person.delete_branch("feature/ü#1")
        assert person.remote.tip("feature/ü#1") is None

    def test_a_protected_branch_is_not_reported_as_deleted(self, hosted):
        pull, _ = proposed(hosted)
        hosted.protect(pull.head)
        with pytest.raises(ForgeError):
            hosted.forge.delete_branch(pull.head)

    def test_words_that_are_too_long_are_cut(self, hosted):
        pull, _ = proposed(hosted, title="long " * 200, body="line ✓\n" * 200_000)
        assert pull.body.endswith("limit.*")
        assert pull_requests.has_marker(pull)

    def test_an_issue_is_read_and_closed(self, hosted):
        forge, number = hosted.forge, hosted.add_issue("Crash", "On login.", ["bug", "ui"])
        issue = forge.issue(number)
        assert (issue.title, issue.body, issue.state) == ("Crash", "On login.", "open")
        assert (issue.author, sorted(issue.labels)) == (MAINTAINER, ["bug", "ui"])
        assert forge.issue(hosted.add_issue("Bare")).body == ""
        for _ in range(2):
            forge.close_issue(number)
        assert forge.issue(number).state == "closed"

    def test_a_pull_request_is_no_issue(self, hosted):
        pull, _ = proposed(hosted)
        for number in (pull.number, 999):
            with pytest.raises(InputError):
                find_issue(hosted.forge, number)

    def test_comments_are_listed_by_issue_and_across_the_project(self, hosted):
        forge, (pull, _) = hosted.forge, proposed(hosted)
        one, two = hosted.add_issue("One"), hosted.add_issue("Two")
        first = hosted.forge_of(OUTSIDER).comment(two, "first")
        hosted.say_on_pull(pull.number, "elsewhere")
        second = forge.comment(one, "second")
        forge.close_issue(one)
        assert (first.author, first.number, first.body) == (OUTSIDER, two, "first")
        assert forge.comments(one) == [second]
        assert forge.comments() == forge.comments(since=first.created) == [first, second]
        assert forge.comments(since=datetime.now(UTC) + timedelta(minutes=1)) == []

    def test_a_kept_comment_is_edited_and_a_copy_of_it_is_not(self, hosted):
        forge, number = hosted.forge, hosted.add_issue("One")
        copy = hosted.forge_of(OUTSIDER).comment(number, "<!-- wfm:status -->\n\nDone")
        ids = {pull_requests.upsert_comment(forge, number, "status", word).id for word in "ABB"}
        theirs, ours = forge.comments(number)
        assert (theirs, {ours.id}, ours.body[-1]) == (copy, ids, "B")

    def test_an_edited_comment_says_so(self, hosted):
        forge, number = hosted.forge, hosted.add_issue("One")
        comment, words = forge.comment(number, "first"), map(str, itertools.count())
        assert not forge.is_edited(forge.comments(number)[0])
        # Gitea counts whole seconds.
        wait_until(lambda: forge.is_edited(forge.edit_comment(comment, next(words))))
        assert forge.is_edited(forge.comments(number)[0])

    def test_a_listing_is_read_to_its_last_page(self, hosted):
        forge, number = hosted.forge, hosted.add_issue("Busy")
        hosted.fill(number, [f"comment {n}" for n in range(105)])
        for listed in (forge.comments(), forge.comments(number)):
            assert [comment.body for comment in listed] == [f"comment {n}" for n in range(105)]

    def test_a_missing_or_wrong_token_is_named_and_not_shown(self, hosted, monkeypatch):
        monkeypatch.delenv("WFM_FORGE_TOKEN")
        with pytest.raises(InputError, match="no token"):
            find_forge(hosted.project.root).me()
        monkeypatch.setenv("WFM_FORGE_TOKEN", "not-the-token")
        with pytest.raises(ForgeError) as refused:
            find_forge(hosted.project.root).me()
        assert refused.value.status == 401
        assert "not-the-token" not in refused.value.message

    def test_gits_credentials_serve_and_a_token_is_never_stored(self, hosted, monkeypatch):
        store = hosted.project.root.parent / "stored"
        hosted.project.git("config", "credential.helper", f"store --file={store}")
        proposed(hosted)
        assert not store.exists()

        monkeypatch.delenv("WFM_FORGE_TOKEN")
        origin = "/".join(hosted.url.split("/")[:3])
        store.write_text(
            origin.replace("//", f"//{MAINTAINER}:{hosted.tokens[MAINTAINER]}@") + "\n"
        )
        assert find_forge(hosted.project.root).me() == MAINTAINER

    def test_the_pull_request_of_a_checkout_is_found_also_in_ci(self, hosted, monkeypatch):
        def found():
            return find_current_pull(hosted.forge, Repo.discover(project.root)).number

        project, (pull, commit) = hosted.project, proposed(hosted)
        proposed(hosted, "wfm/other")
        with pytest.raises(InputError, match="no open pull request for the branch main"):
            found()
        project.git("checkout", "-q", "-b", pull.head, commit)
        assert found() == pull.number
        project.git("checkout", "-q", "--detach")
        assert found() == pull.number

        project.git("checkout", "-q", "--detach", "main")
        project.git("merge", "-q", "--no-ff", "-m", "A trial merge", commit)
        with pytest.raises(InputError, match="no open pull request for commit"):
            found()
        if hosted.forge.name == "GitLab":
            monkeypatch.setenv("CI_MERGE_REQUEST_IID", str(pull.number))
        else:
            monkeypatch.setenv("GITHUB_REF", f"refs/pull/{pull.number}/merge")
        assert found() == pull.number
        project.git("checkout", "-q", "--detach", "main")
        with pytest.raises(InputError, match="a tip that HEAD does not contain"):
            found()

    def test_a_proof_is_kept_in_one_comment_of_wfms_own(self, hosted):
        project, issue = hosted.project, hosted.add_issue("One")
        project.commit(SHOP)
        hosted.push()
        pull, commit = proposed(hosted, files=UNTESTED)
        project.git("checkout", "-q", "-b", pull.head, commit)
        hosted.say_on_pull(pull.number, "<!-- wfm:prove -->\n\nProved", by=OUTSIDER)
        hosted.say_on_pull(pull.number, "Something else", by=BOT)
        others = hosted.forge.comments(pull.number, on_pull=True)

        assert wfm.prove(pr=True, cwd=project.root).commented_on == pull.url
        first = hosted.forge.comments(pull.number, on_pull=True)[-1]
        assert "Not proved: 1 untested" in first.body
        project.commit({"shop.py": f"# Prices.\n{SHOP['shop.py']}"})
        assert wfm.prove(pr=True, cwd=project.root).proved
        *rest, second = hosted.forge.comments(pull.number, on_pull=True)
        assert (rest, second.id, second.author) == (others, first.id, BOT)
        assert "Proved: 1 equivalent" in second.body
        assert hosted.forge.comments(issue) == []
