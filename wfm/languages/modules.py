"""What a source file imports, and which of the project's files an import names."""

import posixpath
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple, Protocol

from tree_sitter import Node

WILDCARD = b"*"


class Files(Protocol):
    def __contains__(self, path: str) -> bool: ...
    def __getitem__(self, path: str) -> bytes | None: ...


class Import(NamedTuple):
    bound: bytes
    """The name that it binds, `WILDCARD`, or nothing."""
    module: str
    names: tuple[bytes, ...]
    """What it takes from the module: nothing, a name, or a path of names."""
    nodes: tuple[Node, ...]
    """The text that says so. The first has the bound name."""


class Modules:
    """One family's module system, for a project of which the files `known` are of interest."""

    statements: tuple[str, ...] = ()
    """The node types that may import something."""
    manifest = ""
    package_name = rb"(?!)"

    def __init__(self, files: Files, known: Iterable[str]) -> None:
        self.files = files
        self.known = list(known)
        self._packages: dict[str, str] | None = None

    def read(self, statement: Node) -> Iterator[Import]:
        raise NotImplementedError

    def find(self, module: str, importer: str) -> str | None:
        """The module's file or, where a module is a folder, that."""
        raise NotImplementedError

    def submodule(self, parent: str, name: bytes) -> str | None:
        return None

    def home(self, path: str) -> str:
        """The module that holds the file's top-level names."""
        return path

    @property
    def packages(self) -> dict[str, str]:
        """The folders of the packages that hold the known files, by the name that imports them."""
        if self._packages is None:
            self._packages = dict(self._find_packages())
        return self._packages

    def _find_packages(self) -> Iterator[tuple[str, str]]:
        for folder in sorted({folder for path in self.known for folder in _folders(path)}):
            manifest = posixpath.join(folder, self.manifest)
            text = manifest in self.files and self.files[manifest]
            if found := re.search(self.package_name, text or b""):
                yield _decoded(found[1]), folder

    def _first(self, paths: Iterable[str]) -> str | None:
        return next((path for path in map(posixpath.normpath, paths) if path in self.files), None)


class _Python(Modules):
    statements = ("import_statement", "import_from_statement")

    def read(self, statement: Node) -> Iterator[Import]:
        source = statement.child_by_field_name("module_name")
        if source and statement.named_children[-1].type == "wildcard_import":
            yield Import(WILDCARD, _decoded(_text(source)), (), (statement,))
        for each in statement.children_by_field_name("name"):
            parts = tuple(_text(each.child_by_field_name("name") or each).split(b"."))
            alias = _text(each.child_by_field_name("alias"))
            if source:
                yield Import(alias or parts[0], _decoded(_text(source)), parts, (each, source))
                continue
            if len(parts) > 1:
                yield Import(alias, _decoded(b".".join(parts)), (), (each,))
            if len(parts) == 1 or not alias:
                yield Import(alias or parts[0], _decoded(parts[0]), (), (each,))

    def find(self, module: str, importer: str) -> str | None:
        name = module.lstrip(".")
        folders = list(_folders(importer))
        if dots := len(module) - len(name):
            roots = folders[dots - 1 : dots]
        else:
            roots = [folder for folder in folders if not self._is_package(folder)]
            roots += [self.packages.get(name.partition(".")[0], ""), "", "src"]
        stems = (posixpath.join(root, *name.split(".")) or "." for root in roots)
        return self._first(stem + end for stem in stems for end in ("/__init__.py", ".py"))

    def submodule(self, parent: str, name: bytes) -> str | None:
        return self.find(f".{_decoded(name)}", parent) if parent.endswith("__init__.py") else None

    def _is_package(self, folder: str) -> bool:
        return posixpath.join(folder, "__init__.py") in self.files

    def _find_packages(self) -> Iterator[tuple[str, str]]:
        for folder in sorted({folder for path in self.known for folder in _folders(path)}):
            parent, name = posixpath.split(folder)
            if self._is_package(folder) and not self._is_package(parent):
                yield name, parent


class _JavaScript(Modules):
    statements = ("import_statement", "export_statement", "call_expression")
    manifest = "package.json"
    package_name = rb'"name"\s*:\s*"([^"]+)"'
    _SUFFIXES = ("", ".ts", ".tsx", ".js", ".jsx", ".mjs", ".cjs", ".mts", ".cts", ".d.ts", ".json")

    def read(self, statement: Node) -> Iterator[Import]:
        if statement.type == "call_expression":
            yield from self._read_call(statement)
        elif source := statement.child_by_field_name("source"):
            module, pending = _unquoted(source), list(statement.children)
            yield Import(b"", module, (), (source,))
            while pending:
                node = pending.pop()
                if node.type.endswith("_specifier"):
                    name = _text(node.child_by_field_name("name"))
                    alias = _text(node.child_by_field_name("alias"))
                    yield Import(alias or name, module, (name,), (node, source))
                elif node.type == "identifier" or (node.type, node.parent) == ("*", statement):
                    yield Import(_text(node), module, (), (node, source))
                else:
                    pending += node.children

    def _read_call(self, call: Node) -> Iterator[Import]:
        arguments = call.child_by_field_name("arguments")
        source = arguments.named_children[0] if arguments and arguments.named_children else None
        is_import = _text(call.child_by_field_name("function")) in (b"require", b"import")
        if not (is_import and source and source.type == "string" and call.parent):
            return
        module, target = _unquoted(source), call.parent.child_by_field_name("name")
        yield Import(b"", module, (), (source,))
        if target and target.type == "identifier":
            yield Import(_text(target), module, (), (target, source))
        elif target and target.type == "object_pattern":
            for each in target.named_children:
                name = _text(each.child_by_field_name("key") or each)
                alias = _text(each.child_by_field_name("value"))
                yield Import(alias or name, module, (name,), (each, source))

    def find(self, module: str, importer: str) -> str | None:
        stems = [
            spelling
            for stem in self._stems(module, importer)
            for spelling in (stem, re.sub(r"\.[cm]?jsx?$", "", stem), f"{stem}/index")
        ]
        return self._first(stem + suffix for stem in stems for suffix in self._SUFFIXES)

    def _stems(self, module: str, importer: str) -> list[str]:
        if module.startswith("."):
            return [posixpath.join(posixpath.dirname(importer), module)]
        if module.startswith(("@/", "~/")):  # The usual aliases of a package's source folder.
            roots, rest = list(_folders(importer)), module[2:]
        else:
            name = "/".join(module.split("/")[: 2 if module.startswith("@") else 1])
            roots = [self.packages[name]] if name in self.packages else []
            rest = module[len(name) + 1 :]
        return [posixpath.join(root or ".", below, rest) for root in roots for below in ("src", "")]


class _Go(Modules):
    statements = ("import_spec",)
    manifest = "go.mod"
    package_name = rb"(?m)^module\s+(\S+)"

    def read(self, statement: Node) -> Iterator[Import]:
        module = _unquoted(statement.child_by_field_name("path"))
        usual = re.sub(r"^go-|[-.].*", "", posixpath.basename(re.sub(r"/v\d+$", "", module)))
        name = _text(statement.child_by_field_name("name")) or usual.encode(errors="replace")
        yield Import({b".": WILDCARD, b"_": b""}.get(name, name), module, (), (statement,))

    def find(self, module: str, importer: str) -> str | None:
        for name in (module, *_folders(module)):
            if name in self.packages:
                folder = posixpath.join(self.packages[name], module[len(name) + 1 :])
                return folder.rstrip("/") + "/"
        return None

    def home(self, path: str) -> str:
        return posixpath.dirname(path) + "/"


class _Rust(Modules):
    """An import's module is where its path starts. An empty one is the scope that it stands in."""

    statements = ("use_declaration", "mod_item")
    manifest = "Cargo.toml"
    package_name = rb'(?ms)^\[package\].*?^name\s*=\s*"([^"]+)"'

    def read(self, statement: Node) -> Iterator[Import]:
        if argument := statement.child_by_field_name("argument"):
            yield from self._read_tree(argument, (), ())
        elif not statement.child_by_field_name("body"):
            name = _text(statement.child_by_field_name("name"))
            yield Import(name, f"mod {_decoded(name)}", (), (statement,))

    def _read_tree(
        self, node: Node, prefix: tuple[bytes, ...], nodes: tuple[Node, ...]
    ) -> Iterator[Import]:
        path = node.child_by_field_name("path")
        if node.type == "use_list":
            for each in node.named_children:
                yield from () if each.is_extra else self._read_tree(each, prefix, nodes)
        elif inner := node.child_by_field_name("list"):
            above = (*prefix, *_text(path).split(b"::"))
            yield from self._read_tree(inner, above, (*nodes, path) if path else nodes)
        else:
            alias = node.child_by_field_name("alias")
            parts = [
                part for part in (*prefix, *_text(path if alias else node).split(b"::")) if part
            ]
            names = parts[:-1] if parts[-1:] in ([b"self"], [WILDCARD]) else parts
            bound = _text(alias) or (WILDCARD if WILDCARD in parts else b"".join(names[-1:]))
            yield Import(bound, "", tuple(names), (node, *nodes))

    def find(self, module: str, importer: str) -> str | None:
        folder, name = posixpath.split(importer)
        if module.startswith("mod "):
            below = (importer.removesuffix(".rs"), folder or ".")
            return self._first(
                f"{f}/{module[4:]}{end}" for f in below for end in (".rs", "/mod.rs")
            )
        if module == "self":
            return importer
        if module == "super":
            parent = (posixpath.dirname(folder) if name == "mod.rs" else folder) or "."
            return self._first(parent + end for end in (".rs", "/mod.rs", "/lib.rs", "/main.rs"))
        if module == "crate":
            roots = (posixpath.join(f, end) for f in _folders(importer) for end in _CRATE_ROOTS)
            return self._first(roots) or importer
        package = self.packages.get(module, self.packages.get(module.replace("_", "-")))
        return None if package is None else self._first([posixpath.join(package, "src/lib.rs")])


_CRATE_ROOTS = ("lib.rs", "main.rs")

BY_FAMILY: dict[str, type[Modules]] = {
    "python": _Python,
    "javascript": _JavaScript,
    "go": _Go,
    "rust": _Rust,
}


def _folders(path: str) -> Iterator[str]:
    """The folders above a path, the nearest first, down to the empty one."""
    while path:
        yield (path := path.rpartition("/")[0])


def _text(node: Node | None) -> bytes:
    return (node and node.text) or b""


def _decoded(text: bytes) -> str:
    return text.decode(errors="surrogateescape")


def _unquoted(node: Node | None) -> str:
    return _decoded(_text(node)[1:-1])
