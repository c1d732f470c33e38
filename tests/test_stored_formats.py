"""What a release has stored must open, whole, in every later one. Never edit the samples."""

import importlib
import json
import pkgutil
import re
import shutil

import pytest

import wfm
from wfm.base_models import Record, YamlModel
from wfm.cli.main import run_command
from wfm.extras.terminal.scenario import load_scenarios
from wfm.files import load_state, save_state
from wfm.git.repo import Repo
from wfm.learning import history
from wfm.runs.log import Event
from wfm.version import NewerFormatError

from helpers.projects import CHECKOUT

SAMPLES = CHECKOUT / "tests/samples/format-1"
SAMPLES_2 = CHECKOUT / "tests/samples/format-2"
"""Logs in format 2, with outcomes in format 3."""
RECORDS = {
    "AcceptedChecks": "local/accepted-gate.json",
    "AcceptedPlan": "local/accepted-plan.json",
    "ActionableFindings": "**/actionable_findings.json",
    "Correction": "**/correction-*.json",
    "Details": "local/details.json",
    "ProposalRecord": "**/WA-*.json",
    "Event": "**/events-*.jsonl",
    "ExecutionMetrics": "**/execution_metrics.json",
    "Failures": "**/implementation_failures.json",
    "Outcomes": "**/implementation_outcomes.json",
    "PrunedRuns": "pruned/**/*.json",
    "Receipt": "forge/reply.md",
    "Result": "local/result.json",
    "UnroutedRequest": "**/unrouted-*.json",
    "PatternDecision": "**/decisions/*.json",
}
AUTHORED = {"Config", "Contract", "Workflow", "_File"}
"""The models of the files in the sample `authored`."""


@pytest.fixture
def stored(project, monkeypatch):
    def check_out(sample, samples=SAMPLES):
        shutil.copytree(samples / sample, project.root, dirs_exist_ok=True)
        project.commit()
        monkeypatch.chdir(project.root)
        return project

    return check_out


def subclasses(base):
    for module in pkgutil.walk_packages(wfm.__path__, "wfm."):
        if not re.search(r"__main__|cluster|mcp|acp|embeddings", module.name):  # Slow extras.
            importlib.import_module(module.name)
    found = base.__subclasses__()
    for model in found:
        found += model.__subclasses__()
    return [model for model in found if model.__module__.startswith("wfm.")]


def documents(file):
    data = file.read_bytes()
    return [data] if file.suffix == ".json" else re.findall(rb'\{"format".*\}', data)


def test_every_stored_model_has_a_sample_that_opens_and_refuses_a_newer_one():
    models = [*subclasses(Record), Event]
    assert sorted(model.__name__ for model in models) == sorted(RECORDS)
    for model in models:
        samples = [data for f in SAMPLES.glob(RECORDS[model.__name__]) for data in documents(f)]
        assert {model.decode(data, model.__name__).format for data in samples} == {1}
        with pytest.raises(NewerFormatError):
            model.decode(b'{"format": 9}', model.__name__)
    assert {m.__name__ for m in subclasses(YamlModel) if "format" in m.model_fields} == AUTHORED


def test_a_bank_opens(stored):
    project = stored("bank")
    briefing = wfm.session_start()
    assert (briefing.repairs, briefing.problems) == ([], [])
    told = ("Next step: Pick the delays", "Focus: Payments", "Retry payments: done", "time out")
    assert [fact for fact in told if fact not in briefing.context] == []
    assert wfm.record_error("TimeoutError: the bank did not answer").similar[0].resolution
    assert wfm.task_done().status == "done"
    assert run_command(["check"]) == 0
    assert (project.root / ".cline/core/progress.md").read_text().count("Retry payments") == 1


def test_a_run_of_implement_can_be_reverted(stored):
    project, report = stored("bank"), wfm.revert("A")
    assert (report.verify_runs > 0, report.evidence) == (True, "untested")
    assert project.show(report.branch, "src/app.py") == b"retries = 0\nlimit = 1\n"


def test_workflow_runs_go_on_and_their_findings_land(stored):
    project = stored("runs")
    child, paused, audit = wfm.history()
    assert (child.parent, paused.status, audit.status) == (paused.run, "paused", "completed")
    assert "Tidy" in wfm.resume(yes=True).prompt
    for answer in ("{}", "[]", "{}"):
        wfm.submit(answer)
    assert wfm.submit("[]").status == "completed"
    assert run_command(["check"]) == 0
    report = wfm.implement(audit.run, no_verify=True, yes=True)
    assert project.show(report.branch, "src/app.py") == b"retries = 3\n"


def test_runs_that_refer_to_their_workflows_open(stored):
    project = stored("runs", SAMPLES_2)
    paused, fixed = wfm.history()
    assert (paused.status, fixed.status) == ("paused", "completed")
    now = wfm.status(run=fixed.run)
    assert (now.proved, now.results["summary"]) == (True, "Fixed the typo.")
    (digest,) = history.load(Repo.discover(project.root)).runs
    assert (digest.files_changed, digest.phase("quick_fix").visits) == (1, 1)
    assert "Mend it in a quick way" in wfm.resume(yes=True).prompt
    assert wfm.submit("Mended").status == "completed"
    assert run_command(["check"]) == 0


def test_a_fix_in_packed_outcomes_can_be_reverted(stored, project):
    project.commit({"src/app.py": "retries = 0\nlimit = 0\n"})
    stored("implement", SAMPLES_2)
    report = wfm.revert("A", no_verify=True)
    assert project.show(report.branch, "src/app.py") == b"retries = 0\nlimit = 1\n"
    (digest,) = history.load(Repo.discover(project.root)).implementations
    assert {(tally.resolved, tally.manual) for tally in digest.tallies} == {(2, 0), (0, 99)}


def test_check_finds_a_damaged_edit_in_packed_outcomes(stored, project, capsys):
    stored("implement", SAMPLES_2)
    assert run_command(["check"]) == 0
    (file,) = project.root.glob("**/implementation_outcomes.json")
    document = json.loads(file.read_bytes())
    document["files"][0][3] = {"0": {"A": "1 0"}}
    file.write_text(json.dumps(document))
    assert run_command(["check"]) == 1
    assert "damaged record" in "".join(capsys.readouterr())


def test_a_plan_goes_on_with_its_handoff(stored):
    stored("plan")
    assert "## Handed over by look" in wfm.resume(yes=True).prompt
    assert wfm.submit("src/app.py is right").results["handoffs"][0]["used"] == "1 of 1"


def test_what_people_write_opens(stored):
    project = stored("authored")
    assert "Mend this: the gate" in wfm.start("mend", "the gate").prompt
    assert load_scenarios(project.root, ["scenarios.yaml"])[0].name == "It greets"
    with pytest.raises(NewerFormatError):
        load_scenarios(make_newer(project, "scenarios.yaml").root, ["scenarios.yaml"])


def test_stored_summaries_are_recognised_and_rewritten(stored):
    project = stored("summaries")
    shutil.rmtree(project.root / "specs/meta/sessions")
    assert run_command(["learn"]) == 0
    assert list(project.root.glob("specs/meta/workflow_manager/**/*.json")) == []


def make_newer(project, pattern):
    for file in project.root.glob(pattern):
        text = re.sub(r'(format"?: ?)[12]', r"\g<1>9", file.read_text())
        file.write_text(re.sub(r"(wfm:seal \w+)", r"\1 format 9", text))
    project.commit()
    return project


BANK = "session start, session end, recall tea, remember Tea, task done, save, memory seal, doctor"
LOGS, MANAGER = "specs/meta/sessions/*/*/events-*", "specs/meta/workflow_manager"


@pytest.mark.parametrize(
    ("sample", "files", "commands"),
    [
        ("bank", ".cline/task-logs/*backoff*", f"{BANK}, check"),
        ("bank", ".cline/memory-index.md", "session start, remember Tea, memory seal, check"),
        ("bank", "specs/meta/sessions/*/*/*outcomes.json", "revert A, patterns, check"),
        ("runs", LOGS, "history, status, resume --run d7559953, patterns, prune, dashboard"),
        ("runs", "specs/**/actionable_findings.json", "implement 26e0544e --dry-run, check"),
        ("summaries", f"{MANAGER}/state.json", "learn"),
        ("summaries", "specs/**/execution_metrics.json", "check"),
        ("patterns", "specs/**/*.json", "patterns"),
        ("proposals", "specs/**/WA-*.json", "proposals, proposals approve WA-2026-003"),
        ("pruned", "specs/**/*.json", "patterns, prune"),
        ("requests", "specs/**/*.json", "route Tea, patterns"),
        ("authored", "specs/meta/wfm.yaml", "start mend It, implement --scan true, init"),
        ("authored", "specs/meta/mend_workflow.md", "start mend It, explain mend, workflows"),
        ("authored", "specs/meta/workflow_contract.yaml", "start mend It, check"),
    ],
)
def test_a_newer_file_is_named_and_left_alone(stored, capsys, sample, files, commands):
    project = make_newer(stored(sample), files)
    for command in commands.split(", "):
        code, said = run_command(command.split()), " ".join("".join(capsys.readouterr()).split())
        assert code != 70, said
        assert "format 9" in said, command
        assert code != 2 or "upgrade wfm" in said, command
        assert project.git("status", "--porcelain") == "", command


def test_a_newer_cache_is_ignored(tmp_path):
    save_state(file := tmp_path / "cache.json", {"tea": "hot"})
    assert load_state(file) == {"tea": "hot"}
    file.write_text(file.read_text().replace("1", "2"))
    assert load_state(file) == {}
