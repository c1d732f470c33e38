"""Runs fixers in a scratch tree, and takes each separate edit that they make as a finding."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from pathlib import PurePosixPath

from wfm import command_words
from wfm.checks.artifacts import is_artifact
from wfm.checks.work import nested_warnings
from wfm.checks.workspace import Workspace
from wfm.errors import InputError
from wfm.findings import dependencies, own_change, tools
from wfm.findings.contents import Contents
from wfm.findings.edits.positions import index_lines, to_text
from wfm.findings.edits.splices import Splice, consolidate
from wfm.findings.model import Confidence
from wfm.findings.plan import Fix
from wfm.findings.tracker import TrackedFinding
from wfm.git import changes
from wfm.git.changes import FileChange
from wfm.git.diff import is_binary
from wfm.git.repo import Repo
from wfm.paths import locate_bank
from wfm.process import Completed
from wfm.text import join_first, one_line, slug, without_colour

_NOT_FOUND = (126, 127)
_KILLED = (125, *range(129, 160))
"""What xargs and the shell return for a program that a signal has ended."""
_STACK_TRACE = re.compile(
    rb"(?m)^(?:Traceback \(most recent call last\):|goroutine \d+ \[running\]"
    rb"|thread '.*' .*panicked at |Node\.js v\d|Exception in thread )"
)
_XARGS_FAILED = 123
_CACHE = re.compile(r"(?:^|/)\.[^/]*cache[^/]*(?:/|$)|\.tsbuildinfo$")
_BY_PRODUCT = re.compile(r"(?:~|\.(?:bak|orig|rej|log|tmp)|[.-]lock(?:\.json|\.yaml)?)$")
_LAUNCHERS = re.compile(
    r"-.*|\w+=.*|env|xargs|exec|run|npx|npm|pnpm|yarn|uvx?|pipx|poetry|(?:ba)?sh|python[\d.]*|node"
)
_FAILED_HOOK = re.compile(r"(?m)^- hook id: (\S+)\n((?:- .*\n)*)")
_HOOK_CHANGED_FILES = "- files were modified by this hook"


class Fixers:
    """A run's fixers, and the edits that they make to each version of the files."""

    def __init__(
        self,
        commands: Sequence[str],
        formatters: Iterable[str],
        progress: Callable[[str], None],
        warn: Callable[[str], None],
    ) -> None:
        """`formatters` are the commands that format each commit."""
        used = [tool for tool in map(tools.run_by, formatters) if tool and tool.only_formats]
        self._formatters = {command for command in commands if tools.run_by(command) in used}
        self._unformatted: dict[str, set[str]] = {}
        """The files that each of those changed before any fix. Commits keep the rest formatted."""
        self._names = _distinct_names(commands)
        self._progress, self._warn = progress, warn
        self._cache: dict[object, list[TrackedFinding]] = {}
        self._first_exit_codes: dict[str, int] = {}

    @property
    def commands(self) -> dict[str, str]:
        """By the names that their findings have as their source."""
        return {name: command for command, name in self._names.items()}

    def edits(self, workspace: Workspace, command: str, contents: Contents) -> list[TrackedFinding]:
        """A fixer's edits of `contents`.

        Raises `InputError` if it fails. A version is given to each fixer once.
        """
        if self._unformatted.get(command) == set():
            return []
        if (key := (command, contents.version)) not in self._cache:
            name = self._names[command]
            self._progress(f"running {name}")
            done, files = self._run(workspace, command, contents)
            self._require_success(workspace, command, done, has_changed=bool(files))
            if command in self._formatters:
                own = self._unformatted.setdefault(command, {file.path for file in files})
                files = [file for file in files if file.path in own]
            by_name = [(name, files)]
            if name_of(command) == tools.PRE_COMMIT:
                by_name = self._by_hook(workspace, command, contents, done, files)
            self._cache[key] = [
                entry for each in by_name for entry in _findings(name, *each, contents)
            ]
        return self._cache[key]

    def _run(
        self, workspace: Workspace, command: str, contents: Contents
    ) -> tuple[Completed, list[FileChange]]:
        workspace.check_out(contents.overlay)
        try:
            done = workspace.run(command)
            return done, self._changed_files(workspace, contents)
        finally:
            workspace.clean_up()

    def _changed_files(self, workspace: Workspace, contents: Contents) -> list[FileChange]:
        tree, scratch = workspace.worktree, Repo.discover(workspace.path)
        made = {*tree.new_files(), *tree.collect_edits()}
        new = {p for p in made if p not in contents and not (is_artifact(p) or _CACHE.search(p))}
        if left := sorted(path for path in new if _is_by_product(path, workspace, contents)):
            self._warn(
                f"a fixer's backups, logs and lock files are left out: {join_first(left, 3)}"
            )
        new.difference_update(left)
        work = changes.read_work(
            scratch,
            tree.head,
            without=locate_bank(workspace.repo).record_folders,
            is_artifact=lambda path: path not in new,
        )
        for warning in nested_warnings(work):
            self._warn(warning)
        files = changes.work_files(scratch, tree.head, work)
        # git may show an earlier fix's file with other line ends than those that it was given.
        return [
            FileChange(old._replace(data=contents[old.path]) if old and old.data else old, now)
            for old, now in files
        ]

    def _require_success(
        self, workspace: Workspace, command: str, done: Completed, *, has_changed: bool
    ) -> None:
        """A non-zero exit code may only mean that the tool has changed or found something."""
        code, output = done.exit_code, workspace.redact(without_colour(done.output))
        is_as_at_first = self._first_exit_codes.get(command) == code
        self._first_exit_codes.setdefault(command, code)
        if done.exceeded:
            problem, hint = f"ran past the {done.exceeded} limit", "see --timeout"
        elif code in _NOT_FOUND:
            problem = "could not be started"
            hint = "is it installed? It runs at the root of a fresh checkout; see --setup"
        elif code < 0 or code in _KILLED or (code and _STACK_TRACE.search(done.stderr)):
            problem, hint = "crashed", "its edits may be incomplete, so none is used"
        elif code == 0 or _reports_problems(command, done):
            return
        elif has_changed or is_as_at_first:
            if tools.run_by(command) or not has_changed:
                said = one_line(output.strip().rpartition("\n")[2], 200) or "nothing"
                self._warn(f"the fixer `{command}` exited with {code}, and said: {said}")
            return
        else:
            problem = f"exited with {code} and changed nothing"
            hint = "it runs at the root of a fresh checkout; check its options and settings"
            if not tools.run_by(command):
                hint += ". If that only means that it can fix nothing, append `|| true`"
        raise InputError(f"the fixer `{command}` {problem}", hint, detail=output)

    def _by_hook(
        self,
        workspace: Workspace,
        command: str,
        contents: Contents,
        done: Completed,
        files: list[FileChange],
    ) -> list[tuple[str, list[FileChange]]]:
        """Tell pre-commit's hooks apart, by running each that changed files without the others."""
        failed = _FAILED_HOOK.findall(without_colour(done.output))
        hooks = list(dict.fromkeys(id for id, notes in failed if _HOOK_CHANGED_FILES in notes))
        others = [id for id, notes in failed if id not in hooks and "- exit code" in notes]
        if others and not files:
            self._warn(f"these pre-commit hooks fail, and fix nothing: {join_first(others, 8)}")
        if len(hooks) < 2:
            return [(hooks[0] if hooks else tools.PRE_COMMIT, files)]
        results = []
        for hook in hooks:
            self._progress(f"running {hook}")
            skipped = [id for id, _ in failed if id != hook and id in (*hooks, *others)]
            alone = tools.skipping_hooks(command, skipped)
            done, own = self._run(workspace, alone, contents)
            self._require_success(workspace, command, done, has_changed=True)
            results.append((hook, own))
        return results


def name_of(command: str) -> str:
    """The name of the tool that a command runs, past launchers such as `npx` and `xargs`."""
    if tool := tools.run_by(command):
        return tool.name
    own = re.sub(r"^[\s(]*(?:cd [^;&]*(?:&&|;))?(?:\s*(?:git ls-files|find) [^|]*\|)?", "", command)
    words = (word for word in command_words.words(own) if not _LAUNCHERS.fullmatch(word))
    program = next((word for word in words if re.fullmatch(r"[\w./@:$+-]+", word)), "")
    return slug(PurePosixPath(program).stem, 40) if program else "fixer"


def _distinct_names(commands: Sequence[str]) -> dict[str, str]:
    """A tool that is given twice, with other options, is `sed` and `sed-2`."""
    names: dict[str, str] = {}
    uses = Counter[str]()
    for command in commands:
        uses[name := name_of(command)] += 1
        names[command] = name if uses[name] == 1 else f"{name}-{uses[name]}"
    return names


def _reports_problems(command: str, done: Completed) -> bool:
    """Whether a known tool's exit code says that it has run."""
    if not (tool := tools.run_by(command)):
        return False
    is_problem = done.exit_code in tool.problem_codes
    # xargs hides which code it was. A tool's usage errors go to stderr, with its usage.
    is_problem |= (
        done.exit_code == _XARGS_FAILED
        and bool(tool.problem_codes)
        and (b"usage:" not in done.stderr.lower())
    )
    return is_problem and bool(re.search(tool.summary, without_colour(done.output)))


def _is_by_product(path: str, workspace: Workspace, contents: Contents) -> bool:
    """Whether a new file is a backup, a log or a lock file. A backup may have any suffix."""
    if _BY_PRODUCT.search(path):
        return True
    file = workspace.path / path
    stems = (path[:n] for n in range(path.rfind("/") + 2, len(path)))
    copied = (s for s in stems if s in contents and (workspace.path / s).is_file())
    return any(file.is_file() and file.read_bytes() == contents[stem] for stem in copied)


def _findings(
    tool: str, name: str, files: Sequence[FileChange], contents: Contents
) -> list[TrackedFinding]:
    found = []
    for entry in own_change.findings_of(files):
        entry = entry.with_finding(
            id=f"{name}-{entry.id.rpartition('-')[2]}",
            source_workflow=tool,
            category=name,
            confidence=Confidence.MEDIUM,
            is_own=False,
            from_fixer=True,
        )
        found.append(described(entry._replace(from_scan=True, made_from=contents)))
    return _joined(found, contents)


def described(entry: TrackedFinding) -> TrackedFinding:
    """A fixer's hunk, with its lines in the file that the fixer was given, and a title."""
    if not (entry.made_from and entry.splices and entry.finding.line_start):
        return entry
    first, last = entry.splices[0], entry.splices[-1]
    old = entry.made_from[first.path] or b""
    lines = index_lines(old).covering(first.start, last.end)
    return entry.with_finding(
        line_start=lines.start + 1, line_end=lines.stop, title=_title(old, entry.splices)
    )


def _joined(entries: Sequence[TrackedFinding], contents: Contents) -> list[TrackedFinding]:
    """Make one finding of two edits of a file that need each other, as an import and its use.

    The lower one gives the finding its place and its title.
    """
    by_fix = {Fix([entry.finding], entry.splices): entry for entry in entries}
    hunks = [fix for fix in by_fix if fix.splices and fix.findings[0].line_start]
    needed = dependencies.needs([(contents, hunks)])
    for fix in hunks:
        mutual = (other for other in needed.get(fix, ()) if fix in needed.get(other, ()))
        below = [o for o in mutual if o.paths == fix.paths and o.splices[0] > fix.splices[0]]
        if len(below) == 1:
            upper, lower = by_fix.pop(fix), by_fix[below[0]]
            by_fix[below[0]] = lower._replace(
                splices=consolidate([*upper.splices, *lower.splices])
            ).with_finding(edits=(*upper.finding.edits, *lower.finding.edits))
    return list(by_fix.values())


def _title(data: bytes, splices: Sequence[Splice]) -> str:
    """What an edit does, in the words that it changes."""
    if is_binary(data):
        return "change the file"
    old = [word for s in splices for word in to_text(data[s.start : s.end]).split()]
    new = [word for s in splices for word in to_text(s.new or b"").split()]
    if "".join(old) == "".join(new):
        return "change whitespace"
    for _ in ("start", "end"):
        pairs = enumerate(zip(old, new, strict=False))
        same = next((n for n, (a, b) in pairs if a != b), min(len(old), len(new)))
        old, new = old[same:][::-1], new[same:][::-1]
    before, after = (one_line(" ".join(words), 40) for words in (old, new))
    if before and after:
        return f"replace `{before}` with `{after}`"
    return f"remove `{before}`" if before else f"add `{after}`"
