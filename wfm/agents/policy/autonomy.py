"""Whether a command or an edit gives an agent more autonomy than a person has given it."""

import os
import re
from collections import Counter

from wfm.agents.policy.checkout import logged, text_of
from wfm.agents.tool_calls import Change
from wfm.paths import CONFIG_PATH, META_PATH, WORKFLOW_SUFFIX, is_workflow_file
from wfm.runs import protected_paths

LEVELS = ("dry-run", "assist", "guarded", "autonomous")
_DEFAULT = LEVELS.index("guarded")
_LEVEL = r"(?i)\b(dry[-_]run|assist|guarded|autonomous)\b"
_STATED = rf"""(?i)autonomy["']?\s*:\s*["']?{_LEVEL[4:]}"""
_FABER_PATH = ".faber.config.toml"


def is_raised_by_option(root: str, level: str, workflow: str | None, *, resumes: bool) -> bool:
    """Without `workflow` it may come to any, as the router chooses, so the most cautious counts."""
    allowed = _of_open_runs(root) if resumes else []
    names = [workflow] if workflow else _with_own_level(root)
    ceiling = min(allowed or [_of_project(root, name) for name in names])
    return any(rank > ceiling for rank in _ranks(level))


def is_raised_by_change(root: str, path: str, change: Change, script: str) -> bool:
    """`script` is the shell command, if any, that makes the change."""
    is_prose = is_workflow_file(path)
    if not (is_prose or path in (CONFIG_PATH, _FABER_PATH)) or change.kind == "clean":
        return False
    pattern = _STATED if is_prose else _LEVEL
    before = text_of(f"{root}/{path}")
    if change.new is None:
        is_blind = change.kind != "edit" and _ranks(before, pattern)
        return bool(is_blind or _ranks(script) or "autonomy" in script)
    old, new = change.old if change.kind == "edit" else before, change.new
    if old and old in before:
        old, new = before, before.replace(old, new)
    had, has = Counter(_ranks(old, pattern)), Counter(_ranks(new, pattern))
    removed, added = had - has, has - had
    ceiling = min(removed, default=_of_project(root, ""))
    # Where a level is taken out, whatever stands behind it applies.
    return max(added, default=_DEFAULT if removed else 0) > ceiling


def _ranks(text: str, pattern: str = _LEVEL) -> list[int]:
    found = re.findall(pattern, re.sub(r"(?m)(?:^|\s)#.*", "", text))
    return [LEVELS.index(level.lower().replace("_", "-")) for level in found]


def _with_own_level(root: str) -> list[str]:
    """The workflows that may have one, and a nameless one for all the others."""
    files = os.listdir(folder) if os.path.isdir(folder := f"{root}/{META_PATH}") else []
    own = (name for name in files if is_workflow_file(f"{META_PATH}/{name}"))
    return ["", "faber", *own, *_in_settings(root)]


def _of_project(root: str, workflow: str) -> int:
    name, settings = _canonical(workflow), _in_settings(root)
    stated = [f"autonomy: {settings.get(key)}" for key in (name, "")]
    if name == "faber":
        levels = text_of(f"{root}/{_FABER_PATH}").replace("software-basic", "assist")
        stated += (f"autonomy: {LEVELS[rank]}" for rank in sorted(_ranks(levels)))
    stated.append(text_of(f"{root}/{META_PATH}/{name}{WORKFLOW_SUFFIX}"))
    return next((rank for each in stated for rank in _ranks(each, _STATED)), _DEFAULT)


def _in_settings(root: str) -> dict[str, object]:
    """By workflow. The project's own has no name."""
    from wfm.yamlfile import lowercase_keys, read_top_level

    settings = read_top_level(f"{root}/{CONFIG_PATH}")
    named = lowercase_keys(settings.get("workflows")) | {"": settings}
    return {_canonical(key): lowercase_keys(each).get("autonomy") for key, each in named.items()}


def _canonical(name: str) -> str:
    return name.strip().lower().replace("-", "_").removesuffix(".md").removesuffix("_workflow")


def _of_open_runs(root: str) -> list[int]:
    """Each one's level as it began, or as it was last resumed."""
    found = []
    for folder, _ in protected_paths.active_rules(root):
        levels = (data.get("autonomy") for data in logged(folder, "began", "resumed"))
        found += _ranks(" ".join(filter(None, levels)))[-1:]
    return found
