"""What wfm itself can do as a phase. Each module here is one action, under the module's name.

An action has `INPUTS` (each with its default), `OUTPUT` (in the notation of a phase's `output`)
and `perform`. Its docstring is what `wfm explain actions` shows. It raises `WfmError` to refuse,
or `BlockedError` to pause. Loading a workflow imports it, so it imports what is slow inside
`perform`. The files that it creates are no part of the run's work. One that begins a workflow may
have `check_request`, to refuse a request before there is a run. One whose result holds a program's
output has `for_record`, which gives the result without it. One that applies edits by a plan which
only this machine has sets `IS_LOCAL`: its run's answers then stay here too. What several actions
share is in a module whose name begins with an underscore.
"""

import contextlib
import importlib
import pkgutil
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol, cast

from wfm.config import Config
from wfm.errors import WfmError
from wfm.git.checkout import Checkout
from wfm.layout import CONFIG_PATH

# An action that works on workflows is above them in the layers, and so cannot be in this package.
_ELSEWHERE = {"check_contract": "wfm.contracts"}


class BlockedError(WfmError):
    """No agent could mend this, and no attempt is spent: the run pauses until it is resumed."""


@contextlib.contextmanager
def beyond_an_agent() -> Iterator[None]:
    """Whatever goes wrong inside, as at a forge, blocks the run."""
    try:
        yield
    except WfmError as error:
        raise BlockedError(error.message, error.hint, detail=error.detail) from None


@dataclass(frozen=True)
class Job:
    """What an action is told of its run."""

    checkout: Checkout
    run: str
    workflow: str
    request: str
    inputs: Mapping[str, Any]
    base: str | None
    """The commit that the run began at."""
    changed: Sequence[str]
    """The files that the run has changed."""
    unrelated: Sequence[str]
    """The files that were uncommitted already when it began."""
    proven: Sequence[str]
    """The commands that have passed on the tree as it is."""
    redact: Callable[[str], str]
    """Makes a program's output fit for a record."""

    def settings(self) -> Config:
        """The run may not choose those under which it is checked and published."""
        if self.base and CONFIG_PATH in self.changed:
            return Config.parse(self.checkout.show(self.base, CONFIG_PATH) or b"")
        return Config.load(self.checkout.root)


class Action(Protocol):
    INPUTS: Mapping[str, Any]
    OUTPUT: Mapping[str, Any]

    def perform(self, job: Job) -> dict[str, Any]: ...


def kept_here(text: str) -> str:
    """What a record has in place of a text that stays on this machine."""
    return text and "[kept on the machine that made the run]"


def names() -> list[str]:
    here = (module.name for module in pkgutil.iter_modules(__path__))
    return sorted([*(name for name in here if not name.startswith("_")), *_ELSEWHERE])


def named(name: str) -> Action:
    return cast(Action, importlib.import_module(f"{_ELSEWHERE.get(name, __name__)}.{name}"))
