"""Reads `.faber.config.toml`: the settings that wfm acts on, in both of FABER's spellings.

No other value is looked at.
"""

import difflib
import re
import tomllib
from collections.abc import Collection
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any, Literal, Self, TypeVar

from pydantic import (
    BaseModel,
    BeforeValidator,
    Field,
    StrictBool,
    StrictInt,
    ValidationError,
    model_validator,
)

from wfm import base_models, readers, symlinks
from wfm.base_models import UnknownKeyError
from wfm.config import Autonomy, Patterns
from wfm.engine.actions.release import check_naming
from wfm.errors import InputError
from wfm.text import did_you_mean
from wfm.workflows import load, plugins
from wfm.workflows.load import Prompt, read_text
from wfm.workflows.model import MAX_DELAY_SECONDS, Name, Names, Paths
from wfm.workflows.templates import literal
from wfm.yamlfile import Location

NAME = ".faber.config.toml"

_Retries = Annotated[StrictInt, Field(ge=0, le=100)]
T = TypeVar("T")
_CONFIRMATION_KEYS = ("require_confirmation", "require_confirm_for")
_BUILT_IN_SKILL = re.compile(r"(?:fractary-)?faber:([\w-]+)")
_SKILLS_FOLDER = ".faber/skills"


@dataclass(frozen=True)
class TomlFile:
    text: str
    value: dict[str, Any]

    def place(self, location: Location) -> str:
        """Name the file and the key, or the nearest key around it that the file has."""
        key = ""
        value: Any = self.value
        for part in location:
            if part not in _keys(value):
                break
            value = value[part]
            key += f"[{part}]" if isinstance(part, int) else f".{part}"
        return f"{NAME}: {key.removeprefix('.')}" if key else NAME


class _Table(BaseModel):
    @model_validator(mode="before")
    @classmethod
    def _has_no_near_miss(cls, given: Any) -> Any:
        """Ignore unknown keys, of which FABER has many, unless they look like a misspelling."""
        for key in given if isinstance(given, dict) else ():
            close = difflib.get_close_matches(key.lower(), cls.model_fields, 1, cutoff=0.75)
            if close and key not in cls.model_fields:
                raise UnknownKeyError("key", key, f'did you mean "{close[0]}"?')
        return given


class _Safety(_Table):
    protected_paths: Paths = ()
    require_confirmation: Patterns | None = None
    require_confirm_for: Patterns | None = None


class _Preset(_Safety):
    autonomy: Autonomy | None = None
    max_evaluate_retries: _Retries | None = None
    auto_merge: StrictBool | None = None
    auto_close_work_item: StrictBool | None = None


class _Defaults(_Table):
    autonomy: Autonomy | None = None
    preset: str | None = None
    branch_naming: str | None = None


class CustomPhase(_Table):
    name: Name
    skill: str | None = None
    gate: Literal["approval"] | None = None
    condition: str | None = None
    parallel_group: Name | None = None
    depends_on: Names | None = None


class _Custom(_Table):
    phases: tuple[CustomPhase, ...] = ()


class _Retry(_Table):
    max_build_retries: _Retries | None = None
    retry_delay_seconds: Annotated[float, Field(strict=True, ge=0, le=MAX_DELAY_SECONDS)] | None = (
        None
    )


class _Level(_Table):
    level: Autonomy | None = None
    stop_at_phase: Name | None = None


class _Release(_Table):
    auto_merge: StrictBool | None = None
    auto_close: StrictBool | None = None
    delete_branch: StrictBool | None = None


class WorkflowTable(_Table):
    type: Literal["standard", "custom"] | None = None
    phases: Names | None = None
    phase_sequence: Names | None = None
    skip_phases: Names = ()
    skills: dict[Name, str] = Field(default_factory=dict)
    custom: _Custom = _Custom()
    retry: _Retry = _Retry()
    autonomy: Annotated[
        _Level, BeforeValidator(lambda v: {"level": v} if isinstance(v, str) else v)
    ] = _Level()
    release: _Release = _Release()
    max_evaluate_retries: _Retries | None = None
    auto_merge: StrictBool | None = None
    auto_close_work_item: StrictBool | None = None


class _Merging(_Table):
    strategy: Literal["squash", "merge", "rebase"] | None = None
    delete_branch_after_merge: StrictBool | None = None


class _RepoConfig(_Table):
    default_branch: str | None = None
    merge_strategy: _Merging = _Merging()


class _WorkConfig(BaseModel):
    labels_patch: Patterns = ()
    labels_bug: Patterns = ()
    labels_feature: Patterns = ()
    labels_chore: Patterns = ()


class _Systems(BaseModel):
    """Not a `_Table`, as FABER's other tables here would be taken for misspellings."""

    repo_config: _RepoConfig = _RepoConfig()
    work_config: _WorkConfig = _WorkConfig()


class _Notifications(BaseModel):
    post_status_cards: StrictBool | None = None


_BUILT_IN_PRESETS = {
    "software-basic": _Preset(autonomy="assist", max_evaluate_retries=2),
    "software-guarded": _Preset(autonomy="guarded", max_evaluate_retries=3),
    "software-autonomous": _Preset(autonomy="autonomous", max_evaluate_retries=3, auto_merge=True),
}


class FaberSettings(_Table):
    """A setting that is stated wins over the preset's."""

    defaults: _Defaults = _Defaults()
    safety: _Safety = _Safety()
    workflow: WorkflowTable = WorkflowTable()
    systems: _Systems = _Systems()
    notifications: _Notifications = _Notifications()
    presets: dict[str, _Preset] = Field(default_factory=dict)

    @classmethod
    def from_file(cls, file: TomlFile) -> Self:
        _require_tables(file)
        try:
            settings = cls.model_validate(file.value)
        except ValidationError as error:
            location, problem, hint = base_models.first_problem(error, cls)
            hint = hint or "docs/reference/faber.md describes the settings"
            raise InputError(f"{file.place(location)}: {problem}", hint) from None
        preset, naming = settings.defaults.preset, settings.defaults.branch_naming
        if preset and preset not in (known := _BUILT_IN_PRESETS | settings.presets):
            place = file.place(["defaults", "preset"])
            raise InputError(f'{place}: unknown preset "{preset}"', did_you_mean(preset, known))
        try:
            check_naming("x" if naming is None else naming)
        except InputError as error:
            place = file.place(["defaults", "branch_naming"])
            raise InputError(f"{place}: {error.message}", error.hint) from None
        return settings

    @property
    def preset(self) -> _Preset:
        return (_BUILT_IN_PRESETS | self.presets).get(self.defaults.preset or "", _Preset())

    @property
    def level(self) -> str | None:
        return self.workflow.autonomy.level or self.defaults.autonomy or self.preset.autonomy

    @property
    def inputs(self) -> dict[str, Any]:
        """The workflow's inputs that the file sets."""
        flow, preset, repo = self.workflow, self.preset, self.systems.repo_config
        release, merging = flow.release, repo.merge_strategy
        labels = [
            f"{label}={key.removeprefix('labels_')}"
            for key, names in self.systems.work_config
            for label in names
        ]
        given = {
            "max_retries": _first(
                flow.retry.max_build_retries, flow.max_evaluate_retries, preset.max_evaluate_retries
            ),
            "retry_delay_seconds": flow.retry.retry_delay_seconds,
            "branch_naming": self.defaults.branch_naming,
            "auto_merge": _first(release.auto_merge, flow.auto_merge, preset.auto_merge),
            "auto_close": _first(
                release.auto_close, flow.auto_close_work_item, preset.auto_close_work_item
            ),
            "delete_branch": _first(release.delete_branch, merging.delete_branch_after_merge),
            "merge_method": merging.strategy,
            "target_branch": repo.default_branch,
            "post_status": self.notifications.post_status_cards,
            "labels": labels or None,
        }
        return {name: value for name, value in given.items() if value is not None}

    @property
    def protected(self) -> list[str]:
        return list(dict.fromkeys([*self.safety.protected_paths, *self.preset.protected_paths]))

    @property
    def confirmed(self) -> dict[str, Location]:
        """What needs confirmation, by location: phases, and operations that wfm never does."""
        places = (("safety",), ("presets", self.defaults.preset or ""))
        for table, place in zip((self.safety, self.preset), places, strict=True):
            lists = {key: getattr(table, key) for key in _CONFIRMATION_KEYS}
            if any(names is not None for names in lists.values()):
                return {
                    name.lower(): (*place, key, at)
                    for key, names in lists.items()
                    for at, name in enumerate(names or ())
                }
        return {}


def read(root: Path) -> TomlFile:
    text = read_text(symlinks.readable(root, NAME), NAME)
    readers.check_toml_depth(text, NAME)
    try:
        return TomlFile(text, tomllib.loads(text))
    except tomllib.TOMLDecodeError as error:
        problem, _, where = str(error).rpartition(" (at ")
        line = (
            int(found[1]) if (found := re.match(r"line (\d+)", where)) else len(text.splitlines())
        )
        hint = "put text in quotes, close each bracket, and give each key and table once"
        raise InputError(f"{NAME}:{line}: this is not TOML: {problem}", hint) from None
    except (RecursionError, ValueError):
        raise InputError(
            f"{NAME}:1: nested too deeply, or a number is too long", "is this the right file?"
        ) from None


def built_in_phase(reference: str, phase: str) -> str | None:
    """The built-in phase that `reference` names, if it names one."""
    named = _BUILT_IN_SKILL.fullmatch(reference)
    return named[1] if named else phase if reference == "basic" else None


def load_skill(root: Path, reference: str, phase: str, place: str) -> Prompt:
    """Load a FABER skill as literal text, since it is not a template, after the work item."""
    skill = load.find_skill(root, _resolve_skill(root, reference, phase, place), place)
    if not skill.text.strip():
        raise InputError(f'{place}: the skill "{reference}" is empty', f"write it in {skill.path}")
    text = literal(f"Follow this skill, from {skill.path}:\n\n{skill.text.strip()}")
    return replace(skill, text=f"Work item:\n{{{{ work_item }}}}\n\n{text}")


def _require_tables(file: TomlFile) -> None:
    """Reject a setting whose table header is missing, which would otherwise be ignored."""
    for table, model in (("defaults", _Defaults), ("safety", _Safety), ("workflow", WorkflowTable)):
        for key in model.model_fields.keys() & file.value.keys():
            problem = f'{file.place([key])}: "{key}" is outside its table'
            raise InputError(problem, f"put it under [{table}]")


def _keys(value: Any) -> Collection[str | int]:
    return range(len(value)) if isinstance(value, list) else value if type(value) is dict else ()


def _first(*values: T | None) -> T | None:
    return next((value for value in values if value is not None), None)


def _resolve_skill(root: Path, reference: str, phase: str, place: str) -> str:
    plugin, colon, name = reference.partition(":")
    if colon and plugin not in plugins.installed():
        # `myproject:research` is how a project names a skill of its own.
        local = f"{_SKILLS_FOLDER}/{name}"
        return local if (root / local / "SKILL.md").is_file() else reference
    if not re.fullmatch(r"[\w-]{1,64}", reference):
        return reference
    if (root / (variant := f"{_SKILLS_FOLDER}/{phase}/workflow/{reference}.md")).is_file():
        return variant
    if (domain := f"fractary-faber-{reference}") in plugins.installed():
        return f"{domain}:{phase}"
    raise InputError(f'{place}: no skill "{reference}"', f'write {variant}, or say "basic"')
