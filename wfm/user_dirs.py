"""Where wfm keeps what is not versioned. None of it is inside a repository.

Where the user's cache or state folder cannot be written, a private folder under the temporary one
stands in. That may hold for one process only, as in an agent's sandbox, so whatever cannot be made
again is looked for in both.
"""

import contextlib
import hashlib
import os
import stat
import sys
from pathlib import Path
from typing import Literal

import platformdirs

# MERGED git.run_layout: Where the work tree of a run that wfm leads has its git directory. Hooks
# import this.


RUN_GIT_DIR = ".repository"
"""Beside the work tree."""


def is_run_git_dir(git_dir: Path) -> bool:
    return git_dir.name == RUN_GIT_DIR and git_dir.parent.parent.name == "runs"


_Kind = Literal["cache", "state", "log"]
_VARIABLES: dict[_Kind, str] = {"cache": "XDG_CACHE_HOME", "state": "XDG_STATE_HOME"}


def cache_directory(git_dir: Path) -> Path:
    usual = _usual_cache(git_dir)
    return usual if usual and _can_write(usual) else _writable("cache", _name(git_dir))


def cache_directories(git_dir: Path) -> list[Path]:
    """Every place that `cache_directory` may have given, to this process or another."""
    return _readable("cache", _name(git_dir))


def is_in_cache(path: Path, git_dir: Path) -> bool:
    """Also in the cache of a process with another home or temporary folder."""
    return _owner(git_dir) in path.parts


def memory_directory(git_dir: Path) -> Path:
    """A stand-in begins as a copy, so a command in a sandbox sees what a hook noted outside."""
    own, usual = cache_directory(git_dir) / "memory", _usual_cache(git_dir)
    if usual and (source := usual / "memory") != own:
        with contextlib.suppress(OSError):
            _copy_if_changed(source, own)
    return own


def cluster_directory() -> Path:
    """Where a cluster's worker keeps the repositories that it is sent."""
    return _writable("cache", "cluster")


def routing_directory() -> Path:
    """What routing has learnt, which holds for every repository with the same examples."""
    return _writable("cache", "routing")


def runs_directory(git_dir: Path) -> Path:
    return _writable("state", _owner(git_dir)) / "sessions"


def runs_directories(git_dir: Path) -> list[Path]:
    """Every place that `runs_directory` may have given, to this process or another."""
    return [folder / "sessions" for folder in _readable("state", _owner(git_dir))]


def data_directory(folder: str) -> Path:
    """One of wfm's data folders: inside the package in a wheel, beside it in a checkout."""
    package = Path(__file__).parent
    return package / "data" / folder if (package / "data").is_dir() else package.parent / folder


def crash_directory() -> Path:
    return _writable("log", "")


def home() -> Path:
    """`Path.home` raises for a user who has none. Nothing exists inside the result then."""
    found = Path(os.path.expanduser("~"))  # noqa: PTH111
    return found if found.is_absolute() else Path(os.devnull)


def variable_for(path: str) -> str | None:
    """The environment variable that would move `path`, if that is in one of these places."""
    for kind, variable in _VARIABLES.items():
        if (usual := _usual(kind)) and (usual.is_relative_to(path) or usual in Path(path).parents):
            return variable
    return None


def _writable(kind: _Kind, name: str) -> Path:
    usual = _usual(kind)
    if usual and _can_write(usual / name):
        return usual / name
    for folder in _stand_ins():
        with contextlib.suppress(OSError):
            folder.mkdir(mode=0o700)
        if _is_private(folder) and _can_write(folder):
            return folder.resolve() / kind / name
    # Nothing can be written, but what exists can be read.
    return (usual or Path(os.devnull)) / name


def _readable(kind: _Kind, name: str) -> list[Path]:
    roots = [_usual(kind), *(each.resolve() / kind for each in _stand_ins() if _is_private(each))]
    folders = dict.fromkeys(root / name for root in roots if root)
    return [folder for folder in folders if os.access(folder, os.R_OK | os.X_OK)]


def _usual(kind: _Kind) -> Path | None:
    try:
        folder: Path = getattr(platformdirs, f"user_{kind}_path")("wfm")
    except RuntimeError:  # The user has no home, as in a container that is given any user id.
        return None
    return Path(os.path.realpath(folder)) if folder.is_absolute() else None


def _usual_cache(git_dir: Path) -> Path | None:
    if is_run_git_dir(git_dir):
        return git_dir.parent / ".cache"  # It goes with the run's work tree.
    return usual / _name(git_dir) if (usual := _usual("cache")) else None


def _stand_ins() -> list[Path]:
    """Not `tempfile.gettempdir`, whose last resort is the current folder."""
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
    """In it, or else in the nearest folder above that exists."""
    nearest = next((each for each in (folder, *folder.parents) if os.path.lexists(each)), folder)
    return os.access(nearest, os.W_OK | os.X_OK) and nearest.is_dir()


def _copy_if_changed(source: Path, target: Path) -> None:
    import shutil

    # Files there are replaced, not edited, which moves the folder's time.
    stamp = target / f"copied-{source.stat().st_mtime_ns}"
    if not stamp.exists():
        shutil.rmtree(target, ignore_errors=True)
        target.mkdir(parents=True, exist_ok=True)
        for file in filter(Path.is_file, source.iterdir()):
            shutil.copyfile(file, target / file.name)
        stamp.touch()


def _owner(git_dir: Path) -> str:
    """A run's own repository lies in the cache of the user's, whose lasting state it shares."""
    return git_dir.parents[2].name if is_run_git_dir(git_dir) else _name(git_dir)


def _name(git_dir: Path) -> str:
    return hashlib.sha256(os.fsencode(git_dir)).hexdigest()[:12]
