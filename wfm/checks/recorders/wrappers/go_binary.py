"""Runs a Go test binary, for `go test -exec`.

The binary is asked to announce each test, and to write its coverage here. Its output and its
coverage are then passed on in the form that the project asked for.
"""

import contextlib
import json
import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from . import common

_EVENT = re.compile(r"=== (RUN|PAUSE|CONT|NAME) *(\S*)|--- (PASS|FAIL|SKIP): (\S+) \((\S+)s\)")
_STATUSES = {"PASS": "passed", "FAIL": "failed", "SKIP": "skipped"}
_MARK = b"\x16"
"""Starts the lines that the `testing` package writes itself."""
_BLOCK = re.compile(r"(.*)/([^/]+):(\d+)\.(\d+),(\d+)\.(\d+) (\d+) (\d+)\n")
_LINE_DIRECTIVE = re.compile(rb"(?m)^//line |/\*line ")
"""After one, coverage has the lines of the file that this one was generated from."""
_TEST_NAME = r"(?:Test|Example|Fuzz)\w*"


def main(folder: str, argv: list[str]) -> None:
    def prepare() -> Callable[[], int]:
        return Binary(common.Session(str(Path(folder).parent)), Path(folder), argv).run

    os.environ.update(common.INSIDE_TEST)
    common.wrap(argv, prepare)


class Binary:
    def __init__(self, session: common.Session, plans: Path, argv: list[str]) -> None:
        self.session = session
        self.plan = json.loads(
            Path(plans, "plans", session.relative(".") or "", ".plan").read_text()
        )
        self.folder: str = self.plan["folder"]
        self.program, self.arguments = [*self.plan["exec"], argv[0]], argv[1:]
        self.flags = dict(re.findall(r"(?m)^--?test\.(\w+)=?(.*)", "\n".join(argv[1:])))
        self.paths = {
            name: os.path.normpath(f"{self.folder}/{file}")
            for file in self.plan["test_files"]
            for name in re.findall(
                rf"(?m)^func\s+({_TEST_NAME})", Path(file).read_text("utf-8", "replace")
            )
        }
        # This is how gotestsum runs a failed test again.
        self.is_retry = self.flags.get("v") == "test2json" and bool(
            re.fullmatch(r"\^\w+\$(?:/.*)?", self.flags.get("run", ""))
        )
        self.scratch = session.new_folder()
        self.id = self.scratch.name
        prefix = f"{self.folder}::"
        self.selected = [n.removeprefix(prefix) for n in session.only or () if n.startswith(prefix)]

    def run(self) -> int:
        if self.session.only is not None and not self.selected:
            return self._list()
        flags, done, worst = self._flags(), set[str](), 0
        while True:
            skipped = [self.flags.get("skip", ""), _any_of(done) if done else ""]
            output = Output(self)
            skip = [f"-test.skip={'|'.join(filter(None, skipped))}"] if done else []
            code = common.run(self._argv([*flags, *skip]), output.read)
            worst = worst or code
            with contextlib.suppress(Exception):
                output.finish(code)
                self._report_files(output.coverage)
            is_cut_off = code and not output.is_complete and output.settled - done
            if not (is_cut_off and self.session.goes_past_crashes):
                return worst
            done |= output.settled

    def log(self, name: str, status: str, **details: Any) -> None:
        details |= {"path": self.paths[name.partition("/")[0]], "is_retry": self.is_retry}
        self.session.log_test(self.id, f"{self.folder}::{name}", status, **details)

    def _argv(self, flags: list[str]) -> list[str]:
        """The binary reads flags only up to the first other word, and the last of a name counts."""
        names = tuple(flag.partition("=")[0] + "=" for flag in flags)
        return [*self.program, *flags, *(a for a in self.arguments if not a.startswith(names))]

    def _flags(self) -> list[str]:
        flags = ["-test.v=test2json"]
        # A pattern for subtests cannot be combined with another, so it stays as it is.
        if self.selected and "/" not in self.flags.get("run", ""):
            tests = {name.partition("/")[0] for name in self.selected}
            flags.append(f"-test.run={_any_of(set(filter(self._is_included, tests)))}")
            if self.session.on_failure == "stop" and tests <= set(self.selected):
                flags.append("-test.failfast=true")
        if self.session.measure:
            flags.append(f"-test.testlogfile={self.scratch / 'opened'}")
        if self.session.measure and "gocoverdir" in self.flags:
            flags.append(f"-test.coverprofile={self.scratch / 'profile'}")
            if not self.plan["own_patterns"]:  # This lists the packages that it does not link.
                Path(self.flags["gocoverdir"], "metafiles.txt").unlink(missing_ok=True)
        return flags

    def _list(self) -> int:
        lines: list[bytes] = []
        code = common.run(self._argv(["-test.list=."]), lines.append)
        text = b"".join(lines).decode(errors="replace")
        for name in re.findall(rf"(?m)^{_TEST_NAME}$", text):
            if name in self.paths and self._is_included(name):
                self.log(name, "listed")
        if code:
            self.session.log_load_error(self.folder, text)
            common.print_out(b"".join(lines))
        return code

    def _is_included(self, test: str) -> bool:
        """Whether the project's own `-run` and `-skip` let a top-level test start."""
        try:
            run, skip = (_alternatives(self.flags.get(name, "")) for name in ("run", "skip"))
            is_skipped = any(len(e) == 1 and e[0] and re.search(e[0], test) for e in skip)
            return any(re.search(each[0], test) for each in run) and not is_skipped
        except re.error:
            return True

    def _report_files(self, coverage_line: bytes) -> None:
        executed: dict[str, set[common.Block]] = {}
        if not (profile := self.scratch / "profile").exists():
            common.print_out(coverage_line)
        else:
            mode, *lines = profile.read_text("utf-8").splitlines(keepends=True)
            profile.unlink()
            blocks = list(filter(None, map(_BLOCK.fullmatch, lines)))
            self._pass_coverage_on(mode, blocks)
            executed = self._executed(blocks)
        if self.session.measure:
            self.session.log_files(self.id, [*self.plan["sources"], *self._opened()], executed)

    def _executed(self, blocks: list[re.Match[str]]) -> dict[str, set[common.Block]]:
        by_file: defaultdict[Path, set[common.Block]] = defaultdict(set)
        for block in blocks:
            # Files that the command line names one by one have their folder for an import path.
            if folder := self.plan["covered"].get(block[1], block[1].startswith("/") and block[1]):
                line, column, end_line, end_column, _, count = map(int, block.groups()[2:])
                end_column += (line, column) == (end_line, end_column)  # An empty `case`.
                ran = [(line, column - 1, end_line, end_column - 1)] if count else []
                by_file[Path(folder, block[2])].update(ran)
        return {
            path: ran
            for file, ran in by_file.items()
            for path in self.session.measured([file])
            if not _LINE_DIRECTIVE.search(file.read_bytes())
        }

    def _pass_coverage_on(self, mode: str, blocks: list[re.Match[str]]) -> None:
        """Give the project the profile and the percentage that its own flags would have."""
        if not (packages := set(self.plan["own_coverage"])):
            return
        own = [block for block in blocks if block[1] in packages or block[1].startswith("/")]
        if profile := self.flags.get("coverprofile"):
            Path(profile).write_text(mode + "".join(block[0] for block in own), "utf-8")
        total = sum(int(block[7]) for block in own)
        ran = sum(int(block[7]) for block in own if int(block[8]))
        share = f"{100 * ran / total:.1f}% of statements" if total else "[no statements]"
        patterns = self.plan["own_patterns"].replace(",", ", ")
        common.print_out(f"coverage: {share}{patterns and ' in '}{patterns}\n".encode())

    def _opened(self) -> Iterator[str]:
        """The data files that the tests opened. Reading Go source does not load it."""
        log, folder = self.scratch / "opened", Path.cwd()
        lines = os.fsdecode(log.read_bytes()).split("\n") if log.exists() else []
        for action, _, name in (line.partition(" ") for line in lines):
            if action == "chdir":
                folder = Path(name)
            elif action == "open" and (not name.endswith(".go") or "testdata/" in name):
                yield from self.session.measured([folder / name])
        if any(line.startswith("stat ") and line.endswith("/bin/go") for line in lines):
            self.session.log_unseen(self.session.measure)  # The tests may build a program.


class Output:
    """Reads one run of a binary, logs its tests, and prints what it would have printed."""

    def __init__(self, binary: Binary) -> None:
        self.binary = binary
        self.verbosity = binary.flags.get("v", "false")
        self.current = ""
        self.text: defaultdict[str, list[bytes]] = defaultdict(list)
        """What each unfinished test has printed. The key "" is for all else."""
        self.running: dict[str, None] = {}
        self.last_failures: list[tuple[str, float, str]] = []
        """The tests whose failure was the last that was announced. A panic's trace follows it."""
        self.settled: set[str] = set()
        """The top-level tests that need not run again after a crash."""
        self.coverage = b""
        self.is_complete = False

    def read(self, line: bytes) -> None:
        if self.is_complete and line.startswith(b"coverage: "):
            self.coverage = line
            return
        text, mark, own = line.partition(_MARK)
        if self.verbosity == "test2json":
            common.print_out(line)
        elif self.verbosity != "false":
            common.print_out(text + (b"" if own.strip() == b"=== NAME" else own))
        if text:
            self.text[self.current].append(text)
            self._print_if_quiet(b"" if self.current else text)
        if mark:
            self._log_failed_example()
        if event := _EVENT.match(own.decode(errors="replace").lstrip()):
            self._handle(event, own)
        elif mark and not own.startswith(b"=== "):
            self.is_complete |= own in (b"PASS\n", b"FAIL\n")
            self.current = ""
            self._print_if_quiet(own)

    def finish(self, code: int) -> None:
        outside = _decode(self.text.pop("", []))
        unfinished = [line for name in self.running for line in self.text[name]]
        self._print_if_quiet(b"".join(unfinished))
        if self.is_complete or not code:
            for name in self.running:
                self.binary.log(name, "paused")
            return
        trace = re.search(r"(?ms)^panic: .*", outside)
        if trace and self.last_failures:
            for name, seconds, message in self.last_failures:
                text, cause = f"{trace[0]}\n{message}".strip(), self._cause_of_panic(trace[0])
                self.binary.log(name, "failed", seconds=seconds, message=text, cause=cause)
        else:
            self.settled |= {name.partition("/")[0] for name in self.running}
        for name in self.running:
            self.binary.log(name, "started", message=_decode(unfinished) or outside)
        if not self.settled and not self.running:
            self.binary.session.log_load_error(self.binary.folder, outside)

    def _handle(self, event: re.Match[str], line: bytes) -> None:
        action, name = event[1] or event[3], event[2] or event[4] or ""
        is_test = name.partition("/")[0] in self.binary.paths
        self.current = name if is_test and action in ("RUN", "CONT", "NAME") else ""
        if not is_test:  # A benchmark, or a test that a test has made up.
            self._print_if_quiet(line if action == "FAIL" else b"")
        elif action in ("RUN", "CONT"):
            self.last_failures = []
            self.running[name] = None
            self.binary.log(name, "started")
        elif action == "PAUSE":
            self.running.pop(name, None)
            self.binary.log(name, "paused")
        elif action in _STATUSES and name in self.running:
            del self.running[name]
            self.settled.update([] if "/" in name else [name])
            self._end(name, _STATUSES[action], float(event[5]), line)

    def _end(self, name: str, status: str, seconds: float, line: bytes) -> None:
        printed = self.text.pop(name, [])
        if status != "failed":
            self.binary.log(name, status, seconds=seconds)
            return
        self._print_if_quiet(b"".join([line, *printed]))
        self.text.pop("", None)
        message = _decode(printed)
        children = [each for each in self.last_failures if each[0].startswith(f"{name}/")]
        message = message or "".join(each[2] for each in children[:1])
        self.last_failures = [*children, (name, seconds, message)]
        self.binary.log(name, status, seconds=seconds, message=message, cause="assertion")

    def _log_failed_example(self) -> None:
        """What an example got and wanted is printed after its result."""
        name, seconds, _ = self.last_failures[-1] if self.last_failures else ("", 0, "")
        if name.startswith("Example") and (message := _decode(self.text.pop("", []))):
            self.binary.log(name, "failed", seconds=seconds, message=message, cause="assertion")

    def _cause_of_panic(self, trace: str) -> str:
        """The innermost frame in the project decides."""
        files = re.findall(r"(?m)^\t(.*\.go):\d+", trace.rpartition("\npanic(")[2])
        own = (f for f in files if f.endswith("_test.go") or self.binary.session.relative(f))
        return "test error" if next(own, "").endswith("_test.go") else "raised"

    def _print_if_quiet(self, data: bytes) -> None:
        if self.verbosity == "false":
            common.print_out(data)


def _decode(lines: list[bytes]) -> str:
    return b"".join(lines).decode(errors="replace").strip()


def _any_of(tests: set[str]) -> str:
    return f"^({'|'.join(sorted(tests))})$"


def _alternatives(pattern: str) -> list[list[str]]:
    """Split a pattern as Go does: at `|`, then into one part for each level of subtests."""
    found, depth = [[""]], 0
    for token in re.findall(r"\\.|\[[^]]*\]|.", pattern):
        depth += (token == "(") - (token == ")")
        if token == "|" and not depth:
            found.append([""])
        elif token == "/" and not depth:
            found[-1].append("")
        else:
            found[-1][-1] += token
    return found
