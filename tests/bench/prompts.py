"""The tokens that wfm emits in a whole run, with a scripted agent."""

import json

from wfm.engine.state.monitor import estimate_tokens

from helpers.projects import Project
from helpers.runs import PYTEST, RunDriver, configure

REQUEST = (
    "Let session tokens expire one hour after they are issued. An expired token must be refused "
    "with its own error, so that the client knows to log in again, and the lifetime must be "
    "configurable for each service."
)
SENTENCE = "A token that is older than its lifetime is refused with ExpiredError, whoever made it. "
TEST = """\
import tokens

def test_expiry():
    assert (tokens.is_expired(3600), tokens.is_expired(3601)) == (False, True)
"""
CODE = "def is_expired(age):\n    return age > 3600\n"


class RecordingDriver(RunDriver):
    """Keeps what the command line would print: a prompt, or else a refusal or a message."""

    def record(self):
        now = self.now
        text = self.refusal if now.exit_code == 1 else now.prompt or now.message
        self.output = [*vars(self).get("output", []), *now.notices, text]

    def step(self, phase, files=None, /, **answer):
        self.record()
        self.do(phase, files, json.dumps(answer) if answer else 2 * SENTENCE)

    def decide(self, act, *args):
        self.record()
        getattr(self, act)(*args)


def tdd(project, *, hard):
    run = RecordingDriver(project, "tdd", REQUEST)
    size = "deep" if hard else "standard"
    run.step("size", size=size, domains=["backend", "data"], challenges=[SENTENCE] * 3)
    views = {"architects_view": "approach", "users_view": "usage", "testers_view": "hazards"}
    for view, field in views.items() if hard else ():
        run.step(view, **{field: 5 * SENTENCE})
    requirements = [{"id": f"R{n}", "behaviour": SENTENCE, "test": "test_expiry"} for n in range(6)]
    design = {"requirements": requirements, "design": 8 * SENTENCE, "files": ["tokens.py"]}
    run.step("design", **design)
    if hard:
        run.decide("reject", SENTENCE)
        run.step("brainstorm", options=[SENTENCE] * 3, choice=SENTENCE)
        run.step("design", **design)
    run.decide("approve")
    run.step("red", {"tests/test_tokens.py": TEST})
    for _ in range(2 * hard):
        run.step("green")
    run.step("green", {"tokens.py": CODE})
    run.decide("approve")
    if hard:
        run.step("security_review", weaknesses=[SENTENCE] * 2)
        run.step("test_review", untested=[SENTENCE] * 2)
    run.step("refactor", summary=SENTENCE)
    run.step("finalize")
    return run


def faber(project, *, hard):
    run = RecordingDriver(project, "faber", REQUEST)
    facts = {"title": "Expire tokens", "work_type": "feature", "concerns_auth": True}
    run.step("frame", **facts, criteria=[SENTENCE] * 6)
    spec = "specs/expiry.md"
    run.step("architect", {spec: SENTENCE}, spec_file=spec, key_decisions=[SENTENCE] * 4)
    named = [{"requirement": str(n), "test": "test_expiry"} for n in range(1, 7)]
    files = {"tests/test_tokens.py": TEST, "tokens.py": CODE}
    for problems in [[SENTENCE]] * (3 * hard) + [[]]:
        run.step("build", files, summary=2 * SENTENCE, tested_by=named)
        run.step("evaluate", decision="NO-GO" if problems else "GO", problems=problems)
    run.decide("approve")
    return run


def prompts(directory):
    for play in (tdd, faber):
        for hard in (False, True):
            project = Project.create(directory / f"{play.__name__}-{hard}")
            run = play(configure(project.write({"tokens.py": ""}), test=PYTEST), hard=hard)
            assert run.now.status == "completed", run.now
            tokens = sum(map(estimate_tokens, run.output))
            print(f"{play.__name__}, {'with setbacks' if hard else 'straight'}: {tokens:,} tokens")
