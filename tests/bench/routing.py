"""How often `wfm route` gives exactly the labelled workflows, in their order.

Usage: routing.py FILE.jsonl [--misses]

Each line has `request` and `workflows`, which is empty or ["none"] where nothing fits.
"""

import json
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

from wfm.routing import model, router

# With a memory bank no prerequisite is added, which a label could not foresee.
FILES = [".cline/memory-index.md"]


def measure(path):
    """Each line, with its route and its labels."""
    with tempfile.TemporaryDirectory() as folder:
        known = model.load_model(Path(folder), Path(folder, "cache.json"))
    for row in map(json.loads, Path(path).read_text().splitlines()):
        wanted = [name for name in row["workflows"] if name != "none"]
        yield row, router.compute_route(row["request"], known, FILES), wanted


def main(path, *options):
    groups = defaultdict(list)
    for row, route, wanted in measure(path):
        tags = [f"{key}: {row[key]}" for key in ("origin", "kind") if key in row]
        for group in ("all", "unsure" if route.unsure else "sure", *tags):
            groups[group].append(route.workflows == wanted)
        if "--misses" in options and route.workflows != wanted:
            print(f"{row['request']!r}: {route.workflows} ({route.confidence}), not {wanted}")
    for group, hits in sorted(groups.items()):
        print(f"{group:20} {sum(hits):4} of {len(hits):4}  {sum(hits) / len(hits):.1%}")


if __name__ == "__main__":
    main(*sys.argv[1:])
