"""Writes the dashboard, and the page of `wfm prove --html`."""

import os
import re
from dataclasses import dataclass
from pathlib import Path

from wfm import user_dirs
from wfm.dashboard import text
from wfm.dashboard.board import gather
from wfm.dashboard.proofs import ProofView
from wfm.dashboard.render import render
from wfm.errors import InputError
from wfm.files import write_atomically
from wfm.git.objects import staged_text
from wfm.git.repo import Repo
from wfm.proof import outputs, summary
from wfm.proof.redact import public
from wfm.proof.report import Proof
from wfm.redaction.redact import Redactor
from wfm.text import count

_HEAD_BYTES = 2048


@dataclass(frozen=True)
class _Kind:
    option: str
    name: str
    generator: str
    """The first word of the page's `generator`, by which an earlier one is recognised."""


_DASHBOARD = _Kind("--out", "a dashboard that wfm wrote", "wfm")
_PROOF = _Kind("--html", "a page that `wfm prove` wrote", "wfm-prove")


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
    target = _target(out or default, cwd, _DASHBOARD, is_named=bool(out))
    board, redact = gather(repo), Redactor.for_checkout(repo.root)
    page = render("dashboard.html", redact, generator=_DASHBOARD.generator, board=board)
    _write(target, page, _DASHBOARD)
    warnings = list(map(text.cleaner(redact), board.errors.notes))
    if board.unread:
        warnings.insert(0, f"{count(board.unread, 'run')} not yet read; `wfm patterns` reads all")
    return Dashboard(str(target), target.as_uri(), len(board.needs), warnings)


def proof_target(file: str) -> Path:
    """Where to write the page of a proof, provided that this replaces only an earlier one."""
    return _target(file, ".", _PROOF)


def write_proof(proof: Proof, file: str) -> Path:
    """The page is for others to see, so it has no command's output."""
    repo, target = Repo.discover(), proof_target(file)
    shown = public(proof, repo.root).model_copy(update={"patches": proof.patches})
    page = render(
        "proof.html",
        Redactor.for_checkout(repo.root),
        generator=_PROOF.generator,
        opening=outputs.HTML_MARK,
        project=repo.root.name,
        branch=repo.branch,
        view=ProofView(shown),
        verdict=summary.verdict(shown),
        next_step=summary.next_step(shown),
    )
    _write(target, page, _PROOF)
    return target


def _target(
    file: str | os.PathLike[str], cwd: str | os.PathLike[str], kind: _Kind, *, is_named: bool = True
) -> Path:
    target = Path(os.path.realpath(Path(cwd, os.path.expanduser(file))))  # noqa: PTH111
    if target.exists() and not target.is_file():
        raise InputError(f"{file} is not a regular file", f"name one, as in {kind.option} wfm.html")
    if is_named and _is_foreign_file(target, kind):
        raise InputError(
            f"{file} is not {kind.name}, so it was not replaced",
            f"name another file with {kind.option}, or move that one away",
        )
    return target


def _is_foreign_file(target: Path, kind: _Kind) -> bool:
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
    own = rf'(?is)\W*<!doctype html>.*<meta name="generator" content="{kind.generator} '
    return content is not None and not re.match(own, content[:_HEAD_BYTES])


def _write(target: Path, page: str, kind: _Kind) -> None:
    try:
        write_atomically(target, page.encode())
    except OSError as error:
        hint = f"name another place with {kind.option} FILE"
        raise InputError(f"{target} cannot be written: {error.strerror}", hint) from None
