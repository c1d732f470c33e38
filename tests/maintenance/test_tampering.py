"""What others do to the installed hooks and to the index afterwards."""

import pytest


@pytest.fixture
def hooked(project):
    project.commit({"a.py": "x = 1\n"})
    for command in (["init"], ["save"], ["hooks", "install"]):
        assert project.wfm(*command).returncode == 0
    return project


def test_lines_appended_to_a_hook_run_and_outlast_a_repair_and_an_uninstall(hooked):
    with (hooked.root / ".git/hooks/commit-msg").open("a") as hook:
        hook.write('grep -q ticket "$1"\n')
    for command in ("install", "uninstall"):
        hooked.wfm("hooks", command)
        codes = [
            hooked.run("git", "commit", "--allow-empty", "-m", m).returncode
            for m in ("x", "ticket")
        ]
        assert codes == [1, 0]


def test_doctor_fails_once_no_hook_fires_any_more(hooked):
    assert hooked.wfm("doctor").returncode == 0
    hooked.git("config", "core.hooksPath", ".githooks")
    assert hooked.wfm("doctor").returncode == 1


def test_a_secret_in_a_text_file_beside_the_notes_is_found_and_masked(hooked):
    hooked.write({".cline/notes/env.txt": "K=ghp_" + "Zx81kQ0pLm2Vb7Nw4Rt6Yh3Jd9Fs5Ga1Ce0U\n"})
    assert [hooked.wfm("check", *flags).returncode for flags in ([], ["--fix"])] == [1, 0]


@pytest.mark.parametrize("how", ["echo garbage >", "git rm -q"])
def test_a_commit_that_destroys_the_index_is_stopped(hooked, how):
    hooked.run("sh", "-c", f"{how} .cline/memory-index.md")
    done = hooked.run("git", "commit", "-am", "x")
    assert (done.returncode, b"lost its checksums" in done.stderr) == (1, True)
