"""Finds what might be a path, a symbol or a task in a note. The repository is not looked at."""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple
from urllib.parse import unquote

from wfm import links
from wfm.markdown import Line
from wfm.memory.staleness.commands import Shell
from wfm.memory.staleness.drawings import Entry, read_drawing
from wfm.memory.staleness.passages import Passage, Tense, is_set_aside, passages

_PIECE = re.compile(
    r"(?P<ticks>`{1,2})(?P<code>[^`]+)(?P=ticks)"
    r"|(?:\]\(|^ {0,3}\[[^\]^]+\]: +)(?:mdc:)?"
    r"(?:<(?P<spaced>[^<>]+)>|(?P<link>(?:[^\s()<>]|\([^\s()]*\))+))"
    r"|\b[a-zA-Z][\w+.-]{0,20}://[^\s`)]*"
    r"|(?P<word>(?a:[\w@~$%+./\\{}<>À-ɏ-]|\*(?=\.\w|/)|(?<=/)\*)+(?::\d+(?:-\d+)?|#L\d+(?:-L?\d+)?)?)"
)
_SUFFIX = re.compile(
    r"(?:(?::|#L)\d{1,9}(?:-L?\d{1,9}|:\d+)?"
    r"|::?(?P<symbol>[A-Za-z_](?:[\w.]|::)*)(?:\(\))?|#[\w-]*)$"
)
_SYMBOL = re.compile(
    r"(?P<name>[A-Za-z_]\w*(?:(?:\.|::|#)[A-Za-z_]\w*)*)"
    r"(?:(?P<call>\(.*\))(?: ?(?:->|:|=>) .*)?|(?P<value>:| ?=) [^=]+)?",
    re.ASCII,
)
_SPELLED_AS_CODE = re.compile(r"[._:#(]|[a-z][A-Z]")
_IDENTIFIER = re.compile(r"(?<![\w./-])[a-z]+(?:[A-Z_][a-z\d]+)+(?![\w/-]|\.\w)")
_FILE_NAME = re.compile(r".*\.[A-Za-z]\w*")
_PRODUCT = re.compile(r"[A-Z]\w*\.js|(?:node|next|nuxt|vue|react|express|three|d3)\.js")
_IN = re.compile(r"`\**,? (?:\(|(?:is |lives )?(?:defined )?(?:in|from) |\(in )\[?`")
_MADE_UP = re.compile(
    r"(?<![a-z])(?:foo|bar|baz|my|your|some|xx+|xyz|name|path/to|YYYY|NNN+)(?![a-z])"
    r"|(?:My|Your|Foo|Xxx|Name)(?![a-z])|(?:^|[/_])(?:[xX]|file|example|feature)\.|[\[%]"
    r"|(?:^|/)[._-][\w.]+$"  # The ending of a name, such as `.ts` or `_test.go`.
)
_SHELLS = ("", "sh", "bash", "shell", "zsh", "console", "powershell", "cmd")

Form = Literal["code", "link", "word", "drawing", "command"]


class Mention(NamedTuple):
    kind: Literal["path", "symbol", "task"]
    form: Form
    text: str
    """As written, without a suffix such as `:12`."""
    line: int
    start: int
    """The column of `text`."""
    tense: Tense
    within: str = ""
    """The directory of a path or a task, or the file in which a symbol is said to be."""
    program: str = ""
    """The program that runs a task."""
    block: int = 0
    """The first line of its sentence or drawing."""

    @property
    def path(self) -> str:
        return unquote(self.text) if self.form == "link" else self.text

    @property
    def cites(self) -> str:
        if self.kind == "task":
            return f"{self.program} {'run ' * (self.program != 'make')}{self.text}"
        return (
            self.within + self.text if (self.kind, self.form) == ("path", "drawing") else self.text
        )


def find_mentions(note: str, text: str) -> list[Mention]:
    return [
        mention._replace(tense=max(mention.tense, passage.tense), block=passage.lines[0].number)
        for passage in passages(note, text)
        for mention in _in_passage(passage)
    ]


def names_in(symbol: str) -> list[str]:
    """`Session` and `login` of `Session.login(user)`."""
    return re.split(r"\.|::|#", symbol.partition("(")[0].rstrip(".:"))


def is_file_name(text: str) -> bool:
    return bool(_FILE_NAME.fullmatch(text)) and not _PRODUCT.fullmatch(text)


def is_made_up(text: str) -> bool:
    """Whether it has a name that people give to examples."""
    return bool(_MADE_UP.search(text))


def _in_passage(passage: Passage) -> Iterator[Mention]:
    if passage.language is None:
        for line in passage.lines:
            for mention in _with_files(list(_in_prose(line)), line.text):
                is_rejected = is_set_aside(line.text, mention.start)
                yield mention._replace(tense=Tense.PAST) if is_rejected else mention
    elif entries := read_drawing(passage.lines):
        for entry in entries:
            yield from _in_entry(entry)
    elif passage.language in _SHELLS:
        shell = Shell()
        for line in passage.lines:
            yield from _in_command(shell, line.text, line.number, 0)


def _in_prose(line: Line) -> Iterator[Mention]:
    if not re.search(r"[`/]|\.\w", line.text):
        return
    for piece in _PIECE.finditer(line.text):
        if piece["code"]:
            yield from _in_code(piece["code"], line.number, piece.start("code"))
        elif target := piece["link"] or piece["spaced"]:
            start = piece.start("link" if piece["link"] else "spaced")
            yield from _path(target, "link", line.number, start)
        elif (word := piece["word"]) and ("." in word or "/" in word):
            yield from _in_word(word.rstrip("."), line.number, piece.start())


def _with_files(found: list[Mention], line: str) -> Iterator[Mention]:
    """Tie a symbol to its file, as in "`login()` in `auth.py`"."""
    for mention in found:
        end = mention.start + len(mention.text)
        if mention.kind == "symbol" and (joint := _IN.match(line, end)):
            files = (m.text for m in found if m.kind == "path" and m.start == joint.end())
            yield mention._replace(within=next(filter(is_file_name, files), ""))
        else:
            yield mention


def _in_code(code: str, line: int, start: int) -> Iterator[Mention]:
    symbol = _SYMBOL.fullmatch(code)
    if symbol and _SPELLED_AS_CODE.search(text := symbol["name"] + (symbol["call"] or "")):
        yield Mention("symbol", "code", text, line, start, Tense.PRESENT)
    if symbol and (symbol["call"] or symbol["value"]):
        return
    if " " in code:
        yield from _in_command(Shell(), code, line, start)
    # With a space it is seldom a path.
    for mention in _path(code, "code", line, start):
        yield mention._replace(tense=Tense.TENTATIVE) if " " in code else mention


def _in_word(word: str, line: int, start: int) -> Iterator[Mention]:
    if word.startswith("_") and word.endswith("_"):  # Emphasis.
        word, start = word.strip("_"), start + len(word) - len(word.lstrip("_"))
    for mention in _path(word, "word", line, start):
        if "/" in mention.text or is_file_name(mention.text):
            yield mention


def _in_command(shell: Shell, command: str, line: int, start: int) -> Iterator[Mention]:
    position = 0
    for text, folder, program, must_exist in shell.operands(command):
        word = re.compile(rf"(?<![\w./-]){re.escape(text)}").search(command, position)
        if not word:
            continue
        position, at = word.end(), start + word.start()
        tense = Tense.PRESENT if must_exist else Tense.TENTATIVE
        if program:
            yield Mention("task", "command", text, line, at, tense, folder, program)
        for mention in () if program else _path(text, "command", line, at):
            yield mention._replace(tense=tense, within=mention.within or folder)


def _in_entry(entry: Entry) -> Iterator[Mention]:
    line, start, folder, name, remark = entry
    if (name.endswith("/") or is_file_name(name)) and not links.has_placeholder(folder + name):
        yield Mention("path", "drawing", name, line, start, Tense.PRESENT, folder)
        for word in _IDENTIFIER.finditer(remark):
            at = start + len(name) + word.start()
            yield Mention("symbol", "drawing", word[0], line, at, Tense.TENTATIVE)


def _path(text: str, form: Form, line: int, start: int) -> Iterator[Mention]:
    suffix = _SUFFIX.search(text)
    path = text[: suffix.start()] if suffix else text
    if not path.strip("./") or ":" in path or path[0] == "~" or links.has_placeholder(path):
        return
    if suffix and suffix["symbol"] and not is_file_name(path):
        return
    yield Mention("path", form, path, line, start, Tense.PRESENT)
    if suffix and suffix["symbol"]:
        at = start + suffix.start("symbol")
        yield Mention("symbol", form, suffix["symbol"], line, at, Tense.PRESENT, path)
