import os
import shlex
import sys
from pathlib import Path

import pytest

from helpers.projects import TOOLS, require
from helpers.recording import record, statuses_of, who_ran

LIBRARY = "def one():\n    return 1\n\ndef two():\n    return 2\n"
ONE, TWO = 2, 5


def test_xdist_workers_report_and_a_crash_is_unfinished(project, monkeypatch):
    monkeypatch.setenv("PYTEST_PLUGINS", "pytest_cov.plugin,xdist.plugin")
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    tests = """\
import os, pytest, lib
@pytest.mark.xdist_group("group")
def test_one(): lib.one()
def test_two(): lib.two()
def test_crash(): os._exit(1)
"""
    project.commit({"lib.py": LIBRARY, "test_it.py": tests})
    command = "python -m pytest -n 2 --cov=. --cov-fail-under=100 --dist"
    one, two, crash = (f"test_it.py::test_{name}" for name in ("one", "two", "crash"))

    run = record(project, f"{command} load", measure=("lib.py",))
    many = record(project, f"{command} loadgroup", only=(one, *map(str, range(100))))
    few = record(project, f"{command} loadgroup", only=(one,))

    assert statuses_of(run) == {one: "passed", two: "passed", crash: "failed"}
    assert run.recording.having("failed")[crash].cause == "unfinished"
    assert (who_ran(run, "lib.py", ONE), who_ran(run, "lib.py", TWO)) == ({one}, {two})
    assert statuses_of(many) == statuses_of(few) == {one: "passed", two: "listed", crash: "listed"}
    assert many.done.exit_code == few.done.exit_code == 0
    assert ("2 workers" in many.done.output, "2 workers" in few.done.output) == (True, False)


@pytest.mark.parametrize("version", ["oldest", "newest"])
def test_a_python_with_no_packages_gives_lines_for_each_test(project, version):
    require(python := str(TOOLS / f"python-{version}/bin/python"))
    tests = """\
import doctest, multiprocessing, threading, unittest
import lib

class T(unittest.TestCase):
    def test_a(self):
        lib.one()
    def test_b(self):
        (thread := threading.Thread(target=lib.one)).start()
        thread.join()
    def test_c(self):
        with multiprocessing.get_context("spawn").Pool(1) as pool:
            pool.apply(lib.two)

def load_tests(loader, tests, pattern):
    tests.addTest(doctest.DocFileSuite("guide.txt"))
    return tests

if __name__ == "__main__":
    unittest.main()
"""
    files = {"lib.py": "\ufeff" + LIBRARY.replace("\n", "\r\n"), "guide.txt": ">>> 1\n1\n"}
    project.commit({**files, "check.py": tests, "Makefile": f"test:\n\t{python} check.py\n"})

    run = record(project, "make test", measure=tuple(files))

    names = [*(f"check.py::T::test_{n}" for n in "abc"), "guide.txt::guide.txt"]
    assert statuses_of(run) == dict.fromkeys(names, "passed")
    assert who_ran(run, "lib.py", ONE) == set(names[:2])
    assert who_ran(run, "lib.py", TWO) == {names[2]}
    assert names[3] in {
        t.name for t in run.recording.tests_in(run.recording.files["guide.txt"].loaded_by)
    }


def test_uv_run_and_an_installed_copy(project):
    require(uv := str(TOOLS / "installers/bin/uv"))
    manifest = '[project]\nname = "it"\nversion = "1"\n'
    project.commit({"src/lib.py": LIBRARY, "pyproject.toml": manifest, ".gitignore": ".venv\n"})
    assert project.run(uv, "venv", "--offline").returncode == 0
    python = f"{shlex.quote(uv)} run --offline python -I"
    install = "import shutil, site; shutil.copy('src/lib.py', site.getsitepackages()[0])"
    command = f'{python} -c "{install}" && {python} -c "import lib; lib.one()"'

    run = record(project, command, measure=("src/lib.py",))

    assert run.done.exit_code == 0, run.done.output
    assert (who_ran(run, "src/lib.py", ONE), who_ran(run, "src/lib.py", TWO)) == ({""}, set())
