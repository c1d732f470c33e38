import pytest

import wfm
from wfm.errors import InputError
from wfm.paths import CONTRACT_PATH
from wfm.workflows.catalog import Catalog
from wfm.workflows.contract import grading

from helpers.runs import HOTFIX
from helpers.workflow_examples import FINDINGS, LEAKS, WHOLE, audit, catalog_of, grades, path, rules


def test_every_built_in_workflow_is_compliant_or_exempt(tmp_path):
    found = grading.grade_all(Catalog(tmp_path))
    assert [violation.describe() for grade in found for violation in grade.gaps] == []
    exempt = {grade.name for grade in found if grade.status == "EXEMPT"}
    assert {"tui_testing", "initialization"} <= exempt
    assert all(g.profile.kind == "advisory" for g in found if g.name in exempt - {"tui_testing"})


def test_a_small_implementation_needs_nothing_more(tmp_path):
    assert grades(tmp_path, hotfix=HOTFIX)["hotfix"].status == "COMPLIANT"


@pytest.mark.parametrize(
    ("text", "status", "found"),
    [
        (audit(), "COMPLIANT", []),
        (audit(""), "PARTIAL", [("categories", 2), ("verification", 2)]),
        (audit(FINDINGS.replace("Refactor", "Smell")), "PARTIAL", [("known_categories", 5)]),
        (audit(FINDINGS.replace("MEDIUM", "often")), "PARTIAL", [("severities", 5)]),
        (audit(phases="[{id: a, run: ls}]"), "NON_COMPLIANT", [("delivers", 3)]),
        (audit(phases="[{id: a, workflow: memory_audit}]"), "PARTIAL", [("handoff", 7)]),
        (audit(phases="[{id: a, gates: [aproval: true]}]"), "NON_COMPLIANT", [("runnable", 7)]),
        (audit("", kind="advisory"), "EXEMPT", []),
        (
            audit("", "[{id: a, prompt: A, output: {findings: findings}}]", kind="implementation"),
            "PARTIAL",
            [("kind", 3)],
        ),
    ],
)
def test_wfms_own_format(tmp_path, text, status, found):
    grade = grades(tmp_path, flow=text)["flow"]
    assert (grade.status, [(violation.rule, violation.line) for violation in grade.gaps]) == (
        status,
        found,
    )


def test_examples_and_history_are_not_the_workflows_own_statements(tmp_path):
    grade = grades(tmp_path, leaks=LEAKS)["leaks"]
    assert rules(grade) == ["output", "known_categories", "severities", "fields", "verification"]
    assert [violation.id for violation in grade.gaps] == [
        f"GAP-CONTRACT-00{n}" for n in range(1, 6)
    ]
    assert grade.gaps[0].subjects == ("section", "file")
    assert "ALLOCATION_LOOP" in LEAKS.split("\n")[grade.gaps[1].line - 1]
    assert '"AllocationInLoop"' in grade.gaps[1].hint


@pytest.mark.parametrize(
    "text",
    [
        WHOLE,
        "\ufeff" + WHOLE.replace("\n", "\r\n"),
        "---\ntitle: Review\nlayout: page\n---\n"
        + WHOLE
        + "\n```yaml\nkind: Job\nsteps: []\n```\n",
        WHOLE.replace("What we get\n-----------", "#### 4.2) DELIVERABLES ####"),
        WHOLE.replace("What we get\n-----------", "**Output files:**"),
        WHOLE.replace("| Kind | analysis |", ""),
        "---\nname: deps\nkind: analysis\nsteps: 2\n---\n" + WHOLE,
        WHOLE.replace("Each run leaves", "With no findings, it still leaves"),
        WHOLE.replace("`specs/meta/sessions/deps/<id>/", "in its session folder `"),
    ],
)
def test_prose_in_other_words_and_layouts(tmp_path, text):
    grade = grades(tmp_path, deps=text)["deps"]
    assert (grade.format, grade.profile.kind, grade.gaps) == ("prose", "analysis", [])
    stated = [(c.name, c.severity) for c in grade.profile.categories]
    assert stated == [("Dead type", "HIGH"), ("Other(Licence)", "LOW")]


@pytest.mark.parametrize(
    "section",
    [
        "## Categories\n```rust\nenum C {\n  DeadType, // HIGH\n  Refactor, // MEDIUM\n}\n```",
        "## Issue types\n### Unused (DEAD_TYPE)\nSeverity: high\n### Refactor\nSeverity: medium",
        "## 7. Finding categories\n1. **DeadType** - HIGH\n2. **Refactor** (MEDIUM): high churn",
        "## Taxonomy\n`DeadType` or `Refactor`.\n## Rank\nDeadType: HIGH\nRefactor: MEDIUM",
        "# Categories\nDeadType and `Refactor`.\n# Severity\nDeadType is HIGH, Refactor MEDIUM.",
        "## Categories\n```yaml\ncategories:\n  DeadType: high\n  Refactor: medium\n```",
        "Categories: DeadType, Refactor\n\nDeadType is HIGH.\nRefactor is MEDIUM.",
    ],
)
def test_layouts_of_categories(tmp_path, section):
    found = grades(tmp_path, audit=f"# Audit\n\n{section}\n")["audit"].profile.categories
    stated = [(c.name.lower().replace("_", ""), c.severity) for c in found]
    assert stated == [("deadtype", "HIGH"), ("refactor", "MEDIUM")]


@pytest.mark.parametrize(
    ("old", "new", "found"),
    [
        ("Each run leaves", "It does not write", ["output"]),
        ("specs/meta/sessions/deps/<id>/", "/tmp/out/", ["handoff"]),
        ("<id>/", "<id>/round_2/", ["handoff"]),
        ("severity, file_path", "severity", ["fields"]),
        (" Otherwise use `npm test`.", "", ["verification"]),
        ("The verify command is", "Build with", ["verification"]),
        ("Types of findings", "Usage categories", ["categories"]),
        ("| analysis |", "| implementation |", ["output", "kind"]),
    ],
)
def test_each_part_of_the_checklist_can_fail_in_prose(tmp_path, old, new, found):
    grade = grades(tmp_path, deps=WHOLE.replace(old, new))["deps"]
    assert (grade.status, rules(grade)) == ("PARTIAL", found)


@pytest.mark.parametrize("text", ["", "Just do it.", "# Audit\n\nLook around.\n"])
def test_prose_that_delivers_nothing(tmp_path, text):
    assert grades(tmp_path, audit=text)["audit"].status == "NON_COMPLIANT"


def test_categories_are_compared_across_workflows(tmp_path):
    mine = audit(FINDINGS.replace("Refactor: MEDIUM", "DeadType: LOW"))
    found = grades(tmp_path, deps=WHOLE, flow=mine)
    assert (rules(found["deps"]), rules(found["flow"])) == ([], ["shared_categories"])
    assert found["flow"].gaps[0].message == "DeadType is LOW here, and HIGH in deps"


def test_a_project_extends_the_contract(tmp_path):
    contract = """
    categories: [Smell]
    exempt: {leaks_workflow: it is being retired}
    required_sections: [{name: Rollback, must_contain: [git revert], kinds: implementation}]
    rules: {gates: {kinds: [implementation], fatal: true}}
    headings: {categories: things we flag}
    """
    texts = {
        "flow": audit(FINDINGS.replace("Refactor", "Smell")),
        "leaks": LEAKS,
        "deps": WHOLE.replace("Types of findings", "Things we flag"),
        "hotfix": HOTFIX + "\n## Rollback\nPanic.\n",
        "lax": audit("", name="lax", kind="implementation") + "## Rollback\nUse git revert.\n",
    }
    found = grades(tmp_path, contract, **texts)
    assert {name: (g.status, rules(g)) for name, g in found.items()} == {
        "flow": ("COMPLIANT", []),
        "leaks": ("EXEMPT", []),
        "deps": ("COMPLIANT", []),
        "hotfix": ("PARTIAL", ["sections"]),
        "lax": ("NON_COMPLIANT", ["gates"]),
    }
    everything = grading.grade_all(catalog_of(tmp_path, contract))
    assert not any(grade.gaps for grade in everything), "it cannot edit the built-in ones"


@pytest.mark.parametrize(
    ("contract", "said"),
    [
        ("version: 2\nexmpt: {}", ':2: unknown key "exmpt"'),
        ("exempt: [leaks]", ":1: exempt: write each as `NAME: the reason`"),
        ("rules: {gate: {}}", ':1: unknown rule "gate"'),
        ("format: 2\nnovel: 1", ":1: written in format 2"),
        ("headings: {output: '('}", "not a valid regular expression"),
        ("deprecated: 1.0", "1.0 is the current version"),
    ],
)
def test_a_broken_contract_is_named(tmp_path, contract, said):
    with pytest.raises(InputError) as raised:
        grades(tmp_path, contract)
    assert raised.value.message.startswith(CONTRACT_PATH)
    assert said in raised.value.message


@pytest.mark.parametrize(
    ("contract", "status"),
    [
        (None, "COMPLIANT"),
        ("version: 1.1", "PARTIAL"),
        ("version: 1.1\ncompatible: [v1]", "COMPLIANT"),
        ("version: 1.1\ndeprecated: [1.0]", "NON_COMPLIANT"),
    ],
)
def test_drift(tmp_path, contract, status):
    prose = WHOLE.replace("|---|---|", "|---|---|\n| Contract | v1.0 |", 1)
    found = grades(tmp_path, contract, flow=audit(f"contract: 1.0.0\n{FINDINGS}"), deps=prose)
    assert [grade.status for grade in found.values()] == [status, status]
    assert grades(tmp_path, contract, flow=audit())["flow"].status == "COMPLIANT"


def test_a_workflow_is_checked_before_it_runs(project):
    project.commit({path("flow"): audit("")})
    now = wfm.start("flow", "Look", cwd=project.root)
    assert (now.status, "`wfm check flow` lists its 2 violations" in now.notices[0]) == (
        "running",
        True,
    )
    project.commit({path("flow"): audit(phases="[{id: a, prompt: A, output: {n: number}}]")})
    with pytest.raises(InputError, match=r"flow_workflow.md:3: .* no phase can report findings"):
        wfm.start("flow", "Look", cwd=project.root)


def test_proposed_content_is_graded_in_place_of_the_file(project):
    project.write({path("flow"): audit("")})
    sound, broken = (
        grading.grade_all(Catalog(project.root, {path("flow"): data}), own_only=True)[0]
        for data in (audit().encode(), b"\xff")
    )
    assert sound.gaps == []
    (violation,) = broken.gaps
    assert (violation.file, violation.fatal) == (path("flow"), True)
