"""The actions that inspect a run's changes: edited tests, placeholders, diffs and commits."""

import difflib
import json
import re
from typing import Any, NamedTuple

from wfm.checks.test_files import bears_on_tests, can_affect_tests
from wfm.engine.actions import ActionContext, action
from wfm.engine.actions.files import (
    as_text,
    changed_ignored_tests,
    read_content,
    read_text,
    repository_file,
)
from wfm.files import write_atomically
from wfm.git import history, objects
from wfm.git.snapshot import added_lines
from wfm.paths import META_PATH
from wfm.text import as_tuple, one_line

_MARK = re.compile(
    rb"(?:#|//|/\*|<!--|--|^\s*[*;%])\s*(?:TO-?DO|FIX-?ME|XXX)\b"
    rb"|(?:#|//)\s*(?:\.\.\. *)?(?i:(?:your )?(?:code|implementation) (?:goes )?here)"
    rb"|\b(?:todo|unimplemented)!\("
    rb"|^(?:- )?(?:TO-?DO|TBD)(?:: +[A-Za-z]|\W*$)"
)
_MAX_BYTES = 2**20
_SHOWN = 30
# Prose and wfm's own records name types without using them.
_CODE = (".", ":!*.md", f":!{META_PATH}")


@action(output={"edited_tests": ["text"]})
def find_edited_tests(context: ActionContext) -> dict[str, Any]:
    """Names the tests that the run has deleted, skipped, changed or redefined, and the settings of
    their runner that it has changed. New tests, assertions and cases are not named, nor is
    formatting.
    """
    ignored = changed_ignored_tests(context)
    paths = sorted({*filter(can_affect_tests, context.changed), *ignored})
    edits = ((path, _edits(context, path, ignored.get(path))) for path in paths)
    return {"edited_tests": [f"{path} ({edit})" for path, edit in edits if edit]}


@action(output={"placeholders": ["text"]})
def find_placeholders(context: ActionContext) -> dict[str, Any]:
    """Lists the marks of unfinished work, such as a to-do comment, in the lines that the run
    added."""

    found = [
        f"{path}:{number}: {one_line(line.decode(errors='replace'), 100)}"
        for path in context.changed
        for number, line in placeholders_in(context, path).lines.items()
    ]
    return {"placeholders": found[:_SHOWN]}


class Placeholders(NamedTuple):
    lines: dict[int, bytes]
    """The marked lines that the run added to a file, by number."""
    is_all: bool = False
    """Whether it added nothing else."""


def placeholders_in(context: ActionContext, path: str) -> Placeholders:
    file = context.checkout.root / path
    if file.is_symlink() or not file.is_file() or file.stat().st_size > _MAX_BYTES:
        return Placeholders({})
    data = file.read_bytes()
    lines = {n: line for n, line in enumerate(data.split(b"\n"), 1) if line.strip()}
    if b"\0" in data or not any(map(_MARK.search, lines.values())):
        return Placeholders({})
    added = added_lines(context.checkout, context.base, path)
    own = {n: line for n, line in lines.items() if added is None or n in added}
    marked = {n: line for n, line in own.items() if _MARK.search(line)}
    return Placeholders(marked, is_all=marked == own)


@action(
    inputs={"names": []},
    output={"mentions": [{"name": "text", "files": "number", "lines": "number"}]},
)
def count_mentions(context: ActionContext) -> dict[str, Any]:
    """Counts the files and the lines of code that have each of `names` as a whole word."""
    return {"mentions": [_count_name(context, name) for name in as_tuple(context.inputs["names"])]}


@action(inputs={"at": ""})
def keep_version(context: ActionContext) -> dict[str, Any]:
    """Keeps the text of the work as it stands in the file `at`, for `diff_version`."""

    # Every other file is as the base commit has it.
    kept = {
        path: read_text(context.checkout.root / path)
        for path in (*context.changed, *context.unrelated)
    }
    write_atomically(repository_file(context, context.inputs["at"]), json.dumps(kept).encode())
    return {}


@action(inputs={"since": "", "to": ""}, output={"edited": ["text"], "diff": "text"})
def diff_version(context: ActionContext) -> dict[str, Any]:
    """Writes `to` a file how the work has changed `since` `keep_version`, and lists the `edited`
    files.

    If the kept version is gone, as it is in another clone, the run's base commit is used instead.
    """

    store = repository_file(context, context.inputs["since"])
    kept: dict[str, str] = json.loads(store.read_bytes()) if store.is_file() else {}
    patches = {}
    for path in sorted({*context.changed, *kept}):
        old = kept[path] if path in kept else _at_base(context, path)
        new = read_text(context.checkout.root / path)
        names = (f"before/{path}", f"after/{path}")
        if lines := list(
            difflib.unified_diff(old.splitlines(), new.splitlines(), *names, lineterm="")
        ):
            patches[path] = "\n".join(lines) + "\n"
    text = "".join(patches.values())
    write_atomically(repository_file(context, context.inputs["to"]), text.encode(errors="replace"))
    return {"edited": list(patches), "diff": context.inputs["to"]}


@action(
    inputs={"since": ""},
    output={
        "head": "optional text",
        "own": ["text"],
        "shared": ["text"],
        "commits": ["text"],
        "strays": ["text"],
    },
)
def sort_for_commit(context: ActionContext) -> dict[str, Any]:
    """Tells the run's work from the user's, before and after an agent commits. It commits nothing.

    `own` are the run's files that are still uncommitted, and `shared` those that also hold earlier
    work of the user's. `commits` are those after the commit `since`, and `strays` the files in them
    that were uncommitted already when the run began.
    """
    checkout, users = context.checkout, set(context.unrelated)
    head, since = objects.commit_id(checkout.root, "HEAD"), context.inputs["since"]
    commits, committed = [], set()
    # Before the first commit there is no `since` to give.
    if head and (since or not context.base):
        span = f"{since}..HEAD" if since else "HEAD"
        commits = history.oneline_log(checkout.root, span)
        committed = history.files_changed_in(checkout.root, span)
    pending = checkout.status().keys() & context.changed
    return {
        "head": head,
        "own": sorted(pending - users),
        "shared": sorted(pending & users),
        "commits": commits,
        "strays": sorted(committed & users),
    }


def _edits(context: ActionContext, path: str, ignored_copy: bytes | None) -> str:
    from wfm.checks.test_edits import WEAKENING, find_edits, summarize

    def as_found(path: str) -> bytes | None:
        if path in context.unrelated:
            return context.original(path)
        return context.checkout.show(context.base, path) if context.base else None

    old = as_found(path) if ignored_copy is None else ignored_copy
    if old is None and path in context.unrelated and bears_on_tests(path):
        return "changed, and its uncommitted original is not kept"
    edits = find_edits(path, old, read_content(context.checkout.root / path), read_old=as_found)
    return summarize([edit for edit in edits if edit.kind in WEAKENING])


def _count_name(context: ActionContext, name: str) -> dict[str, Any]:
    counts = context.checkout.count_word(name, _CODE)
    return {"name": name, "files": len(counts), "lines": sum(counts)}


def _at_base(context: ActionContext, path: str) -> str:
    return as_text((context.base and context.checkout.show(context.base, path)) or b"")
