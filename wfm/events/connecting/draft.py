"""The repository's files as they are going to be. Nothing is written until all of it is known.

Taking a part out cannot tell whether the file, a folder or an empty `"hooks": {}` was there before
it. A receipt in the git directory says so, where it matters. Without one, whatever is empty goes.
"""

import contextlib
import hashlib
import json
import os
from pathlib import Path

from wfm.errors import InputError
from wfm.git.checkout import Checkout
from wfm.store import inputs
from wfm.store.files import load_cached, write_atomically

_BOM = "\ufeff"
_RECEIPT = "wfm-connect.json"


class Draft:
    def __init__(self, checkout: Checkout) -> None:
        self.root = checkout.root.resolve()
        self._receipt_path = checkout.git_dir / _RECEIPT
        self._receipt = load_cached(self._receipt_path)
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
            data = inputs.read_file(target, path, 8 * inputs.MIB) if target.exists() else None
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
        self._keep(load_cached(self._receipt_path) | self._receipt)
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
