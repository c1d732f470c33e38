"""A pool whose workers come and go. The job of a lost worker goes to another."""

from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from concurrent.futures import Future
from typing import Protocol

from wfm.checks.pool import Answer, Job, Pool, Worker, WorkerLostError, WorkerTask
from wfm.errors import UnverifiableError

MAX_LOSSES = 3


class WorkerProvider(Protocol):
    def new_workers(self, *, active: int) -> Sequence[Worker]:
        """The new workers. With none `active`, wait for one or raise `UnverifiableError`."""


class _RejectedError(UnverifiableError):
    """A worker failed its first job. Unlike a lost one, it would do no better if it came back."""


class ClusterPool(Pool[Answer]):
    is_remote = True

    def __init__(
        self,
        provider: WorkerProvider,
        admit: Callable[[WorkerTask], Answer],
        warn: Callable[[str], None],
    ) -> None:
        super().__init__([], warn)
        self._provider = provider
        self._admit = admit
        self._losses = Counter[Hashable]()
        self._empty_starts = 0

    def wait_for_workers(self) -> None:
        self.drain()
        while not self.workers:
            self._add_workers()
            self.drain()

    def _add_workers(self) -> None:
        # Workers that die as they are set up are often started again, without end.
        self._empty_starts += not self.workers
        if self._empty_starts > 1 + MAX_LOSSES:
            raise UnverifiableError("the workers keep getting lost", "see their logs")
        for worker in self._provider.new_workers(active=len(self.workers)):
            self.workers.append(worker)
            self._launch(Job(worker, self._admission), worker, pinned_to=worker.name)

    def _prepare_for(self, job: Job[Answer]) -> None:
        if self._losses[job.key] >= MAX_LOSSES:
            raise UnverifiableError(
                f"{MAX_LOSSES} workers were lost on the same check, so no fix is blamed",
                "see their logs: the check may use up their memory",
            )
        if not self.workers:
            self._add_workers()

    def _admission(self, task: WorkerTask) -> Answer:
        try:
            return self._admit(task)
        except WorkerLostError:
            raise
        except UnverifiableError as error:
            message = f"on {task.worker.name}, {error.message}"
            raise _RejectedError(message, error.hint, detail=error.detail) from None

    def _finish(self, key: Hashable, task: WorkerTask, future: Future[Answer]) -> None:
        if not isinstance(error := future.exception(), WorkerLostError | _RejectedError):
            super()._finish(key, task, future)
            return
        self.workers.remove(task.worker)
        self._losses[key] += 1
        if not self.workers and isinstance(error, _RejectedError):
            raise error
        self.warn(f"{error.message}; its checks go to another")
