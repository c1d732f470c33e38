"""Each forge's JSON of review comments, as a file."""

import json

import pytest

from wfm.errors import InputError
from wfm.findings.sources import Source, read

from helpers.projects import statuses

TEXT = "a\nb\nc\nd\ne\n"


def block(code, info="", fence="```"):
    return f"{fence}suggestion{info}\n{code}{fence}"


def hunk(line, text=TEXT):
    return "\n".join(["@@ -0,0 +1,5 @@", *(f"+{row}" for row in text.split("\n")[:line])])


def github(body, line=2, id=1, text=TEXT, **more):
    place = {"path": "f.txt", "line": line, "side": "RIGHT", "diff_hunk": hunk(line, text)}
    return {"id": id, "user": {"login": "ann"}, "body": body, **place, **more}


def gitlab(body, commit, line=2, **more):
    position = {"head_sha": commit, "new_path": "f.txt", "new_line": line}
    note = {"id": 1, "author": {"username": "ann"}, "body": body, "position": position}
    note |= {"noteable_type": "MergeRequest", "type": "DiffNote", "resolvable": True, **more}
    return {"id": "ab12", "individual_note": False, "notes": [note]}


def gitea(body, line=2, resolver=None):
    place = {"path": "f.txt", "position": line, "original_position": 0, "diff_hunk": hunk(line)}
    return {"id": 1, "user": {"login": "ann"}, "body": body, "resolver": resolver, **place}


def graphql(body, *, is_resolved=False, id=1):
    comment = {"databaseId": id, "author": {"login": "ann"}, "body": body, "diffHunk": hunk(2)}
    thread = {"isResolved": is_resolved, "path": "f.txt", "line": 2, "startLine": None}
    nodes = [thread | {"comments": {"nodes": [comment]}}]
    return {"data": {"repository": {"pullRequest": {"reviewThreads": {"nodes": nodes}}}}}


def findings_in(document):
    data = document if isinstance(document, bytes) else json.dumps(document).encode()
    return read(Source("comments.json", data)).findings


def landed(project, document, **options):
    return project.show(project.apply(document, **options).branch, "f.txt").decode()


@pytest.mark.parametrize(
    ("text", "comment", "expected"),
    [
        (TEXT, github(block("x\n"), 4, start_line=2), "a\nx\ne\n"),
        (TEXT, github(block(""), 5), "a\nb\nc\nd\n"),
        (TEXT, github(block("\n")), "a\n\nc\nd\ne\n"),
        (TEXT, github(block("```sh\n\tx\n```\n", fence="````")), "a\n```sh\n\tx\n```\nc\nd\ne\n"),
        (
            TEXT,
            github(f"> {block('q')}\n\n- So:\n  ~~~suggestion\n   x\n  ~~~"),
            "a\n x\nc\nd\ne\n",
        ),
        ("a\r\nb\r\nc\r\n", github(block("x\ny\n")), "a\r\nx\r\ny\r\nc\r\n"),
        ("a\nb", github(block("x\n")), "a\nx"),
        ("a\n\nc\n", github(block("x\n"), text="a\n\nc\n"), "a\nx\nc\n"),
        ("a\na\na\n", github(block("x\n"), text="a\na\na\n"), "a\nx\na\n"),
        (
            "new\n" + TEXT,
            github(block("x\n"), original_line=2) | {"line": None},
            "new\na\nx\nc\nd\ne\n",
        ),
        (TEXT, gitea(block("x\n")), "a\nx\nc\nd\ne\n"),
        (TEXT, graphql(block("x\n")), "a\nx\nc\nd\ne\n"),
    ],
)
def test_a_suggestion_replaces_the_lines_that_it_is_on(project, text, comment, expected):
    project.commit({"f.txt": text})
    assert landed(project, [comment]) == expected


@pytest.mark.parametrize(
    ("info", "code", "expected"),
    [
        ("", "x\n", "a\r\nx\r\nc\r\nd\r\ne"),
        (":-1+2", "x\ny\n", "x\r\ny\r\ne"),
        (":-9+0", "", "c\r\nd\r\ne"),
        (":+3", "x\n", "a\r\nx"),
    ],
)
def test_gitlab_counts_from_the_line_in_the_comments_commit(project, info, code, expected):
    text = "a\r\nb\r\nc\r\nd\r\ne"
    commit = project.commit({"f.txt": text})
    project.commit({"f.txt": f"new\r\n{text}"})
    assert landed(project, [gitlab(block(code, info), commit)]) == f"new\r\n{expected}"


def test_a_suggestion_that_adds_a_line_is_not_applied_twice(project):
    old = project.commit({"f.txt": TEXT})
    new = project.commit({"f.txt": TEXT.replace("b\n", "b\nx\n")})
    body = block("b\nx\n")
    for comment in (
        github(body),
        github(body, commit_id=old),
        gitlab(body, old),
        gitlab(body, new),
    ):
        assert statuses(project.apply([comment], dry_run=True)) == {"review-1": "stale"}


def test_paths_start_at_the_root(project):
    project.commit({"f.txt": TEXT, "docs/f.txt": TEXT})
    file = project.report([github(block("x\n"))])
    assert landed(project, [], review=file, cwd=project.root / "docs") == "a\nx\nc\nd\ne\n"


def test_the_first_alternative_that_passes_lands(project):
    project.commit({"f.txt": TEXT})
    body = "\n\nor\n\n".join(block(f"{word}\n") for word in ("BAD", "good", "other"))
    report = project.implement([github(body)], verify="! grep BAD f.txt")
    assert list(statuses(report).values()) == ["failed", "resolved", "skipped"]


@pytest.mark.parametrize(
    ("comment", "why"),
    [
        (github("Rename it.\n\n```python\nx\n```"), "no suggestion block"),
        (github(block("x\n"), side="LEFT"), "not on lines"),
        (github(block("x\n"), start_line=1, start_side="LEFT"), "not on lines"),
        (github(block("x\n"), subject_type="file"), "not on lines"),
        (gitlab(block("x\n"), "a" * 40, line=None), "not on lines"),
        (github("```suggestion\nx\n\nThanks!"), "where its suggestion block ends"),
        (github(block("```sh\nx\n```\n")), "where its suggestion block ends"),
        (github(block("x\n", ":-1+0")), "GitLab's way"),
        (github(block("x\n"), diff_hunk=hunk(4)), "which version"),
    ],
)
def test_what_cannot_be_applied_as_it_stands_is_prose(comment, why):
    [finding] = findings_in([comment])
    assert not finding.edits
    assert why in finding.why_manual
    assert comment.get("notes", [comment])[0]["body"] in finding.thread[-1]


def test_what_the_page_does_not_show_is_neither_applied_nor_passed_on():
    body = f"Rename <!-- hidden --> it.\U000e0041\n\n<!--\n\n{block('hidden')}\n\n-->"
    [finding] = findings_in([github(body)])
    assert (finding.title, finding.edits) == ("Rename it.", ())
    assert finding.thread[-1].split() == ["ann", "wrote:", "Rename", "it."]


def test_a_title_has_the_words_without_markup_mentions_or_quick_actions():
    body = (
        "![P1](https://example.invalid/p1)\n\n**Use** `@cache`,\n@ann, see [it](x) /close\n\nMore."
    )
    assert findings_in([github(body)])[0].title == "Use `cache`, ann, see it `/close`"


def test_each_comment_gets_a_commit(project):
    project.commit({"f.txt": TEXT})
    comments = [
        github(f"Say {word}.\n" + block(f"{word}\n"), n, n) for n, word in enumerate("xy", 1)
    ]
    commits = project.apply(comments).commits
    assert [commit.findings for commit in commits] == [["review-1"], ["review-2"]]


def test_the_last_suggestion_of_a_thread_counts_and_a_later_reply_lowers_its_confidence():
    first = github(block("x\n"), verify_command="touch ran")
    second = github(block("y\n"), id=2, in_reply_to_id=1)
    [revised] = findings_in([second, first])
    assert (revised.id, revised.suggested_fix, revised.confidence) == ("review-1", "y\n", "HIGH")
    assert revised.verify_command is None
    [doubted] = findings_in([first, second, github("No.", id=3, in_reply_to_id=1)])
    assert (doubted.suggested_fix, doubted.confidence) == ("y\n", "MEDIUM")


def test_resolved_threads_are_closed_and_internal_notes_are_left_out():
    resolved = (
        graphql("x", is_resolved=True),
        [gitlab("x", None, resolved=True)],
        gitlab("x", None, resolved=True)["notes"],
        [gitea("x", resolver={"login": "ann"})],
    )
    assert [findings_in(each)[0].closed_as for each in resolved] == ["resolved"] * 4
    assert findings_in([gitlab("x", None, internal=True)]) == []


def test_a_summary_stands_until_its_author_approves():
    said = [
        ("ann", "CHANGES_REQUESTED"),
        ("bob", "CHANGES_REQUESTED"),
        ("ann", "APPROVED"),
        ("cy", "COMMENTED"),
        ("di", "PENDING"),
        ("ed", "DISMISSED"),
    ]
    reviews = [
        {"id": id, "user": {"login": name}, "state": state, "body": f"From @{name}"}
        for id, (name, state) in enumerate(said, start=1)
    ]
    found = [(finding.title, finding.confidence) for finding in findings_in(reviews)]
    assert found == [("From bob", "MEDIUM"), ("From cy", "LOW")]


def test_the_pages_of_gh_are_one_report():
    one, two = github("x"), github("y", id=2)
    outputs = (
        json.dumps([one]) + json.dumps([two]),
        json.dumps([[one], [two]]),
        f"{json.dumps(one)}\n{json.dumps(two)}\n",
        json.dumps(graphql("x")) + json.dumps(graphql("y", id=2)),
    )
    for output in outputs:
        assert [finding.title for finding in findings_in(output.encode())] == ["x", "y"]


@pytest.mark.parametrize(
    "other", [5, github("x", line=2, start_line="one"), github("x", commit_id="--upload-pack=x")]
)
def test_a_damaged_entry_is_named(other):
    with pytest.raises(InputError, match=r"comments\.json: entry 2"):
        findings_in([github("x"), other])
