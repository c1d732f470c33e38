"""Tells an agent's hooks which edits the gates are going to refuse."""

import contextlib
import json
import re
from collections.abc import Iterable

from wfm.checks.test_files import TEST_SETTINGS
from wfm.engine.checking.gates.unchanged import patterns_of
from wfm.engine.deciding.scope import Scope
from wfm.engine.run import Run
from wfm.errors import InputError
from wfm.git import objects
from wfm.git.snapshot import GONE
from wfm.globs import as_regexes, matching
from wfm.store import guards
from wfm.store.guards import Rule
from wfm.workflows.model import Phase


def publish(run: Run) -> None:
    if run.state.ending:
        (run.folder / guards.FILE).unlink(missing_ok=True)
        return
    # Of phases that are open at once, a hook cannot tell which one an edit is for.
    open_now = run.state.awaiting_agent()
    found = rules(run, open_now[0] if len(open_now) == 1 else None)
    run.writer.write(guards.FILE, json.dumps(found).encode())


def rules(run: Run, phase: Phase | None) -> list[Rule]:
    state, found = run.state, []
    allowed = as_regexes([*state.allowed, *(f"/{path}" for path in state.pin.unwatched)])
    for (owner, _), freeze in state.freezes.items():
        spared = [*allowed, *as_regexes(freeze.exceptions)]
        if freeze.of_tests:
            # Only the gate can tell a new fixture from a change to what the old tests do.
            frozen = _exactly(_present(run, freeze.tree, freeze.patterns))
            settings = as_regexes(TEST_SETTINGS)
            why = f"was frozen when {owner} passed; put new tests in a new file"
            found.append(Rule([*frozen, *settings], spared, why))
        else:
            found.append(Rule(as_regexes(freeze.patterns), spared, "is protected"))
    for patterns, exceptions in unchanged(run, phase) if phase else ():
        why = f"may not change in the phase {phase and phase.id}"
        spared = [*allowed, *as_regexes(exceptions)]
        found.append(Rule(as_regexes(patterns), spared, why, is_for_phase=True))
    return found


def unchanged(run: Run, phase: Phase) -> list[tuple[list[str], list[str]]]:
    """The paths that `phase` must leave alone, each with its exceptions."""
    scope, found = Scope(run.state, phase), []
    for gate in phase.gates if not run.state.mending else ():
        # One that depends on the answer cannot be known yet.
        with contextlib.suppress(InputError):
            if gate.unchanged and not gate.into and scope.holds(gate.when):
                patterns = patterns_of(scope, gate)
                exceptions = scope.paths(gate.exceptions)
                found += [(patterns, exceptions)] if exceptions or not gate.exceptions else []
    return found


def _present(run: Run, tree: str, patterns: list[str]) -> list[str]:
    base, files = run.state.pin.base, run.state.trees[tree].files
    committed = objects.files_at(run.root, base) if base else {}
    return matching((path for path in {*committed, *files} if files.get(path) != GONE), patterns)


def _exactly(paths: list[str]) -> Iterable[str]:
    return [f"(?:{'|'.join(map(re.escape, sorted(paths)))})$"] if paths else []
