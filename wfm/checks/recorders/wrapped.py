"""The base of the recorders that put a wrapper on PATH, in place of a compiler's driver."""

import json
import os
import shlex
import shutil
from collections import defaultdict
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, ClassVar

from wfm.checks.recorders.base import Recorder
from wfm.checks.recorders.wrappers import common
from wfm.checks.recording import RecordedTest, Recording, Span
from wfm.languages.environment import write_script
from wfm.process import Completed

Event = dict[str, Any]


class WrappingRecorder(Recorder):
    """Reads the events that the programs in `wrappers` log."""

    program: ClassVar[str]
    wrapper: ClassVar[str]
    """The module in `wrappers` that runs in the program's place."""
    suffix: ClassVar[str]

    def prepare(self, env: Mapping[str, str]) -> dict[str, str]:
        path = env.get("PATH", os.defpath)
        if not shutil.which(self.program, path=path):
            return {}
        request = vars(self.request) | {"root": str(self.root.resolve())}
        (self.folder / common.REQUEST).write_text(json.dumps(request))
        common.write_launcher(self.folder / "wrapper", self.wrapper, self.folder)
        programs, dispatch = self.folder / "bin", Path(common.__file__).with_name("dispatch.sh")
        command = shlex.join(["/bin/sh", str(dispatch), self.program, str(self.folder)])
        write_script(programs / self.program, f'exec {command} "$@"\n')
        # wfm may itself be running in a recorded test.
        cleared = {name: "" for name in common.INSIDE_TEST if name in env}
        return {"PATH": f"{programs}{os.pathsep}{path}", **cleared}

    def collect(self, done: Completed, recording: Recording) -> None:
        if not (log := self.folder / common.EVENTS).exists():
            return
        events: defaultdict[str, list[Event]] = defaultdict(list)
        for event in map(json.loads, log.read_bytes().split(b"\n")[:-1]):
            events[event["kind"]].append(event)
        recording.is_partial |= bool(events["command"]) and self.request.only is not None
        recording.has_unlisted |= any(event["has_unlisted"] for event in events["command"])
        if events["test"]:
            recording.languages.append(self.suffix)
        _add_files(events["files"], _add_tests(events["test"], recording), recording)
        if len(events["end"]) == len(events["command"]) > 0:
            unseen = {path for event in events["unseen"] for path in event["paths"]}
            for path in self.request.measure:
                if path.endswith(self.suffix) and path not in unseen:
                    file = recording.file(path)
                    file.spans = file.spans if file.loaded_by else file.spans or []


def _add_tests(events: Iterable[Event], recording: Recording) -> dict[str, int]:
    """Returns the mask of the tests that each binary ran."""
    running: dict[tuple[str, str], RecordedTest] = {}
    ended: list[tuple[str, RecordedTest]] = []
    for event in events:
        test, binary = event["test"], event["binary"]
        if event["is_retry"] and test["status"] == "passed":
            ended = [each for each in ended if each[1].name != test["name"] or each[0] == binary]
        running.pop((binary, test["name"]), None)
        if test["status"] == "started":
            unfinished = test | {"status": "failed", "cause": "unfinished"}
            running[binary, test["name"]] = RecordedTest(**unfinished)
        elif test["status"] != "paused":
            ended.append((binary, RecordedTest(**test)))
    ended += [(binary, test) for (binary, _), test in running.items()]
    tests: dict[str, RecordedTest] = {}
    for _, test in ended:
        # Of two failures, the later has more detail.
        tests[test.name] = test.unless_outranked_by(tests.get(test.name, test))
    masks = {name: recording.add_test(test) for name, test in tests.items()}
    ran: defaultdict[str, int] = defaultdict(int)
    for binary, test in ended:
        if test.status in ("passed", "failed"):
            ran[binary] |= masks[test.name]
    return ran


def _add_files(events: Iterable[Event], ran: Mapping[str, int], recording: Recording) -> None:
    spans: defaultdict[str, list[Span]] = defaultdict(list)
    for event in events:
        if mask := ran.get(event["binary"]):
            for path in event["loaded"]:
                recording.file(path).loaded_by |= mask
            for path, blocks in event["executed"].items():
                spans[path] += (Span((a, b), (c, d), mask) for a, b, c, d in blocks)
    for path, found in spans.items():
        recording.file(path).add(found)
        recording.file(path).has_columns = True
