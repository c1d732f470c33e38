"""How a language's statements look in a syntax tree, and which spellings mean the same.

Unlike `syntax.normal_form`, this is strict: each token counts unless a rule here says otherwise.
"""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from types import MappingProxyType
from typing import TYPE_CHECKING

from wfm.languages.syntax import text_of

if TYPE_CHECKING:
    import tree_sitter

DIRECTIVE = r"(?i:\b(?:nosec|nosemgrep|nosonar|nolint|pragma)\b|gitleaks:|\b(?:lgtm|codeql) ?\[)"
"""The comments that tools read in any language."""


def types(names: str) -> frozenset[str]:
    return frozenset(names.split())


class CodeSyntax:
    """The sets hold node types."""

    # Structure.
    blocks: frozenset[str] = frozenset()
    """Lists of statements."""
    bodies: Mapping[str, str] = MappingProxyType({})
    """For each type whose body may lack braces, that body's field. Empty for any named child."""
    clauses: frozenset[str] = frozenset()
    """The later parts of a compound statement."""
    prefixes: frozenset[str] = frozenset()
    """Attributes that stand in a block, and belong to the next statement."""
    functions: frozenset[str] = frozenset()
    classes: frozenset[str] = frozenset()
    """Their body runs whenever they do."""
    annotations: frozenset[str] = frozenset()
    wrappers: Mapping[str, str] = MappingProxyType({})
    """For each type that only decorates or exports a definition, that definition's field."""

    # Execution.
    runs_top_level: bool = True
    """Whether loading a file executes the statements outside its functions."""
    labels: frozenset[str] = frozenset()
    """Headers that coverage may not show, and that have run if their body was entered."""
    declarations: frozenset[str] = frozenset()
    """They take effect with their block, and coverage says nothing of that."""
    jumps: frozenset[str] = types("return_statement break_statement continue_statement")

    # Spelling.
    ignored: frozenset[str] = frozenset()
    leaves: frozenset[str] = frozenset()
    """Their text counts, and not their children."""
    lists: frozenset[str] = frozenset()
    """Even after a single element, a trailing comma means nothing in these."""
    exact_lists: frozenset[str] = frozenset()
    """Every comma counts in these."""
    takes_no_comma: frozenset[str] = frozenset()
    """A trailing comma after one of these is an error."""
    aliases: Mapping[str, str] = MappingProxyType({})
    optional_tokens: Mapping[str, tuple[str, ...]] = MappingProxyType({})
    has_optional_semicolons: bool = True
    line_sensitive: frozenset[str] = frozenset()
    """A line break after one of these keywords changes its meaning."""
    directive: str = DIRECTIVE

    def is_transparent(self, node: tree_sitter.Node) -> bool:
        """Whether it means the same as its one named child, as redundant brackets do."""
        return node.type == "parenthesized_expression"

    def is_redundant(self, node: tree_sitter.Node) -> bool:
        """Whether its parent means the same without it."""
        return False

    def value(self, node: tree_sitter.Node) -> tuple[str, str] | None:
        """The type and the value of a token that can be written in several ways."""
        return None

    def gap(self, parent: str, text: bytes) -> bytes:
        """What counts of the text between two children."""
        return text.strip()

    def directives(self, comments: Sequence[tree_sitter.Node]) -> list[str]:
        """What tools read in a run of comments."""
        texts = (text_of(comment).strip() for comment in comments)
        return [text for text in texts if re.search(self.directive, text)]

    def comment_examples(self, comments: Sequence[tree_sitter.Node]) -> list[str]:
        """The doctests in a run of comments."""
        return []

    def docstring_examples(self, node: tree_sitter.Node, source: bytes) -> list[str] | None:
        """The doctests in a statement. `None` if it is not a docstring."""
        return None

    def prose_examples(self, text: str) -> list[str]:
        """The examples in a prose file that this language's tools may run."""
        return []

    def is_hint(self, prefix: tree_sitter.Node) -> bool:
        """Whether an attribute bears only on warnings, documentation or optimisation."""
        return False

    def is_silent(self, node: tree_sitter.Node) -> bool:
        """Whether a statement may compile to nothing."""
        return False

    def is_for_type_checkers(self, node: tree_sitter.Node) -> bool:
        """Whether a statement is there for type checkers, under a condition that never holds."""
        return False


def bracketed(node: tree_sitter.Node) -> tree_sitter.Node:
    """The expression inside any number of brackets."""
    while node.type == "parenthesized_expression":
        node = next(child for child in node.named_children if not child.is_extra)
    return node


def operator_of(node: tree_sitter.Node) -> str:
    return operator.type if (operator := node.child_by_field_name("operator")) else ""
