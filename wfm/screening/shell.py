"""Splits a shell script into its simple commands.

`shlex` cannot tell `>` from `'>'`, and knows neither here-documents nor `$(...)`, in which agents
write their commit messages. A full parser takes longer to import than a hook may run.
"""

import re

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
