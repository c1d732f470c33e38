"""Plays the agent and the person in a run, through the public functions."""

import json
import textwrap

import wfm
from wfm.paths import CONFIG_PATH, SESSIONS_PATH

PYTEST = "python -m pytest -q -p no:cacheprovider"
# Much quicker than pytest, for tests that are not about it. It fails if a file in src says BAD.
QUICK = "! grep -rn BAD src"
HOTFIX = """\
---
name: hotfix
version: 1.0.0
kind: implementation          # or analysis, advisory
summary: Fix one bug behind a failing test.
examples: ["hotfix the login crash"]     # what routing learns from
phases:
  - id: reproduce
    gates:
      - file: tests/test_bug.py
      - fails: "{{ commands.test }}"
  - id: repair
    attempts: 3
    gates:
      - passes: "{{ commands.test }}"
      - approval: true
---
## reproduce
Write a test that shows this bug: {{ request }}

## repair
Make it pass.
"""
RED_THEN_GREEN = """
phases:
  - {id: red, gates: [{fails: "{{ commands.test }}"}]}
  - {id: green, gates: [{passes: "{{ commands.test }}"}]}
"""


def configure(project, **commands):
    """Commit settings with these commands."""
    project.commit({CONFIG_PATH: json.dumps({"commands": commands})})
    return project


def define(project, front, name="flow", **prompts):
    """Write a workflow. A phase that an agent does gets a prompt, unless one is given."""
    import yaml

    front = textwrap.dedent(front).strip()
    doers = {"run", "action", "workflow", "ask", "prompt"}
    phases = [p["id"] for p in yaml.safe_load(front)["phases"] if not doers & p.keys()]
    body = "".join(f"## {id}\n{prompts.get(id, f'Do {id}.')}\n\n" for id in phases)
    project.commit({f"specs/meta/{name}_workflow.md": f"---\nname: {name}\n{front}\n---\n{body}"})
    return project


class RunDriver:
    """Each method returns the new position, which is also kept as `now`."""

    def __init__(self, project, workflow="flow", request="Do it", autonomy=None, **inputs):
        self.project = project
        self.now = wfm.start(workflow, request, inputs=inputs, autonomy=autonomy, cwd=project.root)
        self.id = self.now.run
        self.folder = project.root / SESSIONS_PATH / self.now.workflow / (self.id or "")

    def __getattr__(self, act):
        """`approve()`, `reject("why")`, `next_step()` and so on."""

        def call(*args, **options):
            self.now = getattr(wfm, act)(*args, run=self.id, cwd=self.project.root, **options)
            return self.now

        return call

    def do(self, phase, files=None, answer=None, **fields):
        """Check that `phase` is open, write `files`, and submit `fields` as JSON."""
        assert phase in self.now.open_phases, (self.at, self.now.message, self.now.refusals)
        self.project.write(files or {})
        answer = fields or answer
        text = answer if isinstance(answer, str | None) else json.dumps(answer)
        return self.submit(text or "", phase=phase)

    @property
    def at(self):
        return self.now.status, self.now.phase

    @property
    def refusal(self):
        return "\n".join(f"{r.message}\n{r.output}" for r in self.now.refusals)

    @property
    def findings(self):
        return self.file("actionable_findings.json")["findings"]

    def file(self, name):
        return json.loads((self.folder / name).read_text())

    def events(self, *kinds):
        from wfm.runs.log import read_events

        segments = {file.name: file.read_bytes() for file in self.folder.glob("events-*")}
        return [event.data for event in read_events(segments, "") if event.kind in kinds]
