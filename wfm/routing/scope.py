"""Turns "the scanner module" into paths that exist."""

import posixpath
import re
from collections.abc import Sequence

from wfm.paths import META_PATH
from wfm.routing.rules import RoutingRules
from wfm.words import STOP_WORDS

_DOCUMENTS = (".md", ".mdx", ".rst", ".adoc", ".txt")
_SECONDARY_FOLDER = re.compile(
    r"(?:^|/)(?:tests?|__tests__|docs?|specs?|examples?|fixtures|vendor)(?:/|$)"
)
_MAX_PATHS = 5


def resolve(
    text: str, files: Sequence[str], here: str, rules: RoutingRules, documents: bool
) -> list[str]:
    """The paths that `text` names, from the folder `here`. `documents` prefers those to code."""
    folders = {file.rpartition("/")[0] for file in files}
    for folder in list(folders):
        while (folder := folder.rpartition("/")[0]) and folder not in folders:
            folders.add(folder)
    paths = {*files, *folders} - {""}
    words = (word.rstrip(".") for word in re.findall(r"[\w./@-]+", text))
    found = [p for w in words if "/" in w or "." in w for p in _match_path(w, paths, here)]
    if documents:
        candidates = [f for f in files if f.endswith(_DOCUMENTS) and not f.startswith(META_PATH)]
    else:
        candidates = [path for path in paths if not path.endswith(_DOCUMENTS)]
    for pattern in ("document_name",) if documents else ("part_name", "place_name"):
        for match in rules.compiled(rules.phrases[pattern]).finditer(text):
            for name in re.split(r",? and |, ", match["name"]):
                found += _match_name(name, candidates, documents)
    return list(dict.fromkeys(found))


def documents_among(paths: Sequence[str]) -> list[str]:
    return [path for path in paths if path.endswith(_DOCUMENTS)]


def _match_path(word: str, paths: set[str], here: str) -> list[str]:
    for path in (posixpath.normpath(posixpath.join(here, word)), posixpath.normpath(word)):
        if path in paths:
            return [path]
    ending = f"/{word.rstrip('/')}"
    return sorted(path for path in paths if path.endswith(ending))[:_MAX_PATHS]


def _match_name(phrase: str, candidates: list[str], documents: bool) -> list[str]:
    words = phrase.lower().split()
    for name in dict.fromkeys(("".join(words), words[-1])):
        if name in STOP_WORDS:
            continue
        wanted = _normalize(name)
        found = [
            path
            for path in candidates
            if _normalize(path.rpartition("/")[2].partition(".")[0]) == wanted and path[0] != "."
        ]
        found = [path for path in found if documents or not _SECONDARY_FOLDER.search(path)] or found
        found = [path for path in found if "." not in path.rpartition("/")[2]] or found
        if wanted and found:
            outer = (p for p in found if not any(p.startswith(f"{other}/") for other in found))
            return sorted(outer, key=lambda path: (not path.startswith("spec"), path))[:_MAX_PATHS]
    return []


def _normalize(name: str) -> str:
    return name.lower().replace("_", "").replace("-", "").removesuffix("spec").removesuffix("s")
