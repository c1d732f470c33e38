"""`wfm prove` with the real test runners of each language, and on a cluster."""

import os
from contextlib import ExitStack

import wfm

from helpers.dask_cluster import Dask
from helpers.projects import TOOLS, require

LEVELS = {"double": "pinned", "tax": "executed", "unused": "untested"}


def check(project, test, **options):
    """The change adds a function with a good test, one with a loose test, and one with none."""
    proof = wfm.prove(cwd=project.root, budget=200, **options)
    assert {change.symbol: change.evidence for change in proof.changes} == LEVELS
    double, tax, _ = proof.changes
    assert (double.tests, double.survivors) == ([test], [])
    assert any("x + 7" in survivor.after for survivor in tax.survivors)
    assert (proof.green, proof.proved, proof.weakened) == (True, False, [])


def test_jest(project):
    packages = TOOLS / "node-runners/node_modules"
    require(str(packages / ".bin/jest"))
    (project.root / "node_modules").mkdir()
    for package in packages.iterdir():
        (project.root / "node_modules" / package.name).symlink_to(package)
    project.commit({".gitignore": "node_modules\n", "package.json": '{"scripts":{"test":"jest"}}'})
    source = """\
const double = (x) => x * 2;
const tax = (x) => x - 7;
const unused = (x) => {
  return x + 1;
};
module.exports = { double, tax, unused };
"""
    tests = """\
const { double, tax } = require("./calc.js");
it("doubles", () => expect(double(4)).toBe(8));
it("taxes", () => expect(tax(9)).toBeGreaterThan(0));
"""
    check(project.write({"calc.js": source, "calc.test.js": tests}), "calc.test.js::doubles")


def test_go(project, monkeypatch):
    monkeypatch.setenv("PATH", f"{TOOLS}/go/bin:{os.environ['PATH']}")
    monkeypatch.setenv("GOTOOLCHAIN", "local")
    monkeypatch.setenv("GOCACHE", str(TOOLS / "go-cache"))
    require("go")
    project.commit({"go.mod": "module calc\n\ngo 1.22\n", "calc.go": "package calc\n"})
    source = """\
package calc

func double(x int) int { return x * 2 }
func tax(x int) int    { return x - 7 }
func unused(x int) int { return x + 1 }
"""
    tests = """\
package calc

import "testing"

func TestDouble(t *testing.T) { if double(4) != 8 { t.Fail() } }
func TestTax(t *testing.T)    { if tax(9) < 0 { t.Fail() } }
"""
    check(project.write({"calc.go": source, "calc_test.go": tests}), ".::TestDouble")


def test_cargo(project, monkeypatch):
    monkeypatch.setenv("PATH", f"{os.environ['PATH']}:{TOOLS}/llvm/bin")
    require("cargo")
    require("llvm-cov")
    manifest = '[package]\nname = "calc"\nversion = "0.1.0"\nedition = "2021"\n'
    project.commit({"Cargo.toml": f"{manifest}[lib]\ndoctest = false\n", "src/lib.rs": ""})
    source = """\
pub fn double(x: i32) -> i32 { x * 2 }
pub fn tax(x: i32) -> i32 { x - 7 }
pub fn unused(x: i32) -> i32 { x + 1 }

#[test]
fn doubles() { assert_eq!(double(4), 8); }
#[test]
fn taxes() {
    if tax(9) < 0 {
        panic!("negative");
    }
}
"""
    check(project.write({"src/lib.rs": source}), "src/lib.rs::doubles")


def test_cluster(project, tmp_path):
    functions = {"double": "x * 2", "tax": "x - 7", "unused": "x + 1"}
    source = "".join(f"def {name}(x):\n    return {value}\n" for name, value in functions.items())
    tests = """\
import unittest, calc

class Calc(unittest.TestCase):
    def test_double(self):
        self.assertEqual(calc.double(4), 8)

    def test_tax(self):
        self.assertGreater(calc.tax(9), 0)
"""
    project.commit({"calc.py": ""})
    project.write({"calc.py": source, "test_calc.py": tests})
    (folder := tmp_path / "dask").mkdir()
    with ExitStack() as stack:
        (dask := Dask(folder, stack)).add_workers("a", "b")
        options = {"verify": "python -m unittest", "cluster": dask.address}
        check(project, "test_calc.py::Calc::test_double", **options)


def test_cargo_pins_a_function_that_shares_its_hunk_with_its_test(project):
    require("cargo")
    manifest = '[package]\nname = "calc"\nversion = "0.1.0"\nedition = "2021"\n'
    project.commit({"Cargo.toml": f"{manifest}[lib]\ndoctest = false\n", "src/lib.rs": "\n"})
    source = "\npub fn double(x: i32) -> i32 {\n    x * 2\n}\n\n"
    project.write(
        {"src/lib.rs": f"{source}#[test]\nfn doubles() {{ assert_eq!(double(4), 8); }}\n"}
    )
    assert [change.evidence for change in wfm.prove(cwd=project.root).changes] == ["pinned"]
