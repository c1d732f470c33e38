"""The lines that an amendment has changed, by which it can be undone."""

from wfm.git.diff import changed_lines
from wfm.learning.proposals.changes import Hunk
from wfm.workflows.editing import UnfitError
from wfm.workflows.editing.line_ends import lines_of

_CONTEXT = 2


def between(before: str, after: str) -> tuple[Hunk, ...]:
    old, new = lines_of(before.encode()), lines_of(after.encode())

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
