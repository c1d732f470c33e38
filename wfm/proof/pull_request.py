"""`wfm prove --pr`: the pull request's one comment, which each proof replaces."""

from dataclasses import dataclass
from typing import Self

from wfm.config import Config
from wfm.errors import InputError
from wfm.forges import NO_FORGE, find_forge, text
from wfm.forges.base import Forge, PullRequest
from wfm.forges.current_pull import find_current_pull
from wfm.forges.pull_requests import upsert_comment
from wfm.git import changes, history
from wfm.git.repo import Repo
from wfm.paths import CONFIG_PATH
from wfm.proof import redact, summary
from wfm.proof.outputs import read_change
from wfm.proof.report import Proof


@dataclass(frozen=True)
class ProofComment:
    repo: Repo
    forge: Forge
    pull: PullRequest

    @classmethod
    def find(cls, repo: Repo, config: Config) -> Self:
        if not (forge := find_forge(repo.root, config)):
            raise InputError(NO_FORGE, f"add one as origin, or set `forge` in {CONFIG_PATH}")
        return cls(repo, forge, find_current_pull(forge, repo))

    def base(self) -> str:
        """Where HEAD left the target branch. Nothing is fetched."""
        repo, remote, target = self.repo, self.forge.remote.name, self.pull.base
        assert repo.head
        if not (tip := repo.resolve(f"refs/remotes/{remote}/{target}") or repo.tip(target)):
            deepen = " --unshallow" if history.is_shallow(repo.root) else ""
            raise InputError(
                f"this clone lacks {target}, which {self.pull.url} is to be merged into",
                f"fetch it (`git remote set-branches {remote} '*'`, then `git fetch{deepen}`), "
                "or pass --base REV",
            )
        return changes.merge_base(repo, tip, repo.head, names=f"{target} and HEAD")

    def post(self, proof: Proof) -> None:
        proof = redact.public(proof, self.repo.root)
        verdict = summary.verdict(proof)
        details = [line for line in summary.lines(proof) if line != verdict]
        if proof.error and not proof.culprits:
            details.append(proof.error.message)
        parts = (
            f"**`wfm prove`: {verdict}**",
            any(details) and text.block("\n".join(details)),
            f"This is about {self._subject(proof)}, compared with {proof.base[:12]}.",
        )
        body = "\n\n".join(part for part in parts if part)
        upsert_comment(self.forge, self.pull.number, "prove", body, on_pull=True)

    def _subject(self, proof: Proof) -> str:
        """What was tested, so that local work is not taken for the pull request's."""
        head, pushed = self.repo.head, self.pull.commit
        assert head
        work = read_change(self.repo, head)
        if work.entries or work.tree != proof.tree:
            return f"**uncommitted work** on top of {head[:12]}"
        if head == pushed:
            return f"commit {head[:12]}"
        if self.repo.branch is None:
            return f"commit {pushed[:12]} as merged in {head[:12]}"
        return f"commit {head[:12]}, **which is not this pull request's tip**"
