"""Each fix goes through the real `wfm implement`."""

import pytest

BODY = "# Part\n\n" + "".join(f"Line {n} of the target.\n" for n in range(10))


@pytest.fixture
def landed(project, surveyed):
    def landed(path, findings=None):
        report = project.report(findings or surveyed().findings())
        done = project.wfm("implement", report, "--verify", "true", "--yes", "--branch", "fixed")
        assert "fixed" in project.branches(), done.stdout + done.stderr
        project.git("merge", "--ff-only", "fixed")
        assert surveyed().summary()["broken_links"] == []
        return (project.root / path).read_bytes().decode()

    return landed


SHAPES = """\
[one](OLD) and [two](OTHER) on a line
[one](OLD) again
[one](OLD) again
Use [twice](OLD), and [twice](OLD), but not `[code](old.md)`.
[same](OLD) [same](OLD) [same](OLD)
[anchor](OLD#part) [title](OLD "A title") [angle](<OLD>) [dot](./OLD) [root](/docs/OLD)
[ref][r] and [r], <a href="OLD">html</a>

| [cell](OLD) | [OLD](OLD) | [`OTHER`](OTHER) |
|---|---|---|

**Related:** docs/OLD, OTHER

[r]: OLD#part 'Title'

```
[code](old.md)
```
"""


@pytest.mark.parametrize(("bom", "newline"), [("", "\n"), ("", "\r\n"), ("\ufeff", "\r\n")])
def test_every_shape_of_link(project, move, landed, bom, newline):
    def page(old, other):
        return bom + SHAPES.replace("OLD", old).replace("OTHER", other).replace("\n", newline)

    files = {"docs/old.md": BODY, "docs/other.md": "Other\n"}
    project.commit({"docs/a.md": page("old.md", "other.md"), **files})
    move("docs/old.md", "docs/between.md")
    move("docs/between.md", "docs/sub/new.md")
    move("docs/other.md", "docs/another.md")
    assert landed("docs/a.md") == page("sub/new.md", "another.md")


@pytest.mark.parametrize(
    ("old", "new", "before", "after"),
    [
        ("a b.md", "c d.md", "[x](a%20b.md) [y](<a b.md>)", "[x](c%20d.md) [y](<c d.md>)"),
        ("é.md", "ü.md", "[x](%C3%A9.md) [y](é.md)", "[x](%C3%BC.md) [y](ü.md)"),
        ("a(1).md", "b (#2).md", "[x](a\\(1\\).md#part)", "[x](b%20%28%232%29.md#part)"),
        ("a.png", "img/a.png", "[![x](a.png)](a.png?raw=1)", "[![x](img/a.png)](img/a.png?raw=1)"),
    ],
)
def test_paths_that_need_escaping(project, move, landed, old, new, before, after):
    project.commit({"docs/page.md": before, f"docs/{old}": BODY})
    move(f"docs/{old}", f"docs/{new}")
    assert landed("docs/page.md") == after


def test_the_linking_file_has_moved(project, move, landed):
    text = "[a](b.md#part) [b](../src/x.py) [c](c.md)\n"
    project.commit({"docs/a.md": text, "docs/b.md": BODY, "docs/c.md": "c", "src/x.py": "x"})
    move("docs/a.md", "docs/deep/a.md")
    move("docs/c.md", "docs/deep/d.md")
    assert landed("docs/deep/a.md") == "[a](../b.md#part) [b](../../src/x.py) [c](d.md)\n"


def test_a_directory_has_moved_under_a_link_from_outside(project, move, landed):
    project.commit({"README.md": "[a](doc/a.md)", "doc/a.md": "[b](../lib/)", "lib/x.py": "x"})
    move("doc", "docs")
    move("lib", "src")
    assert landed("README.md") == "[a](docs/a.md)"
    assert (project.root / "docs/a.md").read_text() == "[b](../src/)"


@pytest.mark.parametrize("staged", [True, False])
def test_moves_that_are_not_committed(project, surveyed, landed, staged):
    project.commit({"docs/a.md": "[b](b.md)\n", "docs/b.md": BODY})
    (project.root / "docs/sub").mkdir()
    (project.root / "docs/a.md").rename(project.root / "docs/sub/a.md")
    (project.root / "docs/b.md").rename(project.root / "docs/c.md")
    if staged:
        project.git("add", "-A")
    findings = surveyed().findings()
    assert "not committed" in findings[0]["description"]
    project.commit()
    assert landed("docs/sub/a.md", findings) == "[b](../c.md)\n"


def test_a_link_to_a_deleted_file_stays_manual(project, surveyed):
    project.commit({"docs/README.md": "[b](b.md)\n", "docs/b.md": BODY})
    project.git("rm", "docs/b.md")
    project.commit()
    [finding] = surveyed().findings()
    assert (finding["title"], finding["suggested_fix"]) == ("Broken link to b.md", None)
