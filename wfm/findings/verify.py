"""The options that say what must pass, and the `Verifier` that they describe."""

import importlib.util
import re
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, field, replace

from wfm.checks.cached_runner import Observer
from wfm.checks.detect import detect_test_command
from wfm.checks.pool import open_cluster
from wfm.checks.suite import NoNewFailures, Suite
from wfm.checks.verifier import Verifier
from wfm.checks.workspace import Workspace, WorkspaceSetup, open_workspace, paths_with
from wfm.config import Config
from wfm.errors import InputError
from wfm.findings.model import Finding
from wfm.findings.no_worse import NoNewWarnings
from wfm.git.repo import Repo
from wfm.git.worktree import Overlay
from wfm.paths import CONFIG_PATH
from wfm.text import as_tuple

_ADDRESS = re.compile(r"(?:(?:tcp|tls|wss?)://)?[^\s/@]+:(?P<port>\d{1,5})")


@dataclass(frozen=True)
class VerifyOptions:
    verify: Sequence[str] = ()
    no_worse: Sequence[str] = ()
    allow_failing: bool = False
    skip: bool = False
    setup: Sequence[str] = ()
    copy: Sequence[str] = ()
    timeout: float | None = None
    """If the caller gives none, a run is also stopped once it takes far longer than usual."""
    default_timeout: float = 0
    cache: bool = True
    jobs: int | None = None
    """How many trees may be checked at once. By default that is one here, or one on each worker."""
    cluster: str | None = None
    overlay: Overlay = field(default_factory=dict)
    """The user's own change, if the commands are to be detected and set up with it."""
    stated_in: str | None = None
    """Where the project states the test command, if it was detected there."""
    earlier: Overlay = field(default_factory=dict)
    """Uncommitted files that count as part of the base."""
    may_skip_linters: bool = False
    """Whether the test command is the project's, whose lint step may fail on the findings."""
    without_linters: Sequence[str] = ()
    """The test commands that are to run with their linters turned off."""

    def __post_init__(self) -> None:
        if self.skip and (self.verify or self.no_worse):
            raise InputError("--no-verify contradicts --verify and --no-worse", "drop one of them")
        if not all(command.strip() for command in (*self.verify, *self.no_worse, *self.setup)):
            raise InputError("a command is empty", "is a shell variable unset?")
        if self.timeout is not None and not self.timeout > 0:
            raise InputError("--timeout must be above 0", "give it in seconds")
        if self.jobs is not None and self.jobs < 1:
            hint = "give how many work trees may be busy at once"
            raise InputError("--jobs must be at least 1", hint)
        if self.cluster is not None:
            self._require_cluster(self.cluster)

    def _require_cluster(self, address: str) -> None:
        if self.skip:
            raise InputError("--no-verify contradicts --cluster", "drop one of them")
        if not (match := _ADDRESS.fullmatch(address)) or int(match["port"]) >= 2**16:
            raise InputError(f'--cluster "{address}" is not an address', "give tcp://HOST:PORT")
        if importlib.util.find_spec("distributed") is None:
            raise InputError("--cluster needs Dask", "in wfm's clone: pip install '.[cluster]'")

    def completed_from(
        self, config: Config, repo: Repo, base: str, overlay: Overlay | None = None
    ) -> "VerifyOptions":
        """These options, with the project's settings wherever the caller gave none."""
        commands = config.commands
        completed = replace(
            self,
            setup=self.setup or as_tuple(commands.setup),
            copy=(*self.copy, *config.copy_files),
            default_timeout=config.limits.timeout,
            overlay=overlay or {},
        )
        if self.skip:
            return completed
        test, source = commands.test, None
        if not (self.verify or test):
            files = paths_with(repo, base, {**self.earlier, **completed.overlay})
            found = detect_test_command(repo, files, base)
            test, source = found.command, found.source if found.is_stated else None
        return replace(
            completed,
            verify=self.verify or as_tuple(test),
            stated_in=source,
            no_worse=self.no_worse or as_tuple(commands.lint),
        )

    def require_checks(self, findings: Sequence[Finding] = ()) -> None:
        """Raise `InputError` if there is no check, unless every finding has a `verify_command`."""
        self_checking = findings and all(finding.verify_command for finding in findings)
        if not (self.skip or self.verify or self.no_worse or self_checking):
            raise InputError(
                "no test command is configured, and none could be detected",
                f"pass --verify CMD, set commands.test in {CONFIG_PATH}, or pass --no-verify",
            )

    @property
    def workspace_setup(self) -> WorkspaceSetup:
        return WorkspaceSetup(
            self.timeout or self.default_timeout or Config().limits.timeout,
            self.setup,
            self.copy,
            self.overlay,
            self.earlier,
        )


_MAX_TREES = 64


def open_verifier(
    stack: ExitStack,
    workspace: Workspace,
    how: VerifyOptions,
    observe: Observer,
    progress: Callable[[str], None],
    warn: Callable[[str], None],
    suite: type[Suite] = Suite,
) -> Verifier:
    trees, cluster = [], None
    if how.cluster:
        cluster = stack.enter_context(open_cluster(how.cluster, workspace, how.jobs, progress))
        if how.copy:
            warn("copied files stay on this machine: the workers have only what --setup makes")
    else:
        # One after another: git cannot add two work trees at once, and set-ups may share a cache.
        for number in range(2, min(how.jobs or 1, _MAX_TREES) + 1):
            progress(f"preparing work tree {number}")
            base, commands = workspace.worktree.base, workspace.commands
            trees += [
                stack.enter_context(
                    open_workspace(workspace.repo, base, how.workspace_setup, commands)
                )
            ]
    kind = NoNewFailures if how.allow_failing else suite
    verifier = Verifier(
        [workspace, *trees],
        [kind(each, each in how.without_linters, how.may_skip_linters) for each in how.verify],
        list(map(NoNewWarnings, how.no_worse)),
        cluster=cluster,
        use_cache=how.cache,
        cuts_hangs=how.timeout is None,
        observe=observe,
        progress=progress,
        warn=warn,
    )
    return stack.enter_context(closing(verifier))
