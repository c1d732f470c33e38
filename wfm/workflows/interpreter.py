"""Runs expressions and templates in a restricted Jinja sandbox, with limits on their work."""

import functools
import operator
import re
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import jinja2
from jinja2 import filters, meta, nodes
from jinja2.parser import Parser
from jinja2.sandbox import SandboxedEnvironment
from jinja2.visitor import NodeTransformer

from wfm import user_regex
from wfm.errors import InputError
from wfm.globs import matching
from wfm.text import as_tuple, did_you_mean
from wfm.workflows import requests
from wfm.workflows.templates import TemplateError, Variables, as_text

_MAX_ITERATIONS = 1_000_000
_MAX_SIZE = 32 * 2**20
_OVERHEAD = 64
"""The size that each value counts for, in addition to its characters."""
_LARGEST_NUMBER = 10**300

_ITERATIONS = "<iterations>"
"""The variable that holds the countdown of loop iterations for one rendering."""


_MAX_EXPRESSION = 2000
_MAX_TAGS = 5000
_MAX_RENDERED = 2**22


_C_STYLE = re.compile(r"""("(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*')|&&|\|\||!(?!=)""")
_C_OPERATORS = {"&&": " and ", "||": " or ", "!": " not "}
_ALLOWED = (
    *(nodes.Template, nodes.Output, nodes.TemplateData, nodes.If, nodes.For, nodes.Name),
    *(nodes.Const, nodes.List, nodes.Tuple, nodes.Dict, nodes.Pair, nodes.Keyword, nodes.Slice),
    *(nodes.Getattr, nodes.Getitem, nodes.Filter, nodes.Test, nodes.CondExpr, nodes.Concat),
    *(nodes.Compare, nodes.Operand, nodes.And, nodes.Or, nodes.Not, nodes.Neg),
    *(nodes.Add, nodes.Sub, nodes.Mul, nodes.Div, nodes.FloorDiv),
)
_FILTERS = (
    "abs default first float int join last length list lower map max min reject rejectattr round "
    "select selectattr sort sum trim truncate unique upper wordcount"
)


def evaluate(expression: str, variables: Variables) -> Any:
    with _TemplateErrors():
        value = _expression(expression)(variables)
        if isinstance(value, jinja2.Undefined):
            value._fail_with_undefined_error()
        return value


def render(template: str, variables: Variables, show: Callable[[Any], str] | None = None) -> str:
    with _TemplateErrors():
        text, size = [], 0
        own = {"<show>": show or as_text, _ITERATIONS: iter(range(_MAX_ITERATIONS, 0, -1))}
        for part in _template(template).generate({**variables, **own}):
            text.append(part)
            if (size := size + len(part) + 1) > _MAX_RENDERED:
                raise TemplateError("the text grows past 4 MiB")
        return "".join(text)


@functools.cache
def references(source: str, *, is_template: bool) -> tuple[tuple[tuple[str, ...], int], ...]:
    with _TemplateErrors():
        tree = _parse(source if is_template else f"{{{{ {_replace_c_operators(source)} }}}}")
        if not is_template:
            _expression(source)
        if not tree.find(nodes.For):  # Nothing else binds a name, and Jinja's search is slow.
            return tuple(_paths(tree))
        free = meta.find_undeclared_variables(tree)
    return tuple(found for found in _paths(tree) if found[0][0] in free)


def undefined(why: str) -> Any:
    return _environment().undefined(hint=why)


class _Environment(SandboxedEnvironment):
    intercepted_binops = frozenset("*")

    def getattr(self, obj: Any, attribute: str) -> Any:
        if isinstance(obj, jinja2.runtime.LoopContext):
            return super().getattr(obj, attribute)
        return self.getitem(obj, attribute)

    def getitem(self, obj: Any, argument: Any) -> Any:
        try:
            return obj[argument]
        except (TypeError, LookupError):
            return self.undefined(hint=f'there is no "{argument}" here')

    def call_binop(self, context: Any, operator_: str, left: Any, right: Any) -> Any:
        if not all(isinstance(side, int | float) for side in (left, right)):
            raise TypeError("only numbers can be multiplied")
        return operator.mul(left, right)


@jinja2.pass_context
def _finalize(context: jinja2.runtime.Context, value: Any) -> Any:
    if isinstance(value, jinja2.Undefined):
        return value  # It fails when it is turned into text.
    return context.get("<show>", as_text)(value)


def _matching(text: Any, pattern: str) -> bool:
    """The test `matching`. Jinja reads the escape for a word boundary as a backspace."""
    return user_regex.search(pattern.replace("\b", r"\b"), as_text(text), re.IGNORECASE)


def _missing_sections(text: str, names: Iterable[str]) -> list[str]:
    """The filter `missing_sections`. A section is a heading or `Label:` with text after it."""
    stems = {name: re.findall(r"(\w+?)s?\b", name) for name in names}
    spellings = {name: r"s?\W{0,3}(?:and )?".join(words) + "s?" for name, words in stems.items()}
    labels = "|".join(f"(?P<s{n}>{pattern})" for n, pattern in enumerate(spellings.values()))
    label = rf"(?im)(?:^[#*\d.)\- \t]*|(?<=[.:;] )\**)(?:{labels})[* \t]*(?::\**|\r?$)"
    found = list(re.finditer(label, text))
    ends = [match.start() for match in found[1:]] + [len(text)]
    filled = {
        match.lastgroup
        for match, end in zip(found, ends, strict=False)
        if re.search(r"\w", text[match.end() : end])
    }
    return [name for n, name in enumerate(spellings) if f"s{n}" not in filled]


@functools.cache
def _environment() -> _Environment:
    environment = _Environment(
        undefined=jinja2.StrictUndefined,
        finalize=_finalize,
        trim_blocks=True,
        lstrip_blocks=True,
        optimized=False,
        # `${#name}` is common in a command, and `{#id}` in Markdown.
        comment_start_string="{{!--",
        comment_end_string="--}}",
    )
    environment.globals.clear()
    environment.filters = {name: _eager(environment.filters[name]) for name in _FILTERS.split()}
    environment.filters.update(_LIMIT_FILTERS, missing_sections=_missing_sections)
    environment.filters["size_reason"] = lambda request: requests.size_of(str(request)).reason
    environment.tests["matching"] = _matching
    environment.tests["small"] = lambda request: requests.size_of(str(request)).is_small
    environment.tests["within"] = lambda path, patterns: bool(matching([path], as_tuple(patterns)))
    return environment


def _eager(function: Any) -> Any:
    """Make a filter return a list. A generator has no length, and is always true."""

    @functools.wraps(function)
    def collected(*args: Any, **options: Any) -> Any:
        value = function(*args, **options)
        return list(value) if isinstance(value, Iterator) else value

    return collected


def _replace_c_operators(expression: str) -> str:
    if len(expression) > _MAX_EXPRESSION:
        raise TemplateError(f"an expression may have {_MAX_EXPRESSION:,} characters at most")
    return _C_STYLE.sub(lambda match: match[1] or _C_OPERATORS[match[0]], expression)


def _parse(source: str) -> nodes.Template:
    environment = _environment()
    if source.count("{{") + source.count("{%") > _MAX_TAGS:
        raise TemplateError(f"a template may have {_MAX_TAGS:,} tags at most")
    tree = environment.parse(source)
    for node in tree.find_all(nodes.Node):
        if not isinstance(node, _ALLOWED):
            hint = "only values, comparisons, filters, `if` and `for` can be used"
            raise TemplateError(f"{type(node).__name__.lower()} is not allowed", node.lineno, hint)
        known = environment.filters if isinstance(node, nodes.Filter) else environment.tests
        if isinstance(node, nodes.Filter | nodes.Test) and node.name not in known:
            what = f'unknown {type(node).__name__.lower()} "{node.name}"'
            raise TemplateError(
                what, node.lineno, did_you_mean(node.name, filter(str.isidentifier, known))
            )
    return tree


@functools.cache
def _template(source: str) -> jinja2.Template:
    return _environment().from_string(_add_limits(_parse(source)))


@functools.cache
def _expression(source: str) -> Callable[[Variables], Any]:
    normalized, environment = _replace_c_operators(source), _environment()
    _parse(f"{{{{ {normalized} }}}}")
    # As `compile_expression` does it, which has no step at which to add the bounds.
    parser = Parser(environment, normalized, state="variable")
    value = parser.parse_expression()
    if not parser.stream.eos:
        parser.fail("chunk after expression")
    assignment = nodes.Template([nodes.Assign(nodes.Name("value", "store"), value)], lineno=1)
    template = environment.from_string(_add_limits(assignment))
    return lambda variables: vars(template.make_module(dict(variables)))["value"]


def _paths(node: nodes.Node) -> Iterator[tuple[tuple[str, ...], int]]:
    keys, inner = [], node
    while True:
        if isinstance(inner, nodes.Getattr):
            keys.append(inner.attr)
        elif isinstance(inner, nodes.Getitem) and isinstance(inner.arg, nodes.Const):
            keys.append(str(inner.arg.value))
        else:
            break
        inner = inner.node
    if isinstance(inner, nodes.Name):
        yield (inner.name, *reversed(keys)), inner.lineno
    else:
        for child in inner.iter_child_nodes():
            yield from _paths(child)


def _add_limits(tree: nodes.Template) -> nodes.Template:
    """Pass every node that can repeat or grow a value through one of `_LIMIT_FILTERS`."""
    _LimitTransformer().visit(tree)
    return tree


class _LimitTransformer(NodeTransformer):
    def generic_visit(self, node: nodes.Node, *args: Any, **kwargs: Any) -> nodes.Node:
        if isinstance(node, nodes.Tuple) and node.ctx == "store":
            return node
        super().generic_visit(node)
        if isinstance(node, nodes.For):
            node.iter = _apply_filter("<counted>", node.iter)
        elif isinstance(node, nodes.Concat):
            return _apply_filter("join", nodes.List(node.nodes))
        elif isinstance(node, nodes.List | nodes.Tuple | nodes.Dict | nodes.Add | nodes.Mul):
            return _apply_filter("<size_checked>", node)
        return node


def _apply_filter(name: str, node: nodes.Node) -> nodes.Expr:
    return nodes.Filter(node, name, [], [], None, None, lineno=node.lineno)


@jinja2.pass_context
def _counted(context: jinja2.runtime.Context, items: Iterable[Any]) -> Iterator[Any]:
    for item in items:
        if not next(context[_ITERATIONS], 0):
            raise ValueError(f"its loops take more than {_MAX_ITERATIONS:,} iterations")
        yield item


def _check_size(value: Any, size: int = 0) -> Any:
    """Refuse a value that is too large. A shared part counts once per use, as it will in text."""
    pending = [value]
    while pending and size <= _MAX_SIZE:
        part = pending.pop()
        if isinstance(part, str):
            size += len(part)
        elif isinstance(part, dict | list | tuple):
            size += _OVERHEAD * len(part)
            pending += [*part, *part.values()] if isinstance(part, dict) else part
        elif isinstance(part, int) and abs(part) > _LARGEST_NUMBER:
            raise ValueError("a number grows past 300 digits")
    if size > _MAX_SIZE:
        raise ValueError("a value grows past 32 MiB")
    return value


@jinja2.pass_eval_context
def _join(context: Any, items: Iterable[Any], d: str = "", attribute: Any = None) -> str:
    parts = list(items)
    _check_size(parts, len(parts) * len(str(d)))
    return filters.sync_do_join(context, parts, d, attribute)


def _round(value: float, precision: int = 0, method: Any = "common") -> float:
    return filters.do_round(value, max(-300, min(precision, 300)), method)


_LIMIT_FILTERS = {
    "<counted>": _counted,
    "<size_checked>": _check_size,
    "join": _join,
    "round": _round,
}


class _TemplateErrors:
    """Turns any exception from a workflow's own text into a `TemplateError`."""

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: BaseException | None, trace: object) -> None:
        if isinstance(error, jinja2.TemplateSyntaxError):
            hint = "to keep `{{` or `{%` as text, put it between {% raw %} and {% endraw %}"
            raise TemplateError(error.message or "bad syntax", error.lineno, hint) from None
        if isinstance(error, RecursionError | SyntaxError):
            raise TemplateError("it is nested too deeply") from None
        if isinstance(error, MemoryError):
            raise TemplateError("it needs more memory than wfm may use") from None
        if isinstance(error, InputError):
            raise TemplateError(error.message, hint=error.hint) from error
        if isinstance(error, Exception) and not isinstance(error, TemplateError):
            raise TemplateError(str(error)) from error
