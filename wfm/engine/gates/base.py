"""The interface of a gate, and the context that it is checked in."""

from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass, field
from typing import Any

from wfm.engine.commands import Execution
from wfm.engine.state.model import Refusal
from wfm.engine.state.variables import Scope
from wfm.engine.workflow_run import WorkflowRun
from wfm.workflows.model import Gate, Phase
from wfm.workflows.templates import ShellCommand


@dataclass
class GateContext:
    run: WorkflowRun
    phase: Phase
    scope: Scope
    answer: Any = None
    gate: int = 0
    """The number of the gate that is being checked."""
    found: dict[str, Any] = field(default_factory=dict)
    """The gates' results. They become part of the `passed` event if no gate refuses."""
    doubts: list[str] = field(default_factory=list)
    """Why a person must decide, whatever the run's autonomy."""

    def log(self, execution: Execution, **more: Any) -> None:
        """Record the result of a gate's command."""
        self.log_result(**execution.facts() | more)

    def log_result(self, **facts: Any) -> None:
        self.run.record(
            "checked", phase=self.phase.id, gate=self.gate, tree=self.run.state.tree, **facts
        )

    def mark_passed(self, command: ShellCommand) -> None:
        """Note that `command` has passed, and must be rechecked if the tree changes."""
        is_plain = command == ShellCommand(command.shown, command.shown)
        stated = command.shown if is_plain else asdict(command)
        self.found.setdefault("claims", []).append({"gate": self.gate, "command": stated})

    def set(self, name: str, value: Any) -> None:
        """Set a variable that later gates and phases can read."""
        self.found.setdefault("values", {})[name] = value
        self.scope.variables[name] = value
        self.scope.variables["phases"][self.phase.id][name] = value


@dataclass(frozen=True)
class GateKind:
    """The implementation of one kind of gate."""

    check: Callable[[GateContext, Gate], Iterator[Refusal]]
    """Yields the refusals. Its docstring is what `wfm explain gates` shows."""
    describe: Callable[[Scope, Gate], str]
    """Says what the gate requires, for the prompt."""
    prepare: Callable[[GateContext, Gate], None] | None = None
    """Is called when the phase begins."""
