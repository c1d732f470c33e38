"""`--fixer`: how a tool's exit, edits and new files are read."""

import pytest

from wfm import InputError
from wfm.findings.fixers.runner import name_of

from helpers.projects import VERIFY

FIX_ONE = "sed -i 's/v1 = 1/v1 = 10/' src/m0.py"


def test_each_separate_edit_is_a_finding_named_after_the_tool(project):
    before = project.with_values(5).snapshot()
    fixer = 'sed -i \'s/v1 = 1/v1 = "ok"/; s/v3 = 3/v3 = "BAD"/\' src/m0.py'
    report = project.implement(fixer=fixer)
    assert [(f.category, f.line_start, f.title, f.status) for f in report.findings] == [
        ("sed", 2, 'replace `1` with `"ok"`', "resolved"),
        ("sed", 4, 'replace `3` with `"BAD"`', "failed"),
    ]
    assert (
        project.show(report.branch, "src/m0.py") == b'v0 = 0\nv1 = "ok"\nv2 = 2\nv3 = 3\nv4 = 4\n'
    )
    assert project.snapshot() == before


def test_a_non_zero_exit_may_mean_that_it_changed_something(project):
    fixer = "grep -q 'v1 = 1$' src/m0.py || exit 0; sed -i 's/v1 = 1/v1 = 7/' src/m0.py; exit 1"
    report = project.with_values().apply(fixer=fixer)
    assert ([f.status for f in report.findings], report.warnings) == (["resolved"], [])


@pytest.mark.parametrize(
    ("fixer", "message", "detail"),
    [
        ("no-such-fixer .", "could not be started", "no-such-fixer"),
        ("echo bad settings >&2; exit 2", "exited with 2 and changed nothing", "bad settings"),
        ("ruff check --fix --select NOPE", "exited with 2 and changed nothing", "NOPE"),
        (f"{FIX_ONE}; kill -KILL $$", "crashed", ""),
        ("python -c \"open('src/m0.py', 'w'); 1 / 0\"", "crashed", "ZeroDivisionError"),
        (" ", "is empty", ""),
    ],
)
def test_a_failure_is_an_error(project, fixer, message, detail):
    with pytest.raises(InputError, match=message) as caught:
        project.with_values().apply(fixer=fixer)
    assert detail in (caught.value.detail or "")
    assert project.branches() == ["main"]


def test_a_known_tool_that_can_fix_nothing_has_not_failed(project):
    project.commit({"a.py": "undefined\n"})
    assert project.apply(fixer="ruff check --isolated --select F --fix").outcome == "no_findings"


def test_new_deleted_and_renamed_files_land_but_not_backups_and_caches(project):
    project.commit({"old.txt": "some\nlines\n", "gone.txt": "x\n", "a.txt": "teh\n", "run": "y\n"})
    fixer = (
        "sed -i.was s/teh/the/ a.txt; test -e old.txt && git mv old.txt new.txt; rm -f gone.txt; "
        "echo hi > added.txt; chmod +x run; mkdir -p .tool_cache; date +%N > .tool_cache/x; "
        "echo z > a.orig"
    )
    report = project.apply(fixer=fixer)
    changed = project.git("diff", "--name-status", "main", report.branch, "--", ":!specs")
    assert changed.split() == [
        "M",
        "a.txt",
        "A",
        "added.txt",
        "D",
        "gone.txt",
        "R100",
        "old.txt",
        "new.txt",
        "M",
        "run",
    ]
    assert "a.orig, a.txt.was" in report.warnings[0]


def test_what_a_fixer_does_to_ignored_files_does_not_reach_the_checks(project):
    project.with_values().commit({".gitignore": "data\n"})
    project.write({"data": "original\n"})
    report = project.implement(
        fixer="sed -i 's/v1 = 1$/v1 = 7/; s/original/changed/' src/m0.py data",
        copy="data",
        verify=f"grep -q original data && {VERIFY}",
    )
    assert report.verified


def test_the_plan_shows_each_fixer_and_a_dry_run_its_patch(project):
    project.with_values()
    fixer = "sed -i 's/v1 = 1$/v1 = 7/' src/m0.py"
    waiting = project.wfm("implement", "--fixer", fixer, "--fixer", "true", "--verify", VERIFY)
    assert waiting.returncode == 3
    assert f"  fix: {fixer}\n  fix: true\n" in waiting.stdout
    assert "\n-v1 = 1\n+v1 = 7\n" in project.wfm("implement", "--fixer", fixer, "--dry-run").stdout
    assert project.branches() == ["main"]


def test_a_scanner_that_edits_files_is_pointed_to_the_option(project):
    with pytest.raises(InputError) as caught:
        project.with_values().apply(scan=FIX_ONE)
    assert "--fixer" in caught.value.hint


@pytest.mark.parametrize(
    ("command", "name"),
    [
        ("git ls-files -z '*.py' | xargs -0 pyupgrade --py311-plus", "pyupgrade"),
        ("npx --yes prettier --write .", "prettier"),
        ("uv run ruff format", "ruff-format"),
        ("pre-commit run black --all-files", "pre-commit"),
        ("cd web && FORCE=1 python3 scripts/add_headers.py", "add-headers"),
        ("find . -name '*.py' | xargs autoflake -i", "autoflake"),
    ],
)
def test_the_name_of_a_fixer(command, name):
    assert name_of(command) == name
