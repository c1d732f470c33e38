"""Runs commands, and records their output without what differs between runs or machines."""

import itertools
import json
import re
import shlex
import sys
from pathlib import Path

import wfm

from helpers import fork_server

_ID = re.compile(r"(?<![0-9a-z])ace0[0-9a-f]{4}(?![0-9a-z])")  # As `warm` makes them.
_MEASURED = re.compile(r"seconds|tokens")
_VARYING = {
    r"(?<![0-9a-z])(?:[0-9a-f]{40,64}|[0-9a-f]{7,16})(?![0-9a-z])": "<hash>",
    r"(?<=T\d\d:\d\d:\d\d)\.\d+": "",
    r"\b\d+(\.\d+)? ?m?s\b": "<duration>",
    r"\b[\d,.]+k? tokens": "<count> tokens",
    r"127\.0\.0\.1:\d+": "127.0.0.1:<port>",
    r"(?m) +$": "",
}


class Transcript:
    """In the form `json`, sentences are left out, so that only `plain` changes with the wording."""

    def __init__(self, project, form):
        self.project, self.form, self._entries, self._ids = project, form, [], {}
        self._minutes = itertools.count(1)
        git = project.git("--version").removeprefix("git version ")
        self._places = {
            str(project.root.parent): "<tmp>",
            sys.executable: "<python>",
            str(Path(sys.executable).parent): "<bin>",
            str(Path(wfm.__file__).parent.parent): "<source>",
            git: "<git version>",
            git.split()[0]: "<git version>",
            wfm.__version__: "<version>",
        }

    def __call__(self, line, input="", *, is_shown=True):
        """Run `wfm LINE`, with a clock that is one minute later than for the command before."""
        arguments = [*shlex.split(line), *(["--json"] if self.form == "json" else [])]
        minute = next(self._minutes)
        done = fork_server.run(
            arguments, cwd=self.project.root, input=input.encode(), minute=minute
        )
        stdout, stderr = done.stdout.decode(), done.stderr.decode()
        assert done.returncode != 70, stderr
        if self.form == "json":
            shown = stdout and json.dumps(_structure(json.loads(stdout)), indent=1) + "\n"
        else:
            shown = stdout + "".join(f"[stderr] {each}\n" for each in stderr.splitlines())
        if is_shown:
            self._entries.append(f"$ wfm {line}\n{shown}[exit {done.returncode}]\n")

    def text(self):
        text = "\n".join(self._entries)
        for place, name in self._places.items():
            text = text.replace(place, name)
        text = _ID.sub(lambda id: self._ids.setdefault(id[0], f"<id{len(self._ids) + 1}>"), text)
        for pattern, name in _VARYING.items():
            text = re.sub(pattern, name, text)
        return text


def _structure(value, is_measured=False):
    if isinstance(value, dict):
        return {
            key: _structure(each, is_measured or bool(_MEASURED.search(key)))
            for key, each in value.items()
        }
    if isinstance(value, list):
        return [_structure(each, is_measured) for each in value]
    if isinstance(value, str) and len(value.split()) > 3:
        return "<text>"
    return "<number>" if is_measured and type(value) in (int, float) else value
