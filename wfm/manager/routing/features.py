"""What the classifier sees of a text."""

import re
from itertools import combinations

from wfm.manager.routing.rules import Rules
from wfm.manager.routing.words import root, words
from wfm.memory.ranking.words import STOP_WORDS

Features = list[tuple[float, list[str]]]
"""Groups of features, each with the strength of its members."""

_ARTICLES = frozenset({"a", "an", "the", "our", "my", "please", "s"})
_TITLE_TAG = re.compile(r"\W{0,20}(?:\[[^\]]*\]|[\w-]+(?:\([^)]*\))?!?:)")


def features(text: str, rules: Rules) -> Features:
    said = [word for word in words(text) if word not in _ARTICLES]
    roots = [root(word) for word in said]
    places = rules.families_in(text)
    kinds = sorted([*places, *(name for name in rules.shapes if rules.search(f"<{name}>", text))])
    # The verb tells a request from a remark, and in a title it follows "[Bug]" or "fix(cli):".
    tag = _TITLE_TAG.match(text)
    openings = {0, len(words(tag[0])) if tag else 0}
    verbs = [name for name, found in places.items() if openings.intersection(found)]
    padded = [f" {word} " for word in said if word not in STOP_WORDS]
    groups = [
        (1.6, [f"<{name}>" for name in kinds]),
        (1.2, [f"<{name}>+" for name, found in places.items() if len(found) > 1]),
        (1.0, ["", *roots, *(f"^{first}" for first in roots[:1]), *(f"^<{v}>" for v in verbs)]),
        (0.4, [f"<{one}><{other}>" for one, other in combinations(kinds, 2)]),
        (0.4, [f"^<{verb}><{name}>" for verb in verbs for name in kinds if name != verb]),
        (0.4, [f"#{word[at : at + 3]}" for word in padded for at in range(len(word) - 2)]),
    ]
    return [(strength, list(dict.fromkeys(names))) for strength, names in groups]
