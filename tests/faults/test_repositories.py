"""Unusual repository layouts, each tried with every main command."""

import pytest
from faults.jobs import HEADLESS_RUN, set_up_project
from learning.sample_runs import play

import wfm
from wfm.cli import main
from wfm.errors import InputError
from wfm.learning.learn import learn
from wfm.paths import SESSIONS_PATH

from helpers.projects import Project, change, require, statuses


def cloned(project, *options):
    project.git("config", "uploadpack.allowFilter", "true")
    project.git("clone", "-q", *options, project.root.as_uri(), "../clone")
    return Project(project.root.parent / "clone")


def detached(project):
    project.git("switch", "-q", "--detach")


def in_mid_rebase(project):
    project.git("switch", "-qc", "topic")
    project.commit({"both": "topic\n"})
    project.git("switch", "-q", "main")
    project.commit({"both": "main\n"})
    assert project.run("git", "rebase", "main", "topic").returncode


def shallow(project):
    return cloned(project, "--depth", "1")


def sparse(project):
    project.git("sparse-checkout", "set", "--sparse-index", "src", "specs")


def partial(project):
    return cloned(project, "--filter=blob:none")


def partial_and_sparse(project):
    clone = cloned(project, "--filter=blob:none", "--sparse")
    clone.git("sparse-checkout", "set", "src", "specs")
    return clone


def with_a_submodule(project):
    Project.create(project.root.parent / "library").commit({"lib.py": "x = 1\n"})
    project.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", "../library")
    project.commit()


def as_a_submodule(project):
    outer = Project.create(project.root.parent / "outer")
    outer.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", "../project")
    return Project(outer.root / "project")


def lfs(project):
    require("git-lfs")
    project.git("lfs", "install")
    project.git("lfs", "track", "*.bin")
    project.commit({"src/large.bin": bytes(range(256))})


def autocrlf(project):
    return cloned(project, "--config", "core.autocrlf=true", "--no-checkout")


def signed(project):
    require("ssh-keygen")
    key = str(project.root.parent / "key")
    project.run("ssh-keygen", "-qt", "ed25519", "-N", "", "-f", key, check=True)
    for name, value in {"gpg.format": "ssh", "user.signingKey": key, "commit.gpgSign": "1"}.items():
        project.git("config", name, value)


def another_default_branch(project):
    project.git("branch", "-m", "release/stable")
    return cloned(project)


def other_scripts(project):
    project.commit({"src/данные и 表.txt": "fine\n"})
    return Project(project.root.rename(project.root.with_name("мой 项目 (it's new)")))


SHAPES = (
    *(detached, in_mid_rebase, shallow, sparse, partial, partial_and_sparse, with_a_submodule),
    *(as_a_submodule, lfs, autocrlf, signed, another_default_branch, other_scripts),
)


@pytest.mark.parametrize("shape", SHAPES, ids=lambda shape: shape.__name__)
def test_every_job_works(project, shape, monkeypatch, capsys):
    def do(*arguments):
        code, said = main.run_command(arguments), capsys.readouterr()
        assert code == 0, (arguments, said)
        return said.out

    set_up_project(project).commit({".gitattributes": "*.sh eol=lf\n"})
    project = shape(project) or project
    if shape is autocrlf:
        project.git("checkout", "-q", "main")
    monkeypatch.chdir(project.root)
    head, index = project.git("rev-parse", "HEAD"), project.git("ls-files", "--stage")

    do("init")
    do("remember", "The values are in src/m0.py")
    do("task", "start", "Change the values")
    do("session", "end", "--next", "Land them")
    assert "Land them" in wfm.session_start().context

    landed = project.implement([change(0), change(1, "BAD")])
    assert statuses(landed) == {"F0": "resolved", "F1": "failed"}
    assert project.show(landed.branch, "src/m0.py").startswith(b'v0 = "ok"\nv1 = 1\n')
    play(project, refusals=1)
    do(*HEADLESS_RUN)
    (headless,) = (name for name in project.branches() if name.startswith("wfm/flow"))
    for branch, edited in ((landed.branch, "src/m0.py"), (headless, "src/new")):
        changed = project.git("diff", "--name-only", head, branch, "--", f":!{SESSIONS_PATH}")
        assert changed == edited
        assert ("gpgsig" in project.git("cat-file", "commit", branch)) == (shape is signed)

    do("check")
    assert len(learn().survey.history.began) == 3
    do("dashboard", "--json")
    assert (project.git("rev-parse", "HEAD"), project.git("ls-files", "--stage")) == (head, index)

    if shape is not in_mid_rebase:
        do("save")
        assert b"src/m0.py" in project.run("git", "show", "HEAD").stdout


def test_what_a_sparse_checkout_hides_is_neither_ignored_nor_overwritten(project):
    wfm.init(cwd=set_up_project(project).root)
    project.commit()
    project.git("sparse-checkout", "set", "src")
    for act in (wfm.init, wfm.session_start, lambda cwd: wfm.start("tdd", "Add it", cwd=cwd)):
        with pytest.raises(InputError, match="outside this sparse checkout") as refusal:
            act(cwd=project.root)
    assert project.git("status", "--porcelain") == ""
    project.git(*refusal.value.hint.split("`")[1].split()[1:])
    assert wfm.session_start(cwd=project.root).problems == []
