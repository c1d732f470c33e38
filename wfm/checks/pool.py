"""A pool of workers: one runs the job that is wanted now, and the others the likely next ones.

Each job has a thread. All else happens in the caller's, so Ctrl-C arrives in one place.
"""

import itertools
import pkgutil
import threading
import time
from collections.abc import Callable, Hashable, Iterable
from concurrent.futures import Future
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Generic, NamedTuple, Protocol, TypeVar

from wfm.checks.output import mentions
from wfm.checks.recording import Request
from wfm.checks.result import Result
from wfm.checks.run import Check
from wfm.checks.time_limit import TimeLimit
from wfm.checks.workspace import SetupError, Workspace
from wfm.errors import UnverifiableError
from wfm.git.worktree import Overlay

Answer = TypeVar("Answer")

_GUESSES_PER_WORKER = 4
_CLUSTERS = {"dask": "wfm.extras.cluster.client:open_cluster"}


class WorkerLostError(UnverifiableError):
    """A worker can run nothing more. This is not a failure of the tree that it was given."""


class Worker(Hashable, Protocol):
    """A place where checks run, one at a time: a scratch tree here or on another machine."""

    name: str

    def check_out(self, overlay: Overlay) -> str:
        """Take the base with `overlay` as the tree to check, and return its id."""

    def execute(self, check: Check, request: Request, limit: TimeLimit) -> Result: ...

    def stop(self) -> None:
        """Stop the worker permanently. Safe to call from any thread."""


class LocalWorker:
    def __init__(self, workspace: Workspace, name: str = "the work tree") -> None:
        self.name = name
        self._workspace = workspace
        self._overlay: Overlay = {}

    def check_out(self, overlay: Overlay) -> str:
        self._overlay = overlay
        return self._workspace.stage(overlay)

    def execute(self, check: Check, request: Request, limit: TimeLimit) -> Result:
        if failed := self._install(request):
            return failed
        run, tally = check.execute(self._workspace, request, limit)
        if run.done.exceeded == "stop":
            raise WorkerLostError(f"{self.name} was stopped")
        if request.measure:
            run.recording.installed = self._workspace.installed(self._overlay)
        run = run.after_edits(self._workspace.clean_up().keys() & self._overlay.keys())
        named = mentions(run.done.output, self._overlay)
        result = run.result(self._workspace.redact)
        return result.model_copy(update={"tally": dict(tally), "mentions": named})

    def stop(self) -> None:
        self._workspace.stop.set()

    def _install(self, request: Request) -> Result | None:
        """Not when the tree is checked out, as the cache may answer. Returns a failure."""
        intact = {path: text.encode("latin-1") for path, text in request.intact}
        try:
            if self._workspace.install_for({**self._overlay, **intact}):
                self._workspace.stage(self._overlay)
        except SetupError as error:
            if self._workspace.stop.is_set():
                raise WorkerLostError(f"{self.name} was stopped") from None
            output = self._workspace.redact(f"{error.message}\n{error.detail or ''}")
            return Result(outcome="setup_failed", exit_code=1, output=output, ended_at=time.time())
        return None


@dataclass
class WorkerTask:
    """One job's use of a worker."""

    worker: Worker
    wake: Callable[[], None]
    pinned_to: str = ""
    """The worker's name, if the job tests the worker itself and so cannot go to another."""
    has_started: bool = False

    def mark_started(self) -> None:
        """Report that a command is about to run, after a cache miss."""
        self.has_started = True
        self.wake()


class Job(NamedTuple, Generic[Answer]):
    key: Hashable
    work: Callable[[WorkerTask], Answer]


class Pool(Generic[Answer]):
    """Runs jobs on a fixed set of workers. A cluster's pool also gains and loses workers."""

    is_remote = False

    def __init__(self, workers: Iterable[Worker], warn: Callable[[str], None]) -> None:
        self.workers = list(workers)
        self.warn = warn
        self._running: dict[Hashable, tuple[WorkerTask, Future[Answer]]] = {}
        self._answered: dict[Hashable, Future[Answer]] = {}
        self._wake_up = threading.Event()

    def run(self, job: Job[Answer], guesses: Iterable[Job[Answer]] = ()) -> Answer:
        """Idle workers start on `guesses`, and carry on after this returns, until `drain`."""
        self._add_workers()
        upcoming = itertools.islice(guesses, _GUESSES_PER_WORKER * len(self.workers))
        # A speculative result is about to arrive, and will improve the next guesses.
        may_guess = job.key not in self._running
        while job.key not in self._answered:
            self._prepare_for(job)
            if job.key not in self._running:
                self._start(job)
            elif may_guess and self._running[job.key][0].has_started:  # A cache hit does not count.
                while self._idle and (guess := next(upcoming, None)):
                    self._start(guess)
            self._wait()
        return self._answered.pop(job.key).result()

    def run_on_all(self, work: Callable[[WorkerTask], Answer]) -> dict[Worker, Answer]:
        """Run `work` on every worker at once."""
        while True:
            self.wait_for_workers()
            for worker in self.workers:
                self._launch(Job(worker, work), worker, pinned_to=worker.name)
            while self._running:
                self._wait()
            if self.workers:
                return {worker: self._answered.pop(worker).result() for worker in self.workers}

    def wait_for_workers(self) -> None:
        """Wait until there are workers, and all are idle."""
        self.drain()

    def drain(self) -> None:
        """Let speculative jobs finish. An interrupted test suite leaves its fixtures behind."""
        while self._running:
            self._wait()
        self._answered.clear()

    def stop(self) -> None:
        """Stop all workers permanently, and wait for their jobs to end."""
        for worker in self.workers:
            worker.stop()
        for _, future in self._running.values():
            future.exception()
        self._running.clear()

    @property
    def _idle(self) -> list[Worker]:
        busy = [task.worker for task, _ in self._running.values()]
        return [worker for worker in self.workers if worker not in busy]

    def _add_workers(self) -> None:
        """Add the workers that have become available."""

    def _prepare_for(self, job: Job[Answer]) -> None:
        """Make sure that there is a worker for a job that has no answer yet."""

    def _start(self, job: Job[Answer]) -> None:
        if (idle := self._idle) and job.key not in self._running and job.key not in self._answered:
            self._launch(job, idle[0])

    def _launch(self, job: Job[Answer], worker: Worker, pinned_to: str = "") -> None:
        task, future = WorkerTask(worker, self._wake_up.set, pinned_to), Future[Answer]()

        def work() -> None:
            try:
                future.set_result(job.work(task))
            except BaseException as error:
                future.set_exception(error)
            self._wake_up.set()

        threading.Thread(target=work).start()
        self._running[job.key] = task, future

    def _wait(self) -> None:
        try:
            self._wake_up.wait()
        except BaseException:
            self.stop()
            raise
        self._wake_up.clear()
        for key, (task, future) in list(self._running.items()):
            if future.done():
                del self._running[key]
                self._finish(key, task, future)

    def _finish(self, key: Hashable, task: WorkerTask, future: Future[Answer]) -> None:
        if (error := future.exception()) and task.pinned_to:
            raise error  # Without waiting for the other workers.
        self._answered[key] = future


class Cluster(Protocol):
    def make_pool(
        self, admit: Callable[[WorkerTask], Answer], warn: Callable[[str], None]
    ) -> Pool[Answer]:
        """`admit` is each worker's first job. It raises `UnverifiableError` to reject a worker."""


def open_cluster(
    address: str, workspace: Workspace, max_workers: int | None, progress: Callable[[str], None]
) -> AbstractContextManager[Cluster]:
    connect = pkgutil.resolve_name(_CLUSTERS["dask"])
    opened: AbstractContextManager[Cluster] = connect(address, workspace, max_workers, progress)
    return opened
