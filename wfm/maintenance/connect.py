"""`wfm connect`: adding wfm to agents' project settings, removing it, and checking on it."""

import contextlib
import difflib
import hashlib
import json
import os
import re
import shutil
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from wfm import readers
from wfm.agents import AGENTS
from wfm.agents.settings import (
    INSTRUCTIONS,
    GeneratedFile,
    InstructionsBlock,
    Part,
    Setup,
    UserOwnedError,
    agents_in_block,
    generic_setup,
)
from wfm.errors import InputError
from wfm.files import load_state, write_atomically
from wfm.git.repo import Repo
from wfm.locks import lock_directory
from wfm.memory.bank import Bank
from wfm.paths import USER_RULES_PATH

_OTHER = "other"
_PROSE_ROLES = ("skill", "command", "instructions")
"""The parts that only a model reads. An older wording of them still works."""
_BOM = "\ufeff"
_RECEIPT = "wfm-connect.json"

_NOT_ON_PATH = "`wfm` is not on PATH, so the hooks and the MCP server do nothing; add its folder"


@dataclass(frozen=True)
class ConnectedAgent:
    agent: str
    command: str | None
    by_hand: list[str]
    """What the person must still do."""


@dataclass(frozen=True)
class SettingsChange:
    path: str
    change: str
    """`created`, `updated` or `removed`."""


@dataclass(frozen=True)
class Connection:
    agents: list[ConnectedAgent]
    files: list[SettingsChange]
    warnings: list[str]


@dataclass(frozen=True)
class AgentStatus:
    agent: str
    problems: list[str]
    notes: list[str]
    """Harmless differences: a file of the user's in place of wfm's, or an older text."""


def connect(*agents: str, undo: bool = False, cwd: str | os.PathLike[str] = ".") -> Connection:
    """Put wfm's hooks, MCP server, skill and command in each agent's project settings.

    Raises `InputError`, with nothing changed, if one of those files cannot be merged into.
    """
    if not agents:
        raise InputError("no agent was named", _choices())
    bank = Bank.open(cwd)
    with lock_directory(bank.root):
        draft = _Draft(bank.checkout)
        setups = _setups((_check_name(name, draft) for name in agents), draft.root)
        warnings = (
            _remove_all(draft, setups) if undo else _add_all(draft, setups) + _setup_warnings(bank)
        )
        changes = draft.save()
    return Connection(
        [
            ConnectedAgent(name, setup.command, [] if undo else setup.by_hand)
            for name, setup in setups.items()
        ],
        [SettingsChange(*change) for change in changes.items()],
        list(dict.fromkeys(warnings)),
    )


def agent_statuses(checkout: Repo) -> list[AgentStatus]:
    """The connected agents, each with the problems that keep it from working."""
    draft = _Draft(checkout)
    return [_status(draft, name, setup) for name, setup in _connected(draft).items()]


class _Draft:
    """The repository's files as they are going to be. Nothing is written until all are known.

    Removing a part cannot tell whether the file, a folder or an empty `"hooks": {}` was there
    before. A receipt in the git directory records that. Without one, whatever is empty is removed.
    """

    def __init__(self, checkout: Repo) -> None:
        self.root = checkout.root.resolve()
        self._receipt_path = checkout.git_dir / _RECEIPT
        self._receipt = load_state(self._receipt_path)
        self._originals: dict[Path, str | None] = {}
        self._texts: dict[Path, str | None] = {}
        """The files that have been written, with their new text."""

    def target(self, path: str) -> Path:
        """Where `path` really is. A symlink that stays in the work tree is followed."""
        target = Path(os.path.realpath(self.root / path))
        if not target.is_relative_to(self.root) or target.is_relative_to(self.root / ".git"):
            problem = "a symlink points out of the repository"
        elif target == Path(os.path.realpath(self.root / USER_RULES_PATH)):
            problem = "it is a symlink to .clinerules, which wfm never edits"
        elif os.path.lexists(target) and not target.is_file():
            problem = "it is not a file"
        elif blockers := [p for p in target.parents if os.path.lexists(p) and not p.is_dir()]:
            problem = f"{self._name(blockers[0])} is not a folder"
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
        if target not in self._originals:
            data = readers.read_file(target, path, 8 * readers.MIB) if target.exists() else None
            self._originals[target] = (
                None if data is None else data.decode(errors="surrogateescape")
            )
        text = self._texts.get(target, self._originals[target])
        return text and text.removeprefix(_BOM)

    def write(self, path: str, text: str | None) -> None:
        self.read(path)
        target = self.target(path)
        has_bom = (self._originals[target] or "").startswith(_BOM)
        self._texts[target] = _BOM + text if text is not None and has_bom else text

    def record_original(self, path: str, rest: str | None) -> None:
        """Record the file's present text, to be restored when undoing leaves exactly `rest`."""
        target, text = self.target(path), self.read(path)
        self._receipt.pop(self._name(target), None)
        if text is not None and rest != text:
            self._receipt[self._name(target)] = [_digest(rest), text]
        for folder in target.parents:
            if folder.is_relative_to(self.root) and folder.is_dir() and not any(folder.iterdir()):
                self._receipt[f"{self._name(folder)}/"] = True

    def restore_original(self, path: str) -> None:
        """Restore the recorded text. Call it after the last part is removed from the file."""
        name = self._name(self.target(path))
        match self._receipt.get(name):
            case [digest, str() as text] if digest == _digest(self.read(path)):
                self.write(path, text)
                del self._receipt[name]

    def save(self) -> dict[str, str]:
        """Write all files or none. Returns each with `created`, `updated` or `removed`."""
        changed = [target for target, text in self._texts.items() if self._differs(target, text)]
        if not changed:
            return {}
        # A kill must not come between a file and its receipt, whichever way it is changed.
        self._save_receipt(load_state(self._receipt_path) | self._receipt)
        try:
            for target in changed:
                self._store(target, self._texts[target])
        except BaseException:
            for target in changed:
                with contextlib.suppress(OSError):
                    self._store(target, self._originals[target])
            raise
        self._save_receipt(self._receipt)
        return {self._name(target): self._change(target) for target in changed}

    def _save_receipt(self, receipt: dict[str, object]) -> None:
        """The receipt may quote private settings. In a sandbox, the folder may be read-only."""
        with contextlib.suppress(OSError):
            if receipt:
                write_atomically(self._receipt_path, json.dumps(receipt).encode(), mode=0o600)
            else:
                self._receipt_path.unlink()

    def _differs(self, target: Path, text: str | None) -> bool:
        return text != self._originals[target] or (
            _is_script(text) and not os.access(target, os.X_OK)
        )

    def _change(self, target: Path) -> str:
        if self._texts[target] is None:
            return "removed"
        return "created" if self._originals[target] is None else "updated"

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


def _check_name(typed: str, draft: _Draft) -> str:
    """Any name is accepted, unless it looks like a misspelling of a known agent's."""
    name = typed.strip().lower()
    if name in (*AGENTS, _OTHER, *_named_in_block(draft)):
        return name
    words = re.split(r"[\W_]+", name)
    close = [known for known in AGENTS if known in words or name.startswith(known)]
    if close := close or difflib.get_close_matches(name, [*AGENTS, _OTHER], n=1, cutoff=0.8):
        hint = f'did you mean "{close[0]}"? `wfm connect {_OTHER}` is for any other agent'
        raise InputError(f'unknown agent "{typed}"', hint)
    if not re.fullmatch(r"\w+(?:[ .-]\w+)*", name):
        raise InputError(f'"{typed}" is not the name of an agent', _choices())
    return name


def _choices() -> str:
    return f"choose from {', '.join(AGENTS)}, {_OTHER}"


def _setups(names: Iterable[str], root: Path) -> dict[str, Setup]:
    return {
        name: AGENTS[name].setup(root) if name in AGENTS else generic_setup(name) for name in names
    }


def _add_all(draft: _Draft, setups: dict[str, Setup]) -> list[str]:
    by_file: dict[Path, list[Part]] = {}
    for part in (part for setup in setups.values() for part in setup.parts):
        by_file.setdefault(draft.target(part.path), []).append(part)
    warnings = [warning for parts in by_file.values() for warning in _add_to_file(draft, parts)]
    for part in _writable(
        draft, [part for setup in setups.values() for part in setup.other_layout]
    ):
        if draft.target(part.path) not in by_file:
            _remove(draft, part)
    return warnings


def _add_to_file(draft: _Draft, parts: list[Part]) -> list[str]:
    """Add parts that are all in one file. Returns warnings."""
    path, warnings = parts[0].path, []
    before = text = draft.read(path)
    for part in parts:
        try:
            text = part.add_to(text)
        except UserOwnedError as error:
            warnings.append(str(error))
        warnings += filter(None, [part.obstacle(text)])
    if text != before and not any(part.is_in(before) for part in parts):
        rest = text
        for part in parts:
            rest = part.remove_from(rest)
        draft.record_original(path, rest)
    if any(part.is_in(text) for part in parts):
        draft.write(path, text)
    return warnings


def _remove_all(draft: _Draft, setups: dict[str, Setup]) -> list[str]:
    staying = {name: setup for name, setup in _connected(draft).items() if name not in setups}
    needed = {
        (draft.target(part.path), part.role)
        for part in _writable(draft, [part for setup in staying.values() for part in setup.parts])
        if not isinstance(part, InstructionsBlock)
    }
    warnings = []
    parts = _writable(
        draft, [part for setup in setups.values() for part in (*setup.parts, *setup.other_layout)]
    )
    parts = [part for part in parts if (draft.target(part.path), part.role) not in needed]
    before = {part.path: draft.read(part.path) for part in parts}
    for part in parts:
        _remove(draft, part)
        if isinstance(part, GeneratedFile) and part.is_edited(draft.read(part.path)):
            warnings.append(
                f"{part.path} has your edits, and stays; delete it if you are done with it"
            )
    for path, text in before.items():
        if draft.read(path) != text:
            draft.restore_original(path)
    others = [name for name in staying if name not in AGENTS]
    if others and setups.keys() - AGENTS.keys():
        warnings.append(f"the block in AGENTS.md stays for {', '.join(others)}")
    return warnings


def _remove(draft: _Draft, part: Part) -> None:
    text = draft.read(part.path)
    if (rest := part.remove_from(text)) != text:
        draft.write(part.path, rest)


def _writable(draft: _Draft, parts: list[Part]) -> list[Part]:
    """Where wfm would refuse to write, it has nothing to remove."""
    return [part for part in parts if draft.can_write(part.path)]


def _setup_warnings(bank: Bank) -> list[str]:
    warnings = [] if shutil.which("wfm") else [_NOT_ON_PATH]
    if bank.index not in bank.files:
        warnings.append("`wfm init` has not been run here, so there is no memory to brief from")
    return warnings


def _is_script(text: str | None) -> bool:
    return (text or "").startswith("#!")


def _digest(text: str | None) -> str:
    return hashlib.sha256(ascii(text).encode()).hexdigest()


def _connected(draft: _Draft) -> dict[str, Setup]:
    """A skill or a server does not count, as agents share them and people add them by hand."""
    return {
        name: setup
        for name, setup in _setups([*AGENTS, *_named_in_block(draft)], draft.root).items()
        if any(
            part.role not in ("skill", "MCP server") and _is_present(draft, part, name)
            for part in (*setup.parts, *setup.other_layout)
        )
    }


def _named_in_block(draft: _Draft) -> list[str]:
    with contextlib.suppress(InputError, OSError):
        return agents_in_block(draft.read(INSTRUCTIONS))
    return []


def _is_present(draft: _Draft, part: Part, agent: str) -> bool:
    text = None
    try:
        text = draft.read(part.path)
        return part.is_in(text)
    except (InputError, OSError):
        return f"wfm hook {agent}" in (text or "")


def _status(draft: _Draft, agent: str, setup: Setup) -> AgentStatus:
    problems, notes = [], []
    for part in setup.parts:
        try:
            state = _state(draft, part)
            message = f"{part.path}: {part.role} {state}; run `wfm connect {agent}`"
            if state == "out of date" and part.role in _PROSE_ROLES:
                notes.append(message)
            elif problem := (message if state else part.obstacle(draft.read(part.path))):
                problems.append(problem)
        except UserOwnedError as error:
            notes.append(str(error))
        except InputError as error:
            problems.append(error.message)
        except OSError as error:
            problems.append(f"{part.path}: {error.strerror}")
    if not shutil.which("wfm"):
        problems.append(_NOT_ON_PATH)
    return AgentStatus(agent, list(dict.fromkeys(problems)), notes)


def _state(draft: _Draft, part: Part) -> Literal["missing", "out of date", "not executable"] | None:
    text = draft.read(part.path)
    if part.add_to(text) != text:
        return "out of date" if part.is_in(text) else "missing"
    if _is_script(text) and not os.access(draft.target(part.path), os.X_OK):
        return "not executable"
    return None
