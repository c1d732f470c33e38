"""The broken links that the survey reports in real documentation, and how many planted ones.

Usage: doc_links.py REPOSITORY[:SCOPE]...  Each is cloned, and only the clone is edited.
"""

import os
import random
import subprocess
import sys
import tempfile
from pathlib import Path

from wfm.extras.specs.survey import survey
from wfm.git.repo import Repo

PLANTED = 40


def plant(root, references):
    """Misspell the anchor, or else the file's name, of links that work."""
    lines = {(r.source, r.link.line): r for r in references if not r.missing}
    chosen = random.Random(0).sample(sorted(lines), min(PLANTED, len(lines)))
    for source, line in sorted(chosen, reverse=True):
        link, file = lines[source, line].link, root / source
        text = file.read_bytes().decode("utf-8-sig")
        written = text[link.start : link.end]
        stem = written if "#" in written else os.path.splitext(written.rstrip("/"))[0]  # noqa: PTH122
        at = link.start + len(stem)
        file.write_bytes(f"{text[:at]}-gone{text[at:]}".encode())
    return set(chosen)


def measure(argument):
    repository, _, scope = argument.partition(":")
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(["git", "clone", "-q", "--shared", repository, folder], check=True)
        checkout, patterns = Repo.discover(folder), scope.split(",") if scope else ()
        before = survey(checkout, patterns)
        planted = plant(Path(folder), before.references)
        after = survey(checkout, patterns)
    found = planted & {(each.source, each.link.line) for each in after.broken}
    print(
        f"{argument}: {len(before.specs)} files, {len(before.references)} links, "
        f"{len(before.broken)} broken; found {len(found)} of {len(planted)} planted"
    )
    for each in before.broken:
        print(f"  {each.source}:{each.link.line}: {each.link.target}")


if __name__ == "__main__":
    for argument in sys.argv[1:]:
        measure(argument)
