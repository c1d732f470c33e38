"""Times a command and its children, and shows a figure beside its target."""

import json
import statistics
import sys
from typing import NamedTuple

BARE = (sys.executable, "-c", "pass")

# A child's peak memory starts from its parent's, so a small process stands between. It adopts
# orphans (prctl 36), so that the detached worker of `submit` or `prove` counts.
_STOPWATCH = """
import contextlib, ctypes, os, resource, sys, time
if sys.platform == "linux":
    ctypes.CDLL(None).prctl(36, *map(ctypes.c_ulong, (1, 0, 0, 0)))
quiet = [(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)]
started = time.perf_counter()
child = os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ, file_actions=quiet)
_, status = os.waitpid(child, 0)
seconds, unit = time.perf_counter() - started, 2**20 if sys.platform == "darwin" else 2**10
with contextlib.suppress(ChildProcessError):
    for _ in range(20):
        if not os.waitpid(-1, os.WNOHANG)[0]:
            time.sleep(0.01)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print([os.waitstatus_to_exitcode(status), seconds, used[0] + used[1], used.ru_maxrss / unit])
"""


class Cost(NamedTuple):
    seconds: float
    cpu: float
    megabytes: float


def cost(project, *argv, exits=(0,), input=b""):
    stopwatch = (sys.executable, "-I", "-S", "-c", _STOPWATCH)
    done = project.run(*stopwatch, *map(str, argv), input=input, check=True)
    exit_code, *figures = json.loads(done.stdout)
    assert exit_code in exits, (argv, exit_code, done.stderr.decode())
    return Cost(*figures)


def interleaved(actions, rounds):
    """The median cost of each. They take turns, so that a change of load falls on all alike."""
    samples = [[action() for action in actions] for _ in range(rounds)]
    return [
        Cost(*map(statistics.median, zip(*costs, strict=True)))
        for costs in zip(*samples, strict=True)
    ]


def against(figure, *, at_most=None, at_least=None):
    is_met = figure <= at_most if at_least is None else figure >= at_least
    return f"target {at_most or at_least:g}: {'met' if is_met else 'MISSED'}"
