"""Folds records, branches and pull requests into where each proposal stands. It does no I/O."""

import contextlib
import dataclasses
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Literal

from wfm import symlinks, user_dirs
from wfm.config import Config
from wfm.errors import InputError
from wfm.files import load_state, save_state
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
    """A proposal's branch, and what was last heard of its pull request."""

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
    """All that is known of one problem."""

    entries: list[ProposalRecord]
    """Oldest first."""
    pull: ProposalBranch | None = None

    @property
    def problem(self) -> str:
        return self.entries[0].problem

    @cached_property
    def decision(self) -> ProposalRecord | None:
        """An amendment that was made outweighs a refusal, and a refusal a delay."""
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
        """The one that others have seen, or else the first that it was given."""
        if self.decision and self.decision.step != "deferred":
            return self.decision.id
        return self.pull.id if self.pull else self.entries[0].id

    @property
    def name(self) -> str:
        """Its own, even if another clone has given its id to another proposal."""
        return f"{self.id}-{self.problem}"

    @cached_property
    def case(self) -> ProposalContent:
        evidence = {each.run: each for entry in self.entries for each in entry.case.evidence}
        latest = (self.decision if self.applied else None) or self.entries[-1]
        occurrences = max(len(evidence), *(entry.case.occurrences for entry in self.entries))
        return latest.case.model_copy(
            update={"evidence": list(evidence.values()), "occurrences": occurrences}
        )

    @property
    def workflow(self) -> str:
        return self.case.change.workflow

    @property
    def applied(self) -> AppliedAmendment | None:
        return self.decision.applied if self.decision else None

    @property
    def url(self) -> str | None:
        told = (source.url for source in (self.pull, self.decision) if source)
        return next(filter(None, told), None)

    def entry(self, **facts: object) -> ProposalRecord:
        own = {"id": self.id, "problem": self.problem, "case": self.case}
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

    def matters(self) -> list[ProposalState]:
        """Folded again only if a record or a pull request has come or gone."""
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
        return sorted(found, key=lambda matter: (len(matter.id), matter.name))

    def labels(self) -> dict[str, str]:
        """What to call each problem's proposal: its id, unless another has that too."""
        matters = self.matters()
        uses = Counter(matter.id for matter in matters)
        return {m.problem: m.id if uses[m.id] == 1 else m.name for m in matters}

    def clashes(self) -> list[str]:
        sharing = defaultdict(list)
        for matter in self.matters():
            sharing[matter.id].append(matter.name)
        return [
            f"{id} was given to {len(names)} proposals in different clones: "
            f"they are now {' and '.join(names)}"
            for id, names in sharing.items()
            if names[1:]
        ]

    def find(self, typed: str) -> ProposalState:
        """By its id, its name, or the id that another clone gave it."""
        wanted, matters = typed.strip().upper(), self.matters()
        found = [m for m in matters if wanted in (m.id, m.name.upper())]
        found = found or [m for m in matters if any(e.id == wanted for e in m.entries)]
        if len(found) > 1:
            raise InputError(
                f"{wanted} was given to {len(found)} proposals in different clones",
                f"name one: {' or '.join(matter.name for matter in found)}",
            )
        if not found:
            hint = (
                did_you_mean(wanted, self.labels().values())
                if matters
                else "`wfm learn` raises them"
            )
            raise InputError(
                f'no proposal is "{typed}"', hint, detail="\n".join(self.warnings) or None
            )
        return found[0]

    def id_for(self, problem: str, year: int) -> str:
        """The one that the problem has somewhere, or else the first after all that are in use."""
        given = self.elsewhere | {each: pull.id for each, pull in self.pulls.items()}
        if problem in given:
            return given[problem]
        return _next_id([*given.values(), *(entry.id for entry in self.entries)], year)

    def public_id(self, matter: ProposalState) -> str:
        """For its pull request. It gives way to a proposal whose id others have seen already."""
        shown = {pull.problem: pull.id for pull in self.pulls.values()}
        shown |= {each.problem: each.id for each in self.matters() if each.is_decided}
        if matter.problem in shown or matter.id not in shown.values():
            return matter.id
        ids = [*shown.values(), *self.elsewhere.values(), *(entry.id for entry in self.entries)]
        return _next_id(ids, int(matter.id[3:7]))

    def revert_of(self, matter: ProposalState) -> ProposalState | None:
        key = revert_key(matter)
        return next((each for each in self.matters() if each.case.key == key), None)


def revert_key(matter: ProposalState) -> str:
    return f"revert/{matter.problem}"


def _next_id(ids: Iterable[str], year: int) -> str:
    numbers = [int(id[8:]) for id in ids if id.startswith(f"WA-{year}-")]
    return f"WA-{year}-{max(numbers, default=0) + 1:03}"


# MERGED learning.proposals.shelf: Reads the docket from the checkout, from every other branch, and
# from the forge's last answer.


def read_store(checkout: Repo) -> ProposalStore:
    docket = ProposalStore()
    own = symlinks.regular_files(checkout.root, PROPOSALS_PATH, "WA-*.json")
    untracked = set(untracked_under(checkout.root, PROPOSALS_PATH)) if own else set()
    for file in own:
        path = f"{PROPOSALS_PATH}/{file.name}"
        if entry := _decode(file.read_bytes(), path, docket):
            docket.uncommitted |= {path: entry} if path in untracked else {}
            if path not in untracked or _took_effect(checkout.root, entry):
                docket.entries.append(entry)
    _read_branches(checkout, docket, {file.name for file in own})
    with contextlib.suppress(TypeError):
        docket.pulls |= {
            key: ProposalBranch(**pull) for key, pull in load_state(_cache_file(checkout)).items()
        }
    return docket


@contextlib.contextmanager
def edit_store(checkout: Repo) -> Iterator[ProposalStore]:
    (folder := symlinks.writable(checkout.root, PROPOSALS_PATH)).mkdir(parents=True, exist_ok=True)
    with lock_directory(folder):
        yield read_store(checkout)


def add_record(checkout: Repo, docket: ProposalStore, entry: ProposalRecord) -> None:
    """It takes the place of any record of the same step that git has not been given yet."""
    path = entry.save(checkout.root)
    for other, old in list(docket.uncommitted.items()):
        if (old.problem, old.step) == (entry.problem, entry.step):
            (checkout.root / other).unlink(missing_ok=True)
            del docket.uncommitted[other]
            docket.entries = [each for each in docket.entries if each is not old]
    docket.uncommitted[path] = entry
    docket.entries.append(entry)


def cache_pulls(checkout: Repo, docket: ProposalStore) -> None:
    """So that a listing needs no network. The forge is asked again before anything is opened."""
    heard = {key: dataclasses.asdict(pull) for key, pull in docket.pulls.items() if pull.url}
    save_state(_cache_file(checkout), heard)


def default_branch(checkout: Repo) -> str | None:
    with contextlib.suppress(InputError):  # Broken settings do not hide what was decided.
        if stated := Config.load(checkout.root).default_branch:
            return dataclasses.replace(checkout, stated_default=stated).default_branch
    return checkout.default_branch


def _cache_file(checkout: Repo) -> Path:
    return user_dirs.cache_directory(checkout.common_dir) / "proposal-pulls.json"


def _took_effect(root: Path, entry: ProposalRecord) -> bool:
    """An approval is recorded first, and happens at the instant that its file is replaced."""
    if entry.step != "approved" or not entry.applied:
        return True
    file = root / entry.applied.path
    return file.is_file() and f"{entry.id}-{entry.problem}".encode() in file.read_bytes()


def _read_branches(checkout: Repo, docket: ProposalStore, seen: set[str]) -> None:
    """The default branch's records all count. Of another's, only a rejection does."""
    tips = [(ref.id, ref.branch) for ref in refs.branches(checkout.root)]
    for named in filter(None, (BRANCH.fullmatch(branch) for _, branch in tips)):
        docket.pulls[named[2]] = ProposalBranch(named[1], named[2])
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
        if entry := _decode(contents.get(blob, b""), f"{PROPOSALS_PATH}/{name}", docket):
            docket.elsewhere.setdefault(entry.problem, entry.id)
            docket.entries += [entry] if is_default or entry.step == "rejected" else []


def _decode(data: bytes, path: str, docket: ProposalStore) -> ProposalRecord | None:
    try:
        return ProposalRecord.decode(data, path)
    except InputError as error:
        is_newer = isinstance(error, NewerFormatError)
        docket.warnings.append(f"{error.message}; {error.hint if is_newer else 'it is left out'}")
        return None
