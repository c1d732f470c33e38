"""The files of the working tree, and which of them are specifications."""

import os
import posixpath
import re
from collections.abc import Callable, Sequence
from functools import cached_property

from wfm.errors import InputError
from wfm.extras.specs.document import SpecDocument, parse
from wfm.git.repo import Repo
from wfm.globs import strict_matcher
from wfm.links import PathIndex
from wfm.paths import META_PATH, locate_bank

MAX_FILE_BYTES = 2 * 2**20
MAX_LINES = 50_000
MARKDOWN = (".md", ".markdown")
OTHER_MARKUP = (".rst", ".adoc", ".asciidoc", ".mdx", ".org", ".textile", ".rdoc", ".pod")

_SITE_SETTINGS = re.compile(
    r"(?:^|/)(?:(?:mkdocs(?:[.-]\w+)?|_config|_?toc|\.?nav|myst|_quarto|hugo|\.gitbook)\.ya?ml|(?:book|hugo|zensical)\.toml|\.pages"
    r"|(?:docs|mint|docfx|book)\.json|_sidebar\.md|\.?eleventy(?:\.config)?\.\w?js"
    r"|config/_default/\w+\.\w+|(?:docusaurus|astro|rspress|vocs)\.config\.\w+|sidebars?\.(?:json|\w?[jt]s)"
    r"|\.v(?:ite|ue)press/config\.\w+|(?:docs?|documentation|source)/(?:[\w-]+/)?conf\.py)$"
)


class DocumentTree:
    def __init__(self, checkout: Repo) -> None:
        self.root = checkout.root
        listed = (path.removesuffix("/") for path in checkout.files())
        self.files = {path for path in listed if os.path.lexists(self.root / path)}
        self.skipped: dict[str, str] = {}
        """Why a file could not be read."""
        self._records = tuple(f"{folder}/" for folder in locate_bank(checkout).record_folders)
        self._documents: dict[str, SpecDocument | None] = {}

    @cached_property
    def markdown(self) -> list[str]:
        return sorted(
            path
            for path in self.files
            if is_markdown(path)
            and not path.startswith(self._records)
            and not (self.root / path).is_symlink()
        )

    @cached_property
    def site_settings(self) -> list[str]:
        """Files that show that a generator turns the Markdown into a site."""
        return sorted(filter(_SITE_SETTINGS.search, self.files))

    def corpus(self, patterns: Sequence[str]) -> list[str]:
        if not patterns:
            for directory in ("specs/", "docs/"):
                held = [path for path in self.markdown if path.startswith(directory)]
                # `specs/` does not count as the specifications' folder if it has only workflows and
                # skills.
                if not all(path.startswith(f"{META_PATH}/") for path in held):
                    return held
            return self.markdown
        if chosen := list(filter(_matcher(patterns), self.markdown)):
            return chosen
        raise InputError(
            f"no Markdown file matches {', '.join(patterns)}",
            "write patterns as in .gitignore, from the repository's root",
        )

    def left_out(self, patterns: Sequence[str]) -> list[str]:
        """The documents that are written in another markup."""
        others = (path for path in self.files if path.lower().endswith(OTHER_MARKUP))
        return sorted(filter(_matcher(patterns or ["*"]), others))

    def is_checked_out(self, path: str) -> bool:
        """Whether a fresh checkout has it, which an ignored file or a submodule's does not."""
        return path in self.files or path in self._directories

    def has(self, path: str) -> bool:
        """Whether `path` exists. Ignored files count, and so does anything inside a submodule."""
        if self.is_checked_out(path):
            return True
        # Some file systems ignore case, but a forge does not.
        if path.lower() not in self._lower_case and os.path.lexists(self.root / path):
            return True
        while path := posixpath.dirname(path):
            if path in self.files:
                return (self.root / path).is_dir() and not (self.root / path).is_symlink()
        return False

    def ending_in(self, tail: str) -> list[str]:
        return self._index.ending_in(tail)

    def document(self, path: str) -> SpecDocument | None:
        if path not in self._documents:
            text = self.text(path) if is_markdown(path) and path in self.files else None
            self._documents[path] = None if text is None else parse(text)
        return self._documents[path]

    def text(self, path: str) -> str | None:
        file = self.root / path
        try:
            if file.is_symlink() or not file.is_file():
                self.skipped[path] = "it is not a regular file"
            elif file.stat().st_size > MAX_FILE_BYTES:
                self.skipped[path] = "it is larger than 2 MiB"
            elif (data := file.read_bytes()).count(b"\n") > MAX_LINES:
                self.skipped[path] = f"it is longer than {MAX_LINES:,} lines"
            else:
                return data.decode("utf-8-sig")
        except UnicodeDecodeError:
            self.skipped[path] = "it is not UTF-8"
        except OSError as error:
            self.skipped[path] = f"it cannot be read: {error.strerror}"
        return None

    @cached_property
    def _directories(self) -> set[str]:
        found = {"."}
        for path in self.files:
            while (path := posixpath.dirname(path)) and path not in found:
                found.add(path)
        return found

    @cached_property
    def _lower_case(self) -> set[str]:
        return {path.lower() for path in self.files}

    @cached_property
    def _index(self) -> PathIndex:
        return PathIndex(self.files)


def is_markdown(path: str) -> bool:
    return path.lower().endswith(MARKDOWN)


def _matcher(patterns: Sequence[str]) -> Callable[[str], bool]:
    from_root = (re.sub(r"^(!?)\./", r"\1/", pattern) for pattern in patterns)
    return strict_matcher(from_root, "write the pattern as in .gitignore")
