"""`wfm doctor`: its options and its output."""

from dataclasses import asdict
from typing import TYPE_CHECKING

import click

from wfm.cli.help import examples
from wfm.cli.options import flag, json_option
from wfm.cli.output import print_json, safe, say, styled
from wfm.paths import CONFIG_PATH
from wfm.text import count, join_first, one_line

if TYPE_CHECKING:
    from wfm.maintenance.doctor import Diagnosis


@click.command("doctor", epilog=examples("wfm doctor --forge"))
@flag("--fix", help="Update notes that cite a file that has moved.")
@flag("--forge", help="Also check the forge token's account and push access.")
@json_option
def doctor(fix: bool, forge: bool, as_json: bool) -> int:
    """Diagnose git, the commands and their evidence, the memory bank, the hooks and agents."""
    from wfm.maintenance.doctor import diagnose

    diagnosis = diagnose(fix=fix, forge=forge)
    if as_json:
        print_json({"healthy": diagnosis.healthy, **asdict(diagnosis)})
    else:
        _print_git(diagnosis)
        _print_commands(diagnosis)
        _print_evidence(diagnosis)
        _print_bank(diagnosis)
        _print_notes(diagnosis)
        _print_hooks(diagnosis)
        _print_agents(diagnosis)
        _print_forge(diagnosis)
    return 0 if diagnosis.healthy else 1


def _print_git(diagnosis: "Diagnosis") -> None:
    say(f"{styled('Git:', bold=True)} {safe(diagnosis.git.version)}")
    if problem := diagnosis.git.problem:
        say(f"  {styled('problem', 'red')}  {problem}")


def _print_commands(diagnosis: "Diagnosis") -> None:
    checks, heading = diagnosis.checks, styled("Commands:", bold=True)
    if checks.problem:
        say(f"{heading}\n  {styled('problem', 'red')}  {safe(checks.problem)}")
        return
    has_test = any(status.name == "test" for status in checks.commands)
    say(heading if has_test else f"{heading} no tests found; set commands.test in {CONFIG_PATH}")
    for status in checks.commands:
        source = "" if status.source == CONFIG_PATH else f"  (from {status.source})"
        say(safe(f"  {status.name:<19} {one_line(status.command, 200)}{source}"))
        if status.problem:
            advice = f"provide it, or change commands.{status.name} in {CONFIG_PATH}"
            say(f"    {styled('problem', 'red')}  {safe(f'{status.problem}; {advice}')}")
        if status.warning:
            say(f"    {styled('warning', 'yellow')}  {safe(status.warning)}")


def _print_evidence(diagnosis: "Diagnosis") -> None:
    if diagnosis.checks.evidence:
        say(styled("Best possible evidence:", bold=True))
    for each in diagnosis.checks.evidence:
        reason = f"; {each.reason}" if each.reason else ""
        say(f"  {each.language:<19} {each.evidence:<9} {count(each.files, 'file')}{reason}")


def _print_bank(diagnosis: "Diagnosis") -> None:
    heading = styled("Bank:", bold=True)
    if (bank := diagnosis.bank) is None:
        say(f"{heading} none; `wfm init` creates one")
    else:
        say(
            f"{heading} {bank.files} files in {safe(bank.home)}, with the core in {safe(bank.core)}"
        )
    for warning in diagnosis.warnings:
        say(f"  {styled('warning', 'yellow')}  {safe(warning)}")
    for problem in diagnosis.problems:
        say(f"  {styled('problem', 'red')}  {safe(problem.describe())}")
    if diagnosis.problems:
        say("  `wfm session start` accepts edits and restores lost files")


def _print_notes(diagnosis: "Diagnosis") -> None:
    if docs := diagnosis.project_docs:
        say(f"{styled('Project docs:', bold=True)} {safe(join_first(docs, 3))}")
    for note in diagnosis.fixed:
        say(f"  {styled('fixed', 'green')}    {safe(f'{note.path}: {note.describe()}')}")
    for note in diagnosis.stale:
        place = f"{note.path}:{note.line}: {note.describe_with_commit()}"
        say(f"  {styled('stale', 'yellow')}    {safe(place)}\n           > {safe(note.sentence)}")
    if not diagnosis.fixed and diagnosis.can_fix:
        say("  `wfm doctor --fix` rewrites moved paths")


def _print_hooks(diagnosis: "Diagnosis") -> None:
    say(styled("Hooks:", bold=True))
    for status in (*diagnosis.hooks, diagnosis.merge_driver):
        state = styled(status.problem, "yellow") if status.problem else styled("fires", "green")
        say(f"  {status.name:<20}{state}")


def _print_agents(diagnosis: "Diagnosis") -> None:
    heading = styled("Agents:", bold=True)
    say(heading if diagnosis.agents else f"{heading} none; `wfm connect AGENT` connects one")
    for status in diagnosis.agents:
        state = styled("broken", "red") if status.problems else styled("connected", "green")
        say(f"  {safe(status.agent):<19} {state}")
        for line in (*status.problems, *status.notes):
            say(f"    {safe(line)}")


def _print_forge(diagnosis: "Diagnosis") -> None:
    if (forge := diagnosis.forge) is None:
        return
    otherwise = "unknown" if forge.problem else "none, so local branches are used"
    found = f"{forge.name} at {forge.url}" if forge.url else otherwise
    say(
        f"{styled('Forge:', bold=True)} {safe(found)}"
        + safe(f", as {forge.user}" if forge.user else "")
    )
    if forge.problem:
        say(f"  {styled('problem', 'red')}  {safe(forge.problem)}")
