"""Whether a command or an edit gives an agent more autonomy than a person has given it.

Levels are compared by rank, which is their position in `AUTONOMY_LEVELS`.
"""

import contextlib
import os
import re
from collections import Counter

from wfm.agents.policy.checkout import logged_events, read_text
from wfm.agents.tool_calls import Change
from wfm.autonomy import AUTONOMY_LEVELS, DEFAULT_AUTONOMY, normalize_autonomy
from wfm.errors import InputError
from wfm.paths import CONFIG_PATH, META_PATH, WORKFLOW_SUFFIX, canonical, is_workflow_file
from wfm.runs import protected_paths

_DEFAULT_RANK = AUTONOMY_LEVELS.index(DEFAULT_AUTONOMY)
_FABER_PATH = ".faber.config.toml"
_LEVEL_WORD = rf"\b({'|'.join(AUTONOMY_LEVELS).replace('-', '[-_]')})\b"
_LEVEL_SETTING = rf"""autonomy["']?\s*:\s*["']?{_LEVEL_WORD}"""


def is_raised_by_option(root: str, level: str, workflow: str | None, *, resumes: bool) -> bool:
    """Judge `--autonomy`. Without `workflow` the router may choose any, so the lowest counts."""
    allowed = _open_run_ranks(root) if resumes else []
    names = [workflow] if workflow else _workflows_with_own_level(root)
    ceiling = min(allowed or [_configured_rank(root, name) for name in names])
    return any(rank > ceiling for rank in _ranks_in(level))


def is_raised_by_change(root: str, path: str, change: Change, script: str) -> bool:
    """Judge an edit of the settings or of a workflow. `script` is the command that makes it.

    An edit often shows only a fragment that cannot be parsed, so its text is searched for levels.
    """
    is_workflow = is_workflow_file(path)
    if not (is_workflow or path in (CONFIG_PATH, _FABER_PATH)) or change.kind == "clean":
        return False
    pattern = _LEVEL_SETTING if is_workflow else _LEVEL_WORD
    before = read_text(f"{root}/{path}")
    if change.new is None:
        overwrites_level = change.kind != "edit" and _ranks_in(before, pattern)
        return bool(overwrites_level or _ranks_in(script) or "autonomy" in script)
    old, new = change.old if change.kind == "edit" else before, change.new
    if old and old in before:
        old, new = before, before.replace(old, new)
    had, has = Counter(_ranks_in(old, pattern)), Counter(_ranks_in(new, pattern))
    removed, added = had - has, has - had
    ceiling = min(removed, default=_configured_rank(root, ""))
    # Where a level is only removed, the default takes its place.
    return max(added, default=_DEFAULT_RANK if removed else 0) > ceiling


def _configured_rank(root: str, workflow: str) -> int:
    """The level at which a workflow starts without `--autonomy`.

    The engine and FABER's presets are in higher layers, so the files are read here. A mistake
    elsewhere in one of them must not hide its level, which rules out `Config`.
    """
    name, settings = canonical(workflow), _levels_in_settings(root)
    ranks = _ranks_of(settings.get(name), settings.get(""))
    if name == "faber":
        faber = read_text(f"{root}/{_FABER_PATH}").replace("software-basic", "assist")
        ranks += sorted(_ranks_in(faber))
    ranks += _ranks_of(_level_in_workflow(f"{root}/{META_PATH}/{name}{WORKFLOW_SUFFIX}"))
    return ranks[0] if ranks else _DEFAULT_RANK


def _workflows_with_own_level(root: str) -> list[str]:
    """The workflows that may set a level, and an empty name for all the others."""
    files = os.listdir(folder) if os.path.isdir(folder := f"{root}/{META_PATH}") else []
    own = (name for name in files if is_workflow_file(f"{META_PATH}/{name}"))
    return ["", "faber", *own, *_levels_in_settings(root)]


def _levels_in_settings(root: str) -> dict[str, object]:
    """The levels by workflow. The project's own level has an empty name."""
    from wfm.yamlfile import lowercase_keys, read_top_level

    settings = read_top_level(f"{root}/{CONFIG_PATH}")
    named = lowercase_keys(settings.get("workflows")) | {"": settings}
    return {canonical(key): lowercase_keys(each).get("autonomy") for key, each in named.items()}


def _level_in_workflow(file: str) -> object:
    from wfm import markdown, yamlfile

    if front := markdown.front_matter(read_text(file), expected=True):
        with contextlib.suppress(InputError):  # Such a workflow cannot start.
            return yamlfile.lowercase_keys(yamlfile.load(front.source, file).value).get("autonomy")
    return None


def _open_run_ranks(root: str) -> list[int]:
    """The level of each open run, as it began or as it was last resumed."""
    ranks = []
    for folder, _ in protected_paths.active_rules(root):
        events = logged_events(folder, "began", "resumed")
        ranks += _ranks_of(*(data.get("autonomy") for data in events))[-1:]
    return ranks


def _ranks_of(*values: object) -> list[int]:
    """The ranks of those values that are levels."""
    levels = map(normalize_autonomy, values)
    return [AUTONOMY_LEVELS.index(level) for level in levels if level in AUTONOMY_LEVELS]


def _ranks_in(text: str, pattern: str = _LEVEL_WORD) -> list[int]:
    """The ranks of the levels that a text names outside its comments."""
    return _ranks_of(*re.findall(pattern, re.sub(r"(?m)(?:^|\s)#.*", "", text), re.IGNORECASE))
