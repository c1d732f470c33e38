"""Runs the project's formatter on what the fixes have changed.

A formatted file is a function of its base and its fixed version alone, so the tree that is verified
and the tree that is committed agree. One run formats one version of every file, and no version is
formatted twice.
"""

import itertools
import shlex
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass

from wfm.checks.workspace import Workspace
from wfm.config import Config
from wfm.findings import tools
from wfm.findings.contents import Contents
from wfm.findings.edits.positions import carry, index_lines
from wfm.findings.edits.reformat import format_changes
from wfm.findings.edits.splices import Splice
from wfm.findings.passes import Pass
from wfm.findings.plan import Fix
from wfm.findings.syntax_check import SyntaxCheck
from wfm.git.diff import changed_lines, is_binary
from wfm.git.modes import mode_of, with_mode
from wfm.git.repo import Mode
from wfm.git.worktree import Overlay
from wfm.paths import CONFIG_PATH
from wfm.text import one_line

_FILES = "{files}"
_FILES_PER_RUN = 500

_Version = tuple[str, bytes]
"""A path and its content."""


@dataclass(frozen=True)
class FormatCommand:
    template: str
    """A shell command, in which `{files}` stands for the files to format."""
    suffixes: tuple[str, ...] = ("",)
    is_assumed: bool = False
    """Whether only the language suggests it. It then takes just the files that already pass it."""

    @classmethod
    def of(cls, found: tools.ConfiguredTool) -> "FormatCommand":
        suffixes = tuple(found.tool.formats)
        start = shlex.split(found.format_command(suffixes[:1]) or "")[:-1]
        return cls(f"{shlex.join(start)} {_FILES}", suffixes, found.is_assumed)

    def takes(self, path: str) -> bool:
        return path.endswith(self.suffixes)

    def for_files(self, paths: Iterable[str]) -> str:
        return self.template.replace(_FILES, shlex.join(f"./{path}" for path in paths))


def format_commands(config: Config, base: Contents) -> list[FormatCommand]:
    """The formatter that the settings name, or else those that the project has configured."""
    if config.formatter is False:
        return []
    found = tools.configured(base.repo.root, base.repo.files_at(base.base))
    if isinstance(config.formatter, str):
        if not ((tool := tools.named(config.formatter)) and tool.formats):
            return [FormatCommand(config.formatter)]
        own = [each for each in found if each.tool is tool and not each.is_assumed]
        found = own or [tools.ConfiguredTool(tool, tool.program)]
    return [FormatCommand.of(each) for each in found if each.tool.formats]


def undone_fixes(passes: Sequence[Pass], formatted: Contents) -> list[Fix]:
    """The fixes that a formatter has turned back into the code that they replaced."""
    intended = passes[-1].after
    rewritten = {path for path in intended.overlay if intended[path] != formatted[path]}
    return [
        fix
        for done in passes
        for fix in done.landed
        if fix.paths <= rewritten and all(_is_undone(s, done, formatted) for s in fix.splices)
    ]


class Formatter:
    def __init__(
        self,
        workspace: Workspace,
        base: Contents,
        commands: Sequence[FormatCommand],
        warn: Callable[[str], None],
    ) -> None:
        self._base, self._warn = base, warn
        self._runners = [_Runner(workspace, base, command) for command in commands]
        self._chosen: dict[str, _Runner | None] = {}
        self._results: dict[_Version, bytes] = {}

    def formatted(self, contents: Contents) -> Contents:
        return contents.with_files(self.format_each([contents.overlay])[0])

    def find_undone(self, contents: Contents, fixes: Sequence[Fix]) -> list[Fix]:
        """Those of `fixes` that formatting would turn back. They need not be compatible."""
        if not (self._runners and fixes):
            return []
        made = Pass.of((contents, SyntaxCheck(contents).select([], fixes)))
        return undone_fixes([made], self.formatted(made.after))

    def format_each(self, overlays: Sequence[Overlay]) -> list[Overlay]:
        """Successive versions of some files, each with its changes from the base formatted."""
        latest = {path: data for files in overlays for path, data in files.items()}
        self._choose([path for path in latest if path not in self._chosen])
        for runner in self._runners:
            versions = dict.fromkeys(
                (path, data[:])
                for files in overlays
                for path, data in files.items()
                if data and self._chosen[path] is runner and not is_binary(data)
            )
            self._format(runner, [v for v in versions if v not in self._results], latest)
            if versions and runner.problem:
                self._warn(runner.problem)
        return [{path: self._result(path, data) for path, data in o.items()} for o in overlays]

    def _result(self, path: str, data: bytes | None) -> bytes | None:
        return data and with_mode(self._results.get((path, data[:]), data[:]), mode_of(data))

    def _choose(self, paths: Collection[str]) -> None:
        """Where several formatters take a file, it gets the one that changes the base least."""
        originals = self._base.originals(paths)
        regular = [p for p in paths if self._base.mode(p) in (Mode.FILE, Mode.EXECUTABLE)]
        costs: defaultdict[str, dict[_Runner, tuple[bool, int]]] = defaultdict(dict)
        for runner in self._runners:
            own = {path: originals[path] or b"" for path in regular if runner.command.takes(path)}
            outputs = runner.format(list(own.items()), {})
            for path, data in own.items():
                hunks = sum(1 for _ in changed_lines(data, outputs[path, data]))
                if not (runner.command.is_assumed and (hunks or runner.problem)):
                    costs[path][runner] = (bool(runner.problem), hunks)
        for path in paths:
            self._chosen[path] = min(costs[path], key=costs[path].__getitem__, default=None)

    def _format(self, runner: "_Runner", versions: Sequence[_Version], around: Overlay) -> None:
        whole, partial = runner.format(versions, around), {}
        for path, data in versions:
            base = self._base[path] or b""
            tidy = runner.format([(path, base)], {})[path, base]
            partial[path, data] = format_changes(base, tidy, data, whole[path, data])
        # A part of the formatter's changes is safe if the formatter makes the same file of it.
        again = runner.format(
            [(v[0], made) for v, made in partial.items() if made != whole[v]], around
        )
        for version, made in partial.items():
            is_safe = again.get((version[0], made), made) == whole[version]
            self._results[version] = made if is_safe else version[1]


class _Runner:
    """Runs one formatter on whole files."""

    def __init__(self, workspace: Workspace, base: Contents, command: FormatCommand) -> None:
        self._workspace, self._base = workspace, base
        self.command = command
        self.problem = ""
        """The warning about its first failure."""
        self._is_unusable = False
        self._outputs: dict[_Version, bytes] = {}

    def format(self, versions: Sequence[_Version], around: Overlay) -> dict[_Version, bytes]:
        """`around` has the other files, which a formatter may look for as modules."""
        new = (v for v in dict.fromkeys(versions) if v[1] and v not in self._outputs)
        for files in _batches(new):
            edited = {} if self._is_unusable else self._run(files, around)
            for path, data in files.items():
                self._outputs[path, data] = _with_line_ends_of(data, edited.get(path) or data)
        return {version: self._outputs.get(version, version[1]) for version in versions}

    def _run(self, files: dict[str, bytes], around: Overlay) -> Overlay:
        self._workspace.check_out(self._base.with_files({**around, **files}).overlay)
        done = self._workspace.run(self.command.for_files(files))
        edited = self._workspace.clean_up()
        # Some exit non-zero for having changed a file, or for one file that they cannot parse.
        if done.succeeded or (edited and not done.exceeded):
            return edited
        self._is_unusable = bool(done.exceeded) or done.exit_code in (126, 127)
        if not self.problem:
            said = one_line(self._workspace.redact(done.output), 200) or "no output"
            self.problem = (
                f"the formatter `{self.command.template}` failed, so the fixes may be unformatted "
                f"({said}); `formatter` in {CONFIG_PATH} names another, or is false for none"
            )
        return {}


def _is_undone(splice: Splice, done: Pass, formatted: Contents) -> bool:
    old, new, final = (c[splice.path] or b"" for c in (done.before, done.after, formatted))
    restored = splice.start < splice.end and carry(old, final, splice.start, splice.end)
    return old == final or (bool(restored) and carry(new, final, *done.places[splice]) is None)


def _batches(versions: Iterable[_Version]) -> Iterator[dict[str, bytes]]:
    """The fewest sets of files that hold all the versions, each short enough for one command."""
    by_path = defaultdict(list)
    for version in versions:
        by_path[version[0]].append(version)
    for each in itertools.zip_longest(*by_path.values()):
        present = list(filter(None, each))
        for start in range(0, len(present), _FILES_PER_RUN):
            yield dict(present[start : start + _FILES_PER_RUN])


def _with_line_ends_of(data: bytes, formatted: bytes) -> bytes:
    """A checkout may have CRLF where the repository, and so the formatter's settings, have LF."""
    is_converted = b"\r\n" in data and b"\r\n" not in formatted
    return index_lines(data).in_local_style(formatted[:], 0) if is_converted else formatted[:]
