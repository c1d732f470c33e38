"""`wfm prove` on real bug-fix commits, and on three variants of each that prove nothing.

WFM_BENCH_MIRRORS may name a folder with a clone of each project, as OWNER/NAME.
WFM_BENCH_COMMITS names a TOML file with a table for each:

    [[held_out]]            # Any name makes a set. `timed` is for prove_cost.
    url = "https://example.com/OWNER/NAME"
    head = "COMMIT"
    count = 4
    install = "COMMAND"     # Optional. It runs once, at `head`.
    verify = "COMMAND"      # Optional. Otherwise wfm detects the tests.
    true_alarms = ["COMMIT"]

The sets behind docs/benchmarks.md, with each project's count and head:

    tuning    sqlparse 4 60cdc64, picomatch 4 4f41a8e, ufo 4 11308c0, pflag 4 5fdac2d,
              json-rust 4 0775592
    held out  boltons 4 967864f, cachetools 4 28d4506, fast-uri 4 c6a74bf,
              shopspring/decimal 4 9620fb7, rustc-demangle 2 ca5202e, xml-rs 1 e2b391a,
              pico-args 1 ee9e334
"""

import itertools
import json
import os
import re
import sys
import tomllib
from collections import Counter
from pathlib import Path

from bench.measuring import against
from bench.projects import cloned
from bench.stripping import without_assertions

from wfm.checks.detect import detect_test_command

from helpers.projects import ORIGINAL_ENV, TOOLS

_FIX = re.compile(r"(?i)\bfix(?:es|ed|ing)?\b")
_NO_BUG = re.compile(
    r"(?i)typo|spell|lint|clippy|msrv|warning|refactor|flaky|\b(?:docs?|ci|tests?|types?|build)\b"
)
_SOURCE = re.compile(r"\.(?:py|[cm]?[jt]s|go|rs)$")
_TEST = re.compile(r"(?:^|/)(?:tests?|testdata)/|(?:^|/)test_|[._/](?:tests?|spec)\.\w+$")
_INLINE_TESTS = re.compile(rb"(?m)^#\[cfg\(test\)]\s*mod \w+ \{|^#\[test]|\Z")


class Commit:
    """Each file that a commit changes, before and after, cut into its source and its tests."""

    def __init__(self, project, id):
        self.project, self.id = project, id
        paths = project.git("diff", "--name-only", "--no-renames", f"{id}~", id).splitlines()
        self.old, self.new = ({p: self._parts(at, p) for p in paths} for at in (f"{id}~", id))

    def _parts(self, revision, path):
        data = self.project.run("git", "show", f"{revision}:{path}").stdout
        if _TEST.search(path):
            return b"", data
        cut = _INLINE_TESTS.search(data).start() if path.endswith(".rs") else len(data)
        return data[:cut], data[cut:]

    def changes_source_and_adds_tests(self):
        files = [(path, self.old[path], self.new[path]) for path in self.new]
        return any(_SOURCE.search(path) and old[0] != new[0] for path, old, new in files) and any(
            Counter(new[1].split()) - Counter(old[1].split()) for _, old, new in files
        )

    def variants(self):
        """The files in which each differs from the commit. An empty one is deleted."""
        old, new = self.old, self.new
        tests = {path: parts for path, parts in new.items() if parts[1] and _SOURCE.search(path)}
        if not tests:  # The new cases are data, for tests that were there.
            paths = self.project.git("ls-tree", "-r", "--name-only", self.id).splitlines()
            tests = {p: self._parts(self.id, p) for p in paths if _SOURCE.search(p)}
        return {
            "the fix removed": {path: old[path][0] + new[path][1] for path in new},
            "the new tests removed": {path: new[path][0] + old[path][1] for path in new},
            "the assertions stripped": {
                path: source + without_assertions(path, test)
                for path, (source, test) in tests.items()
                if test
            },
        }

    def check_out(self, files=None):
        self.project.git("clean", "-fdq")
        self.project.git("checkout", "-qf", "--detach", self.id)
        self.project.write(files or {})
        for path in (path for path, data in (files or {}).items() if not data):
            (self.project.root / path).unlink()


def use_toolchains():
    """The benchmarks run with an empty HOME, where rustup would find nothing."""
    os.environ["RUSTUP_HOME"] = ORIGINAL_ENV.get("RUSTUP_HOME", f"{ORIGINAL_ENV['HOME']}/.rustup")
    folders = (os.environ["PATH"], TOOLS / "go/bin", TOOLS / "llvm/bin")
    os.environ["PATH"] = os.pathsep.join(map(str, folders))


def installed(entry, directory):
    """A clone at `head`. All of its commits share that one installation."""
    project = cloned(entry["url"], entry["head"], directory)
    project.write({".git/info/exclude": ".venv\nnode_modules\n*.egg-info\ntarget\nCargo.lock\n"})
    project.run("sh", "-c", entry.get("install", ""), env=ORIGINAL_ENV, check=True)
    return project


def run_tests(project, entry):
    """Without wfm."""
    files = project.git("ls-files").splitlines()
    command = entry.get("verify") or detect_test_command(project.root, files)
    own = {"PATH": f"{project.root}/.venv/bin:{os.environ['PATH']}", "PYTHONDONTWRITEBYTECODE": "1"}
    return project.run("sh", "-c", command, env=os.environ | own)


def candidates(project, entry):
    """From the newest, those that are said to fix a bug, and that change source and tests."""
    for line in project.git(
        "log", "--min-parents=1", "--no-merges", "--format=%h %s", entry["head"]
    ).splitlines():
        id, _, subject = line.partition(" ")
        is_fix = _FIX.search(subject) and not _NO_BUG.search(subject)
        if is_fix and (commit := Commit(project, id)).changes_source_and_adds_tests():
            yield commit


def chosen(project, entry):
    def passes(commit):
        commit.check_out()
        return run_tests(project, entry).returncode == 0

    return itertools.islice(filter(passes, candidates(project, entry)), entry["count"])


def prove(commit, entry, files=None):
    """Mutants bear neither on the exit code nor on the fail-to-pass tests, so none are tried."""
    commit.check_out(files)
    options = ("--verify", entry["verify"]) if "verify" in entry else ()
    options += ("--base", f"{commit.id}~", "--budget", "0", "--json")
    done = commit.project.run(sys.executable, "-m", "wfm", "prove", *options)
    assert done.returncode in (0, 1, 2), done.stderr.decode()
    return {"exit_code": done.returncode} | json.loads(done.stdout)


def alarms(proof):
    if error := proof.get("error"):
        yield f"error: {error['message']}"
    for change in proof.get("changes", ()):
        if change["evidence"] == "untested":
            yield "untested: {path} {untested_lines}".format(**change)
    for remark in proof.get("weakened", ()):
        yield "{kind}: {path} {test}: {detail}".format(**remark)


def listed_projects():
    if not (listed := ORIGINAL_ENV.get("WFM_BENCH_COMMITS")):
        print("not measured: this needs a list of projects in WFM_BENCH_COMMITS")
        return {}
    return tomllib.loads(Path(listed).read_text())


def fix_commits(directory):
    use_toolchains()
    for group, entries in listed_projects().items():
        if group == "timed":
            continue
        good, total, shown, green = 0, 0, Counter(), Counter()
        for entry in entries:
            for commit in chosen(installed(entry, directory), entry):
                proof, total = prove(commit, entry), total + 1
                failing = len(proof.get("fail_to_pass", ()))
                is_read = commit.id in entry.get("true_alarms", ())
                good += failing > 0 and (proof["exit_code"] == 0 or is_read)
                print(f"{commit.project.root.name} {commit.id}: {failing} fail-to-pass")
                for alarm in alarms(proof):
                    print(f"  {alarm}")
                for name, files in commit.variants().items():
                    proof = prove(commit, entry, files)
                    shown[name] += bool(proof.get("fail_to_pass"))
                    green[name] += bool(proof.get("green"))
                    if proof.get("fail_to_pass"):
                        print(f"  with {name}, it still shows {proof['fail_to_pass'][0]}")
        target = against(100 * good / total, at_least=95)
        print(f"{group}: {good} of {total} show a fail-to-pass test and no false alarm, {target}")
        for name, number in shown.items():
            verdict = "MISSED" if number else "met"
            print(f"  with {name}: {number} show one, target 0: {verdict}; {green[name]} are green")
