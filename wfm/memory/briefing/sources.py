"""The files that feed the briefing, by their role, with their passages and their age."""

import itertools
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

from wfm import cache
from wfm.git import history
from wfm.git.objects import commit_id
from wfm.memory import checksums, markers, scaffold
from wfm.memory.bank import Bank
from wfm.memory.briefing.instructions import Instructions
from wfm.memory.briefing.passages import Passage, split_file
from wfm.memory.documents import MemoryDocument, read_documents
from wfm.memory.notes import superseded
from wfm.memory.project_docs import is_archive
from wfm.memory.staleness.caches import cache_version
from wfm.paths import CORE_FILES
from wfm.readers import decode

OLD_AFTER_COMMITS = 100
_MAX_COUNTED = 1000
_COMMITS = 20
_MAX_SPLIT = 2**18

MEMORY_BANK = re.compile(r"memory[ _-]?bank(?!/)", re.IGNORECASE)
_LOG_OR_SAMPLE = re.compile(
    r"/(?:task-logs|sessions?|errors|journals?|logs?|reflections?|examples?)/|template",
    re.IGNORECASE,
)
# What the tools that make banks write into every one, and placeholders that nobody filled in.
_BOILERPLATE = re.compile(
    r"[\W\d]*(?:this (?:file|document) (?:tracks|records|documents|provides|outlines|describes)"
    r"|initiali[sz]ed memory bank|yyyy-mm-dd|last updated?\W*\d[^\n]{0,60}$|created on\W*\d)"
    r"|[-*+\d. ]*(?:\[[^\]\n]{4,}\]|tbd\W*)$|@\S+$",
    re.IGNORECASE,
)


@dataclass
class Sources:
    bank: Bank
    instructions: Instructions
    passage_bytes: int
    damaged: set[str]

    def __post_init__(self) -> None:
        self.split: dict[str, list[Passage]] = {}
        """The files that have been read, with their passages."""
        self.outdated = superseded(self.bank).keys()
        self.records = {
            d.path for d in read_documents(self.bank, "task", "session", "error", "repair")
        }
        self.notes: dict[str, MemoryDocument] = {
            note.path: note for note in read_documents(self.bank, "note", "decision")
        }
        self.core = {name: self.bank.core_file(name) for name in CORE_FILES}
        self.own_rules = scaffold.rules_file(self.bank)
        self._files = set(self.bank.files)
        self._starter_lines = scaffold.starter_lines(self.bank)

    @cached_property
    def commits_to_bank(self) -> list[history.CommitSummary]:
        """The latest commits that touch the bank.

        In a new bank git would search the whole history for more, so the bank's first commit is
        cached as a lower bound.
        """
        bank, file = self.bank, self.bank.cache / "before-the-bank.json"
        if not bank.files:
            return []
        floor = cache.load(file, key := cache_version(bank)) or []
        found = history.recent_commits(
            bank.checkout, limit=_COMMITS, after=floor, paths=bank.directories
        )
        if len(found) == _COMMITS and floor:
            cache.save(file, key, [])
        elif 0 < len(found) < _COMMITS and not floor:
            cache.save(file, key, [f"{found[-1].id}^"])
        return found

    @cached_property
    def further(self) -> list[str]:
        """The bank's authored files beside the core: uncommitted ones first, then the newest."""
        age = {path: n for n, c in reversed([*enumerate(self.commits_to_bank)]) for path in c.files}
        age |= dict.fromkeys(self.bank.status, -1)
        known = {
            *self.core.values(),
            self.bank.index,
            self.own_rules,
            *self.outdated,
            *self.records,
        }
        written = {path: note.fact("at") for path, note in self.notes.items()}
        newest = sorted(self._files - known, key=lambda p: (written.get(p, ""), p), reverse=True)
        return sorted(newest, key=lambda path: age.get(path, len(self.commits_to_bank)))

    @cached_property
    def current(self) -> list[str]:
        """Those of `further` that are no archive, log, template or guide to memory banks."""
        guides = self.passing(_describes_a_bank)
        return [
            p for p in self.further if p in self.notes or not (p in guides or self._is_aside(p))
        ]

    def passing(self, test: Callable[[str], bool]) -> set[str]:
        """Those of `further` whose text passes `test`. Each file's result is cached by content."""
        file = self.bank.cache / f"briefing-{test.__name__.strip('_')}.json"
        known: dict[str, bool] = cache.load(file, key := cache_version(self.bank)) or {}
        results = {
            d: known[d] if d in known else test(self.text(p)) for p, d in self._digests.items()
        }
        if results != known:
            cache.save(file, key, results)
        return {path for path, digest in self._digests.items() if results[digest]}

    @cached_property
    def _digests(self) -> dict[str, str]:
        readable = (path for path in self.further if path not in self.damaged)
        return {path: cache.digest(self.bank.read(path))[:16] for path in readable}

    def text(self, path: str) -> str:
        """What people and agents wrote in the file, or nothing if it is missing or damaged."""
        if path in self._files:
            is_readable = path not in self.damaged
            return decode(markers.without_block(self.bank.read(path))) if is_readable else ""
        is_doc = path not in self.instructions.general and path in self.bank.project_docs
        return self.bank.text(path) if is_doc else self.instructions.general.get(path, "")

    def passages(self, *paths: str) -> list[Passage]:
        """The passages of these files, without boilerplate."""
        for path in paths:
            if path not in self.split:
                found = self.split_text(self.text(path), path)
                self.split[path] = [p for p in found if not _BOILERPLATE.match(p.text)]
        return [passage for path in paths for passage in self.split[path]]

    def split_text(self, text: str, path: str) -> list[Passage]:
        if len(text) > _MAX_SPLIT:  # People write at the top of a file, or at the bottom.
            start, end = text[: _MAX_SPLIT // 2], text[-_MAX_SPLIT // 2 :]
            text = start.rpartition("\n")[0] + "\n\n" + end[end.find("\n#") + 1 :]
        return split_file(text, path, self.passage_bytes)

    def is_from_template(self, passage: Passage) -> bool:
        """Whether wfm wrote the passage into the rules or the first plan."""
        return any(passage.text in line for line in self._starter_lines)

    def age_warning(self, path: str) -> str:
        """Says how old the file's text is, if many commits have been made since it was written."""
        commit = self._written_in(path) if path in self._files else None
        commits = history.count_since(self.bank.root, commit, _MAX_COUNTED) if commit else 0
        if commits < OLD_AFTER_COMMITS:
            return ""
        number = f"{'at least ' * (commits == _MAX_COUNTED)}{commits:,}"
        return f" (old: written {number} commits ago, so check that it still holds)"

    def _written_in(self, path: str) -> str | None:
        """The commit that gave the file its text, apart from wfm's block, if it is committed."""
        bank, checkout, file = self.bank, self.bank.checkout, self.bank.cache / "written-in.json"
        own = _authored(bank.read(path))

        def has_it(commit: str) -> bool:
            return _authored(checkout.show(commit, path) or b"") == own

        known: dict[str, str] = cache.load(file, key := cache_version(bank)) or {}
        if not checkout.head or (own not in known and not has_it(checkout.head)):
            return None
        if own in known and history.is_ancestor(bank.root, known[own], checkout.head):
            return known[own]
        floor = commit_id(bank.root, f"{checkout.head}~{_MAX_COUNTED}")
        written = floor if floor and has_it(floor) else None
        if not written:
            after = [floor] if floor else []
            edits = history.recent_commits(checkout, limit=_MAX_COUNTED, after=after, paths=[path])
            written = [None, *itertools.takewhile(has_it, (edit.id for edit in edits))][-1]
        if written:
            cache.save(file, key, dict([*known.items()][-_COMMITS:]) | {own: written})
        return written

    def _is_aside(self, path: str) -> bool:
        inside = next(path[len(p) - 1 :] for p in self.bank.location.prefixes if path.startswith(p))
        return is_log_or_sample(inside)


def _describes_a_bank(text: str) -> bool:
    return is_memory_guide(text) or sum(name in text for name in CORE_FILES) > len(CORE_FILES) // 2


def is_memory_guide(text: str) -> bool:
    """Whether the text is mostly about keeping a memory bank, as the tools' stock prompts are."""
    return "emory" in text and len(MEMORY_BANK.findall(text)) > max(4, len(text) / 800)


def is_log_or_sample(path: str) -> bool:
    return is_archive(path) or bool(_LOG_OR_SAMPLE.search(path))


def _authored(data: bytes) -> str:
    return checksums.checksum(b" ".join(markers.without_block(data).split()))
