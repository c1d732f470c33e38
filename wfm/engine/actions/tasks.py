"""The actions that plan and measure tasks, and `check`, which does nothing."""

import posixpath
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from wfm.engine.actions import ActionContext, action
from wfm.engine.actions.changes import placeholders_in
from wfm.memory.bank import Bank
from wfm.text import one_line

_LABEL = re.compile(r"\(\s*(role|context|prompt|output)\s*:", re.IGNORECASE)
Row = Mapping[str, Any]
# Each entry matches the start of a word. On a tie, the role matched earliest in the request wins.
_ROLE_KEYWORDS = {
    "planner": r"plan(?:s|ning)?\b roadmap strateg schedul milestone architect design organi[sz]",
    "coder": r"implement build code fix debug refactor program add\b write migrat script deploy",
    "critic": "review audit critiq secur vulnerab assess evaluat inspect validat",
    "researcher": r"research investigat find\b explor compar survey learn gather",
    "analyzer": "analy[sz] statistic metric measur trend profil benchmark",
    "synthesizer": "synthesi[sz] summar combin consolidat merg integrat unif",
}
_INTERFACE = r"\b(?:ui|ux|front-?end|user interface|css|layout|wireframe|dashboard|landing page)\b"
_POLISH = r"\b(?:polish|refine|restyle|tweak|improve|tidy)"
_FOR_AN_INTERFACE = {"planner": "ui_architect", "coder": "ui_implementer"}


@action(inputs={"todos": []}, output={"tasks": "table", "queue": "table", "problems": ["text"]})
def parse_todos(context: ActionContext) -> dict[str, Any]:
    """Turns `todos` into numbered tasks, each with a prompt and the file that will show it done.

    A todo has `content`, `priority` and `file`. Content of the form `(ROLE: …) (CONTEXT: …)
    (PROMPT: …) (OUTPUT: …)` is taken apart.
    """
    unwatched = [*Bank.open(context.checkout.root).location.record_folders, ".git"]
    tasks, problems = [], []
    for number, todo in enumerate(context.inputs["todos"], 1):
        content = todo.get("content", "")
        parts = meta_prompt(content)
        file = todo.get("file", "")
        task = {
            "number": number,
            "role": re.sub(r"[ -]", "_", parts.get("role", "").lower()),
            "context": parts.get("context", ""),
            "prompt": parts.get("prompt") or content,
            "output": parts.get("output", ""),
            "file": file and posixpath.normpath(file),
            "critical": todo.get("priority") == "high",
        }
        tasks.append(task)
        problems += [f"Task {number}: {p}." for p in _problems(context, parts, file, unwatched)]
    return {"tasks": tasks, "queue": tasks, "problems": problems}


def meta_prompt(content: str) -> dict[str, str]:
    """Split labelled parts. Each ends at the last `)` before the next label, so it may hold
    `()`.
    """
    _, *pieces = _LABEL.split(content)
    return {
        label.lower(): (rest.rpartition(")")[0] if ")" in rest else rest).strip()
        for label, rest in zip(pieces[::2], pieces[1::2], strict=True)
    }


@action(
    inputs={"tasks": [], "steps": [], "tests": "", "checks_pass": True, "owed": [], "minor": 80},
    output={
        "completion_percentage": "number",
        "critical_complete": "boolean",
        "unfinished": ["text"],
        "queue": "table",
        "owed": "table",
        "dropped": ["text"],
    },
)
def measure_completion(context: ActionContext) -> dict[str, Any]:
    """Computes how much of a plan is done, from evidence, and queues what is to be done again.

    `tasks` come from `parse_todos`. One is complete if its file has content that this run has
    changed, with no new placeholder. `steps` are the attempts at them: `number`,
    `execution_success`, whether the file was `untouched`, and perhaps `placeholders_intended`.
    Unless the `tests` (their command) and the other `checks_pass`, there is one more task, and a
    critical one. From `minor` percent up, the task before the first unfinished one is queued too.
    `owed` is what the last measure gave under that name: the tasks that were never finished. Those
    whose file the plan no longer has are `dropped`.
    """
    tasks, tests = list(context.inputs["tasks"]), context.inputs["tests"]
    tasks_per_file = Counter(task["file"] for task in tasks)
    reasons = [
        _why_unfinished(context, task, is_shared=tasks_per_file[task["file"]] > 1) for task in tasks
    ]
    dropped = [task for task in context.inputs["owed"] if task["file"] not in tasks_per_file]
    owed = [task for task, reason in zip(tasks, reasons, strict=True) if reason]
    reasons = [
        reason and f"task {task['number']}: {reason}"
        for task, reason in zip(tasks, reasons, strict=True)
    ]
    # Tests that pass earn nothing: they may have passed before any work was done.
    tests_fail = tests and tests not in context.proven
    if tests_fail or not context.inputs["checks_pass"]:
        what = (
            f"Run `{tests}`, and fix what makes it fail" if tests_fail else "Make the checks pass"
        )
        repair = {"number": 0, "prompt": f"{what}. Do not weaken a test.", "critical": True}
        tasks.append(dict.fromkeys(("role", "context", "output", "file"), "") | repair)
        reasons.append(f"the tests fail (`{tests}`)" if tests_fail else "the checks fail")
    left = [at for at, reason in enumerate(reasons) if reason]
    percentage = 100 * (len(tasks) - len(left)) // max(len(tasks), 1)
    previous = [left[0] - 1] if left and left[0] and percentage >= context.inputs["minor"] else []
    return {
        "completion_percentage": percentage,
        "critical_complete": not any(tasks[at]["critical"] for at in left),
        "unfinished": [reasons[at] for at in left],
        "queue": [tasks[at] for at in (*previous, *left)],
        "owed": [*dropped, *owed],
        "dropped": [f"{one_line(task['prompt'], 160)} ({task['file']})" for task in dropped],
    }


@action(output={"detected_role": "text"})
def detect_role(context: ActionContext) -> dict[str, Any]:
    """Picks the role that suits the request, by its words. The default is `planner`."""
    return {"detected_role": role_for(context.request)}


def role_for(objective: str) -> str:
    text = objective.lower()

    def fit(role: str) -> tuple[int, int]:
        found = (re.search(rf"\b{keyword}", text) for keyword in _ROLE_KEYWORDS[role].split())
        places = [match.start() for match in found if match]
        return len(places), -min(places, default=0)

    role = max(_ROLE_KEYWORDS, key=fit)
    if not re.search(_INTERFACE, text):
        return role
    return "ui_refiner" if re.search(_POLISH, text) else _FOR_AN_INTERFACE.get(role, role)


@action()
def do_nothing(context: ActionContext) -> dict[str, Any]:
    """Does nothing, for a phase that is only its gates and jumps."""
    return {}


def _problems(
    context: ActionContext, parts: dict[str, str], file: str, unwatched: Sequence[str]
) -> Iterator[str]:
    if parts and not (parts.get("role") and parts.get("prompt")):
        yield "a meta-prompt needs both (ROLE: …) and (PROMPT: …)"
    path = posixpath.normpath(file)
    if not file:
        yield 'give the "file" that it creates or changes'
    elif path.startswith(("/", "../")) or not path.isprintable():
        yield f"{file} is not in the repository; give a path from its root"
    elif len(file.split()) > 2 and not re.search(r"/|\.\w+$", file):
        yield f'"{file}" reads as a sentence; give the path of a file'
    elif file.endswith("/") or (context.checkout.root / path).is_dir():
        yield f"{file} is a directory; name one file in it"
    elif path.startswith(tuple(f"{directory}/" for directory in unwatched)):
        yield f"{file} is among wfm's or git's own files, which do not count as evidence"
    elif context.checkout.ignores(path):
        yield f"git ignores {file}, so it does not count as evidence"


def _why_unfinished(context: ActionContext, task: Row, *, is_shared: bool) -> str | None:
    path = task["file"]
    file = context.checkout.root / path
    steps: Sequence[Row] = [s for s in context.inputs["steps"] if s["number"] == task["number"]]
    if file.is_symlink() or not file.is_file():
        return f"{path} is not there"
    if not file.stat().st_size:
        return f"{path} is empty"
    if path not in context.changed:
        return f"{path} is as it was before the run"
    if is_shared and all(step["untouched"] for step in steps):
        return f"{path} was changed only for other tasks"
    # An agent's report cannot complete a task, but it can mark one as failed.
    if steps and not steps[-1]["execution_success"]:
        return f"the work on {path} was reported as failed"
    marks = placeholders_in(context, path)
    if marks.lines and marks.is_all:
        return f"{path} has gained only a placeholder"
    if marks.lines and not (steps and steps[-1].get("placeholders_intended")):
        return (
            f"{path}:{min(marks.lines)} is a placeholder (finish it, or if it is to stay, answer "
            'with "placeholders_intended": true)'
        )
    return None
