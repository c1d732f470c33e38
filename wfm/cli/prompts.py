"""Questions for a person at a terminal. They go to stderr, which leaves stdout to the result."""

import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TypeVar

import click

from wfm.cli.implement_output import plan_lines
from wfm.cli.output import print_patch, quoted_output, safe, say, styled
from wfm.cli.progress import Progress
from wfm.findings.model import Finding
from wfm.findings.plan import Choice, Plan, Remedy
from wfm.text import format_location

Answer = TypeVar("Answer")


class TerminalReviewer:
    def __init__(self, progress: Progress) -> None:
        self._progress = progress

    def choose(self, plan: Plan, findings: Sequence[Finding], left_out: int) -> Choice:
        self._tell("\n".join(plan_lines(plan, findings, left_out)))
        return _ask(
            "[p]roceed, review [e]ach, review [m]edium confidence only, or [s]kip?",
            {
                "p": Choice.PROCEED,
                "e": Choice.REVIEW_EACH,
                "m": Choice.REVIEW_MEDIUM,
                "s": Choice.SKIP,
            },
        )

    def approves(self, finding: Finding, patch: str) -> bool:
        self._tell(_heading(finding))
        print_patch(patch, err=True)
        return _ask("Try this fix? [y]es or [n]o:", {"y": True, "n": False})

    def remedy(self, finding: Finding, reason: str, output: str) -> Remedy:
        self._tell(f"{styled('A CRITICAL fix failed:', 'red', bold=True)} {_heading(finding)}")
        say(f"{safe(reason)}\n{quoted_output(output, lines=20)}", err=True)
        return _ask(
            "[s]kip it, [r]etry it, or fix it [m]anually?",
            {"s": Remedy.SKIP, "r": Remedy.RETRY, "m": Remedy.EDIT},
        )

    def edit(self, files: Sequence[Path]) -> None:
        self._tell("The failed fix is applied in a scratch work tree. Correct it there:")
        say("\n".join(f"  {safe(str(file))}" for file in files), err=True)
        _ask("Press Enter when it is saved.", {"": None})

    def _tell(self, text: str) -> None:
        self._progress.pause()
        say(f"\n{text}", err=True)


def confirm_revert(patch: str, commands: Sequence[str]) -> bool:
    print_patch(patch, err=True)
    for command in commands:
        say(f"will run: {safe(command)}", err=True)
    return _ask("Revert this? [y]es or [n]o:", {"y": True, "n": False})


def _heading(finding: Finding) -> str:
    levels = f"{finding.severity} severity, {finding.confidence} confidence"
    details = safe(f"{format_location(finding)} ({levels}): {finding.title}")
    return f"{styled(finding.id, bold=True)} {details}"


def _ask(question: str, answers: Mapping[str, Answer]) -> Answer:
    # Not click.prompt, which writes part of its prompt to stdout, where --json allows nothing.
    while True:
        click.echo(f"{question} ", err=True, nl=False)
        if not (line := sys.stdin.readline()):
            raise click.Abort
        if (letter := line.strip()[:1].lower()) in answers:
            return answers[letter]
