"""Rust, with cargo."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Iterator
from typing import TYPE_CHECKING

from wfm.languages.assertions import Assertion, of_condition, of_matcher
from wfm.languages.base import SKIP_CALL, Language, Manifest, ProjectFiles, Runner, TestSyntax
from wfm.languages.environment import Environment, ScratchTree
from wfm.languages.rust_code import RUSTDOC_FLAG, RustCode
from wfm.languages.syntax import (
    Doc,
    Item,
    Node,
    Place,
    find_nodes,
    import_item,
    normalise_tokens,
    place_of,
    text_of,
)

if TYPE_CHECKING:
    from pathlib import Path

    import tree_sitter


_TEST = (
    r"^# \[ (?:(?:\w+ :: )*(?:(?:rs|\w+_)?test|test_case|quickcheck)\b"
    r"|cfg\b(?! any).*(?<!not) test\b)"
)
_LINT = r"# (?:! )?\[ (?:allow|expect|warn|deny|forbid|doc|rustfmt)\b"
_ASSERTION = r"(?:debug_)?assert\w*|panic"
_EXAMPLE = r"(?ms)^[ *]*(```+|~~~+)([^\n]*)\n(.*?)(?:^[ *]*\1|\Z)"
_CARGO_CONFIG = ("alias", "env", "target.*.runner", "target.*.rustflags", "build.rustflags")
_CARGO_INTERMEDIATES = (".fingerprint", "build", "deps", "incremental")


class _Tests(TestSyntax):
    skip = rf"{SKIP_CALL}|\[ (?:ignore|should_panic|cfg|cfg_attr)\b|\b(?:skip|todo|ignore) :"
    expects_failure = "should_panic"
    assertion = r"(?:(?:self|std) (?:\.|::) )?(?:(?:debug_)?assert\w*|expect)(?: |$)"
    case_attribute = r"# \[ (?:test_)?case\b"
    closure_types = ("closure_expression",)
    list_types = ("array_expression", "tuple")
    hoisted_types = ("_item", "use_declaration")
    test_attribute = _TEST
    inline_tests = rb"(?s)#\[(?:cfg\(test\)|test)\].*"

    disables = r"\[ (?:ignore|should_panic|cfg(?! test \])|cfg_attr [^]]*\bignore)\b"
    failure = r"(?:panic|unreachable) !"
    log = r"e?println !"
    may_fail = r"\. (?:unwrap|expect)\w*|\?|\bErr\b|\b(?!e?println|vec|format|dbg|assert)\w+ !(?!=)"
    runs_doctests = True
    detects_runner = r"cfg!\((?:not\()?test\)|#\[cfg\(not\(test\)\)\]|Location::caller\("
    filter_options = ("--skip", "--exclude", "--no-run", "--lib", "--doc", "--test", "--list")

    def docs(self, root: tree_sitter.Node) -> Iterable[Doc]:
        inner = [each for each in root.children if each.child_by_field_name("inner")]
        yield _doc("", inner, Place())
        yield from _docs(root, "")

    def inline_places(self, root: tree_sitter.Node) -> dict[str, tuple[list[Place], int]]:
        return dict(_inline_places(root, "", root.end_byte))

    def nested_items(self, item: Item) -> Iterable[Item]:
        macro = item.node.children[-1] if item.node.children else item.node
        if "test" not in macro.child("macro").text or not (tokens := macro.children[-1].children):
            return ()
        starts = [at for at, token in enumerate(tokens[:-1]) if token.text == "fn"]
        if not starts:
            return [Item("test", tokens[0].text, macro)] if tokens[0].type == "identifier" else ()
        parts = (tokens[at + 1 : at + 4] for at in starts)
        return (Item("test", p[0].text, Node("macro_invocation", children=p)) for p in parts)

    def is_test(self, item: Item) -> bool:
        if item.role != "test" or item.node.type == "macro_invocation":
            return item.role == "test"
        attributes = (each.code() for each in item.node.children[0].children)
        return any(re.match(_TEST, each) and "[ cfg " not in each for each in attributes)

    def read_assertion(self, node: Node) -> list[Assertion]:
        if node.type == "attribute_item" and node.words()[1:2] == ("should_panic",):
            return [Assertion("raises", (), (), node.words()[2:])]
        if node.type != "macro_invocation":
            return []
        name = "".join(node.child("macro").words()[-1:])
        if "assert" not in name or not (operands := node.children[-1].split(",")):
            return []
        if name in ("assert", "debug_assert"):
            return of_condition(_expression(operands[0].children))
        return [of_matcher(name, operands, {})]

    def outline(self, block: Node) -> Iterable[Item]:
        return _outline(block, inline=False)

    def inline_outline(self, block: Node) -> Iterable[Item]:
        return _outline(block, inline=True)

    def doctests(self, root: tree_sitter.Node) -> list[tuple[str, ...]]:
        return [example for text in _doc_comments(root) for example in _examples(text)]


class Rust(Language):
    name = "Rust"
    suffixes = (".rs",)

    runners = (
        Runner(
            "cargo test",
            no_tests=r"^running 0 tests$",
            ran_tests=r"^running [1-9]\d* tests?\b",
            failure_line=r"^test (\S+) \.\.\. FAILED\r?$",
            assertion_line=r"assertion\b.*",
        ),
        Runner("nextest", ("**/.config/nextest.toml",), takes_config=True),
        Runner("tarpaulin", ("tarpaulin.toml", ".tarpaulin.toml")),
    )
    recorder = "wfm.checks.recorders.rust:RustRecorder"
    coverage_advice = (
        "wfm saw which Rust files the tests load, and not which lines they run; "
        "`rustup component add llvm-tools` lets it see those"
    )
    test_files = ("tests.rs", "*_tests.rs")
    inline_test_marks = (b"test", b"```", b"~~~", b"quickcheck")
    manifests = (
        Manifest(
            "Cargo.toml",
            settings=(
                *("test", "package.autotests", "workspace.exclude", "workspace.default-members"),
                *("lib.test", "lib.doctest", "lib.harness"),
                *("bin.*.test", "bin.*.doctest", "bin.*.harness"),
                *("profile.test", "profile.dev.debug-assertions", "profile.dev.overflow-checks"),
            ),
            may_only_grow=("workspace.members", "features.default"),
        ),
        Manifest("**/.cargo/config.toml", settings=_CARGO_CONFIG),
        Manifest("**/.cargo/config", settings=_CARGO_CONFIG, suffix=".toml"),
    )
    syntax_error = r"^error: (?:expected|unexpected|this file contains|mismatched closing)"
    test_mistake = r"^error: (?:unused|cannot find macro `assert)"
    undefined_name = r"^error\[E0425\]: cannot find value `(\w+)`"
    tests_share_names = True
    unmet_expectation = (
        r"^error\[E0(?:026|061|107|277|308|369|405|412|422|423|425|432|433|531|559|560|583|599"
        r"|603|609|616|624)\]|^error: cannot find macro|panicked at "
    )
    tests = _Tests()

    linters = ("cargo check", "cargo clippy", "cargo fmt", "rustfmt")
    compilers = ("cargo build",)

    package_file = "Cargo.toml"
    metadata_keys = ("package",)
    dependency_keys = ("dependencies",)
    untracked_companions = ("Cargo.lock",)

    output_folders = ("target",)

    grammar = "tree_sitter_rust:language"
    code = RustCode()
    mutator = "wfm.languages.mutators.rust:RustMutator"
    grammar_gaps = (
        (rb"""\bunsafe (?=extern(?: "\w+")? ?\{)|\b(?:safe|unsafe) (?=static )""", b""),
        (rb"\bsafe fn\b", b"fn"),
        (rb"~|\$(?=\s)", b"+"),  # Among a macro's tokens.
    )

    family = "rust"
    has_unlisted_types = True
    wildcard_import = rb"(?:pub )?use [^;]*\*"

    def parse(self, source: bytes) -> tree_sitter.Node:
        """The grammar takes `try` for a keyword, but in the 2015 edition it names a macro."""
        root = super().parse(source)
        if root.has_error and b"try!" in source:
            return super().parse(re.sub(rb"\btry!", b"tr_!", source))
        return root

    def detect_test_command(self, project: ProjectFiles) -> str | None:
        return "cargo test" if "Cargo.toml" in project.files else None

    def detect_lint_command(self, project: ProjectFiles) -> str | None:
        return "cargo clippy" if "Cargo.toml" in project.files else None

    def scratch_environment(self, tree: ScratchTree) -> Environment:
        return _Environment(tree)

    def is_build_cache(self, folder: Path) -> bool:
        return folder.name == "target" and folder.with_name("Cargo.toml").exists()

    def intermediates(self, names: Collection[str]) -> Collection[str]:
        return _CARGO_INTERMEDIATES if ".cargo-lock" in names else ()

    def predefined_names(self) -> Iterable[str]:
        return ("align_of", "align_of_val", "drop", "size_of", "size_of_val")


class _Environment(Environment):
    def before_setup(self, env: dict[str, str]) -> None:
        env["CARGO_INSTALL_ROOT"] = str(self.tree.prefix)
        if "CARGO_TARGET_DIR" in env or (self.tree.root / "Cargo.toml").exists():
            # In a shared directory, cargo would take one checkout's build for the other's.
            env["CARGO_TARGET_DIR"] = str(self.tree.root / "target")
        self.kept.append("target/")


def _outline(block: Node, *, inline: bool) -> Iterator[Item]:
    attributes: list[Node] = []
    for node in block.children:
        if not node.type.endswith("attribute_item"):
            yield from _item(node, attributes, inline=inline)
            attributes = []
        elif re.match(_LINT, node.code()):
            continue
        elif node.type == "attribute_item":
            attributes.append(node)
        elif not inline or node.code().startswith("# ! [ cfg "):
            yield Item("statement", "", node)


def _item(node: Node, attributes: list[Node], *, inline: bool) -> Iterator[Item]:
    name, body = node.child("name").text, node.child("body")
    whole = Node("item", "", "", (Node("attributes", "", "", tuple(attributes)), node))
    is_test = any(re.match(_TEST, each.code()) for each in attributes)
    is_test |= node.type == "mod_item" and name in ("test", "tests")
    is_test |= node.child("macro").text in ("proptest", "quickcheck")
    is_source = inline and not is_test
    if node.type == "mod_item" and body.type:
        if (members := tuple(_outline(body, inline=is_source))) or not is_source:
            header = Node("item", "", "", tuple(attributes))
            yield Item("group", name, header, members)
    elif node.type == "use_declaration":
        conditions = [each.code() for each in attributes]
        for bound, path in _imports(node.child("argument"), ""):
            if not is_source or re.fullmatch(_ASSERTION, bound):
                yield import_item(bound, path, *conditions)
    elif is_source and not (node.type == "macro_definition" and re.fullmatch(_ASSERTION, name)):
        return
    elif name:
        yield Item("test" if is_test and node.type == "function_item" else "function", name, whole)
    else:
        # An `impl` block or a macro call: Rust runs nothing at the top level.
        yield Item("function", " ".join(node.code().split()[:4]), whole, is_titled=True)


def _imports(node: Node, prefix: str) -> Iterator[tuple[str, str]]:
    if node.type == "scoped_use_list":
        yield from _imports(node.child("list"), f"{prefix}{node.child('path').code()} :: ")
    elif node.type == "use_list":
        for each in node.children:
            yield from _imports(each, prefix)
    else:
        path = f"{prefix}{node.code()}".removesuffix(" :: self")
        # These bind no name of their own, and cannot hide one.
        yield path if path.endswith(("*", " _")) else path.split()[-1], path


def _expression(tokens: tuple[Node, ...]) -> Node:
    """The outermost operator or method call among a macro's tokens, which are a flat list."""
    texts = [token.text if token.type == "token" else "" for token in tokens]
    bounds = () if "::" in texts else ("<", ">")
    for operators in (("||",), ("&&",), ("==", "!=", "<=", ">=", *bounds)):
        if at := next((at for at, text in enumerate(texts) if text in operators), 0):
            parts = (_expression(tokens[:at]), tokens[at], _expression(tokens[at + 1 :]))
            return Node("binary_expression", children=parts)
    if texts[:1] == ["!"]:
        return Node("unary_expression", children=(tokens[0], _expression(tokens[1:])))
    if texts[-3:-2] == ["."] and tokens[-1].type == "token_tree":
        arguments = Node("arguments", "arguments", "", tuple(tokens[-1].split(",")))
        return Node("call", children=(Node("tokens", "function", "", tokens[:-1]), arguments))
    return Node("tokens", children=tokens)


def _prefixed(block: tree_sitter.Node) -> Iterator[tuple[list[tree_sitter.Node], tree_sitter.Node]]:
    """Each item, after its attributes and doc comments."""
    prefixes = []
    for node in block.named_children:
        if node.type == "attribute_item" or node.child_by_field_name("outer"):
            prefixes.append(node)
        elif not node.type.endswith("comment"):
            yield prefixes, node
            prefixes = []


def _inline_places(
    block: tree_sitter.Node, module: str, end: int
) -> Iterator[tuple[str, tuple[list[Place], int]]]:
    places = []
    for prefixes, node in _prefixed(block):
        name, body = node.child_by_field_name("name"), node.child_by_field_name("body")
        attributes = (" ".join(re.findall(r"\w+|::|[^\s()]", text_of(p))) for p in prefixes)
        if any(re.match(_TEST, each) for each in attributes):
            places.append(place_of(prefixes[0], node))
        elif node.type == "mod_item" and name and body:
            yield from _inline_places(body, f"{module}::{text_of(name)}", body.end_byte - 1)
    yield module, (places, end)


def _docs(block: tree_sitter.Node, scope: str) -> Iterator[Doc]:
    for prefixes, node in _prefixed(block):
        is_impl = node.type == "impl_item"
        if not (name := node.child_by_field_name("type" if is_impl else "name")):
            continue
        owner = scope + text_of(name).partition("<")[0]
        comments = [each for each in prefixes if each.type != "attribute_item"]
        if comments or not is_impl:
            yield _doc(owner, comments, place_of([*prefixes, node][0]))
        if node.type != "function_item" and (body := node.child_by_field_name("body")):
            yield from _docs(body, f"{owner}::")


def _doc(owner: str, comments: list[tree_sitter.Node], item: Place) -> Doc:
    if not comments:
        return Doc(owner, item._replace(end=item.start), ())
    text = "".join(text_of(doc) for each in comments for doc in find_nodes(each, "doc_comment"))
    return Doc(owner, place_of(comments[0], comments[-1]), tuple(_examples(text)))


def _doc_comments(root: tree_sitter.Node) -> list[str]:
    comments: list[list[str]] = []
    last_row = -2
    for node in find_nodes(root, "doc_comment"):
        if node.start_point.row != last_row + 1:
            comments.append([])
        comments[-1].append(text_of(node))
        last_row = node.start_point.row
    return ["".join(lines) for lines in comments]


def _examples(comment: str) -> Iterator[tuple[str, ...]]:
    for _, info, code in re.findall(_EXAMPLE, comment):
        flags = set(re.findall(r"[\w-]+", info)) - {"rust"}
        if all(re.fullmatch(RUSTDOC_FLAG, flag) for flag in flags):
            lines = (line for line in code.split("\n") if not re.match(r"\s*(?://|$)", line))
            yield (" ".join(sorted(flags)), *map(normalise_tokens, lines))
