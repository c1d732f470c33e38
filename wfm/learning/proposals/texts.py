"""Edits to a workflow file as text: its sections, its version and its line ends."""

import re
from collections import Counter

from wfm.git.diff import changed_lines
from wfm.learning.proposals.changes import Hunk
from wfm.learning.proposals.front_matter import UnfitError
from wfm.wording import with_lf
from wfm.workflows import reading

_BOM = b"\xef\xbb\xbf"
_CONTEXT = 2


def literal(text: str) -> str:
    """A template that renders as `text`."""
    return re.sub(r"\{(?=[{%])", "{{ '{' }}", text)


def add_to_section(text: str, heading: str, addition: str) -> str:
    """After the section's last words. A section that is missing is added to the end of the file."""
    text += "" if text.endswith("\n") else "\n"
    if not (section := reading.parse(text, "").prompts.get(heading.lower())):
        text += f"\n## {heading}\n{addition}\n"
        if heading.lower() not in reading.parse(text, "").prompts:
            raise UnfitError("the file ends in a code block or a comment that is never closed")
        return text
    lines, own = text.split("\n"), section.text.rstrip().split("\n")
    joins_a_list = own[-1].startswith("- ") and addition.startswith("- ")
    lines.insert(section.line - 1 + len(own), addition if joins_a_list else f"\n{addition}")
    return "\n".join(lines).removesuffix("\n") + "\n"


def raised(version: str) -> str:
    """The next minor version."""
    if not (found := re.match(r"(\D*\d+)(?:\.(\d+)((?:\.\d+)*))?", version)):
        return f"{version}.1"
    return f"{found[1]}.{int(found[2] or 0) + 1}{'.0' * (found[3] or '').count('.')}"


def version_order(version: str) -> tuple[int, ...]:
    numbers = [int(number) for number in re.findall(r"\d{1,18}", version)]
    return (*numbers, *[0] * (4 - len(numbers)))


def as_saved(original: bytes, text: str) -> bytes:
    """`text` with the BOM of `original`, and its line ends: each kept line has its own."""
    body = original.removeprefix(_BOM)
    old, new = _lines(body), _lines(text.encode())
    ends = Counter(line.endswith(b"\r\n") for line in old)
    usual = b"\r\n" if ends[True] > ends[False] else b"\n"
    for gone, added in reversed(list(changed_lines(with_lf(body), text.encode()))):
        old[gone.start : gone.stop] = [new[n].replace(b"\n", usual) for n in added]
    return original[: len(original) - len(body)] + b"".join(old)


def hunks(before: str, after: str) -> tuple[Hunk, ...]:
    old, new = _lines(before.encode()), _lines(after.encode())

    def joined(lines: list[bytes], start: int, stop: int) -> str:
        return b"".join(lines[max(start, 0) : stop]).decode()

    return tuple(
        Hunk(
            above=joined(new, added.start - _CONTEXT, added.start),
            old=joined(old, gone.start, gone.stop),
            new=joined(new, added.start, added.stop),
            below=joined(new, added.stop, added.stop + _CONTEXT),
        )
        for gone, added in changed_lines(before.encode(), after.encode())
    )


def undone(text: str, made: tuple[Hunk, ...]) -> str:
    """Each hunk must be in just one place. It is sought with less of its context if need be."""
    for start, end, old in sorted((_located(text, hunk) for hunk in made), reverse=True):
        text = text[:start] + old + text[end:]
    return text


def _located(text: str, hunk: Hunk) -> tuple[int, int, str]:
    for above, below in ((hunk.above, hunk.below), (hunk.above, ""), ("", hunk.below), ("", "")):
        sought = f"\n{above}{hunk.new}{below}"
        if sought.strip() and f"\n{text}".count(sought) == 1:
            start = f"\n{text}".index(sought) + len(above)
            return start, start + len(hunk.new), hunk.old
    raise UnfitError("the lines that it changed have been edited since")


def _lines(data: bytes) -> list[bytes]:
    """As git counts them: a lone CR ends none."""
    return re.findall(rb"[^\n]*\n|[^\n]+", data)
