"""What has happened during a command that is worth saying."""

from collections.abc import Callable

from wfm.engine.deciding.state import Data
from wfm.engine.run import Run
from wfm.engine.subworkflows import family
from wfm.wording import one_line, some


def since_opened(root: Run) -> list[str]:
    events = (event for run in family.touched(root) for event in run.full_events[run.known :])
    said = (_BY_KIND[event.kind](event.data) for event in events if event.kind in _BY_KIND)
    return [notice for notice in said if notice]


def _approval(data: Data) -> str | None:
    if data.get("waived"):
        return f"the approval of {data['phase']} is waived, as the run is autonomous"
    since = data.get("since")
    return f"this approval also covers later changes to {some(since, 10)}" if since else None


def _baseline(data: Data) -> str | None:
    failing = some(data["failing"], 5)
    return f"these fail already, and must pass in the end too: {failing}" if failing else None


def _handoffs(data: Data) -> str:
    said = []
    for handoff in data.get("handoffs", ()):
        given, missing = ", ".join(handoff["fields"]) or "nothing", ", ".join(handoff["missing"])
        lack = f"; it is incomplete without {missing}" if missing else ""
        said.append(f"{handoff['source']} hands {handoff['target']}: {given}{lack}")
    return ". ".join(said)


def _hooks(data: Data) -> str:
    said = [f"the pre-commit hook rewrote {some(data['rewrote'], 5)}"] if data["rewrote"] else []
    if "pre-commit" in data["unmet"]:
        said.append(
            "the pre-commit hook rejects even the run's base, so it has not judged the work"
        )
    if "commit-msg" in data["unmet"]:
        said.append("the commit-msg hook rejects wfm's messages; squash or reword the commits")
    return "; ".join(said)


def _jump(data: Data) -> str | None:
    if data["kind"] != "sent back":
        return data.get("standing")
    return f"{data['phase']} sends the run back to {data['to']}: {one_line(data['why'], 160)}"


def _memory(data: Data) -> str | None:
    cures = (f"seen before, in {memory['path']}: {memory['says']}" for memory in data["memories"])
    return None if "task" in data else "; ".join(cures)


def _onward(data: Data) -> str | None:
    used_up = f"the rounds that end with {data['phase']} are used up before their goal is met"
    return used_up if data.get("exhausted") else data.get("why")


def _rename(data: Data) -> str:
    commit = f"in {data['commit'][:10]}" if data["commit"] else "and that is not committed"
    return f"{data['old']} was renamed to {data['new']} {commit}; the run follows it"


def _signal(data: Data) -> str | None:
    is_aside = data["level"] in ("informational", "advisory")
    return f"{data['signal']}: {data['message']}" if is_aside else None


_BY_KIND: dict[str, Callable[[Data], str | None]] = {
    "approved": _approval,
    "baselined": _baseline,
    "delegated": _handoffs,
    "hooks_ran": _hooks,
    "jumped": _jump,
    "opened": lambda data: data.get("announce"),
    "passed": _approval,
    "rebased": lambda data: "the commit that the run began at is gone, so it goes on from HEAD",
    "remembered": _memory,
    "renamed": _rename,
    "rolled_back": lambda data: f"{data['phase']} may not change {some(data['paths'], 5)}: undone",
    "signalled": _signal,
    "went_on": _onward,
}
