"""Refuses to start a run that one of its later phases is certain to stop.

A phase is certain if its condition holds, and reads nothing that the run has yet to find out.
"""

import re
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from wfm.checks.programs import missing_program
from wfm.engine import actions
from wfm.engine.state.model import RunConfig, RunState
from wfm.engine.state.variables import Scope, strings_in
from wfm.errors import InputError
from wfm.git.repo import Repo
from wfm.paths import CONFIG_PATH, canonical
from wfm.workflows import templates
from wfm.workflows.model import Phase
from wfm.workflows.requests import ChangeKind, kind_of
from wfm.workflows.validate import gate_command
from wfm.workflows.variables import phase_variables


def check(
    checkout: Repo, config: RunConfig, initial_state: Callable[[RunConfig], RunState]
) -> list[str]:
    """Raises `InputError`. Returns notices of what may, but need not, stop the run."""
    preflight = _Preflight(checkout, config, initial_state)
    preflight.check_workflow(config.workflow, {"request", *config.inputs[config.workflow]})
    return preflight.notices


class _Preflight:
    def __init__(
        self, checkout: Repo, config: RunConfig, initial_state: Callable[[RunConfig], RunState]
    ) -> None:
        self.notices: list[str] = []
        self._checkout, self._config, self._initial_state = checkout, config, initial_state
        self._checked: set[str] = set()

    def check_workflow(self, name: str, known: set[str]) -> None:
        """`known` are the variables whose values are settled."""
        self._checked.add(name)
        state = self._initial_state(self._config.model_copy(update={"workflow": name}))
        forecast, avoidable = _Forecast(state, {"commands", *known}), set[str]()
        for phase in map(state.workflow.phase, state.graph.order):
            if phase.release and state.autonomy == "assist":
                avoidable.update(state.graph.with_descendants([phase.id]))
            is_certain = phase.id not in avoidable and not phase.each and forecast.holds(phase.when)
            forecast.add(phase, self._check_phase(forecast, phase) if is_certain else {})
            avoidable.update(_skipped_by_jumps(state, phase))

    def _check_phase(self, forecast: "_Forecast", phase: Phase) -> Mapping[str, Any]:
        """Returns as much of the phase's answer as is known."""
        for command in self._commands(forecast, phase):
            self._require_program(command)
        child = canonical(phase.workflow or "")
        if child and not phase.may_fail and child not in self._checked:
            self.check_workflow(child, self._config.inputs[child].keys() - phase.arguments.keys())
        if not (phase.action and (check := (action := actions.named(phase.action)).check_start)):
            return {}
        workflow = forecast.state.workflow
        unset = {name: v for name, v in action.inputs.items() if name not in phase.arguments}
        is_first = workflow.name == self._config.workflow and phase.id == workflow.phases[0].id
        inputs = unset | forecast.resolve(phase.arguments)
        context = actions.StartContext(
            self._checkout, self._config.request, inputs, is_first, self.notices
        )
        try:
            return check(context)
        except InputError as error:
            if is_first:
                raise
            problem = f"{workflow.name} would stop at {phase.id}: {error.message}"
            raise InputError(problem, error.hint, detail=error.detail) from None

    def _commands(self, forecast: "_Forecast", phase: Phase) -> Iterator[str]:
        """The project's commands that the phase runs, by name."""
        is_prose = kind_of(self._config.request) is ChangeKind.PROSE
        gates = (gate for gate in phase.gates if not (gate.prove and is_prose))
        used = [phase.run, *(gate_command(gate) for gate in gates if forecast.holds(gate.when))]
        for template in filter(None, used):
            if named := re.fullmatch(r"\s*\{\{\s*commands\.(\w+)\s*\}\}[^|;\n]*\s*", template):
                yield named[1]

    def _require_program(self, name: str) -> None:
        commands = self._config.commands
        command = commands.get(name, "").strip()
        # The set-up may install it.
        if "setup" not in commands and (program := missing_program(self._checkout, command)):
            raise InputError(
                f"the {name} command is `{command}`, and {program} is not installed",
                f"install it or put it on PATH, or set `commands.{name}` in {CONFIG_PATH}",
            )


class _Forecast:
    """What is known of a run's variables before it starts."""

    def __init__(self, state: RunState, known: set[str]) -> None:
        self.state, self._known = state, known

    def add(self, phase: Phase, answer: Mapping[str, Any]) -> None:
        self._known -= phase_variables(self.state.workflow, phase).keys()
        self._known |= answer.keys()
        self.state.values[phase.id] = dict(answer)

    def holds(self, condition: str | None) -> bool:
        if condition is None:
            return True
        return self._is_known(condition, is_template=False) and Scope(self.state).holds(condition)

    def resolve(self, arguments: Mapping[str, Any]) -> dict[str, Any]:
        """The arguments whose values are known."""
        scope = Scope(self.state)
        return {
            name: scope.resolve(value)
            for name, value in arguments.items()
            if all(self._is_known(text, is_template=True) for text in strings_in(value))
        }

    def _is_known(self, source: str, *, is_template: bool) -> bool:
        computed = self.state.workflow.let
        names = {path[0] for path, _ in templates.references(source, is_template=is_template)}
        return all(
            self._is_known(computed[name], is_template=False)
            if name in computed and computed[name] != source
            else name in self._known
            for name in names
        )


def _skipped_by_jumps(state: RunState, phase: Phase) -> Iterator[str]:
    for jump in phase.then:
        if jump.end == "completed":
            yield from state.graph.after(phase.id)
        elif jump.goto:
            yield from state.graph.between(phase.id, jump.goto)
