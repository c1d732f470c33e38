"""The proposal store: the records of all branches, and the last known pull requests."""

import contextlib
import dataclasses
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Literal

from wfm import cache, symlinks, user_dirs
from wfm.config import Config
from wfm.errors import InputError
from wfm.git import objects, refs
from wfm.git.repo import Repo
from wfm.git.untracked import untracked_under
from wfm.learning.proposals.records import (
    ID_PATTERN,
    PROBLEM_PATTERN,
    PROPOSALS_PATH,
    AppliedAmendment,
    ProposalContent,
    ProposalRecord,
)
from wfm.locks import lock_directory
from wfm.text import did_you_mean
from wfm.version import NewerFormatError

ProposalStatus = Literal["pending", "deferred", "approved", "rejected"]
BRANCH = re.compile(rf"wfm/({ID_PATTERN})-({PROBLEM_PATTERN})")


@dataclass(frozen=True)
class ProposalBranch:
    """A proposal's branch, and the last known state of its pull request."""

    id: str
    problem: str
    state: Literal["open", "merged", "closed"] = "open"
    url: str | None = None
    workflow: str | None = None

    @property
    def name(self) -> str:
        return f"{self.id}-{self.problem}"

    @property
    def branch(self) -> str:
        return f"wfm/{self.name}"


@dataclass(frozen=True)
class ProposalState:
    """The records and the branch of one problem's proposal."""

    entries: list[ProposalRecord]
    """Oldest first."""
    pull: ProposalBranch | None = None

    @property
    def problem(self) -> str:
        return self.entries[0].problem

    @cached_property
    def decision(self) -> ProposalRecord | None:
        """The record that counts: an approval overrides a rejection, which overrides a deferral."""
        steps = ("approved", "merged", "rejected", "deferred")
        return next((e for step in steps for e in self.entries if e.step == step), None)

    @property
    def status(self) -> ProposalStatus:
        step, state = self.decision and self.decision.step, self.pull and self.pull.state
        if step in ("approved", "merged") or state == "merged":
            return "approved"
        if step == "rejected" or state == "closed":
            return "rejected"
        return "deferred" if step else "pending"

    @property
    def is_decided(self) -> bool:
        return self.status in ("approved", "rejected")

    @property
    def id(self) -> str:
        """The published id, or else the first that it was given."""
        if self.decision and self.decision.step != "deferred":
            return self.decision.id
        return self.pull.id if self.pull else self.entries[0].id

    @property
    def name(self) -> str:
        """A name that is unique even if another clone has given the id to another proposal."""
        return f"{self.id}-{self.problem}"

    @cached_property
    def content(self) -> ProposalContent:
        evidence = {each.run: each for entry in self.entries for each in entry.case.evidence}
        latest = (self.decision if self.applied else None) or self.entries[-1]
        occurrences = max(len(evidence), *(entry.case.occurrences for entry in self.entries))
        return latest.case.model_copy(
            update={"evidence": list(evidence.values()), "occurrences": occurrences}
        )

    @property
    def workflow(self) -> str:
        return self.content.change.workflow

    @property
    def applied(self) -> AppliedAmendment | None:
        return self.decision.applied if self.decision else None

    @property
    def url(self) -> str | None:
        urls = (source.url for source in (self.pull, self.decision) if source)
        return next(filter(None, urls), None)

    def entry(self, **facts: object) -> ProposalRecord:
        own = {"id": self.id, "problem": self.problem, "case": self.content}
        return ProposalRecord.model_validate(own | facts)


@dataclass
class ProposalStore:
    entries: list[ProposalRecord] = field(default_factory=list)
    pulls: dict[str, ProposalBranch] = field(default_factory=dict)
    """By problem."""
    elsewhere: dict[str, str] = field(default_factory=dict)
    """The id of each problem that another branch has a record of."""
    uncommitted: dict[str, ProposalRecord] = field(default_factory=dict)
    """By path."""
    warnings: list[str] = field(default_factory=list)
    _folded: tuple[list[ProposalRecord | ProposalBranch], list[ProposalState]] = field(
        default=([], []), repr=False
    )

    def states(self) -> list[ProposalState]:
        """The state of every proposal. It is cached until a record or a branch changes."""
        sources: list[ProposalRecord | ProposalBranch] = [*self.entries, *self.pulls.values()]
        if sources != self._folded[0]:
            self._folded = sources, self._fold()
        return self._folded[1]

    def _fold(self) -> list[ProposalState]:
        grouped = defaultdict(list)
        for entry in sorted(self.entries, key=lambda entry: (entry.at, entry.id)):
            grouped[entry.problem].append(entry)
        found = (
            ProposalState(entries, self.pulls.get(problem)) for problem, entries in grouped.items()
        )
        return sorted(found, key=lambda state: (len(state.id), state.name))

    def labels(self) -> dict[str, str]:
        """The name to show for each problem: the proposal's id, unless another has that too."""
        states = self.states()
        uses = Counter(state.id for state in states)
        return {m.problem: m.id if uses[m.id] == 1 else m.name for m in states}

    def id_clashes(self) -> list[str]:
        sharing = defaultdict(list)
        for state in self.states():
            sharing[state.id].append(state.name)
        return [
            f"{id} was given to {len(names)} proposals in different clones: "
            f"they are now {' and '.join(names)}"
            for id, names in sharing.items()
            if names[1:]
        ]

    def find(self, typed: str) -> ProposalState:
        """Find a proposal by its id, its name, or the id that another clone gave it."""
        wanted, states = typed.strip().upper(), self.states()
        found = [m for m in states if wanted in (m.id, m.name.upper())]
        found = found or [m for m in states if any(e.id == wanted for e in m.entries)]
        if len(found) > 1:
            raise InputError(
                f"{wanted} was given to {len(found)} proposals in different clones",
                f"name one: {' or '.join(state.name for state in found)}",
            )
        if not found:
            hint = (
                did_you_mean(wanted, self.labels().values())
                if states
                else "`wfm learn` creates them"
            )
            raise InputError(
                f'there is no proposal "{typed}"', hint, detail="\n".join(self.warnings) or None
            )
        return found[0]

    def id_for(self, problem: str, year: int) -> str:
        """The id that the problem has on any branch, or else the next free one."""
        given = self.elsewhere | {each: pull.id for each, pull in self.pulls.items()}
        if problem in given:
            return given[problem]
        return _next_id([*given.values(), *(entry.id for entry in self.entries)], year)

    def public_id(self, state: ProposalState) -> str:
        """The id for a pull request: a new one if another proposal has published the same."""
        shown = {pull.problem: pull.id for pull in self.pulls.values()}
        shown |= {each.problem: each.id for each in self.states() if each.is_decided}
        if state.problem in shown or state.id not in shown.values():
            return state.id
        ids = [*shown.values(), *self.elsewhere.values(), *(entry.id for entry in self.entries)]
        return _next_id(ids, int(state.id[3:7]))

    def revert_of(self, state: ProposalState) -> ProposalState | None:
        key = revert_key(state)
        return next((each for each in self.states() if each.content.key == key), None)


def revert_key(state: ProposalState) -> str:
    return f"revert/{state.problem}"


def read_store(checkout: Repo) -> ProposalStore:
    store = ProposalStore()
    own = symlinks.regular_files(checkout.root, PROPOSALS_PATH, "WA-*.json")
    untracked = set(untracked_under(checkout.root, PROPOSALS_PATH)) if own else set()
    for file in own:
        path = f"{PROPOSALS_PATH}/{file.name}"
        if entry := _decode(file.read_bytes(), path, store):
            store.uncommitted |= {path: entry} if path in untracked else {}
            if path not in untracked or _took_effect(checkout.root, entry):
                store.entries.append(entry)
    _read_branches(checkout, store, {file.name for file in own})
    cached = cache.load(_cache_file(checkout), None) or {}
    with contextlib.suppress(TypeError):
        store.pulls |= {key: ProposalBranch(**pull) for key, pull in cached.items()}
    return store


@contextlib.contextmanager
def edit_store(checkout: Repo) -> Iterator[ProposalStore]:
    (folder := symlinks.writable(checkout.root, PROPOSALS_PATH)).mkdir(parents=True, exist_ok=True)
    with lock_directory(folder):
        yield read_store(checkout)


def add_record(checkout: Repo, store: ProposalStore, entry: ProposalRecord) -> None:
    """Save a record. It replaces any uncommitted record of the same step."""
    path = entry.save(checkout.root)
    for other, old in list(store.uncommitted.items()):
        if (old.problem, old.step) == (entry.problem, entry.step):
            (checkout.root / other).unlink(missing_ok=True)
            del store.uncommitted[other]
            store.entries = [each for each in store.entries if each is not old]
    store.uncommitted[path] = entry
    store.entries.append(entry)


def cache_pulls(checkout: Repo, store: ProposalStore) -> None:
    """Cache the pull requests' states, so that a listing needs no network."""
    pulls = {key: dataclasses.asdict(pull) for key, pull in store.pulls.items() if pull.url}
    cache.save(_cache_file(checkout), None, pulls)


def default_branch(checkout: Repo) -> str | None:
    with contextlib.suppress(InputError):  # Broken settings do not hide what was decided.
        if stated := Config.load(checkout.root).default_branch:
            return dataclasses.replace(checkout, stated_default=stated).default_branch
    return checkout.default_branch


def _next_id(ids: Iterable[str], year: int) -> str:
    numbers = [int(id[8:]) for id in ids if id.startswith(f"WA-{year}-")]
    return f"WA-{year}-{max(numbers, default=0) + 1:03}"


def _cache_file(checkout: Repo) -> Path:
    return user_dirs.cache_directory(checkout.common_dir) / "proposal-pulls.json"


def _took_effect(root: Path, entry: ProposalRecord) -> bool:
    """Whether an approval's file was written. The record is saved first."""
    if entry.step != "approved" or not entry.applied:
        return True
    file = root / entry.applied.path
    data = file.read_bytes() if file.is_file() else None
    return entry.applied.is_made_in(data, f"{entry.id}-{entry.problem}")


def _read_branches(checkout: Repo, store: ProposalStore, seen: set[str]) -> None:
    """Add other branches' records: all of the default branch's, and only rejections of the rest."""
    tips = [(ref.id, ref.branch) for ref in refs.branches(checkout.root)]
    for named in filter(None, (BRANCH.fullmatch(branch) for _, branch in tips)):
        store.pulls[named[2]] = ProposalBranch(named[1], named[2])
    folders = objects.look_up(checkout.root, ((commit, PROPOSALS_PATH) for commit, _ in tips))
    trees: dict[str, bool] = {}
    default = default_branch(checkout) if folders else None
    for commit, branch in tips:
        if (folder := folders.get((commit, PROPOSALS_PATH))) and folder.is_directory:
            trees[folder.id] = trees.get(folder.id) or branch == default
    records: dict[str, tuple[str, bool]] = {}
    for tree in sorted(trees, key=trees.__getitem__):
        for name, blob in objects.files_at(checkout.root, tree).items():
            if name.startswith("WA-") and name.endswith(".json") and name not in seen:
                records[name] = blob, trees[tree]
    contents = objects.read_blobs(checkout.root, {blob for blob, _ in records.values()})
    for name, (blob, is_default) in sorted(records.items()):
        if entry := _decode(contents.get(blob, b""), f"{PROPOSALS_PATH}/{name}", store):
            store.elsewhere.setdefault(entry.problem, entry.id)
            store.entries += [entry] if is_default or entry.step == "rejected" else []


def _decode(data: bytes, path: str, store: ProposalStore) -> ProposalRecord | None:
    try:
        return ProposalRecord.decode(data, path)
    except InputError as error:
        is_newer = isinstance(error, NewerFormatError)
        store.warnings.append(f"{error.message}; {error.hint if is_newer else 'it is left out'}")
        return None
