"""Output for `wfm prove`."""

from wfm.cli.output import print_problem, safe, say, styled, warn
from wfm.git.repo import Repo
from wfm.proof import sarif, summary
from wfm.proof.report import Proof

_COLOURS = {"good": "green", "bad": "red", "weak": "yellow"}


def print_proof(proof: Proof, *, err: bool = False) -> None:
    warn(*proof.warnings)
    if proof.test_source:
        say(safe(f"Test command: {proof.commands[0]} (from {proof.test_source})"), err=True)
    if proof.error and not proof.culprits:
        print_problem(proof.error)
    for line in summary.lines(proof, _style):
        say(line, err=err)
    if proof.commented_on:
        say(f"This is in a comment on {safe(proof.commented_on)}", err=err)


def print_sarif(proof: Proof) -> None:
    say(sarif.render(proof, Repo.discover().root))


def _style(text: str, role: str) -> str:
    return styled(text, _COLOURS.get(role), bold=role == "heading")
