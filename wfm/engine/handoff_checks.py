"""What one workflow hands to the next: whether it was complete, and how much of it was used."""

import contextlib
import re
from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

from wfm.engine.run import Run
from wfm.engine.state import Handoff, Measured, State
from wfm.engine.variables import Scope, texts_in
from wfm.errors import InputError
from wfm.workflows.model import canonical

MAX_ITEMS = 100
"""Of one field."""
_MAX_READ = 2**20
_NAMING_KEYS = ("id", "path", "file", "file_path", "name", "type")


def offered(state: State) -> list[Handoff]:
    """From a run that has completed, to each of the workflows that are to follow it."""
    scope, found = Scope(state), []
    for target, declared in state.workflow.handoffs.items():
        if canonical(target) not in state.pin.relay.followed_by:
            continue
        fields = {}
        for name, expression in declared.items():
            with contextlib.suppress(InputError):
                if (value := scope.value(expression)) not in (None, ""):
                    fields[name] = value[:MAX_ITEMS] if isinstance(value, list) else value
        found.append(
            Handoff(
                source=state.workflow.name,
                source_run=state.id,
                target=canonical(target),
                fields=fields,
                missing=[name for name in declared if name not in fields],
            )
        )
    return found


def measure(run: Run) -> None:
    state = run.state
    if state.outcome == "completed" and state.pin.relay.received and state.handoff_use is None:
        output = "\n".join(_output(run))
        uses = [asdict(use_of(handoff, output)) for handoff in state.pin.relay.received]
        run.record("drew_on", handoffs=uses)


def use_of(handoff: Handoff, output: str) -> Measured:
    """An item is used if `output` has its id, path or name, or most of its words."""
    output = output.lower()
    words = _words(output)

    def is_used(item: Any) -> bool:
        names = [item.get(key) for key in _NAMING_KEYS] if isinstance(item, dict) else [item]
        if any(name and _names(output, str(name).lower()) for name in names):
            return True
        own = _words(" ".join(texts_in(item)).lower())
        return " " in "".join(texts_in(item)) and len(own & words) > len(own) / 2

    uses = {
        name: [is_used(item) for item in (value if isinstance(value, list) else [value])]
        for name, value in handoff.fields.items()
    }
    return Measured(
        source=handoff.source,
        source_run=handoff.source_run,
        missing=handoff.missing,
        given=sum(map(len, uses.values())),
        used=sum(map(sum, uses.values())),
        unused=[name for name, items in uses.items() if items and not any(items)],
    )


def _output(run: Run) -> Iterator[str]:
    """What its agents answered and wrote. wfm's own phases would name every file anyway."""
    for event in run.events:
        if (
            event.kind == "submitted"
            and run.state.workflow.phase(event.data["phase"]).doer == "agent"
        ):
            yield from texts_in(event.data["answer"])
    for path in run.state.changed:
        yield path
        if (file := run.root / path).is_file() and not file.is_symlink():
            with file.open(encoding="utf-8", errors="replace") as stream:
                yield stream.read(_MAX_READ)


def _names(output: str, name: str) -> bool:
    return name in output and bool(re.search(rf"(?<!\w){re.escape(name)}(?!\w)", output))


def _words(text: str) -> set[str]:
    """By their beginnings, so that "opens" is "open"."""
    return {word[:4] for word in re.findall(r"\w{4,}", text)}
