"""The paths that a run may not change in any phase: protected files, frozen tests and scripts.

The gates enforce this, and the rules are published for agents' hooks. Renamed files are followed.
"""

import contextlib
import json
import os
import re
import shlex
from collections.abc import Iterable, Iterator
from dataclasses import asdict, replace
from typing import Literal, NamedTuple

from wfm.checks import ignored_tests, scripts
from wfm.checks.test_files import can_affect_tests, is_settings, settings_patterns
from wfm.engine.gates.base import GateContext
from wfm.engine.gates.files import patterns_of
from wfm.engine.state.model import Freeze, Refusal
from wfm.engine.state.monitor import Signal
from wfm.engine.state.variables import Scope, strings_in
from wfm.engine.workflow_run import WorkflowRun
from wfm.errors import InputError
from wfm.git import objects
from wfm.git.renames import renamed_since
from wfm.git.snapshot import GONE
from wfm.globs import as_regexes, matching
from wfm.languages import parsable_language
from wfm.paths import LOCAL
from wfm.readers import is_readable
from wfm.runs import protected_paths
from wfm.runs.protected_paths import PathRule
from wfm.text import join_first, short_hash
from wfm.workflows.model import Phase

_SHOWN = 10
_MAX_COPY = 2**20
_NOT_KEPT = b"\0"
_PATH = re.compile(r"[\w.@+-]{1,100}(?:/[\w.@+-]{1,100}){0,20}\.\w{1,10}\b")


class _Edited(NamedTuple):
    original: bytes | None
    edits: str
    advice: str
    """How to undo them."""


def violations(context: GateContext) -> list[Refusal]:
    return [*_frozen_violations(context), *_script_violations(context)][:_SHOWN]


def save_copies(run: WorkflowRun, freeze: Freeze) -> None:
    """Save the frozen files, since git has no copy of an uncommitted test to restore."""
    run.write_local(_ignored_name(freeze), ignored_tests.serialize(run.root))
    files = run.state.trees[freeze.tree].files
    frozen = set(matching(files, freeze.patterns))
    for path in (path for path in files if path in frozen or can_affect_tests(path)):
        file = run.root / path
        if is_readable(file) and not file.is_symlink() and file.stat().st_size < _MAX_COPY:
            data = file.read_bytes()
            if path in frozen or can_affect_tests(path, data):
                run.writer.write(_copy_name(files[path]), data)


def publish_rules(run: WorkflowRun) -> None:
    """Write the rules that tell an agent's hooks which edits the gates would refuse."""
    if run.state.ending:
        (run.folder / protected_paths.RULES_FILE).unlink(missing_ok=True)
        return
    # If several phases are open, a hook cannot tell which one an edit is for.
    open_now = run.state.awaiting_agent()
    found = rules(run, open_now[0] if len(open_now) == 1 else None)
    run.writer.write(protected_paths.RULES_FILE, json.dumps(found).encode())


def rules(run: WorkflowRun, phase: Phase | None) -> list[PathRule]:
    state, found = run.state, []
    allowed = as_regexes([*state.allowed, *(f"/{path}" for path in state.config.unwatched)])
    for (owner, _), freeze in state.freezes.items():
        exempt = [*allowed, *as_regexes(freeze.exceptions)]
        if freeze.of_tests:
            # Only the gate can tell a new fixture from a change to what the old tests do.
            paths = set(_existing_paths(run, freeze.tree, freeze.patterns))
            frozen = _exact_regex(paths - _repairable(run, owner, freeze))
            settings = as_regexes(settings_patterns())
            why = f"was frozen when {owner} passed; put new tests in a new file"
            found.append(PathRule([*frozen, *settings], exempt, why))
        else:
            found.append(PathRule(as_regexes(freeze.patterns), exempt, "is protected"))
    for patterns, exceptions in unchanged_patterns(run, phase) if phase else ():
        why = f"may not change in the phase {phase and phase.id}"
        exempt = [*allowed, *as_regexes(exceptions)]
        found.append(PathRule(as_regexes(patterns), exempt, why, is_for_phase=True))
    return found


def unchanged_patterns(run: WorkflowRun, phase: Phase) -> list[tuple[list[str], list[str]]]:
    """The patterns that `phase` must leave unchanged, each with its exceptions."""
    scope, found = Scope(run.state, phase), []
    for gate in phase.gates if not run.state.failed_recheck else ():
        # A gate that depends on the answer cannot be evaluated yet.
        with contextlib.suppress(InputError):
            if gate.unchanged and not gate.into and scope.holds(gate.when):
                patterns = patterns_of(scope, gate)
                exceptions = scope.paths(gate.exceptions)
                found += [(patterns, exceptions)] if exceptions or not gate.exceptions else []
    return found


def follow_renames(run: WorkflowRun) -> None:
    """Record the renames of files that the run refers to."""
    state = run.state
    if not state.config.base:
        return
    texts = [state.config.request, state.config.inputs[state.config.workflow], state.values]
    texts += [state.config.relay.model_dump()]
    texts += [[finding["file_path"] for finding in state.ledger.active]]
    named = {path.removeprefix("./") for text in strings_in(texts) for path in _paths(text)}
    present = {path: state.renames.get(path, path) for path in named if ".." not in path}
    missing = [p for p, now in present.items() if not os.path.lexists(run.root / now)]
    for path, move in sorted(renamed_since(run.checkout, state.config.base, missing).items()):
        run.record("renamed", old=present[path], new=move.new_path, commit=move.commit)
        if move.commit and not run.has_own_work_tree:
            _ask_if_refused(run, present[path], move.new_path)


def _frozen_violations(context: GateContext) -> Iterator[Refusal]:
    run = context.run
    for (phase, gate), freeze in list(run.state.freezes.items()):
        edited, ignored = _edited_files(run, freeze)
        repairable = _repairable(run, phase, freeze) - ignored
        tried = {p: e.original for p, e in edited.items() if p in repairable and e.original}
        objections = _check_repairs(run, phase, gate, tried) if tried else {}
        for path, (original, edits, advice) in edited.items():
            if path in tried and path not in objections:
                continue
            why = "is protected, and has changed"
            if freeze.of_tests:
                why = f"was frozen when {phase} passed, and has been edited ({edits})"
                why += f": {objections[path]}" if objections.get(path) else ""
            remedy: Literal["delete", "restore"] = "delete" if original is None else "restore"
            # Only a file of the tree can be put back from git.
            tree_path = None if path in ignored else path
            advice = "wfm has put it back" if run.state.headless and tree_path else advice
            message = f"{path} {why}; {advice}. {_allow_hint(path)}"
            yield Refusal("protected", message, path=tree_path, remedy=remedy, targets=[path])


def _edited_files(run: WorkflowRun, freeze: Freeze) -> tuple[dict[str, _Edited], set[str]]:
    """The files that break a freeze, and which of them git ignores."""
    exempt, entries = (
        [*freeze.exceptions, *run.state.allowed],
        run.state.trees[run.state.tree].files,
    )
    in_tree, ignored = run.state.changed_since(freeze.tree), _ignored_changes(run, freeze)
    changed = matching(sorted({*in_tree, *ignored}), ["*"], exempt)
    named, found = set(matching(changed, freeze.patterns)), {}
    for path in changed:
        if path not in named and not (freeze.of_tests and can_affect_tests(path)):
            continue
        if path in freeze.repaired and freeze.repaired[path] in (entries.get(path), run.state.tree):
            continue
        original, advice = _original(run, freeze, path)
        if (copy := ignored.get(path)) is not None:
            original, advice = copy, _offer_copy(run, path, copy)
        edits = freeze.of_tests and _test_edits(run, freeze, path, original, is_test=path in named)
        if path not in named and original is not None:
            advice = f"undo that part, or {advice}"
        if edits or not freeze.of_tests:
            found[path] = _Edited(original, edits or "", advice)
    return found, set(ignored)


def _repairable(run: WorkflowRun, phase: str, freeze: Freeze) -> set[str]:
    """The files in which `phase` wrote tests that wfm can read and run by name."""
    state = run.state
    if not (freeze.of_tests and any(state.awaited_tests.get(phase, {}).values())):
        return set()
    changed = state.trees[freeze.tree].changed_since(state.trees[state.phases[phase].first_start])
    return {path for path in changed if parsable_language(path) and not is_settings(path)}


def _check_repairs(
    run: WorkflowRun, phase: str, gate: int, frozen: dict[str, bytes]
) -> dict[str, str]:
    """Record the repairs among these files, and return the objections to the others."""
    from wfm.engine.gates import repairs  # Slow to import.

    repaired, objections = repairs.judge(run, phase, frozen)
    if repaired:
        freeze = run.state.freezes[phase, gate]
        freeze = replace(freeze, repaired=freeze.repaired | repaired)
        run.record("froze", phase=phase, gate=gate, freeze=asdict(freeze), paths=sorted(repaired))
    return objections


def _ignored_changes(run: WorkflowRun, freeze: Freeze) -> dict[str, bytes | None]:
    """Changes to ignored tests. In another clone, they count from the run's adoption."""
    if not freeze.of_tests:
        return {}
    kept = run.folder / LOCAL / _ignored_name(freeze)
    since = kept if kept.exists() else kept.with_name(ignored_tests.AT_START)
    files = run.state.trees[run.state.tree].files
    return ignored_tests.changed_since(run.root, since, {p for p in files if files[p] != GONE})


def _ignored_name(freeze: Freeze) -> str:
    return f"ignored-tests-{freeze.tree[:12]}.json"


def _offer_copy(run: WorkflowRun, path: str, data: bytes) -> str:
    run.writer.write(name := _copy_name(short_hash(ascii(data), 12)), data)
    return _restore_from(run, name, path)


def _restore_from(run: WorkflowRun, name: str, path: str) -> str:
    return f"restore it: `cp {(run.folder / name).relative_to(run.root)} {shlex.quote(path)}`"


def _script_violations(context: GateContext) -> Iterator[Refusal]:
    state = context.run.state
    # A script may itself be the test. It is pinned again once it has been seen to fail.
    if (
        any(gate.fails for gate in context.phase.gates)
        and not state.phases[context.phase.id].is_done
    ):
        return
    for part, pinned in state.harness.items():
        path, _, target = part.partition("#")
        if scripts.digest(context.run.root, part) != pinned and not matching([path], state.allowed):
            what = f"the part of {path} for `{target}`" if target else path
            message = f"{what} decides what the checks do, is pinned, and has changed"
            message = f"{message}; undo that. {_allow_hint(path)}"
            yield Refusal("protected", message, remedy="undo", targets=[path])


def _original(run: WorkflowRun, freeze: Freeze, path: str) -> tuple[bytes | None, str]:
    """The file as it was frozen, or `None` if it did not exist, and how to restore that."""
    entry, base = run.state.trees[freeze.tree].files.get(path), run.state.config.base
    if entry is None and base and (data := run.checkout.show(base, path)) is not None:
        source = shlex.quote(f"{base[:12]}:{path}")
        return data, f"restore it: `git show {source} > {shlex.quote(path)}`"
    if entry in (None, GONE):
        return None, "delete it"
    if (run.folder / (name := _copy_name(entry or ""))).is_file():
        return (run.folder / name).read_bytes(), _restore_from(run, name, path)
    blob = (entry or "").rpartition(":")[2]
    if (data := objects.read_blobs(run.root, [blob]).get(blob)) is not None:
        return data, f"restore it: `git show {blob[:12]} > {shlex.quote(path)}`"
    return _NOT_KEPT, "restore it"


def _test_edits(
    run: WorkflowRun, freeze: Freeze, path: str, original: bytes | None, *, is_test: bool
) -> str:
    """Summarise the edits to a frozen test. New tests and fixtures are not edits."""
    from wfm.checks.test_edits import find_edits, summarize  # Slow to import.

    if original == _NOT_KEPT:
        # A source file has a copy only if it had tests.
        return "there is no copy to compare it with" if is_test or is_settings(path) else ""
    file = run.root / path
    edits = find_edits(
        path,
        original,
        file.read_bytes() if is_readable(file) else None,
        is_test=is_test,
        read_old=lambda other: _original(run, freeze, other)[0],
    )
    return summarize(edits)


def _allow_hint(path: str) -> str:
    return f"If it must change, ask the user to run `wfm modify --allow {shlex.quote(path)} WHY`."


def _copy_name(entry: str) -> str:
    return f"{LOCAL}/{re.sub(r'[^0-9a-f]', '', entry.rpartition(':')[2])[:12]}"


def _existing_paths(run: WorkflowRun, tree: str, patterns: list[str]) -> list[str]:
    base, files = run.state.config.base, run.state.trees[tree].files
    committed = objects.files_at(run.root, base) if base else {}
    return matching((path for path in {*committed, *files} if files.get(path) != GONE), patterns)


def _exact_regex(paths: set[str]) -> Iterable[str]:
    return [f"(?:{'|'.join(map(re.escape, sorted(paths)))})$"] if paths else []


def _ask_if_refused(run: WorkflowRun, old: str, new: str) -> None:
    """Stop for a person if a gate would blame the agent for a committed rename."""
    state, now, uncommitted = run.state, run.record_tree(), run.checkout.status()
    for phase in state.awaiting_agent():
        moved = state.changed_since(state.phases[phase.id].start)
        committed = {path: now.files.get(path) for path in moved if path not in uncommitted}
        if any(matching([*{old, new} & {*committed}], *f) for f in unchanged_patterns(run, phase)):
            message = (
                f"{old} is now {new}, and {phase.id} may not change that. Approve to continue with "
                f"the new paths, and to take the commits to {join_first([*committed], 5)} "
                "as not the run's; "
                f"`wfm switch {state.workflow.name}` starts afresh, and `wfm checkpoint` pauses"
            )
            signal = Signal("FILE_MOVED", "blocking", message, f"moved/{new}")
            run.record("signalled", **asdict(signal), theirs=committed)
            return


def _paths(text: str) -> list[str]:
    """The paths in a text. A path with spaces is found only if it is the whole text."""
    may_be_one = len(text) < 200 and text.isprintable() and "." in text[-11:]
    return _PATH.findall(text) + [text] * may_be_one
