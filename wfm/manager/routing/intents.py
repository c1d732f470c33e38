"""The workflows that a request asks for: one, several, or the full audit."""

import math
from dataclasses import dataclass, replace

from wfm.manager.routing import clauses, naming
from wfm.manager.routing.judging import Verdict, judge
from wfm.manager.routing.knowledge import NOTHING, Knowledge

_SUBJECT_SIGNAL = 1
_CONVINCING, _LIKELY, _UNMISTAKABLE, _BY_RULE = 0.35, 0.5, 0.7, 0.9
_LOOKING = ("analysis", "advisory")


@dataclass(frozen=True)
class Intent:
    verdict: Verdict
    waits: bool = False
    """The request puts it after what precedes it."""
    follow_up: str | None = None


def find(request: str, knowledge: Knowledge) -> list[Intent]:
    """Never empty: where nothing fits, the one verdict says so."""
    if name := naming.prefixed(request, knowledge):
        why = f"{name}: the request's prefix asks for it"
        return [Intent(Verdict(name, request, 1, [why], math.inf))]
    whole, parts = judge(request, knowledge), clauses.split(request, knowledge.rules)
    audits = _full_audit(request, knowledge)
    intents: list[Intent] = []
    for at, part in enumerate(parts):
        is_step = any(near.is_apart for near in parts[at : at + 2])
        if intents and (sequel := _sequel(part.text, intents[-1].verdict, knowledge)):
            intents[-1:] = _with_sequel(intents[-1], sequel, knowledge)
        elif intents and _fixes_findings(part.text, intents[-1], knowledge):
            intents = [_followed_up(intent, knowledge) for intent in intents]
        elif audits and knowledge.rules.phrase("full_audit", part.text):
            intents += [Intent(audit, part.waits and audit is audits[0]) for audit in audits]
        elif len(worries := _complaints(part.text, knowledge)) > 1:
            intents += [replace(worries[0], waits=part.waits), *worries[1:]]
        elif len(parts) > 1 and (verdict := _of_part(part, is_step, intents, knowledge)):
            intents += _unless_absorbed(Intent(verdict, part.waits), intents, knowledge)
    intents = _merged(intents)
    found = {intent.verdict.workflow for intent in intents}
    absorbed = {whole.workflow, *knowledge.rules.absorbs.get(whole.workflow, ())}
    if found <= absorbed and (whole.signal > 0 or len(found) < 2):
        return [Intent(whole, follow_up=intents[0].follow_up if intents else None)]
    if len(intents) == 1 and not intents[0].follow_up and whole.workflow != NOTHING:
        return [Intent(whole)]
    return intents


def _full_audit(request: str, knowledge: Knowledge) -> list[Verdict]:
    rules = knowledge.rules
    if not (said := rules.phrase("full_audit", request)):
        return []
    topics = {name: rules.search(topic, request) for name, topic in rules.topics.items()}
    listed = [name for _, name in sorted((at.start(), n) for n, at in topics.items() if at)]
    if len(listed) == 1 and len(clauses.split(request, rules)) == 1:
        return []  # A full audit of one thing.
    names = listed if len(listed) > 1 else rules.full_audit
    return [
        Verdict(name, request, _BY_RULE, [f'{name}: it is part of "{said[0]}"'])
        for name in names
        if name in knowledge.offered
    ]


def _of_part(
    part: clauses.Clause, is_step: bool, earlier: list[Intent], knowledge: Knowledge
) -> Verdict | None:
    """`None` for a clause that only adds detail to another."""
    verdict = judge(part.text, knowledge)
    if verdict.workflow == NOTHING or (earlier and knowledge.rules.phrase("detail", part.text)):
        return None
    known = knowledge.workflows[verdict.workflow]
    if verdict.signal >= _SUBJECT_SIGNAL or not known.is_built_in:
        return verdict if verdict.confidence >= _CONVINCING else None
    if knowledge.rules.phrase("reporting", part.text):
        return None
    # Any stray words pass for a change to make, so that needs its verb, a "then" or first place.
    may_stand = known.kind in _LOOKING or not part.joint
    needed = _LIKELY if is_step else _UNMISTAKABLE if may_stand else math.inf
    return verdict if verdict.confidence >= needed else None


def _unless_absorbed(intent: Intent, earlier: list[Intent], knowledge: Knowledge) -> list[Intent]:
    """In "amend the spec and build it", the first clause's workflow does both."""
    done = knowledge.rules.absorbs.get(earlier[-1].verdict.workflow, ()) if earlier else ()
    return [] if intent.verdict.workflow in done and not intent.waits else [intent]


def _sequel(text: str, previous: Verdict, knowledge: Knowledge) -> Verdict | None:
    rules = knowledge.rules
    for sequel in rules.sequels:
        if (
            previous.workflow == sequel["after"]
            and (name := sequel["workflow"]) in knowledge.offered
            and rules.search(sequel["says"], text)
            and ("given" not in sequel or rules.search(sequel["given"], previous.text))
        ):
            why = f'{name}: "{text}" follows {previous.workflow}'
            return Verdict(name, f"{previous.text}, then {text}", _BY_RULE, [why])
    return None


def _with_sequel(first: Intent, sequel: Verdict, knowledge: Knowledge) -> list[Intent]:
    """One workflow may do the work of both, as in "update the spec and implement it"."""
    both = judge(sequel.text, knowledge)
    absorbed = knowledge.rules.absorbs.get(both.workflow, ())
    if both.signal >= _SUBJECT_SIGNAL and {first.verdict.workflow, sequel.workflow} <= {*absorbed}:
        return [replace(first, verdict=both)]
    return [first, Intent(sequel, waits=True)]


def _complaints(request: str, knowledge: Knowledge) -> list[Intent]:
    """Symptoms side by side have no verbs to tell them apart, so each must be unmistakable."""
    verdicts = [judge(text, knowledge) for text in clauses.statements(request)]
    clear = [
        verdict
        for verdict in verdicts
        if verdict.confidence >= (_UNMISTAKABLE if verdict.signal >= _SUBJECT_SIGNAL else _BY_RULE)
    ]
    kinds = {name: known.kind for name, known in knowledge.workflows.items()}
    return _merged([Intent(v) for v in clear if kinds.get(v.workflow) in _LOOKING])


def _fixes_findings(text: str, previous: Intent, knowledge: Knowledge) -> bool:
    if not knowledge.rules.phrase("fixing", text):
        return False
    return knowledge.workflows[previous.verdict.workflow].kind == "analysis"


def _followed_up(intent: Intent, knowledge: Knowledge) -> Intent:
    is_analysis = knowledge.workflows[intent.verdict.workflow].kind == "analysis"
    return replace(intent, follow_up="implement") if is_analysis else intent


def _merged(intents: list[Intent]) -> list[Intent]:
    """A workflow runs once, on all the clauses that ask for it."""
    merged: dict[str, Intent] = {}
    for intent in intents:
        first = merged.setdefault(intent.verdict.workflow, intent)
        if intent.verdict.text not in first.verdict.text:
            verdict = replace(first.verdict, text=f"{first.verdict.text}; {intent.verdict.text}")
            merged[verdict.workflow] = replace(first, verdict=verdict)
    return list(merged.values())
