"""Parses YAML strictly and within limits. Hooks use it too, so it does without pydantic."""

import re
from typing import Any, ClassVar

import yaml

from wfm import readers
from wfm.errors import InputError

MAX_BYTES = readers.MIB
MAX_VALUES = 100_000
MAX_DEPTH = 40
_PLAIN_NUMBER = re.compile(r"-?(?:0|[1-9]\d{0,99})(?:\.0|\.\d*[1-9])?")
_RULES = (
    "indent with spaces, give each key once, and quote a value that holds ': ' "
    "or begins with '{{', '*' or '!'"
)
# What an editor does not show, and what YAML stumbles over.
_UNSEEN = {
    "\xa0": "replace the no-break space on line {} with a plain one",
    "\t": "replace the tab on line {} with spaces",
    "```": "remove the code fence on line {}",
}


def parse(content: bytes | str, path: str) -> tuple[Any, yaml.Node | None]:
    """The value, and the tree that knows where each part of it stands."""
    readers.check_size(len(content), MAX_BYTES, path)
    try:
        loader = _Loader(content)
        loader.path = path
        node = loader.get_single_node()
        return loader.construct_document(node) if node else None, node
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise InputError(f"{path}:{line}: {error.problem}", _remedy(content, line)) from None
    except yaml.reader.ReaderError as error:
        line = _text(content[: error.position]).count("\n") + 1
        problem = f"the character {error.character:#04x} cannot be read"
        raise InputError(f"{path}:{line}: {problem}", "save it as plain text in UTF-8") from None
    except (ValueError, LookupError, AttributeError, OverflowError):  # PyYAML trusts both.
        problem = "a value does not fit its `!!` tag, or a `\\U` escape is no character"
        raise InputError(f"{path}: {problem}", "put the value in single quotes") from None


def read_top_level(file: str) -> dict[str, Any]:
    """A file's top keys in lower case. None if it is broken, which its real reader reports."""
    try:
        with open(file, "rb") as stream:  # noqa: PTH123 - pathlib is slow to import.
            return lowercase_keys(parse(readers.read_prefix(stream, MAX_BYTES), file)[0])
    except (OSError, InputError):
        return {}


def lowercase_keys(value: Any) -> dict[str, Any]:
    return {str(k).lower(): v for k, v in value.items()} if isinstance(value, dict) else {}


def _text(content: bytes | str) -> str:
    return content if isinstance(content, str) else readers.decode(content)


def _remedy(content: bytes | str, line: int) -> str:
    """YAML often notices a line late."""
    near = list(enumerate(_text(content).split("\n")[:line], start=1))[-2:]
    found = (hint.format(n) for n, text in near for mark, hint in _UNSEEN.items() if mark in text)
    return next(found, _RULES)


class _Loader(yaml.SafeLoader):
    """Refuses a repeated key, of which PyYAML would silently keep the last.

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
            self._count_again(node, self._depth, line)
        self._depth -= 1
        return node

    def _count_again(self, node: Any, depth: int, line: int) -> None:
        """An alias counts each time that it is used, as it will for whatever reads the value."""
        if isinstance(node, yaml.ScalarNode):
            self._count(depth, len(node.value) // 100, line)
            return
        # One that is inside its own anchor, which has no end yet, is nested without end.
        self._count(depth if node.end_mark else MAX_DEPTH + 2, 0, line)
        for entry in node.value:
            for child in entry if isinstance(entry, tuple) else [entry]:
                self._count(depth + 1, 1, line)
                self._count_again(child, depth + 1, line)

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
            if name in seen or name == "<<":
                problem = "merge keys are not read" if name == "<<" else f'"{name}" is given twice'
                raise yaml.MarkedYAMLError(problem=problem, problem_mark=key.start_mark)
            seen.add(name)
        return super().construct_mapping(node, deep)
