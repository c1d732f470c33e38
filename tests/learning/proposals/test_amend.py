import re

import pytest
from learning.proposals.cases import PATH, advice, amend

from wfm import user_dirs
from wfm.learning.proposals import changes
from wfm.learning.proposals.amend import apply_change, parse_workflow
from wfm.workflows import model, templates
from wfm.workflows.catalog import Catalog
from wfm.workflows.edit import EditError, FrontMatter
from wfm.workflows.model import Graph

from helpers.runs import HOTFIX, RunDriver

BLOCK = """\
---
Name: flow   # its name
version: "2.9"
summary: >-
  Four steps.
examples: [do four steps]
expects:
  minutes: 30 # about
handoffs:
  tdd:
    idea: idea
    touched: changed  # all of them
phases:
# Think first.
- id: a
  output: {idea: text}

# Then build.
- gates:
  - file: b.txt
  id: b
- id: c
  prompt: |
    Do c.

  when: idea != 'none'
- id: d
  gates:
    - passes: make lint  # slow
    - approval: true
# The end.
---
## a
Do a.
## b
Do b.

## d
Do d."""
FLOW = """\
---
name: flow
summary: Four steps.
examples: [do four steps]
expects: {} # terse
handoffs: {tdd: {idea: idea, touched: changed}}
phases: [{id: a, output: {idea: text}}, {gates: [file: b.txt], id: b},
   {id: c, prompt: Do c., when: idea != 'none'},  # third
   {id: d, gates: [{passes: make lint}, {approval: true},]}]
---
## a
Do a.
## b
Do b.
## d
Do d.
"""
OWN = "specs/meta/flow_workflow.md"
_ = {"workflow": "flow"}
EFFECTS = [
    (advice("Look.", "b", **_), lambda w: w.phase("b").prompt.endswith("runs: Look.")),
    (advice("Look.", "c", **_), lambda w: w.phase("c").prompt.endswith("runs: Look.")),
    (advice("Look.", "d", **_), lambda w: w.phase("d").prompt.endswith("runs: Look.")),
    (
        changes.Expect(rounds=2, minutes=5, **_),
        lambda w: dict(w.expects) == {"rounds": 2, "minutes": 5},
    ),
    (changes.MovePhase(phase="d", before="b", **_), lambda w: Graph(w).order == list("adbc")),
    (
        changes.CheckEarlier(phase="d", gate="passes", earlier="b", **_),
        lambda w: w.phase("b").gates[1].passes == "make lint",
    ),
    (changes.DropCheck(phase="d", gate="passes", **_), lambda w: len(w.phase("d").gates) == 1),
    (changes.DropCheck(phase="b", gate="file", **_), lambda w: not w.phase("b").gates),
    (
        changes.MakeOptional(phase="c", **_),
        lambda w: w.phase("c").when == "with_c and (idea != 'none')",
    ),
    (changes.Parallelize(phases=("b", "c"), **_), lambda w: Graph(w).needs["c"] == ["a"]),
    (changes.AddCheckpoint(before="d", **_), lambda w: w.phase("d").confirm == "true"),
    (
        changes.AddCheckpoint(before="b", question="Which: #1, or [2]?", **_),
        lambda w: w.phase("before_b").ask == "Which: #1, or [2]?",
    ),
    (
        changes.ChangeHandoff(target="tdd", add=("risks",), drop=("touched",), **_),
        lambda w: list(w.handoffs["tdd"]) == ["idea", "risks"] and "risks" in w.phase("d").output,
    ),
    (changes.Deprecate(why="true", **_), lambda w: w.deprecated == "true"),
]


@pytest.mark.parametrize("text", [BLOCK, FLOW], ids=["block", "flow"])
@pytest.mark.parametrize(("change", "holds"), EFFECTS, ids=[c.kind for c, _ in EFFECTS])
def test_a_change_applies_keeps_the_comments_and_can_be_undone(project, text, change, holds):
    project.write({OWN: text})
    was = Catalog(project.root).load("flow").workflow
    made = amend(project.root, change)
    project.run("git", "apply", input=made.diff.encode(), check=True)
    now = Catalog(project.root).load("flow").workflow
    assert holds(now)
    assert now.version == {"2.9": "2.10", "1.0.0": "1.1.0"}[was.version]
    gone = set(re.findall("# .*", text)) - set(re.findall("# .*", made.new.decode()))
    assert gone <= ({"# slow", "# all of them"} if "drop" in repr(change).lower() else set())

    revert = changes.Revert(amendment="WA-2026-001", hunks=made.applied.hunks, **_)
    project.write({OWN: amend(project.root, revert).new})
    assert (
        Catalog(project.root).load("flow").workflow.model_copy(update={"version": was.version})
        == was
    )


@pytest.mark.parametrize(("change", "holds"), EFFECTS, ids=[c.kind for c, _ in EFFECTS])
def test_an_override_has_the_effect_of_the_same_edit_in_place(project, shipped, change, holds):
    shipped.write_text(BLOCK)
    made = amend(project.root, change)
    project.run("git", "apply", input=made.diff.encode(), check=True)
    assert holds(overridden := Catalog(project.root).load("flow").workflow)
    assert overridden.version == "2.9+WA-2026-001-0123abcd"
    with pytest.raises(EditError, match=r"already|has no gate"):
        amend(project.root, change)

    (project.root / made.path).unlink()
    project.write({OWN: apply_change(BLOCK, change)})
    edited = Catalog(project.root).load("flow").workflow
    assert overridden.pinned() == edited.pinned() | {"version": overridden.version}


def test_the_whole_amendment_of_a_prompt(hotfix):
    made = amend(hotfix.root, advice(quotes=("exit 1",), cures=("Kept the marker",)))
    diff = re.sub(r"\d{4}-\d\d-\d\d", "DATE", made.diff)
    assert re.findall(r"(?m)^[-+](?![-+]{2}).*", diff) == [
        "-version: 1.0.0",
        "+version: 1.1.0",
        "+",
        "+Learned from earlier runs: Run the tests first.",
        '+- "exit 1"',
        '+- What fixed it: "Kept the marker"',
        "+",
        "+## Changelog",
        "+- 1.1.0, DATE: WA-2026-001-0123abcd. Add advice for repair.",
    ]


def test_a_moved_phase_takes_its_comment_along():
    moved = apply_change(BLOCK, changes.MovePhase(phase="b", before="a", **_))
    assert "phases:\n# Then build.\n- gates:\n  - file: b.txt\n  id: b\n# Think first.\n" in moved


def test_a_bom_and_each_line_end_are_kept(project):
    saved = b"\xef\xbb\xbf" + HOTFIX.replace("\n", "\r\n").replace("3\r\n", "3\n").encode()
    made = amend(project.write({PATH: saved}).root, advice())
    project.run("git", "apply", input=made.diff.encode(), check=True)
    new = (project.root / PATH).read_bytes()
    assert new == made.new
    assert new.startswith(saved.replace(b"1.0.0", b"1.1.0"))
    assert new.count(b"\n") - new.count(b"\r\n") == 1


@pytest.mark.parametrize("said", ["{{ request }} {% if %} {{{ x", "{{!-- ``` <!--", "## reproduce"])
def test_evidence_stays_text_in_a_prompt(hotfix, said):
    hotfix.write({PATH: amend(hotfix.root, advice(said, quotes=(said,))).new})
    prompt = Catalog(hotfix.root).load("hotfix").workflow.phase("repair").prompt
    assert templates.render(prompt, {}).endswith(f'runs: {said}\n- "{said}"')


def test_after_a_new_question_a_phase_still_sees_the_answer_before_it(project):
    project.commit({OWN: BLOCK})
    asking = changes.AddCheckpoint(before="b", question="Which way?", **_)
    project.commit({OWN: amend(project.root, asking).new})
    run = RunDriver(project)
    assert run.do("a", idea="a bright one").status == "waiting"
    prompt = run.answer("Left").prompt
    assert "a bright one" in prompt
    assert "Which way? Left" in prompt


@pytest.mark.parametrize(
    "file",
    sorted(user_dirs.data_directory("workflows").glob("*_workflow.md")),
    ids=lambda f: f.stem,
)
def test_a_built_in_workflow_is_amended_as_an_override(project, file):
    workflow = parse_workflow(file.read_text())
    made = amend(
        project.root,
        advice(phase=workflow.phases[-1].id, workflow=workflow.name)
        if any(phase.performer == "agent" for phase in workflow.phases)
        else changes.Deprecate(workflow=workflow.name, why="Unused."),
    )
    project.run("git", "apply", input=made.diff.encode(), check=True)
    assert made.path == f"specs/meta/overrides/{workflow.name}/WA-2026-001-0123abcd.yaml"
    assert (project.root / made.path).read_bytes() == made.new
    assert made.new.count(b"\n") <= 5


@pytest.mark.parametrize("sequence", [(), ("hotfix", "hotfix")])
def test_a_new_workflow_can_be_started(hotfix, sequence):
    change = changes.NewWorkflow(workflow="port", requests=("port it: {{ x }}",), sequence=sequence)
    made = amend(hotfix.root, change)
    hotfix.commit({made.path: made.new, "specs/meta/wfm.yaml": "commands: {test: 'true'}"})
    prompt = RunDriver(hotfix, "port", "Port it to Go").now.prompt
    assert "Port it to Go" in prompt
    assert ("Write a test" if sequence else "how you will go about it") in prompt


@pytest.mark.parametrize(
    ("change", "why"),
    [
        (advice(phase="gone", **_), 'no phase "gone"'),
        (changes.MovePhase(phase="c", before="a", **_), 'undefined variable "idea"'),
        (changes.Parallelize(phases=("b", "d"), **_), "other phases come between"),
        (changes.DropCheck(phase="d", gate="approval", **_), "stays where its author put it"),
        (changes.MakeOptional(phase="d", **_), "a person decides"),
        (changes.Expect(minutes=30, **_), "has this change already"),
        (changes.NewWorkflow(requests=("x",), **_), "already"),
        (changes.NewWorkflow(workflow="x", requests=("x",), sequence=("gone",)), "contract"),
        (advice(workflow="notes"), "is prose"),
        (advice(workflow="hotfix"), "settings replace"),
        (advice(phase="reproduce", workflow="fenced"), "never closed"),
    ],
)
def test_what_does_not_fit_says_why(project, change, why):
    project.write(
        {
            OWN: BLOCK,
            PATH: HOTFIX,
            "skill.md": "Fix it.",
            "specs/meta/wfm.yaml": "workflows: {hotfix: {skills: {repair: skill.md}}}",
            "specs/meta/notes_workflow.md": "# Notes\n",
            "specs/meta/fenced_workflow.md": HOTFIX.replace("hotfix", "fenced") + "```\n",
        }
    )
    with pytest.raises(EditError, match=why):
        amend(project.root, change)


def test_an_alias_is_replaced_and_its_anchor_is_left_alone():
    front = FrontMatter("---\nphases:\n- gates: &same [file: a]\n- gates: *same # too\n---\n")
    with pytest.raises(EditError, match="anchor"):
        front.insert(["phases", 0, "gates"], 1, {"file": "b"})
    front.insert(["phases", 1, "gates"], 1, {"file": "b"})
    assert "&same [file: a]\n- gates: [{file: a}, {file: b}] # too\n" in str(front)


@pytest.mark.parametrize(
    ("old", "new"),
    [("1.9.3", "1.10.0"), ("2", "2.1"), ("v1.2", "v1.3"), ("1.0.0-rc1", "1.1.0"), ("a", "a.1")],
)
def test_a_version_is_raised(old, new):
    assert model.next_minor_version(old) == new
    assert model.version_order(new) > model.version_order(old)
