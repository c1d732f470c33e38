"""Routing's entry points, which gather what planning needs from a checkout."""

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
from wfm.routing import corrections, intents, journal, model, scope
from wfm.routing.corrections import WorkflowChoice
from wfm.routing.intents import Classification, Intent
from wfm.routing.model import NO_WORKFLOW, RoutingModel, WorkflowProfile
from wfm.routing.result import Alternative, Route, RouteStep
from wfm.text import Strings, as_tuple, did_you_mean, one_line

# MERGED manager.routing.paths: Which path a workflow will take for a request, by the workflow's own
# expressions.


def _predict_path(request: str, known: WorkflowProfile) -> tuple[str, str] | None:
    """The path and the reason, unless they depend on more than the request and the inputs."""
    if not known.path_rules:
        return None
    from wfm.workflows import templates  # Slow to import.

    variables = {**known.inputs, "request": request}
    for name, expression in known.path_rules.items():
        with contextlib.suppress(templates.TemplateError):
            variables[name] = templates.evaluate(expression, variables)
    match variables.get(name):
        case [str(path), str(why)]:
            return path, why
    return None


# MERGED manager.routing.planning: From a request to its stages, with no I/O.


_MIN_CONFIDENCE, _MIN_ALTERNATIVE, _MAX_ALTERNATIVES = 0.55, 0.05, 3
# A long request says what it wants at the start, and the rest would drown that.
_MAX_CHARACTERS = 600


def compute_route(
    request: str,
    knowledge: RoutingModel,
    files: Sequence[str] = (),
    here: str = "",
    mask: Callable[[str], str] = str,
) -> Route:
    """`mask` hides secrets, as was done to the requests that people have corrected."""
    request = _strip_prefix(request, knowledge)
    text = _normalize(request)
    recorded = mask(request) if knowledge.corrections else request
    if precedent := corrections.find_exact(recorded, knowledge):
        return _route_for_choice(request, precedent, knowledge, files, here)
    if command := intents.find_command(text, knowledge):
        return Route(request, 1, [f"it asks for the command `{command.name}`"], command=command)
    found = intents.find_intents(text, knowledge)

    def guess(said: str) -> list[str]:
        return [
            intent.verdict.workflow for intent in intents.find_intents(_normalize(said), knowledge)
        ]

    is_named = any(intent.verdict.is_named for intent in found)
    if not is_named and (precedent := corrections.find_similar(recorded, knowledge, guess)):
        return _route_for_choice(request, precedent, knowledge, files, here)
    return _build_route(
        request, _with_prerequisites(found, knowledge, files), knowledge, files, here
    )


def _route_for_choice(
    request: str, choice: WorkflowChoice, knowledge: RoutingModel, files: Sequence[str], here: str
) -> Route:
    """Exactly the chosen workflows, in their order, each with its own clause if it has one."""
    request, after = _strip_prefix(request, knowledge), knowledge.rules.after
    heard = {i.verdict.workflow: i for i in intents.find_intents(_normalize(request), knowledge)}
    chosen: list[Intent] = []
    beside: list[str] = []
    for name in choice.workflows or [NO_WORKFLOW]:
        why = f"{name or 'no workflow'}: {choice.why}"
        own = heard.get(name, Intent(Classification(name, request, 0, [])))
        waits = own.waits or any(
            other in after.get(name, ()) or name in after.get(other, ()) for other in beside
        )
        beside = [name] if waits else [*beside, name]
        # A clause is enough only if no other clause has lost its workflow.
        text = own.verdict.text if heard.keys() <= {*choice.workflows} else request
        verdict = Classification(name, text, choice.confidence, [why])
        chosen.append(Intent(verdict, waits, own.follow_up))
    return _build_route(request, chosen, knowledge, files, here)


def _strip_prefix(request: str, knowledge: RoutingModel) -> str:
    """Without a prefix that only calls on the manager."""
    if not (request := request.strip()):
        raise InputError("the request is empty", 'say what you want: wfm route "audit the specs"')
    call = knowledge.rules.phrase("call", request)
    return (call and request[call.end() :].lstrip(":, \n")) or request


def _normalize(request: str) -> str:
    lines = re.sub(
        r"\n\s*(?:[-*]|\d+[.)])\s", "; ", request[:_MAX_CHARACTERS].replace("\u2019", "'")
    )
    return " ".join(lines.split())


def _build_route(
    request: str, found: list[Intent], knowledge: RoutingModel, files: Sequence[str], here: str
) -> Route:
    weakest = min((intent.verdict for intent in found), key=lambda verdict: verdict.confidence)
    if len(found) == 1:
        found = [replace(found[0], verdict=replace(weakest, text=request))]
    stages = _stages([intent for intent in found if intent.verdict.workflow], knowledge)
    steps: list[RouteStep] = []
    reasons, on_documents = [] if stages else weakest.reasons, knowledge.rules.on_documents
    for intent in itertools.chain(*stages):
        step = _step(intent, _normalize(request), knowledge, files, here)
        if not _is_quoted(step.request, request):
            step = replace(step, request=request)
        if steps and not step.scope and intent.waits and steps[-1].workflow in on_documents:
            # "Refine the browse spec, then test the TUI" is about that spec throughout.
            step = replace(step, scope=[] if steps[-1].mode else steps[-1].scope)
        known = knowledge.workflows[step.workflow]
        reasons += intent.verdict.reasons
        if foreseen := _predict_path(step.request, known):
            step = replace(step, path=foreseen[0])
            reasons.append(f"{step.workflow} takes the {step.path} path, because {foreseen[1]}")
        if known.deprecated:
            reasons.append(f"{step.workflow} is deprecated: {known.deprecated}")
        steps.append(step)
    is_unsure = weakest.confidence < _MIN_CONFIDENCE
    return Route(
        request,
        round(weakest.confidence, 2),
        [one_line(why, 240) for why in (*reasons, *knowledge.notices)],
        workflows=[step.workflow for step in steps],
        stages=[[intent.verdict.workflow for intent in stage] for stage in stages],
        steps=steps,
        unsure=is_unsure,
        alternatives=_alternatives(weakest, steps) if is_unsure else [],
    )


def _is_quoted(text: str, request: str) -> bool:
    """Not so for a clause that was judged with a verb borrowed from another."""
    said = _normalize(request)
    return all(part in said for part in re.split(r"; |, then ", text))


def _with_prerequisites(
    found: list[Intent], knowledge: RoutingModel, files: Sequence[str]
) -> list[Intent]:
    complete: list[Intent] = []
    asked = {intent.verdict.workflow for intent in found}
    for intent in found:
        name = intent.verdict.workflow
        need = knowledge.rules.prerequisites.get(name, {})
        is_missing = need.get("workflow") in knowledge.offered.keys() - asked
        if is_missing and not any(file.startswith(need["unless"]) for file in files):
            why = f"{need['workflow']}: {name} needs {need['unless']}, which is missing"
            first = Classification(need["workflow"], intent.verdict.text, 1, [why])
            complete.append(Intent(first, intent.waits))
            asked.add(first.workflow)
        complete.append(intent)
    return complete


def _stages(found: list[Intent], knowledge: RoutingModel) -> list[list[Intent]]:
    """Analyses that stand side by side share a stage, unless one builds on another.

    A stage shares one work tree, so a workflow that may change it gets a stage of its own.
    """

    def changes_files(intent: Intent) -> bool:
        return knowledge.workflows[intent.verdict.workflow].changes_files

    groups: list[list[Intent]] = []
    was_analysis = False
    for intent in found:
        is_analysis = knowledge.workflows[intent.verdict.workflow].kind == "analysis"
        if is_analysis and was_analysis and not intent.waits:
            groups[-1].append(intent)
        else:
            groups.append([intent])
        was_analysis = is_analysis
    stages: list[list[Intent]] = []
    after = knowledge.rules.after
    for group in groups:
        while group:
            names = {intent.verdict.workflow for intent in group}
            ready = [i for i in group if names.isdisjoint(after.get(i.verdict.workflow, ()))]
            ready = ready or group
            for alone, some in itertools.groupby(ready, changes_files):
                stage = list(some)
                stages += [[intent] for intent in stage] if alone else [stage]
            group = [intent for intent in group if intent not in ready]
    return stages


def _step(
    intent: Intent, whole: str, knowledge: RoutingModel, files: Sequence[str], here: str
) -> RouteStep:
    name, text, rules = intent.verdict.workflow, intent.verdict.text, knowledge.rules
    known, read = knowledge.workflows[name], text[:_MAX_CHARACTERS]
    on_documents = name in rules.on_documents
    places = scope.resolve(read, files, here, rules, on_documents)
    if not places and known.kind == "analysis" and "scope" in known.inputs and not on_documents:
        # "Audit the memory and the types in core/" names the place once.
        places = [p for p in scope.resolve(whole, files, here, rules, False) if p[-3:] != ".md"]
    if known.kind != "analysis" and not on_documents:
        # A change to "the browse view" is a change to what its spec describes.
        places = list(dict.fromkeys([*places, *scope.resolve(read, files, here, rules, True)]))
    mode = rules.modes.get(name, {})
    mode = mode if mode and rules.search(mode["says"], read) else {}
    places = mode.get("scope", places)
    inputs: dict[str, str | list[str]] = {}
    targets = scope.documents_among(places) if on_documents else places
    if places and "scope" in known.inputs:
        inputs["scope"] = places
    elif len(targets) == 1 and (single := rules.scope_inputs.get(name, "")) in known.inputs:
        inputs[single] = targets[0]
    return RouteStep(name, text, places, inputs, mode.get("name"), intent.follow_up)


def _alternatives(verdict: Classification, steps: list[RouteStep]) -> list[Alternative]:
    taken = {NO_WORKFLOW, *(step.workflow for step in steps)}
    rivals = [(name, share) for name, share in verdict.rivals.items() if name not in taken]
    return [
        Alternative(name, round(share, 2))
        for at, (name, share) in enumerate(rivals[:_MAX_ALTERNATIVES])
        if not at or share >= _MIN_ALTERNATIVE
    ]


Folder = str | os.PathLike[str]

_AGENT_CONFIDENCE = 0.8


def route(request: str, *, cwd: Folder = ".") -> Route:
    """Say which workflows a request needs. It starts nothing, and writes only to the cache."""
    project = _Project(cwd)
    found = project.plan(request)
    if not found.workflows and not found.command:
        journal.append(project.root, found.request)
    return found


def route_to(request: str, workflows: Strings, *, cwd: Folder = ".") -> Route:
    """The stages, scopes and inputs for workflows that a person chose. It records nothing."""
    project = _Project(cwd)
    return project.follow(request, WorkflowChoice(project.named(workflows), 1, "it was chosen"))


def correct(request: str, workflows: Strings, *, cwd: Folder = ".") -> Route:
    """Record the right workflows for a request, or that there is none, and route it again."""
    from wfm.routing import requests

    project = _Project(cwd)
    right, wrong = project.named(workflows), project.plan(request)
    requests.record_correction(project.root, wrong.request, wrong.workflows, right)
    return _Project(cwd).plan(request)


def record_unrouted(request: str, *, cwd: Folder = ".") -> Path:
    """Record that no workflow fits a request. The file that it returns is not yet committed."""
    from wfm.routing import requests

    project = _Project(cwd)
    return requests.record_unrouted(project.root, _strip_prefix(request, project.knowledge))


def consult(route: Route, agent: str | None = None, *, cwd: Folder = ".") -> Route:
    """Let an agent settle an unsure route. On any trouble it comes back with one more reason."""
    if not route.unsure:
        return route
    from wfm.routing import ask_agent

    project = _Project(cwd)
    try:
        names, why = ask_agent.ask(route.request, agent, project.knowledge, project.root)
    except WfmError as error:
        trouble = project.masked(f"the agent could not settle it: {error.message}")
        return replace(route, reasons=[*route.reasons, one_line(trouble, 240)])
    why = project.masked(f"the agent says: {why}")
    return project.follow(route.request, WorkflowChoice(names, _AGENT_CONFIDENCE, why))


class _Project:
    def __init__(self, cwd: Folder) -> None:
        checkout = Repo.discover(cwd)
        self.root = checkout.root
        cache = user_dirs.cache_directory(checkout.git_dir) / "routing.json"
        self.knowledge = model.load_model(self.root, cache, user_dirs.routing_directory())
        self._files = checkout.files()
        self._here = Path(os.path.relpath(Path(cwd).resolve(), self.root)).as_posix()

    def plan(self, request: str) -> Route:
        return compute_route(request, self.knowledge, self._files, self._here, self.masked)

    def follow(self, request: str, choice: WorkflowChoice) -> Route:
        return _route_for_choice(request, choice, self.knowledge, self._files, self._here)

    def masked(self, text: str) -> str:
        return journal.redact(self.root, text)

    def named(self, workflows: Strings) -> list[str]:
        from wfm.paths import canonical

        names = list(dict.fromkeys(map(canonical, as_tuple(workflows))))
        for name in names:
            if name not in self.knowledge.workflows:
                broken = (n for n in self.knowledge.notices if n.startswith(f"{name} "))
                what = next(broken, f'no workflow is called "{name}"')
                raise InputError(what, did_you_mean(name, self.knowledge.workflows))
        return names
