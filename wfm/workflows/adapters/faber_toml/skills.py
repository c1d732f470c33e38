"""What FABER's names for skills stand for."""

import re
from dataclasses import replace
from pathlib import Path

from wfm.errors import InputError
from wfm.workflows import plugins, skills
from wfm.workflows.language import literal
from wfm.workflows.reading import Prompt

_OWN = re.compile(r"(?:fractary-)?faber:([\w-]+)")
_LOCAL = ".faber/skills"


def built_in(reference: str, phase: str) -> str | None:
    """The built-in phase that `reference` names, if it names one."""
    named = _OWN.fullmatch(reference)
    return named[1] if named else phase if reference == "basic" else None


def foreign(root: Path, reference: str, phase: str, place: str) -> Prompt:
    """It was not written for wfm, so it is no template, and has no place for the work item."""
    skill = skills.find(root, _resolved(root, reference, phase, place), place)
    if not skill.text.strip():
        raise InputError(f'{place}: the skill "{reference}" is empty', f"write it in {skill.path}")
    text = literal(f"Follow this skill, from {skill.path}:\n\n{skill.text.strip()}")
    return replace(skill, text=f"Work item:\n{{{{ work_item }}}}\n\n{text}")


def _resolved(root: Path, reference: str, phase: str, place: str) -> str:
    plugin, colon, name = reference.partition(":")
    if colon and plugin not in plugins.installed():
        # `myproject:research` is how a project names a skill of its own.
        local = f"{_LOCAL}/{name}"
        return local if (root / local / "SKILL.md").is_file() else reference
    if not re.fullmatch(r"[\w-]{1,64}", reference):
        return reference
    if (root / (variant := f"{_LOCAL}/{phase}/workflow/{reference}.md")).is_file():
        return variant
    if (domain := f"fractary-faber-{reference}") in plugins.installed():
        return f"{domain}:{phase}"
    raise InputError(f'{place}: no skill "{reference}"', f'write {variant}, or say "basic"')
