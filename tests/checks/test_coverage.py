"""Reading Cobertura and lcov reports."""

import pytest

from wfm import WfmError
from wfm.checks import coverage


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        (["a.js"], ["web/a.js"]),
        (["web/a.js"], ["web/a.js"]),
        (["index.js"], ["web/index.js"]),
        (["index.js", "top.js"], ["index.js", "top.js"]),
        (["gone.js"], ["gone.js"]),
    ],
)
def test_lcov_names_start_from_the_folder_in_which_the_tool_ran(project, names, expected):
    project.write(dict.fromkeys(["web/a.js", "web/index.js", "index.js", "top.js"], ""))
    report = "".join(f"SF:{name}\nDA:2,1\nend_of_record\n" for name in names)
    project.write({"web/coverage/lcov.info": report})
    found = coverage.read(project.root / "web/coverage/lcov.info", project.root)
    assert found == {path: {2: True} for path in expected}


def test_a_jacoco_report_is_named_as_such(tmp_path):
    (report := tmp_path / "jacoco.xml").write_text(
        '<report><package name="a"><class name="a/B" sourcefilename="B.java"/></package></report>'
    )
    with pytest.raises(WfmError, match="is a JaCoCo report"):
        coverage.read(report, tmp_path)
