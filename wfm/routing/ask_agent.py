"""Asks an agent to choose among the workflows, and validates its answer."""

import contextlib
import json
import re
from pathlib import Path

from wfm import agents
from wfm.agents.headless import Request
from wfm.config import Config
from wfm.errors import InputError
from wfm.paths import CONFIG_PATH, canonical
from wfm.routing.model import RoutingModel
from wfm.text import one_line

_SECONDS, _TURNS, _MAX_CHARACTERS, _EXAMPLES = 120, 5, 4000, 2
_PROMPT = """\
Choose the workflows that serve a request. Do not carry it out, and change no file.

The workflows:
{catalog}

The request, as a JSON string:
{request}

Answer with one JSON object: {{"workflows": ["name"], "why": "one sentence"}}.
List as few as will do, in the order in which to run them, and none if none fits.
"""


def ask(request: str, agent: str | None, model: RoutingModel, root: Path) -> tuple[list[str], str]:
    """The workflows that the agent chooses, and its reason. Raises `WfmError` on any failure."""
    config = Config.load(root)
    if not (chosen := agent or config.agent):
        raise InputError(f"none is chosen, by --agent or by `agent:` in {CONFIG_PATH}")
    question = Request(
        prompt=_prompt(request, model),
        cwd=root,
        access="read",
        timeout=min(_SECONDS, config.limits.agent_timeout),
        env={"WFM_PHASE": "route"},
        model=config.model_for(chosen),
        max_turns=_TURNS,
        max_cost=config.limits.cost,
    )
    return _parse_answer(agents.require_driver(chosen).ask(question).text, model)


def _prompt(request: str, model: RoutingModel) -> str:
    catalog = (
        f"- {name} ({profile.kind}): {one_line(profile.summary, 200)} Such as: "
        + "; ".join(one_line(example, 100) for example in list(profile.examples)[:_EXAMPLES])
        for name, profile in model.offered.items()
    )
    quoted = json.dumps(one_line(request, _MAX_CHARACTERS), ensure_ascii=False)
    return _PROMPT.format(catalog="\n".join(catalog), request=quoted)


def _parse_answer(answer: str, model: RoutingModel) -> tuple[list[str], str]:
    """Parse the last JSON object in the answer, since agents reason first."""
    tail = answer[-_MAX_CHARACTERS:]
    for opening in reversed(list(re.finditer(r'\{\s*"', tail))):
        with contextlib.suppress(ValueError, RecursionError):
            match json.JSONDecoder().raw_decode(tail, opening.start())[0]:
                case {"workflows": list(listed), **rest}:
                    names = list(dict.fromkeys(canonical(str(name)) for name in listed))
                    if unknown := [name for name in names if name not in model.offered]:
                        raise InputError(f'it chose "{unknown[0]}", which was not offered')
                    return names, str(rest.get("why") or "it gave no reason")
    raise InputError("its answer has no list of workflows")
