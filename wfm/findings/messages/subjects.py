"""Says in a few words what some fixes change.

A tool's own words are used where they read as an instruction: the fix's message, the finding's
title, or the rule's name. Failing that, the edits themselves are described.
"""

import functools
import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from pathlib import PurePosixPath

from wfm.findings.messages.kinds import has_rule, is_plain_change, short_rule
from wfm.findings.messages.replacements import Replacements
from wfm.findings.model import Finding, rank
from wfm.text import count

_VERBS = frozenset(
    """
    add adjust allow annotate apply assign avoid await bump call capitalize catch change check
    clarify clean close collapse combine compare convert correct create declare dedent define
    delete disable document downgrade drop enable enclose enforce ensure escape expand extract fix
    flatten format guard handle hoist implement include indent initialize inline insert introduce
    invert iterate join keep limit lower make mark merge migrate modernize move normalize omit
    organize parenthesize pass pin prefer prefix prevent put raise read reduce refactor reformat
    reject remove rename reorder replace require restore retry return reuse revert rewrite
    sanitize set simplify skip sort specify split stop strip swap switch trim unpack unwrap update
    upgrade use validate verify wrap write
    """.split()  # noqa: SIM905
)
_STATEMENT = re.compile(
    r"\b(?:is|are|was|has|have|can|cannot|could|may|might|should|must|will|does|do|never"
    r"|\w+n't|returns|raises|fails|crashes|leaks|ignores|uses|lacks|drops|accepts|allows)\b"
)
_ADVICE = re.compile(r"(?i)\A(?:please|try to|you (?:should|can)|consider(?= (\w+)ing\b)) ")
_SURPLUS = re.compile(r"(?:unneeded|unnecessary|unused|redundant|useless|needless|extra|dead) ")
_CODE = re.compile(r"""`[^`]*`|(?<!\w)'[^']*'(?!\w)|"[^"]*\"""")
_AFTER_NOUN = re.compile(
    rf"(?P<word>\b[a-z]+):? (?P<code>{_CODE.pattern})(?= instead| from| into|$)"
)
_NO_NOUN = re.compile(
    r"an?|the|of|to|in|on|by|as|or|and|for|from|into|with|over|than|\w+(?:ing|ed)"
)
_DANGLING = re.compile(r"\b(?:with|to|it|this|these|them|by|instead of)$|^\w+ (?:it|this|them)\b")
_WITHOUT_OBJECT = re.compile(r"\w+ (?:with|to|as|by|into) [^;]*$")
_MAX_VARIANTS = 3
_MAX_SNIPPET = 24


def summaries(
    findings: Sequence[Finding], paths: Collection[str], edits: Replacements
) -> Iterator[str]:
    """Texts for a subject, best first. The caller takes the first that fits."""
    first = findings[0]
    rules = Counter(short_rule(finding) for finding in findings if has_rule(finding))
    if not rules:
        yield from _of_titles(findings, paths)
    elif len({finding.category for finding in findings}) > 1:
        yield from _of_several_rules(findings, list(rules), paths)
    elif first.is_hunk:
        yield from _of_hunks(findings, paths, edits)
    else:
        rule = short_rule(first)
        texts = list(_of_rule(findings, edits))
        for text in texts:
            is_named = _name_words(rule) in text.lower() and " " in _name_words(rule)
            is_terse = text.count(" ") < 2 and text.split()[-1] not in first.rule_name
            if is_terse and first.rule_name not in ("", rule):
                yield f"{text} ({rule} {first.rule_name})"
            yield from [text] if is_named else (f"{text} ({name})" for name in _labels(rule))
        yield from texts
        yield from (f"apply the {name} rule" for name in _labels(rule))


def _labels(rule: str) -> list[str]:
    """`@scope/plugin/rule` can do without its plugin."""
    return list(dict.fromkeys([rule, rule.rpartition("/")[2]]))


def _of_rule(findings: Sequence[Finding], edits: Replacements) -> Iterator[str]:
    """Wordings that hold for all the fixes come before those that name only the commonest."""
    instruction = functools.cache(_instruction)
    messages = [instruction(finding.fix_message) for finding in findings]
    titles = [instruction(finding.title) for finding in findings]
    vague = [text if text and _WITHOUT_OBJECT.match(text) else None for text in messages]
    messages = [None if weak else text for text, weak in zip(messages, vague, strict=True)]
    name = _name_words(findings[0].rule_name or short_rule(findings[0]))
    yield from _in_common(messages)
    yield from _in_common(titles)
    yield from _of_one_edit(edits)
    if named := _instruction(re.sub(r"^no ", "avoid ", name)):
        yield named
    for texts in (messages, titles):
        if ranked := Counter(filter(None, texts)).most_common(2):
            yield ranked[0][0] + ", etc." * (ranked[0][1] < len(texts))
    if " " in name:
        for verb, _, rest in (text.partition(" ") for text in _in_common(vague)):
            yield f"{verb} {name} {rest}"
        if len(verbs := {(text or "").partition(" ")[0] for text in vague}) == 1 and all(verbs):
            yield f"{min(verbs)} {name}"
        yield f"{'replace' if name.startswith('manual ') else 'clean up'} {name}"
    if len({finding.title for finding in findings}) == 1:
        yield _problem(findings[0].title)
    yield from _in_common(vague)


def _of_hunks(
    findings: Sequence[Finding], paths: Collection[str], edits: Replacements
) -> Iterator[str]:
    """A fixer's category is its name. A plain diff has none."""
    first, where = findings[0], _where(paths)
    tool = "" if is_plain_change(first) else short_rule(first)
    by = f" ({tool})" if tool else ""
    titles = [_instruction(title) for title in dict.fromkeys(f.title for f in findings)]
    if all(titles):  # Such as those that rename a file or raise a pin.
        yield from _joined(list(filter(None, titles)))
    if edits.is_spelling:
        yield f"correct {'a typo' if edits.pairs.total() == 1 else 'typos'} in {where}{by}"
    if not edits.changes_words:
        yield f"reformat {where}" + (f" with {tool}" if tool else "")
    yield from (text + (by or f" in {where}") for text in _of_one_edit(edits))
    if tool and (named := _instruction(_name_words(tool))):
        yield f"{named} in {where}"
    yield from [f"apply {tool} to {where}", f"apply {tool}"] if tool else [f"update {where}"]


def _of_titles(findings: Sequence[Finding], paths: Collection[str]) -> Iterator[str]:
    by_severity = sorted(findings, key=lambda finding: rank(finding.severity))
    titles = list(dict.fromkeys(finding.title for finding in by_severity))
    texts = [_instruction(title) or _problem(title) for title in titles]
    # A comment in a review is part of a conversation, and seldom names a problem.
    if all(finding.thread for finding in findings):
        if len(texts) <= _MAX_VARIANTS and all(map(_instruction, titles)):
            yield "; ".join(texts)
        yield f"address {count(len(findings), 'review comment')} on {_where(paths)}"
    if len(texts) == 1:
        yield texts[0]
        # The body has the rest.
        yield re.split(r"[,;:] | [-\u2013\u2014] | \(| (?:so|which|because|when) ", texts[0])[0]
    yield from _joined(texts)
    categories = {_name_words(finding.category) for finding in findings} - {"other"}
    what = f"{min(categories)} issue" if len(categories) == 1 else "issue"
    yield f"address {count(len(findings), what)} in {_where(paths)}"
    yield f"address {count(len(findings), 'issue')}"


def _of_several_rules(
    findings: Sequence[Finding], rules: Sequence[str], paths: Collection[str]
) -> Iterator[str]:
    if len(rules) > 1 and all(map(has_rule, findings)):
        yield f"apply the fixes for {', '.join(rules[:-1])} and {rules[-1]} to {_where(paths)}"
    yield f"apply {count(len(findings), 'fix')} to {_where(paths)}"
    yield f"apply {count(len(findings), 'fix')}"


def _joined(texts: Sequence[str]) -> Iterator[str]:
    distinct = list(dict.fromkeys(texts))
    if len(distinct) <= _MAX_VARIANTS:
        yield "; ".join(distinct)
    if distinct[1:]:
        yield f"{distinct[0]}, and {len(distinct) - 1:,} more"


def _of_one_edit(edits: Replacements) -> Iterator[str]:
    if not edits.is_complete or len(edits.pairs) != 1:
        return
    ((old, new),) = edits.pairs
    if not all(map(is_quotable, (old, new))):
        return
    if old and new:
        yield f"replace `{old}` with `{new}`"
    else:
        yield f"remove `{old}`" if old else f"add `{new}`"


def is_quotable(code: str) -> bool:
    """Whether it is short, and has no string or number, which might be a secret."""
    return len(code) <= _MAX_SNIPPET and not re.search(r"""["'`]|\d{3}""", code)


def _in_common(texts: Sequence[str | None]) -> Iterator[str]:
    """What all the texts say, if they differ only in the code that they quote."""
    distinct = [text for text, _ in Counter(texts).most_common() if text]
    if not all(texts):
        return
    if len(distinct) == 1:
        yield distinct[0]
    bare = {_AFTER_NOUN.sub(_noun_only, text) for text in distinct}
    if len(bare) == 1 and _is_whole(text := min(bare)) and not _CODE.search(text):
        is_plural = len(texts) > 1 and re.fullmatch(rf"\w+ {_SURPLUS.pattern}\w+[^sy]", text)
        yield text + "s" * bool(is_plural)
    if len({_CODE.sub("`", text) for text in distinct}) == 1 and len(distinct) <= _MAX_VARIANTS:
        slots = zip(*(_CODE.findall(text) for text in distinct), strict=True)
        yield _CODE.sub(lambda _: "/".join(dict.fromkeys(next(slots))), distinct[0])

    short = {_AFTER_NOUN.sub(lambda it: _noun_only(it, _MAX_SNIPPET), text) for text in distinct}
    if len(short) == 1:
        yield min(short)


def _noun_only(found: re.Match[str], longer_than: int = 0) -> str:
    """Drop the code from "import `os`", where the word before it says what it is."""
    word = found["word"]
    is_noun = word not in _VERBS and not _NO_NOUN.fullmatch(word) and not _SURPLUS.match(f"{word} ")
    return word if is_noun and len(found["code"]) > longer_than else found[0]


def _instruction(text: str) -> str | None:
    """The first clause that tells what to do, or that calls something surplus or missing."""
    hidden = _CODE.sub(lambda code: "_" * len(code[0]), text)
    for clause in re.finditer(r"(?:^|(?<=[.;:,!] ))(?=(.+?)(?:[.!](?: |$)|$))", hidden):
        said = _lower(_without_advice(text[clause.start(1) : clause.end(1)]))
        bare = _CODE.sub("_", said)
        if "?" in bare or _STATEMENT.search(
            re.split(r"[,:] | (?:that|which|when|if|as|since) ", bare)[0]
        ):
            continue
        if _SURPLUS.match(said) or said.startswith("missing "):
            said = f"{'add' if said.startswith('missing ') else 'remove'} {said}"
        if said.partition(" ")[0] in _VERBS and _is_whole(said):
            return said.removesuffix(" instead").removesuffix(" here")
    return None


def _without_advice(text: str) -> str:
    """ "Consider using x" and "please use x" both become "use x"."""
    if not (found := _ADVICE.match(text)):
        return text
    rest = text[found.end() :]
    if stem := found[1]:
        verb = next((verb for verb in (stem, f"{stem}e", stem[:-1]) if verb in _VERBS), None)
        return verb + rest[len(stem) + 3 :] if verb else text
    return rest


def _is_whole(text: str) -> bool:
    return " " in text and not _DANGLING.search(text)


def _problem(title: str) -> str:
    """An instruction from a title that names a problem."""
    text = _lower(title.rstrip("."))
    return f'fix "{text}"' if _STATEMENT.search(_CODE.sub("_", text)) else f"fix {text}"


def _lower(text: str) -> str:
    """Lower the first letter, unless the first word is an acronym or a name from the code."""
    return text[0].lower() + text[1:] if re.match(r"[A-Z][a-z-]*(?![\w.(])", text) else text


def _name_words(name: str) -> str:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name.rpartition("/")[2])
    return " ".join(re.split(r"[-_\s]+", spaced)).lower()


def _where(paths: Collection[str]) -> str:
    return PurePosixPath(min(paths)).name if len(paths) == 1 else count(len(paths), "file")
