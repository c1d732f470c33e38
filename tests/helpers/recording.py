"""Running a test command with wfm's recorders."""

from wfm.checks.recording import Request
from wfm.checks.run import record_check
from wfm.checks.workspace import WorkspaceSetup, open_workspace
from wfm.git.repo import Repo


def record(project, command, *, timeout=120, overlay=None, **request):
    """Run `command` in a scratch tree of the project's HEAD. Returns the `CheckRun`."""
    repo = Repo.discover(project.root)
    with open_workspace(repo, repo.head, WorkspaceSetup(timeout), [command]) as workspace:
        workspace.check_out(overlay or {})
        return record_in(workspace, command, **request)


def record_in(workspace, command, **request):
    return record_check(workspace.run, command, workspace.path, workspace.env, Request(**request))


def statuses_of(run):
    return {test.name: test.status for test in run.recording.tests}


def who_ran(run, path, line, column=0):
    """The names of the tests that ran a place, with "" for code that ran outside any test."""
    mask = run.recording.files[path].tests_at((line, column))
    return {test.name for test in run.recording.tests_in(mask)} | ({""} if mask & 1 else set())
