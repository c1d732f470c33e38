"""Groups fixes into commits, and makes them in the scratch tree with the user's hooks and signing.

Messages are conventional commits, within commitlint's default limits.
"""

import contextlib
import enum
import functools
import graphlib
import itertools
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import PurePosixPath

from wfm.checks.syntax_errors import new_error
from wfm.checks.verifier import Failure
from wfm.checks.workspace import Workspace
from wfm.findings.contents import Contents
from wfm.findings.edits.splices import Splice
from wfm.findings.model import Finding
from wfm.findings.passes import Pass
from wfm.findings.plan import Fix, findings_of, splices_of
from wfm.findings.pull_request import TRAILER
from wfm.findings.redact import literals_removed_between, masker
from wfm.findings.review import Review
from wfm.forges.text import in_commit
from wfm.git.worktree import Overlay
from wfm.text import count, format_location

_SUBJECT_WIDTH, _BODY_WIDTH, _ID_WIDTH = 72, 100, 250
_MAX_BULLETS = 100
_TYPES = {"documentation": "docs", "docs": "docs", "refactor": "refactor", "missingtest": "test"}


class Grouping(enum.StrEnum):
    CATEGORY = "category"
    FILE = "file"
    SINGLE = "single"
    FINDING = "finding"


@dataclass(frozen=True)
class CommitGroup:
    fixes: Sequence[Fix]
    files: Overlay
    """The files that the group changes, with the changes of all earlier groups."""

    def joined_with(self, later: "CommitGroup") -> "CommitGroup":
        return CommitGroup([*self.fixes, *later.fixes], {**self.files, **later.files})


@dataclass(frozen=True)
class ScratchCommit:
    id: str
    contents: Contents
    """The committed files, including what the hooks rewrote."""
    subject: str = ""
    findings: tuple[str, ...] = ()


def fixes_message(
    fixes: Sequence[Fix],
    run: str,
    mask: Callable[[str], str] = str,
    *,
    reviews: Mapping[str, Review | None] | None = None,
    is_untested: bool = False,
) -> str:
    """The message for a commit of fixes. `mask` hides removed literals that titles may quote."""
    given = findings_of(fixes)
    titles = {title: mask(title) for title in {finding.title for finding in given}}
    findings = [
        f if titles[f.title] == f.title else f.model_copy(update={"title": titles[f.title]})
        for f in given
    ]
    categories = {fix.findings[0].category.lower() for fix in fixes}
    files = {path for fix in fixes for path in fix.paths}
    kinds = {_TYPES.get(category, "fix") for category in categories}
    scope = ""
    if len(categories) == 1:
        scope = re.split(r"::|\.", min(categories))[-1]
    elif len(files) == 1:
        scope = PurePosixPath(min(files)).stem
    head = _head(kinds.pop() if len(kinds) == 1 else "fix", scope)
    subject, mark = f'{head}resolve "{findings[0].title.rstrip(".")}"', " (untested)" * is_untested
    if len(subject + mark) > _SUBJECT_WIDTH or len({finding.title for finding in findings}) > 1:
        where = PurePosixPath(min(files)).name if len(files) == 1 else count(len(files), "file")
        subject = f"{head}resolve {count(len(findings), 'finding')} in {where}"
    listed = [_bullet(f, reviews.get(f.id) if reviews else None) for f in findings[:_MAX_BULLETS]]
    rest = len(findings) - len(listed)
    return _message(
        in_commit(subject, _SUBJECT_WIDTH - len(mark)) + mark,
        listed + [f"- and {rest:,} more"] * bool(rest),
        [
            *(f"Wfm-Finding: {_trailer_id(finding.id)}" for finding in findings),
            *(f"{TRAILER}: {finding.fingerprint}" for finding in findings if finding.fingerprint),
            *(["Wfm-Evidence: untested"] if is_untested else []),
            f"Wfm-Run: {run}",
        ],
    )


def record_message(run: str) -> str:
    return _message(f"chore(wfm): record run {run}", [], [f"Wfm-Run: {run}"])


def revert_message(ids: Sequence[str], title: str, run: str) -> str:
    return _message(
        f"revert: take out the fix for {ids[0]}",
        [in_commit(f"The finding was: {title}", _BODY_WIDTH)],
        [*(f"Wfm-Reverts: {_trailer_id(id)}" for id in ids), f"Wfm-Run: {run}"],
    )


def commit_groups(passes: Sequence[Pass], grouping: Grouping) -> Iterator[CommitGroup]:
    """The groups to commit, in order. One whose files do not parse is joined to the next."""
    base, pending = passes[0].before, None
    for group in _ordered_groups(passes, grouping):
        pending = pending.joined_with(group) if pending else group
        if not any(new_error(path, base[path], new) for path, new in pending.files.items()):
            yield pending
            pending = None
    if pending:
        yield pending


def group_by_file(fixes: Sequence[Fix]) -> list[list[Fix]]:
    """Group fixes by file. Files that share a fix are in one group, since a fix lands whole."""
    together: dict[str, set[str]] = {}
    for fix in fixes:
        files = fix.paths.union(*(together.get(path, ()) for path in fix.paths))
        together.update(dict.fromkeys(files, files))
    groups = defaultdict(list)
    for fix in fixes:
        groups[min(together[min(fix.paths)])].append(fix)
    return list(groups.values())


def make_commit(
    workspace: Workspace, parent: str, contents: Contents, message: str
) -> ScratchCommit | Failure:
    """Commit `contents`. If a hook rewrites files, commit once more with its changes."""
    timeout = workspace.setup.timeout
    for may_rewrite in (True, False):
        workspace.check_out(contents.overlay)
        made, done = workspace.worktree.commit(parent, message, env=workspace.env, timeout=timeout)
        rewrites = workspace.clean_up()
        if may_rewrite:
            contents = contents.with_files(rewrites)
        if made and made.tree == workspace.check_out(contents.overlay):
            return ScratchCommit(made.id, contents, made.message.partition("\n")[0])
        if not rewrites:
            break
    what = "a commit hook rejected it" if not rewrites else "a commit hook keeps rewriting it"
    return Failure("the commit timed out" if done.exceeded else what, workspace.redact(done.output))


class CommitSeries:
    """Commits groups in order. A group that fails alone is merged into its neighbours."""

    def __init__(
        self,
        workspace: Workspace,
        base: ScratchCommit,
        run: str,
        stands_alone: Callable[[Contents, list[CommitGroup]], bool],
        progress: Callable[[str], None],
        *,
        reviews: Mapping[str, Review | None] | None = None,
        is_untested: bool = False,
    ) -> None:
        self._reviews = reviews
        self._is_untested = is_untested
        self.commits: list[ScratchCommit] = []
        self.merged_groups = 0
        self._groups: list[CommitGroup] = []
        self._workspace = workspace
        self._base = base
        self._run = run
        self._stands_alone = stands_alone
        self._progress = progress

    @property
    def tip(self) -> ScratchCommit:
        return self.commits[-1] if self.commits else self._base

    def build(self, groups: Iterable[CommitGroup]) -> bool:
        """Commit all groups. Returns `False` if the hooks reject even a single commit of all."""
        pending: CommitGroup | None = None
        for group in groups:
            pending = pending.joined_with(group) if pending else group
            if self._add(pending):
                pending = None
            else:
                self.merged_groups += 1
        # The last steps have nothing after them to join: try the commit before, then all.
        pending = self._add_to_last(pending, 1)
        return self._add_to_last(pending, len(self._groups)) is None

    def _add_to_last(self, pending: CommitGroup | None, commits: int) -> CommitGroup | None:
        """Squash the last `commits` with `held`. Returns the group that is still uncommitted."""
        if pending is None or not self._groups:
            return pending
        for _ in range(commits):
            self.commits.pop()
            pending = self._groups.pop().joined_with(pending)
        return None if self._add(pending) else pending

    def _add(self, group: CommitGroup) -> bool:
        findings, parent = findings_of(group.fixes), self.tip
        contents = parent.contents.with_files(group.files)
        if contents.overlay == parent.contents.overlay:
            return False
        gone = literals_removed_between(replace(contents, overlay={}), contents, group.files)
        if parent.contents.overlay:
            gone |= literals_removed_between(parent.contents, contents, group.files)
        mask, redact = masker(gone), self._workspace.redact
        message = fixes_message(
            group.fixes,
            self._run,
            lambda title: redact.mask(mask(title)),
            reviews=self._reviews,
            is_untested=self._is_untested,
        )
        made = make_commit(self._workspace, parent.id, contents, message)
        if isinstance(made, Failure) or made.contents.overlay == parent.contents.overlay:
            return False
        if not self._stands_alone(made.contents, [*self._groups, group]):
            return False
        self._groups.append(group)
        self.commits.append(
            ScratchCommit(made.id, made.contents, made.subject, tuple(f.id for f in findings))
        )
        self._progress(f"commit {len(self.commits)}, {made.subject}")
        return True


def _message(subject: str, body: Sequence[str], trailers: Sequence[str]) -> str:
    parts = ([in_commit(subject, _SUBJECT_WIDTH).rstrip(".")], body, trailers)
    return "\n\n".join("\n".join(lines) for lines in parts if lines) + "\n"


def _trailer_id(id: str) -> str:
    """Escape an id for a trailer. `#3` stays, since without a keyword it closes no issue."""
    return in_commit(id, _ID_WIDTH) if re.search(r"[\s\[]", id) else id


def _head(kind: str, scope: str) -> str:
    scope = re.sub(r"[^\w/-]+", "-", scope.lower()).strip("-")[:30]
    return f"{kind}({scope}): " if scope not in ("", "other", *_TYPES) else f"{kind}: "


def _bullet(finding: Finding, review: Review | None) -> str:
    mark = f" (review: {review})" if review else ""
    line = f"- {format_location(finding)} {finding.category}: {finding.title}"
    return in_commit(line, _BODY_WIDTH - len(mark)) + mark


def _ordered_groups(passes: Sequence[Pass], grouping: Grouping) -> Iterator[CommitGroup]:
    if grouping in (Grouping.CATEGORY, Grouping.FINDING):
        name = _category if grouping is Grouping.CATEGORY else _id
        in_turn = _pass_by_pass(passes, name)
        for _, alike in itertools.groupby(in_turn, lambda group: name(group.fixes[0])):
            yield functools.reduce(CommitGroup.joined_with, alike)
        return
    final, landed = passes[-1].after, [fix for done in passes for fix in done.landed]
    groups = [landed] if grouping is Grouping.SINGLE else _blockers_first(group_by_file(landed))
    for fixes in groups:
        yield CommitGroup(fixes, {path: final[path] for fix in fixes for path in fix.paths})


def _category(fix: Fix) -> str:
    return fix.findings[0].category.lower()


def _id(fix: Fix) -> str:
    return fix.findings[0].id


def _pass_by_pass(passes: Sequence[Pass], name: Callable[[Fix], str]) -> Iterator[CommitGroup]:
    """Group within each pass, since a fix may depend on any fix of an earlier pass."""
    last = None
    for n, done in enumerate(passes):
        groups = defaultdict(list)
        for fix in done.landed:
            groups[name(fix)].append(fix)
        # A group that goes on in the next pass comes last here, and so stays one commit.
        recurring = {name(fix) for later in passes[n + 1 : n + 2] for fix in later.landed}
        ranks = {key: (key != last, key in recurring) for key in groups}
        for group in _groups_within(
            done, [groups[key] for key in sorted(ranks, key=ranks.__getitem__)]
        ):
            last = name(group.fixes[0])
            yield group


def _groups_within(done: Pass, groups: list[list[Fix]]) -> Iterator[CommitGroup]:
    applied: defaultdict[str, list[Splice]] = defaultdict(list)
    for fixes in _blockers_first(groups):
        for splice in splices_of(fixes):
            applied[splice.path].append(splice)
        paths = {path for fix in fixes for path in fix.paths}
        yield CommitGroup(fixes, done.before.spliced(s for path in paths for s in applied[path]))


def _blockers_first(groups: list[list[Fix]]) -> list[list[Fix]]:
    group_of = {id: n for n, fixes in enumerate(groups) for fix in fixes for id in fix.ids}
    graph: graphlib.TopologicalSorter[int] = graphlib.TopologicalSorter(
        dict.fromkeys(range(len(groups)), ())
    )
    for n, fixes in enumerate(groups):
        graph.add(n, *sorted({group_of.get(id, n) for fix in fixes for id in fix.blockers} - {n}))
    with contextlib.suppress(graphlib.CycleError):  # Two groups can each need the other.
        return [groups[n] for n in graph.static_order()]
    return groups
