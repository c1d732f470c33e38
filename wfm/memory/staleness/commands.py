"""Finds the files and the named tasks that a shell command in a note uses."""

import posixpath
import re
from collections.abc import Iterator
from typing import NamedTuple

from wfm import languages
from wfm.command_words import words
from wfm.languages.base import Language

_PROMPT_OR_COMMENT = re.compile(r"^\s*[$>%] |(?:^|\s)#.*")
_FOLDER_OPTIONS = ("-C", "--directory", "--dir", "--prefix", "--cwd")
_SUBCOMMANDS = ("run", "run-script")
# These choose another package or another file of tasks.
_ELSEWHERE = re.compile(r"-[fFrw]$|--(?:filter|recursive|workspaces?|file|makefile)\b|workspaces?$")
_TASK = re.compile(r"[A-Za-z][\w:-]*")
# Their operands need not exist, or are not in this repository.
_NO_INPUTS = ("mkdir", "touch", "rm", "mv", "echo", "git", "gh", "curl", "wget", "ssh", "scp")
# Such a Makefile has targets that cannot be read from it.
_COMPUTED_TARGETS = re.compile(rb"(?m)^(?:-?include\s|\$[({][^:=\n]*:(?!=)|\$\(eval )")


class Operand(NamedTuple):
    text: str
    folder: str
    """The directory in which the command runs."""
    program: str = ""
    """The program that runs it, if it is a task. Empty for what may be a path."""
    must_exist: bool = False
    """Whether it can be nothing but a task or a script of the project's."""


def task_runners() -> dict[str, Language]:
    return {program: each for each in languages.LANGUAGES for program in each.task_files}


def may_have_task(program: str, tasks: bytes, name: str) -> bool:
    """A task may also come from another Makefile, or be the program of a dependency."""
    if task_runners()[program].has_task(tasks, name):
        return True
    if program == "make":
        return bool(_COMPUTED_TARGETS.search(tasks))
    return program != "npm" and f'"{name}": "'.encode() in tasks


class Shell:
    """Reads the lines of one code block, and follows its `cd` commands."""

    def __init__(self) -> None:
        self._folder = ""

    def operands(self, line: str) -> Iterator[Operand]:
        for simple in re.split(r"[;&|]+", _PROMPT_OR_COMMENT.sub("", line)):
            typed = words(re.sub(r"\d?>.*", "", re.sub(r"<[^<>]*>", "*", simple)))
            while typed and re.match(r"\w+=|sudo$", typed[0]):
                typed.pop(0)
            if len(typed) == 2 and typed[0] == "cd":
                yield Operand(typed[1], self._folder)
                self._folder = posixpath.join(self._folder, typed[1])
            elif typed and typed[0] not in _NO_INPUTS:
                yield from self._of_call(typed[0], typed[1:])

    def _of_call(self, program: str, arguments: list[str]) -> Iterator[Operand]:
        folder, plain = self._folder, []
        for before, word in zip([program, *arguments], arguments, strict=False):
            if before in _FOLDER_OPTIONS:
                folder = posixpath.join(folder, word)
            elif not (word.startswith("-") or "=" in word or word.isdigit()):
                plain.append(word)
        if program in task_runners() and not any(map(_ELSEWHERE.match, arguments)):
            yield from _task(program, plain, folder)
        if "/" in program:
            yield Operand(program, folder, must_exist=not arguments or program.startswith("./"))
        interpreter = languages.any_of(language.interpreter for language in languages.LANGUAGES)
        runs_script = bool(re.fullmatch(rf"{interpreter}|(?:ba)?sh", program))
        for word in plain[:1] if program == "cp" else plain:
            if "/" in word or "." in word:
                yield Operand(word, folder, must_exist=runs_script and word == arguments[0])


def _task(program: str, operands: list[str], folder: str) -> Iterator[Operand]:
    """`pnpm lint` may also run a program or a command of pnpm's own, but `pnpm run lint` cannot."""
    is_explicit = program != "make" and bool(operands) and operands[0] in _SUBCOMMANDS
    names = operands if program == "make" else operands[is_explicit : is_explicit + 1]
    for name in filter(_TASK.fullmatch, names):
        if program == "make":
            is_task = len(names) < 3  # More are likely a sentence: "make sure that it runs".
        else:
            is_task = ":" in name or (is_explicit and "npm" in program)
        yield Operand(name, folder, program, is_task or (program, name) == ("npm", "test"))
