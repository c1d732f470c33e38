"""Completion, as it is typed into real shells."""

import os
from pathlib import Path

import pexpect
import pytest

from helpers.projects import require

GITS_OWN = Path("/usr/share/bash-completion/completions/git")
SHELLS = {
    "bash": ("bash --norc", f". {GITS_OWN}"),
    "zsh": ("zsh -f", "autoload compinit; compinit -u -D"),
    "fish": ("fish", "true"),
}


@pytest.mark.parametrize("program", ["wfm", "git wfm"])
@pytest.mark.parametrize("shell", SHELLS)
def test_a_command_a_workflow_an_option_and_a_file_are_completed(project, shell, program):
    require(shell)
    if (shell, program) == ("bash", "git wfm") and not GITS_OWN.exists():
        pytest.skip("needs git's completion for bash")
    project.commit(
        {"release-process.md": "# Release\n\n## Build\nBuild it.\n\n## Ship\nShip it.\n"}
    )
    project.write({"script": project.wfm("completion", shell).stdout})
    # Or else fish reads every man page, in a process that outlives it.
    for folder in (".local/share", ".cache"):
        (Path.home() / folder / "fish/generated_completions").mkdir(parents=True)
    start, preparation = SHELLS[shell]
    env = os.environ | {"TERM": "xterm"}
    with pexpect.spawn(start, cwd=project.root, env=env, timeout=120) as terminal:
        terminal.sendline(f"{preparation}; source ./script; printf 'is%s' ready")
        terminal.expect("isready")
        terminal.sendline(f"{program} expla\tself_c\t--sou\t| head -n 3")
        terminal.expect("name: self_critique")
        terminal.sendline(f"{program} workflows imp\trel\t")
        terminal.expect("Wrote specs/meta/")
