"""`implement --review`: fetches a pull request with its comments, and keeps wfm's one reply."""

import contextlib
import functools
import json
import os
import re
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from wfm import process
from wfm.config import Config
from wfm.errors import GitError, InputError, WfmError
from wfm.findings import pull_request
from wfm.findings.formats.review import THREADS
from wfm.findings.model import Confidence
from wfm.findings.pull_request import FixPullRequest
from wfm.findings.redact import RecordRedactor
from wfm.findings.report import Problem, Report, ReviewedPull
from wfm.findings.sources import Source
from wfm.findings.tracker import Status
from wfm.forges.base import Forge, ForgeError, PullRequest
from wfm.forges.named_pull import find_named_pull
from wfm.forges.pull_requests import upsert_comment
from wfm.forges.text import plain
from wfm.forges.threads import Note, Thread
from wfm.git.repo import Repo
from wfm.redaction.redact import Redactor
from wfm.text import join_first


def is_saved(review: str, cwd: Path) -> bool:
    """Whether the argument of `--review` names a file. A number never does."""
    return not re.fullmatch(r"[#!]?\d*", review) and os.path.exists(cwd / review)  # noqa: PTH110


@dataclass
class PullReview:
    forge: Forge
    pull: PullRequest
    replies: bool
    warnings: list[str] = field(default_factory=list)

    @classmethod
    def find(cls, repo: Repo, config: Config, name: str, *, replies: bool) -> Self:
        forge, pull = find_named_pull(repo.root, config, name)
        if pull.state != "open":
            hint = "to apply its comments to HEAD, give the forge's JSON of them as a file"
            raise InputError(f"{pull.url} is {pull.state}", hint)
        if pull.is_from_fork and process.passed_tokens():
            raise InputError(
                f"{pull.url} is from a fork, whose code must not get a forge's token",
                "unset WFM_PASS_TOKENS",
            )
        if replies:
            forge.me()
        return cls(forge, pull, replies)

    @classmethod
    def resume(cls, repo: Repo, config: Config, url: str) -> Self:
        """For a plan that was accepted earlier, with a reply to `url`."""
        return cls(*find_named_pull(repo.root, config, url), replies=True)

    def fetch(self, repo: Repo, named: Collection[str]) -> Source:
        """Fetch the head, and return the unresolved threads as a report.

        Anybody can comment on a public project, and a suggestion is code that the checks will run.
        So strangers' comments are left out, except in the threads that are `named` by id.
        """
        self._fetch_head(repo)
        unresolved = [t for t in self.forge.threads(self.pull.number) if t.state != "resolved"]
        ids = {id.lower() for id in named}
        threads = list(self._without_strangers(unresolved, ids))
        for commit in {t.place.commit for t in threads if t.place and t.place.commit}:
            if not repo.resolve(commit):  # It was rebased away. A quoted line may do instead.
                with contextlib.suppress(GitError):
                    self.forge.remote.fetch_objects(commit)
        document = {THREADS: [thread.model_dump() for thread in threads]}
        return Source(self.pull.url, json.dumps(document).encode())

    def prepare_pull_request(self, repo: Repo, branch: str | None) -> FixPullRequest:
        """For `--pr`. Not for a fork: on a branch here, its code would run with CI's secrets."""
        if self.pull.is_from_fork:
            raise InputError(
                f"{self.pull.url} is from a fork, and --pr would push its commits to this project",
                "drop --pr; the branch stays here, for you to push once you have read it",
            )
        branch = branch or f"wfm/review-{self.pull.number}"
        return FixPullRequest.prepare(self.forge, repo, self.pull.commit, branch, self.pull.head)

    def plan_steps(self) -> Iterator[tuple[str, str]]:
        if self.pull.is_from_fork:
            yield "these run the code in the fork of", self.pull.author
        if self.replies:
            yield "post or update one reply", self.pull.url

    def describe(self) -> ReviewedPull:
        pull = self.pull
        return ReviewedPull(number=pull.number, url=pull.url, branch=pull.head)

    def reply(self, report: Report, record_redactor: RecordRedactor, redact: Redactor) -> None:
        """Say what became of the comments, unless told not to. A failure is noted in `report`."""
        if not (self.replies and report.reviewed):
            return
        body = "\n\n".join(self._reply_parts(record_redactor.report(report, redact), redact))
        try:
            comment = upsert_comment(self.forge, self.pull.number, "review", body, on_pull=True)
            report.reviewed.reply = comment.id
        except WfmError as error:
            safe = report.branch and f"the work is safe here, on {report.branch}"
            hint = "; ".join(filter(None, [safe, error.hint, "--no-reply posts nothing"]))
            problem = Problem(message=f"the reply was not posted: {error.message}", hint=hint)
            if report.error:
                report.warnings.append(problem.message)
            report.error, report.exit_code = report.error or problem, 1

    def _fetch_head(self, repo: Repo) -> None:
        commit = self.pull.commit
        if commit and not repo.resolve(commit):
            self.forge.remote.fetch_objects(self.forge.pull_ref(self.pull.number))
        if not (commit and repo.resolve(commit)):
            raise ForgeError(
                f"the head of {self.pull.url} is not what the forge says it is",
                "somebody may have just pushed to it: try again",
            )

    def _without_strangers(self, threads: Sequence[Thread], ids: set[str]) -> Iterator[Thread]:
        @functools.cache
        def can_write(user: str) -> bool:
            try:
                return self.forge.can_write(user)
            except ForgeError as error:
                if error.status not in (None, 403):  # A reader may not ask about others.
                    raise
                return False

        def is_known(note: Note) -> bool:
            return note.is_member or note.author == self.pull.author or can_write(note.author)

        left_out = []
        for thread in threads:
            is_named = any(re.fullmatch(rf"{thread.name.lower()}(-\d+)?", id) for id in ids)
            strangers = [] if is_named else [n for n in thread.notes if not is_known(n)]
            if strangers and thread.state == "open":
                left_out.append(f"{strangers[0].author} in {thread.name}")
            if thread.notes[0] not in strangers:
                known = [note for note in thread.notes if note not in strangers]
                yield thread.model_copy(update={"notes": known})
        if left_out:
            self.warnings.append(
                "left out the comments of people who are not known to have write access: "
                f"{join_first(left_out, 10)}; --id takes a thread whole"
            )

    def _reply_parts(self, report: Report, redact: Callable[[str], str]) -> Iterator[str]:
        yield "**`wfm implement --review`**"
        if report.branch:
            yield from pull_request.verification_summary(report, redact)
        else:
            yield f"No fix landed on {report.base[:12]}."
        yield from self._whereabouts(report)
        yield from pull_request.rolled_back(report.having(Status.FAILED), redact)
        landed = report.having(Status.RESOLVED)
        yield from pull_request.table(
            "Landed",
            landed,
            "Evidence",
            lambda f: ", ".join(filter(None, [f.evidence, f.written_by and "by an agent"])),
            redact,
        )
        rest = [f for f in report.findings if f.status not in (Status.RESOLVED, Status.FAILED)]
        rest = [f for f in rest if f.held_back or f.confidence is not Confidence.LOW]  # Remarks.
        for heading, is_held in (("Held back", True), ("Not applied", False)):
            findings = [finding for finding in rest if finding.held_back is is_held]
            yield from pull_request.table(
                heading, findings, "Why", lambda f: f.reason or "", redact
            )

    def _whereabouts(self, report: Report) -> Iterator[str]:
        if report.pull_request:
            yield f"To take these fixes, merge {report.pull_request.url}."
        elif report.branch:
            yield (
                f"The fixes are on {plain(f'`{report.branch}`')} ({report.commits[-1].id[:12]}), "
                "in the clone where wfm ran. That branch was not pushed."
            )
