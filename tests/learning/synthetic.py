"""Histories made of digests, for the pure parts of learning."""

import itertools
from datetime import UTC, datetime, timedelta

from wfm.engine.reports.digest import RunDigest
from wfm.learning.detectors import detect
from wfm.learning.detectors.base import DetectorInput
from wfm.learning.history import History, ImplementDigest
from wfm.workflows.model import Workflow

_SERIAL = itertools.count()
PHASES = [{"id": "plan"}, {"id": "build", "edited": True}]


def _when():
    number = next(_SERIAL)
    began = datetime(2026, 1, 1, tzinfo=UTC) + timedelta(minutes=10 * number)
    ended = began + timedelta(minutes=5)
    return {
        "run": f"{began:%F}_{number:08x}",
        "began": began.isoformat(),
        "ended": ended.isoformat(),
    }


def run(workflow="flow", **facts):
    return RunDigest(
        **{"workflow": workflow, "phases": PHASES, "request": "Do it"} | _when() | facts
    )


def runs(times, workflow="flow", **facts):
    return [run(workflow, **facts) for _ in range(times)]


def landings(times, source="audit", commands=None, **tally):
    tallies = [{"source": source, "category": "Clone", **tally}]
    return [
        ImplementDigest(**_when(), tallies=tallies, commands=commands or {}) for _ in range(times)
    ]


def workflow(*phases, name="flow", **settings):
    return Workflow.model_validate({"name": name, "phases": phases, **settings})


def seen(history, *workflows, unrouted=()):
    """Every name but `ruff` and `plan` is a workflow, by default of the phases in `PHASES`."""
    known = {each.name: each for each in workflows}
    names = {each.workflow for each in history if isinstance(each, RunDigest)} | {"audit"}
    for name in names - known.keys() - {"plan"}:
        known[name] = workflow({"id": "plan"}, {"id": "build"}, name=name)
    by_kind = ([e for e in history if isinstance(e, k)] for k in (RunDigest, ImplementDigest))
    return detect(DetectorInput(History(*by_kind), known.get, unrouted))


def only(history, *workflows, **options):
    """The one observation that is more than logged."""
    (found,) = established(history, *workflows, **options)
    return found


def established(history, *workflows, **options):
    return [each for each in seen(history, *workflows, **options) if each.is_established]


def cited(observation):
    return [each.run for each in observation.evidence]


def ids(history):
    return [each.run for each in history]
