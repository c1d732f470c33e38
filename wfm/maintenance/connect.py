"""Connecting agents, and undoing that. Every file is worked out before the first is written."""

import contextlib
import hashlib
import json
import os
import shutil
from dataclasses import dataclass
from pathlib import Path

from wfm import readers
from wfm.agents.hosts import INSTRUCTIONS, KNOWN, OTHER, Host, checked_name, host
from wfm.agents.settings import Block, OwnFile, served_by_block
from wfm.agents.settings_part import Part, TakenError
from wfm.errors import InputError
from wfm.files import load_state, write_atomically
from wfm.git.repo import Repo
from wfm.locks import lock_directory
from wfm.memory.bank import Bank

# MERGED events.connecting.draft: The repository's files as they are going to be. Nothing is written
# until all of it is known.
#
# Taking a part out cannot tell whether the file, a folder or an empty `"hooks": {}` was there
# before
# it. A receipt in the git directory says so, where it matters. Without one, whatever is empty goes.


_BOM = "\ufeff"
_RECEIPT = "wfm-connect.json"


class Draft:
    def __init__(self, checkout: Repo) -> None:
        self.root = checkout.root.resolve()
        self._receipt_path = checkout.git_dir / _RECEIPT
        self._receipt = load_state(self._receipt_path)
        self._found: dict[Path, str | None] = {}
        self._texts: dict[Path, str | None] = {}
        """Only what has been written."""

    def target(self, path: str) -> Path:
        """Where `path` really is. A symlink that stays in the work tree is followed."""
        target = Path(os.path.realpath(self.root / path))
        if not target.is_relative_to(self.root) or target.is_relative_to(self.root / ".git"):
            problem = "a symlink leads it out of the repository"
        elif target == Path(os.path.realpath(self.root / ".clinerules")):
            problem = "it is a symlink to .clinerules, which wfm never edits"
        elif os.path.lexists(target) and not target.is_file():
            problem = "it is not a file"
        elif way := [p for p in target.parents if os.path.lexists(p) and not p.is_dir()]:
            problem = f"{self._name(way[0])} is not a folder"
        else:
            return target
        raise InputError(
            f"{path}: {problem}", "nothing was changed: move it away, and run this again"
        )

    def can_write(self, path: str) -> bool:
        with contextlib.suppress(InputError):
            return bool(self.target(path))
        return False

    def read(self, path: str) -> str | None:
        target = self.target(path)
        if target not in self._found:
            data = readers.read_file(target, path, 8 * readers.MIB) if target.exists() else None
            self._found[target] = None if data is None else data.decode(errors="surrogateescape")
        text = self._texts.get(target, self._found[target])
        return text and text.removeprefix(_BOM)

    def write(self, path: str, text: str | None) -> None:
        self.read(path)
        target = self.target(path)
        has_bom = (self._found[target] or "").startswith(_BOM)
        self._texts[target] = _BOM + text if text is not None and has_bom else text

    def expect_back(self, path: str, rest: str | None) -> None:
        """Note that `rest`, which is what undoing will leave, stands for the file as it is now."""
        target, text = self.target(path), self.read(path)
        self._receipt.pop(self._name(target), None)
        if text is not None and rest != text:
            self._receipt[self._name(target)] = [_digest(rest), text]
        for folder in target.parents:
            if folder.is_relative_to(self.root) and folder.is_dir() and not any(folder.iterdir()):
                self._receipt[f"{self._name(folder)}/"] = True

    def put_back(self, path: str) -> None:
        """Call it when no more is to be taken out of the file."""
        name = self._name(self.target(path))
        match self._receipt.get(name):
            case [digest, str() as text] if digest == _digest(self.read(path)):
                self.write(path, text)
                del self._receipt[name]

    def save(self) -> dict[str, str]:
        """Each file that changes, with `created`, `updated` or `removed`."""
        changed = [target for target, text in self._texts.items() if self._differs(target, text)]
        if not changed:
            return {}
        # A kill must not come between a file and its receipt, whichever way it is changed.
        self._keep(load_state(self._receipt_path) | self._receipt)
        try:
            for target in changed:
                self._store(target, self._texts[target])
        except BaseException:
            for target in changed:
                with contextlib.suppress(OSError):
                    self._store(target, self._found[target])
            raise
        self._keep(self._receipt)
        return {self._name(target): self._change(target) for target in changed}

    def _keep(self, receipt: dict[str, object]) -> None:
        """It may quote private settings. In a sandbox the git directory may be read-only."""
        with contextlib.suppress(OSError):
            if receipt:
                write_atomically(self._receipt_path, json.dumps(receipt).encode(), mode=0o600)
            else:
                self._receipt_path.unlink()

    def _differs(self, target: Path, text: str | None) -> bool:
        return text != self._found[target] or (_is_script(text) and not os.access(target, os.X_OK))

    def _change(self, target: Path) -> str:
        if self._texts[target] is None:
            return "removed"
        return "created" if self._found[target] is None else "updated"

    def _store(self, target: Path, text: str | None) -> None:
        if text is not None:
            mode = 0o755 if _is_script(text) else None
            write_atomically(target, text.encode(errors="surrogateescape"), mode=mode)
            return
        target.unlink(missing_ok=True)
        for folder in target.parents:
            if folder == self.root or not folder.is_dir() or any(folder.iterdir()):
                break
            if self._receipt.pop(f"{self._name(folder)}/", None):
                break
            folder.rmdir()

    def _name(self, target: Path) -> str:
        return target.relative_to(self.root).as_posix()


def _is_script(text: str | None) -> bool:
    return (text or "").startswith("#!")


def _digest(text: str | None) -> str:
    return hashlib.sha256(ascii(text).encode()).hexdigest()


# MERGED events.connecting.survey: Which agents a repository is connected to, and what keeps each
# from working.


NOT_ON_PATH = "`wfm` is not on PATH, so the hooks and the MCP server do nothing; add its folder"


@dataclass(frozen=True)
class AgentStatus:
    agent: str
    problems: list[str]
    notes: list[str]
    """Where the user has chosen their own over wfm's."""


def agent_statuses(checkout: Repo) -> list[AgentStatus]:
    draft = Draft(checkout)
    return [_status(draft, one) for one in connected(draft)]


def connected(draft: Draft) -> list[Host]:
    """A skill or a server tells nothing, as agents share them and people add them by hand."""
    names = list(KNOWN)
    with contextlib.suppress(InputError, OSError):
        names += served_by_block(draft.read(INSTRUCTIONS))
    return [
        one
        for one in (host(name, draft.root) for name in names)
        if any(
            part.role not in ("skill", "MCP server") and _is_there(draft, part, one.name)
            for part in one.parts + one.elsewhere
        )
    ]


def _is_there(draft: Draft, part: Part, agent: str) -> bool:
    text = None
    try:
        text = draft.read(part.path)
        return part.is_in(text)
    except (InputError, OSError):
        return f"wfm hook {agent}" in (text or "")


def _status(draft: Draft, one: Host) -> AgentStatus:
    problems, notes = [], []
    for part in one.parts:
        try:
            if problem := _problem(draft, part, one.name):
                problems.append(problem)
        except TakenError as taken:
            notes.append(str(taken))
        except InputError as error:
            problems.append(error.message)
        except OSError as error:
            problems.append(f"{part.path}: {error.strerror}")
    if not shutil.which("wfm"):
        problems.append(NOT_ON_PATH)
    return AgentStatus(one.name, list(dict.fromkeys(problems)), notes)


def _problem(draft: Draft, part: Part, agent: str) -> str | None:
    text = draft.read(part.path)
    if part.put_in(text) != text:
        state = "out of date" if part.is_in(text) else "missing"
    elif (text or "").startswith("#!") and not os.access(draft.target(part.path), os.X_OK):
        state = "not executable"
    else:
        return part.obstacle(text)
    return f"{part.path}: {part.role} {state}; run `wfm connect {agent}`"


@dataclass(frozen=True)
class ConnectedAgent:
    agent: str
    command: str | None
    by_hand: list[str]
    """What the person must still do."""


@dataclass(frozen=True)
class FileChange:
    path: str
    change: str
    """`created`, `updated` or `removed`."""


@dataclass(frozen=True)
class Connection:
    agents: list[ConnectedAgent]
    files: list[FileChange]
    warnings: list[str]


def connect(*agents: str, undo: bool = False, cwd: str | os.PathLike[str] = ".") -> Connection:
    """Put wfm's hooks, MCP server, skill and command in each agent's project settings.

    Raises `InputError`, with nothing changed, if one of those files cannot be merged into.
    """
    if not (names := list(dict.fromkeys(map(checked_name, agents)))):
        raise InputError("no agent was named", f"choose from {', '.join(KNOWN)}, {OTHER}")
    bank = Bank.open(cwd)
    with lock_directory(bank.root):
        draft = Draft(bank.checkout)
        hosts = [host(name, draft.root) for name in names]
        warnings = _take_out(draft, hosts) if undo else _put_in(draft, hosts) + _lacking(bank)
        changes = draft.save()
    return Connection(
        [ConnectedAgent(one.name, one.command, [] if undo else one.by_hand) for one in hosts],
        [FileChange(*change) for change in changes.items()],
        list(dict.fromkeys(warnings)),
    )


def _put_in(draft: Draft, hosts: list[Host]) -> list[str]:
    by_file: dict[Path, list[Part]] = {}
    for part in (part for one in hosts for part in one.parts):
        by_file.setdefault(draft.target(part.path), []).append(part)
    warnings = [warning for parts in by_file.values() for warning in _merge(draft, parts)]
    for part in _reachable(draft, [part for one in hosts for part in one.elsewhere]):
        if draft.target(part.path) not in by_file:
            _remove(draft, part)
    return warnings


def _merge(draft: Draft, parts: list[Part]) -> list[str]:
    """`parts` are all in one file."""
    path, warnings = parts[0].path, []
    before = text = draft.read(path)
    for part in parts:
        try:
            text = part.put_in(text)
        except TakenError as taken:
            warnings.append(str(taken))
        warnings += filter(None, [part.obstacle(text)])
    if text != before and not any(part.is_in(before) for part in parts):
        rest = text
        for part in parts:
            rest = part.taken_from(rest)
        draft.expect_back(path, rest)
    if any(part.is_in(text) for part in parts):
        draft.write(path, text)
    return warnings


def _take_out(draft: Draft, hosts: list[Host]) -> list[str]:
    leaving = {one.name for one in hosts}
    staying = [one for one in connected(draft) if one.name not in leaving]
    needed = {
        (draft.target(part.path), part.role)
        for part in _reachable(draft, [part for one in staying for part in one.parts])
        if not isinstance(part, Block)
    }
    warnings = []
    parts = _reachable(draft, [part for one in hosts for part in one.parts + one.elsewhere])
    parts = [part for part in parts if (draft.target(part.path), part.role) not in needed]
    before = {part.path: draft.read(part.path) for part in parts}
    for part in parts:
        _remove(draft, part)
        if isinstance(part, OwnFile) and part.is_edited(draft.read(part.path)):
            warnings.append(
                f"{part.path} has your edits, and stays; delete it if you are done with it"
            )
    for path, text in before.items():
        if draft.read(path) != text:
            draft.put_back(path)
    others = [one.name for one in staying if one.name not in KNOWN]
    if others and leaving - KNOWN.keys():
        warnings.append(f"the block in AGENTS.md stays for {', '.join(others)}")
    return warnings


def _remove(draft: Draft, part: Part) -> None:
    text = draft.read(part.path)
    if (rest := part.taken_from(text)) != text:
        draft.write(part.path, rest)


def _reachable(draft: Draft, parts: list[Part]) -> list[Part]:
    """Where wfm would refuse to write, it has nothing to take out."""
    return [part for part in parts if draft.can_write(part.path)]


def _lacking(bank: Bank) -> list[str]:
    warnings = [] if shutil.which("wfm") else [NOT_ON_PATH]
    if bank.index not in bank.files:
        warnings.append("`wfm init` has not been run here, so there is no memory to brief from")
    return warnings
