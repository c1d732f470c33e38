"""The files and lines that an audit's text names."""

import re
from typing import NamedTuple

_SUFFIXES = """
    astro bash c cc cfg cjs clj conf cpp cs css cxx dart erl ex exs go gradle h hpp hs html ini java
    js json jsx kt lua md mjs php pl prisma
    properties proto ps1 py pyi r rb rs rst scala scss sh sol sql svelte
    swift tf toml ts tsx txt vue xml yaml yml zig"""
_NAME = r"[\w.@+~\[\]-]{1,100}"
_FILE = re.compile(
    rf"""(?<![\w./\\@+~-])(?!\[[\w.-]+[.:/][^\]]*\](?!/))
    (?P<path>(?:[A-Z]:)?[/\\]?(?:(?:{_NAME}|\(\w+\))[/\\]){{0,20}}
      (?:{_NAME}\.(?:(?:{"|".join(_SUFFIXES.split())})|[a-z]{{1,6}}(?=(?::|\#L)\d))
        |Makefile|Dockerfile|go\.mod|\.gitignore|\.env(?:\.\w+)?))
    (?![\w(/]|\.\w)(?:(?::L?|\#L)(?P<first>\d{{1,7}})(?::\d+)?(?:[-\u2013]L?(?P<last>\d{{1,7}}))?)?""",
    re.VERBOSE,
)
_LINES = re.compile(r"(?:\b(?i:lines?)\W{1,5}|\bL)(\d{1,7})(?: ?[-\u2013] ?L?(\d{1,7}))?")
_MORE_LINES = re.compile(r"(?:[:L]|(?i:lines?)\W{1,5})[\d\u2013-]{1,15}`?(?:,| and| &) ?`?[:L]?\d")
_LINK = re.compile(r"\[([^\[\]\n]{1,200})\]\(([^()\s]{1,300})\)")
_NOT_A_FILE = re.compile(
    r"(?:Node|Next|Vue|Nuxt|Express|Three|Chart|React|D3)\.js|.*\.(?:com|org|io)"
)
_NEAR = 40


class Place(NamedTuple):
    path: str
    first: int | None = None
    last: int | None = None


def places_in(text: str) -> list[Place]:
    """The first mention of each file."""
    text = re.sub(r"\b\w{1,20}://\S+", "", _LINK.sub(_destination, text))
    found: dict[str, Place] = {}
    for match in _FILE.finditer(text):
        first, last = int(match["first"] or 0) or None, int(match["last"] or 0) or None
        if not first:
            first, last = lines_in(text[match.end() : match.end() + _NEAR].partition("\n")[0])
        if not _NOT_A_FILE.fullmatch(match["path"]):
            found.setdefault(match["path"], Place(match["path"], first, last))
    return list(found.values())


def lines_in(text: str) -> tuple[int | None, int | None]:
    match = _LINES.search(text)
    return (int(match[1]) or None, int(match[2] or 0) or None) if match else (None, None)


def names_several_lines(text: str) -> bool:
    """Whether a location lists lines that are apart, as `a.py:3, 40` does."""
    starts = {match["first"] for match in _FILE.finditer(text) if match["first"]}
    return len(starts) > 1 or bool(_MORE_LINES.search(text))


def is_only_a_place(text: str) -> bool:
    """Whether a heading or a comment names a file or lines, and says nothing of them."""
    rest = _LINES.sub("", _FILE.sub("", text))
    return rest != text and not re.search(r"[^\W\d]", re.sub(r"(?i)\b(?:file|in|at)\b", "", rest))


def _destination(link: re.Match[str]) -> str:
    """A link's text may have only the file's name, and its destination only the first line."""
    shown, target = _FILE.search(link[1]), _FILE.fullmatch(link[2])
    if not target:
        return link[1]
    return (
        target["path"] + shown[0].removeprefix(shown["path"])
        if shown and shown["first"]
        else link[2]
    )
