"""What the English words of a request say of its size, and of the kind of change that it asks for.

Both are guesses, and each errs on its safe side. A run checks the size against the files that
change. A request that is not understood needs the strongest proof, or a person's decision.
"""

import enum
import re
from typing import NamedTuple

_MAX_WORDS, _MAX_REPORT_WORDS = 60, 400
_MAX_READ = 5000


class ChangeKind(enum.IntEnum):
    """In the order of how much must be shown."""

    PROSE = enum.auto()
    CHORE = enum.auto()
    """Like a refactoring, but it may change only settings, such as a dependency's version."""
    REFACTORING = enum.auto()
    TESTS = enum.auto()
    BEHAVIOUR = enum.auto()


class Size(NamedTuple):
    is_small: bool
    reason: str


_START = r"^\W*(?:(?:please|can you|could you|let.s) )*"
_CLAUSE_START = r"(?:^\W*|[.;,:] |\b(?:and|then|also|please) )"
_COSMETIC = (
    r"\b(?:typos?|misspel\w+|reword|(?:broken|dead) links?"
    r"|(?:spelling|grammar|wording|punctuation|whitespace|indentation)"
    r"(?: (?:in|of|mistakes?|errors?)\b|\W*$))"
)
_FAULT = (
    r"\b(?:off.by.(?:one|1)|broken|crash(?:es)?|regression|wrong(?:ly)?|incorrect(?:ly)?|panics?"
    r"|null pointer|segfault|traceback|(?-i:[A-Z]\w+(?:Error|Exception))|bug"
    r"|fails (?:on|when|with|if)|does ?n.t work)\b"
)
_REPAIR = rf"{_START}(?:fix|correct|repair)\b|{_FAULT}"

_BUILDS = (
    rf"{_CLAUSE_START}(?:add|implement|build|create|introduce|integrate|refactor|redesign|rewrite"
    r"|migrate|port)\b(?! (?:\S+ ){0,3}?(?:missing|checks?|guards?|fallback|docstrings?|tests?"
    r"|type hints?|special case|comment (?:to|on|in|above))\b)"
)
_WIDE = r"\b(?:everywhere|across|throughout|codebase)\b"
_OPEN_ENDED = (
    r"\b(?:everything|(?:all|every|any|several|various|remaining)(?: \w+){0,3} "
    r"(?:bug|issue|problem|error|warning|failure|crash|test)(?:e?s)?|bugs|issues|problems)\b"
)
_DELICATE = (
    r"\b(?:o?auth[nz]?|authenticat\w+|authori[sz]\w+|security|vulnerab\w+|injection|passwords?"
    r"|permissions?|payments?|migrations?|race|deadlocks?|corrupt\w*)\b"
)
_LARGE_PART = (
    r"\b(?:(?:sub)?systems?|modules?|services?|frameworks?|engines?|backends?|databases?|plugins?"
    r"|dashboards?|integrations?|architecture|features?|apps?|platforms?|pipelines?|prototypes?"
    r"|modes?|themes?|configurable|customi[sz]able|research)\b"
)
_DETAIL = r"\b(?:when|if|unless|instead|no longer)\b|`|\w\(\)|\w[_.]\w|(?-i:[a-z][A-Z][a-z]+\()"

_PREFIXES = {
    ChangeKind.PROSE: "docs?|documentation|prose|style",
    ChangeKind.CHORE: "chore|build|ci|deps",
    ChangeKind.REFACTORING: "refactor(?:ing)?|perf",
    ChangeKind.TESTS: "tests?",
    ChangeKind.BEHAVIOUR: "fix|bug(?:fix)?|hotfix|patch|feat(?:ure)?|behaviou?r",
}
_DOCUMENT = (
    r"(?:docs?|documentation|readme|change ?log|release notes|docstrings?|guides?|tutorials?|manual"
    r"|licen[cs]e|copyright|commented.out code|(?:an?|the|stale|outdated) comments?"
    r"|\S+\.(?:md|rst|adoc))"
)
# A word that only qualifies what follows, unlike those of "fix half() to match the docs".
_QUALIFIER = (
    r"(?:(?!(?:and|as|at|by|for|from|if|in|including|of|on|per|plus|see|so|that|to|when|which"
    r"|with)\b)[^\s,]+ )"
)
_NAME_ENDS = r"(?![\w(.-])"
_CORRECTION = (
    rf"{_START}(?:reword\b|(?:"
    rf"(?:fix|correct|repair|update|improve|remove) {_QUALIFIER}{{0,2}}?(?:of )?"
    rf"|{_QUALIFIER}{{1,3}}?(?:is|are|has|have) {_QUALIFIER}{{0,2}}?"
    rf")?(?<!ing )(?:an? )?{_COSMETIC})"
)
_PROSE = (
    rf"{_START}(?:(?:document|describe|explain|clarify|proofread|rephrase|reformat){_NAME_ENDS}"
    r"|(?:(?:update|fix|correct|improve|add|(?:re)?write|edit|remove|delete|expand|shorten)"
    rf" {_QUALIFIER}{{0,4}}?"
    r"|(?:mention|update|fix|correct|improve|add|edit|remove|delete|expand|shorten)"
    rf" {_QUALIFIER}{{1,5}}?(?:(?:of|on|for|about) {_QUALIFIER}{{1,3}}?)?(?:in|to) (?:the )?"
    rf"{_QUALIFIER}?(?<!match )(?<!follow ))"
    rf"{_DOCUMENT}(?:\W*$| (?:to|on|in|of|for|above|about|with|from|that|so)\b))"
)
_TESTS = (
    rf"{_START}(?:(?:test|cover){_NAME_ENDS}"
    r"|(?:add|write|fix|repair|extend|improve|increase|raise|update|port)"
    rf" {_QUALIFIER}{{0,4}}?(?:tests?|coverage)\b)(?![- ](?:first|driven|runner|command|mode))"
)
_CHORE = rf"{_START}(?:bump|upgrade|pin) |\b(?:unused|unneeded) (?:dependenc|packages?\b)"
_REFACTORING = (
    rf"{_START}(?:refactor|rename|extract|inline|move|split|reorgani[sz]e|restructure|simplify|tidy"
    rf"|clean ?up|de-?duplicate|moderni[sz]e|optimi[sz]e|speed up|annotate){_NAME_ENDS}"
    r"|\b(?:remove|delete|drop)(?: \w+){0,2} (?:unused|unneeded|dead|stale|duplicated?|redundant"
    r"|leftover|stray|debug)\b|\btype (?:hints?|annotations?|errors?)\b"
    r"|\blint(?:er)? (?:errors?|warnings?|failures?|issues?|findings?)\b|\bfaster(?! \w+$)\b"
    r"|\b(?:no change (?:in|of)|without changing(?: \w+)?) behaviou?r\b"
)
# As in "rename loses the mode", where the first word is the name of a command and no verb.
_MISBEHAVES = r"^\S+ (?:should|must|ignores|loses|drops|deletes|skips|hangs|throws|raises)\b"
# A clause that asks for more begins with one of these verbs.
_NEXT_CLAUSE = re.compile(
    r"(?i)(?:[.;,] |\b(?:and|then|also) )+(?=(?:fix|add|implement|make|handle|support|return|raise"
    r"|allow|change|create|build|update|document|refactor|rename|remove|write)\b)"
)


def title_of(request: str) -> str:
    return request[:_MAX_READ].strip().partition("\n")[0]


def size_of(request: str) -> Size:
    """A request is small unless something in it says otherwise."""
    text, words = request[:_MAX_READ], len(request.split())
    is_repair = _has(_REPAIR, text)
    # A bug report is long for its example and its traceback, and its first line is the request.
    title = title_of(text) if is_repair else text
    if _has(_BUILDS, title):
        return Size(False, "the request asks for new or restructured code")
    if _has(_WIDE, title):
        return Size(False, "the request reaches across the project")
    if words > (_MAX_REPORT_WORDS if is_repair else _MAX_WORDS):
        return Size(False, "the request is too long for a small fix")
    if _has(_COSMETIC, title):
        return Size(True, "the request is about wording or layout")
    if _has(_OPEN_ENDED, title):
        return Size(False, "the request is for an open number of repairs")
    if _has(_DELICATE, title):
        return Size(False, "the request touches security, data or concurrency")
    if is_repair:
        return Size(True, "the request is for one small repair")
    if _has(_LARGE_PART, text) and not _has(_DETAIL, text):
        return Size(False, "the request is about a whole part of the project")
    return Size(True, "the request is for one small change")


def kind_of(request: str) -> ChangeKind:
    """By a prefix such as `refactor:`, or else by the most demanding clause of the first line."""
    title = title_of(request)
    prefixes = (
        k for k, words in _PREFIXES.items() if _has(rf"^(?:{words})(?:\(.*\))?!?(?::|$)", title)
    )
    stated = next(prefixes, None)
    if stated and stated is not ChangeKind.BEHAVIOUR:
        return stated
    # `fix: a typo in the README` is still prose.
    rest = title.partition(":")[2] if stated else title
    return max(map(_kind_of_clause, _NEXT_CLAUSE.split(rest.strip())))


def _kind_of_clause(clause: str) -> ChangeKind:
    if _has(_CORRECTION, clause):
        return ChangeKind.PROSE
    if _has(_MISBEHAVES, clause):
        return ChangeKind.BEHAVIOUR
    if _has(_TESTS, clause):
        return ChangeKind.TESTS
    if _has(_FAULT, clause):
        return ChangeKind.BEHAVIOUR
    if _has(_PROSE, clause):
        return ChangeKind.PROSE
    if _has(_CHORE, clause):
        return ChangeKind.CHORE
    return ChangeKind.REFACTORING if _has(_REFACTORING, clause) else ChangeKind.BEHAVIOUR


def _has(pattern: str, text: str) -> bool:
    return bool(re.search(pattern, text, re.IGNORECASE))
