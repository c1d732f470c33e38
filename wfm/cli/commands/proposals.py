"""`wfm proposals` and its subcommands."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

import click

from wfm.cli.help import Group, examples
from wfm.cli.options import flag, json_option, text_option, why_option
from wfm.cli.output import print_json, print_patch, safe, say, styled, warn
from wfm.errors import WfmError
from wfm.text import count

if TYPE_CHECKING:
    from wfm.learning.proposals.decide import ProposalDecision
    from wfm.learning.proposals.listing import Proposal
    from wfm.learning.proposals.review import ReviewResult

_COLOURS = {"pending": "yellow", "approved": "green", "rejected": "red"}
_MAX_EVIDENCE = 10


@click.group("proposals", cls=Group, invoke_without_command=True, epilog=examples("wfm proposals"))
@json_option
@click.pass_context
def proposals(context: click.Context, as_json: bool) -> None:
    """List the proposed amendments to workflows, and the effect of the approved ones."""
    if context.invoked_subcommand:
        return
    from wfm.learning.proposals import listing

    found = listing.proposals()
    lines = list(_table(found.proposals))
    if pending := [each.id for each in found.proposals if each.status == "pending"]:
        lines += ["", f"Next: `wfm proposals show {pending[0]}`, then approve, open or reject it."]
    empty = ["There are no proposals. `wfm learn` creates them from finished runs."]
    _print_proposals(found.proposals, as_json, lines or empty, warnings=found.warnings)


@proposals.command(
    "show",
    epilog=examples(
        "wfm proposals show WA-2026-001", "wfm proposals show WA-2026-001 --diff | git apply"
    ),
)
@click.argument("id")
@flag("--diff", help="Print only the patch, for `git apply`.")
@json_option
def show(id: str, diff: bool, as_json: bool) -> None:
    """Show a proposal: its evidence, its impact and its diff."""
    explain(id, as_json, only_diff=diff)


@proposals.command("approve", epilog=examples("wfm proposals approve WA-2026-001"))
@click.argument("id")
@why_option
@json_option
def approve(id: str, why: str, as_json: bool) -> None:
    """Amend the workflow's file, and increase its version. Nothing is committed."""
    _decide(id, "approved", why, as_json)


@proposals.command(
    "defer", epilog=examples('wfm proposals defer WA-2026-001 --why "After the release"')
)
@click.argument("id")
@why_option
@json_option
def defer(id: str, why: str, as_json: bool) -> None:
    """Postpone a proposal. It keeps gathering evidence, and `open --all` skips it."""
    _decide(id, "deferred", why, as_json)


@proposals.command(
    "reject", epilog=examples('wfm proposals reject WA-2026-001 --why "That gate should be strict"')
)
@click.argument("id")
@why_option
@json_option
def reject(id: str, why: str, as_json: bool) -> None:
    """Reject a proposal. It is never proposed again."""
    _decide(id, "rejected", why, as_json)


@proposals.command(
    "open", epilog=examples("wfm proposals open WA-2026-001", "wfm proposals open --all")
)
@click.argument("id", required=False)
@flag("--all", "everything", help="Each pending proposal, one at a time for each workflow.")
@text_option("--why", help="A note for reviewers, at the top of the pull request.")
@json_option
def open_(id: str | None, everything: bool, why: str, as_json: bool) -> None:
    """Put a proposal on a branch, and open its pull request. Merging it approves the proposal.

    Your checkout is not touched. With no forge, only the local branch is created.
    """
    if (id is None) != everything:
        raise click.UsageError("give either a proposal's ID or --all")
    from wfm.learning.proposals.review import open_proposal

    review = open_proposal(id, why=why)
    lines = [*map(safe, review.notes)] or ["No proposal is pending."]
    if not review.forge and any(p.branch and p.status == "pending" for p in review.proposals):
        lines.append("There is no forge here. Merge a branch to approve its proposal.")
    _print_review(review, as_json, lines)


@proposals.command("sync", epilog=examples("wfm proposals sync"))
@json_option
def sync(as_json: bool) -> None:
    """Update proposals from their pull requests: merged means approved, closed means rejected."""
    from wfm.learning.proposals.review import sync_proposals

    review = sync_proposals()
    table = _table([each for each in review.proposals if each.branch])
    _print_review(review, as_json, [*map(safe, review.notes), *table] or ["Nothing to sync."])


@proposals.command("reword", epilog=examples("wfm proposals reword WA-2026-001 --agent claude"))
@click.argument("id")
@click.option("--agent", metavar="AGENT", help="As for `wfm run`. Default: the project's.")
@json_option
def reword(id: str, agent: str | None, as_json: bool) -> int:
    """Have an agent reword the advice that a proposal adds to a prompt."""
    from wfm.cli.run_output import print_progress
    from wfm.learning.proposals.reword import reword_proposal

    done = reword_proposal(id, agent=agent, progress=print_progress)
    warnings = [f"{done.refusal}; the wording is unchanged"] if done.refusal else []
    _print_proposals([done.proposal], as_json, [], warnings=warnings)
    if not (warnings or as_json):
        print_patch(done.proposal.change)
    return int(bool(warnings))


def explain(id: str, as_json: bool, *, only_diff: bool = False) -> None:
    from wfm.learning.proposals import listing

    proposal = listing.find_proposal(id)
    lines = list(_detail_lines(proposal))
    if as_json:
        _print_proposals(
            [proposal], True, [], text=click.unstyle("\n".join([*lines, "", proposal.change]))
        )
    elif only_diff and not proposal.diff:
        raise WfmError(f"{proposal.id} has no diff", proposal.stale)
    elif only_diff:
        print_patch(proposal.diff)
    else:
        say("\n".join([*lines, ""]))
        print_patch(proposal.change)
        if proposal.status in ("pending", "deferred"):
            choices = "reject" if proposal.stale else "approve|open|defer|reject"
            say(f"\nNext: `wfm proposals {choices} {proposal.id}`.")


def _decide(id: str, decision: "ProposalDecision", why: str, as_json: bool) -> None:
    from wfm.learning.proposals.decide import decide_proposal

    done = decide_proposal(id, decision, why=why)
    lines = [f"{done.id} is {done.status}."]
    if done.status == "approved" and done.version:
        lines.append(f"{done.workflow} is at version {done.version}, for runs that start from now.")
    if done.status == "rejected" and done.url:
        lines.append(f"`wfm proposals sync` closes {done.url} if it is open.")
    _print_proposals([done], as_json, map(safe, [*lines, "`wfm save` commits this."]))


def _print_proposals(
    found: Sequence["Proposal"], as_json: bool, lines: Iterable[str], **more: Any
) -> None:
    warn(*more.get("warnings", ()))
    if as_json:
        print_json({"proposals": list(map(asdict, found)), **more})
    else:
        for line in lines:
            say(line)


def _print_review(review: "ReviewResult", as_json: bool, lines: list[str]) -> None:
    more = {"forge": review.forge, "notes": review.notes, "warnings": review.warnings}
    _print_proposals(review.proposals, as_json, lines, **more)


def _table(found: Sequence["Proposal"]) -> Iterator[str]:
    width = max((len(each.id) for each in found), default=0)
    for each in found:
        status = styled(f"{each.status:8}", _COLOURS.get(each.status))
        what = safe(f"{each.workflow}: {each.title} ({each.type})")
        yield f"{styled(f'{each.id:{width}}', bold=True)}  {status}  {what}"
        yield from (f"{'':{width}}  {line}" for line in _status_lines(each))


def _status_lines(proposal: "Proposal") -> Iterator[str]:
    if where := proposal.url or (proposal.status in ("pending", "deferred") and proposal.branch):
        yield safe(where)
    if proposal.why:
        yield safe(f"{proposal.decided_by or 'reason'}: {proposal.why}")
    if proposal.stale:
        yield styled(f"stale: {proposal.stale}", "red")
    if compared := proposal.comparison:
        yield styled(compared.summary, {"worse": "red", "better": "green"}.get(compared.verdict))
        if proposal.revert:
            yield f"{proposal.revert} is the proposal to revert it"
        elif compared.verdict == "worse" and proposal.is_revertible:
            yield "`wfm learn` proposes to revert it"


def _detail_lines(proposal: "Proposal") -> Iterator[str]:
    yield from _table([proposal])
    yield f"\n{safe(proposal.observation)}"
    yield f"Confidence: {proposal.confidence}, from {count(proposal.occurrences, 'occurrence')}"
    yield f"\n{styled('Evidence', bold=True)}"
    shown = proposal.evidence[-_MAX_EVIDENCE:]
    yield from (safe(f"  {each.run}  {each.shows}") for each in shown)
    if earlier := proposal.occurrences - len(shown):
        yield styled(f"  and {earlier:,} earlier", dim=True)
    yield f"\n{styled('Impact', bold=True)}"
    for name, text in asdict(proposal.impact).items():
        yield safe(f"  {name.title() + ':':9} {text}")
