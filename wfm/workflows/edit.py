"""Edits to a workflow's file that keep every other byte. Nothing here does I/O."""

import codecs
import functools
import re
import sys
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

import yaml

from wfm import markdown, yamlfile
from wfm.errors import InputError, WfmError
from wfm.git.diff import changed_lines
from wfm.text import with_lf
from wfm.workflows import load
from wfm.yamlfile import Location


class EditError(WfmError):
    """The change cannot be made to the workflow as it is now."""


_Splice = tuple[int, int, str]


class FrontMatter:
    """Edits a workflow's YAML in place, in block or flow style.

    Each edit is also made to the parsed value, and is refused unless the new text parses to that.

    ruamel.yaml (0.19.1) is not a substitute. It attaches a comment to the entry before it, so
    moving or inserting a phase leaves comments above the wrong phases. It also re-indents lists and
    re-wraps flow style on lines that the edit then has to touch.
    """

    def __init__(self, file: str) -> None:
        """`file` is a valid workflow, with LF line ends."""
        matter = markdown.front_matter(file, expected=True)
        assert matter
        self._head, self._text, self._tail = (
            file[: matter.start],
            matter.source,
            file[matter.end :],
        )

    def __str__(self) -> str:
        return self._head + self._text + self._tail

    def get(self, *location: str | int) -> Any:
        """The value at `location`, or `None`. Keys match in any letter case."""
        return _value_at(_parse(self._text), location)

    def set(self, location: Location, value: Any, *, after: Sequence[str] = ()) -> None:
        """A new key goes after the last of the keys `after` that is there, or else at the end."""
        *above, key = location
        if (old := self.get(*above)) is None:
            self.set(above, {key: value}, after=after)
            return
        mapping, key = self._node(above), _actual_key(old, key)
        if not isinstance(mapping, yaml.MappingNode):  # An alias: its anchor stays as it is.
            self.set(above, old | {key: value})
            return
        if key in old:
            splice = self._replace_splice(_pair(mapping, key), value)
        elif mapping.flow_style and self._text[mapping.start_mark.index] not in "{&":
            # A lone pair in brackets, as in `[id: a]`, needs braces to gain another.
            splice = (
                mapping.start_mark.index,
                self._end(mapping.value[0][1]),
                _dump_flow(old | {key: value}),
            )
        else:
            splice = self._add_splice(mapping, f"{_dump_flow(key)}: {_dump_flow(value)}", after)
        self._edit([splice], above, lambda found: found.update({key: value}))

    def insert(self, location: Location, at: int, value: Any) -> None:
        if not (old := self.get(*location)):
            self.set(location, [value])
            return
        if not isinstance(items := self._node(location), yaml.SequenceNode):
            self.set(location, [*old[:at], value, *old[at:]])
            return
        if items.flow_style:
            text = _dump_flow(value)
        else:
            dash = re.search(r"(?m)^( *)-", self._text[slice(*self._span(items, 0))])
            indent = dash[1] if dash else ""
            pairs = (f"{key}: {_dump_flow(inner)}" for key, inner in value.items())
            text = f"{indent}- " + f"\n{indent}  ".join(pairs) + "\n"
        self._edit([self._insert_splice(items, at, text)], location, lambda x: x.insert(at, value))

    def move(self, location: Location, source: int, before: int) -> None:
        """Move an item of a list, with the comments above it."""
        items = self._node(location)
        text = self._text[slice(*self._span(items, source))]
        splices = [self._remove_splice(items, source), self._insert_splice(items, before, text)]
        to = before - (source < before)
        self._edit(splices, location, lambda found: found.insert(to, found.pop(source)))

    def remove(self, location: Location) -> None:
        """Remove a value, and any container that this leaves empty."""
        *above, key = location
        old, node = self.get(*above), self._node(above)
        key = _actual_key(old, key)
        if len(old) == 1:
            self.remove(above)
        elif isinstance(node, yaml.ScalarNode):
            del old[key]
            self.set(above, old)
        else:
            at = key if isinstance(key, int) else list(old).index(key)
            self._edit([self._remove_splice(node, at)], above, lambda found: found.pop(key))

    def extend(self, location: Location, paragraph: str) -> None:
        """Append a paragraph to a string."""
        node = self._node(location)
        if getattr(node, "style", None) not in ("|", ">"):
            self.set(location, f"{self.get(*location)}\n\n{paragraph}")
            return
        first = re.compile(r"\n( *)\S").search(self._text, node.start_mark.index)
        lines = "".join(f"{first[1] if first else ''}{line}\n" for line in paragraph.split("\n"))
        end = self._line_end(self._end(node))
        self._text = f"{self._text[:end]}\n{lines}{self._text[end:]}"

    def _edit(self, splices: list[_Splice], at: Location, mutate: Callable[[Any], Any]) -> None:
        wanted, text = _parse(self._text), self._text
        mutate(_value_at(wanted, at))
        for start, end, new in sorted(splices, reverse=True):
            text = text[:start] + new + text[end:]
        try:
            matches = _parse(text) == wanted
        except InputError:
            matches = False
        if not matches:
            raise EditError(f"`{'.'.join(map(str, at))}` is shared through a YAML anchor")
        self._text = text

    def _replace_splice(self, pair: tuple[yaml.Node, yaml.Node], value: Any) -> _Splice:
        key, node = pair
        start, end = node.start_mark.index, self._end(node)
        if start == end or node.start_mark.line > key.start_mark.line:
            return self._text.index(":", key.end_mark.index) + 1, end, f" {_dump_flow(value)}"
        return start, end, _dump_flow(value)

    def _add_splice(self, mapping: yaml.MappingNode, pair: str, after: Sequence[str]) -> _Splice:
        if not mapping.value:
            return mapping.end_mark.index - 1, mapping.end_mark.index - 1, pair
        wanted = [each for each in mapping.value if each[0].value.lower() in after]
        key, value = (wanted or mapping.value)[-1]
        if mapping.flow_style:
            return self._end(value), self._end(value), f", {pair}"
        end = self._line_end(self._end(value))
        return end, end, f"{' ' * key.start_mark.column}{pair}\n"

    def _insert_splice(self, items: yaml.Node, at: int, text: str) -> _Splice:
        is_flow = _is_flow(items)
        if at < len(items.value):
            start = self._span(items, at)[0]
            return start, start, f"{text}, " if is_flow else text
        end = self._span(items, at - 1)[1]
        return end, end, f", {text}" if is_flow else text

    def _remove_splice(self, node: yaml.Node, at: int) -> _Splice:
        start, end = self._span(node, at)
        if _is_flow(node):
            if comma := re.compile(r"\s*,[ \t]*").match(self._text, end):
                return start, comma.end(), ""
            before = self._text[:start].rstrip(" ")
            return len(before) - 1 if before.endswith(",") else start, end, ""
        if isinstance(node, yaml.MappingNode):
            if self._text[self._line_start(start) : start].strip():  # It follows the item's dash.
                return start, node.value[at + 1][0].start_mark.index, ""
            return self._line_start(start), self._line_end(end), ""
        return start, end, ""

    def _span(self, node: yaml.Node, at: int) -> tuple[int, int]:
        """The offsets of a pair or item. A block item spans whole lines, with its comments."""
        entry = node.value[at]
        first, last = entry if isinstance(entry, tuple) else (entry, entry)
        start, end = first.start_mark.index, self._end(last)
        if _is_flow(node) or isinstance(entry, tuple):
            return start, end
        floor = self._line_end(self._end(node.value[at - 1])) if at else 0
        prefix = re.compile(r"(?m)^(?: *#.*\n)*+ *(-(?=\s))?")
        if not (dashes := [m.start() for m in prefix.finditer(self._text, floor, start) if m[1]]):
            raise EditError("an item's dash does not begin a line")
        return dashes[-1], self._line_end(end)

    def _end(self, node: yaml.Node) -> int:
        """The end of a node's content. PyYAML's includes the comments and blank lines after it."""
        while isinstance(node, yaml.CollectionNode) and not node.flow_style:
            last = node.value[-1]
            node = last[1] if isinstance(last, tuple) else last
        return len(self._text[: node.end_mark.index].rstrip())

    def _line_start(self, index: int) -> int:
        return self._text.rfind("\n", 0, index) + 1

    def _line_end(self, index: int) -> int:
        return self._text.index("\n", index) + 1

    def _node(self, location: Location) -> yaml.Node:
        node = yaml.compose(self._text, _Composer)
        assert node
        for part in location:
            if isinstance(node, yaml.ScalarNode):
                raise EditError(f"`{'.'.join(map(str, location))}` is inside a YAML alias")
            node = node.value[part] if isinstance(part, int) else _pair(node, part)[1]
        return node


def encode_like(original: bytes, text: str) -> bytes:
    """Encode `text` with the BOM of `original`. Each unchanged line keeps its line end."""
    body = original.removeprefix(codecs.BOM_UTF8)
    old, new = split_lines(body), split_lines(text.encode())
    ends = Counter(line.endswith(b"\r\n") for line in old)
    usual = b"\r\n" if ends[True] > ends[False] else b"\n"
    for gone, added in reversed(list(changed_lines(with_lf(body), text.encode()))):
        old[gone.start : gone.stop] = [new[n].replace(b"\n", usual) for n in added]
    return original[: len(original) - len(body)] + b"".join(old)


def split_lines(data: bytes) -> list[bytes]:
    """Split into lines as git does, where a lone CR does not end one."""
    return re.findall(rb"[^\n]*\n|[^\n]+", data)


def add_to_section(text: str, heading: str, addition: str) -> str:
    """Append to a Markdown section. A missing section is created at the end of the file."""
    text += "" if text.endswith("\n") else "\n"
    if not (section := load.parse_draft(text, "").prompts.get(heading.lower())):
        text += f"\n## {heading}\n{addition}\n"
        if heading.lower() not in load.parse_draft(text, "").prompts:
            raise EditError("the file ends in a code block or a comment that is never closed")
        return text
    lines, own = text.split("\n"), section.text.rstrip().split("\n")
    joins_a_list = own[-1].startswith("- ") and addition.startswith("- ")
    lines.insert(section.line - 1 + len(own), addition if joins_a_list else f"\n{addition}")
    return "\n".join(lines).removesuffix("\n") + "\n"


class _Composer(yaml.SafeLoader):
    """Composes an alias as a node with its own position, instead of as its anchor's node."""

    def compose_node(self, parent: Any, index: Any) -> Any:
        if self.check_event(yaml.AliasEvent):
            alias = self.get_event()  # type: ignore[no-untyped-call]
            return yaml.ScalarNode("alias", "", alias.start_mark, alias.end_mark)
        return super().compose_node(parent, index)


@functools.lru_cache(maxsize=4)
def _load_cached(text: str) -> Any:
    return yamlfile.load(text, "").value


def _parse(text: str) -> Any:
    return _copy_tree(_load_cached(text))


def _copy_tree(value: Any) -> Any:
    """Copy deeply. `copy.deepcopy` would keep an alias and its anchor as one object."""
    if isinstance(value, dict):
        return {key: _copy_tree(inner) for key, inner in value.items()}
    return [_copy_tree(item) for item in value] if isinstance(value, list) else value


def _value_at(value: Any, location: Location) -> Any:
    for part in location:
        value = (
            value[part] if isinstance(part, int) else (value or {}).get(_actual_key(value, part))
        )
    return value


def _actual_key(holder: Any, key: str | int) -> Any:
    keys = holder if isinstance(holder, dict) else ()
    return next((known for known in keys if str(known).lower() == str(key).lower()), key)


def _pair(mapping: yaml.Node, key: str) -> tuple[yaml.Node, yaml.Node]:
    return next((k, v) for k, v in mapping.value if k.value.lower() == str(key).lower())


def _is_flow(node: yaml.Node) -> bool:
    return isinstance(node, yaml.CollectionNode) and bool(node.flow_style)


def _dump_flow(value: Any) -> str:
    """Dump a value on one line, in flow style."""
    style = '"' if isinstance(value, str) and "\n" in value else None
    return yaml.safe_dump(
        [value],
        default_flow_style=True,
        default_style=style,
        width=sys.maxsize,
        allow_unicode=True,
        sort_keys=False,
    )[1:-2]
