"""Renders the dashboard's templates, and writes the page."""

import base64
import hashlib
import os
import re
from collections.abc import Callable
from dataclasses import dataclass
from importlib import resources
from pathlib import Path
from typing import Any

import jinja2
from markupsafe import Markup

from wfm import user_dirs
from wfm.dashboard import text
from wfm.dashboard.board import Board, gather
from wfm.dashboard.trends import Curve
from wfm.errors import InputError
from wfm.files import write_atomically
from wfm.git.objects import staged_text
from wfm.git.repo import Repo
from wfm.learning.proposals import compare
from wfm.redaction.redact import Redactor
from wfm.text import count, duration, one_line
from wfm.version import VERSION

_OWN_PAGE = re.compile(r'(?is)\W*<!doctype html>.*<meta name="generator" content="wfm ')
_HEAD_BYTES = 2048


@dataclass(frozen=True)
class Dashboard:
    path: str
    url: str
    needs: int
    """How many things wait for a person."""
    warnings: list[str]
    """What could not be read."""


def write_dashboard(
    *, out: str | os.PathLike[str] | None = None, cwd: str | os.PathLike[str] = "."
) -> Dashboard:
    """Write one self-contained HTML page: to `out`, or else to the user's cache directory.

    `out` replaces an earlier dashboard, and no other file.
    """
    repo = Repo.discover(cwd)
    default = user_dirs.cache_directory(repo.git_dir) / "dashboard.html"
    target = Path(os.path.realpath(Path(cwd, os.path.expanduser(out or default))))  # noqa: PTH111
    if target.exists() and not target.is_file():
        raise InputError(
            f"{out or default} is not a regular file", "name one, as in --out wfm.html"
        )
    if out and _is_foreign_file(target):
        raise InputError(
            f"{out} is not a dashboard that wfm wrote, so it was not replaced",
            "name another file with --out, or move that one away",
        )
    board = gather(repo)
    clean = text.cleaner(Redactor.for_checkout(repo.root))
    try:
        write_atomically(target, render(board, clean).encode())
    except OSError as error:
        raise InputError(
            f"{target} cannot be written: {error.strerror}", "name another place with --out FILE"
        ) from None
    warnings = list(map(clean, board.errors.notes))
    if board.unread:
        warnings.insert(0, f"{count(board.unread, 'run')} not yet read; `wfm patterns` reads all")
    return Dashboard(str(target), target.as_uri(), len(board.needs), warnings)


def _is_foreign_file(target: Path) -> bool:
    """Whether `target` must not be replaced. An empty untracked file, as from `mktemp`, may be."""
    try:
        with target.open("rb") as file:
            content: str | None = file.read(_HEAD_BYTES).decode(errors="replace") or None
    except (FileNotFoundError, NotADirectoryError):
        content = None
    except OSError:
        return True
    if content is None:
        content = staged_text(target)
    return content is not None and not _OWN_PAGE.match(content[:_HEAD_BYTES])


def render(board: Board, clean: Callable[[str], str]) -> str:
    def finalize(value: Any) -> Any:
        return clean(value) if isinstance(value, str) and not isinstance(value, Markup) else value

    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        finalize=finalize,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    # Filters that truncate must clean first: half a secret would no longer be recognised.
    environment.filters |= {
        "line": lambda value, width: one_line(clean(str(value)), width),
        "head": lambda message, lines: text.head(clean(message), lines),
        "tail": lambda output, lines: text.tail(clean(output), lines),
        "diff_lines": lambda patch, limit: text.diff_lines(clean(patch), limit),
        "duration": duration,
        "compact": text.compact,
        "counted": count,
        "number": "{:,}".format,
        "percent": "{:.2f}%".format,
    }
    environment.globals |= {"Curve": Curve, "figure_as_text": compare.format_metric}
    style, script = _asset("style.css"), _asset("script.js")
    policy = (
        f"default-src 'none'; style-src {_csp_hash(style)}; script-src {_csp_hash(script)}; "
        "img-src data:; base-uri 'none'; form-action 'none'"
    )
    return environment.get_template("page.html").render(
        board=board, style=style, script=script, policy=Markup(policy), version=VERSION
    )


def _asset(name: str) -> Markup:
    return Markup((resources.files(__package__) / "templates" / name).read_text("utf-8"))


def _csp_hash(source: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"
