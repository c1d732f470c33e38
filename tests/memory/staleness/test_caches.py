"""The cached history follows HEAD wherever it goes."""

import pytest

from wfm.git import history
from wfm.memory.bank import Bank
from wfm.memory.staleness.caches import HistoryCache


@pytest.fixture
def forked(noted):
    """Each of two branches has removed a file since `first`, and `main` is checked out."""
    project = noted.project
    project.commit({"src/gone.py": "gone = 1\n"})
    noted.delete("src/gone.py")
    project.git("checkout", "-q", "-b", "side")
    noted.delete("src/other.py")
    project.git("checkout", "-q", "main")
    noted.move()
    return project


def cached(root):
    bank = Bank.open(root)
    known = HistoryCache(bank, bank.checkout.head)
    return [tuple(row) for row in known.deletions()], [row[:3] for row in known.removals()]


def uncached(root):
    deleted = [(change.commit, change.path) for change in history.deletions(root, None, "HEAD")]
    return deleted, [row[:3] for row in history.renames_and_deletions(root, None, "HEAD")]


@pytest.mark.parametrize(
    ("command", "folder", "commits"),
    [
        ("checkout -q side", ".", 1),
        ("commit -q --amend -m Reworded", ".", 1),
        ("reset -q --hard HEAD~2", ".", 0),
        ("rebase -q side", ".", 2),
        ("worktree add -q ../linked side", "../linked", 1),
    ],
)
def test_only_the_commits_that_differ_are_read(forked, monkeypatch, command, folder, commits):
    assert cached(forked.root) == uncached(forked.root)
    forked.git(*command.split())
    expected, read, diff = uncached(forked.root / folder), set(), history._diff

    def noting(root, ids, *options):
        read.update(ids)
        return diff(root, ids, *options)

    monkeypatch.setattr(history, "_diff", noting)
    assert (cached(forked.root / folder), len(read)) == (expected, commits)


def test_the_cached_commit_may_have_been_pruned(forked):
    cached(forked.root)
    forked.git("reset", "-q", "--hard", "side")
    forked.git("reflog", "expire", "--expire=now", "--all")
    forked.git("prune", "--expire=now")
    assert cached(forked.root) == uncached(forked.root)


def test_edits_on_a_side_that_a_merge_discarded_are_found_there(forked):
    def edited():
        bank = Bank.open(forked.root)
        return [edit.commit for edit in HistoryCache(bank, bank.checkout.head).edits(["src"])]

    forked.git("merge", "-q", "--no-edit", "--strategy=ours", "side")
    assert (side := forked.git("rev-parse", "side")) not in edited()
    forked.git("checkout", "-q", "side")
    assert side in edited()
