"""A pull request's review comments. A suggestion block is a fix, and any other thread is prose."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from wfm.findings.edits.positions import Lines, PositionUnits, Quote
from wfm.findings.model import Confidence, Edit, Finding, Malformed, Severity
from wfm.forges.text import as_quoted_words, visible
from wfm.forges.threads import Note, Place, Thread, is_review_json, read_threads
from wfm.markdown import parse
from wfm.text import one_line

THREADS = "wfm_review_threads"
"""The key under which `--review` passes on the threads that it has fetched."""

_SUGGESTION = re.compile(r"suggestion(?::(?:-(\d{1,9}))?(?:\+(\d{1,9}))?)?")
_MAX_OFFSET = 100
"""GitLab reads a larger one as this."""
_HUNK_HEADER = re.compile(r"@@ -\d+(?:,\d+)? \+(\d+)")
_CONTEXT_LINES, _SHOWN_LINES = 3, 12
_MAX_COMMENT, _MAX_REPLIES = 6000, 20
_UNITS = PositionUnits("byte")


class _Suggestion(NamedTuple):
    code: str
    """Whole lines. None at all means that the lines are to be deleted."""
    above: int | None
    below: int
    is_closed: bool


class _UnusableError(Exception):
    """Why a suggestion cannot be applied as it stands."""


def recognises(document: Any) -> bool:
    return _is_fetched(document) or is_review_json(document)


def read(document: Any) -> Iterator[Finding | Malformed]:
    for thread in threads_in(document):
        yield from _findings(thread)


def threads_in(document: Any) -> list[Thread]:
    if _is_fetched(document):
        return list(map(Thread.model_validate, document[THREADS]))
    return read_threads(document)


def _is_fetched(document: Any) -> bool:
    return isinstance(document, dict) and isinstance(document.get(THREADS), list)


def _findings(thread: Thread) -> Iterator[Finding]:
    """The last comment with a suggestion has the fix, as it revises those before it.

    All blocks of one comment replace the same line, so they are alternatives. They overlap, and
    the first that passes lands.
    """
    prose, place = _as_prose(thread), thread.place
    offers = [(note, found) for note in thread.notes if (found := _suggestions(note.body))]
    if not offers:
        yield prose
        return
    note, suggestions = offers[-1]
    for number, suggestion in enumerate(suggestions, start=1):
        fields: dict[str, Any] = {"id": prose.id + f"-{number}" * (number > 1)}
        try:
            edit, first, last = _edit(place, suggestion)
        except _UnusableError as error:
            yield prose.model_copy(update={"why_manual": str(error)})
            return
        # A later reply may object to it.
        is_last_word = note is thread.notes[-1]
        fields |= {"edits": (edit,), "line_start": first, "line_end": last}
        fields |= {"confidence": Confidence.HIGH if is_last_word else Confidence.MEDIUM}
        yield prose.model_copy(update=fields | {"suggested_fix": suggestion.code})


def _as_prose(thread: Thread) -> Finding:
    opening, place = thread.notes[0], thread.place
    title = _title(opening)
    shown = place.hunk.splitlines()[-_SHOWN_LINES:] if place else []
    code = ["The diff, down to the line in question:\n" + "\n".join(shown)] if shown else []
    said = [f"{note.author} wrote:\n{visible(note.body)[:_MAX_COMMENT]}" for note in thread.notes]
    return Finding(
        id=thread.name,
        file_path=place and place.path,
        line_start=place and place.first,
        line_end=place and place.last,
        category="review",
        severity=Severity.LOW if re.match(r"(?i)\W*nit(?:pick)?\b", title) else Severity.MEDIUM,
        confidence=Confidence.LOW if thread.state == "remark" else Confidence.MEDIUM,
        title=title,
        description=f"Requested in a review by {_name(opening)}.",
        thread=(*code, *said[:1], *said[1:][-_MAX_REPLIES:]),
        why_manual="the comment has no suggestion block",
        closed_as="resolved" if thread.state == "resolved" else None,
        scanned_revision=place and place.commit,
    )


def _title(note: Note) -> str:
    """The words of the comment's first paragraph, which go into a commit's message."""
    for token in parse(visible(note.body)):
        words = (
            f"`{part.content}`"
            if part.type == "code_inline"
            else part.content or " " * ("break" in part.type)
            for part in token.children or ()
            if part.type not in ("image", "html_inline")
        )
        if title := one_line(as_quoted_words("".join(words)), 120).rstrip(":"):
            return title
    return f"Apply the suggestion of {_name(note)}"


def _name(note: Note) -> str:
    return one_line(as_quoted_words(note.author), 60)


def _suggestions(body: str) -> list[_Suggestion]:
    """The suggestion blocks, by CommonMark's rules. One in a quotation is somebody else's."""
    found, quoted = [], 0
    for token in parse(body, inline=False):
        quoted += {"blockquote_open": 1, "blockquote_close": -1}.get(token.type, 0)
        info = token.info.split()[:1] if token.type == "fence" and not quoted else []
        if info and token.map and (match := _SUGGESTION.fullmatch(info[0])):
            above, below = (min(int(n or 0), _MAX_OFFSET) for n in match.groups())
            lines = token.content.count("\n") + (token.content[-1:] not in ("", "\n"))
            is_closed = token.map[1] - token.map[0] == lines + 2
            has_offsets = any(match.groups())
            found.append(
                _Suggestion(token.content, above if has_offsets else None, below, is_closed)
            )
        elif token.type == "fence" and found and not (token.info or token.content.strip()):
            # The suggestion held a fence as long as its own, which ended it early.
            found[-1] = found[-1]._replace(is_closed=False)
    return found


def _edit(place: Place | None, suggestion: _Suggestion) -> tuple[Edit, int, int]:
    """The suggestion as an edit, with the first and the last line that it replaces."""
    if not (place and place.first and place.last):
        raise _UnusableError("its suggestion is not on lines of the new version of a file")
    if not suggestion.is_closed:
        raise _UnusableError("it is unclear where its suggestion block ends")
    first, last, new = place.first, place.last, suggestion.code
    if place.has_offsets:
        first, last = max(last - (suggestion.above or 0), 1), last + suggestion.below
    elif suggestion.above or suggestion.below:
        raise _UnusableError("its suggestion names lines in GitLab's way, on another forge")
    known = _new_lines(place.hunk, last)
    if len(known) > last - first:
        at = len(known) - (last - first + 1)
        before, old = known[max(at - _CONTEXT_LINES, 0) : at], "".join(known[at:])
        if new and known[-1] != "\n":  # The file's last line may have no line end.
            old, new = old.removesuffix("\n"), new.removesuffix("\n")
        quote = Quote(old, "".join(before), line=first - len(before), whole_lines=True)
        return Edit(place.path, new, quote=quote), first, last
    if not place.commit:
        raise _UnusableError("nothing says which version of the file its lines refer to")
    span = Lines(_UNITS, first, 1, last, None) if new else Lines(_UNITS, first, 1, last + 1, 1)
    return Edit(place.path, new.removesuffix("\n"), span, loses_line_ends=True), first, last


def _new_lines(hunk: str, last: int) -> list[str]:
    """The new file's lines that the hunk shows, if it ends at line `last` as it should."""
    header, *rows = hunk.removesuffix("\n").split("\n")
    if not (start := _HUNK_HEADER.match(header)):
        return []
    lines: list[str] = []
    for previous, row in zip(["", *rows], rows, strict=False):
        if not row.startswith(("-", "\\")):
            lines.append(row[1:].removesuffix("\r") + "\n")
        elif row.startswith("\\") and lines and not previous.startswith("-"):
            lines[-1] = lines[-1].removesuffix("\n")
    return lines if int(start[1]) + len(lines) - 1 == last else []
