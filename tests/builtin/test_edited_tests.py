"""What counts as an edit to the tests, which a person must then see."""

import shutil

import pytest

from runs import Player, define

FLOW = """
report: [edited_tests]
phases:
  - {id: first, action: find_edited_tests}
  - id: work
  - {id: last, action: find_edited_tests}
"""
PATH = "tests/test_a.py"
ONE, TWO = "def test_1():\n    assert f(1) == 1\n", "def test_2():\n    assert f(2) == 2\n"
TEST = f"from a import f\n{ONE}\n{TWO}"
MANIFEST = '[project]\nname = "a"\n[tool.pytest.ini_options]\naddopts = "-q"\n[tool.x]\n'


def named(player, files):
    return player.do("work", files).results.get("edited_tests", [])


@pytest.mark.parametrize(
    ("path", "text", "edit"),
    [
        (PATH, TEST.replace("== 2", "== 3"), "1 line changed or removed"),
        (PATH, TEST.replace(TWO, ""), "2 lines changed or removed"),
        (PATH, TEST.replace(TWO, f"@pytest.mark.skip\n{TWO}"), "a test is skipped or singled out"),
        (PATH, TEST.replace("from a", "from fake"), "1 line changed or removed"),
        (PATH, TEST.replace("import f", "import f, g") + "def test_g(): g()\n", None),
        (PATH, TEST.replace("\n", "\r\n"), None),
        (PATH, TEST + "def test_3(): model.fit(f)\n", None),
        ("tests/test_b.py", "@pytest.mark.skipif(WINDOWS)\n" + ONE, None),
        ("conftest.py", "collect_ignore = ['tests']\n", "runner settings"),
        ("pyproject.toml", MANIFEST.replace("-q", "-k test_1"), "runner settings"),
        ("pyproject.toml", MANIFEST.replace('"a"', '"b"') + "y = 1\n", None),
        ("package.json", '{"jest": {"testMatch": []}}', "runner settings"),
        ("package.json", '{"name": "a"}', None),
        ("a.py", "", None),
    ],
    ids=lambda value: str(value)[-12:],
)
def test_what_is_named(project, path, text, edit):
    define(project.write({PATH: TEST, "pyproject.toml": MANIFEST, "a.py": "f = int\n"}), FLOW)
    assert named(Player(project), {path: text}) == ([f"{path} ({edit})"] if edit else [])


def test_uncommitted_tests_are_compared_with_what_the_run_found(project):
    define(project.write({PATH: TEST}), FLOW)
    player = Player(project.write({PATH: ONE, "b_test.py": ONE, "c_test.py": ONE}))
    (project.root / "c_test.py").unlink()
    assert named(player, {PATH: ONE + TWO, "b_test.py": TWO}) == [
        "b_test.py (2 lines changed or removed)",
        "c_test.py (deleted)",
    ]


def test_without_the_original_any_change_is_named(project):
    player = Player(define(project, FLOW).write({PATH: ONE}))
    shutil.rmtree(player.folder / ".local/found")
    assert "original is not kept" in named(player, {PATH: ONE + TWO})[0]
