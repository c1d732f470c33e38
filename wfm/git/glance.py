"""The uncommitted files, without a look into folders that the caller watches more cheaply.

`git status` cannot do that: it searches a folder for new files even if a pathspec excludes it.
"""

from collections.abc import Sequence

from wfm.git.checkout import Checkout
from wfm.git.command import split_paths


def edited(checkout: Checkout, *, outside: Sequence[str]) -> list[str]:
    """Tracked files, each after the two letters and the space of `git status --short`."""
    listing = ("status", "--porcelain", "-z", "--no-renames", "--untracked-files=no")
    spared = (f":(exclude,literal){folder}" for folder in outside)
    return split_paths(checkout.git("--no-literal-pathspecs", *listing, "--", *spared))


def untracked(checkout: Checkout, *, outside: str) -> list[str]:
    listing = ("ls-files", "-z", "--others", "--exclude-standard", f"--exclude=/{outside}/")
    return split_paths(checkout.git(*listing))
