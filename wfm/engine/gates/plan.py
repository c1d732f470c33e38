"""The gates `tested` and `changes`, which check that a run did what its plan promised."""

import functools
import re
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from wfm.engine.gates.base import GateContext, GateKind
from wfm.engine.gates.proof import proof_of_tree
from wfm.engine.state.model import Refusal
from wfm.engine.state.variables import Scope
from wfm.globs import matching
from wfm.proof.report import Proof
from wfm.text import join_first, one_line
from wfm.workflows.model import Gate

_SHOWN = 10
_LEAVE_OUT = 'answer in JSON with "left_out": [{"what", "why"}]'
_SEPARATOR = re.compile(r"::| > |/")
# A test's name inside a sentence. A file's name is not one.
_FUNCTION = re.compile(r"\b(?:[Tt]est\w+|[^\W_]+_\w+)\b(?![./]\w)")
_TEST_FUNCTION = re.compile(r"\b(?:test_|Test[A-Z_])\w+\b(?![./]\w)")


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
    and passes. It goes with `prove`. A person decides on a requirement that is left out, and on one
    whose promised test is replaced by an old test or by that of another requirement."""
    wanted = _requirements(context.scope, gate)
    proof = proof_of_tree(context.run)
    stated, left_out = _all(context, "tested_by"), _all(context, "left_out")
    dropped = [r for r in wanted if any(r.is_called(entry["what"]) for entry in left_out)]
    if dropped:
        context.doubts.append(f"the agent has left out {_listed(dropped)}")
    if not (proof and proof.passing):
        return  # There is no test to name, or its runner names none.
    names = {r: [e["test"] for e in stated if r.is_called(e["requirement"])] for r in wanted}
    tests = {r: _tests_called([*names[r], r.test or r.text], proof) for r in wanted}
    untested = [each for each in wanted if not (tests[each] or each in dropped)]
    if untested and _own(context, "untestable"):
        context.doubts.append(f"the agent gives no test for {_listed(untested)}")
    elif untested:
        problems = [_describe_lack(each, names[each]) for each in untested[:_SHOWN]]
        advice = 'Name each test in "tested_by": [{"requirement", "test"}], or write it'
        message = f"{'; '.join(problems)}. {advice}. To drop a requirement, {_LEAVE_OUT}"
        yield Refusal("tested", message)
    if replaced := [r for r in wanted if r not in dropped and _has_lost_its_test(r, tests, proof)]:
        context.doubts.append(
            f"the plan's test for {_listed(replaced)} was not written, and the agent names an old "
            "test or that of another requirement"
        )


def _tests_called(texts: list[str], proof: Proof) -> set[str]:
    """The passing tests that show something, and that one of the texts names."""
    hollow = {_parts(n.test or "")[-1] for n in proof.hollow if n.kind == "asserts_nothing"}
    hollow -= {_parts(name)[-1] for name in proof.crash_to_pass}
    wanted = _spellings(texts) - hollow
    return {name for name in proof.passing if not wanted.isdisjoint(_parts_in_file(name))}


def _has_lost_its_test(
    each: _Requirement, tests: Mapping[_Requirement, set[str]], proof: Proof
) -> bool:
    """A test may be renamed, and one test may have a case for each of several requirements."""
    is_promised, given = each.test or _TEST_FUNCTION.search(each.text), tests[each]
    if not (is_promised and given) or _tests_called([each.test or each.text], proof):
        return False
    if len(given) < sum(bool(others) and others <= given for others in tests.values()):
        return True
    failed = {*proof.fail_to_pass, *proof.crash_to_pass}
    new = failed | _tests_called([note.test or "" for note in proof.hollow], proof)
    return bool(failed) and given.isdisjoint(new)


def _describe_lack(each: _Requirement, names: list[str]) -> str:
    name = one_line((names or [each.test])[-1], 100)
    lack = f'no passing test that asserts is called "{name}"' if name else "it names no test"
    return f"{each.describe()}: {lack}"


def _listed(requirements: list[_Requirement]) -> str:
    return join_first([each.describe() for each in requirements], 5)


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


@functools.cache
def _parts_in_file(name: str) -> list[str]:
    return _parts(name.partition("::")[2])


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
