import pytest

from wfm.git.renames import FileHistory, Move, Renames, last_edits, renamed_since
from wfm.git.repo import Repo


def text(name):
    return "".join(f"line {n} of {name}\n" for n in range(20))


@pytest.fixture
def start(project):
    return project.commit({name: text(name) for name in ("a.md", "b.md", "kept.md")})


def moved(project, commit, *paths):
    return renamed_since(Repo.discover(project.root), commit, paths)


def rename(project, old, new):
    project.git("mv", old, new)
    return project.commit()


def test_a_chain_of_renames_ends_at_its_last_commit(project, start):
    rename(project, "a.md", "c.md")
    last = rename(project, "c.md", "d é.md")
    assert moved(project, start, "a.md", "kept.md") == {"a.md": Move("d é.md", last)}


def test_only_files_that_existed_and_still_exist_are_reported(project, start):
    rename(project, "a.md", "c.md")
    rename(project, "c.md", "d.md")
    project.git("rm", "b.md")
    project.commit()
    assert moved(project, start, "b.md", "c.md", "never.md") == {}


def test_a_staged_move_holds_after_a_rewrite(project, start):
    project.git("mv", "a.md", "c.md")
    project.write({"c.md": "all new\n"})
    assert moved(project, start, "a.md") == {"a.md": Move("c.md", None)}


def test_a_plain_move_with_an_edit_follows_a_committed_one(project, start):
    rename(project, "a.md", "c.md")
    for name in ("c.md", "b.md"):
        (project.root / name).unlink()
    project.write({"new/e.md": text("a.md") + "more\n", "other.md": "unrelated\n"})
    assert moved(project, start, "a.md", "b.md") == {"a.md": Move("new/e.md", None)}


def test_a_plain_move_follows_a_staged_one(project, start):
    project.git("mv", "a.md", "c.md")
    (project.root / "c.md").rename(project.root / "d.md")
    assert moved(project, start, "a.md") == {"a.md": Move("d.md", None)}


def test_a_rename_on_a_merged_branch(project, start):
    project.git("switch", "-c", "side")
    side = rename(project, "a.md", "c.md")
    project.git("switch", "main")
    project.commit({"x": "x"})
    project.git("merge", "--no-edit", "side")
    assert moved(project, start, "a.md") == {"a.md": Move("c.md", side)}


def test_a_name_that_two_files_have_had(project, start):
    first = rename(project, "a.md", "first.md")
    project.commit({"a.md": text("second")})
    second = rename(project, "a.md", "second.md")
    assert moved(project, start, "a.md") == {"a.md": Move("first.md", first)}
    assert Renames(Repo.discover(project.root)).destination("a.md") == Move("second.md", second)


def test_a_file_that_was_restored_before_it_moved(project, start):
    project.git("rm", "a.md")
    project.commit()
    project.commit({"a.md": text("a.md")})
    last = rename(project, "a.md", "c.md")
    assert moved(project, start, "a.md") == {"a.md": Move("c.md", last)}


def test_an_unknown_commit_gives_no_renames(project, start):
    rename(project, "a.md", "c.md")
    assert moved(project, "0123" * 10, "a.md") == {}


def test_former_names(project, start):
    rename(project, "a.md", "c.md")
    rename(project, "c.md", "d.md")
    rename(project, "b.md", "c.md")
    (project.root / "d.md").rename(project.root / "e.md")
    assert Renames(Repo.discover(project.root)).former_names("e.md") == ["d.md", "c.md", "a.md"]


def test_nothing_in_the_git_directory_is_touched(project, start):
    def state():
        return {path: path.stat().st_mtime_ns for path in (project.root / ".git").rglob("*")}

    (project.root / "a.md").rename(project.root / "c.md")
    (project.root / "link").symlink_to("nowhere")
    project.git("init", "-q", "nested")
    before = state(), (project.root / ".git").stat().st_mtime_ns
    assert moved(project, start, "a.md") == {"a.md": Move("c.md", None)}
    assert (state(), (project.root / ".git").stat().st_mtime_ns) == before


def test_a_directory_goes_where_most_of_its_files_went(project):
    project.commit({f"old/{name}": text(name) for name in "abc"})
    rename(project, "old/c", "elsewhere")
    last = rename(project, "old", "new")
    renames = Renames(Repo.discover(project.root))
    assert renames.directory_destination("old") == Move("new", last)
    assert renames.directory_destination("never") is None


@pytest.mark.parametrize(("batch", "pathspecs"), [(2, 0), (2, 9), (9, 9)])
def test_a_move_is_not_an_edit(project, monkeypatch, batch, pathspecs):
    for seconds, step in enumerate(
        [
            lambda: project.commit({"a.md": text("a"), "b.md": text("b")}),
            lambda: project.commit({"a.md": text("edited")}),
            lambda: project.commit({"b.md": "edited"}),
            lambda: rename(project, "a.md", "c.md"),
        ]
    ):
        monkeypatch.setenv("GIT_AUTHOR_DATE", f"@{seconds} +0000")
        step()
    monkeypatch.setattr("wfm.git.renames._COMMITS_AT_ONCE", batch)
    monkeypatch.setattr("wfm.git.history._MAX_PATHSPECS", pathspecs)
    checkout = Repo.discover(project.root)
    assert last_edits(checkout, ["c.md", "b.md", "untracked.md"]) == {"c.md": 1, "b.md": 2}


def test_the_history_of_a_partial_clone_fetches_no_blob(project, tmp_path):
    project.commit({"a.md": "old\n"})
    base = project.commit({"a.md": "new\n"})
    project.git("config", "uploadpack.allowFilter", "true")
    project.git("clone", "--filter=blob:none", f"file://{project.root}", str(tmp_path / "clone"))
    for root, contents in (
        (project.root, [b"new\n", b"old\n"]),
        (tmp_path / "clone", [b"new\n", None]),
    ):
        history = FileHistory(Repo.discover(root), base, ["a.md"])
        assert [history.read(blob) for blob in history.versions("a.md")] == contents
