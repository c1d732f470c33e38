"""Splits a request into clauses, and finds the workflow or command that each asks for."""

import math
import re
from dataclasses import dataclass, field, replace

from wfm.routing.model import NO_WORKFLOW, RoutingModel, WorkflowProfile, features, score, softmax
from wfm.routing.result import RoutedCommand
from wfm.routing.rules import RoutingRules, similarity
from wfm.words import split_words, stem, stems

_THEN = r"then|after that|afterwards?|followed by|finally|(?:once|when) (?:that|it)(?:'s| is) done"
_OTHERS = "and|also|plus|separately|as well as|but first|before|after|once"
_CONNECTOR = re.compile(
    rf"((?:[,;:]\s|[.?!]\s|\s(?:[-+&\u2013\u2014]|->|\u2192)\s|\s|"
    rf"(?<![\w-])(?:{_THEN}|{_OTHERS})(?![\w-]))+)",
    re.IGNORECASE,
)
_SEQUENCE = re.compile(rf"\b(?:{_THEN}|also|separately)\b", re.IGNORECASE)
_MAX_ITEM_WORDS, _MAX_CLAUSES = 5, 12

_SIMILARITY_WEIGHT, _SIMILAR = 3.0, 0.3
# Signals exist only for the built-in workflows, so the others lean more on their examples.
_CUSTOM_SIMILARITY_WEIGHT, _KEYWORD_WEIGHT = 10.0, 5.0
# The three sources often agree, which would otherwise inflate the confidence.
_TEMPERATURE = 1.4

_SUBJECT_SIGNAL = 1
_CONVINCING, _LIKELY, _UNMISTAKABLE, _BY_RULE = 0.35, 0.5, 0.7, 0.9
_READ_ONLY_KINDS = ("analysis", "advisory")


@dataclass(frozen=True)
class _Clause:
    text: str
    connector: str = ""
    """The words between it and the clause before."""

    @property
    def waits(self) -> bool:
        return bool(re.search(rf"\b(?:{_THEN}|before|after|once|first)", self.connector, re.I))

    @property
    def is_separate(self) -> bool:
        """Whether its connector says that it is a separate task."""
        return bool(_SEQUENCE.search(self.connector))

    @property
    def comes_first(self) -> bool:
        connector = self.connector.lower()
        return bool(re.search(r"\b(?:after|once|first)\s*$", connector) and "." not in connector)


@dataclass(frozen=True)
class Classification:
    workflow: str
    text: str
    confidence: float
    reasons: list[str]
    signal: float = 0
    """The weight of the signals for `workflow`."""
    runners_up: dict[str, float] = field(default_factory=dict)

    @property
    def is_named(self) -> bool:
        return self.signal == math.inf


@dataclass(frozen=True)
class Intent:
    """One workflow that a request asks for."""

    classification: Classification
    waits: bool = False
    """Whether the request puts it after the previous one."""
    follow_up: str | None = None


def find_command(text: str, typed: str, model: RoutingModel) -> RoutedCommand | None:
    """The command that `text` asks for. Free text is taken from `typed`, the whole request."""
    rules = model.rules
    plain = rules.without_filler(text).strip(" ,.?!")
    for name, pattern in rules.commands.items():
        if found := rules.compiled(pattern).fullmatch(plain):
            if found.groupdict().get("text"):
                whole = rules.compiled(pattern).fullmatch(rules.without_filler(typed))
                return RoutedCommand(name, (whole or found)["text"])
            about = found.groupdict().get("about") or ""
            return RoutedCommand(name, _command_argument(about, model))
    return None


def find_intents(request: str, model: RoutingModel) -> list[Intent]:
    """The workflows that a request asks for. If none fits, the one intent has `NO_WORKFLOW`."""
    if name := _prefixed_workflow(request, model):
        why = f"{name}: the request's prefix asks for it"
        return [Intent(Classification(name, request, 1, [why], math.inf))]
    whole, parts = _classify(request, model), _split_clauses(request, model.rules)
    audits = _full_audit(request, model)
    intents: list[Intent] = []
    for at, part in enumerate(parts):
        is_step = any(near.is_separate for near in parts[at : at + 2])
        if intents and (sequel := _sequel(part.text, intents[-1].classification, model)):
            intents[-1:] = _with_sequel(intents[-1], sequel, model)
        elif intents and _fixes_findings(part.text, intents[-1], model):
            intents = [_with_follow_up(intent, model) for intent in intents]
        elif audits and model.rules.phrase("full_audit", part.text):
            intents += [Intent(audit, part.waits and audit is audits[0]) for audit in audits]
        elif len(symptoms := _symptom_intents(part.text, model)) > 1:
            intents += [replace(symptoms[0], waits=part.waits), *symptoms[1:]]
        elif len(parts) > 1 and (classification := _classify_clause(part, is_step, intents, model)):
            intents += _unless_absorbed(Intent(classification, part.waits), intents, model)
    intents = _merge_intents(intents)
    found = {intent.classification.workflow for intent in intents}
    absorbed = {whole.workflow, *model.rules.absorbs.get(whole.workflow, ())}
    if found <= absorbed and (whole.signal > 0 or len(found) < 2):
        return [Intent(whole, follow_up=intents[0].follow_up if intents else None)]
    if len(intents) == 1 and not intents[0].follow_up and whole.workflow != NO_WORKFLOW:
        return [Intent(whole)]
    return intents


def _split_clauses(request: str, rules: RoutingRules) -> list[_Clause]:
    """The clauses in the order in which they are to be done. Background stays with its clause."""
    clauses: list[_Clause] = []
    background = ""
    pieces = _pieces(request)
    for piece, following in zip(pieces, [*pieces[1:], _Clause("")], strict=False):
        # What stands before a colon is a heading for the rest.
        is_label = following.connector.strip() == ":" and not clauses
        # "Then" separates two requests even where their verbs are unknown.
        is_step = (piece if clauses else following).is_separate
        is_item = bool(clauses) and _is_item(piece, clauses[-1], rules)
        if not is_label and (_is_request(piece, rules) or (is_step and not is_item)):
            text = f"{background}{piece.connector}{piece.text}" if background else piece.text
            clauses.append(replace(piece, text=text))
            background = ""
        elif not clauses:
            background += piece.connector + piece.text
        elif is_item:
            verb = rules.phrase("inspecting", clauses[-1].text)
            clauses.append(replace(piece, text=f"{verb[0] if verb else ''} {piece.text}"))
        else:
            clauses[-1] = replace(clauses[-1], text=clauses[-1].text + piece.connector + piece.text)
    return _in_execution_order(clauses) if 1 < len(clauses) <= _MAX_CLAUSES else [_Clause(request)]


def _statements(request: str) -> list[str]:
    """The parts that stand side by side, whether or not they ask for anything."""
    parts = re.split(r"\b(?:and|also|plus)\b", request, flags=re.IGNORECASE)
    return [part.strip(" ,.;") for part in parts] if 1 < len(parts) <= _MAX_CLAUSES else []


def _pieces(request: str) -> list[_Clause]:
    pieces = [_Clause("")]
    for at, part in enumerate(_CONNECTOR.split(request)):
        if at % 2 and part.strip():
            pieces.append(_Clause("", part))
        else:
            pieces[-1] = replace(pieces[-1], text=pieces[-1].text + part)
    return [piece for piece in pieces if piece.text.strip()]


def _is_request(piece: _Clause, rules: RoutingRules) -> bool:
    text = rules.without_filler(piece.text.strip())
    if re.search(r"\b(?:before|after|once)\s*$", piece.connector, re.IGNORECASE):
        # "After the upgrade" and "after adding a row" say when something happened.
        is_own = rules.phrase("own_act", piece.text) and rules.phrase("asking", text)
        return bool(is_own or rules.phrase("achieved", text))
    return bool(rules.phrase("asking", text) or rules.phrase("bare_audit", text))


def _is_item(piece: _Clause, previous: _Clause, rules: RoutingRules) -> bool:
    """Whether `piece` borrows the previous verb, as in "audit the memory and the specs"."""
    item = re.split(r" (?:in|under|across) ", piece.text)[0]
    return (
        len(item.split()) <= _MAX_ITEM_WORDS
        and not piece.comes_first
        and bool(rules.phrase("inspecting", previous.text))
        and any(rules.search(topic, item) for topic in rules.topics.values())
    )


def _in_execution_order(clauses: list[_Clause]) -> list[_Clause]:
    for at, clause in enumerate(clauses):
        is_fronted = at == 1 and clauses[0].connector.strip().lower() == "before"
        if at and (clause.comes_first or is_fronted):
            earlier = clauses[at - 1]
            clauses[at - 1 : at + 1] = [_Clause(clause.text), _Clause(earlier.text, " then ")]
        elif at == 1 and clauses[0].waits:
            clauses[at] = _Clause(clause.text, " then ")
    return clauses


def _named_workflow(text: str, model: RoutingModel) -> str | None:
    """The workflow that a text names. A mention is not enough: a name may be a common word."""
    plain = text.lower()
    for name in _names_in(plain, model):
        spelt = _spellings(name)
        forms = [
            rf"^{spelt}$",
            rf"^(?:please )?(?:run|start|use|launch) (?:an? |the )?{spelt}(?:$| (?:on|for|to) )",
            rf"(?:^|\b(?:run|start|use|using|with|via|through|launch|do|off) )(?:the |an? )?"
            rf"{spelt}[ _-]workflow\b(?!\.\w)",
        ]
        if "_" in name:
            forms.append(rf"(?<![\w/]){re.escape(name)}(?:_workflow)?(?![\w/]|\.\w)")
        if re.search("|".join(forms), plain):
            return name
    return None


def _prefixed_workflow(text: str, model: RoutingModel) -> str | None:
    """The workflow of a request that begins `NAME:`, or with a prefix of that workflow's."""
    head, colon, _ = text.partition(":")
    name = re.sub(r"[ -]", "_", head.strip().lower()).removesuffix("_workflow")
    for workflow, pattern in model.rules.prefixes.items():
        name = workflow if model.rules.compiled(pattern).fullmatch(head.strip()) else name
    return name if colon and name in model.workflows else None


def _command_argument(about: str, model: RoutingModel) -> str | None:
    if run := model.rules.phrase("run_id", about):
        return run["id"] or run["bare"]
    topics = (n for n, topic in model.rules.topics.items() if model.rules.search(topic, about))
    return next(iter(_names_in(about.lower(), model)), None) or next(topics, None)


def _names_in(plain: str, model: RoutingModel) -> list[str]:
    """The workflow names in a text, longest first, since one may contain another."""
    flat = re.sub(r"[ -]", "_", plain)
    return sorted((name for name in model.workflows if name in flat), key=len, reverse=True)


def _spellings(name: str) -> str:
    return "[ _-]".join(map(re.escape, name.split("_")))


def _classify(text: str, model: RoutingModel) -> Classification:
    """Pick one workflow for a text. A guess at a spelling never turns a change into an audit."""
    if name := _named_workflow(text, model):
        return Classification(name, text, 1, [f"{name}: it is named"], math.inf)
    guessed = model.speller.correct(text)
    found = _classify_as(text, guessed, model)
    if _kind(found, model) in _READ_ONLY_KINDS and guessed != (
        certain := model.speller.correct(text, guess=False)
    ):
        other = _classify_as(text, certain, model)
        if _kind(other, model) not in (None, *_READ_ONLY_KINDS) and other.confidence >= _LIKELY:
            return other
    return found


def _kind(classification: Classification, model: RoutingModel) -> str | None:
    profile = model.workflows.get(classification.workflow)
    return profile.kind if profile else None


def _classify_as(text: str, spelt: str, model: RoutingModel) -> Classification:
    """Classify `text`, read as `spelt`, by the classifier, the signals and the nearest example."""
    rules = model.rules
    plain = rules.without_noise(spelt)
    own = stems(plain)
    learned = score(model.weights, features(plain, rules))
    scores, signals, reasons = {}, {}, {}
    for label in (NO_WORKFLOW, *model.offered):
        fired = _signals(plain, label, model)
        signals[label] = sum(weight for weight, _ in fired)
        reasons[label] = [f'it says "{said}"' for weight, said in sorted(fired)[-1:] if weight > 0]
        scores[label] = learned.get(label, 0) + signals[label] + rules.bias.get(label, 0)
        if profile := model.workflows.get(label):
            similar, example = _nearest_example(own, profile, model.rarity)
            weight = _SIMILARITY_WEIGHT if profile.is_built_in else _CUSTOM_SIMILARITY_WEIGHT
            scores[label] += weight * similar**2
            reasons[label] += [f'it is like "{example}"'] if similar > _SIMILAR else []
    shares = softmax([value / _TEMPERATURE for value in scores.values()])
    ranked = sorted(zip(scores, shares, strict=True), key=lambda pair: -pair[1])
    best, confidence = ranked[0]
    if not (model.rarity.keys() & own or signals[best] > 0 or rules.families_in(plain)):
        return Classification(NO_WORKFLOW, text, 0, ["no example has any of its words"])
    why = ", and ".join(reasons[best]) or "its words are nearest to that workflow's examples"
    said = f"{best}: {why}" if best else "it is most like the requests that no workflow serves"
    return Classification(best, text, confidence, [said], signals[best], dict(ranked[1:]))


def _signals(text: str, label: str, model: RoutingModel) -> list[tuple[float, str]]:
    """The weight of each signal that matches, and the words that it matches."""
    rules, profile = model.rules, model.workflows.get(label)
    if profile and not profile.is_built_in:
        return [
            (_KEYWORD_WEIGHT, word) for word in split_words(text) if stem(word) in profile.keywords
        ][:1]
    patterns = rules.signals.get(label, ())
    return [(w, found[0]) for w, pattern in patterns if (found := rules.search(pattern, text))]


def _nearest_example(
    own: list[str], profile: WorkflowProfile, rarity: dict[str, float]
) -> tuple[float, str]:
    similar = ((similarity(own, theirs, rarity), text) for text, theirs in profile.examples.items())
    return max(similar, default=(0, ""))


def _full_audit(request: str, model: RoutingModel) -> list[Classification]:
    rules = model.rules
    if not (said := rules.phrase("full_audit", request)):
        return []
    topics = {name: rules.search(topic, request) for name, topic in rules.topics.items()}
    listed = [name for _, name in sorted((at.start(), n) for n, at in topics.items() if at)]
    if len(listed) == 1 and len(_split_clauses(request, rules)) == 1:
        return []  # A full audit of one thing.
    names = listed if len(listed) > 1 else rules.full_audit
    return [
        Classification(name, request, _BY_RULE, [f'{name}: it is part of "{said[0]}"'])
        for name in names
        if name in model.offered
    ]


def _classify_clause(
    part: _Clause, is_step: bool, earlier: list[Intent], model: RoutingModel
) -> Classification | None:
    """Classify one clause. Returns `None` if it only adds detail to another."""
    classification = _classify(part.text, model)
    if classification.workflow == NO_WORKFLOW or (
        earlier and model.rules.phrase("detail", part.text)
    ):
        return None
    profile = model.workflows[classification.workflow]
    if classification.signal >= _SUBJECT_SIGNAL or not profile.is_built_in:
        return classification if classification.confidence >= _CONVINCING else None
    if model.rules.phrase("reporting", part.text):
        return None
    # Any stray words look like a change request, so require a verb, a "then" or first place.
    may_stand = profile.kind in _READ_ONLY_KINDS or not part.connector
    needed = _LIKELY if is_step else _UNMISTAKABLE if may_stand else math.inf
    return classification if classification.confidence >= needed else None


def _unless_absorbed(intent: Intent, earlier: list[Intent], model: RoutingModel) -> list[Intent]:
    """Drop an intent that the previous workflow covers, as in "amend the spec and build it"."""
    done = model.rules.absorbs.get(earlier[-1].classification.workflow, ()) if earlier else ()
    return [] if intent.classification.workflow in done and not intent.waits else [intent]


def _sequel(text: str, previous: Classification, model: RoutingModel) -> Classification | None:
    rules = model.rules
    for sequel in rules.sequels:
        if (
            previous.workflow == sequel["after"]
            and (name := sequel["workflow"]) in model.offered
            and rules.search(sequel["says"], text)
            and ("given" not in sequel or rules.search(sequel["given"], previous.text))
        ):
            why = f'{name}: "{text}" follows {previous.workflow}'
            return Classification(name, f"{previous.text}, then {text}", _BY_RULE, [why])
    return None


def _with_sequel(first: Intent, sequel: Classification, model: RoutingModel) -> list[Intent]:
    """Add a follow-on workflow, or use one that does both, as in "update the spec and implement
    it".
    """
    both = _classify(sequel.text, model)
    absorbed = model.rules.absorbs.get(both.workflow, ())
    if both.signal >= _SUBJECT_SIGNAL and {first.classification.workflow, sequel.workflow} <= {
        *absorbed
    }:
        return [replace(first, classification=both)]
    return [first, Intent(sequel, waits=True)]


def _symptom_intents(request: str, model: RoutingModel) -> list[Intent]:
    """The intents of a list of symptoms. With no verbs to go by, each needs high confidence."""
    classifications = [_classify(text, model) for text in _statements(request)]
    clear = [
        classification
        for classification in classifications
        if classification.confidence
        >= (_UNMISTAKABLE if classification.signal >= _SUBJECT_SIGNAL else _BY_RULE)
    ]
    return _merge_intents([Intent(v) for v in clear if _kind(v, model) in _READ_ONLY_KINDS])


def _fixes_findings(text: str, previous: Intent, model: RoutingModel) -> bool:
    if not model.rules.phrase("fixing", text):
        return False
    return model.workflows[previous.classification.workflow].kind == "analysis"


def _with_follow_up(intent: Intent, model: RoutingModel) -> Intent:
    is_analysis = model.workflows[intent.classification.workflow].kind == "analysis"
    return replace(intent, follow_up="implement") if is_analysis else intent


def _merge_intents(intents: list[Intent]) -> list[Intent]:
    """Merge the clauses that ask for the same workflow, so that it runs once."""
    merged: dict[str, Intent] = {}
    for intent in intents:
        first = merged.setdefault(intent.classification.workflow, intent)
        if intent.classification.text not in first.classification.text:
            classification = replace(
                first.classification,
                text=f"{first.classification.text}; {intent.classification.text}",
            )
            merged[classification.workflow] = replace(first, classification=classification)
    return list(merged.values())
