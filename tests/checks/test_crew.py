"""Who does what when sites come and go. The sites here are only names."""

import itertools
from dataclasses import dataclass, field

import pytest

from wfm.checks.pool import MOST_LOSSES, Crew, Job, SiteLostError
from wfm.errors import UnverifiableError


@dataclass(frozen=True)
class Site:
    name: str


@dataclass
class Nanny:
    """Starts another whenever none is left."""

    numbers: itertools.count = field(default_factory=itertools.count)

    def newcomers(self, *, at_work):
        return [] if at_work else [Site(f"site {next(self.numbers)}")]


def lose(turn):
    raise SiteLostError(f"{turn.site.name} was lost")


def test_a_replacement_is_admitted_before_it_retries_the_job():
    admitted, warnings = [], []
    crew = Crew([], warnings.append, Nanny(), lambda turn: admitted.append(turn.site.name))
    job = Job("key", lambda turn: lose(turn) if turn.site.name == "site 0" else list(admitted))
    assert crew.run(job) == ["site 0", "site 1"]
    assert warnings == ["site 0 was lost; its checks go to another"]


def test_a_job_that_takes_its_sites_down_is_not_retried_for_ever():
    crew = Crew([Site(str(n)) for n in range(9)], print, None, print)
    with pytest.raises(UnverifiableError, match="lost on the same check, so no fix is blamed"):
        crew.run(Job("key", lose))
    assert len(crew.sites) == 9 - MOST_LOSSES


def test_nor_are_sites_that_never_survive_their_admission():
    with pytest.raises(UnverifiableError, match="keep getting lost"):
        Crew([], print, Nanny(), lose).muster()


def test_a_bug_in_an_admission_admits_nobody():
    with pytest.raises(ZeroDivisionError):
        Crew([], print, Nanny(), lambda _: 1 / 0).muster()
