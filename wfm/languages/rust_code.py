"""Rust's statements, and the spellings that mean the same."""

from __future__ import annotations

import re
import textwrap
from collections.abc import Sequence
from types import MappingProxyType
from typing import TYPE_CHECKING

from wfm.languages.code import DIRECTIVE, CodeSyntax, bracketed, types
from wfm.languages.syntax import text_of

if TYPE_CHECKING:
    import tree_sitter

RUSTDOC_FLAG = r"rust|should_panic|no_run|compile_fail|test_harness|edition\d+|E\d+"
# Without brackets, these would end a statement or a condition, or group in another way.
_BRACED = r"[{|]|\bas\b|\.\.|\b(?:return|break)\b"
_HINT = r"#\[(?:allow|expect|warn|deny|forbid|deprecated|must_use|inline|cold|doc\(hidden)\b"


class RustCode(CodeSyntax):
    blocks = types("source_file block declaration_list match_block")
    bodies = MappingProxyType(
        {"closure_expression": "body", "match_arm": "value", "else_clause": ""}
    )
    clauses = types("else_clause")
    prefixes = types("attribute_item")
    functions = types("function_item closure_expression")

    runs_top_level = False
    labels = types("else_clause match_arm")
    declarations = types(
        "function_item use_declaration const_item static_item struct_item enum_item type_item "
        "impl_item trait_item mod_item macro_definition"
    )
    jumps = types("return_expression break_expression continue_expression")

    leaves = types("string_literal raw_string_literal char_literal")
    lists = types(
        "arguments parameters array_expression field_initializer_list field_declaration_list "
        "ordered_field_declaration_list enum_variant_list use_list type_arguments type_parameters "
        "where_clause struct_pattern tuple_struct_pattern"
    )
    exact_lists = types("token_tree token_tree_pattern token_repetition token_repetition_pattern")
    optional_tokens = MappingProxyType({"match_arm": (",",)})
    has_optional_semicolons = False
    directive = rf"{DIRECTIVE}|^//[@~]"

    def is_hint(self, prefix: tree_sitter.Node) -> bool:
        return bool(re.match(_HINT, text_of(prefix)))

    def is_transparent(self, node: tree_sitter.Node) -> bool:
        if node.type != "parenthesized_expression":
            return False
        # `(a.f)()` calls a field, and `a.f()` a method.
        is_called = node.parent is not None and node.parent.type == "call_expression"
        return not is_called and not re.search(_BRACED, text_of(bracketed(node)))

    def comment_examples(self, comments: Sequence[tree_sitter.Node]) -> list[str]:
        docs = (comment.child_by_field_name("doc") for comment in comments)
        text = "\n".join(text_of(doc).rstrip("\r\n") for doc in docs if doc)
        text = re.sub(r"(?m)^ *\*(?= *(?:```|~~~))", "", text)  # In a `/** */` comment.
        return [code for _, code in _code_blocks(textwrap.dedent(text))]

    def prose_examples(self, text: str) -> list[str]:
        """A crate may include its README as documentation."""
        if not re.search(r"(?:```|~~~) *rust", text):
            return []
        return [code for flags, code in _code_blocks(text) if "rust" in flags]


def _code_blocks(markdown: str) -> list[tuple[list[str], str]]:
    """The flags and the text of each block that rustdoc compiles."""
    if not re.search(r"```|~~~|    |\t", markdown):
        return []
    from markdown_it import MarkdownIt

    tokens = MarkdownIt().disable("inline").parse(markdown)
    blocks = (token for token in tokens if token.type in ("fence", "code_block"))
    flagged = ((re.findall(r"[\w-]+", block.info), block.content) for block in blocks)
    return [
        (flags, f"{sorted(set(flags) - {'rust'})}{code}")
        for flags, code in flagged
        if all(re.fullmatch(RUSTDOC_FLAG, flag) for flag in flags)
    ]
