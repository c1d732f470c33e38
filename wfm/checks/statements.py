"""A source file as a tree of statements, each with a form that leaves out its layout.

Blocks and statements alternate: a block's children are statements, and a statement's children are
its blocks and clauses. The tree is built on demand, so the cost follows the size of a change.
"""

from __future__ import annotations

import bisect
import re
from collections.abc import Hashable, Iterator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from wfm import languages
from wfm.checks.recording import Position
from wfm.languages.base import Language
from wfm.languages.code import CodeSyntax
from wfm.languages.syntax import text_of

if TYPE_CHECKING:
    from tree_sitter import Node

DIRECTIVE, DOCTEST, NESTED = "<directive>", "<doctest>", "<nested>"
"""The types of the forms that stand for a comment, for examples, and for a block or a clause."""

_COMMENTS = frozenset({"comment", "line_comment", "block_comment"})
_CLOSERS = frozenset(")]}>")
_IFS = ("if_statement", "if_expression")
# Compilers and tree-sitter disagree on where these end a line.
_ODD_BYTES = re.compile(rb"\r(?!\n)|\0")


class Form(NamedTuple):
    """A part of a statement. Two parts mean the same if their keys are equal."""

    type: str
    key: Hashable
    start: int
    end: int
    children: Sequence[Form] = ()
    node: Node | None = None


class Source:
    """One version of a file."""

    def __init__(self, path: str, data: bytes) -> None:
        self.path, self.data = path, data
        self.language: Language | None = languages.parsable_language(path, data)
        self.syntax = self.language.code if self.language else CodeSyntax()

    @cached_property
    def tree(self) -> Statement | None:
        """`None` if the file has no grammar, or does not fit it."""
        root = self._root
        return None if root is None or root.has_error else Block(self, None, root, root.children)

    @cached_property
    def _root(self) -> Node | None:
        if self.language is None or _ODD_BYTES.search(self.data):
            return None
        return self.language.parse(self.data)

    def is_outside_functions(self, line: Statement) -> bool:
        """For a file that does not fit its grammar. The parts that do fit still tell."""
        parts = self._root.children if self._root else ()
        own = [part for part in parts if part.start_byte < line.end and line.start < part.end_byte]
        return bool(own) and not any(part.has_error or self._has_function(part) for part in own)

    def lines_in_functions(self) -> set[int]:
        """The numbers of the lines that run only when a function is called."""
        lines, pending = set[int](), [self._root] if self._root else []
        while pending:
            node = pending.pop()
            if node.type in self.syntax.functions and (body := node.child_by_field_name("body")):
                lines.update(range(body.start_point[0] + 1, body.end_point[0] + 2))
            else:
                pending += node.named_children
        return lines

    @cached_property
    def lines(self) -> Statement:
        """The file with each line that is not blank as a statement."""
        return _Lines(self)

    @cached_property
    def line_starts(self) -> list[int]:
        return line_starts(self.data)

    @cached_property
    def is_valid(self) -> bool:
        """Whether the language's strictest parser accepts it."""
        if self.language is None or self.tree is None:
            return False
        return not any(parse(self.data) for parse in self.language.parsers()[:-1])

    @cached_property
    def has_functions(self) -> bool:
        return self._root is not None and self._has_function(self._root)

    def _has_function(self, root: Node) -> bool:
        pending = [root]
        while pending:
            if (node := pending.pop()).type in self.syntax.functions:
                return True
            pending += node.named_children
        return False


class Statement:
    """As it is, a line of a file that cannot be parsed. `_Parsed` and `Block` are the others."""

    is_block = False
    node: Node | None = None
    type = "line"
    index = 0
    """Its place among its parent's children."""
    notes: Sequence[Form] = ()
    """The directives, doctests and attributes that stand beside it."""

    def __init__(self, source: Source, parent: Statement | None, start: int, end: int) -> None:
        self.source, self.parent, self.start, self.end = source, parent, start, end

    @property
    def position(self) -> Position:
        """Of its first token."""
        if self.node:
            row, column = self.node.start_point
            return row + 1, column
        line = bisect.bisect_right(self.source.line_starts, self.start)
        return line, len(self.text) - len(self.text.lstrip()) if self.parent else 0

    @property
    def text(self) -> bytes:
        return self.source.data[self.start : self.end]

    @property
    def form(self) -> Form:
        """Its own tokens, without the statements inside it."""
        return Form(self.type, self.text, self.start, self.end)

    @property
    def children(self) -> Sequence[Statement]:
        return ()

    @property
    def definition(self) -> Node | None:
        """Its node, without what decorates or exports it."""
        node = self.node
        field = node and self.source.syntax.wrappers.get(node.type)
        return (node and field and node.child_by_field_name(field)) or node

    @property
    def is_jump(self) -> bool:
        return self._bare is not None and self._bare.type in self.source.syntax.jumps

    @property
    def always_jumps(self) -> bool:
        """Whether it is a jump, or an `if` with an `else` whose every branch ends in one."""
        if self.is_jump or not (self.children and self._bare):
            return self.is_jump
        if self.is_block:
            return self.children[-1].always_jumps
        others = self._bare.children_by_field_name("alternative")
        has_else = self._bare.type in _IFS and bool(others) and others[-1].type != "elif_clause"
        is_whole = has_else or self.type in ("elif_clause", "else_clause")
        return is_whole and all(child.always_jumps for child in self.children)

    @property
    def _bare(self) -> Node | None:
        node = self.node
        return node.children[0] if node and node.type == "expression_statement" else node

    def ancestors(self) -> Iterator[Statement]:
        current = self.parent
        while current:
            yield current
            current = current.parent

    def walk(self) -> Iterator[Statement]:
        pending = [self]
        while pending:
            yield (current := pending.pop())
            pending += reversed(current.children)


class _Lines(Statement):
    is_block = True

    def __init__(self, source: Source) -> None:
        super().__init__(source, None, 0, len(source.data))

    @property
    def form(self) -> Form:
        return Form(self.type, (), self.start, self.end)

    @cached_property
    def children(self) -> Sequence[Statement]:
        found, start = [], 0
        for line in self.source.data.split(b"\n"):
            if line.strip():
                found.append(Statement(self.source, self, start, start + len(line)))
            start += len(line) + 1
        return _numbered(found)


class Block(Statement):
    """A list of statements, or a body without braces."""

    is_block = True
    type = "block"
    node: Node

    def __init__(
        self, source: Source, parent: Statement | None, node: Node, members: Sequence[Node]
    ) -> None:
        start, end = node.start_byte, members[-1].end_byte if members else node.end_byte
        if parent is None:
            start, end = 0, len(source.data)
        super().__init__(source, parent, start, end)
        self.node, self._members = node, members

    @property
    def form(self) -> Form:
        notes = [*self.notes, *self._parts[1]]
        return Form(self.type, tuple(note.key for note in notes), self.start, self.end, notes)

    @property
    def children(self) -> Sequence[Statement]:
        return self._parts[0]

    @cached_property
    def _parts(self) -> tuple[list[Statement], list[Form]]:
        """Its statements, and the notes that belong to none of them."""
        syntax = self.source.syntax
        statements: list[Statement] = []
        own: list[Form] = []
        waiting: list[Form] = []
        comments: list[Node] = []
        for node in self._named_members():
            type = node.type
            if type in _COMMENTS:
                if statements and not comments and _ends_on(statements[-1], node.start_point[0]):
                    _attach(statements[-1], _notes(syntax, [node]))
                else:
                    comments.append(node)
                continue
            if comments:
                waiting += _notes(syntax, comments)
                comments = []
            if type in syntax.prefixes and syntax.is_hint(node):
                waiting += _note(DIRECTIVE, ["".join(text_of(node).split())], [node])
            elif type in syntax.prefixes:
                waiting += _Reader(self).forms(node)
            elif (examples := syntax.docstring_examples(node, self.source.data)) is not None:
                own += _note(DOCTEST, examples, [node])
            elif type not in syntax.ignored:
                statements.append(_statement(self, node))
                _attach(statements[-1], waiting)
                waiting = []
        return _numbered(statements), [*own, *waiting, *_notes(syntax, comments)]

    def _named_members(self) -> Iterator[Node]:
        for node in self._members:
            if node.type == "statement_list":
                yield from node.named_children
            elif node.is_named:
                yield node


class _Parsed(Statement):
    node: Node

    def __init__(self, parent: Statement, node: Node) -> None:
        super().__init__(parent.source, parent, node.start_byte, node.end_byte)
        self.node, self.type = node, node.type

    @property
    def form(self) -> Form:
        return self._parts[0]

    @property
    def children(self) -> Sequence[Statement]:
        return self._parts[1]

    @cached_property
    def _parts(self) -> tuple[Form, list[Statement]]:
        reader = _Reader(self)
        forms = [*self.notes, *reader.forms(self.node)]
        key = tuple([form.key for form in forms])
        return Form("", key, self.start, self.end, forms, self.node), _numbered(reader.nested)


class _Reader:
    """Converts one statement's nodes to forms, and collects the blocks and clauses among them."""

    def __init__(self, owner: Statement) -> None:
        self._owner, self._syntax, self._data = owner, owner.source.syntax, owner.source.data
        self.nested: list[Statement] = []

    def forms(self, node: Node) -> list[Form]:
        """One form, except for brackets that hold a directive, and for what means nothing."""
        syntax, type, start, end = self._syntax, node.type, node.start_byte, node.end_byte
        if type == "identifier":  # The commonest by far.
            return [Form(type, self._data[start:end], start, end)]
        if not node.is_named:
            return [Form(type, self._token(node), start, end)]
        if value := syntax.value(node):
            return [Form(type, value, start, end)]
        if not node.child_count or type in syntax.leaves:
            return [Form(type, (type, self._text(start, end)), start, end)]
        if syntax.is_redundant(node):
            return []
        children = self._children(node)
        if syntax.is_transparent(node):
            return [child for child in children if child.type not in ("(", ")", ",")]
        type = syntax.aliases.get(type, type)
        children = self._without_optional(type, children)
        if type in syntax.wrappers:  # So a definition matches itself with a decorator.
            return children
        return [Form(type, (type, *[child.key for child in children]), start, end, children, node)]

    def _children(self, node: Node) -> list[Form]:
        syntax, type, done = self._syntax, node.type, node.start_byte
        body = _body(syntax, node) if type in syntax.bodies else []
        forms: list[Form] = []
        comments: list[Node] = []
        for child in node.children:
            start, kind = child.start_byte, child.type
            if start > done and (gap := syntax.gap(type, self._data[done:start])):
                forms.append(Form("gap", gap, done, start))
            done = child.end_byte
            if body and body[0].start_byte < start < body[-1].end_byte:
                continue
            if kind in _COMMENTS:
                comments.append(child)
                continue
            if comments:
                forms += _notes(syntax, comments)
                comments = []
            if body and child == body[0]:
                is_braced = len(body) == 1 and kind in syntax.blocks
                members = child.children if is_braced else body
                forms.append(self._nest(Block(self._owner.source, self._owner, child, members)))
            elif kind in syntax.blocks or kind in syntax.clauses:
                forms.append(self._nest(_statement(self._owner, child)))
            elif kind not in syntax.ignored or kind == "empty_statement":
                forms += self.forms(child)
        return forms + _notes(syntax, comments) if comments else forms

    def _nest(self, statement: Statement) -> Form:
        self.nested.append(statement)
        return Form(NESTED, NESTED, statement.start, statement.start)

    def _without_optional(self, type: str, forms: list[Form]) -> list[Form]:
        syntax = self._syntax
        code = [form for form in forms if form.type != DIRECTIVE]
        if not code or type in syntax.exact_lists:
            return forms
        optional = syntax.optional_tokens.get(type, ())
        if type == "tuple" and sum(form.type not in optional for form in code) == 1:
            optional = ()  # The pattern `(a)`.
        idle = [form for form in code if form.type in optional] if optional else []
        last = len(code) - 1 - (code[-1].type in _CLOSERS)
        if code[-1].type == ";" and syntax.has_optional_semicolons:
            idle.append(code[-1])
        elif last > 0 and code[last].type == "," and code[last - 1].type not in (",", "[", "("):
            is_list = type in syntax.lists or sum(form.type == "," for form in code) > 1
            if is_list and code[last - 1].type not in syntax.takes_no_comma:
                idle.append(code[last])
        starts = {form.start for form in idle}
        return [form for form in forms if form.start not in starts] if idle else forms

    def _token(self, node: Node) -> Hashable:
        if node.child_count:  # Such as `not in`.
            return tuple(child.type for child in node.children)
        text = self._data[node.start_byte : node.end_byte]
        if node.type not in self._syntax.line_sensitive:
            return text
        following = node.next_named_sibling
        while following and following.type in _COMMENTS:
            following = following.next_named_sibling
        return text, bool(following and following.start_point[0] > node.end_point[0])

    def _text(self, start: int, end: int) -> str:
        return self._data[start:end].replace(b"\r\n", b"\n").decode(errors="surrogateescape")


def line_starts(data: bytes) -> list[int]:
    return [0, *(found.end() for found in re.finditer(b"\n", data))]


def _statement(parent: Statement, node: Node) -> Statement:
    if node.type in parent.source.syntax.blocks:
        return Block(parent.source, parent, node, node.children)
    return _Parsed(parent, node)


def _body(syntax: CodeSyntax, node: Node) -> list[Node]:
    """The children that make up a body, with the comments between them."""
    named, field = node.named_children, syntax.bodies[node.type]
    code = node.children_by_field_name(field) if field else [n for n in named if not n.is_extra]
    return code and [n for n in named if code[0].start_byte <= n.start_byte <= code[-1].start_byte]


def _notes(syntax: CodeSyntax, comments: Sequence[Node]) -> list[Form]:
    if not comments:
        return []
    directives, examples = syntax.directives(comments), syntax.comment_examples(comments)
    return _note(DIRECTIVE, directives, comments) + _note(DOCTEST, examples, comments)


def _note(type: str, texts: Sequence[str], nodes: Sequence[Node]) -> list[Form]:
    return [Form(type, (type, *texts), nodes[0].start_byte, nodes[-1].end_byte)] if texts else []


def _attach(statement: Statement, notes: Sequence[Form]) -> None:
    if notes:
        statement.notes = [*statement.notes, *notes]


def _ends_on(statement: Statement, row: int) -> bool:
    return statement.node is not None and statement.node.end_point[0] == row


def _numbered(statements: list[Statement]) -> list[Statement]:
    for index, statement in enumerate(statements):
        statement.index = index
    return statements
