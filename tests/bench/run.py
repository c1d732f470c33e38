"""`make bench`: prints the figures of docs/benchmarks.md. Name benchmarks to run only those."""

import os
import sys
import tempfile
import time
from pathlib import Path

from bench.agent_hook import agent_hook
from bench.culprits import culprits
from bench.fix_commits import fix_commits
from bench.hooks import hooks
from bench.interfaces import interfaces
from bench.jobs import cluster, jobs
from bench.projects import boltons, cachetools, marshmallow, semver
from bench.prompts import prompts
from bench.prove_peers import planted_faults, prove_cost
from bench.scale import dimensions, scale
from bench.speed import speed
from bench.targets import targets

USUAL = (
    targets,
    speed,
    interfaces,
    scale,
    culprits,
    semver,
    boltons,
    marshmallow,
    jobs,
    cluster,
    hooks,
    agent_hook,
    prompts,
)
ON_REQUEST = (dimensions, cachetools)
PROVE = (planted_faults, fix_commits, prove_cost)


def main():
    benchmarks = {benchmark.__name__: benchmark for benchmark in (*USUAL, *PROVE, *ON_REQUEST)}
    if unknown := set(sys.argv[1:]) - benchmarks.keys():
        sys.exit(f"no benchmark is {min(unknown)}; there are: {', '.join(benchmarks)}")
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    sys.stdout.reconfigure(line_buffering=True)
    for benchmark in [benchmarks[name] for name in sys.argv[1:]] or (*USUAL, *PROVE):
        with tempfile.TemporaryDirectory() as home:
            Path(home, ".gitconfig").write_text(
                "[user]\nname = Bench\nemail = b@example.invalid\n[gc]\nauto = 0\n"
            )
            os.environ.clear()
            os.environ.update(HOME=home, PATH=path)
            started = time.monotonic()
            benchmark(Path(home))
            print(f"({benchmark.__name__} took {time.monotonic() - started:.0f} s)\n")


if __name__ == "__main__":
    main()
