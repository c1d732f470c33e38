"""The project's settings, from `specs/meta/wfm.yaml`."""

import difflib
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import yaml
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, model_validator

from wfm.errors import InputError
from wfm.layout import CONFIG_PATH

MAX_BYTES = 2**20

Command = Annotated[str, Field(min_length=1)]
Patterns = Annotated[tuple[str, ...], BeforeValidator(lambda v: [v] if isinstance(v, str) else v)]


class _Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, str_strip_whitespace=True)

    @model_validator(mode="before")
    @classmethod
    def _as_typed(cls, given: Any) -> Any:
        """Keys may be in any case, and a key with nothing after it is not set."""
        if not isinstance(given, dict):
            return given
        return {str(key).lower(): value for key, value in given.items() if value is not None}


class Commands(_Section):
    test: Command | None = None
    lint: Command | None = None
    coverage: Command | None = None
    setup: Command | None = None


class Limits(_Section):
    timeout: float = Field(default=1800, gt=0)


class Config(_Section):
    format: Literal[1] = 1
    commands: Commands = Commands()
    copy_files: Patterns = Field(default=(), alias="copy")
    limits: Limits = Limits()
    default_branch: str | None = None
    agent: str | None = None
    forge: str | None = None

    @classmethod
    def load(cls, root: Path) -> Self:
        """The settings of the checkout at `root`, or the defaults if it has none."""
        if not uses_wfm(root):
            return cls()
        with (root / CONFIG_PATH).open("rb") as file:
            return cls.parse(file.read(MAX_BYTES + 1))

    @classmethod
    def parse(cls, data: bytes) -> Self:
        document = _parse(data)
        try:
            return cls.model_validate({} if document is None else document)
        except ValidationError as error:
            raise _explain(error, yaml.compose(data, yaml.SafeLoader)) from None


def uses_wfm(root: Path) -> bool:
    return (root / CONFIG_PATH).is_file()


def _parse(data: bytes) -> Any:
    if len(data) > MAX_BYTES:
        raise InputError(f"{CONFIG_PATH}: larger than 1 MiB", "is this the right file?")
    try:
        return yaml.load(data, _Loader)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise InputError(
            f"{CONFIG_PATH}:{line}: {error.problem}",
            "indent with spaces, give each key once, and quote a command that holds ': '",
        ) from None
    except (yaml.YAMLError, ValueError) as error:
        raise InputError(f"{CONFIG_PATH}: {error}", "save it as YAML in UTF-8") from None
    except RecursionError:
        raise InputError(f"{CONFIG_PATH}: nested too deeply", "is this the right file?") from None


class _Loader(yaml.SafeLoader):
    """Refuses a repeated key, of which PyYAML would silently keep the last."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        seen = set()
        for key, _ in node.value:
            name = key.value.lower() if isinstance(key, yaml.ScalarNode) else None
            if name in seen or name == "<<":
                problem = "merge keys are not read" if name == "<<" else f'"{name}" is given twice'
                raise yaml.MarkedYAMLError(problem=problem, problem_mark=key.start_mark)
            seen.add(name)
        return super().construct_mapping(node, deep)


def _explain(error: ValidationError, document: yaml.Node | None) -> InputError:
    problem = error.errors(include_input=False)[0]
    keys = [str(key) for key in problem["loc"]]
    place = f"{CONFIG_PATH}:{_line_of(keys, document) if document else 1}"
    if keys == ["format"]:
        return InputError(f"{place}: this wfm reads format 1 only", "upgrade wfm")
    if problem["type"] == "extra_forbidden":
        section: Any = getattr(Config(), keys[0]) if len(keys) > 1 else Config()
        known = [field.alias or name for name, field in type(section).model_fields.items()]
        close = difflib.get_close_matches(keys[-1], known, n=1)
        hint = f'did you mean "{close[0]}"?' if close else f"known keys: {', '.join(known)}"
        return InputError(f'{place}: unknown key "{keys[-1]}"', hint)
    what = "expected keys and values" if problem["type"] == "model_type" else problem["msg"]
    return InputError(
        ": ".join(filter(None, [place, ".".join(keys), what])),
        'write it like `commands: {test: "pytest -q"}`, with commands in quotes',
    )


def _line_of(keys: list[str], node: yaml.Node) -> int:
    line = node.start_mark.line
    for name in keys:
        for key, value in node.value if isinstance(node, yaml.MappingNode) else ():
            if str(key.value).lower() == name:
                line, node = key.start_mark.line, value
                break
    return int(line) + 1
