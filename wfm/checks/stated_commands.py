"""The places where a project says how it is tested, in the order in which they count.

This only collects candidates. `plain_commands` decides which of them run the tests.
"""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from wfm import globs, markdown
from wfm.checks.project_files import ReadableFiles
from wfm.errors import InputError
from wfm.languages.other import JUSTFILES

DENO_FILES = ("deno.json", "deno.jsonc")
TOX_FILES = ("tox.ini", "tox.toml", "pyproject.toml")

_CI_FILE = re.compile(r"\.(?:git(?:hub|ea)|forgejo)/workflows/[^/]+\.ya?ml|\.gitlab-ci\.yml")
_CODE_SPAN = re.compile(r"`([^`]{1,200})`")
_CHANGES_FOLDER = re.compile(r"(?:^|[\s(`])(?:cd|pushd) ")
_WARNS_AGAINST = re.compile(
    r"(?i)\b(?:never|not?|don.t|avoid|instead of|rather than|wrong|bad|deprecated|broken)\b"
    r"|[❌⛔🚫]"
)
_CLAUSE_END = re.compile(r"[.;!?]\s|,\s(?!or\b|`)|\bbut\b")
_PREDICATE = re.compile(r"[*\s]*(?:is|does|will)(?:n.t\b|\b[^`,.;(]{0,20})")


class Stated(NamedTuple):
    text: str
    source: str


def stated_commands(project: ReadableFiles) -> Iterator[Stated]:
    instructed = [each for path in _instruction_files(project) for each in _in_prose(project, path)]
    refused = {stated.text for stated, is_advised in instructed if not is_advised}
    advised = (stated for stated, is_advised in instructed if is_advised)
    yield from sorted(advised, key=_is_doubtful)
    for others in (_conventional, _in_ci):
        yield from (stated for stated in others(project) if stated.text not in refused)


def _is_doubtful(stated: Stated) -> bool:
    """A task for unit tests is a part of the tests, and a lone word may only name the framework."""
    return stated.text.isalpha() or stated.text.endswith("unit")


def _instruction_files(project: ReadableFiles) -> list[str]:
    """Those for the whole project. One in a package's folder speaks of that package."""
    from wfm.agents import AGENTS

    patterns = tuple(p for agent in AGENTS.values() for p in agent.instruction_files)
    at_root = (path for path in project.files if "/" not in path or path.startswith("."))
    return sorted(filter(globs.matcher(patterns), at_root), key=lambda p: (p.startswith("."), p))


def _in_prose(project: ReadableFiles, path: str) -> Iterator[tuple[Stated, bool]]:
    """Each code span and line of code, and whether the text advises it or warns against it."""
    lines = project.text(path).split("\n")
    is_elsewhere, remark = False, ""
    for at, (line, depth) in enumerate(zip(lines, markdown.fence_depths(lines), strict=True)):
        source, line = f"{path}:{at + 1}", line[:2000]
        is_elsewhere = bool(_CHANGES_FOLDER.search(line) or (depth and is_elsewhere))
        if is_elsewhere:
            continue
        if not depth:
            remark = _CLAUSE_END.split(line)[-1] if line.strip() else remark
            for span in _CODE_SPAN.finditer(line):
                before = _CLAUSE_END.split(line[: span.start()])[-1]
                after = said[0] if (said := _PREDICATE.match(line, span.end())) else ""
                yield (
                    Stated(span[1].strip(), source),
                    not _warns(before + after.replace("n't", " not")),
                )
            continue
        code, _, comment = line.strip().removeprefix("$ ").partition("#")
        if code.strip():
            yield Stated(code.strip(), source), not _warns(f"{remark} {comment}")
        else:
            remark = comment


def _warns(text: str) -> bool:
    """A remark in brackets, such as "(no network)", is about something else."""
    return bool(_WARNS_AGAINST.search(re.sub(r"`[^`]*`|\([^()]*\)", "", text)))


def _conventional(project: ReadableFiles) -> Iterator[Stated]:
    """The usual command of each task runner that has a file here."""
    usual = {
        JUSTFILES: ("just test", "just tests"),
        TOX_FILES: ("tox -e py",),
        ("noxfile.py",): ("nox -s tests", "nox -s test"),
        DENO_FILES: ("deno task test", "deno test"),
    }
    for names, commands in usual.items():
        if path := next((name for name in names if name in project.files), None):
            yield from (Stated(command, path) for command in commands)


def _in_ci(project: ReadableFiles) -> Iterator[Stated]:
    from wfm import yamlfile

    def rank(path: str) -> tuple[bool, int, str]:
        return not re.search(r"\b(?:ci|tests?)\b", path), len(path), path

    for path in sorted(filter(_CI_FILE.fullmatch, project.files), key=rank):
        try:
            recipe = yamlfile.load(project.text(path), path).value
        except InputError:  # The forge reports that.
            continue
        for script in _ci_scripts(recipe):
            for line in script.replace("\\\n", " ").split("\n"):
                if _CHANGES_FOLDER.search(line):
                    break
                yield Stated(line.partition(" #")[0].strip(), path)


def _ci_scripts(node: Any) -> Iterator[str]:
    """The scripts that run at the repository's root: GitHub's `run`, and GitLab's `script`."""
    if isinstance(node, dict):
        if "working-directory" in node or "working-directory" in str(node.get("defaults")):
            return
        script = node.get("run") or node.get("script")
        if isinstance(script, str | list):
            yield script if isinstance(script, str) else "\n".join(map(str, script))
        node = list(node.values())
    for child in node if isinstance(node, list) else ():
        yield from _ci_scripts(child)
