"""Keeps a proof whose caller has left, for the next call that asks for exactly the same.

Unlike the store's, it is used once, whatever its verdict, and without a set-up, which may itself
take longer than a host allows.
"""

import contextlib
import os
import time

from wfm import cache, user_dirs
from wfm.checks import fingerprint
from wfm.git.repo import Repo
from wfm.proof.report import Proof

_LIFETIME_SECONDS = 3600


class Uncollected:
    def __init__(self, repo: Repo, request: list[object]) -> None:
        """`request` is the tree, and the options that the proof depends on."""
        self._key = [ascii(request), fingerprint.digest(os.environ)]
        folder = user_dirs.cache_directory(repo.git_dir) / "uncollected"
        self._file = folder / cache.digest(self._key[0])
        self._files = fingerprint.Files([], "")

    def depend_on(self, files: fingerprint.Files) -> None:
        """The proof is void once one of these changes, as when a package is installed."""
        self._files = files

    def load(self) -> Proof | None:
        for file in self._file.parent.glob("*"):
            with contextlib.suppress(OSError):
                if time.time() - file.stat().st_mtime > _LIFETIME_SECONDS:
                    file.unlink()
        if not (saved := cache.load(self._file, self._key)):
            return None
        self._files = fingerprint.Files(*saved["files"])
        is_current = fingerprint.Files.now(self._files.places) == self._files
        return Proof.model_validate(saved["proof"]) if is_current else None

    def save(self, proof: Proof) -> None:
        cache.save(self._file, self._key, {"files": self._files, "proof": proof.in_full()})

    def delete(self) -> None:
        with contextlib.suppress(OSError):
            self._file.unlink()
