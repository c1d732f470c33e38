"""Expressions, templates and shell commands: a subset of Jinja that reads data and must terminate.

There are no calls, no assignments, no imports and no attributes, only keys. An expression may
also use `&&`, `||` and `!`.

`interpreter` is imported on first use. `wfm status` usually evaluates nothing, and importing Jinja
takes it from 131 to 147 ms of CPU time.
"""

import json
import re
import shlex
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

Variables = Mapping[str, Any]

_WHOLE = re.compile(r"\s*\{\{((?:(?!\}\}).)*)\}\}\s*", re.DOTALL)
_MARK = re.compile("\0(\\d+)\0")
_TOKEN = re.compile(r"""\0\d+\0|\\[^\0]|\$\(|.""", re.DOTALL)
_COMMENT = re.compile(r"(?<![^\s;&|(])#.*")
_HERE_DOCUMENT = re.compile(
    r"""(?P<opening><<-? *(?P<quote>['"\\]?)(?P<end>\w++)['"]?)(?P<rest>.*)"""
    r"(?P<body>\n(?:.*\n)*?\t*(?P=end)$)",
    re.MULTILINE,
)
_DOCUMENT = "<<"
_MAX_DOCUMENTS = 100


class TemplateError(Exception):
    def __init__(self, message: str, line: int = 1, hint: str | None = None) -> None:
        super().__init__(message)
        self.line = line
        self.hint = hint


class ShellText(str):
    """One of the project's configured commands, which is shell text itself."""


@dataclass(frozen=True)
class ShellCommand:
    script: str
    shown: str
    """The command as a person would type it."""
    values: dict[str, str] = field(default_factory=dict)


def evaluate(expression: str, variables: Variables) -> Any:
    from wfm.workflows import interpreter

    return interpreter.evaluate(expression, variables)


def render(template: str, variables: Variables, show: Callable[[Any], str] | None = None) -> str:
    """`show` turns the value of each `{{ }}` into text."""
    from wfm.workflows import interpreter

    return interpreter.render(template, variables, show)


def references(source: str, *, is_template: bool) -> tuple[tuple[tuple[str, ...], int], ...]:
    """Each variable that `source` reads, as its dotted path, with the line."""
    from wfm.workflows import interpreter

    return interpreter.references(source, is_template=is_template)


def undefined(why: str) -> Any:
    """A value that is an error only where it is used."""
    from wfm.workflows import interpreter

    return interpreter.undefined(why)


def resolve(value: Any, variables: Variables) -> Any:
    """Render each string in `value`. One that is a single `{{ }}` keeps its value's type."""
    if isinstance(value, list | tuple):
        return [resolve(item, variables) for item in value]
    if isinstance(value, dict):
        return {key: resolve(item, variables) for key, item in value.items()}
    if not isinstance(value, str):
        return value
    whole = _WHOLE.fullmatch(value)
    return evaluate(whole[1], variables) if whole else render(value, variables)


def literal(text: str) -> str:
    """A template that renders as `text`, also where a `{{ }}` follows it."""
    return re.sub(r"\{(?=[{%]|\Z)", "{{ '{' }}", text)


def as_text(value: Any) -> str:
    if isinstance(value, list | tuple) and not any(isinstance(v, dict | list) for v in value):
        return ", ".join(map(as_text, value))
    if isinstance(value, list | dict):
        return as_toon(value)
    return json.dumps(value) if isinstance(value, bool) else "" if value is None else str(value)


def as_toon(value: Any) -> str:
    import toon_format  # Slow to import.

    # A file's name need not be valid UTF-8.
    return toon_format.encode(
        json.loads(json.dumps(value, ensure_ascii=False).encode(errors="replace"))
    )


def render_command(template: str, variables: Variables) -> ShellCommand:
    """Render a shell command so that each value stays one argument, however it is quoted.

    A value never becomes part of the script. The script refers to an environment variable, and a
    shell does not parse what a variable holds.
    """
    values: list[list[str]] = []

    def mark(value: Any) -> str:
        if isinstance(value, ShellText):
            return value
        several = value if isinstance(value, list) else [value]
        values.append([as_text(item).replace("\0", "") for item in several])
        return f"\0{len(values) - 1}\0"

    marked = render(template, variables, mark)
    if marked.count(_DOCUMENT) > _MAX_DOCUMENTS:  # Each scans all that follows for its end.
        raise TemplateError(f"a command may have `<<` {_MAX_DOCUMENTS} times at most")
    script, shown, named = [], [], dict[str, str]()
    for text, context in _tokens(marked):
        if not (found := _MARK.fullmatch(text)):
            script.append(text)
            shown.append(text)
            continue
        words = values[int(found[1])] if not context else [" ".join(values[int(found[1])])]
        names = [f"WFM_VALUE_{len(named) + n}" for n in range(len(words))]
        named.update(zip(names, words, strict=True))
        if context == _DOCUMENT:
            script.append(f"${{{names[0]}}}")
            shown.append(f"${{{names[0]}}}")
        else:
            script.append(context + " ".join(f'"${{{name}}}"' for name in names) + context)
            shown.append(context + shlex.join(words) + context)
    # As in a CI file, a line that fails ends a command of several.
    strict = "set -e\n" if "\n" in marked.strip() else ""
    return ShellCommand(strict + "".join(script), "".join(shown), named)


def _tokens(marked: str) -> Iterator[tuple[str, str]]:
    """Split a script into tokens, each with its context: a quote, a here-document, or none."""
    quotes, at = [""], 0  # One quote for each level of parentheses.
    while at < len(marked):
        if not quotes[-1] and (comment := _COMMENT.match(marked, at)):
            at = comment.end()
        elif not quotes[-1] and (document := _HERE_DOCUMENT.match(marked, at)):
            if document["quote"] and _MARK.search(document["body"]):
                raise TemplateError("a quoted here-document cannot hold a value")
            yield document["opening"], ""
            yield from _tokens(document["rest"])
            yield from ((part, _DOCUMENT) for part in re.split("(\0\\d+\0)", document["body"]))
            at = document.end()
        elif token := _TOKEN.match(marked, at):
            yield token[0], quotes[-1]
            _update_quotes(token[0], quotes)
            at = token.end()


def _update_quotes(token: str, quotes: list[str]) -> None:
    quote = quotes[-1]
    if quote == "'":
        quotes[-1] = "" if token.endswith("'") else quote
    elif token == '"' or (token == "'" and not quote):
        quotes[-1] = "" if quote else token
    elif token == "$(" or (token == "(" and not quote):
        quotes.append("")
    elif token == ")" and not quote and len(quotes) > 1:
        quotes.pop()
