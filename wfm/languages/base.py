"""The interface of a language. Each member has a default, so a language sets only what applies.

File patterns are as in `.gitignore`. Regular expressions are strings, compiled when first used.
"""

from __future__ import annotations

import functools
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence, Set
from types import MappingProxyType
from typing import TYPE_CHECKING, NamedTuple, Protocol

from wfm.languages.code import CodeSyntax
from wfm.languages.syntax import Doc, Item, Node, Place, own_error

if TYPE_CHECKING:
    from pathlib import Path

    import tree_sitter

    from wfm.git.repo import Repo
    from wfm.languages.assertions import Assertion
    from wfm.languages.environment import Environment, ScratchTree

NEVER = "(?!)"
"""A regular expression that matches nothing."""
SYNTAX_ERROR = r"^(?:E|#)? *(?:Syntax|Indentation|Tab)Error: (?!.*(?:export|JSON))"
"""As Python and Node print it. Node also does for bad JSON, and for a missing export."""
SKIP_CALL = r"[.@] (?i:skip(?:if|unless|test|now|f)?|xfail|expectedFailure|fixme|todo)\b"
"""The calls and decorators that most test frameworks use to skip a test."""

Parser = Callable[[bytes], list[str]]
"""Returns the syntax errors of a file."""


class ProjectFiles(Protocol):
    """The files from which commands are detected."""

    @property
    def root(self) -> Path: ...

    @property
    def files(self) -> Collection[str]: ...

    def contains(self, path: str, pattern: bytes) -> bool:
        """Whether the file exists and matches the regular expression."""


class Runner(NamedTuple):
    """A test runner. A command may hide it behind `make` or a script, so wfm asks all runners."""

    name: str
    """The word that starts it. A script that has this word runs tests."""
    settings_files: tuple[str, ...] = ()
    """Files that only configure it. Even a new one can turn a failure into a pass."""
    takes_config: bool = False
    """Whether `-c FILE` or `--config FILE` names a settings file."""

    # Each of these matches a line of its output.
    not_installed: str = NEVER
    """This one must match the whole output."""
    no_tests: str = NEVER
    ran_tests: str = NEVER
    stopped_early: str = NEVER
    failure_line: str = NEVER
    """Captures a failing test's name."""
    summary_line: str = NEVER
    """Captures a failing test's name and its message."""
    error_line: str = NEVER
    """Captures the error that failed a test."""
    assertion_line: str = NEVER
    """A failed assertion, without the line's indentation."""
    trim_output: Callable[[str], str] | None = None

    list_only: str = NEVER
    """Matches a command that is meant to list tests without running them."""

    coverage_data_variable: str = ""
    """The variable that moves its raw coverage data out of the project."""


class Manifest(NamedTuple):
    """A file of which only some parts configure a test runner.

    Keys are dotted paths, in which `*` is any key or any element of a list.
    """

    pattern: str
    settings: tuple[str, ...] = ()
    may_only_grow: tuple[str, ...] = ()
    """Lists from which no element may be removed."""
    scripts: tuple[str, ...] = ()
    """Tables of named commands, of which those that run tests count."""
    suffix: str = ""
    """Its format, if its name does not show that."""
    sections: str = ""
    """In an INI file, the titles of the sections that count."""
    passages: str = ""
    """In a file that wfm does not parse, the text that counts."""
    differs: Callable[[str, str | None, str], bool] | None = None
    """Its own comparison of a path's old text, or `None` for a new file, with the new text."""


class Package(NamedTuple):
    """An installed package."""

    name: str = ""
    version: str = ""
    requires: str = ""
    """Text that names its dependencies."""


class TestSyntax:
    """How tests look in a syntax tree. The patterns are for `Node.code`, which spaces tokens."""

    skip: str = SKIP_CALL
    skips_file: str = NEVER
    """A top-level variable's value that skips the whole file."""
    focus: str = NEVER
    """Marks a test as the only one to run."""
    expects_failure: str = NEVER
    assertion: str = r"(?:assert\w*|expect)(?: |$)"
    subtest: str = NEVER
    """A function that runs its argument as a test of its own."""
    parametrizers: tuple[str, ...] = ()
    """The endings of functions that take a list of cases."""
    case_attribute: str = NEVER
    """An attribute that adds one case to a test."""
    patch_call: str = r"\b_?exit$"
    """A function that alters other code, or ends the process."""
    hoisted_mock: str = NEVER
    """A call that takes effect for the whole file, wherever it stands."""
    main_guard: str = NEVER
    """A statement that runs only if the file is the main program."""
    own_globals: tuple[str, ...] = ()
    """Global objects that a test file may assign to without patching anything."""

    function_types: frozenset[str] = frozenset()
    closure_types: tuple[str, ...] = ()
    """Other node types whose failed assertions the test may catch."""
    member_types: tuple[str, ...] = ()
    block_types: tuple[str, ...] = ("block",)
    list_types: tuple[str, ...] = ()
    mapping_types: tuple[str, ...] = ()
    hoisted_types: tuple[str, ...] = ()
    """The endings of node types that take effect from the start of their block."""

    shared_files: tuple[str, ...] = ()
    """The names of files that run before the tests beside them."""
    fixture_file: str = ""
    """The name of the file whose fixtures apply to its folder and those below it."""
    test_attribute: str = ""
    """Marks an item of a source file as test code."""
    inline_tests: bytes = b""
    """If source files can hold tests: their text, in a file that does not parse."""

    # For telling a weaker test from one that has only changed.
    disables: str = NEVER
    """Like `skip`, but only what surely keeps a test from running or from failing."""
    failure: str = NEVER
    """A statement that fails the test."""
    log: str = NEVER
    """A statement that looks like `failure`, and only prints."""
    may_fail: str = NEVER
    """Other code that checks something."""
    context_parameter: str = NEVER
    """The name of an argument that lets a function fail the test."""
    disabling_hook: str = NEVER
    """A hook of the runner that leaves out tests or hides their failures."""
    collected_files: str = ""
    """Matches the paths in which the runner looks for tests by default."""
    name_separator: str = "::"
    runs_doctests: bool = False
    """Whether the runner does so unasked."""
    detects_runner: str = NEVER
    """Matches a line of source that asks whether tests are running, or who called it."""
    filter_options: tuple[str, ...] = ()
    """A runner's options that leave out tests, other than by path."""
    excluding_settings: tuple[str, ...] = ()
    """The keys and options that list paths to leave out."""
    selecting_settings: tuple[str, ...] = ()
    """The keys that list the only paths to run."""

    def outline(self, block: Node) -> Iterable[Item]:
        """The tests, groups, helpers, imports and statements of a test file."""
        return (Item("statement", "", node) for node in block.children)

    def inline_outline(self, block: Node) -> Iterable[Item]:
        """The outline of the test code in a source file."""
        return ()

    def doctests(self, root: tree_sitter.Node) -> list[tuple[str, ...]]:
        """The examples of each docstring or doc comment that has any, without their layout."""
        return []

    def docs(self, root: tree_sitter.Node) -> Iterable[Doc]:
        """One for the file and each definition, in a language that has doctests."""
        return ()

    def inserted_doc(self, doc: bytes, before: bytes) -> bytes:
        """What gives `doc` to a definition that had none. `before` is the start of that line."""
        return doc

    def inline_places(self, root: tree_sitter.Node) -> dict[str, tuple[list[Place], int]]:
        """For each module of a source file, its test code, and the offset at which it ends."""
        return {}

    def nested_items(self, item: Item) -> Iterable[Item]:
        """The tests and groups that a loop, a condition or a macro defines."""
        return ()

    def is_test(self, item: Item) -> bool:
        """Whether the runner runs it as a test."""
        return item.role == "test" and not self.is_fixture(item)

    def title(self, item: Item) -> str:
        """Its part of the name that the runner reports. `${}` is a part that is computed."""
        return item.name

    def read_assertion(self, node: Node) -> list[Assertion]:
        """What this very node claims, if it is an assertion."""
        return []

    def is_assertion(self, node: Node) -> bool:
        if not re.search("statement|call|invocation|await|member_expression", node.type):
            return False
        return node.type not in self.block_types and bool(re.match(self.assertion, node.code()))

    def is_fixture(self, item: Item) -> bool:
        return False

    def is_automatic(self, item: Item) -> bool:
        """Whether it runs around tests that do not ask for it."""
        return item.role == "setup"

    def hides(self, item: Item, used: Set[str], *, is_member: bool) -> bool:
        """Whether a new item changes the meaning of a name that old tests use."""
        return item.name in used

    def isolates(self, source: bytes) -> bool:
        """Whether the runner loads this file afresh, so that it cannot affect another."""
        return False

    def affects_other_files(self, item: Item, imported: Set[str]) -> bool:
        """Whether an item of a new file changes how the tests of other files run."""
        return False


class Language:
    name: str = ""
    """As `wfm init` lists it. Empty for one that it leaves out."""
    suffixes: tuple[str, ...] = ()
    is_code: bool = True
    quotes_values: bool = True
    """Whether a value stands in quotes, unlike in a shell script."""

    # Tests.
    runners: tuple[Runner, ...] = ()
    recorder: str = ""
    """The `Recorder` for its runners, as `module:class`."""
    coverage_advice: str = ""
    """A warning for when its recorder lacks a tool, and so sees no lines."""
    test_files: tuple[str, ...] = ()
    non_test_files: tuple[str, ...] = ()
    """Files that may lie among the tests without being tests."""
    automatic_folders: tuple[str, ...] = ()
    """The names of folders whose files a runner uses unasked."""
    inline_test_marks: tuple[bytes, ...] = ()
    """A source file with none of these has no inline test or doctest."""
    snapshot_entries: Mapping[str, bytes] = MappingProxyType({})
    """For each suffix of snapshot files, the text with which an entry begins."""
    manifests: tuple[Manifest, ...] = ()
    harmless_settings: tuple[str, ...] = ()
    """Keys in runners' settings that choose no test."""
    syntax_error: str = NEVER
    """The line of output that says that a file does not parse."""
    test_mistake: str = NEVER
    """The line of output that shows a test to be wrong, whatever the code under test does."""
    undefined_name: str = NEVER
    """Captures, in a line of output, a name that is used without a qualifier and is not defined."""
    tests_share_names: bool = False
    """Whether tests can use the names of the code under test without importing them."""
    unmet_expectation: str = NEVER
    """The line of output that shows that the code lacks a name, a signature or a value which a
    test relies on before it asserts."""
    tests: TestSyntax | None = None
    """Without it, test files are compared by line."""
    control_statements: tuple[bytes, bytes] | None = None
    """A statement that raises an error, and one that looks the same to a linter and does not.
    `FILE` stands for the file's path."""
    control_goes_first: bool = False
    """Whether they go at the top of a file, since a script may exit before its end."""

    # Commands.
    linters: tuple[str, ...] = ()
    """Programs that only read its files, each with its subcommand if it has one."""
    compilers: tuple[str, ...] = ()
    """Like `linters`, but a later step may need what they build."""
    interpreter: str = NEVER
    """Matches the programs that run a script."""
    task_files: Mapping[str, str] = MappingProxyType({})
    """For each program that runs a named task, the file that defines the tasks."""
    program_folders: tuple[str, ...] = ()
    """A program whose path has one of these is installed, and is not the project's script."""

    # Packages.
    package_file: str = ""
    metadata_keys: tuple[str, ...] = ()
    """Where `package_file`, if it is TOML or JSON, has the package's name and description."""
    dependency_keys: tuple[str, ...] = ()
    dependency_files: tuple[str, ...] = ()
    """The manifests and lock files that declare dependencies."""
    untracked_companions: tuple[str, ...] = ()
    """What a package manager puts beside `package_file`, and a scratch tree needs a copy of."""
    generated_files: tuple[str, ...] = ()
    """What generators and installers write. If git ignores it, scratch trees get a copy."""
    embed_directive: str = ""
    """Begins a line that names files to be compiled into the program."""
    dependency_folders: tuple[str, ...] = ()
    """The names of the folders in a project that hold installed packages."""
    library_folders: tuple[str, ...] = ()
    """The names of the folders in an environment that hold installed packages."""
    environment_markers: tuple[str, ...] = ()
    """A folder with one of these entries was made by a package manager."""
    package_path: str = NEVER
    """Matches the whole path of one installed package."""
    package_store: str = NEVER
    """Matches the paths in a package manager's own store."""
    preinstalled_packages: tuple[str, ...] = ()
    scratch_only_variables: tuple[str, ...] = ()
    """What `scratch_environment` sets, and checks that run in place must not inherit."""

    # What tools leave behind.
    artifacts: tuple[str, ...] = ()
    """What is never part of a change, even if git does not ignore it."""
    caches: tuple[str, ...] = ()
    """The names of caches and reports, which no test loads."""
    output_folders: tuple[str, ...] = ()
    """The names of folders of generated files, which tests may load."""

    # Syntax.
    grammar: str = ""
    """The function that returns its tree-sitter grammar, as `module:function`."""
    grammar_gaps: tuple[tuple[bytes, bytes], ...] = ()
    """Valid code that the grammar rejects, each with a spelling that it accepts."""
    code: CodeSyntax = CodeSyntax()
    """Its statements, if it has a grammar."""
    mutator: str = ""
    """Its `Mutator`, as `module:class`."""
    shebang: bytes = b""
    directive: str = NEVER
    """A comment that a compiler or a test runner reads."""
    output_comment: str = NEVER
    """A comment that, with those after it, gives a test's expected output."""
    has_bare_keys: bool = False
    """Whether a quoted key means the same without its quotes."""

    # Names.
    family: str = ""
    """Languages of one family can use each other's names."""
    has_global_names: bool = False
    """Whether a name can come from another file without an import."""
    must_use_names: bool = False
    """Whether an unused import or local variable is an error."""
    has_unlisted_types: bool = False
    """Whether it has more predefined types than `predefined_names` can list."""
    wildcard_import: bytes = NEVER.encode()

    def detect_test_command(self, project: ProjectFiles) -> str | None:
        return None

    def detect_lint_command(self, project: ProjectFiles) -> str | None:
        return None

    def read_task(self, content: bytes, name: str) -> bytes:
        """The definition of a task in one of `task_files`. Empty if there is none."""
        return b""

    def has_task(self, content: bytes, name: str) -> bool:
        return bool(self.read_task(content, name))

    def scratch_environment(self, tree: ScratchTree) -> Environment | None:
        """What keeps its tools in a scratch tree away from the user's files."""
        return None

    def prepare_checkout(self, repo: Repo, env: dict[str, str]) -> None:
        """Change `env` for a check that runs in the user's own checkout."""

    def active_libraries(self, env: Mapping[str, str]) -> Iterable[Path]:
        """The folders of installed packages in the environment that `env` has activated."""
        return ()

    def is_environment(self, folder: Path) -> bool:
        """Whether the folder holds installed packages, and can be recreated."""
        return False

    def is_build_cache(self, folder: Path) -> bool:
        """Whether a tool keeps the folder up to date, so that it need not be removed."""
        return False

    def intermediates(self, names: Collection[str]) -> Collection[str]:
        """Among the entries of one folder, the build's own files, which no test loads."""
        return ()

    def watched_files(self, folder: Path) -> Iterable[Path]:
        """The files in an ignored folder that a stray installation would change."""
        return ()

    def is_install_record(self, entry: Path) -> bool:
        """Whether it is a package manager's own bookkeeping."""
        return False

    def read_package(self, entry: Path) -> tuple[Package, Iterable[Path]] | None:
        """The package that an entry of an environment describes, and the entries that it owns."""
        return None

    def is_script(self, source: bytes) -> bool:
        return bool(self.shebang and re.match(self.shebang, source))

    def parse(self, source: bytes) -> tree_sitter.Node:
        """The root node. Parsing never fails: `has_error` marks what did not fit the grammar."""
        import tree_sitter

        return tree_sitter.Parser(_load_grammar(self.grammar)).parse(source).root_node

    def is_token(self, text: str) -> bool:
        """Whether `text` is a keyword, an operator or punctuation."""
        return bool(text and _load_grammar(self.grammar).id_for_node_kind(text, False))

    def parsers(self) -> Sequence[Parser]:
        """The strictest first."""
        return (self.grammar_errors,)

    def grammar_errors(self, source: bytes) -> list[str]:
        found = list(self.tree_errors(self.parse(source + b"\n")))
        if found and (respelled := self.without_grammar_gaps(source)) != source:
            return min(found, list(self.tree_errors(self.parse(respelled + b"\n"))), key=len)
        return found

    def without_grammar_gaps(self, source: bytes) -> bytes:
        for gap, spelling in self.grammar_gaps:
            source = re.sub(gap, spelling, source)
        return source

    def tree_errors(self, root: tree_sitter.Node) -> Iterator[str]:
        pending = [root]
        while pending:
            node = pending.pop()
            if error := own_error(node):
                yield error
            # How the pieces of an error are grouped changes with every edit near it.
            if node.has_error and not node.is_error:
                pending += node.children

    def members(self, node: tree_sitter.Node) -> Iterable[tree_sitter.Node]:
        """The parts of a top-level statement that `as_file` can make parse alone."""
        return ()

    def as_file(self, member: bytes, indent: bytes) -> bytes:
        """An indented part of a file, with what it needs around it to parse."""
        return member

    def literal_value(self, node: tree_sitter.Node) -> str | None:
        """The value of a string or a number that can be written in several ways."""
        return None

    def is_docstring(self, node: tree_sitter.Node) -> bool:
        return False

    def predefined_names(self) -> Iterable[str]:
        return ()


@functools.cache
def _load_grammar(name: str) -> tree_sitter.Language:
    import pkgutil

    import tree_sitter

    return tree_sitter.Language(pkgutil.resolve_name(name)())
