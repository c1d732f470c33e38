"""Reports from the real ruff and git, given with no timestamp, as through a pipe."""

import os

import pytest

import wfm

PAY = 'def pay(user, n):\n    print("debug", n)\n    return n\n'
CHECKED = PAY.replace("    print", '    assert user == "root"\n    print')


def ruff(project, rules="T20", format="json"):
    options = ("--isolated", "--no-cache", "--select", rules, "--output-format", format)
    return project.run("ruff", "check", *options).stdout


def piped(project, report):
    return wfm.implement(wfm.Source("stdin", report), cwd=project.root, dry_run=True)


def changes(report):
    lines = (report.patch or "").splitlines()
    return [line for line in lines if line[0] in "+-" and line[:3] not in ("+++", "---")]


@pytest.mark.parametrize("format", ["json", "sarif"])
def test_an_old_report_is_carried_over_from_the_version_that_it_fits(project, format):
    project.commit({"app.py": PAY})
    old = ruff(project, format=format)
    project.commit({"app.py": CHECKED})
    assert changes(piped(project, old)) == ['-    print("debug", n)']
    assert changes(piped(project, ruff(project, format=format))) == ['-    print("debug", n)']


def test_a_report_that_fits_two_versions_is_stale(project):
    project.commit({"app.py": PAY})
    old = ruff(project)
    project.commit({"app.py": PAY.replace("    print", '    print("receipt")\n    print')})
    report = piped(project, old)
    assert changes(report) == []
    assert "several versions" in report.findings[0].reason
    assert "--found-at" in report.findings[0].reason


def test_findings_without_a_fix_tell_versions_apart(project):
    project.commit({"app.py": PAY + "undefined\n"})
    old = ruff(project, "T20,F821")
    receipt = PAY.replace("    print", '    print("receipt")\n    print')
    project.commit({"app.py": receipt + "undefined\n"})
    assert changes(piped(project, old)) == ['-    print("debug", n)']


@pytest.mark.parametrize("now", ["    assert user\n", "    audit(user)\n", "    n = abs(n)\n"])
def test_a_scan_of_edits_that_git_never_saw_is_stale(project, now):
    project.commit({"app.py": f"def pay(user, n):\n{now}    return n\n"})
    report = ruff(project.write({"app.py": PAY}))
    project.git("checkout", "app.py")
    [finding] = piped(project, report).findings
    assert finding.status == "stale"
    assert finding.reason.startswith("the report fits no version of app.py")


@pytest.mark.parametrize("where", ["stash", "branch", "reflog", "uncommitted"])
def test_the_scanned_version_need_not_be_an_ancestor(project, where):
    source = 'def pay(user, n):\n    n += 1\n    print("debug", n)\n    return n\n'
    project.commit({"app.py": source})
    report = ruff(project.write({"app.py": "# note\n" + source}))
    if where == "stash":
        project.git("stash")
    elif where != "uncommitted":
        project.commit()
        if where == "branch":
            project.git("branch", "other")
        project.git("reset", "--hard", "HEAD~")
    assert changes(piped(project, report)) == ['-    print("debug", n)']


def test_a_file_that_is_new_dates_the_report_for_the_others(project, monkeypatch):
    for year, word in enumerate(["first", "second", "third"], start=2001):
        monkeypatch.setenv("GIT_COMMITTER_DATE", f"{year}-01-01T00:00:00Z")
        project.commit({"app.py": PAY.replace("debug", word)})
    for year, name in [(2010, "notes.txt"), (2020, "new.py")]:
        monkeypatch.setenv("GIT_COMMITTER_DATE", f"{year}-01-01T00:00:00Z")
        project.commit({name: "import os\n"})
    assert changes(piped(project, ruff(project))) == []
    both = piped(project, ruff(project, "T20,F401"))
    assert changes(both) == ['-    print("third", n)', "-import os"]


def test_a_fix_inside_a_named_word_applies(project):
    project.commit(
        {"a.py": "def f(x):\n    if x:\n        return 1\n    elif x == 0:\n        f(1)\n"}
    )
    assert changes(piped(project, ruff(project, "RET505"))) == [
        "-    elif x == 0:",
        "+    if x == 0:",
    ]


def test_an_insertion_without_context_goes_where_it_was_made_and_only_once(project):
    project.commit({"a.txt": "one\ntwo\nthree\n"})
    patch = project.write({"a.txt": "one\ntwo\nnew\nthree\n"}).run("git", "diff", "-U0").stdout
    project.commit({"a.txt": "zero\none\ntwo\nthree\n"})
    assert " two\n+new\n three" in piped(project, patch).patch
    without_hash = patch[patch.index(b"--- ") :]
    assert "several versions" in piped(project, without_hash).findings[0].reason
    project.commit({"a.txt": "zero\none\ntwo\nnew\nthree\n"})
    assert piped(project, patch).findings[0].status == "stale"


def test_a_deletion_without_context_spares_a_lookalike(project):
    project.commit({"a.txt": "one\nsame\ntwo\nsame\nthree\n"})
    patch = project.write({"a.txt": "one\ntwo\nsame\nthree\n"}).run("git", "diff", "-U0").stdout
    project.commit()
    for given in (patch, patch[patch.index(b"--- ") :]):
        assert piped(project, given).findings[0].status == "stale"


HUNK = b"--- a/m.txt\n+++ b/m.txt\n@@ -1,2 +1,2 @@\n a\n-b\n+c\n"
ADDITION = b"--- a/m.txt\n+++ b/m.txt\n@@ -1 +1,2 @@\n a\n+c\n"


def test_a_hunk_with_no_trailing_context_applies_anywhere(project):
    project.commit({"m.txt": "a\nb\nrest\n"})
    assert changes(piped(project, HUNK)) == ["-b", "+c"]
    assert " a\n+c\n b" in piped(project, ADDITION).patch


@pytest.mark.parametrize(
    ("patch", "committed", "working", "reason"),
    [
        (HUNK, "a\nc\nrest\n", None, "the fix is already in the file"),
        (ADDITION, "a\nc\nrest\n", None, "the fix is already in the file"),
        (HUNK, "z\nb\n", None, "does not have the lines that the report shows around the change"),
        (HUNK, "z\n", "a\nb\n", "only in uncommitted edits"),
    ],
)
def test_a_stale_hunk_has_a_true_reason(project, patch, committed, working, reason):
    project.commit({"m.txt": committed})
    project.write({"m.txt": working or committed})
    assert reason in piped(project, patch).findings[0].reason


def test_a_region_that_is_no_whole_statement_shows_another_version(project):
    project.commit({"a.py": "def f(x):\n    y = g(x,\n          123456)\n    return y\n"})
    report = ruff(project.write({"a.py": "def f(x):\n    if x:\n        return 1\n"}), "RET503")
    project.git("checkout", "a.py")
    assert piped(project, report).findings[0].status == "stale"


def test_a_rewrite_does_not_undo_a_change_within_its_lines(project):
    source = "with one(path) as a:\n    with {}(a) as b:\n        copy(a, b, size)\n"
    project.commit({"a.py": source.format("renamed")})
    report = ruff(project.write({"a.py": source.format("earlier")}), "SIM117")
    project.git("checkout", "a.py")
    assert piped(project, report).findings[0].status == "stale"
    assert "renamed(a)" in changes(piped(project, ruff(project, "SIM117")))[-2]


SIGN = "def sign(n):\n    if n < 0:\n        return -1\n    elif n > 0:\n        return 1\n"


@pytest.mark.parametrize("added", [1, 3, -1])
@pytest.mark.parametrize(
    ("rule", "source"),
    [
        ("RET505", SIGN),
        ("T201", 'def f(n):\n    print(n + 10)  # noqa: T201\n    print("debug")\n'),
        ("COM812", 'f(\n    r"[a-z]+[0-9]+",\n    r"[a-z]+[0-8]+",\n    1,\n    last\n)\n'),
    ],
)
def test_a_report_is_stale_if_git_has_its_code_only_on_other_lines(project, rule, source, added):
    project.commit({"a.py": "# note\n" * (1 + added) + source})
    report = ruff(project.write({"a.py": "# note\n" + source}), rule)
    project.git("checkout", "a.py")
    [finding] = piped(project, report).findings
    assert finding.status == "stale"
    assert "--found-at" in finding.reason


@pytest.mark.parametrize(
    ("rule", "source", "expected"),
    [
        ("F401", "import re\nimport os\nimport io\n\nre, io\n", ["-import os"]),
        (
            "UP006",
            "import typing\n\na: typing.List[int]\nb: typing.Sized\n",
            ["-a: typing.List[int]", "+a: list[int]"],
        ),
        ("COM812", "f(\n    first,\n    last\n)\n", ["-    last", "+    last,"]),
    ],
)
def test_a_new_report_of_one_finding_applies(project, rule, source, expected):
    project.commit({"a.py": source})
    assert changes(piped(project, ruff(project, rule))) == expected


def test_brackets_in_a_comment_need_not_balance(project):
    project.commit({"a.py": "def f(a):\n    # rows = [\n    #     1,\n    # ]\n    print(a)\n"})
    report = piped(project, ruff(project, "ERA,T20"))
    assert "stale" not in [finding.status for finding in report.findings]
    assert "-    print(a)" in changes(report)


def test_a_report_still_applies_when_a_branch_already_has_its_fixes(project):
    project.commit({"a.py": "".join(f"name{n} = u'text'\n" for n in range(10))})
    report = ruff(project, "UP025")
    assert len(project.apply(report).having("resolved")) == 10
    assert len(piped(project, report).having("resolved")) == 10


def test_a_piped_report_is_never_older_than_a_file(project):
    project.commit({"a.txt": "one\ntwo\n"})
    os.utime(project.root / "a.txt", (2**32, 2**32))  # As after the clock was set back.
    assert changes(piped(project, b"--- a/a.txt\n+++ b/a.txt\n@@ -1,0 +2 @@\n+new\n")) == ["+new"]
