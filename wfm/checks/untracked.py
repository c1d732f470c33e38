"""Which new, untracked files a record may name.

git cannot tell a file that an agent wrote from one that the user put there meanwhile, whose very
name may be confidential. So a record names a new file only if it is of a kind that agents write.
"""

import re
from collections.abc import Iterable

from wfm import languages

MAX_NAMED = 100
_SUPPORTING = re.compile(
    r"(?:^|/)(?:tests?|__tests__)/"
    r"|(?:^|/)(?:docs?|specs?)/.*\.(?:mdx?|rst|adoc)\Z"
    r"|(?:^|/)(?:README|CHANGELOG|CONTRIBUTING|Makefile|Dockerfile)(?:\.\w+)?\Z"
    r"|(?:^|/)\.gitignore\Z"
)


def likely_work(new_paths: Iterable[str]) -> set[str]:
    """The code, tests and documentation among them. None if there are so many that they were
    probably installed or unpacked."""
    package_files = {language.package_file for language in languages.LANGUAGES} - {""}
    found = {
        path
        for path in new_paths
        if languages.is_code(path)
        or _SUPPORTING.search(path)
        or path.rpartition("/")[2] in package_files
    }
    return found if len(found) <= MAX_NAMED else set()
