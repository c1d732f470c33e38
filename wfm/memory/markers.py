"""wfm's markers in the bank's files, and the detection of damaged files.

A file that wfm wrote ends in a header comment with JSON facts. In other files, wfm writes only in a
block between two marker comments. The block's seal is a hash that shows manual edits.
"""

import hashlib
import json
import re
from typing import Any, Literal

from wfm import markdown, version
from wfm.errors import InputError

Damage = Literal["emptied", "conflict", "binary"]

HEADER = re.compile(r"^<!-- wfm (\{(?:.*\})?).*\n?", re.MULTILINE)
_BEGIN = b"<!-- wfm:begin (rewritten by wfm; write outside these marks) -->"
_END = b"<!-- wfm:end -->"
_BLOCK = re.compile(
    rb"%s(?<![^\r\n]%s)(?:[ \r]*\n| *\r)((?:(?!<!-- wfm:(?:begin|end) )[^\r\n]*+[\r\n])*+)%s"
    % (re.escape(_BEGIN), re.escape(_BEGIN), _END)
)
_SEAL = re.compile(rb"<!-- wfm:seal \w+(?: format \d+)? -->")
_FORMAT = re.compile(rb'<(?<![^\r\n]<)!-- wfm(?: \{"format": |:seal \w+ format )(\d+)')
_CONFLICT = re.compile(rb"^<{7}(?: |\r?$)(?:(?!^<{7})[\s\S])*?^>{7}(?: |\r?$)", re.MULTILINE)

ATTRIBUTES_BLOCK = re.compile(rb"^# wfm:begin\r?\n.*?^# wfm:end\r?\n", re.MULTILINE | re.DOTALL)


def header_line(kind: str, **facts: Any) -> str:
    # Escaped, so that no value can close the comment.
    text = json.dumps({"format": version.FORMAT, "kind": kind, **facts}).replace(">", "\\u003e")
    return f"<!-- wfm {text} -->"


def read_header(text: str, path: str) -> dict[str, Any]:
    """The facts in the header, or an empty dict. Raises `InputError` if they are damaged."""
    if "<!-- wfm {" not in text or not (match := HEADER.search(text)):
        return {}
    place = f"{path}:{text.count(chr(10), 0, match.start()) + 1}"
    try:
        facts = json.loads(match[1])
        stated, _ = int(facts["format"]), facts["kind"]
    except (ValueError, LookupError, TypeError, RecursionError, OverflowError):
        raise InputError(
            f"{place}: wfm's header is damaged", f"`wfm memory restore {path}`"
        ) from None
    version.require_readable(stated, place)
    return dict(facts)


def require_readable(data: bytes, path: str) -> None:
    """Check the format version of the header and the block, without parsing either."""
    for stated in _FORMAT.finditer(data):
        version.require_readable(stated[1].decode(), path)


def find_block(data: bytes) -> bytes | None:
    """wfm's block in a file, with its markers."""
    match = _BLOCK.search(data)
    return match[0] if match else None


def without_block(data: bytes) -> bytes:
    """The file without wfm's block, which leaves what people and agents wrote."""
    return _BLOCK.sub(b"", data) if b"wfm:begin" in data else data


def with_block(data: bytes, content: str, *, rescue: bool = True) -> bytes:
    """`data` with wfm's block set to `content`. Lines that someone wrote in it move below it."""
    newline = b"\r\n" if b"\r\n" in data else b"\n"
    body = content.strip().encode(errors="surrogateescape")
    lines = [_BEGIN, *body.split(b"\n"), b"%s format %d -->" % (_seal(body), version.FORMAT), _END]
    if not (match := _BLOCK.search(data)):
        gap = b"" if not data else newline if data.endswith(b"\n") else 2 * newline
        return data + gap + newline.join(lines) + newline
    if rescue and not is_intact(data):
        ours = {b"", *lines}
        rows = _SEAL.sub(b"", match[1]).splitlines()
        theirs = [row for row in rows if row not in ours and row[:1] != b"|"]
        lines += [b"", *theirs] if theirs else []
    return data[: match.start()] + newline.join(lines) + data[match.end() :]


def is_intact(data: bytes) -> bool:
    """Whether nobody has written in wfm's block."""
    return not (match := _BLOCK.search(data)) or _seal(_SEAL.sub(b"", match[1])) in match[1]


def count_conflicts(data: bytes) -> int:
    """Count merge conflicts, including those in code blocks, which may be only examples."""
    return len(_CONFLICT.findall(data)) if b"<<<<<<<" in data else 0


def find_damage(data: bytes) -> Damage | None:
    """How the file is damaged, if it is.

    A conflict in a code block may be an example. A file with a NUL is binary to git too.
    """
    if b"\0" in data:
        return "binary"
    if not data.removeprefix(b"\xef\xbb\xbf").strip():
        return "emptied"
    return "conflict" if b"<<<<<<<" in data and _has_conflict_outside_code(data) else None


def _seal(content: bytes) -> bytes:
    """A hash of the words only, so that a formatter or a change of line ends does not break it."""
    words = re.sub(rb"[\s!-/:-@[-`{-~]", b"", content)
    return b"<!-- wfm:seal %s" % hashlib.sha256(words).hexdigest()[:8].encode()


def _has_conflict_outside_code(data: bytes) -> bool:
    lines = data.decode(errors="surrogateescape").split("\n")
    closed = (block for block in markdown.fenced_blocks(lines) if block.is_closed)
    in_code = {at for block in closed for at in range(block.start, block.end)}
    kept = (x for at, x in enumerate(lines) if not (at in in_code and x.startswith("<<<<<<<")))
    return bool(_CONFLICT.search("\n".join(kept).encode(errors="surrogateescape")))
