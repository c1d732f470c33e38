"""Judges whether a suggested fix is real code. Advice must never be pasted into a file.

`is_advice` looks at the text alone. Its main sign of a sentence is words side by side with no
operator or keyword between them. It errs towards advice, which only leaves a finding to a person.

`mark_placeholders` looks at the file too. It catches a statement that does nothing, and a name
that nothing defines.
"""

import difflib
import functools
import itertools
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import PurePosixPath

from tree_sitter import Node

from wfm import languages
from wfm.findings.contents import Contents
from wfm.findings.edits import splices
from wfm.findings.edits.splices import Splice, TakenRanges
from wfm.findings.model import Edit
from wfm.findings.tracker import FindingTracker, Status, TrackedFinding
from wfm.languages.base import Language
from wfm.languages.names import Names, words

# Languages in which two names never stand side by side, and those in which many do.
_OPERATOR_LANGUAGES = (".py", ".pyi", ".js", ".mjs", ".cjs", ".ts", ".mts", ".rs", ".json", ".toml")
_COMMAND_LANGUAGES = (".sh", ".bash", ".zsh", ".sql", ".yml", ".yaml", ".mk", ".css", "")
_TEMPLATE_LANGUAGES = (".js", ".mjs", ".cjs", ".jsx", ".ts", ".mts", ".tsx", ".go", ".sh", ".bash")
_DOCUMENTS = (".md", ".mdx", ".rst", ".txt", ".adoc", ".html")

_STATEMENTS = """
    assert async await break case class const continue def defer del elif else end enum except exit
    export extern finally fn for from func function global go goto if impl import interface lambda
    let loop match mod new nonlocal package pass pub raise return static struct switch throw trait
    try type unsafe use var void where while with yield"""
_CONNECTIVES = """
    abstract and as catch declare default delete do dyn extends final get implements in infer
    instanceof is keyof long move mut namespace not of or override private protected public
    readonly ref satisfies set short signed throws typeof unsigned volatile"""
_KEYWORDS = frozenset((_STATEMENTS + _CONNECTIVES).split())

_STRING = (
    r'[bfru]{0,2}(?:"""[\s\S]*?"""|\'\'\'[\s\S]*?\'\'\'|"(?:\\.|[^"\\\n])*")'
    r"|(?<![\w&<])[bfru]{0,2}'(?:\\.|[^'\\\n])*'"
)
_COMMENT = (
    r"/\*(?:(?!/\*)[\s\S])*?\*/|<!--(?:(?!<!--)[\s\S])*?-->"
    r"|(?<!\S)(?://|-- |#(?![\[!]|[a-z]+\b ?\S)).*"
)
_ELISION = re.compile(
    r"^[ \t]*(?:\.\.\.|…)[ \t;,]*$|(?://|#|/\*) ?(?:\.\.\.|…)|[({,] ?(?:\.\.\.|…) ?[)}]|→|⇒"
    r"|(?://|#|/\*) ?(?:the )?(?:rest of|existing code|unchanged|as before|same as)\b"
    r"|^(?:before|after|old|new): .*\n(?:after|new): |^- .*\n\+ |```"
    r"|(?:^|= )<[a-z_ ]+>(?:$|\()|^[(\[](?:remove|delete)\w*[)\]]$|^s/.*/.*/g?$"
    r"|^\w+ -> \w+$|= \.\.\.$"
    r"|(?://|#|/\*) ?(?:your \w+(?: \w+)? (?:goes )?here|keep (?:the )?(?:existing|rest))\b"
    r"|# ?\[rest of|\bor similar\b|\bis (?:safer|better|preferred)\b|^this should\b",
    re.MULTILINE | re.IGNORECASE,
)
_INSTRUCTION = re.compile(
    r"""(?:[(*-]\ ?|\d\.\ )?(?:
        add|avoid|call|cache|change|check|clarify|close|consider|convert|delete|document|don't|drop
      | ensure|escape|extract|fix|guard|handle|implement|initiali[sz]e|inline|introduce|mention
      | move|pin|please|prefer|quote|refactor|remove|rename|rephrase|replace|reword|rewrite|sanitize
      | say|see|should|simplify|split|swap|typo|update|use|validate|wrap
    )(?:[.)]?$|:?\ +(?![=(+*/%|&<>{-]|:=))""",
    re.VERBOSE | re.IGNORECASE,
)
_ENGLISH = re.compile(
    r"(?<![\w.$-])(?:the|an|these|that|should|must|could|would|rather|than|via|because|e\.g\.)"
    r" +[\w`]|[\w)\]`\"] +(?:instead|here|needed)\b",
    re.IGNORECASE,
)
_OPENING = re.compile(r"(?:[-*] |\d\. )?[A-Z][a-z'-]+[:,]? +(?![=(+*/%|&<>{-]|:=)\S")
_DECLARATION = re.compile(
    r"\w+ \w+ ?(?:[=;,(].*)?[;{,]|\w+ +[\w.*\[\]]+(?: +\"\")?|\w+: [\w.\[\], |]+ = .*"
)
_CONDITION = re.compile(r"(?:\} ?)?(?:else )?(?:if|for|while) ?\(")
_NO_ANSWER = re.compile(r"n/a|none|null|-|tbd|to-?do\b.*|unknown", re.IGNORECASE)
_MARKER = re.compile(
    r"""(?:remove|delete|drop|omit)(?:d|ted)?
        (?:[-_\ ](?:this|these|the|it|me|entire|entirely|whole|lines?|block|code|statement))*
      | no[-_\ ]?(?:change|fix)s?(?:[-_\ ](?:needed|required))? | unchanged | same[-_\ ]as[-_\ ]\w+
      | n[/.]a | not[-_\ ]applicable | redacted | placeholder | todo | tbd | fixme
      | see[-_\ ](?:above|below|description) | self[-\ ]explanatory""",
    re.VERBOSE | re.IGNORECASE,
)
_SECRET = r"(?:key|token|secret|password|passwd|credentials?)"
_FILL_IN = re.compile(
    rf"""(?<![\w/-])(?:
        (?:your|insert|put|enter|add|replace|paste)[-_][\w-]{{0,60}}?[-_]?here
      | (?:\w{{2,4}}[-_])?your[-_](?:[\w-]{{0,40}}[-_])?(?:{_SECRET}|id|domain|bucket|username|url)
      | [\w-]{{0,40}}{_SECRET}[-_](?:goes[-_])?here | (?:change|replace)[-_]?(?:me|this)
      | replace[-_]with[-_][\w-]+
    )(?![\w(-])
    | <(?:your|insert)[-_\ ][\w\ -]+>(?![^\n]*</)""",
    re.VERBOSE | re.IGNORECASE,
)
_MASKED_VALUE = re.compile(
    r"""[<\[]?(?:redacted|placeholder|todo|tbd|fixme|removed?)[>\]]? | (?:\w+[-_])?x{4,}
      | \*{3,} | \.\.\. | <\w+(?:[-_\ ]\w+)+> | <(?-i:[A-Z]{3,})> | /?path/to/.*""",
    re.VERBOSE | re.IGNORECASE,
)
_SETTING = re.compile(r"""(.*?[\w\]"'][ \t]*(?::=|[=:])[ \t]*)["']?(.*?)["']?[,;]?""")
_STUB = re.compile(r"(?:pass|return(?: None| nil| null)?|[{}]+|(?:raise|throw) .*|todo!\(.*\));?")
_OMISSION = re.compile(
    r"""\W*(?:todo|fixme|implement|your|remove|delete|insert|add\ your
      | keep|existing|previous|earlier|other|remaining|original)\b
      | .*\b(?:here|omitted|unchanged)\W*$""",
    re.VERBOSE | re.IGNORECASE,
)
_SAMPLES = re.compile(r"(?:^|[/._-])(?:example|sample|template|dist)s?(?:$|[/.])", re.IGNORECASE)
_UNSPACED_SCRIPT = re.compile("[\u0e00-\u0e7f\u3000-\u9fff\uac00-\ud7af\uff00-\uffef]{2}")

_TYPE_NAME = re.compile(rb"[A-Z]+[a-z0-9][A-Za-z0-9]*")
_DEFINED = re.compile(
    rb"(?m)(?:\b(?:def|class|func|function|fn|const|var|static|type) "
    rb"|^[ \t]*(?=\w+\s*(?:=|$)))(\w+)"
)
_INERT = re.compile(
    r"\w*identifier|integer|number|none|null|undefined|true|false|ellipsis|attribute|member_expression|comment"
    r"|selector_expression|list|array|tuple|parenthesized_expression|expression_statement"
    r"|(?:not|binary|boolean|comparison)_operator|binary_expression|string(?:_\w+)?"
)


def is_advice(suggestion: str, current: str, path: str) -> bool:
    """Whether `suggestion` describes a change to `current` rather than being its replacement."""
    language = PurePosixPath(path).suffix.lower()
    if not suggestion.strip():
        return bool(suggestion)  # Only an empty one deletes.
    if _is_marker(suggestion.strip(), current.strip()):
        return True
    gaps = [len(_ELISION.findall(re.sub(_STRING, '""', text))) for text in (suggestion, current)]
    if gaps[0] > gaps[1]:
        return True
    existing, proposed = _code_lines(current, language), _code_lines(suggestion, language)
    # Documents and sample files show their readers what to fill in.
    is_sample = language in _DOCUMENTS or _SAMPLES.search(path)
    if not is_sample and _has_placeholder(suggestion, current):
        return True
    if language not in _DOCUMENTS and _omits_code(suggestion, current, existing, proposed):
        return True
    if language in _DOCUMENTS or any(_is_sentence(line, language) for line in existing):
        return _is_about_text(suggestion.strip(), current.strip())
    if existing and not proposed:
        return True  # A comment in place of code.
    if _is_remark(suggestion.strip(), current.strip()):
        return True
    return any(_is_sentence(line, language) for line in proposed if line not in existing)


def code_lines(text: str, path: str) -> list[str]:
    """The lines of a snippet of the file `path`, without comments and the contents of strings."""
    return _code_lines(text, PurePosixPath(path).suffix.lower())


def comments_in(text: str) -> Iterator[str]:
    return (match[0] for match in re.finditer(f"({_STRING})|{_COMMENT}", text) if not match[1])


def mark_placeholders(tracker: FindingTracker, contents: Contents) -> None:
    """Mark placeholders as manual, and make a suggestion wait for a fix that defines its name."""
    waiting = tracker.having(None)
    project = _Project(contents, waiting)
    for path, entries in _by_path(waiting).items():
        data = contents[path] or b""
        language = languages.parsable_language(path, data)
        if language and data and any(map(_is_suggestion, entries)):
            _File(path, language, data, project).judge(entries, tracker)


class _Project:
    def __init__(self, contents: Contents, waiting: Sequence[TrackedFinding]) -> None:
        self._contents, self._waiting = contents, waiting
        self._words = functools.cache(self._read)

    def mentions(self, name: bytes, beside: str, language: Language) -> bool:
        """Whether another file in the language has the word, or another fix gives it one."""
        return bool(self._words(language.family).get(name, set()) - {beside})

    def _read(self, family: str) -> dict[bytes, set[str]]:
        contents = self._contents
        every = [*contents.repo.files_at(contents.base), *contents.overlay]
        paths = [
            path for path in every if (own := languages.language_of(path)) and own.family == family
        ]
        contents.prefetch(paths)
        edits = (splice for entry in self._waiting for splice in entry.splices)
        added = ((s.path, b" ".join(_DEFINED.findall(s.new or b""))) for s in edits)
        found: defaultdict[bytes, set[str]] = defaultdict(set)
        for path, data in (*((path, contents[path]) for path in paths), *added):
            for word in words(data or b""):
                if len(found[word]) < 2:
                    found[word].add(path)
        return found


class _File:
    def __init__(self, path: str, language: Language, data: bytes, project: _Project) -> None:
        self._path, self._language, self._project = path, language, project
        self._data, self._before = data, Names(language, data)
        self._has_wildcard = bool(re.search(rb"(?m)^[ \t]*(?:%s)" % language.wildcard_import, data))
        self._predefined = {name.encode() for name in language.predefined_names()}

    def judge(self, entries: list[TrackedFinding], tracker: FindingTracker) -> None:
        needs: dict[str, set[bytes]] = {}
        definers: defaultdict[bytes, set[str]] = defaultdict(set)
        for entry, splice, after, (start, end) in self._applied(entries):
            defined = set(after.within(start, end, "binds"))
            for name in defined:
                definers[name].add(entry.id)
            if not _is_suggestion(entry):
                continue
            was_inert = _is_inert(self._before.root, splice.start, splice.end, self._data)
            if _is_inert(after.root, start, end, after.data) and not was_inert:
                _make_manual(tracker, entry.id, "is a statement that does nothing")
            elif new := set(filter(self._is_unknown, after.within(start, end, "uses"))) - defined:
                needs[entry.id] = new
        _resolve_names(needs, definers, tracker)

    def _applied(
        self, entries: list[TrackedFinding]
    ) -> Iterator[tuple[TrackedFinding, Splice, Names, tuple[int, int]]]:
        """Each splice, with the parsed file that has it. Compatible splices share one parse."""
        pending = [(e, s) for e in entries for s in e.splices if s.path == self._path and s.new]
        while pending:
            taken, fitting, rest = TakenRanges[TrackedFinding](), [], []
            for entry, splice in pending:
                if taken.overlapping_owner([splice]):
                    rest.append((entry, splice))
                else:
                    taken.take([splice], entry)
                    fitting.append((entry, splice))
            ordered = dict(splices.by_path(splice for _, splice in fitting))[self._path]
            after = Names(self._language, splices.apply(self._data, ordered) or b"")
            places, pending = splices.applied_ranges(ordered), rest
            yield from ((entry, splice, after, places[splice]) for entry, splice in fitting)

    def _is_unknown(self, name: bytes) -> bool:
        if name in self._predefined or name.startswith(b"__") or name == b"_":
            return False
        if self._before.has(name):
            return False
        if self._has_wildcard and not (name.isupper() and len(name) > 3):
            return False
        if self._language.has_unlisted_types and _TYPE_NAME.fullmatch(name):
            return False
        is_closed = not (self._language.has_global_names or self._has_wildcard)
        return is_closed or not self._project.mentions(name, self._path, self._language)


def _code_lines(text: str, language: str) -> list[str]:
    template = r"|(?<!^)`[^`]*`" if language in _TEMPLATE_LANGUAGES else ""
    code = re.sub(f"({_STRING}{template})|{_COMMENT}", lambda m: '""' if m[1] else "", text)
    return [line.strip()[:500] for line in code.splitlines() if line.strip()]


def _is_marker(suggestion: str, current: str) -> bool:
    """Whether the suggestion is only a marker, such as `DELETE_LINE` or `[unchanged]`."""
    bare = re.sub(_COMMENT, "", suggestion).strip(" \t\r\n<>[](){}*_.;!")
    if not _MARKER.fullmatch(bare) or f"{bare}()" in suggestion:
        return False
    # One name may replace another, as `DELETE` for `POST` or `{placeholder}` for `{hint}`.
    is_alike = re.sub(r"[\w.]+", "", current) == suggestion.replace(bare, "")
    is_name = is_alike and bare.isalpha() and bare.isupper() == current.isupper()
    return not is_name and bare.lower() not in current.lower().split()


def _has_placeholder(suggestion: str, current: str) -> bool:
    """Whether the suggestion has a value that the reader is meant to fill in."""
    code = re.sub(f"({_STRING})|{_COMMENT}", lambda match: match[1] or "", suggestion)
    known = current.lower()
    if any(found.lower() not in known for found in _FILL_IN.findall(code)):
        return True
    # Code that masks secrets may use "[REDACTED]", but not in place of another literal.
    literals = dict(_settings(current))
    return any(
        _MASKED_VALUE.fullmatch(value)
        and re.fullmatch(r"[^\s(){}]*[^\W_][^\s(){}]*", literals.get(key, ""))
        and not _MASKED_VALUE.fullmatch(literals[key])
        and _is_literal(key, current)
        for key, value in _settings(code)
    )


def _settings(text: str) -> Iterator[tuple[str, str]]:
    matches = (_SETTING.fullmatch(line.strip()[:500]) for line in text.splitlines())
    return ((match[1], match[2]) for match in matches if match)


def _is_literal(key: str, current: str) -> bool:
    """Whether the key's value is quoted, or bare as in YAML and `.env` files."""
    return not key.endswith("= ") or current.partition(key)[2].startswith(("'", '"'))


def _omits_code(suggestion: str, current: str, existing: list[str], proposed: list[str]) -> bool:
    """Whether a comment, perhaps with a stub, stands where there was code."""
    kept, known = set(proposed), set(existing)
    if known <= kept or not all(line in known or _STUB.fullmatch(line) for line in proposed):
        return False
    comments = comments_in(suggestion)
    return any(_OMISSION.match(c[:500]) for c in comments if c.strip() not in current)


def _is_about_text(suggestion: str, current: str) -> bool:
    """Whether a suggestion for prose is advice. Only its similarity to the old text can tell."""
    length = len(suggestion.split())
    if _INSTRUCTION.match(suggestion) and not _INSTRUCTION.match(current):
        return length != len(current.split())
    is_sentence = suggestion[0].isupper() or suggestion[-1] == "." or len(current.split()) > 3
    return (
        is_sentence
        and length > max(3, len(current.split()) / 2)
        and not _are_similar(suggestion, current)
    )


def _is_remark(suggestion: str, current: str) -> bool:
    """Whether a few bare words, such as "unused", replace a statement that has none of them."""
    words = re.findall(r"\w+", suggestion)
    is_statement = (
        re.search(r"(?<![=!<>])=(?!=)|[:;\n]", current) or current.split()[0] in _KEYWORDS
    )
    if len(words) == 1 and not is_statement and not _INSTRUCTION.match(suggestion):
        return False  # A name or a value in place of an expression.
    if _NO_ANSWER.fullmatch(suggestion):
        return True
    bare = bool(words) and not re.search(r"[^\w ,.!'-]|\w\.\w|[\d_]|^[A-Z]+$", suggestion)
    related = set(words) & set(re.findall(r"\w+", current))
    return bare and not related and words[0] not in _STATEMENTS.split()


def _is_sentence(line: str, language: str) -> bool:
    if _UNSPACED_SCRIPT.search(line) or "`" in line:
        return True
    if _CONDITION.match(line):
        line = line.replace(") ", "); ")
    run = _longest_run_of_names(line)
    if line.startswith("use ") and language in _OPERATOR_LANGUAGES:
        return language != ".rs" or not line.endswith((";", "{"))
    if (
        language == ".py"
        and re.fullmatch(r"(?!el|case )[\w ]+ if [\w ]+", line)
        and " else " not in line
    ):
        return " for " not in line
    if language in _OPERATOR_LANGUAGES:
        return run > 1 or bool(
            _OPENING.match(line) and not _DECLARATION.fullmatch(line) and _opens_plainly(line)
        )
    if _ENGLISH.search(line) and not re.match(r"(?:- )?[a-z_-]+: ", line):
        return True
    if _OPENING.match(line) and not (
        _DECLARATION.fullmatch(line) and language not in _COMMAND_LANGUAGES
    ):
        return True
    if _INSTRUCTION.match(line) and not line.endswith((";", "{")) and not line.split()[0].isupper():
        return not re.match(r"[a-z]+: ", line)
    return run > 2 + line.endswith('""') and language not in _COMMAND_LANGUAGES


def _opens_plainly(line: str) -> bool:
    """Whether a capitalised line opens like a sentence, unlike `None if x else y`."""
    operators = ("is", "in", "if", "and", "or", "not", "as")
    return line.split()[1] not in operators or bool(_INSTRUCTION.match(line))


def _longest_run_of_names(line: str) -> int:
    longest = run = 1
    for left, right in itertools.pairwise(line.split()):
        ending, opening = re.search(r'(\w+|[)\]]|"")$', left), re.match(r'\w+|""', right)
        joined = ending and opening and not {ending[0], opening[0]} & _KEYWORDS
        special = (left[-2:], right[:2]) == ('""', '""') or re.search(r"'\w+$|^[#@]", left)
        run = run + 1 if joined and not special else 1
        longest = max(longest, run)
    return longest


def _are_similar(a: str, b: str) -> bool:
    ours, theirs = (re.findall(r"\w+", text.lower())[:1000] for text in (a, b))
    return difflib.SequenceMatcher(None, ours, theirs).ratio() >= 0.5


def _is_suggestion(entry: TrackedFinding) -> bool:
    """Whether the fix is a suggested replacement, and not a tool's edit or a patch."""
    edit = entry.finding.edits[0] if entry.finding.edits else None
    is_quoted = isinstance(edit, Edit) and edit.quote and not (edit.span or edit.quote.whole_lines)
    return bool(is_quoted) and len(entry.splices) == 1


def _by_path(entries: Sequence[TrackedFinding]) -> dict[str, list[TrackedFinding]]:
    grouped = defaultdict(list)
    for entry in entries:
        for path in {splice.path for splice in entry.splices}:
            grouped[path].append(entry)
    return grouped


def _resolve_names(
    needs: dict[str, set[bytes]], definers: defaultdict[bytes, set[str]], tracker: FindingTracker
) -> None:
    def is_missing(name: bytes) -> bool:
        return all(tracker[id].status for id in definers[name])

    # Leaving out a suggestion also removes the names that it defines.
    while unmet := [id for id, names in needs.items() if any(map(is_missing, names))]:
        for id in unmet:
            name = min(filter(is_missing, needs.pop(id))).decode(errors="replace")
            _make_manual(tracker, id, f"uses `{name}`, which nothing defines or imports")
    for id, names in needs.items():
        # Fixes that need each other's names would make a cycle.
        only = (min(definers[name]) for name in names if len(definers[name]) == 1)
        if (sole := {other for other in only if other not in needs}) and not tracker[
            id
        ].finding.blocks:
            blocked_by = (*tracker[id].finding.blocked_by, *sorted(sole))
            tracker.entries[id] = tracker[id].with_finding(blocked_by=blocked_by)


def _make_manual(tracker: FindingTracker, id: str, why: str) -> None:
    tracker.update(id, status=Status.MANUAL, reason=f"the suggestion {why}", splices=())


def _is_inert(root: Node, start: int, end: int, data: bytes) -> bool:
    """Whether the range is one statement that only names or combines values, and comments."""
    start = end - len(data[start:end].lstrip())
    node = root.named_descendant_for_byte_range(start, start + 1)
    while node and node.type != "expression_statement" and node.start_byte == start:
        node = node.parent
    if not node or node.type != "expression_statement" or node.start_byte != start:
        return False
    if not re.fullmatch(rb"\s*(?:(?:#|//).*\s*)?", data[node.end_byte : end]):
        return False
    # A lone string may be a docstring or a directive.
    return node.end_byte <= end + 1 and node.children[0].type != "string" and _has_no_effect(node)


def _has_no_effect(statement: Node) -> bool:
    pending = [statement]
    while pending:
        node = pending.pop()
        if not _INERT.fullmatch(node.type) or node.has_error:
            return False
        pending += node.named_children
    return True
