"""The rules of `wfm check`: damaged memory files, secrets, and changed or malformed records."""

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
from wfm.paths import CONFIG_PATH, CONTRACT_PATH, OUTCOMES_FILE, affects_grading, core_name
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
    def from_contract(cls, found: "ContractViolation") -> "Violation":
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
    """The violations of rules other than the workflow contract."""
    grading: "Grading | None" = None

    @property
    def grades(self) -> list["Grade"]:
        return self.grading.grades if self.grading else []

    @property
    def violations(self) -> list[Violation]:
        return [
            *self.others,
            *map(Violation.from_contract, self.grading.counted if self.grading else ()),
        ]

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
    bank: Bank,
    *,
    staged: bool = False,
    base: str | None = None,
    names: Sequence[str] = (),
    stale: bool = False,
) -> Inspection:
    """With `staged` or `base`, only added contract violations and stale notes count.

    `names` selects workflows.
    """
    content = CheckedFiles.from_index(bank) if staged else CheckedFiles.from_work_tree(bank)
    rules = (
        _damaged_notes,
        _lost_core_files,
        _lost_index,
        _secrets,
        _rewritten_records,
        _malformed_files,
    )
    others = sorted({violation for rule in rules for violation in rule(content)})
    others += _stale_notes(bank, staged, base) if stale else ()
    if staged and base is None and not names and not any(map(affects_grading, content.changed)):
        return Inspection(others)
    return _with_grades(bank.checkout, others, staged, base, names)


def mask_work_tree(bank: Bank) -> list[str]:
    """Mask the secrets in wfm's files in the work tree, and return the changed paths."""
    with summaries.locked(bank):
        content = CheckedFiles.from_work_tree(bank)
        candidates = {p: d for p, d in content.files.items() if may_hold_secrets(bank, p)}
        masked = _mask_files(candidates, env_secrets(bank.root))
        changed = {p: data for p, data in masked.items() if data != candidates[p]}
        for path, data in changed.items():
            if bank.owns(path):
                bank.write(path, data)
            else:
                write_atomically(bank.root / path, data)
        if bank.written and bank.index in bank.files:
            summaries.refresh(bank, written=set(bank.written))
    return sorted(changed)


def _with_grades(
    repo: Repo,
    others: list[Violation],
    staged: bool,
    base: str | None,
    names: Sequence[str],
) -> Inspection:
    # These are slow to import, and most commits touch no workflow.
    from wfm.maintenance import check_contract
    from wfm.workflows.catalog import Catalog
    from wfm.workflows.contract import grading

    bases = check_contract.base_commits(repo, staged=staged, base=base)
    try:
        catalog = grading.staged_catalog(repo) if staged else Catalog(repo.root)
        found = check_contract.grade_workflows(catalog, repo, bases)
    except InputError as error:  # Nothing can be graded until the settings or contract is fixed.
        path = CONTRACT_PATH if error.message.startswith(CONTRACT_PATH) else CONFIG_PATH
        return Inspection(sorted({*others, _violation(path, error)}))
    return (
        Inspection([], check_contract.select_workflows(found, names))
        if names
        else Inspection(others, found)
    )


def _stale_notes(bank: Bank, staged: bool, base: str | None) -> Iterator[Violation]:
    from wfm.maintenance import check_contract
    from wfm.memory.staleness import stale

    bases = check_contract.base_commits(bank.checkout, staged=staged, base=base)
    if bases is None and (problem := stale.why_unchecked(bank)):
        raise InputError(problem, "repair that file, or fetch the history that this clone lacks")
    found = (
        stale.find_stale(bank) if bases is None else stale.added_since(bank, bases, staged=staged)
    )
    for each in found:
        message = f'line {each.line}: {each.describe_with_commit()}: "{each.sentence}"'
        yield Violation(each.path, mask_secrets(message.encode(errors="replace")).decode())


def _damaged_notes(content: CheckedFiles) -> Iterator[Violation]:
    for path in filter(content.bank.owns, content.selected):
        data = content.files[path]
        if limit := exceeded_limit(data):
            yield Violation(path, f"is {limit}; split it, or move it out of the bank")
        elif damage := markers.find_damage(data):
            yield Violation(path, _DAMAGE[damage].format(path=path))
        else:
            try:
                markers.require_readable(data, path)
                markers.read_header(decode(data), path)
            except InputError as error:
                yield _violation(path, error)


def _lost_core_files(content: CheckedFiles) -> Iterator[Violation]:
    """Report deleted core files. Moving one, or removing the whole bank, is deliberate."""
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
    candidates = [path for path in content.selected if may_hold_secrets(content.bank, path)]
    known = detect.env_secrets(content.bank.root) if candidates else None
    for path in candidates:
        for line in detect.secret_lines(content.files[path], known):
            yield Violation(path, f"line {line} holds a secret; `wfm check --fix` masks it")


def _rewritten_records(content: CheckedFiles) -> Iterator[Violation]:
    records = [p for p in content.selected if p in content.changed and _was_record(content, p)]
    if not records:
        return
    # Masking a secret is the only change allowed in a record.
    without_secrets = _mask_files(content.committed, detect.env_secrets(content.bank.root))
    for path in records:
        allowed = (content.committed[path], without_secrets[path])
        if with_lf(content.files[path]) not in map(with_lf, allowed):
            undo = f"put what is new in a new file, and run `git checkout HEAD -- {path}`"
            yield Violation(path, f"is a record, which never changes once committed; {undo}")


def _malformed_files(content: CheckedFiles) -> Iterator[Violation]:
    for path in content.selected:
        try:
            _validate_file(path, content.files[path])
        except InputError as error:
            yield _violation(path, error)
    logs = {run_folder(p): p for p in content.selected if is_segment(p)}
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
        header = markers.read_header(decode(content.committed[path]), path)
    except InputError:  # Repairing a damaged header must be possible.
        return False
    return header.get("kind") in _RECORD_KINDS


def _violation(path: str, error: InputError) -> Violation:
    """Convert an error: drop its leading path, and mask any secret that it quotes."""
    message = re.sub(rf"^{re.escape(path)}:(?=\d)", "line ", error.message)
    text = "; ".join(filter(None, [message.removeprefix(f"{path}: "), error.hint]))
    return Violation(path, detect.mask_secrets(text.encode(errors="replace")).decode())


def _validate_file(path: str, data: bytes) -> None:
    """Raise `InputError` if the file is not in the format that its name implies."""
    if path == CONFIG_PATH:
        Config.parse(data)
    elif is_findings(path):
        _validate_findings(path, data)
    elif path.endswith(".json") and run_folder(path):
        _validate_record(path, data)


def _validate_log(folder: str, files: Mapping[str, bytes]) -> None:
    read_events(files, folder)
    for name, data in files.items():
        # A kill may truncate the last line, but a segment needs at least one complete line.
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
    from wfm.findings.outcomes import Outcomes
    from wfm.findings.records import FAILURES, Failures

    name = path.rpartition("/")[2]
    if name in (FAILURES, OUTCOMES_FILE):
        (Failures.decode if name == FAILURES else Outcomes.require_valid)(data, path)
        return
    require_readable_json(data, path)
    try:
        json.loads(data)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path}: broken JSON ({error})", "restore it, or delete it") from None


def _mask_files(files: Mapping[str, bytes], known: KnownValues) -> dict[str, bytes]:
    """Mask secrets. That changes an event's hash, so the log's hash chain is rebuilt."""
    result = {path: mask_secrets(data, known) for path, data in files.items()}
    runs = _group_by_run(files)
    for folder in filter(None, {run_folder(p) for p in files if result[p] != files[p]}):
        segments = [f"{folder}/{name}" for name in runs[folder] if is_segment(name)]
        for old, new in _new_digests(folder, runs[folder], known):
            for path in segments:
                result[path] = result[path].replace(old.encode(), new.encode())
    return result


def _group_by_run(files: Mapping[str, bytes]) -> dict[str, dict[str, bytes]]:
    """Map each run folder to its files, by name."""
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
        masked = Event.decode(mask_secrets(event.encode(), known), folder)
        masked = masked._replace(previous=pairs[-1][1] if pairs else None)
        pairs.append((event.digest(), masked.digest()))
    return pairs
