"""Facts about a project for a new bank: its purpose, stack, layout and commands."""

import json
import re
import tomllib
from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from wfm import languages, markdown, readers, symlinks
from wfm.checks.detect import Detection, detect_lint_command, detect_test_command
from wfm.checks.programs import missing_program
from wfm.checks.untracked import likely_work
from wfm.languages.base import Language
from wfm.memory.bank import Bank
from wfm.memory.documents import bullets, clean_line
from wfm.memory.work import is_work
from wfm.text import count

_LISTED = 12
_README_START = 12_000
_DECORATION = re.compile(
    r"<!--.*?-->|\[?!\[[^\]\n]*\][(\[][^)\]\n]*[)\]](?:\][(\[][^)\]\n]*[)\]])?|<[^>\n]*>"
    r"|^[^\n]*\n[=~*-]{3,}[ \t]*$|^(?:#|\.\. |\[[^\]\n]*\]: |[ \t]+:|\|)[^\n]*",
    re.DOTALL | re.MULTILINE,
)


@dataclass
class Project:
    bank: Bank

    @cached_property
    def files(self) -> list[str]:
        return [path for path in self.bank.checkout.files() if is_work(self.bank, path)]

    @property
    def name(self) -> str:
        return clean_line(self._own_fact("name") or self.bank.root.name, 100)

    @property
    def purpose(self) -> str:
        """A manifest's description, or else the README's first paragraph of prose."""
        if len((described := self._own_fact("description")).split()) > 2:
            return clean_line(described, 800)
        readmes = [
            path for path in self.files if re.fullmatch(r"readme(\.\w+)?", path, re.IGNORECASE)
        ]
        lines = self._read(min(readmes, key=len))[:_README_START].split("\n") if readmes else []
        depths = zip(lines, markdown.fence_depths(lines), strict=True)
        text = _DECORATION.sub("", "\n".join("" if depth else row for row, depth in depths))
        prose = (part.strip("> \n") for part in re.split(r"\n\s*\n", text) if len(part.split()) > 2)
        return clean_line(next(prose, described), 800)

    @property
    def stack(self) -> str:
        used = Counter(each.name for each in map(languages.language_of, self.files) if each)
        items = [
            f"{language}: {count(n, 'file')}" for language, n in used.most_common() if language
        ]
        for packaged in _languages_with_metadata():
            manifest = packaged.package_file
            wanted = self._look_up(manifest, packaged.dependency_keys)
            names = (
                [re.split(r"[^\w@/.-]", str(d))[0] for d in wanted]
                if isinstance(wanted, list | dict)
                else []
            )
            if names:
                items.append(f"Dependencies, from {manifest}: {', '.join(names[: 2 * _LISTED])}")
        return bullets(items)

    @property
    def layout(self) -> str:
        """The top-level folders. This is committed, so it omits the user's untracked ones."""
        tracked = set(self.bank.checkout.tracked()).intersection(self.files)
        files = sorted(tracked | likely_work(set(self.files) - tracked))
        tops = Counter(path.partition("/")[0] for path in files if "/" in path and path[0] != ".")
        folders = [
            f"`{name}/`: {count(n, 'file')}" for name, n in sorted(tops.most_common(_LISTED))
        ]
        return bullets(folders)

    @cached_property
    def test(self) -> Detection:
        return detect_test_command(self.bank.checkout, set(self.files))

    @cached_property
    def commands(self) -> dict[str, str]:
        found = {"test": self.test.command, "lint": detect_lint_command(self.bank.root, self.files)}
        # A linter that only CI or a commit hook installs would stop every run.
        if missing_program(self.bank.checkout, found["lint"] or ""):
            del found["lint"]
        return {name: command for name, command in found.items() if command}

    def _own_fact(self, key: str) -> str:
        facts = (
            self._look_up(each.package_file, (*each.metadata_keys, key))
            for each in _languages_with_metadata()
        )
        return next((fact for fact in facts if fact and isinstance(fact, str)), "")

    def _look_up(self, manifest: str, keys: tuple[str, ...]) -> Any:
        try:
            value: Any = (json if manifest.endswith(".json") else tomllib).loads(
                self._read(manifest)
            )
        except (ValueError, RecursionError):  # A broken manifest is skipped.
            return None
        for key in keys:
            value = value.get(key) if isinstance(value, dict) else None
        return value

    def _read(self, path: str) -> str:
        file = self.bank.root / path
        if not (readers.is_readable(file) and symlinks.may_read(self.bank.root, path)):
            return ""
        with file.open(encoding="utf-8-sig", errors="replace") as opened:
            return opened.read(2**18)


def _languages_with_metadata() -> list[Language]:
    return [language for language in reversed(languages.LANGUAGES) if language.dependency_keys]
