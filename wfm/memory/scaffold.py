"""Creates the parts of a bank that are missing. It never replaces a file."""

import os
from collections.abc import Mapping
from string import Template

from wfm.git import objects
from wfm.memory import checksums, summaries, task_log
from wfm.memory.bank import Bank
from wfm.memory.documents import bullets, create_document
from wfm.memory.project import Project
from wfm.memory.work import Work, default_branch_refs
from wfm.paths import CORE_FILES
from wfm.user_dirs import data_directory

FOLDERS = ("plans", "task-logs", "errors", "notes")
_FIRST_PLAN = "plans/project-"


def rules_file(bank: Bank) -> str:
    path = f"{bank.home}/rules.md"
    return next((own for own in bank.files if own.lower() == path.lower()), path)


def is_set_up(bank: Bank) -> bool:
    """Whether wfm has set up this bank. Another tool's index has no checksums of wfm's."""
    return bool(checksums.indexed(bank)) or task_log.has_own_logs(bank)


def belongs_to_default_branch(bank: Bank) -> bool:
    """Whether the default branch has a bank that this branch lacks. A second would conflict."""
    return not is_set_up(bank) and any(
        objects.paths_at(bank.checkout.root, ref, [bank.index, rules_file(bank)])
        for ref in default_branch_refs(bank)
    )


def ensure_bank(bank: Bank) -> None:
    """Set up the bank if needed, so that any command can be the first. Existing files stay."""
    if not is_set_up(bank) and not belongs_to_default_branch(bank):
        found = list(bank.files)
        summaries.refresh(bank, written={*found, *scaffold(bank)})


def scaffold(bank: Bank, commands: Mapping[str, str] | None = None) -> list[str]:
    """Create the missing files and return their paths. `commands` override the detected ones."""
    is_first = not is_set_up(bank)
    wanted = {bank.core_file(name): f"core/{name}" for name in CORE_FILES}
    wanted |= {rules_file(bank): "rules.md"} if is_first else {}
    missing = {
        path: source for path, source in wanted.items() if not os.path.lexists(bank.root / path)
    }
    if not (missing or is_first):
        return []
    project, before = Project(bank), set(bank.files)
    known = project.commands | dict(commands or {})
    facts = {
        "name": project.name,
        "purpose": project.purpose or "<!-- What is this project for? -->",
        "stack": project.stack,
        "layout": project.layout,
        "commands": bullets(f"{name.title()}: `{command}`" for name, command in known.items()),
    }
    texts = {path: _template(name, facts).encode(errors="replace") for path, name in wanted.items()}
    for path in missing:
        bank.write(path, texts[path])
    if is_first:
        # What a killed attempt has written is not the user's.
        others = (path for path in before if not path.startswith(f"{bank.home}/{_FIRST_PLAN}"))
        adopted = any(path not in texts or bank.read(path) != texts[path] for path in others)
        _begin_history(bank, project, adopted=adopted)
    return sorted(set(bank.files) - before)


def starter_lines(bank: Bank) -> list[str]:
    """The lines with which wfm begins the rules and the first plan."""
    return f"{_template('rules.md', {})}{_starter_plan(bank)}".splitlines()


def _begin_history(bank: Bank, project: Project, *, adopted: bool) -> None:
    for folder in FOLDERS:
        (bank.root / bank.home / folder).mkdir(exist_ok=True)
    create_document(
        bank,
        "plan",
        _FIRST_PLAN + "{id}-plan.md",
        f"Plan: {project.name}",
        "" if adopted else _starter_plan(bank),
    )
    how = f"Adopted the files in {bank.core}/." if adopted else "Filled it from the repository."
    task = task_log.begin(bank, "Set up the memory bank", by="init")
    task_log.close(bank, task, Work([], []), fields={"Implementation": how})


def _starter_plan(bank: Bank) -> str:
    files = {"brief": "projectbrief.md", "patterns": "systemPatterns.md"}
    return _template("plan.md", {key: bank.core_file(name) for key, name in files.items()})


def _template(name: str, facts: Mapping[str, str]) -> str:
    return Template((data_directory(".cline-template") / name).read_text("utf-8")).substitute(facts)
