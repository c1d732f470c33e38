"""Pins what a command really runs. `make test` is only as fixed as its recipe."""

import hashlib
import json
import re
import tomllib
from collections.abc import Iterable, Iterator
from pathlib import Path

from wfm import languages
from wfm.checks.test_files import is_manifest
from wfm.command_words import words
from wfm.files import temporary_directory
from wfm.readers import is_readable
from wfm.text import with_lf

# Part of the stored format: the logs of older runs hold digests of these settings. New runs compare
# settings in `test_edits` instead.
_STORED = ("pyproject.toml#pytest", "setup.cfg#pytest", "tox.ini#pytest", "package.json#jest")
_STORED_SECTION = re.compile(rb"(?m)^\[(?:tool:)?(?:pytest|coverage:\w+)\].*\n(?:(?!\[).*\n?)*")
_SHELLS = ("sh", "bash", "zsh", "dash")
# Under another name, an interpreter's script may well be the very code to change.
_CHECK_SCRIPT = re.compile(r"check|lint|verify|gate|run_?tests?|\bci\b|\btests?\.")


def digests(root: Path, commands: Iterable[str]) -> dict[str, str]:
    """The digests by file, or by `FILE#TARGET` where only one part of a file counts."""
    parts = {part for command in commands for part in _parts(command)}
    return {part: found for part in sorted(parts) if (found := digest(root, part))}


def pinned_files(commands: Iterable[str]) -> set[str]:
    """The files that `digests` reads."""
    parts = (part for command in commands for part in _parts(command))
    return {part.partition("#")[0] for part in parts}


def digests_of_content(path: str, data: bytes | None, commands: Iterable[str]) -> dict[str, str]:
    """`digests`, for a project that has this one file."""
    with temporary_directory() as root:
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).write_bytes(data or b"")
        return digests(root, commands)


def digest(root: Path, part: str) -> str:
    name, _, target = part.partition("#")
    file = root / name
    if not is_readable(file) or not file.resolve().is_relative_to(root):
        return ""
    content = with_lf(file.read_bytes())
    if part in _STORED:
        content = _stored_settings(name, content)
    elif target:
        readers = (each for each in languages.LANGUAGES if name in each.task_files.values())
        content = b"".join(language.read_task(content, target) for language in readers)
    return hashlib.sha256(content).hexdigest()[:16] if content else ""


def _parts(command: str) -> Iterator[str]:
    yield from _config_files(command)
    task_files = languages.collect(lambda language: language.task_files.items())
    interpreter = languages.any_of(language.interpreter for language in languages.LANGUAGES)
    installed = languages.collect(lambda language: language.program_folders)
    typed = words(command)
    for at, word in enumerate(typed):
        program = word.rpartition("/")[2]
        following = [w for w in typed[at + 1 :] if w[:1] != "-" and "=" not in w and w != "run"]
        if word.startswith("./") or word.endswith(".sh") or (at == 0 and "/" in word):
            if not any(folder in word for folder in installed):
                yield word.removeprefix("./")
        elif not following:
            continue
        elif files := [file for runner, file in task_files if runner == program]:
            yield from (f"{file}#{following[0]}" for file in files)
        elif program in _SHELLS or (
            re.fullmatch(interpreter, program) and _CHECK_SCRIPT.search(following[0])
        ):
            yield following[0].removeprefix("./")


def _config_files(command: str) -> Iterator[str]:
    """The settings files that the command names to a test runner."""
    runner = languages.any_of(re.escape(r.name) for r in languages.runners() if r.takes_config)
    option = (
        rf"\b(?:{runner})(?: \S+)*? "
        r"(?:-c|--config|--config-file|--rcfile|--cov-config)[ =](?:\./)?([\w./-]{1,200})(?= |$)"
    )
    for simple in re.split(r"[;&|]", command):
        named = re.findall(option, " ".join(words(simple)))
        yield from (name for name in named if not is_manifest(name))


def _stored_settings(name: str, content: bytes) -> bytes:
    if not name.endswith((".toml", ".json")):
        return b" ".join(b"".join(_STORED_SECTION.findall(content)).split())
    try:
        text = content.decode("utf-8-sig")
        tables = tomllib.loads(text).get("tool", {}) if name.endswith(".toml") else json.loads(text)
        own = {key: tables[key] for key in ("pytest", "coverage", "jest", "mocha") if key in tables}
    except (ValueError, TypeError):
        return content
    return json.dumps(own, sort_keys=True, default=str).encode() if own else b""
