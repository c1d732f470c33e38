"""Which sections a Markdown document has, and which of them are still blank."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from markdown_it import MarkdownIt

_COMMENT = re.compile(r"<!--.*?(?:-->|\Z)", re.DOTALL)


class Section(NamedTuple):
    title: str
    is_blank: bool
    """It has neither words nor a subheading. A comment is no words."""


def sections(markdown: str) -> Iterator[Section]:
    tokens = MarkdownIt().disable("inline").parse(markdown)
    starts = [n for n, token in enumerate(tokens) if token.type == "heading_open"]
    for start, end in zip(starts, [*starts[1:], len(tokens)], strict=False):
        opening, title, _, *body = tokens[start:end]
        leads_on = end < len(tokens) and tokens[end].tag > opening.tag
        yield Section(
            title.content, not (leads_on or has_words("\n".join(t.content for t in body)))
        )


def has_words(markdown: str) -> bool:
    return bool(re.search(r"\w", _COMMENT.sub("", markdown)))
