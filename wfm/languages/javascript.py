"""JavaScript and TypeScript, with npm and the usual test runners."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from types import MappingProxyType
from typing import TYPE_CHECKING

from wfm.languages.assertions import Assertion, call_parts, of_matcher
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
from wfm.languages.environment import Environment, ScratchTree, write_script
from wfm.languages.javascript_code import JavaScriptCode
from wfm.languages.syntax import (
    Item,
    Node,
    import_item,
    normal_form,
    text_of,
    unescape_quotes,
    variable_items,
    without_body,
)

if TYPE_CHECKING:
    from pathlib import Path

    import tree_sitter


_PACKAGE_MANAGERS = {"pnpm-lock.yaml": "pnpm", "yarn.lock": "yarn"}
_TEST = r"[fx]?(?:it|test|specify)|(?:it|test)[A-Z]\w*|\w+Test(?:er)?|bench|Scenario"
_GROUP = r"[fx]?(?:describe|context|suite)"
_NOT_CHECKS = r"test|end|plan|pass|log|comment|diagnostic|skip|todo|teardown|timeout|after|before"
_HOOK = r"(?:before|after)\w*|use|configure|extend|setTimeout"
# These runners load each file afresh, so that one cannot patch anything for another.
_ISOLATING = rb"""\b(?:jest|vi)\.|["'](?:vitest|node:test|@jest/globals|ava)["']"""
_VITE_ONLY = ("plugins", "server", "preview", "build", "css", "base", "optimizeDeps", "publicDir")
_SCRIPT_GAPS = (
    (rb"&", b"|"),  # In JSX text and attributes.
    (rb"""(["'])\s*with\s*\{[^{}]*\}""", rb"\1"),
    (rb"\b(import|export) (?:defer|type) \*", rb"\1 *"),
    (rb"\b(?:accessor|using) (?=[\w#$]+ *(?:[=;:]|of\b))", b""),
)
_TYPESCRIPT_GAPS = (
    *_SCRIPT_GAPS,
    (rb"""\bimport\((["'])[^"'\n]*\1\)""", b"module_"),
    (rb"([<,]\s*)(?:in out|in|out) (?=\w)", rb"\1"),
)
_GLOBALS = """
    addEventListener after afterAll afterEach alert arguments atob before beforeAll beforeEach
    browser btoa caches cancelAnimationFrame cancelIdleCallback chrome clearImmediate clearInterval
    clearTimeout close confirm console createImageBitmap crypto customElements cy decodeURI
    decodeURIComponent define describe devicePixelRatio dispatchEvent document encodeURI
    encodeURIComponent escape eval event expect exports fetch getComputedStyle getSelection global
    globalThis history indexedDB innerHeight innerWidth isFinite isNaN it jest localStorage location
    matchMedia module navigator open parent parseFloat parseInt performance postMessage process
    prompt queueMicrotask removeEventListener reportError requestAnimationFrame requestIdleCallback
    require screen scrollTo scrollX scrollY self sessionStorage setImmediate setInterval setTimeout
    structuredClone test top undefined unescape vi window CSS JSON URL"""


def _config_files(runner: str) -> tuple[str, ...]:
    return tuple(f"{runner}.{name}.*" for name in ("config", "*.config", "setup"))


_RUNNERS = (
    Runner(
        "jest",
        settings_files=(*_config_files("jest"), "setupTests.*"),
        takes_config=True,
        no_tests=r"^No tests found",
        ran_tests=r"\b[1-9]\d* (?:passed|failed)\b",
        summary_line=r"^ *● (?!Console$)(\S.*)()",
        assertion_line=r"expect\(.*",
    ),
    Runner(
        "vitest",
        settings_files=(
            *_config_files("vitest"),
            *("vitest.workspace.*", "vitest.projects.*", "vitest.shared.*"),
        ),
        takes_config=True,
        no_tests=r"^No test files found",
        ran_tests=r"\b[1-9]\d* (?:passed|failed)\b",
        summary_line=r"^ *FAIL +(?=\S+ > )(\S.*)()",
    ),
    Runner(
        "mocha",
        settings_files=(".mocharc.*", "mocha.opts"),
        takes_config=True,
        no_tests=r"^ +0 passing\b",
        ran_tests=r"\b[1-9]\d* (?:passing|failing)\b",
    ),
    Runner(
        "node --test",
        settings_files=("node.config.json",),
        no_tests=r"^(?:#|\u2139) tests 0$",
        ran_tests=r"^(?:#|\u2139) tests [1-9]",
        # Before version 23 it prints TAP.
        failure_line=r"^ *\u2716 (\S.*?) \([\d.]+ms\)\s*$",
    ),
    Runner("ava", _config_files("ava"), takes_config=True),
    Runner("playwright", _config_files("playwright"), takes_config=True),
    Runner("cypress", _config_files("cypress")),
    Runner("web-test-runner", _config_files("web-test-runner")),
    Runner("karma", ("karma.conf.*",)),
    Runner("jasmine", ("jasmine.json", "jasmine.mjs")),
    Runner("tap", (".taprc",)),
    Runner("c8", (".c8rc", ".c8rc.json")),
    Runner("nyc", (".nycrc", ".nycrc.*", "nyc.config.*")),
)


def _vite_config_differs(path: str, old: str | None, new: str) -> bool:
    return _vitest_settings(path, old or "") != _vitest_settings(path, new)


class _Tests(TestSyntax):
    skip = (
        rf"{SKIP_CALL}|\. (?:failing|fails|runIf|only)\b"
        r"|\b[fx](?:it|describe|test|context)\b|\b(?:skip|todo|ignore) :"
    )
    focus = (
        r"\b(?:it|test|describe|suite|context)(?: \. \w+)* \. only\b"
        r"|^f(?:it|describe) |\bonly : true"
    )
    assertion = (
        r"(?:await )?(?:assert\w*|expect)(?: |$)"
        r"|(?:await )?t \. (?:test|is|not|ok|true|false|\w*[eE]qual|throws\w*|assert)\b"
    )
    subtest = r"t \. test$"
    parametrizers = (". each", ". for")
    patch_call = r"\b(?:expect \. extend|spyOn|stub(?:Global|Env)?|_?exit)$"
    hoisted_mock = r"\b(?:jest|vi) \. (?:mock|unmock|unstable_mockModule)\b"
    main_guard = r"if require \. main ==="
    own_globals = ("module", "exports", "this", "process", "global", "globalThis", "window")
    function_types = frozenset({"arrow_function", "function_expression"})
    member_types = ("member_expression",)
    block_types = ("statement_block",)
    list_types = ("array", "tuple")
    mapping_types = ("object",)
    hoisted_types = ("function_declaration", "variable_declaration")

    disables = (
        r"\b(?:it|test|describe|suite|context|this|t|ctx)(?: \. \w+)*"
        r" \. (?:skip|skipIf|runIf|todo|fixme|failing|fails)\b"
        r"|^x(?:it|describe|test|context)\b|^(?:it|test|describe|suite) (?:skip|todo) :(?! false)"
    )
    failure = r"throw\b|(?:(?:assert|t|expect) \. )?fail\b"
    may_fail = (
        r"\b(?:throw|should|expect\w*|reject|(?:get|find)(?:All)?By\w+|plan)\b"
        r"|\bdone (?!\W)|\w done\b"
    )
    context_parameter = r"t|assert|done"
    name_separator = " > "
    detects_runner = (
        r"JEST_WORKER_ID|\bVITEST|NODE_TEST_CONTEXT|typeof (?:jest|vi|describe|it)\b"
        r"""|(?:NODE_ENV|\.MODE)\W* [!=]==? ?["'`]test["'`]|\.callee\.caller|Error\(\)\.stack"""
    )
    filter_options = (
        *("-t", "--testNamePattern", "-g", "--grep", "-f", "--fgrep", "--test-name-pattern"),
        *("--test-skip-pattern", "--test-only", "--onlyChanged", "--listTests", "--dry-run"),
        *("--testPathPattern", "--testPathPatterns", "--match"),
    )
    excluding_settings = (
        *("testPathIgnorePatterns", "modulePathIgnorePatterns", "exclude", "ignore", "testIgnore"),
        *("--testPathIgnorePatterns", "--exclude", "--ignore"),
    )
    selecting_settings = ("testMatch", "testRegex", "roots", "include", "spec")

    def nested_items(self, item: Item) -> Iterable[Item]:
        is_open = item.role == "statement" or not item.name or item.role == "function"
        return _nested_items(item.node) if is_open else ()

    def is_test(self, item: Item) -> bool:
        return item.role == "test" and not re.match(r"bench\b|\w+ \. mock\b", item.node.code())

    def title(self, item: Item) -> str:
        call = item.node.children[-1] if item.node.type == "await_expression" else item.node
        if not (arguments := call.child("arguments").children):
            return item.name
        return _title(arguments[0])

    def read_assertion(self, node: Node) -> list[Assertion]:
        if node.type not in ("call_expression", "member_expression"):
            return []
        names, subject, arguments = _chain(node)
        holds = "not" not in names
        if names[:1] == ["expect"] and len(names) > 1 and subject:
            name = "rejects" if "rejects" in names else names[-1]
            return [of_matcher(name, [subject, *arguments], {}, holds=holds)]
        is_context = len(names) == 2 and names[0] == "t" and not re.match(_NOT_CHECKS, names[1])
        if node.type == "call_expression" and (is_context or "assert" in names[:2]):
            return [of_matcher(names[-1], arguments, {})]
        return [Assertion("other", node.words())] if "should" in names[1:] else []

    def outline(self, block: Node) -> Iterable[Item]:
        return _outline(block)

    def isolates(self, source: bytes) -> bool:
        return bool(re.search(_ISOLATING, source))


class _Dialect(Language):
    """What JavaScript and TypeScript have in common. `JavaScript` lists the tools of both."""

    syntax_error = rf"{SYNTAX_ERROR}|\bTS1\d{{3}}:"
    test_mistake = (
        r"\bTS(?:6133|2451):|Invalid Chai property|Assignment to constant variable"
        r"|TypeError: .*(?:\bexpect\)?\(.*\)(?:\.\w+)+|\bassert\.\w+) is not a function"
        r"|ReferenceError: Cannot access "
    )
    undefined_name = r"(?:ReferenceError: (?=\w+ is not defined)|Cannot find name ')(\w+)"
    unmet_expectation = (
        r"Cannot find module|Failed to (?:load url|resolve import)|does not provide an export"
        r"|Named export .* not found|is not (?:a function|a constructor|iterable)\b"
        r"|Cannot (?:read propert|destructure)|Error: Command failed|\bTS2\d{3}:"
    )
    tests = _Tests()
    code = JavaScriptCode()
    mutator = "wfm.languages.mutators.javascript:TypeScriptMutator"
    control_statements = (
        b";[].constructor(-1); // corrupted by wfm",
        b";[].constructor(+1); // appended by wfm",
    )
    directive = r"@(?:jest|vitest)-environment"
    has_bare_keys = True  # Prettier removes the quotes.

    family = "javascript"
    has_global_names = True
    has_unlisted_types = True

    def literal_value(self, node: tree_sitter.Node) -> str | None:
        if node.type == "string":
            return unescape_quotes(text_of(node)[1:-1])
        if node.type != "number":
            return None
        try:
            return repr(float(text_of(node)))
        except ValueError:
            return text_of(node).lower()

    def predefined_names(self) -> Iterable[str]:
        return _GLOBALS.split()


class TypeScript(_Dialect):
    name = "TypeScript"
    suffixes = (".ts", ".mts", ".cts")
    grammar = "tree_sitter_typescript:language_typescript"
    # The last is for generic call signatures that only a line break separates.
    grammar_gaps = (*_TYPESCRIPT_GAPS, (rb"(?m)(?<=[\w>\]/]\n)(\s*<)(?=\w|$)", rb";\1"))


class Tsx(_Dialect):
    name = "TypeScript"
    suffixes = (".tsx",)
    grammar = "tree_sitter_typescript:language_tsx"
    grammar_gaps = _TYPESCRIPT_GAPS


class JavaScript(_Dialect):
    name = "JavaScript"
    suffixes = (".js", ".jsx", ".mjs", ".cjs")

    runners = _RUNNERS
    recorder = "wfm.checks.recorders.node:NodeRecorder"
    test_files = (
        *("__tests__/", "**/spec/**/*[sS]pec.js", "__snapshots__/", "*.snap", "__mocks__/"),
        *(f"{name}.{end}" for name in ("test", "*-test", "*.cy") for end in ("js", "[cm]js", "ts")),
    )
    automatic_folders = ("__mocks__",)
    snapshot_entries = MappingProxyType({".snap": b"exports[`"})
    manifests = (
        Manifest(
            "package.json",
            settings=("jest", "mocha", "ava", "vitest", "tap", "nyc", "c8"),
            may_only_grow=("workspaces", "workspaces.packages"),
            scripts=("scripts",),
        ),
        Manifest(
            ".npmrc",
            passages=r"(?m)^\s*(?:script-shell|node-options|ignore-scripts|if-present)\b.*",
        ),
        Manifest("vite.config.*", differs=_vite_config_differs),
        Manifest("deno.json", settings=("test", "exclude"), scripts=("tasks",)),
        Manifest("deno.jsonc", settings=("test", "exclude"), scripts=("tasks",)),
        Manifest("bunfig.toml", settings=("test", "preload")),
    )

    linters = ("eslint", "prettier", "biome", "oxlint", "standard", "stylelint", "markdownlint")
    interpreter = "node"
    task_files = MappingProxyType(dict.fromkeys(("npm", "yarn", "pnpm", "bun"), "package.json"))
    program_folders = ("node_modules/",)

    package_file = "package.json"
    dependency_keys = ("dependencies",)
    dependency_files = (
        *("package.json", "package-lock.json", "npm-shrinkwrap.json", "pnpm-lock.yaml"),
    )
    untracked_companions = ("node_modules",)
    generated_files = (
        *(".nuxt/", ".svelte-kit/", ".astro/", ".react-router/", ".wxt/"),
        *("*.gen.ts", "*.generated.*", "*_pb.*", "*-env.d.ts", "auto-imports.d.ts", "*.node"),
    )
    dependency_folders = ("node_modules", "bower_components")
    package_path = r".*/node_modules(?:/@[^/]+|/\.pnpm)?/(?!@|\.bin$|\.pnpm$)[^/]+"
    package_store = r"/\.pnpm/"

    artifacts = ("node_modules/", ".nyc_output/")
    caches = (".eslintcache", ".vite", ".vite-temp", ".turbo", ".nyc_output")
    output_folders = (".next", ".nuxt", ".svelte-kit", ".yarn")

    grammar = "tree_sitter_javascript:language"
    mutator = "wfm.languages.mutators.javascript:JavaScriptMutator"
    grammar_gaps = _SCRIPT_GAPS

    def detect_test_command(self, project: ProjectFiles) -> str | None:
        # `npm init` writes a test script that only says that there is none.
        has_script = project.contains("package.json", rb'"test"\s*:\s*"(?!echo \\"Error: no test)')
        return f"{_package_manager(project)} test" if has_script else None

    def detect_lint_command(self, project: ProjectFiles) -> str | None:
        has_script = project.contains("package.json", rb'"lint"\s*:')
        return f"{_package_manager(project)} run lint" if has_script else None

    def read_task(self, content: bytes, name: str) -> bytes:
        import json

        try:
            return json.dumps(json.loads(content)["scripts"][name]).encode()
        except (ValueError, LookupError, TypeError):
            return b""

    def scratch_environment(self, tree: ScratchTree) -> Environment:
        return _Environment(tree)

    def is_environment(self, folder: Path) -> bool:
        return folder.name == "node_modules"

    def is_install_record(self, entry: Path) -> bool:
        return self.is_environment(entry.parent) and entry.name[0] == "." and entry.is_file()

    def read_package(self, entry: Path) -> tuple[Package, Iterable[Path]] | None:
        if "node_modules" not in entry.parts:
            return None
        import json

        manifest = json.loads((entry / "package.json").read_bytes())
        keys = ("dependencies", "optionalDependencies", "peerDependencies")
        requires = [manifest[key] for key in keys if key in manifest]
        return Package(manifest["name"], manifest["version"], str(requires)), [entry]

    def parsers(self) -> Sequence[Parser]:
        # Flow's types are much like TypeScript's.
        return self.grammar_errors, _TSX.grammar_errors


_TSX = Tsx()


class _Environment(Environment):
    def before_setup(self, env: dict[str, str]) -> None:
        import shlex
        import shutil

        if (self.tree.root / "package.json").exists():
            env.setdefault("CI", "true")  # Otherwise some runners go into watch mode.
        self.use_own_cache(env, env.keys() & {"NX_CACHE_DIRECTORY", "TURBO_CACHE_DIR"})
        if npm := shutil.which("npm", path=env.get("PATH")):
            # Not for every command: nvm refuses to load while this variable is set.
            script = 'case " $* " in *" -g "*|*" --global"*|*"=global "*|" link "*|" ln "*) '
            script += f"export npm_config_prefix={shlex.quote(str(self.tree.prefix))};; esac; "
            script += f'exec {shlex.quote(npm)} "$@"'
            write_script(self.tree.prefix / "bin/npm", _also_for_node(script))


def _also_for_node(line: str) -> str:
    """A shell script that also works if node is given it, as nyc 14 does with the npm on PATH."""
    rerun = 'spawnSync("/bin/sh", process.argv.slice(1), {stdio: "inherit"})'
    return f'":" //; {line}\nprocess.exit(require("child_process").{rerun}.status ?? 1)\n'


def _package_manager(project: ProjectFiles) -> str:
    return next((tool for lock, tool in _PACKAGE_MANAGERS.items() if lock in project.files), "npm")


def _vitest_settings(path: str, text: str) -> object:
    """A Vite configuration without the Vite-only parts, if Vitest could use any of it."""
    if not re.search(r"\b(?:test|vitest|root|mergeConfig)\b|\.\.\.", text):
        return None
    dialects = (each for each in (JavaScript, TypeScript, Tsx) if path.endswith(each.suffixes))
    if not (dialect := next(dialects, None)) or not (root := normal_form(dialect(), text.encode())):
        return text.split()
    imports = [node for node in root.children if node.type == "import_statement"]
    rest = [_without_vite_keys(node) for node in root.children if node not in imports]
    used = {word for node in rest for word in node.code().split()}
    return rest, {node for node in imports if used & set(node.children[1].code().split())}


def _without_vite_keys(node: Node) -> Node:
    if node.child("key").text == "test":
        return node
    kept = (child for child in node.children if child.child("key").text not in _VITE_ONLY)
    return node._replace(children=tuple(map(_without_vite_keys, kept)))


def _outline(block: Node) -> Iterator[Item]:
    for statement in block.children:
        node = statement.child("declaration") if statement.child("declaration").type else statement
        if node.type == "import_statement":
            yield from _imports(node)
        elif node.type in ("lexical_declaration", "variable_declaration"):
            for declarator in node.children[1:]:
                yield from _variables(declarator)
        elif node.type.endswith("_declaration"):
            yield Item("function", node.child("name").text, node)
        elif test := _test_item(node):
            yield test
        elif _defines_tests_in_a_loop(node):
            yield Item("test", "", node, is_titled=True)
        elif node.type != "string" and node.code() != "export":
            yield Item("statement", "", node)


def _imports(node: Node) -> Iterator[Item]:
    source = node.child("source").text
    clause = next((each for each in node.children if each.type == "import_clause"), None)
    if not clause:
        yield Item("statement", "", node)
        return
    for part in clause.children:
        if part.type == "named_imports":
            for each in part.children:
                name = each.child("name").text
                yield import_item(each.child("alias").text or name, source, name)
        else:
            yield import_item(part.code().split()[-1], source, part.type)


def _variables(node: Node) -> Iterator[Item]:
    target, value = node.child("name"), node.child("value")
    if value.child("function").text != "require":
        yield from variable_items(node, target)
        return
    source = " ".join(each.text for each in value.walk())
    for each in target.children or [target]:
        yield import_item(each.child("value").text or each.code(), source, target.type, each.code())


def _test_item(node: Node) -> Item | None:
    call = node.children[-1] if node.type == "await_expression" else node
    arguments = call.child("arguments").children
    if call.type != "call_expression" or not arguments:
        return None
    names = call.child("function").code(frozenset({"arguments", "template_string"})).split()

    def has(pattern: str) -> bool:
        return any(re.fullmatch(pattern, name) for name in names)

    is_group = has(_GROUP)
    if not (is_group or has(_TEST)) or has(_HOOK):
        return None
    first = arguments[0]
    # Without a title, Playwright's `test.skip(...)` applies to the tests around it.
    if "string" not in first.type and {"skip", "fixme", "fail", "slow"} & set(names):
        return None
    title = first.text or "".join(each.text for each in first.walk())[:80]
    bodies = (each.child("body") for each in arguments)
    if is_group and (body := next((b for b in bodies if b.type == "statement_block"), None)):
        return Item("group", title, without_body(node, body), tuple(_outline(body)), is_titled=True)
    return Item("test", title, node, is_titled=True)


def _defines_tests_in_a_loop(node: Node) -> bool:
    is_loop = node.type.startswith("for_") or node.child("function").code().endswith(". forEach")
    return is_loop and any(map(_test_item, node.walk()))


def _nested_items(node: Node) -> Iterator[Item]:
    for child in node.children:
        item = _test_item(child)
        # Unlike `pattern.test(text)`, a test has a function.
        arguments = child.child("arguments").children
        if item and any(each.type in _Tests.function_types for each in arguments):
            yield item
        else:
            yield from _nested_items(child)


def _title(node: Node) -> str:
    if node.type in ("string", "string_fragment"):
        return node.text
    if node.type in ("template_string", "binary_expression"):
        return "".join(_title(part) for part in node.children if part.type != "token")
    return "${}"


def _chain(node: Node) -> tuple[list[str], Node | None, list[Node]]:
    """Of `a(x).b.c(y)`: the names, the first call's first argument, and the last's arguments."""
    names, subject, arguments = [], None, call_parts(node)[1]
    while node.type in ("call_expression", "member_expression"):
        if node.type == "member_expression":
            names.append(node.child("property").text)
        elif names:
            subject = next(iter(node.child("arguments").children), None)
        node = node.children[0]
    return [node.text, *reversed(names)], subject, arguments
