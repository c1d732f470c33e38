"""How often recall finds the right note, and how long it takes.

    python tests/bench/recall.py NOTES QUERIES...

Each line of a queries file is `{"query": "...", "file": "a path inside NOTES"}`.
"""

import argparse
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from wfm.memory.bank import Bank
from wfm.memory.embedding_model import FOLDER_VARIABLE, status, usable_model
from wfm.memory.recall import find_related

NOTES = ".cline/notes"
REPEATS = 9
ONE_SEARCH = """
import sys
from wfm.memory.bank import Bank
from wfm.memory.search import match
matches = match(Bank.open(sys.argv[1]), sys.argv[2], embeddings=sys.argv[3] == "True")
list(map(matches.excerpt, matches.best(5)))
"""


def seconds(*argv):
    started = time.perf_counter()
    subprocess.run([sys.executable, "-c", *map(str, argv)], check=True)
    return time.perf_counter() - started


def print_times(bank, queries, embeddings):
    """Each search is a process of its own, as a command would be."""
    shutil.rmtree(bank.cache, ignore_errors=True)
    first, others = queries[0], queries[1 : 1 + REPEATS] or queries
    runs = {"cold": [first], "warm, same query": [first] * REPEATS, "warm, new queries": others}
    for label, texts in runs.items():
        pairs = [(seconds(ONE_SEARCH, bank.root, q, embeddings), seconds("pass")) for q in texts]
        took, bare = map(statistics.median, zip(*pairs, strict=True))
        print(f"  {label}: {took:.2f} s, or {took / bare:.0f} x python -c pass")


def print_recall(bank, name, cases, embeddings):
    found = [
        [hit.path for hit in find_related(bank, case["query"], 5, embeddings=embeddings)]
        for case in cases
    ]
    for depth in (1, 5):
        right = sum(
            f"{NOTES}/{case['file']}" in paths[:depth]
            for case, paths in zip(cases, found, strict=True)
        )
        print(f"  {name}: recall at {depth} is {right}/{len(cases)}, {right / len(cases):.1%}")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("notes", type=Path, help="a folder of Markdown files")
    parser.add_argument("queries", type=Path, nargs="+", help="JSON lines with query and file")
    arguments = parser.parse_args()
    sets = {
        path.name: [json.loads(line) for line in path.read_bytes().splitlines() if line.strip()]
        for path in arguments.queries
    }
    if model := usable_model():  # Found first, as moving wfm's cache moves Hugging Face's too.
        os.environ[FOLDER_VARIABLE] = str(model.tokenizer.parent)
    with tempfile.TemporaryDirectory() as directory:
        os.environ["XDG_CACHE_HOME"] = f"{directory}/cache"
        root = Path(directory, "project")
        for note in arguments.notes.rglob("*.md"):
            copy = root / NOTES / note.relative_to(arguments.notes)
            copy.parent.mkdir(parents=True, exist_ok=True)
            copy.write_bytes(note.read_bytes())
        subprocess.run(["git", "init", "-q", root], check=True)
        bank = Bank.open(root)
        queries = [case["query"] for cases in sets.values() for case in cases]
        for mode, embeddings in {"FTS5": False, "FTS5 and MiniLM": True}.items():
            print(f"{mode}, {len(bank.files)} notes")
            if embeddings and not model:
                print(f"  skipped: {status()}")
                continue
            print_times(bank, queries, embeddings)
            for name, cases in sets.items():
                print_recall(bank, name, cases, embeddings)


if __name__ == "__main__":
    main()
