import random

import pytest

from wfm.findings.contents import Contents
from wfm.findings.edits.positions import LineIndex
from wfm.findings.edits.splices import Splice
from wfm.findings.grouping import Grouping, commit_groups
from wfm.findings.model import Finding
from wfm.findings.plan import Fix, splices_of
from wfm.git.repo import Repo


@pytest.fixture
def base(project):
    head = project.commit({"a.txt": "".join(f"{n}\n" for n in range(12))})
    return Contents(Repo.discover(project.root), head)


def steps_of(contents, *passes):
    """Each edit is a rule, a first line, the line after the last, and the new text."""
    steps = []
    for edits in passes:
        lines, fixes = LineIndex(contents["a.txt"]), []
        for rule, first, stop, new in edits(len(lines)) if callable(edits) else edits:
            finding = Finding(id=f"{len(steps)}-{len(fixes)}", title="t", category=rule)
            splice = Splice("a.txt", lines.start(first), lines.start(stop), new.encode())
            fixes.append(Fix([finding], (splice,)))
        steps.append((contents, fixes))
        contents = contents.with_splices(splices_of(fixes))
    return steps, contents["a.txt"]


def rules(steps):
    groups = commit_groups(steps, Grouping.CATEGORY)
    return [next(iter(g.fixes)).findings[0].category + "'" * g.is_repeat for g in groups]


def test_only_a_rule_that_the_order_forces_apart_is_split(base):
    first = [("C1", 9, 10, "c\n"), ("A1", 0, 1, "a\n")]
    steps, _ = steps_of(base, first, [("B1", 0, 1, "b\n")], [("A1", 0, 1, "z\n"), ("C1", 7, 8, "")])
    assert sorted(rules(steps)) == ["A1", "A1'", "B1", "C1"]


def test_a_rewritten_block_does_not_hold_up_a_fix_of_its_unchanged_lines(base):
    sort = ("I1", 0, 5, "1\n0\n2\n3\n4\n")
    steps, _ = steps_of(base, [sort], [("F1", 3, 4, "x\n")], [("I1", 2, 5, "2\ny\n4\n")])
    assert rules(steps) == ["F1", "I1"]


def test_any_history_keeps_its_result_and_each_fix_once(base):
    for seed in range(300):
        rng = random.Random(seed)

        def edits(size, rng=rng):
            cuts = sorted(rng.sample(range(size), min(size, 5)))
            for first, limit in zip(cuts, [*cuts[1:], size - 1], strict=True):
                new = "".join(f"{rng.randrange(12)}\n" for _ in range(rng.randrange(4)))
                yield rng.choice(["A1", "B1", "C1"]), first, rng.randint(first, limit), new

        steps, final = steps_of(base, edits, edits, edits)
        groups = list(commit_groups(steps, Grouping.CATEGORY))
        assert groups[-1].files["a.txt"] == final, seed
        ids = sorted(fix.ids[0] for group in groups for fix in group.all_fixes)
        assert ids == [fix.ids[0] for _, fixes in steps for fix in fixes], seed
