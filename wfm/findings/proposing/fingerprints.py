"""Recognises a fix in a later run.

An id will not do: a derived one changes when its line moves, and the next audit uses `F1` again.
A fingerprint is the edit itself, in its file, under the nearest definition above it.
"""

import base64
import bisect
import functools
import hashlib
import re

from wfm.findings.contents import Contents
from wfm.findings.editing.lines import index_lines
from wfm.findings.ledger import Entry

TRAILER = "Wfm-Fix"
LENGTH = 8
_DEFINITION = re.compile(rb"\b(?:def|class|fn|func|function|impl|struct|interface) +(\w+)")
_LINE_BYTES = 400


def fingerprint(entry: Entry, contents: Contents) -> str:
    """`contents` are what its splices, or else its line number, refer to."""
    finding = entry.finding
    paths = [splice.path for splice in entry.splices]
    path = paths[0] if paths and finding.file_path not in paths else finding.file_path or ""
    data = (path in contents and contents[path]) or b""
    lines, line = index_lines(data), (finding.line_start or 1) - 1
    if entry.splices:
        # Only the nearest: whether an import must be added too depends on the other fixes.
        own = (splice for splice in entry.splices if splice.path == path)
        splice = min(own, key=lambda s: abs(lines.line_at(s.start) - line))
        line = lines.line_at(splice.start)
        # And only the line's first word, as other fixes may have changed the rest.
        word = re.findall(rb"\w+", data[lines.start(line) : splice.start][:_LINE_BYTES])[:1]
        what = [*word, data[splice.start : splice.end], splice.new or b""]
    else:
        text = data[lines.start(line) : lines.start(line + 1)][:_LINE_BYTES]
        words = finding.category if finding.line_start and text.strip() else finding.title
        what = [text, words.lower().encode(errors="replace")]
    starts, names = _definitions(data)
    scope = names[bisect.bisect_left(starts, lines.start(line + 1))]
    identity = ascii([path, scope, *(part.split() for part in what)]).encode()
    return base64.b32encode(hashlib.sha256(identity).digest()).decode()[:LENGTH].lower()


@functools.lru_cache(maxsize=8)
def _definitions(data: bytes) -> tuple[list[int], list[bytes]]:
    found = list(_DEFINITION.finditer(data))
    return [match.start() for match in found], [b"", *(match[1] for match in found)]
