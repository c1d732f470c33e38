"""The actions that read and write the memory bank."""

import re
from typing import Any

from wfm import markdown
from wfm.engine.actions import ActionContext, action
from wfm.memory import markers, restore, summaries, task_log
from wfm.memory.bank import Bank
from wfm.memory.documents import (
    bullets,
    clean_line,
    create_document,
    file_stem,
    render_sections,
)
from wfm.memory.errors import record_error
from wfm.memory.init import init
from wfm.memory.recall import find_related
from wfm.memory.remember import remember
from wfm.memory.scaffold import is_set_up
from wfm.memory.score import MAXIMUM, PASS_MARK, REWARDS, Score
from wfm.memory.sessions import set_focus
from wfm.memory.staleness.stale import find_stale
from wfm.paths import CORE_FILES
from wfm.readers import decode
from wfm.text import one_line

_EXCERPT = 300


@action(
    inputs=dict.fromkeys(
        ("text", "title", "context", "alternatives", "consequences", "status"), ""
    ),
    output={"note": "optional text"},
)
def remember_action(job: ActionContext) -> dict[str, Any]:
    """Stores `text` as a note in the memory bank, or as a decision if any part of one is given.

    If the project has no bank, nothing is stored.
    """
    if not is_set_up(Bank.open(job.checkout.root)):
        return {}
    parts: dict[str, Any] = {name: str(value) for name, value in job.inputs.items()}
    return {"note": remember(**parts, cwd=job.checkout.root).path}


@action(inputs={"query": "", "limit": 4}, output={"recalled": "table"})
def recall_action(job: ActionContext) -> dict[str, Any]:
    """Finds what the memory bank knows about `query`, by default the request."""
    bank, limit = Bank.open(job.checkout.root), job.inputs["limit"]
    # The run's own log repeats the request, and so would always come first.
    open_logs = {task.path for task in task_log.open_tasks(bank)}
    query = job.inputs["query"] or job.request
    found = find_related(bank, query, limit + len(open_logs), embeddings=True)
    rows = [
        {
            "path": memory.path,
            "says": one_line(memory.excerpt, _EXCERPT),
            "stale": "; ".join(stale.describe() for stale in memory.stale),
        }
        for memory in found
        if memory.path not in open_logs and not memory.superseded_by
    ]
    return {"recalled": rows[:limit]}


@action(
    inputs={"error": "", "resolved": ""},
    output={"error": "optional text", "record": "optional text", "cures": "table"},
)
def record_error_action(job: ActionContext) -> dict[str, Any]:
    """Records an `error` in the memory bank, or what `resolved` it, and finds known fixes.

    If the project has no bank, nothing is recorded.
    """
    error = job.inputs["error"]
    if not is_set_up(Bank.open(job.checkout.root)):
        return {"error": error}
    recorded = record_error(error, resolved=job.inputs["resolved"], cwd=job.checkout.root)
    cures = [
        {"path": similar.path, "cure": similar.resolution}
        for similar in recorded.similar
        if similar.resolution
    ]
    return {"error": error, "record": recorded.path, "cures": cures}


@action(
    output={
        "existed": "boolean",
        "core": "text",
        "created": ["text"],
        "repairs": ["text"],
        "blank": [{"file": "text", "section": "text"}],
        "damaged": ["text"],
        "stale": ["text"],
    }
)
def open_bank(job: ActionContext) -> dict[str, Any]:
    """Sets up or repairs the memory bank, and lists what is `blank`, `damaged` or `stale` in it."""
    root = job.checkout.root
    existed = bool(Bank.open(root).files)
    created = init(cwd=root).created
    with summaries.editing(root) as bank:
        repairs, damaged = restore.reconcile(bank)
    written = {
        path: decode(markers.without_block(bank.read(path)))
        for path in map(bank.core_file, CORE_FILES)
        if path in bank.files
    }
    return {
        "existed": existed,
        "core": bank.core,
        "created": created,
        "repairs": repairs,
        "blank": [
            {"file": path, "section": section}
            for path, text in written.items()
            for section in blank_sections(text)
        ],
        "damaged": [problem.describe() for problem in damaged],
        "stale": [f"{stale.path}: {stale.describe()}" for stale in find_stale(bank)],
    }


@action(inputs={"steps": [], "criteria": [], "done": ""}, output={"plan_file": "optional text"})
def save_plan(job: ActionContext) -> dict[str, Any]:
    """Writes `steps` and `criteria` as a plan in the memory bank, or ticks off the plan in `done`.

    If the project has no bank, nothing is written.
    """
    if not is_set_up(Bank.open(job.checkout.root)):
        return {}
    with summaries.editing(job.checkout.root) as bank:
        if path := job.inputs["done"]:
            if path in bank.files:
                bank.write(path, re.sub(rb"(?m)^- \[ \]", b"- [x]", bank.read(path)))
            return {"plan_file": path}
        title = clean_line(job.request, 100)
        body = render_sections(
            steps=bullets(job.inputs["steps"], "- [ ] "),
            success_criteria=bullets(job.inputs["criteria"], "- [ ] "),
        )
        name = f"plans/{file_stem(title)}-{{id}}-plan.md"
        return {"plan_file": create_document(bank, "plan", name, f"Plan: {title}", body).path}


@action(inputs={"focus": "", "next_steps": []})
def set_focus_action(job: ActionContext) -> dict[str, Any]:
    """Records the `focus` and the `next_steps`, which open the next briefing."""
    set_focus(job.inputs["focus"], next_steps=job.inputs["next_steps"], cwd=job.checkout.root)
    return {}


@action(
    inputs={"rewards": [], "penalties": [], "target": 18},
    output={
        "points": "number",
        "score": "text",
        "achieved": "boolean",
        "unearned": ["text"],
    },
)
def add_up_score(job: ActionContext) -> dict[str, Any]:
    """Adds up the 23-point score from the names of `rewards` and `penalties`.

    The `target` is achieved at that many points, but never under 18 or with a penalty of 5 or more.
    """

    score = Score.from_names(job.inputs["rewards"], job.inputs["penalties"])
    points = score.points or 0
    return {
        "points": points,
        "score": str(score) if score.named else f"0/{MAXIMUM}",
        "achieved": points >= max(job.inputs["target"], PASS_MARK) and not score.failed,
        "unearned": [f"{name} +{n}" for name, n in REWARDS.items() if name not in score.named],
    }


def blank_sections(text: str) -> list[str]:
    if not markdown.has_words(text):
        return ["the whole file"]
    return [title for title, is_filled in markdown.sections_filled(text) if not is_filled]
