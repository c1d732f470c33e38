from wfm.cli import implement_output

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
