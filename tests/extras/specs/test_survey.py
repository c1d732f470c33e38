import json
import time

import pytest

from wfm.errors import InputError
from wfm.extras.specs.survey import survey
from wfm.extras.specs.tree import MAX_FILE_BYTES
from wfm.git.repo import Repo


@pytest.fixture
def commit(project, monkeypatch):
    def commit(days_ago, files=None):
        monkeypatch.setenv("GIT_AUTHOR_DATE", f"@{int(time.time()) - days_ago * 86400} +0000")
        project.commit(files)

    return commit


def column(result, name):
    return {spec["path"]: spec[name] for spec in result.summary()["specs"]}


def test_the_corpus(project, surveyed):
    def corpus(*patterns):
        return list(column(surveyed(*patterns), "title"))

    assert (corpus(), surveyed().health()) == ([], 100)
    never = (".cline/a.md", "specs/meta/sessions/a.md", "specs/meta/workflow_manager/a.md")
    project.write(dict.fromkeys([*never, "a.md", "specs/out.md"], "") | {".gitignore": "out.md"})
    assert corpus() == corpus("*.md") == ["a.md"]
    project.write({"docs/b.md": ""})
    assert corpus() == ["docs/b.md"]
    own = project.write({"specs/meta/a_workflow.md": ""}).root / "specs/meta/a_workflow.md"
    assert corpus() == ["docs/b.md"]
    own.unlink()
    project.write({"specs/c.md": ""})
    assert corpus() == ["specs/c.md"]
    assert corpus("./docs", "a.md") == corpus("*.md", "!specs/*") == ["a.md", "docs/b.md"]
    with pytest.raises(InputError, match="no Markdown file matches doc/"):
        corpus("doc/")


def test_summary_and_findings(commit, surveyed):
    shared = " ".join(f"word{n}" for n in range(100))
    commit(200, {"specs/old.md": "# Old\n\nSee `src/x.py`.\n", "src/x.py": "1"})
    commit(100, {"specs/archive/gone.md": "[a](no.md)", "specs/settled.md": "Settled\n===\n"})
    commit(
        3,
        {
            "README.md": "[a](specs/old.md) [b](specs/plan.md) [c](specs/settled.md)",
            "specs/plan.md": f"---\ntitle: 'A plan'\nstatus: planned\n---\n[a](no.md) {shared}",
            "specs/lone.md": f"# Lone\n{shared}" + "\n" * 1000,
            "src/x.py": "2",
        },
    )
    result = surveyed()
    summary = json.loads(json.dumps(result.summary()))
    assert [tuple(spec.values()) for spec in summary.pop("specs")] == [
        ("specs/archive/gone.md", "", "ARCHIVED", 1, 100, 0),
        ("specs/lone.md", "Lone", "ORPHAN", 1001, 3, 0),
        ("specs/old.md", "Old", "STALE", 3, 200, 1),
        ("specs/plan.md", "A plan", "PLANNED", 5, 3, 1),
        ("specs/settled.md", "Settled", "STALE", 2, 100, 1),
    ]
    assert summary == {
        "health": 62,
        "links": 4,
        "broken_links": [{"path": "specs/plan.md", "line": 5, "target": "no.md", "moved_to": None}],
        "orphans": ["specs/lone.md"],
        "stale": ["specs/old.md", "specs/settled.md"],
        "overlaps": [{"first": "specs/lone.md", "second": "specs/plan.md", "share": 0.99}],
        "oversized": ["specs/lone.md"],
        "skipped": [],
        "left_out": [],
        "shallow": False,
    }
    assert result.health(aligned=1) == 78
    assert [(finding["category"], finding["title"]) for finding in result.findings()] == [
        ("Documentation", "Broken link to no.md"),
        ("Refactor", "specs/plan.md overlaps specs/lone.md"),
        ("Documentation", "Nothing refers to specs/lone.md"),
        ("Refactor", "Split specs/lone.md"),
        ("Documentation", "specs/old.md may have fallen behind the code"),
    ]


def test_ways_of_not_being_an_orphan(project, surveyed):
    names = ("named", "wiki", "nav", "toc", "url", "listed/a", "README", "adr/0001-x", "lone")
    project.write({f"docs/{name}.md": "" for name in names})
    project.write(
        {
            "README.md": "`docs/named.md` [[wiki]] [all](docs/listed/) "
            "https://example.invalid/o/r/blob/main/docs/url.md",
            "mkdocs.yml": "nav:\n- Page: nav.md\n",
            "docs/index.rst": ".. toctree::\n\n   toc\n",
            "docs/lone.md": "[itself](lone.md)",
        }
    )
    assert surveyed().summary()["orphans"] == ["docs/lone.md"]


def test_an_edit_resets_the_age_and_a_move_does_not(project, commit, surveyed):
    commit(100, {"docs/a.md": "a", "docs/b.md": "b"})
    project.git("mv", "docs/a.md", "docs/moved.md")
    commit(1)
    project.write({"docs/b.md": "edited", "docs/new.md": "new"})
    assert column(surveyed(), "age_days") == {
        "docs/b.md": 0,
        "docs/moved.md": 100,
        "docs/new.md": 0,
    }


def test_a_shallow_clone(project, commit, tmp_path):
    commit(100, {"docs/a.md": "[b](b.md)", "docs/b.md": "b"})
    project.git("mv", "docs/b.md", "docs/c.md")
    commit(10)
    project.git("clone", "--depth=1", project.root.as_uri(), tmp_path / "clone")
    result = survey(Repo.discover(tmp_path / "clone"))
    assert column(result, "age_days") == {"docs/a.md": 10, "docs/c.md": 10}
    assert result.summary()["shallow"]
    assert result.summary()["broken_links"][0]["moved_to"] is None


def test_a_bad_file_is_skipped_with_its_reason(project, surveyed):
    project.write({"docs/big.md": "x" * (MAX_FILE_BYTES + 1), "docs/latin.md": b"caf\xe9"})
    project.write({"docs/a.md": "[a](big.md#x)"})
    (project.root / "docs/loop.md").symlink_to("loop.md")
    summary = surveyed().summary()
    assert summary["broken_links"] == []
    assert summary["skipped"] == [
        {"path": "docs/big.md", "reason": "it is larger than 2 MiB"},
        {"path": "docs/latin.md", "reason": "it is not UTF-8"},
    ]


def test_nothing_is_written(project, surveyed):
    project.commit({"docs/a.md": "[b](b.md)", "docs/b.md": "b"})
    (project.root / "docs/b.md").rename(project.root / "docs/c.md")
    before = {path: path.stat().st_mtime_ns for path in project.root.rglob("*")}
    assert surveyed().summary()["broken_links"][0]["moved_to"] == "docs/c.md"
    assert {path: path.stat().st_mtime_ns for path in project.root.rglob("*")} == before
