"""Keeps out the fixes that would leave a file unparsable, or a name without its definition.

It runs no command. Each file is parsed once with all of its fixes, and only if that fails are the
fixes at fault looked for.
"""

import bisect
import codecs
import functools
import json
import re
import tomllib
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Literal

import yaml
from tree_sitter import Node

from wfm import readers
from wfm.findings import plan
from wfm.findings.contents import Contents
from wfm.findings.edits import splices
from wfm.findings.edits.splices import Splice
from wfm.findings.plan import Fix, splices_of
from wfm.languages import syntax
from wfm.languages.syntax import Language

# MERGED findings.verifying.parsing: Tells whether a change gives a file a syntax error that it did
# not have.
#
# A file is judged by the strictest parser that accepted it before the change. If none did, the file
# is broken already or is beyond the parsers, and the change must only not add errors.


Parser = Callable[[bytes], list[str]]
"""Gives the syntax errors of a file."""

_PYTHON_SCRIPT = re.compile(rb"#![^\n]*\bpython")
_JSON_WITH_COMMENTS = re.compile(
    r"\.jsonc$|(?:^|/)(?:[tj]sconfig[^/]*|\.vscode/[^/]*|\.eslintrc|\.?devcontainer)\.json$"
)
_YAML_TEMPLATE = re.compile(rb"(?m)(?:^|[:-] )[ \t]*\{[{%]")
_LINE_NUMBER = re.compile(r" (?:on|\(detected at) line \d+\)?| \(at [^)]*\)$")

# Valid code that the grammars reject, each with a spelling that they accept.
_SCRIPT_GAPS = (
    (rb"&", b"|"),  # In JSX text and attributes.
    (rb"""(["'])\s*with\s*\{[^{}]*\}""", rb"\1"),
    (rb"\b(import|export) (?:defer|type) \*", rb"\1 *"),
    (rb"\b(?:accessor|using) (?=[\w#$]+ *(?:[=;:]|of\b))", b""),
)
_TYPESCRIPT_GAPS = (
    *_SCRIPT_GAPS,
    (rb"""\bimport\((["'])[^"'\n]*\1\)""", b"module_"),
    (rb"([<,]\s*)(?:in out|in|out) (?=\w)", rb"\1"),
)
_GAPS: dict[Language, tuple[tuple[bytes, bytes], ...]] = {
    "python": ((rb"(?m)^([ \t]*)lazy (?=import |from )", rb"\1"),),
    "javascript": _SCRIPT_GAPS,
    # Generic call signatures that only a line break separates.
    "typescript": (*_TYPESCRIPT_GAPS, (rb"(?m)(?<=[\w>\]/]\n)(\s*<)(?=\w|$)", rb";\1")),
    "tsx": _TYPESCRIPT_GAPS,
    "go": (
        (rb"\bnew\((?![\[*<]|(?:map|chan|struct|func|interface)\b)", b"new_("),
        (rb"(?m)^(type \w+\[.*\]) =", rb"\1"),
        (rb"(?m)^(func \([^)]*\) \w+)\[.*?\]\(", rb"\1("),
    ),
    "rust": (
        (rb"""\bunsafe (?=extern(?: "\w+")? ?\{)|\b(?:safe|unsafe) (?=static )""", b""),
        (rb"\bsafe fn\b", b"fn"),
        (rb"~|\$(?=\s)", b"+"),  # Among a macro's tokens.
    ),
}


def new_error(path: str, before: bytes | None, after: bytes | None) -> str | None:
    """`None` stands for a file that does not exist."""
    if after is None or not (parsers := _parsers(path, before or after)):
        return None
    if not (errors := _errors(parsers[0], after)):
        return None
    if before is None:
        return errors[0]
    parser = next((p for p in parsers if not _errors(p, before)), parsers[-1])
    errors = _errors(parser, after)
    return errors[-1] if len(errors) > len(_errors(parser, before)) else None


def language_of(path: str, data: bytes) -> Language | None:
    return syntax.language_of(path) or ("python" if _PYTHON_SCRIPT.match(data) else None)


def _parsers(path: str, data: bytes) -> tuple[Parser, ...]:
    """The strictest first."""
    language, suffix = language_of(path, data), PurePosixPath(path).suffix.lower()
    if language == "python":
        return _python, _grammar("python")
    if language == "javascript":
        return _grammar("javascript"), _grammar("tsx")  # Flow's types are much like TypeScript's.
    if language:
        return (_grammar(language),)
    if _JSON_WITH_COMMENTS.search(path):
        return (_json_with_comments,)
    if suffix in (".yaml", ".yml"):
        return () if _YAML_TEMPLATE.search(data) else (_yaml,)
    return {".json": (_json, _json_with_comments), ".toml": (_toml,)}.get(suffix, ())


@functools.lru_cache(maxsize=16)
def _errors(parser: Parser, data: bytes) -> list[str]:
    try:
        return parser(data.removeprefix(codecs.BOM_UTF8))
    except (RecursionError, MemoryError):  # CPython's parser raises either.
        return ["it is nested too deeply"]
    except ValueError as error:
        return [_LINE_NUMBER.sub("", getattr(error, "msg", str(error)))]


def _python(data: bytes) -> list[str]:
    """tree-sitter accepts an empty block, bad indentation and much else that Python does not."""
    error = _compile(data)
    # The project may be written for a newer Python than the one that runs wfm.
    if error and not isinstance(error, IndentationError):
        older = _in_older_python(_without_gaps("python", data))
        error = error if older == data else _compile(older)
    return [_LINE_NUMBER.sub("", error.msg)] if error else []


def _compile(data: bytes) -> SyntaxError | None:
    try:
        with warnings.catch_warnings(action="ignore"):
            compile(data, "", "exec", dont_inherit=True)
    except SyntaxError as error:
        return error
    return None


def _in_older_python(data: bytes) -> bytes:
    """With what Python has gained since 3.11 replaced by something that 3.11 accepts."""
    pieces, done, pending = [], 0, [syntax.parse("python", data)]
    while pending:
        node = pending.pop()
        if (older := _older_spelling(node)) is None:
            pending += reversed(node.children)
        else:
            pieces += [data[done : node.start_byte], older]
            done = node.end_byte
    return b"".join([*pieces, data[done:]])


def _older_spelling(node: Node) -> bytes | None:
    kind, parent = node.type, node.parent
    if parent is None:
        return None
    if kind == "string" and not node.has_error:
        return b'""' if re.match(rb"(?i)r?[ft]", node.text or b"") else None
    if kind == "type_parameter" and parent.type in ("function_definition", "class_definition"):
        return b""
    if kind == "type_alias_statement" and not node.has_error:
        return b"pass"
    if kind == "," and parent.type == "except_clause":
        return b" or "
    if kind in ("list_splat", "dictionary_splat") and parent.type.endswith("_comprehension"):
        return b"_"
    return None


@functools.cache
def _grammar(language: Language) -> Parser:
    def errors(data: bytes) -> list[str]:
        found = list(_tree_errors(syntax.parse(language, data + b"\n"), language))
        if found and (respelled := _without_gaps(language, data)) != data:
            fewer = list(_tree_errors(syntax.parse(language, respelled + b"\n"), language))
            return min(found, fewer, key=len)
        return found

    return errors


def _without_gaps(language: Language, data: bytes) -> bytes:
    for gap, spelling in _GAPS[language]:
        data = re.sub(gap, spelling, data)
    return data


def _tree_errors(root: Node, language: Language) -> Iterator[str]:
    pending = [root]
    while pending:
        node = pending.pop()
        if node.is_missing:
            yield f'missing "{node.type}"'
        elif node.is_error or (node.has_error and not any(c.has_error for c in node.children)):
            yield "invalid syntax"
        elif language == "python" and node.type == "block" and not node.child_count:
            yield "expected an indented block"
        # How the pieces of an error are grouped changes with every edit near it.
        if not node.is_error and (node.has_error or language == "python"):
            pending += node.children


def _json(data: bytes) -> list[str]:
    json.loads(data)
    return []


def _json_with_comments(data: bytes) -> list[str]:
    readers.parse_jsonc(data.decode())
    return []


def _toml(data: bytes) -> list[str]:
    tomllib.loads(data.decode())
    return []


def _yaml(data: bytes) -> list[str]:
    """Nothing is constructed, so a project's own tags are no error."""
    try:
        for _ in yaml.compose_all(data, yaml.BaseLoader):
            pass
    except yaml.YAMLError as error:
        return [getattr(error, "problem", None) or "invalid syntax"]
    return []


# MERGED findings.verifying.names: Where a source file binds a name, and where it uses one. Scopes
# are not told apart.


Role = Literal["binds", "uses", "unclear"]

_WORD = re.compile(rb"(?<![\w$\x80-\xff])[A-Za-z_][\w$\x80-\xff]*")
_IMPORT = re.compile(r"import_(?:\w+_)?(?:statement|declaration)$|use_declaration|extern_crate")
_TARGETS = re.compile(r"pattern|expression_list|as_pattern_target|dotted_name")
_BINDING_FIELDS = ("name", "pattern", "alias", "parameter")
_ASSIGNMENT = re.compile(r"assignment|for_|short_var|range_clause|receive_statement")
_MEMBER_FIELDS = ("attribute", "property", "field", "macro")
# In these a word may be anything: a key, a tag, a macro's token or part of a path.
_OPAQUE = re.compile(r"token_tree|token_repetition|scoped_|^attribute_item|lifetime|label|ERROR")


def words(text: bytes) -> set[bytes]:
    return set(_WORD.findall(text))


class Names:
    def __init__(self, language: Language, data: bytes) -> None:
        self.root = syntax.parse(language, data)
        self._offsets: dict[bytes, list[int]] = {}
        self._roles: dict[bytes, set[Role]] = {}
        self._present: dict[bytes, bool] = {}
        self.data = data
        for match in _WORD.finditer(data):
            self._offsets.setdefault(match[0], []).append(match.start())

    def roles(self, name: bytes) -> set[Role]:
        if name not in self._roles:
            found = (self._role(at, name) for at in self._offsets.get(name, ()))
            self._roles[name] = {role for role in found if role}
        return self._roles[name]

    def has(self, name: bytes) -> bool:
        """Whether the code binds or uses it, as opposed to a comment or a member's name."""
        if name not in self._present:
            self._present[name] = any(self._role(at, name) for at in self._offsets.get(name, ()))
        return self._present[name]

    def within(self, start: int, end: int, role: Role) -> Iterator[bytes]:
        for match in _WORD.finditer(self.data, start, end):
            if self._role(match.start(), match[0]) == role:
                yield match[0]

    def _role(self, at: int, name: bytes) -> Role | None:
        node = self.root.descendant_for_byte_range(at, at + len(name))
        if node is None or node.parent is None:
            return None
        lineage = [above.type for above in _ancestors(node)]
        if any(map(_IMPORT.match, lineage)) or node.type.endswith("identifier_pattern"):
            return "binds"
        if node.type in ("type_identifier", "package_identifier") and _field(node) == "name":
            return None if "qualified_type" in lineage else "binds"
        if node.type not in ("identifier", "shorthand_property_identifier") or node.text != name:
            return None
        if _is_member(node):
            return None
        if any(map(_OPAQUE.search, lineage)):
            return "unclear"
        return "binds" if _is_bound(node) or "type_parameter" in lineage[:3] else "uses"


def _is_member(node: Node) -> bool:
    assert node.parent
    holder, field = node.parent.type, _field(node)
    is_key = holder == "literal_element" and _field(node.parent) == "key"
    is_label = field == "name" and (holder == "keyword_argument" or holder.startswith("jsx_"))
    return field in _MEMBER_FIELDS or is_key or is_label


def _is_bound(node: Node) -> bool:
    assert node.parent
    holder, field = node.parent.type, _field(node)
    if field in ("right", "value", "type") and holder != "pair_pattern":
        return False
    if holder == "as_pattern":
        return field == "alias"
    if holder == "expression_list":
        return _is_bound(node.parent)
    if field == "left":
        return bool(_ASSIGNMENT.match(holder) or _TARGETS.search(holder))
    is_listed = "parameter" in holder or holder in ("global_statement", "nonlocal_statement")
    return field in _BINDING_FIELDS or is_listed or bool(_TARGETS.search(holder))


def _field(node: Node) -> str | None:
    assert node.parent
    cursor = node.parent.walk()
    cursor.goto_first_child_for_byte(node.start_byte)
    return cursor.field_name


def _ancestors(node: Node) -> Iterator[Node]:
    while node.parent:
        node = node.parent
        yield node


_INDENT = re.compile(rb"[ \t]+")


@dataclass(frozen=True)
class Fault:
    reason: str
    needs_others: bool
    """Whether it arises only together with other fixes."""


class SyntaxCheck:
    """Judges sets of fixes to one version of the files."""

    def __init__(self, before: Contents) -> None:
        self.faults: dict[Fix, Fault] = {}
        """Why each fix was last left out."""
        self._before = before
        self._judged: dict[str, tuple[object, dict[Fix, Fault]]] = {}

    def select(self, kept: Sequence[Fix], candidates: Sequence[Fix]) -> list[Fix]:
        """As `ordering.select`, without the candidates that would break a file."""
        while True:
            chosen = plan.select(kept, candidates)
            if not (faults := self._find(kept, chosen)):
                return chosen
            self.faults |= faults
            candidates = [fix for fix in candidates if fix not in faults]

    def problem(self, fixes: Sequence[Fix]) -> str | None:
        """Part of a sound set may be unsound, as when one fix closes what another opens."""
        return next((fault.reason for fault in self._find([], fixes).values()), None)

    def _find(self, kept: Sequence[Fix], chosen: Sequence[Fix]) -> dict[Fix, Fault]:
        settled = _by_path(kept)
        faults: dict[Fix, Fault] = {}
        for path, fixes in _by_path(chosen).items():
            key = [[(fix, fix.splices) for fix in part] for part in (settled[path], fixes)]
            if path not in self._judged or self._judged[path][0] != key:
                found = self._unparsable(path, settled[path], fixes)
                self._judged[path] = key, found or self._undefining(path, settled[path], fixes)
            faults |= self._judged[path][1]
        return faults

    def _unparsable(self, path: str, kept: list[Fix], fixes: list[Fix]) -> dict[Fix, Fault]:
        data = self._before[path] or b""
        whole = range(len(data))
        if not self._error(path, whole, [*kept, *fixes]):
            return {}
        # Statement by statement, or a large file would be parsed many times for each culprit.
        settled = dict(_by_statement(path, data, kept))
        faults: dict[Fix, Fault] = {}
        for part, inside in _by_statement(path, data, fixes):
            faults |= self._bisect(path, part, [*settled.get(part, ())], inside)
        return faults or self._bisect(path, whole, [*kept], fixes)

    def _bisect(
        self, path: str, part: range, kept: list[Fix], fixes: list[Fix]
    ) -> dict[Fix, Fault]:
        """Adds the sound fixes to `kept`."""
        if not (error := self._error(path, part, [*kept, *fixes])):
            kept += fixes
            return {}
        if len(fixes) > 1:
            halves = fixes[: len(fixes) // 2], fixes[len(fixes) // 2 :]
            return self._bisect(path, part, kept, halves[0]) | self._bisect(
                path, part, kept, halves[1]
            )
        if alone := self._error(path, part, fixes):
            return {fixes[0]: Fault(f"{path} would not parse: {alone}", needs_others=False)}
        reason = f"together with other fixes, {path} would not parse: {error}"
        return {fixes[0]: Fault(reason, needs_others=True)}

    def _error(self, path: str, part: range, fixes: Sequence[Fix]) -> str | None:
        own = frozenset(
            splice._replace(start=splice.start - part.start, end=splice.end - part.start)
            for splice in splices_of(fixes)
            if splice.path == path and part.start <= splice.start <= splice.end <= part.stop
        )
        data = self._before[path]
        old = data and data[part.start : part.stop]
        new = splices.apply(old, sorted(own, key=_range))
        if part.start and old and new is not None and (indent := _INDENT.match(old)):
            # A member of a Python class parses only inside one.
            old, new = (b"class _:\n%spass\n%s" % (indent[0], text) for text in (old, new))
        return new_error(path, old, new)

    def _undefining(self, path: str, kept: list[Fix], fixes: list[Fix]) -> dict[Fix, Fault]:
        """One fix removes an unused import or variable, and another starts to use it."""
        data, together = self._before[path] or b"", [*kept, *fixes]
        if len(together) < 2 or not (language := language_of(path, data)):
            return {}
        removers: defaultdict[bytes, list[Fix]] = defaultdict(list)
        users: defaultdict[bytes, list[Fix]] = defaultdict(list)
        for fix in together:
            own = [splice for splice in fix.splices if splice.path == path]
            old = words(b" ".join(data[splice.start : splice.end] for splice in own))
            new = words(b" ".join(splice.new or b"" for splice in own))
            for name in old ^ new:
                (removers if name in old else users)[name].append(fix)
        if not (contested := sorted(removers.keys() & users.keys())):
            return {}
        ordered = dict(splices.by_path(splices_of(together)))[path]
        after = Names(language, splices.apply(data, ordered) or b"")
        if not (lost := [name for name in contested if after.roles(name) == {"uses"}]):
            return {}
        before, undecided = Names(language, data), set(fixes)
        faults: dict[Fix, Fault] = {}
        for name in (name for name in lost if "binds" in before.roles(name)):
            remover = next((f for f in removers[name] if _unbinds(f, path, name, before)), None)
            if remover is None:
                continue
            user, shown = users[name][0], name.decode(errors="replace")
            reason = f"{remover.ids[0]} removes `{shown}`, which {user.ids[0]} starts to use"
            at_fault = [remover] if remover in undecided else undecided.intersection(users[name])
            faults |= dict.fromkeys(at_fault, Fault(reason, needs_others=True))
        return faults


def _unbinds(fix: Fix, path: str, name: bytes, before: Names) -> bool:
    return any(
        name in before.within(s.start, s.end, "binds") for s in fix.splices if s.path == path
    )


def _by_path(fixes: Sequence[Fix]) -> defaultdict[str, list[Fix]]:
    grouped = defaultdict(list)
    for fix in fixes:
        for path in fix.paths:
            grouped[path].append(fix)
    return grouped


def _by_statement(path: str, data: bytes, fixes: list[Fix]) -> Iterator[tuple[range, list[Fix]]]:
    """The lines of each top-level statement or Python method, with the fixes inside them."""
    if not (fixes and (language := syntax.language_of(path))):
        return
    starts = []
    for node in syntax.parse(language, data).named_children:
        if not node.is_extra and data[node.start_byte - 1 : node.start_byte] == b"\n":
            starts.append(node.start_byte)
        if node.type == "class_definition" and (body := node.child_by_field_name("body")):
            members = (member.start_byte for member in body.named_children if not member.is_extra)
            tops = ((data.rfind(b"\n", 0, at) + 1, at) for at in members)
            starts += [top for top, at in tops if data[top:at].isspace()]
    bounds = [0, *starts, len(data)]
    grouped = defaultdict(list)
    for fix in fixes:
        own = [splice for splice in fix.splices if splice.path == path]
        index = min(bisect.bisect_right(bounds, own[0].start), len(bounds) - 1)
        if own[-1].end <= bounds[index]:
            grouped[range(bounds[index - 1], bounds[index])].append(fix)
    yield from grouped.items()


def _range(splice: Splice) -> tuple[int, int]:
    return splice.start, splice.end
