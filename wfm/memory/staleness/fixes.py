"""Rewrites the paths that have moved, each in the style in which the note wrote it."""

import posixpath

from wfm import links
from wfm.memory.staleness.checks import Fault
from wfm.memory.staleness.dating import Claim

_BOM = "\ufeff"


def replacement(claim: Claim, fault: Fault) -> str | None:
    """`None` unless a new path is all that the note needs."""
    mention, folder = claim.mention, posixpath.dirname(claim.note)
    if not (mention.kind == "path" and fault.now):
        return None
    written, new = mention.path, fault.now
    if mention.form == "drawing" or mention.within:
        # Only a new name can be written under the same parent.
        parent = fault.was.removesuffix(posixpath.normpath(written))
        if not new.startswith(parent) or (mention.form == "drawing" and "/" in new[len(parent) :]):
            return None
        new, folder = new.removeprefix(parent), ""
    is_relative = links.join_path(folder, written) == fault.was
    new = links.spelled(new, like=written, directory=folder if is_relative else "")
    if mention.form == "link":
        return links.escaped(new, like=mention.text, may_hold_spaces=False)
    if " " not in new or mention.form == "code":
        return new
    # Only backticks keep a path with a space in one piece.
    return f"`{new}`" if mention.form == "word" else None


def rewritten(data: bytes, replacements: dict[Claim, str]) -> bytes:
    text = data.decode(errors="surrogateescape")
    mark, lines = _BOM if text.startswith(_BOM) else "", text.removeprefix(_BOM).split("\n")
    for claim in sorted(replacements, key=lambda claim: -claim.mention.start):
        old, at, start = claim.mention.text, claim.mention.line - 1, claim.mention.start
        # On a line shared with a comment or with wfm's block, the column is wrong.
        if at < len(lines) and lines[at].startswith(old, start):
            lines[at] = lines[at][:start] + replacements[claim] + lines[at][start + len(old) :]
    return (mark + "\n".join(lines)).encode(errors="surrogateescape")
