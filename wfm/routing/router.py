"""Routing's entry points, and the ordering of a request's workflows into stages."""

import contextlib
import itertools
import os
import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from wfm import user_dirs
from wfm.errors import InputError, WfmError
from wfm.git.repo import Repo
from wfm.routing import corrections, intents, journal, scope
from wfm.routing.corrections import WorkflowChoice
from wfm.routing.intents import Classification, Intent
from wfm.routing.model import NO_WORKFLOW, RoutingModel, WorkflowProfile, load_model
from wfm.routing.result import Alternative, Route, RouteStep
from wfm.text import Strings, as_tuple, did_you_mean, one_line

_MIN_CONFIDENCE, _MIN_ALTERNATIVE, _MAX_ALTERNATIVES = 0.55, 0.05, 3
# A long request says what it wants at the start, and the rest is mostly noise.
_MAX_CHARACTERS = 600

Folder = str | os.PathLike[str]

_AGENT_CONFIDENCE = 0.8


def compute_route(
    request: str,
    model: RoutingModel,
    files: Sequence[str] = (),
    here: str = "",
    mask: Callable[[str], str] = str,
) -> Route:
    """Route a request, with no I/O. `mask` hides secrets, as in the recorded corrections."""
    request = _strip_prefix(request, model)
    text = _normalize(request)
    recorded = mask(request) if model.corrections else request
    if choice := corrections.find_exact(recorded, model):
        return _route_for_choice(request, choice, model, files, here)
    if command := intents.find_command(text, request, model):
        return Route(request, 1, [f"it asks for the command `{command.name}`"], command=command)
    found = intents.find_intents(text, model)

    def guess(said: str) -> list[str]:
        return [
            intent.classification.workflow
            for intent in intents.find_intents(_normalize(said), model)
        ]

    is_named = any(intent.classification.is_named for intent in found)
    if not is_named and (choice := corrections.find_similar(recorded, model, guess)):
        return _route_for_choice(request, choice, model, files, here)
    return _build_route(request, _with_prerequisites(found, model, files), model, files, here)


def route(request: str, *, cwd: Folder = ".") -> Route:
    """Say which workflows a request needs. It starts nothing, and writes only to the cache."""
    project = _Project(cwd)
    found = project.route(request)
    if not found.workflows and not found.command:
        journal.append(project.root, found.request)
    return found


def route_to(request: str, workflows: Strings, *, cwd: Folder = ".") -> Route:
    """The stages, scopes and inputs for workflows that a person chose. It records nothing."""
    project = _Project(cwd)
    return project.route_to(
        request, WorkflowChoice(project.resolve_names(workflows), 1, "it was chosen")
    )


def correct(request: str, workflows: Strings, *, cwd: Folder = ".") -> Route:
    """Record the right workflows for a request, or that there is none, and route it again."""
    from wfm.routing import requests

    project = _Project(cwd)
    right, wrong = project.resolve_names(workflows), project.route(request)
    requests.record_correction(project.root, wrong.request, wrong.workflows, right)
    return _Project(cwd).route(request)


def record_unrouted(request: str, *, cwd: Folder = ".") -> Path:
    """Record that no workflow fits a request. The file that it returns is not yet committed."""
    from wfm.routing import requests

    project = _Project(cwd)
    return requests.record_unrouted(project.root, _strip_prefix(request, project.model))


def consult(route: Route, agent: str | None = None, *, cwd: Folder = ".") -> Route:
    """Let an agent settle an unsure route. If that fails, the route gains a reason that says so."""
    if not route.unsure:
        return route
    from wfm.routing import ask_agent

    project = _Project(cwd)
    try:
        names, why = ask_agent.ask(route.request, agent, project.model, project.root)
    except WfmError as error:
        problem = project.redact(f"the agent could not settle it: {error.message}")
        return replace(route, reasons=[*route.reasons, one_line(problem, 240)])
    why = project.redact(f"the agent says: {why}")
    return project.route_to(route.request, WorkflowChoice(names, _AGENT_CONFIDENCE, why))


class _Project:
    def __init__(self, cwd: Folder) -> None:
        checkout = Repo.discover(cwd)
        self.root = checkout.root
        cache = user_dirs.cache_directory(checkout.git_dir) / "routing.json"
        self.model = load_model(self.root, cache, user_dirs.routing_directory())
        self._files = checkout.files()
        self._here = Path(os.path.relpath(Path(cwd).resolve(), self.root)).as_posix()

    def route(self, request: str) -> Route:
        return compute_route(request, self.model, self._files, self._here, self.redact)

    def route_to(self, request: str, choice: WorkflowChoice) -> Route:
        return _route_for_choice(request, choice, self.model, self._files, self._here)

    def redact(self, text: str) -> str:
        return journal.redact(self.root, text)

    def resolve_names(self, workflows: Strings) -> list[str]:
        from wfm.paths import canonical

        names = list(dict.fromkeys(map(canonical, as_tuple(workflows))))
        for name in names:
            if name not in self.model.workflows:
                what = self.model.broken.get(name, f'no workflow is called "{name}"')
                raise InputError(what, did_you_mean(name, self.model.workflows))
        return names


def _predict_path(request: str, profile: WorkflowProfile) -> tuple[str, str] | None:
    """The path that a workflow will take and why, if the request and the inputs decide that."""
    if not profile.path_rules:
        return None
    from wfm.workflows import templates  # Slow to import.

    variables = {**profile.inputs, "request": request}
    for name, expression in profile.path_rules.items():
        with contextlib.suppress(templates.TemplateError):
            variables[name] = templates.evaluate(expression, variables)
    match variables.get(name):
        case [str(path), str(why)]:
            return path, why
    return None


def _route_for_choice(
    request: str, choice: WorkflowChoice, model: RoutingModel, files: Sequence[str], here: str
) -> Route:
    """A route of exactly the chosen workflows, in order, each with its own clause if it has one."""
    request, after = _strip_prefix(request, model), model.rules.after
    inferred = {
        i.classification.workflow: i for i in intents.find_intents(_normalize(request), model)
    }
    chosen: list[Intent] = []
    beside: list[str] = []
    for name in choice.workflows or [NO_WORKFLOW]:
        why = f"{name or 'no workflow'}: {choice.why}"
        own = inferred.get(name, Intent(Classification(name, request, 0, [])))
        waits = own.waits or any(
            other in after.get(name, ()) or name in after.get(other, ()) for other in beside
        )
        beside = [name] if waits else [*beside, name]
        # A clause is enough only if no other clause has lost its workflow.
        text = own.classification.text if inferred.keys() <= {*choice.workflows} else request
        classification = Classification(name, text, choice.confidence, [why])
        chosen.append(Intent(classification, waits, own.follow_up))
    return _build_route(request, chosen, model, files, here)


def _strip_prefix(request: str, model: RoutingModel) -> str:
    """Remove a prefix that only addresses wfm."""
    if not (request := request.strip()):
        raise InputError("the request is empty", 'say what you want: wfm route "audit the specs"')
    call = model.rules.phrase("call", request)
    return (call and request[call.end() :].lstrip(":, \n")) or request


def _normalize(request: str) -> str:
    lines = re.sub(
        r"\n\s*(?:[-*]|\d+[.)])\s", "; ", request[:_MAX_CHARACTERS].replace("\u2019", "'")
    )
    return " ".join(lines.split())


def _build_route(
    request: str, found: list[Intent], model: RoutingModel, files: Sequence[str], here: str
) -> Route:
    weakest = min(
        (intent.classification for intent in found),
        key=lambda classification: classification.confidence,
    )
    if len(found) == 1:
        found = [replace(found[0], classification=replace(weakest, text=request))]
    stages = _stages([intent for intent in found if intent.classification.workflow], model)
    steps: list[RouteStep] = []
    reasons, on_documents = [] if stages else weakest.reasons, model.rules.on_documents
    for intent in itertools.chain(*stages):
        step = _step(intent, _normalize(request), model, files, here)
        if not _is_quoted(step.request, request):
            step = replace(step, request=request)
        if steps and not step.scope and intent.waits and steps[-1].workflow in on_documents:
            # "Refine the browse spec, then test the TUI" is about that spec throughout.
            step = replace(step, scope=[] if steps[-1].mode else steps[-1].scope)
        profile = model.workflows[step.workflow]
        reasons += intent.classification.reasons
        if predicted := _predict_path(step.request, profile):
            step = replace(step, path=predicted[0])
            reasons.append(f"{step.workflow} takes the {step.path} path, because {predicted[1]}")
        if profile.deprecated:
            reasons.append(f"{step.workflow} is deprecated: {profile.deprecated}")
        steps.append(step)
    is_unsure = weakest.confidence < _MIN_CONFIDENCE
    return Route(
        request,
        round(weakest.confidence, 2),
        [one_line(why, 240) for why in (*reasons, *model.notices)],
        workflows=[step.workflow for step in steps],
        stages=[[intent.classification.workflow for intent in stage] for stage in stages],
        steps=steps,
        unsure=is_unsure,
        alternatives=_alternatives(weakest, steps) if is_unsure else [],
    )


def _is_quoted(text: str, request: str) -> bool:
    """Whether `text` is in the request. A clause with a borrowed verb is not."""
    said = _normalize(request)
    return all(part in said for part in re.split(r"; |, then ", text))


def _with_prerequisites(
    found: list[Intent], model: RoutingModel, files: Sequence[str]
) -> list[Intent]:
    complete: list[Intent] = []
    asked = {intent.classification.workflow for intent in found}
    for intent in found:
        name = intent.classification.workflow
        need = model.rules.prerequisites.get(name, {})
        is_missing = need.get("workflow") in model.offered.keys() - asked
        if is_missing and not any(file.startswith(need["unless"]) for file in files):
            why = f"{need['workflow']}: {name} needs {need['unless']}, which is missing"
            first = Classification(need["workflow"], intent.classification.text, 1, [why])
            complete.append(Intent(first, intent.waits))
            asked.add(first.workflow)
        complete.append(intent)
    return complete


def _stages(found: list[Intent], model: RoutingModel) -> list[list[Intent]]:
    """Analyses that stand side by side share a stage, unless one builds on another.

    A stage shares one work tree, so a workflow that may change it gets a stage of its own.
    """

    def changes_files(intent: Intent) -> bool:
        return model.workflows[intent.classification.workflow].changes_files

    groups: list[list[Intent]] = []
    was_analysis = False
    for intent in found:
        is_analysis = model.workflows[intent.classification.workflow].kind == "analysis"
        if is_analysis and was_analysis and not intent.waits:
            groups[-1].append(intent)
        else:
            groups.append([intent])
        was_analysis = is_analysis
    stages: list[list[Intent]] = []
    after = model.rules.after
    for group in groups:
        while group:
            names = {intent.classification.workflow for intent in group}
            ready = [i for i in group if names.isdisjoint(after.get(i.classification.workflow, ()))]
            ready = ready or group
            for alone, some in itertools.groupby(ready, changes_files):
                stage = list(some)
                stages += [[intent] for intent in stage] if alone else [stage]
            group = [intent for intent in group if intent not in ready]
    return stages


def _step(
    intent: Intent, whole: str, model: RoutingModel, files: Sequence[str], here: str
) -> RouteStep:
    name, text, rules = intent.classification.workflow, intent.classification.text, model.rules
    profile, read = model.workflows[name], text[:_MAX_CHARACTERS]
    on_documents = name in rules.on_documents
    places = scope.resolve(read, files, here, rules, on_documents)
    if not places and profile.kind == "analysis" and "scope" in profile.inputs and not on_documents:
        # "Audit the memory and the types in core/" names the place once.
        places = [p for p in scope.resolve(whole, files, here, rules, False) if p[-3:] != ".md"]
    if profile.kind != "analysis" and not on_documents:
        # A change to "the browse view" is a change to what its spec describes.
        places = list(dict.fromkeys([*places, *scope.resolve(read, files, here, rules, True)]))
    mode = rules.modes.get(name, {})
    mode = mode if mode and rules.search(mode["says"], read) else {}
    places = mode.get("scope", places)
    inputs: dict[str, str | list[str]] = {}
    targets = scope.documents_among(places) if on_documents else places
    if places and "scope" in profile.inputs:
        inputs["scope"] = places
    elif len(targets) == 1 and (single := rules.scope_inputs.get(name, "")) in profile.inputs:
        inputs[single] = targets[0]
    return RouteStep(name, text, places, inputs, mode.get("name"), intent.follow_up)


def _alternatives(classification: Classification, steps: list[RouteStep]) -> list[Alternative]:
    taken = {NO_WORKFLOW, *(step.workflow for step in steps)}
    runners_up = [
        (name, share) for name, share in classification.runners_up.items() if name not in taken
    ]
    return [
        Alternative(name, round(share, 2))
        for at, (name, share) in enumerate(runners_up[:_MAX_ALTERNATIVES])
        if not at or share >= _MIN_ALTERNATIVE
    ]
