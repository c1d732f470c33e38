"""Tells replacement code from advice, which must never be pasted into a file.

It works without knowing the language, and errs towards advice: the cost of that mistake is one
finding left for a person.
"""

import difflib
import re

_FENCED = re.compile(r"\s*```[\w+#-]*[ \t]*\r?\n(.*?)\r?\n[ \t]*```\s*", re.DOTALL)
_LITERAL = re.compile(
    r'"""[\s\S]*?"""|\'\'\'[\s\S]*?\'\'\'|"(?:\\.|[^"\\\n])*"'
    r"|(?<!\w)[bfru]{0,2}'(?:\\.|[^'\\\n])*'|(?<=[=(,:] )`[^`]*`|(?<=[=(,])`[^`]*`"
)
_COMMENT = re.compile(
    r"/\*[\s\S]*?\*/|<!--[\s\S]*?-->|(?:^|(?<=\s))(?://|-- |#(?![\[!]|[a-z]+\b ?\S)).*",
    re.MULTILINE,
)
_ELISION = re.compile(
    r"^\W*(?:\.\.\.|…)\W*$|(?://|#|/\*) ?(?:\.\.\.|…)|[({] ?(?:\.\.\.|…) ?[)}]"
    r"|(?://|#|/\*) ?(?:the )?(?:rest of|existing code|unchanged|as before|same as)\b",
    re.MULTILINE | re.IGNORECASE,
)
_INSTRUCTION = re.compile(
    r"""[\s*-]*(?:\d\.\s)?(?:
        add|avoid|call|cache|change|check|clarify|consider|convert|delete|document|don't|drop|ensure
      | extract|fix|guard|handle|implement|initiali[sz]e|inline|introduce|make|mention|move|pass
      | please|prefer|refactor|remove|rename|rephrase|replace|reword|rewrite|sanitize|see|should
      | simplify|split|swap|switch|update|use|validate|wrap
    )(?:\.?$|:?\s+(?![=(+*/%|&<>{-]|:=))""",
    re.VERBOSE | re.IGNORECASE,
)
_ENGLISH = re.compile(
    r"(?<![\w.$-])(?:the|an|this|these|that|should|must|could|would|instead|rather|than|here|be|it"
    r"|to|via|because|needed|needs|e\.g\.)(?:,? +[\w`(]|\.$)|[\w)\]`] +(?:instead|here)\b",
    re.IGNORECASE,
)
_KEYWORD_USES = re.compile(
    r"\b(?:for|of|in) it\b|\bit (?:in|of|is|if|and|or)\b|\bthis instanceof\b"
)
_SENTENCE = re.compile(r"(?:[-*] |\d\. )?[A-Z][a-z']+(?: [a-z`][^=;{}]*|,? .*\w\.)")
_BARE_WORDS = re.compile(r"[^\W\d]+(?:[,-]? [^\W\d]+)+[.!]?")
_STATEMENT = re.compile(
    r"\b(?:return|import|from|raise|assert|yield|await|del|global|nonlocal|if|for|in|is|and|or|not"
    r"|as|export|throw|new|let|const|var|echo|exit|package|break|continue|goto|else|end|mut)\b"
)
_NO_ANSWER = re.compile(r"n/a|none needed|tbd|to-?do\b.*|unknown", re.IGNORECASE)
_UNSPACED_SCRIPT = re.compile("[\u0e00-\u0e7f\u3000-\u9fff\uac00-\ud7af\uff00-\uffef]{2}")
_DOCUMENT_SUFFIXES = (".md", ".mdx", ".rst", ".txt", ".adoc")


def unfenced(text: str) -> str:
    """The code in `text`, if that is one Markdown code block and nothing else."""
    match = _FENCED.fullmatch(text)
    return match[1] if match and "```" not in match[1] else text


def is_advice(suggestion: str, current: str, path: str) -> bool:
    """Whether `suggestion` describes a change to `current` rather than being its replacement."""
    if not suggestion.strip():
        return False
    if len(_ELISION.findall(suggestion)) > len(_ELISION.findall(current)):
        return True
    if suggestion.count("```") > current.count("```") or _NO_ANSWER.fullmatch(suggestion.strip()):
        return True
    existing, proposed = _code_lines(current), _code_lines(suggestion)
    if path.lower().endswith(_DOCUMENT_SUFFIXES) or any(map(_reads_as_prose, existing)):
        # Text replaces text, so only the kinship of the two can tell.
        instructs = _INSTRUCTION.match(suggestion) and not _INSTRUCTION.match(current)
        return bool(instructs) or (_reads_as_prose(suggestion) and not _akin(suggestion, current))
    if existing and not proposed:
        return True  # A comment in place of code.
    return any(_reads_as_prose(line) for line in proposed if line not in existing)


def _code_lines(text: str) -> list[str]:
    code = _COMMENT.sub("", _LITERAL.sub('""', text))
    return [line.strip() for line in code.splitlines() if line.strip()]


def _reads_as_prose(line: str) -> bool:
    if _UNSPACED_SCRIPT.search(line) or _ENGLISH.search(_KEYWORD_USES.sub("", line)):
        return True
    if line.endswith((";", "{", "}", ",", "(")):
        return False
    if _INSTRUCTION.match(line):
        return line != "pass"
    if _SENTENCE.fullmatch(line):
        return not re.match(r"\w+ (?:if|and|or|in|is|for)\b", line)
    return bool(_BARE_WORDS.fullmatch(line)) and not _STATEMENT.search(line)


def _akin(a: str, b: str) -> bool:
    ours, theirs = (re.findall(r"\w+", text.lower()) for text in (a, b))
    return difflib.SequenceMatcher(None, ours, theirs).ratio() >= 0.5
