import re

import pytest

import wfm
from wfm.engine.actions.memory import blank_sections
from wfm.workflows.catalog import Catalog

from helpers.runs import RunDriver


def filled(project):
    """The core files, with words in every section."""
    return {
        f".cline/core/{file.name}": re.sub(
            r"(?m)^## .*", r"\g<0>\n\nKnown.", file.read_text(), count=2
        )
        for file in (project.root / ".cline/core").iterdir()
    }


@pytest.mark.parametrize(
    ("text", "blank"),
    [
        ("# A\n## B\n<!-- What? -->\n## C\nWords\n", ["B"]),
        ("# A\n", ["A"]),
        ("## A\n```\n# no heading\n```\n", []),
        ("<!-- Later -->", ["the whole file"]),
        ("Only words", []),
    ],
)
def test_blank_sections(text, blank):
    assert list(blank_sections(text)) == blank


def test_a_new_bank_is_filled_and_then_only_verified(project):
    driver = RunDriver(project, "initialization")
    assert "projectbrief.md,Goals and scope" in driver.now.prompt
    assert driver.do("fill", answer="All filled").phase == "fill"
    driver.do("fill", filled(project))
    driver.do("strategy", focus="Ship the parser")
    assert "next step" in driver.refusal
    assert driver.do("strategy", focus="Ship the parser", next_steps=["Lex"]).status == "completed"
    assert wfm.verify_memory(cwd=project.root).problems == []
    assert "Ship the parser" in wfm.session_start(cwd=project.root).context

    project.commit()
    (project.root / ".cline/core/techContext.md").unlink()
    driver = RunDriver(project, "initialization")
    assert "Restored .cline/core/techContext.md" in driver.now.prompt
    assert driver.do("verify", corrections=[]).phase == "strategy"


def test_only_the_bank_may_change_and_a_bank_left_blank_fails(project):
    driver = RunDriver(project, "initialization")
    driver.do("fill", {"code.py": "x"})
    assert "code.py" in driver.refusal
    (project.root / "code.py").unlink()
    assert [driver.do("fill").status for _ in range(4)] == ["running"] * 3 + ["failed"]


def test_another_tools_bank_is_adopted_in_place(project):
    project.commit({"memory-bank/projectbrief.md": "# Brief\nA parser.\n"})
    driver = RunDriver(project, "initialization")
    prompt = driver.do("verify", corrections=[]).prompt
    assert "memory-bank/productContext.md" in prompt
    assert "projectbrief" not in prompt.partition("blank[")[2].partition("\n\n")[0]


def test_an_agent_that_wfm_starts_may_write_the_bank(project):
    phases = Catalog(project.root).load("initialization").workflow.phases
    assert [phase.id for phase in phases if phase.access == "write"] == ["verify", "fill"]
