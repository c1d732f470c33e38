"""What holds in every phase, whatever its gates: frozen paths, and the pinned harness."""

import re
import shlex
from collections.abc import Iterator

from wfm.checks import additions, harness
from wfm.checks.test_files import TEST_SETTINGS
from wfm.engine.checking.gates.trial import Trial
from wfm.engine.deciding.state import Freeze, Refusal
from wfm.engine.run import Run
from wfm.git import objects
from wfm.git.snapshot import GONE
from wfm.globs import matching
from wfm.layout import LOCAL

_SHOWN = 10
_MAX_COPY = 2**20


def violations(trial: Trial) -> list[Refusal]:
    return [*_frozen(trial), *_harness(trial)][:_SHOWN]


def keep_copies(run: Run, freeze: Freeze) -> None:
    """git has no copy of an uncommitted test, and an agent may need it back."""
    files = run.state.trees[freeze.tree].files
    for path in matching(files, freeze.patterns):
        file = run.root / path
        if file.is_file() and not file.is_symlink() and file.stat().st_size < _MAX_COPY:
            run.writer.write(_copy_name(files[path]), file.read_bytes())


def _frozen(trial: Trial) -> Iterator[Refusal]:
    run = trial.run
    for (phase, _), freeze in run.state.freezes.items():
        spared = [*freeze.exceptions, *run.state.allowed]
        for path in matching(run.state.changed_since(freeze.tree), freeze.patterns, spared):
            original, remedy = _original(run, freeze, path)
            why = "is protected, and has changed"
            if freeze.of_tests:
                if not (how := _beyond_adding(run, path, original)):
                    continue
                why = f"was frozen when {phase} passed, and {how}"
            remedy = "wfm has put it back" if run.state.lead else remedy
            message = f"{path} {why}; {remedy}. {_ask(path)}"
            yield Refusal("protected", message, path=path)


def _harness(trial: Trial) -> Iterator[Refusal]:
    state = trial.run.state
    # A script may itself be the test. It is pinned again once it has been seen to fail.
    if any(gate.fails for gate in trial.phase.gates) and not state.phases[trial.phase.id].is_done:
        return
    for part, pinned in state.harness.items():
        path, _, target = part.partition("#")
        if harness.digest(trial.run.root, part) != pinned and not matching([path], state.allowed):
            what = f"the part of {path} for `{target}`" if target else path
            message = f"{what} decides what the checks do, is pinned, and has changed"
            yield Refusal("protected", f"{message}; undo that. {_ask(path)}")


def _original(run: Run, freeze: Freeze, path: str) -> tuple[bytes | None, str]:
    """The file as it was frozen, or `None` if it did not exist; and how to get back to that."""
    entry, base = run.state.trees[freeze.tree].files.get(path), run.state.pin.base
    if entry is None and base and (data := run.checkout.show(base, path)) is not None:
        source = shlex.quote(f"{base[:12]}:{path}")
        return data, f"restore it: `git show {source} > {shlex.quote(path)}`"
    if entry in (None, GONE):
        return None, "delete it"
    if (copy := run.folder / _copy_name(entry or "")).is_file():
        kept = copy.relative_to(run.root)
        return copy.read_bytes(), f"restore it: `cp {kept} {shlex.quote(path)}`"
    blob = (entry or "").rpartition(":")[2]
    if (data := objects.read_blobs(run.root, [blob]).get(blob)) is not None:
        return data, f"restore it: `git show {blob[:12]} > {shlex.quote(path)}`"
    return b"\0", "restore it"


def _beyond_adding(run: Run, path: str, original: bytes | None) -> str | None:
    """More tests are welcome, and so are fixtures."""
    file = run.root / path
    if not file.is_file():
        return "it is gone"
    if file.name == "conftest.py":  # Even a new one may not hold what would act on old tests.
        return additions.objection(path, original or b"\n", file.read_bytes())
    if matching([path], TEST_SETTINGS):
        return "it sets the test runner up"
    return additions.objection(path, original or b"", file.read_bytes())


def _ask(path: str) -> str:
    return f"If it must change, ask the user to run `wfm modify --allow {shlex.quote(path)} WHY`."


def _copy_name(entry: str) -> str:
    return f"{LOCAL}/{re.sub(r'[^0-9a-f]', '', entry.rpartition(':')[2])[:12]}"
