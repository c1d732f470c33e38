"""`wfm hooks install` and `uninstall`. They write only inside the git directory."""

import shutil
from dataclasses import dataclass, field
from pathlib import Path

from wfm.events.setup import chaining, scripts
from wfm.git import hooks
from wfm.git.checkout import Checkout
from wfm.store.locks import lock_directory


@dataclass
class Installed:
    installed: list[str] = field(default_factory=list)
    chained: list[str] = field(default_factory=list)
    """The events at which an earlier hook runs too."""
    to_add: dict[str, str] = field(default_factory=dict)
    """For each hook that is not wfm's to write, the line that makes it call wfm."""
    notes: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Uninstalled:
    removed: list[str]
    notes: list[str]


def install(checkout: Checkout) -> Installed:
    directory = hooks.hooks_directory(checkout)
    with lock_directory(checkout.common_dir):
        chaining.write_script(checkout.common_dir / scripts.HOOK, scripts.hook())
        hooks.set_merge_driver(checkout, scripts.merge_driver())
        if is_private(checkout, directory):
            return _chain_all(checkout.common_dir / "hooks")
    report = Installed()
    for event in scripts.EVENTS:
        script = shared_script(directory, event)
        if calls_wfm(script, event):
            report.installed.append(event)
        else:
            report.to_add[shown(checkout, script)] = scripts.calling_line(event)
    return report


def uninstall(checkout: Checkout) -> Uninstalled:
    directory, common = checkout.common_dir / "hooks", checkout.common_dir
    with lock_directory(common):
        removed = [event for event in scripts.EVENTS if chaining.unchain(directory, event)]
        left = chaining.clear_up(directory)
        if hooks.remove_merge_driver(checkout):
            removed.append("merge driver")
        for own in (common / "wfm", *common.glob("worktrees/*/wfm")):
            shutil.rmtree(own, ignore_errors=True)
    notes = [f"kept {shown(checkout, file)}, as another hook has its place" for file in left]
    return Uninstalled(removed, notes)


def is_private(checkout: Checkout, directory: Path) -> bool:
    """Any other hooks folder may be tracked, regenerated, or shared between repositories."""
    return directory.resolve() == checkout.common_dir / "hooks"


def shared_script(directory: Path, event: str) -> Path:
    """The file that people edit. Husky's folder `_` holds stubs that call the folder above."""
    return (directory.parent if directory.name == "_" else directory) / event


def calls_wfm(script: Path, event: str) -> bool:
    for line in scripts.opening(script).decode(errors="replace").splitlines():
        if line == scripts.calling_line(event):
            return True
        if line.split(" ")[0] in ("exit", "exec") and not line.startswith(("exec <", "exec >")):
            break
    return False


def shown(checkout: Checkout, file: Path) -> str:
    return str(file.relative_to(checkout.root) if file.is_relative_to(checkout.root) else file)


def _chain_all(directory: Path) -> Installed:
    report, beside_lefthook = Installed(installed=list(scripts.EVENTS)), False
    for event in scripts.EVENTS:
        if displaced := chaining.chain(directory, event):
            report.notes.append(f"another {event} hook replaced the one now kept as {displaced}")
        shim = chaining.slot(directory, event)
        earlier = chaining.earlier_hook(shim)
        if earlier.exists() or shim.name != event:
            report.chained.append(event)
        beside_lefthook |= chaining.is_lefthooks(earlier)
    chaining.link_aliases(directory)
    if beside_lefthook:
        report.notes.append("when lefthook rewrites its hooks, run `wfm hooks install` again")
    return report
