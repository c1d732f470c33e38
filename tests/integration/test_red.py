"""The gates `fails` and `coverage`, and repairs, with the real test runners of each language."""

import json
import os

import pytest

from helpers.projects import TOOLS, require
from helpers.runs import RunDriver, configure, define

FLOW = """
phases:
  - {id: red, attempts: 20, gates: [fails: "{{ commands.test }}"]}
  - {id: green, gates: [coverage: 100]}
"""
BIN = "node_modules/.bin"
NODE_RUNNERS = {
    "jest": (f"{BIN}/jest", ""),
    "vitest": (f"{BIN}/vitest run --globals", ""),
    "mocha": (f"{BIN}/mocha", ""),
    "node": ("node --test test/*.test.js", 'const { it } = require("node:test");\n'),
}


def start(project, command):
    return RunDriver(define(configure(project, test=command), FLOW))


def refuses(driver, path, form, mistakes):
    for body, said in mistakes.items():
        driver.do("red", {path: form % body})
        assert driver.at == ("running", "red"), (body, driver.now.notices)
        assert said in driver.now.refusals[0].message, driver.refusal


def finishes(driver, files):
    now = driver.do("green", files)
    assert now.status == "completed", driver.refusal
    assert now.notices[0].startswith("the repair of")
    assert driver.events("passed")[-1]["values"] == {"measured_coverage": 100}


@pytest.fixture
def node(project):
    packages = TOOLS / "node-runners/node_modules"
    require(str(packages / ".bin/jest"))
    (project.root / "node_modules").mkdir()
    for package in packages.iterdir():
        (project.root / "node_modules" / package.name).symlink_to(package)
    return project.write({".gitignore": "node_modules\n", "package.json": "{}"})


@pytest.mark.parametrize("runner", NODE_RUNNERS)
def test_node(node, runner):
    command, imports = NODE_RUNNERS[runner]
    form = imports + 'const assert = require("node:assert");\nconst calc = require("../calc.js");\n'
    form += 'describe("half", () => {\n' * (not imports) + 'it("works", () => {\n  %s;\n});\n'
    form += "});\n" * (not imports)
    node.write({"calc.js": "exports.half = (n) => {\n  return n >> 1;\n};\n"})
    driver, path = start(node, command), "test/new.test.js"
    mistakes = {
        "assert.equal(calk.half(3), 1.5)": "has a typo",
        "assert.equal(calc.half(3), 1.5": "has a syntax error",
        "assert.eqal(calc.half(3), 1.5)": "has a mistake of its own",
    }
    refuses(driver, path, form, mistakes)
    now = driver.do("red", {path: form % "assert.equal(calc.hlaf(3), 1.5)"})
    assert "works needs what the code lacks: TypeError: calc.hlaf is not" in now.notices[0]
    fixed = {"calc.js": "exports.half = (n) => {\n  return n / 2;\n};\n"}
    finishes(driver, fixed | {path: form % "assert.equal(calc.half(3), 1.5)"})


def test_a_missing_module_is_red_in_typescript(node):
    scripts = {"type": "module", "scripts": {"test": "vitest run"}}
    node.write({"package.json": json.dumps(scripts), "calc.ts": "export const one = 1;\n"})
    form = 'import { it, expect } from "vitest";\nimport { two } from "%s";\n'
    form += 'it("doubles", () => { expect(two(2)).toBe(4); });\n'
    driver = start(node, "npm test")
    assert "needs what the code lacks" in driver.do("red", {"a.test.ts": form % "./new"}).notices[0]


def test_go(project, monkeypatch):
    monkeypatch.setenv("PATH", f"{TOOLS}/go/bin:{os.environ['PATH']}")
    monkeypatch.setenv("GOTOOLCHAIN", "local")
    monkeypatch.setenv("GOCACHE", str(TOOLS / "go-cache"))
    require("go")
    code = "package calc\n\nfunc Half(n int) float64 {\n\treturn %s\n}\n"
    project.write({"go.mod": "module calc\n\ngo 1.22\n", "calc.go": code % "float64(n / 2)"})
    form = 'package calc\n\nimport "testing"\n\nfunc TestHalf(t *testing.T) {\n'
    form += '\tif %s != 1.5 {\n\t\tt.Error("wrong")\n\t}\n}\n'
    driver, path = start(project, "go test ./..."), "calc_test.go"
    mistakes = {
        "unused := 1; Half(3)": "calc_test.go has a mistake of its own: ./calc_test.go:6:5",
        "got := Half(3); got+gto": "has a typo",
        "math.Abs(Half(3))": "lacks an import",
        "Half(3": "has a syntax error",
    }
    refuses(driver, path, form, mistakes)
    now = driver.do("red", {path: form % "Hlaf(3)"})
    assert "TestHalf needs what the code lacks" in now.notices[0]
    finishes(driver, {"calc.go": code % "float64(n) / 2", path: form % "Half(3)"})


def test_cargo(project, monkeypatch):
    monkeypatch.setenv("PATH", f"{os.environ['PATH']}:{TOOLS}/llvm/bin")
    require("cargo")
    require("llvm-cov")
    manifest = '[package]\nname = "calc"\nversion = "0.1.0"\nedition = "2021"\n'
    code = "pub fn half(n: i32) -> f64 {\n    (n / 2) as f64\n}\n"
    project.write({"Cargo.toml": f"{manifest}[lib]\ndoctest = false\n", "src/lib.rs": code})
    project.write({".gitignore": "target\nCargo.lock\n"})
    form = f"{code}#[cfg(test)]\nmod tests {{\n    use super::*;\n    #[test]\n"
    form += "    fn halves() {\n        let got = %s;\n        assert_eq!(got, 1.5);\n    }\n}\n"
    driver, path = start(project, "cargo test"), "src/lib.rs"
    refuses(driver, path, form, {"half(3) + gto": "has a typo", "half(3": "has a syntax error"})
    now = driver.do("red", {path: form % "hlaf(3)"})
    assert "tests::halves needs what the code lacks" in now.notices[0]
    finishes(driver, {path: (form % "half(3)").replace("(n / 2) as f64", "n as f64 / 2.0")})
