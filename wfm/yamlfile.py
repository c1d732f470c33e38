"""Parses YAML strictly and within limits, and reports errors with their line."""

import functools
import re
from collections.abc import Sequence
from typing import Any, ClassVar, NamedTuple

import yaml

from wfm import readers, version
from wfm.errors import InputError

MAX_BYTES = readers.MIB
MAX_VALUES = 100_000
MAX_DEPTH = 40
_PLAIN_NUMBER = re.compile(r"-?(?:0|[1-9]\d{0,99})(?:\.0|\.\d*[1-9])?")
_GENERAL_HINT = (
    "indent with spaces, give each key once, and quote a value that holds ': ' "
    "or begins with '{{', '*' or '!'"
)
# Causes of a syntax error that are easy to overlook in an editor.
_SPECIFIC_HINTS = {
    "\xa0": "replace the no-break space on line {} with a plain one",
    "\t": "replace the tab on line {} with spaces",
    "```": "remove the code fence on line {}",
}

Location = Sequence[str | int]
"""The keys and list indexes that lead to a value."""


class Document(NamedTuple):
    """A parsed YAML file, with the node tree that gives each value's line."""

    path: str
    value: Any
    node: yaml.Node | None

    def line_of(self, location: Location) -> int:
        """The line of the deepest part of `location` that the file has."""
        node = self.node
        line = node.start_mark.line if node else 0
        for part in location:
            if isinstance(node, yaml.SequenceNode) and part in range(len(node.value)):
                node = node.value[part]
                line = node.start_mark.line
            elif isinstance(node, yaml.MappingNode):
                pairs = {str(key.value).lower(): (key, value) for key, value in node.value}
                if found := pairs.get(str(part).lower()):
                    line, node = found[0].start_mark.line, found[1]
        return int(line) + 1

    def place(self, location: Location) -> str:
        """`path:line`, for an error message."""
        return f"{self.path}:{self.line_of(location)}"

    def require_readable(self) -> None:
        """Refuse a file whose `format` is newer than this wfm reads."""
        version.require_readable(lowercase_keys(self.value).get("format"), self.place(["format"]))


def load(content: bytes | str, path: str) -> Document:
    """Parse `content`. `path` names it in error messages."""
    readers.check_size(len(content), MAX_BYTES, path)
    try:
        node = _compose(content, path)
        return Document(path, _Loader("").construct_document(node) if node else None, node)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise InputError(f"{path}:{line}: {error.problem}", _syntax_hint(content, line)) from None
    except yaml.reader.ReaderError as error:
        line = _text(content[: error.position]).count("\n") + 1
        problem = f"the character {error.character:#04x} cannot be read"
        raise InputError(f"{path}:{line}: {problem}", "save it as plain text in UTF-8") from None
    except (ValueError, LookupError, AttributeError, OverflowError):  # PyYAML checks neither.
        problem = "a value does not fit its `!!` tag, or a `\\U` escape is no character"
        raise InputError(f"{path}: {problem}", "put the value in single quotes") from None


def read_top_level(file: str) -> dict[str, Any]:
    """A file's top-level mapping, with lower-case keys. Empty if the file is missing or broken."""
    try:
        with open(file, "rb") as stream:  # noqa: PTH123 - pathlib is slow to import.
            return lowercase_keys(load(readers.read_prefix(stream, MAX_BYTES), file).value)
    except (OSError, InputError):
        return {}


def lowercase_keys(value: Any) -> dict[str, Any]:
    return {str(k).lower(): v for k, v in value.items()} if isinstance(value, dict) else {}


@functools.lru_cache(64)
def _compose(content: bytes | str, path: str) -> yaml.Node | None:
    """Parsing is slow, and a command loads a workflow many times. Each gets values of its own."""
    loader = _Loader(content)
    loader.path = path
    return loader.get_single_node()


def _text(content: bytes | str) -> str:
    return content if isinstance(content, str) else readers.decode(content)


def _syntax_hint(content: bytes | str, line: int) -> str:
    """The previous line is searched too, because PyYAML often reports an error one line late."""
    near = list(enumerate(_text(content).split("\n")[:line], start=1))[-2:]
    hints = _SPECIFIC_HINTS.items()
    found = (hint.format(n) for n, text in near for cause, hint in hints if cause in text)
    return next(found, _GENERAL_HINT)


class _Loader(yaml.SafeLoader):
    """A safe loader with limits. It refuses a repeated key, where PyYAML would keep the last.

    `no`, `on`, dates, and numbers such as 1.10, 12:30 and 0755 stay as they were typed.
    """

    yaml_implicit_resolvers: ClassVar[dict[Any, Any]] = {  # type: ignore[misc]
        first: [
            (tag, pattern)
            for tag, pattern in resolvers
            if not tag.endswith((":timestamp", ":value"))
            and (first in ("t", "T", "f", "F") or not tag.endswith(":bool"))
        ]
        for first, resolvers in yaml.SafeLoader.yaml_implicit_resolvers.items()
    }
    path = ""
    _values = _depth = 0

    def compose_node(self, parent: Any, index: Any) -> Any:
        event: Any = self.peek_event()  # type: ignore[no-untyped-call]
        line, self._depth = event.start_mark.line + 1, self._depth + 1
        self._count(self._depth, 1 + len(getattr(event, "value", "")) // 100, line)
        node = super().compose_node(parent, index)
        if isinstance(event, yaml.AliasEvent):
            self._count_alias(node, self._depth, line)
        self._depth -= 1
        return node

    def _count_alias(self, node: Any, depth: int, line: int) -> None:
        """Count the values behind an alias at each use, as the code that reads them will."""
        if isinstance(node, yaml.ScalarNode):
            self._count(depth, len(node.value) // 100, line)
            return
        # An alias inside its own anchor, which has no end mark yet, is nested infinitely.
        self._count(depth if node.end_mark else MAX_DEPTH + 2, 0, line)
        for entry in node.value:
            for child in entry if isinstance(entry, tuple) else [entry]:
                self._count(depth + 1, 1, line)
                self._count_alias(child, depth + 1, line)

    def _count(self, depth: int, values: int, line: int) -> None:
        self._values += values
        if depth > MAX_DEPTH + 1:
            problem = f"nested too deeply: more than {MAX_DEPTH} levels"
        elif self._values > MAX_VALUES:
            problem = f"more than {MAX_VALUES:,} values, with its aliases expanded"
        else:
            return
        raise InputError(f"{self.path}:{line}: {problem}", "is this the right file?")

    def compose_scalar_node(self, anchor: Any) -> yaml.ScalarNode:
        event: Any = self.peek_event()  # type: ignore[no-untyped-call]
        if event.tag == "!":  # YAML would drop it, and turn a negation into its opposite.
            raise yaml.MarkedYAMLError(
                problem="a value begins with '!'", problem_mark=event.start_mark
            )
        node = super().compose_scalar_node(anchor)
        is_number = event.tag is None and node.tag.endswith((":int", ":float"))
        if is_number and not _PLAIN_NUMBER.fullmatch(node.value):
            node.tag = self.DEFAULT_SCALAR_TAG
        return node

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        seen = set()
        for key, _ in node.value if isinstance(node, yaml.MappingNode) else ():
            name = key.value.lower() if isinstance(key, yaml.ScalarNode) else None
            is_merge = name == "<<" or key.tag.endswith(":merge")
            if name in seen or is_merge:
                problem = "merge keys are not read" if is_merge else f'"{name}" is given twice'
                raise yaml.MarkedYAMLError(problem=problem, problem_mark=key.start_mark)
            seen.add(name)
        return super().construct_mapping(node, deep)
