"""Keeps several sites busy: one with the job that is wanted now, the others with likely next ones.

Each job has a thread. All else happens in the caller's, so Ctrl-C arrives in one place.
"""

import itertools
import threading
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field
from typing import Generic, NamedTuple, Protocol, TypeVar

from wfm.checks.sites import Site, SiteLostError
from wfm.errors import UnverifiableError

Answer = TypeVar("Answer")

MOST_LOSSES = 3
_GUESSES_FOR_EACH_SITE = 4


@dataclass
class Turn:
    """One job's use of a site."""

    site: Site
    wake: Callable[[], None]
    about: str = ""
    """The site's name, if it is the site that is on trial, so that no other may answer for it."""
    has_begun: bool = False

    def begin(self) -> None:
        """Say that a command is really about to run."""
        self.has_begun = True
        self.wake()


class Job(NamedTuple, Generic[Answer]):
    key: Hashable
    work: Callable[[Turn], Answer]


class Agency(Protocol):
    """Where sites come from, if they come and go."""

    def newcomers(self, *, at_work: int) -> Sequence[Site]:
        """With none `at_work`, it waits for one, or raises `UnverifiableError`."""


@dataclass
class Crew(Generic[Answer]):
    sites: list[Site]
    warn: Callable[[str], None]
    agency: Agency | None
    admit: Callable[[Turn], Answer]
    """A newcomer's first job. It raises `UnverifiableError` if the site is not fit for others."""

    _running: dict[Hashable, tuple[Turn, Future[Answer]]] = field(default_factory=dict)
    _answered: dict[Hashable, Future[Answer]] = field(default_factory=dict)
    _losses: Counter[Hashable] = field(default_factory=Counter)
    _fresh_starts: int = 0
    _news: threading.Event = field(default_factory=threading.Event)

    def run(self, job: Job[Answer], guesses: Iterable[Job[Answer]] = ()) -> Answer:
        """Those of `guesses` that it starts run on after it returns, until `rest`."""
        self._recruit()
        upcoming = itertools.islice(guesses, _GUESSES_FOR_EACH_SITE * len(self.sites))
        # The answer to a guess is about to come, and the guesses after it will be better.
        may_guess = job.key not in self._running
        while job.key not in self._answered:
            if self._losses[job.key] >= MOST_LOSSES:
                raise UnverifiableError(
                    f"{MOST_LOSSES} workers were lost on the same check, so no fix is blamed",
                    "see their logs: the check may use up their memory",
                )
            if not self.sites:
                self._recruit()
            if job.key not in self._running:
                self._start(job)
            elif may_guess and self._running[job.key][0].has_begun:  # Not if the cache answers.
                while self._idle and (guess := next(upcoming, None)):
                    self._start(guess)
            self._wait()
        return self._answered.pop(job.key).result()

    def everywhere(self, work: Callable[[Turn], Answer]) -> dict[Site, Answer]:
        """Do `work` on all sites at once, each answering for itself."""
        while True:
            self.muster()
            for site in self.sites:
                self._launch(Job(site, work), site, about=site.name)
            while self._running:
                self._wait()
            if self.sites:
                return {site: self._answered.pop(site).result() for site in self.sites}

    def muster(self) -> None:
        """Wait until there are sites, and all are admitted and idle."""
        self.rest()
        while not self.sites:
            self._recruit()
            self.rest()

    def rest(self) -> None:
        """Let the guesses end. A test suite that is cut short leaves its fixtures behind."""
        while self._running:
            self._wait()
        self._answered.clear()

    def halt(self) -> None:
        """End whatever is running, for good, and return once it has ended."""
        for site in self.sites:
            site.stop()
        for _, future in self._running.values():
            future.exception()
        self._running.clear()

    @property
    def _idle(self) -> list[Site]:
        busy = [turn.site for turn, _ in self._running.values()]
        return [site for site in self.sites if site not in busy]

    def _recruit(self) -> None:
        """Workers that die as they are set up are often started again, without end."""
        self._fresh_starts += not self.sites
        if self._fresh_starts > 1 + MOST_LOSSES:
            raise UnverifiableError("the workers keep getting lost", "see their logs")
        for site in self.agency.newcomers(at_work=len(self.sites)) if self.agency else ():
            self.sites.append(site)
            self._launch(Job(site, self._admission), site, about=site.name)

    def _admission(self, turn: Turn) -> Answer:
        try:
            return self.admit(turn)
        except SiteLostError:
            raise
        except UnverifiableError as error:
            message = f"on {turn.site.name}, {error.message}"
            raise _UnfitError(message, error.hint, detail=error.detail) from None

    def _start(self, job: Job[Answer]) -> None:
        if (idle := self._idle) and job.key not in self._running and job.key not in self._answered:
            self._launch(job, idle[0])

    def _launch(self, job: Job[Answer], site: Site, about: str = "") -> None:
        turn, future = Turn(site, self._news.set, about), Future[Answer]()

        def work() -> None:
            try:
                future.set_result(job.work(turn))
            except BaseException as error:
                future.set_exception(error)
            self._news.set()

        threading.Thread(target=work).start()
        self._running[job.key] = turn, future

    def _wait(self) -> None:
        try:
            self._news.wait()
        except BaseException:
            self.halt()
            raise
        self._news.clear()
        for key, (turn, future) in list(self._running.items()):
            if future.done():
                del self._running[key]
                if isinstance(error := future.exception(), SiteLostError | _UnfitError):
                    self._dismiss(turn.site, key, error)
                elif error and turn.about:
                    raise error  # Nobody asks for the answer to an admission.
                else:
                    self._answered[key] = future

    def _dismiss(self, site: Site, key: Hashable, why: UnverifiableError) -> None:
        self.sites.remove(site)
        self._losses[key] += 1
        if not self.sites and (isinstance(why, _UnfitError) or not self.agency):
            raise why
        self.warn(f"{why.message}; its checks go to another")


class _UnfitError(UnverifiableError):
    """Unlike a lost site, it would do no better if it came back."""
