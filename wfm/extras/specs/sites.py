"""What site generators add to plain Markdown: page addresses, labels, includes and built pages.

No generator is run. Where one may supply a target that the repository does not show, the link is
left undecided, since a false alarm costs a reader more than a missed link does.
"""

import posixpath
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from pathlib import PurePosixPath

from wfm.extras.specs.tree import DocumentTree, is_markdown
from wfm.links import join_path

_PAGE_SUFFIXES = (".md", ".mdx", ".markdown", ".rst", ".ipynb", ".qmd", ".adoc", ".html")
_FILE = re.compile(
    r"\.(?:md|mdx|rst|ipynb|png|jpe?g|gif|svg|webp|pdf|zip|txt|csv|py|sh|json|ya?ml|toml)$", re.I
)
_LEAST_PAGE_LINKS = 5
_LANGUAGE = re.compile(r"(?<![^/])[a-z]{2}(?:[-_][A-Za-z]{2,4})?/")
_ORDER_PREFIX = re.compile(r"^[\d_.-]*\d[-_.]")
_WORD = re.compile(r"[\w./-]+")

_REDIRECTS_FILE = re.compile(r"redirects?\b[^/]*$|(?:netlify\.toml|vercel\.json|_category_\.\w+)$")
_ADDS_ROUTES = re.compile(r"redirect|rediraffe|rewrites|gen-files|^hooks:|generated-index", re.M)
_STATED_ROUTE = re.compile(
    r"^(?:id|slug|permalink|url|aliases|redirect\w*) *[:=](.*(?:\n[ \t-].*)*)", re.M
)
_BUILDS_PAGES = re.compile(r"gen-files|auto-?api|apidoc|autodoc2|autosummary|typedoc|gallery")
_ADDS_NAMES = re.compile(r"intersphinx|autodoc|autoapi|autosummary|autosectionlabel|breathe")

_OBJECT_NAME = re.compile(r"\w[\w.]*|.*[: ].*")
_LABEL_TEMPLATE = re.compile(r"""f["'](?:\.\. _|\()?([\w-]{3,40}[-_])\{""")
_RST_LABEL = re.compile(
    r"^[ \t]*(?:\.\. _`?([^:`\n]+)`?:|:(?:name|label): +(\S++(?: \S++)*+))[ \t\r]*$", re.M
)
_NOTEBOOK_LABEL = re.compile(r'"\(([^()"\n]+)\)=(?:\\n)?"')
_NUMBERED_ANCHOR = re.compile(r"_\d+|id\d+|__.*")
_BUILT_ANCHOR = re.compile(r"(?:term|module|cmdoption|envvar|confval|equation|index)-.*")


class Site:
    def __init__(self, tree: DocumentTree) -> None:
        self._tree = tree

    @cached_property
    def exists(self) -> bool:
        """Whether the Markdown is published as a site. Its settings may be in another repository,
        and then the links show it: many name a page without its extension."""
        if self._tree.site_settings:
            return True
        pages = (
            page
            for source in self._tree.markdown
            if (document := self._tree.document(source))
            for link in document.links
            if is_page_address(written := link.target.partition("#")[0]) and ":" not in written
            if not self._tree.has(join_path(posixpath.dirname(source), written))
            for page in self._pages(source, written)
        )
        found = {page for page in pages if is_markdown(page) and page in self._tree.files}
        return len(found) >= _LEAST_PAGE_LINKS

    def targets(self, source: str, written: str) -> Iterator[str]:
        """The files that a generator might take a link's path for."""
        if written and self.exists:
            for page in (source, *self._includers[source]):
                for path in self._pages(page, written):
                    yield path
                    # A translation falls back on the original's pages and images.
                    for language in _LANGUAGE.finditer(path):
                        for original in ("en/", ""):
                            yield path[: language.start()] + original + path[language.end() :]

    def labelled(self, name: str) -> str | None:
        """The file that defines a MyST or Sphinx label, to which any page may link by name."""
        return self._labels.get(name.lower())

    def may_supply_page(self, source: str, written: str) -> bool:
        """Whether a path that leads to no file may still be an address of the built site."""
        if not self.exists:
            return False
        page = PurePosixPath(written)
        name = page.parent.name if page.stem == "index" else page.stem
        if is_page_address(written) and name.lower() in self._stated_names:
            return True
        if self._is_in_routes(written):
            return True
        if not _FILE.search(written) and self._may_be_built_name(source, written):
            return True
        folders = (posixpath.dirname(path) for path in self._paths(source, written))
        has_folder = any(folder in self._page_folders for folder in folders)
        if written.startswith("/") and not is_markdown(written):
            # `/blog` may be any route, and so may an asset's folder.
            return not (has_folder and is_page_address(written) and len(page.parts) > 2)
        is_built = is_page_address(written) or _BUILDS_PAGES.search(self._settings)
        return bool(is_built and not has_folder and not self._is_source_folder(source, written))

    def has_anchor(self, source: str, path: str, anchor: str) -> bool:
        """Whether the page built from `path` has, or may have, an anchor that its text lacks."""
        if not self.exists:
            return False
        if _NUMBERED_ANCHOR.fullmatch(anchor) or f"#{anchor.lower()}" in self._routes:
            return True
        if self._is_sphinx(source):
            is_name = self._may_be_built_name(source, anchor) and re.search(r"[.:_ A-Z]", anchor)
            if _BUILT_ANCHOR.fullmatch(anchor) or is_name:
                return True
        parts = self._with_includes([path, *self._includers[path]])
        if None in (documents := [part and self._tree.document(part) for part in parts]):
            return True
        # Each generator treats punctuation and accents in its own way.
        return any(
            document.is_extended or _letters(anchor) in _spellings(document.site_anchors)
            for document in documents
            if document
        )

    def _paths(self, source: str, written: str) -> Iterator[str]:
        bases, roots = [posixpath.dirname(source)], [*map(str, PurePosixPath(source).parents)]
        if written.startswith("/"):
            sites = [posixpath.dirname(path) for path in self._tree.site_settings]
            roots = list(dict.fromkeys([*roots, *sites]))
            bases = [f"{root}/{assets}" for root in roots for assets in ("", "static", "public")]
        elif not is_markdown(written):
            bases.append(posixpath.splitext(source)[0])  # A page is served as a directory.
        elif "docusaurus" in self._settings and not written.startswith("."):
            bases = roots
        return (join_path(base, written.lstrip("/")) for base in bases)

    def _pages(self, source: str, written: str) -> Iterator[str]:
        for path in self._paths(source, written):
            yield path
            page = re.sub(r"\.html?$", "", path)
            yield from (f"{page}{suffix}" for suffix in _PAGE_SUFFIXES)
            if posixpath.basename(page) in ("index", "index.md"):
                yield from (
                    join_path(posixpath.dirname(page), f"{n}.md") for n in ("README", "_index")
                )

    def _is_source_folder(self, source: str, written: str) -> bool:
        """Whether the link leads into a folder of the repository that holds no pages."""
        folder = posixpath.dirname(join_path(posixpath.dirname(source), written))
        return bool(folder) and self._tree.has(folder) and bool(_FILE.search(written))

    def _is_in_routes(self, written: str) -> bool:
        """Whether the settings redirect the path, or name it as a page that they build."""
        tail = _route(re.sub(r"^[./]+", "", written))
        return bool(tail) and any(f"/{route}".endswith(f"/{tail}") for route in self._route_paths)

    def _is_sphinx(self, source: str) -> bool:
        return any(source.startswith(folder) for folder in self._sphinx_folders)

    def _may_be_built_name(self, source: str, name: str) -> bool:
        """MyST looks a bare name up among API objects and section titles too, and the settings
        may make labels by code."""
        if name.startswith(self._label_prefixes):
            return True
        is_name = _OBJECT_NAME.fullmatch(name) and self._is_sphinx(source)
        return bool(is_name and _ADDS_NAMES.search(self._settings))

    def _with_includes(self, pages: list[str]) -> list[str | None]:
        """These pages and all that they include. `None` stands for a file that was not found."""
        found: list[str | None] = list(pages)
        for page in found:
            found += [part for part in self._included(page) if part not in found] if page else []
        return found

    def _included(self, page: str) -> Iterator[str | None]:
        document = self._tree.document(page)
        for written in document.includes if document else ():
            near = (
                join_path(str(root), written.lstrip("@/")) for root in PurePosixPath(page).parents
            )
            same_name = self._tree.ending_in(written.lstrip("@./"))
            yield next((path for path in (*near, *same_name) if path in self._tree.files), None)

    @cached_property
    def _includers(self) -> defaultdict[str, list[str]]:
        found = defaultdict(list)
        for page in self._tree.markdown:
            for part in filter(None, self._included(page)):
                found[part].append(page)
        return found

    @cached_property
    def _labels(self) -> dict[str, str]:
        found: dict[str, str] = {}
        for path in self._tree.markdown:
            if document := self._tree.document(path):
                found |= dict.fromkeys(document.labels, path)
                if self._is_sphinx(path):
                    found |= dict.fromkeys(
                        [*document.stated_ids, *_rst_labels(document.text)], path
                    )
        for path in sorted(filter(self._is_sphinx, self._tree.files)):
            if path.endswith((".rst", ".ipynb")):
                text = self._tree.text(path) or ""
                names = [*_rst_labels(text), *map(str.lower, _NOTEBOOK_LABEL.findall(text))]
                found |= dict.fromkeys(names, path)
        return found

    @cached_property
    def _label_prefixes(self) -> tuple[str, ...]:
        return tuple(_LABEL_TEMPLATE.findall(self._settings))

    @cached_property
    def _sphinx_folders(self) -> list[str]:
        settings = (
            p for p in self._tree.site_settings if p.endswith(("conf.py", "_toc.yml", "myst.yml"))
        )
        return [path.removesuffix(posixpath.basename(path)) for path in settings]

    @cached_property
    def _page_folders(self) -> set[str]:
        return {posixpath.dirname(path) for path in self._tree.markdown}

    @cached_property
    def _settings(self) -> str:
        return "\n".join(f"{p}\n{self._tree.text(p) or ''}" for p in self._tree.site_settings)

    @cached_property
    def _routes(self) -> str:
        """The text of the files that can give a site addresses which no page has."""
        lists = [p for p in self._tree.files if _REDIRECTS_FILE.search(p) and not is_markdown(p)]
        settings = (self._tree.text(path) or "" for path in self._tree.site_settings)
        texts = [
            *(self._tree.text(path) or "" for path in lists),
            *filter(_ADDS_ROUTES.search, settings),
        ]
        return "\n".join(texts).lower()

    @cached_property
    def _route_paths(self) -> set[str]:
        return set(map(_route, _WORD.findall(self._routes)))

    @cached_property
    def _stated_names(self) -> set[str]:
        """The last parts of addresses that differ from their files' names."""
        names = set()
        for path in self._tree.files:
            if path.endswith((".md", ".mdx")):
                top = (self._tree.text(path) or "").partition("\n---")[0][:2000]
                routes = _WORD.findall(" ".join(_STATED_ROUTE.findall(top)))
                names |= {posixpath.basename(_route(route)) for route in routes}
                parts = PurePosixPath(path).with_suffix("").parts
                names |= {_ORDER_PREFIX.sub("", p).lower() for p in parts if _ORDER_PREFIX.match(p)}
        return names


def is_page_address(written: str) -> bool:
    """Whether a path is written as a site serves a page: with `.html`, or with no extension."""
    return bool(written) and posixpath.splitext(written)[1] in ("", ".html", ".htm")


def _route(path: str) -> str:
    return re.sub(r"(?:/index)?(?:\.(?:md|html))?/?$", "", path.lower(), count=1)


def _rst_labels(text: str) -> list[str]:
    return [(label or name).lower() for label, name in _RST_LABEL.findall(text)]


def _letters(anchor: str) -> str:
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKD", anchor.lower()))


def _spellings(anchors: frozenset[str]) -> Iterator[str]:
    """MkDocs drops what is not ASCII, and Sphinx the digits at the start."""
    for letters in map(_letters, anchors):
        yield from (
            letters,
            letters.encode("ascii", "ignore").decode(),
            letters.lstrip("0123456789"),
        )
