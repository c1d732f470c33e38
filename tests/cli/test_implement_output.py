import re

from wfm.cli import implement_output

from helpers.half_tested import BROKEN, EQUIVALENT, EXECUTED, FILES, PYTEST, UNTESTED
from helpers.projects import change

CARGO = """\
error[E0308]: mismatched types
For more information about this error, try `rustc --explain E0308`.
error: could not compile `shop` (lib) due to 1 previous error
warning: build failed, waiting for other jobs to finish...
error: could not compile `shop` (lib test) due to 1 previous error
"""


def test_a_rolled_back_fix_shows_the_compilers_error_and_not_its_footer(project, capsys):
    project.write({"said": CARGO}).with_values(1)
    verify = "! grep -q BAD src/m0.py || { cat said; false; }"
    implement_output.print_report(project.implement([change(0, "BAD")], verify=verify))
    assert "    | error[E0308]: mismatched types\n\n" in capsys.readouterr().out


def test_a_long_plan_is_summed_up_by_category(project, capsys):
    findings = [change(n, category="semi" if n % 9 else "curly") for n in range(45)]
    implement_output.print_report(project.with_values(45).implement(findings, yes=False))
    assert "By --category: semi (40), curly (5)" in capsys.readouterr().out


def test_the_summary_leads_with_evidence_and_names_tests_and_untested_lines(project, capsys):
    project.commit(FILES)
    findings = [EXECUTED | {"confidence": "MEDIUM"}, UNTESTED, EQUIVALENT, BROKEN]
    report = project.implement(findings, verify=PYTEST, branch="fixes")
    implement_output.print_report(report)
    shown = capsys.readouterr().out.partition("Commits")[0]
    cost = r"Checks: \d+ tests executed in \d+ runs, \d+\.\d times the suite of 2"
    assert re.sub(cost, "COST", shown) == (
        """\
Branch fixes: verified, 2 fixes (1 executed, 1 equivalent)
Branch fixes-untested: held back, 1 fix (1 untested)
Findings: 2 resolved, 1 held back, 1 failed
COST

Rolled back (1)
  neg  calc.py:11  Rewrite neg
    fails test_calc.py::test_neg
    | AssertionError: assert 1 == -1

Held back (1)
  sub  calc.py:6  no test runs line 6
  Read `git diff fixes...fixes-untested` before you merge these, or add tests and run again.

To review (1): the report does not call the fix safe
  add  calc.py:2  Rewrite add

"""
    )
    log = project.git("log", "fixes-untested")
    assert re.findall(
        r"(?s)[Rr]ewrite (\w+).*?(not fully run|does not mark 1 of them as safe)", log
    ) == [
        ("sub", "not fully run"),
        ("add", "does not mark 1 of them as safe"),
    ]
