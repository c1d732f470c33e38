"""Go's statements, and the spellings that mean the same."""

from __future__ import annotations

import re
from collections.abc import Sequence
from types import MappingProxyType
from typing import TYPE_CHECKING

from wfm.languages.code import DIRECTIVE, CodeSyntax, bracketed, types
from wfm.languages.syntax import text_of

if TYPE_CHECKING:
    import tree_sitter

OUTPUT_COMMENT = r"(?i)(?://|/\*)\s*(?:unordered )?output:"


class GoCode(CodeSyntax):
    blocks = types("source_file block statement_list")
    bodies = MappingProxyType({"if_statement": "alternative"})
    clauses = types("expression_case type_case communication_case default_case")
    functions = types("function_declaration method_declaration func_literal")

    runs_top_level = False
    labels = clauses | {"labeled_statement"}
    jumps = CodeSyntax.jumps | {"goto_statement", "fallthrough_statement"}

    ignored = frozenset({"empty_statement", "\n", "\0"})
    leaves = types("interpreted_string_literal raw_string_literal")
    lists = types("argument_list parameter_list literal_value type_arguments")
    optional_tokens = MappingProxyType(
        dict.fromkeys(("field_declaration_list", "interface_type", "import_spec_list"), (";",))
    )
    directive = rf"{DIRECTIVE}|^//(?:[a-z0-9]+:[a-z0-9]|(?:line|extern|export) )|^//\s*\+\w"

    def is_transparent(self, node: tree_sitter.Node) -> bool:
        if node.type != "parenthesized_expression":
            return False
        # In the header of an `if`, a composite literal needs them. A conversion may, too.
        is_called = node.parent is not None and node.parent.type == "call_expression"
        return not is_called and "{" not in text_of(bracketed(node))

    def directives(self, comments: Sequence[tree_sitter.Node]) -> list[str]:
        texts = [text_of(comment).strip() for comment in comments]
        following = comments[-1].next_named_sibling
        is_cgo = following is not None and re.match(r'(?:import[\s(]*)?"C"', text_of(following))
        if not (
            is_cgo
            or super().directives(comments)
            or any(re.match(OUTPUT_COMMENT, text) for text in texts)
        ):
            return []
        # A blank line decides what such a comment applies to.
        ends = [each.end_point[0] for each in comments]
        starts = [each.start_point[0] for each in (*comments[1:], following) if each]
        gaps = [str(n) for n, start in enumerate(starts) if start > ends[n] + 1]
        return [*texts, *gaps]
