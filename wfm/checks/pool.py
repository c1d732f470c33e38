"""Keeps several sites busy: one with the job that is wanted now, the others with likely next ones.

Each job has a thread. All else happens in the caller's, so Ctrl-C arrives in one place.
"""

import hashlib
import itertools
import threading
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field
from typing import Generic, NamedTuple, Protocol, TypeVar

from wfm.checks.output import mentions
from wfm.checks.result import Result, ResultCache, classify
from wfm.checks.run import Check
from wfm.checks.workspace import Workspace
from wfm.errors import UnverifiableError
from wfm.git.worktree import Overlay

# MERGED checks.sites: The places where checks run: a scratch tree here, or one on another machine.


class SiteLostError(UnverifiableError):
    """A site can run nothing more. That says nothing of the tree that it was given."""


class Site(Hashable, Protocol):
    """It does one thing at a time, but for `stop`."""

    name: str

    def show(self, overlay: Overlay) -> str:
        """Take the base with `overlay` as the tree to check, and return its id."""

    def execute(self, check: Check) -> Result: ...

    def stop(self) -> None:
        """End what it is running, from any thread. It runs nothing after that."""


class Tree:
    def __init__(self, workspace: Workspace, name: str = "the work tree") -> None:
        self.name = name
        self._workspace = workspace
        self._overlay: Overlay = {}

    def show(self, overlay: Overlay) -> str:
        self._overlay = overlay
        return self._workspace.show(overlay)

    def execute(self, check: Check) -> Result:
        workspace, started = self._workspace, time.monotonic()
        done, tally = check.execute(workspace)
        seconds = time.monotonic() - started
        if done.exceeded == "stop":
            raise SiteLostError(f"{self.name} was stopped")
        rewrote = workspace.tidy().keys() & self._overlay.keys()
        outcome = classify(done)
        return Result(
            outcome="rewrote" if rewrote and outcome in ("passed", "failed") else outcome,
            exit_code=done.exit_code,
            output=workspace.redact(done.output),
            tally=tally,
            mentions=mentions(done.output, self._overlay) if done.exit_code else {},
            seconds=seconds,
            ended_at=time.time(),
        )

    def stop(self) -> None:
        self._workspace.stop.set()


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


# MERGED checks.runner: Runs checks on trees, at most once for each tree, check and environment.


Observer = Callable[[Check, str, Result], None]
"""Told of each real run, with its tree."""


class Runner:
    def __init__(
        self, environment: str, cache: ResultCache | None, observe: Observer, *, is_shared: bool
    ) -> None:
        """It `is_shared` if several sites use it at once."""
        self._environment = environment
        self._cache = cache
        self._observe = observe
        self._is_shared = is_shared
        self._known: dict[str, Result] = {}
        self._doubtful: defaultdict[str, list[str]] = defaultdict(list)
        self._lock = threading.Lock()

    def run(self, turn: Turn, check: Check, overlay: Overlay, attempt: int | None = 0) -> Result:
        """Each `attempt` is a run of its own. `None` asks for a new one in any case."""
        tree = turn.site.show(overlay)
        key = self._key(turn, check, tree, attempt)
        if attempt is not None and (known := self._known.get(key) or self._stored(key)):
            return known
        turn.begin()
        result = turn.site.execute(check)
        with self._lock:
            self._observe(check, tree, result)
            self._known[key] = result
            if check.objection(result) is None:
                first = self._key(turn, check, tree, 0)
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

    def _key(self, turn: Turn, check: Check, tree: str, attempt: int | None) -> str:
        parts = (tree, check.kind, check.command, attempt, turn.about, self._environment)
        return hashlib.sha256(ascii(parts).encode()).hexdigest()
