"""Which new, untracked files a record may name.

git cannot tell a file that an agent wrote from one that the user put there meanwhile, whose very
name may be confidential. So a record names a new file only if it is of a kind that agents write.
"""

import re
from collections.abc import Iterable

from wfm.paths import is_code

MAX_NAMED = 100
_SUPPORTING = re.compile(
    r"(?:^|/)(?:tests?|__tests__)/"
    r"|(?:^|/)(?:docs?|specs?)/.*\.(?:mdx?|rst|adoc)\Z"
    r"|(?:^|/)(?:README|CHANGELOG|CONTRIBUTING|Makefile|Dockerfile)(?:\.\w+)?\Z"
    r"|(?:^|/)(?:\.gitignore|pyproject\.toml|package\.json|Cargo\.toml|go\.mod)\Z"
)


def likely_work(new_paths: Iterable[str]) -> set[str]:
    """The code, tests and documentation among them. Very many were installed or unpacked."""
    found = {path for path in new_paths if is_code(path) or _SUPPORTING.search(path)}
    return found if len(found) <= MAX_NAMED else set()
