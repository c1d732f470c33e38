"""The front matter of a workflow file. The descriptions become the published JSON Schema."""

import graphlib
import json
import re
from collections.abc import Iterable
from functools import cached_property
from typing import Annotated, Any, Literal, Self

from pydantic import AliasChoices, BeforeValidator, Field, model_validator

from wfm.autonomy import DEFAULT_AUTONOMY
from wfm.base_models import Format, UnknownKeyError, YamlModel
from wfm.config import Autonomy, Patterns
from wfm.text import did_you_mean

_MAX_PHASES = 200
MAX_DELAY_SECONDS = 3600
GATE_KINDS = (
    *("schema", "condition", "file", "unchanged", "protected", "changes"),
    *("fails", "passes", "prove", "tested", "coverage", "approval"),
)
"""In the order in which they are checked: cheapest first."""

# The kinds of gate that each option is for.
_OPTIONS = {
    "except": {"unchanged", "protected"},
    "tests": {"fails"},
    "allow_failing": {"passes"},
    "into": set(GATE_KINDS) - {"approval", "protected", "fails"},
    **{option: {"coverage"} for option in ("command", "report", "of")},
}


def _as_text(value: Any) -> Any:
    """YAML reads `true` and `1.0` as a boolean and a number, where text is meant."""
    return str(value).lower() if isinstance(value, bool | int | float) else value


def _as_expression(value: Any) -> Any:
    if isinstance(value, list):
        return json.dumps(value)
    if isinstance(value, str) and re.fullmatch(r"[\d.]+ ?%", value):
        return value.rstrip("% ")
    braced = re.fullmatch(r"\s*\{\{(.*)\}\}\s*", value, re.S) if isinstance(value, str) else None
    return braced[1] if braced else _as_text(value)


def _as_paths(value: Any) -> Any:
    """Split `a, b` and reject braces, since a pattern that matches nothing protects nothing."""
    given = [value] if isinstance(value, str) else value
    if not isinstance(given, list | tuple) or not all(isinstance(path, str) for path in given):
        return given
    paths = [path for text in given for path in ([text] if "{{" in text else text.split(", "))]
    if braced := [path for path in paths if re.search(r"(?<!\{)\{[^{}%]*,[^{}]*\}", path)]:
        raise ValueError(f"braces are not expanded, so list each path of {braced[0]}")
    return paths


def _lowercase(value: Any) -> Any:
    return value.strip().lower() if isinstance(value, str) else value


Scalar = str | bool | float
Template = Annotated[
    str, Field(min_length=1), BeforeValidator(_as_text, json_schema_input_type=Scalar)
]
Expression = Annotated[
    str, Field(min_length=1), BeforeValidator(_as_expression, json_schema_input_type=Scalar)
]
Name = Annotated[str, Field(pattern=r"^\w[\w-]{0,63}$"), BeforeValidator(_lowercase)]
Names = Annotated[
    tuple[Name, ...],
    BeforeValidator(
        lambda v: [v] if isinstance(v, str) else v, json_schema_input_type=str | list[str]
    ),
]
Paths = Annotated[
    tuple[str, ...], BeforeValidator(_as_paths, json_schema_input_type=str | list[str])
]
AnyCase = BeforeValidator(_lowercase)


def _optional(description: str, **options: Any) -> Any:
    return Field(default=None, description=description, **options)


class Gate(YamlModel):
    """A condition that wfm checks before a phase may pass."""

    passes: Template | None = _optional("This command succeeds.")
    fails: Template | None = _optional("A new test fails under this command.")
    prove: Literal[True] | Template | None = _optional(
        "Tests show that the run's change does what the request, or this text, asks for."
    )
    tested: Expression | None = _optional("Each of these requirements names a test that passes.")
    changes: Paths | None = _optional("The run has made, changed or deleted each of these files.")
    file: Paths | None = _optional("These files exist.")
    unchanged: Literal[True] | Paths | None = _optional(
        "The phase changes none of these paths; `true` means none at all."
    )
    protected: Paths | None = _optional("From this phase on, these paths do not change.")
    json_schema: dict[str, Any] | str | None = _optional(
        "The answer fits this JSON Schema, given inline or as a file.", alias="schema"
    )
    coverage: Expression | None = _optional("Line coverage reaches this percentage.")
    condition: Expression | None = _optional("This expression is true.")
    approval: bool | Literal["always"] | None = _optional(
        "A person approves. An autonomous run waives it, unless it is `always`."
    )

    when: Expression | None = _optional("The gate applies only if this is true.")
    why: Template | None = _optional("What to tell the agent if the gate refuses.")
    into: Name | None = _optional("Store the result in this variable instead of refusing.")
    exceptions: Paths = Field(default=(), alias="except", description="Paths that may change.")
    tests: Paths = Field(default=(), description="The test files, if their names are unusual.")
    allow_failing: bool = Field(
        default=False, description="Tests that failed before the run began do not count."
    )
    command: Template | None = _optional(
        "A command that writes a coverage report. Default: commands.coverage, or else the tests."
    )
    report: Template | None = _optional("The Cobertura or lcov file that the command writes.")
    of: Template | None = _optional("`changes` for the run's lines (the default), or `project`.")

    @property
    def kind(self) -> str:
        return next(kind for kind in GATE_KINDS if self.stated(kind) is not None)

    def stated(self, kind: str) -> Any:
        """The value under a kind's key, which is `None` unless the gate is of that kind."""
        return getattr(self, "json_schema" if kind == "schema" else kind)

    @model_validator(mode="before")
    @classmethod
    def _is_one_gate(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            raise ValueError("a gate is a key with a value, such as `approval: true`")
        keys = [str(key).lower() for key in given]
        for key in keys:
            if key not in (known := [*GATE_KINDS, *_OPTIONS, "when", "why"]):
                hint = f"{did_you_mean(key, known)} `wfm explain gates` lists them all"
                raise UnknownKeyError("gate", key, hint)
        kinds = [key for key in keys if key in GATE_KINDS]
        if len(kinds) != 1:
            found = " and ".join(kinds) or "none"
            raise ValueError(f"each `-` begins one gate, and this one has {found}")
        if (
            list(given.values())[keys.index(kinds[0])] in (None, [], "")
            or given.get("prove") is False
        ):
            raise ValueError(f"`{kinds[0]}` has no value")
        for key in keys:
            if kinds[0] not in _OPTIONS.get(key, kinds):
                raise ValueError(f"`{key}` is not an option of `{kinds[0]}`")
        return given


class Jump(YamlModel):
    """Where the run goes after a phase has passed, if not to the next."""

    when: Expression | None = _optional("Jump only if this is true.")
    goto: Name | None = _optional("A phase or a parallel group.")
    end: Annotated[Literal["completed", "failed"], AnyCase] | None = _optional("End the run.")
    max: Expression | None = _optional("How often a jump back may be taken in one run.")
    delay_seconds: Expression | None = _optional("How long to wait before a jump back.")
    exhausted: Annotated[Literal["fail", "continue"], AnyCase] = Field(
        default="fail", description="What happens once `max` is reached."
    )
    why: Template | None = _optional("The reason, shown to the agent and recorded.")

    @model_validator(mode="after")
    def _has_one_target(self) -> Self:
        if bool(self.goto) == bool(self.end):
            raise ValueError("a jump needs either `goto` or `end`")
        return self


class Rounds(YamlModel):
    """Planned repetition of the phases from `from` to this one."""

    start: Name | None = _optional("The first phase of a round. Default: this one.", alias="from")
    until: Expression | None = _optional("Stop early if this is true.")
    max: Expression | None = _optional("The maximum number of rounds.")


class Phase(YamlModel):
    id: Name
    role: Name | None = _optional("The role of the agent that does the phase.")
    when: Expression | None = _optional(
        "Skip the phase unless this is true.", validation_alias=AliasChoices("when", "condition")
    )
    depends_on: Names | None = _optional("Phases or groups to wait for. Default: the step before.")
    parallel_group: Name | None = _optional("Adjacent phases in a group are open at once.")
    attempts: Expression = Field(default="10", description="How many refusals fail the run.")
    tokens: int | None = _optional("The phase's token budget.", gt=0)
    access: Annotated[Literal["read", "write"], AnyCase] | None = _optional(
        "What an agent that wfm starts may do. By default its gates and the kind decide."
    )
    web: bool = Field(default=False, description="It is research: `wfm run --web` applies here.")

    prompt: str | None = _optional("The prompt, instead of a `## id` section.")
    run: Template | None = _optional("A shell command that does the phase.")
    action: Name | None = _optional("A built-in action that does the phase.")
    workflow: Name | None = _optional("Another workflow that does the phase.")
    ask: Template | None = _optional("A question for a person to answer.")
    arguments: dict[str, Any] = Field(
        default_factory=dict, alias="with", description="Inputs of the action or the workflow."
    )
    may_fail: bool = Field(default=False, description="Continue if the other workflow fails.")
    follows: Names | None = _optional("Earlier `workflow` phases whose results it receives.")
    each: Expression | None = _optional("Do the phase once for each `item` of this list.")

    announce: Template | None = _optional("A message to show and record when the phase begins.")
    sees: Patterns | None = _optional("Variables to show. Default: the answers of the step before.")
    output: dict[str, Any] | None = _optional("The fields of the answer, with their types.")
    gates: tuple[Gate, ...] = ()
    release: bool = Field(default=False, description="The phase publishes the work.")
    confirm: Expression | None = _optional("A person approves first. Default: if it is a release.")
    on_reject: Name | None = _optional(
        "Where a rejection returns to. Default: the nearest agent phase."
    )
    then: tuple[Jump, ...] = Field(
        default=(), description="Jumps. The first that applies is taken."
    )
    rounds: Rounds | None = None

    @property
    def performer(self) -> Literal["agent", "run", "action", "workflow", "ask"]:
        """Who or what does the phase."""
        performers: list[Any] = [
            d for d in ("run", "action", "workflow", "ask") if getattr(self, d)
        ]
        return performers[0] if performers else "agent"

    @model_validator(mode="after")
    def _has_one_handler(self) -> Self:
        performers = [d for d in ("prompt", "run", "action", "workflow", "ask") if getattr(self, d)]
        if len(performers) > 1:
            raise ValueError(f"a phase cannot have both `{performers[0]}` and `{performers[1]}`")
        if self.arguments and self.performer not in ("action", "workflow"):
            raise ValueError("`with` belongs to an `action` or a `workflow`")
        if self.may_fail and self.performer != "workflow":
            raise ValueError("`may_fail` belongs to a `workflow`; a gate has `into`")
        if self.follows is not None and (self.performer != "workflow" or self.each):
            raise ValueError("`follows` belongs to a `workflow` that has no `each`")
        if self.output and self.performer in ("action", "ask"):
            raise ValueError(f"the output of `{self.performer}` is fixed")
        if any(gate.tested for gate in self.gates) and not any(gate.prove for gate in self.gates):
            raise ValueError("`tested` needs a `prove` gate in the same phase")
        return self


class Input(YamlModel):
    """A setting of a run, given with `--set NAME=VALUE`. A bare value is its default."""

    default: bool | int | float | str | list[Any] = ""
    choices: Patterns = ()
    about: str = ""


def _as_input(value: Any) -> Any:
    setting = value if isinstance(value, dict | Input) else {"default": value}
    if isinstance(setting, dict) and "choices" not in setting:
        word = str(setting.get("default")).lower()
        if word in ("yes", "no", "on", "off"):
            return setting | {"default": word in ("yes", "on")}
    return setting


_InputOrDefault = Annotated[
    Input, BeforeValidator(_as_input, json_schema_input_type=Input | Scalar | list[Any])
]


class RunEstimate(YamlModel):
    """The length of a typical run."""

    rounds: int = Field(default=1, gt=0)
    minutes: float | None = Field(default=None, gt=0)

    def describe(self) -> str:
        usual = [f"{self.rounds} rounds"] if self.rounds > 1 else []
        usual += [f"{self.minutes:g} minutes"] if self.minutes else []
        return f"usually {' and '.join(usual)}" if usual else ""


class Budget(YamlModel):
    tokens: int | None = _optional("Tokens of prompts and answers in one context.", gt=0)
    minutes: float | None = _optional("Minutes of work, not counting waits for a person.", gt=0)


class Requirement(YamlModel):
    condition: Expression
    why: Template = Field(description="What to do if the condition is false.")


class FindingRules(YamlModel):
    prefix: str | None = _optional("The prefix of the findings' ids.", pattern=r"^[A-Z]{1,10}$")
    categories: dict[str, str] = Field(
        default_factory=dict, description="Each category that is allowed, with its usual severity."
    )
    verify: Template | None = _optional("The `verify_command` of a fix that states none.")


class Workflow(YamlModel):
    format: Format = 1
    name: Name
    version: Template = "1.0.0"
    kind: Annotated[Literal["implementation", "analysis", "advisory"], AnyCase] = "implementation"
    summary: str = ""
    examples: Patterns = Field(default=(), description="Example requests, for routing.")
    expects: RunEstimate = RunEstimate()
    limits: Budget = Budget()
    autonomy: Autonomy = DEFAULT_AUTONOMY
    adapter: Name | None = _optional("Reads another tool's settings into this workflow.")
    contract: Template | None = _optional("The contract version that it was written for.")
    deprecated: str | None = _optional("Why it should no longer be used. Routing skips it.")

    inputs: dict[Name, _InputOrDefault] = Field(default_factory=dict)
    let: dict[Name, Expression] = Field(default_factory=dict, description="Computed variables.")
    requires: tuple[Requirement, ...] = Field(default=(), description="Conditions to start a run.")
    roles: dict[Name, str] = Field(default_factory=dict, description="Each role's instructions.")
    protected: Paths = Field(default=(), description="Paths that no phase may change.")
    findings: FindingRules = FindingRules()
    handoffs: dict[Name, dict[Name, Expression]] = Field(
        default_factory=dict, description="For each workflow that may follow, what it receives."
    )
    report: Patterns = Field(default=(), description="Variables to show when the run ends.")
    phases: tuple[Phase, ...] = Field(min_length=1, max_length=_MAX_PHASES)

    def phase(self, id: str) -> Phase:
        return next(phase for phase in self.phases if phase.id == id)

    @property
    def changes_files(self) -> bool:
        """Whether it is meant to change files. For an analysis, its gates and calls decide."""
        return self.kind == "implementation" or any(
            phase.workflow
            or phase.access == "write"
            or any(
                gate.file or gate.exceptions or isinstance(gate.unchanged, tuple)
                for gate in phase.gates
            )
            for phase in self.phases
        )

    def pinned(self) -> dict[str, Any]:
        """What a run needs of the workflow, in a form that `model_validate` reads back."""
        return self.model_dump(
            mode="json", by_alias=True, exclude_defaults=True, exclude={"examples", "adapter"}
        )


class Graph:
    """The dependencies between a workflow's phases."""

    def __init__(self, workflow: Workflow) -> None:
        self._phases = workflow.phases
        self.needs: dict[str, list[str]] = {}
        """For each phase, those that it waits for directly."""
        before: list[str] = []
        step: list[Phase] = []
        for phase in workflow.phases:
            if step and not (
                phase.parallel_group and phase.parallel_group == step[0].parallel_group
            ):
                before, step = [member.id for member in step], []
            step.append(phase)
            named = phase.depends_on
            self.needs[phase.id] = before if named is None else self.members(*named)

    def members(self, *names: str) -> list[str]:
        """The phases that these names of phases or groups stand for."""
        return [p.id for p in self._phases if p.id in names or p.parallel_group in names]

    @cached_property
    def order(self) -> list[str]:
        """The phases in topological order. Raises `graphlib.CycleError`."""
        return list(graphlib.TopologicalSorter(self.needs).static_order())

    @cached_property
    def ancestors(self) -> dict[str, set[str]]:
        found: dict[str, set[str]] = {}
        for id in self.order:
            found[id] = {*self.needs[id]}.union(*(found[need] for need in self.needs[id]))
        return found

    def with_descendants(self, ids: Iterable[str]) -> list[str]:
        """These phases, and all that wait for them."""
        start = set(ids)
        return [p.id for p in self._phases if p.id in start or self.ancestors[p.id] & start]

    def after(self, id: str) -> list[str]:
        return [other for other in self.with_descendants([id]) if other != id]

    def leads_back(self, source: str, target: str) -> bool:
        return source in self.with_descendants(self.members(target))

    def between(self, source: str, target: str) -> list[str]:
        """The phases that a jump forward skips."""
        needed = set[str]().union(*(self.ancestors[id] for id in self.members(target)))
        return [id for id in self.with_descendants([source]) if id in needed and id != source]

    def loop(self, source: str, target: str) -> list[str]:
        """The phases that a jump back repeats on the way to `source`."""
        inside = self.ancestors[source] | {source}
        return [id for id in self.with_descendants(self.members(target)) if id in inside]


def next_minor_version(version: str) -> str:
    """Increment the minor part of a version, which is free text."""
    if not (found := re.match(r"(\D*\d+)(?:\.(\d+)((?:\.\d+)*))?", version)):
        return f"{version}.1"
    return f"{found[1]}.{int(found[2] or 0) + 1}{'.0' * (found[3] or '').count('.')}"


def version_order(version: str) -> tuple[int, ...]:
    numbers = [int(number) for number in re.findall(r"\d{1,18}", version.partition("+")[0])]
    return (*numbers, *[0] * (4 - len(numbers)))
