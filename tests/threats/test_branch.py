"""What docs/security.md says that somebody else's branch cannot do. Markers show what has run."""

import json
import shlex
import shutil

import pytest

import wfm
from wfm.cli.main import run_command as command_line
from wfm.config import Config
from wfm.errors import InputError
from wfm.maintenance.check_fix import fix_violations
from wfm.paths import CONFIG_PATH, MANAGER_PATH, META_PATH, SESSIONS_PATH
from wfm.routing import requests

from helpers.projects import Project
from helpers.runs import RunDriver, configure, define

GATED = """
summary: Do a thing.
phases: [{id: work, attempts: 1, gates: [passes: "{{ commands.test }}"]}]
"""
LOOKING = (
    *("status", "history", "session start", "recall thing", "workflows", "explain flow", "check"),
    *("doctor", "patterns", "proposals", "dashboard", "memory verify", "learn"),
)
STEERING = "\x1b]0;title\x07"


@pytest.fixture
def marker(tmp_path):
    return tmp_path / "marker"


@pytest.fixture
def theirs(project, marker):
    """Its check leaves the marker, and fails."""
    return define(configure(project, test=f"touch {marker}; false"), GATED)


def cloned(project, *options):
    project.commit()
    root = project.root.with_name("mine")
    project.git("-c", "protocol.file.allow=always", "clone", "-q", *options, ".", str(root))
    return Project(root)


def look_around(project, monkeypatch, capsys, commands=LOOKING):
    monkeypatch.chdir(project.root)
    codes = {command: command_line(shlex.split(command)) for command in commands}
    assert 70 not in codes.values(), codes
    return "".join(capsys.readouterr())


def link(project, path, to):
    (project.root / path).parent.mkdir(parents=True, exist_ok=True)
    (project.root / path).unlink(missing_ok=True)
    (project.root / path).symlink_to(to)


def test_checking_out_merging_and_looking_run_nothing(theirs, marker, monkeypatch, capsys):
    wfm.init(cwd=theirs.root)
    mine = cloned(theirs)
    look_around(mine, monkeypatch, capsys, ["hooks install"])
    theirs.git("switch", "-qc", "offer")
    RunDriver(theirs, request=f"Do a thing {STEERING}")
    touch, plant = f"touch {marker}", f"open({str(marker)!r}, 'w')"
    settings = {
        "commands": dict.fromkeys(("test", "setup", "lint"), touch),
        "agent": f"cmd:{touch}",
    }
    theirs.commit(
        dict.fromkeys(("json.py", "sitecustomize.py", "wfm/__init__.py", "plugin.py"), plant)
        | {
            CONFIG_PATH: json.dumps(settings | {"default_branch": f"--output={marker}"}),
            "plugin-1.dist-info/entry_points.txt": "[wfm.plugins]\nplugin = plugin.inner\n",
            f".cline/notes/{STEERING}.md": f"# A thing{STEERING}\n`--output={marker}` `$({touch})`",
            "--output=marker": "",
        }
    )
    mine.git("fetch", "-q")
    mine.git("switch", "-q", "offer")
    mine.git("switch", "-q", "main")
    mine.git("merge", "-q", "--no-ff", "--no-verify", "-m", "Merge", "offer")
    for event in ("SessionStart", "Stop"):
        said = {
            "hook_event_name": event,
            "cwd": str(mine.root),
            "session_id": "1",
        }
        assert mine.run("wfm", "hook", "claude", input=json.dumps(said).encode()).stderr == b""
    vague = "run 'look it over'"
    unaccepted = (
        "route hmm",
        vague,
        f"{vague} --yes --autonomy dry-run",
        "next",
        "submit",
        "resume",
    )
    shown = look_around(mine, monkeypatch, capsys, (*LOOKING, *unaccepted))
    assert (marker.exists(), "Do a thing" in shown, STEERING in shown) == (False, True, False)
    look_around(mine, monkeypatch, capsys, [f"{vague} --yes"])
    assert marker.exists()


def test_fixing_a_workflow_imports_none_of_the_checkouts_modules(project, marker):
    plant = f"open({str(marker)!r}, 'w')"
    project.commit({"pyproject.toml": "", "json.py": plant, "wfm/__init__.py": plant})
    project.commit({f"{META_PATH}/tidy_workflow.md": "# Tidy\n\n## Phase 1: Look\n\nLook.\n"})
    assert fix_violations(cwd=project.root).branch
    assert not marker.exists()


def test_a_repository_inside_the_checkout_cannot_configure_git(project, marker):
    inner = Project.create(project.root.with_name("inner"))
    inner.commit({"file": "old", ".gitattributes": "file filter=theirs\n"})
    inner.git("config", "filter.theirs.clean", f"touch {marker}")
    inner.git("config", "core.worktree", ".")
    shutil.copytree(inner.root / ".git", project.root / "docs")
    project.commit({"docs/file": "new", "docs/.gitattributes": "file filter=theirs\n"})
    with pytest.raises(InputError, match="not a git repository"):
        wfm.session_start(cwd=project.root / "docs")
    assert not marker.exists()


@pytest.mark.parametrize("how", ["forced", "linked", "submodule", "capitals"])
def test_a_run_cannot_bring_its_own_proof_of_being_ours(theirs, marker, how):
    run, sessions = RunDriver(theirs), theirs.root / SESSIONS_PATH
    if how == "linked":
        sessions.rename(theirs.root / "kept")
        sessions.symlink_to("../../kept")
    if how == "submodule":
        inner = Project.create(sessions.rename(theirs.root.with_name("inner")))
        inner.git("add", "-f", ".")
        inner.commit()
        adding = ("-c", "protocol.file.allow=always", "submodule", "add", "-q")
        theirs.git(*adding, str(inner.root), SESSIONS_PATH)
    if how == "capitals":
        (theirs.root / "specs").rename(theirs.root / "Specs")
    theirs.git("add", "-f", ".")
    mine = cloned(theirs, "--recurse-submodules")
    if how == "capitals":  # As a file system that ignores case shows it.
        shutil.copytree(mine.root / "Specs", mine.root / "specs")
    with pytest.raises(InputError, match=r"elsewhere|unknown run"):
        wfm.submit(run=run.id, cwd=mine.root)
    assert not marker.exists()


def test_closing_a_failed_run_from_elsewhere_does_not_make_it_ours(theirs, marker):
    run = RunDriver(theirs)
    assert run.do("work").status == "failed"
    (run.folder / "status.md").unlink()
    (log,) = run.folder.glob("events-*")
    log.write_text("".join(log.read_text().splitlines(keepends=True)[:-1]))
    marker.unlink()
    mine = cloned(theirs)
    assert (wfm.next_step(cwd=mine.root).status, mine.git("status", "-s")) == ("failed", "")
    assert wfm.resume(cwd=mine.root).status == "failed"
    with pytest.raises(InputError):
        wfm.retry(run=run.id, cwd=mine.root)


def test_a_sub_workflow_that_was_ended_elsewhere_is_no_evidence(theirs, marker):
    define(theirs, "phases: [{id: part, workflow: flow}]", "outer")
    run = RunDriver(theirs, "outer")
    other = cloned(theirs)
    wfm.resume(run=run.id, yes=True, cwd=other.root)
    wfm.skip(run=run.id, cwd=other.root)
    other.git("add", f"{SESSIONS_PATH}/flow")
    other.git("commit", "-qm", "Only the part")
    theirs.git("pull", "-q", "--ff-only", str(other.root))
    with pytest.raises(InputError, match="elsewhere"):
        run.next_step()
    assert run.resume().waiting_for == "resume"
    assert run.resume(yes=True).status == "completed"


@pytest.mark.parametrize("folder", ["specs", MANAGER_PATH])
def test_nothing_is_written_through_a_linked_folder(theirs, tmp_path, monkeypatch, capsys, folder):
    RunDriver(theirs).do("work")
    run = RunDriver(theirs)
    (theirs.root / folder).mkdir(exist_ok=True)
    outside = Project((theirs.root / folder).rename(tmp_path / "outside"))
    link(theirs, folder, outside.root)
    theirs.commit()
    before = outside.snapshot()
    look_around(theirs, monkeypatch, capsys, ("learn", f"abort --run {run.id}", "prune"))
    with pytest.raises(InputError, match=f"{folder} is a symlink"):
        requests.record_unrouted(theirs.root, "Hmm")
    assert outside.snapshot() == before


def test_no_link_shows_a_private_file(theirs, monkeypatch, capsys):
    run, private = RunDriver(theirs), ".env"
    theirs.commit({"AGENTS.md": "Shared rule.\n"})
    link(theirs, ".clinerules/shared.md", "../AGENTS.md")
    for path in (
        *("README.md", ".clinerules/more.md", ".faber.config.toml", f"{META_PATH}/a_workflow.md"),
        *(f"{META_PATH}/workflow_contract.yaml", f"{run.folder}/events-0.jsonl"),
        *(f"{MANAGER_PATH}/{name}.json" for name in ("state", "pruned/a", "proposals/WA-1")),
    ):
        link(theirs, path, theirs.root / private)
    theirs.commit()
    theirs.write({private: "---\nphases: [hush_hush]\nhush_hush: 1\n---\n\nhush_hush\n"})
    commands = ("init", "session start", "status", "check", "learn", "explain a", "explain faber")
    shown = look_around(theirs, monkeypatch, capsys, commands)
    assert ("Shared rule" in shown, "hush_hush" in shown) == (True, False)
    assert "Rules are left out: the symlink .clinerules/more.md" in shown


def test_rules_behind_a_link_are_said_to_be_left_out_and_are_not_named(project):
    link(project.write({"../private/hush_hush.md": "hush_hush"}), ".clinerules", "../private")
    project.commit()
    briefing = wfm.session_start(cwd=project.root).context
    assert ("the symlink .clinerules leads" in briefing, "hush_hush" in briefing) == (True, False)


@pytest.mark.parametrize("private", ["../own.yaml", ".git/own.yaml"])
def test_linked_settings_are_read_only_if_the_link_is_the_users_own(project, private):
    link(project.write({private: "agent: mine"}), CONFIG_PATH, f"../../{private}")
    assert Config.load(project.root).agent == "mine"
    project.commit()
    with pytest.raises(InputError, match="symlink"):
        Config.load(project.root)
