"""Whether the program that a project's command needs is installed."""

import re
import shlex
import shutil

from wfm import languages, process
from wfm.git.environment import clean_environment
from wfm.git.repo import Repo

# A path from the root is left out, since the run may create that file.
_FIRST_PROGRAM = re.compile(r"\s*(?:(?!PATH=)\w+=[\w./:,-]* +)*(/[\w./+-]+|[\w.+-]+)(?:\s|$)")
_GOES_ON_AFTER_A_FAILURE = re.compile(r"[|;\n(]")
_LOOKUP_SECONDS = 10


def missing_program(checkout: Repo, command: str) -> str | None:
    """The program for lack of which `command` is certain to fail in the checkout."""
    if not stops_at_a_failure(command) or not (first := _FIRST_PROGRAM.match(command)):
        return None
    env = checkout_environment(checkout)
    if shutil.which(first[1], path=env.get("PATH")):
        return None
    lookup = f"command -v {shlex.quote(first[1])}"  # It may be built into the shell.
    found = process.shell(lookup, cwd=checkout.root, env=env, timeout=_LOOKUP_SECONDS)
    return None if found.succeeded else first[1]


def stops_at_a_failure(command: str) -> bool:
    return not _GOES_ON_AFTER_A_FAILURE.search(command)


def checkout_environment(checkout: Repo) -> dict[str, str]:
    """The variables of a command that runs in the checkout, with the project's own programs."""
    env = clean_environment()
    for language in languages.LANGUAGES:
        language.prepare_checkout(checkout, env)
    return env
