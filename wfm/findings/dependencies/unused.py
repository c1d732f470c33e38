"""Links by Go's rule that an import or a local variable must be used.

In any language, an import that a fixer adds for one edit goes with that edit.
"""

from collections import defaultdict
from collections.abc import Iterator

from tree_sitter import Node

from wfm import languages
from wfm.findings.dependencies.edits import Edit, History, Link, Side
from wfm.findings.plan import Fix
from wfm.languages.names import field_of, words
from wfm.languages.symbols import Symbol


def links(history: History) -> Iterator[Link]:
    yield from _imports_of_fixers(history)
    by_name: defaultdict[tuple[int, str, bytes], list[Edit]] = defaultdict(list)
    for edit in history.edits:
        if (language := languages.language_of(edit.splice.path)) and language.must_use_names:
            for name in words(edit.old) | words(edit.new):
                by_name[edit.step, edit.splice.path, name].append(edit)
    for (_, _, name), edits in by_name.items():
        is_contested = len({e.fix for e in edits}) > 1 and any(name in e.changed for e in edits)
        if is_contested and _may_be_declared(history, edits, name):
            yield from _of_name(history, sorted(edits, key=lambda edit: edit.splice[1:3]), name)


def _imports_of_fixers(history: History) -> Iterator[Link]:
    by_file: defaultdict[tuple[int, str], list[Edit]] = defaultdict(list)
    for edit in history.edits:
        if edit.fix.findings[0].from_fixer:
            by_file[edit.step, edit.splice.path].append(edit)
    for (step, path), edits in by_file.items():
        imports = [edit for edit in edits if edit.is_import]
        known = words(history.steps[step][0][path] or b"") if imports else set()
        for edit in imports:
            new = words(edit.new) - known
            users = {e.fix for e in edits if not e.is_import and new & words(e.new)}
            if len(users) == 1:
                yield edit.fix, users.pop()


def _may_be_declared(history: History, edits: list[Edit], name: bytes) -> bool:
    """Whether the file declares the name, going by its text."""
    data = history.steps[edits[0].step][0][edits[0].splice.path] or b""
    marks = (b'%s"', b'%s "', b"%s/v", b"%s.v", b"%s :=", b"%s, ", b"var %s", b"\t%s ")
    texts = (data, *(edit.new for edit in edits))
    return any(mark % name in text for mark in marks for text in texts)


def _of_name(history: History, edits: list[Edit], name: bytes) -> Iterator[Link]:
    places = [(edit.fix, sides) for edit in edits if (sides := history.sides(edit))]
    old, new = (_Usage([(fix, sides[n]) for fix, sides in places], name) for n in (0, 1))
    for symbol in old.users.keys() | new.users.keys():
        had, has = old.users.get(symbol, []), new.users.get(symbol, [])
        declarer, remover = new.declarers.get(symbol), old.declarers.get(symbol)
        if declarer and has and declarer not in has and symbol not in old.declared:
            yield declarer, has[0]
        if had and not set(had) & set(has):
            if symbol in new.declared and has:
                yield had[0], has[0]
            elif symbol not in new.declared and remover and remover not in had:
                yield had[0], remover


class _Usage:
    """The imports and variables of one name, on one side of a step."""

    def __init__(self, places: list[tuple[Fix, Side]], name: bytes) -> None:
        source, project = places[0][1].source, places[0][1].project
        self.declared = {
            symbol: nodes
            for symbol, nodes in source.definitions(name).items()
            if symbol.home == source.path and not any(map(_may_be_unused, nodes))
        }
        self.declarers = {
            symbol: fix
            for symbol, nodes in self.declared.items()
            if (fix := _fix(places, nodes[0]))
        }
        every: defaultdict[Symbol, list[Fix | None]] = defaultdict(list)
        for mention in source.mentions(name).values():
            if mention.role == "uses" and not (mention.qualifier or _is_assigned(mention.node)):
                symbol = next(project.referred_to(source, mention, name))
                every[symbol].append(_fix(places, mention.node))
        self.users = {
            symbol: [fix for fix in fixes if fix]
            for symbol, fixes in every.items()
            if all(fixes) and symbol in self.declared
        }
        """For each that only fixes use, those fixes."""


def _fix(places: list[tuple[Fix, Side]], node: Node) -> Fix | None:
    holders = (
        fix for fix, side in places if node.start_byte in side.lines and side.touches_name(node)
    )
    return next(holders, None)


def _may_be_unused(declaration: Node) -> bool:
    holder = declaration.parent.type if declaration.parent else ""
    return "parameter" in holder or holder in ("const_spec", "type_spec")


def _is_assigned(use: Node) -> bool:
    targets = use.parent
    if not (targets and targets.parent and targets.parent.type == "assignment_statement"):
        return False
    return field_of(targets) == "left"
