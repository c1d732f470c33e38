"""How learning's time grows with the history."""

import secrets
import shutil
import time

from learning.playing import play, prepare

from runs import Player
from support import Project


def lessons(directory, sizes=(500, 5000)):
    for size in sizes:
        project = prepare(Project.create(directory / str(size)))
        kinds = [play(project), play(project), play(project, refusals=1)]
        folder = project.root / "specs/meta/sessions/flow"
        for number in range(size - len(kinds)):
            name = f"2025-{number % 12 + 1:02}-{number % 28 + 1:02}_{secrets.token_hex(4)}"
            ignored = shutil.ignore_patterns(".*")
            shutil.copytree(folder / kinds[number % 3], folder / name, ignore=ignored)
        project.commit()
        print(f"{size:,} finished runs")
        for label, command in (
            ("status, nothing cached", "status"),
            ("learn, nothing cached", "learn"),
            ("learn again", "learn"),
            ("status", "status"),
            ("the submit that ends a run", "submit"),
        ):
            if command == "submit":
                Player(project)
            started = time.monotonic()
            project.wfm(command).check_returncode()
            print(f"  {label}: {time.monotonic() - started:.2f} s")
