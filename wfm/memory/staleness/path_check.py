"""Checks the cited paths: whether each exists, and if not, whether it is wrong or only prose."""

import posixpath
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cached_property

from wfm import symlinks
from wfm.git import objects
from wfm.git.renames import Renames
from wfm.git.untracked import ignored_among, is_generated
from wfm.links import PathIndex, is_inside, join_path
from wfm.memory.project_docs import is_instruction_file
from wfm.memory.staleness.checks import Context, Fault, Loss
from wfm.memory.staleness.dating import Claim
from wfm.memory.staleness.mentions import Mention, is_file_name, is_made_up
from wfm.memory.staleness.passages import Tense
from wfm.memory.staleness.repo_state import RepoState, directories_of

_MAX_PATH_BYTES = 255
"""A file system may refuse to look for a longer one."""
_CONVENTIONAL = re.compile(r"(?:main|index|mod|lib|app|conftest|__\w+__)\.\w+")
"""With no folder, such a name is as likely to be general advice as one file of this project."""
_MEANT_TO_BE_EMPTY = re.compile(r"(?:^|/)(?:__init__\.py|py\.typed|\.[^/]*)$")


def find_path(now: RepoState, claim: Claim) -> list[str]:
    """The file or directory that a claim names, or else all whose paths end in it."""
    exact = [path for path in _places(claim) if now.has(path)][:1]
    found = exact or _ending_in(now.index, now, claim.mention)
    return [path for path in found if path in now.files or _may_be_directory(claim.mention)]


class PathCheck:
    def __init__(self, context: Context, claims: Sequence[Claim]) -> None:
        self._context, self._now = context, context.now
        self._own = context.bank.location.prefixes
        self._found = {claim: find_path(context.now, claim) for claim in claims}
        for claim, paths in self._found.items():
            cited = [p if p in self._now.files else f"{p}/" for p in paths]
            if cited := [path for path in cited if not path.startswith(self._own)]:
                context.watched.add(cited[0])
                context.targets |= {} if cited[1:] else {claim: cited[0]}

    def faults(self) -> dict[Claim, Fault]:
        current = [claim for claim in self._found if claim.mention.tense is not Tense.PAST]
        lost = self._lost([claim for claim in current if not self._is_there(claim)])
        self._follow_renames_in_history()
        # A directory that a drawing has lost stands for all that is drawn in it.
        drawn = {(c.note, c.mention.block, c.mention.cites.rstrip("/")) for c in lost}
        return self._emptied(current) | {
            claim: fault
            for claim, fault in lost.items()
            if not any(
                (claim.note, claim.mention.block, folder) in drawn
                for folder in directories_of([claim.mention.within])
            )
        }

    def _follow_renames_in_history(self) -> None:
        """History is never stale, but it still concerns a file that has been renamed."""
        past = (claim for claim in self._found if claim.mention.tense is Tense.PAST)
        former = ((c, was) for c in past if not self._found[c] for was in self._former(c)[:1])
        self._traced({c: Fault("gone", self._removed_by[was], was=was) for c, was in former})

    def _is_there(self, claim: Claim) -> bool:
        """In prose a bare name is right in any directory. A longer path may have moved deeper."""
        mention, found = claim.mention, self._found[claim]
        if "/" not in mention.text.rstrip("/") and mention.form in ("code", "word") and found:
            return True
        places = _places(claim)
        # What lies in a submodule or behind a symlink cannot be seen.
        is_hidden = any(folder in self._now.files for folder in directories_of(places))
        return is_hidden or any(map(self._now.has, places))

    def _lost(self, claims: list[Claim]) -> dict[Claim, Fault]:
        former = {claim: self._former(claim) for claim in claims}
        claims = self._not_ignored({c: p for c, p in former.items() if p or self._must_exist(c)})
        written, root = self._context.written(claims), self._context.bank.root
        options = {c: [(at, path) for path in former[c]] for c in claims if (at := written[c])}
        existed = objects.look_up(root, (place for some in options.values() for place in some))
        faults = {}
        for claim in claims:
            then = [path for at, path in options.get(claim, ()) if (at, path) in existed]
            if not former[claim]:
                faults[claim] = Fault("missing")
            elif then or (self._must_exist(claim) and _is_never_history(claim)):
                was = (then or former[claim])[0]
                faults[claim] = Fault("gone", self._removed_by[was], was=was)
        return self._traced(faults)

    def _traced(self, faults: dict[Claim, Fault]) -> dict[Claim, Fault]:
        """Find the new names of those that were renamed, and leave out the bank's own files."""
        faults = {c: f for c, f in faults.items() if not f"{f.was}/".startswith(self._own)}
        bases = {f"{fault.commit}^" for fault in faults.values() if fault.commit}
        renames = Renames(
            self._context.bank.checkout,
            removals=lambda: self._context.history.removals(bases) if bases else [],
            files=self._now.files if self._now.status is None else None,
            status=self._now.status,
        )
        moves = {
            was: renames.destination(was) or renames.directory_destination(was)
            for was in {fault.was for fault in faults.values()} - {""}
        }
        for claim, fault in faults.items():
            if (move := moves.get(fault.was)) and self._now.has(new := move.new_path):
                faults[claim] = fault._replace(kind="moved", now=new)
                self._context.targets[claim] = new if new in self._now.files else f"{new}/"
        return faults

    def _emptied(self, claims: list[Claim]) -> dict[Claim, Fault]:
        context = self._context
        blank = {context.contents.blob_of(data) for data in (b"", b"\n", b"\r\n")}
        paths = {
            claim: path
            for claim in claims
            if self._now.files.get(path := context.targets.get(claim, "")) in blank
            and not _MEANT_TO_BE_EMPTY.search(path)
        }
        places = {claim: (at, paths[claim]) for claim, at in context.written(paths).items() if at}
        then = objects.look_up(context.bank.root, places.values())
        losses = {
            claim: Loss(at, [path], lambda _, blob: bool(blob) and blob not in blank)
            for claim, (at, path) in places.items()
            if (at, path) in then and then[at, path].id not in blank
        }
        commits = context.breaking_commits(losses)
        return {claim: Fault("emptied", commits[claim], was=paths[claim]) for claim in losses}

    @cached_property
    def _removed_by(self) -> dict[str, str | None]:
        """Each former file and directory, with the commit that removed it."""
        context, files = self._context, self._now.files
        uncommitted = [(None, path) for path in context.contents.committed if path not in files]
        undated = [(None, path) for path in context.base_files if path not in files]
        latest: dict[str, str | None] = {}
        for commit, file in (*uncommitted, *context.history.deletions(), *undated):
            path = file
            while path and path not in latest:
                latest[path], path = commit, path.rpartition("/")[0]
        return {path: commit for path, commit in latest.items() if not self._now.has(path)}

    @cached_property
    def _removed(self) -> tuple[PathIndex, set[str]]:
        return PathIndex(self._removed_by), directories_of(self._removed_by)

    def _former(self, claim: Claim) -> list[str]:
        """The paths that it may once have named."""
        index, directories = self._removed
        paths = [path for path in _places(claim) if path in self._removed_by]
        if not (self._found[claim] or _CONVENTIONAL.fullmatch(claim.mention.text)):
            paths += _ending_in(index, self._now, claim.mention)
        return [p for p in paths if p not in directories or _may_be_directory(claim.mention)]

    def _not_ignored(self, former: dict[Claim, list[str]]) -> list[Claim]:
        """An ignored file is made by a build or by each developer, so git cannot know of it."""
        root = self._context.bank.root
        places = {c: [*_places(c), *paths] for c, paths in former.items()}
        asked = {p for some in places.values() for p in some if symlinks.is_link_free(root, p)}
        ignored = set(ignored_among(root, sorted(p + end for p in asked for end in ("", "/"))))
        self._context.watched.update([".gitignore"] if ignored else [])
        return [
            claim
            for claim, paths in places.items()
            if not any(p in ignored or (f"{p}/" in ignored and not is_file_name(p)) for p in paths)
        ]

    def _must_exist(self, claim: Claim) -> bool:
        """Whether it is plainly meant as a path of this project, with no history to show it."""
        mention, now = claim.mention, self._now
        path, places = mention.path, _places(claim)
        if mention.tense is not Tense.PRESENT or self._found[claim] or not places:
            return False
        if path.startswith("/") or is_made_up(mention.within + path) or is_generated(path):
            return False
        if any(f"{place}/".startswith(self._own) for place in places[:1]):
            return False
        has_parent = any(posixpath.dirname(place) in now.directories for place in places)
        if mention.form == "link":
            return is_file_name(path)
        if mention.form == "drawing":
            is_named = now.is_source(path) or (path.endswith("/") and bool(mention.within))
            return is_named and self._drawings[claim.note, mention.block] > 0
        if mention.form == "word":
            return has_parent and "/" in path and now.is_source(path) and is_file_name(path)
        if mention.form == "command":
            return now.is_source(path) and now.may_run_in(mention.within)
        if re.fullmatch(r"[A-Za-z][a-z\d]*\.\w+", path):
            # It may be a library's name, as `coverage.py` and `chart.js` are.
            return now.is_source(path) and bool(self._former(claim))
        return now.is_source(path) or (has_parent and "/" in path and path.endswith(".md"))

    @cached_property
    def _drawings(self) -> Counter[tuple[str, int]]:
        """For each drawing, by how many its entries that exist outnumber those that do not."""
        balance: Counter[tuple[str, int]] = Counter()
        for (note, mention), paths in self._found.items():
            balance[note, mention.block] += 1 if paths else -1
        return balance


def _places(claim: Claim) -> list[str]:
    """The paths from the repository's root that it may mean, the likeliest first."""
    mention, beside = claim.mention, posixpath.dirname(claim.note)
    is_relative = mention.form == "link" or mention.text.startswith("../")
    starts = (beside, "") if is_relative or is_instruction_file(claim.note) else ("", beside)
    options = (join_path(start, path) for path in _spellings(mention) for start in starts)
    return [
        p
        for p in dict.fromkeys(options)
        if p not in ("", ".")
        and is_inside(p)
        and "\0" not in p
        and len(p.encode(errors="replace")) <= _MAX_PATH_BYTES
    ]


def _spellings(mention: Mention) -> Iterator[str]:
    yield (path := posixpath.join(mention.within, mention.path))
    if mention.within:  # A drawing may begin with the project's name, and a `cd` may enter it.
        yield path.partition("/")[2]


def _ending_in(index: PathIndex, now: RepoState, mention: Mention) -> list[str]:
    if mention.form == "link" or not re.search(r"[./A-Z]", mention.text):
        return []
    whole, *rest = (
        posixpath.normpath(path).replace("../", "").strip("/") for path in _spellings(mention)
    )
    if mention.form == "command":
        rest = [posixpath.normpath(mention.path)]
    elif whole.partition("/")[0] in now.directories:
        rest = []
    return next(filter(None, map(index.ending_in, (whole, *rest))), [])


def _may_be_directory(mention: Mention) -> bool:
    """`build` is more often a command, and "and/or" prose."""
    first, slash, rest = mention.text.partition("/")
    if mention.form in ("link", "command"):
        return True
    return bool(slash) and not (mention.form == "word" and first.isalpha() and rest.isalpha())


def _is_never_history(claim: Claim) -> bool:
    """A sentence about a file that was gone already may be telling of its removal."""
    return claim.mention.form in ("link", "drawing", "command") or is_instruction_file(claim.note)
