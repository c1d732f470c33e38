"""The memory that a project keeps outside a bank: agents' instruction files and decision records.

wfm reads these files where they are, and never writes to them unasked.
"""

import re

from wfm import symlinks
from wfm.git.repo import Repo

_INSTRUCTIONS = re.compile(
    r"""(?:.*/)?(?:
        (?:agents?(?:\.override)?|claude|gemini)\.md
        | \.(?:cursor|windsurf|cline|roo)rules
        | \.(?:cursor|windsurf|claude|cline|roo|kilocode|continue)/rules/.+\.mdc?
        | \.clinerules/.+\.(?:md|txt)
        | \.github/(?:copilot-instructions\.md|instructions/.+\.instructions\.md)
    )""",
    re.IGNORECASE | re.VERBOSE,
)
# A page about agents, such as `docs/agents.md`. Hosts look for the name in capitals.
_PAGE = re.compile(r"(?!(?:.*/)?\.).+/(?:agents?|claude|gemini)\.md")
_DECISIONS = re.compile(
    r"(?:.*/)?(?:adrs?|decisions|(?:architecture[-_])?decision[-_]records)/.+\.md", re.IGNORECASE
)
# Copies and samples, which describe some other project.
_FOREIGN = re.compile(
    r"(?:^|/)(?:node_modules|vendor|third[-_]party|(?:__)?fixtures(?:__)?|testdata|templates?)/",
    re.IGNORECASE,
)
_ARCHIVE = re.compile(
    r"(?:^|/)[._]?(?:archived?s?|completed|done|history|old|backups?|deprecated)/"
    r"|(?:^|[/_.-])(?:archived?|changelog|history)[^/]*$",
    re.IGNORECASE,
)


def is_instruction_file(path: str) -> bool:
    return bool(_INSTRUCTIONS.fullmatch(path)) and not _PAGE.fullmatch(path)


def is_decision_record(path: str) -> bool:
    return bool(_DECISIONS.fullmatch(path))


def is_project_doc(path: str) -> bool:
    return (is_instruction_file(path) or is_decision_record(path)) and not _FOREIGN.search(path)


def is_archive(path: str) -> bool:
    """Whether the file's place or name says that it tells what was, and not what is."""
    return bool(_ARCHIVE.search(path))


def find_project_docs(checkout: Repo) -> list[str]:
    """The instruction files and decision records that git does not ignore.

    Each text is listed once, though `CLAUDE.md` is often a symlink to `AGENTS.md`.
    """
    root, named = checkout.root, sorted(filter(is_project_doc, checkout.files()))
    links = [path for path in named if not symlinks.is_link_free(root, path)]
    found = [path for path in named if path not in links and (root / path).is_file()]
    known = {(root / path).resolve() for path in found} if links else set()
    for link in (link for link in links if (root / link).is_file()):
        if (target := (root / link).resolve()) not in known and symlinks.may_read(root, link):
            known.add(target)
            found.append(link)
    return sorted(found)
