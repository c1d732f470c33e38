"""wfm's cache, state and log folders, which are all outside the repository.

If the user's cache or state folder is not writable, wfm falls back on a private folder under the
temporary one. That may be so for one process only, as in an agent's sandbox, so data that cannot be
computed again is looked for in both places.
"""

import contextlib
import hashlib
import os
import stat
import sys
from pathlib import Path
from typing import Literal

import platformdirs

RUN_GIT_DIR = ".repository"
"""The name of a headless run's git directory, which is beside its work tree."""


_Kind = Literal["cache", "state", "log"]
_VARIABLES: dict[_Kind, str] = {"cache": "XDG_CACHE_HOME", "state": "XDG_STATE_HOME"}


def is_run_git_dir(git_dir: Path) -> bool:
    """Whether this is the git directory of a headless run's work tree."""
    return git_dir.name == RUN_GIT_DIR and git_dir.parent.parent.name == "runs"


def cache_directory(git_dir: Path) -> Path:
    """A repository's folder for results that can be computed again, and for scratch trees."""
    default = _default_for("cache", git_dir)
    return default if default and _can_write(default) else _writable("cache", _name(git_dir))


def state_directory(git_dir: Path) -> Path:
    """Where `local_state` saves. The cache is preferred to the short-lived fallback."""
    writable = filter(_can_write, _state_defaults(git_dir))
    return next(writable, None) or _writable("state", _name(git_dir))


def state_directories(git_dir: Path) -> list[Path]:
    """Every folder that `state_directory` may have returned, to this process or another."""
    return [*_state_defaults(git_dir), *_readable("state", _name(git_dir))]


def cache_directories(git_dir: Path) -> list[Path]:
    """Every folder that `cache_directory` may have returned, to this process or another."""
    return _readable("cache", _name(git_dir))


def is_in_cache(path: Path, git_dir: Path) -> bool:
    """Whether `path` is in the repository's cache, even that of a process with another home."""
    return _owner(git_dir) in path.parts


def memory_directory(git_dir: Path) -> Path:
    """The memory bank's cache folder.

    A fallback starts as a copy, so that a command in a sandbox sees what a hook saved outside it.
    """
    own, default = cache_directory(git_dir) / "memory", _default_for("cache", git_dir)
    if default and (source := default / "memory") != own:
        with contextlib.suppress(OSError):
            _copy_if_changed(source, own)
    return own


def cluster_directory() -> Path:
    """Where a cluster's worker keeps the repositories that it is sent."""
    return _writable("cache", "cluster")


def routing_directory() -> Path:
    """Where routing caches its trained weights, for all repositories with the same examples."""
    return _writable("cache", "routing")


def runs_directory(git_dir: Path) -> Path:
    return _writable("state", _owner(git_dir)) / "sessions"


def runs_directories(git_dir: Path) -> list[Path]:
    """Every folder that `runs_directory` may have returned, to this process or another."""
    return [folder / "sessions" for folder in _readable("state", _owner(git_dir))]


def data_directory(folder: str) -> Path:
    """One of wfm's data folders: inside the package in a wheel, beside it in a checkout."""
    package = Path(__file__).parent
    return package / "data" / folder if (package / "data").is_dir() else package.parent / folder


def crash_directory() -> Path:
    return _writable("log", "")


def home() -> Path:
    """The user's home. Where `Path.home` would raise, a path under which nothing exists."""
    found = Path(os.path.expanduser("~"))  # noqa: PTH111
    return found if found.is_absolute() else Path(os.devnull)


def variable_for(path: str) -> str | None:
    """The environment variable that relocates `path`, if it is in the cache or state folder."""
    for kind, variable in _VARIABLES.items():
        if (default := _default(kind)) and (
            default.is_relative_to(path) or default in Path(path).parents
        ):
            return variable
    return None


def _state_defaults(git_dir: Path) -> list[Path]:
    return list(filter(None, (_default_for("state", git_dir), _default_for("cache", git_dir))))


def _writable(kind: _Kind, name: str) -> Path:
    default = _default(kind)
    if default and _can_write(default / name):
        return default / name
    for folder in _fallbacks():
        with contextlib.suppress(OSError):
            folder.mkdir(mode=0o700)
        if _is_private(folder) and _can_write(folder):
            return folder.resolve() / kind / name
    # Nothing can be written, but what exists can be read.
    return (default or Path(os.devnull)) / name


def _readable(kind: _Kind, name: str) -> list[Path]:
    roots = [_default(kind), *(each.resolve() / kind for each in _fallbacks() if _is_private(each))]
    folders = dict.fromkeys(root / name for root in roots if root)
    return [folder for folder in folders if os.access(folder, os.R_OK | os.X_OK)]


def _default(kind: _Kind) -> Path | None:
    try:
        folder: Path = getattr(platformdirs, f"user_{kind}_path")("wfm")
    except RuntimeError:  # The user has no home, as in a container that is given any user id.
        return None
    return Path(os.path.realpath(folder)) if folder.is_absolute() else None


def _default_for(kind: _Kind, git_dir: Path) -> Path | None:
    if is_run_git_dir(git_dir):
        return git_dir.parent / f".{kind}"  # It is removed with the run's work tree.
    return default / _name(git_dir) if (default := _default(kind)) else None


def _fallbacks() -> list[Path]:
    """`tempfile.gettempdir` is not used, because its last resort is the current folder."""
    if sys.platform == "win32":
        return []
    parents = (Path(os.environ.get("TMPDIR", "")), Path("/tmp"))
    return [parent / f"wfm-{os.getuid()}" for parent in parents if parent.is_absolute()]


def _is_private(folder: Path) -> bool:
    """Anyone can make a folder or a symlink of that name, and wfm runs what it keeps there."""
    try:
        found = folder.lstat()
    except OSError:
        return False
    return stat.S_ISDIR(found.st_mode) and found.st_uid == os.getuid() and not found.st_mode & 0o077


def _can_write(folder: Path) -> bool:
    """Whether `folder` is writable, or else its nearest ancestor that exists."""
    nearest = next((each for each in (folder, *folder.parents) if os.path.lexists(each)), folder)
    return os.access(nearest, os.W_OK | os.X_OK) and nearest.is_dir()


def _copy_if_changed(source: Path, target: Path) -> None:
    import shutil

    # Files there are replaced and never edited, so any change updates the folder's mtime.
    marker = target / f"copied-{source.stat().st_mtime_ns}"
    if not marker.exists():
        shutil.rmtree(target, ignore_errors=True)
        target.mkdir(parents=True, exist_ok=True)
        for file in filter(Path.is_file, source.iterdir()):
            shutil.copyfile(file, target / file.name)
        marker.touch()


def _owner(git_dir: Path) -> str:
    """The folder name of the user's repository. A headless run's repository shares its state."""
    return git_dir.parents[2].name if is_run_git_dir(git_dir) else _name(git_dir)


def _name(git_dir: Path) -> str:
    return hashlib.sha256(os.fsencode(git_dir)).hexdigest()[:12]
