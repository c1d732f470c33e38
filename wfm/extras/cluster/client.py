"""Connects to a Dask cluster. Each task is pinned to a worker, whose tree is set up only once."""

import contextlib
import logging
import operator
import pickle
import pkgutil
import secrets
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from dataclasses import replace
from pathlib import Path
from typing import Any

from distributed import Client, Future, KilledWorker
from distributed.utils import silence_logging_cmgr

from wfm.checks.pool import Answer, WorkerLostError, WorkerTask
from wfm.checks.recording import Request
from wfm.checks.result import Result
from wfm.checks.run import Check
from wfm.checks.time_limit import TimeLimit
from wfm.checks.workspace import Workspace
from wfm.errors import UnverifiableError, WfmError
from wfm.extras.cluster import worker
from wfm.extras.cluster.pool import ClusterPool
from wfm.extras.cluster.worker import RemoteWorkspace
from wfm.files import temporary_directory
from wfm.git import bundles
from wfm.git.worktree import Overlay
from wfm.version import VERSION

WAIT_SECONDS: float = 15
"""How long to wait for the scheduler to answer, and for a first worker."""
_POLL_SECONDS = 0.3
_PIECE_BYTES = 8 * 2**20  # Dask warns of a task above 10 MB.


@contextlib.contextmanager
def open_cluster(
    address: str, workspace: Workspace, max_workers: int | None, progress: Callable[[str], None]
) -> Iterator["DaskCluster"]:
    """`workspace` is where trees are built, and says how the workers set theirs up."""
    progress(f"connecting to {address}")
    with (
        # Dask logs a traceback for each thing that wfm reports in a line.
        silence_logging_cmgr(logging.CRITICAL, "distributed"),
        silence_logging_cmgr(logging.CRITICAL, "distributed.client"),
        temporary_directory() as directory,
    ):
        try:
            client = _Client(address, timeout=WAIT_SECONDS, set_as_default=False, name="wfm")
        except Exception as error:  # A server that is not a scheduler can cause any error.
            raise _unreachable(address, error) from None
        with contextlib.closing(client):
            trees = TreePacker(workspace, directory)
            yield DaskCluster(address, client, trees, max_workers, progress)


class _Client(Client):
    def start(self, **options: Any) -> None:
        """A half-started client holds up the interpreter's exit for twice its time-out."""
        try:
            super().start(**options)  # type: ignore[no-untyped-call]
        except BaseException:
            self.close()
            raise


class TreePacker:
    """Packs trees for the workers' threads, one at a time."""

    def __init__(self, workspace: Workspace, directory: Path) -> None:
        self.workspace = workspace
        self.base_bundle = directory / "base"
        self._increment = directory / "increment"
        self._base_tree = workspace.repo.tree_id(workspace.worktree.base)
        self._base = bundles.pack(workspace.worktree, self._base_tree, self.base_bundle)
        self._lock = threading.Lock()

    def pack(self, overlay: Overlay) -> tuple[str, bytes]:
        """The tree's id, and a bundle of what it adds to the base."""
        if not overlay:
            return self._base_tree, b""
        with self._lock:
            tree = self.workspace.check_out(overlay)
            bundles.pack(self.workspace.worktree, tree, self._increment, since=self._base)
            return tree, self._increment.read_bytes()


class DaskCluster:
    def __init__(
        self,
        address: str,
        client: Client,
        trees: TreePacker,
        max_workers: int | None,
        progress: Callable[[str], None],
    ) -> None:
        self.address, self.client, self.trees = address, client, trees
        self._max_workers = max_workers
        self._progress = progress
        self._has_had_workers = False
        self.known_workers: set[str] = set()

    def make_pool(
        self, admit: Callable[[WorkerTask], Answer], warn: Callable[[str], None]
    ) -> ClusterPool[Answer]:
        return ClusterPool(self, admit, warn)

    def workers(self) -> set[str]:
        try:
            # While it tries to reconnect, a client's calls would wait or fail in many ways.
            if self.client.status != "running":
                raise ConnectionError("the connection was lost")
            return set(self.client.nthreads())
        except (OSError, CancelledError, RuntimeError) as error:
            raise _unreachable(self.address, error) from None

    def new_workers(self, *, active: int) -> Sequence["DaskWorker"]:
        deadline = time.monotonic() + WAIT_SECONDS
        while not (new := sorted(self.workers() - self.known_workers)) and not active:
            if time.monotonic() > deadline:
                left = " left" if self._has_had_workers else ""
                raise UnverifiableError(
                    f"the cluster at {self.address} has no workers{left}",
                    f"start one with `dask worker {self.address}`",
                )
            time.sleep(_POLL_SECONDS)
        new = new[: self._max_workers and self._max_workers - active]
        self.known_workers.update(new)
        self._has_had_workers |= bool(new)
        for address in new:
            self._progress(f"preparing worker {address}")
        return [DaskWorker(self, address) for address in new]


class DaskWorker:
    def __init__(self, cluster: DaskCluster, address: str) -> None:
        self.name = f"worker {address}"
        self._cluster, self._address = cluster, address
        self._stop = threading.Event()
        self._lease: Future[str] | None = None
        self._process_id = ""

    def check_out(self, overlay: Overlay) -> str:
        self._tree, self._increment = self._cluster.trees.pack(overlay)
        return self._tree

    def execute(self, check: Check, request: Request, limit: TimeLimit) -> Result:
        if self._lease is None:
            self._prepare()
        try:
            result: Result = self._call(
                RemoteWorkspace.check,
                type(check)(check.command),
                request,
                limit,
                self._tree,
                self._increment,
            )
        except WorkerLostError:
            raise
        except WfmError as error:
            self._cluster.workers()  # If it is the scheduler that has gone, this says so.
            raise WorkerLostError(f"{self.name} failed: {error.message}", error.hint) from None
        # The worker has masked its own secrets, and does not know this machine's.
        return result.masked(self._cluster.trees.workspace.redact)

    def stop(self) -> None:
        self._stop.set()

    def _prepare(self) -> None:
        trees, self._lease = self._cluster.trees, self._submit(str)
        self._await(self._lease)
        # By name, so that the scheduler, which unpickles every task, does not need wfm.
        self._serve = self._submit(pkgutil.resolve_name, f"{worker.__name__}:serve")
        self._process_id = self._call(RemoteWorkspace.process_id)
        with trees.base_bundle.open("rb") as bundle:
            while piece := bundle.read(_PIECE_BYTES):
                self._call(RemoteWorkspace.append_to_bundle, piece)
        ours = trees.workspace
        setup = replace(ours.setup, copy=())  # Ignored files are often secrets.
        self._call(RemoteWorkspace.prepare, ours.repo.root.name, setup, ours.commands)

    def _call(self, method: Callable[..., object], *arguments: object) -> Any:
        assert self._lease is not None
        request = VERSION, pickle.dumps((self._lease.key, self._process_id, method, arguments))
        answer = pickle.loads(self._await(self._submit(operator.call, self._serve, *request)))
        if isinstance(answer, WorkerLostError):
            raise self._lost()
        if isinstance(answer, WfmError):
            raise UnverifiableError(answer.message, answer.hint, detail=answer.detail)
        return answer

    def _submit(self, function: Callable[..., object], *arguments: object) -> "Future[Any]":
        self._cluster.workers()
        key = f"wfm-{secrets.token_hex(8)}"
        return self._cluster.client.submit(function, *arguments, key=key, workers=[self._address])

    def _await(self, future: "Future[Any]") -> Any:
        """A task that is pinned to a worker which has gone would wait for ever."""
        while not self._stop.is_set() and self._address in self._cluster.workers():
            try:
                return future.result(_POLL_SECONDS)
            except TimeoutError:
                continue
            except ImportError as error:
                raise UnverifiableError(
                    f"wfm {VERSION} cannot be loaded ({error})",
                    "install the same version of git-wfm[cluster] on every worker",
                ) from None
            except (KilledWorker, CancelledError):
                break
            except Exception as error:  # Any error here is the worker's, not the tree's.
                raise UnverifiableError(f"{type(error).__name__}: {error}") from None
        self._cluster.workers()
        raise self._lost()

    def _lost(self) -> WorkerLostError:
        """A worker with a fixed port comes back at the same address, and then counts as new."""
        self._cluster.known_workers.discard(self._address)
        return WorkerLostError(f"{self.name} was lost")


def _unreachable(address: str, error: BaseException) -> UnverifiableError:
    return UnverifiableError(
        f"the Dask scheduler at {address} cannot be reached",
        "check the address and that `dask scheduler` runs there, or drop --cluster",
        detail=str(error),
    )
