"""Runs in place of `rustdoc --test`.

Doctests are instrumented with stable options alone: rustdoc passes `-C` on to the compiler, and a
`--test-runtool` keeps each program for llvm-cov.
"""

import json
import os
import re
from collections import Counter
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from .cargo_command import DOCTEST, may_have_doctests
from .rust_binary import Binary, wrap

_NAME = re.compile(r"(.*?) - (\S*) ?\(line (\d+)\)")
_MISSING_NAME = re.compile(r"error\[E0(?:061|412|422|425|432|433|560|599|609)\]")


def main(folder: str, arguments: list[str]) -> None:
    def prepare() -> Callable[[], int]:
        plan = json.loads(Path(folder, "plan").read_bytes())
        return Doctests(Path(folder), plan, arguments).prepare()

    wrap(folder, ["rustdoc", *arguments], prepare)


class Doctests(Binary):
    is_doctest = True

    def __init__(self, folder: Path, plan: dict[str, Any], arguments: list[str]) -> None:
        root = os.path.normpath(Path.cwd() / arguments[arguments.index("--test") + 1])
        super().__init__(folder, plan, [root], ["rustdoc"])
        # Cargo passes its runner on only where that option is stable.
        self.keeps_programs = (
            "--test-runtool" in arguments and plan["is_instrumented"] and bool(self.session.measure)
        )
        rest = iter(arguments)
        for word in rest:
            if word == "--test-args":
                self.arguments += next(rest).split()
            elif word == "--test-runtool" or (word == "--error-format" and not plan["wants_json"]):
                next(rest)
            else:
                self.program.append(word)

    def has_harness(self) -> bool:
        return True

    def may_hold(self, names: Iterable[str]) -> bool:
        paths = (found[1] for found in map(DOCTEST.fullmatch, names) if found)
        return may_have_doctests(self.target, paths)

    def describe(self) -> dict[str, Any]:
        return {"program": None, "keeps_programs": self.keeps_programs}

    def name_tests(self, listed: list[str]) -> dict[str, str]:
        """A doctest's place among those of its item stands in for its line."""
        parts = {name: _split(name) for name in listed}
        seen, names = Counter[tuple[str, str]](), dict.fromkeys(listed, "")
        for name, (file, item, _) in sorted(parts.items(), key=lambda each: each[1]):
            seen[file, item] += 1
            title = f"{item} (doctest {seen[file, item]})".lstrip()
            names[name] = f"{self.path_of(name)}::{title}"
        return names

    def command(self, arguments: list[str]) -> list[str]:
        options = []
        if self.keeps_programs and "--list" not in arguments:
            # Generic functions are compiled into the doctest, and have counters only if it does.
            options += ["-Cinstrument-coverage", "-Cstrip=debuginfo", "--test-runtool=/bin/sh"]
            options.append(f"--test-runtool-arg={Path(__file__).with_name('keep_doctest.sh')}")
        return [*self.program, *options, *(f"--test-args={word}" for word in arguments)]

    def select(self, tests: list[str]) -> tuple[list[str], list[str]]:
        """rustdoc splits its arguments at spaces, so a filter can be only one word of a name."""
        ends = tuple({f"{_split(test)[2]})" for test in tests})
        return list(ends), [test for test in self.names if test.endswith(ends)]

    def path_of(self, test: str) -> str:
        return self.session.relative(_split(test)[0]) or str(self.target["path"])

    def cause_of(self, test: str, message: str) -> str:
        if "Couldn't compile the test" in message:
            return "missing name" if _MISSING_NAME.search(message) else "test error"
        is_check = re.search(r"(?m)^(?:assertion\b|Test .* but it's marked)", message)
        return "assertion" if is_check or "did not panic" in message else "raised"


def _split(test: str) -> tuple[str, str, int]:
    """A doctest's file, item and line."""
    if not (found := _NAME.match(test)):
        raise ValueError(test)
    return found[1], found[2], int(found[3])
