"""The recorder for Node: Jest, Vitest, Mocha, `node --test`, and the lines that any script runs.

`NODE_OPTIONS` loads `preload/` into each process. That code writes logs, which `log.py` reads.
"""

import json
import re
import shutil
from collections.abc import Mapping
from pathlib import Path

from wfm.checks.recorders.base import Recorder
from wfm.checks.recording import Recording
from wfm.languages.javascript import JavaScript
from wfm.process import Completed

_PRELOAD = Path(__file__).with_name("preload")
# Coverage tools and transpilers leave alone what is in node_modules.
_COPY = "node_modules/wfm-recorder"
_OUTER_PRELOAD = rf'--require "[^"]*/{_COPY}/index\.cjs" ?'
_TEST_FILE_VARIABLE = "WFM_NODE_TEST_FILE"


class NodeRecorder(Recorder):
    def prepare(self, env: Mapping[str, str]) -> dict[str, str]:
        (copy := self.folder / _COPY).mkdir(parents=True)
        for file in _PRELOAD.iterdir():
            shutil.copyfile(file, copy / file.name)
        request = {
            "root": str(self.root.resolve()),
            "folder": str(self.folder),
            "only": self.request.only,
            "measure": self.request.measure,
            "onFailure": self.request.on_failure,
            "skipped": JavaScript.linters if self.request.skips_linters else (),
            "variable": _TEST_FILE_VARIABLE,
            # Any other value means that one of the command's Python tests started Node.
            "pytestTest": env.get("PYTEST_CURRENT_TEST"),
        }
        (copy / "request.json").write_text(json.dumps(request))
        entry = re.sub(r'["\\]', r"\\\g<0>", str(copy / "index.cjs"))
        # A test that wfm is recording may itself run wfm.
        own_options = re.sub(_OUTER_PRELOAD, "", env.get("NODE_OPTIONS", ""))
        variables = {"NODE_OPTIONS": f'--require "{entry}" {own_options}'.strip()}
        return variables | ({_TEST_FILE_VARIABLE: ""} if _TEST_FILE_VARIABLE in env else {})

    def collect(self, done: Completed, recording: Recording) -> None:
        if logs := sorted(self.folder.glob("*.jsonl")):
            from wfm.checks.recorders.node.log import read_logs

            recording.merge(read_logs(logs, self.request, self.root))
