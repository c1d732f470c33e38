"""Notices writes to the user's checkout while commands run in a scratch tree.

wfm is not a sandbox: a command that knows the checkout's absolute path can write there.
"""

import contextlib
from collections.abc import Iterator
from pathlib import Path

from wfm import cache, languages
from wfm.checks.artifacts import is_artifact
from wfm.errors import WfmError
from wfm.git import submodules, untracked
from wfm.paths import MANAGER_PATH, is_run_record, possible_bank_prefixes
from wfm.text import count, join_first


class CheckoutWatch:
    def __init__(self, root: Path) -> None:
        self.changed: list[str] = []
        """The files that were written, made or deleted while they were watched."""
        self._root = root

    @contextlib.contextmanager
    def watching(self) -> Iterator[None]:
        """An error raised inside also reports the changes."""
        before = self._signatures()
        try:
            yield
        except WfmError as error:
            self._compare(before)
            if written := self.error():
                error.message += f"; and {written.message}"
                error.args, error.exit_code = (error.message,), written.exit_code
            raise
        self._compare(before)

    def error(self) -> WfmError | None:
        if not self.changed:
            return None
        return WfmError(
            f"{count(len(self.changed), 'file')} changed in your checkout while commands ran in "
            f"the scratch tree: {join_first(self.changed, 20)}",
            "unless you changed them yourself, a check, hook or scanner did, through an absolute "
            "path or its cache; look at them before you go on",
        )

    def _compare(self, before: dict[str, cache.Signature]) -> None:
        paths = {path for path, _ in before.items() ^ self._signatures().items()}
        libraries = set(languages.collect(lambda language: language.library_folders))
        paths = {p for p in paths if libraries & set(p.split("/")[:-1]) or not is_artifact(p)}
        # Other wfm commands and agents' hooks write these at any time.
        own = (f"{MANAGER_PATH}/", *possible_bank_prefixes(self._root, ()))
        paths = {path for path in paths if not path.lower().startswith(own)}
        in_use = _open_files() if paths else set()
        self.changed = sorted(
            {*self.changed, *(p for p in paths if f"{self._root}/{p}" not in in_use)}
        )

    def _signatures(self) -> dict[str, cache.Signature]:
        folders = ("", *(f"{path}/" for path in submodules.checked_out(self._root)))
        paths = {folder + path for folder in folders for path in _files(self._root / folder)}
        paths -= {folder.removesuffix("/") for folder in folders}
        found = ((path, cache.signature(f"{self._root}/{path}")) for path in paths)
        # Leave out ctime, which a backup or a hard link changes too.
        return {path: (each[0], 0, *each[2:]) for path, each in found if each}


def _files(root: Path) -> Iterator[str]:
    """In a folder that git ignores whole, only installed packages are watched."""
    for path in untracked.files_and_ignored_folders(root):
        if not path.endswith("/"):
            yield from () if is_run_record(path) else [path]
        else:
            for language in languages.LANGUAGES:
                yield from (str(f.relative_to(root)) for f in language.watched_files(root / path))


def _open_files() -> set[str]:
    """wfm's commands have ended, so open files are another program's, such as a server's log."""
    import psutil

    processes = psutil.process_iter(["open_files"], ad_value=None)
    files = (file for each in processes for file in each.info["open_files"] or ())
    return {file.path for file in files if getattr(file, "mode", "w") != "r"}
