"""Twenty writers at once, over four work trees."""

from concurrent.futures import ThreadPoolExecutor

from faults.jobs import HEADLESS_RUN, IMPLEMENT, set_up_project, succeed

import wfm
from wfm.files import write_atomically

from helpers import fork_server
from helpers.projects import Project


def writer(n):
    start = ["start", "flow", f"Run of writer{n}."]
    return [
        ["remember", f"Fact of writer{n}."],
        ["error", f"KeyError: writer{n}."],
        ["task", "start", f"Task of writer{n}."],
        [start, IMPLEMENT, HEADLESS_RUN, ["save"], ["learn"]][n % 5],
        ["session", "end", "--next", f"Step of writer{n}."],
    ]


def test_twenty_writers_lose_nothing_and_their_branches_merge(project):
    succeed(set_up_project(project), "init")
    project.commit()
    trees = [project, *(Project(project.root.with_name(f"tree{n}")) for n in (1, 2, 3))]
    for tree in trees[1:]:
        project.git("worktree", "add", "-q", str(tree.root))

    jobs = [(trees[n % 4].root, writer(n)) for n in range(20)]
    for (_, commands), (codes, output) in zip(jobs, fork_server.run_together(jobs), strict=True):
        worst = [int(command is IMPLEMENT) for command in commands]
        assert all(code <= limit for code, limit in zip(codes, worst, strict=True)), output
    for tree in trees:
        succeed(tree, "check")
        tree.commit()
    for tree in trees[1:]:
        project.git("merge", "-q", "--no-edit", tree.root.name)

    bank = "".join(file.read_text() for file in project.root.glob(".cline/*/*.*"))
    kinds = ("Fact of", "KeyError:", "Task of", "Step of")
    expected = [f"{kind} writer{n}." for kind in kinds for n in range(20)]
    assert [text for text in expected if text not in bank] == []
    assert sorted(
        run.status for run in wfm.history(cwd=project.root) if run.workflow == "flow"
    ) == [
        *["completed"] * 4,
        *["running"] * 4,
    ]
    fixed = [name for name in project.branches() if b"ok" in project.show(name, "src/m0.py")]
    assert len(fixed) == 4
    assert len(project.git("worktree", "list").splitlines()) == 4
    project.git("fsck")


def test_writers_in_one_folder_take_turns_and_clear_what_a_killed_one_left(tmp_path):
    folder = tmp_path / "folder"
    folder.mkdir()
    (folder / ".wfm-partial").write_text("half")
    wanted = {str(n): str(n).encode() * 1000 for n in range(400)}
    with ThreadPoolExecutor(20) as pool:
        list(pool.map(lambda name: write_atomically(folder / name, wanted[name]), wanted))
    assert {file.name: file.read_bytes() for file in folder.iterdir()} == wanted
