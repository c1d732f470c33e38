"""Runs a Rust test binary, as cargo's runner.

libtest lists the tests first, and then writes each result to its `--logfile`, where nothing that a
test prints can get in between. It starts tests in the order of that list.
"""

import contextlib
import json
import os
import re
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from . import common, rust_coverage

_VALUES = ("--skip", "--test-threads", "--format", "--color", "--shuffle-seed", "-Z")
_STATUSES = {"ok": "passed", "failed": "failed", "ignored": "skipped"}
_WARNING = b"warning: `--logfile` is deprecated"
_FAILURE = re.compile(r"(?ms)^---- ([^\n]*) stdout ----\n(.*?)(?=^---- [^\n]* ----$|^failures:$)")
_PANIC = re.compile(
    r"(?ms)^thread '[^\n]* panicked at ([^\n]*):(\d+):(\d+):\n(.*?)(?=^thread '|\Z)"
)
_CHECK = re.compile(r"[\w:]+!|unwrap|expect")
_TEST_CODE = re.compile(r"#\[(?:cfg\((?:all\()?test\b|(?:\w+::)*test\b)")


def main(folder: str, argv: list[str]) -> None:
    def prepare() -> Callable[[], int]:
        plan = json.loads(Path(folder, "plan").read_bytes())
        sources = rust_coverage.sources(Path(f"{argv[0]}.d"), plan["workspace"])
        return Binary(Path(folder), plan, sources, argv).prepare()

    wrap(folder, argv, prepare)


def wrap(folder: str, argv: list[str], prepare: Callable[[], Callable[[], int]]) -> None:
    def prepare_or_disclaim() -> Callable[[], int]:
        try:
            return prepare()
        except Exception:
            session = common.Session(str(Path(folder).parent))
            session.log_unseen(session.measure)
            raise

    os.environ.update(common.INSIDE_TEST)
    common.wrap(argv, prepare_or_disclaim)


class Binary:
    """A program that takes libtest's arguments. `sources` starts with its crate's root."""

    is_doctest = False

    def __init__(
        self, folder: Path, plan: dict[str, Any], sources: list[str], argv: list[str]
    ) -> None:
        self.session, self.plan = common.Session(str(folder.parent)), plan
        self.target = plan["targets"][sources[0]]
        self.sources = set(filter(None, map(self.session.relative, sources)))
        self.program, self.arguments = argv[:1], argv[1:]
        self.scratch = folder / os.urandom(6).hex()
        self.scratch.mkdir()
        if plan["is_instrumented"] and self.session.measure:
            os.environ["LLVM_PROFILE_FILE"] = str(self.scratch / "%m.profraw")
        self.names: dict[str, str] = {}
        """wfm's name for each of libtest's, in its order."""
        self.pipe = os.pipe()
        self.logfile = ["--logfile", f"/dev/fd/{self.pipe[1]}"]

    def prepare(self) -> Callable[[], int]:
        only = self.session.only
        if only and not self.may_hold(only):
            return lambda: 0
        self.names = self.name_tests(self._list() if self.has_harness() else ["main"])
        record = {"root": self.target["src_path"], "package": self.target["of"]}
        (self.scratch / "binary").write_text(json.dumps(record | self.describe()))
        return self._run

    def has_harness(self) -> bool:
        return bool(self.target["harness"])

    def may_hold(self, names: Iterable[str]) -> bool:
        return any(name.startswith(f"{self.target['path']}::") for name in names)

    def describe(self) -> dict[str, Any]:
        return {"program": self.program[0]}

    def name_tests(self, listed: list[str]) -> dict[str, str]:
        return {name: f"{self.target['path']}::{name}" for name in listed}

    def command(self, arguments: list[str]) -> list[str]:
        return [*self.program, *arguments]

    def select(self, tests: list[str]) -> tuple[list[str], list[str]]:
        """The filters that run these tests, and all the tests that they run."""
        return ["--exact", *tests], tests

    def path_of(self, test: str) -> str:
        """The file of the innermost module that has one."""
        folder, modules = Path(self.target["path"]).parent, test.split("::")[:-1]
        stems = (folder.joinpath(*modules[:n]).as_posix() for n in range(len(modules), 0, -1))
        files = (file for stem in stems for file in (f"{stem}.rs", f"{stem}/mod.rs"))
        return next((file for file in files if file in self.sources), str(self.target["path"]))

    def cause_of(self, test: str, message: str) -> str:
        if re.search(r"(?m)^note: test did not panic", message):
            return "assertion"
        if not (panics := _PANIC.findall(message)):
            return "raised"  # It returned an error.
        file, line, column, _ = panics[0]
        path = self.session.relative(Path(self.plan["workspace"], file))
        if path is None:
            return "raised"
        *before, at = (self.session.root / path).read_text("utf-8").split("\n")[: int(line)]
        is_test_file = path in self.sources and self.target["kind"] in ("test", "bench")
        marks = (found.start() for found in _TEST_CODE.finditer("\n".join([*before, at])))
        if not is_test_file and (path != self.path_of(test) or next(marks, None) is None):
            return "raised"
        return "assertion" if _CHECK.match(at, int(column) - 1) else "test error"

    def log(self, test: str, status: str, **details: Any) -> None:
        details |= {"path": self.path_of(test), "is_doctest": self.is_doctest}
        self.session.log_test(self.scratch.name, self.names[test], status, **details)

    def _list(self) -> list[str]:
        if any(word.startswith("--logfile") for word in self.arguments):
            raise common.NotRecordableError
        # This also shows that `--logfile`, which is deprecated, is still there.
        argv = self.command([*self.arguments, "--list", "--logfile", os.devnull])
        text = common.ask(["env", f"LLVM_PROFILE_FILE={os.devnull}", *argv])
        return re.findall(r"(?m)^(.+): (?:test|benchmark)$", text)

    def _run(self) -> int:
        only = None if self.session.only is None else set(self.session.only)
        left = [test for test, name in self.names.items() if only is None or name in only]
        for test in self.names if only == set() else ():
            self.log(test, "listed")
        if only is not None and not left:
            return 0
        if not self.has_harness():
            return self._run_without_harness()
        arguments, expected = (self.arguments, left) if only is None else self._selecting(left)
        worst = 0
        while True:
            results = Results(self, expected)
            argv = self.command([*arguments, *self.logfile])
            code = common.run(argv, results.out, results.error, (self.pipe, results.read))
            worst = worst or code
            with contextlib.suppress(Exception):
                results.finish(code)
                rust_coverage.take_stray_profiles(self.session, self.scratch)
            left = [test for test in left if test in results.waiting]
            if not (code and left and self.session.goes_past_crashes):
                return worst
            arguments, expected = self._selecting(left)

    def _run_without_harness(self) -> int:
        self.log("main", "started")
        started, lines = time.monotonic(), list[bytes]()

        def on_error(line: bytes) -> None:
            common.print_error(line)
            lines.append(line)

        code = common.run(self.command(self.arguments), common.print_out, on_error)
        if code == 0:
            self.log("main", "passed", seconds=time.monotonic() - started)
        elif code > 0:
            message, cause = b"".join(lines).decode(errors="replace").strip(), "assertion"
            with contextlib.suppress(Exception):
                cause = self.cause_of("main", message) if _PANIC.search(message) else cause
            self.log("main", "failed", message=message, cause=cause)
        return code

    def _selecting(self, tests: list[str]) -> tuple[list[str], list[str]]:
        """The list has obeyed the project's filters, and libtest would add them to ours."""
        options, rest = [], iter(self.arguments)
        for word in rest:
            if word.startswith("-") and word != "--exact":
                options += [word, next(rest)] if word in _VALUES else [word]
        filters, expected = self.select(tests)
        return [*options, *filters], expected

    def threads(self) -> int:
        given = re.search(r"--test-threads[= ](\d+)", " ".join(self.arguments))
        count = given[1] if given else os.environ.get("RUST_TEST_THREADS", "")
        usable = (
            len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
        )
        return int(count) if count.isdigit() else usable or 1


class Results:
    """Reads one run of a binary, and logs its tests."""

    def __init__(self, binary: Binary, expected: list[str]) -> None:
        self.binary, self.threads = binary, binary.threads()
        self.waiting = dict.fromkeys(expected)
        self.running: dict[str, float] = {}
        self.failed: dict[str, float] = {}
        self.entry = ""
        self.output: list[bytes] = []
        self.errors: list[bytes] = []
        self._start_more()

    def out(self, line: bytes) -> None:
        common.print_out(line)
        self.output.append(line)

    def error(self, line: bytes) -> None:
        if _WARNING in line:
            line = line.replace(_WARNING, b"").lstrip(b"\n")
        common.print_error(line)
        self.errors.append(line)

    def read(self, line: bytes) -> None:
        """An entry is a status, perhaps a message of several lines, and the test's name."""
        text = line.decode(errors="replace").removesuffix("\n")
        self.entry = (
            found[1] if (found := re.match(r"(ok|failed|ignored)[: ]", text)) else self.entry
        )
        ends = (text[space.end() :] for space in re.finditer(" ", text))
        if self.entry and (test := next((end for end in ends if end in self.binary.names), None)):
            status, self.entry = _STATUSES[self.entry], ""
            self.waiting.pop(test, None)
            seconds = time.monotonic() - self.running.pop(test, time.monotonic())
            self.failed |= {test: seconds} if status == "failed" else {}
            cause = "assertion" if status == "failed" else None
            self.binary.log(test, status, seconds=max(seconds, 0), cause=cause)
            self._start_more()

    def finish(self, code: int) -> None:
        output, errors = (b"".join(s).decode(errors="replace") for s in (self.output, self.errors))
        captured = dict(_FAILURE.findall(output))
        for test, seconds in self.failed.items():
            own = (m[0] for m in _PANIC.finditer(errors) if m[0].startswith(f"thread '{test}'"))
            if message := "".join([*own, captured.get(test, "")]).strip():
                cause = self.binary.cause_of(test, message)
                panic = _PANIC.search(message)
                message = f"{panic[4].splitlines()[0]}\n{message}" if panic else message
                self.binary.log(test, "failed", seconds=seconds, message=message, cause=cause)
        for test in self.running:
            self.binary.log(test, "started" if code else "paused", message=errors[-4000:].strip())

    def _start_more(self) -> None:
        while self.waiting and len(self.running) < self.threads:
            del self.waiting[test := next(iter(self.waiting))]
            self.running[test] = time.monotonic()
            self.binary.log(test, "started")
