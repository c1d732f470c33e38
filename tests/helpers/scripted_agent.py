"""A `cmd:` agent that plays a script, and keeps the prompts that it was given.

A script maps `workflow/phase` to one turn, or to a list with one for each prompt. A turn is the
answer, with these keys taken out first: `$write` has files, `$run` is a shell command, and
`$judge` gives a verdict on each entry in the prompt, `accept` unless its title is listed.
"""

import json
import os
import re
import sys
from pathlib import Path


class ScriptedAgent:
    def __init__(self, project, script):
        self.folder = project.root.parent / "agent"
        self.folder.mkdir(exist_ok=True)
        (self.folder / "script.json").write_text(json.dumps(script))
        self.name = f"cmd:{sys.executable} -SE {__file__} {self.folder}"

    def prompts(self, step):
        files = self.folder.glob(f"{step.replace('/', '.')}.*.txt")
        return [file.read_text() for file in sorted(files)]


def _play(folder):
    prompt = sys.stdin.read()
    step = f"{os.environ.get('WFM_WORKFLOW', '')}/{os.environ['WFM_PHASE']}"
    number = len(list(folder.glob(f"{step.replace('/', '.')}.*.txt")))
    (folder / f"{step.replace('/', '.')}.{number}.txt").write_text(prompt)
    turns = json.loads((folder / "script.json").read_text())[step]
    turn = turns[min(number, len(turns) - 1)] if isinstance(turns, list) else turns
    for name, text in turn.pop("$write", {}).items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)
    if command := turn.pop("$run", None):
        import subprocess  # This program starts for every step, and few of them run anything.

        subprocess.run(command, shell=True, check=True, env=os.environ | {"OUT": folder})
    if (rejected := turn.pop("$judge", None)) is not None:
        rows = re.findall(r"(?m)^\s*(?:- id: )?([A-Z]+-[\w-]+),PROPOSED,(.*)", prompt)
        turn["verdicts"] = [
            {"id": id, "verdict": "reject" if any(r in row for r in rejected) else "accept"}
            | {"reason": "It was read."}
            for id, row in rows
        ]
    sys.stdout.write(json.dumps(turn) if turn else "Done.")


if __name__ == "__main__":
    _play(Path(sys.argv[1]))
