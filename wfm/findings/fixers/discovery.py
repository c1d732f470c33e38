"""Chooses the scanners and fixers for a bare `wfm implement`, from the project's files."""

from dataclasses import dataclass, field

from wfm.checks.programs import checkout_environment
from wfm.errors import InputError
from wfm.findings import tools
from wfm.findings.tools import ConfiguredTool
from wfm.git.repo import Repo

_OTHER_SOURCES = (
    "name a report file, - for stdin, --scan CMD, --fixer CMD, --uncommitted or --from-branch NAME"
)


class NoToolsError(InputError):
    """The project has no tool to take findings from."""


@dataclass
class ProjectTools:
    scanners: list[str] = field(default_factory=list)
    fixers: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        if not all(map(str.strip, self.fixers)):
            raise InputError("a --fixer command is empty", "is a shell variable unset?")


def discover(repo: Repo, base: str, *, has_setup: bool) -> ProjectTools:
    """The commands that run each of the project's tools once. Nothing is run.

    With `has_setup`, a tool that is not installed is tried too, as the setup may install it.
    """
    env = checkout_environment(repo)
    found = [
        each for each in tools.configured(repo.root, repo.files_at(base)) if not each.is_assumed
    ]
    installed = [each for each in found if each.is_installed(repo.root, env)]
    has_hooks = any(each.name == tools.PRE_COMMIT for each in installed)
    chosen, skipped_hooks = ProjectTools(), list[str]()
    for each in found:
        if has_hooks and each.hook and not (each in installed and _is_better_alone(each)):
            continue
        if not (each in installed or has_setup):
            chosen.warnings.append(f"{each.name} is set up in {each.source}, but is not installed")
        elif each.scan:
            chosen.scanners.append(each.scan)
        elif each.fixer and each.name == tools.PRE_COMMIT:
            chosen.fixers.append(tools.skipping_hooks(each.fixer, skipped_hooks))
        elif each.fixer:
            chosen.fixers.append(each.fixer)
        skipped_hooks += [each.hook.id] if each.hook else []
    if chosen.scanners or chosen.fixers:
        return chosen
    if found:
        raise NoToolsError(
            "no findings were given, and none of the project's linters and fixers is installed",
            f"install them, or pass --setup CMD; or {_OTHER_SOURCES}",
            detail="\n".join(chosen.warnings),
        )
    raise NoToolsError(
        "no findings were given, and the project configures no linter or fixer that wfm knows",
        _OTHER_SOURCES,
    )


def _is_better_alone(each: ConfiguredTool) -> bool:
    """Whether to run a tool itself, and not through its pre-commit hook.

    A linter's hook may only check, and names no rule. But only pre-commit knows a hook's files.
    """
    assert each.hook
    return bool(each.tool.fix_options and not each.tool.formats and not each.hook.selects_files)
