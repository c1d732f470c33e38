"""Runs in place of `go test`.

It asks `go list` what each test binary is built from, drops the packages that hold no selected
test, turns on coverage for the measured ones, and has `go_binary` run each binary. With `-exec`,
Go caches builds as usual, but no test results.
"""

import codecs
import contextlib
import json
import os
import re
import shlex
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from . import common

_OLDEST_GO = (1, 20)
"""The first with `-test.v=test2json`, and with coverage that is read after the tests."""
_LOAD_VALUES = {"tags", "mod", "modfile", "overlay", "compiler"}
_LOAD_SWITCHES = {"race", "msan", "asan", "buildvcs"}
_VALUES = """
    asmflags bench benchtime blockprofile blockprofilerate buildmode count covermode coverpkg
    coverprofile cpu cpuprofile exec fuzz fuzzminimizetime fuzztime gccgoflags gcflags installsuffix
    ldflags list memprofile memprofilerate mutexprofile mutexprofilefraction o outputdir p parallel
    pgo pkgdir run shuffle skip timeout toolexec trace vet"""
_SWITCHES = """
    a artifacts benchmem c cover failfast fullpath json linkshared modcacherw n short trimpath v
    work x"""
_COVER_FLAGS = {"cover", "covermode", "coverpkg", "coverprofile"}
_NOT_A_TEST_RUN = {"c", "n", "list", "fuzz"}
_SOURCES = ("GoFiles", "CgoFiles", "CFiles", "CXXFiles", "HFiles", "SFiles", "EmbedFiles")
_FIELDS = ("ImportPath", "Dir", "DepOnly", "ForTest", "Standard", "TestGoFiles", "XTestGoFiles")
_NOT_BUILT = re.compile(r"^FAIL\t(\S+) \[(?:build|setup) failed\]$", re.MULTILINE)

Package = dict[str, Any]


def main(folder: str, arguments: list[str]) -> None:
    common.wrap(["go", *arguments], lambda: _prepare(common.Session(folder), arguments))


def _prepare(session: common.Session, arguments: list[str]) -> Callable[[], int] | None:
    if session.is_inside_test or not arguments:
        return None
    if arguments[0] in ("run", "tool"):
        return _prepare_gotestsum(session, arguments)
    directory, arguments = _take_directory(arguments)
    if arguments[0] != "test":
        return None
    started_in = Path.cwd()
    try:
        os.chdir(directory)
        return GoTest(session, Arguments(arguments[1:])).run
    except Exception:
        os.chdir(started_in)
        session.log_unseen(session.measure)
        raise


def _prepare_gotestsum(session: common.Session, arguments: list[str]) -> Callable[[], int] | None:
    """`go run` and `go tool` put the real `go` first on the PATH of what they start."""
    if "gotestsum" not in arguments[1]:
        return None
    with_wrapper = ["env", f"PATH={session.folder / 'bin'}{os.pathsep}{os.environ['PATH']}"]
    if arguments[0] == "run":
        argv = ["go", "run", "-exec", shlex.join(with_wrapper), *arguments[1:]]
    else:
        program = Path(common.ask(["go", "tool", "-n", arguments[1]]).strip())
        if not program.exists():  # Go keeps the program only once it is in the build cache.
            program = Path(common.ask(["go", "tool", "-n", arguments[1]]).strip())
        argv = [*with_wrapper, str(program.resolve(strict=True)), *arguments[2:]]
    return lambda: os.execvp(argv[0], argv)


def _take_directory(arguments: list[str]) -> tuple[str, list[str]]:
    """`-C` comes first, or straight after the subcommand."""
    for at, word in enumerate(arguments[:2]):
        if word in ("-C", "--C"):
            return arguments[at + 1], arguments[:at] + arguments[at + 2 :]
        if word.startswith(("-C=", "--C=")):
            return word.partition("=")[2], arguments[:at] + arguments[at + 1 :]
    return ".", arguments


class Arguments:
    """The arguments of `go test`, split as it splits them."""

    def __init__(self, words: list[str]) -> None:
        self.flags: list[tuple[str, str]] = []
        self.patterns: list[str] = []
        self.for_binary: list[str] = []
        rest, may_be_package, may_be_value = iter(words), True, False
        for word in rest:
            name, equals, value = word.lstrip("-").removeprefix("test.").partition("=")
            is_flag, was_unknown, may_be_value = word.startswith("-"), may_be_value, False
            may_be_package &= not (is_flag and self.patterns)
            if not is_flag and may_be_package:
                self.patterns.append(word)
            elif word in ("--", "-args", "--args") or not (is_flag or was_unknown):
                self.for_binary += [word, *rest]
            elif is_flag and name in {*_VALUES.split(), *_LOAD_VALUES}:
                self.flags.append((name, value if equals else next(rest)))
            elif is_flag and name in {*_SWITCHES.split(), *_LOAD_SWITCHES}:
                self.flags.append((name, value if equals else "true"))
            else:
                self.for_binary.append(word)
                may_be_package, may_be_value = False, is_flag and not equals


class GoTest:
    """One `go test` command."""

    def __init__(self, session: common.Session, arguments: Arguments) -> None:
        self.session, self.arguments = session, arguments
        version, defaults = common.ask(["go", "env", "GOVERSION", "GOFLAGS"]).split("\n")[:2]
        flags = dict([*Arguments(shlex.split(defaults)).flags, *arguments.flags])
        self.flags = {name: value for name, value in flags.items() if value not in ("", "false")}
        is_old = tuple(map(int, re.findall(r"\d+", version)[:2])) < _OLDEST_GO
        if is_old or self.flags.keys() & _NOT_A_TEST_RUN:
            raise common.NotRecordableError
        self.has_own_coverage = bool(self.flags.keys() & _COVER_FLAGS)
        deep = ["-deps", "-test"] if session.measure else ["-find"]
        self.packages = {each["ImportPath"]: each for each in self._list(deep, arguments.patterns)}
        self.tested = [each for each in self.packages.values() if _is_named(each)]
        if not any(map(self._folder, self.tested)):
            raise common.NotRecordableError
        self.patterns = arguments.patterns
        if session.only:
            wanted = {name.partition("::")[0] for name in session.only}
            self._keep(each for each in self.tested if self._folder(each) in wanted)
        self.untested: list[str] = []
        self.added = self._plan()
        self.output: list[str] = []

    def run(self) -> int:
        self.session.log_command(has_unlisted=self.session.only is not None)
        code = 0
        if self.tested:
            flags = [*_spell(self.arguments.flags), *self.added]
            code = self._go([*flags, *self.patterns, *self.arguments.for_binary])
        elif profile := self.flags.get("coverprofile"):  # The command's next step may read it.
            with contextlib.suppress(OSError):
                Path(self.flags.get("outputdir", ""), profile).write_text("mode: set\n")
        if self.untested:
            plain = (flag for flag in self.arguments.flags if flag[0] not in _COVER_FLAGS)
            code = self._go([*_spell(plain), *self.untested]) or code
        self._log_load_errors()
        self.session.log_end(code)
        return code

    def _plan(self) -> list[str]:
        """Write down what `go_binary` needs to know. Returns the flags to add."""
        folder, theirs = self.session.new_folder(), self._own_cover_packages()
        measured = {
            _plain_path(each)
            for each in self.packages.values()
            if not each.get("Standard") and self._needs_coverage(each)
        }
        ours: set[str] = set()
        needs_more = False
        for package in filter(self._folder, filter(_has_tests, self.tested)):
            linked = self._linked(package)
            seen = measured & set(map(_plain_path, linked))
            own = [package["ImportPath"]] if theirs is None else theirs
            ours |= seen
            needs_more |= not seen <= set(own)
            plan: dict[str, Any] = {
                "folder": self._folder(package),
                "test_files": [*package.get("TestGoFiles", ()), *package.get("XTestGoFiles", ())],
                "sources": self.session.measured(f for each in linked for f in _sources(each)),
                "covered": {_plain_path(e): e["Dir"] for e in linked if _plain_path(e) in seen},
                "own_coverage": own if self.has_own_coverage else [],
                "own_patterns": self.flags.get("coverpkg", ""),
                "exec": shlex.split(self.flags.get("exec", "")),
            }
            (plans := folder / "plans" / plan["folder"]).mkdir(parents=True, exist_ok=True)
            (plans / ".plan").write_text(json.dumps(plan))
        launcher = common.write_launcher(folder / "exec", "go_binary", folder)
        flags = [f'-exec="{launcher}"']
        if self.session.on_failure == "continue":
            flags.append("-failfast=false")
        if needs_more or (ours and theirs == []):
            flags.append(self._cover(ours, theirs))
        return flags

    def _needs_coverage(self, package: Package) -> bool:
        files = _sources(package, ("GoFiles", "CgoFiles"))
        files = [file for file in files if not file.name.endswith("_test.go")]
        # Go's instrumented copy of a file that starts with a byte order mark does not compile.
        return bool(self.session.measured(files)) and not any(
            file.read_bytes().startswith(codecs.BOM_UTF8) for file in files
        )

    def _cover(self, ours: set[str], theirs: list[str] | None) -> str:
        own = {each["ImportPath"] for each in self.tested} if theirs is None else set(theirs)
        # Go would report on a covered package that has no tests, in the project's profile too, and
        # with a tool that some toolchains lack. So those get a command of their own.
        extra = ours - own
        apart = [p for p in self.tested if p["ImportPath"] in extra and not _has_tests(p)]
        if apart:
            self.untested = [each["ImportPath"] for each in apart]
            self._keep(each for each in self.tested if each not in apart)
        return "-coverpkg=" + ",".join(sorted(ours | own))

    def _own_cover_packages(self) -> list[str] | None:
        """What the project's flags cover in every binary. `None` for the tested package alone."""
        if patterns := self.flags.get("coverpkg"):
            found = self._list(["-find"], patterns.split(",")) if self.session.measure else ()
            return [each["ImportPath"] for each in found]
        return None if self.has_own_coverage else []

    def _keep(self, packages: Iterable[Package]) -> None:
        kept = list(packages)
        if len(kept) < len(self.tested):
            self.tested, self.patterns = kept, [each["ImportPath"] for each in kept]

    def _list(self, options: list[str], patterns: list[str]) -> list[Package]:
        flags = _spell(f for f in self.arguments.flags if f[0] in _LOAD_VALUES | _LOAD_SWITCHES)
        fields = ",".join([*_FIELDS, *((*_SOURCES, "Deps") if "-deps" in options else ())])
        text = common.ask(["go", "list", "-e", f"-json={fields}", *options, *flags, *patterns])
        return list(json.loads("[" + text.replace("}\n{", "},{") + "]"))

    def _linked(self, package: Package) -> list[Package]:
        names = self.packages.get(package["ImportPath"] + ".test", {}).get("Deps", ())
        found = (self.packages[name] for name in names if name in self.packages)
        return [each for each in found if not each.get("Standard") and "Dir" in each]

    def _folder(self, package: Package) -> str | None:
        return self.session.relative(package["Dir"]) if "Dir" in package else None

    def _go(self, arguments: list[str]) -> int:
        def on_output(line: bytes) -> None:
            common.print_out(line)
            if not line.startswith(b"{"):
                self.output += [line.decode(errors="replace")] if line.startswith(b"FAIL") else []
            elif b'"build-output"' in line or b" failed]" in line:
                self.output.append(json.loads(line)["Output"])

        def on_error(line: bytes) -> None:
            common.print_error(line)
            self.output.append(line.decode(errors="replace"))

        return common.run(["go", "test", *arguments], on_output, on_error)

    def _log_load_errors(self) -> None:
        output = "".join(self.output)
        errors = re.sub(r"(?m)^FAIL\b.*\n", "", output)
        sections = re.findall(r"(?m)^# (\S+).*\n((?:(?!# [^\[]).*\n)*)", errors)
        for name in _NOT_BUILT.findall(output):
            if folder := self._folder(self.packages.get(name, {})):
                own = "".join(text for of, text in sections if of in (name, f"{name}_test"))
                self.session.log_load_error(folder, own or errors)


def _spell(flags: Iterable[tuple[str, str]]) -> list[str]:
    return [f"-{name}={value}" for name, value in flags]


def _is_named(package: Package) -> bool:
    """Whether the command line names it, unlike a dependency or what `-test` generates."""
    is_generated = package["ImportPath"].endswith(".test") and not _has_tests(package)
    return not (package.get("DepOnly") or package.get("ForTest") or is_generated)


def _has_tests(package: Package) -> bool:
    return "TestGoFiles" in package or "XTestGoFiles" in package


def _plain_path(package: Package) -> str:
    """The import path, less the name of the test binary that it was compiled for."""
    return str(package["ImportPath"]).partition(" ")[0]


def _sources(package: Package, kinds: Iterable[str] = _SOURCES) -> list[Path]:
    return [Path(package["Dir"], name) for kind in kinds for name in package.get(kind, ())]
