"""The stale statements that wfm and ctxlint report in real repositories, and the planted changes.

Usage: drift.py flags|planted CLONES CTXLINT [tuned|unseen]

CLONES holds a full clone of each repository of `drift_repositories.txt`, as OWNER+NAME. They are
cloned again, and only the copies are edited. CTXLINT is `dist/index.js` of @yawlabs/ctxlint.
`flags` prints each sampled flag that `drift_labels.tsv` lacks, and the totals. The labels are a
model's.
"""

import contextlib
import json
import os
import random
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

from wfm.memory.bank import Bank
from wfm.memory.staleness.notes import readable_notes
from wfm.memory.staleness.stale import find_stale

HERE = Path(__file__).parent
SAMPLE = {"wfm": 25, "ctxlint": 5}
# What a report must name to have found each change, and the change.
PLANTED = {
    "agents.ts": "git mv src/agents.ts src/agent-list.ts",
    "git.ts": "git mv src/git.ts src/clone.ts",
    "sanitize-name.test.ts": "git rm -q tests/sanitize-name.test.ts",
    "type-check": """sed -i 's/"type-check"/"typecheck"/' package.json""",
    "skillFolderHash": "sed -i s/skillFolderHash/folderDigest/g src/*.ts",
    "telemetry.ts": ": > src/telemetry.ts",
}


def rows(name, separator=None):
    return [line.split(separator) for line in (HERE / name).read_text().splitlines()]


@contextlib.contextmanager
def checked_out(clones, repository, commit):
    with tempfile.TemporaryDirectory() as folder:
        os.environ |= {"HOME": folder, "XDG_CACHE_HOME": f"{folder}/cache"}
        root, source = Path(folder, repository.partition("/")[2]), repository.replace("/", "+")
        subprocess.run(["git", "clone", "-qn", "--shared", f"{clones}/{source}", root], check=True)
        subprocess.run(["git", "checkout", "-q", commit], cwd=root, check=True)
        yield root


def by_wfm(root):
    return [(f"{s.path}:{s.line}", s.describe()) for s in find_stale(Bank.open(root))]


def by_ctxlint(root, program):
    """Its errors about paths and commands, in the files that wfm reads."""
    notes, settings = list(readable_notes(Bank.open(root))), root.parent / "ctxlintrc"
    settings.write_text(json.dumps({"contextFiles": notes}))
    options = ["--format", "json", "--checks", "paths,commands", "--config", settings]
    done = subprocess.run(["node", program, *options], cwd=root, capture_output=True, check=False)
    return [
        (f"{file['path']}:{issue['line']}", " ".join(issue["message"].split()))
        for file in json.loads(done.stdout)["files"]
        for issue in file["issues"]
        if issue["severity"] == "error" and file["path"] in notes
    ]


def flags(clones, ctxlint, half):
    labels = {tuple(row[1:]): row[0] for row in rows("drift_labels.tsv", "\t")}
    totals = {tool: Counter() for tool in SAMPLE}
    for _, repository, commit in (row for row in rows("drift_repositories.txt") if row[0] == half):
        with checked_out(clones, repository, commit) as root:
            reports = {"wfm": by_wfm(root), "ctxlint": by_ctxlint(root, ctxlint)}
        for tool, found in reports.items():
            totals[tool].update(flags=len(found), repositories_with_flags=bool(found))
            if (tool, half) == ("ctxlint", "tuned"):
                continue
            for flag in random.Random(0).sample(sorted(found), min(SAMPLE[tool], len(found))):
                label = labels.get(key := (tool, repository, *flag), "unlabelled")
                totals[tool][label] += 1
                if label == "unlabelled":
                    print(*key, sep="\t")
    for tool, counts in totals.items():
        print(f"{tool}: {dict(counts)}")


def planted(clones, ctxlint):
    """Each change is made alone. A report counts if the untouched repository lacks it."""
    tools = {"wfm": by_wfm, "ctxlint": lambda root: by_ctxlint(root, ctxlint)}
    before = {}
    for name, command in {"": "", **PLANTED}.items():
        with checked_out(clones, "vercel-labs/skills", "82dd76b") as root:
            if command:
                commit = "git -c user.name=B -c user.email=b@example.invalid commit -qam Plant"
                subprocess.run(["sh", "-c", f"{command} && {commit}"], cwd=root, check=True)
            for tool, report in tools.items():
                found = {(place, message.partition(" — ")[0]) for place, message in report(root)}
                new = found - before.setdefault(tool, found)
                right = [flag for flag in new if name in flag[1]]
                outcome = f"found: {bool(right)}, other errors: {len(new) - len(right)}"
                print(f"{tool}: {name}: {outcome}" if name else f"{tool}: untouched: {len(found)}")


if __name__ == "__main__":
    {"flags": flags, "planted": planted}[sys.argv[1]](*sys.argv[2:])
