"""The project's docs that an agent's host loads by itself, and which wfm does not repeat."""

import contextlib
import os
import posixpath
import re

from wfm import globs
from wfm.agents.base import Agent
from wfm.errors import InputError
from wfm.memory.bank import Bank

_IMPORT = re.compile(r"(?<![\w`])@([\w./-]*\w)")


def loaded_docs(bank: Bank, agent: Agent) -> set[str]:
    """The files that match its patterns, what those link to, and what they import with `@path`."""
    if not (docs := bank.project_docs):
        return set()
    is_loaded = globs.matcher(agent.instruction_files)
    # `project_docs` has no symlinks, and `CLAUDE.md` is often one to the `AGENTS.md` beside it.
    names = [name.lstrip("/") for name in agent.instruction_files if "*" not in name]
    beside = {posixpath.join(posixpath.dirname(doc), name) for doc in docs for name in names}
    links = (bank.root / path for path in beside if is_loaded(path))
    targets = {os.path.relpath(link.resolve(), bank.root) for link in links if link.is_symlink()}
    pending, loaded = [doc for doc in docs if is_loaded(doc) or doc in targets], set()
    while pending:
        loaded.add(doc := pending.pop())
        if agent.expands_imports:
            pending += (_imports(bank, doc) & {*docs, *bank.files}) - loaded
    return loaded


def _imports(bank: Bank, doc: str) -> set[str]:
    with contextlib.suppress(OSError, InputError):
        paths = (posixpath.join(posixpath.dirname(doc), p) for p in _IMPORT.findall(bank.text(doc)))
        return set(map(posixpath.normpath, paths))
    return set()
