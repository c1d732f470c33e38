"""The project's settings, from `specs/meta/wfm.yaml`."""

import difflib
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Self

from pydantic import BeforeValidator, ConfigDict, Field, field_validator, model_validator

from wfm import base_models, readers, symlinks, yamlfile
from wfm.autonomy import AutonomyLevel, normalize_autonomy
from wfm.base_models import UnknownKeyError, YamlModel, validate_yaml
from wfm.errors import InputError
from wfm.paths import CONFIG_PATH, META_PATH

if TYPE_CHECKING:
    from wfm.git.repo import Repo

Command = Annotated[str, Field(min_length=1)]
Patterns = Annotated[
    tuple[str, ...],
    BeforeValidator(
        lambda v: [v] if isinstance(v, str) else v, json_schema_input_type=str | list[str]
    ),
]
Autonomy = Annotated[AutonomyLevel, BeforeValidator(normalize_autonomy)]


class Commands(YamlModel):
    """The project's commands. It may add other names, for its own workflows."""

    model_config = ConfigDict(extra="allow")
    __pydantic_extra__: dict[str, Command]

    test: Command | None = None
    lint: Command | None = None
    coverage: Command | None = None
    security: Command | None = None
    setup: Command | None = None

    @model_validator(mode="after")
    def _reject_misspellings(self) -> Self:
        for name in self.model_extra or ():
            if close := difflib.get_close_matches(name, type(self).model_fields, 1, cutoff=0.75):
                raise UnknownKeyError("key", name, f'did you mean "{close[0]}"?')
        return self


class Limits(YamlModel):
    timeout: float = Field(default=1800, gt=0)
    agent_timeout: float = Field(default=1800, gt=0)
    turns: int | None = Field(default=100, gt=0)
    cost: float | None = Field(default=None, gt=0)


class Role(YamlModel):
    agent: str | None = None
    model: str | None = None


class WorkflowSettings(YamlModel):
    """A project's overrides for one workflow."""

    autonomy: Autonomy | None = None
    inputs: dict[str, Any] = Field(default_factory=dict)
    skills: dict[str, str] = Field(default_factory=dict)


class ForgeSettings(YamlModel):
    kind: str | None = None
    url: str | None = None
    remote: str | None = None

    @field_validator("kind")
    @classmethod
    def _lowercase(cls, kind: str | None) -> str | None:
        return kind and kind.strip().lower()


class Config(YamlModel):
    format: base_models.Format = 1
    commands: Commands = Commands()
    copy_files: Patterns = Field(default=(), alias="copy")
    formatter: bool | Command | None = None
    limits: Limits = Limits()
    default_branch: str | None = None
    prove_before_stop: bool = False
    notify: Command | None = None
    agent: str | None = None
    model: str | None = None
    roles: dict[str, Role] = Field(default_factory=dict)
    forge: Annotated[
        ForgeSettings,
        BeforeValidator(
            lambda v: {"kind": v} if v is None or isinstance(v, str) else v,
            json_schema_input_type=ForgeSettings | str | None,
        ),
    ] = ForgeSettings()
    autonomy: Autonomy | None = None
    workflows: dict[str, WorkflowSettings] = Field(default_factory=dict)

    def model_for(self, agent: str) -> str | None:
        """The configured model, unless it was configured for a different agent."""
        return self.model if self.agent in (None, agent) else None

    @classmethod
    def load(cls, root: Path) -> Self:
        """The settings of the checkout at `root`, or the defaults if it has none."""
        return cls.from_document(read_settings(root))

    @classmethod
    def for_repo(cls, repo: "Repo") -> Self:
        """Like `load`, but it also finds the file if a sparse checkout leaves it out."""
        hidden = repo.read_hidden(CONFIG_PATH)
        return cls.load(repo.root) if hidden is None else cls.parse(hidden)

    @classmethod
    def parse(cls, data: bytes) -> Self:
        return cls.from_document(yamlfile.load(data, CONFIG_PATH))

    @classmethod
    def from_document(cls, document: yamlfile.Document) -> Self:
        example = 'write it like `commands: {test: "pytest -q"}`, with commands in quotes'
        return validate_yaml(document, cls, example)


def uses_wfm(root: Path) -> bool:
    return (root / CONFIG_PATH).is_file()


def read_settings(root: Path) -> yamlfile.Document:
    if not uses_wfm(root):
        for misnamed in (root / META_PATH).glob("[Ww][Ff][Mm].[Yy]*[Ll]"):
            if misnamed.is_file():
                raise InputError(f"{META_PATH}/{misnamed.name} is not read", "rename it wfm.yaml")
        return yamlfile.load(b"", CONFIG_PATH)
    file = symlinks.readable(root, CONFIG_PATH)
    return yamlfile.load(readers.read_file_prefix(file, yamlfile.MAX_BYTES), CONFIG_PATH)
