"""Overrides of parts of a workflow that the project does not own."""

import pytest

from wfm.engine.explain import explain, list_workflows
from wfm.engine.workflow_run import WorkflowRun
from wfm.errors import InputError
from wfm.git.repo import Repo
from wfm.runs import index
from wfm.workflows import plugins
from wfm.workflows.catalog import Catalog

from helpers.runs import RunDriver

FLOW = """\
---
name: flow
summary: Plan and build.
inputs: {depth: {default: 1, about: How deep.}}
phases:
  - id: plan
    condition: depth > 0
    output: {idea: text, risk: text}
  - id: build
    gates:
      - {file: a.txt, why: It is needed.}
      - passes: "true"
  - {id: pack, run: "true"}
---
## plan
Plan it.

## build
Build {{ idea }}.
"""
FOLDER = "specs/meta/overrides/flow"


@pytest.fixture
def shipped(tmp_path, monkeypatch):
    monkeypatch.setattr(plugins, "installed", lambda: {"acme": tmp_path / "acme"})
    (tmp_path / "acme/workflows").mkdir(parents=True)
    (file := tmp_path / "acme/workflows/flow_workflow.md").write_text(FLOW)
    return file


@pytest.fixture
def loaded(project, shipped):
    def loaded(**files):
        project.write({f"{FOLDER}/{name}.yaml": text for name, text in files.items()})
        return Catalog(project.root).load("flow").workflow

    return loaded


def test_values_are_replaced_and_mappings_merged(loaded):
    workflow = loaded(
        a="inputs: {depth: {default: 3}}\n"
        "phases: {Plan: {when: depth > 1, output: {risk: null, cost: number}}}"
    )
    assert (workflow.inputs["depth"].default, workflow.inputs["depth"].about) == (3, "How deep.")
    plan = workflow.phase("plan")
    assert (plan.when, plan.output) == ("depth > 1", {"idea": "text", "cost": "number"})


@pytest.mark.parametrize(
    ("settings", "neighbours"),
    [
        ("after: review", ["coupling", "note", "fix"]),
        ("before: review", ["implement", "note", "checks"]),
        ("after: review, parallel_group: validate", ["review", "note", "performance"]),
    ],
)
def test_a_new_phase_does_not_split_a_parallel_group(project, settings, neighbours):
    override = f"phases: {{note: {{{settings}, prompt: Read it., gates: [unchanged: true]}}}}"
    project.write({"specs/meta/overrides/feature/a.yaml": override})
    ids = [phase.id for phase in Catalog(project.root).load("feature").workflow.phases]
    assert ids[ids.index("note") - 1 :][:3] == neighbours


def test_gates_and_phases_are_added_dropped_and_moved(loaded):
    workflow = loaded(
        a="phases:\n"
        "  build: {drop_gates: [file: a.txt], add_gates: [file: b.txt]}\n"
        "  note: {after: pack, prompt: Write a note.}\n"
        "  pack: {before: plan}\n"
    )
    assert [phase.id for phase in workflow.phases] == ["pack", "plan", "build", "note"]
    assert [gate.passes or gate.file for gate in workflow.phase("build").gates] == [
        *("true", ("b.txt",))
    ]
    assert workflow.phase("note").prompt == "Write a note."


def test_they_apply_by_name_and_the_workflow_still_follows_upgrades(loaded, shipped, project):
    loaded(b="phases: {plan: {add_prompt: Then B.}}", a="phases: {plan: {add_prompt: Then A.}}")
    shipped.write_text(FLOW.replace("Plan it.", "Plan it well."))
    assert loaded().version == "1.0.0+a.b"
    project.commit()
    assert "Plan it well.\n\nThen A.\n\nThen B." in RunDriver(project, "flow").now.prompt


def test_a_run_continues_in_another_clone_with_the_overrides_that_it_had(loaded, project):
    loaded(a="phases: {plan: {add_prompt: As it was.}}")
    project.commit()
    run = RunDriver(project, "flow")
    loaded(a="phases: {plan: {add_prompt: As it is.}}")
    project.commit()
    clone = Repo.discover(project.clone().root)
    state = WorkflowRun.open(clone, index.find(clone, run.id).folder).state
    assert state.workflow.phase("plan").prompt == "Plan it.\n\nAs it was."


def test_a_prompt_is_replaced_and_a_skill_is_added_to(loaded, project):
    settings = "workflows: {flow: {skills: {plan: skill.md}}}"
    project.write({"specs/meta/wfm.yaml": settings, "skill.md": "Sketch it.\n"})
    workflow = loaded(a="phases: {plan: {add_prompt: Briefly.}, build: {prompt: Make it.}}")
    assert [phase.prompt for phase in workflow.phases[:2]] == ["Sketch it.\n\nBriefly.", "Make it."]


@pytest.mark.parametrize(
    ("text", "line", "said"),
    [
        ("phases:\n  biuld: {attempts: 2}", 2, 'did you mean "build"'),
        ("phases:\n  build:\n    add_promt: x", 3, 'did you mean "add_prompt"'),
        ("phases:\n  build:\n    tokens: -1", 3, "greater than 0"),
        ("phases:\n  build:\n    add_gates:\n    - file: b\n    - aproval: true", 5, '"approval"'),
        ("phases:\n  build:\n    add_gates: {file: b}", 3, "a list of gates"),
        ("phases:\n  build:\n    gates: 3", 3, "a list of gates"),
        ("phases:\n  build:\n    drop_gates:\n    - file: b", 4, "has no gate"),
        ("phases:\n  build:\n    drop_gates: [file]", 3, "has no gate"),
        ("phases:\n  build:\n    add_prompt: |\n      Fine.\n      {{ nope }}\n", 5, '"nope"'),
        ("phases:\n  build:\n    add_prompt: [a]", 3, "is a text"),
        ("phases:\n  pack:\n    add_prompt: x", 3, "no agent does pack"),
        ("phases:\n  pack:\n    prompt: x", 2, "cannot have both"),
        ("phases:\n  new:\n    before: plan", 2, "has no prompt"),
        ("phases:\n  plan:\n    before: plan", 3, "no other phase"),
        ("phases:\n  plan: {before: pack, after: pack}", 2, "both"),
        ("phases:\n- id: plan", 1, "expected keys and values"),
        ("\nautonomy: autonomous", 2, "wfm.yaml"),
        ("\nsumary: x", 2, 'did you mean "summary"'),
        ("format: 2", 1, "upgrade"),
        ("a: [\n", 2, "expected"),
    ],
)
def test_a_mistake_is_reported_at_its_line(loaded, text, line, said):
    with pytest.raises(InputError) as raised:
        loaded(a="phases: {build: {add_prompt: Early., add_gates: [file: c]}}", b=text)
    assert raised.value.message.startswith(f"{FOLDER}/b.yaml:{line}: ")
    assert said in raised.value.describe()


def test_an_error_in_the_workflow_itself_names_the_overrides(loaded):
    with pytest.raises(InputError, match=r"acme:flow_workflow.md:19: .*idea") as raised:
        loaded(a="phases: {plan: {output: {idea: null}}, build: {add_prompt: More.}}")
    assert f"{FOLDER}/a.yaml" in raised.value.detail


@pytest.mark.parametrize("path", [f"{FOLDER}.yaml", f"{FOLDER}w/a.yaml", f"{FOLDER}/a.b.yaml"])
def test_a_misplaced_file_is_not_passed_over(loaded, project, path):
    project.write({path: "summary: New."})
    with pytest.raises(InputError, match=path):
        loaded()


def test_explain_shows_the_result_and_the_override(loaded, project):
    loaded(a="phases:\n  build: {add_gates: [file: b.txt]}\n")
    result, _, override = explain("flow", cwd=project.root).text.partition("Changed by ")
    assert "gate file: b.txt" in result
    assert override == f"{FOLDER}/a.yaml:\n    phases:\n      build: {{add_gates: [file: b.txt]}}"


def test_a_broken_override_of_a_built_in_is_listed_and_fails_the_check(project):
    project.wfm("init").check_returncode()
    project.write({(path := "specs/meta/overrides/feature/a.yaml"): "phases: {nope: {}}"})
    (listed,) = (each for each in list_workflows(cwd=project.root) if each.name == "feature")
    assert listed.error.startswith(f"{path}:1")
    project.git("add", "-A")
    for options in ([], ["--staged"]):
        done = project.wfm("check", *options)
        assert (done.returncode, f"{path}:1" in done.stdout + done.stderr) == (1, True)
