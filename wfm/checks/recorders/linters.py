"""Turns linters off where only the tests' verdict is wanted. A test may still start one."""

import shlex
import shutil
from collections import defaultdict
from collections.abc import Mapping

from wfm import languages
from wfm.checks.recorders.base import Recorder
from wfm.checks.recorders.wrappers.common import INSIDE_TEST
from wfm.checks.recording import Recording
from wfm.languages.environment import prepend, write_script
from wfm.process import Completed

_IS_IN_A_TEST = '[ -n "' + "".join(f"${name}" for name in INSIDE_TEST) + '" ]'


class LinterStubs(Recorder):
    def prepare(self, env: Mapping[str, str]) -> dict[str, str]:
        if not self.request.skips_linters:
            return {}
        subcommands, variables = defaultdict(list), {"PATH": env.get("PATH", "")}
        for linter in languages.collect(lambda language: language.linters):
            program, _, subcommand = linter.partition(" ")
            subcommands[program].append(subcommand or "*")
        for program, patterns in subcommands.items():
            if real := shutil.which(program, path=variables["PATH"]):
                script = f'{_IS_IN_A_TEST} || case "$1" in {"|".join(patterns)}) exit 0; esac\n'
                write_script(self.folder / program, f'{script}exec {shlex.quote(real)} "$@"\n')
        prepend(variables, "PATH", [self.folder])
        return variables

    def collect(self, done: Completed, recording: Recording) -> None:
        """A linter has nothing to record."""
