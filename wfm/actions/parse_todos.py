"""The action `parse_todos`."""

import posixpath
import re
from collections.abc import Iterator, Sequence
from typing import Any

from wfm.actions import Job, action
from wfm.layout import MANAGER_PATH, SESSIONS_PATH

_LABEL = re.compile(r"\(\s*(role|context|prompt|output)\s*:", re.IGNORECASE)


@action(inputs={"todos": []}, output={"tasks": "table", "queue": "table", "problems": ["text"]})
def parse_todos(job: Job) -> dict[str, Any]:
    """Turns `todos` into numbered tasks, each with a prompt and the file that will show it done.

    A todo has `content`, `priority` and `file`. Content of the form `(ROLE: …) (CONTEXT: …)
    (PROMPT: …) (OUTPUT: …)` is taken apart.
    """
    from wfm.memory.bank import Bank

    unwatched = [*Bank.open(job.checkout.root).directories, SESSIONS_PATH, MANAGER_PATH, ".git"]
    tasks, problems = [], []
    for number, todo in enumerate(job.inputs["todos"], 1):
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
        problems += [f"Task {number}: {p}." for p in _problems(job, parts, file, unwatched)]
    return {"tasks": tasks, "queue": tasks, "problems": problems}


def meta_prompt(content: str) -> dict[str, str]:
    """A part ends at the last `)` before the next label, so it may hold parentheses itself."""
    _, *pieces = _LABEL.split(content)
    return {
        label.lower(): (rest.rpartition(")")[0] if ")" in rest else rest).strip()
        for label, rest in zip(pieces[::2], pieces[1::2], strict=True)
    }


def _problems(
    job: Job, parts: dict[str, str], file: str, unwatched: Sequence[str]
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
    elif file.endswith("/") or (job.checkout.root / path).is_dir():
        yield f"{file} is a directory; name one file in it"
    elif path.startswith(tuple(f"{directory}/" for directory in unwatched)):
        yield f"{file} is among wfm's or git's own files, which are no evidence"
    elif job.checkout.ignores(path):
        yield f"git ignores {file}, so it is no evidence"
