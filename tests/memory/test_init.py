import json

import pytest

import wfm
from wfm.config import Config

from helpers.projects import Project

USUAL = [
    "projectbrief",
    "productContext",
    "systemPatterns",
    "techContext",
    "activeContext",
    "progress",
]


def read(project, path):
    return (project.root / path).read_text()


def test_the_bank_is_filled_with_what_the_repository_shows(repo):
    manifest = '[project]\nname = "shop"\ndependencies = ["flask>=3"]\n[tool.ruff]\n'
    repo.commit({"pyproject.toml": manifest, "tests/test_auth.py": ""})
    wfm.init()
    assert "Shop sells tea to the trade." in read(repo, ".cline/core/projectbrief.md")
    assert "`src/`: 1 file" in read(repo, ".cline/core/systemPatterns.md")
    tech = read(repo, ".cline/core/techContext.md")
    assert all(
        fact in tech for fact in ("Python: 2 files", "flask", "python3 -m pytest", "ruff check")
    )
    assert Config.load(repo.root).commands.lint == "ruff check"
    assert [len(list(repo.root.glob(f".cline/{f}/*.md"))) for f in ("plans", "task-logs")] == [1, 1]
    assert wfm.verify_memory().problems == []
    assert repo.git("check-attr", "linguist-generated", "specs/meta/sessions/a/b/c.md").endswith(
        "true"
    )


def test_a_bank_that_a_killed_attempt_began_gets_its_starter_plan(repo):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("wfm.memory.scaffold.create_document", lambda *_: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            wfm.init()
    wfm.init()
    (plan,) = repo.root.glob(".cline/plans/*.md")
    assert "projectbrief.md" in plan.read_text()


def test_a_command_stays_one_value_in_the_settings(repo):
    command = 'make check: "é" # all\n\tmore'
    wfm.init(test=command)
    assert Config.load(repo.root).commands.test == command


def test_a_second_run_changes_no_byte(repo):
    repo.write({".gitattributes": "*.png binary"})
    wfm.init(test="make check")
    before = repo.write({".cline/core/progress.md": "Mine.\n"}).snapshot()
    again = wfm.init(test="other")
    assert (again.created, repo.snapshot()) == ([], before)
    assert "unchanged" in again.warnings[0]
    assert read(repo, ".gitattributes").startswith("*.png binary\n# wfm:begin")


def test_it_works_before_the_first_commit_and_from_a_subdirectory(tmp_path):
    project = Project.create(tmp_path / "new").write({"src/a.py": "", "package.json": "{broken"})
    assert project.wfm("init", cwd="src").returncode == 0
    assert json.loads(project.wfm("save", "--json").stdout)["commit"] == project.git(
        "rev-parse", "HEAD"
    )
    assert project.git("status", "--porcelain") == "?? package.json\n?? src/"


@pytest.mark.parametrize(
    ("folder", "names", "created"),
    [
        (".cline/core", USUAL, []),
        (".cline", USUAL, []),
        (".Cline/Memory-Bank", [name.upper() for name in USUAL], []),
        ("memory-bank", USUAL[:5], ["progress.md"]),
        (
            "memory-bank",
            ["activeContext", "decisionLog", *USUAL[1:3], "progress"],
            ["projectbrief.md", "techContext.md"],
        ),
        (
            ".kilocode/rules/memory-bank",
            ["brief", "product", "architecture", "tech", "context"],
            ["progress.md"],
        ),
        (".windsurf/core", USUAL, []),
    ],
)
def test_an_existing_bank_is_adopted_where_it_lies(repo, folder, names, created):
    files = {f"{folder}/{n}.md": f"\ufeff# {n}\r\n\r\nThe {n} fact.\r\n".encode() for n in names}
    repo.commit(files)
    done = wfm.init()
    assert sorted(done.adopted) == sorted(files)
    assert {path: (repo.root / path).read_bytes() for path in files} == files
    core = [
        path.rpartition("/")[2] for path in done.created if path.rpartition("/")[2][:-3] in USUAL
    ]
    assert sorted(core) == created
    briefing = wfm.session_start()
    assert briefing.repairs == []
    assert all(f"The {name} fact." in briefing.context for name in names)


def test_peoples_own_text_in_an_index_survives(repo):
    own = (
        "# Index\n\nAsk before deleting.\n\n| File | Checksum |\n|---|---|\n| progress.md | a1b2 |"
    )
    repo.commit({".cline/memory-index.md": own, ".cline/core/progress.md": "Going well.\n"})
    wfm.init()
    wfm.remember("A note")
    assert read(repo, ".cline/memory-index.md").startswith(own + "\n\n<!-- wfm:begin")
    assert wfm.verify_memory().problems == []


def test_nothing_is_written_through_a_symlink(repo, tmp_path):
    (repo.root / ".cline").symlink_to(tmp_path / "home")
    with pytest.raises(wfm.InputError, match="symlink"):
        wfm.init()
    assert not list((tmp_path / "home").rglob("*.md"))


def test_a_manifests_description_is_preferred_to_the_readmes_motto(repo):
    repo.commit({"Cargo.toml": '[package]\ndescription = "Measures how alike strings are."\n'})
    wfm.init()
    assert "Measures how alike strings are." in read(repo, ".cline/core/projectbrief.md")


def test_an_environment_that_git_does_not_ignore_is_neither_stack_nor_work(repo):
    repo.write({".venv/bin/activate.sh": "", "src/new.py": ""})
    wfm.init()
    assert "Shell" not in read(repo, ".cline/core/techContext.md")
    assert "Uncommitted: src/new.py\n" in wfm.session_start().context


def test_the_templates_questions_are_not_recalled_as_knowledge(repo):
    assert ".gitattributes" in wfm.init().created
    assert "must never go wrong" in read(repo, ".cline/core/productContext.md")
    assert wfm.recall("wrong") == []


def test_saving_takes_the_merge_rules_of_the_managers_summaries_along(repo):
    wfm.init()
    repo.write({"specs/meta/workflow_manager/.gitattributes": "/state.json merge=wfm\n"})
    wfm.save()
    assert repo.git("status", "--porcelain") == ""


def test_a_linter_that_is_not_installed_is_not_configured(project):
    project.commit({".flake8": "[flake8]\n", "tests/test_a.py": "def test_a(): pass\n"})
    wfm.init(cwd=project.root)
    commands = Config.load(project.root).commands
    assert (bool(commands.test), commands.lint) == (True, None)
