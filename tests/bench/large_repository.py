"""A repository with years of history, made in seconds by `git fast-import`."""

import itertools
import random
import subprocess
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from learning.sample_runs import play, prepare

from wfm.memory import markers
from wfm.paths import SESSIONS_PATH
from wfm.runs.log import read_events

from helpers.projects import Project

FINDINGS_IN_A_FILE = 10
_SAVED_TOGETHER = 10
_WORDS = [
    "".join(parts)
    for parts in itertools.product(("ka", "lo", "mi", "ner", "os", "pu", "ret", "si"), repeat=4)
]


@dataclass(frozen=True)
class Size:
    findings: int = 5000
    notes: int = 500
    runs: int = 500
    commits: int = 5000


def module(n):
    return f"src/package{n // 50}/module{n}.py"


def grow(root, size):
    """Notes cite files and symbols, some of which later change. One in ten is a task's log."""
    project = prepare(Project.create(root))
    project.wfm("init").check_returncode()
    folder = project.root / SESSIONS_PATH / "flow"
    ids = [play(project), play(project), play(project, refusals=1)]
    models = [{file.name: file.read_bytes() for file in (folder / id).glob("[!.]*")} for id in ids]
    project.commit()
    branch = project.git("symbolic-ref", "HEAD")
    with subprocess.Popen(
        ["git", "fast-import", "--quiet"], cwd=root, stdin=subprocess.PIPE
    ) as git:
        for number, (when, files) in enumerate(_history(size, models)):
            git.stdin.write(_commit(branch, number, when, files))
    assert git.returncode == 0
    project.git("reset", "-q", "--hard")
    project.wfm("memory", "seal").check_returncode()
    project.commit()
    return project


def findings(size):
    """One for each line that has a `u` prefix."""
    return [
        {
            "id": f"F{n}",
            "file_path": module(n // FINDINGS_IN_A_FILE),
            "line_start": n % FINDINGS_IN_A_FILE + 1,
            "title": "Drop a needless prefix",
            "category": "Style",
            "confidence": "HIGH",
            "current_code": f'NAME{n % FINDINGS_IN_A_FILE} = u"text"',
            "suggested_fix": f'NAME{n % FINDINGS_IN_A_FILE} = "text"',
        }
        for n in range(size.findings)
    ]


def _history(size, models):
    """When each commit is made, and what it writes. The last is made about now."""
    rng, modules = random.Random(0), size.findings // FINDINGS_IN_A_FILE
    began, step = datetime.now(UTC) - timedelta(days=1000), timedelta(days=1000) / size.commits
    yield began, {module(n): _source(n, 0) for n in range(modules)}
    notes = runs = 0
    for number in range(1, size.commits):
        when, done, files = began + number * step, (number + 1) / size.commits, {}
        while notes + _SAVED_TOGETHER <= done * size.notes:
            for n in range(notes, notes := notes + _SAVED_TOGETHER):
                files |= _note(n, rng.randrange(modules), when, rng)
        while runs + _SAVED_TOGETHER <= done * size.runs:
            for n in range(runs, runs := runs + _SAVED_TOGETHER):
                files |= _run(models[n % len(models)], n, when - timedelta(minutes=runs - n))
        edited = rng.randrange(modules)
        yield when, files or {module(edited): _source(edited, number)}


def _source(n, edition):
    """One edition in twenty renames a function, which makes the notes on it stale."""
    names = "".join(f'NAME{line} = u"text"\n' for line in range(FINDINGS_IN_A_FILE))
    functions = [f"load_part{n}", f"{'keep' if edition % 20 == 7 else 'save'}_part{n}"]
    body = "(store):\n    rows = store.read()\n    return sorted(rows)\n"
    return f"{names}EDITION = {edition}\n" + "".join(f"\n\ndef {f}{body}" for f in functions)


def _note(n, cited, when, rng):
    """Half are plain Markdown, as people write it, and half have wfm's header."""
    words = rng.choices(_WORDS, k=250)
    text = f"`save_part{cited}()` in `{module(cited)}` {' '.join(words)}."
    facts = {"branch": "master", "id": f"{n:08x}", "at": when.isoformat(), "head": None}
    if n % 10 == 0:
        header = markers.header_line("task", status="done", **facts)
        log = (
            f"# Task Log: {words[0]}\n\n## Task Details\n- **Implementation**: {text}\n\n{header}\n"
        )
        return {f".cline/task-logs/task-log_{when:%Y-%m-%d-%H-%M}_{words[0]}-{n:08x}.md": log}
    header = f"\n{markers.header_line('note', **facts)}\n" if n % 2 == 0 else ""
    path = f".cline/notes/{when:%Y-%m-%d}_{words[0]}-{n:08x}.md"
    return {path: f"# {words[0]} {words[1]}\n\n{text}\n{header}"}


def _run(model, n, when):
    """A real run's files, with its events moved to another time and chained anew."""
    events, previous, log = read_events(model, ""), None, b""
    shift = when - datetime.fromisoformat(events[0].at)
    for event in events:
        at = (datetime.fromisoformat(event.at) + shift).isoformat(timespec="milliseconds")
        moved = event._replace(at=at, previous=previous)
        previous, log = moved.digest(), log + moved.encode()
    files = {name: data for name, data in model.items() if not name.startswith("events-")}
    files[f"events-{n:08x}.jsonl"] = log
    folder = f"{SESSIONS_PATH}/flow/{when:%Y-%m-%d}_{n:08x}"
    return {f"{folder}/{name}": data.decode() for name, data in files.items()}


def _commit(branch, number, when, files):
    def data(text):
        return f"data {len(text.encode())}\n{text}\n"

    lines = [
        f"commit {branch}\ncommitter Bench <b@example.invalid> {when.timestamp():.0f} +0000\n",
        data(f"Change {number}"),
        "" if number else f"from {branch}^0\n",
        *(f"M 644 inline {path}\n{data(text)}" for path, text in files.items()),
    ]
    return "".join(lines).encode()
