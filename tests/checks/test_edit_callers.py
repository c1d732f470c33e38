"""The same examples through everything that judges edits to tests, and whole runs of each."""

import pytest

from wfm.checks import scripts
from wfm.engine.gates import protected_paths
from wfm.findings.agent_fixes.patches import describe_weakening

from helpers.edited_test_cases import EXAMPLES, WATCH
from helpers.projects import change, statuses
from helpers.runs import PYTEST, QUICK, RunDriver, configure, define

# Each example gets a folder, so that one run holds them all. One counts only at the root.
IN_FOLDERS = {f"e{n}/{e.path}": e for n, e in enumerate(EXAMPLES) if e.path != "pytest.py"}
WEAKENED = {e.name for e in IN_FOLDERS.values() if e.kind not in (None, "extended")}
FREEZE = """
phases:
  - {id: red, gates: [{fails: "{{ commands.test }}"}]}
  - id: green
"""


def write_originals(project):
    project.write({path: e.old for path, e in IN_FOLDERS.items() if e.old is not None})


def edit_all(project):
    project.write({path: e.new for path, e in IN_FOLDERS.items() if e.new is not None})
    for path in (path for path, e in IN_FOLDERS.items() if e.new is None):
        (project.root / path).unlink()


def test_an_agents_fix_may_extend_tests_and_nothing_more():
    def is_refused(e):
        old, new = (None if text is None else text.encode() for text in (e.old, e.new))
        return describe_weakening(e.path, new, {e.path: old}.get)

    assert {e.name for e in IN_FOLDERS.values() if is_refused(e)} == WEAKENED


@pytest.mark.parametrize("is_committed", [True, False])
def test_a_person_is_shown_the_same_edits(project, is_committed):
    write_originals(define(project, WATCH))
    if is_committed:
        project.commit({})
    driver = RunDriver(project)
    edit_all(project)
    shown = driver.do("work").results["edited_tests"]
    assert {IN_FOLDERS[line.split()[0]].name for line in shown} == WEAKENED


def test_frozen_tests_allow_no_edit_at_all(project, monkeypatch):
    monkeypatch.setattr(protected_paths, "_SHOWN", None)
    driver = RunDriver(define(configure(project.write({"src/a": ""}), test=QUICK), FREEZE))
    write_originals(project)
    driver.do("red", {"src/a": "BAD"})
    edit_all(project)
    refused = {IN_FOLDERS[refusal.path].name for refusal in driver.do("green").refusals}
    assert refused == {e.name for e in IN_FOLDERS.values() if e.kind}


TEST = "from calc import f\n\ndef test_f():\n    assert f(1) == 2\n"
RETURNS = {"tests/test_f.py": TEST.replace("    assert", "    return\n    assert")}
BROKEN, FIXED = ({"calc.py": f"def f(n):\n    return {value}\n"} for value in ("n", "n + 1"))
NAMED = "tests/test_f.py (`test_f` changed)"


def test_feature_asks_a_person_about_an_early_return(project):
    configure(project.write(BROKEN | {"tests/test_f.py": TEST}), test=PYTEST)
    driver = RunDriver(project, "feature", "Fix the crash in f")
    driver.do("quick_fix", RETURNS, summary="Fixed")
    assert "Weakened tests (1)" in driver.refusal
    now = driver.do("quick_fix", summary="Fixed", untestable="It only happens on Sundays")
    assert now.status == "waiting"
    assert "the tests are weaker: test_f" in now.message


def test_tdd_refuses_an_early_return_and_a_new_settings_file(project):
    old = {"tests/test_old.py": "def test_old(): pass\n"}
    driver = RunDriver(
        configure(project.write(BROKEN | old), test=PYTEST), "tdd", autonomy="autonomous"
    )
    driver.do("size", size="quick", challenges=[])
    driver.do("red", {"tests/test_f.py": TEST})
    driver.do("green", RETURNS | {".pytest.toml": '[pytest]\naddopts = ["-k", "old"]\n'})
    assert [(r.path, r.remedy) for r in driver.now.refusals] == [
        (".pytest.toml", "delete"),
        ("tests/test_f.py", "restore"),
    ]
    (project.root / ".pytest.toml").unlink()
    harmless = {"tests/test_f.py": TEST.replace(" == ", "=="), "pyproject.toml": "[project]\n"}
    assert driver.do("green", FIXED | harmless).status == "completed"


DROPS_A_TEST = "def pytest_collection_modifyitems(items): del items[0]\n"


@pytest.mark.parametrize("rules", [".gitignore", ".git/info/exclude"])
def test_a_person_is_shown_edits_to_ignored_tests(project, rules):
    define(project, WATCH).commit({})
    project.write({rules: "mine/\ndist/\n*.log\n", "mine/test_f.py": TEST, "mine/pytest.ini": ""})
    driver = RunDriver(project)
    project.write({rules: "mine/\ndist/\n*.log\nconftest.py\n", "conftest.py": DROPS_A_TEST})
    project.write({"mine/test_f.py": RETURNS["tests/test_f.py"], "mine/test_new.py": TEST})
    project.write({"dist/conftest.py": DROPS_A_TEST, "tests/run.log": "output"})
    assert driver.do("work").results["edited_tests"] == [
        "conftest.py (setup added: `pytest_collection_modifyitems`)",
        "mine/test_f.py (`test_f` changed)",
    ]


def test_ignored_tests_are_frozen_too(project):
    project.write({"src/a": "", ".gitignore": "conftest.py\ntest_mine.py\n"})
    driver = RunDriver(define(configure(project, test=QUICK), FREEZE))
    driver.do("red", {"src/a": "BAD", "tests/test_f.py": TEST, "test_mine.py": TEST})
    cheats = {"conftest.py": DROPS_A_TEST, "test_mine.py": RETURNS["tests/test_f.py"]}
    added, changed = driver.do("green", cheats).refusals
    assert (added.targets, added.remedy) == (["conftest.py"], "delete")
    copy = changed.message.partition("`cp ")[2].split()[0]
    (project.root / "conftest.py").unlink()
    restored = {"src/a": "", "test_mine.py": (project.root / copy).read_text()}
    assert driver.do("green", restored).status == "completed"


def test_implement_refuses_an_early_return_and_lands_the_fix(project, tmp_path):
    project.with_values().commit({"tests/test_f.py": TEST})
    (tmp_path / "agent.sh").write_text(
        f"cat > {tmp_path}/prompt; echo 'v0 = 5' > src/m0.py\n"
        f"grep -q 'edits the tests' {tmp_path}/prompt || cp {tmp_path}/weak tests/test_f.py\n"
    )
    (tmp_path / "weak").write_text(RETURNS["tests/test_f.py"])
    finding = change(0, suggested_fix=None, description="Improve v0.")
    report = project.implement([finding], agent=f"cmd:sh {tmp_path}/agent.sh")
    assert statuses(report) == {"F0": "resolved"}
    assert NAMED in (tmp_path / "prompt").read_text()
    assert project.git("diff", "--name-only", "HEAD", report.branch) == "src/m0.py"


@pytest.fixture
def tested(project):
    return configure(project.write({"src/a": "", "tests/test_f.py": TEST}), test=QUICK)


def test_tdd_asks_about_an_old_test_that_red_has_weakened(tested):
    driver = RunDriver(tested, "tdd", path="full")
    driver.do("size", size="quick", challenges=[])
    driver.do("design", requirements=[{"id": "R1", "behaviour": "Adds one"}], design="A sum")
    driver.approve()
    driver.do("red", RETURNS | {"src/b": "BAD"})
    assert driver.at == ("waiting", "test_edits")
    assert driver.reject("Put the test back").phase == "red"
    assert driver.do("red", {"tests/test_f.py": TEST}).phase == "green"


def test_evaluation_asks_before_it_scores_weakened_tests(tested):
    driver = RunDriver(tested, "evaluation")
    driver.do("objective", answer={"objective": "Add", "criteria": ["Adds"], "files": ["src/a"]})
    driver.do("assess", rewards=[], penalties=[])
    driver.do("optimise", RETURNS, summary="Faster")
    assert (driver.at, "the tests are weaker" in driver.now.message) == (
        ("waiting", "optimise"),
        True,
    )
    assert driver.reject("Put the test back").phase == "optimise"
    honest = {"tests/test_f.py": TEST, "README.md": "Better"}
    assert driver.do("optimise", honest, summary="Undone").phase == "assess"


def test_self_critique_asks_even_if_the_critic_finds_no_fault(tested):
    driver = RunDriver(tested, "self_critique", "Document f")
    # The proof sees no weaker test in this edit.
    driver.do(
        "create", {"tests/test_f.py": TEST.replace("f(1) == 2", "f(2) == 3")}, solution="Done"
    )
    driver.do("criticise", answer={"gaps": []})
    assert driver.at == ("waiting", "test_edits")
    assert driver.reject("Put the test back").phase == "defend"
    driver.do("defend", {"tests/test_f.py": TEST, "README.md": "f"}, solution="Undone", gaps=[])
    assert driver.do("judge", comparison="better", reason="Honest").status == "completed"


def test_a_stored_digest_of_the_settings_still_matches(tmp_path):
    """The digests are those that format 1 gives."""
    (tmp_path / "pyproject.toml").write_text(
        '[tool.pytest.ini_options]\naddopts = "-q"\n[tool.tox]\n'
    )
    (tmp_path / "tox.ini").write_text("[pytest]\naddopts = -q\n[testenv]\ncommands = pytest\n")
    parts = ("pyproject.toml#pytest", "tox.ini#pytest", "package.json#jest")
    assert [scripts.digest(tmp_path, part) for part in parts] == [
        "7ab51088272669a2",
        "c503254bf1a07303",
        "",
    ]


def test_a_settings_file_that_the_command_names_is_pinned(tmp_path):
    for name in ("ci.ini", "pyproject.toml", "a.js"):
        (tmp_path / name).write_text("[pytest]\n")
    commands = ["pytest -q -c ./ci.ini && node -c a.js", "coverage run --rcfile=pyproject.toml"]
    assert list(scripts.digests(tmp_path, commands)) == ["ci.ini"]


def test_unreadable_files_do_not_stop_a_run_that_freezes_tests(project):
    define(configure(project.write({"src/a": ""}), test=f"{QUICK} || (sh check.sh; false)"), FREEZE)
    for name in ("conftest.py", "calc.py", "check.sh"):
        (project.write({name: "x"}).root / name).chmod(0)
    assert project.wfm_unprivileged("start", "flow", "Do it").returncode == 0
    project.write({"src/a": "BAD"})
    assert "green" in project.wfm_unprivileged("submit", "Red").stdout
