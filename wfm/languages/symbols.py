"""Which definition a name in a source file refers to, through scopes and imports.

Types are not inferred. A member is told apart by its class only where the code names that class or
says `self`. Nothing is looked at until a name is asked for.
"""

import functools
import itertools
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from tree_sitter import Node

from wfm import languages
from wfm.languages.base import Language
from wfm.languages.modules import BY_FAMILY, WILDCARD, Files, Import, Modules
from wfm.languages.names import WORD, ancestors, field_of, is_bound

Scope = tuple[bytes, ...]
"""A label for each enclosing function or block, the outermost first. Most edits keep them."""
EXPORTED: Scope = (b"<export>",)
MEMBER = b"<member>"
SELF = (b"self", b"this", b"cls", b"Self")

FUNCTION = re.compile(
    r"^(?:generator_)?function(?:_definition|_declaration|_expression|_item|_signature\w*)$"
    r"|^method_(?:definition|declaration|signature|elem)$"
    r"|^(?:lambda|arrow_function|func_literal|closure_expression|function_type)$"
)
CLASS = re.compile(
    r"^(?:abstract_)?class(?:_definition|_declaration)?$|^(?:impl|trait|struct|enum|union)_item$"
    r"|^(?:interface|enum|type_alias)_declaration$|^type_spec$"
)
_COMPREHENSION = re.compile(r"_comprehension$|^generator_expression$")
_BLOCK = re.compile(
    r"^(?:statement_)?block$|^(?:for|for_in|if|\w+_switch)_statement$|_case$|^catch_clause$"
    r"|^(?:for|if|while)_expression$|^match_arm$|^mod_item$"
)
_NAMES_ANOTHER = re.compile(r"^(?:struct_expression|generic_type|jsx_\w+|export_specifier)$")
_QUALIFIER = re.compile(rb"((?:[\w$]+(?:\??\.|::))*)\Z")
_SEPARATOR = re.compile(rb"\??\.|::")
_IMPORT_WORD = re.compile(rb"\b(?:import|from|require|use|mod)\b")
_COMMON_JS_EXPORT = re.compile(rb"(?:module\.)?exports\b")
_MAX_HOPS = 12


class Symbol(NamedTuple):
    home: str
    """The file or package that defines it. Empty for a member of an unknown class."""
    scope: Scope
    name: bytes
    """Empty for the module itself."""


class Mention(NamedTuple):
    """One place where the code has a name."""

    node: Node
    role: Literal["binds", "uses", "binds member", "uses member"]
    scope: Scope
    qualifier: tuple[bytes, ...] = ()
    """The names before it, as in `a.b.name`."""
    owner: bytes = b""
    """The class of a member, if that is known."""
    is_exported: bool = False
    is_label: bool = False
    """Whether it labels a value in a call or a literal of `owner`."""


class Source:
    """One parsed file."""

    def __init__(self, path: str, language: Language, data: bytes, modules: Modules) -> None:
        self.path, self.language, self.data, self.modules = path, language, data, modules
        self._mentions: dict[bytes, dict[int, Mention]] = {}
        self._definitions: dict[bytes, dict[Symbol, list[Node]]] = {}
        self._contexts: dict[int, tuple[Scope, bool]] = {}

    @functools.cached_property
    def root(self) -> Node:
        return self.language.parse(self.data)

    @functools.cached_property
    def imports(self) -> list[tuple[Scope, Import]]:
        statements = {}
        for match in _IMPORT_WORD.finditer(self.data):
            word = self.root.descendant_for_byte_range(*match.span())
            if not (word and word.parent and word.byte_range == match.span()):
                continue
            pending = [word.parent]
            for node in pending:
                if node.type in self.modules.statements:
                    statements[node.id] = node
                elif node.type in ("import_declaration", "import_spec_list"):
                    pending += node.named_children
        return [
            (self._scope_around(statement), each)
            for statement in statements.values()
            for each in self.modules.read(statement)
        ]

    @functools.cached_property
    def imports_by_name(self) -> defaultdict[bytes, list[tuple[Scope, Import]]]:
        grouped = defaultdict(list)
        for scope, each in self.imports:
            grouped[each.bound].append((scope, each))
        return grouped

    @functools.cached_property
    def _offsets(self) -> defaultdict[bytes, list[int]]:
        offsets = defaultdict(list)
        for match in WORD.finditer(self.data):
            offsets[match[0]].append(match.start())
        return offsets

    def mentions(self, name: bytes) -> dict[int, Mention]:
        """By offset. Comments, strings and imports have none."""
        if name not in self._mentions:
            offsets = self._offsets.get(name, ()) if name in self.data else ()
            found = ((at, self._mention(at, name)) for at in offsets)
            self._mentions[name] = {at: mention for at, mention in found if mention}
        return self._mentions[name]

    def definitions(self, name: bytes) -> dict[Symbol, list[Node]]:
        """The symbols of this name that the file defines or imports, and where."""
        if name not in self._definitions:
            found = defaultdict(list)
            for mention in self.mentions(name).values():
                for symbol in self.defined_by(mention, name):
                    found[symbol].append(mention.node)
            for scope, each in self.imports_by_name[name] if name in self.data else ():
                found[Symbol(self.path, scope, name)].append(each.nodes[0])
                if _is_exported_import(each.nodes[0]):
                    found[Symbol(self.path, EXPORTED, name)].append(each.nodes[0])
            self._definitions[name] = dict(found)
        return self._definitions[name]

    def defined_by(self, mention: Mention, name: bytes) -> Iterator[Symbol]:
        home = self.modules.home(self.path)
        if mention.is_exported:
            yield Symbol(home, EXPORTED, name)
        if mention.role == "binds":
            yield Symbol(self.path if mention.scope else home, mention.scope, name)
        elif mention.role == "binds member":
            yield Symbol(home, (MEMBER, mention.owner), name)
            yield self.any_member(name)

    def any_member(self, name: bytes) -> Symbol:
        return Symbol("", (MEMBER, self.language.family.encode()), name)

    def has_member(self, name: bytes) -> bool:
        return any(
            (mention.role.endswith("member") and not mention.is_label) or mention.qualifier
            for mention in self.mentions(name).values()
        )

    def _mention(self, at: int, name: bytes) -> Mention | None:
        node = self.root.descendant_for_byte_range(at, at + len(name))
        if not (node and node.parent):
            return None
        if "identifier" not in node.type:
            return Mention(node, "uses", ()) if _is_in_all(node) else None
        scope, is_imported = self._context(node)
        if is_imported:
            return None
        if qualifier := self._qualifier(node):
            return _qualified(node, scope, qualifier)
        if "property_identifier" in node.type or "field_identifier" in node.type:
            return _field_mention(node, scope)
        if node.parent.type == "keyword_argument" and field_of(node) == "name":
            call = node.parent.parent and node.parent.parent.parent
            callee = _last_name(call and call.child_by_field_name("function"))
            return Mention(node, "uses member", scope, owner=callee or b"?", is_label=True)
        if node.parent.type == "literal_element" and field_of(node.parent) == "key":
            return Mention(node, "uses", scope, owner=_literal_type(node), is_label=True)
        if self._binds(node, name):
            return self._binding(node, scope)
        return Mention(node, "uses", scope, is_exported=_is_listed_export(node))

    def _is_import(self, node: Node) -> bool:
        if node.type == "variable_declarator":
            value = node.child_by_field_name("value")
            return bool(value and value.type == "call_expression" and any(self.modules.read(value)))
        if node.type in ("export_statement", "mod_item"):
            return any(self.modules.read(node))
        return node.type in self.modules.statements and node.type != "call_expression"

    def _qualifier(self, node: Node) -> tuple[bytes, ...]:
        before = self.data[max(node.start_byte - 200, 0) : node.start_byte]
        if not before.endswith((b".", b"::")) or before.endswith(b".."):
            return ()
        found = _QUALIFIER.search(before[before.rfind(b" ") + 1 :])
        assert found
        parts = tuple(_SEPARATOR.split(found[1])[:-1])
        rest = before[: len(before) - len(found[1])]
        is_expression = rest.endswith((b".", b"::")) and not rest.endswith(b"..")
        return (b"?", *parts) if is_expression else parts

    def _binds(self, node: Node, name: bytes) -> bool:
        assert node.parent
        holder = node.parent.parent if node.parent.type == "expression_list" else node.parent
        assert holder
        if "assignment" in holder.type and "pattern" not in holder.type:
            return holder.type == "assignment" and is_bound(node)  # Only Python's declares.
        if node.type == "type_identifier" or ("pattern" in holder.type and name[:1].isupper()):
            is_declared = field_of(node) == "name" and not _NAMES_ANOTHER.match(holder.type)
            return is_declared or holder.type in ("pattern_list", "array_pattern")
        return not _NAMES_ANOTHER.match(holder.type) and is_bound(node)

    def _binding(self, node: Node, scope: Scope) -> Mention:
        assert node.parent
        is_own_name = field_of(node) == "name" and self._is_scope(node.parent)
        if is_own_name:
            scope = scope[:-1]
        holders = (above for above in ancestors(node.parent if is_own_name else node))
        holder = next(filter(self._is_scope, holders), None)
        if holder and CLASS.match(holder.type) and "parameter" not in node.parent.type:
            return Mention(node, "binds member", scope, owner=class_name(holder))
        return Mention(node, "binds", scope, is_exported=not scope and _is_public(node.parent))

    def _is_scope(self, node: Node) -> bool:
        if not (node.is_named and _is_scope_type(node.type, self.language.family)):
            return False
        # A function's body has the scope of its parameters.
        return not (
            node.type.endswith("block") and node.parent and FUNCTION.match(node.parent.type)
        )

    def _scope_around(self, node: Node) -> Scope:
        return self._context(node)[0]

    def _context(self, node: Node) -> tuple[Scope, bool]:
        """The scope around a node, and whether it is a part of an import."""
        found: tuple[Scope, bool] = ((), False)
        unknown = []
        for above in ancestors(node):
            if above.id in self._contexts:
                found = self._contexts[above.id]
                break
            unknown.append(above)
        for above in reversed(unknown):
            scope = (*found[0], self._label(above)) if self._is_scope(above) else found[0]
            found = self._contexts[above.id] = scope, found[1] or self._is_import(above)
        return found

    def _label(self, node: Node) -> bytes:
        if node.type == "mod_item":
            return b"mod " + name_of(node)
        if CLASS.match(node.type):
            return class_name(node)
        if name := name_of(node):
            return class_name(node) + b"." + name
        top = max(node.start_byte - 80, 0)
        return self.data[top : node.start_byte + 1].rpartition(b"\n")[2].strip()


class Project:
    """One version of a project's files."""

    def __init__(self, files: Files, known: Sequence[str]) -> None:
        """`known` are the files whose definitions matter. Others are read only for imports."""
        self._files, self._known = files, known
        self._modules: dict[str, Modules] = {}
        self._sources: dict[str, Source | None] = {}

    def source(self, path: str) -> Source | None:
        """`None` without a grammar. A file that does not exist is an empty one."""
        if path not in self._sources:
            self._sources[path] = None
            data = b"" if path.endswith("/") else self._files[path] or b""
            language = languages.parsable_language(path, data)
            if language and (family := language.family) in BY_FAMILY:
                if family not in self._modules:
                    self._modules[family] = BY_FAMILY[family](self._files, self._known)
                self._sources[path] = Source(path, language, data, self._modules[family])
        return self._sources[path]

    def referred_to(self, source: Source, mention: Mention, name: bytes) -> Iterator[Symbol]:
        """What must be defined for this use: each import on the way, and last the definition."""
        if mention.role != "uses":
            own = Symbol(source.modules.home(source.path), (MEMBER, mention.owner), name)
            yield own
            if own in source.definitions(name):
                return
        else:
            yield from self._look_up(source, mention.scope, (*mention.qualifier, name), 0)
        if mention.role != "uses" or mention.owner:
            yield source.any_member(name)

    def imported_by(self, source: Source, scope: Scope, each: Import) -> Iterator[Symbol]:
        return self._follow(source, scope, each, (), 0)

    def _look_up(
        self, source: Source, scope: Scope, names: tuple[bytes, ...], hops: int
    ) -> Iterator[Symbol]:
        head, rest = names[0], names[1:]
        if hops > _MAX_HOPS:
            return
        if head in (b"self", b"super", b"crate") and source.language.family == "rust":
            yield from self._from_root(source, scope, names, hops)
            return
        defined = source.definitions(head)
        for depth in range(len(scope), -1, -1):
            if (symbol := Symbol(source.path, scope[:depth], head)) in defined:
                yield symbol
                imports = [i for s, i in source.imports_by_name[head] if s == symbol.scope]
                for each in imports:
                    yield from self._follow(source, symbol.scope, each, rest, hops + 1)
                if rest and not imports:
                    yield from self._inside(source, symbol, rest, hops)
                return
        yield from self._unbound(source, scope, names, hops)

    def _unbound(
        self, source: Source, scope: Scope, names: tuple[bytes, ...], hops: int
    ) -> Iterator[Symbol]:
        """A name that the file does not bind: its package's, a wildcard's, or a module's."""
        head, rest = names[0], names[1:]
        symbol = Symbol(source.modules.home(source.path), (), head)
        if hops and (module := source.modules.submodule(source.path, head)):
            yield from self._in_module(source, module, rest, hops + 1)
            return
        is_path = rest and source.language.family == "rust"
        if is_path and (crate := source.modules.find(head.decode(errors="replace"), source.path)):
            yield from self._in_module(source, crate, rest, hops + 1)
            return
        yield symbol
        # A glob import may itself start with a name that only a glob import could supply.
        for where, each in source.imports_by_name[WILDCARD]:
            if where == scope[: len(where)] and each.names[:1] != (head,) and head != b"?":
                found = self._follow(source, where, each, names, hops + 3)
                yield from (symbol for symbol in found if symbol.name in names)
        if rest:
            yield from self._inside(source, symbol, rest, hops)

    def _inside(
        self, source: Source, holder: Symbol, names: tuple[bytes, ...], hops: int
    ) -> Iterator[Symbol]:
        inline_module = Symbol(source.path, (*holder.scope, b"mod " + holder.name), names[0])
        member = Symbol(source.modules.home(source.path), (MEMBER, holder.name), names[0])
        if inline_module in source.definitions(names[0]):
            yield from self._look_up(source, inline_module.scope, names, hops + 1)
            return
        yield member
        if len(names) > 1 or member not in source.definitions(names[0]):
            yield source.any_member(names[-1])

    def _from_root(
        self, source: Source, scope: Scope, names: tuple[bytes, ...], hops: int
    ) -> Iterator[Symbol]:
        """A Rust path that starts with `self`, `super` or `crate`."""
        inline = tuple(label for label in scope if label.startswith(b"mod "))
        if not (rest := names[1:]):
            return
        if names[0] == b"self" or (names[0] == b"super" and inline):
            above = inline if names[0] == b"self" else inline[:-1]
            yield from self._look_up(source, above, rest, hops + 1)
        elif module := source.modules.find(names[0].decode(), source.path):
            yield from self._in_module(source, module, rest, hops + 1)

    def _follow(
        self, source: Source, scope: Scope, each: Import, rest: tuple[bytes, ...], hops: int
    ) -> Iterator[Symbol]:
        names = (*each.names, *rest)
        if not each.module:
            is_circular = each.names[:1] in ((), (each.bound,))
            yield from () if is_circular else self._look_up(source, scope, names, hops + 1)
        elif module := source.modules.find(each.module, source.path):
            # A default export is usually imported under its own name.
            if source.language.family == "javascript" and not each.names and each.bound:
                default = self._in_module(source, module, (each.bound, *rest), hops + 1)
                yield from (symbol for symbol in default if symbol.scope != EXPORTED)
            yield from self._in_module(source, module, names, hops + 1)
        elif len(names) > 1:
            yield source.any_member(names[-1])

    def _in_module(
        self, importer: Source, module: str, names: tuple[bytes, ...], hops: int
    ) -> Iterator[Symbol]:
        yield Symbol(module, (), b"")
        if not names:
            return
        yield Symbol(module, EXPORTED, names[0])
        if source := self.source(module):
            yield from self._look_up(source, (), names, hops)
        else:
            yield Symbol(module, (), names[0])
            yield from [importer.any_member(names[-1])] if names[1:] else ()


def name_of(node: Node) -> bytes:
    name = node.child_by_field_name("name")
    return (name and name.text) or b""


def class_name(node: Node) -> bytes:
    """The class, or the type, that a node defines or is a part of. Empty if there is none."""
    for above in (node, *ancestors(node)):
        if receiver := above.child_by_field_name("receiver"):
            return b"".join(WORD.findall((receiver.text or b"").partition(b"[")[0])[-1:])
        if above.is_named and CLASS.match(above.type):
            subject = above.child_by_field_name("name") or above.child_by_field_name("type")
            return _last_name(subject)
    return b""


def _last_name(type: Node | None) -> bytes:
    text = (type and type.text) or b""
    return b"".join(WORD.findall(re.split(rb"[<\[]", text)[0])[-1:])


@functools.cache
def _is_scope_type(type: str, family: str) -> bool:
    inner = _COMPREHENSION if family == "python" else _BLOCK
    return bool(FUNCTION.match(type) or CLASS.match(type) or inner.search(type))


def _qualified(node: Node, scope: Scope, qualifier: tuple[bytes, ...]) -> Mention:
    assert node.parent
    holder = node.parent.parent
    is_assigned = bool(holder and holder.type in ("assignment", "assignment_expression"))
    is_assigned = is_assigned and field_of(node.parent) == "left"
    if is_assigned and qualifier[-1] == b"exports":
        return Mention(node, "binds", (), is_exported=True)
    if is_assigned and qualifier[-1] == b"prototype":
        return Mention(node, "binds member", scope, owner=qualifier[0])
    if len(qualifier) == 1 and qualifier[0] in SELF and (owner := class_name(node)):
        declares = is_assigned and node.type != "field_identifier"
        return Mention(node, "binds member" if declares else "uses member", scope, owner=owner)
    if qualifier[0] in SELF and class_name(node):
        qualifier = (b"?", *qualifier[1:])
    return Mention(node, "uses", scope, qualifier)


def _field_mention(node: Node, scope: Scope) -> Mention:
    """A field or method in a declaration, a literal or a pattern."""
    assert node.parent
    holder = node.parent.type
    if node.type.endswith("_pattern") or node.type == "shorthand_field_identifier":
        return Mention(node, "binds", scope)
    if node.type == "shorthand_property_identifier":
        return Mention(node, "uses", scope, is_exported=_is_listed_export(node))
    if _is_listed_export(node):
        return Mention(node, "binds member", scope, is_exported=True)
    is_used = holder in ("field_initializer", "field_pattern", "pair_pattern", "jsx_attribute")
    if is_used or (holder == "pair" and scope) or holder.endswith("_expression"):
        return Mention(node, "uses member", scope, owner=_literal_type(node))
    return Mention(node, "binds member", scope, owner=class_name(node))


def _literal_type(node: Node) -> bytes:
    for above in ancestors(node):
        if above.type in ("composite_literal", "struct_expression", "struct_pattern"):
            type = above.child_by_field_name("type") or above.child_by_field_name("name")
            name = _last_name(type) or b"?"
            return class_name(node) if name in SELF else name
    return b""


def _is_public(declaration: Node) -> bool:
    if any(child.type == "visibility_modifier" for child in declaration.children[:1]):
        return True
    return any(above.type == "export_statement" for above in ancestors(declaration))


def _is_listed_export(node: Node) -> bool:
    """Whether it is in `export { name }` or `module.exports = { name }`."""
    above = list(itertools.islice(ancestors(node), 3))
    if above[0].type == "export_specifier":
        return True
    at = 0 if above[0].type == "object" else 1
    if [each.type for each in above[at : at + 2]] != ["object", "assignment_expression"]:
        return False
    return field_of(node) != "value" and bool(_COMMON_JS_EXPORT.match(above[at + 1].text or b""))


def _is_exported_import(node: Node) -> bool:
    statements = (above for above in (node, *ancestors(node)) if above.parent)
    return _is_public(node) or any(map(_is_public, statements))


def _is_in_all(node: Node) -> bool:
    """Whether it is a string in Python's `__all__`."""
    if node.type != "string_content":
        return False
    above = list(itertools.islice(ancestors(node), 2, 3))
    target = above[0].child_by_field_name("left") if above else None
    return target is not None and target.text == b"__all__"
