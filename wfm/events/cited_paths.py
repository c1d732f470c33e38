"""The list of cited paths, with which the shell decides whether a commit concerns any note.

It is shell code, because `read` takes a system call for each byte. The shell trusts it only
while nothing in the bank is newer.
"""

import os
import shlex

from wfm.files import partial_file
from wfm.memory.bank import Bank
from wfm.memory.staleness.stale import cited_paths


def cache_cited_paths(bank: Bank) -> None:
    """`bank` must not have read any file yet."""
    file = bank.checkout.git_dir / "wfm/cited"
    file.parent.mkdir(exist_ok=True)
    with partial_file(file.parent) as partial:
        # Dated before the notes are read, by the file system's own clock, so that an edit made
        # meanwhile, or within the same tick, counts as newer.
        before = partial.stat().st_mtime_ns - 1
        paths = "".join(f"\n{path}\n" for path in cited_paths(bank))
        folders = [folder for folder in bank.directories if (bank.root / folder).is_dir()]
        script = f"wfm_cited={shlex.quote(paths)}\nset -- {shlex.join(folders)}\n"
        partial.write_bytes(os.fsencode(script))
        os.utime(partial, ns=(before, before))
        partial.replace(file)
