"""pre-commit installs wfm from its repository."""

import os

from helpers.projects import CHECKOUT, ORIGINAL_ENV, Project, require


def test_the_real_pre_commit_runs_the_check(banked, tmp_path):
    require("pre-commit")
    source = Project.create(tmp_path / "source")
    listed = Project(CHECKOUT).git(
        "-c", "safe.directory=*", "ls-files", "-coz", "--exclude-standard"
    )
    files = (name for name in listed.split("\0") if (CHECKOUT / name).is_file())
    source.commit({name: (CHECKOUT / name).read_bytes() for name in files})
    banked.git("rm", "-q", ".cline/core/progress.md")
    online = ORIGINAL_ENV | {"PATH": os.environ["PATH"], "PRE_COMMIT_HOME": str(tmp_path / "store")}
    done = banked.run("pre-commit", "try-repo", source.root, "wfm-check", env=online, text=True)
    assert done.returncode == 1, done.stdout
    assert "progress.md: is a core file" in done.stdout
