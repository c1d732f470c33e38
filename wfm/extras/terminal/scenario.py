"""Finds and reads scenario files, and rejects every error that can be seen without a run.

Every scalar is read as the text that was typed, even `no` and `1`.
"""

import re
from collections.abc import Sequence
from pathlib import Path, PurePosixPath
from typing import Annotated, Any, Self

import yaml
from pydantic import (
    AfterValidator,
    BeforeValidator,
    ConfigDict,
    Field,
    StringConstraints,
    model_validator,
)

from wfm import base_models, readers, user_regex, yamlfile
from wfm.base_models import YamlModel, validate_yaml
from wfm.errors import InputError
from wfm.extras.terminal import keys
from wfm.git.repo import Repo
from wfm.globs import strict_matcher
from wfm.yamlfile import MAX_BYTES

MAX_COLUMNS, MAX_ROWS = 500, 200
MAX_SECONDS = 600
MAX_TYPED = 4000
"""A terminal that reads by the line silently drops what is past 4,095 bytes."""


MAX_STEPS = 1000

_FORMAT_HINT = (
    "a file has `command` and `scenarios`, and each of those has `name` and `steps`, such as "
    "`- keys: Down Enter` and `- expect: Saved`; quote text that begins with punctuation"
)
_PATHS_HINT = "give paths from the root of the repository, or patterns as in .gitignore"


def _one_or_many(given: Any) -> Any:
    return [given] if isinstance(given, str) else given


def _words(given: Any) -> Any:
    return given.split() if isinstance(given, str) else given


def _size(given: Any) -> Any:
    match = re.fullmatch(r"\s*(\d{1,9})\s*[xX]\s*(\d{1,9})\s*", str(given))
    if not match or not (2 <= int(match[1]) <= MAX_COLUMNS and 2 <= int(match[2]) <= MAX_ROWS):
        raise ValueError(f"write columns x rows, like 80x24, from 2x2 to {MAX_COLUMNS}x{MAX_ROWS}")
    return int(match[1]), int(match[2])


def _nonblank(text: str) -> str:
    if not text.strip():
        raise ValueError("give the text to look for, in quotes if it starts with #")
    return text.strip("\n")


def _failable_pattern(pattern: str) -> str:
    if all(user_regex.search(pattern, screen) for screen in ("", "\ufffd")):
        raise ValueError("it matches any screen, so it cannot fail")
    return pattern


Size = Annotated[tuple[int, int], BeforeValidator(_size)]
Seconds = Annotated[float, Field(gt=0, le=MAX_SECONDS)]
Word = Annotated[str, Field(min_length=1, max_length=MAX_TYPED)]
Texts = Annotated[
    tuple[Annotated[str, AfterValidator(_nonblank)], ...], BeforeValidator(_one_or_many)
]


class _Model(YamlModel):
    model_config = ConfigDict(str_strip_whitespace=False)  # A space is something to type.


class Cursor(_Model):
    row: int | None = Field(default=None, ge=1, le=MAX_ROWS)
    column: int | None = Field(default=None, ge=1, le=MAX_COLUMNS)
    visible: bool | None = None

    @model_validator(mode="after")
    def _is_not_empty(self) -> Self:
        if not self.model_fields_set:
            raise ValueError("give a row, a column, or visible")
        return self


class ScreenExpectation(_Model):
    text: Texts = ()
    absent: Texts = ()
    regex: Annotated[str, AfterValidator(_failable_pattern)] | None = None
    highlighted: Texts = ()
    row: int | None = None
    """Restricts the four fields above to one row. 1 is the top row, and -1 the bottom one."""
    cursor: Cursor | None = None
    exit: int | None = Field(default=None, ge=0, le=255)
    timeout: Seconds | None = None

    @model_validator(mode="before")
    @classmethod
    def _expand_bare_text(cls, given: Any) -> Any:
        return {"text": given} if isinstance(given, str | list) else given

    @model_validator(mode="after")
    def _can_fail(self) -> Self:
        if self.row is not None and not self.reads_screen:
            raise ValueError("a row goes with text, absent, regex or highlighted")
        if not self.reads_screen and self.cursor is None and self.exit is None:
            raise ValueError("give text, absent, regex, highlighted, cursor or exit")
        return self

    @property
    def reads_screen(self) -> bool:
        return bool(self.text or self.absent or self.regex or self.highlighted)


class ScenarioStep(_Model):
    keys: Annotated[tuple[Word, ...], BeforeValidator(_words), Field(min_length=1)] | None = None
    type: Word | None = None
    resize: Size | None = None
    expect: ScreenExpectation | None = None

    @model_validator(mode="after")
    def _does_one_thing(self) -> Self:
        if len(self.model_fields_set) != 1:
            raise ValueError("a step is one of keys, type, resize and expect; start each with `- `")
        return self


def _relative_path(path: str) -> str:
    if PurePosixPath(path).is_absolute() or ".." in PurePosixPath(path).parts:
        raise ValueError("give a path from the root of the repository, without ..")
    return PurePosixPath(path).as_posix()


def _without_nul(text: str) -> str:
    if b"\0" in text.encode():
        raise ValueError("a program cannot be given a NUL")
    return text


Text = Annotated[
    str, StringConstraints(strip_whitespace=True, min_length=1), AfterValidator(_without_nul)
]
RelativePath = Annotated[Text, AfterValidator(_relative_path)]
Variable = Annotated[str, StringConstraints(pattern=r"^[^=\x00]+$")]


class _Settings(_Model):
    """The settings that a file gives for all its scenarios, and that each may override."""

    size: Size = (80, 24)
    env: dict[Variable, Annotated[str, AfterValidator(_without_nul)]] = Field(default_factory=dict)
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
    steps: tuple[ScenarioStep, ...] = Field(max_length=MAX_STEPS)


class _File(_Settings):
    format: base_models.Format = 1
    command: Text | None = None
    scenarios: tuple[_Entry, ...] = Field(min_length=1)


class Scenario(_Settings):
    name: str
    command: str
    steps: tuple[ScenarioStep, ...]
    path: str
    line: int
    command_line: int
    step_lines: tuple[int, ...]


def scenario_files(checkout: Repo, patterns: Sequence[str]) -> list[str]:
    """An ignored file counts only if it is named exactly."""
    if not patterns:
        raise InputError("`scenarios` is empty", _PATHS_HINT)
    patterns = [p.removeprefix(f"{checkout.root}/").removeprefix("./") for p in patterns]
    for pattern in patterns:
        if ".." in pattern.split("/"):
            raise InputError(f"{pattern} leads out of the repository", _PATHS_HINT)
    named = {pattern for pattern in patterns if not pattern.startswith("/")}
    matched = filter(strict_matcher(patterns, _PATHS_HINT), checkout.files())
    return sorted(
        path
        for path in named.union(matched)
        if path.endswith((".yaml", ".yml")) and (checkout.root / path).is_file()
    )


def load_scenarios(root: Path, paths: Sequence[str]) -> list[Scenario]:
    distinct = dict.fromkeys(PurePosixPath(path).as_posix() for path in paths)
    return [scenario for path in distinct for scenario in _load(root, path)]


def _load(root: Path, path: str) -> list[Scenario]:
    document = yamlfile.load(_read(root, path), path)
    file = validate_yaml(document._replace(value=_as_text(document.node)), _File, _FORMAT_HINT)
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
        return readers.read_file_prefix(root / path, MAX_BYTES)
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
        except keys.KeyNameError as error:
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
