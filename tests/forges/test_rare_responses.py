"""Answers that a forge's description or source allows, and that its fake does not usually give."""

from forges.fake import Answer, Server

from wfm.forges import find_forge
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
