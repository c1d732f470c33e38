"""Keeps other tools that run in a scratch tree away from the user's installs and caches."""

import shlex
import shutil
from pathlib import Path

from wfm.checks.python import prepend
from wfm.checks.virtualenv import write_script

# These remember files by absolute path. With a shared cache, golangci-lint reports the files of
# whichever copy it saw first, and `--fix` rewrites that copy.
_CACHES = ("GOLANGCI_LINT_CACHE", "STATICCHECK_CACHE")
# These are inside the project unless the user has moved them.
_MOVED_CACHES = ("MYPY_CACHE_DIR", "RUFF_CACHE_DIR", "NX_CACHE_DIRECTORY", "TURBO_CACHE_DIR")
_INSTALL_FOLDERS = {
    "CARGO_INSTALL_ROOT": ".",
    "GOBIN": "bin",
    "PIPX_HOME": "pipx",
    "PIPX_BIN_DIR": "bin",
    "PIPX_MAN_DIR": "man",
    "UV_TOOL_DIR": "uv",
    "UV_TOOL_BIN_DIR": "bin",
}


def use_private_caches(env: dict[str, str], scratch: Path, caches: Path) -> None:
    """`caches` must serve no scratch tree at another path."""
    for name in (*_CACHES, *(name for name in _MOVED_CACHES if name in env)):
        env[name] = str(caches / name.lower())
    if "CARGO_TARGET_DIR" in env or (scratch / "Cargo.toml").exists():
        # In a shared directory, cargo would take one checkout's build for the other's.
        env["CARGO_TARGET_DIR"] = str(scratch / "target")


def install_into(env: dict[str, str], prefix: Path) -> None:
    """Send what Go, cargo, npm, pipx and uv install for the whole user to `prefix`."""
    env.update({name: str(prefix / folder) for name, folder in _INSTALL_FOLDERS.items()})
    (prefix / "lib").mkdir(parents=True)
    if npm := shutil.which("npm", path=env.get("PATH")):
        # Not for every command: nvm refuses to load while this variable is set.
        script = 'case " $* " in *" -g "*|*" --global"*|*"=global "*|" link "*|" ln "*)\n'
        script += f"  export npm_config_prefix={shlex.quote(str(prefix))}\nesac\n"
        write_script(prefix / "bin/npm", f'{script}exec {shlex.quote(npm)} "$@"\n')
    prepend(env, "PATH", [prefix / "bin"])
