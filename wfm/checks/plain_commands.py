"""Tells a plain test command: one that runs the project's tests once, and does nothing else.

The text comes from prose or from a CI recipe, and wfm will run it. So every word must be a known
one, which rules out placeholders, shell syntax, single tests, watching and updating snapshots.
"""

import re
from collections.abc import Callable
from typing import NamedTuple

from wfm import readers
from wfm.checks.project_files import ReadableFiles
from wfm.checks.stated_commands import DENO_FILES, TOX_FILES
from wfm.checks.test_files import is_test
from wfm.languages import LANGUAGES

_MAX_TASKS = 20
_NAME = r"\w[\w.-]*"
_VARIABLES = (
    r"(?:(?:CI|PYTHONPATH|DJANGO_SETTINGS_MODULE|NODE_ENV|RUST_BACKTRACE|CGO_ENABLED)"
    rf"=(?:\.|{_NAME}) )*"
)
_UV_OPTION = rf"--(?:frozen|locked|dev|all-extras|all-groups|(?:extra|group)[ =]{_NAME})"
_LAUNCHER = rf"(?:uv run(?: {_UV_OPTION})*|(?:poetry|pdm|pipenv) run|bundle exec) "
_PYTHON = r"python3?"
_TASK = r"(?P<task>tests?(?:[:_-](?:all|ci|run|unit))?|check)"
_VERBOSITY = r"-v+|-q+|--verbose|--quiet"
# These may need a plugin or a C compiler that is not installed, and choose no tests.
_DROPPED = re.compile(
    r" (?:-n ?(?:auto|logical|\d+)|-race|--no-sync|--cov(?:-\w+)*(?:=\S+)?|--coverage"
    r"|-cover(?:profile|mode|pkg)[ =]\S+|--(?:junit-?xml|durations|color)[ =]\S+)(?= |$)"
)
_COVERAGE_RUN = re.compile(r"\b(?:python3? -m )?coverage run -m ")
_DOES_MORE_THAN_TEST = re.compile(
    r"(?<![\w-])(?:(?:--)?watch(?:All|exec)?|nodemon|ptw)\b(?![= ]false)|no test specified"
    r"|\b(?:pip3?|npm|pnpm|yarn|brew|apt(?:-get)?|cargo|go) (?:install|ci)\b|\bsudo\b"
)
# A runner, or a task named `test`: as a prerequisite, or after the program that runs it.
_NAMES_TESTS = re.compile(
    r"\b(?:(?:py|unit|vi|nex|c)test|jest|mocha)\b|(?m:^[\w-]+:.*\btests?\b)"
    r"|\b(?:go|cargo|make|MAKE\)|just|npm|pnpm|yarn|bun|deno|run|task) (?:--)?tests?\b"
)
_TOOL_IN_A_TASK = re.compile(r"(?m)^\s+[@-]*(uvx?|poetry|pdm|hatch|docker|cargo|go|pnpm|yarn|bun) ")


class PlainCommand(NamedTuple):
    command: str
    programs: list[str]
    """The programs that must be installed for it."""


class _Form(NamedTuple):
    """One way to run tests. All but `needs` are regular expressions."""

    start: str
    options: str = _VERBOSITY
    needs: tuple[str, ...] = ()
    """The project must have one of these files."""
    takes_folder: bool = False
    is_dependency: bool = False
    """Whether package.json must name the last word of `start`, which npx would else download."""


_FORMS = (
    _Form(
        rf"(?:{_PYTHON} -m )?pytest",
        rf"{_VERBOSITY}|-r\w+|--tb=\w+|--strict-\w+|--doctest-modules",
        takes_folder=True,
    ),
    _Form(rf"{_PYTHON} -m unittest(?: discover)?", rf"{_VERBOSITY}|-b|-s", takes_folder=True),
    _Form(rf"{_PYTHON} manage\.py test", r"--parallel|--no-?input", ("manage.py",)),
    _Form(r"tox(?: run)? -e ?py3?", needs=TOX_FILES),
    _Form(rf"nox (?:-s|-e|--session) {_TASK}", needs=("noxfile.py",)),
    _Form(r"hatch test", needs=("pyproject.toml",)),
    _Form(
        r"cargo (?:test|nextest run)",
        rf"{_VERBOSITY}|--(?:workspace|all|all-features|all-targets|locked|no-fail-fast)",
        ("Cargo.toml",),
    ),
    _Form(r"go test(?=.* \./\.\.\.)", r"-v|-count[ =]1|-timeout[ =]\w+|\./\.\.\.", ("go.mod",)),
    _Form(
        rf"(?:npm(?= test\b(?![:_-]))|(?:npm|bun) run|(?:pnpm|yarn)(?: run)?) {_TASK}", "--silent"
    ),
    _Form(r"(?:npx|pnpm(?: exec)?|yarn) (?:jest|mocha|vitest(?= run))", "run", is_dependency=True),
    _Form(r"node --test", needs=("package.json",)),
    _Form(r"bun test", needs=("bun.lock", "bun.lockb")),
    _Form(r"deno test", r"-A|--allow-\w+|--parallel|--doc", DENO_FILES),
    _Form(rf"(?:make|just|deno task) {_TASK}", options="(?!)"),
    _Form(r"(?P<script>(?:\./)?(?:scripts?|bin)/test(?:\.sh)?|\./(?:run[_-]?)?tests?\.sh)", "(?!)"),
    _Form(r"(?:mvn|(?P<script>\./mvnw))(?: -[Bq])* test", "-[Bq]", ("pom.xml",)),
    _Form(r"(?:gradle|(?P<script>\./gradlew)) test", needs=("build.gradle", "build.gradle.kts")),
    _Form(r"rspec|rake (?:test|spec)|(?P<script>bin/rails) test", needs=("Gemfile",)),
    _Form(r"mix test", needs=("mix.exs",)),
    _Form(r"swift test", needs=("Package.swift",)),
)


def plain_test_command(
    text: str, project: ReadableFiles, is_installed: Callable[[str], bool]
) -> PlainCommand | None:
    """`text` as wfm would run it, if it is a plain test command of this project's."""
    command = _COVERAGE_RUN.sub("python -m ", _DROPPED.sub("", " ".join(text[:300].split())))
    if not (parts := re.fullmatch(rf"({_VARIABLES})({_LAUNCHER})?(.+)", command)):
        return None
    variables, launcher, call = parts.groups("")
    if not launcher and call.startswith("python ") and not is_installed("python"):
        call = call.replace("python", "python3", 1)
    for form in _FORMS:
        pattern = rf"(?P<start>{form.start})(?: (?:{form.options}))*"
        folder = rf"(?: (?:\./)?(?P<folder>{_NAME}|\.)/?(?: (?:{form.options}))*)?"
        match = re.fullmatch(pattern + folder * form.takes_folder, call)
        if match and (tools := _tools_for(form, match, project)) is not None:
            first = (launcher or call).split()[0]
            programs = tools if "/" in first else [first, *tools]
            return PlainCommand(variables + launcher + call, programs)
    return None


def _tools_for(form: _Form, match: re.Match[str], project: ReadableFiles) -> list[str] | None:
    """The further programs that the command needs, or `None` if it does not fit the project."""
    found, words = match.groupdict(""), match["start"].split()
    if form.needs and not any(path in project.files for path in form.needs):
        return None
    if form.takes_folder and not _holds_the_python_tests(found["folder"], project):
        return None
    if form.is_dependency and f'"{words[-1]}"' not in project.text("package.json"):
        return None
    if words[0] == "tox" and not _tox_runs_tests(project):
        return None
    body = ""
    if script := found.get("script", "").removeprefix("./"):
        if not project.is_executable(script):
            return None
        body = project.text(script) if "test" in script else ""
    if task := found.get("task"):
        body = _task(words[0], task, project)
        if not body or (task == "check" and not _NAMES_TESTS.search(body)):
            return None
    if _DOES_MORE_THAN_TEST.search(re.sub(r"(?m)^\s*#.*", "", body)):
        return None
    return ["cargo-nextest"] if "nextest" in words else _TOOL_IN_A_TASK.findall(body)


def _holds_the_python_tests(folder: str, project: ReadableFiles) -> bool:
    tests = [path for path in project.files if path.endswith(".py") and is_test(path)]
    inside = sum(folder in ("", ".") or path.startswith(f"{folder}/") for path in tests)
    return 2 * inside > len(tests)


def _tox_runs_tests(project: ReadableFiles) -> bool:
    """Whether tox's default environment runs tests, with no plugin to provide its `runner`."""
    section = r"(?ms)^\[(?:testenv|(?:tool\.tox\.)?env_run_base)\][^\n]*$(.*?)(?=^\[[\w.:]|\Z)"
    settings = "".join(
        body for path in TOX_FILES for body in re.findall(section, project.text(path))
    )
    settings = re.sub(r"(?m)^[ \t]+[\w,!{}.-]+: .*", "", settings)  # For other environments only.
    commands = re.search(r"(?m)^commands[ \t]*[=:](?:.*\n(?![a-z]))*.*", settings)
    return bool(commands and "test" in commands[0]) and "\nrunner" not in settings


def _task(program: str, name: str, project: ReadableFiles) -> str:
    """A task, with those that it needs first. Empty if there is none that takes no arguments."""
    if program == "nox":
        return name if re.search(rf"(?m)^def {name}\(", project.text("noxfile.py")) else ""
    if program == "deno":
        try:
            return str(readers.parse_jsonc("".join(map(project.text, DENO_FILES)))["tasks"][name])
        except (ValueError, LookupError, TypeError, RecursionError):
            return ""
    definition = _read_task(program, name, project)
    if program not in ("make", "just"):
        return definition
    parameters = _header(definition)[0].split()[1:]
    if program == "just" and not all("=" in each or each[0] == "*" for each in parameters):
        return ""
    definitions, waiting = {name: definition}, _header(definition)[1].split()
    while waiting and len(definitions) < _MAX_TASKS:
        if (needed := waiting.pop()) not in definitions:
            definitions[needed] = _read_task(program, needed, project)
            waiting += _header(definitions[needed])[1].split()
    return "\n".join(definitions.values()).strip()


def _read_task(program: str, name: str, project: ReadableFiles) -> str:
    return b"".join(
        language.read_task(project.text(path).encode(errors="replace"), name)
        for language in LANGUAGES
        if (path := language.task_files.get(program))
    ).decode(errors="replace")


def _header(recipe: str) -> tuple[str, str]:
    """The parts of a recipe's first line: its name with its parameters, and its prerequisites."""
    line = re.sub(r"""'[^']*'|"[^"]*"|\([^()]*\)|#.*""", "", recipe.partition("\n")[0])
    name, _, prerequisites = line.partition(":")
    return name, prerequisites
