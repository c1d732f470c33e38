"""A memory bank that git ignores, in whole or in part."""

import json
import re
from pathlib import Path

import pytest
from faults.jobs import STEPS

import wfm
from wfm.paths import CORE_DIRECTORIES, CORE_FILES

from helpers.runs import QUICK, RunDriver, configure, define


def adopt(repo, core, rules=".gitignore"):
    repo.commit({rules: f"/{core}/\n"})
    repo.write({f"{core}/{name}": f"# {name}\n\nFrobnicate {name}.\n" for name in CORE_FILES})
    wfm.init()
    wfm.save()


def pull_a_blank_bank(repo):
    clone = repo.clone()
    assert "lost" not in wfm.session_start(cwd=clone.root).context
    wfm.save(cwd=clone.root)
    repo.git("pull", "-q", str(clone.root), "main")


def displaced(context):
    return Path(re.search(r"copy back what you need from (\S+),", context)[1])


def test_each_command_names_the_files_and_the_rule(banked):
    banked.commit({".gitignore": "# Mine\nnotes/\n"})
    note = wfm.remember("Keep this").path
    for command in ("save", "init", "check", "doctor"):
        (warning,) = json.loads(banked.wfm(command, "--json").stdout)["warnings"]
        done = banked.wfm(command)
        assert (done.returncode, warning in done.stdout + done.stderr) == (0, True)
        assert ("`notes/` at .gitignore:2" in warning, note in warning) == (True, True)
    assert note.encode() not in banked.show("HEAD", ".cline/memory-index.md")
    assert wfm.verify_memory().problems == wfm.session_start().repairs == []


def test_a_runs_log_is_named_but_not_its_local_files(banked):
    RunDriver(define(configure(banked, test=QUICK), STEPS)).submit()
    assert list(banked.root.glob("specs/meta/sessions/*/*/.local/*"))
    assert wfm.save().warnings == []
    RunDriver(banked.write({".git/info/exclude": "*.jsonl\n"}))
    (warning,) = wfm.save().warnings
    assert re.search(r"`\*.jsonl` at .git/info/exclude:1 .* 1 file, .*/events-", warning)


def test_a_clone_has_not_lost_what_was_never_committed(banked):
    note = wfm.remember("Not added").path
    banked.git("commit", "-qam", "The index, without the note")
    assert wfm.verify_memory(cwd=banked.clone().root).problems == []
    Path(note).unlink()
    assert [problem.kind for problem in wfm.verify_memory().problems] == ["missing"]


@pytest.mark.parametrize("core", sorted(set(CORE_DIRECTORIES) - {".cline/core"}))
def test_a_clones_blank_bank_does_not_take_its_place(repo, core):
    adopt(repo, core)
    pull_a_blank_bank(repo)
    assert "Frobnicate projectbrief.md." in wfm.session_start().context
    assert json.loads(repo.wfm("doctor", "--json").stdout)["bank"]["core"] == core


def test_a_blank_bank_does_not_replace_one_that_is_its_own_repository(repo):
    adopt(repo, "memory-bank")
    repo.git("init", "-q", "memory-bank")
    pull_a_blank_bank(repo)
    context = wfm.session_start().context
    assert "core is memory-bank/, but .cline/core/ has core files too" in context


def test_a_stray_ignored_file_is_not_a_bank(banked):
    banked.commit({".gitignore": ".windsurf\n", ".windsurf/context.md": "Stray\n"})
    assert json.loads(banked.wfm("doctor", "--json").stdout)["bank"]["core"] == ".cline/core"
    assert wfm.save().warnings == []


@pytest.mark.parametrize("how", ["pull", "clean"])
def test_what_git_overwrites_or_deletes_is_kept_and_reported(repo, how):
    adopt(repo, ".cline/core", rules=".git/info/exclude")
    repo.write({".cline/core/techContext.md": "The latest.\n"})
    wfm.session_start()
    pull_a_blank_bank(repo) if how == "pull" else repo.git("clean", "-fdxq")
    wfm.remember("Before any briefing")
    folder = displaced(wfm.session_start().context)
    assert [f.read_text() for f in folder.glob("*/.cline/core/tech*")] == ["The latest.\n"]
    repo.run("rm", "-r", folder)
    assert "copy back" not in wfm.session_start().context


def test_ordinary_edits_raise_no_alarm_and_an_emptied_file_comes_back(repo):
    adopt(repo, "memory-bank")
    repo.write({"memory-bank/extra.md": "Extra\n", "memory-bank/progress.md": "Edited\n"})
    wfm.session_start()
    Path("memory-bank/extra.md").unlink()
    repo.write({"memory-bank/progress.md": ""})
    assert "copy back" not in wfm.session_start().context
    assert Path("memory-bank/progress.md").read_text() == "Edited\n"
    repo.write({".gitignore": "", "memory-bank/progress.md": "Shared\n"})
    assert wfm.save().warnings == []


def test_a_bank_behind_a_symlink_is_named(repo):
    repo.write({"../notes/projectbrief.md": "# Mine\n"})
    Path("memory-bank").symlink_to("../notes")
    assert "memory-bank/ is behind a symlink" in wfm.init().warnings[0]
