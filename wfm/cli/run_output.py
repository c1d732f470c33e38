"""Output for the commands that work on a workflow run."""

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
    """Print the result of a command that advanced the run, and return its exit code."""
    after_command(position)
    if as_json:
        print_json(dataclasses.asdict(position))
    else:
        say("\n".join([*_position_lines(position, brief=False), *_next_step_lines(position)]))
    return position.exit_code


def render_status(position: "Position", suggestions: Sequence["Suggestion"], as_json: bool) -> str:
    """Render `wfm status`, which lists the phases instead of the prompt."""
    if as_json:
        listed = list(map(dataclasses.asdict, suggestions))
        return json.dumps(dataclasses.asdict(position) | {"suggestions": listed}, indent=2)
    lines = list(_position_lines(position, brief=True))
    if extra := [each for each in suggestions if each.command not in position.choices]:
        lines.append("\nSuggested commands:")
        lines += (f"  {styled(each.command, bold=True)}\n    {safe(each.why)}" for each in extra)
    return "\n".join(lines)


def continue_and_print(position: "Position", as_json: bool) -> int:
    """Continue the run if it is headless, then print its position."""
    if position.work_tree:
        from wfm.engine.headless.launch import continue_headless

        position = continue_headless(position, progress=print_progress)
    return print_position(position, as_json)


def _position_lines(position: "Position", brief: bool) -> Iterator[str]:
    unprinted = [notice for notice in position.notices if notice not in _PRINTED]
    yield from (f"{styled('note:', 'cyan')} {safe(notice)}" for notice in unprinted)
    # After a refusal the agent already has the prompt.
    is_refusal = position.exit_code == 1 and position.refusals
    if position.prompt and not is_refusal:
        yield safe(position.prompt)
        if others := [id for id in position.open_phases if id != position.phase]:
            yield safe(f"\nAlso open, in any order (`wfm next --phase ID`): {', '.join(others)}")
        return
    if position.run:
        yield _headline(position)
    if brief:
        yield from (safe(f"  {_MARKS.get(p['status'], '>')} {p['id']}") for p in position.phases)
    yield from (f"\n{safe(text)}\n" for text in (position.diff, position.evidence) if text)
    if position.message:
        yield safe(position.message)
    for refusal in position.refusals:
        yield f"{styled('refused:', 'red', bold=True)} {safe(refusal.message)}"
        yield from [quoted_output(refusal.output, refusal.lines_shown)] if refusal.output else []
    yield from _result_lines(position)
    yield from (safe(f"  - {command}") for command in position.commands)
    yield from _branch_and_usage_lines(position)
    if position.other_runs:
        yield safe(f"Also open: {', '.join(position.other_runs)}")
    if position.choices:
        if position.status in ("waiting", "failed"):
            yield "Next, for a person:"
        else:
            yield "Fix that, then:" if is_refusal else "Next:"
        yield from (safe(f"  {choice}") for choice in position.choices)


def _next_step_lines(position: "Position") -> Iterator[str]:
    if (
        position.status != "completed"
        or not position.run
        or position.choices
        or "pull_request" in position.results
    ):
        return
    if position.branch:
        yield how_to_merge(position.branch)
    else:
        yield "Next: commit the run's records with your work, or separately with `wfm save`."


def _branch_and_usage_lines(position: "Position") -> Iterator[str]:
    if position.branch:
        yield safe(
            f"Branch: {position.branch}"
            + (f", in {position.work_tree}" if position.work_tree else "")
        )
    if tokens := position.usage.get("input_tokens", 0) + position.usage.get("output_tokens", 0):
        cost = f", ${position.usage['cost']:.2f}" if "cost" in position.usage else ""
        yield f"Used: {tokens:,.0f} tokens{cost}"


def _headline(position: "Position") -> str:
    inner = f"{position.subworkflow['workflow']}: " if position.subworkflow else ""
    where = f" at {inner}{position.phase}" if position.phase else ""
    status = styled(position.status or "", _COLOURS.get(position.status or ""), bold=True)
    return f"{safe(f'{position.workflow} {position.run}')}: {status}{safe(where)}"


def _result_lines(position: "Position") -> Iterator[str]:
    if position.results:
        from wfm.workflows.templates import as_toon

        for name, value in position.results.items():
            yield safe(f"{name}: {value}" if isinstance(value, str) else as_toon({name: value}))
