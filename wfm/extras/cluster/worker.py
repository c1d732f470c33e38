"""What runs on a worker: a repository made from bundles, and a scratch tree of it."""

import contextlib
import pickle
import threading
import time
from collections.abc import Sequence
from pathlib import Path

from distributed import Status, Worker, get_worker

from wfm import user_dirs
from wfm.checks.pool import LocalWorker, WorkerLostError
from wfm.checks.recording import Request
from wfm.checks.result import Result
from wfm.checks.run import Check
from wfm.checks.time_limit import TimeLimit
from wfm.checks.workspace import WorkspaceSetup, open_workspace
from wfm.errors import UnverifiableError, WfmError
from wfm.files import remove_tree
from wfm.git import bundles
from wfm.locks import abandoned_slots, claim_slot
from wfm.version import VERSION

_POLL_SECONDS = 0.1
_workspaces: dict[str, "RemoteWorkspace"] = {}


def serve(version: str, request: bytes) -> bytes:
    """Call a method of the lease's workspace. Only bytes pass through the scheduler."""
    if version != VERSION:
        raise ImportError(f"it has wfm {VERSION}")
    lease, process_id, method, arguments = pickle.loads(request)
    # When a worker is restarted at its old address, Dask runs its lost tasks there again.
    if process_id and process_id != get_worker().id:
        return pickle.dumps(WorkerLostError("it was restarted"))
    workspace = _workspaces.get(lease) or _workspaces.setdefault(lease, RemoteWorkspace(lease))
    try:
        with workspace.busy:
            return pickle.dumps(method(workspace, *arguments))
    except WfmError as error:
        return pickle.dumps(error)


class RemoteWorkspace:
    """One run's files on this worker. They last for as long as the worker holds the `lease`.

    That is the key of a future, which Dask drops however its client ends.
    """

    def __init__(self, lease: str) -> None:
        self.busy = threading.Lock()
        self._stop = threading.Event()
        self._stack = contextlib.ExitStack()
        self._slot = self._stack.enter_context(claim_slot(user_dirs.cluster_directory()))
        self._stack.callback(_clear, self._slot)
        for slot in abandoned_slots(self._slot.parent):
            _clear(slot)
        _clear(self._slot)
        self._bundle = self._slot / ".bundle"
        threading.Thread(target=self._watch, args=(get_worker(), lease), daemon=True).start()

    def process_id(self) -> str:
        """An id that changes when the worker is restarted."""
        return str(get_worker().id)

    def append_to_bundle(self, piece: bytes) -> None:
        with self._bundle.open("ab") as bundle:
            bundle.write(piece)

    def prepare(self, name: str, setup: WorkspaceSetup, commands: Sequence[str]) -> None:
        repo = bundles.create_repo(self._slot / name, self._bundle)
        self._bundle.unlink()
        opened = open_workspace(repo, repo.commit_id("HEAD"), setup, commands, self._stop)
        self._root, self._tree = repo.root, LocalWorker(self._stack.enter_context(opened))

    def check(
        self, check: Check, request: Request, limit: TimeLimit, tree: str, increment: bytes
    ) -> Result:
        overlay = bundles.receive(self._root, increment) if increment else {}
        if self._tree.check_out(overlay) != tree:
            raise UnverifiableError(
                "git computes a different tree id for the same files there",
                "give it the same filters and core.autocrlf as here",
            )
        return self._tree.execute(check, request, limit)

    def _watch(self, worker: Worker, lease: str) -> None:
        while lease in worker.data and worker.status not in (Status.closing, Status.closed):
            time.sleep(_POLL_SECONDS)
        self._stop.set()
        with self.busy:
            self._stack.close()
        _workspaces.pop(lease, None)


def _clear(slot: Path) -> None:
    (slot / ".bundle").unlink(missing_ok=True)
    for root in slot.iterdir():
        remove_tree(user_dirs.cache_directory(root / ".git"))
        remove_tree(root)
