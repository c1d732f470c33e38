"""The rules of `wfm check`."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from wfm.config import Config
from wfm.errors import InputError
from wfm.files import write_atomically
from wfm.git.repo import Repo
from wfm.maintenance.check_files import CheckedFiles, is_findings, may_hold_secrets, run_folder
from wfm.memory import markers, summaries
from wfm.memory.bank import Bank, exceeded_limit
from wfm.paths import CONFIG_PATH, CONTRACT_PATH, affects_grading, core_name
from wfm.readers import decode
from wfm.redaction import detect
from wfm.redaction.detect import env_secrets, mask_secrets
from wfm.redaction.redact import KnownValues
from wfm.runs.log import Event, is_segment, read_events
from wfm.text import with_lf
from wfm.version import require_readable_json

if TYPE_CHECKING:
    from wfm.maintenance.check_contract import Grading
    from wfm.workflows.contract.violations import ContractViolation, Grade


# MERGED events.checking.formats: Whether a file is what its name says. Each function raises
# `InputError` if it is not.


def _validate_file(path: str, data: bytes) -> None:
    if path == CONFIG_PATH:
        Config.parse(data)
    elif is_findings(path):
        _validate_findings(path, data)
    elif path.endswith(".json") and run_folder(path):
        _validate_record(path, data)


def _validate_log(folder: str, files: Mapping[str, bytes]) -> None:
    read_events(files, folder)
    for name, data in files.items():
        # A kill may cut the last line short, but a log without one whole line records nothing.
        if is_segment(name) and b"\n" not in data.lstrip():
            raise InputError(f"{folder}/{name}: holds no event", "restore it, or delete it")


def _validate_findings(path: str, data: bytes) -> None:
    from wfm.findings.model import Unread
    from wfm.findings.sources import Source, read

    left_out = read(Source(path, data)).malformed
    if malformed := [entry for entry in left_out if not isinstance(entry, Unread)]:
        more = f" (and {len(malformed) - 1} more)" if malformed[1:] else ""
        raise InputError(f"{malformed[0].place}: {malformed[0].problem}{more}")


def _validate_record(path: str, data: bytes) -> None:
    from wfm.findings.records import FAILURES, OUTCOMES, Failures, Outcomes

    name = path.rpartition("/")[2]
    if name in (FAILURES, OUTCOMES):
        (Failures if name == FAILURES else Outcomes).decode(data, path)
        return
    require_readable_json(data, path)
    try:
        json.loads(data)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path}: broken JSON ({error})", "restore it, or delete it") from None


# MERGED events.checking.masking: `wfm check --fix`: masks the secrets in the work tree's files.


def mask_work_tree(bank: Bank) -> list[str]:
    """Returns the files that it changed."""
    with summaries.locked(bank):
        content = CheckedFiles.of_work_tree(bank)
        holders = {p: d for p, d in content.files.items() if may_hold_secrets(bank, p)}
        clean = _mask_files(holders, env_secrets(bank.root))
        changed = {p: data for p, data in clean.items() if data != holders[p]}
        for path, data in changed.items():
            if bank.owns(path):
                bank.write(path, data)
            else:
                write_atomically(bank.root / path, data)
        if bank.written and bank.index in bank.files:
            summaries.refresh(bank, written=set(bank.written))
    return sorted(changed)


def _mask_files(files: Mapping[str, bytes], known: KnownValues) -> dict[str, bytes]:
    """Masking an event changes its hash, so the events after it are linked up again."""
    result = {path: mask_secrets(data, known) for path, data in files.items()}
    runs = _group_by_run(files)
    for folder in filter(None, {run_folder(p) for p in files if result[p] != files[p]}):
        segments = [f"{folder}/{name}" for name in runs[folder] if is_segment(name)]
        for old, new in _new_digests(folder, runs[folder], known):
            for path in segments:
                result[path] = result[path].replace(old.encode(), new.encode())
    return result


def _group_by_run(files: Mapping[str, bytes]) -> dict[str, dict[str, bytes]]:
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
        clean = Event.decode(mask_secrets(event.encode(), known), folder)
        clean = clean._replace(previous=pairs[-1][1] if pairs else None)
        pairs.append((event.digest(), clean.digest()))
    return pairs


_RECORD_KINDS = ("error", "session", "repair")
_DAMAGE = {
    "emptied": "is empty; `wfm memory restore {path}` brings it back, or delete it",
    "binary": "has NUL bytes, as UTF-16 has; save it as UTF-8",
    "conflict": "has conflict markers; resolve the conflict",
}


@dataclass(frozen=True, order=True)
class Violation:
    path: str
    message: str

    @classmethod
    def of(cls, found: "ContractViolation") -> "Violation":
        return cls(found.file, f"line {found.line}: {found.message}; {found.hint} [{found.id}]")

    def describe(self) -> str:
        line, rest = re.findall(r"(?s)^(?:line (\d+): )?(.*)", self.message)[0]
        return f"{self.path}:{line}: {rest}" if line else f"{self.path}: {self.message}"

    @property
    def line(self) -> int:
        return int(stated[1]) if (stated := re.match(r"line (\d+)", self.message)) else 1


@dataclass(frozen=True)
class Inspection:
    others: list[Violation]
    """The violations that are not of the workflow contract."""
    grading: "Grading | None" = None

    @property
    def grades(self) -> list["Grade"]:
        return self.grading.grades if self.grading else []

    @property
    def violations(self) -> list[Violation]:
        return [*self.others, *map(Violation.of, self.grading.counted if self.grading else ())]

    def with_grades(self, after: Sequence["Grade"]) -> "Inspection":
        """A copy in which these grades replace those of the same workflows."""
        if not self.grading:
            return self
        from wfm.maintenance import check_contract

        return Inspection(self.others, check_contract.replace_grades(self.grading, after))

    def as_sarif(self) -> dict[str, Any]:
        import wfm
        from wfm.workflows.contract import fixes, reports

        found = self.grading
        file_fixes = fixes.find_fixes(found.catalog, found.grades) if found else []
        others = ((each.path, each.line, each.message) for each in self.others)
        return reports.as_sarif(found.counted if found else [], file_fixes, others, wfm.__version__)


def check(bank: Bank, *, staged: bool = False, base: str | None = None) -> list[Violation]:
    return inspect(bank, staged=staged, base=base).violations


def inspect(
    bank: Bank, *, staged: bool = False, base: str | None = None, names: Sequence[str] = ()
) -> Inspection:
    """With `staged` or `base`, only added contract violations count. `names` selects workflows."""
    content = CheckedFiles.staged(bank) if staged else CheckedFiles.of_work_tree(bank)
    rules = (
        _damaged_notes,
        _lost_core_files,
        _lost_index,
        _secrets,
        _rewritten_records,
        _malformed_files,
    )
    others = sorted({violation for rule in rules for violation in rule(content)})
    if staged and base is None and not names and not any(map(affects_grading, content.changed)):
        return Inspection(others)
    return _with_grades(bank.checkout, others, staged, base, names)


def _with_grades(
    checkout: Repo,
    others: list[Violation],
    staged: bool,
    base: str | None,
    names: Sequence[str],
) -> Inspection:
    # These are slow to import, and most commits touch no workflow.
    from wfm.maintenance import check_contract
    from wfm.workflows.catalog import Catalog
    from wfm.workflows.contract import grading

    bases = check_contract.base_commits(checkout, staged=staged, base=base)
    try:
        catalog = grading.staged_catalog(checkout) if staged else Catalog(checkout.root)
        found = check_contract.grade_workflows(catalog, checkout, bases)
    except (
        InputError
    ) as error:  # Nothing can be graded until the settings or the contract is mended.
        path = CONTRACT_PATH if error.message.startswith(CONTRACT_PATH) else CONFIG_PATH
        return Inspection(sorted({*others, _violation(path, error)}))
    return (
        Inspection([], check_contract.select_workflows(found, names))
        if names
        else Inspection(others, found)
    )


def _damaged_notes(content: CheckedFiles) -> Iterator[Violation]:
    for path in filter(content.bank.owns, content.judged):
        data = content.files[path]
        if too := exceeded_limit(data):
            yield Violation(path, f"is {too}; split it, or move it out of the bank")
        elif damage := markers.find_damage(data):
            yield Violation(path, _DAMAGE[damage].format(path=path))
        else:
            try:
                markers.require_readable(data, path)
                markers.read_header(decode(data), path)
            except InputError as error:
                yield _violation(path, error)


def _lost_core_files(content: CheckedFiles) -> Iterator[Violation]:
    """Removing the whole bank is a decision, and so is moving or renaming a core file."""
    if not any(map(content.bank.owns, content.present)):
        return
    kept = {None, *map(core_name, content.present)}
    for path in filter(content.bank.owns, content.changed):
        if core_name(path) not in kept:
            restore = f"`wfm memory restore {path}` brings it back"
            yield Violation(path, f"is a core file of the bank, and is deleted; {restore}")


def _lost_index(content: CheckedFiles) -> Iterator[Violation]:
    path = content.bank.index
    had_checksums = path in content.changed and markers.find_block(content.committed.get(path, b""))
    stays = any(map(content.bank.owns, content.present))
    if had_checksums and stays and not markers.find_block(content.files.get(path, b"")):
        yield Violation(path, f"has lost its checksums; `git checkout HEAD -- {path}` has them")


def _secrets(content: CheckedFiles) -> Iterator[Violation]:
    holders = [path for path in content.judged if may_hold_secrets(content.bank, path)]
    known = detect.env_secrets(content.bank.root) if holders else None
    for path in holders:
        for line in detect.secret_lines(content.files[path], known):
            yield Violation(path, f"line {line} holds a secret; `wfm check --fix` masks it")


def _rewritten_records(content: CheckedFiles) -> Iterator[Violation]:
    records = [p for p in content.judged if p in content.changed and _was_record(content, p)]
    if not records:
        return
    # Taking a secret out is the one change that a record allows.
    without_secrets = _mask_files(content.committed, detect.env_secrets(content.bank.root))
    for path in records:
        allowed = (content.committed[path], without_secrets[path])
        if with_lf(content.files[path]) not in map(with_lf, allowed):
            undo = f"put what is new in a new file, and run `git checkout HEAD -- {path}`"
            yield Violation(path, f"is a record, which never changes once committed; {undo}")


def _malformed_files(content: CheckedFiles) -> Iterator[Violation]:
    for path in content.judged:
        try:
            _validate_file(path, content.files[path])
        except InputError as error:
            yield _violation(path, error)
    logs = {run_folder(p): p for p in content.judged if is_segment(p)}
    for folder, files in _group_by_run(content.files).items():
        try:
            if folder in logs:
                _validate_log(folder, files)
        except InputError as error:
            named = (name for name in files if error.message.startswith(f"{folder}/{name}:"))
            yield _violation(next((f"{folder}/{name}" for name in named), logs[folder]), error)


def _was_record(content: CheckedFiles, path: str) -> bool:
    if path not in content.committed:
        return False
    if not content.bank.owns(path):
        return bool(run_folder(path))
    try:
        facts = markers.read_header(decode(content.committed[path]), path)
    except InputError:  # Mending a damaged header must be possible.
        return False
    return facts.get("kind") in _RECORD_KINDS


def _violation(path: str, error: InputError) -> Violation:
    """An error starts with its place, and may quote what it could not read."""
    message = re.sub(rf"^{re.escape(path)}:(?=\d)", "line ", error.message)
    text = "; ".join(filter(None, [message.removeprefix(f"{path}: "), error.hint]))
    return Violation(path, detect.mask_secrets(text.encode(errors="replace")).decode())
