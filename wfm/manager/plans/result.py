"""A plan, as it is shown before it starts."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from typing import Any

from wfm.engine.deciding.state import Pin
from wfm.manager.routing.result import Route
from wfm.wording import some
from wfm.workflows.model import Expectations


@dataclass(frozen=True)
class Part:
    workflow: str
    request: str
    scope: list[str]
    inputs: dict[str, Any]
    path: str | None
    """Such as `light`."""
    rounds: int
    minutes: float | None
    """As `rounds`, what a usual run takes."""
    produces: str
    handoffs: dict[str, list[str]]
    """The fields that it is handed, by the workflow that gives them."""


@dataclass(frozen=True)
class WorkflowPlan:
    route: Route
    stages: list[list[Part]] = field(default_factory=list)
    """Empty if no workflow fits, or the request is a command."""
    fixes_findings: bool = False
    commands: list[str] = field(default_factory=list)
    """Those that it may execute."""
    notices: list[str] = field(default_factory=list)
    pin: Pin | None = field(default=None, repr=False)

    @property
    def workflows(self) -> list[str]:
        return [part.workflow for stage in self.stages for part in stage]

    @property
    def only_grades(self) -> bool:
        """Grading needs no agent, and so no branch for one to work on."""
        modes = {part.inputs.get("mode") for stage in self.stages for part in stage}
        return modes == {"contract_compliance"} and not self.fixes_findings

    def as_json(self) -> dict[str, Any]:
        return asdict(self.route) | {
            "workflows": self.workflows,
            "stages": [[part.workflow for part in stage] for stage in self.stages],
            "steps": [asdict(part) for stage in self.stages for part in stage],
            "fixes_findings": self.fixes_findings,
        }

    def lines(self) -> Iterator[str]:
        for number, stage in enumerate(self.stages, 1):
            if len(stage) > 1:
                yield f"{number}. In parallel, with their findings merged:"
            for part in stage:
                lead = "   " if len(stage) > 1 else f"{number}. "
                yield lead + _headline(part)
                for source, fields in part.handoffs.items():
                    yield f"     takes from {source}: {', '.join(fields)}"
        if self.fixes_findings:
            yield f"{len(self.stages) + 1}. The findings are fixed and verified, on a new branch."
        yield self.route.describe_confidence()
        yield from (f"  {reason}" for reason in self.route.reasons)


def _headline(part: Part) -> str:
    how = part.inputs.get("mode") or (part.path and f"{part.path} path")
    usual = Expectations(rounds=part.rounds, minutes=part.minutes).describe()
    return "".join(
        [
            part.workflow,
            f" ({how})" if how else "",
            f" on {some(part.scope, 5)}" if part.scope else "",
            f": {part.produces}",
            f"; {usual}" if usual else "",
        ]
    )
