"""`wfm proposals`."""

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
    """List the amendments to workflows that wfm proposes, and how approved ones have done."""
    if context.invoked_subcommand:
        return
    from wfm.learning.proposals import listing

    found = listing.proposals()
    lines = list(_table(found.proposals))
    if pending := [each.id for each in found.proposals if each.status == "pending"]:
        lines += ["", f"Next: `wfm proposals show {pending[0]}`, then approve, open or reject it."]
    empty = ["There are no proposals. `wfm learn` raises them from finished runs."]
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
    """Amend the workflow's file, and raise its version. Nothing is committed."""
    _decide(id, "approved", why, as_json)


@proposals.command(
    "defer", epilog=examples('wfm proposals defer WA-2026-001 --why "After the release"')
)
@click.argument("id")
@why_option
@json_option
def defer(id: str, why: str, as_json: bool) -> None:
    """Put a proposal off. It goes on gathering evidence, and `open --all` passes it over."""
    _decide(id, "deferred", why, as_json)


@proposals.command(
    "reject", epilog=examples('wfm proposals reject WA-2026-001 --why "That gate should be strict"')
)
@click.argument("id")
@why_option
@json_option
def reject(id: str, why: str, as_json: bool) -> None:
    """Turn a proposal down. It is never raised again."""
    _decide(id, "rejected", why, as_json)


@proposals.command(
    "open", epilog=examples("wfm proposals open WA-2026-001", "wfm proposals open --all")
)
@click.argument("id", required=False)
@flag("--all", "everything", help="Each pending proposal, one at a time for each workflow.")
@text_option("--why", help="A word to the reviewers, at the top of the pull request.")
@json_option
def open_(id: str | None, everything: bool, why: str, as_json: bool) -> None:
    """Put a proposal on a branch, and open its pull request. Merging that is the approval.

    Your checkout is not touched. With no forge, the local branch serves.
    """
    if (id is None) != everything:
        raise click.UsageError("give either a proposal's ID or --all")
    from wfm.learning.proposals.review import open_proposal

    review = open_proposal(id, why=why)
    lines = [*map(safe, review.notes)] or ["No proposal is pending."]
    if not review.forge and any(p.branch and p.status == "pending" for p in review.proposals):
        lines.append("There is no forge here. Merging a branch is the approval.")
    _print_review(review, as_json, lines)


@proposals.command("sync", epilog=examples("wfm proposals sync"))
@json_option
def sync(as_json: bool) -> None:
    """Read what came of the pull requests: merged is approved, and closed is rejected."""
    from wfm.learning.proposals.review import sync_proposals

    review = sync_proposals()
    table = _table([each for each in review.proposals if each.branch])
    _print_review(review, as_json, [*map(safe, review.notes), *table] or ["Nothing to read."])


@proposals.command("reword", epilog=examples("wfm proposals reword WA-2026-001 --agent claude"))
@click.argument("id")
@click.option("--agent", metavar="AGENT", help="As for `wfm run`. Default: the project's.")
@json_option
def reword(id: str, agent: str | None, as_json: bool) -> int:
    """Have an agent word the advice that a proposal adds to a prompt."""
    from wfm.cli.run_output import print_progress
    from wfm.learning.proposals.reword import reword_proposal

    done = reword_proposal(id, agent=agent, progress=print_progress)
    kept = [f"{done.refusal}; the wording stays as it was"] if done.refusal else []
    _print_proposals([done.proposal], as_json, [], warnings=kept)
    if not (kept or as_json):
        print_patch(done.proposal.change)
    return int(bool(kept))


def explain(id: str, as_json: bool, *, only_diff: bool = False) -> None:
    from wfm.learning.proposals import listing

    found = listing.find_proposal(id)
    lines = list(_detail_lines(found))
    if as_json:
        _print_proposals(
            [found], True, [], text=click.unstyle("\n".join([*lines, "", found.change]))
        )
    elif only_diff and not found.diff:
        raise WfmError(f"{found.id} has no diff", found.stale)
    elif only_diff:
        print_patch(found.diff)
    else:
        say("\n".join([*lines, ""]))
        print_patch(found.change)
        if found.status in ("pending", "deferred"):
            acts = "reject" if found.stale else "approve|open|defer|reject"
            say(f"\nNext: `wfm proposals {acts} {found.id}`.")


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


def _status_lines(found: "Proposal") -> Iterator[str]:
    if where := found.url or (found.status in ("pending", "deferred") and found.branch):
        yield safe(where)
    if found.why:
        yield safe(f"{found.decided_by or 'reason'}: {found.why}")
    if found.stale:
        yield styled(f"stale: {found.stale}", "red")
    if compared := found.comparison:
        yield styled(compared.summary, {"worse": "red", "better": "green"}.get(compared.verdict))
        if found.revert:
            yield f"{found.revert} is the proposal to revert it"
        elif compared.verdict == "worse" and found.is_revertible:
            yield "`wfm learn` proposes to revert it"


def _detail_lines(found: "Proposal") -> Iterator[str]:
    yield from _table([found])
    yield f"\n{safe(found.observation)}"
    yield f"Confidence: {found.confidence}, from {count(found.occurrences, 'occurrence')}"
    yield f"\n{styled('Evidence', bold=True)}"
    shown = found.evidence[-_MAX_EVIDENCE:]
    yield from (safe(f"  {each.run}  {each.shows}") for each in shown)
    if earlier := found.occurrences - len(shown):
        yield styled(f"  and {earlier:,} earlier", dim=True)
    yield f"\n{styled('Impact', bold=True)}"
    for name, said in asdict(found.impact).items():
        yield safe(f"  {name.title() + ':':9} {said}")
    if found.diff != found.change:
        yield f"\n{found.workflow} is not the project's own, so the project gets an amended copy."
