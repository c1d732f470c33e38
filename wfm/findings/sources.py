"""Reads a report, from a file or in memory, and recognises its format."""

import contextlib
import json
import os
import shlex
import stat
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import BinaryIO

from wfm import readers
from wfm.base_models import compacted
from wfm.errors import InputError
from wfm.findings import documents, report_size, tools
from wfm.findings.formats.base import TooLargeError, describe
from wfm.findings.model import Finding, Malformed, Notice
from wfm.git.repo import Repo
from wfm.paths import FINDINGS_FILE
from wfm.runs import index
from wfm.text import one_line

MAX_BYTES = readers.MAX_BYTES
MAX_FINDINGS = 100_000

_FEWER = "scan fewer files or rules at a time"
_KNOWN = (
    "wfm reads agents' findings in JSON or Markdown, SARIF, rdjson, diffs, clang-tidy's YAML, and "
    "the JSON of ruff, eslint, semgrep, clippy, golangci-lint, go vet and ast-grep; "
    "for a tool that rewrites files, use --fixer"
)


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
    too_many = InputError(f"{source.name}: more than {MAX_FINDINGS:,} findings", _FEWER)
    if report_size.has_more_findings_than(MAX_FINDINGS, source.data):
        raise too_many
    findings, malformed = [], []
    try:
        for entry in documents.entries_in(_decoded(source), source.name):
            if isinstance(entry, Finding):
                findings.append(compacted(entry))
            else:
                malformed.append(replace(entry, place=f"{source.name}: {entry.place}"))
            if len(findings) + len(malformed) > MAX_FINDINGS:
                raise too_many
    except documents.UnknownFormatError as error:
        start = f': it begins "{one_line(error.text, 50)}"' if error.text else ""
        tool = tools.run_by(source.name.strip("`")) if source.name.startswith("`") else None
        raise InputError(f"{source.name}: unknown format{start}", _use_of(tool) or _KNOWN) from None
    except TooLargeError as error:
        raise InputError(f"{source.name}: {error}", _FEWER) from None
    except ValueError as error:
        raise InputError(f"{source.name}: {describe(error)}", "make the report again") from None
    except RecursionError:
        raise InputError(f"{source.name}: nested too deeply", _KNOWN) from None
    problem = next((entry for entry in malformed if not isinstance(entry, Notice)), None)
    if problem and not findings:
        raise InputError(f"{problem.place}: {problem.problem}", "no finding could be read")
    return ParsedReport(
        findings, [*malformed, *_lack_of_fixes(source, findings)], source.written_ns
    )


def _lack_of_fixes(source: Source, findings: Sequence[Finding]) -> Iterator[Notice]:
    """Name the command that gets the fixes of each tool whose report does not carry them."""
    with_fixes = {finding.source_workflow for finding in findings if finding.edits}
    lacking = dict.fromkeys(f.source_workflow for f in findings if f.is_fix_left_out)
    for name in (name for name in lacking if name not in with_fixes):
        tool = tools.named(name)
        if tool is None and source.name.startswith("`"):
            tool = tools.run_by(source.name.strip("`"))
        if use := _use_of(tool):
            yield Notice(source.name, f"this report carries no fixes; {use}")


def _use_of(tool: tools.Tool | None) -> str | None:
    options = {"--fixer": tool.fixer, "--scan": tool.scan} if tool else {}
    ways = [f"{option} {shlex.quote(command)}" for option, command in options.items() if command]
    return f"for the fixes of {tool.name}, use {' or '.join(ways)}" if tool and ways else None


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
    if not text or text.isspace():
        raise InputError(
            f"{source.name}: empty", "did the scanner run? No findings is `[]` in JSON"
        )
    return text
