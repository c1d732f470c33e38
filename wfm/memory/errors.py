"""`wfm error`: records a failure, finds similar ones, and says when to stop trying."""

import itertools
import os
import re
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass

from wfm.checks.output import summarise
from wfm.errors import InputError
from wfm.memory import summaries, task_log
from wfm.memory.bank import Bank
from wfm.memory.cures import note_repeated_cures
from wfm.memory.documents import (
    MemoryDocument,
    clean_line,
    clean_text,
    create_document,
    file_stem,
    read_documents,
    render_sections,
    require_text,
    today,
)
from wfm.memory.scaffold import ensure_bank
from wfm.memory.similar import SAME_ERROR, SIMILAR_ERROR, error_likeness
from wfm.redaction.redact import Redactor

ATTEMPTS_BEFORE_ESCALATION = 3
FAILURE_SEPARATOR = " || "
"""Separates the failures in the Challenges of a run's task log."""
_SHOWN = 3
_KIND = re.compile(r"\b\w{1,40}(?:Error|Exception)\b|\bE[A-Z]{4,}\b|\b[A-Z]{1,2}\d{3,5}\b")


@dataclass(frozen=True)
class SimilarError:
    path: str
    title: str
    resolution: str | None


@dataclass(frozen=True)
class RecordedError:
    path: str
    attempts: int
    """How often the error has occurred on this branch since it was last resolved."""
    escalate: bool
    similar: list[SimilarError]
    note: str | None = None
    """The new note, if this resolution has now worked twice."""


def record_error(
    text: str = "", *, resolved: str = "", context: str = "", cwd: str | os.PathLike[str] = "."
) -> RecordedError:
    """Record a failure. With `resolved`, record its fix; the default is this branch's latest.

    `text` may be a command's whole output, so only the failing tests' names are kept, with one
    masked line each, or else one line. `context` is a line to put before them.
    """
    require_text((text or resolved).strip()[:1000], "the error")
    with summaries.editing(cwd) as bank:
        redact, here = Redactor.for_checkout(bank.root), bank.checkout.branch or ""
        earlier = [
            error
            for error in read_documents(bank, "error")
            if error.path not in bank.interrupted_writes
        ]
        own = [error for error in earlier if error.fact("branch") == here]
        kept = summarise(text, redact, is_typed=not context)
        if not (details := clean_text(f"{clean_line(redact(context))}\n{kept}")):
            if not (latest := next(_unresolved(own), None)):
                raise InputError(
                    "this branch has no unresolved error",
                    "give the error's text too",
                )
            details = _details(latest)
        attempts = 0 if resolved else 1 + _repeats(bank, details, context, own)
        similar = _similar(bank, details, context, earlier)
        ensure_bank(bank)
        task = task_log.open_task(bank)
        kind = _KIND.search(_headline(details))
        label = file_stem(kind[0] if kind else " ".join(details.split()[:4]))
        name = f"errors/error_{today()}_{label}-{{id}}.md"
        body = render_sections(
            details=textwrap.indent(details, "    "), resolution=clean_line(redact(resolved))
        )
        title = f"Error: {clean_line(_headline(details), 120)}"
        record = create_document(
            bank, "error", name, title, body, task=task and task.id, attempt=attempts
        )
        notes = note_repeated_cures(bank, record) if resolved else []
    must_stop = attempts >= ATTEMPTS_BEFORE_ESCALATION
    return RecordedError(record.path, attempts, must_stop, similar, *notes)


def similar_errors(bank: Bank, text: str, context: str = "") -> list[SimilarError]:
    """The similar errors that `record_error` would find, without recording anything."""
    details = clean_text(summarise(text, Redactor.for_checkout(bank.root)))
    return _similar(bank, details, context, read_documents(bank, "error")) if details else []


def unresolved(bank: Bank, task: str, limit: int) -> list[MemoryDocument]:
    errors = [error for error in read_documents(bank, "error") if error.fact("task") == task]
    return list(itertools.islice(_unresolved(errors), limit))


def _unresolved(errors: list[MemoryDocument]) -> Iterator[MemoryDocument]:
    """The latest record of each unresolved error, newest first."""
    seen: list[str] = []
    for error in reversed(errors):
        if all(error_likeness(_details(error), other) < SAME_ERROR for other in seen):
            seen.append(_details(error))
            if not error.section("Resolution"):
                yield error


def _repeats(bank: Bank, details: str, context: str, own: list[MemoryDocument]) -> int:
    """Count earlier occurrences, back to the last resolution or the last finished task."""
    closed = {t.id for t in read_documents(bank, "task") if t.fact("status") == "done"}
    count = 0
    for error in reversed(own):
        if error_likeness(details, _details(error), context) >= SAME_ERROR:
            if error.section("Resolution") or error.fact("task") in closed:
                break
            count += 1
    return count


def _similar(
    bank: Bank, details: str, context: str, earlier: list[MemoryDocument]
) -> list[SimilarError]:
    done = [task for task in read_documents(bank, "task") if task.fact("status") == "done"]
    outcomes = {task.id: task.field("Implementation") for task in done}
    ours = {error.path for error in earlier}
    adopted = [
        MemoryDocument(path, {}, bank.text(path))
        for path in bank.folder("errors")
        if path not in ours
    ]
    found = []
    for error in [*reversed(earlier), *adopted]:
        if (
            similarity := error_likeness(details, _details(error), context, within=not error.facts)
        ) >= SIMILAR_ERROR:
            stated = error.section("(?:Resolution|Solution|Fix)")
            resolution = stated or outcomes.get(error.fact("task"))
            found.append(
                (
                    (not stated, not resolution, -similarity),
                    SimilarError(
                        error.path, error.title, clean_line(resolution, 400) if resolution else None
                    ),
                )
            )
    # A workflow run keeps its failures in its task log.
    for task in (task for task in reversed(done) if task.fact("run")):
        for failure in filter(None, task.field("Challenges").split(FAILURE_SEPARATOR)):
            if (similarity := error_likeness(details, failure, context)) >= SIMILAR_ERROR:
                resolution = clean_line(outcomes[task.id], 400) or None
                like = SimilarError(task.path, f"Error: {clean_line(failure, 120)}", resolution)
                found.append(((True, not resolution, -similarity), like))
                break
    return [error for _, error in sorted(found, key=lambda pair: pair[0])[:_SHOWN]]


def _details(error: MemoryDocument) -> str:
    return re.sub(r"(?m)^    ", "", error.section("Details")) if error.facts else error.text


def _headline(details: str) -> str:
    lines = details.splitlines()
    return next(filter(_KIND.search, lines), lines[0])
