"""What could not run is refused before it starts, with its file and line."""

import json
import re

import pytest

import wfm
from wfm.workflows.catalog import Catalog
from wfm.workflows.model import Workflow

from helpers.projects import CHECKOUT
from helpers.runs import RunDriver, configure

PATH = "specs/meta/flow_workflow.md"
EXAMPLE = re.search(
    r"```markdown\n(.*?)```", (CHECKOUT / "docs/reference/workflow-format.md").read_text(), re.S
)[1].replace("hotfix", "flow")


def text(phases, body="## a\nDo a.\n## b\nDo b.\n", top=""):
    """The phases begin on line 4."""
    return f"---\nname: flow\nphases:\n{phases}\n{top}---\n{body}"


def load(project, content):
    return Catalog(project.write({PATH: content}).root).load_family("flow")["flow"].workflow


@pytest.mark.parametrize(
    ("content", "line", "problem", "hint"),
    [
        (text("- id: a\n  gates:\n  - aproval: true"), 6, 'unknown gate "aproval"', '"approval"'),
        (text("- id: a\n  aproval: true"), 5, 'unknown key "aproval"', "gates"),
        (text("- id: a\n  atempts: 3"), 5, 'unknown key "atempts"', '"attempts"'),
        (text("- id: a", top="sumary: x\n"), 5, 'unknown key "sumary"', '"summary"'),
        (text("- id: a\n  gates:\n  - approval"), 6, "a gate is a key with a value", ""),
        (text("- id: a\n  gates:\n  - Passes:"), 6, "has no value", ""),
        (text("- id: a\n  gates:\n  - {file: x, passes: y}"), 6, "file and passes", ""),
        (text("- id: a\n  gates:\n  - passes: {{ request }}"), 6, "", "quote"),
        (text("- id: a\n  gates:\n  - passes: ! grep x y"), 6, "begins with '!'", "quote"),
        (text("- id: a\n  gates:\n  - protected: '*.{md,txt}'"), 6, "braces", ""),
        (text("- id: a\n  each: request"), 5, "is not a list", ""),
        (text("- id: a\n  when: request is matching('(')"), 5, "missing )", "regular"),
        (text("- id: a\n  attempts: 0"), 5, 'attempts cannot be "0"', "1 to"),
        (text("- id: a\n  gates:\n  - coverage: 180"), 6, "coverage cannot", "1 to 100"),
        (text("- id: a\n- id: a"), 5, 'two phases are called "a"', "rename"),
        (text("- id: a\n  depends_on: b\n- id: b"), 5, "wait for each other", "goto"),
        (text("- id: a\n- id: b\n  depends_on: [aa]"), 6, 'unknown phase "aa"', '"a"'),
        (text("- id: a\n  then: [end: completed]\n- id: b"), 6, '"b" is unreachable', ""),
        (text("- id: a\n  then: [goto: c]\n- id: b\n- {id: c, run: x}"), 6, "unreachable", ""),
        (text("- id: a\n- id: b\n  when: false"), 5, '"b" is unreachable', ""),
        (text("- id: a\n- id: b\n  then:\n  - goto: a"), 7, "no bound", "max"),
        (text("- id: a\n  rounds: {until: request}"), 5, "no bound", "max"),
        (text("- id: a\n  on_reject: b\n- id: b"), 5, "does not come before", ""),
        (text("- id: a\n- id: bb"), 5, 'phase "bb" has no prompt', "## bb"),
        (text("- id: a", "## a\n\n## b\nText"), 4, "has no prompt", ""),
        (text("- id: a", "```\n## a\nText\n```"), 4, "has no prompt", ""),
        (text("- id: a", "## a\nOne\n\n{{ requets }}"), 9, 'variable "requets"', '"request"'),
        (text("- id: a", "## a\n{{ request"), 7, "end of template", "raw"),
        (text("- id: a\n  when: size\n- id: b\n  output: {size: text}"), 5, '"size"', "before"),
        (text("- id: a\n- id: b\n  when: a.summary"), 6, 'variable "a"', "phases.a.summary"),
        (text("- id: a\n- id: b\n  when: phases.a.sumary"), 6, "phases.a.sumary", '"summary"'),
        (text("- id: a\n  run: '{{ commands.tset }}'"), 5, '"commands.tset"', '"test"'),
        (text("- id: a\n  when: request > 3"), 5, "not supported", "types"),
        (text("- id: a\n  when: request.upper()"), 5, "call is not allowed", ""),
        (text("- id: a\n  when: 9 ** 9 ** 9"), 5, "pow is not allowed", ""),
        (text("- id: a\n  when: request | lenght"), 5, 'filter "lenght"', '"length"'),
        (text("- id: a\n  output:\n    x: txet"), 6, 'unknown type "txet"', '"text"'),
        (text("- id: a\n  action: chekc"), 5, 'unknown action "chekc"', '"check"'),
        (text("- id: a\n  workflow: flow"), 5, "flow -> flow", ""),
        (text("- id: a\n  workflow: tdd\n  with: {covrage: 1}"), 6, "no input", '"coverage"'),
        (text("- id: a\n  gates: [schema: {type: lsit}]"), 5, "not a valid JSON Schema", ""),
        (text("- id: a").replace("flow", "other"), 2, 'the name is "other"', "rename"),
        (text("- id: a").replace("phases", "phasez"), 3, 'unknown key "phasez"', '"phases"'),
        ("# Only prose\n", 1, "no front matter", "---"),
    ],
)
def test_a_mistake_is_refused_with_its_place(project, content, line, problem, hint):
    with pytest.raises(wfm.InputError) as refusal:
        load(project, content)
    assert refusal.value.message.startswith(f"{PATH}:{line}: ")
    assert problem in refusal.value.message
    assert hint in refusal.value.hint


def test_checking_and_starting_both_name_a_misspelt_gate(project):
    configure(project, test="true").write({PATH: EXAMPLE.replace("approval", "aproval")})
    checked, started = project.wfm("check"), project.wfm("start", "flow", "Fix it")
    assert (checked.returncode, started.returncode) == (1, 2)
    for said in (checked.stdout, started.stderr):
        assert f'{PATH}:17: unknown gate "aproval"' in said
        assert 'did you mean "approval"?' in said
    assert not (project.root / "specs/meta/sessions").exists()
    project.git("add", "-A")
    project.write({PATH: EXAMPLE})
    assert (project.wfm("check").returncode, project.wfm("check", "--staged").returncode) == (0, 1)


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: "\ufeff" + text,
        lambda text: text.replace("\n", "\r\n"),
        lambda text: "\n\n" + text.replace("---\n", "---  \n"),
        lambda text: text.replace("phases:", "Phases:").replace("- fails", "- FAILS"),
        lambda text: text.replace("## repair", "## Repair").replace(
            "implementation", "Implementation"
        ),
        lambda text: text.replace("name: flow", "name: flow_workflow").replace("true", "yes"),
    ],
)
def test_a_file_as_people_save_it(project, saved):
    assert load(project, saved(EXAMPLE)) == load(project, EXAMPLE)


@pytest.mark.parametrize(
    "content",
    [
        text("- id: a", top="summary: " + "x" * 2**20 + "\n"),
        text("- id: a", top="examples: " + "[" * 5000 + "]" * 5000 + "\n"),
        text(
            "- id: a",
            top="a: &a [x, x]\n"
            + "".join(
                f"{'a' * (n + 1)}: &{'a' * (n + 1)} [*{'a' * n}, *{'a' * n}]\n"
                for n in range(1, 40)
            ),
        ),
        text("- id: a\n  when: " + "(" * 900 + "1" + ")" * 900),
        text("\n".join(f"- {{id: p{n}, run: x}}" for n in range(201))),
    ],
    ids=["size", "nesting", "aliases", "expression", "phases"],
)
def test_limits(project, content):
    with pytest.raises(
        wfm.InputError, match=r"larger than|too deeply|aliases expanded|at most 200"
    ):
        load(project, content)


def test_a_command_that_is_not_set_is_named_unless_the_workflow_asks_first(project):
    gate = "- id: a\n  gates:\n  - passes: '{{ commands.lint }}'"
    with pytest.raises(wfm.InputError, match=rf"{PATH}:6: commands.lint is not set"):
        RunDriver(project.write({PATH: text(gate)}))
    project.write({PATH: text(f"{gate}\n    when: commands.lint")})
    assert RunDriver(project).do("a").status == "completed"


def test_the_built_in_workflows_are_valid_and_survive_being_pinned(project):
    catalog = Catalog(project.root)
    assert len(catalog.entries) == 19
    for name in catalog.entries:
        workflow = catalog.load_family(name)[name].workflow
        assert workflow.examples
        assert workflow.expects.minutes
        again = Workflow.model_validate(json.loads(json.dumps(workflow.pinned())))
        assert again.pinned() == workflow.pinned()


def test_values_mean_what_was_typed(project):
    inputs = "inputs: {tag: 1.10, at: 12:30, mode: 0755, quiet: no, n: 3}\n"
    workflow = load(
        project, text("- id: a\n  gates: [unchanged: 'a, b', coverage: 80%]", top=inputs)
    )
    defaults = [setting.default for setting in workflow.inputs.values()]
    assert defaults == ["1.10", "12:30", "0755", False, 3]
    unchanged, coverage = workflow.phases[0].gates
    assert (unchanged.unchanged, coverage.coverage) == (("a", "b"), "80")


def test_a_requirement_is_checked_before_anything_is_written(project):
    top = "requires: [{condition: 'request is matching(\"\\bfix\\b\")', why: Say what to fix}]\n"
    assert RunDriver(project.write({PATH: text("- id: a", top=top)}), request="a fix").now.run
    with pytest.raises(wfm.InputError, match="cannot start"):
        RunDriver(project, request="prefix")
    assert len(wfm.history(cwd=project.root)) == 1
