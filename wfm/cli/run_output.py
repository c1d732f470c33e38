"""Prints where a run stands."""

import dataclasses
import json
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from wfm.cli.output import how_to_merge, print_json, quoted_output, safe, say, styled
from wfm.learning.after_run import after_command

if TYPE_CHECKING:
    from wfm.engine.status import Position
    from wfm.learning.suggestions import Suggestion

_COLOURS = {"completed": "green", "failed": "red", "waiting": "yellow", "paused": "yellow"}
_MARKS = {"passed": "+", "skipped": "-", "pending": " "}
_PRINTED: set[str] = set()


def print_progress(message: str) -> None:
    _PRINTED.add(message)
    say(styled(message, dim=True), err=True)


def print_position(position: "Position", as_json: bool) -> int:
    """For a command that has worked on the run."""
    after_command(position)
    if as_json:
        print_json(dataclasses.asdict(position))
    else:
        say("\n".join([*_position_lines(position, brief=False), *_next_step_lines(position)]))
    return position.exit_code


def render_status(position: "Position", suggestions: Sequence["Suggestion"], as_json: bool) -> str:
    """With the phases in place of the prompt."""
    if as_json:
        listed = list(map(dataclasses.asdict, suggestions))
        return json.dumps(dataclasses.asdict(position) | {"suggestions": listed}, indent=2)
    lines = list(_position_lines(position, brief=True))
    if news := [each for each in suggestions if each.command not in position.choices]:
        lines.append("\nWorth running:")
        lines += (f"  {styled(each.command, bold=True)}\n    {safe(each.why)}" for each in news)
    return "\n".join(lines)


def continue_and_print(now: "Position", as_json: bool) -> int:
    """If wfm leads the run, it does so again now."""
    if now.work_tree:
        from wfm.engine.headless.launch import continue_headless

        now = continue_headless(now, progress=print_progress)
    return print_position(now, as_json)


def _position_lines(now: "Position", brief: bool) -> Iterator[str]:
    unsaid = [notice for notice in now.notices if notice not in _PRINTED]
    yield from (f"{styled('note:', 'cyan')} {safe(notice)}" for notice in unsaid)
    # After a refusal the agent has the guide already.
    is_refusal = now.exit_code == 1 and now.refusals
    if now.prompt and not is_refusal:
        yield safe(now.prompt)
        if others := [id for id in now.open_phases if id != now.phase]:
            yield safe(f"\nAlso open, in any order (`wfm next --phase ID`): {', '.join(others)}")
        return
    if now.run:
        yield _headline(now)
    if brief:
        yield from (safe(f"  {_MARKS.get(p['status'], '>')} {p['id']}") for p in now.phases)
    if now.message:
        yield safe(now.message)
    for refusal in now.refusals:
        yield f"{styled('refused:', 'red', bold=True)} {safe(refusal.message)}"
        yield from [quoted_output(refusal.output, 30)] if refusal.output else []
    yield from _result_lines(now)
    yield from (safe(f"  - {command}") for command in now.commands)
    yield from _branch_and_usage_lines(now)
    if now.other_runs:
        yield safe(f"Also open: {', '.join(now.other_runs)}")
    if now.choices:
        is_persons = now.status in ("waiting", "failed")
        yield "Next, for a person:" if is_persons else "Mend that, then:" if is_refusal else "Next:"
        yield from (safe(f"  {choice}") for choice in now.choices)


def _next_step_lines(now: "Position") -> Iterator[str]:
    if now.status != "completed" or not now.run or now.choices or "pull_request" in now.results:
        return
    if now.branch:
        yield how_to_merge(now.branch)
    else:
        yield "Next: commit the run's records with the work, or alone by `wfm save`."


def _branch_and_usage_lines(now: "Position") -> Iterator[str]:
    if now.branch:
        yield safe(f"Branch: {now.branch}" + (f", in {now.work_tree}" if now.work_tree else ""))
    if tokens := now.usage.get("input_tokens", 0) + now.usage.get("output_tokens", 0):
        cost = f", ${now.usage['cost']:.2f}" if "cost" in now.usage else ""
        yield f"Used: {tokens:,.0f} tokens{cost}"


def _headline(now: "Position") -> str:
    inner = f"{now.subworkflow['workflow']}: " if now.subworkflow else ""
    where = f" at {inner}{now.phase}" if now.phase else ""
    status = styled(now.status or "", _COLOURS.get(now.status or ""), bold=True)
    return f"{safe(f'{now.workflow} {now.run}')}: {status}{safe(where)}"


def _result_lines(now: "Position") -> Iterator[str]:
    if now.results:
        from wfm.workflows.templates import as_toon

        for name, value in now.results.items():
            yield safe(f"{name}: {value}" if isinstance(value, str) else as_toon({name: value}))
