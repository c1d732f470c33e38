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
EVENTS = {
    "before a shell command": ("PreToolUse", "Bash", {"command": SCRIPT}),
    "before an edit that is denied": ("PreToolUse", "Edit", {"file_path": "src/part1.py"}),
    "after a tool": ("PostToolUse", "Bash", {"command": SCRIPT}),
    "a prompt": ("UserPromptSubmit", "", {}),
    "a session's end": ("SessionEnd", "", {}),
}


def agent_hook(directory):
    project, ids = Project.create(directory / "hooked"), itertools.count()
    project.commit({f"src/part{n}.py": f"value = {n}\n" for n in range(NOTES)})
    project.wfm("init").check_returncode()
    project.commit({f".cline/notes/n{n}.md": f"See `src/part{n}.py`.\n" for n in range(NOTES)})
    RunDriver(define(project, "phases: [{id: work, gates: [{protected: src/part1.py}]}]"))

    def seconds(*argv, **event):
        data = json.dumps({"tool_use_id": str(next(ids)), "prompt": "part7", **event}).encode()
        started = time.perf_counter()
        done = project.run(*argv, input=data, check=True)
        assert not done.stderr
        return time.perf_counter() - started

    print(f"wfm hook claude, medians of {ROUNDS} interleaved")
    for label, (name, tool, given) in EVENTS.items():
        event = {"hook_event_name": name, "tool_name": tool, "tool_input": given}
        pairs = [
            (seconds("wfm", "hook", "claude", **event), seconds(sys.executable, "-c", "pass"))
            for _ in range(ROUNDS)
        ]
        hook, bare = (1000 * statistics.median(times) for times in zip(*pairs, strict=True))
        print(f"  {label}: {hook:.0f} ms, {hook / bare:.1f} x python -c pass ({bare:.0f} ms)")
