"""Turns what a tool or a reviewer says of some code into an instruction. It knows no rule."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

_VERBS = frozenset(
    """
    add adjust allow annotate apply assign avoid await bump call capitalize catch change check
    clarify clean close collapse combine compare convert correct create declare dedent define
    delete disable document downgrade drop elide enable enclose enforce ensure escape expand
    extract fix flatten format guard handle hoist implement import include indent initialize
    inline insert introduce invert iterate join keep limit lower make mark merge migrate modernize
    move name normalize omit organize parenthesize pass pin prefer prefix prevent put raise read
    reduce refactor reformat reject remove rename reorder replace require restore retry return reuse
    revert rewrite sanitize set simplify skip sort specify split stop strip swap switch trim
    unpack unwrap update upgrade use validate verify wrap write
    """.split()  # noqa: SIM905
)
_CODE = re.compile(r"""`[^`]*`|(?<!\w)'[^']*'(?!\w)|"[^"]*\"""")
_CLAUSE = re.compile(r"(?:^|(?<=[.;:,!] ))(?=(.+?)(?:[.!](?: |$)|$))")
_STATEMENT = re.compile(
    r"\b(?:is|are|was|has|have|can|cannot|could|may|might|should|must|will|would|does|do|never"
    r"|\w+n't|to be|returns|raises|fails|crashes|leaks|ignores|uses|lacks|drops|accepts|allows)\b"
)
_SURPLUS = r"(?:unneeded|unnecessary|unused|redundant|useless|needless|extra|dead)"
_REPHRASINGS = (
    (r"(?:please|and|could|should|otherwise|try to|you (?:should|can)) (.*)", r"\1"),
    (r"using (`[^`]*`) is .*", r"use \1"),
    (r"(an? [\w ]+) would be (?:more|clearer|better).*", r"use \1"),
    (r"this \w+ could have (.*)", r"add \1"),
    (r"expected (.*?)(?:,? (?:and instead|but) .*)?", r"use \1"),
    (r"unexpected ([^,]*)", r"avoid \1"),
    (r"(?:don't use|do not use|used) ([^,]*)", r"avoid \1"),
    (r"([^,]+) is (missing [^,]*)", r"add \2 to \1"),
    (r"missing .*", r"add \g<0>"),
    (rf"{_SURPLUS} .*", r"remove \g<0>"),
    (r"(\w+) this (with .*)", r"\1 \2"),
)
_GERUND = re.compile(r"consider (\w+)ing( .*)")
_PASSIVE = re.compile(
    r"(?:this |these |the following )?([^,]+?) (?:can|could|should|must) be "
    r"(\w+?)(?:ed|en)\b([^:]*).*"
)
_AFTER_NOUN = re.compile(
    rf"(?P<word>\b[a-z]+):? (?P<code>{_CODE.pattern})(?= instead| from| into|$)"
)
_NO_NOUN = re.compile(
    rf"an?|the|of|to|in|on|by|as|or|and|for|from|into|with|over|than|\w+(?:ing|ed)|{_SURPLUS}"
)
_DANGLING = re.compile(
    r"\b(?:with|to|it|this|these|them|by|instead of)$|^\w+ (?:it|this|them|of|after)\b"
)
_WITHOUT_OBJECT = re.compile(r"\w+ (?:(?:with|to|as|by|into) [^;]*|the \w+)|use the \w+ \w+")
_BEFORE_ARTICLE = re.compile(
    r"(?!\w*(?:ing|ed|s|ly)\b)(?!when|while|after|before|from|with)[a-z]{4,} (?:the|an?|every) "
)
MAX_VARIANTS = 3
MAX_SNIPPET = 24


def instruction(text: str) -> str | None:
    """The first clause that says what to do. Failing that, one that can be rephrased to."""
    hidden = _CODE.sub(lambda code: "_" * len(code[0]), text)
    clauses = [_lower(text[slice(*found.span(1))]) for found in _CLAUSE.finditer(hidden)]
    for number, said in enumerate((*clauses, *map(_rephrased, clauses))):
        bare = _CODE.sub("_", said)
        main = re.split(r"[,:] | (?:that|which|when|if|as|since) ", bare)[0]
        has_verb = said.partition(" ")[0] in _VERBS or (not number and _BEFORE_ARTICLE.match(said))
        if has_verb and not _STATEMENT.search(main) and "?" not in bare and _is_whole(said):
            return re.sub(r" (?:instead(?:: .*)?|here)$", "", said)
    return None


def for_problem(title: str, verb: str = "fix") -> str:
    """An instruction from a title that names a problem. A whole sentence is quoted."""
    text = _lower(title.rstrip("."))
    return f'{verb} "{text}"' if is_sentence(title) else f"{verb} {text}"


def is_sentence(title: str) -> bool:
    return bool(_STATEMENT.search(_CODE.sub("_", title)))


def lacks_object(text: str) -> bool:
    """Whether an instruction leaves out what it is about, as "replace with `x`" does."""
    return bool(_WITHOUT_OBJECT.fullmatch(text))


def name_words(name: str) -> str:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name.rpartition("/")[2])
    return " ".join(re.split(r"[-_\s]+", spaced)).lower()


def in_common(texts: Sequence[str | None]) -> Iterator[str]:
    """What all the texts say, if they differ only in the code that they quote."""
    distinct = [text for text, _ in Counter(texts).most_common() if text]
    if not all(texts):
        return
    if len(distinct) == 1:
        yield distinct[0]
    bare = {_AFTER_NOUN.sub(_noun_only, text) for text in distinct}
    if len(bare) == 1 and _is_whole(text := min(bare)) and not _CODE.search(text):
        is_plural = len(texts) > 1 and re.fullmatch(rf"\w+ {_SURPLUS} \w+[^sy]", text)
        yield text + "s" * bool(is_plural)
    if len({_CODE.sub("`", text) for text in distinct}) == 1 and len(distinct) <= MAX_VARIANTS:
        slots = zip(*(_CODE.findall(text) for text in distinct), strict=True)
        yield _CODE.sub(lambda _: "/".join(dict.fromkeys(next(slots))), distinct[0])
    short = {_AFTER_NOUN.sub(lambda it: _noun_only(it, MAX_SNIPPET), text) for text in distinct}
    if len(short) == 1:
        yield min(short)


def _noun_only(found: re.Match[str], longer_than: int = 0) -> str:
    """Drop the code from "import `os`", where the word before it says what it is."""
    is_noun = found.start() > 0 and not _NO_NOUN.fullmatch(found["word"])
    return found["word"] if is_noun and len(found["code"]) > longer_than else found[0]


def _rephrased(clause: str) -> str:
    if (found := _GERUND.fullmatch(clause)) and (verb := _verb(found[1])):
        return verb + found[2]
    if (found := _PASSIVE.fullmatch(clause)) and (verb := _verb(found[2])):
        return f"{verb} {found[1]}{re.sub(r'^ by ', ' with ', found[3])}"
    matches = ((re.fullmatch(pattern, clause), result) for pattern, result in _REPHRASINGS)
    return next((found.expand(result) for found, result in matches if found), clause)


def _verb(stem: str) -> str | None:
    """The verb of a participle that has lost its ending."""
    forms = (stem, f"{stem}e", stem[:-1], f"{stem[:-1]}y", f"{stem[:-1]}e")
    return next((verb for verb in forms if verb in _VERBS), None)


def _is_whole(text: str) -> bool:
    return " " in text and not _DANGLING.search(text)


def _lower(text: str) -> str:
    """Lower the first letter, unless the first word is an acronym or a name from the code."""
    return text[0].lower() + text[1:] if re.match(r"[A-Z][a-z-]*(?![\w.(])", text) else text
