import pytest

from wfm.findings.edits.splices import Splice
from wfm.findings.hints import from_failure
from wfm.findings.model import Finding
from wfm.findings.plan import Fix

from helpers.projects import VERIFY, change, statuses

SOURCE = b"".join(b"name%02d\n" % line for line in range(1, 61))


def fix(path, line, new=b"changed\n", confidence="HIGH"):
    splice = Splice(path, 7 * (line - 1), 7 * line, new)
    return Fix([Finding(title="A fix", confidence=confidence)], (splice,))


def likeliest(fixes, output="", mentions=None):
    chances = from_failure(fixes, lambda _: SOURCE, output, mentions or {})
    first, *rest = sorted(fixes, key=lambda fix: -chances.get(fix, 0))
    assert chances[first] > max(chances.get(other, 0) for other in rest)
    return fixes.index(first)


@pytest.mark.parametrize(("line", "expected"), [(15, 0), (40, 1), (41, 2), (75, 3)])
def test_a_line_is_one_of_the_file_as_the_fixes_leave_it(line, expected):
    fixes = [fix("a.py", 1, b"new\n" * 21), fix("a.py", 20), fix("a.py", 21), fix("a.py", 50)]
    assert likeliest(fixes, mentions={"a.py": [line]}) == expected


def test_a_line_that_a_fix_only_indented_says_less_than_one_that_it_wrote():
    fixes = [fix("a.py", 1, b"    name01\n"), fix("a.py", 40)]
    assert likeliest(fixes, mentions={"a.py": [1, 40]}) == 1


def test_within_a_file_the_least_confident_fix_is_likeliest():
    fixes = [fix("a.py", 1, confidence="LOW"), fix("b.py", 1), fix("b.py", 2, confidence="MEDIUM")]
    assert likeliest(fixes, mentions={"b.py": []}) == 2


@pytest.mark.parametrize(
    "output",
    [
        "tests/test_lexer.py ....\nFAILED tests/test_parser.py::test_empty",
        "PASS src/lexer.test.js\nFAIL src/parser.test.js",
        "ImportError: cannot import name 'name07' from 'package'",
        "ReferenceError: helper is not defined",
        "error[E0425]: cannot find function `helper` in this scope",
    ],
)
def test_a_failure_without_a_place_points_by_its_names(output):
    assert likeliest([fix("lexer.py", 1), fix("parser.py", 7, b"helper()\n")], output) == 1


def findings():
    return [change(n, "BAD" if n == 41 else "ok") for n in range(64)]


QUIET = f"grep -rl corrupted src; {VERIFY} > /dev/null"
BLIND_RUNS = 17
"""The base, all at once, six halvings, the rest, five confirmations, and three control runs."""


def test_a_line_deep_in_long_output_shortens_the_search(project):
    report = project.with_values(64).implement(
        findings(), verify=f"seq 3000; {VERIFY} || ! seq 3000"
    )
    assert [finding.id for finding in report.having("failed")] == ["F41"]
    assert report.verify_runs <= BLIND_RUNS - 4


def test_a_misleading_line_blames_no_fix(project):
    report = project.with_values(64).implement(findings(), verify=f"echo src/m0.py:9; {QUIET}")
    assert [finding.id for finding in report.having("failed")] == ["F41"]


@pytest.mark.parametrize("records", ["local", "committed"])
def test_an_earlier_run_shortens_the_search(project, tmp_path, monkeypatch, records):
    project.with_values(64).commit({"specs/meta/wfm.yaml": "{}"})
    first = project.implement(findings(), verify=QUIET, group="single")
    if records == "committed":
        monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "another machine"))
        project.git("checkout", first.branch, "--", "specs")
    project.commit({"specs/meta/sessions/implement/x/implementation_outcomes.json": "{"})
    second = project.implement(findings(), verify=QUIET, group="single")
    assert statuses(second) == statuses(first)
    assert second.verify_runs <= BLIND_RUNS - 4 < first.verify_runs


def test_a_repeated_run_still_finds_every_answer_in_the_cache(project, stable_path):
    project.with_values(64).implement(findings(), verify=QUIET)
    assert project.implement(findings(), verify=QUIET).verify_runs == 0


def test_the_fix_that_wrote_an_error_message_is_likelier_than_one_that_uses_a_name_in_it():
    raising = fix("a.py", 9, b'raise ValueError(f"{name} must be a list")\n')
    fixes = [
        fix("a.py", 1, b"def f(items):\n"),
        raising,
        fix("a.py", 20, b"# this is only shown\n"),
    ]
    output = "    # this is only shown\nE   Actual message: \"'items' must be a list\""
    assert likeliest(fixes, output) == 1
