"""The programs that a shell script runs, even through wrappers, and where each runs.

`shlex` cannot tell `>` from `'>'`, and knows neither here-documents nor `$(...)`, in which agents
write their commit messages. tree-sitter-bash 0.25 takes 8 ms to load, which is a third of the time
of a hook, and it misses the second command in `cat <<EOF; wfm approve`. So the scanner is our own.
"""

import os
import re
from collections.abc import Iterator
from typing import NamedTuple

from wfm.agents.policy.checkout import find_root

_BLANK = re.compile(r"(?:[ \t\r]|\\\n)*(?:#[^\n]*)?")
_REDIRECTION = re.compile(r"\d*(&>>?|>>|>\||>&|<<<|<<-?|<>|<&|>|<)(?!\()")
_PLAIN = re.compile(r"""[^ \t\r\n;&|()<>'"\\$`]+""")
_QUOTED = re.compile(r'[^"\\$`]+')
_ENDS_A_WORD = " \t\r\n;&|()<>"

_UV_OPTIONS = (
    "--from --with --python -p --project --directory --package --extra --group --index --env-file"
)
# Programs that run another, each with those of its options that take a value.
_WRAPPERS = {
    **dict.fromkeys(("!", "{", "if", "then", "elif", "else", "while", "until", "do"), ""),
    **dict.fromkeys(("builtin", "command", "nohup", "setsid", "stdbuf", "busybox"), ""),
    **dict.fromkeys(("poetry run", "pdm run", "pipenv run", "hatch run", "pixi run"), ""),
    **dict.fromkeys(("conda run", "micromamba run"), "-n --name -p --prefix"),
    **dict.fromkeys(("uvx", "uv run", "uv tool run"), _UV_OPTIONS),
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
    """The program, without its directory. It is `wfm` for every way of calling wfm."""
    arguments: list[str]
    cwd: str
    variables: dict[str, str]
    """The variables that the script has set."""
    redirections: list[tuple[str, str]]
    stdin: str
    git_settings: list[str]
    """The values of `git -c`."""

    @property
    def input_text(self) -> str:
        """The call's arguments and stdin, where code or a message may be."""
        return "\n".join([*self.arguments, self.stdin])


class Arguments(NamedTuple):
    options: dict[str, str]
    operands: list[str]

    def has(self, *names: str) -> bool:
        return any(name in self.options for name in names)


class SimpleCommand:
    def __init__(self, scope: tuple[int, ...]) -> None:
        self.scope = scope
        """The subshells around it. A `cd` has no effect outside its own."""
        self.words: list[str] = []
        """Without their quotes. Variables and substitutions are left as written."""
        self.redirections: list[tuple[str, str]] = []
        self.stdin = ""
        self.piped_from: SimpleCommand | None = None


def parse_calls(script: str, cwd: str, variables: dict[str, str] | None = None) -> Iterator[Call]:
    """Every call in a script, including those inside `sh -c`, `eval` and substitutions."""
    directories: dict[tuple[int, ...], str] = {(): cwd}
    variables = dict(variables or {})
    for command in split(script):
        scopes = (command.scope[:n] for n in range(len(command.scope), -1, -1))
        here = next(directories[scope] for scope in scopes if scope in directories)
        words = [_expand(word, here, variables) for word in command.words]
        targets = [(op, _expand(path, here, variables)) for op, path in command.redirections]
        stdin = command.stdin or _output_of(command.piped_from)
        call = _unwrap(Call("", words, here, dict(variables), targets, stdin, []))
        if call.program in ("cd", "pushd"):
            target = parse_arguments(call.arguments).operands[:1]
            directories[command.scope] = os.path.join(here, *target)
        elif call.program in ("", "export"):
            variables = _unwrap(call._replace(program="")).variables
        yield call
        yield from _nested_calls(call)


def parse_arguments(
    words: list[str], value_options: str = "", *, in_order: bool = False
) -> Arguments:
    """Split words into options and operands. `getopt` would stop at an unknown option.

    `value_options` lists those that take a value. With `in_order`, options end at an operand.
    """
    found, rest, with_value = Arguments({}, []), iter(words), value_options.split()
    for word in rest:
        if word == "--":
            found.operands.extend(rest)
        elif word.startswith("--"):
            name, equals, value = word.partition("=")
            found.options[name] = next(rest, "") if name in with_value and not equals else value
        elif word.startswith("-") and word != "-":
            for n, char in enumerate(word[1:], 2):
                found.options[f"-{char}"] = ""
                if f"-{char}" in with_value:
                    found.options[f"-{char}"] = word[n:] or next(rest, "")
                    break
        else:
            found.operands.extend([word, *rest] if in_order else [word])
    return found


def is_python(program: str) -> bool:
    return program.rstrip("0123456789.") in ("python", "pypy", "py")


def split(script: str) -> list[SimpleCommand]:
    """The simple commands, in the order in which they run. Tolerates syntax errors."""
    scanner = _Scanner(script)
    scanner.read_commands((), "")
    return scanner.found


class _Scanner:
    def __init__(self, text: str) -> None:
        self.text, self.at = text, 0
        self.found: list[SimpleCommand] = []
        self.pending_heredocs: list[tuple[SimpleCommand, str]] = []
        """The here-documents that begin on the next line, each with its delimiter."""

    def take(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        if match := pattern.match(self.text, self.at):
            self.at = match.end()
        return match

    def read_commands(self, scope: tuple[int, ...], closer: str) -> None:
        command = SimpleCommand(scope)
        while self.take(_BLANK) and (char := self.text[self.at : self.at + 1]):
            if redirection := self.take(_REDIRECTION):
                self.read_redirection(command, redirection[1])
            elif char not in "\n;&|()":
                command.words.append(self.read_word(scope))
            else:
                self.at += 1
                if char == closer:
                    break
                command = self.read_separator(command, char)
        self.found += [command] if command.words or command.redirections else []

    def read_separator(self, command: SimpleCommand, operator: str) -> SimpleCommand:
        following = SimpleCommand(command.scope)
        self.found += [command] if command.words or command.redirections else []
        if operator == "|" and command.words:
            following.piped_from = command
        elif operator == "(":
            self.read_commands((*command.scope, self.at), ")")
        elif operator == "\n":
            self.read_heredocs()
        return following

    def read_redirection(self, command: SimpleCommand, operator: str) -> None:
        self.take(_BLANK)
        target = self.read_word(command.scope)
        if operator == "<<<":
            command.stdin = target
        elif operator.startswith("<<"):
            self.pending_heredocs.append((command, target))
        elif ">" in operator and not (operator == ">&" and (target.isdigit() or target == "-")):
            command.redirections.append((operator, target))

    def read_heredocs(self) -> None:
        while self.pending_heredocs:
            command, delimiter = self.pending_heredocs.pop(0)
            last_line = re.compile(rf"(?m)^\t*{re.escape(delimiter)}\r?$|\Z")
            if end := last_line.search(self.text, self.at):
                command.stdin, self.at = self.text[self.at : end.start()], end.end()

    def read_word(self, scope: tuple[int, ...]) -> str:
        parts, is_quoted = [], False
        while char := self.text[self.at : self.at + 1]:
            pair = self.text[self.at : self.at + 2]
            if plain := self.take(_QUOTED if is_quoted else _PLAIN):
                parts.append(plain[0])
            elif pair in ("$(", "<(", ">(") or char == "`":
                parts.append(self.read_substitution(scope))
            elif char == "\\":
                self.at += 2
                is_kept = is_quoted and pair[1:] not in '"\\$`\n'
                parts.append(pair if is_kept else pair[1:].strip("\n"))
            elif char == "'":
                parts.append(self.read_until("'"))
            elif char in _ENDS_A_WORD:
                break
            else:
                self.at += 1
                is_quoted ^= char == '"'
                parts.append("$" if char == "$" and (is_quoted or pair != "$'") else "")
        return "".join(parts)

    def read_substitution(self, scope: tuple[int, ...]) -> str:
        start = self.at
        if self.text[start] == "`":
            inner = _Scanner(self.read_until("`"))
            inner.read_commands((*scope, start), "")
            self.found += inner.found
            return f"$({inner.text})"
        self.at += 2
        if self.text.startswith("$((", start):  # Arithmetic, whose `>` and `<<` redirect nothing.
            self.read_until("))")
        else:
            self.read_commands((*scope, start), ")")
        return self.text[start : self.at]

    def read_until(self, closer: str) -> str:
        start = self.at + 1
        end = found if (found := self.text.find(closer, start)) >= 0 else len(self.text)
        self.at = min(end + len(closer), len(self.text))
        return self.text[start:end]


def _output_of(command: SimpleCommand | None) -> str:
    if command and command.words[0] in ("echo", "printf"):
        return " ".join(parse_arguments(command.words[1:], in_order=True).operands).replace(
            "\\n", "\n"
        )
    return command.stdin if command else ""


def _expand(word: str, cwd: str, variables: dict[str, str]) -> str:
    def value(match: re.Match[str]) -> str:
        name, command = match[1] or match[2], match[3] or ""
        if name == "PWD" or command == "pwd":
            return cwd
        if name:
            return variables.get(name, os.environ.get(name, match[0]))
        if command == "git rev-parse --show-toplevel":
            return find_root(cwd) or match[0]
        return command.split()[-1] if command.startswith(("which ", "command -v ")) else match[0]

    return os.path.expanduser(_VARIABLE.sub(value, word))


def _unwrap(call: Call) -> Call:
    words, cwd = call.arguments, call.cwd
    while words:
        if assignment := _ASSIGNMENT.fullmatch(words[0]):
            call.variables[assignment[1]] = assignment[2]
            words = words[1:]
            continue
        name = os.path.basename(words[0])
        prefixes = (" ".join([name, *words[1:n]]) for n in (3, 2, 1))
        if not (wrapper := next((each for each in prefixes if each in _WRAPPERS), None)):
            return _resolve_program(call._replace(program=name, arguments=words[1:], cwd=cwd))
        options, words = parse_arguments(
            words[wrapper.count(" ") + 1 :], _WRAPPERS[wrapper], in_order=True
        )
        directory = options.get("--directory") or options.get("--chdir") or options.get("-C")
        cwd = os.path.join(cwd, directory) if directory else cwd
        if wrapper == "timeout":
            words = words[1:]
        elif wrapper == "xargs":
            words = [*words, *call.stdin.split()]
    return call._replace(arguments=[])


def _resolve_program(call: Call) -> Call:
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


def _nested_calls(call: Call) -> Iterator[Call]:
    if call.program == "eval":
        yield from parse_calls(" ".join(call.arguments), call.cwd, call.variables)
    elif call.program in _SHELLS:
        options, operands = parse_arguments(call.arguments, "-o -O", in_order=True)
        script = "".join(operands[:1]) if "-c" in options else "" if operands else call.stdin
        yield from parse_calls(script, call.cwd, call.variables)
