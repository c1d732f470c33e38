"""Output for `wfm prove`."""

from pathlib import Path

from wfm.cli.output import print_problem, safe, say, styled, warn
from wfm.errors import InputError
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


def check_html_target(html: str, sarif: str | None) -> None:
    """Refuse a bad file before the tests run."""
    from wfm.dashboard import page

    target = page.proof_target(html)
    if html == "-" or (sarif and target == Path(sarif).resolve()):
        raise InputError("--html needs a file of its own", "name one, as in --html proof.html")


def write_html(proof: Proof, html: str) -> None:
    from wfm.dashboard import page

    say(f"Wrote {page.write_proof(proof, html).as_uri()}", err=True)


def _style(text: str, role: str) -> str:
    return styled(text, _COLOURS.get(role), bold=role == "heading")
