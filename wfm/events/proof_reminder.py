"""`prove_before_stop`: what the stop hook knows of the work's proof. It only reads.

Unless the settings have that key, this imports nothing slow and starts no process.
"""

from pathlib import Path
from typing import TYPE_CHECKING

from wfm.agents.policy.checkout import read_text
from wfm.errors import InputError, WfmError
from wfm.events.agent_session import SessionState
from wfm.paths import CONFIG_PATH

if TYPE_CHECKING:
    from wfm.git.changes import Work
    from wfm.git.repo import Repo

_KEY = "prove_before_stop"


def begin_turn(session: SessionState, root: Path) -> None:
    """Note the tree, so that work which was there already is not taken for the agent's."""
    if session.is_in_turn:  # A prompt can arrive in the middle of the work.
        return
    if found := _read_work(root):
        session.known_tree, session.is_in_turn = found[1].tree, True


def what_is_missing(session: SessionState, root: Path) -> str:
    """Why the work of this turn does not count as proved, or an empty string."""
    if not (found := _read_work(root)):
        return ""
    repo, work = found
    before, session.known_tree = session.known_tree, work.tree
    if work.tree == before or not work.entries:
        return ""
    from wfm.proof import store

    if not (stored := store.load(repo, work.tree)):
        return "The files as they are now have no proof. Run `wfm prove`, and fix what it reports."
    if stored["proved"]:
        return ""
    from wfm.proof import summary
    from wfm.proof.report import Proof

    proof = Proof.model_validate(stored)
    said = " ".join(filter(None, [summary.verdict(proof), summary.next_step(proof)]))
    return f"`wfm prove` has judged the files as they are now. {said} Then run it again."


def _read_work(root: Path) -> "tuple[Repo, Work] | None":
    """`None` if the key is off, or if `wfm prove` could not read the work either."""
    if _KEY not in read_text(f"{root}/{CONFIG_PATH}"):
        return None
    from dataclasses import replace

    from wfm.config import Config
    from wfm.git.repo import Repo

    try:
        if not (config := Config.load(root)).prove_before_stop:
            return None
        from wfm.proof.outputs import read_change

        repo = replace(Repo.discover(root).require_commit(), stated_default=config.default_branch)
        return repo, read_change(repo, _base(repo))
    except WfmError:
        return None


def _base(repo: "Repo") -> str:
    from wfm.git import changes

    try:
        return changes.default_merge_base(repo)
    except InputError:  # Uncommitted work can still be proved, with --base.
        return repo.commit_id("HEAD")
