import pytest

from helpers.projects import change, sarif, sarif_result


@pytest.mark.parametrize(
    "path",
    [
        "./src/m0.py",
        "src\\m0.py",
        "src/../src/m0.py",
        "{root}/src/m0.py",
        "/home/runner/work/app/app/src/m0.py",
        "D:\\a\\app\\src\\m0.py",
    ],
)
def test_a_path_as_other_machines_write_it(project, path):
    [finding] = (
        project.with_values().apply([change(0, file_path=path.format(root=project.root))]).findings
    )
    assert (finding.file_path, finding.status) == ("src/m0.py", "resolved")


def test_a_path_through_a_symlink_to_the_checkout_is_inside_it(project, tmp_path):
    (tmp_path / "alias").symlink_to(project.with_values().root)
    assert project.apply([change(0, file_path=f"{tmp_path}/alias/src/m0.py")]).branch


def test_a_path_may_be_relative_to_where_wfm_runs(project):
    assert (
        project.with_values()
        .implement([change(0, file_path="m0.py")], cwd=project.root / "src")
        .verified
    )


def test_one_foreign_root_holds_for_the_whole_report(project):
    project.with_values(2).commit({"m0.py": "v1 = 1\n"})
    report = project.apply(
        [change(0, file_path="/ci/src/m0.py"), change(1, file_path="/ci/vendor/m0.py")]
    )
    assert [finding.status for finding in report.findings] == ["resolved", "stale"]


@pytest.mark.parametrize(
    ("path", "why"),
    [
        ("../outside/src/m0.py", "outside the repository"),
        ("{outside}/src/m0.py", "outside the repository"),
        ("link/src/m0.py", "link is a symlink"),
        ("alias.py", "alias.py is a symlink"),
        (".git/config", "inside .git"),
        ("src/../.GIT/config", "inside .git"),
        ("a\0b", "not a file name"),
    ],
)
def test_paths_that_are_refused(project, tmp_path, path, why):
    outside = tmp_path / "outside"
    (outside / "src").mkdir(parents=True)
    (outside / "src/m0.py").write_text("v0 = 0\n")
    (project.root / "link").symlink_to(outside)
    (project.root / "alias.py").symlink_to("src/m0.py")
    report = project.with_values().apply(
        [change(0, file_path=path.format(outside=outside)), change(1)]
    )
    refused, landed = report.findings
    assert (refused.status, refused.error_type, landed.status) == (
        "failed",
        "edit_failed",
        "resolved",
    )
    assert why in refused.reason
    assert (outside / "src/m0.py").read_text() == "v0 = 0\n"


@pytest.mark.parametrize(
    "path", [".git/hooks/pre-commit", "../new", ".venv/new.pth", "check.sh/new", "src"]
)
def test_a_patch_cannot_create_a_file_just_anywhere(project, path):
    project.with_values().write({".venv/pyvenv.cfg": ""})
    [finding] = project.apply(f"--- /dev/null\n+++ b/{path}\n@@ -0,0 +1 @@\n+x\n".encode()).findings
    assert finding.error_type == "edit_failed"


def test_a_file_is_followed_through_renames(project):
    project.with_values(20)
    for old, new in [("src/m0.py", "src/b.py"), ("src/b.py", "src/c d.py")]:
        project.git("mv", old, new)
        project.commit({new: "# moved\n" + (project.root / new).read_text()})
    [finding] = project.implement([change(3)]).findings
    assert (finding.file_path, finding.line_start, finding.status) == ("src/c d.py", 6, "resolved")


def test_a_deleted_or_untracked_file_is_stale(project):
    project.with_values(2, files=2).git("rm", "src/m0.py")
    project.commit()
    report = project.write({"new.py": "v1 = 1\n"}).apply([change(0), change(1, file_path="new.py")])
    assert [(f.status, f.reason) for f in report.findings] == [
        ("stale", "src/m0.py is not in the repository"),
        ("stale", "new.py is not committed"),
    ]


def test_a_foreign_path_to_a_renamed_file_is_not_taken_for_its_namesake(project):
    project.with_values(9).commit({"m0.py": "other = 0\n"})
    project.git("mv", "src/m0.py", "src/new.py")
    project.commit()
    [finding] = project.apply([change(0, file_path="/ci/build/src/m0.py")]).findings
    assert (finding.file_path, finding.status) == ("src/new.py", "resolved")


def place(project, *findings, cwd="."):
    [first, *_] = project.apply(*findings, cwd=project.root / cwd).findings
    return first.file_path if first.status == "resolved" else first.reason.partition(";")[0]


SAME = {"m0.py": "v0 = 0\n", "src/m0.py": "v0 = 0\n"}


@pytest.mark.parametrize(("path", "cwd"), [("m0.py", "src"), ("/ci/src/m0.py", ".")])
def test_a_path_that_fits_two_files_is_ambiguous(project, path, cwd):
    project.commit(SAME)
    found = [change(0, file_path=path)]
    assert place(project, found, cwd=cwd) == "it could mean m0.py or src/m0.py"
    project.commit({"m0.py": "v0 = 'fixed'\n"})  # It may be this one, and out of date.
    assert place(project, found, cwd=cwd) == "it could mean m0.py or src/m0.py"


@pytest.mark.parametrize("meant", ["m0.py", "src/m0.py"])
def test_the_quoted_code_settles_which_file_is_meant(project, meant):
    project.commit(dict.fromkeys(SAME, "other = 0\n") | {meant: "v0 = 0\n"})
    assert place(project, [change(0, file_path="m0.py")], cwd="src") == meant


def test_the_other_paths_of_a_report_settle_where_it_starts(project):
    project.commit(SAME | {"src/only.py": "v1 = 1\n", "top.py": "v1 = 1\n"})
    for other, meant in [("only.py", "src/m0.py"), ("top.py", "m0.py")]:
        found = [change(0, file_path="m0.py"), change(1, file_path=other)]
        assert place(project, found, cwd="src") == meant


def test_a_report_from_a_subfolder_does_not_edit_its_namesake_at_the_root(project):
    project.commit(SAME | {"src/only.py": "v1 = 1\n"})
    found = [change(0, file_path="m0.py"), change(1, file_path="only.py")]
    assert place(project, found) == "it could mean m0.py or src/m0.py"
    assert place(project, found[:1]) == "m0.py"


def test_letter_case_counts_only_between_two_files(project):
    project.commit({"src/m0.py": "v0 = 0\n"})
    assert place(project, [change(0, file_path="SRC/M0.py")]) == "src/m0.py"
    project.commit({"src/M0.py": "v0 = 0\n"})
    assert place(project, [change(0, file_path="SRC/M0.py")]).startswith("it could mean")


def test_the_prefix_of_a_diff_may_be_a_folder(project):
    project.commit({"x.txt": "old\n", "b/x.txt": "old\n"})
    patch = b"--- a/x.txt\n+++ b/x.txt\n@@ -1 +1 @@\n-old\n+new\n"
    assert place(project, patch) == "it could mean x.txt or b/x.txt"
    assert place(project, b"diff --git a/x.txt b/x.txt\n" + patch) == "x.txt"


def test_a_percent_sign_may_be_part_of_a_name(project):
    report = sarif(sarif_result("a%20b.txt", {"startLine": 1}, "new"))
    project.commit({"a%20b.txt": "old\n"})
    assert place(project, report) == "a%20b.txt"
    project.commit({"a b.txt": "old\n"})
    assert place(project, report) == "it could mean a b.txt or a%20b.txt"


def test_the_labels_of_go_fix_are_no_part_of_a_path(project):
    project.commit({"a.txt": "old\n"})
    patch = "--- {0}/a.txt (old)\n+++ {0}/a.txt (new)\n@@ -1 +1 @@\n-old\n+new\n"
    assert place(project, patch.format(project.root).encode()) == "a.txt"
