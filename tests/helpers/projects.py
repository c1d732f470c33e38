"""Real repositories, and findings for them."""

import json
import os
import re
import shutil
import subprocess
import sys
import tarfile
import time
from pathlib import Path

import pytest

import wfm

from helpers import fork_server

ORIGINAL_ENV = dict(os.environ)
CHECKOUT = Path(__file__).parents[2]
TOOLS = CHECKOUT / ".tools"
PINNED_ENV = ORIGINAL_ENV | dict.fromkeys(
    ("PIP_CONSTRAINT", "PIP_BUILD_CONSTRAINT", "UV_CONSTRAINT", "UV_BUILD_CONSTRAINT"),
    str(CHECKOUT / "constraints.txt"),
)

RUFF_ALL = "ruff check --isolated --no-cache --select ALL --output-format json"
SEMVER_SCAN, SEMVER_TESTS = f"{RUFF_ALL} src", "python -m pytest -o addopts= tests"

# A quick check for the files of `Project.with_values`. It sees any corrupted file, and fails
# on the word BAD, or on LEFT and RIGHT together.
VERIFY = "sh check.sh"
VERIFY_SCRIPT = """\
grep -rl corrupted src && exit 1
grep -rn BAD src && exit 1
grep -rq LEFT src && grep -rq RIGHT src && echo LEFT meets RIGHT && exit 1
exit 0
"""


class Project:
    def __init__(self, root):
        self.root = root

    @classmethod
    def create(cls, root):
        root.mkdir(parents=True, exist_ok=True)
        project = cls(root)
        project.git("init", "-q")
        return project

    def run(self, *argv, cwd=".", **options):
        return subprocess.run(argv, cwd=self.root / cwd, capture_output=True, **options)

    def git(self, *args):
        done = self.run("git", *args)
        assert done.returncode == 0, done.stderr
        return done.stdout.decode().strip()

    def write(self, files):
        for name, content in files.items():
            path = self.root / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return self

    def commit(self, files=None):
        self.write(files or {})
        self.git("add", "-A")
        options = ("--no-verify", "--allow-empty", "-m", "work")
        summary = self.git("-c", "core.abbrev=no", "commit", *options)
        return re.search(r" ([0-9a-f]{40,})\] ", summary)[1]

    def clone(self):
        self.git("clone", "-q", ".", "../clone")
        return Project(self.root.with_name("clone"))

    def with_values(self, count=4, files=1):
        """`src/m0.py` and so on, with lines such as `v3 = 3` for `change` to aim at."""
        sources = {
            f"src/m{file}.py": "".join(f"v{n} = {n}\n" for n in range(file, count, files))
            for file in range(files)
        }
        self.commit({"check.sh": VERIFY_SCRIPT, **sources})
        return self

    def hook(self, name, script):
        self.write({f".git/hooks/{name}": f"#!/bin/sh\n{script}\n"})
        (self.root / ".git/hooks" / name).chmod(0o755)

    def show(self, revision, path):
        return self.run("git", "show", f"{revision}:{path}", check=True).stdout

    def branches(self):
        return self.git("branch", "--format=%(refname:short)").split()

    def report(self, document, name="report.json"):
        """Write a report beside the repository."""
        path = self.root.parent / name
        path.write_bytes(document if isinstance(document, bytes) else json.dumps(document).encode())
        return path

    def implement(self, *documents, **options):
        reports = [
            document if isinstance(document, Path) else self.report(document, f"report{n}.json")
            for n, document in enumerate(documents)
        ]
        defaults = {"cwd": self.root, "yes": "reviewer" not in options}
        if not options.keys() & {"verify", "no_verify"}:
            defaults["verify"] = VERIFY
        return wfm.implement(*reports, **defaults | options)

    def apply(self, *documents, **options):
        """Land without checks, for tests of what is written rather than of the gate."""
        return self.implement(*documents, no_verify=True, **options)

    def wfm(self, *args, input=b"", cwd="."):
        done = fork_server.run([*map(str, args)], cwd=self.root / cwd, input=input)
        done.stdout, done.stderr = done.stdout.decode(), done.stderr.decode()
        return done

    def wfm_unprivileged(self, *args, input=""):
        """File permissions bind it even where the tests run as root."""
        drop = ("setpriv", "--bounding-set=-all", "--inh-caps=-all") if os.geteuid() == 0 else ()
        argv = [*drop, sys.executable, "-m", "wfm", *map(str, args)]
        return self.run(*argv, input=input, text=True)

    def snapshot(self):
        """Every byte and mode of the checkout, with the index, HEAD and the stash."""
        own = ("index", "HEAD", "refs/stash", "config")
        files = [p for p in self.root.rglob("*") if ".git" not in p.relative_to(self.root).parts]
        files += [self.root / ".git" / name for name in own]
        return {path: (path.read_bytes(), path.stat().st_mode) for path in files if path.is_file()}


def change(n, to="ok", *, files=1, **fields):
    """A finding that rewrites line `v<n> = <n>` of `Project.with_values`."""
    return {
        "id": f"F{n}",
        "file_path": f"src/m{n % files}.py",
        "line_start": n // files + 1,
        "title": f"Change v{n}",
        "category": "Refactor",
        "confidence": "HIGH",
        "current_code": f"v{n} = {n}",
        "suggested_fix": f'v{n} = "{to}"',
        **fields,
    }


def sarif(*results, tool="tool", **run):
    return {
        "version": "2.1.0",
        "runs": [{"tool": {"driver": {"name": tool}}, "results": results, **run}],
    }


def sarif_result(uri, region, text, rule="rule", **more):
    replacement = {"deletedRegion": region, "insertedContent": {"text": text}}
    location = {"artifactLocation": {"uri": uri}, "region": {"startLine": region.get("startLine")}}
    return {
        "ruleId": rule,
        "message": {"text": f"Breaks {rule}"},
        "locations": [{"physicalLocation": location}],
        "fixes": [
            {"artifactChanges": [{"artifactLocation": {"uri": uri}, "replacements": [replacement]}]}
        ],
        **more,
    }


def columns(line, start, end):
    return {"startLine": line, "startColumn": start, "endColumn": end}


def statuses(report):
    return {finding.id: finding.status for finding in report.findings}


def by_id(report, id):
    return next(finding for finding in report.findings if finding.id == id)


def tick():
    """Let the file system's coarse clock move on, where a test is about what came first."""
    time.sleep(0.03)


def wait_until(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)


def is_running(pid):
    state = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True).stdout
    return bool(state.strip()) and not state.strip().startswith(b"Z")


def require(program):
    if shutil.which(program) is None:
        (pytest.fail if ORIGINAL_ENV.get("WFM_REQUIRE_TOOLS") else pytest.skip)(f"needs {program}")


def online(*argv, env=PINNED_ENV):
    """Run a step that reaches the package index, with this machine's settings for it."""
    subprocess.run(list(map(str, argv)), env=env, check=True, capture_output=True)


def published_project(name, version, directory):
    """A project's source release from PyPI, committed."""
    download = ("download", "--no-deps", "--no-binary", name, "--dest", directory)
    online(sys.executable, "-m", "pip", *download, f"{name}=={version}", env=ORIGINAL_ENV)
    with tarfile.open(directory / f"{name}-{version}.tar.gz") as archive:
        archive.extractall(directory, filter="data")
    project = Project.create(directory / f"{name}-{version}")
    project.commit()
    return project
