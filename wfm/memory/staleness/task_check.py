"""Checks the package scripts and make targets that commands in notes run."""

import posixpath
from collections.abc import Sequence

from wfm.git import objects
from wfm.links import join_path
from wfm.memory.staleness.checks import Context, Fault, Loss
from wfm.memory.staleness.commands import may_have_task, task_runners
from wfm.memory.staleness.dating import Claim
from wfm.memory.staleness.mentions import Mention, is_made_up
from wfm.memory.staleness.passages import Tense
from wfm.memory.staleness.repo_state import directories_of


class TaskCheck:
    def __init__(self, context: Context, claims: Sequence[Claim]) -> None:
        self._context, self._now = context, context.now
        self._claims = [claim for claim in claims if claim.mention.tense is not Tense.PAST]
        self._files = {
            program: self._now.index.ending_in(task_runners()[program].task_files[program])
            for program in {claim.mention.program for claim in self._claims}
        }
        files = {path for paths in self._files.values() for path in paths}
        context.contents.load(self._now.files.get(path, "") for path in files)
        context.watched |= files

    def faults(self) -> dict[Claim, Fault]:
        context = self._context
        nearest = {claim: self._nearest(claim) for claim in self._claims}
        failing = [c for c, paths in nearest.items() if not self._any_may_run(c.mention, paths)]
        written = context.written(failing)
        # Where a note does not say in which package to run it, any will do.
        options = {
            c: [(at, p) for p in nearest[c] or self._files[c.mention.program]]
            for c in failing
            if (at := written[c])
        }
        then = objects.look_up(context.bank.root, (x for some in options.values() for x in some))
        context.contents.load(entry.id for entry in then.values())
        losses = {}
        for claim, places in options.items():

            def supports(_: str, blob: str, mention: Mention = claim.mention) -> bool:
                language = task_runners()[mention.program]
                return language.has_task(context.contents.data(blob), mention.text)

            had = [p for at, p in places if (at, p) in then and supports(p, then[at, p].id)]
            if had and not self._any_may_run(claim.mention, had):
                losses[claim] = Loss(places[0][0], had, supports)
        missing = {claim: Fault("missing") for claim in failing if self._must_exist(claim.mention)}
        commits = context.breaking_commits(losses)
        return missing | {claim: Fault("gone", commit) for claim, commit in commits.items()}

    def _nearest(self, claim: Claim) -> list[str]:
        """The files of tasks in the command's directory and above it."""
        starts = (posixpath.dirname(claim.note), "")
        folders = {"", *directories_of(f"{join_path(s, claim.mention.within)}/" for s in starts)}
        return [p for p in self._files[claim.mention.program] if posixpath.dirname(p) in folders]

    def _any_may_run(self, mention: Mention, paths: Sequence[str]) -> bool:
        files = (self._context.contents.data(self._now.files.get(path, "")) for path in paths)
        return any(may_have_task(mention.program, data, mention.text) for data in files)

    def _must_exist(self, mention: Mention) -> bool:
        files = self._files[mention.program]
        is_stated = mention.tense is Tense.PRESENT and not is_made_up(mention.text)
        is_here = bool(files) and self._now.may_run_in(mention.within)
        return is_stated and is_here and not self._any_may_run(mention, files)
