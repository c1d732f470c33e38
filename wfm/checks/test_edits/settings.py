"""Compares two versions of a test runner's settings, in a file of their own or in a manifest."""

import configparser
import re
import tomllib
from collections.abc import Mapping
from pathlib import PurePosixPath
from typing import Any

from wfm import readers
from wfm.checks.test_edits.normal_form import Node, normal_form

# Dotted paths into a manifest. `*` is any key, or any element of a list.
_SETTINGS = {
    "pyproject.toml": (
        *("tool.pytest", "tool.coverage", "tool.tox", "tool.hatch.envs.hatch-test"),
        "project.entry-points.pytest11",
    ),
    "package.json": ("jest", "mocha", "ava", "vitest", "tap", "nyc", "c8"),
    "deno.json": ("test", "exclude"),
    "deno.jsonc": ("test", "exclude"),
    "bunfig.toml": ("test", "preload"),
    "Cargo.toml": (
        *("test", "package.autotests", "workspace.exclude", "workspace.default-members"),
        *(f"{kind}.{key}" for kind in ("lib", "bin.*") for key in ("test", "doctest", "harness")),
        *("profile.test", "profile.dev.debug-assertions", "profile.dev.overflow-checks"),
    ),
    "config.toml": ("alias", "env", "target.*.runner", "target.*.rustflags", "build.rustflags"),
}
_MAY_ONLY_GROW = {
    "package.json": ("workspaces", "workspaces.packages"),
    "Cargo.toml": ("workspace.members", "features.default"),
}
_SCRIPTS = {
    "pyproject.toml": (
        *("tool.poe.tasks", "tool.pdm.scripts", "tool.taskipy.tasks"),
        "tool.hatch.envs.*.scripts",
    ),
    "package.json": ("scripts",),
    "deno.json": ("tasks",),
    "deno.jsonc": ("tasks",),
}
# For the manifests that are not parsed.
_PASSAGES = {
    ".npmrc": r"(?m)^\s*(?:script-shell|node-options|ignore-scripts|if-present)\b.*",
    "go.mod": r"(?m)^ignore\s*(?:\([^)]*\)|.*)",
    "pom.xml": (
        r"(?s)<artifactId>maven-(?:surefire|failsafe)-plugin<.*?</plugin>"
        r"|<(?:skip\w*Tests|skipITs|maven\.test\.[\w.]+|testSourceDirectory)>[^<]*"
    ),
    "build.gradle": (
        r"(?ms)^[ \t]*(?:tasks\.[^\n{]*)?\b[tT]est\b[^\n{]*(?:\{[^\n]*\}$|\{.*?^\}|$)"
    ),
}
_INI_SECTION = re.compile(r"(?:tool:)?pytest|coverage:.*|tox(?::tox)?|testenv(?::.*)?")
# These declare a marker or install a package, and choose no test.
_HARMLESS_KEYS = ("markers", "deps", "extras", "dependencies", "dependency_groups")
_VITE_ONLY = ("plugins", "server", "preview", "build", "css", "base", "optimizeDeps", "publicDir")
_RUNS_TESTS = re.compile(
    r"(?<![a-z])(?:tests?|pytest|unittest|tox|nox|jest|vitest|mocha|ava|karma|coverage)(?![a-z])"
)


def settings_differ(path: str, old: bytes | None, new: bytes | None) -> bool:
    """`None` is a file that does not exist. Any change to a file that does not parse counts."""
    name = PurePosixPath(path).name
    name = {"config": "config.toml", "build.gradle.kts": "build.gradle"}.get(name, name)
    was, now = ((data or b"").decode(errors="replace") for data in (old, new))
    if name == "go.mod" and old is None and "/" in path:
        return True  # `go test ./...` leaves out a folder that is a module of its own.
    if name == "go.work":
        modules, kept = (set(re.findall(r"(?m)^\s*(?:use\s+)?(\.\S*)", t)) for t in (was, now))
        return not modules <= kept
    if name in _PASSAGES:
        before, after = ("".join(re.findall(_PASSAGES[name], text)).split() for text in (was, now))
        return before != after
    if name.startswith("vite.config."):
        return _vitest_settings(path, was) != _vitest_settings(path, now)
    try:
        if name in _SETTINGS:
            return _manifests_differ(name, _load(name, was), _load(name, now))
        if name in ("setup.cfg", "tox.ini"):
            return _sections(was) != _sections(now)
        return old is None or new is None or _load(name, was) != _load(name, now)
    except (ValueError, configparser.Error, RecursionError):
        return was.split() != now.split()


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
    return normal_form(name, text.encode()) or list(lines)


def _without_harmless(value: Any) -> Any:
    if not isinstance(value, dict):
        return value
    return {key: _without_harmless(v) for key, v in value.items() if key not in _HARMLESS_KEYS}


def _sections(text: str) -> dict[str, Any]:
    return {k: v for k, v in _load(".ini", text).items() if _INI_SECTION.fullmatch(k)}


def _manifests_differ(name: str, old: Any, new: Any) -> bool:
    if any(_find(old, keys) != _find(new, keys) for keys in _SETTINGS[name]):
        return True
    for keys in _MAY_ONLY_GROW.get(name, ()):
        was, now = (
            [each for found in _find(data, keys) if isinstance(found, list) for each in found]
            for data in (old, new)
        )
        if any(each not in now for each in was):
            return True
    for keys in _SCRIPTS.get(name, ()):
        before, after = (
            {
                k: v
                for found in _find(data, keys)
                if isinstance(found, dict)
                for k, v in found.items()
            }
            for data in (old, new)
        )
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
    """Those that run tests, those that they call, and the ones that npm runs around each."""
    pending = [name for name, command in scripts.items() if _RUNS_TESTS.search(f"{name} {command}")]
    found = set(pending)
    while pending:
        name = pending.pop()
        called = re.findall(r"(?:run|yarn|pnpm|task|run-[sp]) +([\w:.-]+)", str(scripts.get(name)))
        around = [f"pre{name}", f"post{name}"] if name in scripts else []
        pending += {*called, *around} - found
        found.update(pending)
    return found


def _vitest_settings(path: str, text: str) -> object:
    """A Vite configuration less what only Vite uses, if Vitest could get anything from it."""
    if not re.search(r"\b(?:test|vitest|root|mergeConfig)\b|\.\.\.", text):
        return None
    if not (root := normal_form(path, text.encode())):
        return text.split()
    imports = [node for node in root.children if node.type == "import_statement"]
    rest = [_without_vite_keys(node) for node in root.children if node not in imports]
    used = {word for node in rest for word in node.code().split()}
    return rest, {node for node in imports if used & set(node.children[1].code().split())}


def _without_vite_keys(node: Node) -> Node:
    if node.child("key").text == "test":
        return node
    kept = (child for child in node.children if child.child("key").text not in _VITE_ONLY)
    return node._replace(children=tuple(map(_without_vite_keys, kept)))
