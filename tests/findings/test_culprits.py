"""The culprit search from end to end, with real pytest."""

import re

import pytest

from helpers.projects import statuses

PYTEST = "python -m pytest -q -p no:cacheprovider"
OPAQUE = "python check.py"


@pytest.fixture(autouse=True)
def no_plugins(monkeypatch, sealed_environment):
    monkeypatch.delenv("PYTEST_PLUGINS")


def function(name, body, parameters=""):
    return f"def {name}({parameters}):\n    {body}\n\n\n"


def returning(**values):
    return "".join(function(name, f"return {value}") for name, value in values.items())


def asserting(modules, **claims):
    tests = (function(f"test_{name}", f"assert {claim}") for name, claim in claims.items())
    return f"import {modules}\n\n\n" + "".join(tests)


def implement_change(project, before, change, verify=PYTEST, **options):
    """`change` gives each file's new text, or `None` to delete it."""
    project.commit(before)
    project.write({path: text for path, text in change.items() if text is not None})
    for path in (path for path, text in change.items() if text is None):
        (project.root / path).unlink()
    return project.implement(uncommitted=True, verify=verify, include_untested=True, **options)


def landed(project, report):
    """The files that differ on the branch, each with its text, or `None` if it is deleted."""
    assert report.verified, report.error
    rows = project.git("diff", "--name-status", "--no-renames", "HEAD", report.branch).splitlines()
    return {
        path: None if status == "D" else project.show(report.branch, path).decode()
        for status, path in map(str.split, rows)
    }


def blamed(report):
    return sorted(finding.file_path for finding in report.having("failed"))


def finding(id, path, old, new):
    return {"id": id, "file": path, "title": id, "current_code": old, "suggested_fix": new}


def without(files, *paths):
    return {path: text for path, text in files.items() if path not in paths}


def test_a_bug_goes_with_its_test_and_the_good_pair_in_the_same_hunks_stays(project):
    add, good = function("add", "return a + b", "a, b"), function("mul", "return a * b", "a, b")
    bad = function("sub", "return a + b", "a, b")
    claims = {"add": "calc.add(1, 2) == 3", "mul": "calc.mul(2, 3) == 6"}
    report = implement_change(
        project,
        {"calc.py": add, "test_calc.py": asserting("calc", add=claims["add"])},
        {
            "calc.py": add + good + bad,
            "test_calc.py": asserting("calc", **claims, sub="calc.sub(3, 2) == 1"),
        },
    )
    kept = {path: text.strip() for path, text in landed(project, report).items()}
    assert kept == {
        "calc.py": (add + good).strip(),
        "test_calc.py": asserting("calc", **claims).strip(),
    }
    assert blamed(report) == ["calc.py"]
    assert report.having("failed")[0].failing_tests == ["test_calc.py::test_sub"]


def test_a_new_test_is_not_dropped_to_save_a_bug_that_it_reaches_indirectly(project):
    before = {
        "rates.py": function("rate", "return 5 if big else 1", "big"),
        "shop.py": "import rates\n" + function("price", "return 10 * rates.rate(n > 9)", "n"),
        "other.py": returning(f=1),
        "test_old.py": asserting("shop, other", small="shop.price(1) == 10", f="other.f()"),
    }
    change = {
        "rates.py": function("rate", "return 6 if big else 1", "big"),
        "other.py": returning(f=2),
        "test_new.py": asserting("shop", big="shop.price(10) == 50"),
    }
    report = implement_change(project, before, change)
    assert landed(project, report) == without(change, "rates.py")
    assert blamed(report) == ["rates.py"]


def test_a_new_test_of_a_bug_that_the_base_has_takes_no_innocent_change_with_it(project):
    before = {
        "rates.py": function("rate", "return 6 if n > 9 else 1", "n"),
        "shop.py": "import rates\n" + function("price", "return 10 * rates.rate(n)", "n"),
        "test_old.py": asserting("shop", small="shop.price(1) == 10"),
    }
    change = {
        "rates.py": before["rates.py"].replace("n > 9", "n >= 10"),
        "test_new.py": asserting("shop", big="shop.price(10) == 50"),
    }
    report = implement_change(project, before, change)
    assert landed(project, report) == without(change, "test_new.py")
    assert blamed(report) == ["test_new.py"]


def test_a_wrong_attempt_at_a_fix_goes_with_the_new_test_that_it_does_not_pass(project):
    before = {
        "rates.py": function("rate", "return 7 if big else 1", "big"),
        "shop.py": "import rates\n" + function("price", "return 10 * rates.rate(n > 9)", "n"),
        "other.py": returning(f=1),
        "test_old.py": asserting("shop, other", small="shop.price(1) == 10", f="other.f()"),
    }
    change = {
        "rates.py": function("rate", "return 6 if big else 1", "big"),
        "other.py": returning(f=2),
        "test_new.py": asserting("shop", big="shop.price(10) == 50"),
    }
    report = implement_change(project, before, change)
    assert landed(project, report) == {"other.py": change["other.py"]}
    assert blamed(report) == ["rates.py"]


def test_a_rename_stays_when_another_hunk_is_the_bug(project):
    before = {"a.py": returning(old=1), "b.py": "import a\n" + returning(f="a.old()")}
    change = {path: text.replace("old", "new") for path, text in before.items()}
    check = "import b, c\nassert b.f() == 1\nassert c.g() == 2\n"
    before |= {"c.py": returning(g=2), "check.py": check}
    report = implement_change(project, before, change | {"c.py": returning(g=3)}, OPAQUE)
    assert landed(project, report) == change
    assert blamed(report) == ["c.py"]


def test_a_caller_that_no_test_runs_follows_its_definition(project):
    caller = "import a\n" + returning(g="a.old()")
    before = {"a.py": returning(old=1), "b.py": caller, "e.py": caller, "d.py": "Y = 1\n"}
    change = {"a.py": returning(new=1), "e.py": caller.replace("old", "new"), "d.py": "Y = 3\n"}
    before["test_a.py"] = asserting("b, d, e", g="b.g() == 1")
    report = implement_change(project, before, change)
    assert landed(project, report) == {"d.py": "Y = 3\n"}
    assert blamed(report) == ["a.py"]


@pytest.mark.parametrize("verify", [PYTEST, OPAQUE])
def test_changes_that_need_each_other_in_a_way_that_no_rule_sees_stay(project, verify):
    before = {"a.py": returning(f=1), "b.py": returning(f=-1), "c.py": returning(f=5)}
    before |= {"d.py": returning(f=7), "e.py": returning(f=1)}
    claims = {"sum": "a.f() + b.f() == 0", "c": "c.f() == 5", "d": "d.f() == 7", "e": "e.f()"}
    before["test_all.py"] = asserting("a, b, c, d, e", **claims)
    before["check.py"] = "import a, b, c, d, e\n" + "".join(
        f"assert {claim}\n" for claim in claims.values()
    )
    change = {
        f"{name}.py": returning(f=n) for name, n in zip("abcde", (2, -2, 6, 8, 2), strict=True)
    }
    report = implement_change(project, before, change, verify)
    assert landed(project, report) == without(change, "c.py", "d.py")
    assert blamed(report) == ["c.py", "d.py"]
    assert not report.flaky_tests


def test_a_bug_is_found_among_changes_that_one_test_needs_together(project):
    before = {"a.py": returning(f=1), "b.py": returning(f=-1), "c.py": returning(f=0)}
    before["test_all.py"] = asserting("a, b, c", sum="a.f() + b.f() + c.f() == 0")
    change = {"a.py": returning(f=2), "b.py": returning(f=-2), "c.py": returning(f=7)}
    report = implement_change(project, before, change)
    assert landed(project, report) == without(change, "c.py")


@pytest.mark.parametrize("jobs", [1, 2])
def test_two_culprits_for_one_test(project, jobs):
    before = {f"{name}.py": returning(f=1) for name in "abcd"}
    before["test_all.py"] = asserting("a, b, c, d", all="all([a.f(), b.f(), c.f(), d.f()])")
    change = {f"{name}.py": returning(f=n) for name, n in zip("abcd", (2, 0, 2, 0), strict=True)}
    report = implement_change(project, before, change, jobs=jobs)
    assert landed(project, report) == without(change, "b.py", "d.py")
    assert blamed(report) == ["b.py", "d.py"]
    assert {each.evidence for each in report.having("resolved")} == {"executed"}


def test_a_failure_that_needs_an_earlier_test(project):
    state = "seen = []\n\n\n" + function("note", "return len([*seen, 1])")
    before = {"state.py": state, "other.py": returning(f=1)}
    claims = {"first": "state.note()", "other": "other.f()", "later": "not state.seen"}
    before["test_all.py"] = asserting("state, other", **claims)
    change = {"state.py": state.replace("len([*seen, 1])", "seen.append(1) or 1")}
    change["other.py"] = returning(f=2)
    report = implement_change(project, before, change)
    assert landed(project, report) == without(change, "state.py")
    assert report.having("failed")[0].failing_tests == ["test_all.py::test_later"]
    assert not report.flaky_tests


def test_new_deleted_renamed_and_binary_files(project):
    moved = returning(f=1, g=2, h=3)
    before = {"old.py": moved, "user.py": "import old\n" + returning(f="old.f()")}
    before |= {"needed.py": "", "spare.py": "", "good.bin": "\0a", "bad.bin": "\0a"}
    claims = {name: f"open('{name}.bin').read() < '\\0c'" for name in ("good", "bad")}
    before["test_all.py"] = asserting("user, needed", f="user.f()", **claims)
    change = {
        "old.py": None,
        "moved.py": moved,
        "user.py": before["user.py"].replace("old", "moved"),
    }
    change |= {"needed.py": None, "spare.py": None, "good.bin": "\0b", "bad.bin": "\0d"}
    report = implement_change(project, before, change | {"fresh.py": "X = 1\n"})
    assert landed(project, report) == without(change, "needed.py", "bad.bin") | {
        "fresh.py": "X = 1\n"
    }
    assert blamed(report) == ["bad.bin", "needed.py"]


def test_a_fix_after_which_tests_no_longer_run_is_rolled_back(project):
    contract = "class TestContract:\n    def test_a(self):\n        assert True\n"
    tests = "from contract import TestContract\n" + asserting("calc", f="calc.f()")
    project.commit(
        {"calc.py": "import os\n" + returning(f=1), "contract.py": contract, "test_calc.py": tests}
    )
    scan = "ruff check --isolated --no-cache --select F401 --output-format json"
    report = project.implement(scan=scan, verify=PYTEST)
    assert landed(project, report) == {"calc.py": returning(f=1)}
    assert "no longer runs test_calc.py::TestContract::test_a" in report.having("failed")[0].reason


def test_a_culprit_that_only_a_later_scan_offers(project):
    source = "import os\nfrom typing import List\n\n\n" + function("f", "return x", "x: List[int]")
    tests = asserting("lib", f="lib.f([1])", export="lib.List")
    project.commit({"lib.py": source, "test_lib.py": tests})
    scan = "ruff check --isolated --no-cache --select F401,UP006 --output-format json lib.py"
    report = project.implement(scan=scan, verify=PYTEST)
    expected = source.replace("import os\n", "").replace("List[", "list[")
    assert landed(project, report) == {"lib.py": expected}
    assert [each.failing_tests for each in report.having("failed")] == [
        ["test_lib.py::test_export"]
    ]


def test_a_culprit_that_gets_another_culprits_place_is_found_before_the_next_pass(project):
    source = "import os\nfrom typing import List\n\nA = 1\nB = 1\nC = 1\n\n\n"
    source += function("f", "return x", "x: List[int]")
    tests = asserting("lib", a="lib.A == 1 and lib.B < 3", b="lib.B != 2")
    project.commit({"lib.py": source, "test_lib.py": tests})
    audit = [
        finding("A2", "lib.py", "A = 1", "A = 2"),
        finding("B2", "lib.py", "B = 1", "B = 2"),
        finding("B3", "lib.py", "B = 1", "B = 3"),
    ]
    scan = "ruff check --isolated --no-cache --select F401,UP006 --output-format json lib.py"
    report = project.implement(audit, scan=scan, verify=PYTEST)
    assert "A = 1\nB = 1\n" in landed(project, report)["lib.py"]
    assert sorted(each.id for each in report.having("failed")) == ["A2", "B2", "B3"]


def test_a_flaky_test_is_reported_and_blames_nothing(project, tmp_path):
    runs = f"open({str(tmp_path / 'runs')!r}, 'a')"
    third_time = f"a.f() and (runs := {runs}).write('.') and runs.tell() > 2"
    tests = asserting("a, b", a=third_time, b="b.f() == 1")
    project.commit({"a.py": returning(f=1), "b.py": returning(f=1), "test_all.py": tests})
    findings = [finding(name, f"{name}.py", "return 1", "return 2") for name in "ab"]
    first, again = (project.implement(findings, verify=PYTEST) for _ in range(2))
    assert statuses(first) == statuses(again) == {"a": "resolved", "b": "failed"}
    assert first.flaky_tests == ["test_all.py::test_a"]


def test_a_hunk_that_needs_a_later_one_does_not_make_the_check_look_flaky(project):
    before = {"a.py": "x = 1\n", "z.py": "X = 1\n", "check.py": "import a, c1, c2, c3\n"}
    bugs = [f"c{n}.py" for n in (1, 2, 3)]
    change = {"a.py": "x = 1\nfrom z import Y\n", "z.py": "X = 1\nY = 2\n"}
    said = []
    report = implement_change(
        project,
        before | dict.fromkeys(bugs, "v = 1\n"),
        change | dict.fromkeys(bugs, "v = 1 / 0\n"),
        f"{OPAQUE} 2>/dev/null",
        progress=said.append,
    )
    assert landed(project, report) == change
    assert blamed(report) == bugs
    assert sum("confirming" in line for line in said) == 2 * len(bugs)
    assert not any("flak" in warning for warning in report.warnings)


def test_a_new_test_stays_with_the_change_that_it_needs_when_it_catches_another(project):
    before = {f"{name}.py": returning(f=1) for name in "abcd"}
    before["test_old.py"] = asserting("a", loads="a.f")
    change = {f"{name}.py": returning(f=n) for name, n in zip("abcd", (2, 0, 3, 3), strict=True)}
    change["test_new.py"] = asserting("a, b, c, d", all="c.f() * d.f() and a.f() * b.f() == 2")
    report = implement_change(project, before, change)
    assert landed(project, report) == without(change, "b.py")
    assert blamed(report) == ["b.py"]


def test_of_a_new_feature_the_hunk_that_only_the_failing_test_executes_is_blamed(project):
    before = {"shop.py": function("price", "return 10", "n"), "rates.py": ""}
    before["test_old.py"] = asserting("shop, rates", small="shop.price(1) == 10")
    change = {
        "rates.py": function("rate", "if n > 9:\n        return 6\n    return 1", "n"),
        "shop.py": "import rates\n" + function("price", "return 10 * rates.rate(n)", "n"),
        "test_new.py": asserting("shop", big="shop.price(10) == 50"),
        "notes.md": "Prices\n",
    }
    report = implement_change(project, before, change)
    assert landed(project, report).keys() <= {"notes.md", "rates.py"}
    assert "6" not in project.show(report.branch, "rates.py").decode()
    assert blamed(report) == ["rates.py"]


def test_a_new_helper_is_blamed_before_its_only_caller_and_their_other_test_follows(project):
    shop = function("price", "return 10", "n")
    tests = asserting("shop", small="shop.price(1) == 10", big="shop.price(10) >= 10")
    change = {
        "rates.py": function("rate", "if n > 9:\n        return 0\n    return min(n, 2)", "n"),
        "shop.py": "import rates\n" + shop.replace("10", "10 * rates.rate(n)"),
        "test_new.py": asserting("shop", two="shop.price(2) == 20"),
        "notes.md": "Prices\n",
    }
    said = []
    before = {"shop.py": shop, "test_old.py": tests}
    report = implement_change(project, before, change, progress=said.append)
    assert landed(project, report).keys() == {"notes.md"}
    assert blamed(report) == ["rates.py"]
    assert sum(bool(re.search(r"run \d+, \d+ fix(es)?:", line)) for line in said) == 2
