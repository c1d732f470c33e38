"""The linters, fixers and formatters that wfm knows, and how to tell that a project uses one."""

import functools
import json
import re
import shlex
import shutil
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from wfm import command_words, readers, yamlfile
from wfm.errors import InputError

PRE_COMMIT = "pre-commit"
PRE_COMMIT_CONFIG = ".pre-commit-config.yaml"

_PYTHON = (".py", ".pyi")
_SCRIPTS = (".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx", ".mts", ".cts", ".json", ".css")
_C_SOURCES = (".c", ".cc", ".cpp", ".cxx")
_TASK_FILES = ("Makefile", "justfile", "tox.ini", ".github/workflows/*.y*ml", ".gitlab-ci.yml")
_CHECK_OPTIONS = ("--check", "--check-only", "--diff", "--color", "--quiet", "-q", "--verbose")
_REQUIREMENT = re.compile(r"\S+$|\S+ +[<>=!~]")
_LAUNCHER = re.compile(
    r"^[\s@-]*(?:run: *|commands *= *)?"
    r"(?:(?:npx|yarn|pnpm(?: exec)?|uvx|(?:uv|poetry|pdm|hatch) run|python3? -m) +)?"
)


@dataclass(frozen=True)
class Tool:
    name: str
    program: str
    """The words that start it, such as `ruff check`."""
    settings: Mapping[str, str] = field(default_factory=dict)
    """Globs of the files that configure it, each with a pattern that the file must contain."""
    report_options: str | None = None
    """The options with which it prints a report that carries fixes."""
    reports_with: str = ""
    """A pattern in its settings, if only some versions take `report_options`."""
    fix_options: str | None = None
    """The options with which it rewrites files."""
    target: str = ""
    """The arguments that stand for the whole project."""
    takes: Sequence[str] = ()
    """The suffixes of the files that it must be given by name, if it searches no folder."""
    formats: Sequence[str] = ()
    """For a formatter, the suffixes of its files."""
    format_files: str | None = None
    """The command that formats the files named after it, if that is not the fixer's."""
    mode_options: Sequence[str] = ()
    """Options that a project may pass and wfm must not. One that ends in `=` has a value."""
    hooks: Sequence[str] = ()
    """The ids of the pre-commit hooks that run it."""
    standard_with: str | None = None
    """A file whose projects nearly all use the tool, without saying so."""
    problem_codes: Sequence[int] = ()
    """The exit codes with which it says that it has run, and has changed or found something."""
    summary: str = ""
    """A pattern in the output of a complete run, if a failure has the same exit code."""
    executable: str | None = None
    """What must be installed, if that is not the first word of `program`."""

    @property
    def only_formats(self) -> bool:
        return bool(self.formats) and (self.format_files or self.program).startswith(self.program)

    @property
    def scan(self) -> str | None:
        """Its `--scan` command."""
        return ConfiguredTool(self, self.program).scan

    @property
    def fixer(self) -> str | None:
        """Its `--fixer` command."""
        return ConfiguredTool(self, self.program).fixer


# In the order in which they run: linters, then other fixers, then formatters.
TOOLS = (
    Tool(
        "ruff",
        "ruff check",
        {"ruff.toml": "", ".ruff.toml": "", "pyproject.toml": r"\[tool\.ruff"},
        report_options="--no-fix --output-format json",
        fix_options="--fix",
        mode_options=(
            "--fix",
            "--no-fix",
            "--fix-only",
            "--show-fixes",
            "--exit-non-zero-on-fix",
            "--output-format=",
        ),
        hooks=("ruff", "ruff-check"),
        problem_codes=(1,),
    ),
    Tool(
        "eslint",
        "eslint",
        {"eslint.config.*": "", ".eslintrc*": "", "package.json": r'"eslintConfig"'},
        report_options="--format json",
        fix_options="--fix",
        target=".",
        mode_options=("--fix", "--cache", "--format=", "-f=", "--max-warnings="),
        hooks=("eslint",),
        problem_codes=(1,),
    ),
    Tool(
        "clippy",
        "cargo clippy",
        {"Cargo.toml": ""},
        report_options="--message-format json",
        fix_options="--fix --allow-dirty",
        mode_options=("--fix", "--allow-dirty", "--allow-staged", "--message-format="),
        hooks=("clippy", "cargo-clippy"),
        executable="cargo-clippy",
    ),
    Tool(
        "golangci-lint",
        "golangci-lint run",
        {".golangci.*": ""},
        report_options="--fix=false --max-issues-per-linter 0 --max-same-issues 0 "
        "--output.text.path stderr --output.json.path stdout",
        reports_with=r"""(?m)^\W*version\W+2\b""",
        fix_options="--fix",
        mode_options=("--fix",),
        hooks=("golangci-lint", "golangci-lint-full"),
        problem_codes=(1,),
    ),
    Tool("go-fix", "go fix", fix_options="", target="./...", mode_options=("-diff",)),
    Tool(
        "clang-tidy",
        "clang-tidy",
        {".clang-tidy": ""},
        fix_options="--quiet --fix",
        takes=_C_SOURCES,
        mode_options=("--fix", "-fix"),
        hooks=("clang-tidy",),
    ),
    Tool(
        "ast-grep",
        "ast-grep scan",
        {"sgconfig.y*ml": ""},
        fix_options="--update-all",
        mode_options=("--update-all", "-U", "--interactive", "-i", "--format="),
        hooks=("ast-grep",),
        problem_codes=(1,),
    ),
    Tool(
        "pyupgrade",
        "pyupgrade",
        fix_options="",
        takes=(".py",),
        hooks=("pyupgrade",),
        problem_codes=(1,),
    ),
    Tool(
        "codespell",
        "codespell",
        {".codespellrc": "", "pyproject.toml": r"\[tool\.codespell", "setup.cfg": r"\[codespell]"},
        fix_options="--write-changes",
        mode_options=("--write-changes", "-w"),
        hooks=("codespell",),
        problem_codes=(65,),
    ),
    Tool(
        "isort",
        "isort",
        {
            ".isort.cfg": "",
            "pyproject.toml": r"\[tool\.isort",
            **dict.fromkeys(("setup.cfg", "tox.ini"), r"\[(?:tool:)?isort]"),
        },
        fix_options="",
        target=".",
        mode_options=("-c", "--df"),
        hooks=("isort",),
    ),
    Tool(
        "biome",
        "biome check",
        {"biome.json": "", "biome.jsonc": ""},
        fix_options="--write",
        formats=_SCRIPTS,
        format_files="biome format --write --no-errors-on-unmatched",
        mode_options=("--write", "--fix", "--reporter="),
        hooks=("biome-check", "biome-ci"),
        problem_codes=(1,),
        summary=r"Checked \d+ file",
    ),
    Tool(
        "black",
        "black",
        {"pyproject.toml": r"\[tool\.black"},
        fix_options="",
        target=".",
        formats=_PYTHON,
        hooks=("black", "black-jupyter"),
    ),
    Tool(
        "ruff-format",
        "ruff format",
        {
            **dict.fromkeys(("ruff.toml", ".ruff.toml"), r"(?m)^\[format]"),
            "pyproject.toml": r"\[tool\.ruff\.format",
        },
        fix_options="",
        formats=_PYTHON,
        format_files="ruff format --force-exclude",
        hooks=("ruff-format",),
    ),
    Tool(
        "prettier",
        "prettier",
        {".prettierrc*": "", "prettier.config.*": "", "package.json": r'"prettier"\s*:\s*[{"]'},
        fix_options="--write",
        target=".",
        formats=(*_SCRIPTS, ".scss", ".less", ".vue", ".html", ".md", ".yaml", ".yml"),
        mode_options=("--write", "-w", "-c", "--list-different", "-l", "--cache"),
        hooks=("prettier",),
    ),
    Tool(
        "golangci-lint-fmt",
        "golangci-lint fmt",
        {".golangci.*": r"(?m)^\W*formatters\b"},
        fix_options="",
        formats=(".go",),
    ),
    Tool(
        "gofmt",
        "gofmt",
        {"go.mod": ""},
        fix_options="-w",
        target=".",
        formats=(".go",),
        mode_options=("-w", "-l", "-d"),
        hooks=("go-fmt", "gofmt"),
    ),
    Tool(
        "rustfmt",
        "cargo fmt",
        {"rustfmt.toml": "", ".rustfmt.toml": ""},
        fix_options="",
        formats=(".rs",),
        format_files="cargo fmt --",
        hooks=("fmt", "cargo-fmt", "rustfmt"),
        standard_with="Cargo.toml",
        executable="cargo-fmt",
    ),
    Tool(
        "clang-format",
        "clang-format",
        {".clang-format": "", "_clang-format": ""},
        fix_options="-i",
        takes=(*_C_SOURCES, ".h", ".hpp"),
        formats=(*_C_SOURCES, ".h", ".hpp"),
        mode_options=("-i", "--dry-run", "-n", "--Werror", "-Werror"),
        hooks=("clang-format",),
    ),
    Tool(
        PRE_COMMIT,
        "pre-commit run",
        {PRE_COMMIT_CONFIG: ""},
        fix_options="--all-files",
        mode_options=("--all-files", "-a", "--show-diff-on-failure", "--color="),
        problem_codes=(1,),
        summary=r"(?m)^- hook id: ",
    ),
)


class Hook(NamedTuple):
    id: str
    arguments: str
    selects_files: bool
    """Whether pre-commit's settings limit the files that it gets."""


@dataclass(frozen=True)
class ConfiguredTool:
    """A tool as one project runs it."""

    tool: Tool
    program: str
    source: str = ""
    """The file that shows that the project uses it."""
    arguments: Sequence[str] = ()
    """Those with which the project's scripts run it."""
    paths: Sequence[str] = ()
    """The arguments that name files or folders."""
    hook: Hook | None = None
    """The pre-commit hook that runs it."""
    is_assumed: bool = False
    """Whether only the project's language suggests it."""

    @property
    def name(self) -> str:
        return self.tool.name

    @property
    def scan(self) -> str | None:
        return self._command(self.tool.report_options)

    @property
    def fixer(self) -> str | None:
        return self._command(self.tool.fix_options)

    def format_command(self, paths: Collection[str]) -> str | None:
        """The command that formats those of `paths` that are its kind, if there are any."""
        if not (own := [f"./{path}" for path in paths if path.endswith(tuple(self.tool.formats))]):
            return None
        if self.tool.format_files:
            start = [self.program.split()[0], *self.tool.format_files.split()[1:]]
        else:
            options = [word for word in self.arguments if word not in self.paths]
            start = [*self.program.split(), *(self.tool.fix_options or "").split(), *options]
        return shlex.join([*start, *own])

    def is_installed(self, root: Path, env: Mapping[str, str]) -> bool:
        executable = self.tool.executable or self.program.split()[0]
        named = root / executable if "/" in executable else executable
        return shutil.which(named, path=env.get("PATH")) is not None

    def _command(self, options: str | None) -> str | None:
        if options is None:
            return None
        parts = self.program, options, shlex.join(self.arguments)
        command = " ".join(filter(None, [*parts, "" if self.paths else self.tool.target]))
        if self.paths or not self.tool.takes:
            return command
        globs = shlex.join(f"*{suffix}" for suffix in self.tool.takes)
        return f"git ls-files -z {globs} | xargs -0 {command}"


def configured(root: Path, files: Collection[str]) -> list[ConfiguredTool]:
    """The tools of the project at `root`, whose tracked files are `files`. Nothing is run."""
    project = _Project(root, files)
    return [found for tool in TOOLS if (found := project.use_of(tool))]


def named(name: str) -> Tool | None:
    """The tool that a report calls `name`."""
    return next((tool for tool in TOOLS if tool.name == name.lower()), None)


def run_by(command: str) -> Tool | None:
    """The tool that a shell command runs, if wfm knows exactly one of its programs."""
    words = [PurePosixPath(word).name for word in command_words.words(command)]
    line = f" {' '.join(words)} "
    found = [tool for tool in TOOLS if f" {tool.program} " in line]
    if any(tool.name == PRE_COMMIT for tool in found):  # Its arguments name hooks.
        return named(PRE_COMMIT)
    found = found or [tool for tool in TOOLS if tool.name in words]
    return found[0] if len(found) == 1 else None


def skipping_hooks(command: str, ids: Sequence[str]) -> str:
    """A pre-commit command that also skips these hooks."""
    if not ids:
        return command
    listed = shlex.quote(",".join(ids))
    if "SKIP=" in command:
        return command.replace("SKIP=", f"SKIP={listed},", 1)
    if re.search(r"[;&|(\n]", command):
        return f"export SKIP={listed},$SKIP; {command}"
    return f"SKIP={listed},$SKIP {command}"


class _Project:
    def __init__(self, root: Path, files: Collection[str]) -> None:
        self._root, self._files = root, files
        self._near_root = sorted(p for p in files if "/" not in p or p.startswith(".github/"))

    def use_of(self, tool: Tool) -> ConfiguredTool | None:
        hook = next((each for each in self._hooks if each.id in tool.hooks), None)
        calls = [*self._calls(tool), *([(PRE_COMMIT_CONFIG, hook.arguments)] if hook else [])]
        sources = [*self._settings(tool), *(path for path, _ in calls)]
        if not (sources or tool.standard_with in self._files):
            return None
        if tool.reports_with and not any(
            re.search(tool.reports_with, self._read(p)) for p in sources
        ):
            tool = replace(tool, report_options=None)
        program = tool.program
        if (self._root / (local := "node_modules/.bin/") / program.split()[0]).is_file():
            program = local + program
        usable = (found for _, text in calls if (found := _arguments(tool, text)) is not None)
        arguments = next(usable, [])
        paths = [word for n, word in enumerate(arguments) if self._is_path(word, arguments[:n])]
        source = sources[0] if sources else tool.standard_with or ""
        return ConfiguredTool(tool, program, source, arguments, paths, hook, not sources)

    def _settings(self, tool: Tool) -> Iterator[str]:
        for glob, pattern in tool.settings.items():
            yield from (path for path in self._named(glob) if re.search(pattern, self._read(path)))

    def _calls(self, tool: Tool) -> Iterator[tuple[str, str]]:
        """Each file whose commands run the tool, with the text of the arguments."""
        for path, command in self._commands:
            if f"{command} ".startswith(f"{tool.program} "):
                yield path, command.removeprefix(tool.program)

    def _is_path(self, word: str, before: Sequence[str]) -> bool:
        if word.startswith("-") or (before and re.search("^-.*(?:config|ignore|^-c$)", before[-1])):
            return False
        return "*" in word or word.endswith("...") or (self._root / word).exists()

    @functools.cached_property
    def _commands(self) -> list[tuple[str, str]]:
        """The simple commands in the project's scripts, each with its file."""
        lines = [("package.json", script) for script in self._package_scripts()]
        for path in (path for glob in _TASK_FILES for path in self._named(glob)):
            text = self._read(path).replace("\\\n", " ")
            # An unindented line is a target, a variable or a key.
            lines += [(path, line) for line in re.findall(r"(?m)^(?:[ \t]|commands\b).*", text)]
        commands = [
            (path, _LAUNCHER.sub("", part).strip())
            for path, line in lines
            if not re.search(r"\bcd ", line)
            for part in re.split(r"&&|\|\||;| #", line)
        ]
        # In tox's and CI's files, a name alone or with a version is a dependency.
        return [
            (path, command)
            for path, command in commands
            if not (path.endswith((".ini", "ml")) and _REQUIREMENT.match(command))
        ]

    def _package_scripts(self) -> list[str]:
        try:
            scripts = json.loads(self._read("package.json"))["scripts"].values()
        except (ValueError, LookupError, TypeError, AttributeError):
            return []
        return [script for script in scripts if isinstance(script, str)]

    @functools.cached_property
    def _hooks(self) -> list[Hook]:
        """pre-commit's hooks. If its settings are malformed, it is left to say so."""
        try:
            settings = yamlfile.load(self._read(PRE_COMMIT_CONFIG), PRE_COMMIT_CONFIG).value
            return [
                Hook(
                    hook["id"],
                    shlex.join(map(str, hook.get("args", ()))),
                    not {"files", "exclude"}.isdisjoint([*hook, *settings]),
                )
                for repo in settings["repos"]
                for hook in repo["hooks"]
                if {"commit", "pre-commit"} & {*hook.get("stages", ["commit"])}
            ]
        except (InputError, LookupError, TypeError, AttributeError):
            return []

    def _named(self, glob: str) -> list[str]:
        return [path for path in self._near_root if fnmatchcase(path, glob)]

    def _read(self, path: str) -> str:
        file = self._root / path
        if path not in self._files or not readers.is_readable(file):
            return ""
        return readers.decode(readers.read_file_prefix(file, readers.MAX_BYTES))


def _arguments(tool: Tool, text: str) -> list[str] | None:
    """A project's arguments, less those that choose between checking and fixing.

    `None` if only the project's own shell or task runner could expand them.
    """
    text = text.replace("{posargs}", "")
    if re.search(r"[$`<>|{*~]", re.sub(r"""'[^']*'|"[^"$`]*\"""", "", text)):
        return None
    try:
        words = iter(shlex.split(text))
    except ValueError:
        return None
    unwanted, kept = (*tool.mode_options, *_CHECK_OPTIONS), []
    for word in words:
        name, has_value, _ = word.partition("=")
        if f"{name}=" in unwanted:
            if not has_value:
                next(words, None)
        elif word not in unwanted:
            kept.append(word)
    return kept[:-1] if kept[-1:] == ["--"] else kept
