"""What a run's records may hold. Every event passes through here.

An event has two forms. The run works with the local form, in which only secrets are masked, and not
even those in what wfm must run or find again. The stored form goes into the log: a command's output
is cut to a summary, a finding has references in place of the literals that it quotes, and private
files are not named.

Private files are the untracked files that existed before the run, and later ones that are not shown
to be its work. Gates see them all. Another clone learns only how many there were.
"""

import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence, Set
from pathlib import Path
from typing import Any

from wfm import readers
from wfm.checks.output import hash_parameters, mask_line, summarise, summarise_after_message
from wfm.checks.test_files import bears_on_tests
from wfm.checks.untracked import likely_work
from wfm.engine import actions
from wfm.engine.state.model import EventData, RunState
from wfm.engine.state.variables import OUTPUT_OMITTED, map_strings, strings_in
from wfm.findings.literals import literals_in, literals_to_mask, reference, with_references
from wfm.git.snapshot import Snapshot
from wfm.globs import matching
from wfm.languages import is_code
from wfm.redaction.redact import KnownValues, Redactor, unusual_words
from wfm.text import count
from wfm.workflows.model import Workflow

# Names and ids that wfm, git or the workflow's own file gives, at the top of an event.
_IDS = """
    allow base branch by_rule child commit definitions digest files freeze freezes harness id key
    kind new old outcome over parent paths phase status task theirs to tree unnamed unwatched work
    workflow
"""
_CHOICES = ("confidence", "gate", "outcome", "severity", "state", "verdict")
_READ_BACK = """
    awaited claims command commands current_code diff edits inputs suggested_fix
    verify_command
"""
_SHORTEST_REPLACED = 20
"""A shorter line of output could appear in a later text by chance."""
PLACEHOLDER = "[an untracked file]"
# The keys of an event under which wfm, or a template, may have put the name of a file.
_MAY_NAME = frozenset(
    {
        *("account", "announce", "command", "items", "message", "on", "output", "paths"),
        *("question", "reason", "relay", "since", "summary", "targets", "values", "why"),
        "doubts",
    }
)
_VERBATIM = ("claims", "findings")
"""Keys that are never masked, since another clone runs or applies their values."""
_START = re.compile(r"(?:(?<![\w./-])|(?<=\./))\S")
_CONTINUES = re.compile(r"[\w/-]|\.\w")


class EventRedactor:
    """Makes the local and the stored form of a run's events."""

    def __init__(self, root: Path, redact: Redactor, replacements: Mapping[str, str]) -> None:
        self._root = root
        self._redact = redact
        self.replacements = dict(replacements)
        """What is stored in place of each omitted text, wherever a template has copied it."""
        self._reported = len(replacements)

    def has_new_replacements(self) -> bool:
        """Whether `replacements` has grown since the last call."""
        before, self._reported = self._reported, len(self.replacements)
        return self._reported > before

    def local_form(self, data: EventData) -> EventData:
        return self._map_texts(data, self._redact.mask, exempt_keys=_READ_BACK.split())

    def stored_form(self, kind: str, local: EventData, workflow: Workflow) -> EventData:
        return self._map_texts(self._without_output(kind, local, workflow), self.text)

    def value(self, value: Any) -> Any:
        """Redact a part of the run's state, so that it can be committed or posted."""
        return self._map_texts({"value": value}, self.text)["value"]

    def text(self, text: str) -> str:
        for full in sorted(filter(text.__contains__, self.replacements), key=len, reverse=True):
            # A literal that is the whole of a text may be a name or a path there.
            if full != text or self.replacements[full] != reference(full):
                text = text.replace(full, self.replacements[full])
        return self._redact.mask(text)

    def _without_output(self, kind: str, data: EventData, workflow: Workflow) -> EventData:
        redact = self._redact
        if kind == "checked":
            passed = data["outcome"] == "passed"
            return data | {"output": "" if passed else summarise(data["output"], redact)}
        if kind == "refused":
            return data | {"refusals": list(map(self._refusal, data["refusals"]))}
        if kind == "skipped" and not data.get("person"):  # The workflow holds the condition.
            return {"phase": data["phase"]}
        if kind == "opened" and "announce" in data and not workflow.phase(data["phase"]).gates:
            return {key: data[key] for key in data if key != "announce"}  # It has been shown.
        if kind == "working":  # Its result has the command.
            return {"phase": data["phase"]}
        if kind == "spent":  # Another clone has another agent, which has seen no prompt.
            return {key: value for key, value in data.items() if key != "digest"}
        if kind == "paused":
            return data | {"reason": self._shorten(data["reason"], summarise_after_message)}
        if kind in ("passed", "cleared") and "values" in data:
            values = {
                name: self._shorten(value, summarise_after_message)
                if name.endswith("_complaint")
                else value
                for name, value in data["values"].items()
                if value != ""
            }
            return data | {"values": values}
        if kind == "submitted" and data["answer"]:
            return data | {"answer": self._answer(data["answer"], workflow, data["phase"])}
        return data

    def _refusal(self, refusal: EventData) -> EventData:
        """A proof's message says what its output shows."""
        output = "" if refusal["gate"] == "prove" else summarise(refusal["output"], self._redact)
        unset = [key for key in ("path", "remedy", "targets") if not refusal.get(key)]
        return {key: refusal[key] for key in refusal if key not in unset} | {"output": output}

    def _answer(self, answer: EventData, workflow: Workflow, id: str) -> EventData:
        phase = workflow.phase(id)
        if phase.run and not phase.output:
            short = self._shorten(answer["output"], _step_output)
            return {"output": short} | ({} if short == answer["output"] else {OUTPUT_OMITTED: True})
        if phase.action and (cut := actions.named(phase.action).for_record):
            kept: EventData = cut(answer, self._redact.mask_every_value)
            for full, short in zip(strings_in(answer), strings_in(kept), strict=True):
                self._add_replacement(full, short)
            return kept
        used = (actions.named(each.action) for each in workflow.phases if each.action)
        if phase.performer == "agent" and any(action.is_local for action in used):
            return {name: map_strings(value, actions.omitted) for name, value in answer.items()}
        return answer

    def _shorten(self, full: str, shorten: Callable[[str, Redactor], str]) -> str:
        self._add_replacement(full, short := shorten(full, self._redact))
        return short

    def _add_replacement(self, full: str, short: str) -> None:
        if short != full and ("\n" in full or len(full) >= _SHORTEST_REPLACED):
            self.replacements[full] = short

    def _map_texts(
        self, data: EventData, change: Callable[[str], str], exempt_keys: list[str] | None = None
    ) -> EventData:
        """Apply `change` to the texts of an event.

        The local form passes `exempt_keys`. Without them, findings also get their references.
        """

        def visit(value: Any, key: str) -> Any:
            if exempt_keys and key in exempt_keys:
                return value
            if isinstance(value, list):
                return [visit(item, key) for item in value]
            if isinstance(value, dict):
                # Only there are the keys commands rather than field names.
                if key == "awaited":
                    return {change(c): list(map(hash_parameters, value[c])) for c in value}
                return {name: visit(item, name) for name, item in value.items()}
            if not isinstance(value, str) or (key in _CHOICES and value.isalpha()):
                return value
            changed = change(value)
            return changed if changed == value or not self._is_path(value) else value

        plain: EventData = map_strings(data, str)
        rest = {key: value for key, value in plain.items() if key not in _IDS.split()}
        changed: EventData = visit(rest if exempt_keys else self._with_references(rest), "")
        return plain | changed

    def _is_path(self, text: str) -> bool:
        return "\0" not in text and os.path.lexists(f"{self._root}/{text}")

    def _with_references(self, value: Any) -> Any:
        if isinstance(value, list):
            return list(map(self._with_references, value))
        if not isinstance(value, dict):
            return value
        if isinstance(value.get("file_path"), str) and value.keys() >= {"title", "severity"}:
            return self._finding(value)
        return {key: self._with_references(item) for key, item in value.items()}

    def _finding(self, finding: EventData) -> EventData:
        path, mask = finding["file_path"], self._redact.mask
        # First, since output that has references in it would not be recognised.
        if described := self.replacements.get(finding.get("description") or ""):
            finding = finding | {"description": described}
        literals = literals_to_mask(finding, read_source(self._root, path))
        texts = f"{finding['title']}\n{finding.get('description')}"
        for value in literals:
            if unusual_words(value) or value in texts:
                self.replacements[value] = reference(value)
        quoted = literals_in(finding.get("current_code") or "", path)
        literals |= {
            value for value in quoted if value in self.replacements or mask(value) != value
        }
        kept = finding | {
            key: with_references(text, literals)
            for key, text in finding.items()
            if isinstance(text, str) and key not in ("id", "file_path", "category", *_CHOICES)
        }
        # A title may have been cut in the middle of one.
        kept["title"] = KnownValues(literals).mask(kept["title"])
        if (fix := kept.get("suggested_fix")) and self.text(fix) != fix:
            del kept["suggested_fix"]  # It would write a mask into the code.
        return kept


def read_source(root: Path, path: str) -> str:
    """The text of the file that a finding is about, or nothing if it is gone."""
    try:
        file = (root / path).resolve()
        is_there = file.is_relative_to(root) and file.is_file()
        return readers.decode(readers.read_file_prefix(file, readers.MAX_BYTES)) if is_there else ""
    except (OSError, ValueError):
        return ""


def private_files_among(
    changed: Iterable[str], now: Snapshot, state: RunState, relatives: Sequence[RunState]
) -> list[str]:
    """The changed files that records must not name. `relatives` are the parent and children."""
    if state.headless and state.tree:  # Nobody else writes to its work tree.
        return [path for path in changed if path in state.private_files and path not in now.files]
    named = {
        path
        for each in (state, *relatives)
        if each.tree
        for path in each.trees[each.tree].files.keys() - each.private_files
    }
    changed = set(changed)
    private = (changed & now.untracked) - named
    if state.tree and state.at("open") and not state.is_halted:
        old = private & state.trees[state.first_tree].files.keys()
        new = private.difference(old, *(each.private_files for each in (state, *relatives)))
        private -= likely_work(new) | likely_work(filter(is_code, old))
        private -= _asked_for(private - old, state)
    return sorted(private | (changed & state.private_files) - now.files.keys())


def files_on_adoption(
    now: Snapshot, state: RunState, new: Set[str], *, is_same_tree: bool, is_cloned: bool
) -> EventData:
    """The files in this checkout that count as older than the run, for the `adopted` event.

    They are this user's own, or private files that have been committed since. Without this, the
    open phase would be refused for them. `new` are the files that the base lacks. `is_same_tree`
    says that the last recorded files are all here, and `is_cloned` that the whole log is committed.
    """
    unknown = set(new) - state.trees[state.tree].files.keys()
    untracked = unknown & now.untracked
    # This may be work that wfm has not seen yet, which is for the gates to judge.
    work = likely_work(unknown) | {p for p in unknown if is_code(p) or bears_on_tests(p)}
    found = untracked if is_cloned else untracked - work
    if state.partial_trees:
        found = found | (unknown if is_same_tree else unknown - work)
    has_later = any(tree != state.first_tree for tree in state.partial_trees)
    for freeze in state.freezes.values() if has_later or not is_same_tree else ():
        if not freeze.of_tests:
            found = found - set(matching(found, freeze.patterns, freeze.exceptions))
    return {
        "files": {path: now.files[path] for path in sorted(found)},
        "work": sorted(found - untracked) if has_later else [],
        "unnamed": sorted(found | untracked),
    }


def omit_file_names(
    kind: str, data: EventData, state: RunState, relatives: Iterable[RunState]
) -> EventData:
    """Remove the names of private files from an event's data."""
    if kind == "littered":
        return {"paths": []}
    if kind == "adopted":
        return {key: data[key] for key in data if key not in ("files", "work", "unnamed")}
    if kind in ("tree", "rebased"):
        private = set(data.get("unnamed", ()))
        files = {path: entry for path, entry in data["files"].items() if path not in private}
        rest = {key: value for key, value in data.items() if key != "unnamed"}
        return rest | {"files": files} | ({"left_out": len(private)} if private else {})
    if not (names := _names(state, relatives)):
        return data
    keys = set(_MAY_NAME)
    if kind == "began":
        keys = {"request", "inputs", "relay"}
    elif kind == "submitted" and state.workflow.phase(data["phase"]).performer != "agent":
        keys.add("answer")
    elif kind == "refused":
        refusals = [r | {"path": None} if r.get("path") in names else r for r in data["refusals"]]
        data = data | {"refusals": refusals}
    masked: EventData = _NameMask(names, keys).value(data)
    return masked


def _step_output(output: str, redact: Redactor) -> str:
    """Shorten a `run:` phase's output. No excerpt is kept, as it could pass for the whole."""
    if "\n" not in output:
        return mask_line(output, redact)
    return f"[{count(len(output.splitlines()), 'line')}, kept on the machine that ran the command]"


def _asked_for(paths: Set[str], state: RunState) -> set[str]:
    """The paths that the request, the workflow or an agent's answer has named already."""
    texts: list[Any] = [gate.file for phase in state.workflow.phases for gate in phase.gates]
    for phase in state.workflow.phases:
        if phase.performer == "agent":
            texts += [state.values.get(phase.id), state.phases[phase.id].submitted]
    if not state.config.parent:
        texts += [
            state.config.inputs,
            [word.strip("`'\",.;:()") for word in state.config.request.split()],
        ]
    return {text.removeprefix("./") for text in strings_in(texts)} & paths


def _names(state: RunState, relatives: Iterable[RunState]) -> set[str]:
    names = state.private_files.union(*(each.private_files for each in relatives))
    return names - _asked_for(names, state) if names else names


class _NameMask:
    """Replaces file names, in a time that depends on the text and not on the number of names."""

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
        """Consecutive names get one placeholder, so a long list does not make a long text."""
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
