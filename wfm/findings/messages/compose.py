"""Puts a commit's subject, body and trailers together.

Titles and descriptions are other people's text. They are masked, and can neither close an issue,
skip CI nor pass for a trailer.
"""

import functools
import re
import textwrap
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from wfm.checks.evidence import Evidence
from wfm.findings.contents import Contents
from wfm.findings.messages import trailers
from wfm.findings.messages.convention import Convention, Form, Kind
from wfm.findings.messages.kinds import has_rule, is_undescribed, kind_of, short_rule
from wfm.findings.messages.replacements import Replacements, replacements_of
from wfm.findings.messages.subjects import is_replacement, summaries
from wfm.findings.messages.wording import instruction
from wfm.findings.model import Finding
from wfm.findings.plan import Fix, findings_of
from wfm.findings.review import Review
from wfm.forges.text import in_commit
from wfm.redaction.redact import MASK, KnownValues, mentions_secret, random_words
from wfm.text import count, format_location, join_first, one_line

_MAX_TITLE, _MAX_DESCRIPTION, _MAX_READ = 300, 700, 20_000
_MAX_ITEMS, _MAX_EXAMPLES = 20, 5
_SHOWN_FIELDS = ("title", "fix_message", "rule_name", "source_workflow")
_READ_BY_TOOLS = re.compile(
    r"(?i)\b(wfm-[\w-]+|\w[\w-]*-by|breaking[ -]changes?|skip-checks|change-id|release-as) ?:"
)
_NOT_PROSE = re.compile(r"(?ms)^ *(```|~~~).*?(?:^ *\1|\Z)|^#+ [^\n]*")
_VERSIONS = re.compile(r"( ?\b(?:from|to) [<=>^~v]*\d+(?:\.\d+){1,2}(?:-?[a-z]+\.?\d*)?(?:;? |$))")
_ABSOLUTE = re.compile(r"(?<![\w.:/~])(?:~|[A-Za-z]:)?(?:[/\\][\w.@+-]+){2,}")
_MACHINE_FOLDER = re.compile(r"~|\w:|/(?:tmp|home|root|Users|private|var/folders)/.*/")
_EVIDENCE = {
    Evidence.PINNED: "pinned by tests",
    Evidence.EXECUTED: "run by passing tests",
    Evidence.LOADED: "in code that passing tests load",
    Evidence.EQUIVALENT: "leaving the program the same",
    Evidence.UNTESTED: "not fully run by any test",
}
_CAVEATS = {
    Review.AGENT: "An agent wrote {}.",
    Review.UNSAFE: "The report does not mark {} as safe.",
}


@dataclass(frozen=True)
class Composer:
    """Writes the messages of one run."""

    run: str
    convention: Convention = field(default_factory=Convention)
    evidence: Mapping[str, Evidence] = field(default_factory=dict)
    """By finding id. It is empty if nothing was verified."""
    reviews: Mapping[str, Review | None] = field(default_factory=dict)
    secrets: Callable[[str], str] = str
    """Masks what other findings show to be secret."""
    fixers: Mapping[str, str] = field(default_factory=dict)
    """Each fixer's command, by its name."""

    def for_fixes(
        self,
        fixes: Mapping[Fix, Contents],
        mask: Callable[[str], str] = str,
        *,
        absorbed: Sequence[Fix] = (),
        is_untested: bool = False,
        is_repeat: bool = False,
    ) -> str:
        """`fixes` have the contents before each. The formatter has made the `absorbed` ones.

        `mask` hides secrets, and the removed literals that a finding may quote. `is_repeat` is
        whether an earlier commit has fixes of the same rule.
        """
        paths = {path for fix in fixes for path in fix.paths}
        edits = replacements_of(list(fixes), fixes)
        levels = Counter(self.evidence.get(fix.findings[0].id) for fix in fixes)
        is_equivalent = set(levels) == {Evidence.EQUIVALENT}
        if None in levels:
            is_equivalent = not edits.changes_words
        kind = kind_of(list(fixes), is_equivalent=is_equivalent, changes_words=edits.changes_words)
        if kind is Kind.DEPENDENCIES:
            mask = functools.partial(_masked_but_versions, mask)
        clean = functools.cache(lambda text: _defuse(_without_machine_paths(mask(text), paths)))
        describe = functools.cache(lambda text, title: clean(self._prose(text, title)))
        cleaned = [
            [_cleaned(finding, clean, describe) for finding in fix.findings] for fix in fixes
        ]
        findings, everything = [own[0] for own in cleaned], [f for own in cleaned for f in own]
        texts = (clean(text) for text in summaries(findings, paths, edits, kind))
        if is_repeat:
            texts = (re.sub(r"( \([^()]+\))?$", r" again\1", text, count=1) for text in texts)
        subject = self._subject(kind, paths, texts, " (untested)" * is_untested)
        body = [
            *self._explanation(everything, subject, edits, clean),
            "\n".join([self._wrap(_evidence(levels, len(paths))), *self._to_review(everything)]),
            f"The same edits clear {count(len(absorbed), 'other finding')}." * bool(absorbed),
        ]
        listed = findings_of([*fixes, *absorbed])
        return _join(subject, body, trailers.for_fixes(listed, self.run, is_untested=is_untested))

    def for_record(self) -> str:
        prefix = self.convention.prefix(Kind.CHORE, scope="wfm")
        text = f"record {'run' if 'wfm' in prefix else 'wfm run'} {self.run}"
        footer = [f"{trailers.RECORD}: {self.run}", f"{trailers.RUN}: {self.run}"]
        return _join(self.convention.subject(prefix, text), [], footer)

    def for_revert(
        self,
        titles: Mapping[str, str],
        paths: Collection[str],
        taken_along: Sequence[str] = (),
        other_runs: Sequence[str] = (),
    ) -> str:
        """`titles` are those of the reverted findings, by id, as their record has masked them."""
        ids = [id for id in titles if id not in taken_along]
        distinct = list(dict.fromkeys(_defuse(titles[id]) for id in ids))
        verb = "take out" if self.convention.form is Form.TYPED else "revert"
        what = "the fix" if len(ids) == 1 else f"{len(ids):,} fixes"
        texts = [f'{verb} {what} for "{distinct[0].rstrip(".")}"'] * (len(distinct) == 1)
        texts += [f"{verb} {what} for {_defuse(', '.join(ids[:9]))}"] * (len(ids) <= 3)
        subject = self._subject(Kind.REVERT, paths, [*texts, f"{verb} {what}"])
        body = ["The findings were:", self._list(distinct, _MAX_ITEMS)]
        if len(distinct) == 1:
            body = [self._wrap(f"The finding was: {distinct[0]}")]
        if later := list(dict.fromkeys(_defuse(titles[id]) for id in taken_along)):
            body += ["These later fixes depended on it, and go too:", self._list(later, _MAX_ITEMS)]
        return _join(subject, body, trailers.for_revert(list(titles), self.run, *other_runs))

    def _prose(self, description: str, title: str) -> str:
        """A description without its headings and code blocks, or a secret that the fix leaves."""
        text = self.secrets(_NOT_PROSE.sub("", description[:_MAX_READ]))
        words = random_words(text) if mentions_secret(f"{title} {text}") else []
        return KnownValues(words=words).mask(text)

    def _subject(
        self, kind: Kind, paths: Collection[str], texts: Iterable[str], mark: str = ""
    ) -> str:
        """From the first text that fits and has nothing masked, or else the last."""
        prefix, text = self.convention.prefix(kind, paths), ""
        room = self.convention.room(prefix) - len(mark)
        for text in texts:
            if prefix.lower().startswith(Kind.FIX) and self.convention.form is Form.TYPED:
                text = _after_fix_type(text)
            if len(text := in_commit(text, _MAX_TITLE)) <= room and MASK not in text:
                break
        subject = self.convention.subject(prefix, one_line(text, room) + mark)
        return in_commit(subject, _MAX_TITLE)

    def _explanation(
        self,
        findings: Sequence[Finding],
        subject: str,
        edits: Replacements,
        clean: Callable[[str], str],
    ) -> Iterator[str]:
        by_rule: dict[str, list[Finding]] = {}
        for finding in filter(has_rule, findings):
            by_rule.setdefault(short_rule(finding), []).append(finding)
        if len(by_rule) > 1:
            yield self._list([_rule_line(*each) for each in by_rule.items()], _MAX_ITEMS)
        elif by_rule:
            (alike,) = by_rule.values()
            yield from (
                self._of_hunks(alike, edits, clean)
                if is_undescribed(alike[0])
                else self._of_rule(alike)
            )
            descriptions = Counter(filter(None, map(_description, alike)))
            if len(descriptions) == 1:
                yield self._wrap(min(descriptions))
        reviewed = [finding for finding in findings if not has_rule(finding)]
        if len(reviewed) == len(findings) == 1:
            (only,) = reviewed
            is_said = only.title.rstrip(".").lower() in subject.lower()
            yield from map(self._wrap, ["" if is_said else only.title, _description(only)])
        elif reviewed:
            yield self._list(list(_items(reviewed)), _MAX_ITEMS)

    def _of_rule(self, findings: Sequence[Finding]) -> Iterator[str]:
        first = findings[0]
        titles = [title for title, _ in Counter(f.title for f in findings).most_common()]
        titles = [title for title in titles if MASK not in title] or titles
        rule = short_rule(first) + (f" ({first.rule_name})" if first.rule_name else "")
        said = f"Reported by {first.source_workflow or 'the report'} as {rule}:"
        yield f"{self._wrap(said)}\n{self._list(titles, _MAX_EXAMPLES)}"

    def _of_hunks(
        self, findings: Sequence[Finding], edits: Replacements, clean: Callable[[str], str]
    ) -> Iterator[str]:
        """The fixer's command, and its commonest replacements or else some of the edits."""
        if findings[0].from_fixer and (command := self.fixers.get(findings[0].source_workflow)):
            yield self._wrap(f"Made by `{clean(command)}`.")
        pairs = edits.pairs if edits.is_spelling else edits.whole
        repeated = [
            clean(f"replace `{old}` with `{new}`") + f" ({times:,} times)" * (times > 1)
            for (old, new), times in pairs.most_common(_MAX_ITEMS)
            if is_replacement(old, new) and (times > 1 or edits.is_spelling)
        ]
        titles = [f.title for f in findings if not f.from_fixer and instruction(f.title)]
        lines = [line for line in dict.fromkeys(repeated or titles) if MASK not in line]
        if lines and edits.changes_words and not findings[0].is_own:
            is_all = len(lines) == len(edits.pairs if repeated else findings) <= _MAX_EXAMPLES
            heading = "The changes:" if is_all else "Among the changes:"
            yield f"{heading}\n{self._list(lines[:_MAX_EXAMPLES], _MAX_EXAMPLES)}"

    def _to_review(self, findings: Sequence[Finding]) -> Iterator[str]:
        """What the evidence does not say. A fixer has no way to call an edit safe."""
        reviews = Counter(self.reviews.get(f.id) for f in findings if not f.from_fixer)
        for review, text in _CAVEATS.items():
            if number := reviews[review]:
                some = "it" if len(findings) == 1 else "them"
                yield text.format(some if number == len(findings) else f"{number:,} of them")

    def _list(self, items: Sequence[str], limit: int) -> str:
        rest = [f"and {len(items) - limit:,} more"] * (len(items) > limit)
        return "\n".join(self._wrap(item, "- ") for item in [*items[:limit], *rest])

    def _wrap(self, text: str, bullet: str = "") -> str:
        lines = textwrap.wrap(
            in_commit(_defuse(text), _MAX_TITLE + _MAX_DESCRIPTION),
            self.convention.body_width,
            initial_indent=bullet,
            subsequent_indent=" " * len(bullet),
            break_on_hyphens=False,
        )
        # To git, such a line is a comment or starts a patch.
        return "\n".join(re.sub(r"^(?=#|---|diff -|Index: )", " ", line) for line in lines)


def _join(subject: str, body: Iterable[str], footer: Sequence[str]) -> str:
    return "\n\n".join(filter(None, [subject, *body, "\n".join(footer)])) + "\n"


def _cleaned(
    finding: Finding, clean: Callable[[str], str], describe: Callable[[str, str], str]
) -> Finding:
    """The finding with texts that may be committed. A rule's full id may hold a path."""
    full, short = finding.category, short_rule(finding) if has_rule(finding) else finding.category
    texts = {name: clean(getattr(finding, name).replace(full, short)) for name in _SHOWN_FIELDS}
    texts = {name: one_line(text, _MAX_TITLE) for name, text in texts.items()} | {"description": ""}
    if finding.description not in ("", finding.fix_message):
        texts["description"] = describe(finding.description.replace(full, short), finding.title)
    return finding.model_copy(update=texts)


def _description(finding: Finding) -> str:
    """What the description adds to the title, cut at the end of a sentence."""
    text = finding.description
    if text.startswith(finding.title) and re.match(
        r"[.!?]?(?: [A-Z]|$)", text[len(finding.title) :]
    ):
        text = text[len(finding.title) :].lstrip(".!? ")
    if len(text) <= _MAX_DESCRIPTION:
        return text
    whole, stop, _ = text[:_MAX_DESCRIPTION].rpartition(". ")
    return whole + "." if stop else one_line(text, _MAX_DESCRIPTION)


def _items(findings: Sequence[Finding]) -> Iterator[str]:
    """Each title and description once, with its places."""
    places: dict[tuple[str, str], list[str]] = {}
    for finding in findings:
        places.setdefault((finding.title, _description(finding)), []).append(
            format_location(finding)
        )
    seen = set()
    for (title, description), own in places.items():
        more = "" if description in seen else description
        seen.add(description)
        yield f"{title.rstrip('.')} ({join_first(own, 3)}). {more}"


def _rule_line(rule: str, findings: Sequence[Finding]) -> str:
    title = "" if is_undescribed(findings[0]) else f": {findings[0].title}"
    return f"{rule}{title}" + f" ({len(findings):,} times)" * (len(findings) > 1)


def _evidence(levels: Counter[Evidence | None], files: int) -> str:
    size = f"{count(levels.total(), 'change')} in {count(files, 'file')}"
    known = {_EVIDENCE[level]: levels[level] for level in Evidence if levels[level]}
    if not known:
        return f"{size}, not verified."
    if len(known) == 1:
        return f"{size}, {min(known)}."
    return f"{size}: {'; '.join(f'{number:,} {what}' for what, number in known.items())}."


def _after_fix_type(text: str) -> str:
    """Avoid `fix: fix …`. commitlint wants no capital at the start, even of an acronym."""
    if not (found := re.fullmatch(r'fix (?:"([^"]*)"|([^"].*))', text)):
        return text
    rest = found[1] or found[2] or ""
    return rest if rest[:1].islower() else f"resolve {text.removeprefix('fix ')}"


def _masked_but_versions(mask: Callable[[str], str], text: str) -> str:
    """A bump removes a version, which is no secret."""
    return "".join(part if n % 2 else mask(part) for n, part in enumerate(_VERSIONS.split(text)))


def _defuse(text: str) -> str:
    """One line, in which git, a forge and a release tool find nothing to act on."""
    text = _READ_BY_TOOLS.sub(r"\1 -", one_line(text, _MAX_READ))
    return re.sub(r"(?i)\b(this reverts) (commit)", r"\1 the \2", text).replace("*NO_CI*", "NO CI")


def _without_machine_paths(text: str, paths: Collection[str]) -> str:
    """Shorten the paths of a scratch tree, or of the machine that made the report."""

    def shorten(found: re.Match[str]) -> str:
        path = found[0].replace("\\", "/").rstrip(".")
        own = max((each for each in paths if path.endswith(f"/{each}")), key=len, default=None)
        short = own or (path.rpartition("/")[2] if _MACHINE_FOLDER.match(path) else path)
        return found[0] if short == path else short + found[0][len(path) :]

    return _ABSOLUTE.sub(shorten, text)
