"""Syntax trees of source files, from tree-sitter."""

import functools
import importlib
from pathlib import PurePosixPath
from typing import Literal

import tree_sitter

Language = Literal["python", "javascript", "typescript", "tsx", "go", "rust"]

_SUFFIXES: dict[str, Language] = {
    **dict.fromkeys((".py", ".pyi"), "python"),
    **dict.fromkeys((".js", ".jsx", ".mjs", ".cjs"), "javascript"),
    **dict.fromkeys((".ts", ".mts", ".cts"), "typescript"),
    ".tsx": "tsx",
    ".go": "go",
    ".rs": "rust",
}


def language_of(path: str) -> Language | None:
    return _SUFFIXES.get(PurePosixPath(path).suffix.lower())


def parse(language: Language, source: bytes) -> tree_sitter.Node:
    """The root node. Parsing never fails: `has_error` marks what did not fit the grammar."""
    return tree_sitter.Parser(_grammar(language)).parse(source).root_node


@functools.cache
def _grammar(language: Language) -> tree_sitter.Language:
    if language in ("typescript", "tsx"):
        load = getattr(importlib.import_module("tree_sitter_typescript"), f"language_{language}")
    else:
        load = importlib.import_module(f"tree_sitter_{language}").language
    return tree_sitter.Language(load())
