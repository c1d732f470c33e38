"""Keeps a template's work within bounds: its loops, and the values that it builds."""

from collections.abc import Iterable, Iterator
from typing import Any

import jinja2
from jinja2 import filters, nodes
from jinja2.visitor import NodeTransformer

MAX_TURNS = 1_000_000
MAX_SIZE = 32 * 2**20
_OVERHEAD = 64
"""What a value counts for beside its characters."""
_LARGEST_NUMBER = 10**300

TURNS = "<turns>"
"""The variable that counts them: a `turns()`, new for each rendering."""


def turns() -> Iterator[int]:
    return iter(range(MAX_TURNS, 0, -1))


def bounded(tree: nodes.Template) -> nodes.Template:
    """With whatever can repeat or multiply a value passed through one of `FILTERS`."""
    _Bounding().visit(tree)
    return tree


class _Bounding(NodeTransformer):
    def generic_visit(self, node: nodes.Node, *args: Any, **kwargs: Any) -> nodes.Node:
        if isinstance(node, nodes.Tuple) and node.ctx == "store":
            return node
        super().generic_visit(node)
        if isinstance(node, nodes.For):
            node.iter = _through("<counted>", node.iter)
        elif isinstance(node, nodes.Concat):
            return _through("join", nodes.List(node.nodes))
        elif isinstance(node, nodes.List | nodes.Tuple | nodes.Dict | nodes.Add | nodes.Mul):
            return _through("<modest>", node)
        return node


def _through(name: str, node: nodes.Node) -> nodes.Expr:
    return nodes.Filter(node, name, [], [], None, None, lineno=node.lineno)


@jinja2.pass_context
def _counted(context: jinja2.runtime.Context, items: Iterable[Any]) -> Iterator[Any]:
    for item in items:
        if not next(context[TURNS], 0):
            raise ValueError(f"its loops take more than {MAX_TURNS:,} turns")
        yield item


def _modest(value: Any, size: int = 0) -> Any:
    """A part counts each time that it is used, as it will when it is turned into text."""
    pending = [value]
    while pending and size <= MAX_SIZE:
        part = pending.pop()
        if isinstance(part, str):
            size += len(part)
        elif isinstance(part, dict | list | tuple):
            size += _OVERHEAD * len(part)
            pending += [*part, *part.values()] if isinstance(part, dict) else part
        elif isinstance(part, int) and abs(part) > _LARGEST_NUMBER:
            raise ValueError("a number grows past 300 digits")
    if size > MAX_SIZE:
        raise ValueError("a value grows past 32 MiB")
    return value


@jinja2.pass_eval_context
def _join(context: Any, items: Iterable[Any], d: str = "", attribute: Any = None) -> str:
    parts = list(items)
    _modest(parts, len(parts) * len(str(d)))
    return filters.sync_do_join(context, parts, d, attribute)


def _round(value: float, precision: int = 0, method: Any = "common") -> float:
    return filters.do_round(value, max(-300, min(precision, 300)), method)


FILTERS = {"<counted>": _counted, "<modest>": _modest, "join": _join, "round": _round}
