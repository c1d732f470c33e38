"""Finds workflows by name: the project's own, then those of plugins, then the built-in ones."""

import difflib
import pkgutil
import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path, PurePosixPath

from wfm import config, readers, symlinks, user_dirs, yamlfile
from wfm.errors import InputError
from wfm.paths import (
    CONFIG_PATH,
    META_PATH,
    OVERRIDES_PATH,
    WORKFLOW_SUFFIX,
    canonical,
    is_override_file,
    is_workflow_file,
)
from wfm.text import did_you_mean
from wfm.workflows import load, overrides, plugins
from wfm.workflows.load import LoadedWorkflow, WorkflowDraft
from wfm.yamlfile import MAX_BYTES

# Each applies another tool's settings to a workflow.
_ADAPTERS = {"faber_toml": "wfm.extras.faber_config:apply_faber_toml"}
MAX_NESTING = 5


@dataclass(frozen=True)
class WorkflowFile:
    name: str
    origin: str
    """`project`, `built-in`, or a plugin's name."""
    file: Path
    shown: str
    """The path in messages: from the repository's root, or `ORIGIN:FILE`."""


class Catalog:
    def __init__(
        self, root: Path, staged: Mapping[str, bytes | None] | None = None, *, alone: bool = False
    ) -> None:
        """`staged` are files to read in place of those on disk, by their paths from the root.
        `None` hides an override.

        With `alone`, no workflow, settings or contract is read from the project's disk.
        """
        self.root = root
        self._staged = staged or {}
        self._alone = alone
        settings = self._staged.get(CONFIG_PATH, b"" if alone else None)
        self._settings = (
            config.read_settings(root) if settings is None else yamlfile.load(settings, CONFIG_PATH)
        )
        self.config = config.Config.from_document(self._settings)

    @cached_property
    def entries(self) -> dict[str, WorkflowFile]:
        folders = [("built-in", user_dirs.data_directory("workflows"))]
        folders += [(name, folder / "workflows") for name, folder in plugins.installed().items()]
        shipped = (
            WorkflowFile(canonical(file.name), origin, file, f"{origin}:{file.name}")
            for origin, folder in folders
            for file in folder.glob(f"*{WORKFLOW_SUFFIX}")
        )
        own = (entry for entry in self.own.values() if not self.is_prose(entry))
        return dict(sorted({entry.name: entry for entry in (*shipped, *own)}.items()))

    @cached_property
    def own(self) -> dict[str, WorkflowFile]:
        """The project's workflow files, including those in prose."""
        files = () if self._alone else (self.root / META_PATH).glob("*")
        on_disk = (f"{META_PATH}/{file.name}" for file in files)
        paths = sorted(filter(is_workflow_file, {*on_disk, *self._staged}))
        named = ((canonical(path.rpartition("/")[2]), path) for path in paths)
        return {name: WorkflowFile(name, "project", self.root / path, path) for name, path in named}

    def overrides(self, name: str) -> list[str]:
        """The paths of a workflow's overrides, in the order in which they apply."""
        return self._overrides.get(canonical(name), [])

    @cached_property
    def _overrides(self) -> dict[str, list[str]]:
        files = () if self._alone else (self.root / OVERRIDES_PATH).rglob("*")
        on_disk = (file.relative_to(self.root).as_posix() for file in files)
        found: dict[str, list[str]] = {}
        for path in sorted(filter(is_override_file, {*on_disk, *self._staged})):
            if self._staged.get(path, b"") is not None:
                folder = PurePosixPath(path).relative_to(OVERRIDES_PATH).with_suffix("").parts[0]
                found.setdefault(canonical(folder), []).append(path)
        return found

    def project_file(self, path: str) -> bytes | None:
        if path in self._staged or self._alone:
            return self._staged.get(path)
        symlinks.readable(self.root, path)
        file = self.root / path
        return readers.read_file_prefix(file, MAX_BYTES) if file.is_file() else None

    def with_file(self, path: str, data: bytes | None) -> "Catalog":
        return Catalog(self.root, {**self._staged, path: data}, alone=self._alone)

    def read(self, entry: WorkflowFile) -> str:
        if (data := self._staged.get(entry.shown)) is not None:
            return load.decode_text(data, entry.shown)
        file = (
            symlinks.readable(self.root, entry.shown) if entry.origin == "project" else entry.file
        )
        return load.read_text(file, entry.shown)

    def is_prose(self, entry: WorkflowFile) -> bool:
        """Whether the file is plain prose. Such a file does not replace a workflow."""
        try:
            return not load.has_front_matter(self.read(entry))
        except InputError:
            return False  # Loading it reports the error.

    def text(self, name: str) -> str:
        return self.read(self._entry(name))

    def settings(self, name: str) -> config.WorkflowSettings:
        named = {canonical(key): value for key, value in self.config.workflows.items()}
        return named.get(name, config.WorkflowSettings())

    def settings_place(self, name: str, *location: str) -> str:
        key = next((key for key in self.config.workflows if canonical(key) == name), name)
        return self._settings.place(["workflows", key, *location])

    def draft(self, name: str) -> WorkflowDraft:
        """A workflow's file with its overrides applied. Its version names each of them."""
        draft = load.parse_draft(self.text(name), self._entry(name).shown)
        if paths := self.overrides(name):
            version = load.parse_front_matter(draft).version
            for path in paths:
                overrides.apply_override(draft, self._read_override(canonical(name), path))
            draft.front["version"] = overrides.version_with(version, paths)
        return draft

    def load(self, name: str) -> LoadedWorkflow:
        try:
            return self._load(canonical(name), self.draft(name))
        except InputError as error:
            # An override may break a line of another file, as by removing a variable.
            if paths := self.overrides(name):
                error.detail = f"{canonical(name)} has these overrides: {', '.join(paths)}"
            raise

    def _load(self, name: str, draft: WorkflowDraft) -> LoadedWorkflow:
        for key in (*map(canonical, self.config.workflows), *self._overrides):
            if key not in self.entries and difflib.get_close_matches(key, [name], cutoff=0.7):
                place = next(iter(self.overrides(key)), None) or self.settings_place(key)
                raise InputError(f'{place}: unknown workflow "{key}"', f'did you mean "{name}"?')
        stated = load.parse_front_matter(draft)
        if canonical(stated.name) != name:
            raise InputError(
                f'{draft.place(["name"])}: the name is "{stated.name}", but the file is {name}\'s',
                f"write `name: {name}`, or rename the file",
            )
        draft.front = {key: value for key, value in draft.front.items() if key.lower() != "name"}
        draft.front["name"] = name
        if (prose := self.own.get(name)) and prose != self._entry(name):
            draft.notices.append(
                f"{prose.shown} is prose, so wfm does not run it; "
                f"`wfm workflows import {prose.shown}` converts it to a workflow"
            )
        if stated.adapter:
            _apply_adapter(stated.adapter, draft, self.root)
        self._apply_skills(name, draft)
        commands = self.config.commands.model_dump(exclude_none=True)
        return load.load_draft(draft, self.root, commands)

    def load_family(self, name: str, callers: tuple[str, ...] = ()) -> dict[str, LoadedWorkflow]:
        """Load a workflow, and then every workflow that it can start."""
        family = {canonical(name): (loaded := self.load(name))}
        chain = (*callers, canonical(name))
        for at, phase in enumerate(loaded.workflow.phases):
            if not phase.workflow:
                continue
            child, place = canonical(phase.workflow), loaded.place(["phases", at, "workflow"])
            if child in chain or len(chain) >= MAX_NESTING:
                raise InputError(
                    f"{place}: workflows call each other: {' -> '.join([*chain, child])}",
                    f"they may nest {MAX_NESTING} deep, and none may call itself",
                )
            if child not in self.entries:
                raise InputError(
                    f'{place}: unknown workflow "{child}"', did_you_mean(child, self.entries)
                )
            family |= {} if child in family else self.load_family(child, chain)
            for key in phase.arguments:
                if key not in (known := ["request", *family[child].workflow.inputs]):
                    place = loaded.place(["phases", at, "with", key])
                    raise InputError(
                        f'{place}: {child} has no input "{key}"', did_you_mean(key, known)
                    )
        return family

    def _read_override(self, name: str, path: str) -> yamlfile.Document:
        if not re.fullmatch(rf"{OVERRIDES_PATH}/[^/]+/[\w-]+\.\w+", path):
            hint = f"name it {OVERRIDES_PATH}/{name}/NAME.yaml, with letters, digits, - and _"
            raise InputError(f"{path}: this is not a valid path for an override", hint)
        if (data := self.project_file(path)) is None:
            raise InputError(f"{path}: not a file", "remove it")
        return yamlfile.load(load.decode_text(data, path), path)

    def _apply_skills(self, name: str, draft: WorkflowDraft) -> None:
        if not (chosen := self.settings(name).skills):
            return
        agents = [
            phase.id
            for phase in load.parse_front_matter(draft).phases
            if phase.performer == "agent"
        ]
        for phase, reference in chosen.items():
            place = self.settings_place(name, "skills", phase)
            if phase.lower() not in agents:
                what = f'{place}: {name} has no phase "{phase}" that an agent does'
                raise InputError(what, did_you_mean(phase, agents))
            draft.prompts[phase.lower()] = load.find_skill(self.root, reference, place)

    def _entry(self, name: str) -> WorkflowFile:
        if entry := self.entries.get(canonical(name)) or self.own.get(canonical(name)):
            return entry
        # wfm starts these itself, so they are not listed.
        for file in (user_dirs.data_directory("workflows") / "internal").glob(
            f"*{WORKFLOW_SUFFIX}"
        ):
            if canonical(file.name) == canonical(name):
                return WorkflowFile(canonical(name), "built-in", file, f"built-in:{file.name}")
        hint = '`wfm workflows` lists them, and `wfm route "REQUEST"` picks one'
        if difflib.get_close_matches(canonical(name), self.entries):
            hint = f"{did_you_mean(canonical(name), self.entries)} `wfm workflows` lists them"
        raise InputError(f'no workflow is called "{name}"', hint)


def _apply_adapter(name: str, draft: WorkflowDraft, root: Path) -> None:
    if name not in _ADAPTERS:
        place = draft.place(["adapter"])
        raise InputError(f'{place}: unknown adapter "{name}"', did_you_mean(name, _ADAPTERS))
    pkgutil.resolve_name(_ADAPTERS[name])(draft, root)
