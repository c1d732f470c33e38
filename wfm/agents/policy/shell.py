"""Splits a shell script into its simple commands.

`shlex` cannot tell `>` from `'>'`, and knows neither here-documents nor `$(...)`, in which agents
write their commit messages. A full parser takes longer to import than a hook may run.
"""

import os
import re
from collections.abc import Iterator
from typing import NamedTuple

from wfm.agents.policy.checkout import root_of

_BLANK = re.compile(r"(?:[ \t\r]|\\\n)*(?:#[^\n]*)?")
_REDIRECTION = re.compile(r"\d*(&>>?|>>|>\||>&|<<<|<<-?|<>|<&|>|<)(?!\()")
_PLAIN = re.compile(r"""[^ \t\r\n;&|()<>'"\\$`]+""")
_QUOTED = re.compile(r'[^"\\$`]+')
_ENDS_A_WORD = " \t\r\n;&|()<>"


class Simple:
    def __init__(self, scope: tuple[int, ...]) -> None:
        self.scope = scope
        """The subshells around it, from which a `cd` does not get out."""
        self.words: list[str] = []
        """Without their quotes. Variables and substitutions are left as written."""
        self.redirections: list[tuple[str, str]] = []
        self.stdin = ""
        self.piped_from: Simple | None = None


def split(script: str) -> list[Simple]:
    """In the order in which they run. Of a script with a syntax error, what can be made out."""
    scanner = _Scanner(script)
    scanner.commands((), "")
    return scanner.found


class _Scanner:
    def __init__(self, text: str) -> None:
        self.text, self.at = text, 0
        self.found: list[Simple] = []
        self.awaited: list[tuple[Simple, str]] = []
        """Here-documents, which begin on the next line."""

    def take(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        if match := pattern.match(self.text, self.at):
            self.at = match.end()
        return match

    def commands(self, scope: tuple[int, ...], closer: str) -> None:
        command = Simple(scope)
        while self.take(_BLANK) and (letter := self.text[self.at : self.at + 1]):
            if redirection := self.take(_REDIRECTION):
                self.redirect(command, redirection[1])
            elif letter not in "\n;&|()":
                command.words.append(self.word(scope))
            else:
                self.at += 1
                if letter == closer:
                    break
                command = self.separate(command, letter)
        self.found += [command] if command.words or command.redirections else []

    def separate(self, command: Simple, operator: str) -> Simple:
        following = Simple(command.scope)
        self.found += [command] if command.words or command.redirections else []
        if operator == "|" and command.words:
            following.piped_from = command
        elif operator == "(":
            self.commands((*command.scope, self.at), ")")
        elif operator == "\n":
            self.here_documents()
        return following

    def redirect(self, command: Simple, operator: str) -> None:
        self.take(_BLANK)
        target = self.word(command.scope)
        if operator == "<<<":
            command.stdin = target
        elif operator.startswith("<<"):
            self.awaited.append((command, target))
        elif ">" in operator and not (operator == ">&" and (target.isdigit() or target == "-")):
            command.redirections.append((operator, target))

    def here_documents(self) -> None:
        while self.awaited:
            command, delimiter = self.awaited.pop(0)
            last_line = re.compile(rf"(?m)^\t*{re.escape(delimiter)}\r?$|\Z")
            if end := last_line.search(self.text, self.at):
                command.stdin, self.at = self.text[self.at : end.start()], end.end()

    def word(self, scope: tuple[int, ...]) -> str:
        parts, is_quoted = [], False
        while letter := self.text[self.at : self.at + 1]:
            pair = self.text[self.at : self.at + 2]
            if plain := self.take(_QUOTED if is_quoted else _PLAIN):
                parts.append(plain[0])
            elif pair in ("$(", "<(", ">(") or letter == "`":
                parts.append(self.substitution(scope))
            elif letter == "\\":
                self.at += 2
                is_kept = is_quoted and pair[1:] not in '"\\$`\n'
                parts.append(pair if is_kept else pair[1:].strip("\n"))
            elif letter == "'":
                parts.append(self.until("'"))
            elif letter in _ENDS_A_WORD:
                break
            else:
                self.at += 1
                is_quoted ^= letter == '"'
                parts.append("$" if letter == "$" and (is_quoted or pair != "$'") else "")
        return "".join(parts)

    def substitution(self, scope: tuple[int, ...]) -> str:
        start = self.at
        if self.text[start] == "`":
            inner = _Scanner(self.until("`"))
            inner.commands((*scope, start), "")
            self.found += inner.found
            return f"$({inner.text})"
        self.at += 2
        if self.text.startswith("$((", start):  # Arithmetic, whose `>` and `<<` redirect nothing.
            self.until("))")
        else:
            self.commands((*scope, start), ")")
        return self.text[start : self.at]

    def until(self, closer: str) -> str:
        start = self.at + 1
        end = found if (found := self.text.find(closer, start)) >= 0 else len(self.text)
        self.at = min(end + len(closer), len(self.text))
        return self.text[start:end]


# MERGED screening.calls: The programs that a script runs, behind whatever wraps them, and where
# each runs.


# pathlib is slow to import.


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
    for command in split(script):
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


def _printed_by(command: Simple | None) -> str:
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
