"""Saves edited text as the file was saved before."""

import codecs
import re
from collections import Counter

from wfm.git.diff import changed_lines
from wfm.wording import with_lf


def as_saved(original: bytes, text: str) -> bytes:
    """`text` with the BOM of `original`, and its line ends: each kept line has its own."""
    body = original.removeprefix(codecs.BOM_UTF8)
    old, new = lines_of(body), lines_of(text.encode())
    ends = Counter(line.endswith(b"\r\n") for line in old)
    usual = b"\r\n" if ends[True] > ends[False] else b"\n"
    for gone, added in reversed(list(changed_lines(with_lf(body), text.encode()))):
        old[gone.start : gone.stop] = [new[n].replace(b"\n", usual) for n in added]
    return original[: len(original) - len(body)] + b"".join(old)


def lines_of(data: bytes) -> list[bytes]:
    """As git counts them: a lone CR ends none."""
    return re.findall(rb"[^\n]*\n|[^\n]+", data)
