"""Finds the fixes to blame when commit hooks reject the whole, break it or undo part of it."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass

from wfm.checks.mentions import mentions
from wfm.checks.workspace import Workspace
from wfm.errors import UnverifiableError
from wfm.findings.committing import messages
from wfm.findings.committing.commits import Commit, make_commit
from wfm.findings.committing.grouping import by_file
from wfm.findings.contents import Contents
from wfm.findings.editing.lines import carry
from wfm.findings.editing.splices import Splice
from wfm.findings.passes import Pass
from wfm.findings.planning.ordering import Fix, findings_of, splices_of
from wfm.findings.verifying import clues
from wfm.findings.verifying.gate import Failure, Gate
from wfm.findings.verifying.search import search
from wfm.findings.verifying.sieve import Advice

_UNDONE = Failure("a commit hook undid it", "")


@dataclass
class HookTrials:
    workspace: Workspace
    gate: Gate | None
    passes: Sequence[Pass]
    run: str

    def culprits(self) -> dict[Fix, Failure]:
        """By file first: a lint hook can reject a half-fixed file through no fix's fault."""
        landed = [fix for done in self.passes for fix in done.landed]
        self._require_working_hooks(landed)
        whole = self._commit(self.passes[-1].after, landed)
        if isinstance(whole, Commit) and (undone := undone_fixes(self.passes, whole.contents)):
            return undone
        files = [tuple(group) for group in by_file(landed)]
        advice = Advice(clues=_named_files)
        verdict = search(
            files, lambda some, _: self._try_files(some), confirmations=1, advice=advice
        )
        culprits: dict[Fix, Failure] = {}
        for group, failure in verdict.blamed.items():
            blamed = self._within(group, verdict.kept) or dict.fromkeys(group, failure)
            first_pass = set(group).intersection(self.passes[0].landed)
            if first_pass <= blamed.keys() and (anyway := self._rejected_unfixed(group)):
                blamed = dict.fromkeys(group, anyway)
            culprits |= blamed
        if not culprits:
            raise UnverifiableError(
                "the commit hooks rejected the fixes, and then accepted them", "run wfm again"
            )
        return culprits

    def _require_working_hooks(self, landed: Sequence[Fix]) -> None:
        if isinstance(made := self._commit(self.passes[0].before, landed[:1]), Failure):
            raise UnverifiableError(
                "git rejects even a commit without any fix, so no fix is blamed",
                "see to the commit hooks or the signing; hooks run in a fresh checkout",
                detail=made.output,
            )

    def _rejected_unfixed(self, group: Sequence[Fix]) -> Failure | None:
        """Hooks look only at what a commit changes, so commit the files as if they were new."""
        base, paths = self.passes[0].before, sorted({path for fix in group for path in fix.paths})
        self.workspace.show(base.with_files(dict.fromkeys(paths)).overlay)
        made = self._commit(base, group, parent=self.workspace.worktree.head)
        if isinstance(made, Commit):
            return None
        return Failure(f"a commit hook rejects {paths[0]} even without this fix", made.output, True)

    def _commit(
        self, contents: Contents, fixes: Sequence[Fix], parent: str = ""
    ) -> Commit | Failure:
        message = messages.for_fixes(fixes, self.run)
        return make_commit(self.workspace, parent or contents.base, contents, message)

    def _try_files(self, groups: Sequence[Sequence[Fix]]) -> Failure | None:
        return self._try(self._with_files(groups), [fix for group in groups for fix in group])

    def _with_files(self, groups: Sequence[Sequence[Fix]]) -> Contents:
        final = self.passes[-1].after
        paths = {path for group in groups for fix in group for path in fix.paths}
        return self.passes[0].before.with_files({path: final[path] for path in paths})

    def _within(self, group: Sequence[Fix], good: Sequence[Sequence[Fix]]) -> dict[Fix, Failure]:
        """The culprits of the first pass that has any among `group`."""
        contents, company = self._with_files(good), [fix for other in good for fix in other]
        members = set(group)
        for done in self.passes:
            fixes = [fix for fix in done.landed if fix in members]
            check = functools.partial(self._try_fixes, contents, company)
            advice = Advice(clues.hint, functools.partial(_named_fixes, contents))
            if blamed := search(fixes, check, confirmations=1, advice=advice).blamed:
                return blamed
            contents = contents.with_splices(splices_of(fixes))
            company += fixes
        return {}

    def _try_fixes(
        self, start: Contents, company: Sequence[Fix], fixes: Sequence[Fix], _attempt: int
    ) -> Failure | None:
        return self._try(start.with_splices(splices_of(fixes)), [*company, *fixes])

    def _try(self, contents: Contents, fixes: Sequence[Fix]) -> Failure | None:
        findings = findings_of(fixes)
        made = self._commit(contents, fixes)
        if isinstance(made, Failure):
            return made
        if self.gate is None or made.contents.overlay == contents.overlay:
            return None
        failure = self.gate.check(made.contents.overlay, findings, "as a commit hook rewrote it")
        return failure and Failure(
            f"once a commit hook had rewritten it, {failure.reason}", failure.output
        )


def _named_files(groups: Sequence[tuple[Fix, ...]], why: Failure) -> dict[tuple[Fix, ...], float]:
    named = mentions(why.output, {path for group in groups for fix in group for path in fix.paths})
    return {g: clues.IN_THE_FILE for g in groups if any(fix.paths & named.keys() for fix in g)}


def _named_fixes(start: Contents, fixes: Sequence[Fix], why: Failure) -> dict[Fix, float]:
    named = mentions(why.output, {path for fix in fixes for path in fix.paths})
    return clues.pointed_at(fixes, start.__getitem__, why.output, named)


def undone_fixes(passes: Sequence[Pass], committed: Contents) -> dict[Fix, Failure]:
    """The fixes that a formatter has turned back into the code that they replaced."""
    intended = passes[-1].after
    rewritten = {path for path in intended.overlay if intended[path] != committed[path]}
    return {
        fix: _UNDONE
        for done in passes
        for fix in done.landed
        if fix.paths <= rewritten and all(_is_undone(s, done, committed) for s in fix.splices)
    }


def _is_undone(splice: Splice, done: Pass, committed: Contents) -> bool:
    old, new, final = (c[splice.path] or b"" for c in (done.before, done.after, committed))
    restored = splice.start < splice.end and carry(old, final, splice.start, splice.end)
    return old == final or (bool(restored) and carry(new, final, *done.places[splice]) is None)
