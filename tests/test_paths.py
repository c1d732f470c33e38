"""Every part of wfm finds an adopted bank."""

import pytest

import wfm
from wfm.agents.policy.checkout import find_wfm_root
from wfm.extras.specs.tree import DocumentTree
from wfm.git.repo import Repo
from wfm.learning import suggestions
from wfm.paths import CORE_FILES


@pytest.mark.parametrize("core", ["memory-bank", "cline_docs", ".kilocode/rules/memory-bank"])
def test_an_adopted_banks_files_are_neither_specs_nor_changed_code(project, core):
    before = project.commit({"README.md": "# Tea\n"})
    project.commit({f"{core}/{name}": "# Text\n" for name in CORE_FILES} | {"tea.py": ""})
    checkout = Repo.discover(project.root)
    assert DocumentTree(checkout).markdown == ["README.md"]
    assert list(suggestions._changed_since(checkout, before)) == ["tea.py"]


def test_an_agent_hook_recognises_a_project_by_the_index_of_its_bank_alone(project):
    project.commit({"cline_docs/progress.md": "# Done\n", "cline_docs/memory-index.md": "# All\n"})
    assert find_wfm_root(str(project.root)) is None
    wfm.session_start(cwd=project.root)
    assert find_wfm_root(str(project.root)) == str(project.root)
