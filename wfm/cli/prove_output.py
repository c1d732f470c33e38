"""Output for `wfm prove`."""

from wfm.cli.output import print_problem, say, styled, warn
from wfm.proof import summary
from wfm.proof.report import Proof

_COLOURS = {"good": "green", "bad": "red", "weak": "yellow"}


def print_proof(proof: Proof) -> None:
    warn(*proof.warnings)
    if proof.error and not proof.culprits:
        print_problem(proof.error)
    for line in summary.lines(proof, _style):
        say(line)


def _style(text: str, role: str) -> str:
    return styled(text, _COLOURS.get(role), bold=role == "heading")
