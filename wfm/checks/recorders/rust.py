"""The recorder for `cargo test`. The work is done in `wrappers/cargo_command.py`."""

import contextlib
import os
from pathlib import Path

from wfm.checks.recorders.wrapped import WrappingRecorder
from wfm.checks.recorders.wrappers import rust_coverage
from wfm.checks.recorders.wrappers.rust_coverage import INSTRUMENTED, STRAY_PROFILE
from wfm.checks.recording import Recording
from wfm.process import Completed


class RustRecorder(WrappingRecorder):
    program = "cargo"
    wrapper = "cargo_command"
    suffix = ".rs"

    @classmethod
    def sees_lines(cls) -> bool:
        """Asks the default toolchain, since a project's toolchain file can name any program."""
        with contextlib.chdir("/"):
            return rust_coverage.has_tools(["rustc"])

    def collect(self, done: Completed, recording: Recording) -> None:
        super().collect(done, recording)
        if (marker := self.folder / INSTRUMENTED).exists():
            self._remove_profiles(since=marker.stat().st_mtime_ns)

    def _remove_profiles(self, since: int) -> None:
        """A later step of the command may have run a program that `cargo test` instrumented."""
        for folder, folders, names in os.walk(self.root):
            folders[:] = set(folders) - {".git", "target", "node_modules"}
            for file in (Path(folder, name) for name in filter(STRAY_PROFILE.fullmatch, names)):
                if file.lstat().st_mtime_ns >= since:
                    file.unlink()
