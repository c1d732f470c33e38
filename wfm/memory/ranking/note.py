"""A Markdown file as a reader sees it: a title and lines of text, without markup."""

import functools
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Self

from wfm.memory import markup
from wfm.store.places import packaged
from wfm.wording import well_formed

_FIELD = re.compile(r"^([\w-]+):(?:[ \t]*[>|][-+]?$)?(.*(?:\n[ \t-].*)*)", re.MULTILINE)
_WFM_MARK = re.compile(r"<!-- wfm:(?:begin|seal|end)[^\n>]*>?")
# Tools' markers, such as `<!-- toc:end -->`. A comment of several words is somebody's text.
_MARKER = re.compile(r"<!-- ?[^\s<>]* ?-->")
_HEADING = re.compile(r"#{1,6}[ \t]+(.*)")
_LINE_MARKUP = re.compile(r"^(?:(?:#{1,6}|>|[-*+]|\d{1,3}[.)]|\[[ xX]\])(?:\s+|$))+|<!--|-->")
_BOLD = re.compile(r"(?<![\w/*])\*\*([^\s/*][^*]*)\*\*(?![\w/])")
_FENCE = re.compile(r"(?:```+|~~~+) ?[\w+-]*")
_RULE = re.compile(r"[-=*_|: ]*")
_CONTROL = re.compile(r"[\x00-\x08\x0e-\x1f\x7f-\x9f]")
_SENTENCE_END = re.compile(r"(?<=[.!?]) |(?<=[\u3002\uff01\uff1f])")


@dataclass(frozen=True)
class Note:
    name: str
    """The file's own, without folder or suffix."""
    title: str
    fields: str
    """The other values of its front matter."""
    lines: list[str]

    @classmethod
    def parse(cls, path: str, text: str) -> Self:
        text = _MARKER.sub("", _WFM_MARK.sub("", markup.HEADER.sub("", text)))
        text = _CONTROL.sub(" ", _template_questions().sub("", text))
        fields = {}
        if front := markup.FRONT_MATTER.match(text):
            fields = {key: _one_line(value).strip("'\"") for key, value in _FIELD.findall(front[1])}
            text = text[front.end() :]
        lines = [line for line in map(_one_line, text.splitlines()) if line]
        title = fields.pop("title", "")
        if not title and lines and (heading := _HEADING.match(lines[0])):
            title, lines = heading[1], lines[1:]
        prose = (_plain(line) for line in lines if not _FENCE.fullmatch(line))
        name = well_formed(path.rpartition("/")[2].rpartition(".")[0])
        values = " ".join(filter(None, fields.values()))
        return cls(name, title, values, [line for line in prose if not _RULE.fullmatch(line)])

    def sentences(self, width: int) -> Iterator[str]:
        """Any that is longer than `width` comes in pieces."""
        for line in self.lines:
            for sentence in filter(None, _SENTENCE_END.split(line)):
                yield from pieces(sentence.strip(), width)

    def passages(self, width: int) -> list[str]:
        """The text in runs of whole sentences, none longer than `width`."""
        return list(_packed(self.sentences(width), width))


@functools.cache
def _template_questions() -> re.Pattern[str]:
    """What a new bank asks of its reader is nothing that it knows."""
    templates = (file.read_text("utf-8") for file in packaged(".cline-template").rglob("*.md"))
    asked = (comment for text in templates for comment in re.findall(r"<!--.*?-->", text))
    return re.compile("|".join(map(re.escape, asked)))


def _plain(line: str) -> str:
    return _one_line(_BOLD.sub(r"\1", _LINE_MARKUP.sub("", line)))


def _one_line(text: str) -> str:
    return " ".join(text.split())


def pieces(text: str, width: int) -> Iterator[str]:
    """`text` cut to `width`, at spaces where it has any. There is at least one piece."""
    start = 0
    while len(text) - start > width:
        space = text.rfind(" ", start + 1, start + width + 1)
        yield text[start : space if space > 0 else start + width]
        start = space + 1 if space > 0 else start + width
    yield text[start:]


def _packed(sentences: Iterable[str], width: int) -> Iterator[str]:
    passage = ""
    for sentence in sentences:
        if passage and len(passage) + len(sentence) >= width:
            yield passage
            passage = ""
        passage = f"{passage} {sentence}" if passage else sentence
    if passage:
        yield passage
