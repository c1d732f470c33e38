"""Applies a project's `.faber.config.toml` to a workflow that has FABER's phases."""

from pathlib import Path

from wfm.extras.faber_config import phases
from wfm.extras.faber_config.settings import NAME, FaberSettings, read
from wfm.git.remote import remote_names
from wfm.workflows.load import WorkflowDraft
from wfm.workflows.templates import literal


def apply_faber_toml(draft: WorkflowDraft, root: Path) -> None:
    if not (root / NAME).exists():
        return
    file = read(root)
    settings = FaberSettings.from_file(file)
    front, own = draft.front, {"spec_folder": ".faber/specs"}
    inputs = front.setdefault("inputs", {})
    for name, value in (own | settings.inputs).items():
        declared = inputs.get(name)
        inputs[name] = (declared if isinstance(declared, dict) else {}) | {"default": value}
    if settings.level:
        front["autonomy"] = settings.level
    front["protected"] = [*front.get("protected", ()), *map(literal, settings.protected)]
    phases.arrange(draft, settings, file, root)
    is_stated = "auto_merge" in file.text and settings.inputs.get("auto_merge")
    if is_stated and (why := _why_no_merge(draft, root)):
        inputs["auto_merge"]["default"] = False
        draft.notices.append(f"{NAME}: auto_merge is not acted on, as {why}")


def _why_no_merge(draft: WorkflowDraft, root: Path) -> str | None:
    if not any(phase.get("action") == "merge_pull_request" for phase in draft.front["phases"]):
        return "wfm does not make the release"
    return None if remote_names(root) else "there is no remote"
