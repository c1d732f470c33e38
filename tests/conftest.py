import gc
import os
import shutil
import sys
import tempfile

import pytest
from hypothesis import settings

from wfm import user_dirs

from helpers import project_python
from helpers.projects import ORIGINAL_ENV, Project

pytest.register_assert_rewrite("helpers.delivery", "forges.contract", "forges.review_contract")
settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, max_examples=200
)
settings.load_profile("seeded")
gc.set_threshold(100_000)  # As in the command line. The default costs a tenth of the time.


def pytest_xdist_auto_num_workers():
    """One more than there are cores, since many tests wait for a child."""
    return len(os.sched_getaffinity(0)) + 1 if sys.platform == "linux" else None


def pytest_collection_finish():
    """The collector need not look at the modules and the tests again."""
    gc.freeze()


@pytest.fixture(scope="session")
def program_folders(tmp_path_factory):
    """What goes before this machine's own programs on `PATH`."""
    return [project_python.create(tmp_path_factory.mktemp("python"))]


@pytest.fixture(scope="session")
def git_template(tmp_path_factory):
    """git's own template, less the sample hooks that it would copy into each repository."""
    folder = tmp_path_factory.mktemp("template")
    for name in ("hooks", "info"):
        (folder / name).mkdir()
    (folder / "info/exclude").touch()
    return folder


@pytest.fixture(autouse=True)
def sealed_environment(tmp_path, monkeypatch, program_folders, git_template):
    """No test sees this machine's git settings or caches, or writes outside its folder."""
    for name in os.environ.keys() - {"PYTEST_CURRENT_TEST"}:
        monkeypatch.delenv(name)
    home = tmp_path / "home"
    home.mkdir()
    (home / ".gitconfig").write_text(
        "[user]\nname = Test\nemail = test@example.invalid\n[init]\ndefaultBranch = main\n"
        "[maintenance]\nauto = false\n"
    )
    sealed = {
        "HOME": home,
        "PATH": os.pathsep.join([*map(str, program_folders), ORIGINAL_ENV["PATH"]]),
        "TMPDIR": tempfile.gettempdir(),
        "LANG": "C.UTF-8",
        "GIT_CONFIG_NOSYSTEM": 1,
        "GIT_TEMPLATE_DIR": git_template,
        "GIT_CEILING_DIRECTORIES": tmp_path,
        "GIT_AUTHOR_DATE": "2026-01-01T00:00:00Z",
        "GIT_COMMITTER_DATE": "2026-01-01T00:00:00Z",
        "RUSTUP_HOME": ORIGINAL_ENV.get("RUSTUP_HOME", f"{ORIGINAL_ENV['HOME']}/.rustup"),
        # A project's pytest would otherwise search for plugins, at each of its runs.
        "PYTEST_DISABLE_PLUGIN_AUTOLOAD": 1,
        "PYTEST_PLUGINS": "pytest_cov.plugin",
        "npm_config_update_notifier": "false",
    }
    for name, value in sealed.items():
        monkeypatch.setenv(name, str(value))
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def project(tmp_path):
    return Project.create(tmp_path / "project")


@pytest.fixture(scope="session")
def trainings(tmp_path_factory):
    return tmp_path_factory.mktemp("trainings")


@pytest.fixture
def shared_training(sealed_environment, trainings):
    """Routing trains once for all such tests, as it does for all of a user's repositories."""
    folder = user_dirs.routing_directory()
    folder.parent.mkdir(parents=True, exist_ok=True)
    folder.symlink_to(trainings)


@pytest.fixture
def no_cache(monkeypatch):
    """In this process, neither the user's cache nor a stand-in can be written."""
    monkeypatch.setenv("XDG_CACHE_HOME", "/dev/null/cache")
    monkeypatch.setattr("wfm.user_dirs._fallbacks", list)


@pytest.fixture
def stable_path(tmp_path, monkeypatch):
    """A `PATH` with no Python on it, for tests that expect cached results.

    The cache key covers the ctime of every program and installed package. Packages are often hard
    links, whose ctime changes whenever another environment is made from the same files.
    """
    (folder := tmp_path / "programs").mkdir()
    for name in ("git", "sh", "env", "grep", "ps", "sleep", "wc"):
        (folder / name).symlink_to(shutil.which(name))
    monkeypatch.setenv("PATH", str(folder))
