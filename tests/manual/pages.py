"""The commands that the manual's task pages print.

A command is a line of an `sh` block, a `$` line of a `console` block, or inline code that begins
with `wfm`. Inline code that only begins a block's command, such as `wfm run`, is that one's name.
"""

import functools
import re
from typing import NamedTuple

from markdown_it import MarkdownIt

from helpers.projects import CHECKOUT

_LOOK_UP = {"architecture", "benchmarks", "formats", "glossary", "limits", "security"}
TASK_PAGES = sorted({page.stem for page in (CHECKOUT / "docs").glob("*.md")} - _LOOK_UP)
INSTALLERS = ("uvx", "uv")
"""Their commands need the package index, so integration/install/test_installers.py runs them."""
_NOT_COMMANDS = {"yaml", "json", "markdown", "text"}


class Command(NamedTuple):
    line: str
    output: str | None = None
    """What the page shows it to print, where `…` stands for any text."""
    is_inline: bool = False

    @property
    def words(self):
        return self.line.split()


def commands(page):
    """In the page's order."""
    in_blocks = [each.words for name in TASK_PAGES for each in _read(name) if not each.is_inline]

    def is_name(command):
        return command.is_inline and command.words in (w[: len(command.words)] for w in in_blocks)

    return [command for command in _read(page) if not is_name(command)]


def installation(installer, source):
    """The arguments of the manual's one command for `installer`, with `source` for the URL."""
    printed = (command.words for page in TASK_PAGES for command in commands(page))
    (words,) = (words for words in printed if words[0] == installer)
    assert "git+URL" in words
    return [source if word == "git+URL" else word for word in words[1:]]


def shows(printed, output):
    pattern = ".*".join(re.escape(part) for part in re.split(r"(?m)^…\n|…", printed))
    return re.fullmatch(pattern, output, re.S) is not None


def parse(markdown):
    for token in MarkdownIt().parse(markdown):
        if token.type in ("fence", "code_block"):
            yield from _block(token.info, token.content)
        for child in token.children or ():
            if child.type == "code_inline" and child.content.startswith(("wfm ", "git wfm ")):
                yield Command(child.content, is_inline=True)


@functools.cache
def _read(page):
    return list(parse((CHECKOUT / f"docs/{page}.md").read_text()))


def _block(language, text):
    if language == "sh":
        return [Command(_without_comment(line)) for line in text.splitlines() if line]
    if language == "console":
        before, *entries = re.split(r"(?m)^\$ ", text)
        assert not before, f"output with no command: {before}"
        parts = (entry.partition("\n") for entry in entries)
        return [Command(_without_comment(line), output or None) for line, _, output in parts]
    assert language in _NOT_COMMANDS, f"say whether this block is sh or console: {text}"
    return []


def _without_comment(line):
    return re.sub(r"\s{2,}# .*", "", line)
