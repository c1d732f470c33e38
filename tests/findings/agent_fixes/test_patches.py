"""An agent's fix and the memory bank."""

import json
import shlex

import pytest

import wfm
from wfm.paths import CONFIG_PATH

from helpers.projects import by_id, change, statuses

FIX = "sed -i s/0$/9/ src/m0.py"


def land(project, script, **fields):
    finding = change(0, suggested_fix=None, **fields)
    return project.apply([finding], agent=f"cmd:sh -c {shlex.quote(script)}")


@pytest.mark.parametrize(
    ("core", "path"),
    [
        ("memory-bank", "memory-bank/progress.md"),
        ("Cline_Docs", "Cline_Docs/other.txt"),
        (".windsurf/core", ".windsurf/notes/note.md"),
        (".kilocode/rules/memory-bank", ".kilocode/rules/memory-bank/brief.md"),
    ],
)
def test_a_patch_to_the_bank_is_refused_even_for_a_finding_about_it(project, core, path):
    project.with_values().commit({f"{core}/progress.md": "Mine\n", path: "Mine\n"})
    report = land(project, f"echo Theirs > {path}", file_path=path, current_code="Mine")
    assert f"{path} is in the memory bank" in by_id(report, "F0").reason
    assert project.branches() == ["main"]


def test_a_note_that_the_agent_adds_is_left_out_of_its_fix(project):
    project.with_values().commit({"memory-bank/progress.md": "Mine\n"})
    report = land(project, f"{FIX}; echo Note > memory-bank/note.md")
    assert project.git("diff", "--name-only", "HEAD", report.branch) == "src/m0.py"


def test_a_folder_that_only_has_a_banks_name_may_change(project):
    project.with_values().commit({"memory-bank/server.py": "x = 1\n"})
    assert statuses(land(project, "echo 'x = 2' > memory-bank/server.py")) == {"F0": "resolved"}


@pytest.mark.parametrize("path", ["memory-bank/mine.md", "cline_docs/progress.md"])
def test_an_answer_can_neither_overwrite_an_ignored_bank_nor_start_another(project, path):
    bank = {"memory-bank/progress.md": "Mine\n", "memory-bank/mine.md": "Mine\n"}
    project.with_values().commit({CONFIG_PATH: "{}", ".gitignore": "memory-bank/\n", **bank})
    plan = project.apply([change(0, suggested_fix=None)], agent="self").run
    wfm.start("fix_findings", "Fix them", inputs={"plan": plan}, cwd=project.root)
    answer = {"edits": [{"file": path, "old": "", "new": "Theirs\n"}]}
    assert "is in the memory bank" in wfm.submit(json.dumps(answer), cwd=project.root).prompt
