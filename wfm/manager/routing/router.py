"""Routing's entry points, which gather what planning needs from a checkout."""

import os
from dataclasses import replace
from pathlib import Path

from wfm.errors import InputError, WfmError
from wfm.git.checkout import Checkout
from wfm.manager.routing import knowledge, planning
from wfm.manager.routing.corrections import Precedent
from wfm.manager.routing.result import Route
from wfm.store import places, request_journal
from wfm.wording import Strings, listed, nearest, one_line

Folder = str | os.PathLike[str]

_AN_AGENTS_WORD = 0.8


def route(request: str, *, cwd: Folder = ".") -> Route:
    """Say which workflows a request needs. It starts nothing, and writes only to the cache."""
    project = _Project(cwd)
    found = project.plan(request)
    if not found.workflows and not found.command:
        request_journal.note(project.root, found.request)
    return found


def route_to(request: str, workflows: Strings, *, cwd: Folder = ".") -> Route:
    """The stages, scopes and inputs for workflows that a person chose. It records nothing."""
    project = _Project(cwd)
    return project.follow(request, Precedent(project.named(workflows), 1, "it was chosen"))


def correct(request: str, workflows: Strings, *, cwd: Folder = ".") -> Route:
    """Record the right workflows for a request, or that there is none, and route it again."""
    from wfm.store import requests

    project = _Project(cwd)
    right, wrong = project.named(workflows), project.plan(request)
    requests.record_correction(project.root, wrong.request, wrong.workflows, right)
    return _Project(cwd).plan(request)


def note_unrouted(request: str, *, cwd: Folder = ".") -> Path:
    """Record that no workflow fits a request. The file that it returns is not yet committed."""
    from wfm.store import requests

    project = _Project(cwd)
    return requests.record_unrouted(project.root, planning.bare(request, project.knowledge))


def consult(route: Route, agent: str | None = None, *, cwd: Folder = ".") -> Route:
    """Let an agent settle an unsure route. On any trouble it comes back with one more reason."""
    if not route.unsure:
        return route
    from wfm.manager.routing import consulting

    project = _Project(cwd)
    try:
        names, why = consulting.ask(route.request, agent, project.knowledge, project.root)
    except WfmError as error:
        trouble = project.masked(f"the agent could not settle it: {error.message}")
        return replace(route, reasons=[*route.reasons, one_line(trouble, 240)])
    why = project.masked(f"the agent says: {why}")
    return project.follow(route.request, Precedent(names, _AN_AGENTS_WORD, why))


class _Project:
    def __init__(self, cwd: Folder) -> None:
        checkout = Checkout.discover(cwd)
        self.root = checkout.root
        cache = places.cache_directory(checkout.git_dir) / "routing.json"
        self.knowledge = knowledge.load(self.root, cache, places.training_directory())
        self._files = checkout.files()
        self._here = Path(os.path.relpath(Path(cwd).resolve(), self.root)).as_posix()

    def plan(self, request: str) -> Route:
        return planning.plan(request, self.knowledge, self._files, self._here, self.masked)

    def follow(self, request: str, choice: Precedent) -> Route:
        return planning.follow(request, choice, self.knowledge, self._files, self._here)

    def masked(self, text: str) -> str:
        return request_journal.masked(self.root, text)

    def named(self, workflows: Strings) -> list[str]:
        from wfm.workflows.model import canonical

        names = list(dict.fromkeys(map(canonical, listed(workflows))))
        for name in names:
            if name not in self.knowledge.workflows:
                broken = (n for n in self.knowledge.notices if n.startswith(f"{name} "))
                what = next(broken, f'no workflow is called "{name}"')
                raise InputError(what, nearest(name, self.knowledge.workflows))
        return names
