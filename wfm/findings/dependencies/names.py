"""Links between the fixes that add or remove a definition and those that start or stop using it.

A module counts as a definition too, of the fix that creates or deletes its file.
"""

import bisect
import itertools
import keyword
import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from tree_sitter import Node

from wfm import languages
from wfm.checks.test_files import is_test
from wfm.findings.dependencies.edits import Edit, History, Link, Side, mutual
from wfm.findings.plan import Fix
from wfm.languages.modules import Import
from wfm.languages.names import WORD, words
from wfm.languages.symbols import EXPORTED, MEMBER, Mention, Source, Symbol

_DECLARES = re.compile(rb"\b(?:def|class|fn|func|function|struct|enum|trait)\b|=(?! require)")
_EXPORT_WORDS = {b"export", b"exports", b"pub"}
# Text in which a word may be defined. It must miss nothing, and only saves parsing.
_MAY_DEFINE = re.compile(
    rb"""(?mx)
      \b(?:def|class|fn|function\*?|let|const|var|as|type|struct|enum|trait|mod|static|interface
          |mut|macro_rules!|union|namespace|pub|get|set|async|readonly|public|private|protected)
      (?=\ +\#?(\w+))
    | \bfor\ (?=(.{0,80}?)\ (?:in|of)\ )
    | \b(?:func|def|fn|function|lambda|catch)\b(?=(.*))
    | ^[ \t]*(?=
        ((?:let|const|var|if\ let|while\ let)\ [^=\n]*|[^=(:\n]*)(?::[^=\n]*)?(?<![!<>])=(?!=)
      | (.*)(?:=>|:=|\)\ \{\r?$)
      | [*.\#]*(\w+)(?![\w.])
    )"""
)
_TYPE_ARGUMENT = re.compile(rb"(?::|->) ?[\w.]+|\w+\[[^\]\n]*")
_KEYWORDS = {
    suffix: set(listed.encode().split())
    for suffixes, listed in {
        ".py .pyi": " ".join([*keyword.kwlist, "self"]),
        ".js .jsx .mjs .cjs .ts .tsx .mts .cts": "const else export function if let this var",
        ".go": "case const else for func if import return switch var",
        ".rs": "as const else fn for if in let loop match mut pub return self use",
    }.items()
    for suffix in suffixes.split()
}
"""Words that no definition in such a file has as its name. Leaving them out only saves parsing."""
_INDEX_FILES = ("__init__", "index", "lib", "mod", "main")
_STANDARD_MEMBERS = {
    name.encode() for type in (str, bytes, list, dict, set) for name in dir(type)
} | set(
    b"Close Error Get Len Read Set String Write as_ref as_str clone close contains filter find fmt "
    b"forEach from has includes into is_empty iter len length map match name new next parse push "
    b"read size slice test then toString to_string type unwrap value write".split()
)
_MAX_OWNERS = 8
"""A member that more fixes than this define cannot be told from its name."""


class _Event(NamedTuple):
    step: int
    fix: Fix
    edit: Edit


_Events = defaultdict[Symbol, list[_Event]]


def links(history: History) -> Iterator[Link]:
    found = _Changes(history)
    found.read_modules()
    found.read_definitions()
    found.read_uses()
    yield from found.replacements()
    yield from found.interfaces()
    yield from _by_symbol(history, found.started, found.added, is_removal=False)
    yield from _by_symbol(history, found.stopped, found.removed, is_removal=True)
    yield from found.required


def may_be_member_of(user: Source, definer: str, owner: bytes, name: bytes) -> bool:
    """Whether `x.name` in `user` may be this member, though the class of `x` is not known."""
    if is_test(definer) and not is_test(user.path):
        return False
    if name.startswith(b"__") and user.path != definer:
        return False
    return name not in _STANDARD_MEMBERS or bool(owner and user.mentions(owner))


class _Changes:
    """The symbols that fixes add, remove, start to use and stop using."""

    def __init__(self, history: History) -> None:
        self.history = history
        self.added: _Events = defaultdict(list)
        self.removed: _Events = defaultdict(list)
        self.started: _Events = defaultdict(list)
        self.stopped: _Events = defaultdict(list)
        self.required: list[Link] = []
        """By fields and variants that do not compile without a use."""
        self._wanted: defaultdict[bytes, set[str]] = defaultdict(set)
        """For each name, the files whose uses of it matter. An empty path stands for all."""
        self._owners: defaultdict[Symbol, set[tuple[str, bytes]]] = defaultdict(set)
        self._abstract: set[Symbol] = set()
        self._importers_words: dict[bytes, set[bytes]] = {}

    def read_modules(self) -> None:
        for edit in self.history.edits:
            path, before = edit.splice.path, self.history.steps[edit.step][0]
            events = self.removed if edit.splice.new is None else self.added
            if edit.splice.new is None or (edit.splice.end == 0 and before[path] is None):
                events[Symbol(path, (), b"")].append(_Event(edit.step, edit.fix, edit))
                for word in words(_module_name(path).encode(errors="surrogateescape")):
                    self._wanted[word].add("")

    def read_definitions(self) -> None:
        by_file = defaultdict(list)
        for edit, names in self._contested():
            by_file[edit.step, edit.splice.path].append((edit, names))
        for edits in by_file.values():
            gained, lost = _Definitions(), _Definitions()
            for edit, names in edits:
                if sides := self.history.sides(edit):
                    lost.read(edit, sides[0], names)
                    gained.read(edit, sides[1], names)
            for own, other, events in ((gained, lost, self.added), (lost, gained, self.removed)):
                for symbol, edit, node, side in own.complete(other):
                    events[symbol].append(_Event(edit.step, edit.fix, edit))
                    self._want(symbol, node, side.source)

    def _contested(self) -> Iterator[tuple[Edit, set[bytes]]]:
        """The edits that may define a name that another fix changes, with those names."""
        by_word = self.history.by_word
        shared = {word for word, edits in by_word.items() if _has_several_fixes(edits)}
        in_file: defaultdict[str, defaultdict[bytes, set[Fix]]] = defaultdict(
            lambda: defaultdict(set)
        )
        for word, edits in by_word.items():
            for edit in edits:
                in_file[edit.splice.path][word].add(edit.fix)
        for edit in self.history.edits:
            path = edit.splice.path
            keywords = _KEYWORDS.get(posixpath.splitext(path)[1], set())
            names, near = (edit.changed & shared) - keywords, in_file[path]
            if edit.changed & _EXPORT_WORDS:
                names = (words(edit.old) | words(edit.new)) & by_word.keys()
            elif edit.is_import and not _DECLARES.search(edit.old + edit.new):
                names = {n for n in names if len(near[n]) > 1 or self._passes_on(path, n)}
            else:
                # A definition that stays within an edit of several lines may move to another block.
                if edit.old.count(b"\n") > 1:
                    names |= {n for n in words(edit.old) & near.keys() if near[n] - {edit.fix}}
                if names and not edit.is_import:
                    names &= _may_define(edit.old) | _may_define(edit.new)
            names -= keywords
            if names and languages.parsable_language(path, edit.old or edit.new):
                yield edit, names

    def _passes_on(self, path: str, name: bytes) -> bool:
        """Whether another file may get the name from this one, which only imports it."""
        if name not in self._importers_words:
            edits = self.history.by_word[name]
            self._importers_words[name] = words(b" ".join(e.old + b" " + e.new for e in edits))
        stem = _stem(path)
        return stem in _INDEX_FILES or stem.encode(errors="replace") in self._importers_words[name]

    def _want(self, symbol: Symbol, node: Node, source: Source) -> None:
        is_local = symbol.scope not in ((), EXPORTED) and symbol.scope[0] != MEMBER
        is_local = is_local and not symbol.scope[-1].startswith(b"mod ")
        if not symbol.scope and source.imports_by_name[symbol.name]:
            is_local = not self._passes_on(source.path, symbol.name)
        self._wanted[symbol.name].add(source.path if is_local else "")
        if symbol.scope[:1] == (MEMBER,) and symbol.home:
            self._owners[source.any_member(symbol.name)].add((source.path, symbol.scope[1]))
        if node.parent and node.parent.type in ("function_signature_item", "method_elem"):
            self._abstract.add(symbol)

    def read_uses(self) -> None:
        wanted_by_fix: defaultdict[Fix, list[tuple[Edit, set[bytes]]]] = defaultdict(list)
        for edit in self.history.edits if self._wanted else ():
            here = ("", edit.splice.path)
            names = {
                n
                for n in edit.changed & self._wanted.keys()
                if not self._wanted[n].isdisjoint(here)
            }
            if names:
                wanted_by_fix[edit.fix].append((edit, names))
        for edits in wanted_by_fix.values():
            old: dict[tuple[str, Symbol], tuple[Edit, Side, Node]] = {}
            new: dict[tuple[str, Symbol], tuple[Edit, Side, Node]] = {}
            for edit, names in edits:
                if sides := self.history.sides(edit):
                    for uses, side, other in ((old, *sides), (new, *sides[::-1])):
                        for symbol, node in self._uses(side, other.source, names):
                            uses[edit.splice.path, symbol] = edit, side, node
            for own, rest in ((new, old), (old, new)):
                for key in own.keys() - rest.keys():
                    self._note_use(key[1], *own[key], is_removal=own is old)

    def _uses(self, side: Side, other: Source, names: set[bytes]) -> Iterator[tuple[Symbol, Node]]:
        source = side.source
        # Following an import reads another file, so it is only for names that cross files.
        shared = {name for name in names if "" in self._wanted[name]}
        for scope, each in source.imports if shared else ():
            if any(map(side.touches, each.nodes)) and shared & _words_of(each):
                for symbol in side.project.imported_by(source, scope, each):
                    yield symbol, each.nodes[0]
        for word in WORD.finditer(source.data, side.lines.start, side.lines.stop):
            name = word[0]
            mention = source.mentions(name).get(word.start()) if name in names else None
            if not (mention and mention.role.startswith("uses")):
                continue
            whole = mention.node.parent if mention.qualifier else None
            if side.touches_name(mention.node) or (whole and side.touches(whole)):
                symbols = side.project.referred_to(source, mention, name)
                for symbol in itertools.islice(symbols, None if name in shared else 1):
                    if symbol.home or self._is_that_member(symbol, mention, source, other):
                        yield symbol, mention.node
                    elif mention.qualifier:
                        named = self._named_like(symbol, mention.qualifier[-1], source)
                        yield from ((each, mention.node) for each in named)

    def _named_like(self, member: Symbol, receiver: bytes, user: Source) -> Iterator[Symbol]:
        """`opts.name` is taken for a member of `SchemaOpts`, whatever else has that name."""
        owners, ending = self._owners.get(member, set()), receiver.strip(b"_").lower()
        for path, owner in owners if len(ending) > 2 and len(owners) <= _MAX_OWNERS else ():
            if owner.lower().endswith(ending) and may_be_member_of(user, path, owner, member.name):
                yield Symbol(user.modules.home(path), (MEMBER, owner), member.name)

    def _is_that_member(self, symbol: Symbol, use: Mention, user: Source, without: Source) -> bool:
        """If the file has such a member on the edit's other side too, some other class has one."""
        owners = self._owners.get(symbol, set())
        if use.is_label and use.owner != b"?" and user.language.family == "python":
            return any(owner == use.owner for _, owner in owners)
        if len(owners) > _MAX_OWNERS or without.has_member(symbol.name):
            return False
        return any(may_be_member_of(user, path, owner, symbol.name) for path, owner in owners)

    def _note_use(
        self, symbol: Symbol, edit: Edit, side: Side, node: Node, *, is_removal: bool
    ) -> None:
        event = _Event(edit.step, edit.fix, edit)
        (self.stopped if is_removal else self.started)[symbol].append(event)
        if side.source.language.family == "rust" and _is_exhaustive(node):
            definers = (self.removed if is_removal else self.added).get(symbol, [])
            for definer in definers[:_MAX_OWNERS] if symbol.scope[:1] == (MEMBER,) else ():
                link = definer.fix, edit.fix
                self.required.append(link[::-1] if is_removal else link)

    def replacements(self) -> Iterator[Link]:
        """A definition that one fix removes and another puts elsewhere is not new, and not gone."""
        for symbol in self.added.keys() & self.removed.keys():
            adders, removers = self.added[symbol], self.removed[symbol]
            for step in {event.step for event in adders} & {event.step for event in removers}:
                new = [event for event in adders if event.step == step]
                old = [event for event in removers if event.step == step]
                adders[:] = [event for event in adders if event.step != step]
                removers[:] = [event for event in removers if event.step != step]
                if symbol.home:
                    yield from ((event.fix, new[0].fix) for event in old)
                if symbol.home and not new[0].edit.splice.path.endswith((".py", ".pyi")):
                    yield from (
                        (event.fix, old[0].fix) for event in new
                    )  # It would be defined twice.

    def interfaces(self) -> Iterator[Link]:
        """A method of a trait or an interface comes and goes with its implementations."""
        for symbol in self._abstract:
            for events in (self.added, self.removed):
                yield from () if symbol.home else mutual(e.fix for e in events.get(symbol, ()))


class _Definitions:
    """The definitions that the edits of one file have a part in, on one side of their step."""

    def __init__(self) -> None:
        self.found: defaultdict[Symbol, list[tuple[Edit, Node, Side]]] = defaultdict(list)

    def read(self, edit: Edit, side: Side, names: Iterable[bytes]) -> None:
        for name in names:
            for symbol, nodes in side.source.definitions(name).items():
                for node in nodes:
                    is_on_line = symbol.scope == EXPORTED and node.start_byte in side.lines
                    if is_on_line or (side.touches_name(node) and node.start_byte in side.lines):
                        self.found[symbol].append((edit, node, side))

    def complete(self, other: "_Definitions") -> Iterator[tuple[Symbol, Edit, Node, Side]]:
        """Those of the symbols that have no other definition, unless their fix has one opposite."""
        for symbol, found in self.found.items():
            every = found[0][2].source.definitions(symbol.name)[symbol]
            opposite = {edit.fix for edit, _, _ in other.found.get(symbol, ())}
            is_all = {node.id for node in every} <= {node.id for _, node, _ in found}
            if is_all and opposite.isdisjoint(edit.fix for edit, _, _ in found):
                yield from ((symbol, *each) for each in found)


def _by_symbol(
    history: History, uses: _Events, definitions: _Events, *, is_removal: bool
) -> Iterator[Link]:
    for symbol in uses.keys() & definitions.keys():
        by_step: defaultdict[int, dict[Fix, _Event]] = defaultdict(dict)
        for event in definitions[symbol]:
            by_step[event.step].setdefault(event.fix, event)
        steps = sorted(by_step)
        for use in uses[symbol] if steps else ():
            # A use starts after the definition comes, and stops before it goes.
            after = bisect.bisect_left(steps, use.step + (not is_removal))
            definers = by_step[
                steps[min(after, len(steps) - 1) if is_removal else max(after - 1, 0)]
            ]
            if use.fix in definers:
                continue
            if not (symbol.home or is_test(use.edit.splice.path)):
                definers = {f: e for f, e in definers.items() if not is_test(e.edit.splice.path)}
            if is_removal:
                sharing = history.owners[use.step, use.edit.splice]
                if use.fix is min(sharing, key=_id) and sharing.isdisjoint(definers):
                    yield from ((fix, use.fix) for fix in definers)
            else:
                yield from ((use.fix, fix) for fix in _one_for_each_splice(definers.values()))


def _one_for_each_splice(events: Iterable[_Event]) -> list[Fix]:
    return list({event.edit.splice: event.fix for event in reversed(list(events))}.values())


def _id(fix: Fix) -> list[str]:
    return fix.ids


def _is_exhaustive(use: Node) -> bool:
    """Whether a Rust struct literal or `match` must name every field or variant, as here."""
    node: Node | None = use
    while node and node.type not in ("field_initializer_list", "match_pattern", "block"):
        is_value = node.parent and node.parent.child_by_field_name("value") == node
        node = None if is_value else node.parent
    if node is None or node.type == "block":
        return False
    if node.type == "field_initializer_list":
        return all(child.type != "base_field_initializer" for child in node.children)
    arms = node.parent.parent.named_children if node.parent and node.parent.parent else []
    patterns = (arm.child_by_field_name("pattern") for arm in arms)
    return not any(each and re.fullmatch(rb"[a-z_]\w*", each.text or b"") for each in patterns)


def _words_of(each: Import) -> set[bytes]:
    return {each.bound, *each.names, *words(each.module.encode(errors="surrogateescape"))}


def _has_several_fixes(edits: list[Edit]) -> bool:
    return any(edit.fix is not edits[0].fix for edit in edits)


def _may_define(text: bytes) -> set[bytes]:
    parts = (part for found in _MAY_DEFINE.findall(text) for part in found if part)
    return words(_TYPE_ARGUMENT.sub(b"", b"\n".join(parts)))


def _stem(path: str) -> str:
    return posixpath.basename(path).partition(".")[0]


def _module_name(path: str) -> str:
    stem = _stem(path)
    return posixpath.basename(posixpath.dirname(path)) if stem in _INDEX_FILES else stem
