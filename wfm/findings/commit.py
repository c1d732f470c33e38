"""Makes commits in the scratch tree, through the team's hooks and signing."""

import contextlib
import enum
import functools
import graphlib
import itertools
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath

from wfm.checks.workspace import Workspace
from wfm.findings import syntax_check
from wfm.findings.contents import Contents
from wfm.findings.edits.splices import Splice
from wfm.findings.model import Confidence, Finding
from wfm.findings.passes import Pass
from wfm.findings.plan import Fix, findings_of, splices_of
from wfm.findings.pull_request import TRAILER
from wfm.findings.redact import literals_removed_between, masker
from wfm.findings.verify import Failure
from wfm.forges.text import in_commit
from wfm.git.worktree import Overlay
from wfm.text import count, format_location

# MERGED findings.committing.messages: Commit messages: conventional in form, and within
# commitlint's default limits.


_SUBJECT_WIDTH, _BODY_WIDTH, _ID_WIDTH = 72, 100, 250
_TYPES = {"documentation": "docs", "docs": "docs", "refactor": "refactor", "missingtest": "test"}


def fixes_message(fixes: Sequence[Fix], run: str, mask: Callable[[str], str] = str) -> str:
    """`mask` is for the findings' titles, which may quote what the fixes remove."""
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
    subject = f'{head}resolve "{findings[0].title.rstrip(".")}"'
    if len(subject) > _SUBJECT_WIDTH or len({finding.title for finding in findings}) > 1:
        where = PurePosixPath(min(files)).name if len(files) == 1 else count(len(files), "file")
        subject = f"{head}resolve {count(len(findings), 'finding')} in {where}"
    return _message(
        subject,
        [_bullet(finding) for finding in findings],
        [
            *(f"Wfm-Finding: {_trailer_id(finding.id)}" for finding in findings),
            *(f"{TRAILER}: {finding.fingerprint}" for finding in findings if finding.fingerprint),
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


def _message(subject: str, body: Sequence[str], trailers: Sequence[str]) -> str:
    parts = ([in_commit(subject, _SUBJECT_WIDTH).rstrip(".")], body, trailers)
    return "\n\n".join("\n".join(lines) for lines in parts if lines) + "\n"


def _trailer_id(id: str) -> str:
    """One such as `#3` stays as it is, since without a keyword it closes nothing."""
    return in_commit(id, _ID_WIDTH) if re.search(r"[\s\[]", id) else id


def _head(kind: str, scope: str) -> str:
    scope = re.sub(r"[^\w/-]+", "-", scope.lower()).strip("-")[:30]
    return f"{kind}({scope}): " if scope not in ("", "other", *_TYPES) else f"{kind}: "


def _bullet(finding: Finding) -> str:
    mark = "" if finding.confidence is Confidence.HIGH else f" (review: {finding.confidence})"
    line = f"- {format_location(finding)} {finding.category}: {finding.title}"
    return in_commit(line, _BODY_WIDTH - len(mark)) + mark


# MERGED findings.committing.grouping: Divides the fixes that landed into commits.


class Grouping(enum.StrEnum):
    CATEGORY = "category"
    FILE = "file"
    SINGLE = "single"
    FINDING = "finding"


@dataclass(frozen=True)
class CommitGroup:
    fixes: Sequence[Fix]
    files: Overlay
    """The files that it changes, as they are after it and all steps before it."""

    def then(self, later: "CommitGroup") -> "CommitGroup":
        return CommitGroup([*self.fixes, *later.fixes], {**self.files, **later.files})


def commit_groups(passes: Sequence[Pass], grouping: Grouping) -> Iterator[CommitGroup]:
    """A step whose files parse only with a later one is joined to that."""
    base, held = passes[0].before, None
    for step in _steps(passes, grouping):
        held = held.then(step) if held else step
        if not any(
            syntax_check.new_error(path, base[path], new) for path, new in held.files.items()
        ):
            yield held
            held = None
    if held:
        yield held


def _steps(passes: Sequence[Pass], grouping: Grouping) -> Iterator[CommitGroup]:
    if grouping in (Grouping.CATEGORY, Grouping.FINDING):
        name = _category if grouping is Grouping.CATEGORY else _id
        in_turn = _pass_by_pass(passes, name)
        for _, alike in itertools.groupby(in_turn, lambda step: name(step.fixes[0])):
            yield functools.reduce(CommitGroup.then, alike)
        return
    final, landed = passes[-1].after, [fix for done in passes for fix in done.landed]
    groups = [landed] if grouping is Grouping.SINGLE else _blockers_first(group_by_file(landed))
    for fixes in groups:
        yield CommitGroup(fixes, {path: final[path] for fix in fixes for path in fix.paths})


def group_by_file(fixes: Sequence[Fix]) -> list[list[Fix]]:
    """A fix lands whole, so files that share one are in one group."""
    together: dict[str, set[str]] = {}
    for fix in fixes:
        files = fix.paths.union(*(together.get(path, ()) for path in fix.paths))
        together.update(dict.fromkeys(files, files))
    groups = defaultdict(list)
    for fix in fixes:
        groups[min(together[min(fix.paths)])].append(fix)
    return list(groups.values())


def _category(fix: Fix) -> str:
    return fix.findings[0].category.lower()


def _id(fix: Fix) -> str:
    return fix.findings[0].id


def _pass_by_pass(passes: Sequence[Pass], name: Callable[[Fix], str]) -> Iterator[CommitGroup]:
    """A later fix may rest on any earlier one: it removes the import that they left unused."""
    last = None
    for n, done in enumerate(passes):
        groups = defaultdict(list)
        for fix in done.landed:
            groups[name(fix)].append(fix)
        # A group that goes on in the next pass stands at the seam, and so stays one commit.
        recurring = {name(fix) for later in passes[n + 1 : n + 2] for fix in later.landed}
        ranks = {key: (key != last, key in recurring) for key in groups}
        for step in _steps_within(
            done, [groups[key] for key in sorted(ranks, key=ranks.__getitem__)]
        ):
            last = name(step.fixes[0])
            yield step


def _steps_within(done: Pass, groups: list[list[Fix]]) -> Iterator[CommitGroup]:
    applied: defaultdict[str, list[Splice]] = defaultdict(list)
    for fixes in _blockers_first(groups):
        for splice in splices_of(fixes):
            applied[splice.path].append(splice)
        paths = {path for fix in fixes for path in fix.paths}
        yield CommitGroup(fixes, done.before.spliced(s for path in paths for s in applied[path]))


def _blockers_first(groups: list[list[Fix]]) -> list[list[Fix]]:
    home = {id: n for n, fixes in enumerate(groups) for fix in fixes for id in fix.ids}
    graph: graphlib.TopologicalSorter[int] = graphlib.TopologicalSorter(
        dict.fromkeys(range(len(groups)), ())
    )
    for n, fixes in enumerate(groups):
        graph.add(n, *sorted({home.get(id, n) for fix in fixes for id in fix.blockers} - {n}))
    with contextlib.suppress(graphlib.CycleError):  # Two groups can each need the other.
        return [groups[n] for n in graph.static_order()]
    return groups


@dataclass(frozen=True)
class ScratchCommit:
    id: str
    contents: Contents
    """With whatever the hooks rewrote."""
    subject: str = ""
    findings: tuple[str, ...] = ()


def make_commit(
    workspace: Workspace, parent: str, contents: Contents, message: str
) -> ScratchCommit | Failure:
    """A hook that rewrites files is given its way once."""
    repo, timeout = workspace.repo, workspace.setup.timeout
    for may_rewrite in (True, False):
        workspace.check_out(contents.overlay)
        id, done = workspace.worktree.commit(parent, message, env=workspace.env, timeout=timeout)
        rewrites = workspace.clean_up()
        if may_rewrite:
            contents = contents.with_files(rewrites)
        if id and repo.tree_id(id) == workspace.check_out(contents.overlay):
            return ScratchCommit(id, contents, repo.subject(id))
        if not rewrites:
            break
    what = "a commit hook rejected it" if not rewrites else "a commit hook keeps rewriting it"
    return Failure("the commit timed out" if done.exceeded else what, workspace.redact(done.output))


class CommitSeries:
    """A line of commits. A step that cannot stand alone is merged into its neighbours."""

    def __init__(
        self,
        workspace: Workspace,
        base: Contents,
        run: str,
        stands_alone: Callable[[Contents, list[CommitGroup]], bool],
        progress: Callable[[str], None],
    ) -> None:
        self.commits: list[ScratchCommit] = []
        self.merged_steps = 0
        self._steps: list[CommitGroup] = []
        self._workspace = workspace
        self._base = ScratchCommit(base.base, base)
        self._run = run
        self._stands_alone = stands_alone
        self._progress = progress

    @property
    def tip(self) -> ScratchCommit:
        return self.commits[-1] if self.commits else self._base

    def build(self, steps: Iterable[CommitGroup]) -> bool:
        """Whether all steps are committed. If not, the hooks reject even the whole."""
        held: CommitGroup | None = None
        for step in steps:
            held = held.then(step) if held else step
            if self._add(held):
                held = None
            else:
                self.merged_steps += 1
        # The last steps have nothing after them to join: try the commit before, then all.
        held = self._add_to_last(held, 1)
        return self._add_to_last(held, len(self._steps)) is None

    def _add_to_last(self, held: CommitGroup | None, commits: int) -> CommitGroup | None:
        """Remake that many commits as one with `held`. Returns what is still not committed."""
        if held is None or not self._steps:
            return held
        for _ in range(commits):
            self.commits.pop()
            held = self._steps.pop().then(held)
        return None if self._add(held) else held

    def _add(self, step: CommitGroup) -> bool:
        findings, parent = findings_of(step.fixes), self.tip
        contents = parent.contents.with_files(step.files)
        if contents.overlay == parent.contents.overlay:
            return False
        gone = literals_removed_between(self._base.contents, contents, step.files)
        gone |= literals_removed_between(parent.contents, contents, step.files)
        mask, redact = masker(gone), self._workspace.redact
        message = fixes_message(step.fixes, self._run, lambda title: redact.mask(mask(title)))
        made = make_commit(self._workspace, parent.id, contents, message)
        if isinstance(made, Failure) or made.contents.overlay == parent.contents.overlay:
            return False
        if not self._stands_alone(made.contents, [*self._steps, step]):
            return False
        self._steps.append(step)
        self.commits.append(
            ScratchCommit(made.id, made.contents, made.subject, tuple(f.id for f in findings))
        )
        self._progress(f"commit {len(self.commits)}, {made.subject}")
        return True
