"""`wfm init`: the bank, the settings, and how git is to treat wfm's files."""

import json
import os
import re
import tomllib
from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from pathlib import PurePosixPath
from typing import Any

from wfm import markdown, readers, symlinks
from wfm.checks.detect import detect_lint_command, detect_test_command
from wfm.checks.untracked import likely_work
from wfm.errors import InputError
from wfm.memory import checksums, ignored, summaries, verify
from wfm.memory.bank import Bank
from wfm.memory.documents import bullets, clean_line
from wfm.memory.scaffold import is_set_up, scaffold
from wfm.memory.work import is_work
from wfm.paths import ATTRIBUTES, CONFIG_PATH, SESSIONS_PATH
from wfm.text import count

# MERGED memory.project: What a repository shows of itself: its purpose, stack, layout and commands.


_LISTED = 12
_README_START = 12_000
_LANGUAGES = {
    suffix: language
    for language, suffixes in {
        "Python": "py", "JavaScript": "js jsx mjs cjs", "TypeScript": "ts tsx", "Rust": "rs",
        "Go": "go", "Java": "java", "Kotlin": "kt", "C": "c", "C++": "cc cpp", "C#": "cs",
        "Ruby": "rb", "PHP": "php", "Swift": "swift", "Dart": "dart", "Shell": "sh", "SQL": "sql",
    }.items()
    for suffix in suffixes.split()
}  # fmt: skip
# Where each manifest keeps its package's own facts, and its dependencies.
_MANIFESTS = {
    "pyproject.toml": (("project",), ("project", "dependencies")),
    "package.json": ((), ("dependencies",)),
    "Cargo.toml": (("package",), ("dependencies",)),
}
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
        used = Counter(_LANGUAGES.get(PurePosixPath(path).suffix[1:]) for path in self.files)
        items = [
            f"{language}: {count(n, 'file')}" for language, n in used.most_common() if language
        ]
        for manifest, (_, keys) in _MANIFESTS.items():
            wanted = self._look_up(manifest, keys)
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
        """It is committed, so it names no folder of the user's untracked files."""
        tracked = set(self.bank.checkout.tracked()).intersection(self.files)
        files = sorted(tracked | likely_work(set(self.files) - tracked))
        tops = Counter(path.partition("/")[0] for path in files if "/" in path and path[0] != ".")
        folders = [
            f"`{name}/`: {count(n, 'file')}" for name, n in sorted(tops.most_common(_LISTED))
        ]
        return bullets(folders)

    @cached_property
    def commands(self) -> dict[str, str]:
        detectors = {"test": detect_test_command, "lint": detect_lint_command}
        found = {name: detect(self.bank.root, self.files) for name, detect in detectors.items()}
        return {name: command for name, command in found.items() if command}

    def _own_fact(self, key: str) -> str:
        facts = (self._look_up(name, (*keys, key)) for name, (keys, _) in _MANIFESTS.items())
        return next((fact for fact in facts if fact and isinstance(fact, str)), "")

    def _look_up(self, manifest: str, keys: tuple[str, ...]) -> Any:
        try:
            value: Any = (json if manifest.endswith(".json") else tomllib).loads(
                self._read(manifest)
            )
        except (ValueError, RecursionError):  # A broken manifest only has nothing to tell.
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


ATTRIBUTES_BLOCK = re.compile(rb"^# wfm:begin\r?\n.*?^# wfm:end\r?\n", re.MULTILINE | re.DOTALL)


@dataclass(frozen=True)
class Initialised:
    path: str
    """The bank's own directory."""
    created: list[str]
    adopted: list[str]
    commands: dict[str, str]
    warnings: list[str]


def init(
    *, test: str | None = None, lint: str | None = None, cwd: str | os.PathLike[str] = "."
) -> Initialised:
    """Set wfm up in a repository, or complete the set-up. Nothing is overwritten or committed."""
    from wfm.config import Config

    given = {
        name: value for name, value in {"test": test, "lint": lint}.items() if value is not None
    }
    if not all(map(str.strip, given.values())):
        raise InputError("a command is empty", "is a shell variable unset?")
    with summaries.editing(cwd) as bank:
        if (bank.root / ATTRIBUTES).is_symlink():
            raise InputError(f"{ATTRIBUTES} is a symlink, which git ignores", "make it a real file")
        has_settings = os.path.lexists(bank.root / CONFIG_PATH)
        commands = Config.load(bank.root).commands.model_dump(exclude_none=True)
        if not has_settings:
            commands = Project(bank).commands | given
        warnings = [
            f"{CONFIG_PATH} exists and is unchanged; set commands.{name} there"
            for name in given
            if commands.get(name) != given[name]
        ]
        found, is_first = list(bank.files), not is_set_up(bank)
        if any(problem.kind == "missing" for problem in verify.find_problems(bank)):
            # A lost file is to be restored, not replaced by a blank one.
            warnings.append("files are missing from the bank; `wfm session start` restores them")
        else:
            scaffold(bank, commands)
        adopted = found if is_first else []
        # With no index here or in git, an `init` was killed before it vouched for its files.
        is_vouched = checksums.indexed(bank) or bank.checkout.show("HEAD", bank.index)
        unvouched = found if is_first or not is_vouched else []
        summaries.refresh(bank, written={*unvouched, *bank.written}, anywhere=is_first)
        new = [path for path in bank.files if path not in found]
        new += [] if (bank.root / ATTRIBUTES).exists() else [ATTRIBUTES]
        _mark_for_git(bank)
        if not has_settings:
            bank.write(CONFIG_PATH, _settings(commands, bank.checkout.default_branch))
            new.append(CONFIG_PATH)
        warnings += ignored.warnings(bank)
    return Initialised(bank.home, new, adopted, commands, warnings)


def _settings(commands: dict[str, str], default_branch: str | None) -> bytes:
    # A JSON string is a YAML string, whatever it holds.
    lines = [
        f"  {name}: {json.dumps(commands[name], ensure_ascii=False)}"
        if name in commands
        else f"  # {name}: COMMAND"
        for name in ("test", "lint")
    ]
    branch = [f"default_branch: {json.dumps(default_branch)}"] if default_branch else []
    return "\n".join(["format: 1", *branch, "commands:", *lines, ""]).encode(errors="replace")


def _mark_for_git(bank: Bank) -> None:
    generated = (f"{SESSIONS_PATH}/**", f"{bank.home}/sessions/**", bank.index)
    lines = [
        *(f"/{path} linguist-generated=true" for path in generated),
        *(f"/{path.replace(' ', '?')} merge=wfm" for path in summaries.summary_files(bank)),
    ]
    file = bank.root / ATTRIBUTES
    old = file.read_bytes() if file.is_file() else b""
    block = os.fsencode("\n".join(["# wfm:begin", *lines, "# wfm:end", ""]))
    block = block.replace(b"\n", b"\r\n") if b"\r\n" in old else block
    new, replaced = ATTRIBUTES_BLOCK.subn(lambda _: block, old)
    if not replaced:
        new = old + (b"\n" if old and not old.endswith(b"\n") else b"") + block
    if new != old:
        bank.write(ATTRIBUTES, new)
