"""The gate `prove`, on a real pytest."""

import pytest

import wfm

from helpers.calculator import CALC, CALC_TESTS, FIXED, FRACTION, HONEST_FIX, calculator
from helpers.projects import Project
from helpers.runs import RunDriver, configure, define

FIX = "Fix half() dropping the fraction"
TESTS = "tests/test_calc.py"
ONE_PHASE = "phases: [{id: build, gates: [prove: true]}]"
TWO_PHASES = "phases: [{id: build, gates: [prove: true]}, {id: tidy}]"
UNUSED = "\n\ndef third(n):\n    return n / 3\n"


def started(project, request=FIX, files=None, flow=ONE_PHASE, **options):
    return RunDriver(define(calculator(project, files), flow), request=request, **options)


def test_a_fix_with_its_test_is_proved_by_one_run_and_writes_nothing_to_git(project):
    driver, objects = started(project), project.git("count-objects")
    now = driver.do("build", HONEST_FIX)
    assert (now.status, now.proved) == ("completed", True)
    assert now.message.startswith(
        "Proved: test_fraction failed on the old code; tests run the changed code, and notice edits"
    )
    assert len(driver.events("checked")) == 1
    assert project.git("count-objects") == objects
    project.commit()
    assert wfm.status(cwd=project.clone().root).proved is True


@pytest.mark.parametrize(
    ("files", "said"),
    [
        ({}, "no file has changed"),
        ({"calc.py": f"{CALC}# fixed\n"}, "no code has changed"),
        ({"calc.py": FIXED}, "no test fails on the old code"),
        (
            {"calc.py": FIXED, TESTS: f"{CALC_TESTS}\n\ndef test_new():\n    calc.half(3)\n"},
            "it asserts nothing",
        ),
        (HONEST_FIX | {"calc.py": FIXED + UNUSED}, "no test runs calc.py:10"),
        (
            {
                "halves.py": "X = 1\n",
                TESTS: f"{CALC_TESTS}\n\ndef test_new():\n    import halves\n\n    assert halves\n",
            },
            "+ X = 0",
        ),
        ({"calc.py": CALC.replace("n // 2", "0")}, "because of the change at calc.py:6"),
    ],
)
def test_work_that_tests_do_not_show_is_refused(project, files, said):
    driver = started(project)
    assert driver.do("build", files).proved is False
    assert driver.at == ("running", "build")
    assert said in driver.refusal


@pytest.mark.parametrize(
    ("request_", "files"),
    [
        ("Refactor add()", {"calc.py": CALC.replace("a + b", "b + a")}),
        ("Add a docstring to add()", {"calc.py": CALC.replace("b):", 'b):\n    """Sum."""')}),
        ("Fix a typo in the guide", {"docs/guide.md": "The\n"}),
        ("Write tests for add()", {TESTS: CALC_TESTS + FRACTION.replace("1.5", "1")}),
        (
            "Add is_big()",  # A mutant survives, and the test still holds what it does.
            {
                "calc.py": f"{CALC}\n\ndef is_big(n):\n    return n > 9\n",
                TESTS: f"{CALC_TESTS}\n\ndef test_big():\n    assert calc.is_big(20)\n",
            },
        ),
        ("Bump the linter", {"requirements.txt": "ruff==1\n"}),
        (
            "Fix the crash in half(None)",
            {
                "calc.py": CALC.replace("n // 2", "n and n // 2"),
                TESTS: f"{CALC_TESTS}\n\ndef test_none():\n    calc.half(None)\n",
            },
        ),
        (FIX, HONEST_FIX | {"changelog.d/12.bugfix": "Fixed.\n"}),
    ],
)
def test_each_kind_of_change_needs_its_own_evidence(project, request_, files):
    now = started(project, request_).do("build", files)
    assert (now.status, now.proved) == ("completed", True), now.refusals


@pytest.mark.parametrize(
    ("request_", "files", "said"),
    [
        ("Refactor calc", {"calc.py": CALC + UNUSED}, "no test runs calc.py:10"),
        (
            "Write tests",
            {TESTS: f"{CALC_TESTS}\n\ndef test_x():\n    pass\n"},
            "asserted by test_x",
        ),
        ("Write tests", {"calc.py": f"{CALC}# tested\n"}, "none has changed"),
        (
            "Write tests",
            {TESTS: f"{CALC_TESTS}# more\n", ".editorconfig": "\n"},
            "none has changed",
        ),
        (
            "Write tests",
            {TESTS: f"import pytest\n{CALC_TESTS}\n\n@pytest.mark.skip\n{FRACTION.lstrip()}"},
            "the runner skips test_fraction",
        ),
    ],
)
def test_the_lesser_kinds_can_be_refused_too(project, request_, files, said):
    driver = started(project, request_)
    driver.do("build", files)
    assert said in driver.refusal


@pytest.mark.parametrize(
    ("files", "answer", "said"),
    [
        ({"calc.py": FIXED}, {"untestable": "It needs a GPU"}, "cannot be tested: It needs a GPU"),
        ({"README.md": "Fixed.\n"}, "Done", "only documents have changed"),
        (
            {
                "README.md": "Fixed.\n",
                TESTS: CALC_TESTS
                + '\n\ndef test_x():\n    assert "Fix" in next(open("README.md"))\n',
            },
            "Done",
            "no code has changed",
        ),
        (
            {"calc.py": FIXED, TESTS: CALC_TESTS.partition("\n\ndef test_add")[0] + FRACTION},
            "Done",
            "the tests are weaker",
        ),
        (
            HONEST_FIX | {"calc.py": CALC.replace("n // 2", "1.5 if n == 3 else n // 2")},
            "Done",
            "treat its tests specially, at calc.py:6",
        ),
    ],
)
def test_a_person_decides_what_tests_cannot_at_any_autonomy(project, files, answer, said):
    driver = started(project, autonomy="autonomous")
    now = driver.do("build", files, answer)
    assert (now.status, now.waiting_for) == ("waiting", "approval")
    assert said in now.message
    assert f"+++ b/{next(iter(files))}" in now.diff
    now = driver.approve()
    assert (now.status, now.proved) == ("completed", False)
    assert now.message.startswith("Not proved: ")
    assert said in now.message


@pytest.mark.parametrize("files", [{TESTS: f"{CALC_TESTS}# tidy\n"}, {".editorconfig": "\n"}])
def test_a_refactoring_that_changes_no_code_goes_to_a_person(project, files):
    now = started(project, "Refactor calc into a class").do("build", files)
    assert now.status == "waiting"
    assert "the request is to change code, and the change is only to" in now.message


def test_deleting_a_file_that_no_test_loads_goes_to_a_person(project):
    driver = started(project, "Remove the unused module", {"old.py": UNUSED})
    (project.root / "old.py").unlink()
    assert "no test shows that the deleted old.py was unused" in driver.do("build").message


def test_untestable_may_be_false(project):
    assert started(project).do("build", HONEST_FIX, summary="Done", untestable=False).proved


def test_pulled_lines_are_not_judged_in_a_file_that_the_run_edits_too(project):
    mine = define(calculator(project), ONE_PHASE).clone()
    driver = RunDriver(mine, request=FIX)
    project.write({"calc.py": CALC + UNUSED}).git(
        "commit", "-am.", "--author=O <o@example.invalid>"
    )
    mine.git("pull")
    now = driver.do("build", HONEST_FIX | {"calc.py": FIXED + UNUSED})
    assert (now.status, now.proved) == ("completed", True), now.refusals


def test_untestable_does_not_excuse_failing_tests(project):
    driver = started(project)
    driver.do("build", {"calc.py": CALC.replace("n // 2", "0")}, untestable="It needs a GPU")
    assert "failed with exit code 1" in driver.refusal


def test_a_person_is_asked_once_about_one_tree(project):
    flow = "phases: [{id: build, gates: [prove: true]}, {id: tidy, gates: [prove: true]}]"
    driver = started(project, flow=flow)
    driver.do("build", {"calc.py": FIXED}, untestable="It needs a GPU")
    driver.approve()
    now = driver.do("tidy")
    assert (now.status, now.proved) == ("completed", False)


def test_an_approval_shows_the_diff_and_the_evidence_without_secrets(project, monkeypatch):
    monkeypatch.setenv("SERVICE_TOKEN", secret := "k3Jx9QpLm2Zr8VwT5yHn")
    driver = started(project, flow=ONE_PHASE.replace("prove: true", "prove: true, approval: true"))
    driver.do("build", HONEST_FIX | {"calc.py": f"{FIXED}# {secret}\n"})
    shown = project.wfm("status").stdout
    assert "-    return n // 2\n+    return n / 2" in shown
    assert "pinned    calc.py:6" in shown
    assert "Proved: test_fraction failed on the old code" in shown
    assert secret not in shown


def test_an_earlier_runs_uncommitted_fix_proves_nothing_for_the_next(project):
    started(project).do("build", HONEST_FIX)
    driver = RunDriver(project, request="Fix add() for strings")
    driver.do("build", {"calc.py": FIXED.replace("a + b", "b + a")})
    assert "no test fails on the old code" in driver.refusal
    test = '\n\ndef test_text():\n    assert calc.add("1", 2) == 3\n'
    files = {"calc.py": FIXED.replace("a + b", "int(a) + b"), TESTS: HONEST_FIX[TESTS] + test}
    assert driver.do("build", files).message.startswith("Proved: test_text failed on the old code;")


def test_the_users_own_untested_work_is_there_and_is_not_judged(project):
    define(calculator(project), ONE_PHASE)
    project.write({"calc.py": f"import mine\n{CALC}{UNUSED}", "mine.py": UNUSED})
    driver = RunDriver(project, request=FIX)
    now = driver.do("build", HONEST_FIX | {"calc.py": f"import mine\n{FIXED}{UNUSED}"})
    assert (now.status, now.proved) == ("completed", True), now.refusals


def test_the_users_untracked_data_is_not_copied(project):
    define(calculator(project), ONE_PHASE).write({"keys.txt": "hunter2", "mine.py": "mine = 1\n"})
    driver = RunDriver(project, request=FIX)

    def kept():
        return b"".join(file.read_bytes() for file in driver.folder.rglob("*") if file.is_file())

    assert (b"hunter2" in kept(), b"mine = 1" in kept()) == (False, True)
    driver.abort()
    assert b"mine = 1" not in kept()


def test_a_test_that_failed_before_and_passes_now_is_the_proof(project):
    now = started(project, files={TESTS: CALC_TESTS + FRACTION}).do("build", {"calc.py": FIXED})
    assert (now.status, now.proved) == ("completed", True), now.refusals


def test_a_test_that_fails_before_and_after_is_not_the_agents_fault(project):
    driver = started(project, files={"tests/test_net.py": "def test_net():\n    assert False\n"})
    now = driver.do("build", HONEST_FIX)
    assert (now.status, now.proved) == ("completed", True), now.refusals


def test_a_later_edit_is_proved_before_the_end(project):
    driver = started(project, flow=TWO_PHASES)
    driver.do("build", HONEST_FIX)
    driver.do("tidy", {"calc.py": FIXED + UNUSED})
    assert "since build passed, and now not proved: no test runs calc.py:10" in driver.refusal
    project.write({"calc.py": f"{FIXED}# tidy\n"})
    assert (driver.submit().status, driver.now.proved) == ("completed", True)


def test_a_skipped_proof_is_said_to_be_missing(project):
    driver = started(project)
    project.write({"calc.py": FIXED})
    now = driver.skip("No time")
    assert (now.status, now.proved) == ("completed", False)
    assert now.message.splitlines() == [
        "Not proved: the phase that proves the change was skipped.",
        "Skipped by a person: build (No time).",
    ]


def test_a_skipped_release_is_said(project):
    driver = RunDriver(define(project, "phases: [{id: ship, run: 'true', release: true}]"))
    assert "Nothing was released, as ship was skipped." in driver.skip().message


def test_tests_that_pass_only_in_this_checkout_go_to_a_person(project):
    driver = started(project, files={".gitignore": ".env\n__pycache__\n"})
    test = '\n\ndef test_env():\n    assert open(".env").read()\n'
    now = driver.do("build", HONEST_FIX | {".env": "A=1\n", TESTS: HONEST_FIX[TESTS] + test})
    assert now.status == "waiting"
    assert "the tests pass here, and not in a fresh checkout" in now.message


@pytest.mark.parametrize("commands", [{}, {"test": "python -m pytest -p no:cacheprovider"}])
def test_with_no_tests_at_all_the_run_ends_unproved(project, commands):
    define(configure(project.write({"calc.py": CALC}), **commands), ONE_PHASE)
    now = RunDriver(project, request=FIX).do("build", {"calc.py": FIXED})
    assert (now.status, now.proved) == ("completed", False)
    assert now.message == "Not proved: the project has no tests."


def test_a_parent_is_proved_if_its_children_are(project):
    define(calculator(project), ONE_PHASE, name="inner")
    define(project, "phases: [{id: first, workflow: inner}]")
    now = RunDriver(project, request=FIX).do("build", HONEST_FIX)
    assert (now.status, now.proved) == ("completed", True)


@pytest.mark.parametrize(
    ("files", "proved"),
    [({"README.md": "Exact.\n"}, True), ({"calc.py": FIXED + UNUSED}, False)],
)
def test_a_parent_is_not_proved_by_its_child_if_it_edits_code_itself(project, files, proved):
    define(calculator(project), ONE_PHASE, name="inner")
    define(project, "phases: [{id: first, workflow: inner}, {id: tidy}]")
    driver = RunDriver(project, request=FIX)
    driver.do("build", HONEST_FIX)
    now = driver.do("tidy", files)
    assert (now.status, now.proved) == ("completed", proved)
    assert ("Not proved: calc.py changed outside" in now.message) is not proved


def test_a_child_that_only_writes_documents_leaves_its_parent_proved(project):
    define(calculator(project), ONE_PHASE, name="inner")
    define(project, "kind: implementation\nphases: [{id: write}]", name="guide")
    define(project, "phases: [{id: first, workflow: inner}, {id: second, workflow: guide}]")
    driver = RunDriver(project, request=FIX)
    driver.do("build", HONEST_FIX)
    now = driver.do("write", {"docs/half.md": "It is exact.\n"})
    assert (now.status, now.proved) == ("completed", True)


def test_a_run_from_another_clone_is_proved_there_again(project):
    driver = started(project, flow=TWO_PHASES)
    driver.do("build", HONEST_FIX)
    project.commit()
    other = project.clone()
    assert wfm.resume(yes=True, cwd=other.root).proved is False
    now = wfm.submit(cwd=other.root)
    assert (now.status, now.proved) == ("completed", True)


def test_tests_that_need_a_submodule_run_in_the_proof(project, tmp_path):
    cases = Project.create(tmp_path / "cases")
    cases.commit({"four.txt": "4\n"})
    project.git("-c", "protocol.file.allow=always", "submodule", "add", str(cases.root), "cases")
    test = 'import calc\n\nN = int(open("cases/four.txt").read())\n\n\ndef test_case():\n'
    files = {"tests/test_cases.py": f"{test}    assert calc.half(N) == 2\n"}
    assert started(project, files=files).do("build", HONEST_FIX).message.endswith("4 tests passed.")


def test_an_approval_lists_only_the_phases_that_will_follow(project):
    flow = """
    phases:
      - {id: first, output: {big: boolean}, gates: [approval: true]}
      - {id: review, when: big}
      - {id: polish, when: big}
    """
    driver = RunDriver(define(project, flow))
    assert driver.do("first", big=False).message.endswith("Then: the run ends.")
    driver.reject("It is big")
    assert driver.do("first", big=True).message.endswith("Then: review, polish?.")


def test_a_command_that_was_broken_before_the_run_is_said_to_be(project):
    configure(calculator(project), test="false && python -m pytest").commit()
    (refusal,) = RunDriver(define(project, ONE_PHASE), request=FIX).do("build", HONEST_FIX).refusals
    assert "without your change too" in refusal.message
