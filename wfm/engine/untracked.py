"""Keeps the names of untracked files out of a run's records.

The run works with every file, and so its gates do. Only the stored form of an event lacks the
files in `State.unnamed`: those that were there before the run, and those that came later and are
not shown to be its work. Another clone knows only how many were left out.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence, Set
from typing import Any

from wfm.checks.test_files import bears_on_tests
from wfm.checks.untracked import likely_work
from wfm.engine.deciding.state import Data, State
from wfm.engine.nested import texts_in
from wfm.git.snapshot import Snapshot
from wfm.globs import matching
from wfm.layout import is_code

PLACEHOLDER = "[an untracked file]"
# The keys of an event under which wfm, or a template, may have put the name of a file.
_MAY_NAME = frozenset(
    {
        *("account", "announce", "command", "items", "message", "on", "output", "paths"),
        *("question", "reason", "relay", "since", "summary", "targets", "values", "why"),
    }
)
_VERBATIM = ("claims", "findings")
"""Another clone runs and applies these."""
_START = re.compile(r"(?:(?<![\w./-])|(?<=\./))\S")
_CONTINUES = re.compile(r"[\w/-]|\.\w")


def unnamed_among(
    changed: Iterable[str], now: Snapshot, state: State, relatives: Sequence[State]
) -> list[str]:
    """Those that a record must leave out. `relatives` are the run's parent and children."""
    if state.lead and state.tree:  # Nobody else writes to its work tree.
        return [path for path in changed if path in state.unnamed and path not in now.files]
    named = {
        path
        for each in (state, *relatives)
        if each.tree
        for path in each.trees[each.tree].files.keys() - each.unnamed
    }
    changed = set(changed)
    unnamed = (changed & now.untracked) - named
    if state.tree and state.at("open") and not state.is_halted:
        old = unnamed & state.trees[state.first_tree].files.keys()
        new = unnamed.difference(old, *(each.unnamed for each in (state, *relatives)))
        unnamed -= likely_work(new) | likely_work(filter(is_code, old))
        unnamed -= _asked_for(unnamed - old, state)
    return sorted(unnamed | (changed & state.unnamed) - now.files.keys())


def _asked_for(paths: Set[str], state: State) -> set[str]:
    """Those that the request, the workflow or an agent's answer has named already."""
    said: list[Any] = [gate.file for phase in state.workflow.phases for gate in phase.gates]
    for phase in state.workflow.phases:
        if phase.doer == "agent":
            said += [state.values.get(phase.id), state.phases[phase.id].submitted]
    if not state.pin.parent:
        said += [state.pin.inputs, [word.strip("`'\",.;:()") for word in state.pin.request.split()]]
    return {text.removeprefix("./") for text in texts_in(said)} & paths


def found_on_adoption(
    now: Snapshot, state: State, new: Set[str], *, is_same_tree: bool, is_cloned: bool
) -> Data:
    """The files in this checkout that are to count as there before, for the `adopted` event.

    They are this user's own, or files that the log left out and that have been committed since.
    Without this, the open phase would be refused for them. `new` are those that the base lacks.
    It `is_same_tree` if the files that were last seen are all here, and `is_cloned` if the whole
    log is committed.
    """
    unknown = set(new) - state.trees[state.tree].files.keys()
    untracked = unknown & now.untracked
    # This may be work that wfm has not seen yet, which is for the gates to judge.
    work = likely_work(unknown) | {p for p in unknown if is_code(p) or bears_on_tests(p)}
    found = untracked if is_cloned else untracked - work
    if state.left_out:
        found = found | (unknown if is_same_tree else unknown - work)
    has_later = any(tree != state.first_tree for tree in state.left_out)
    for freeze in state.freezes.values() if has_later or not is_same_tree else ():
        if not freeze.of_tests:
            found = found - set(matching(found, freeze.patterns, freeze.exceptions))
    return {
        "files": {path: now.files[path] for path in sorted(found)},
        "work": sorted(found - untracked) if has_later else [],
        "unnamed": sorted(found | untracked),
    }


def without_names(kind: str, data: Data, state: State, relatives: Iterable[State]) -> Data:
    """An event's data as it is stored."""
    if kind == "littered":
        return {"paths": []}
    if kind == "adopted":
        return {key: data[key] for key in data if key not in ("files", "work", "unnamed")}
    if kind in ("tree", "rebased"):
        unnamed = set(data.get("unnamed", ()))
        files = {path: entry for path, entry in data["files"].items() if path not in unnamed}
        rest = {key: value for key, value in data.items() if key != "unnamed"}
        return rest | {"files": files} | ({"left_out": len(unnamed)} if unnamed else {})
    if not (names := _names(state, relatives)):
        return data
    keys = set(_MAY_NAME)
    if kind == "began":
        keys = {"request", "inputs", "relay"}
    elif kind == "submitted" and state.workflow.phase(data["phase"]).doer != "agent":
        keys.add("answer")
    elif kind == "refused":
        refusals = [r | {"path": None} if r["path"] in names else r for r in data["refusals"]]
        data = data | {"refusals": refusals}
    masked: Data = _Mask(names, keys).value(data)
    return masked


def masked_text(text: str, state: State, relatives: Iterable[State]) -> str:
    return _Mask(_names(state, relatives), set()).text(text)


def _names(state: State, relatives: Iterable[State]) -> set[str]:
    names = state.unnamed.union(*(each.unnamed for each in relatives))
    return names - _asked_for(names, state) if names else names


class _Mask:
    """Takes a time that depends on the text, and not on the number of names."""

    def __init__(self, names: Set[str], keys: Set[str]) -> None:
        self._names, self._keys = names, keys
        self._lengths: defaultdict[str, set[int]] = defaultdict(set)
        for name in names:
            self._lengths[name[0]].add(len(name))

    def value(self, value: Any, *, applies: bool = False) -> Any:
        if isinstance(value, dict):
            return {
                key: self.value(item, applies=applies or key in self._keys)
                if key not in _VERBATIM
                else item
                for key, item in value.items()
            }
        if isinstance(value, list | tuple):
            kept = (i for i in value if not (applies and isinstance(i, str) and i in self._names))
            return [self.value(item, applies=applies) for item in kept]
        # A single word is more likely a status or a choice than a file.
        is_text = applies and isinstance(value, str) and not value.isalpha()
        return self.text(value) if is_text else value

    def text(self, text: str) -> str:
        """Names that follow one another get one placeholder, so a long list makes no long text."""
        pieces: list[str] = []
        end = 0
        for start in (match.start() for match in _START.finditer(text)):
            if start < end or not (length := self._name_at(text, start)):
                continue
            if not pieces or text[end:start].strip(", '\"\n"):
                pieces += [text[end:start], PLACEHOLDER]
            end = start + length
        return "".join([*pieces, text[end:]])

    def _name_at(self, text: str, start: int) -> int:
        lengths = (
            length
            for length in self._lengths.get(text[start], ())
            if text[start : start + length] in self._names
            if not _CONTINUES.match(text, start + length)
        )
        return max(lengths, default=0)
