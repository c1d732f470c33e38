"""Says in a few words what some fixes change.

A tool's own words are used where they read as an instruction: the fix's message, the finding's
title, or the rule's name. Failing that, the edits themselves are described.
"""

import functools
import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from pathlib import PurePosixPath

from wfm.findings.messages.convention import Kind
from wfm.findings.messages.kinds import has_rule, is_plain_change, is_undescribed, short_rule
from wfm.findings.messages.replacements import Replacements
from wfm.findings.messages.wording import (
    MAX_SNIPPET,
    MAX_VARIANTS,
    for_problem,
    in_common,
    instruction,
    is_sentence,
    lacks_object,
    name_words,
)
from wfm.findings.model import Finding, rank
from wfm.text import count, join_first

_BUMP = re.compile(r"(?i)bump (.+?)(?:(?: from| to|, and) .*)?")
_PURPOSE = re.compile(r"(`|^\w+ \w{4,} \w{4,}) (?:for|to|in|when) [^`]*$")
"""The end of an instruction that can do without it."""
_VERBS = {Kind.REFACTOR: "clean up", Kind.STYLE: "clean up", Kind.FEATURE: "address"}
"""What to do about a problem, if not to fix it."""


def summaries(
    findings: Sequence[Finding], paths: Collection[str], edits: Replacements, kind: Kind
) -> Iterator[str]:
    """Texts for a subject, best first. The caller takes the first that fits."""
    first, verb = findings[0], _VERBS.get(kind, "fix")
    rules = Counter(short_rule(finding) for finding in findings if has_rule(finding))
    if kind is Kind.DEPENDENCIES:
        yield from _of_bumps(findings)
    if not rules:
        yield from _of_titles(findings, paths, verb)
    elif len({finding.category for finding in findings}) > 1:
        yield from _of_several_rules(findings, list(rules), paths)
    elif is_undescribed(first):
        yield from _of_hunks(findings, paths, edits)
    else:
        rule = short_rule(first)
        texts = list(_of_rule(findings, edits, verb))
        for text in texts:
            is_named = name_words(rule) in text.lower() and " " in name_words(rule)
            is_terse = text.count(" ") < 2 and text.split()[-1] not in first.rule_name
            if is_terse and first.rule_name not in ("", rule):
                yield f"{text} ({rule} {first.rule_name})"
            bare = re.sub(r" \([a-z][a-z ]+\)$", "", text)  # The rule takes an aside's place.
            yield from [text] if is_named else (f"{bare} ({name})" for name in _labels(rule))
        yield from texts
        yield from (f"apply the {name} rule" for name in _labels(rule))


def _labels(rule: str) -> list[str]:
    """`@scope/plugin/rule` can do without its plugin."""
    return list(dict.fromkeys([rule, rule.rpartition("/")[2]]))


def _of_rule(findings: Sequence[Finding], edits: Replacements, verb: str) -> Iterator[str]:
    """Wordings that hold for all the fixes come before those that name only the commonest."""
    first, cached = findings[0], functools.cache(instruction)
    messages = [cached(finding.fix_message) for finding in findings]
    titles = [cached(finding.title) for finding in findings]
    vague = [text if text and lacks_object(text) else None for text in messages]
    messages = [None if weak else text for text, weak in zip(messages, vague, strict=True)]
    name = name_words(first.rule_name or short_rule(first))
    yield from in_common(messages)
    yield from in_common(titles)
    yield from _of_one_edit(edits)
    # A name such as `escape-case` or `catch-error-name` only seems to start with a verb.
    named = instruction(re.sub(r"^no ", "avoid ", name))
    yield from [named] if named and (named != name or name.startswith(("sort ", "use "))) else ()
    for texts in (messages, titles):
        if ranked := Counter(filter(None, texts)).most_common(1):
            commonest, more = ranked[0][0], ", and more" * (len(set(texts)) > 1)
            yield commonest + more
            yield _PURPOSE.sub(r"\1", commonest) + more
    yield from [named] if named and name.startswith(("prefer ", "require ")) else ()
    # A rule with a code is named after what it finds, which a vague message then refers to.
    if is_noun := " " in name and bool(first.rule_name):
        yield from (text.replace(" ", f" {name} ", 1) for text in in_common(vague))
        if len(verbs := {(text or "").partition(" ")[0] for text in vague}) == 1 and all(verbs):
            yield f"{min(verbs)} {name}"
    if len({finding.title for finding in findings}) == 1 and not is_sentence(first.title):
        yield for_problem(first.title, verb)
    # What to use may be long, or differ each time, while what it replaces is the same.
    replaced = {finding.title.partition(" instead of ")[2].rstrip(".") for finding in findings}
    if len(replaced) == 1 and all(replaced):
        yield f"avoid {min(replaced)}"
    if is_noun:
        yield f"{verb} {name}"


def _of_hunks(
    findings: Sequence[Finding], paths: Collection[str], edits: Replacements
) -> Iterator[str]:
    """A fixer's category is its name. A plain diff has none."""
    first, where = findings[0], _where(paths)
    tool = "" if is_plain_change(first) else short_rule(first)
    by = f" ({tool})" if tool else ""
    titles = [instruction(title) for title in dict.fromkeys(f.title for f in findings)]
    if all(titles) and not first.from_fixer:  # Such as those that rename a file.
        yield from _joined(list(filter(None, titles)))
    if edits.is_spelling:
        yield f"correct {'a typo' if edits.pairs.total() == 1 else 'typos'} in {where}{by}"
    if not edits.changes_words:
        yield f"reformat {where}{by}"
    yield from (text + (by or f" in {where}") for text in _of_one_edit(edits))
    for (old, new), times in edits.whole.most_common(1):
        if times > max(edits.pairs.total() / 2, 1) and is_replacement(old, new):
            yield f"replace `{old}` with `{new}`, and more{by}"
    if tool and (named := instruction(name_words(tool))):
        yield f"{named} in {where}"
    yield from [f"apply {tool} to {where}", f"apply {tool}"] if tool else [f"update {where}"]


def _of_bumps(findings: Sequence[Finding]) -> Iterator[str]:
    found = [_BUMP.fullmatch(finding.title) for finding in findings]
    if all(found):
        names = list(dict.fromkeys(name for it in found if it for name in it[1].split(", ")))
        yield from [f"bump{findings[0].title[4:]}"] * (len(findings) == 1)
        yield from (f"bump {join_first(names, shown)}" for shown in range(len(names[:4]), 0, -1))


def _of_titles(findings: Sequence[Finding], paths: Collection[str], verb: str) -> Iterator[str]:
    by_severity = sorted(findings, key=lambda finding: rank(finding.severity))
    titles = list(dict.fromkeys(finding.title for finding in by_severity))
    texts = [instruction(title) or for_problem(title, verb) for title in titles]
    # A comment in a review is part of a conversation, and seldom names a problem.
    if all(finding.thread for finding in findings):
        if len(texts) <= MAX_VARIANTS and all(map(instruction, titles)):
            yield "; ".join(texts)
        yield f"address {count(len(findings), 'review comment')} on {_where(paths)}"
    if len(texts) == 1:
        yield texts[0]
        # The body has the rest.
        yield re.split(r"[,;:] | [-\u2013\u2014] | \(| (?:so|which|because|when) ", texts[0])[0]
    yield from _joined(texts)
    categories = {name_words(finding.category) for finding in findings} - {"other"}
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
    if len(distinct) <= MAX_VARIANTS:
        yield "; ".join(distinct)
    if distinct[1:]:
        yield f"{distinct[0]}, and {len(distinct) - 1:,} more"


def _of_one_edit(edits: Replacements) -> Iterator[str]:
    if not edits.is_complete or len(edits.pairs) != 1:
        return
    ((old, new),) = edits.pairs
    if not all(map(_is_quotable, (old, new))):
        return
    if old and new:
        yield f"replace `{old}` with `{new}`"
    else:
        yield f"remove `{old}`" if old else f"add `{new}`"


def is_replacement(old: str, new: str) -> bool:
    """Whether one short piece of code took the place of another."""
    return all(re.search(r"\w", side) and _is_quotable(side) for side in (old, new))


def _is_quotable(code: str) -> bool:
    """Whether it is short, and has no string or number, which might be a secret."""
    return len(code) <= MAX_SNIPPET and not re.search(r"""["'`]|\d{3}""", code)


def _where(paths: Collection[str]) -> str:
    return PurePosixPath(min(paths)).name if len(paths) == 1 else count(len(paths), "file")
