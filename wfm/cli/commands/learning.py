"""`wfm learn` and `wfm patterns`."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict
from typing import TYPE_CHECKING, Any, Literal

import click

from wfm.cli.help import Group, examples
from wfm.cli.options import flag, json_option, why_option
from wfm.cli.output import print_json, safe, say, styled, warn
from wfm.paths import MANAGER_PATH
from wfm.text import count, one_line

if TYPE_CHECKING:
    from wfm.learning.learn import LearnResult
    from wfm.learning.patterns import Pattern, PatternReport

_COLOURS = {"HIGH": "red", "MEDIUM": "yellow"}
_MAX_EVIDENCE = 3


@click.command("learn", epilog=examples("wfm learn && wfm proposals"))
@json_option
def learn(as_json: bool) -> None:
    """Find patterns in the finished runs, and propose amendments to workflows.

    It needs no model, and changes no workflow: only `wfm proposals approve` does.
    """
    from wfm.learning import learn as learning

    learned = learning.learn()
    survey = learned.survey
    if as_json:
        print_json(_as_json(learned))
        return
    warn(*survey.warnings)
    runs = len(survey.history.began)
    shown = [p for p in survey.patterns if p.status != "dismissed" and p.seen.confidence != "LOW"]
    if not (runs or shown):
        say("No run has finished yet, so there is nothing to learn from.")
        return
    say(
        f"{count(runs, 'finished run')}: {count(len(shown), 'pattern') if shown else 'no pattern'}."
    )
    _print_patterns(survey, shown)
    if learned.written:
        say(f"Wrote {count(len(learned.written), 'file')} in {MANAGER_PATH}, for `wfm save`.")
    _print_pending_proposals(learned)


@click.group(
    "patterns", cls=Group, invoke_without_command=True, epilog=examples("wfm patterns --all")
)
@flag("--all", "everything", help="Also list LOW-confidence patterns.")
@json_option
@click.pass_context
def patterns(context: click.Context, everything: bool, as_json: bool) -> None:
    """List the patterns in the finished runs: confirmed, observed and dismissed.

    `wfm explain ID` shows all the evidence for one.
    """
    if context.invoked_subcommand:
        return
    from wfm.learning.patterns import STATUSES
    from wfm.learning.patterns import patterns as find_patterns

    survey = find_patterns()
    if as_json:
        from wfm.learning.learn import LearnResult, list_proposals

        print_json(_as_json(LearnResult(survey, list_proposals(survey))))
        return
    warn(*survey.warnings)
    shown = [p for p in survey.patterns if everything or p.verdict or p.seen.confidence != "LOW"]
    if not shown:
        say(f"No pattern in {count(len(survey.history.began), 'finished run')}.")
    for status in STATUSES:
        if listed := [pattern for pattern in shown if pattern.status == status]:
            say(styled(f"{status.title()} ({len(listed)})", bold=True))
            _print_patterns(survey, listed)
            say()
    if hidden := len(survey.patterns) - len(shown):
        say(f"{hidden} with LOW confidence not shown; --all lists them.")


@patterns.command("confirm", epilog=examples("wfm patterns confirm P-3fa9c1d2"))
@click.argument("id")
@why_option
@json_option
def confirm(id: str, why: str, as_json: bool) -> None:
    """Confirm a pattern, so that it is proposed without waiting for more runs."""
    _decide(id, "confirmed", why, as_json)


@patterns.command(
    "dismiss",
    epilog=examples('wfm patterns dismiss P-3fa9c1d2 --why "The database was down that week"'),
)
@click.argument("id")
@why_option
@json_option
def dismiss(id: str, why: str, as_json: bool) -> None:
    """Dismiss a pattern as a false alarm, so that it is never proposed."""
    _decide(id, "dismissed", why, as_json)


def explain(id: str, as_json: bool) -> None:
    """Print a pattern or a proposal, for `wfm explain`."""
    if id.upper().startswith("WA-"):
        from wfm.cli.commands import proposals

        proposals.explain(id, as_json)
        return
    from wfm.learning.patterns import patterns as find_patterns

    survey = find_patterns()
    pattern = survey.find(id)
    text = "\n".join(_pattern_lines(survey, pattern, len(pattern.seen.evidence)))
    if as_json:
        print_json({"text": click.unstyle(text), "patterns": [_pattern_json(survey, pattern)]})
    else:
        say(text)


def _decide(id: str, status: Literal["confirmed", "dismissed"], why: str, as_json: bool) -> None:
    from wfm.learning.learn import decide_pattern

    learned = decide_pattern(id, status, why=why)
    if as_json:
        print_json(_as_json(learned))
        return
    pattern = learned.survey.find(id)
    say(f"{pattern.seen.id} is {status}.")
    proposal = learned.survey.proposal_of(pattern)
    if status == "confirmed":
        _print_pending_proposals(learned)
    elif any(each.id == proposal and each.status == "pending" for each in learned.proposals):
        say(f"Its proposal stays pending until `wfm proposals reject {proposal}`.")


def _as_json(learned: "LearnResult") -> dict[str, Any]:
    survey = learned.survey
    return {
        "runs": len(survey.history.began),
        "patterns": [_pattern_json(survey, pattern) for pattern in survey.patterns],
        "proposals": list(map(asdict, learned.proposals)),
        "written": learned.written,
        "warnings": survey.warnings,
    }


def _pattern_json(survey: "PatternReport", pattern: "Pattern") -> dict[str, Any]:
    return pattern.document() | {
        "proposal": survey.proposal_of(pattern),
        "outlook": survey.outlook(pattern),
    }


def _print_patterns(survey: "PatternReport", listed: Sequence["Pattern"]) -> None:
    for pattern in listed:
        say("\n".join(["", *_pattern_lines(survey, pattern, _MAX_EVIDENCE)]))


def _pattern_lines(survey: "PatternReport", pattern: "Pattern", max_evidence: int) -> Iterator[str]:
    observation, where = (
        pattern.seen,
        f" in {pattern.seen.workflow}" if pattern.seen.workflow else "",
    )
    level = styled(observation.confidence, _COLOURS.get(observation.confidence))
    yield f"{styled(observation.id, bold=True)}  {safe(observation.kind + where)}  {level}"
    yield safe(f"  {observation.description}")
    if earlier := len(observation.evidence[:-max_evidence]):
        yield styled(f"    and {earlier} earlier: `wfm explain {observation.id}`", dim=True)
    yield from (
        safe(f"    {e.run}  {one_line(e.shows, 240)}") for e in observation.evidence[-max_evidence:]
    )
    if verdict := pattern.verdict:
        yield safe(f"  {verdict.status} by {verdict.by}" + (verdict.why and f": {verdict.why}"))
    if outlook := survey.outlook(pattern):
        yield safe(f"  {outlook}")


def _print_pending_proposals(learned: "LearnResult") -> None:
    pending = [each for each in learned.proposals if each.status == "pending"]
    if pending:
        say()
    for each in pending:
        mark = styled("new", "green") if each.is_new else "pending"
        say(f"{styled(each.id, bold=True)}  {mark}  {safe(f'{each.workflow}: {each.title}')}")
    if pending:
        say(f"Next: `wfm explain {pending[0].id}`, then `wfm proposals approve|open|reject ID`.")
