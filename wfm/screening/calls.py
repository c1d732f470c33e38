"""The programs that a script runs, behind whatever wraps them, and where each runs."""

# pathlib is slow to import.

import os
import re
from collections.abc import Iterator
from typing import NamedTuple

from wfm.screening import shell
from wfm.screening.roots import root_of

# Programs that run another, each with those of its options that take a value.
_UV = "--from --with --python -p --project --directory --package --extra --group --index --env-file"
_WRAPPERS = {
    **dict.fromkeys(("!", "{", "if", "then", "elif", "else", "while", "until", "do"), ""),
    **dict.fromkeys(("builtin", "command", "nohup", "setsid", "stdbuf", "busybox"), ""),
    **dict.fromkeys(("poetry run", "pdm run", "pipenv run", "hatch run", "pixi run"), ""),
    **dict.fromkeys(("conda run", "micromamba run"), "-n --name -p --prefix"),
    **dict.fromkeys(("uvx", "uv run", "uv tool run"), _UV),
    "pipx run": "--spec --python",
    "env": "-u --unset -C --chdir",
    "exec": "-a",
    "nice": "-n",
    "sudo": "-u -g -C -D",
    "time": "-f -o",
    "timeout": "-s --signal -k --kill-after",
    "xargs": "-I -n -P -L -d -a -s",
}
_SHELLS = ("sh", "bash", "zsh", "dash", "ksh", "fish")
_ASSIGNMENT = re.compile(r"([A-Za-z_]\w*)=(.*)", re.DOTALL)
_VARIABLE = re.compile(r"\$(?:(\w+)|\{(\w+)\}|\(([^()]*)\))")


class Call(NamedTuple):
    program: str
    """Without its directory. It is `wfm` however that was reached."""
    arguments: list[str]
    cwd: str
    variables: dict[str, str]
    """Those that the script has set."""
    redirections: list[tuple[str, str]]
    stdin: str
    git_settings: list[str]
    """From `git -c`."""


class Arguments(NamedTuple):
    options: dict[str, str]
    operands: list[str]

    def has(self, *names: str) -> bool:
        return any(name in self.options for name in names)


def parse(words: list[str], valued: str = "", *, in_order: bool = False) -> Arguments:
    """`valued` lists the options that take a value. `in_order`, options end at an operand.

    `getopt` would stop at the first option that it does not know.
    """
    found, rest, takers = Arguments({}, []), iter(words), valued.split()
    for word in rest:
        if word == "--":
            found.operands.extend(rest)
        elif word.startswith("--"):
            name, equals, value = word.partition("=")
            found.options[name] = next(rest, "") if name in takers and not equals else value
        elif word.startswith("-") and word != "-":
            for n, letter in enumerate(word[1:], 2):
                found.options[f"-{letter}"] = ""
                if f"-{letter}" in takers:
                    found.options[f"-{letter}"] = word[n:] or next(rest, "")
                    break
        else:
            found.operands.extend([word, *rest] if in_order else [word])
    return found


def calls(script: str, cwd: str, variables: dict[str, str] | None = None) -> Iterator[Call]:
    places: dict[tuple[int, ...], str] = {(): cwd}
    variables = dict(variables or {})
    for command in shell.split(script):
        scopes = (command.scope[:n] for n in range(len(command.scope), -1, -1))
        here = next(places[scope] for scope in scopes if scope in places)
        words = [_expanded(word, here, variables) for word in command.words]
        targets = [(op, _expanded(path, here, variables)) for op, path in command.redirections]
        stdin = command.stdin or _printed_by(command.piped_from)
        call = _unwrapped(Call("", words, here, dict(variables), targets, stdin, []))
        if call.program in ("cd", "pushd"):
            places[command.scope] = os.path.join(here, *parse(call.arguments).operands[:1])
        elif call.program in ("", "export"):
            variables = _unwrapped(call._replace(program="")).variables
        yield call
        yield from _inner(call)


def _printed_by(command: shell.Simple | None) -> str:
    if command and command.words[0] in ("echo", "printf"):
        return " ".join(parse(command.words[1:], in_order=True).operands).replace("\\n", "\n")
    return command.stdin if command else ""


def _expanded(word: str, cwd: str, variables: dict[str, str]) -> str:
    def value(match: re.Match[str]) -> str:
        name, command = match[1] or match[2], match[3] or ""
        if name == "PWD" or command == "pwd":
            return cwd
        if name:
            return variables.get(name, os.environ.get(name, match[0]))
        if command == "git rev-parse --show-toplevel":
            return root_of(cwd) or match[0]
        return command.split()[-1] if command.startswith(("which ", "command -v ")) else match[0]

    return os.path.expanduser(_VARIABLE.sub(value, word))


def _unwrapped(call: Call) -> Call:
    words, cwd = call.arguments, call.cwd
    while words:
        if assignment := _ASSIGNMENT.fullmatch(words[0]):
            call.variables[assignment[1]] = assignment[2]
            words = words[1:]
            continue
        name = os.path.basename(words[0])
        spelled = (" ".join([name, *words[1:n]]) for n in (3, 2, 1))
        if not (wrapper := next((each for each in spelled if each in _WRAPPERS), None)):
            return _named(call._replace(program=name, arguments=words[1:], cwd=cwd))
        options, words = parse(words[wrapper.count(" ") + 1 :], _WRAPPERS[wrapper], in_order=True)
        elsewhere = options.get("--directory") or options.get("--chdir") or options.get("-C")
        cwd = os.path.join(cwd, elsewhere) if elsewhere else cwd
        if wrapper == "timeout":
            words = words[1:]
        elif wrapper == "xargs":
            words = [*words, *call.stdin.split()]
    return call._replace(arguments=[])


def _named(call: Call) -> Call:
    name, words, cwd = re.split("[@=]", call.program)[0], call.arguments, call.cwd
    if is_python(name) and "-m" in words[:6]:
        name, *words = words[words.index("-m") + 1 :] or [name]
    elif name == "git":
        while words and words[0].startswith("-"):
            option, value = words[0], "".join(words[1:2])
            cwd = os.path.join(cwd, value) if option == "-C" else cwd
            call.git_settings.append(value if option in ("-c", "--config-env") else option)
            words = words[2 if option in ("-C", "-c", "--git-dir", "--work-tree") else 1 :]
        name, words = " ".join([name, *words[:1]]), words[1:]
    is_wfm = name in ("git wfm", "git-wfm", "wfm.__main__")
    return call._replace(program="wfm" if is_wfm else name, arguments=words, cwd=cwd)


def is_python(program: str) -> bool:
    return program.rstrip("0123456789.") in ("python", "pypy", "py")


def _inner(call: Call) -> Iterator[Call]:
    if call.program == "eval":
        yield from calls(" ".join(call.arguments), call.cwd, call.variables)
    elif call.program in _SHELLS:
        options, operands = parse(call.arguments, "-o -O", in_order=True)
        script = "".join(operands[:1]) if "-c" in options else "" if operands else call.stdin
        yield from calls(script, call.cwd, call.variables)
