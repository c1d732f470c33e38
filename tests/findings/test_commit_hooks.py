"""The team's hooks and signing, with the real pre-commit, ruff, Husky and ssh-keygen."""

import json

import pytest

import wfm

from helpers.projects import VERIFY, by_id, change, require, statuses

NO_SECRET = (
    "git diff --cached | grep -q '^+.*forbidden' && echo 'that word is banned' && exit 1; exit 0"
)


def install_pre_commit(project, command):
    hook = {
        "id": "ruff",
        "name": "ruff",
        "entry": command,
        "language": "system",
        "types": ["python"],
    }
    project.commit(
        {".pre-commit-config.yaml": json.dumps({"repos": [{"repo": "local", "hooks": [hook]}]})}
    )
    project.run("pre-commit", "install", check=True)


@pytest.mark.parametrize("group", ["category", "finding", "single"])
def test_the_fix_that_a_hook_rejects_fails_with_its_output(project, group):
    project.with_values(6, files=2).hook("pre-commit", NO_SECRET)
    report = project.implement(
        [change(n, "forbidden" if n == 2 else "ok", files=2) for n in range(6)], group=group
    )
    assert [(f.id, f.output) for f in report.having("failed")] == [("F2", "that word is banned")]
    assert (
        len(project.git("grep", "ok", report.branch).splitlines())
        == len(report.having("resolved"))
        == 5
    )
    assert report.verified


def test_a_formatters_rewrite_is_accepted_verified_and_can_be_reverted(project):
    install_pre_commit(project.with_values(), "ruff format --isolated --no-cache")
    report = project.implement(
        [change(0, suggested_fix="v0='a'"), change(1, suggested_fix="v1=[1,2]", category="b")]
    )
    assert project.show(report.branch, "src/m0.py").startswith(b'v0 = "a"\nv1 = [1, 2]\n')
    assert (len(report.commits), report.verified) == (2, True)
    reverted = wfm.revert("F1", cwd=project.root)
    assert project.show(reverted.branch, "src/m0.py").startswith(b'v0 = "a"\nv1 = 1\nv2')


def test_a_lint_hook_that_rejects_a_group_but_not_the_whole_merges_groups(project):
    project.commit({"app.py": "import os\nx = f'a'\n", "other.py": "y = u'b'\n"})
    lint = "ruff check --isolated --no-cache --select F401,F541,UP025"
    install_pre_commit(project, lint)
    report = project.implement(scan=f"{lint} --output-format json", verify="python app.py")
    assert set(statuses(report).values()) == {"resolved"}
    assert [len(commit.findings) for commit in report.commits] == [2, 1]
    assert "joined a neighbour" in report.warnings[0]


def test_a_file_that_a_lint_hook_never_accepts_costs_only_its_own_fixes(project):
    project.commit(
        {"app.py": "import os\nx = f'a'\n", "other.py": "import os\nif False: undefined\n"}
    )
    lint = "ruff check --isolated --no-cache --select F"
    install_pre_commit(project, lint)
    report = project.implement(scan=f"{lint} --output-format json", verify="python app.py")
    assert [(f.file_path, f.status) for f in report.findings if f.status != "manual"] == [
        ("app.py", "resolved"),
        ("app.py", "resolved"),
        ("other.py", "skipped"),
    ]
    assert (
        report.having("skipped")[0].reason == "a commit hook rejects other.py even without this fix"
    )


def test_rolling_back_for_a_hook_redoes_the_passes_built_on_it(project):
    project.commit(
        {"app.py": "from typing import Optional\nforbidden: Optional[int] = None\nx = u'a'\n"}
    )
    project.hook("pre-commit", NO_SECRET)
    scan = "ruff check --isolated --no-cache --target-version py311 --output-format json"
    scan += " --select UP045,UP025,F401"
    report = project.implement(scan=scan, verify="python app.py")
    assert [(f.category, f.status) for f in report.findings] == [
        ("UP045", "failed"),
        ("UP025", "resolved"),
    ]
    assert b"import Optional" in project.show(report.branch, "app.py")


@pytest.mark.parametrize("ending", ["git add -u", "true", "git diff --quiet"])
def test_a_rewrite_that_breaks_the_tests_is_not_published(project, ending):
    project.with_values().hook(
        "pre-commit", f"sed s/fragile/BAD/ src/m0.py > new; mv new src/m0.py; {ending}"
    )
    report = project.implement([change(0), change(1, "fragile")])
    assert "once a commit hook had rewritten it" in by_id(report, "F1").reason
    assert project.git("diff", "--numstat", "main", report.branch) == "1\t1\tsrc/m0.py"


def test_a_fix_that_the_formatter_undoes_is_not_called_resolved(project):
    install_pre_commit(project.with_values(), "ruff format --isolated --no-cache")
    report = project.implement([change(0, suggested_fix="v0=0"), change(1)])
    assert (by_id(report, "F0").reason, by_id(report, "F1").status) == (
        "a commit hook undid it",
        "resolved",
    )


@pytest.mark.parametrize("hook", ["pre-commit", "commit-msg"])
def test_a_hook_that_rejects_everything_blames_no_fix(project, hook):
    project.with_values().hook(hook, "echo name a ticket; exit 1")
    report = project.implement([change(0)])
    assert (report.exit_code, report.branch, statuses(report)) == (1, None, {"F0": "skipped"})
    assert report.error.detail == "name a ticket"


def test_a_record_that_a_hook_rejects_stays_off_the_branch(project):
    project.with_values().commit({"specs/meta/wfm.yaml": ""})
    project.hook("pre-commit", NO_SECRET)
    report = project.implement([change(0), change(1, "forbidden")])
    assert project.git("diff", "--name-only", "main", report.branch) == "src/m0.py"
    assert "the record is not on the branch" in report.warnings[0]


def test_commits_are_signed(project, tmp_path):
    require("ssh-keygen")
    key = tmp_path / "key"
    project.with_values().run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key, check=True)
    (tmp_path / "signers").write_text(f"test@example.invalid {key.with_suffix('.pub').read_text()}")
    settings = {
        "commit.gpgsign": "true",
        "gpg.format": "ssh",
        "user.signingkey": key,
        "gpg.ssh.allowedSignersFile": tmp_path / "signers",
    }
    for name, value in settings.items():
        project.git("config", name, str(value))
    report = project.implement([change(0), change(1)], group="finding")
    assert project.git("log", "--format=%G?", f"main..{report.branch}").split() == ["G", "G"]


def test_a_hook_that_adds_everything_does_not_publish_what_was_copied_in(project):
    project.with_values().write({"local [1].cfg": "private"}).hook("pre-commit", "git add -A")
    report = project.implement([change(0)], copy="*.cfg", verify=f"cat *.cfg && {VERIFY}")
    assert project.git("diff", "--name-only", "main", report.branch) == "src/m0.py"


def test_a_hooks_path_from_the_environment_is_honoured(project, monkeypatch):
    project.with_values().hook("pre-commit", NO_SECRET)
    moved = (project.root / ".git/hooks").rename(project.root.parent / "hooks")
    for name, value in {"COUNT": 1, "KEY_0": "core.hooksPath", "VALUE_0": moved}.items():
        monkeypatch.setenv(f"GIT_CONFIG_{name}", str(value))
    assert statuses(project.implement([change(0, "forbidden")])) == {"F0": "failed"}


def test_a_fix_that_failed_only_beside_one_that_a_hook_rejects_lands_after_all(project):
    project.with_values().hook("pre-commit", NO_SECRET)
    report = project.implement([change(0, "LEFT forbidden"), change(1, "RIGHT")])
    assert statuses(report) == {"F0": "failed", "F1": "resolved"}


def test_the_only_fix_being_undone_is_said_so(project):
    install_pre_commit(project.with_values(), "ruff format --isolated --no-cache")
    assert (
        project.implement([change(0, suggested_fix="v0=0")]).findings[0].reason
        == "a commit hook undid it"
    )
