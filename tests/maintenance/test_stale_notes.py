"""`wfm doctor` and `wfm check --stale`, in projects that have not run `wfm init`."""

import json

import pytest

from helpers.projects import Project

RULES = "# Agents\nNever touch the zebra table. See `app/old.py`.\nStart at `app/main.py`.\n"


@pytest.fixture
def plain(project):
    """On a branch from `base`, where `AGENTS.md` is stale already."""
    project.commit({"app/old.py": "a = 1\n", "app/main.py": "b = 2\n", "AGENTS.md": RULES})
    project.git("rm", "-q", "app/old.py")
    project.removal = project.commit()
    project.git("branch", "base")
    return project


def violations(project, *options):
    done = project.wfm("check", "--stale", "--json", *options)
    found = [v["message"].partition(", since")[0] for v in json.loads(done.stdout)["violations"]]
    assert done.returncode == bool(found)
    return [message.partition(': "')[0] for message in found]


def test_doctor_shows_the_sentence_and_the_commit_and_sets_nothing_up(plain):
    plain.commit({"CLAUDE.md": RULES})
    done = plain.wfm("doctor")
    for file in ("AGENTS.md", "CLAUDE.md"):
        flag = f"stale    {file}:2: app/old.py is gone, since {plain.removal[:7]}\n"
        assert f"{flag}           > See `app/old.py`.\n" in done.stdout
    assert (done.returncode, done.stdout.count("stale"), plain.git("status", "-s")) == (0, 2, "")


def test_doctor_fixes_an_instruction_file_and_nothing_else(plain):
    plain.git("mv", "app/main.py", "app/cli.py")
    plain.commit()
    assert (
        "fixed    AGENTS.md: app/main.py moved to app/cli.py" in plain.wfm("doctor", "--fix").stdout
    )
    assert (plain.root / "AGENTS.md").read_text() == RULES.replace("main", "cli")
    assert plain.git("status", "-s", "--ignored").split() == ["M", "AGENTS.md"]


def test_a_true_pointer_is_not_stale_and_one_that_never_existed_is(project):
    project.commit(
        {
            "env.example": "A=1\n",
            "out.py": "def name(s):\n    return s\n",
            "memory-bank/techContext.md": "# Tech\nCopy `env.example` to start.\n",
            "memory-bank/systemPatterns.md": "The entry point is `jobs/runner.py`, `run_job()`.\n",
        }
    )
    project.commit({"env.example": "B=2\nC=3\nD=4\n"})
    stale = json.loads(project.wfm("doctor", "--json").stdout)["stale"]
    assert [(each["cites"], each["kind"]) for each in stale] == [
        ("jobs/runner.py", "missing"),
        ("run_job()", "missing"),
    ]


def test_check_fails_for_stale_notes_only_when_asked(plain):
    assert plain.wfm("check").returncode == 0
    assert plain.wfm("check", "--stale").stdout.endswith(
        f'AGENTS.md:2: app/old.py is gone, since {plain.removal[:7]}: "See `app/old.py`."\n'
    )


def test_a_branch_fails_only_for_what_it_adds(plain):
    plain.commit({"AGENTS.md": f"Read this.\n\n{RULES}".replace("See", "Its schema is kept in")})
    assert violations(plain, "--base", "base") == []
    plain.git("mv", "AGENTS.md", "CLAUDE.md")
    plain.commit()
    assert violations(plain, "--base", "base") == []
    plain.git("mv", "app/main.py", "app/cli.py")
    plain.commit({"GEMINI.md": "Jobs are in `app/jobs.py`.\n"})
    assert violations(plain, "--base", "base") == [
        "line 5: app/main.py moved to app/cli.py",
        "line 1: app/jobs.py does not exist",
    ]


def test_staged_work_is_judged_without_what_is_unstaged(plain):
    (plain.root / "app/main.py").write_text("")
    assert violations(plain, "--staged") == []
    plain.git("rm", "-q", "--cached", "app/main.py")
    assert violations(plain, "--staged") == ["line 3: app/main.py is gone"]


def test_a_shallow_clone_that_has_the_base_is_enough(plain, tmp_path):
    plain.commit({"data.csv": "1\n", "app/main.py": "def run_all():\n    pass\n"})
    plain.commit({"AGENTS.md": f"{RULES}\nLoad `data.csv`.\n\nCall `run_all()`.\n"})
    plain.git("branch", "-f", "base")
    plain.git("rm", "-q", "data.csv")
    plain.commit({"app/main.py": "pass\n"})
    uri, clone = plain.root.as_uri(), tmp_path / "clone"
    plain.git("clone", "-q", "--depth=1", "--no-single-branch", uri, clone)
    assert violations(Project(clone), "--base", "origin/base") == [
        "line 5: data.csv is gone",
        "line 7: run_all() is gone",
    ]


def test_a_secret_in_the_sentence_is_masked(plain):
    token = "ghp_" + "aB3dE6gH9" * 4
    plain.commit({"AGENTS.md": f"Run `app/seed.py` with {token}.\n"})
    output = plain.wfm("check", "--stale").stdout
    assert "app/seed.py does not exist" in output
    assert token not in output
