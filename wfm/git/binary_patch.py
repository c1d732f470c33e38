"""Applies git's binary patches to bytes."""

from typing import NamedTuple

from wfm.files import temporary_directory
from wfm.git.command import init, try_git
from wfm.git.objects import blob_hash, hash_name


class BinaryPatch(NamedTuple):
    old_id: str
    new_id: str
    """The whole ids of the blobs, which git checks."""
    body: str
    """The lines after `GIT binary patch`."""

    def apply(self, old: bytes | None) -> bytes | None:
        """The new content, or `None` if the patch is damaged or was not made from `old`.

        That of a deleted file is empty.
        """
        if not self.new_id.strip("0"):
            is_same = old is not None and blob_hash(old, hash_name(self.old_id)) == self.old_id
            return b"" if is_same else None
        with temporary_directory() as scratch:
            init(scratch, hash_name(self.new_id))
            (scratch / ".git/info").mkdir()
            (scratch / ".git/info/attributes").write_text("* -text -filter -ident\n")
            if old is not None:
                (scratch / "file").write_bytes(old)
            created = "new file mode 100644\n" if old is None else ""
            header = f"diff --git a/file b/file\n{created}index {self.old_id}..{self.new_id}\n"
            patch = f"{header}GIT binary patch\n{self.body}\n".encode(errors="replace")
            done = try_git(scratch, "apply", stdin=patch)
            if not done.succeeded:
                return None
            return (scratch / "file").read_bytes()
