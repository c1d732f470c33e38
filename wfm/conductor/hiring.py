"""Which agents a run that wfm leads gets, and within what limits."""

from collections.abc import Mapping
from dataclasses import dataclass

from wfm import agents
from wfm.agents.protocol import AgentError
from wfm.config import Config, Limits
from wfm.engine.deciding.state import Lead
from wfm.errors import InputError
from wfm.layout import CONFIG_PATH


@dataclass(frozen=True)
class Hire:
    """What was given as options. The settings supply the rest."""

    agent: str | None
    model: str | None
    limits: Mapping[str, float | None]

    def lead(self, config: Config, branch: str, earlier: Lead | None = None) -> Lead:
        """Who is started stays as it was unless an agent is given, since those are commands too."""
        stated = {name: value for name, value in self.limits.items() if value is not None}
        if any(not value > 0 for value in stated.values()):
            raise InputError("a limit must be above 0", "leave it out for the default")
        stated = (earlier.chosen_limits if earlier else {}) | stated
        bounds = {"limits": Limits(**config.limits.model_dump() | stated), "chosen_limits": stated}
        if earlier and not self.agent:
            return earlier.model_copy(update=bounds | {"model": self.model or earlier.model})
        if not (chosen := self.agent or config.agent):
            raise InputError(
                "no agent is chosen",
                f"give --agent, such as claude or cmd:COMMAND, or set `agent:` in {CONFIG_PATH}",
            )
        for role in config.roles.values():
            agents.named(role.agent or chosen)
        require_installed(chosen)
        model = self.model or config.model_for(chosen)
        roles = {name.lower(): role for name, role in config.roles.items()}
        who = {"branch": branch, "agent": chosen, "model": model, "roles": roles}
        return Lead.model_validate(who | bounds)


def require_installed(agent: str) -> None:
    """Before any work, a missing program is bad input."""
    try:
        agents.require(agent)
    except AgentError as error:
        raise InputError(error.message, error.hint) from None
