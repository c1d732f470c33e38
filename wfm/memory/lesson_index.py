"""The lessons by the paths that they cite, cached so that a hook can look a file up at little cost.

An index lists the files that it was built from: the notes, their folders, and git's files that
change with HEAD. It is used only while none of them has changed. This module starts no process and
imports nothing slow; `lessons` builds the index.
"""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple, Self

from wfm import cache, user_dirs
from wfm.text import short_hash

_PATH = re.compile(r"[\w@+./-]*\w/?")


class Lesson(NamedTuple):
    text: str
    note: str
    first_line: int
    last_line: int
    rank: int
    """Lower is more important."""
    loaded_by: list[str]
    """The agents whose host has loaded this text by itself."""

    @property
    def key(self) -> str:
        return lesson_key(self.text)


def lesson_key(text: str) -> str:
    """The same for two notes with the same text, and another once the text is edited."""
    return short_hash(text, 10)


class LessonIndex(NamedTuple):
    lessons: list[list[object]]
    """The fields of each `Lesson`. A lookup needs few of them."""
    cited: dict[str, list[int]]
    """Positions in `lessons`, by path. A directory ends in a slash."""

    @classmethod
    def load(cls, git_dir: Path) -> Self | None:
        """The saved index, or None if anything that it was built from has changed."""
        entry = cache.load(_file(git_dir), str(git_dir))
        if entry and entry["signatures"] == cache.digest(cache.signatures(entry["watched"])):
            return cls(*entry["index"])
        return None

    def save(self, git_dir: Path, watched: cache.Signatures, taken_ns: int) -> None:
        """`watched` was taken at the time `taken_ns`, before any of those files was read."""
        if cache.are_settled(watched, taken_ns):
            paths = [path for path, _ in watched]
            entry = {"watched": paths, "signatures": cache.digest(watched), "index": self}
            cache.save(_file(git_dir), str(git_dir), entry)

    def about(self, paths: Iterable[str], agent: str | None) -> list[Lesson]:
        """The lessons on these files and their folders, the most important first.

        Without an `agent`, they are those that no known host loads.
        """
        ends = ((path, end) for path in paths for end in re.finditer(r"/|\Z", path))
        places = dict.fromkeys(path[: end.end()] for path, end in ends)
        rows = dict.fromkeys(row for place in places for row in self.cited.get(place, ()))
        found = (Lesson._make(self.lessons[row]) for row in rows)
        new = (x for x in found if not (agent in x.loaded_by if agent else x.loaded_by))
        distinct: dict[str, Lesson] = {}
        for lesson in sorted(new, key=lambda lesson: lesson.rank):
            distinct.setdefault(lesson.text, lesson)
        return list(distinct.values())

    def named_in(self, text: str) -> list[str]:
        """The paths in a request or a plan. The end of one cited file's path stands for it."""
        by_name: dict[str, list[str]] = {}
        for path in self.cited:
            by_name.setdefault(path.rpartition("/")[2], []).append(path)
        named = []
        for word in dict.fromkeys(word.removeprefix("./") for word in _PATH.findall(text)):
            if "." in word or "/" in word or word in self.cited:
                ends = [
                    p for p in by_name.get(word.rpartition("/")[2], ()) if p.endswith(f"/{word}")
                ]
                named.append(ends[0] if len(ends) == 1 and word not in self.cited else word)
        return named


def _file(git_dir: Path) -> Path:
    return user_dirs.cache_directory(git_dir) / "lessons.json"
