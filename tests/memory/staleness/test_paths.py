import pytest

from wfm.memory import markers
from wfm.memory.staleness.stale import Stale, find_stale, fix_moved

MOVED = "src/auth.py moved to src/login.py"


def test_a_renamed_file_has_moved_and_the_flag_has_its_sentence_and_commit(noted):
    noted.says("# Auth\n\nIt is small. Login is in\n`src/auth.py`. So is logout.\n")
    commit = noted.move()
    noted.project.commit({"later.txt": "x\n"})
    sentence = "Login is in `src/auth.py`."
    assert noted.flags() == [
        Stale(noted.note, "src/auth.py", "moved", "src/login.py", 4, sentence, commit)
    ]
    assert find_stale(noted.bank, [".cline/notes/another.md"]) == []


def test_a_deleted_file_is_gone(noted):
    noted.says("Login is in src/auth.py.\n")
    commit = noted.delete()
    assert [(s.kind, s.now, s.commit) for s in noted.flags()] == [("gone", None, commit)]


@pytest.mark.parametrize("cited", ["src/auth.py", "src/auth.py:7"])
def test_a_file_that_merely_changed_is_not_stale(noted, cited):
    noted.says(f"Login is in {cited}.\n")
    noted.rewrite()
    assert noted.stale() == []


def test_an_emptied_file_is_stale_unless_it_is_meant_to_be_empty(noted):
    noted.project.commit({"src/__init__.py": "a = 1\n", "src/blank.py": ""})
    noted.says("See src/auth.py, src/blank.py and `src/__init__.py`.\n")
    noted.project.write({"src/auth.py": "", "src/__init__.py": ""})
    assert [(s.describe(), s.commit) for s in noted.flags()] == [("src/auth.py is empty", None)]
    commit = noted.project.commit()
    assert [s.commit for s in noted.flags()] == [commit]


@pytest.mark.parametrize(
    ("text", "missing"),
    [
        ("The entry point is `jobs/runner.py`.", ["jobs/runner.py"]),
        ("The entry point is src/runner.py.", ["src/runner.py"]),
        ("See [the design](../../docs/design.md).", ["../../docs/design.md"]),
        ("Run `python scripts/seed.py`.", ["scripts/seed.py"]),
        ("Results go to `out/results.json`, and the page is `/api/users`.", []),
        ("Each `.py` file has a `_test.py`, as `src/<name>.py` and `src/my_thing.py` do.", []),
        ("Create `src/cache.py`.", []),
        ("- [ ] `src/cache.py`", []),
        ("## Next steps\n- `src/cache.py`", []),
        ("We will have:\n- `src/cache.py`", []),
        ("Settings are in `src/local.py`.", []),
        ("Run `pytest tests/test_one.py`.", []),
        ("Run `cd /opt/tool && python run_all.py`.", []),
        pytest.param(f"See `src/{'a' * 300}/b.py`.", [], id="too long"),
        ("See [it](src/a%00b.py), [it](../../../up.py) and `:(top)a_b.py`.", []),
        ("Rails starts in `config/boot.rb`, and we measure with `coverage.py`.", []),
    ],
)
def test_a_path_that_never_existed(noted, text, missing):
    noted.project.commit({noted.note: f"{text}\n", ".gitignore": "local.py\n"})
    assert [(s.cites, s.kind, s.commit) for s in noted.flags()] == [
        (path, "missing", None) for path in missing
    ]


def test_a_missing_file_may_appear_without_a_commit(noted):
    noted.project.commit({noted.note: "The cache is `src/cache.py`.\n"})
    assert noted.stale() == ["src/cache.py does not exist"]
    noted.project.write({"src/cache.py": "a = 1\n"})
    assert noted.stale() == []


DRAWINGS = [
    "app/\n├── src/\n│   ├── auth.py   # Logins\n│   └── other.py\n└── setup.py",
    ".\n|-- src\n|   |-- auth.py\n|   `-- other.py\n`-- setup.py",
    "src/\n  auth.py\n  other.py\nsetup.py",
]


@pytest.mark.parametrize("drawing", DRAWINGS)
def test_a_tree_drawing_is_checked_and_fixed(noted, drawing):
    noted.project.commit({"setup.py": "a = 1\n", "lib/auth.py": "twin = 1\n"})
    noted.says(f"```\n{drawing}\n```\n")
    noted.move()
    assert [(s.kind, s.now, "auth.py" in s.sentence) for s in noted.flags()] == [
        ("moved", "src/login.py", True)
    ]
    fix_moved(noted.bank)
    assert noted.read().decode() == f"```\n{drawing.replace('auth.py', 'login.py')}\n```\n"


def test_a_lost_directory_stands_for_what_is_drawn_in_it(noted):
    noted.says("```\nsrc/\n├── auth.py\n└── other.py\n```\n")
    noted.delete("src")
    assert noted.stale() == ["src/ is gone"]


def test_a_drawing_of_something_else_has_no_missing_files(noted):
    ours = "src/\n├── auth.py\n├── other.py\n└── cache.py"
    theirs = "plugin/\n├── hooks.py\n└── setup.py"
    noted.project.commit({noted.note: f"```\n{ours}\n```\n```\n{theirs}\n```\n"})
    assert noted.stale() == ["src/cache.py does not exist"]


def test_a_path_that_moved_deeper_has_moved_but_one_cited_by_its_end_holds(noted):
    noted.project.commit({"web/ui/page.py": "page = 1\n"})
    noted.says("See `src/auth.py` and `ui/page.py`.\n")
    noted.move(new="server/src/auth.py")
    assert noted.stale() == ["src/auth.py moved to server/src/auth.py"]


@pytest.mark.parametrize(
    "citation",
    [
        "`src/auth.py`",
        "**src/auth.py**:",
        "_src/auth.py_",
        "(./src/auth.py)",
        "src/auth.py:6-8,",
        "[it](../../src/auth.py#L6)",
        "[it](/src/auth.py)",
        '[it](src/auth.py "title")',
        "[src/auth.py](../../src/auth.py)",
        "\n[it]: ../../src/auth.py",
        "auth.py",
        "`auth.py`",
        "`pytest -q src/auth.py::test_it`",
        "\n```sh\n$ cd src && python auth.py  # Starts it\n```\n",
    ],
)
def test_each_way_to_cite_a_file_is_reported_once(noted, citation):
    noted.says(f"See {citation} for more.\n")
    noted.move()
    assert [stale.now for stale in find_stale(noted.bank)] == ["src/login.py"]


@pytest.mark.parametrize(
    "prose",
    [
        "This and/or that, e.g. Node.js 20.1.0 or v1.2.",
        "The build/test cycle.",
        "https://example.invalid/src/auth.py and [it](https://example.invalid/auth.py)",
        "Run `touch src/auth.py`, `ls > src/auth.py`, then `build`.",
        "```python\nopen('src/auth.py')\n```",
        "`/etc/auth.py`, `print()` and `json.loads`",
        "See .cline/notes/old.md and [old](old.md).",
        markers.header_line("note", title="src/auth.py"),
        markers.with_block(b"", "src/auth.py").decode(),
        "- **Files Modified**:\n  - src/auth.py",
        "### Files Modified:\n- **src/auth.py**: all of it",
    ],
)
def test_prose_is_not_a_citation(noted, prose):
    noted.project.commit(
        {"lib/Node.js": "1\n", "build/test/x": "2\n", ".cline/notes/old.md": "Old\n"}
    )
    noted.says(f"{prose}\n\n## More\nSee src/other.py.\n")
    for path in ("src", "lib", "build", ".cline/notes/old.md"):
        noted.delete(path)
    assert noted.stale() == ["src/other.py is gone"]


def test_a_bare_name_must_be_unique(noted):
    noted.project.commit({"lib/auth.py": "twin = 1\n"})
    noted.says("See auth.py.\n")
    noted.delete()
    assert noted.stale() == []


def test_a_bare_name_holds_in_another_directory(noted):
    noted.says("See auth.py.\n")
    noted.move(new="lib/auth.py")
    assert noted.stale() == []


def test_renames_are_followed_to_the_end(noted):
    noted.says("See src/auth.py.\n")
    noted.move()
    assert noted.stale() == [MOVED]
    noted.move("src/login.py", "lib/gâte way.py")
    noted.project.commit({"src/login.py": "unrelated = 1\n"})
    assert noted.stale() == ["src/auth.py moved to lib/gâte way.py"]
    noted.delete("lib")
    assert noted.stale() == ["src/auth.py is gone"]


def test_a_directory_moves_and_goes(noted):
    noted.says("Code is under `src/`.\n")
    noted.delete("src/other.py")
    assert noted.stale() == []
    noted.rename("src", "lib/app")
    assert noted.stale() == ["src/ moved to lib/app"]
    noted.project.commit()
    assert noted.stale() == ["src/ moved to lib/app"]
    noted.delete("lib")
    assert noted.stale() == ["src/ is gone"]


def test_uncommitted_work_counts_and_can_be_undone(noted):
    noted.says("See src/auth.py.\n")
    (noted.project.root / "src/auth.py").unlink()
    assert noted.stale() == ["src/auth.py is gone"]
    noted.project.write({"src/login.py": noted.auth + "extra = 1\n"})
    assert noted.stale() == [MOVED]
    noted.rename("src/login.py", "src/auth.py")
    assert noted.stale() == []


def test_a_file_that_became_ignored_is_not_gone(noted):
    noted.says("See src/auth.py.\n")
    noted.project.git("rm", "-q", "--cached", "src/auth.py")
    noted.project.commit({".gitignore": "auth.py\n"})
    assert noted.stale() == []


def test_a_conventional_name_without_a_folder_is_general_advice(noted):
    noted.project.commit({"src/main.rs": "fn main() {}\n"})
    noted.says("Use `mod.rs` or `main.rs` to organize modules.\n")
    noted.move("src/main.rs", "src/bin/cli.rs")
    assert noted.stale() == []
