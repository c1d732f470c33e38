"""The settings that wfm acts on, in both of FABER's spellings. No other value is looked at."""

import difflib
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

from wfm.actions.release_branch import check_naming
from wfm.config import Autonomy, Patterns
from wfm.errors import InputError
from wfm.store import yamlfile
from wfm.store.yamlfile import Location, MisspeltError
from wfm.wording import nearest
from wfm.workflows.adapters.faber_toml.document import Document
from wfm.workflows.fields import Name, Names, Paths

Retries = Annotated[StrictInt, Field(ge=0, le=100)]
T = TypeVar("T")
_CONFIRMING = ("require_confirmation", "require_confirm_for")


class _Table(BaseModel):
    @model_validator(mode="before")
    @classmethod
    def _has_no_near_miss(cls, given: Any) -> Any:
        """An unknown key is one of FABER's many, unless it is nearly one that matters."""
        for key in given if isinstance(given, dict) else ():
            close = difflib.get_close_matches(key.lower(), cls.model_fields, 1, cutoff=0.75)
            if close and key not in cls.model_fields:
                raise MisspeltError("key", key, f'did you mean "{close[0]}"?')
        return given


class Safety(_Table):
    protected_paths: Paths = ()
    require_confirmation: Patterns | None = None
    require_confirm_for: Patterns | None = None


class Preset(Safety):
    autonomy: Autonomy | None = None
    max_evaluate_retries: Retries | None = None
    auto_merge: StrictBool | None = None
    auto_close_work_item: StrictBool | None = None


class Defaults(_Table):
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


class Custom(_Table):
    phases: tuple[CustomPhase, ...] = ()


class Retry(_Table):
    max_build_retries: Retries | None = None


class Level(_Table):
    level: Autonomy | None = None
    stop_at_phase: Name | None = None


class Release(_Table):
    auto_merge: StrictBool | None = None
    auto_close: StrictBool | None = None
    delete_branch: StrictBool | None = None


class Flow(_Table):
    type: Literal["standard", "custom"] | None = None
    phases: Names | None = None
    phase_sequence: Names | None = None
    skip_phases: Names = ()
    skills: dict[Name, str] = Field(default_factory=dict)
    custom: Custom = Custom()
    retry: Retry = Retry()
    autonomy: Annotated[
        Level, BeforeValidator(lambda v: {"level": v} if isinstance(v, str) else v)
    ] = Level()
    release: Release = Release()
    max_evaluate_retries: Retries | None = None
    auto_merge: StrictBool | None = None
    auto_close_work_item: StrictBool | None = None


class Merging(_Table):
    strategy: Literal["squash", "merge", "rebase"] | None = None
    delete_branch_after_merge: StrictBool | None = None


class RepoConfig(_Table):
    default_branch: str | None = None
    merge_strategy: Merging = Merging()


class WorkConfig(BaseModel):
    labels_patch: Patterns = ()
    labels_bug: Patterns = ()
    labels_feature: Patterns = ()
    labels_chore: Patterns = ()


class Systems(BaseModel):
    """Its other tables have names much like these."""

    repo_config: RepoConfig = RepoConfig()
    work_config: WorkConfig = WorkConfig()


class Notifications(BaseModel):
    post_status_cards: StrictBool | None = None


_STOCK_PRESETS = {
    "software-basic": Preset(autonomy="assist", max_evaluate_retries=2),
    "software-guarded": Preset(autonomy="guarded", max_evaluate_retries=3),
    "software-autonomous": Preset(autonomy="autonomous", max_evaluate_retries=3, auto_merge=True),
}


class Settings(_Table):
    """A setting that is stated wins over the preset's."""

    defaults: Defaults = Defaults()
    safety: Safety = Safety()
    workflow: Flow = Flow()
    systems: Systems = Systems()
    notifications: Notifications = Notifications()
    presets: dict[str, Preset] = Field(default_factory=dict)

    @classmethod
    def of(cls, file: Document) -> Self:
        _require_tables(file)
        try:
            settings = cls.model_validate(file.value)
        except ValidationError as error:
            location, problem, hint = yamlfile.complaint(error, cls)
            hint = hint or "docs/reference/faber.md describes the settings"
            raise InputError(f"{file.place(location)}: {problem}", hint) from None
        preset, naming = settings.defaults.preset, settings.defaults.branch_naming
        if preset and preset not in (known := _STOCK_PRESETS | settings.presets):
            place = file.place(["defaults", "preset"])
            raise InputError(f'{place}: no preset is "{preset}"', nearest(preset, known))
        try:
            check_naming("x" if naming is None else naming)
        except InputError as error:
            place = file.place(["defaults", "branch_naming"])
            raise InputError(f"{place}: {error.message}", error.hint) from None
        return settings

    @property
    def preset(self) -> Preset:
        return (_STOCK_PRESETS | self.presets).get(self.defaults.preset or "", Preset())

    @property
    def level(self) -> str | None:
        return self.workflow.autonomy.level or self.defaults.autonomy or self.preset.autonomy

    @property
    def inputs(self) -> dict[str, Any]:
        """Those of the workflow's that are set."""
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
        """Phases, among operations such as `tag` that wfm never performs, and where each stands."""
        places = (("safety",), ("presets", self.defaults.preset or ""))
        for table, place in zip((self.safety, self.preset), places, strict=True):
            lists = {key: getattr(table, key) for key in _CONFIRMING}
            if any(names is not None for names in lists.values()):
                return {
                    name.lower(): (*place, key, at)
                    for key, names in lists.items()
                    for at, name in enumerate(names or ())
                }
        return {}


def _require_tables(file: Document) -> None:
    """A setting whose table's header was forgotten would otherwise be one of the ignored ones."""
    for table, model in (("defaults", Defaults), ("safety", Safety), ("workflow", Flow)):
        for key in model.model_fields.keys() & file.value.keys():
            problem = f'{file.place([key])}: "{key}" is outside its table'
            raise InputError(problem, f"put it under [{table}]")


def _first(*values: T | None) -> T | None:
    return next((value for value in values if value is not None), None)
