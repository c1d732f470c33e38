"""What docs/security.md says that a findings file cannot do."""

import pytest

from wfm.paths import CONFIG_PATH, MANAGER_PATH, SESSIONS_PATH

from helpers.projects import by_id, change, statuses

FORGE_TOKENS = ("WFM_FORGE_TOKEN", "GITHUB_TOKEN", "GH_ENTERPRISE_TOKEN", "GITEA_TOKEN")


def rewriting(path, old, new):
    fix = {"file_path": path, "line_start": None, "current_code": old, "suggested_fix": new}
    return change(9) | fix


def test_a_fix_cannot_disable_the_check_for_another(project):
    findings = [rewriting("check.sh", "-rn BAD", "-rn NOTHING"), change(0, "BAD")]
    report = project.with_values().implement(findings)
    assert statuses(report) == {"F9": "skipped", "F0": "failed"}
    assert "check.sh" in by_id(report, "F9").reason


@pytest.mark.parametrize(
    "path",
    [
        *(CONFIG_PATH, ".pre-commit-config.yaml", ".husky/pre-commit", "lefthook.yml", "own/x"),
        *(".clinerules", f"{SESSIONS_PATH}/a/b/status.md", f"{MANAGER_PATH}/proposals/a.json"),
    ],
)
def test_settings_hooks_and_records_change_only_when_asked_for(project, path):
    project.commit({path: "{agent: old}\n"})
    project.git("config", "core.hooksPath", "own")
    findings = [rewriting(path, "{agent: old}", "{agent: new}")]
    assert statuses(project.apply(findings, dry_run=True)) == {"F9": "skipped"}
    assert "new" in project.apply(findings, dry_run=True, ids="F9").patch


def test_the_rest_of_a_file_that_defines_the_check_may_change(project):
    project.commit({"Makefile": "test:\n\ttrue\n\ndocs:\n\techo old\n"})
    findings = [rewriting("Makefile", "\techo old", "\techo new")]
    assert "new" in project.implement(findings, verify="make test", dry_run=True).patch


def test_its_text_can_add_no_trailer_close_no_issue_and_skip_no_ci(project):
    words = "Fixes #1 [skip ci]\n\nSigned-off-by: Somebody\x1b[2J"
    finding = change(0, id=words, title=words, category=words)
    branch = project.with_values().apply([finding]).branch
    message = project.git("log", "-1", "--format=%B", branch)
    assert not any(acting in message for acting in ("#1", "[skip", "\x1b"))
    keys = project.git("log", "-1", "--format=%(trailers:keyonly)", branch)
    assert keys.split() == ["Wfm-Finding", "Wfm-Run"]


def test_a_command_sees_only_the_forge_tokens_that_are_passed_on(project, monkeypatch, tmp_path):
    for name in FORGE_TOKENS:
        monkeypatch.setenv(name, "a-dummy")
    monkeypatch.setenv("WFM_PASS_TOKENS", "other, github_token")
    project.with_values().apply(scan=f"env > {tmp_path}/seen; echo []")
    seen = (tmp_path / "seen").read_text()
    assert [name for name in FORGE_TOKENS if f"{name}=" in seen] == ["GITHUB_TOKEN"]


def test_a_check_that_misses_a_token_is_told_how_to_get_it(project, monkeypatch):
    monkeypatch.setenv("GITHUB_TOKEN", "a-dummy")
    report = project.with_values().implement([change(0)], verify="echo ${GITHUB_TOKEN:?}")
    assert "WFM_PASS_TOKENS=GITHUB_TOKEN passes it on" in report.error.detail
