"""A `Repo` remembers its snapshots, which must never hide a change."""

import os

import pytest

from wfm import process
from wfm.git import snapshot
from wfm.git.repo import Repo

from helpers.projects import tick


def take(repo, artifacts=()):
    return snapshot.take(repo, repo.head, without=["records"], is_artifact=artifacts.__contains__)


def rewrite_with_the_same_date(project):
    before = (project.root / "new").stat()
    project.write({"new": "2\n"})
    os.utime(project.root / "new", ns=(before.st_atime_ns, before.st_mtime_ns))


def hide_an_edit(project):
    project.git("update-index", "--assume-unchanged", "clean")
    project.write({"clean": "hidden\n"})


CHANGES = {
    "edit": lambda project: project.write({"clean": "longer\n"}),
    "second edit": lambda project: project.write({"edited": "333\n"}),
    "same date and size": rewrite_with_the_same_date,
    "mode": lambda project: (project.root / "new").chmod(0o755),
    "deletion": lambda project: (project.root / "edited").unlink(),
    "rename": lambda project: (project.root / "new").rename(project.root / "other"),
    "symlink": lambda project: (project.root / "link").symlink_to("new"),
    "ignored": lambda project: project.write({".git/info/exclude": "new\n"}),
    "committed": lambda project: project.commit({"clean": "committed\n"}),
    "hidden": hide_an_edit,
}


@pytest.fixture
def repo(project):
    project.commit({"clean": "1\n", "edited": "1\n", "records/a": "1\n", "records.txt": "1\n"})
    project.write({"edited": "222\n", "new": "1\n"})
    return Repo.discover(project.root)


@pytest.mark.parametrize("name", CHANGES)
def test_a_change_gives_the_snapshot_that_a_fresh_look_gives(project, repo, name):
    before = take(repo)
    CHANGES[name](project)
    remembering = take(repo)
    repo.memo.clear()
    assert remembering == take(repo)
    assert remembering.tree != before.tree


def test_a_file_that_becomes_an_artifact_drops_out(repo):
    assert take(repo).files.keys() == {"edited", "new"}
    assert take(repo, ["edited"]).files.keys() == {"new"}
    assert take(repo, ["new"]).files.keys() == {"edited"}
    assert take(repo).files.keys() == {"edited", "new"}


def test_only_the_named_folder_is_left_out(project, repo):
    project.write({"records/a": "two\n", "records/b": "", "records.txt": "two\n"})
    assert take(repo).files.keys() == {"edited", "new", "records.txt"}


def test_the_same_files_cost_one_process(project, repo, monkeypatch):
    before, calls, call = take(repo), [], process.call
    project.write({"records/b": "A record is no work.\n"})
    monkeypatch.setattr(process, "call", lambda argv, **kw: calls.append(argv) or call(argv, **kw))
    assert take(repo) == before
    assert len(calls) == 1


def test_a_large_untracked_file_is_read_again_only_once_it_changes(project, repo, monkeypatch):
    def entry():
        tick()
        return take(Repo.discover(project.root)).files["large"]

    def spy(argv, **options):
        reads.append("--info-only" in argv and b"large" in options["stdin"])
        return call(argv, **options)

    reads, call, file = [], process.call, project.root / "large"
    monkeypatch.setattr(process, "call", spy)
    for times, fill in enumerate((b"1", b"2"), 1):
        file.write_bytes(fill * 2**20)
        os.utime(file, (0, 0))
        assert entry() == entry() == f"100644:{project.git('hash-object', 'large')}"
        assert sum(reads) == times
    before = take(repo)
    file.chmod(0o755)
    tick()
    assert take(repo).changed_since(before) == ["large"]
