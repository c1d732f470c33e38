"""`wfm check --fix`: masks the secrets in the work tree's files."""

from collections.abc import Mapping

from wfm.errors import InputError
from wfm.events.checking.content import Content, may_hold_secrets, run_folder
from wfm.events.checking.secrets import env_secrets, masked
from wfm.memory import summaries
from wfm.memory.bank import Bank
from wfm.store.files import write_atomically
from wfm.store.known_values import KnownValues
from wfm.store.runs import Event, read_events


def mask_work_tree(bank: Bank) -> list[str]:
    """Returns the files that it changed."""
    with summaries.locked(bank):
        content = Content.of_work_tree(bank)
        holders = {p: d for p, d in content.files.items() if may_hold_secrets(bank, p)}
        clean = masked_files(holders, env_secrets(bank.root))
        changed = {p: data for p, data in clean.items() if data != holders[p]}
        for path, data in changed.items():
            if bank.owns(path):
                bank.write(path, data)
            else:
                write_atomically(bank.root / path, data)
        if bank.written and bank.index in bank.files:
            summaries.refresh(bank, written=set(bank.written))
    return sorted(changed)


def masked_files(files: Mapping[str, bytes], known: KnownValues) -> dict[str, bytes]:
    """Masking an event changes its hash, so the events after it are linked up again."""
    result = {path: masked(data, known) for path, data in files.items()}
    runs = by_run(files)
    for folder in filter(None, {run_folder(p) for p in files if result[p] != files[p]}):
        segments = [f"{folder}/{name}" for name in runs[folder] if name.startswith("events-")]
        for old, new in _new_digests(folder, runs[folder], known):
            for path in segments:
                result[path] = result[path].replace(old.encode(), new.encode())
    return result


def by_run(files: Mapping[str, bytes]) -> dict[str, dict[str, bytes]]:
    """Each run's folder, with its files by their names."""
    runs: dict[str, dict[str, bytes]] = {}
    for path, data in files.items():
        if folder := run_folder(path):
            runs.setdefault(folder, {})[path.rpartition("/")[2]] = data
    return runs


def _new_digests(
    folder: str, files: Mapping[str, bytes], known: KnownValues
) -> list[tuple[str, str]]:
    try:
        events = read_events(files, folder)
    except InputError:  # The check reports it.
        return []
    pairs: list[tuple[str, str]] = []
    for event in events:
        clean = Event.decode(masked(event.encode(indent=None), known), folder)
        clean.previous = pairs[-1][1] if pairs else None
        pairs.append((event.digest(), clean.digest()))
    return pairs
