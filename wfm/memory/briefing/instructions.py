"""The instruction files that apply to a whole project, and those that a host has loaded."""

import os
import posixpath
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property

from wfm import globs, markdown, symlinks
from wfm.agents.base import Agent
from wfm.agents.settings import without_instructions_block
from wfm.memory.bank import MAX_FILE_BYTES, Bank
from wfm.memory.project_docs import is_instruction_file
from wfm.paths import USER_RULES_PATH

_AT_THE_TOP = re.compile(r"[^/]+$|\.\w+/(?:rules/|instructions/|[^/]*(?:CLAUDE|instructions)\.md$)")
_IMPORT = re.compile(r"(?<!\S)@([^\s@]+\.md)\b")
_IMPORT_DEPTH = 4
_CODE_SPAN = re.compile(r"`[^`\n]*`")
_ALWAYS = re.compile(
    r"""(?m)^(?:alwaysApply: *[tT]rue|trigger: *["']?always_on"""
    r"""|applyTo: *["']?\*\*["']?[ \t]*(?:#.*)?$)"""
)
_CONDITIONAL = re.compile(r"(?m)^(?:alwaysApply|trigger|applyTo|paths|globs):")


@dataclass
class Instructions:
    bank: Bank
    host: Agent | None
    consulted: set[str] = field(default_factory=set)
    """The files that were looked for, which git may be ignoring."""
    refused_links: set[str] = field(default_factory=set)
    """The symlinks in `.clinerules` that lead to what git does not track."""

    @cached_property
    def general(self) -> dict[str, str]:
        """The text of each file that applies to all work, and of the tracked files it imports."""
        docs = [path for path in self.bank.project_docs if is_instruction_file(path)]
        at_root = [p for p in docs if _AT_THE_TOP.match(p) and not is_user_rules(p)]
        texts = self._unconditional([*self._user_rules(), *at_root])
        imported = {p: text for p, text in self._imports(texts).items() if not self.bank.owns(p)}
        tracked = self.bank.checkout.tracked(*imported) if imported else []
        return texts | {path: imported[path] for path in tracked if path in imported}

    @cached_property
    def loaded(self) -> dict[str, str]:
        """The text of each file that the host has put into the agent's context by itself."""
        if not self.host:
            return {}
        # These may be symlinks, or ignored, and so missing from `general`.
        named = (pattern.lstrip("/") for pattern in self.host.instruction_files)
        candidates = dict.fromkeys([*self.general, *(path for path in named if "*" not in path)])
        texts = self._unconditional(filter(globs.matcher(self.host.instruction_files), candidates))
        if limit := self.host.instruction_bytes:
            texts = {p: text.encode()[:limit].decode(errors="ignore") for p, text in texts.items()}
        return texts | (self._imports(texts) if self.host.expands_imports else {})

    def _unconditional(self, paths: Iterable[str]) -> dict[str, str]:
        """The files whose front matter does not tie them to certain files or requests."""
        texts = {path: text for path in paths if (text := self._read(path))}
        matter = {p: m.source if (m := markdown.front_matter(t)) else "" for p, t in texts.items()}
        return {
            path: text
            for path, text in texts.items()
            if _ALWAYS.search(matter[path])
            or not (path.endswith(".mdc") or _CONDITIONAL.search(matter[path]))
        }

    def _imports(self, texts: dict[str, str]) -> dict[str, str]:
        """The repository's Markdown files that `texts` name as `@path`, at any depth."""
        found: dict[str, str] = {}
        for _ in range(_IMPORT_DEPTH):
            paths = {new for path, text in texts.items() for new in _imported(path, text)}
            texts = {p: text for p in sorted(paths - found.keys()) if (text := self._read(p))}
            found |= texts
        return found

    def _read(self, path: str) -> str:
        self.consulted.add(path)
        file = self.bank.root / path
        if not (os.path.isfile(file) and symlinks.may_read(self.bank.root, path)):  # noqa: PTH113
            return ""
        with file.open(encoding="utf-8-sig", errors="replace") as opened:
            text = opened.read(MAX_FILE_BYTES)
        return "" if "\0" in text else without_instructions_block(text)  # `doctor` names it.

    def _user_rules(self) -> Iterator[str]:
        """The files of `.clinerules`, even if git ignores them, except workflows and hooks."""
        root = self.bank.root
        for top in (entry for entry in root.iterdir() if is_user_rules(entry.name)):
            for file in [top, *sorted(top.rglob("*"))]:
                name = file.relative_to(root)
                is_other = name.parts[1:2] in (("workflows",), ("hooks",))
                if is_other or file.name == ".DS_Store" or not file.is_file():
                    continue
                if symlinks.may_read(root, name):
                    yield name.as_posix()
                else:  # The names behind a link are as private as the files.
                    self.refused_links.add(top.name if top.is_symlink() else name.as_posix())


def is_user_rules(path: str) -> bool:
    return path.lower().partition("/")[0] == USER_RULES_PATH


def _imported(path: str, text: str) -> Iterator[str]:
    """An import is relative to its file, and does not count in code."""
    lines = text.split("\n") if "@" in text else []
    for line, depth in zip(lines, markdown.fence_depths(lines), strict=True):
        for name in () if depth else _IMPORT.findall(_CODE_SPAN.sub("", line)):
            target = posixpath.normpath(posixpath.join(posixpath.dirname(path), name))
            if not target.startswith(("/", "../", "~")) and "\0" not in target:
                yield target
