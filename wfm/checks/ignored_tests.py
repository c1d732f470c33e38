"""The ignored files that are tests, or a test runner's setup or settings.

A tree leaves them out, though a runner loads them. A run keeps copies to compare them with, and
those stay on this machine.
"""

import json
import re
from collections.abc import Container
from pathlib import Path

from wfm import languages, readers
from wfm.checks.test_files import is_manifest, is_settings, is_test, settings_patterns
from wfm.files import load_state
from wfm.git import untracked
from wfm.languages import is_code

AT_START = "ignored-tests.json"
"""The copies from when the run was first seen in this checkout, in its local folder."""
# Runners do not search hidden folders, where editors and agents keep copies of the project.
_HIDDEN = re.compile(r"(?:^|/)(\.[^/]*)(?=/)")


def serialize(root: Path) -> str:
    """Copies of the files as JSON, for `changed_since`."""
    found = ((path, _content(root / path)) for path in _paths(root))
    return json.dumps({"files": {p: d.decode("latin-1") for p, d in found if d is not None}})


def changed_since(root: Path, kept: Path, in_tree: Container[str] = ()) -> dict[str, bytes | None]:
    """Each file that differs from the copies in `kept`, with its copy. A new file has `None`.

    The files `in_tree` are known not to be ignored, so git is not asked about them.
    """
    if (texts := load_state(kept).get("files")) is None:
        return {}
    copies = {path: text.encode("latin-1") for path, text in texts.items()}
    old = dict.fromkeys(_paths(root, in_tree)) | copies
    return {path: data for path, data in old.items() if data != _content(root / path)}


def _paths(root: Path, in_tree: Container[str] = ()) -> list[str]:
    manifests = languages.collect(lambda language: language.manifests)
    patterns = (*settings_patterns(), *(manifest.pattern for manifest in manifests))
    settings_folders = {folder for pattern in patterns for folder in _HIDDEN.findall(pattern)}
    paths = [
        path
        for path in untracked.list_files(root)
        if not untracked.is_generated(path) and settings_folders.issuperset(_HIDDEN.findall(path))
        # Other ignored files among the tests are their logs and output.
        if (is_code(path) and is_test(path)) or is_settings(path) or is_manifest(path)
    ]
    return untracked.ignored_among(root, [path for path in paths if path not in in_tree])


def _content(file: Path) -> bytes | None:
    return file.read_bytes() if readers.is_readable(file) else None
