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


@pytest.mark.parametrize(("as_one_fix", "context"), [(False, "-U3"), (False, "-U0"), (True, "-U3")])
def test_renames_copies_modes_empty_files_and_binary_patches(project, as_one_fix, context):
    large, other = b"\0" + bytes(range(256)) * 9, LINES.replace("line", "row")
    before = {"a.bin": large, "gone.bin": b"\0gone", "moved.bin": large[::-1], "empty": ""}
    project.write(before | {"old é.txt": LINES, "run.sh": "a\n", "kept.txt": other, "x": "x\n"})
    (project.root / "old é.txt").chmod(0o755)
    project.commit()
    project.git("mv", "old é.txt", "new é.txt")
    project.write({"new.sh": "new\n"})
    for name in ("run.sh", "new.sh"):
        (project.root / name).chmod(0o755)
    after = {
        "a.bin": large + b"more",
        "new.bin": b"\0new\r\n",
        "there.bin": large[::-1] + b"!",
        "new é.txt": LINES.replace("line 9\n", "nine\n"),
        "run.sh": "b\n",
        "copy.txt": other + "end\n",
    }
    options, gone = ("--binary", "--find-copies-harder"), ["gone.bin", "moved.bin", "empty"]
    wanted, patch = diff_of(project, after, *options, context, delete=gone)
    report = project.apply(
        [{"title": "All", "file_path": "run.sh", "patch": patch.decode()}] if as_one_fix else patch
    )
    assert project.git("rev-parse", report.branch + "^{tree}") == wanted
    assert as_one_fix or {finding.title for finding in report.findings} == {
        *("patch a.bin", "add new.bin", "delete gone.bin", "rename moved.bin to there.bin"),
        *("rename old é.txt to new é.txt", "copy kept.txt to copy.txt", "delete empty"),
        *("make run.sh executable", "patch run.sh:1", "add new.sh"),
    }
    wanted, patch = diff_of(project, {"pkg/__init__.py": ""})
    assert project.git("rev-parse", project.apply(patch).branch + "^{tree}") == wanted


def test_a_file_and_the_folder_that_replaces_it_are_one_finding(project):
    project.commit({"f": "file\n", "d/x": "in d\n"})
    project.git("rm", "-q", "f", "d/x")
    wanted, patch = diff_of(project, {"f/a": "1\n", "f/b": "2\n", "d": "3\n"})
    report = project.apply(patch)
    assert (len(report.findings), project.git("rev-parse", report.branch + "^{tree}")) == (
        2,
        wanted,
    )


def test_an_operation_on_a_file_that_has_changed_since_is_stale(project):
    project.commit({"a.bin": b"\0\1", "b.bin": b"\0b", "empty": "", "old.txt": LINES})
    files = {"a.bin": b"\0\2", "new.txt": LINES}
    _, patch = diff_of(project, files, "--binary", delete=["old.txt", "empty", "b.bin"])
    project.commit({"a.bin": b"\0\3", "b.bin": b"\0c", "empty": "text\n", "new.txt": "other\n"})
    assert [finding.status for finding in project.apply(patch).findings] == ["stale"] * 4


def test_what_a_diff_cannot_carry_is_left_for_a_person(project):
    project.commit({"a.bin": b"\0\1"})
    (project.root / "link").symlink_to("a.bin")
    _, patch = diff_of(project, {"a.bin": b"\0\2"})
    assert [(f.status, f.reason) for f in project.apply(patch).findings] == [
        ("manual", "the diff lacks this binary file's data; make it with `git diff --binary`"),
        ("manual", "wfm does not apply a patch to a symlink or a submodule"),
    ]


def test_a_patch_that_was_cut_off_is_bad_input(project):
    with pytest.raises(InputError, match="broken diff"):
        project.with_values().apply(b"--- a/x\n+++ b/x\n@@ -1,5 +1,5 @@\n a\n")
