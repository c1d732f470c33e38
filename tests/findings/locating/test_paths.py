import pytest

from support import change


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
    "path", [".git/hooks/pre-commit", "../new", ".venv/new.pth", "gate.sh/new", "src"]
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
    project.with_values(9).commit({"m0.py": "v0 = 0\n"})
    project.git("mv", "src/m0.py", "src/new.py")
    project.commit()
    [finding] = project.apply([change(0, file_path="/ci/build/src/m0.py")]).findings
    assert (finding.file_path, finding.status) == ("src/new.py", "resolved")
