"""Whether wfm runs as an agent's hook. Nobody asked for that, so it may only add files.

This is context and not an argument, so that no handler can forget to pass it on.
"""

import contextlib
from collections.abc import Iterator
from contextvars import ContextVar

_IS_ACTIVE = ContextVar("is_in_hook", default=False)


def is_active() -> bool:
    return _IS_ACTIVE.get()


@contextlib.contextmanager
def activate() -> Iterator[None]:
    token = _IS_ACTIVE.set(True)
    try:
        yield
    finally:
        _IS_ACTIVE.reset(token)
