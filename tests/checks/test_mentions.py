import pytest

from wfm.checks.output import mentions

PATHS = ["src/app/core.py", "src/other/core.py", "lib/my notes/día.js", "Makefile"]


@pytest.mark.parametrize(
    "output",
    [
        "src/app/core.py:12: in work",
        '  File "/tmp/a tree/src/app/core.py", line 12, in work',
        "    at work (file:///tmp/tree/src/app/core.py:12:5)",
        "  --> ./src/app/core.py:12:9",
        "app/core.py(12,3): error TS2304",
        r"C:\tree\src\app\core.py:line 12",
        "\x1b[1m\x1b[31msrc/app/core.py\x1b[0m:12: ValueError\r\n",
    ],
)
def test_a_place_is_read_in_each_usual_style(output):
    assert mentions(output, PATHS) == {"src/app/core.py": [12]}


def test_a_bare_name_fits_every_file_that_has_it():
    assert mentions("at Work.run(core.py:7)", PATHS) == {PATHS[0]: [7], PATHS[1]: [7]}


def test_a_file_may_be_named_without_a_line_and_have_any_name():
    found = mentions("See Makefile.\nlib/my notes/día.js:3", PATHS)
    assert found == {"Makefile": [], "lib/my notes/día.js": [3]}


def test_a_file_of_the_same_name_elsewhere_is_not_ours():
    assert mentions("site-packages/click/core.py:12 hardcore.py:3", PATHS) == {}
