"""The variables that a phase's templates and expressions see, and a workflow's typed inputs."""

import contextlib
import re
from collections.abc import Callable, Iterator, Mapping
from typing import Annotated, Any

from pydantic import Field, TypeAdapter, ValidationError

from wfm.engine.findings import Entry, convergence
from wfm.engine.state.model import RunState
from wfm.errors import InputError
from wfm.paths import SESSIONS_PATH
from wfm.text import did_you_mean
from wfm.workflows import templates
from wfm.workflows.model import Input, Phase, Workflow
from wfm.workflows.output_schema import LEDGERS
from wfm.workflows.templates import TemplateError, as_text
from wfm.workflows.variables import phase_variables

OUTPUT_OMITTED = "output withheld"
"""The stored key that marks a `run:` phase's answer whose output the log has only in part."""
_FINDING_COLUMNS = ("id", "state", "severity", "category", "file_path", "line_start", "title")
_GAP_COLUMNS = ("id", "state", "severity", "title", "note")
_IN_FULL = (*_FINDING_COLUMNS, "confidence", "description", "current_code", "suggested_fix", "note")


class Scope:
    """Evaluates a phase's expressions and templates against the run's state."""

    def __init__(
        self, state: RunState, phase: Phase | None = None, answer: Mapping[str, Any] | None = None
    ) -> None:
        """`answer` is the one being checked. It is visible here as if it had passed."""
        self._where = state.workflow.name + (f", phase {phase.id}" if phase else "")
        self.variables = _variables(state, state.values, phase, answer)
        exact = _without_omitted_output(state.values)
        self._exact = _variables(state, exact, phase, answer) if exact else self.variables
        """For decisions and commands, which must fail on omitted output. A prompt may show a
        note.
        """

    def value(self, expression: str) -> Any:
        with self._explain_errors(expression):
            return templates.evaluate(expression, self._exact)

    def holds(self, expression: str | None) -> bool:
        return expression is None or bool(self.value(expression))

    def number(self, expression: str) -> float:
        with self._explain_errors(expression):
            if not isinstance(value := self.value(expression), int | float):
                raise TemplateError(f"it is {value!r}, and a number is needed")
            return value

    def items(self, expression: str) -> list[Any]:
        with self._explain_errors(expression):
            if not isinstance(value := self.value(expression), list):
                raise TemplateError(f"it is {value!r}, and a list is needed")
            return value

    def text(self, template: str | None) -> str:
        with self._explain_errors(template or ""):
            return templates.render(template or "", self.variables).strip()

    def resolve(self, value: Any) -> Any:
        with self._explain_errors(str(value)):
            return templates.resolve(value, self._exact)

    def paths(self, templates: tuple[str, ...]) -> list[str]:
        values = (self.resolve(template) for template in templates)
        flat = (item for v in values for item in (v if isinstance(v, list) else [v]))
        return [str(path).removeprefix("./") for path in flat if path]

    def command(self, template: str) -> templates.ShellCommand:
        with self._explain_errors(template):
            return templates.render_command(template, self._exact)

    @contextlib.contextmanager
    def _explain_errors(self, source: str) -> Iterator[None]:
        try:
            yield
        except TemplateError as error:
            raise InputError(
                f"{self._where}: `{source.strip().splitlines()[0][:80]}` failed: {error}",
                "a person can `wfm skip` the phase, `wfm retry --phase ID` an earlier one, or "
                "`wfm abort` and fix the workflow",
            ) from None


def strings_in(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, list | dict):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from strings_in(inner)


def map_strings(value: Any, change: Callable[[str], str]) -> Any:
    """Apply `change` to every string. Tuples become lists and keys strings, as in JSON."""
    if isinstance(value, str):
        return change(str(value))
    if isinstance(value, list | tuple):
        return [map_strings(item, change) for item in value]
    if isinstance(value, dict):
        return {str(key): map_strings(item, change) for key, item in value.items()}
    return value


def _round_number(state: RunState, phase: Phase | None) -> int:
    """The round number of the nearest loop around `phase`, or else of the whole run."""
    for last in state.workflow.phases if phase else ():
        body = state.graph.loop(last.id, last.rounds.start or last.id) if last.rounds else []
        if phase and phase.id in body:
            return 1 + state.jumps[f"{last.id}/rounds"]
    return 1 + len(state.rounds)


def parse_inputs(workflow: Workflow, given: Mapping[str, Any], source: str) -> dict[str, Any]:
    """Convert each value to the type of its input's default. `source` is shown in errors."""
    values = {}
    for typed, value in given.items():
        name = typed.strip().lower().replace("-", "_")
        if name not in workflow.inputs:
            hint = did_you_mean(name, workflow.inputs)
            raise InputError(f'{source}: {workflow.name} has no input "{typed}"', hint)
        values[name] = _convert_input(value, workflow.inputs[name], f"{source}: {name}")
    return values


class _Commands(dict[str, str]):
    """A command that is not configured is empty, so that `when: commands.lint` can ask."""

    def __missing__(self, name: str) -> str:
        return ""


def _without_omitted_output(
    values: Mapping[str, dict[str, Any]],
) -> dict[str, dict[str, Any]] | None:
    """Make omitted outputs fail when read. Returns `None` if there are none."""
    unknown = {
        id: own
        | {"output": templates.undefined(f"the output of {id} stayed on the machine that ran it")}
        for id, own in values.items()
        if OUTPUT_OMITTED in own
    }
    return {**values, **unknown} if unknown else None


def _variables(
    state: RunState,
    answers: Mapping[str, dict[str, Any]],
    phase: Phase | None,
    answer: Mapping[str, Any] | None,
) -> dict[str, Any]:
    workflow, config = state.workflow, state.config
    given, ledger = dict(answers), state.ledger
    if phase and answer is not None:
        given.pop(phase.id, None)
        given[phase.id] = {name: value for name, value in answer.items() if name not in LEDGERS}
        ledger = ledger.with_answer(answer, "")
    empty = {each.id: phase_variables(workflow, each) for each in workflow.phases}
    variables: dict[str, Any] = {}
    for values in (*empty.values(), config.inputs[config.workflow], *given.values()):
        variables |= values
    variables["phases"] = {
        id: empty[id]
        | given.get(id, {})
        | {"status": progress.step, "visits": progress.visits, "results": progress.results}
        for id, progress in state.phases.items()
    }
    variables["run"] = {
        "id": state.id,
        "folder": f"{SESSIONS_PATH}/{workflow.name}/{state.id}",
        "workflow": workflow.name,
        "autonomy": state.autonomy,
        "approved": state.approved_tree == state.tree,
        "proved": bool(state.proved),
        "followed_by": config.relay.followed_by,
        "received": {name: v for each in config.relay.received for name, v in each.fields.items()},
        "context": state.context or config.relay.context,
    }
    variables = dict(_renamed(variables | {"request": config.request}, state.renames))
    progress = state.phases[phase.id] if phase else None
    variables |= {
        "commands": _Commands(
            {name: templates.ShellText(text) for name, text in config.commands.items()}
        ),
        "round": _round_number(state, phase),
        "attempt": 1 + (progress.attempts if progress else 0),
        "changed": state.changed,
        "feedback": {key: getattr(state.feedback, key, "") for key in ("kind", "text")},
        "answers": [exchange["answer"] for exchange in state.answers],
        "findings": _table(ledger.active, (*_FINDING_COLUMNS, "source_round", "note")),
        "disputed": _table(ledger.disputed, _IN_FULL, sparse=True),
        "unjudged": _table(ledger.unjudged, _IN_FULL, sparse=True),
        "gaps": _table(ledger.open_gaps, _GAP_COLUMNS),
        "convergence": convergence(ledger, [*state.rounds, state.round_so_far(ledger)]),
    }
    if progress and progress.items:
        variables |= {"item": progress.items[progress.index], "index": progress.index + 1}
    for name, expression in workflow.let.items():
        try:
            variables[name] = templates.evaluate(expression, variables)
        except TemplateError as error:
            variables[name] = templates.undefined(f"{name}: {error}")
    return variables


def _table(entries: list[Entry], columns: tuple[str, ...], *, sparse: bool = False) -> list[Entry]:
    """Give every row the same keys, so that TOON writes the rows as a table."""
    used = [c for c in columns if not sparse or any(entry.get(c) for entry in entries)]
    return [{column: entry.get(column) or "" for column in used} for entry in entries]


def _renamed(value: Any, renames: Mapping[str, str]) -> Any:
    if not renames:
        return value
    old = re.compile(rf"(?<![\w./-])(?:{'|'.join(map(re.escape, renames))})(?![\w/-]|\.\w)")
    return map_strings(value, lambda text: old.sub(lambda found: renames[found[0]], text))


def _convert_input(value: Any, setting: Input, place: str) -> Any:
    default = setting.default
    if isinstance(default, list):
        words = value if isinstance(value, list) else as_text(value).split(",")
        return [word.strip() if isinstance(word, str) else word for word in words if word != ""]
    if isinstance(default, str):
        choices = {choice.lower(): choice for choice in setting.choices}
        text = as_text(value)
        if choices and text.lower() not in choices:
            raise InputError(f'{place} cannot be "{text}"', did_you_mean(text, setting.choices))
        return choices.get(text.lower(), text)
    number: Any = int | Annotated[float, Field(allow_inf_nan=False)]
    try:
        return TypeAdapter(bool if isinstance(default, bool) else number).validate_python(value)
    except ValidationError:
        wanted = "true or false" if isinstance(default, bool) else "a number"
        raise InputError(f'{place} cannot be "{value}"', f"give {wanted}") from None
