"""Reads a report, from a file or in memory, and recognises its format."""

import contextlib
import itertools
import json
import os
import re
import stat
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, BinaryIO

from wfm import readers
from wfm.errors import InputError
from wfm.findings.formats import FORMATS, agent, diff, review
from wfm.findings.formats.base import describe
from wfm.findings.model import Finding, Malformed, Notice, Unread
from wfm.git.repo import Repo
from wfm.markdown import code_blocks, unfenced
from wfm.paths import FINDINGS_FILE
from wfm.runs import index
from wfm.text import one_line, without_colour
from wfm.version import require_readable

MAX_BYTES = readers.MAX_BYTES
MAX_FINDINGS = 100_000

_FEWER = "scan fewer files or rules at a time"
_KNOWN = (
    "wfm reads agents' findings, SARIF, diffs, and JSON from `ruff check --output-format json`, "
    "`eslint -f json`, `semgrep --json` or `cargo clippy --message-format json`"
)
_NPM_BANNER = re.compile(r"\A\s*(?:> .*\n)+")
_JSON_LANGUAGES = ("json", "jsonc", "jsonl", "json5", "sarif")
_OTHER_JSON = re.compile(r'\{\s*"[^"\n]+"\s*:')
_PLACE_IN_PROSE = re.compile(r"\w\.[a-z]+(?::|#L|`?,? \(?line )\d")


@dataclass(frozen=True)
class Source:
    """A report's bytes, with a name for messages."""

    name: str
    data: bytes
    written_ns: int | None = None
    """When the scanner wrote the report, as `st_mtime_ns`, or `None` if that is not known."""

    @classmethod
    def from_file(cls, path: str | os.PathLike[str], cwd: Path) -> "Source":
        try:
            with Path(cwd, path).open("rb") as file:
                return cls.from_stream(str(path), file)
        except OSError as error:
            raise InputError(
                f"{path}: {error.strerror}", "give a report file, or - for stdin"
            ) from None

    @classmethod
    def named(cls, name: str | os.PathLike[str], cwd: Path, root: Path) -> "Source":
        """Read the file `name`, or else the findings of the run with that id."""
        found = None if Path(cwd, name).is_file() else index.find(Repo.discover(root), str(name))
        if not found:
            return cls.from_file(name, cwd)
        if not (file := found.folder / FINDINGS_FILE).is_file():
            raise InputError(f"run {found.folder.name} has no findings file", _why_none(found))
        return cls.from_file(os.path.relpath(file, cwd), cwd)

    @classmethod
    def from_stream(cls, name: str, stream: BinaryIO) -> "Source":
        data, status = readers.read_prefix(stream, MAX_BYTES), os.fstat(stream.fileno())
        return cls(name, data, status.st_mtime_ns if stat.S_ISREG(status.st_mode) else None)


@dataclass(frozen=True)
class ParsedReport:
    """What one report holds."""

    findings: list[Finding]
    malformed: Sequence[Malformed] = ()
    written_ns: int | None = None
    """When the report was written, or `None` if that is not known, as for a pipe."""
    from_scan: bool = False
    """Whether the findings are known to refer to the current files, as when wfm ran the scanner."""


def read(source: Source) -> ParsedReport:
    readers.check_size(len(source.data), MAX_BYTES, source.name, _FEWER)
    with contextlib.suppress(MemoryError):  # Leaving the block frees the partial result.
        return _read(source)
    raise InputError(f"{source.name}: too large for the memory that wfm may use", _FEWER)


def _read(source: Source) -> ParsedReport:
    text, rest = _unwrapped(_decoded(source))
    document = _parse(source, text)
    if isinstance(document, dict) and document.keys() >= {"workflow", "run"}:  # A run's findings.
        require_readable(document.get("format"), source.name)
    reader = next((reader for reader in FORMATS if reader.recognises(document)), None)
    if reader is None:
        start = f': it begins "{one_line(document, 50)}"' if isinstance(document, str) else ""
        raise InputError(f"{source.name}: unknown format{start}", _KNOWN)
    if reader is agent:  # Tools do not repeat a key, and the check takes time.
        document = _parse(source, text, readers.reject_duplicate_keys)
    findings, malformed = [], []
    try:
        for entry in itertools.chain(reader.read(document), _other_reports(rest)):
            if isinstance(entry, Finding):
                findings.append(entry)
            else:
                malformed.append(replace(entry, place=f"{source.name}: {entry.place}"))
            if len(findings) + len(malformed) > MAX_FINDINGS:
                raise InputError(f"{source.name}: more than {MAX_FINDINGS:,} findings", _FEWER)
    except ValueError as error:
        raise InputError(f"{source.name}: {describe(error)}", "make the report again") from None
    problem = next((entry for entry in malformed if not isinstance(entry, Notice)), None)
    if problem and not findings:
        raise InputError(f"{problem.place}: {problem.problem}", "no finding could be read")
    return ParsedReport(findings, malformed, source.written_ns)


def _why_none(found: index.FoundRun) -> str:
    run = found.folder.name
    if not (summary := index.summarize(found.folder)):
        return (
            "it is not a workflow run; to try an `implement` run's findings again, give its reports"
        )
    if summary.status != "completed":
        where = f" at {summary.phase}" if summary.phase else ""
        return (
            f"it has not completed (status: {summary.status}{where}); see `wfm status --run {run}`"
        )
    return (
        f"it completed, but only an analysis reports findings, and this run of {summary.workflow} "
        f"was not one; `wfm status --run {run}` shows what it produced"
    )


def _decoded(source: Source) -> str:
    try:
        text = source.data.decode(json.detect_encoding(source.data), "surrogateescape")
    except UnicodeError as error:
        raise InputError(f"{source.name}: {error}", "save it as UTF-8") from None
    if not text.strip():
        raise InputError(
            f"{source.name}: empty", "did the scanner run? No findings is `[]` in JSON"
        )
    return text


def _parse(source: Source, text: str, make_object: Callable[..., Any] | None = None) -> Any:
    if not text.lstrip().startswith(("{", "[")):
        return text
    try:
        values = _json_values(text, json.JSONDecoder(object_pairs_hook=make_object))
    except readers.DuplicateKeyError as error:
        raise InputError(f"{source.name}: {error}", "keep one, or begin a new object") from None
    except json.JSONDecodeError as error:
        has_comma = _ends_in_a_comma(text, error.pos)
        raise InputError(
            f"{source.name}:{error.lineno}:{error.colno}: broken JSON: {error.msg}",
            "remove the last comma" if has_comma else "fix it there, or make the report again",
        ) from None
    except (RecursionError, ValueError):
        raise InputError(
            f"{source.name}: nested too deeply, or a number is too long", _KNOWN
        ) from None
    are_pages = len(values) > 1 and review.recognises(values)  # As `gh api --paginate` prints.
    if len(values) > 1 and any(map(_is_whole_report, values)) and not are_pages:
        raise InputError(f"{source.name}: holds several reports", "give each as a file of its own")
    return values[0] if len(values) == 1 else values


def _is_whole_report(value: list[Any] | dict[str, Any]) -> bool:
    """Whether a JSON value is a whole report, and not one line of JSON lines."""
    return isinstance(value, list) or "runs" in value or agent.has_list(value)


def _unwrapped(text: str) -> tuple[str, str]:
    """The report, and any text that an agent has put around it."""
    if text.lstrip().startswith(("{", "[")):
        return text, ""
    if text.startswith("\x1b["):
        text = without_colour(text)
    fenced = [b for b in code_blocks(text) if b.is_closed and b.language in _JSON_LANGUAGES]
    blocks, taken = [b.code for b in fenced], {at for b in fenced for at in b.lines}
    if diff.recognises(text):
        return unfenced(_NPM_BANNER.sub("", text)), "".join(blocks)
    if not blocks:
        return unfenced(_NPM_BANNER.sub("", text)), ""
    rest = (line for at, line in enumerate(text.split("\n")) if at not in taken)
    return "\n".join(blocks), "\n".join(rest)


def _other_reports(rest: str) -> Iterator[Malformed]:
    if _OTHER_JSON.search(rest):
        yield Unread("beside the report", "there is other JSON, which was not read")
    elif _PLACE_IN_PROSE.search(rest):
        yield Notice("beside the report", "there is text about lines of code, which was not read")


def _ends_in_a_comma(text: str, at: int) -> bool:
    return text[at : at + 1] in ("]", "}") and text[:at].rstrip().endswith(",")


def _json_values(text: str, decoder: json.JSONDecoder) -> list[Any]:
    """The objects and arrays in `text`: one for JSON, several for JSON lines."""
    visible = re.compile(r"\S")
    values, position = [], 0
    while start := visible.search(text, position):
        if start[0] not in "{[":
            raise json.JSONDecodeError("Extra data", text, start.start())
        value, position = decoder.raw_decode(text, start.start())
        values.append(value)
    return values
