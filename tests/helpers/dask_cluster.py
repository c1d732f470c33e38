"""A real Dask scheduler and workers on loopback, each with a home of its own."""

import json
import os
import subprocess
import sys

from helpers.projects import ORIGINAL_ENV, wait_until

LOOPBACK = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")


class Dask:
    def __init__(self, directory, stack):
        self.directory, self.stack, self.workers = directory, stack, {}
        self.file = directory / "scheduler.json"
        self.scheduler = self.start("scheduler", "scheduler", "--port", "0")

    def start(self, name, *arguments):
        (home := self.directory / name).mkdir()
        argv = [sys.executable, "-m", "dask", *arguments, "--scheduler-file", self.file, *LOOPBACK]
        env = {"HOME": str(home), "TMPDIR": str(home), "PATH": ORIGINAL_ENV["PATH"], "WHO": name}
        log = self.stack.enter_context((self.directory / f"{name}.log").open("w"))
        child = self.stack.enter_context(subprocess.Popen(argv, cwd=home, env=env, stderr=log))
        self.stack.callback(child.kill)
        return child

    def add_workers(self, *names, options=("--no-nanny",)):
        for name in names:
            self.workers[name] = self.start(name, "worker", *options, "--nthreads", "1")
        logs = [self.directory / f"{name}.log" for name in names]
        wait_until(lambda: all("Registered to" in log.read_text() for log in logs))

    @property
    def address(self):
        wait_until(lambda: self.file.exists() and self.file.read_text().endswith("}"))
        return json.loads(self.file.read_text())["address"]

    def leftovers(self):
        kept = (folder for name in "ab" for folder in os.walk(self.directory / name / ".cache"))
        return [path for path, folders, files in kept if ".git" in folders + files]
