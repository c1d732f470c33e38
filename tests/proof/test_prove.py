import json
import os

import pytest

import wfm
from wfm.findings.contents import Contents
from wfm.git.changes import work_files
from wfm.git.repo import Repo
from wfm.proof import summary
from wfm.proof.change import ChangeSet
from wfm.proof.outputs import read_change
from wfm.proof.prove import find_base

CALC = """\
import logging


def total(prices):
    result = 0
    for price in prices:
        result += price
    return result


def tidy(name):
    name = name.strip()
    name = name.lower()
    return name


def share(amount, people):
    return amount // people
"""
TESTS = """\
import calc


def test_total():
    assert calc.total([2, 3]) == 5
    assert calc.total([]) == 0


def test_tidy():
    assert calc.tidy("Ab") == "ab"


def test_share():
    assert calc.share(6, 3) == 2
"""
NESTED = """\
def pair(x):
    calls = []

    def first():
        y = x

        def second():
            return y

        calls.append(second)

    first()
    return calls[0]()
"""
UNNESTED = """\
def pair(x):
    calls = []
    seen = []

    def first():
        seen.append(x)

    def second():
        last = seen.pop()

        if not last:
            raise ValueError

        return last

    first()
    calls.append(second)
    return calls[0]()
"""


@pytest.fixture
def calc(project):
    project.commit({"calc.py": CALC, "test_calc.py": TESTS, "README.md": "Sums.\n"})
    return project


def edit(project, path, old, new):
    text = (project.root / path).read_text()
    assert old in text
    project.write({path: text.replace(old, new, 1)})


def append(project, path, text):
    project.write({path: f"{(project.root / path).read_text()}\n\n{text}"})


def prove(project, **options):
    return wfm.prove(cwd=project.root, **options)


def levels(proof):
    return {change.symbol or change.path: change.evidence for change in proof.changes}


def files_under(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_a_hollow_test_dead_code_and_an_unmissed_deletion_are_found(calc):
    calc.git("checkout", "-qb", "work")
    edit(calc, "calc.py", "    name = name.strip()\n", "")
    calc.commit()
    functions = "def double(x):\n    return x * 2\n\n\ndef tax(x):\n    return x - 7\n\n\n"
    calc.write({"more.py": f"{functions}def unused(x):\n    return x + 1\n"})
    tests = "def test_double():\n    assert more.double(4) == 8\n\n\n"
    tests += "def test_tax():\n    assert more.tax(9) is not None\n"
    calc.write({"test_more.py": f"import more\n\n\n{tests}"})
    before = files_under(calc.root)
    proof = prove(calc)
    assert levels(proof) == {
        "tidy": "executed",
        "double": "pinned",
        "tax": "executed",
        "unused": "untested",
    }
    tidy, double, tax, unused = proof.changes
    assert [each.diff for each in tidy.survivors] == ["+ name = name.strip()"]
    assert tax.survivors[0].diff == "- return x - 7\n+ return x + 7"
    assert (double.tests, unused.untested_lines) == (["test_more.py::test_double"], [10])
    assert (proof.proved, proof.exit_code, proof.base) == (False, 1, calc.git("rev-parse", "main"))
    assert files_under(calc.root) == before


def test_an_untested_line_is_reported_once_when_hunks_edit_one_statement(calc):
    test = "import pair\n\n\ndef test_pair():\n    assert pair.pair(3) == 3\n"
    calc.commit({"pair.py": NESTED, "test_pair.py": test})
    calc.write({"pair.py": UNNESTED})
    proof = prove(calc)
    assert [line for change in proof.changes for line in change.untested_lines] == [12]
    assert not proof.proved


def test_a_bug_fix_with_its_test_is_pinned_and_then_cached(calc):
    edit(calc, "calc.py", "amount // people", "amount // people if people else 0")
    append(calc, "test_calc.py", "def test_nobody():\n    assert calc.share(6, 0) == 0\n")
    calc.write({"README.md": "Sums and shares.\n", ".gitignore": "out/\n"})
    proof = prove(calc, require="pinned")
    assert levels(proof) == {"README.md": "equivalent", "share": "pinned"}
    assert (proof.proved, proof.fail_to_pass) == (True, ["test_calc.py::test_nobody"])
    assert (proof.need_new_names, proof.not_code) == ([], [".gitignore"])
    again = prove(calc)
    assert (again.cached, again.verify_runs, again.changes) == (True, 0, proof.changes)


def test_a_constant_is_held_by_tests_after_the_one_that_first_imports_it(calc):
    tests = "def test_first():\n    import limit\n\n\ndef test_most():\n    import limit\n"
    calc.commit(
        {"limit.py": "MOST = 10\n", "test_limit.py": f"{tests}    assert limit.MOST == 20\n"}
    )
    proof = prove(calc.write({"limit.py": "MOST = 20\n"}), require="pinned")
    assert (proof.proved, proof.fail_to_pass) == (True, ["test_limit.py::test_most"])


def test_an_error_of_pickles_is_no_missing_name(calc):
    test = "import pickle, make\n\n\ndef test_it():\n    assert pickle.dumps(make.maker())\n"
    local = "def maker():\n    def made(): pass\n    return made\n"
    calc.commit({"make.py": local, "test_make.py": test})
    calc.write({"make.py": "def made(): pass\ndef maker():\n    return made\n"})
    assert prove(calc, budget=0).fail_to_pass == ["test_make.py::test_it"]


def test_a_new_test_that_passes_on_the_old_code_but_notices_an_edit_is_not_hollow(calc):
    edit(calc, "calc.py", "    return amount // people", "    return amount // max(people, 1)")
    append(calc, "test_calc.py", "def test_alone():\n    assert calc.share(6, 1) == 6\n")
    edit(calc, "test_calc.py", "def test_share():", "def share_is_not_tested():")
    proof = prove(calc)
    assert ("test_calc.py::test_alone" in proof.changes[0].tests, proof.hollow) == (True, [])


def test_repairing_a_slow_test_that_the_change_does_not_edit_is_shown(calc, monkeypatch):
    monkeypatch.setattr("wfm.proof.old_code._CHEAP_SECONDS", 0)
    monkeypatch.setattr("wfm.proof.old_code._CHEAP_SHARE", 0)
    append(calc, "test_calc.py", "def test_nobody():\n    assert calc.share(6, 0) == 0\n")
    calc.commit()
    edit(calc, "calc.py", "amount // people", "amount // people if people else 0")
    assert prove(calc, budget=0).fail_to_pass == ["test_calc.py::test_nobody"]


def test_a_refactoring_that_old_tests_hold_is_pinned_and_logging_needs_no_pin(calc):
    loop = "    result = 0\n    for price in prices:\n        result += price\n    return result\n"
    edit(calc, "calc.py", loop, "    return sum(prices)\n")
    edit(calc, "calc.py", "    return amount", "    logging.info('sharing')\n    return amount")
    proof = prove(calc, require="pinned")
    assert levels(proof) == {"total": "pinned", "share": "executed"}
    assert (proof.proved, proof.fail_to_pass, proof.changes[1].survivors) == (True, [], [])


def test_tests_that_assert_nothing_or_pass_either_way_show_nothing(calc):
    edit(calc, "calc.py", "amount // people", "amount // people if people else 0")
    append(calc, "test_calc.py", "def test_runs():\n    calc.share(6, 0)\n")
    append(calc, "test_calc.py", "def test_again():\n    assert calc.share(8, 2) == 4\n")
    append(calc, "test_calc.py", "def test_other():\n    assert calc.total([1]) == 1\n")
    proof = prove(calc, require="pinned")
    assert [(each.test, each.kind) for each in proof.hollow] == [
        ("test_runs", "asserts_nothing"),
        ("test_other", "passes_either_way"),
        ("test_again", "passes_either_way"),
    ]
    assert proof.hollow[0].detail == "it asserts nothing, and only shows that a crash is gone"
    assert (proof.fail_to_pass, levels(proof), proof.proved) == ([], {"share": "executed"}, False)


def test_what_the_budget_does_not_reach_is_unchecked(calc):
    edit(calc, "calc.py", "result += price", "result = result + price")
    (change,) = prove(calc, budget=0).changes
    assert (change.evidence, change.unchecked) == ("executed", True)


def test_a_mutant_that_hangs_is_noticed(calc):
    loop = "    while len(name) < 3:\n        name += '.'\n    return name\n"
    append(calc, "calc.py", f"def pad(name):\n{loop}")
    append(calc, "test_calc.py", "def test_pad():\n    assert calc.pad('a') == 'a..'\n")
    assert levels(prove(calc, jobs=2)) == {"pad": "pinned"}


def test_weakened_tests_fail_the_proof_and_a_changed_value_does_not(calc):
    edit(calc, "calc.py", "name.lower()", "name.upper()")
    edit(calc, "test_calc.py", '== "ab"', '== "AB"')
    proof = prove(calc, budget=0)
    assert (proof.proved, [each.kind for each in proof.review]) == (True, ["expected_changed"])
    edit(calc, "test_calc.py", "calc.share(6, 3) == 2", "calc.share(6, 3) is not None")
    proof = prove(calc, budget=0)
    assert [(each.test, each.kind) for each in proof.weakened] == [("test_share", "loosened")]
    assert (proof.green, proof.exit_code) == (True, 1)


def test_a_test_that_the_source_switches_off_is_weakened(calc):
    gated = "import calc, pytest\n@pytest.mark.skipif(not calc.ON, reason='')\n"
    calc.commit(
        {"calc.py": f"{CALC}ON = 1\n", "test_on.py": f"{gated}def test_on(): assert calc\n"}
    )
    edit(calc, "calc.py", "ON = 1", "ON = 0")
    (remark,) = prove(calc, budget=0).weakened
    assert (remark.path, remark.test, remark.kind) == ("test_on.py", "test_on", "switched_off")


def test_red_tests_blame_their_hunk_and_old_failures_are_only_named(calc):
    calc.commit({"test_old.py": "def test_old():\n    assert 1 == 2\n"})
    edit(calc, "calc.py", "result += price", "result = result + price")
    proof = prove(calc, budget=0)
    assert (proof.proved, proof.failing_on_base) == (True, ["test_old.py::test_old"])
    edit(calc, "calc.py", "amount // people", "amount * people")
    proof = prove(calc)
    (culprit,) = proof.culprits
    assert (culprit.path, culprit.line_start) == ("calc.py", 18)
    assert culprit.tests == proof.failing == ["test_calc.py::test_share"]
    assert (proof.exit_code, proof.failing_on_base) == (1, ["test_old.py::test_old"])


def test_a_new_test_that_fails_blames_the_code_that_it_catches(calc):
    append(calc, "calc.py", "def half(x):\n    return x * 2\n")
    append(calc, "test_calc.py", "def test_half():\n    assert calc.half(4) == 2\n")
    proof = prove(calc)
    assert ([each.path for each in proof.culprits], proof.fail_to_pass) == (["calc.py"], [])


def test_a_project_that_the_change_creates_is_proved(project):
    project.commit({"README.md": "Soon.\n", ".gitignore": "_version.py\n"})
    project.write({"pyproject.toml": "", "_version.py": "V = 1\n", "src/app/__init__.py": ""})
    project.write({"src/app/add.py": "def add(a, b):\n    return a + b\n"})
    test = "import _version\nfrom app.add import add\ndef test_add(): assert add(2, 3) == 5\n"
    project.write({"tests/test_add.py": test})
    proof = prove(project)
    assert (proof.proved, levels(proof)["add"]) == (True, "pinned")
    assert proof.fail_to_pass == proof.need_new_names == ["tests/test_add.py::test_add"]


def test_a_renamed_file_is_judged_by_what_changed_in_it(calc):
    (calc.root / "calc.py").rename(calc.root / "sums.py")
    edit(calc, "sums.py", "result += price", "result = price + result")
    edit(calc, "test_calc.py", "import calc", "import sums as calc")
    proof = prove(calc)
    assert [(c.path, c.line_start, c.evidence) for c in proof.changes] == [("sums.py", 7, "pinned")]


def test_another_language_gets_undoing_and_loaded(project):
    scripts = {f"{name}.sh": f"echo {name}\n" for name in ("held", "run", "unused")}
    project.commit({**scripts, "test.sh": 'sh run.sh && [ "$(sh held.sh)" = held ]\n'})
    project.write({f"{name}.sh": f"echo {name}!\n" for name in ("held", "run", "unused")})
    edit(project, "test.sh", "= held", "= held!")
    proof = prove(project, verify="sh test.sh")
    assert levels(proof) == {"held.sh": "pinned", "run.sh": "loaded", "unused.sh": "untested"}
    assert proof.fail_to_pass == ["test.sh"]


def test_a_command_that_fails_on_the_base_too_blames_nothing(calc):
    edit(calc, "calc.py", "result = 0", "result = 0.0")
    proof = prove(calc, verify="echo broken; exit 1")
    assert (proof.green, proof.culprits, proof.exit_code) == (False, [], 1)
    assert "on the base too" in proof.error.hint


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ((), "nothing has changed"),
        (("--base", "nowhere"), "nowhere"),
        (("--base", "HEAD~1"), "no tests were found"),
        (("--base", "HEAD~1", "--verify", "python -m pytest"), "collected no tests"),
        (("--base", "HEAD~1", "--verify", "no-such-runner"), "could not start"),
        (("--budget", "-1"), "--budget"),
    ],
)
def test_bad_input_gets_a_message_and_a_next_step(project, arguments, said):
    project.commit({"a.py": "x = 1\n"})
    project.commit({"a.py": "x = 2\n"})
    done = project.wfm("prove", "--json", *arguments)
    error = json.loads(done.stdout)["error"]
    assert (done.returncode, said in error["message"], bool(error["hint"])) == (2, True, True)


def test_a_shallow_clone_without_the_merge_base_is_told_to_fetch(calc, tmp_path):
    calc.git("checkout", "-qb", "work")
    calc.commit({"a.py": "x = 1\n"})
    calc.git("checkout", "-q", "main")
    shallow = ("--depth=1", "--no-single-branch", "--branch=work")
    calc.git("clone", "-q", *shallow, f"file://{calc.root}", "../shallow")
    with pytest.raises(wfm.InputError, match="shallow") as raised:
        wfm.prove(cwd=tmp_path / "shallow")
    assert "--unshallow" in raised.value.hint


def test_a_test_that_fails_whenever_it_runs_alone_pins_nothing(calc):
    append(calc, "test_calc.py", "def test_first():\n    calc.ready = 1\n    assert calc.ready\n")
    calc.commit()
    append(calc, "calc.py", "def half(x):\n    return x // 2\n")
    append(calc, "test_calc.py", "def test_half():\n    assert calc.ready and calc.half(4)\n")
    proof = prove(calc)
    assert ([(c.evidence, c.unchecked) for c in proof.changes], proof.fail_to_pass) == (
        [("executed", True)],
        [],
    )


def test_code_that_is_placed_like_settings_is_judged_if_the_tests_run_it(calc):
    rule = "def rule(x):\n    return x\n"
    test = "from docs import rules\ndef test_rule(): assert rules.rule(1)\n"
    calc.commit({"docs/rules.py": rule, "test_rules.py": test})
    calc.write({"docs/conf.py": "x = 1\n", "file-lock.py": "x = 1\n", "pnpm-lock.yaml": ""})
    (calc.root / "AGENTS.md").symlink_to("README.md")
    append(calc, "docs/rules.py", "def unused():\n    return 1\n")
    proof = prove(calc, budget=0)
    assert levels(proof) == {"unused": "untested", "file-lock.py": "untested"}
    assert proof.not_code == ["AGENTS.md", "docs/conf.py", "pnpm-lock.yaml"]


def test_an_import_of_another_thing_under_the_same_name_needs_a_pin(calc):
    source = "from math import floor as fit\n\n\ndef whole(x):\n    return fit(x)\n"
    test = "import fit\ndef test_whole(): assert fit.whole(2.0) == 2\n"
    calc.commit({"fit.py": source, "test_fit.py": test})
    edit(calc, "fit.py", "floor", "ceil")
    proof = prove(calc, require="pinned")
    assert [each.after for each in proof.changes[0].survivors] == ["from math import floor as fit"]
    assert not proof.proved


def test_a_call_that_goes_with_its_function_is_undone_with_it(calc):
    check = "def check(people):\n    assert people > 0\n\n\ndef total"
    checked = CALC.replace("def total", check)
    calc.commit(
        {"calc.py": checked.replace("    return amount", "    check(people)\n    return amount")}
    )
    proof = prove(calc.write({"calc.py": CALC}), require="pinned")
    (survivor,) = (each.diff for c in proof.changes for each in c.survivors)
    assert survivor == "+ check(people) (with 1 other hunk)"
    assert not proof.proved


def test_a_new_data_file_is_not_pinned_by_being_there(calc):
    test = "def test_words():\n    assert open('words.txt').read() is not None\n"
    calc.write({"words.txt": "one\n", "test_words.py": test})
    (change,) = prove(calc).changes
    assert (change.evidence, change.can_be_pinned) == ("loaded", False)


def test_a_typo_in_a_new_test_blames_that_test(calc):
    edit(calc, "calc.py", "amount // people", "amount // people if people else 0")
    append(calc, "calc.py", "def unused():\n    return 1\n")
    append(calc, "test_calc.py", "def test_nobody():\n    assert calc.share(6, 0) == zero\n")
    proof = prove(calc)
    assert [(each.path, each.line_start) for each in proof.culprits] == [("test_calc.py", 17)]
    assert levels(proof) == {"share": "executed", "unused": "untested"}


def test_a_new_test_that_trips_over_a_wrong_result_blames_the_code(calc):
    append(calc, "calc.py", "def shout(x):\n    x + '!'\n")
    append(calc, "test_calc.py", "def test_shout():\n    assert calc.shout('a').islower()\n")
    assert [each.path for each in prove(calc).culprits] == ["calc.py"]


def test_deleting_every_test_is_a_weakening_and_no_bad_input(calc):
    (calc.root / "test_calc.py").unlink()
    proof = prove(calc)
    assert (proof.exit_code, {each.path for each in proof.weakened}) == (1, {"test_calc.py"})
    assert "restore the weakened tests" in summary.next_step(proof)


def test_an_old_failure_that_the_change_edits_and_does_not_repair_is_listed(calc):
    calc.commit({"test_old.py": "def test_old():\n    assert 1 == 2\n"})
    edit(calc, "test_old.py", "    assert", "    assert 3 == 4\n    assert")
    assert ("test_old", "still_failing") in [(each.test, each.kind) for each in prove(calc).review]


def test_a_second_command_lends_no_failure_to_the_tests_of_the_first(calc):
    append(calc, "calc.py", "def half(x):\n    return x // 2\n")
    append(calc, "test_calc.py", "def test_again():\n    assert calc.total([1]) == 1\n")
    proof = prove(calc, verify=["python -m pytest", "grep -q half calc.py"], budget=0)
    assert (levels(proof), proof.fail_to_pass) == ({"half": "untested"}, [])


def test_a_second_command_pins_what_only_it_checks(calc):
    calc.commit({"hello.sh": "echo hi\n"})
    calc.write({"hello.sh": "echo hello\n"})
    edit(calc, "calc.py", "    name = name.strip()\n", "")
    script = "import calc; assert calc.tidy(' a') == ' a'"
    commands = ["python -m pytest", f'python -c "{script}"', '[ "$(sh hello.sh)" = hello ]']
    assert levels(prove(calc, verify=commands)) == {"tidy": "pinned", "hello.sh": "pinned"}


def test_a_merge_under_way_is_not_part_of_the_change(calc):
    calc.git("checkout", "-qb", "work")
    calc.commit({"ours.py": "x = 1\n"})
    calc.git("checkout", "-q", "main")
    calc.commit({"theirs.py": "x = 1\n"})
    calc.git("checkout", "-q", "--detach", "work")
    calc.git("merge", "-q", "--no-commit", "main")
    repo, tip = Repo.discover(calc.root), calc.git("rev-parse", "main")
    assert (find_base(repo, None), find_base(repo, "main")) == (tip, tip)


def pieces(project):
    repo = Repo.discover(project.root)
    change = ChangeSet(
        Contents(repo, repo.head), work_files(repo, repo.head, read_change(repo, repo.head))
    )
    return [(piece.symbol, piece.lines[0], piece.lines[-1]) for piece in change.pieces()]


def test_line_ends_that_git_converts_are_no_change(calc):
    calc.commit({".gitattributes": "* text=auto\n"})
    calc.git("config", "core.safecrlf", "true")
    (calc.root / "calc.py").write_bytes(CALC.replace("//", "/").replace("\n", "\r\n").encode())
    assert pieces(calc) == [("share", 18, 18)]


@pytest.mark.parametrize(
    ("path", "text", "expected"),
    [
        (
            "a.js",
            "export const a = (x) => x;\nexports.b = function () {};\n"
            "(() => {\n  function c() {}\n})();\n",
            [("a", 1, 1), ("exports.b", 2, 2), ("c", 3, 5)],
        ),
        (
            "a.py",
            "class A:\n    def a(self): ...\n\n    @property\n    def b(self): ...\n",
            [("a", 1, 2), ("b", 4, 5)],
        ),
        ("a.rs", "const A: u8 = 1;\n\n#[test]\nfn t() {}\n", [("", 1, 1)]),
        ("a.rs", "fn a() {}\nconst A: u8 = 1;\n#[test]\nfn t() {}\n", [("a", 1, 2)]),
    ],
)
def test_a_new_file_is_cut_into_its_functions(calc, path, text, expected):
    assert pieces(calc.write({path: text})) == expected


def test_a_command_that_fails_without_its_linter_pins_nothing(calc, tmp_path, monkeypatch):
    (linter := tmp_path / "linters/ruff").parent.mkdir()
    linter.write_text("#!/bin/sh\necho clean\n")
    linter.chmod(0o755)
    monkeypatch.setenv("PATH", f"{linter.parent}:{os.environ['PATH']}")
    edit(calc, "calc.py", "amount // people", "amount / people")
    command = "ruff check | grep -q clean && python -c 'import calc; calc.share(6, 3)'"
    (change,) = prove(calc, verify=command).changes
    assert (change.evidence, change.unchecked) == ("executed", True)


def test_a_run_that_is_stopped_before_any_test_starts_pins_nothing(calc):
    slow = "import time, calc\nif calc.LIMIT != 5:\n    time.sleep(600)\n"
    calc.commit({"conftest.py": slow, "calc.py": f"{CALC}LIMIT = 5\n"})
    edit(calc, "calc.py", "LIMIT = 5", "LIMIT = int('5')")
    (change,) = prove(calc, budget=12).changes
    assert (change.evidence, change.unchecked) == ("executed", True)


@pytest.mark.parametrize("new", ["name.lower() if name else missing()", "name.lower() or 'x'"])
def test_new_behaviour_that_no_test_misses_is_not_taken_for_a_refactoring(calc, new):
    edit(calc, "calc.py", "name.lower()", new)
    (change,) = prove(calc).changes
    assert (change.evidence, change.survivors[0].kind) == ("executed", "undo")


def test_tests_that_a_generator_no_longer_makes_are_weakened(calc):
    made = "import calc\nfor n in range(3):\n    globals()[f'test_{n}'] = lambda: None\n"
    calc.commit({"test_made.py": made})
    edit(calc, "test_made.py", "range(3)", "range(1)")
    (remark,) = prove(calc, budget=0).weakened
    assert (remark.path, remark.test, remark.kind) == ("test_made.py", "test_1", "deleted")
