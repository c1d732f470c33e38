import sys

import pytest

from helpers.recording import record, statuses_of, who_ran

LIBRARY = """\
import pathlib

def double(n):
    return n * 2

def prepare():
    return 1

def explode():
    raise ValueError("boom")

def elsewhere():
    return 3

def template():
    return pathlib.Path(__file__).with_name("page.txt").read_text()

def unused():
    return 4
"""
DOUBLE, PREPARE, EXPLODE, ELSEWHERE, UNUSED = 4, 7, 10, 13, 19
PYTEST = "python -m pytest -q"


def causes_of(run):
    return {test.name: test.cause for test in run.recording.tests if test.status == "failed"}


def loaders_of(run, path):
    return {test.name for test in run.recording.tests_in(run.recording.files[path].loaded_by)}


def test_pytest_gives_names_outcomes_causes_and_lines(project):
    tests = """\
import subprocess, sys, threading
import pytest
import lib

@pytest.fixture
def prepared():
    return lib.prepare()

@pytest.fixture
def broken():
    assert False

@pytest.mark.parametrize("n", [1, 2])
def test_double(n, prepared):
    assert lib.double(n) == 2

class TestMore:
    def test_raised(self): lib.explode()
    def test_missing(self): lib.triple(1)
    def test_parameter(self): lib.double(1, twice=True)
    def test_own_error(self): {}["key"]
    def test_set_up(self, broken): pass
    def test_skip(self): pytest.skip()
    @pytest.mark.xfail
    def test_xfail(self): assert False

def test_subtests(subtests):
    for n in (0, 1):
        with subtests.test(n=n):
            assert n

def test_thread():
    (thread := threading.Thread(target=lib.elsewhere)).start()
    thread.join()

def test_child():
    subprocess.run([sys.executable, "-c", "import lib; lib.elsewhere()"], check=True)

def test_template():
    assert lib.template()
"""
    documented = 'def f():\n    """\n    >>> f()\n    1\n    """\n    return 1\n'
    files = {"lib.py": LIBRARY, "test_it.py": tests, "doc é.py": documented, "page.txt": "x"}
    files |= {"pytest.ini": "[pytest]\n", "other.txt": "", "tools/never.py": "x = 1\n"}
    project.commit({f"sub dir/{name}": text for name, text in files.items()})
    measure = (*(f"sub dir/{name}" for name in files), "deleted.py")
    command = f"cd 'sub dir' && PYTHONPATH=. {PYTEST} --doctest-modules --ignore tools"

    run = record(project, command, measure=measure)

    t, lib, doctest = "sub dir/test_it.py::", "sub dir/lib.py", "sub dir/doc é.py::doc é.f"
    assert causes_of(run) == {
        f"{t}test_double[2]": "assertion",
        f"{t}TestMore::test_raised": "raised",
        f"{t}TestMore::test_missing": "missing name",
        f"{t}TestMore::test_parameter": "missing name",
        f"{t}TestMore::test_own_error": "test error",
        f"{t}TestMore::test_set_up": "test error",
        f"{t}test_subtests": "assertion",
    }
    assert list(run.recording.having("skipped")) == [
        f"{t}TestMore::test_skip",
        f"{t}TestMore::test_xfail",
    ]
    raised = run.recording.having("failed")[f"{t}TestMore::test_raised"]
    assert (raised.path, raised.message.split("\n")[0]) == (t[:-2], "ValueError: boom")
    doubles = {f"{t}test_double[1]", f"{t}test_double[2]"}
    assert who_ran(run, lib, DOUBLE) == who_ran(run, lib, PREPARE) == doubles
    assert who_ran(run, lib, ELSEWHERE) == {f"{t}test_thread", f"{t}test_child"}
    assert who_ran(run, lib, 1) == {"", f"{t}test_child"}
    assert who_ran(run, lib, UNUSED) == set()
    assert who_ran(run, t[:-2], 15) == doubles
    assert who_ran(run, "sub dir/doc é.py", 3) == who_ran(run, "sub dir/doc é.py", 6) == {doctest}
    assert run.recording.having("passed")[doctest].is_doctest
    assert loaders_of(run, "sub dir/page.txt") == {f"{t}test_template"}
    assert run.recording.files["sub dir/tools/never.py"].spans == []
    assert set(measure) - set(run.recording.files) == {
        "sub dir/pytest.ini",
        "sub dir/other.txt",
        "deleted.py",
    }
    assert (run.done.exit_code, run.recording.is_partial) == (1, False)


@pytest.mark.parametrize("runner", [f"{PYTEST} --cov --cov-fail-under 100", "python -m unittest"])
def test_tests_are_listed_and_selected(project, runner):
    tests = "import unittest\nclass T(unittest.TestCase):\n"
    tests += "    def test_a(self): pass\n    def test_b(self):\n        self.fail()\n"
    project.commit({"test_one.py": tests, "test_two.py": f"open('loaded', 'w').close()\n{tests}"})
    names = [f"test_{file}.py::T::test_{test}" for file in ("one", "two") for test in "ab"]

    listed = record(project, f"{runner} && echo next step", only=())
    chosen = record(project, f"{runner} && test ! -e loaded", only=(names[0], "a.js::b"))

    assert statuses_of(listed) == dict.fromkeys(names, "listed")
    assert listed.recording.is_partial
    assert "next step" in listed.done.output
    assert statuses_of(chosen) == {names[0]: "passed", names[1]: "listed"}
    assert chosen.done.exit_code == 0, chosen.done.output


def test_unittest_gives_names_outcomes_causes_and_lines(project):
    tests = """\
import unittest
import lib

class A(unittest.TestCase):
    def setUp(self): lib.prepare()
    def test_double(self): self.assertEqual(lib.double(1), 2)
    def test_raised(self): lib.explode()
    def test_subtests(self):
        for n in (0, 1):
            with self.subTest(n):
                self.assertTrue(n)
    @unittest.skip("")
    def test_skip(self): pass
    @unittest.expectedFailure
    def test_expected(self): self.fail()

class B(unittest.TestCase):
    @classmethod
    def setUpClass(cls): lib.elsewhere()
    @classmethod
    def tearDownClass(cls): lib.unused()
    def test_b(self): unittest.TestSuite([A("test_raised")]).run(unittest.TestResult())

class C(unittest.TestCase):
    @classmethod
    def setUpClass(cls): lib.absent()
    def test_c(self): pass
"""
    files = {"tests/test_it.py": tests, "tests/test_bad.py": "import absent\n", "lib.py": LIBRARY}
    project.commit({**files, "tests/__init__.py": ""})

    run = record(project, "python -m unittest discover", measure=("lib.py",))

    t = "tests/test_it.py::"
    assert causes_of(run) == {
        "tests/test_bad.py": "load error",
        f"{t}A::test_raised": "raised",
        f"{t}A::test_subtests": "assertion",
        f"{t}C::test_c": "missing name",
    }
    assert list(run.recording.having("passed")) == [f"{t}A::test_double", f"{t}B::test_b"]
    assert list(run.recording.having("skipped")) == [f"{t}A::test_expected", f"{t}A::test_skip"]
    assert who_ran(run, "lib.py", DOUBLE) == {f"{t}A::test_double"}
    assert f"{t}A::test_subtests" in who_ran(run, "lib.py", PREPARE)
    assert who_ran(run, "lib.py", ELSEWHERE) == {f"{t}B::test_b"}
    assert who_ran(run, "lib.py", UNUSED) == {""}
    assert "Ran 7 tests" in run.done.output


def test_load_errors_are_named_after_their_files(project):
    files = {"a/test_bad.py": "def (", "a/test_good.py": "def test(): pass\n"}
    project.commit({**files, "b/conftest.py": "import absent\n", "c.py": "import absent\n"})
    command = f"{PYTEST} -x a; {PYTEST} b; python -m unittest c; python -m unittest a.test_bad"

    run = record(project, command, on_failure="continue")

    assert causes_of(run) == dict.fromkeys(["a/test_bad.py", "b/conftest.py", "c.py"], "load error")
    assert statuses_of(run)["a/test_good.py::test"] == "passed"
    assert run.recording.having("failed")["b/conftest.py"].message.startswith("ModuleNotFoundError")


def test_another_files_load_error_does_not_stop_a_selection(project):
    tests = "import unittest\nclass T(unittest.TestCase):\n    def test(self): pass\n"
    project.commit({"test_bad.py": "import absent\n", "test_good.py": tests})
    name = "test_good.py::T::test"

    for runner in (f"{PYTEST} test_bad.py test_good.py", "python -m unittest test_bad test_good"):
        assert (
            statuses_of(record(project, runner, only=(name,), on_failure="stop"))[name] == "passed"
        )


def test_a_test_that_ends_the_process_is_unfinished(project):
    tests = "import os\ndef test_a(): pass\ndef test_b(): os.kill(os.getpid(), 9)\n"
    project.commit({"test_it.py": tests})

    run = record(project, PYTEST)

    assert statuses_of(run) == {"test_it.py::test_a": "passed", "test_it.py::test_b": "failed"}
    assert causes_of(run) == {"test_it.py::test_b": "unfinished"}


def test_a_runner_that_a_test_starts_is_left_alone(project):
    tests = """\
import subprocess, sys, pytest
def test_outer():
    assert subprocess.run([sys.executable, "-m", "pytest", "inner.py"]).returncode == 1
    assert pytest.main(["inner.py"]) == 1
"""
    inner = "import lib\ndef test_inner():\n    lib.explode()\n"
    project.commit({"test_it.py": tests, "inner.py": inner, "lib.py": LIBRARY})

    run = record(project, PYTEST, only=("test_it.py::test_outer",), measure=("lib.py",))

    assert statuses_of(run) == {"test_it.py::test_outer": "passed"}
    assert who_ran(run, "lib.py", EXPLODE) == {"test_it.py::test_outer"}


def test_a_script_gives_lines_and_keeps_its_own_sitecustomize(project):
    script = """\
import builtins, multiprocessing, os, sys
import lib
assert builtins.customized and not any("startup" in entry for entry in sys.path)
assert "coverage" not in sys.modules
with multiprocessing.get_context("fork").Pool(1) as pool:
    pool.map(lib.double, [1])
lib.prepare()
os._exit(0)
"""
    custom = "import builtins\nbuiltins.customized = True\n"
    project.commit({"run.py": script, "lib.py": LIBRARY, "site/sitecustomize.py": custom})

    run = record(project, "PYTHONPATH=site python run.py", measure=("lib.py", "run.py"))

    assert run.done.exit_code == 0, run.done.output
    assert who_ran(run, "lib.py", DOUBLE) == who_ran(run, "lib.py", PREPARE) == {""}
    assert who_ran(run, "run.py", 8) == {""}
    assert who_ran(run, "lib.py", UNUSED) == set()
    assert run.recording.tests == []


def test_a_process_that_only_reads_files_vouches_for_nothing(project):
    project.commit({"lib.py": LIBRARY, "page.txt": ""})
    command = "python -m py_compile lib.py && python -c 'open(\"page.txt\").read()'"

    run = record(project, command, measure=("lib.py", "page.txt"))

    assert (run.done.exit_code, run.recording.files) == (0, {})


def test_lines_are_unknown_under_another_trace_function(project):
    project.commit({"lib.py": LIBRARY})
    command = "python -c 'import sys; sys.settrace(lambda *_: None); import lib'"

    seen = record(project, command, measure=("lib.py",)).recording.files["lib.py"]

    assert seen.loaded_by
    assert (seen.spans is None) != hasattr(sys, "monitoring")


@pytest.mark.parametrize(
    ("command", "settings"),
    [
        (
            f"{PYTEST} --cov --cov-report= --cov-fail-under 50",
            "source = .\nomit = test_*\nbranch = 1",
        ),
        ("coverage run -m pytest -q", "omit = */site-packages/*, lib.py"),
        ("coverage run -m pytest -q", "timid = 1\nbranch = 1\ndynamic_context = test_function"),
    ],
)
def test_the_projects_own_coverage_is_unchanged(project, command, settings):
    tests = "import lib\ndef test_a():\n    lib.double(1)\n"
    tests += "def test_b():\n    lib.double(1)\n    lib.prepare()\n"
    tests += "def test_c():\n    import multiprocessing\n"
    tests += "    with multiprocessing.Pool(1) as pool:\n        pool.apply(lib.elsewhere)\n"
    project.commit({"lib.py": LIBRARY, "test_it.py": tests, ".coveragerc": f"[run]\n{settings}\n"})
    command += " >&2 && coverage report -m"
    plain = project.run("sh", "-c", command)

    run = record(project, command, measure=("lib.py", "test_it.py"))

    assert (run.done.exit_code, run.done.stdout) == (0, plain.stdout)
    assert b"Warning" not in run.done.stderr
    assert who_ran(run, "lib.py", DOUBLE) == {"test_it.py::test_a", "test_it.py::test_b"}
    assert (
        who_ran(run, "lib.py", PREPARE) == who_ran(run, "test_it.py", 6) == {"test_it.py::test_b"}
    )
    assert who_ran(run, "lib.py", ELSEWHERE) == {"test_it.py::test_c"}
