"""After a tool call, the lessons on the files that it has read or edited: each once in a context.

A call that concerns no file imports nothing more, and one on a file without a new lesson only
checks the index.
"""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from wfm.agents.hooks import HookEvent
from wfm.agents.policy.edits import changes_made_by
from wfm.agents.policy.shell_parser import parse_arguments, parse_calls
from wfm.agents.tool_calls import ToolCall
from wfm.events.agent_session import SessionState
from wfm.text import join_first, one_line, short_hash

if TYPE_CHECKING:
    from wfm.memory.lesson_index import Lesson, LessonIndex

_VIEWERS = ("awk", "bat", "cat", "head", "less", "more", "nl", "sed", "tac", "tail")
_MAX_FILES = 100


def new_lessons(event: HookEvent, session: SessionState, root: Path) -> str:
    # Without a session's state, the same lessons would come at every call.
    if not (paths := _files_under(root, event.tool)) or not os.access(session.folder, os.W_OK):
        return ""
    if not (index := _index(session, root)):
        return ""
    given = session.lessons.setdefault(event.subagent, [])
    fresh = [lesson for lesson in index.about(paths, event.agent) if lesson.key not in given]
    if not fresh or _group_key(fresh) in given:
        return ""
    from wfm.memory import lessons
    from wfm.memory.bank import Bank

    text, shown = lessons.show(Bank.open(root), fresh)
    # Those without room must not come a few at a time, with each later call on the same file.
    given += [*(x.key for x in shown), _group_key([x for x in fresh if x not in shown])]
    if not event.is_subagent:
        session.recalled += [lesson.note for lesson in shown]
    cited = [path for path in paths if any(x in shown for x in index.about([path], event.agent))]
    return f"From wfm's memory bank, about {one_line(join_first(cited, 3), 300)}:\n{text}"


def _index(session: SessionState, root: Path) -> "LessonIndex | None":
    from wfm.memory.lesson_index import LessonIndex

    if (index := LessonIndex.load(root / ".git")) or session.is_indexing:
        return index
    from wfm.memory import lessons
    from wfm.memory.bank import Bank

    # It stays set after an error or a timeout, which must not repeat with every call.
    session.is_indexing = True
    index = lessons.current_index(Bank.open(root), root / ".git")
    session.is_indexing = False
    return index


def _group_key(lessons: "list[Lesson]") -> str:
    return short_hash(" ".join(sorted(lesson.key for lesson in lessons)), 10)


def _files_under(root: Path, tool: ToolCall) -> list[str]:
    """The files of the checkout that the call has read or edited, from its root."""
    files = [path for path in dict.fromkeys(_paths(tool)) if os.path.isfile(path)][:_MAX_FILES]  # noqa: PTH113
    real = (os.path.realpath(path) for path in files)
    return [path.removeprefix(f"{root}/") for path in real if path.startswith(f"{root}/")]


def _paths(tool: ToolCall) -> Iterator[str]:
    yield from tool.reads
    yield from (change.path for change in tool.changes)
    for call in (call for script in tool.scripts for call in parse_calls(script, tool.cwd)):
        yield from (change.path for change in changes_made_by(call))
        if call.program in _VIEWERS:
            yield from (
                str(Path(call.cwd, word)) for word in parse_arguments(call.arguments).operands
            )
