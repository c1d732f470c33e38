from learning.sample_runs import play, prepare

import wfm
from wfm.git.repo import Repo
from wfm.runs import locations


def test_a_limit_gives_the_newest_runs_of_any_day(project):
    old, *new = (play(prepare(project)) for _ in range(3))
    folder = project.root / "specs/meta/sessions/flow"
    (folder / old).rename(folder / f"2020-01-01_{old[-8:]}")
    assert [run.run for run in wfm.history(limit=2, cwd=project.root)] == new[::-1]
    assert len(wfm.history(limit=5, cwd=project.root)) == 3


def test_a_merged_branch_is_not_read(project):
    before = prepare(project).git("rev-parse", "HEAD")
    run = play(project)
    project.git("branch", locations.branch_for("flow", run), project.commit())
    assert locations.headless_runs(Repo.discover(project.root)) == []
    project.git("reset", "-q", "--hard", before)
    assert [home.run for home in locations.headless_runs(Repo.discover(project.root))] == [run]
