"""wfm's files that git ignores: warnings about them, and backup copies of the bank's.

git treats an ignored file as expendable. `git clean -x` deletes it, and a pull or a checkout
silently overwrites it, for example with the blank file from a teammate's clone.
"""

import contextlib
import os
from pathlib import Path

from wfm import user_dirs
from wfm.files import write_disposable
from wfm.memory.bank import Bank
from wfm.memory.documents import today
from wfm.memory.work import is_saved_by_wfm
from wfm.paths import ATTRIBUTES, METRICS_FILE, core_name
from wfm.text import count, join_first

_LISTED = 8


def warnings(bank: Bank) -> list[str]:
    """A warning for each ignore rule that keeps files out of `wfm save`, and for unused memory."""
    ignored = bank.checkout.ignored(*bank.location.wfm_folders, ATTRIBUTES)
    # Hidden files, such as a run's `.local`, are meant for this machine alone. So are its metrics.
    wanted = [
        path
        for path in ignored
        if path == ATTRIBUTES or (is_saved_by_wfm(bank, path) and "/." not in path)
        if not path.endswith(f"/{METRICS_FILE}")
    ]
    by_rule: dict[str, list[str]] = {}
    for path, rule in bank.checkout.ignore_rules(wanted).items():
        by_rule.setdefault(rule, []).append(path)
    kept_out = (
        f"the rule {rule} makes git ignore {count(len(paths), 'file')}, which `wfm save` leaves "
        f"out and no clone gets: {join_first(paths, _LISTED)}; to share them, change that rule"
        for rule, paths in by_rule.items()
    )
    return [*kept_out, *unused_memory_warnings(bank)]


def unused_memory_warnings(bank: Bank) -> list[str]:
    """Warnings about memory files that wfm does not read, though a user may expect it to."""
    found = [
        f"{folder}/ is behind a symlink, so wfm does not read it; make it a real folder"
        if (bank.root / folder).resolve() != bank.root / folder
        else f"the memory bank's core is {bank.core}/, but {folder}/ has core files too; "
        "merge them into one folder"
        for folder in bank.location.passed_over
    ]
    for displaced in filter(Path.is_dir, _folders(bank, "displaced")):
        found.append(
            "files of the memory bank that git ignored were deleted or overwritten; copy back "
            f"what you need from {displaced}, and delete that folder"
        )
    return found


def keep_copies(bank: Bank) -> None:
    """Copy the ignored files out of the repository, if allowed. The caller holds the lock."""
    folder = _folder(bank, "copies")
    with contextlib.suppress(OSError):
        for path in bank.ignored.intersection(bank.files):
            # A file that was emptied by mistake must not empty its copy.
            if (data := bank.read(path)).strip() and _content(folder / path) != data:
                folder.mkdir(mode=0o700, parents=True, exist_ok=True)
                write_disposable(folder / path, data)


def copy_of(bank: Bank, path: str) -> bytes | None:
    copies = filter(Path.is_file, (folder / path for folder in _folders(bank, "copies")))
    newest = max(copies, key=lambda file: file.stat().st_mtime_ns, default=None)
    return newest.read_bytes() if newest else None


def rescue_copies(bank: Bank) -> None:
    """Move aside the copies of files that git has overwritten or deleted.

    Call it before any write, or the copies of a blank bank would replace them.
    """
    folder = _folder(bank, "copies")
    paths = [file.relative_to(folder).as_posix() for file in folder.rglob("*") if file.is_file()]
    if not (left := [p for p in paths if not (p in bank.ignored and (bank.root / p).is_file())]):
        return
    present = {_content(bank.root / path) for path in {*bank.files, *left}}
    lost = {path for path in left if _content(folder / path) not in present}
    is_accident = any(_is_accident(bank, path) for path in lost)
    displaced = _folder(bank, "displaced") / f"{today()}_{os.urandom(4).hex()}"
    with contextlib.suppress(OSError):
        for path in left:
            if is_accident and path in lost:
                displaced.mkdir(mode=0o700, parents=True, exist_ok=True)
                (displaced / path).parent.mkdir(parents=True, exist_ok=True)
                (folder / path).replace(displaced / path)
            else:
                (folder / path).unlink()


def _is_accident(bank: Bank, path: str) -> bool:
    """Whether a loss looks unintended. Deleting a note or editing a tracked file is intended."""
    if not (bank.root / path).exists():
        return core_name(path) is not None
    return bank.status.get(path, " ")[0] not in "?A"


def _folder(bank: Bank, name: str) -> Path:
    return user_dirs.runs_directory(bank.checkout.git_dir).with_name(f"ignored-{name}")


def _folders(bank: Bank, name: str) -> list[Path]:
    """Every place for that folder, since a sandboxed process may have used another one."""
    runs = user_dirs.runs_directories(bank.checkout.git_dir)
    return [folder.with_name(f"ignored-{name}") for folder in runs]


def _content(file: Path) -> bytes | None:
    return file.read_bytes() if file.is_file() else None
