"""Tells replacement code from advice, which must never be pasted into a file.

The main sign of a sentence is words side by side with no operator or keyword between them. The
test errs towards advice: the cost of that mistake is one finding left for a person.
"""

import difflib
import itertools
import re
from collections.abc import Iterator
from pathlib import PurePosixPath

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


def _code_lines(text: str, language: str) -> list[str]:
    template = r"|(?<!^)`[^`]*`" if language in _TEMPLATE_LANGUAGES else ""
    code = re.sub(f"({_STRING}{template})|{_COMMENT}", lambda m: '""' if m[1] else "", text)
    return [line.strip()[:500] for line in code.splitlines() if line.strip()]


def _is_marker(suggestion: str, current: str) -> bool:
    """Whether the suggestion is only a marker, such as `DELETE_LINE` or `[unchanged]`."""
    bare = re.sub(_COMMENT, "", suggestion).strip(" \t\r\n<>[](){}*_.;!")
    if not _MARKER.fullmatch(bare) or f"{bare}()" in suggestion:
        return False
    # One name may give way to another, as `POST` to `DELETE` or `{hint}` to `{placeholder}`.
    is_alike = re.sub(r"[\w.]+", "", current) == suggestion.replace(bare, "")
    is_name = is_alike and bare.isalpha() and bare.isupper() == current.isupper()
    return not is_name and bare.lower() not in current.lower().split()


def _has_placeholder(suggestion: str, current: str) -> bool:
    """Whether the suggestion has a value that the reader is meant to fill in."""
    code = re.sub(f"({_STRING})|{_COMMENT}", lambda match: match[1] or "", suggestion)
    known = current.lower()
    if any(found.lower() not in known for found in _FILL_IN.findall(code)):
        return True
    # Code that masks secrets has a use for "[REDACTED]". In place of a literal it has none.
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
    comments = (m[0] for m in re.finditer(f"({_STRING})|{_COMMENT}", suggestion) if not m[1])
    return any(_OMISSION.match(c[:500]) for c in comments if c.strip() not in current)


def _is_about_text(suggestion: str, current: str) -> bool:
    """Whether a suggestion for prose is advice. Only its similarity to the old text can tell."""
    length = len(suggestion.split())
    if _INSTRUCTION.match(suggestion) and not _INSTRUCTION.match(current):
        return length != len(current.split())
    is_sentence = suggestion[0].isupper() or suggestion[-1] == "." or len(current.split()) > 3
    return (
        is_sentence and length > max(3, len(current.split()) / 2) and not _akin(suggestion, current)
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


def _akin(a: str, b: str) -> bool:
    ours, theirs = (re.findall(r"\w+", text.lower())[:1000] for text in (a, b))
    return difflib.SequenceMatcher(None, ours, theirs).ratio() >= 0.5
