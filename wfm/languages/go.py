"""Go, with `go test`."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Set
from typing import TYPE_CHECKING

from wfm.languages.assertions import Assertion, call_parts, of_matcher
from wfm.languages.base import SKIP_CALL, Language, Manifest, ProjectFiles, Runner, TestSyntax
from wfm.languages.environment import Environment, ScratchTree
from wfm.languages.go_code import OUTPUT_COMMENT, GoCode
from wfm.languages.syntax import (
    Item,
    Node,
    Role,
    import_item,
    variable_items,
)

if TYPE_CHECKING:
    pass


_SETUP = r"init|TestMain|\w+\.(?:(?:Setup|TearDown)(?:Suite|Test|SubTest)|(?:Before|After)Test)"
_FAILURE = r"\w+ \. (?:Error|Fatal)f?\b"
_BUILTINS = """
    any append bool byte cap clear close comparable complex complex64 complex128 copy delete error
    float32 float64 imag int int8 int16 int32 int64 len make max min new panic print println real
    recover rune string uint uint8 uint16 uint32 uint64 uintptr"""


def _module_differs(path: str, old: str | None, new: str) -> bool:
    if old is None and "/" in path:
        return True  # `go test ./...` leaves out a folder that is a module of its own.
    before, after = (
        "".join(re.findall(r"(?m)^ignore\s*(?:\([^)]*\)|.*)", text)).split()
        for text in (old or "", new)
    )
    return before != after


def _workspace_differs(path: str, old: str | None, new: str) -> bool:
    before, after = (set(re.findall(r"(?m)^\s*(?:use\s+)?(\.\S*)", t)) for t in (old or "", new))
    return not before <= after


class _Tests(TestSyntax):
    skip = rf"{SKIP_CALL}|//go:build|// \+build|\b(?:skip|todo|ignore) :"
    assertion = r"(?:assert\w*|expect|require \.)(?: |$)|t \. Run\b"
    subtest = r"\w+ \. Run$"
    patch_call = r"\b(?:stub|exit|Exit)$"
    function_types = frozenset({"func_literal"})
    list_types = ("literal_value", "tuple")

    disables = r"\b(?:t|tb|f|T) \. Skip(?:f|Now)?\b|^//go:build|^// \+build"
    failure = r"(?!(?:fmt|err\w*) )(?:\w+ \. )+(?:(?:Error|Fatal)f?|Fail(?:Now)?)\b|panic\b"
    log = r"\w+ \. (?:Logf?|Print\w*)\b"
    may_fail = r"\b(?:Must\w*|Expect|EXPECT|So)\b"
    context_parameter = r"t|tb|tt|f"
    disabling_hook = r"^func TestMain (?:(?!.* \. Run\b)|.*\. Run (?:.* )?os \. Exit 0$)"
    collected_files = r"_test\.go$"
    detects_runner = (
        r"""testing\.Testing\(|Lookup\("test\.|os\.Args.*"[.-]test|runtime\.Callers?\("""
    )
    filter_options = ("-run", "-skip", "-short", "-list")

    def is_test(self, item: Item) -> bool:
        return item.role == "test" and not item.name.startswith("Benchmark")

    def read_assertion(self, node: Node) -> list[Assertion]:
        if node.type == "directive" and re.match(OUTPUT_COMMENT, node.text):
            return [Assertion("equal", ("Output",), ('"' + node.text,))]
        if node.type != "call_expression":
            return []
        callee, arguments, _ = call_parts(node)
        if len(callee) < 2 or callee[-2].lower() not in ("assert", "require"):
            return []
        if arguments and re.fullmatch(self.context_parameter, arguments[0].text):
            arguments = arguments[1:]
        name = callee[-1].removesuffix("f")
        # testify takes the expected value first.
        if re.match("(?:Not)?Equal(?!Error)|Exactly|InDelta|InEpsilon", name):
            arguments[:2] = reversed(arguments[:2])
        return [of_matcher(name, arguments, {})]

    def outline(self, block: Node) -> Iterable[Item]:
        return _outline(block)

    def is_assertion(self, node: Node) -> bool:
        if node.type != "if_statement" or node.child("alternative").type:
            return super().is_assertion(node)
        actions = node.child("consequence").children
        is_plain = node.child("initializer").type != "assignment_statement"
        return is_plain and bool(actions) and all(re.match(_FAILURE, a.code()) for a in actions)

    def affects_other_files(self, item: Item, imported: Set[str]) -> bool:
        return item.role == "setup" and item.name in ("init", "TestMain")


class Go(Language):
    name = "Go"
    suffixes = (".go",)

    runners = (
        Runner(
            "go test",
            no_tests=r"\[no test(?: files|s to run)\]$",
            ran_tests=r"^(?:ok|FAIL) *\t[^[\n]*$",
            failure_line=r"^ *--- FAIL: (\w+)",
            assertion_line=r"panic: .*|\w+_test\.go:\d+: .*",
        ),
    )
    recorder = "wfm.checks.recorders.go:GoRecorder"
    test_files = ("testdata/",)
    manifests = (
        Manifest("go.mod", differs=_module_differs),
        Manifest("go.work", differs=_workspace_differs),
    )
    syntax_error = r"\.go:\d+:\d+: (?:syntax error|expected)"
    test_mistake = r"\.go:\d+:\d+: .*(?: and not used| but not used|redeclared|no new variables)"
    undefined_name = r"\.go:\d+:\d+: undefined: (\w+)$"
    tests_share_names = True
    unmet_expectation = (
        r"\.go:\d+:\d+: .*(?:undefined|unknown field|(?:too many|not enough) arguments|cannot use"
        r"|assignment mismatch|mismatched types|truncated|used as value|no required module"
        r"|is not in (?:std|GOROOT))|no non-test Go files"
        r"|^panic: runtime error: (?:invalid memory address|index out of range)"
    )
    tests = _Tests()

    linters = ("go vet", "gofmt", "goimports", "golangci-lint", "staticcheck")
    compilers = ("go build",)

    package_file = "go.mod"
    generated_files = ("go.sum", "version.go", "*.pb.go", "*_gen.go")
    embed_directive = "//go:embed"

    grammar = "tree_sitter_go:language"
    grammar_gaps = (
        (rb"\bnew\((?![\[*<]|(?:map|chan|struct|func|interface)\b)", b"new_("),
        (rb"(?m)^(type \w+\[.*\]) =", rb"\1"),
        (rb"(?m)^(func \([^)]*\) \w+)\[.*?\]\(", rb"\1("),
    )
    code = GoCode()
    mutator = "wfm.languages.mutators.go:GoMutator"
    directive = r"^//go:|^// \+build"
    output_comment = OUTPUT_COMMENT

    family = "go"
    has_global_names = True
    must_use_names = True
    wildcard_import = rb'(?:import )?\. "'

    def detect_test_command(self, project: ProjectFiles) -> str | None:
        return "go test ./..." if "go.mod" in project.files else None

    def detect_lint_command(self, project: ProjectFiles) -> str | None:
        return "go vet ./..." if "go.mod" in project.files else None

    def scratch_environment(self, tree: ScratchTree) -> Environment:
        return _Environment(tree)

    def predefined_names(self) -> Iterable[str]:
        return _BUILTINS.split()


class _Environment(Environment):
    def before_setup(self, env: dict[str, str]) -> None:
        env["GOBIN"] = str(self.tree.prefix / "bin")
        # With a shared cache, golangci-lint reports the files of whichever copy it saw first, and
        # `--fix` rewrites that copy.
        self.use_own_cache(env, ("GOLANGCI_LINT_CACHE", "STATICCHECK_CACHE"))


def _outline(root: Node) -> Iterator[Item]:
    for node in root.children:
        name = node.child("name").text
        if node.type == "import_declaration":
            for spec in (each for each in node.walk() if each.type == "import_spec"):
                path = spec.child("path").children[0].text
                alias = spec.child("name").code() or re.sub(r"[./]v\d+$", "", path).split("/")[-1]
                yield import_item(path if alias in ("_", ".") else alias, path)
        elif node.type in ("function_declaration", "method_declaration"):
            receiver = node.child("receiver").code().split()[-1:]
            qualified = ".".join([*receiver, name])
            role: Role = "test" if re.match("Test|Example|Fuzz|Benchmark", name) else "function"
            yield Item("setup" if re.fullmatch(_SETUP, qualified) else role, qualified, node)
        elif node.type.endswith("_declaration"):
            kinds = frozenset({"var_spec", "const_spec", "type_spec", "type_alias"})
            for spec in (each for each in node.walk(kinds) if each.type in kinds):
                names = tuple(each for each in spec.children if each.field == "name")
                yield from variable_items(spec, Node("names", children=names))
        else:
            yield Item("statement", "", node)
