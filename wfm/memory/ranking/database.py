"""Disposable SQLite files. Whatever is wrong with one only costs time."""

import contextlib
import sqlite3
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from wfm.errors import WfmError

BUSY_SECONDS = 5.0

_Result = TypeVar("_Result")
_Work = Callable[[sqlite3.Connection], _Result]

_OUT_OF_REACH = {
    sqlite3.SQLITE_BUSY,
    sqlite3.SQLITE_LOCKED,
    sqlite3.SQLITE_READONLY,
    sqlite3.SQLITE_CANTOPEN,
    sqlite3.SQLITE_PERM,
    sqlite3.SQLITE_FULL,
    sqlite3.SQLITE_IOERR,
}


def with_cached(path: Path, schema: str, work: _Work[_Result]) -> _Result:
    """Run `work` on the file, on a new one if that is damaged, or else in memory."""
    for _ in range(2):
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            return _run(path, schema, work)
        except OSError:
            break
        # Damage can also show as a value of the wrong shape, or a message that is not UTF-8.
        except (sqlite3.DatabaseError, ValueError, TypeError) as error:
            if getattr(error, "sqlite_errorcode", 0) & 0xFF in _OUT_OF_REACH:
                break
            with contextlib.suppress(OSError):
                path.unlink()
    return in_memory(schema, work)


def in_memory(schema: str, work: _Work[_Result]) -> _Result:
    try:
        return _run(":memory:", schema, work)
    except sqlite3.OperationalError as error:
        if "no such module: fts5" not in str(error):
            raise
        raise WfmError(
            "this Python's SQLite was built without FTS5",
            "install wfm under another Python, such as one from python.org or uv",
        ) from None


def _run(path: Path | str, schema: str, work: _Work[_Result]) -> _Result:
    connection = sqlite3.connect(path, timeout=BUSY_SECONDS, isolation_level=None)
    with contextlib.closing(connection):
        connection.executescript(schema)
        return work(connection)
