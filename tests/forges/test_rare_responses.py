"""Answers that a forge's description or source allows, and that its fake does not usually give."""

from datetime import timedelta

from forges.fake import Answer, Server
from forges.hosting import MAINTAINER

from wfm.forges import find_forge, pull_requests
from wfm.paths import CONFIG_PATH

NOTE = {"user": None, "created_at": "2026-01-01T00:00:00Z"}


def test_a_gitea_listing_with_a_count_and_no_link_is_read_to_its_end(project):
    def respond(request):
        start = 50 * (int(request.query.get("page", 1)) - 1)
        page = [NOTE | {"id": id, "body": "Said"} for id in range(120)[start : start + 50]]
        return Answer(200, page, {"X-Total-Count": 121})  # It also counts what it hides.

    with Server(respond) as server:
        project.git("remote", "add", "origin", f"{server.origin}/o/r")
        project.write({CONFIG_PATH: "forge: gitea"})
        assert [each.id for each in find_forge(project.root).comments(1)] == list(range(120))


def test_github_may_leave_a_body_out_and_give_a_label_as_text(github):
    bare = {"number": 1, "html_url": "", "title": "T", "state": "open", "user": None}
    github.override("GET", "/issues/1", Answer(200, bare | {"labels": ["bug", {"name": "docs"}]}))
    github.override("GET", "/comments", Answer(200, [NOTE | {"id": 1}]))
    issue = github.forge.issue(1)
    assert (issue.body, issue.labels, github.forge.comments(1)) == ("", ("bug", "docs"), [])


def test_gitlab_squashes_only_when_asked_though_the_project_prefers_it(gitlab):
    commit = gitlab.project.commit({"new": "file"})
    gitlab.push("topic")
    pull = gitlab.add_pull("topic", squash=True)
    gitlab.forge.merge_pull(pull.number, "merge", commit)
    assert gitlab.bare.git("rev-parse", "main^2") == commit


def test_on_gitlab_a_reaction_is_no_edit_and_an_internal_note_is_not_read(gitlab):
    gitlab.project.commit({"new": "file"})
    gitlab.push("topic")
    pull, forge = gitlab.add_pull("topic"), gitlab.forge
    note = gitlab.note(pull, MAINTAINER, "Not now")
    gitlab.note(pull, MAINTAINER, "The customer is leaving", "internal")
    before = forge.pull_comments(pull.number)
    note.reacted = note.at + timedelta(minutes=1)
    reason = pull_requests.closing_reason(forge, forge.pull(pull.number))
    assert ([reason], reason.body) == (before, "Not now")
    assert (reason.is_updated, forge.is_edited(reason)) == (True, False)
    gitlab.override("POST", "/graphql", Answer(200, {"errors": [{"message": "no such field"}]}))
    assert forge.is_edited(reason)


def test_a_draft_stays_one_when_its_title_is_rewritten(gitlab):
    commit = gitlab.project.commit({"new": "file"})
    gitlab.push("topic")
    gitlab.add_pull("topic").title = "Draft: 1 fix"
    for _ in range(2):
        pull = pull_requests.publish(
            gitlab.forge, commit, "topic", title="2 fixes", body="", base="main", replaces=commit
        )
        assert pull.title == "Draft: 2 fixes"
