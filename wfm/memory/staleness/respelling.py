"""Rewrites moved paths in a note, each in the style in which it was written."""

import posixpath
from collections.abc import Mapping
from urllib.parse import quote

from wfm.memory.staleness.citations import Citation, citations_in, prose_lines

_BOM = "\ufeff"


def respell(data: bytes, note: str, moves: Mapping[str, tuple[str, str]]) -> bytes:
    """`moves` gives the old and the new path for each citation's text."""
    text = data.decode(errors="surrogateescape")
    mark, text = _BOM if text.startswith(_BOM) else "", text.removeprefix(_BOM)
    lines = text.split("\n")
    for number, line in prose_lines(text):
        # A line that wfm's block shares has other columns than it seems to.
        for citation in reversed(citations_in(line)) if lines[number].startswith(line) else ():
            if citation.form != "symbol" and citation.text in moves:
                start, end = citation.start, citation.start + len(citation.text)
                new = _spelling(citation, note, *moves[citation.text])
                lines[number] = lines[number][:start] + new + lines[number][end:]
    return (mark + "\n".join(lines)).encode(errors="surrogateescape")


def _spelling(citation: Citation, note: str, old: str, new: str) -> str:
    written, folder = citation.spelled_path, posixpath.dirname(note)
    if posixpath.normpath(posixpath.join(folder, written)) == old:
        new = posixpath.relpath(f"/{new}", f"/{folder}")
    elif written.startswith(("/", "./")):
        new = written[: written.index("/") + 1] + new
    if written.endswith("/"):
        new += "/"
    if citation.form == "link":
        return "".join(quote(c) if c in " %#?()<>" else c for c in new)
    # Only backticks keep a path with a space in one piece.
    return f"`{new}`" if citation.form == "word" and " " in new else new
