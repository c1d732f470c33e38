"""Facts about each specification: its status, age, inbound references and overlaps."""

import itertools
import posixpath
import re
import time
import zlib
from array import array
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from wfm.extras.specs.document import SpecDocument
from wfm.extras.specs.links import Reference
from wfm.extras.specs.tree import DocumentTree, is_markdown
from wfm.links import join_path
from wfm.memory.staleness.caches import HistoryCache
from wfm.paths import META_PATH

STALE_DAYS = 90
OVERSIZED_LINES = 1000

_STATED = {
    "PLANNED": ("planned", "proposed", "future"),
    "IMPLEMENTED": ("implemented", "shipped", "done", "complete", "completed"),
    "ARCHIVED": ("archived", "deprecated", "obsolete", "superseded", "rejected", "withdrawn"),
}
_ARCHIVE = re.compile(r"(?:^|/)_?archived?/", re.IGNORECASE)
_LOG = re.compile(r"(?:^|/)(?:change_?log|changes|history|news|release[_-]notes)\.\w+$", re.I)
# Readers and tools find these by their names or places.
_ENTRY_POINT = re.compile(
    rf"(?:^|/)(?:\.|(?i:readme|_?index|_sidebar)\.|(?:AGENTS|CLAUDE|GEMINI|SKILL|SUMMARY)\.)"
    rf"|(?:^|/)(?i:contributing|code.of.conduct|security|support|licen[cs]e|authors)\.\w+$"
    rf"|^[A-Z_-]+\.\w+$|^{META_PATH}/"
)
_IN_SERIES = re.compile(r"(?:^|/)(?:[a-z]{2,4}[-_])?\d{3,}[-_.]", re.IGNORECASE)  # As RFCs are.
_NOT_CODE = re.compile(r"^[^/]*\.(?:toml|json|txt|lock|ya?ml)$|\.(?:png|jpe?g|gif|svg|webp|pdf)$")
_PLACED_IN_MENU = re.compile(r"^(?:sidebar\w*|nav_order|weight|menu|permalink|layout)\b", re.M)

_PATH = re.compile(r"(?<![\w./-])[\w./-]*\w\.[a-zA-Z]\w*")
_URL_PATH = re.compile(r"^//.*?/(?:blob|tree)/[^/]+")
_PAGE = re.compile(r"[\w./-]+")
_WIKI_LINK = re.compile(r"\[\[([^\[\]|#\n]+)")
_TOCTREE = re.compile(r"(?:\.\. toctree::|\{toctree\})(?s:(.*?))(?:\n```|\n\n\n|\Z)")

LEAST_SHARE = 0.3

_RUN = 5
_LEAST_SHARED_RUNS = 40
_MOST_HOLDERS = 8
_MOST_INDEXED_RUNS = 1_000_000
_WORD = re.compile(r"[\u3040-\u9fff]|\w+")  # Chinese and Japanese have no spaces.


@dataclass(frozen=True)
class Spec:
    path: str
    title: str
    stated: str | None
    lines: int
    age_days: int
    inbound: int
    """How many other files name it."""
    needs_inbound: bool
    changed_code: list[str]
    """Source files that it names, and that were changed after it."""

    @property
    def is_exempt(self) -> bool:
        """Whether it is only listed, since nobody is to edit it."""
        return self.stated in ("ARCHIVED", "GENERATED")

    @property
    def is_stale(self) -> bool:
        return self.age_days >= STALE_DAYS and not self.is_exempt

    @property
    def is_orphan(self) -> bool:
        return self.needs_inbound and not self.inbound and not self.is_exempt

    @property
    def is_log(self) -> bool:
        return bool(_LOG.search(self.path))

    @property
    def is_oversized(self) -> bool:
        return self.lines > OVERSIZED_LINES and not (self.is_exempt or self.is_log)

    @property
    def status(self) -> str:
        return self.stated or (
            "STALE" if self.is_stale else "ORPHAN" if self.is_orphan else "ACTIVE"
        )


class Overlap(NamedTuple):
    first: str
    second: str
    share: float
    """The share of the shorter text that is in the other too."""


def inventory(
    documents: Mapping[str, SpecDocument],
    mentions: Mapping[str, set[str]],
    history: HistoryCache | None,
    uncommitted: Iterable[str],
) -> list[Spec]:
    """There is no `history` before the first commit."""
    inbound = Counter(path for paths in mentions.values() for path in paths)
    code = {
        # A change log is about the past, and cannot fall behind.
        spec: [] if _LOG.search(spec) else sorted(filter(_is_code, mentions.get(spec, ())))
        for spec in documents
    }
    now = int(time.time())
    edited = history.last_edits(set(documents).union(*code.values())) if history else {}
    edited |= dict.fromkeys(documents.keys() & uncommitted, now)
    return [
        Spec(
            path=path,
            title=document.title,
            stated=_stated(path, document),
            lines=document.lines,
            age_days=max(0, now - edited.get(path, now)) // 86400,
            inbound=inbound[path],
            needs_inbound=not (
                _ENTRY_POINT.search(path)
                or _LOG.search(path)
                or _IN_SERIES.search(path)
                or _PLACED_IN_MENU.search(document.front_matter)
            ),
            changed_code=[f for f in code[path] if edited.get(f, 0) > edited.get(path, now)],
        )
        for path, document in documents.items()
    ]


def mentions(tree: DocumentTree, references: Iterable[Reference]) -> dict[str, set[str]]:
    """For each Markdown file and table of contents, the other files that it links to or names.

    It errs towards seeing a mention, since a wrong one only leaves an orphan unreported.
    """
    named: dict[str, set[str]] = defaultdict(set)
    contents = _directory_contents(tree)
    for reference in references:
        path = reference.move.new_path if reference.move else reference.path
        named[reference.source].update(contents.get(path, [path]))
    for source in tree.markdown:
        if document := tree.document(source):
            names = _PATH.findall(document.text) + _pages(_TOCTREE.findall(document.text))
            names += [f"{page.strip()}.md" for page in _WIKI_LINK.findall(document.text)]
            named[source].update(_files(tree, source, names))
    for source in tree.site_settings:
        named[source].update(_files(tree, source, _pages([tree.text(source) or ""])))
    for source in tree.files:
        if source.endswith(".rst"):
            tables = _TOCTREE.findall(tree.text(source) or "")
            named[source].update(_files(tree, source, _pages(tables)))
    return {source: (paths & tree.files) - {source} for source, paths in named.items()}


def overlaps(texts: Mapping[str, str]) -> list[Overlap]:
    """Find the texts that share their wording, largest overlap first.

    Each text becomes the set of its runs of five words, and an index from runs to texts gives the
    pairs. A run that many texts have is boilerplate and is dropped. That also bounds the pairs per
    run, so the work grows with the number of words and not with the square of the texts.
    """
    found = []
    originals: dict[bytes, str] = {}
    for path, text in sorted(texts.items()):
        # Numbers, as their hashes are the same in every process.
        words = array("I", (zlib.crc32(word.encode()) for word in _WORD.findall(text.lower())))
        if len(words) >= _LEAST_SHARED_RUNS:
            # Many copies of one text would otherwise pass for boilerplate.
            first = originals.setdefault(words.tobytes(), path)
            if first != path:
                found.append(Overlap(first, path, 1.0))
    found += _partial({path: array("I", words) for words, path in originals.items()})
    return sorted(found, key=lambda overlap: (-overlap.share, overlap))


def _is_code(path: str) -> bool:
    """Whether a named file is source code. Root manifests are not: they change all the time."""
    return not (is_markdown(path) or _NOT_CODE.search(path))


def _stated(path: str, document: SpecDocument) -> str | None:
    if _ARCHIVE.search(path):
        return "ARCHIVED"
    if document.is_generated:
        return "GENERATED"
    return next((name for name, words in _STATED.items() if document.stated_status in words), None)


def _directory_contents(tree: DocumentTree) -> dict[str, list[str]]:
    """The Markdown files of each directory. A link to a directory refers to all of them."""
    contents: dict[str, list[str]] = defaultdict(list)
    for path in tree.markdown:
        contents[posixpath.dirname(path)].append(path)
    return contents


def _pages(tables: Iterable[str]) -> list[str]:
    """The page names in tables of contents, which often leave out the extension."""
    names = (name for table in tables for name in _PAGE.findall(table))
    return [f"{name.rstrip('/').removesuffix('.md')}.md" for name in names]


def _files(tree: DocumentTree, source: str, names: Iterable[str]) -> Iterator[str]:
    for name in {_URL_PATH.sub("", name) for name in names}:
        near = (join_path(directory, name) for directory in (posixpath.dirname(source), ""))
        if path := next((path for path in near if path in tree.files), None):
            yield path
        elif len(same_name := tree.ending_in(name.lstrip("/"))) == 1 or (
            source in tree.site_settings
        ):
            yield from same_name


def _partial(texts: Mapping[str, "array[int]"]) -> list[Overlap]:
    # A large corpus is sampled by hash, so that all texts keep the same runs.
    step = sum(map(len, texts.values())) // _MOST_INDEXED_RUNS + 1
    holders: dict[int, list[str]] = defaultdict(list)
    for path, words in texts.items():
        for run in set(map(hash, zip(*(words[n:] for n in range(_RUN)), strict=False))):
            if run % step == 0:
                holders[run].append(path)
    sizes: Counter[str] = Counter()
    shared: Counter[tuple[str, str]] = Counter()
    for paths in holders.values():
        sizes.update(paths)
        if 1 < len(paths) <= _MOST_HOLDERS:
            shared.update(itertools.combinations(paths, 2))
    return [
        Overlap(first, second, round(share, 2))
        for (first, second), runs in shared.items()
        if runs * step >= _LEAST_SHARED_RUNS
        and (share := runs / min(sizes[first], sizes[second])) >= LEAST_SHARE
    ]
