"""Compares two versions of a test runner's settings, in a file of their own or in a manifest."""

import configparser
import re
import tomllib
from collections.abc import Mapping
from pathlib import PurePosixPath
from typing import Any

from wfm import languages, readers
from wfm.checks.test_files import find_manifest
from wfm.languages.base import Manifest
from wfm.languages.syntax import normal_form


def settings_differ(path: str, old: bytes | None, new: bytes | None) -> bool:
    """`None` is a file that does not exist. Any change to a file that does not parse counts."""
    was, now = ((data or b"").decode(errors="replace") for data in (old, new))
    manifest = find_manifest(path)
    name = PurePosixPath(path).name + (manifest.suffix if manifest else "")
    try:
        if manifest and manifest.differs:
            return manifest.differs(path, None if old is None else was, now)
        if manifest and manifest.passages:
            return _passages(manifest, was) != _passages(manifest, now)
        if manifest and manifest.sections:
            return _sections(manifest, was) != _sections(manifest, now)
        if manifest:
            return _keys_differ(manifest, _load(name, was), _load(name, now))
        return old is None or new is None or _load(name, was) != _load(name, now)
    except (ValueError, configparser.Error, RecursionError):
        return was.split() != now.split()


def defines_tasks(path: str) -> bool:
    """Whether it is a file such as a makefile, whose tasks may run the tests."""
    names = languages.collect(lambda language: language.task_files.values())
    return PurePosixPath(path).name in names


def read_settings(path: str, data: bytes | None) -> Any:
    """The parts of a file that configure a runner, with its test commands under `scripts`.

    A file of code gives its syntax tree. Raises what `settings_differ` catches.
    """
    text, name = (data or b"").decode(errors="replace"), PurePosixPath(path).name
    manifest = find_manifest(path)
    if not manifest and defines_tasks(path):
        return {"scripts": _test_tasks(name, text)}
    if manifest and manifest.sections:
        return _sections(manifest, text)
    loaded = _load(name + (manifest.suffix if manifest else ""), text)
    if not manifest or manifest.differs or manifest.passages:
        return loaded
    scripts = _scripts(loaded, *manifest.scripts)
    settings = {keys: _find(loaded, keys) for keys in manifest.settings}
    return {**settings, "scripts": {k: scripts[k] for k in _test_scripts(scripts) if k in scripts}}


def _test_tasks(file: str, text: str) -> dict[str, str]:
    content = text.replace("\\\n", " ").encode()
    names = re.findall(r"(?m)^([\w-]*(?:test|check)[\w-]*) *:(?!=)", text)
    readers = [each for each in languages.LANGUAGES if file in each.task_files.values()]
    rules = {name: each.read_task(content, name).decode() for name in names for each in readers}
    return {name: rule.partition(":")[2] for name, rule in rules.items()}


def _scripts(data: Any, *tables: str) -> dict[str, Any]:
    found = (table for keys in tables for table in _find(data, keys) if isinstance(table, dict))
    return {name: command for table in found for name, command in table.items()}


def _load(name: str, text: str) -> Any:
    if name.endswith(".toml"):
        return _without_harmless(tomllib.loads(text))
    if name.endswith((".json", ".jsonc")):
        return readers.parse_jsonc(text or "{}")
    if name.endswith((".ini", ".cfg", ".coveragerc")):
        parser = configparser.ConfigParser(interpolation=None, strict=False, allow_no_value=True)
        parser.read_string(text)
        return _without_harmless(
            {
                title: {k: (v or "").split() for k, v in keys.items()}
                for title, keys in parser.items()
            }
        )
    lines = (line.rstrip() for line in text.split("\n") if not re.match(r"\s*(?:# |$)", line))
    language = languages.parsable_language(name)
    return (language and normal_form(language, text.encode())) or list(lines)


def _without_harmless(value: Any) -> Any:
    if not isinstance(value, dict):
        return value
    harmless = languages.collect(lambda language: language.harmless_settings)
    return {key: _without_harmless(v) for key, v in value.items() if key not in harmless}


def _passages(manifest: Manifest, text: str) -> list[str]:
    return "".join(re.findall(manifest.passages, text)).split()


def _sections(manifest: Manifest, text: str) -> dict[str, Any]:
    return {k: v for k, v in _load(".ini", text).items() if re.fullmatch(manifest.sections, k)}


def _keys_differ(manifest: Manifest, old: Any, new: Any) -> bool:
    if any(_find(old, keys) != _find(new, keys) for keys in manifest.settings):
        return True
    for keys in manifest.may_only_grow:
        was, now = (
            [each for found in _find(data, keys) if isinstance(found, list) for each in found]
            for data in (old, new)
        )
        if any(each not in now for each in was):
            return True
    for keys in manifest.scripts:
        before, after = _scripts(old, keys), _scripts(new, keys)
        if any(before.get(script) != after.get(script) for script in _test_scripts(before)):
            return True
    return False


def _find(data: Any, keys: str) -> list[Any]:
    found = [data]
    for key in keys.split("."):
        if key == "*":
            groups = (each.values() if isinstance(each, dict) else each for each in found)
            found = [
                v for group in groups if not isinstance(group, str | int | float) for v in group
            ]
        else:
            found = [each[key] for each in found if isinstance(each, dict) and key in each]
    return found


def _test_scripts(scripts: Mapping[str, Any]) -> set[str]:
    """The scripts that run tests, those that they call, and the `pre` and `post` script of each."""
    runner = languages.any_of(re.escape(runner.name) for runner in languages.runners())
    runs_tests = re.compile(rf"(?<![a-z])(?:tests?|{runner})(?![a-z])")
    pending = [name for name, command in scripts.items() if runs_tests.search(f"{name} {command}")]
    found = set(pending)
    while pending:
        name = pending.pop()
        called = re.findall(r"(?:run|yarn|pnpm|task|run-[sp]) +([\w:.-]+)", str(scripts.get(name)))
        around = [f"pre{name}", f"post{name}"] if name in scripts else []
        pending += {*called, *around} - found
        found.update(pending)
    return found
