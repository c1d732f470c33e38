"""How many of a scan's fixes `wfm revert` declines, and whether what it does is right.

    python tests/bench/reverts.py ruff|eslint CLONE FOLDER [SAMPLE]

It scans FOLDER of a disposable clone, squashes the branch, and asks for each fix of a seeded sample
to be reverted alone. No tests run. The linter judges each patch: the rule must be reported more
often than before, and no name may become undefined.
"""

import json
import random
import subprocess
import sys
from collections import Counter
from pathlib import Path

import wfm

ESLINT = Path(__file__).parents[2] / ".tools/node/node_modules/.bin/eslint"
RULES = (
    *("no-var", "prefer-const", "prefer-template", "object-shorthand", "prefer-arrow-callback"),
    *("curly", "no-else-return", "arrow-body-style", "prefer-destructuring", "dot-notation"),
    *("no-lonely-if", "operator-assignment", "prefer-object-spread", "no-undef"),
)
SCANS = {
    "ruff": "ruff check --isolated --no-cache --select ALL --unsafe-fixes --output-format json",
    "eslint": f"{ESLINT} --no-config-lookup -f json " + " ".join(f"--rule {r}:1" for r in RULES),
}


def shell(command, cwd, **options):
    return subprocess.run(command, shell=True, cwd=cwd, capture_output=True, **options).stdout


def reported(tool, root, folder):
    """How often each rule is reported, by the name of the file."""
    found = json.loads(shell(f"{SCANS[tool]} {folder}", root))
    if tool == "ruff":
        return Counter((Path(each["filename"]).name, each["code"]) for each in found)
    return Counter((Path(f["filePath"]).name, m["ruleId"]) for f in found for m in f["messages"])


def main(tool, clone, folder, sample="100"):
    root = Path(clone)
    run = wfm.implement(
        scan=f"{SCANS[tool]} {folder}", no_verify=True, include_low=True, yes=True, cwd=root
    )
    shell(f"git merge --squash {run.branch} && git commit -m squash", root, check=True)
    shell(f"git branch -D {run.branch}", root, check=True)
    landed = run.having("resolved")
    chosen = random.Random(0).sample(landed, min(int(sample), len(landed)))
    tally, patches = Counter(), []
    for finding in chosen:
        try:
            report = wfm.revert(finding.id, no_verify=True, dry_run=True, cwd=root)
            problem = report.error and report.error.message
        except wfm.WfmError as error:
            problem = error.message
        if problem:
            tally["declined"] += 1
            print(problem)
            continue
        along = len(getattr(report, "taken_along", ()))
        tally.update({"took others along": bool(along), "others": along})
        patches.append((finding, report.patch))
    tally["wrong"] = wrong_results(tool, root, patches)
    print(f"{root.name}: {len(landed)} fixes, {len(chosen)} tried: {dict(tally)}")


def wrong_results(tool, root, patches):
    """One run of the linter judges a copy of each file, before and after its patch."""
    (copies := root / "reverted").mkdir()
    for n, (finding, patch) in enumerate(patches):
        file = root / finding.file_path
        (copies / f"before{n}{file.suffix}").write_bytes(file.read_bytes())
        shell("git apply", root, input=patch.encode(), check=True)
        (copies / f"after{n}{file.suffix}").write_bytes(file.read_bytes())
        shell("git checkout .", root, check=True)
    found, wrong = reported(tool, root, "reverted"), 0
    for n, (finding, _) in enumerate(patches):
        suffix = Path(finding.file_path).suffix
        rules = (finding.category, "F821", "no-undef")
        own, *undefined = (
            found[f"after{n}{suffix}", rule] - found[f"before{n}{suffix}", rule] for rule in rules
        )
        if own <= 0 or max(undefined) > 0:
            wrong += 1
            print(f"{finding.id} (copy {n}): {own:+} of its rule, {max(undefined):+} undefined")
    return wrong


if __name__ == "__main__":
    main(*sys.argv[1:])
