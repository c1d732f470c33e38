"""Lists what a run may execute, for someone who has not started it."""

import re

from wfm.engine.deciding.state import State
from wfm.git.checkout import Checkout
from wfm.git.hooks import judging
from wfm.workflows import usage
from wfm.workflows.model import Workflow

_COMMAND = re.compile(r"\{\{\s*commands\.(\w+)\s*\}\}")


def hooks(checkout: Checkout) -> list[str]:
    """Those that see the work of a run that wfm leads."""
    return [f"your {hook.name} hook, {hook}" for hook in judging(checkout)]


def commands(state: State) -> list[str]:
    """Templates are shown as they are, followed by each value that they could be given."""
    pin, found = state.pin, []
    for definition in pin.definitions.values():
        workflow = Workflow.model_validate(definition)
        for _, template, _ in usage.commands(workflow):
            found.append(_COMMAND.sub(lambda match: pin.commands.get(match[1], ""), template))
        found += [f"wfm's action {phase.action}" for phase in workflow.phases if phase.action]
    found = [line for line in dict.fromkeys(found) if line.strip() and line != "wfm's action check"]
    if lead := state.lead:
        found += [lead.agent, *(role.agent for role in lead.roles.values() if role.agent)]
        found += [pin.commands["setup"]] if "setup" in pin.commands else []
    open_ended = " ".join(line for line in found if "{" in line)
    values = {f"commands.{name}": text for name, text in pin.commands.items()}
    for given in ({"request": pin.request}, *pin.inputs.values(), *state.values.values()):
        values |= given
    # Any `let` may stand for any of them.
    has_let = any(definition.get("let") for definition in pin.definitions.values())
    used = [
        name
        for name in (values if open_ended else ())
        if re.search(rf"\b{re.escape(name.split('.')[0])}\b", open_ended)
        or (has_let and name.startswith("commands."))
    ]
    filled = [claim.command for claim in state.claims.values()]
    # A claim is run again from its record, so what the record holds is shown too.
    found += [c.script + "".join(f" ({k}={v})" for k, v in c.values.items()) for c in filled]
    return [*dict.fromkeys(found), *(f"where {name} is {values[name]!r}" for name in used)]
