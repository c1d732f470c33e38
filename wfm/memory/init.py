"""`wfm init`: creates the bank, the settings, and wfm's block in `.gitattributes`."""

import json
import os
from dataclasses import dataclass

from wfm.config import Config
from wfm.errors import InputError
from wfm.memory import checksums, ignored, summaries, verify
from wfm.memory.bank import Bank
from wfm.memory.markers import ATTRIBUTES_BLOCK
from wfm.memory.project import Project
from wfm.memory.scaffold import is_set_up, scaffold
from wfm.paths import ATTRIBUTES, CONFIG_PATH, SESSIONS_PATH


@dataclass(frozen=True)
class Initialised:
    path: str
    """The bank's own directory."""
    created: list[str]
    adopted: list[str]
    commands: dict[str, str]
    warnings: list[str]
    test_source: str | None = None
    """Where the test command is from, if it was detected: a file, or words for a guess."""


def init(
    *, test: str | None = None, lint: str | None = None, cwd: str | os.PathLike[str] = "."
) -> Initialised:
    """Set wfm up in a repository, or complete the set-up. Nothing is overwritten or committed."""
    given = {
        name: value for name, value in {"test": test, "lint": lint}.items() if value is not None
    }
    if not all(map(str.strip, given.values())):
        raise InputError("a command is empty", "is a shell variable unset?")
    with summaries.editing(cwd) as bank:
        if (bank.root / ATTRIBUTES).is_symlink():
            raise InputError(f"{ATTRIBUTES} is a symlink, which git ignores", "make it a real file")
        has_settings = os.path.lexists(bank.root / CONFIG_PATH)
        commands = Config.load(bank.root).commands.model_dump(exclude_none=True)
        detected = None
        if not has_settings:
            project = Project(bank)
            commands, detected = project.commands | given, None if test else project.test
        warnings = [
            f"{CONFIG_PATH} exists and is unchanged; set commands.{name} there"
            for name in given
            if commands.get(name) != given[name]
        ]
        warnings += [detected.passed_over] if detected and detected.passed_over else []
        found, is_first = list(bank.files), not is_set_up(bank)
        if any(problem.kind == "missing" for problem in verify.find_problems(bank)):
            # A lost file is to be restored, not replaced by a blank one.
            warnings.append("files are missing from the bank; `wfm session start` restores them")
        else:
            scaffold(bank, commands)
        adopted = found if is_first else []
        # With no index here or in git, an `init` was killed before it indexed its files.
        is_indexed = checksums.indexed(bank) or bank.checkout.show("HEAD", bank.index)
        unaccepted = found if is_first or not is_indexed else []
        summaries.refresh(bank, written={*unaccepted, *bank.written}, anywhere=is_first)
        new = [path for path in bank.files if path not in found]
        new += [] if (bank.root / ATTRIBUTES).exists() else [ATTRIBUTES]
        _write_attributes(bank)
        if not has_settings:
            bank.write(CONFIG_PATH, _settings(commands, bank.checkout.default_branch))
            new.append(CONFIG_PATH)
        warnings += ignored.warnings(bank)
    source = detected.source if detected and detected.command else None
    return Initialised(bank.home, new, adopted, commands, warnings, source)


def _settings(commands: dict[str, str], default_branch: str | None) -> bytes:
    # Every JSON string is a valid YAML string.
    lines = [
        f"  {name}: {json.dumps(commands[name], ensure_ascii=False)}"
        if name in commands
        else f"  # {name}: COMMAND"
        for name in ("test", "lint")
    ]
    branch = [f"default_branch: {json.dumps(default_branch)}"] if default_branch else []
    return "\n".join(["format: 1", *branch, "commands:", *lines, ""]).encode(errors="replace")


def _write_attributes(bank: Bank) -> None:
    generated = (f"{SESSIONS_PATH}/**", f"{bank.home}/sessions/**", bank.index)
    lines = [
        *(f"/{path} linguist-generated=true" for path in generated),
        *(f"/{path.replace(' ', '?')} merge=wfm" for path in summaries.summary_files(bank)),
    ]
    file = bank.root / ATTRIBUTES
    old = file.read_bytes() if file.is_file() else b""
    block = os.fsencode("\n".join(["# wfm:begin", *lines, "# wfm:end", ""]))
    block = block.replace(b"\n", b"\r\n") if b"\r\n" in old else block
    new, replaced = ATTRIBUTES_BLOCK.subn(lambda _: block, old)
    if not replaced:
        new = old + (b"\n" if old and not old.endswith(b"\n") else b"") + block
    if new != old:
        bank.write(ATTRIBUTES, new)
