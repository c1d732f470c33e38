"""The person for whom wfm acts when their word comes from a forge, and not from this terminal."""

import contextlib
from collections.abc import Iterator
from contextvars import ContextVar

_COMMENTER: ContextVar[str | None] = ContextVar("commenter", default=None)


def login() -> str | None:
    return _COMMENTER.get()


@contextlib.contextmanager
def speaking_for(login: str) -> Iterator[None]:
    token = _COMMENTER.set(login)
    try:
        yield
    finally:
        _COMMENTER.reset(token)
