"""Whether a project's commands can start, and what evidence its tests can give.

Nothing that the repository names or holds is run: a person may only be looking at a branch.
"""

import os
import re
import shlex
import shutil
import sys
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from importlib.machinery import PathFinder
from pathlib import Path

from wfm import languages
from wfm.agents.policy.shell_parser import is_python, split
from wfm.checks import test_files
from wfm.checks.detect import detect_test_command
from wfm.checks.programs import checkout_environment, missing_program, stops_at_a_failure
from wfm.checks.project_files import WorkTreeFiles
from wfm.checks.recorders import recorder_of
from wfm.config import Config
from wfm.errors import InputError
from wfm.git.repo import Repo
from wfm.languages.base import Language
from wfm.languages.python_env import Interpreter
from wfm.memory.staleness.commands import Shell, may_have_task, task_runners
from wfm.paths import CONFIG_PATH

# After one of these, a name may mean something else than it does here.
_CHANGES_THE_SHELL = re.compile(r"cd|pushd|\.|source|eval|export|alias|function|case|\{|PATH=.*")


@dataclass(frozen=True)
class CommandStatus:
    name: str
    command: str
    source: str
    """The settings file, or where the command was detected."""
    problem: str | None = None
    """Why a configured command is certain to fail."""
    warning: str | None = None
    """What is missing now, but may be installed first or not be needed."""


@dataclass(frozen=True)
class LanguageEvidence:
    language: str
    files: int
    evidence: str
    """The best level that a change to such a file can get."""
    reason: str | None = None


@dataclass(frozen=True)
class Readiness:
    commands: list[CommandStatus]
    evidence: list[LanguageEvidence]
    """For each language of the project's code, the most used first."""
    problem: str | None = None
    """Why the settings cannot be read."""

    @property
    def is_broken(self) -> bool:
        return bool(self.problem) or any(command.problem for command in self.commands)


def assess(checkout: Repo) -> Readiness:
    try:
        config = Config.for_repo(checkout)
    except InputError as error:
        return Readiness([], [], error.describe())
    files = set(checkout.files())
    commands = _command_statuses(checkout, files, config.commands.model_dump(exclude_none=True))
    has_tests = any(each.name == "test" and not each.problem for each in commands)
    return Readiness(commands, _possible_evidence(files, has_tests))


def _command_statuses(
    checkout: Repo, files: Collection[str], configured: dict[str, str]
) -> list[CommandStatus]:
    """The configured commands, and the test command that wfm would detect in place of none."""
    commands = {name: (command, CONFIG_PATH) for name, command in configured.items()}
    if "test" not in commands and (found := detect_test_command(checkout, files)).command:
        commands = {"test": (found.command, found.source), **commands}
    statuses = []
    for name, (command, source) in commands.items():
        step, missing = next(_missing_parts(checkout, files, command), (0, None))
        follows_setup = name != "setup" and "setup" in configured
        is_certain = step == 0 and stops_at_a_failure(command) and not follows_setup
        verdict = (missing, None) if is_certain and name in configured else (None, missing)
        statuses.append(CommandStatus(name, command, source, *verdict))
    return statuses


def _possible_evidence(files: Collection[str], has_tests: bool) -> list[LanguageEvidence]:
    counts, by_name = Counter[str](), dict[str, Language]()
    # A dot-folder holds tools' code, such as the plugin that wfm gives OpenCode.
    for path in sorted(path for path in files if not path.startswith(".")):
        language = languages.language_of(path)
        if language and language.is_code and not test_files.is_test(path):
            name = language.name or f"*{Path(path).suffix}"
            counts[name] += 1
            by_name[name] = language
    return [
        LanguageEvidence(name, count, *_best_level(by_name[name], has_tests))
        for name, count in counts.most_common()
    ]


def _best_level(language: Language, has_tests: bool) -> tuple[str, str | None]:
    if not has_tests:
        return "untested", "there is no test command that can start"
    if not language.mutator:
        return "loaded", "`executed` if the tests write an lcov or Cobertura report"
    if (recorder := recorder_of(language)) and not recorder.sees_lines():
        return "loaded", language.coverage_advice
    return "pinned", None


def _missing_parts(
    checkout: Repo, files: Collection[str], command: str
) -> Iterator[tuple[int, str]]:
    """What the command lacks, each with the number of its step."""
    for step, simple in enumerate(split(command)):
        if not (words := simple.words) or _CHANGES_THE_SHELL.fullmatch(words[0]):
            return
        line = shlex.join(words)
        if program := missing_program(checkout, line):
            yield step, f"{program} is not installed"
        elif tool := _missing_python_tool(checkout, words):
            yield step, f"{words[0]} has no module {tool}"
        else:
            yield from ((step, each) for each in _missing_operands(checkout, files, line))


def _missing_python_tool(checkout: Repo, words: list[str]) -> str | None:
    """The test runner or linter in `python -m TOOL`, if that Python cannot import it."""
    if not (len(words) > 2 and is_python(words[0]) and words[1] == "-m"):
        return None
    tools = [runner.name for runner in languages.runners()]
    tools += languages.collect(lambda language: language.linters)
    if (tool := words[2]) not in tools or tool.partition(".")[0] in sys.stdlib_module_names:
        return None
    env = checkout_environment(checkout)
    program = shutil.which(words[0], path=env.get("PATH"))
    if not (python := program and Interpreter.probe(Path(program), checkout.root, env)):
        return None
    return None if PathFinder.find_spec(tool, [str(checkout.root), *python.import_roots]) else tool


def _missing_operands(checkout: Repo, files: Collection[str], line: str) -> Iterator[str]:
    """The project's scripts and tasks that a step names, and that are not there."""
    for operand in Shell().operands(line):
        if operand.folder or not operand.must_exist or re.search(r"[$~*?{`]", line):
            continue
        if not operand.program:
            if not _is_there(checkout, files, operand.text):
                yield f"{operand.text} does not exist"
            continue
        runner = task_runners()[operand.program]
        path = runner.task_files[operand.program]
        tasks = WorkTreeFiles(checkout.root, files).text(path).encode(errors="replace")
        if tasks and not may_have_task(operand.program, tasks, operand.text):
            yield f"{path} has no {operand.text}"


def _is_there(checkout: Repo, files: Collection[str], script: str) -> bool:
    """Node finds a script without its suffix."""
    stem = f"{os.path.normpath(script)}."
    return os.access(checkout.root / script, os.F_OK) or any(f.startswith(stem) for f in files)
