import json

import pytest

import wfm
from wfm.proof import sarif

from helpers.proofs import BROKEN, SHOP, UNTESTED

TOKEN = "ghp_" + "a1B2" * 9


def piece(evidence, line=3, **more):
    place = {"path": "src/ä b.py", "line_start": line, "line_end": line + 2, "symbol": "f"}
    return place | {"evidence": evidence} | more


def survivor(line, before):
    return {"kind": "mutant", "line": line, "before": before, "after": "", "diff": f"- {before}"}


@pytest.fixture
def run_of(project):
    def render(**fields):
        proof = wfm.Proof(**{"base": "a", "tree": "b", "commands": [], "green": True} | fields)
        return json.loads(sarif.render(proof, project.root))["runs"][0]

    return render


def outline(run):
    def row(result):
        place = result["locations"][0]["physicalLocation"]
        uri = place["artifactLocation"]["uri"]
        return result["ruleId"], result["level"], uri, *place["region"].values()

    return list(map(row, run["results"]))


def test_each_kind_of_problem_has_a_rule_a_level_and_a_place(run_of):
    remark = {"path": "test_a.py", "test": "test_a", "kind": "deleted"}
    run = run_of(
        culprits=[{"path": "a.py", "line_start": 2, "line_end": 2, "tests": ["test_a"]}],
        changes=[
            piece("untested", untested_lines=[4, 5]),
            piece("executed", 9, survivors=[survivor(10, "x = 1")]),
            piece("pinned", 20),
            piece("loaded", 30),
        ],
        weakened=[remark],
        hollow=[remark | {"line": 7}],
        review=[remark | {"line": 8}],
    )
    assert outline(run) == [
        ("culprit", "error", "a.py", 2),
        ("untested", "error", "src/%C3%A4%20b.py", 4, 5),
        ("survivor", "warning", "src/%C3%A4%20b.py", 10),
        ("weakened-test", "error", "test_a.py", 1),
        ("hollow-test", "warning", "test_a.py", 7),
        ("review", "note", "test_a.py", 8),
    ]
    assert {row[0] for row in outline(run)} < {r["id"] for r in run["tool"]["driver"]["rules"]}


def test_what_is_not_pinned_is_an_error_if_that_is_required(run_of):
    changes = [
        piece("executed", survivors=[survivor(3, "x = 1")]),
        piece("executed", unchecked=True),
        piece("executed", can_be_pinned=False),
    ]
    found = outline(run_of(changes=changes, require="pinned"))
    assert [row[:2] for row in found] == [("survivor", "error"), ("unpinned", "error")]


def test_fingerprints_differ_and_outlast_moved_lines(run_of):
    def fingerprints(line):
        survivors = [survivor(line, "x = 1"), survivor(line + 1, "x = 1"), survivor(line, "y = 2")]
        changes = [piece("executed", line, survivors=survivors), piece("untested", line)]
        return [r["partialFingerprints"]["wfmProof/v1"] for r in run_of(changes=changes)["results"]]

    assert fingerprints(3) == fingerprints(40)
    assert len(set(fingerprints(3))) == 4


def test_source_stays_text_and_secrets_are_masked(run_of):
    changes = [piece("executed", survivors=[survivor(3, f'calls[0](1, {{2}}, "{TOKEN}")')])]
    [result] = run_of(changes=changes)["results"]
    assert result["message"]["text"].endswith(r'- calls\[0\](1, {{2}}, "[masked]")')


def test_red_tests_without_a_culprit_are_not_a_clean_run(run_of):
    run = run_of(green=False, error={"message": "it failed", "detail": "private output"})
    assert run["invocations"][0]["executionSuccessful"] is False
    assert "it failed" in str(run)
    assert "private output" not in str(run)


def test_earlier_results_are_no_part_of_the_change(project):
    project.commit(SHOP)
    first = project.write(UNTESTED).wfm("prove", "--sarif", "out/proof.sarif", "--json")
    project.write({"proof.json": first.stdout})
    written = (project.root / "out/proof.sarif").read_text()
    assert outline(json.loads(written)["runs"][0]) == [("untested", "error", "shop.py", 6)]

    piped = project.wfm("prove", "--sarif", "-")
    assert (piped.returncode, piped.stdout) == (1, written)
    assert "Not proved" in piped.stderr
    again = wfm.prove(cwd=project.root, sarif="out/proof.sarif")
    assert (again.tree, again.cached) == (json.loads(first.stdout)["tree"], True)


@pytest.mark.parametrize(
    ("options", "said"),
    [(["shop.py"], "was not replaced"), (["."], "not a regular file"), (["-", "--json"], "both")],
)
def test_a_bad_place_for_it_is_refused_before_anything_runs(project, options, said):
    project.commit(SHOP)
    before = project.write(BROKEN).snapshot()
    done = project.wfm("prove", "--sarif", *options)
    assert (done.returncode, project.snapshot()) == (2, before)
    assert said in done.stderr
    assert "scratch" not in done.stderr
