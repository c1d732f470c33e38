"""What `wfm hook` costs an agent, with a run open and a bank of 450 notes."""

import itertools
import json
import statistics
import sys
import time

from helpers.projects import Project
from helpers.runs import RunDriver, define

ROUNDS, NOTES = 31, 450
SCRIPT = "cd src && sed -i s/0/1/ part0.py && git commit -am \"$(cat <<'E'\nWork\nE\n)\""
WITH_LESSON = "after reading a file with a new lesson"
AFTER_COMMIT = "after the first read since a commit"
EVENTS = {
    "before a shell command": ("PreToolUse", "Bash", {"command": SCRIPT}),
    "before an edit that is denied": ("PreToolUse", "Edit", {"file_path": "src/part1.py"}),
    "after a tool": ("PostToolUse", "Bash", {"command": SCRIPT}),
    "after reading a file with no lesson": ("PostToolUse", "Read", {"file_path": "plain.py"}),
    WITH_LESSON: ("PostToolUse", "Read", {"file_path": "src/part7.py"}),
    AFTER_COMMIT: ("PostToolUse", "Read", {"file_path": "plain.py"}),
    "a prompt": ("UserPromptSubmit", "", {}),
    "a session's end": ("SessionEnd", "", {}),
}


def agent_hook(directory):
    project, ids = Project.create(directory / "hooked"), itertools.count()
    project.commit({f"src/part{n}.py": f"value = {n}\n" for n in range(NOTES)})
    project.commit({"plain.py": ""})
    project.wfm("init").check_returncode()
    project.commit({f".cline/notes/n{n}.md": f"See `src/part{n}.py`.\n" for n in range(NOTES)})
    RunDriver(define(project, "phases: [{id: work, gates: [{protected: src/part1.py}]}]"))

    def seconds(*argv, **event):
        data = json.dumps({"tool_use_id": str(next(ids)), "prompt": "part7", **event}).encode()
        started = time.perf_counter()
        done = project.run(*argv, input=data, check=True)
        took = time.perf_counter() - started
        assert not done.stderr
        assert (b"See `src/part7.py`" in done.stdout) or "session_id" not in event
        return took

    def hook_seconds(label, event):
        if label == AFTER_COMMIT:
            project.git("commit", "--allow-empty", "-m", "Work")
        session = {"session_id": str(next(ids))} if label == WITH_LESSON else {}
        return seconds("wfm", "hook", "claude", **event, **session)

    print(f"wfm hook claude, medians of {ROUNDS} interleaved")
    for label, (name, tool, given) in EVENTS.items():
        event = {"hook_event_name": name, "tool_name": tool, "tool_input": given}
        pairs = [
            (hook_seconds(label, event), seconds(sys.executable, "-c", "pass"))
            for _ in range(ROUNDS)
        ]
        hook, bare = (1000 * statistics.median(times) for times in zip(*pairs, strict=True))
        print(f"  {label}: {hook:.0f} ms, {hook / bare:.1f} x python -c pass ({bare:.0f} ms)")
