"""How jobs are assigned as workers join and leave. The workers here are only names."""

import itertools
from dataclasses import dataclass, field

import pytest

from wfm.checks.pool import Job, WorkerLostError
from wfm.errors import UnverifiableError
from wfm.extras.cluster.pool import MAX_LOSSES, ClusterPool


@dataclass(frozen=True)
class Worker:
    name: str


@dataclass
class Nanny:
    """Starts another whenever none is left."""

    numbers: itertools.count = field(default_factory=itertools.count)

    def new_workers(self, *, active):
        return [] if active else [Worker(f"worker {next(self.numbers)}")]


def lose(task):
    raise WorkerLostError(f"{task.worker.name} was lost")


def test_a_replacement_is_admitted_before_it_retries_the_job():
    admitted, warnings = [], []
    pool = ClusterPool(Nanny(), lambda task: admitted.append(task.worker.name), warnings.append)
    job = Job("key", lambda task: lose(task) if task.worker.name == "worker 0" else list(admitted))
    assert pool.run(job) == ["worker 0", "worker 1"]
    assert warnings == ["worker 0 was lost; its checks go to another"]


def test_a_job_that_kills_its_workers_is_not_retried_forever():
    pool = ClusterPool(Nanny(), print, print)
    pool.workers = [Worker(str(n)) for n in range(9)]
    with pytest.raises(UnverifiableError, match="lost on the same check, so no fix is blamed"):
        pool.run(Job("key", lose))
    assert len(pool.workers) == 9 - MAX_LOSSES


def test_workers_that_never_survive_their_admission_end_the_run():
    with pytest.raises(UnverifiableError, match="keep getting lost"):
        ClusterPool(Nanny(), lose, print).wait_for_workers()


def test_a_bug_in_an_admission_admits_nobody():
    with pytest.raises(ZeroDivisionError):
        ClusterPool(Nanny(), lambda _: 1 / 0, print).wait_for_workers()
