"""Python, with pytest and unittest. `python_env` has its environment in a scratch tree."""

from __future__ import annotations

import builtins
import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from types import MappingProxyType
from typing import TYPE_CHECKING

from wfm.languages.assertions import Assertion, call_parts, of_condition, of_matcher
from wfm.languages.base import (
    SKIP_CALL,
    SYNTAX_ERROR,
    Language,
    Manifest,
    Package,
    Parser,
    ProjectFiles,
    Runner,
    TestSyntax,
)
from wfm.languages.environment import Environment, ScratchTree
from wfm.languages.python_code import PythonCode, constant
from wfm.languages.python_compiler import syntax_error
from wfm.languages.syntax import (
    Doc,
    Item,
    Node,
    find_nodes,
    import_item,
    normalise_tokens,
    own_error,
    place_of,
    text_of,
    variable_items,
    without_body,
)

if TYPE_CHECKING:
    from pathlib import Path

    import tree_sitter

    from wfm.git.repo import Repo


_TEST_FILE = r"(^|/)(test_[^/]*|[^/]*_test|conftest)\.py$"
_INI_SECTIONS = r"(?:tool:)?pytest|coverage:.*|tox(?::tox)?|testenv(?::.*)?"
_SETUP = (
    r"(?:setup|teardown)(?:_(?:module|class|function|method))?|async(?:SetUp|TearDown)"
    r"|(?:setUp|tearDown)(?:Module|Class|TestData)?|load_tests|pytestmark|__test__|__unittest_\w+"
)
_NO_OPS = ("pass_statement", "future_import_statement", "ellipsis")
_CLASS_MEMBERS = ("function_definition", "decorated_definition", "assignment")
_TEST_CASE_METHOD = r"run|__call__|__init__|failureException|_callTestMethod"
_PYTEST_HOOK = r"pytest_\w+|collect_ignore\w*"
_EXAMPLE = r"(?m)^[ \t]*>>> .*(?:\n(?![ \t]*(?:>>>|\"\"\"|'''))[ \t]*\S.*)*"


def _trim_pytest_output(output: str) -> str:
    """pytest ends by listing every failure, which would crowd out the traceback that says why."""
    failures = r"(?m)^((?:(?:FAILED|ERROR) .*\n){5})((?:(?:FAILED|ERROR) .*\n){2,})"
    return re.sub(failures, lambda m: f"{m[1]}[and {len(m[2].splitlines())} more]\n", output)


_RUNNERS = (
    Runner(
        "pytest",
        settings_files=(
            *("pytest.ini", ".pytest.ini", "pytest.toml", ".pytest.toml", "/pytest.py"),
            *("sitecustomize.py", "usercustomize.py"),
        ),
        takes_config=True,
        not_installed=r".*: No module named pytest",
        no_tests=r"^(?:=+ )?(?:no tests ran |(?:\d+ (?:skipped|deselected|warnings?),? )+)in \d",
        ran_tests=r"\b[1-9]\d* (?:passed|failed)\b",
        stopped_early="stopping after",
        summary_line=(
            r"^(?:FAILED|ERROR) ([^\s:]+(?:\.py|\.\w+::[^\s\[]+(?:\[.*?\])?))(?: - (.*))?$"
        ),
        error_line=r"^E {2,}(\S.*)",
        trim_output=_trim_pytest_output,
        list_only=r"--co(?!v)",
    ),
    Runner(
        "unittest",
        settings_files=("/unittest.py",),
        no_tests=r"^Ran 0 tests in ",
        ran_tests=r"^Ran [1-9]\d* tests?\b",
        failure_line=r"^(?:FAIL|ERROR): (\w+) \(",
    ),
    Runner("tox", settings_files=("tox.toml",), takes_config=True),
    Runner("nox", settings_files=("noxfile.py",)),
    Runner(
        "coverage",
        settings_files=(".coveragerc", ".coveragerc.toml"),
        takes_config=True,
        coverage_data_variable="COVERAGE_FILE",
    ),
)


class _Tests(TestSyntax):
    skip = rf"{SKIP_CALL}|\b(?:importorskip|SkipTest|__test__|__unittest_skip__)\b"
    skips_file = r"\bimportorskip\b|\bpytest \. skip\b"
    expects_failure = "xfail"
    assertion = (
        r"(?:await )?(?:self \. )?(?:assert\w*|expect)(?: |$)"
        r"|with (?:pytest \. raises|self \. assertRaises)"
    )
    parametrizers = (" parametrize",)
    patch_call = r"\b(?:setattr|delattr|globals|stub|_?exit|Exit)$|\bpatch\b.* start$"
    function_types = frozenset({"function_definition", "lambda"})
    member_types = ("attribute", "subscript")
    list_types = ("list", "tuple")
    mapping_types = ("dictionary",)
    shared_files = ("conftest.py", "__init__.py")
    fixture_file = "conftest.py"

    disables = (
        r"\b(?:mark|pytest|unittest) \. (?:skip(?:[iI]f|Unless)?|xfail|importorskip)\b"
        r"|@ (?:skip(?:[iI]f|Unless)?|xfail)\b|\b(?:expectedFailure|skipTest|SkipTest)\b"
        r"|\b__test__ = False"
    )
    failure = r"raise\b|(?:self|pytest) \. fail\b|assert False\b"
    may_fail = r"\b(?:raise|doctest|check_call|check_output|raise_for_status)\b|\bcheck = True"
    disabling_hook = (
        r"^def pytest_(?:collection_modifyitems|runtest_setup) .*"
        r"(?:\. (?:skip|xfail)\b|items (?:\[ : \] =|\. (?:remove|clear|pop)\b)|del items)"
        r"|^def pytest_(?:ignore_collect|pyfunc_call) .*return (?!False|None)"
        r"|def pytest_\w+ .*\. (?:outcome =|exitstatus = 0|force_result)(?!=)"
    )
    collected_files = r"(?:^|/)(?:test[^/]*|[^/]*_test)\.py$"
    detects_runner = (
        r"PYTEST_(?:CURRENT_TEST|VERSION|XDIST_WORKER)|\b_getframe\(|inspect\.(?:stack|currentframe)\("
        r"""|["'](?:_?pytest|unittest)["'].*\bsys\.(?:modules|argv)"""
        r"""|sys\.(?:modules|argv).*["'](?:_?pytest|unittest)["']|\bextract_stack\("""
    )
    filter_options = (
        *("-k", "-m", "--deselect", "--co", "--collect-only", "--lf", "--last-failed"),
        *("--setup-only", "--setup-plan"),
    )
    excluding_settings = (
        *("--ignore", "--ignore-glob", "norecursedirs", "collect_ignore", "collect_ignore_glob"),
    )
    selecting_settings = ("testpaths", "python_files")

    def outline(self, block: Node) -> Iterable[Item]:
        return _outline(block)

    def doctests(self, root: tree_sitter.Node) -> list[tuple[str, ...]]:
        nodes = find_nodes(root, "expression_statement")
        docstrings = (text_of(node) for node in nodes if node.children[0].type == "string")
        return list(filter(None, map(_examples, docstrings)))

    def docs(self, root: tree_sitter.Node) -> Iterable[Doc]:
        return _docs(root, "")

    def inserted_doc(self, doc: bytes, before: bytes) -> bytes:
        return doc + (b"; " if before.strip() else b"\n" + before)

    def nested_items(self, item: Item) -> Iterable[Item]:
        nodes = item.node.walk(frozenset({"block"})) if item.role == "statement" else ()
        return (each for node in nodes if node.type == "block" for each in _outline(node))

    def read_assertion(self, node: Node) -> list[Assertion]:
        if node.type == "assert_statement":
            return of_condition(node.children[1])
        if node.type != "call":
            return []
        callee, arguments, named = call_parts(node)
        name = callee[-1] if callee else ""
        if re.fullmatch(r"raises|warns|deprecated_call|assert(?:Raises|Warns)\w*", name):
            error, *rest = arguments or [named.get("expected_exception", Node(""))]
            message = rest[0] if "Regex" in name and rest else named.get("match", Node(""))
            return [Assertion("raises", (), error.words(), message.words())]
        if re.match("assert_(?:not_|any_|has_)?(?:call|await)", name):
            mock = Node("mock", children=node.child("function").children[:1])
            return [of_matcher(name.replace("once_with", "with"), [mock, node.children[1]], {})]
        return [of_matcher(name, arguments, named)] if name.startswith("assert") else []

    def is_fixture(self, item: Item) -> bool:
        return any(re.search(r"\bfixture\b", each.code()) for each in _decorators(item))

    def is_automatic(self, item: Item) -> bool:
        return item.role == "setup" or _keyword(item, "autouse").type not in ("", "false")

    def hides(self, item: Item, used: Set[str], *, is_member: bool) -> bool:
        if self.is_fixture(item):
            return (_keyword(item, "name").text.strip("'") or item.name) in used
        if is_member and item.node.type in _CLASS_MEMBERS:
            return f"self.{item.name}" in used or bool(re.fullmatch(_TEST_CASE_METHOD, item.name))
        return item.name in used

    def affects_other_files(self, item: Item, imported: Set[str]) -> bool:
        if item.role == "test" and _leaves_a_patch(item.node, imported):
            return True
        if self.is_automatic(item):
            return _keyword(item, "scope").text in ("'session'", "'package'")
        return not item.is_titled and bool(re.fullmatch(_PYTEST_HOOK, item.name))


class Python(Language):
    name = "Python"
    suffixes = (".py", ".pyi")

    runners = _RUNNERS
    recorder = "wfm.checks.recorders.python:PythonRecorder"
    test_files = ("conftest.py", "tests.py")
    non_test_files = ("*requirements*.txt", "py.typed")
    inline_test_marks = (b">>>",)
    snapshot_entries = MappingProxyType({".ambr": b"# name: "})
    manifests = (
        Manifest(
            "pyproject.toml",
            settings=(
                *("tool.pytest", "tool.coverage", "tool.tox", "tool.hatch.envs.hatch-test"),
                "project.entry-points.pytest11",
            ),
            scripts=(
                *("tool.poe.tasks", "tool.pdm.scripts", "tool.taskipy.tasks"),
                "tool.hatch.envs.*.scripts",
            ),
        ),
        Manifest("setup.cfg", sections=_INI_SECTIONS),
        Manifest("tox.ini", sections=_INI_SECTIONS),
    )
    harmless_settings = ("markers", "deps", "extras", "dependencies", "dependency_groups")
    syntax_error = SYNTAX_ERROR
    test_mistake = (
        r"^(?:E +)?(?:UnboundLocalError|AttributeError: "
        r"(?:module '(?:pytest|unittest|mock|os|sys|re|json|math)' has|'\w+' .* 'assert\w+'))"
    )
    undefined_name = r"^(?:E +)?NameError: name '(\w+)'"
    unmet_expectation = (
        r"^(?:E +)?(?:(?:Import|ModuleNotFound|Attribute|Key|Index)Error|StopIteration"
        r"|(?:subprocess\.)?CalledProcessError|ValueError: .* to unpack|TypeError: .*"
        r"(?:NoneType|object is not|cannot unpack|has no len|unexpected keyword|argument.* given))"
        r"|: error: .*\[(?:attr-defined|import-not-found|call-arg|arg-type)\]$"
    )
    tests = _Tests()
    control_statements = (b"divmod(1, 0)  # corrupted by wfm", b"divmod(1, 1)  # appended by wfm")

    linters = (
        *("ruff", "flake8", "pyflakes", "pycodestyle", "pylint", "black", "isort", "bandit"),
        *("mypy", "pyright", "pre-commit", "prek"),
    )
    interpreter = r"python[\d.]*"
    program_folders = ("venv/",)

    package_file = "pyproject.toml"
    metadata_keys = ("project",)
    dependency_keys = ("project", "dependencies")
    dependency_files = (
        *("pyproject.toml", "setup.py", "setup.cfg", "Pipfile", "environment.yml", "pylock*.toml"),
        *("*requirements*.txt", "*requirements*.in", "**/requirements/*.txt"),
    )
    generated_files = (
        *("_*version*.py", "version.py", "*_pb2.py*", "*_pb2_grpc.py*"),
        *("*.cpython-*.so", "*.abi3.so", "*.egg-info/"),
    )
    library_folders = ("site-packages",)
    environment_markers = ("pyvenv.cfg", "conda-meta")
    package_path = r".*/site-packages/[^/]+"
    preinstalled_packages = ("pip",)
    # Checks in place write no bytecode, so this folder would stay empty.
    scratch_only_variables = ("PYTHONPYCACHEPREFIX",)

    artifacts = (
        *("__pycache__/", "*.pyc", ".pytest_cache/", ".mypy_cache/", ".ruff_cache/"),
        *(".hypothesis/", ".tox/", ".venv/", ".coverage", ".coverage.*", "htmlcov/"),
    )
    caches = (
        *("__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".hypothesis"),
        *(".import_linter_cache", ".coverage", "htmlcov"),
    )
    output_folders = ("htmlcov", ".tox", ".nox", ".venv")

    grammar = "tree_sitter_python:language"
    grammar_gaps = ((rb"(?m)^([ \t]*)lazy (?=import |from )", rb"\1"),)
    code = PythonCode()
    mutator = "wfm.languages.mutators.python:PythonMutator"
    shebang = rb"#![^\n]*\bpython"

    family = "python"
    wildcard_import = rb"from \S+ import \*"

    def detect_test_command(self, project: ProjectFiles) -> str | None:
        has_tests = any(map(re.compile(_TEST_FILE).search, project.files))
        return "python3 -m pytest" if has_tests else None

    def detect_lint_command(self, project: ProjectFiles) -> str | None:
        ruff = [name for name in ("ruff.toml", ".ruff.toml") if name in project.files]
        if ruff or project.contains("pyproject.toml", rb"\[tool\.ruff"):
            # A check that rewrites files proves nothing about the tree that it was given.
            settings = (*ruff, "pyproject.toml")
            fixes = any(project.contains(name, rb"(?m)^fix *= *true") for name in settings)
            return "ruff check --no-fix" if fixes else "ruff check"
        has_flake8 = ".flake8" in project.files or project.contains("setup.cfg", rb"\[flake8]")
        return "flake8" if has_flake8 else None

    def scratch_environment(self, tree: ScratchTree) -> Environment:
        from wfm.languages.python_env import PythonEnvironment

        return PythonEnvironment(tree)

    def prepare_checkout(self, repo: Repo, env: dict[str, str]) -> None:
        from wfm.languages.python_env import use_own_environment

        use_own_environment(repo, env)
        # Python trusts bytecode if the source has the same size and the same whole second.
        env["PYTHONDONTWRITEBYTECODE"] = "1"

    def active_libraries(self, env: Mapping[str, str]) -> Iterable[Path]:
        from pathlib import Path

        prefix = env.get("VIRTUAL_ENV") or env.get("CONDA_PREFIX")
        return Path(prefix).resolve().glob("lib/*/site-packages") if prefix else ()

    def is_environment(self, folder: Path) -> bool:
        return os.path.isfile(folder / "pyvenv.cfg")  # noqa: PTH113 - never raises

    def is_build_cache(self, folder: Path) -> bool:
        return self.is_environment(folder)

    def watched_files(self, folder: Path) -> Iterable[Path]:
        return folder.glob("lib/*/site-packages/*.*") if self.is_environment(folder) else ()

    def read_package(self, entry: Path) -> tuple[Package, Iterable[Path]] | None:
        if entry.suffix != ".dist-info":
            return None
        from importlib import metadata

        own = metadata.Distribution.at(entry)
        package = Package(own.name or "", own.version or "", " ".join(own.requires or ()))
        return package, {entry.parent / file.parts[0] for file in own.files or ()}

    def parsers(self) -> Sequence[Parser]:
        return self._compiler_errors, self.grammar_errors

    def tree_errors(self, root: tree_sitter.Node) -> Iterator[str]:
        pending = [root]
        while pending:
            node = pending.pop()
            if error := own_error(node):
                yield error
            elif node.type == "block" and not node.child_count:
                yield "expected an indented block"
            if not node.is_error:
                pending += node.children

    def members(self, node: tree_sitter.Node) -> Iterable[tree_sitter.Node]:
        body = node.child_by_field_name("body") if node.type == "class_definition" else None
        return body.named_children if body else ()

    def as_file(self, member: bytes, indent: bytes) -> bytes:
        return b"class _:\n%spass\n%s" % (indent, member)

    def literal_value(self, node: tree_sitter.Node) -> str | None:
        return repr(value) if (value := constant(node)) is not None else None

    def is_docstring(self, node: tree_sitter.Node) -> bool:
        if node.type != "expression_statement" or node.child_count != 1:
            return False
        only = node.children[0]
        return only.type == "string" and self.literal_value(only) is not None

    def predefined_names(self) -> Iterable[str]:
        others = ("exit", "quit", "WindowsError", "PythonFinalizationError", "frozendict")
        return (*dir(builtins), *others, "reveal_type")

    def _compiler_errors(self, source: bytes) -> list[str]:
        """tree-sitter accepts an empty block, bad indentation and more that Python does not."""
        error = syntax_error(source)
        # The project may be written for a newer Python than the one that runs wfm.
        if error and not isinstance(error, IndentationError):
            older = self._in_older_python(self.without_grammar_gaps(source))
            error = error if older == source else syntax_error(older)
        return [re.sub(r" (?:on|\(detected at) line \d+\)?", "", error.msg)] if error else []

    def _in_older_python(self, data: bytes) -> bytes:
        """Replace the syntax that is newer than Python 3.11 with some that 3.11 accepts."""
        pieces, done, pending = [], 0, [self.parse(data)]
        while pending:
            node = pending.pop()
            if (older := _older_spelling(node)) is None:
                pending += reversed(node.children)
            else:
                pieces += [data[done : node.start_byte], older]
                done = node.end_byte
        return b"".join([*pieces, data[done:]])


def _older_spelling(node: tree_sitter.Node) -> bytes | None:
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


def _outline(block: Node) -> Iterator[Item]:
    for node in block.children:
        inner = node.child("definition") if node.type == "decorated_definition" else node
        name, target = inner.child("name").text, node.child("left")
        if inner.type == "class_definition":
            body = inner.child("body")
            yield Item("group", name, without_body(node, body), tuple(_outline(body)))
        elif re.fullmatch(_SETUP, name or target.text):
            yield Item("setup", name or target.text, node)
        elif inner.type == "function_definition":
            yield Item("test" if name.startswith("test") else "function", name, node)
        elif node.type in ("import_statement", "import_from_statement"):
            yield from _imports(node)
        elif node.type == "assignment" and target.type in ("identifier", "tuple"):
            targets = (each.child("left") for each in node.walk() if each.type == "assignment")
            yield from variable_items(node, Node("targets", children=tuple(targets)))
        elif node is block.children[-1] and _is_guard(node, "__name__ == '__main__'"):
            # At the end it cannot act on the tests above it, but it may be what runs them.
            yield Item("function", "__main__", node, is_titled=True)
        elif node.type not in _NO_OPS and not _is_guard(node, "TYPE_CHECKING"):
            yield Item("statement", "", node)


def _is_guard(node: Node, condition: str) -> bool:
    words = " ".join(each.text for each in node.child("condition").walk() if each.text)
    return node.type == "if_statement" and words == condition and not node.child("alternative").type


def _imports(node: Node) -> Iterator[Item]:
    module = node.child("module_name").code()
    for each in node.children:
        name = each.child("alias").text or each.code()
        if each.field == "name" and name != "setup" and re.fullmatch(_SETUP, name):
            yield Item("setup", name, Node("import", "", f"{module} {each.code()}"))
        elif each.type == "aliased_import":
            yield import_item(each.child("alias").text, module, each.child("name").code())
        elif each.field == "name" or each.type == "wildcard_import":
            yield import_item(each.code().replace(" ", ""), module, each.code())


def _docs(node: tree_sitter.Node, owner: str) -> Iterator[Doc]:
    body = node.child_by_field_name("body") or node
    if not (statements := [each for each in body.named_children if not each.is_extra]):
        return
    first, place = statements[0], place_of(statements[0])
    if first.type == "expression_statement" and first.children[0].type == "string":
        yield Doc(owner, place, tuple(filter(None, [_examples(text_of(first))])))
    else:
        yield Doc(owner, place._replace(end=place.start), ())
    for statement in statements if node.type != "function_definition" else ():
        inner = statement.child_by_field_name("definition") or statement
        if inner.type.endswith("_definition") and (name := inner.child_by_field_name("name")):
            yield from _docs(inner, f"{owner}.{text_of(name)}".lstrip("."))


def _examples(docstring: str) -> tuple[str, ...]:
    def line(text: str) -> str:
        return normalise_tokens(text) if text.startswith((">>>", "...")) else text

    examples = (map(str.strip, each.split("\n")) for each in re.findall(_EXAMPLE, docstring))
    return tuple("\n".join(map(line, example)) for example in examples)


def _leaves_a_patch(test: Node, imported: Set[str]) -> bool:
    """Whether a test assigns to an attribute of what is imported, and does not undo that.

    It is undone by assigning a variable to it, if the test had read the attribute before.
    """
    patched: set[str] = set()
    names, saved = set(imported), set()
    for node in test.walk():
        target, value = node.child("left"), node.child("right")
        if node.type in ("import_statement", "import_from_statement"):
            parts = (each for each in node.children if each.field == "name")
            names |= {part.child("alias").text or part.code().split()[0] for part in parts}
        elif node.type == "assignment" and target.type == "attribute":
            attribute = target.child("attribute").text
            is_undone = target.code() in patched and value.type == "identifier"
            if is_undone and attribute in saved:
                patched.remove(target.code())
            elif target.code().split()[0] in names:
                patched.add(target.code())
        elif node.type == "assignment":
            names.discard(target.text)
            saved |= {each.child("attribute").text for each in value.walk()}
    return bool(patched)


def _keyword(item: Item, name: str) -> Node:
    """The value of a decorator's keyword argument."""
    nodes = (node for decorator in _decorators(item) for node in decorator.walk())
    return next((n.child("value") for n in nodes if n.child("name").text == name), Node(""))


def _decorators(item: Item) -> list[Node]:
    return [node for node in item.node.children if node.type == "decorator"]
