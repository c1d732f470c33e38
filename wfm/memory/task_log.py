"""Task logs: finding the open one, opening one, and closing it."""

import re
from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any

from wfm import readers
from wfm.errors import InputError
from wfm.git import history, objects
from wfm.git.history import is_ancestor
from wfm.memory import markers
from wfm.memory.bank import Bank
from wfm.memory.documents import (
    MemoryDocument,
    bullets,
    clean_line,
    create_document,
    field_pattern,
    file_stem,
    now,
    read_documents,
)
from wfm.memory.open_steps import KEPT_OPEN
from wfm.memory.score import UNSCORED
from wfm.memory.work import Checkpoint, Work
from wfm.memory.working_memory import context_checksum
from wfm.redaction.redact import Redactor

_TEMPLATE = """\
## Task Information
- **Date**: {started:%Y-%m-%d}
- **Time Started**: {started:%H:%M}
- **Time Completed**:
- **Files Modified**:

## Task Details
- **Goal**: {goal}
- **Implementation**:
- **Challenges**:
- **Decisions**:

## Success Criteria
{criteria}

## Plan
{plan}

## Performance Evaluation
- **Score**:
- **Strengths**:
- **Areas for Improvement**:

## Next Steps
"""


class Task(MemoryDocument):
    @property
    def next_step(self) -> str | None:
        return next(iter(self.to_do("Plan") or self.to_do("Next Steps")), None)


def run_plan(run: str) -> str:
    """The one step of a task that a run opens."""
    return f"Follow `wfm next --run {run}`"


def has_own_logs(bank: Bank) -> bool:
    return bool(read_documents(bank, "task"))


def open_tasks(bank: Bank) -> list[Task]:
    """The open tasks of every branch, newest first."""
    logs = read_documents(bank, "task")
    tasks = [Task(log.path, log.facts, log.text) for log in logs if log.fact("status") == "open"]
    headerless = sorted(set(bank.folder("task-logs")) - {log.path for log in logs})
    return [*reversed(tasks), *filter(None, (_without_header(bank, path) for path in headerless))]


def open_task(bank: Bank) -> Task | None:
    """The current branch's open task."""
    tasks, branch = open_tasks(bank), bank.checkout.branch or ""
    own = (task for task in tasks if task.fact("branch") == branch)
    return next(own, None) or next(
        (task for task in tasks if _belongs_to_new_branch(bank, task)), None
    )


def find_open(bank: Bank, name: str | None) -> Task:
    """Find an open task by id or path. The default is this branch's, or else the only one."""
    tasks = open_tasks(bank)
    if name:
        tasks = [task for task in tasks if name == task.id or task.path.endswith(name)]
    elif own := open_task(bank):
        return own
    if len(tasks) == 1:
        return tasks[0]
    if tasks:
        raise InputError("several tasks are open", f"name one: {', '.join(t.id for t in tasks)}")
    raise InputError(
        f'no open task is called "{name}"' if name else "no task is open",
        '`wfm task start "TITLE"` opens one; `wfm session end` logs work done without one',
    )


def begin(
    bank: Bank,
    title: str,
    *,
    goal: str = "",
    criteria: Sequence[str] = (),
    plan: Sequence[str] = (),
    started: datetime | None = None,
    **facts: Any,
) -> Task:
    started = started or datetime.now()
    body = _TEMPLATE.format(
        started=started,
        goal=clean_line(goal or title),
        criteria=bullets(criteria, "- [ ] "),
        plan=bullets(plan, "- [ ] "),
    )
    name = f"task-logs/task-log_{started:%Y-%m-%d-%H-%M}_{file_stem(clean_line(title))}-{{id}}.md"
    log = create_document(
        bank, "task", name, f"Task Log: {clean_line(title, 200)}", body, status="open", **facts
    )
    return Task(log.path, log.facts, log.text)


def close(
    bank: Bank,
    task: Task,
    work: Work,
    *,
    failed: bool = False,
    fields: Mapping[str, str],
    next_steps: Sequence[str] = (),
    completed: datetime | None = None,
    facts: Mapping[str, str] | None = None,
) -> None:
    """Fill in the log and close it. The author's text stays, except for facts that git has."""
    text = _editable(bank, task)
    completed = completed or datetime.now()
    day = "" if task.field("Date") == f"{completed:%Y-%m-%d}" else f" on {completed:%Y-%m-%d}"
    measured = {"Time Completed": f"{completed:%H:%M}{day}", "Files Modified": work.file_list()}
    authored = MemoryDocument(task.path, {}, text)
    for name, value in (measured | dict(fields)).items():
        written = authored.field(name)
        if written and name in (*measured, "Score"):
            text, written = _with_items(text, "Author's Notes", f"- {name}: {written}"), ""
        if value:
            text = _with_field(text, name, f"{written} {clean_line(value, 8000)}".strip())
    text = _with_items(text, "Commits", work.commit_list())
    text = _with_items(text, "Next Steps", bullets(next_steps))
    if run := task.fact("run"):
        text = _without_blanks(text.replace(f"- [ ] {run_plan(run)}\n", ""))
    context = "" if task.fact("by") == "init" else context_checksum(bank)
    status = "failed" if failed else "done"
    _save(
        bank,
        task,
        text,
        status=status,
        at=now(),
        head=bank.checkout.head,
        context=context,
        commits=work.keys,
        **(facts or {}),
    )


def amend(
    bank: Bank, task: Task, *, failed: bool, fields: Mapping[str, str], next_steps: Sequence[str]
) -> None:
    """Add to a closed log what it does not say yet. A score replaces the earlier one."""
    text = before = _editable(bank, task)
    for name, value in fields.items():
        written, said = "" if name == "Score" else task.field(name), clean_line(value, 8000)
        if said not in written and value != UNSCORED:
            text = _with_field(text, name, f"{written} {said}".strip())
    listed = task.to_do("Next Steps")
    text = _with_items(
        text, "Next Steps", bullets(s for s in next_steps if clean_line(s) not in listed)
    )
    status = "failed" if failed else "done"
    if (text, status) != (before, task.fact("status")):
        _save(bank, task, text, status=status)


def move_to_current_branch(bank: Bank, task: Task) -> None:
    _save(bank, task, _editable(bank, task), at=now())


def _without_header(bank: Bank, path: str) -> Task | None:
    """An open task whose header an agent dropped from the log, found by its checkpoint."""
    id, text = path.removesuffix(".md")[-8:], bank.text(path)
    start = None if "<!-- wfm {" in text else Checkpoint.load(bank, id)
    if start is None or not start.is_open:
        return None
    facts = {"status": "open", "branch": bank.checkout.branch, "id": id, "at": start.at}
    return Task(path, facts | {"head": start.head}, text)


def _belongs_to_new_branch(bank: Bank, task: Task) -> bool:
    """Whether the task began on the default branch before this one, or on a renamed branch."""
    checkout = bank.checkout
    is_renamed = not history.fork_point(checkout, task.fact("branch"))
    if not task.head or not (is_renamed or task.fact("branch") == checkout.default_branch):
        return False
    left_there = objects.paths_at(
        checkout.root, f"refs/heads/{checkout.default_branch}", [task.path]
    )
    return not left_there and is_ancestor(checkout.root, task.head, "HEAD")


def _editable(bank: Bank, task: Task) -> str:
    text = readers.decode(bank.read(task.path), "surrogateescape")
    return markers.HEADER.sub("", text, count=1).rstrip() + "\n"


def _save(bank: Bank, task: Task, text: str, **changes: Any) -> None:
    facts = {name: value for name, value in task.facts.items() if name not in ("format", "kind")}
    facts |= KEPT_OPEN if MemoryDocument(task.path, {}, text).to_do("Next Steps") else {}
    header = markers.header_line("task", **facts | changes | {"branch": bank.checkout.branch})
    text = Redactor.for_checkout(bank.root).mask(text)
    data = f"{text}\n{header}\n".encode(errors="surrogateescape")
    bank.write(task.path, data.replace(b"\n", b"\r\n") if b"\r\n" in bank.read(task.path) else data)


def _without_blanks(text: str) -> str:
    """Drop the template's fields and sections that nobody has filled in."""
    text = re.sub(r"(?m)^- \*\*[\w ]+\*\*:\n(?![ \t])", "", text)
    return re.sub(r"(?m)^## .*\n+(?=## |\Z)", "", text).rstrip() + "\n"


def _with_field(text: str, name: str, value: str) -> str:
    field = f"- **{name}**: {value}"
    replaced, count = field_pattern(name).subn(lambda _: field, text, count=1)
    return replaced if count else _with_items(text, "Task Details", field)


def _with_items(text: str, heading: str, items: str) -> str:
    if not items:
        return text
    if not (start := re.search(rf"(?mi)^## {heading}\b", text)):
        return f"{text}\n## {heading}\n{items}\n"
    following = text.find("\n## ", start.start())
    end = len(text[: following if following >= 0 else None].rstrip("\n"))
    return f"{text[:end]}\n{items}{text[end:]}"
