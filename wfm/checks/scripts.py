"""Pins what a command really runs. `make test` is only as fixed as its recipe."""

import hashlib
import json
import re
import tomllib
from collections.abc import Iterable, Iterator
from pathlib import Path

from wfm.checks.fingerprint import words
from wfm.checks.test_files import is_manifest
from wfm.files import temporary_directory
from wfm.readers import is_readable
from wfm.text import with_lf

# Stored runs hold digests of these. New runs compare settings in `test_edits` instead.
_STORED = ("pyproject.toml#pytest", "setup.cfg#pytest", "tox.ini#pytest", "package.json#jest")
_SECTION = re.compile(rb"(?m)^\[(?:tool:)?(?:pytest|coverage:\w+)\].*\n(?:(?!\[).*\n?)*")
_CONFIG_OPTION = re.compile(
    r"\b(?:pytest|tox|coverage|jest|vitest|mocha|ava|playwright|nextest)(?: \S+)*? "
    r"(?:-c|--config|--config-file|--rcfile|--cov-config)[ =](?:\./)?([\w./-]{1,200})(?= |$)"
)
_SHELLS = ("sh", "bash", "zsh", "dash")
_NODE = ("npm", "yarn", "pnpm", "bun")
_INTERPRETER = re.compile(r"python[\d.]*|node|ruby|perl")
# Under another name, an interpreter's script may well be the very code to change.
_RUNNER = re.compile(r"check|lint|verify|gate|run_?tests?|\bci\b|\btests?\.")


def digests(root: Path, commands: Iterable[str]) -> dict[str, str]:
    """By file, or by `FILE#TARGET` where only one part of it counts."""
    parts = {part for command in commands for part in _parts(command)}
    return {part: found for part in sorted(parts) if (found := digest(root, part))}


def pinned_files(commands: Iterable[str]) -> set[str]:
    """Those that `digests` looks into."""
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
    elif name == "package.json":
        content = _script(content, target)
    elif target:
        rule = rb"(?m)^%s *:(?!=).*\n?(?:\t.*\n?)*" % re.escape(target.encode())
        content = b"".join(re.findall(rule, content)).strip()
    return hashlib.sha256(content).hexdigest()[:16] if content else ""


def _parts(command: str) -> Iterator[str]:
    for simple in re.split(r"[;&|]", command):
        named = _CONFIG_OPTION.findall(" ".join(words(simple)))
        yield from (name for name in named if not is_manifest(name))
    typed = words(command)
    for at, word in enumerate(typed):
        program = word.rpartition("/")[2]
        following = [w for w in typed[at + 1 :] if w[:1] != "-" and "=" not in w and w != "run"]
        if word.startswith("./") or word.endswith(".sh") or (at == 0 and "/" in word):
            yield from (
                [] if "venv/" in word or "node_modules/" in word else [word.removeprefix("./")]
            )
        elif not following:
            continue
        elif program == "make":
            yield f"Makefile#{following[0]}"
        elif program in _NODE:
            yield f"package.json#{following[0]}"
        elif program in _SHELLS or (
            _INTERPRETER.fullmatch(program) and _RUNNER.search(following[0])
        ):
            yield following[0].removeprefix("./")


def _stored_settings(name: str, content: bytes) -> bytes:
    if not name.endswith((".toml", ".json")):
        return b" ".join(b"".join(_SECTION.findall(content)).split())
    try:
        text = content.decode("utf-8-sig")
        tables = tomllib.loads(text).get("tool", {}) if name.endswith(".toml") else json.loads(text)
        own = {key: tables[key] for key in ("pytest", "coverage", "jest", "mocha") if key in tables}
    except (ValueError, TypeError):
        return content
    return json.dumps(own, sort_keys=True, default=str).encode() if own else b""


def _script(manifest: bytes, name: str) -> bytes:
    try:
        return json.dumps(json.loads(manifest)["scripts"][name]).encode()
    except (ValueError, LookupError, TypeError):
        return b""
