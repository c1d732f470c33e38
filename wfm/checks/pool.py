"""A pool of workers: one runs the job that is wanted now, and the others the likely next ones.

Each job has a thread. All else happens in the caller's, so Ctrl-C arrives in one place.
"""

import hashlib
import itertools
import pkgutil
import threading
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from concurrent.futures import Future
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from typing import Generic, NamedTuple, Protocol, TypeVar

from wfm.checks.output import mentions
from wfm.checks.result import Result, ResultCache
from wfm.checks.run import Check
from wfm.checks.workspace import Workspace
from wfm.errors import UnverifiableError
from wfm.git.worktree import Overlay


class WorkerLostError(UnverifiableError):
    """A worker can run nothing more. That says nothing of the tree that it was given."""


class Worker(Hashable, Protocol):
    """It does one thing at a time, but for `stop`."""

    name: str

    def check_out(self, overlay: Overlay) -> str:
        """Take the base with `overlay` as the tree to check, and return its id."""

    def execute(self, check: Check) -> Result: ...

    def stop(self) -> None:
        """End what it is running, from any thread. It runs nothing after that."""


class LocalWorker:
    def __init__(self, workspace: Workspace, name: str = "the work tree") -> None:
        self.name = name
        self._workspace = workspace
        self._overlay: Overlay = {}

    def check_out(self, overlay: Overlay) -> str:
        self._overlay = overlay
        return self._workspace.check_out(overlay)

    def execute(self, check: Check) -> Result:
        run, tally = check.execute(self._workspace)
        if run.done.exceeded == "stop":
            raise WorkerLostError(f"{self.name} was stopped")
        run = run.after_edits(self._workspace.clean_up().keys() & self._overlay.keys())
        named = mentions(run.done.output, self._overlay) if run.done.exit_code else {}
        result = run.result(self._workspace.redact)
        return result.model_copy(update={"tally": dict(tally), "mentions": named})

    def stop(self) -> None:
        self._workspace.stop.set()


Answer = TypeVar("Answer")

MAX_LOSSES = 3
_GUESSES_FOR_EACH_SITE = 4


@dataclass
class Task:
    """One job's use of a worker."""

    worker: Worker
    wake: Callable[[], None]
    about: str = ""
    """The name of the worker under test, so that no other worker answers for it."""
    has_started: bool = False

    def begin(self) -> None:
        """Say that a command is really about to run."""
        self.has_started = True
        self.wake()


class Job(NamedTuple, Generic[Answer]):
    key: Hashable
    work: Callable[[Task], Answer]


class WorkerProvider(Protocol):
    """Where workers come from, if they come and go."""

    def new_workers(self, *, active: int) -> Sequence[Worker]:
        """With none `active`, it waits for one, or raises `UnverifiableError`."""


@dataclass
class Pool(Generic[Answer]):
    workers: list[Worker]
    warn: Callable[[str], None]
    provider: WorkerProvider | None
    admit: Callable[[Task], Answer]
    """A newcomer's first job. It raises `UnverifiableError` if the worker is not fit for others."""

    _running: dict[Hashable, tuple[Task, Future[Answer]]] = field(default_factory=dict)
    _answered: dict[Hashable, Future[Answer]] = field(default_factory=dict)
    _losses: Counter[Hashable] = field(default_factory=Counter)
    _fresh_starts: int = 0
    _news: threading.Event = field(default_factory=threading.Event)

    def run(self, job: Job[Answer], guesses: Iterable[Job[Answer]] = ()) -> Answer:
        """Those of `guesses` that it starts run on after it returns, until `drain`."""
        self._recruit()
        upcoming = itertools.islice(guesses, _GUESSES_FOR_EACH_SITE * len(self.workers))
        # The answer to a guess is about to come, and the guesses after it will be better.
        may_guess = job.key not in self._running
        while job.key not in self._answered:
            if self._losses[job.key] >= MAX_LOSSES:
                raise UnverifiableError(
                    f"{MAX_LOSSES} workers were lost on the same check, so no fix is blamed",
                    "see their logs: the check may use up their memory",
                )
            if not self.workers:
                self._recruit()
            if job.key not in self._running:
                self._start(job)
            elif may_guess and self._running[job.key][0].has_started:  # Not if the cache answers.
                while self._idle and (guess := next(upcoming, None)):
                    self._start(guess)
            self._wait()
        return self._answered.pop(job.key).result()

    def run_on_all(self, work: Callable[[Task], Answer]) -> dict[Worker, Answer]:
        """Do `work` on all workers at once, each answering for itself."""
        while True:
            self.wait_for_workers()
            for worker in self.workers:
                self._launch(Job(worker, work), worker, about=worker.name)
            while self._running:
                self._wait()
            if self.workers:
                return {worker: self._answered.pop(worker).result() for worker in self.workers}

    def wait_for_workers(self) -> None:
        """Wait until there are workers, and all are admitted and idle."""
        self.drain()
        while not self.workers:
            self._recruit()
            self.drain()

    def drain(self) -> None:
        """Let the guesses end. A test suite that is cut short leaves its fixtures behind."""
        while self._running:
            self._wait()
        self._answered.clear()

    def stop(self) -> None:
        """End whatever is running, for good, and return once it has ended."""
        for worker in self.workers:
            worker.stop()
        for _, future in self._running.values():
            future.exception()
        self._running.clear()

    @property
    def _idle(self) -> list[Worker]:
        busy = [task.worker for task, _ in self._running.values()]
        return [worker for worker in self.workers if worker not in busy]

    def _recruit(self) -> None:
        """Workers that die as they are set up are often started again, without end."""
        self._fresh_starts += not self.workers
        if self._fresh_starts > 1 + MAX_LOSSES:
            raise UnverifiableError("the workers keep getting lost", "see their logs")
        for worker in self.provider.new_workers(active=len(self.workers)) if self.provider else ():
            self.workers.append(worker)
            self._launch(Job(worker, self._admission), worker, about=worker.name)

    def _admission(self, task: Task) -> Answer:
        try:
            return self.admit(task)
        except WorkerLostError:
            raise
        except UnverifiableError as error:
            message = f"on {task.worker.name}, {error.message}"
            raise _UnfitError(message, error.hint, detail=error.detail) from None

    def _start(self, job: Job[Answer]) -> None:
        if (idle := self._idle) and job.key not in self._running and job.key not in self._answered:
            self._launch(job, idle[0])

    def _launch(self, job: Job[Answer], worker: Worker, about: str = "") -> None:
        task, future = Task(worker, self._news.set, about), Future[Answer]()

        def work() -> None:
            try:
                future.set_result(job.work(task))
            except BaseException as error:
                future.set_exception(error)
            self._news.set()

        threading.Thread(target=work).start()
        self._running[job.key] = task, future

    def _wait(self) -> None:
        try:
            self._news.wait()
        except BaseException:
            self.stop()
            raise
        self._news.clear()
        for key, (task, future) in list(self._running.items()):
            if future.done():
                del self._running[key]
                if isinstance(error := future.exception(), WorkerLostError | _UnfitError):
                    self._dismiss(task.worker, key, error)
                elif error and task.about:
                    raise error  # Nobody asks for the answer to an admission.
                else:
                    self._answered[key] = future

    def _dismiss(self, worker: Worker, key: Hashable, why: UnverifiableError) -> None:
        self.workers.remove(worker)
        self._losses[key] += 1
        if not self.workers and (isinstance(why, _UnfitError) or not self.provider):
            raise why
        self.warn(f"{why.message}; its checks go to another")


class _UnfitError(UnverifiableError):
    """Unlike a lost worker, it would do no better if it came back."""


# MERGED checks.runner: Runs checks on trees, at most once for each tree, check and environment.


Observer = Callable[[Check, str, Result], None]
"""Told of each real run, with its tree."""


class CachedRunner:
    def __init__(
        self, environment: str, cache: ResultCache | None, observe: Observer, *, is_shared: bool
    ) -> None:
        """It `is_shared` if several workers use it at once."""
        self._environment = environment
        self._cache = cache
        self._observe = observe
        self._is_shared = is_shared
        self._known: dict[str, Result] = {}
        self._doubtful: defaultdict[str, list[str]] = defaultdict(list)
        self._lock = threading.Lock()

    def run(self, task: Task, check: Check, overlay: Overlay, attempt: int | None = 0) -> Result:
        """Each `attempt` is a run of its own. `None` asks for a new one in any case."""
        tree = task.worker.check_out(overlay)
        key = self._key(task, check, tree, attempt)
        if attempt is not None and (known := self._known.get(key) or self._stored(key)):
            return known
        task.begin()
        result = task.worker.execute(check)
        with self._lock:
            self._observe(check, tree, result)
            self._known[key] = result
            if check.failure_reason(result) is None:
                first = self._key(task, check, tree, 0)
                self._known[first] = result
                self._store([key, first])
                if not self._is_shared:
                    self.trust(check)
            else:
                # A failure may be the machine's, say a stopped database. It is stored for later
                # runs only when the same command has passed since, wherever it may have failed.
                self._doubtful[check.command].append(key)
        return result

    def failed_last(self, check: Check) -> bool:
        return bool(self._doubtful[check.command])

    def trust(self, check: Check) -> None:
        """Store the failures of `check` that were held back."""
        self._store(self._doubtful.pop(check.command, []))

    def forget_failures(self) -> None:
        """Those that were held back have proved to be no fault of their trees."""
        for keys in self._doubtful.values():
            for key in keys:
                self._known.pop(key, None)
        self._doubtful.clear()

    def _stored(self, key: str) -> Result | None:
        return self._cache.get(key) if self._cache else None

    def _store(self, keys: list[str]) -> None:
        if self._cache:
            for key in dict.fromkeys(keys):
                self._cache.put(key, self._known[key])

    def _key(self, task: Task, check: Check, tree: str, attempt: int | None) -> str:
        parts = (tree, check.kind, check.command, attempt, task.about, self._environment)
        return hashlib.sha256(ascii(parts).encode()).hexdigest()


_PROVIDERS = {"dask": "wfm.extras.cluster.client:open_cluster"}


def open_cluster(
    address: str, workspace: Workspace, max_workers: int | None, progress: Callable[[str], None]
) -> AbstractContextManager[WorkerProvider]:
    connect = pkgutil.resolve_name(_PROVIDERS["dask"])
    opened: AbstractContextManager[WorkerProvider] = connect(
        address, workspace, max_workers, progress
    )
    return opened
