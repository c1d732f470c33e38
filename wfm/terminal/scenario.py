"""Reads scenario files. All that can be known to be wrong without a run is refused here."""

import dataclasses
from collections.abc import Sequence
from pathlib import Path, PurePosixPath
from typing import Annotated, Any

import yaml
from pydantic import AfterValidator, Field, StringConstraints, model_validator

from wfm.errors import InputError
from wfm.store import inputs, yamlfile
from wfm.store.yamlparse import MAX_BYTES
from wfm.terminal import keys
from wfm.terminal.steps import Model, Seconds, Size, Step

MAX_STEPS = 1000

_SHAPE = (
    "a file has `command` and `scenarios`, and each of those has `name` and `steps`, such as "
    "`- keys: Down Enter` and `- expect: Saved`; quote text that begins with punctuation"
)


def _inside(path: str) -> str:
    if PurePosixPath(path).is_absolute() or ".." in PurePosixPath(path).parts:
        raise ValueError("give a path from the root of the repository, without ..")
    return PurePosixPath(path).as_posix()


def _passable(text: str) -> str:
    if b"\0" in text.encode():
        raise ValueError("a program cannot be given a NUL")
    return text


Text = Annotated[
    str, StringConstraints(strip_whitespace=True, min_length=1), AfterValidator(_passable)
]
RelativePath = Annotated[Text, AfterValidator(_inside)]
Variable = Annotated[str, StringConstraints(pattern=r"^[^=\x00]+$")]


class _Settings(Model):
    """A file gives these for all its scenarios, and each may have its own."""

    size: Size = (80, 24)
    env: dict[Variable, Annotated[str, AfterValidator(_passable)]] = Field(default_factory=dict)
    cwd: RelativePath = "."
    timeout: Seconds = 5
    spec: RelativePath | None = None
    source: RelativePath | None = None

    @model_validator(mode="before")
    @classmethod
    def _blank_is_unset(cls, given: Any) -> Any:
        return {k: v for k, v in given.items() if v != ""} if isinstance(given, dict) else given


class _Entry(_Settings):
    name: Text
    command: Text | None = None
    steps: tuple[Step, ...] = Field(max_length=MAX_STEPS)


class _File(_Settings):
    format: yamlfile.Format = 1
    command: Text | None = None
    scenarios: tuple[_Entry, ...] = Field(min_length=1)


class Scenario(_Settings):
    name: str
    command: str
    steps: tuple[Step, ...]
    path: str
    line: int
    command_line: int
    step_lines: tuple[int, ...]


def load_scenarios(root: Path, paths: Sequence[str]) -> list[Scenario]:
    distinct = dict.fromkeys(PurePosixPath(path).as_posix() for path in paths)
    return [scenario for path in distinct for scenario in _load(root, path)]


def _load(root: Path, path: str) -> list[Scenario]:
    document = yamlfile.load(_read(root, path), path)
    file = dataclasses.replace(document, value=_as_text(document.node)).validated(_File, _SHAPE)
    scenarios: dict[str, Scenario] = {}
    for index in range(len(file.scenarios)):
        scenario = _scenario(file, index, document)
        if scenarios.setdefault(scenario.name, scenario) is not scenario:
            raise InputError(
                f'{path}:{scenario.line}: a second scenario is named "{scenario.name}"',
                "give each its own name",
            )
        _check_steps(scenario)
    return list(scenarios.values())


def _as_text(node: yaml.Node | None) -> Any:
    """`010`, `1.10` and `~` are things to type or to find on a screen, not numbers and null."""
    if isinstance(node, yaml.MappingNode):
        return {key.value: _as_text(value) for key, value in node.value}
    if isinstance(node, yaml.SequenceNode):
        return [_as_text(item) for item in node.value]
    return node.value if node else None


def _read(root: Path, path: str) -> bytes:
    hint = "name a YAML file by its path from the root of the repository"
    if not (root / path).is_file():
        raise InputError(f"{path}: no such scenario file", hint)
    try:
        return inputs.take_file(root / path, MAX_BYTES)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}", hint) from None


def _scenario(file: _File, index: int, document: yamlfile.Document) -> Scenario:
    entry, at = file.scenarios[index], ("scenarios", index)
    path, line = document.path, document.line_of(at)
    if not (entry.command or file.command):
        raise InputError(
            f'{path}:{line}: "{entry.name}" has no command',
            "put `command:` at the top of the file, or in the scenario",
        )
    fields: dict[str, Any] = {
        name: value for name, value in file if name not in ("format", "scenarios")
    }
    fields |= {name: getattr(entry, name) for name in entry.model_fields_set}
    fields["env"] = file.env | entry.env
    return Scenario.model_construct(
        **fields,
        path=path,
        line=line,
        command_line=document.line_of((*at, "command") if entry.command else ("command",)),
        step_lines=tuple(document.line_of((*at, "steps", n)) for n in range(len(entry.steps))),
    )


def _check_steps(scenario: Scenario) -> None:
    if not any(step.expect for step in scenario.steps):
        raise InputError(
            f'{scenario.path}:{scenario.line}: "{scenario.name}" expects nothing',
            "add a step such as `- expect: Saved`, so that it can fail",
        )
    (_, rows), ended = scenario.size, False
    for step, line in zip(scenario.steps, scenario.step_lines, strict=True):
        place = f"{scenario.path}:{line}"
        try:
            for word in step.keys or ():
                keys.parse(word)
        except keys.UnknownKeyError as error:
            raise InputError(f"{place}: {error}", error.hint) from None
        if step.resize:
            _, rows = step.resize
        if step.expect:
            ended = ended or step.expect.exit is not None
            if step.expect.row is not None and not 1 <= abs(step.expect.row) <= rows:
                raise InputError(
                    f"{place}: the screen has no row {step.expect.row}",
                    f"rows count from 1 to {rows}, or from -1 at the bottom",
                )
        elif ended:
            raise InputError(f"{place}: the program has ended by now", "start another scenario")
