import pytest

from wfm import InputError

LINES = "".join(f"line {n}\n" for n in range(30))


def diff_of(project, files, *options, delete=()):
    """Have git make the patch for `files`, and put the checkout back."""
    project.write(files)
    for name in delete:
        (project.root / name).unlink()
    project.git("add", "-A")
    wanted, patch = (
        project.git("write-tree"),
        project.run("git", "diff", "--cached", *options).stdout,
    )
    project.git("reset", "-q", "--hard")
    return wanted, patch


@pytest.mark.parametrize("options", [[], ["-U0"], ["-U9"]])
def test_a_patch_gives_the_tree_that_it_was_made_from(project, options):
    before = {
        "a.txt": LINES,
        "é ü.txt": "x\r\ny\r\n",
        "end.txt": "a\nb",
        "gone.txt": "bye\n",
        "l.txt": b"\xe9\n",
    }
    project.commit(before)
    after = {
        "a.txt": LINES.replace("line 2\n", "").replace("line 20\n", "line 20\nmore\n") + "last\n",
        "é ü.txt": "x\r\nz\r\n",
        "end.txt": "a\nc\n",
        "new/file.txt": "hello",
        "l.txt": b"\xe8\n",
    }
    wanted, patch = diff_of(project, after, *options, delete=["gone.txt"])
    assert project.git("rev-parse", project.apply(patch).branch + "^{tree}") == wanted


def test_a_bad_hunk_does_not_take_the_others_with_it(project):
    source = (project.with_values(30).root / "src/m0.py").read_text()
    _, patch = diff_of(
        project, {"src/m0.py": source.replace("= 2\n", "= BAD\n").replace("= 25", "= ok")}
    )
    report = project.implement(patch)
    assert [(f.line_start, f.status) for f in report.findings] == [(3, "failed"), (26, "resolved")]


@pytest.mark.parametrize(
    "names", ["a/./a.txt b/./a.txt", "a.txt a.txt", "a.txt.orig a.txt", "old/a.txt new/a.txt"]
)
def test_headers_as_other_tools_write_them_and_a_hunk_that_has_moved(project, names):
    project.commit({"a.txt": LINES})
    patch = "--- {}\n+++ {}\n@@ -1,3 +1,3 @@\n line 7\n-line 8\n+eight\n line 9".format(
        *names.split()
    )
    report = project.apply(patch.replace("\n", "\r\n").encode("utf-8-sig"))
    assert project.show(report.branch, "a.txt") == LINES.replace("line 8", "eight").encode()


def test_what_is_not_text_is_left_for_a_person(project):
    project.commit({"a.bin": b"\0\1", "old.txt": LINES, "run.sh": "a\n"})
    (project.root / "run.sh").chmod(0o755)
    _, patch = diff_of(
        project, {"a.bin": b"\0\2", "new.txt": LINES, "run.sh": "b\n"}, delete=["old.txt"]
    )
    assert [(f.file_path, f.status, f.reason) for f in project.apply(patch).findings] == [
        ("a.bin", "manual", "wfm does not apply a binary patch"),
        ("new.txt", "manual", "wfm does not apply a rename or a copy"),
        ("run.sh", "manual", "wfm does not apply a change of file mode"),
    ]


def test_a_patch_that_was_cut_off_is_bad_input(project):
    with pytest.raises(InputError, match="broken diff"):
        project.with_values().apply(b"--- a/x\n+++ b/x\n@@ -1,5 +1,5 @@\n a\n")
