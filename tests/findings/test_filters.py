import pytest

from wfm import InputError

from helpers.projects import change

FINDINGS = [
    change(0, files=2, severity="CRITICAL", category="UP006"),
    change(1, files=2, severity="HIGH", category="UP045"),
    change(2, files=2, severity="LOW", category="D212"),
    change(3, files=2, confidence="LOW"),
]


@pytest.mark.parametrize(
    ("options", "tried"),
    [
        ({}, "012"),
        ({"include_low": True}, "0123"),
        ({"severity": "high"}, "01"),
        ({"categories": "up*"}, "01"),
        ({"categories": ["D212", "UP006"]}, "02"),
        ({"paths": "src/m0.py"}, "02"),
        ({"paths": ["src/"], "severity": "critical"}, "0"),
        ({"paths": "*1.py"}, "1"),
        ({"ids": ["f1", "F3"]}, "13"),
    ],
)
def test_filters(project, options, tried):
    report = project.with_values(files=2).implement(FINDINGS, dry_run=True, **options)
    assert "".join(finding.id[1] for finding in report.having("resolved")) == tried


def test_a_path_filter_is_relative_to_where_it_was_typed(project):
    report = project.with_values(files=2).implement(
        FINDINGS, dry_run=True, paths="m1.py", cwd=project.root / "src"
    )
    assert [finding.id for finding in report.having("resolved")] == ["F1"]


def test_an_id_that_nothing_has_is_bad_input(project):
    with pytest.raises(InputError, match='no finding has the id "F9"'):
        project.with_values(files=2).implement(FINDINGS, ids="F9")
