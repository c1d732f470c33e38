"""The rules of `wfm check`."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from wfm.errors import InputError
from wfm.events.checking import formats, secrets
from wfm.events.checking.content import Content, may_hold_secrets, run_folder
from wfm.events.checking.masking import by_run, masked_files
from wfm.git.checkout import Checkout
from wfm.layout import CONFIG_PATH, CONTRACT_PATH, bears_on_grades
from wfm.memory import markup
from wfm.memory.bank import Bank, excess
from wfm.store.bank_location import core_name
from wfm.store.inputs import decode
from wfm.wording import with_lf

if TYPE_CHECKING:
    from wfm.contracts.gaps import Gap, Grade
    from wfm.events.checking.grades import Grading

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
    def of(cls, gap: "Gap") -> "Violation":
        return cls(gap.file, f"line {gap.line}: {gap.message}; {gap.hint} [{gap.id}]")

    def describe(self) -> str:
        line, rest = re.findall(r"(?s)^(?:line (\d+): )?(.*)", self.message)[0]
        return f"{self.path}:{line}: {rest}" if line else f"{self.path}: {self.message}"

    @property
    def line(self) -> int:
        return int(stated[1]) if (stated := re.match(r"line (\d+)", self.message)) else 1


@dataclass(frozen=True)
class Inspection:
    others: list[Violation]
    """Those that are no gaps."""
    grading: "Grading | None" = None

    @property
    def grades(self) -> list["Grade"]:
        return self.grading.grades if self.grading else []

    @property
    def violations(self) -> list[Violation]:
        return [*self.others, *map(Violation.of, self.grading.counted if self.grading else ())]

    def healed(self, after: Sequence["Grade"]) -> "Inspection":
        """With these grades in place of the same workflows' own."""
        if not self.grading:
            return self
        from wfm.events.checking import grades

        return Inspection(self.others, grades.updated(self.grading, after))

    def as_sarif(self) -> dict[str, Any]:
        import wfm
        from wfm.contracts import mending, reports

        found = self.grading
        mends = mending.mends(found.catalog, found.grades) if found else []
        others = ((each.path, each.line, each.message) for each in self.others)
        return reports.as_sarif(found.counted if found else [], mends, others, wfm.__version__)


def check(bank: Bank, *, staged: bool = False, base: str | None = None) -> list[Violation]:
    return inspect(bank, staged=staged, base=base).violations


def inspect(
    bank: Bank, *, staged: bool = False, base: str | None = None, names: Sequence[str] = ()
) -> Inspection:
    """With `staged` or `base`, only added gaps are violations. `names` limits it to workflows."""
    content = Content.staged(bank) if staged else Content.of_work_tree(bank)
    rules = (
        _damaged_notes,
        _lost_core_files,
        _lost_index,
        _secrets,
        _rewritten_records,
        _malformed_files,
    )
    others = sorted({violation for rule in rules for violation in rule(content)})
    if staged and base is None and not names and not any(map(bears_on_grades, content.changed)):
        return Inspection(others)
    return _with_grades(bank.checkout, others, staged, base, names)


def _with_grades(
    checkout: Checkout,
    others: list[Violation],
    staged: bool,
    base: str | None,
    names: Sequence[str],
) -> Inspection:
    # These are slow to import, and most commits touch no workflow.
    from wfm.contracts import revisions
    from wfm.events.checking import grades
    from wfm.workflows.catalog import Catalog

    bases = grades.bases(checkout, staged=staged, base=base)
    try:
        catalog = revisions.staged(checkout) if staged else Catalog(checkout.root)
        found = grades.graded(catalog, checkout, bases)
    except (
        InputError
    ) as error:  # Nothing can be graded until the settings or the contract is mended.
        path = CONTRACT_PATH if error.message.startswith(CONTRACT_PATH) else CONFIG_PATH
        return Inspection(sorted({*others, _violation(path, error)}))
    return Inspection([], grades.only(found, names)) if names else Inspection(others, found)


def _damaged_notes(content: Content) -> Iterator[Violation]:
    for path in filter(content.bank.owns, content.judged):
        data = content.files[path]
        if too := excess(data):
            yield Violation(path, f"is {too}; split it, or move it out of the bank")
        elif damage := markup.damage(data):
            yield Violation(path, _DAMAGE[damage].format(path=path))
        else:
            try:
                markup.require_readable(data, path)
                markup.header(decode(data), path)
            except InputError as error:
                yield _violation(path, error)


def _lost_core_files(content: Content) -> Iterator[Violation]:
    """Removing the whole bank is a decision, and so is moving or renaming a core file."""
    if not any(map(content.bank.owns, content.present)):
        return
    kept = {None, *map(core_name, content.present)}
    for path in filter(content.bank.owns, content.changed):
        if core_name(path) not in kept:
            restore = f"`wfm memory restore {path}` brings it back"
            yield Violation(path, f"is a core file of the bank, and is deleted; {restore}")


def _lost_index(content: Content) -> Iterator[Violation]:
    path = content.bank.index
    had_checksums = path in content.changed and markup.block(content.committed.get(path, b""))
    stays = any(map(content.bank.owns, content.present))
    if had_checksums and stays and not markup.block(content.files.get(path, b"")):
        yield Violation(path, f"has lost its checksums; `git checkout HEAD -- {path}` has them")


def _secrets(content: Content) -> Iterator[Violation]:
    holders = [path for path in content.judged if may_hold_secrets(content.bank, path)]
    known = secrets.env_secrets(content.bank.root) if holders else None
    for path in holders:
        for line in secrets.secret_lines(content.files[path], known):
            yield Violation(path, f"line {line} holds a secret; `wfm check --fix` masks it")


def _rewritten_records(content: Content) -> Iterator[Violation]:
    records = [p for p in content.judged if p in content.changed and _was_record(content, p)]
    if not records:
        return
    # Taking a secret out is the one change that a record allows.
    without_secrets = masked_files(content.committed, secrets.env_secrets(content.bank.root))
    for path in records:
        allowed = (content.committed[path], without_secrets[path])
        if with_lf(content.files[path]) not in map(with_lf, allowed):
            undo = f"put what is new in a new file, and run `git checkout HEAD -- {path}`"
            yield Violation(path, f"is a record, which never changes once committed; {undo}")


def _malformed_files(content: Content) -> Iterator[Violation]:
    for path in content.judged:
        try:
            formats.validate_file(path, content.files[path])
        except InputError as error:
            yield _violation(path, error)
    logs = {run_folder(p): p for p in content.judged if p.rpartition("/")[2].startswith("events-")}
    for folder, files in by_run(content.files).items():
        try:
            if folder in logs:
                formats.validate_log(folder, files)
        except InputError as error:
            named = (name for name in files if error.message.startswith(f"{folder}/{name}:"))
            yield _violation(next((f"{folder}/{name}" for name in named), logs[folder]), error)


def _was_record(content: Content, path: str) -> bool:
    if path not in content.committed:
        return False
    if not content.bank.owns(path):
        return bool(run_folder(path))
    try:
        facts = markup.header(decode(content.committed[path]), path)
    except InputError:  # Mending a damaged header must be possible.
        return False
    return facts.get("kind") in _RECORD_KINDS


def _violation(path: str, error: InputError) -> Violation:
    """An error starts with its place, and may quote what it could not read."""
    message = re.sub(rf"^{re.escape(path)}:(?=\d)", "line ", error.message)
    text = "; ".join(filter(None, [message.removeprefix(f"{path}: "), error.hint]))
    return Violation(path, secrets.masked(text.encode(errors="replace")).decode())
