"""The gates `tested` and `changes`, which check that a run did what its plan promised."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from wfm.engine.gates.base import GateContext, GateKind
from wfm.engine.gates.proof import proof_of_tree
from wfm.engine.state.model import Refusal
from wfm.engine.state.variables import Scope
from wfm.globs import matching
from wfm.text import join_first, one_line
from wfm.workflows.model import Gate

_SHOWN = 10
_LEAVE_OUT = 'answer in JSON with "left_out": [{"what", "why"}]'
_SEPARATOR = re.compile(r"::| > |/")
# A test's name inside a sentence. A file's name is not one.
_FUNCTION = re.compile(r"\b(?:[Tt]est\w+|[^\W_]+_\w+)\b(?![./]\w)")


class _Requirement(NamedTuple):
    id: str
    """Its own, or its number in the list."""
    text: str
    test: str

    def is_called(self, name: str) -> bool:
        return _normal(name) in (_normal(self.id), _normal(self.text))

    def describe(self) -> str:
        return f"{self.id} ({one_line(self.text, 80)})" if self.text else self.id


def _describe_tested(scope: Scope, gate: Gate) -> str:
    rows = (
        f"\n  {each.id}: {one_line(each.text, 100)}" + (f" ({each.test})" if each.test else "")
        for each in _requirements(scope, gate)
    )
    how = "unless it is named here, give it in `tested_by`, with the id as `requirement`"
    return f"each of these has a test that passes; {how}:{''.join(rows)}"


def _check_tested(context: GateContext, gate: Gate) -> Iterator[Refusal]:
    """`tested: LIST` is of requirements, each of which names a test that exists, asserts something
    and passes. It goes with `prove`. A person decides on a requirement that is left out."""
    wanted = _requirements(context.scope, gate)
    dropped = [r for r in wanted if any(r.is_called(e["what"]) for e in _own(context, "left_out"))]
    if dropped:
        context.doubts += [
            f"the agent has left out {join_first([r.describe() for r in dropped], 5)}"
        ]
    proof = proof_of_tree(context.run)
    if not (proof and proof.passing) or _own(context, "untestable"):
        return  # There is no test to name, or its runner names none.
    hollow = {_parts(n.test or "")[-1] for n in proof.hollow if n.kind == "asserts_nothing"}
    known = {part for name in proof.passing for part in _parts(name.partition("::")[2])} - hollow
    stated, left_out = _all(context, "tested_by"), _all(context, "left_out")
    problems = []
    for each in wanted:
        names = [entry["test"] for entry in stated if each.is_called(entry["requirement"])]
        if any(each.is_called(entry["what"]) for entry in left_out):
            continue
        if known.isdisjoint(_spellings([*names, each.test or each.text])):
            name = one_line((names or [each.test])[-1], 100)
            lack = (
                f'no passing test that asserts is called "{name}"' if name else "it names no test"
            )
            problems.append(f"{each.describe()}: {lack}")
    if problems:
        advice = 'Name each test in "tested_by": [{"requirement", "test"}], or write it'
        message = f"{'; '.join(problems[:_SHOWN])}. {advice}. To drop a requirement, {_LEAVE_OUT}"
        yield Refusal("tested", message)


def _describe_changes(scope: Scope, gate: Gate) -> str:
    paths = list(dict.fromkeys(scope.paths(gate.changes or ())))
    return (
        f"you have changed {join_first(paths, 20)}, or say why not in `left_out`" if paths else ""
    )


def _check_changes(context: GateContext, gate: Gate) -> Iterator[Refusal]:
    """`changes: PATHS` have each been made, changed or deleted by the run, or are left out with a
    reason."""
    changed = context.run.state.changed
    left_out = {_path_in(entry["what"]) for entry in _all(context, "left_out")}
    missing = [
        path
        for text in dict.fromkeys(context.scope.paths(gate.changes or ()))
        if text not in changed and (path := _path_in(text)) not in left_out
        if path not in changed and not matching(changed, [path])
    ]
    if missing:
        problem = f"the plan names {join_first(missing, _SHOWN)}, which you have not changed"
        yield Refusal("changes", f"{problem}. Do that part, or {_LEAVE_OUT}")


def _requirements(scope: Scope, gate: Gate) -> list[_Requirement]:
    found = []
    for number, item in enumerate(scope.items(gate.tested or ""), start=1):
        entry = item if isinstance(item, dict) else {"behaviour": item}
        text = next((v for key, v in entry.items() if key not in ("id", "test") and v), "")
        found.append(
            _Requirement(str(entry.get("id") or number), str(text), entry.get("test") or "")
        )
    return found


def _own(context: GateContext, field: str) -> Any:
    return (context.answer.get(field) if isinstance(context.answer, dict) else None) or []


def _all(context: GateContext, field: str) -> list[dict[str, str]]:
    """The entries of this answer, after those of earlier phases."""
    return [*context.run.state.entries_of(field), *_own(context, field)]


def _spellings(texts: list[str]) -> set[str]:
    """What each text could call a test: runners and agents join its path and names differently."""
    found = set()
    for text in texts:
        parts = _parts(re.sub(r"^\S+\.\w+(?:::| > |:? )", "", text))
        found |= {*parts[-2:], *map(_normal, _FUNCTION.findall(text))}
    return found - {""}


def _parts(name: str) -> list[str]:
    """The groups that a test is in, all of its names as one, and then its own name."""
    *groups, own = map(_normal, _SEPARATOR.split(re.sub(r"(?<=\w)\[.*", "", name)))
    return [*groups, "".join([*groups, own]), own]


def _normal(text: str) -> str:
    return re.sub(r"[\W_]+", "", text.casefold())


def _path_in(text: str) -> str:
    """A plan may follow a path with a remark, or a line number."""
    return re.split(r"\s[-\u2013\u2014(]|:", text, maxsplit=1)[0].strip("`'\" ").removeprefix("./")


TESTED_GATE = GateKind(_check_tested, _describe_tested)
CHANGES_GATE = GateKind(_check_changes, _describe_changes)
