"""Kills each writing command, fills its disk and makes it read-only. This is `make faults`.

The disk is a real tmpfs in a mount namespace of its own. Where the system allows none, only the
kills are tried, and the counts say so.
"""

import argparse
import collections
import contextlib
import functools
import gc
import importlib
import json
import os
import pkgutil
import random
import re
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

from faults import injection
from faults.jobs import JOBS, set_up_project, succeed
from learning.sample_runs import play

import wfm
from wfm import files
from wfm.cli.output import say
from wfm.engine import transaction
from wfm.errors import WfmError
from wfm.git.repo import Repo
from wfm.learning.patterns import patterns
from wfm.memory import save, verify
from wfm.memory.bank import Bank
from wfm.runs import locations

from helpers.projects import Project

UNSHARE = ("unshare", "--map-root-user", "--mount")
_PARTIAL = re.compile(r"\.wfm-partial.*|\..+\.[0-9a-f]{8}|wfm-save")
_WRITES = re.compile(r"^os\.(mkdir|rename|chmod|remove)|'(add|commit)'")
_CLEARS_JOURNAL = re.compile(r"^os\.remove.*/(unanswered|started|led)'")
_RANDOM = re.compile(r"(?<![0-9a-z])[0-9a-f]{8}(?![0-9a-z])|\d{4}(-\d\d)+")
_DECISIONS = re.compile(
    rb'(?:(?<=\d,)|(?<="kind":))"(?:approved|jumped|modified|skipped)"|"task", "status": "\w+"'
)
_MINE = ("mine/modified", "mine/staged", "mine/untracked")


class Baseline(NamedTuple):
    """The result of a command with no fault injected."""

    code: int
    steps: list[str]
    outcome: collections.Counter

    def is_matched_by(self, result):
        """Whether it took its last step, or removed the last note of what is unfinished."""
        own, other = (
            len([*filter(_CLEARS_JOURNAL.search, s)]) for s in (self.steps, result.steps[:-1])
        )
        return result.code == self.code or len(result.steps) >= len(self.steps) or 0 < own == other


class Sandbox:
    """A disk with a home, a temporary folder and a project, which can be put back as it was."""

    def __init__(self, folder):
        self.folder, self.disk = folder, folder / "disk"
        for name in ("home", "tmp"):
            (self.disk / name).mkdir(parents=True)
        (self.disk / "home/.gitconfig").write_text(
            "[user]\nname = Test\nemail = test@example.invalid\n[init]\ndefaultBranch = main\n"
        )
        path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        os.environ.clear()
        os.environ.update(PATH=path, LANG="C.UTF-8", GIT_CONFIG_NOSYSTEM="1")
        os.environ.update(HOME=f"{self.disk}/home", TMPDIR=f"{self.disk}/tmp")
        tempfile.tempdir = None
        self.project = set_up_project(Project.create(self.disk / "project"))
        self.keep("bare")
        succeed(self.project, "init")
        self.project.commit()
        self.keep("bank")
        # What is built at its first use is then built once, and not in every fork.
        play(self.project, refusals=1)
        patterns(cwd=self.project.root)

    def keep(self, name):
        shutil.rmtree(self.folder / name, ignore_errors=True)
        subprocess.run(["cp", "-a", self.disk, self.folder / name], check=True)

    def restore(self, name):
        for child in self.disk.iterdir():
            shutil.rmtree(child) if child.is_dir() else child.unlink()
        subprocess.run(["cp", "-a", f"{self.folder / name}/.", self.disk], check=True)

    def prepare(self, job):
        self.restore("bank" if job.has_bank else "bare")
        id = job.prepare(self.project)
        self.project.write(dict.fromkeys(_MINE, "mine")).git("add", "mine/staged")
        self.keep("ready")
        return [id if word == "ID" else word for word in job.arguments]

    def users_work(self):
        status = self.project.git("status", "--porcelain", "--", "mine", "src")
        contents = [(self.project.root / name).read_text() for name in _MINE]
        contents.append(self.project.git("diff", "--", "src"))
        return status, contents, self.project.git("ls-files", "--stage", "mine", "src")

    def fill(self, pid, release):
        with contextlib.suppress(OSError), (self.disk / "ballast").open("wb", 0) as ballast:
            while ballast.write(bytes(1 << 20)):
                pass
        release()

    def mount(self, options):
        subprocess.run(["mount", "-t", "tmpfs", "-o", options, "tmpfs", self.disk], check=True)

    def survivors(self):
        """The processes that still use the disk after five seconds."""
        for _ in range(250):
            found = []
            for link in Path("/proc").glob("[0-9]*/cwd"):
                with contextlib.suppress(OSError):
                    found += [link.parent.name] * link.readlink().is_relative_to(self.disk)
            if not found:
                break
            time.sleep(0.02)
        return found

    def texts(self):
        found = (
            file for name in (".cline", "specs") for file in self.project.root.glob(f"{name}/**/*")
        )
        return {file: file.read_bytes() for file in found if file.is_file() and file.name[0] != "."}

    def damage(self, before):
        fsck = self.project.run("git", "fsck", "--no-dangling")
        if fsck.returncode:
            yield f"git fsck: {fsck.stderr}"
        for file, data in self.texts().items():
            if data != before.get(file) and not _is_whole(file, data):
                yield f"half-written: {file}"

    def leftovers(self):
        yield from (f"left: {file}" for file in (self.disk / "tmp").iterdir())
        found = self.project.root.rglob("*")
        yield from (f"left: {file}" for file in found if _PARTIAL.fullmatch(file.name))
        yield from (f"left: {file}" for file in self.project.root.glob(".git/**/*.lock"))
        if (listed := self.project.git("worktree", "list")).count("\n"):
            yield f"a work tree is left: {listed}"
        headless = locations.headless_runs(Repo.discover(self.project.root))
        yield from (
            f"a work tree is left: {location.root}"
            for location in headless
            if location.is_work_tree
        )

    def outcome(self):
        """The visible state of the project, without the random parts of names."""
        root = self.project.root
        rows = self.project.git("status", "--porcelain", "--untracked-files=all").splitlines()
        # An append to a log that was cut short makes the run go on in a new file.
        seen = [row.strip() for row in rows if "/events-" not in row]
        seen += [f"branch {name}" for name in self.project.branches()]
        seen += [f"{run.workflow} {run.status} {run.phase}" for run in wfm.history(cwd=root)]
        seen += [f"{p.kind}: {p.path}" for p in verify.find_problems(Bank.open(root))]
        for file in [*root.glob("specs/meta/sessions/*/*/events-*"), *root.glob(".cline/*/*.md")]:
            seen += map(bytes.decode, _DECISIONS.findall(file.read_bytes()))
        for file in root.glob("proof.sarif"):
            results = json.loads(file.read_bytes())["runs"][0]["results"]
            seen += [result["message"]["text"] for result in results]
        return collections.Counter(_RANDOM.sub("*", each) for each in seen)


def _is_whole(file, data):
    if (
        file.suffix == ".jsonl"
    ):  # An append that was cut short is not an event, and readers skip it.
        return all(map(_is_json, data.split(b"\n")[:-1]))
    return (
        _is_json(data) if file.suffix == ".json" else data.endswith(b"\n") or ".local" in file.parts
    )


def _is_json(data):
    with contextlib.suppress(ValueError):
        return json.loads(data) is not None
    return False


def trial(sandbox, job, arguments, kind, at, random, baseline, exactly):
    """How the command ended under the fault, and what is wrong afterwards."""
    sandbox.restore("ready")
    root, work, texts = sandbox.project.root, sandbox.users_work(), sandbox.texts()
    if kind == "kill":
        delay = random.choice([0, random.uniform(0, 0.001), random.uniform(0, 0.01)])
        inject = injection.killing(0 if exactly else delay, whole_group=random.random() < 0.5)
        first = injection.run(arguments, root, at=at, inject=inject)
    elif kind == "full disk":
        first = injection.run(arguments, root, at=at, inject=sandbox.fill)
        (sandbox.disk / "ballast").unlink(missing_ok=True)
    else:
        sandbox.mount("remount,ro")
        first = injection.run(arguments, root)
        sandbox.mount("remount,rw")
    problems = [f"process {pid} is still running" for pid in sandbox.survivors()]
    if first.code == 70 or "Traceback" in first.output or (first.code > 0 and not first.output):
        problems.append(f"no clear error: {first.output}")
    problems += sandbox.damage(texts)
    # One that has taken its last step has nothing left to finish: typed again, it is a new command.
    is_whole = baseline.is_matched_by(first) and sandbox.outcome() == baseline.outcome
    has_published = job.makes_a_branch and job.is_done(sandbox.project)
    again = first if is_whole else injection.run(arguments, root)
    if not is_whole and again.code != baseline.code:
        problems.append(f"the second time it exits {again.code}: {again.output}")
    if (outcome := sandbox.outcome()) != baseline.outcome and not has_published:
        more, less = outcome - baseline.outcome, baseline.outcome - outcome
        problems.append(f"it ends with {[*more]} and without {[*less]}: {again.output}")
    if not job.is_done(sandbox.project):
        problems.append(f"the job is not done: {again.output}")
    if sandbox.users_work() != work:
        problems.append(f"the user's work has changed: {sandbox.users_work()}")
    problems += [*sandbox.damage(texts), *sandbox.leftovers()]
    sandbox.project.git("add", "-A")
    if (checked := injection.run(["check", "--staged"], root)).code:
        problems.append(f"wfm check: {checked.output}")
    return first, problems


def inject_faults(sandbox, name, plan, options, counts):
    job = JOBS[name]
    arguments = sandbox.prepare(job)
    assert not job.is_done(sandbox.project), f"{name}: its job is done before it runs"
    done = injection.run(arguments, sandbox.project.root)
    assert job.is_done(sandbox.project), f"{name}: {done.output}"
    baseline = Baseline(done.code, done.steps, sandbox.outcome())
    # What comes before the first write only asks git questions.
    start = next((n for n, step in enumerate(baseline.steps) if _WRITES.search(step)), 0)
    steps = [
        n for n in range(start, len(baseline.steps)) if re.search(options.at, baseline.steps[n])
    ]
    for kind, times in plan.items():
        rng = random.Random(f"{options.seed} {name} {kind}")
        for at in rng.sample(steps, len(steps)):
            if counts[name, kind] == times:
                break
            first, problems = trial(sandbox, job, arguments, kind, at, rng, baseline, options.at)
            counts[name, kind] += kind != "kill" or first.code < 0  # A late kill does not count.
            for problem in dict.fromkeys(problems):
                yield f"{name}, {kind} at step {at} ({baseline.steps[at]}): {problem}"


def reported(name, faults):
    """One command that cannot be tried must not hide the others' counts."""
    try:
        yield from faults
    except (AssertionError, WfmError) as error:
        yield f"{name} could not be tried: {error}"


def plant_non_atomic_write():
    def write_in_place(path, data, *, mode=None):
        data = data if isinstance(data, bytes) else b"".join(data)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data[: len(data) // 2].rstrip())
        with path.open("wb") as file:
            file.write(data)

    files.write_atomically.__code__ = write_in_place.__code__


def plant_no_idempotency():
    transaction._is_recorded = lambda root, command: False


def plant_no_sweep():
    files._sweep = functools.cache(lambda parent: None)


def plant_a_reset():
    commit = save.commit_only

    def with_a_reset(checkout, *arguments):
        subprocess.run(["git", "reset", "-q"], cwd=checkout.root, check=True)
        return commit(checkout, *arguments)

    save.commit_only = with_a_reset


PLANTS = {
    "non-atomic": plant_non_atomic_write,
    "no-idempotency": plant_no_idempotency,
    "no-sweep": plant_no_sweep,
    "reset": plant_a_reset,
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jobs", nargs="*", default=list(JOBS))
    parser.add_argument("--kills", type=int, default=200, help="in all; at most one a step")
    parser.add_argument("--fills", type=int, default=1, help="for each command")
    parser.add_argument("--at", default="", metavar="REGEX", help="only just before such steps")
    parser.add_argument("--seed", default="0")
    parser.add_argument("--plant", choices=PLANTS, help="show that this fault is seen")
    parser.add_argument("--unshared", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if not options.unshared and options.fills and _can_mount():
        os.execvp(UNSHARE[0], [*UNSHARE, sys.executable, *sys.argv, "--unshared"])
    for module in pkgutil.walk_packages(wfm.__path__, "wfm."):
        if not re.search(r"__main__|cluster|mcp|acp|terminal|embeddings|dashboard", module.name):
            importlib.import_module(module.name)
    counts, faults = collections.Counter(), 0
    with tempfile.TemporaryDirectory(prefix="faults-") as folder, contextlib.ExitStack() as stack:
        sandbox = Sandbox(Path(folder).resolve())
        gc.freeze()  # Otherwise each fork copies what the collector touches.
        if options.unshared:
            sandbox.mount("size=16m")
            stack.callback(subprocess.run, ["umount", "--lazy", sandbox.disk])
        if options.plant:
            PLANTS[options.plant]()
        for n, name in enumerate(options.jobs):
            plan = {"kill": len(range(n, options.kills, len(options.jobs)))}
            plan |= {"full disk": options.fills, "read-only": 1} if options.unshared else {}
            for fault in reported(name, inject_faults(sandbox, name, plan, options, counts)):
                faults += 1
                say(f"FAULT {fault}")
            say(f"{name}: " + ", ".join(f"{counts[name, kind]} {kind}" for kind in plan))
    for kind in ("kill", "full disk", "read-only"):
        say(f"{kind}: {sum(counts[name, kind] for name in options.jobs) or 'not tried'}")
    say(f"faults: {faults}")
    return bool(faults)


def _can_mount():
    probe = [*UNSHARE, "mount", "-t", "tmpfs", "tmpfs", tempfile.gettempdir()]
    return shutil.which(UNSHARE[0]) and not subprocess.run(probe, capture_output=True).returncode


if __name__ == "__main__":
    sys.exit(main())
