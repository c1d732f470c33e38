"""How the caller and the project want changes checked."""

import importlib.util
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from wfm.checks.detect import detect_test_command
from wfm.checks.workspace import Furnishing
from wfm.config import Config
from wfm.errors import InputError
from wfm.findings.model import Finding
from wfm.git.repository import Repository
from wfm.layout import CONFIG_PATH
from wfm.wording import listed

_ADDRESS = re.compile(r"(?:(?:tcp|tls|wss?)://)?[^\s/@]+:(?P<port>\d{1,5})")


@dataclass(frozen=True)
class Verification:
    verify: Sequence[str] = ()
    no_worse: Sequence[str] = ()
    allow_failing: bool = False
    skip: bool = False
    setup: Sequence[str] = ()
    copy: Sequence[str] = ()
    timeout: float | None = None
    cache: bool = True
    jobs: int | None = None
    """How many trees may be checked at once. By default that is one here, or one on each worker."""
    cluster: str | None = None

    def __post_init__(self) -> None:
        if self.skip and (self.verify or self.no_worse):
            raise InputError("--no-verify contradicts --verify and --no-worse", "drop one of them")
        if not all(command.strip() for command in (*self.verify, *self.no_worse, *self.setup)):
            raise InputError("a command is empty", "is a shell variable unset?")
        if self.timeout is not None and not self.timeout > 0:
            raise InputError("--timeout must be above 0", "give it in seconds")
        if self.cluster is not None:
            self._require_cluster(self.cluster)

    def _require_cluster(self, address: str) -> None:
        if self.skip:
            raise InputError("--no-verify contradicts --cluster", "drop one of them")
        if not (match := _ADDRESS.fullmatch(address)) or int(match["port"]) >= 2**16:
            raise InputError(f'--cluster "{address}" is no address', "give tcp://HOST:PORT")
        if importlib.util.find_spec("distributed") is None:
            raise InputError("--cluster needs Dask", "in wfm's clone: pip install '.[cluster]'")

    def completed_from(self, config: Config, repo: Repository, base: str) -> "Verification":
        """With the project's settings wherever the caller gave none."""
        commands = config.commands
        completed = replace(
            self,
            setup=self.setup or listed(commands.setup),
            copy=(*self.copy, *config.copy_files),
            timeout=self.timeout or config.limits.timeout,
        )
        if self.skip:
            return completed
        test = commands.test or detect_test_command(repo.root, repo.files(base))
        return replace(
            completed,
            verify=self.verify or listed(test),
            no_worse=self.no_worse or listed(commands.lint),
        )

    def require_gate(self, findings: Sequence[Finding] = ()) -> None:
        """Findings that all bring a command of their own need no other."""
        self_checking = findings and all(finding.verify_command for finding in findings)
        if not (self.skip or self.verify or self.no_worse or self_checking):
            raise InputError(
                "no test command is configured, and none could be detected",
                f"pass --verify CMD, set commands.test in {CONFIG_PATH}, or pass --no-verify",
            )

    @property
    def furnishing(self) -> Furnishing:
        return Furnishing(self.timeout or Config().limits.timeout, self.setup, self.copy)
