"""The result of routing a request."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class RouteStep:
    workflow: str
    request: str
    """The part of the request that this workflow answers."""
    scope: list[str] = field(default_factory=list)
    """Paths from the repository's root."""
    inputs: dict[str, str | list[str]] = field(default_factory=dict)
    """The scope, under the name of the workflow's input that takes it."""
    mode: str | None = None
    follow_up: str | None = None
    """A command to run on what the workflow finds."""
    path: str | None = None
    """Such as `light` or `full`, for a workflow that fits its process to the request."""


@dataclass(frozen=True)
class RoutedCommand:
    name: str
    argument: str | None = None
    """A run's id, a workflow's name, or the text to remember or recall."""


@dataclass(frozen=True)
class Alternative:
    workflow: str
    confidence: float


@dataclass(frozen=True)
class Route:
    request: str
    """The request, without a prefix that only addresses wfm."""
    confidence: float
    reasons: list[str]
    workflows: list[str] = field(default_factory=list)
    stages: list[list[str]] = field(default_factory=list)
    """The workflows of one stage can run at the same time."""
    steps: list[RouteStep] = field(default_factory=list)
    """One for each of `workflows`."""
    command: RoutedCommand | None = None
    unsure: bool = False
    alternatives: list[Alternative] = field(default_factory=list)

    def describe_confidence(self) -> str:
        return f"Confidence: {self.confidence:.0%}{', unsure' * self.unsure}"

    def describe_alternatives(self) -> list[str]:
        """A line that names the alternatives, if there are any."""
        others = ", ".join(f"{each.workflow} ({each.confidence:.0%})" for each in self.alternatives)
        return [f"It could also be: {others}"] if others else []
