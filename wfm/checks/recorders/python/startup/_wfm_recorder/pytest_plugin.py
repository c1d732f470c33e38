"""The plugin for pytest 7 and later. It is registered directly, so no option turns it off."""

from __future__ import annotations

import os

from . import request, suite
from .log import log
from .patching import around, guarded

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Generator
    from typing import Any

    Wrapper = Generator[None, Any, None]

_OLDEST_VERSION = 7
_FEW_TESTS = 30
"""Starting xdist's workers takes longer than running this many tests usually does."""
_WORKER_KEY = "wfm_recorder"


def attach(module: Any) -> None:
    def get_config(original: Callable[..., Any], *args: Any, **options: Any) -> Any:
        config = original(*args, **options)
        guarded(_register, config)
        return config

    around(module, "get_config", get_config)


def _register(config: Any) -> None:
    import pytest

    if int(pytest.__version__.partition(".")[0]) >= _OLDEST_VERSION:
        config.pluginmanager.register(Nested(pytest) if log.suite else Plugin(pytest, config))


def _hook(**options: bool) -> Callable[[Any], Any]:
    """`pytest.hookimpl`, which cannot be imported until pytest has finished loading."""
    from pluggy import HookimplMarker

    return HookimplMarker("pytest")(**options)  # type: ignore[call-overload,no-any-return]


class Nested:
    """A pytest below a running suite is left alone, unless it is one of that suite's workers."""

    def __init__(self, pytest: Any) -> None:
        self._pytest = pytest

    def pytest_configure(self, config: Any) -> None:
        if not log.is_runner and getattr(config, "workerinput", {}).get(_WORKER_KEY):
            guarded(lambda: config.pluginmanager.register(Plugin(self._pytest, config)))


class Plugin:
    def __init__(self, pytest: Any, config: Any) -> None:
        self._pytest, self._config = pytest, config
        self._names: dict[int, str] = {}
        self._test: suite.Test | None = None
        self._is_serial = suite.ONLY is not None and len(suite.ONLY) <= _FEW_TESTS
        self._folders = {folder for file in suite.ONLY_FILES for folder in _with_parents(file)}
        log.begin_suite()
        config.add_cleanup(lambda: guarded(log.end_suite))

    @_hook(hookwrapper=True, tryfirst=True)
    def pytest_load_initial_conftests(self, early_config: Any) -> Wrapper:
        if request.IS_PARTIAL:  # pytest-cov starts in this hook.
            early_config.known_args_namespace.cov_fail_under = 0
            if self._is_serial:
                early_config.known_args_namespace.no_cov = True
        outcome = yield
        if outcome.excinfo:
            guarded(self._conftest_failed, outcome.excinfo[1])

    @_hook(hookwrapper=True, tryfirst=True)
    def pytest_cmdline_main(self, config: Any) -> Wrapper:
        options = vars(config.option)
        if self._is_serial and "numprocesses" in options:
            options.update(numprocesses=0, dist="no", distload=False, tx=[])
        if request.ON_FAILURE == "stop":
            options.update(maxfail=1)
        elif request.ON_FAILURE == "continue":
            options.update(maxfail=0, continue_on_collection_errors=True, stepwise=False)
        yield

    @_hook(optionalhook=True)
    def pytest_configure_node(self, node: Any) -> None:
        node.workerinput[_WORKER_KEY] = True

    @_hook(tryfirst=True)
    def pytest_ignore_collect(self, collection_path: Any) -> bool | None:
        return guarded(self._is_unwanted, collection_path) or None

    @_hook(hookwrapper=True)
    def pytest_make_collect_report(self, collector: Any) -> Wrapper:
        guarded(self._skip_if_unwanted, collector)
        outcome = yield
        guarded(lambda: self._collected(collector, outcome.get_result()))

    def pytest_itemcollected(self, item: Any) -> None:
        guarded(self._name, item)  # Before xdist adds the item's group to its id.

    @_hook(hookwrapper=True, tryfirst=True)
    def pytest_collection_modifyitems(self, items: list[Any]) -> Wrapper:
        yield
        if suite.ONLY is not None:
            guarded(self._select, items, suite.ONLY)

    @_hook(hookwrapper=True, tryfirst=True)
    def pytest_runtest_protocol(self, item: Any) -> Wrapper:
        guarded(self._start, item)
        yield
        guarded(self._end, item)

    def pytest_runtest_logreport(self, report: Any) -> None:
        if self._test:  # xdist's controller gets the reports too, and runs no test.
            guarded(self._report, self._test, report)

    def pytest_exception_interact(self, call: Any, report: Any) -> None:
        if self._test and self._test.status == "failed":
            guarded(self._explain, self._test, call)

    @_hook(trylast=True)
    def pytest_sessionfinish(self, session: Any) -> None:
        codes = self._pytest.ExitCode
        if request.IS_PARTIAL and session.exitstatus == codes.NO_TESTS_COLLECTED:
            session.exitstatus = codes.OK

    def _conftest_failed(self, failure: Any) -> None:
        error = failure.__cause__
        message = f"{suite.summary(error)}\n{suite.with_traceback(error)}"
        suite.load_error(suite.name_of(str(failure.path)), message)

    def _is_unwanted(self, path: Any) -> bool:
        if not suite.ONLY or path.name == "__init__.py":  # For pytest 7, that is the package.
            return False
        return suite.name_of(str(path)) not in self._folders

    def _skip_if_unwanted(self, collector: Any) -> None:
        """`pytest_ignore_collect` is not asked about the files on the command line."""
        is_file = isinstance(collector, self._pytest.File)
        names_tests = any("::" in argument for argument in self._config.args)
        if is_file and not names_tests and self._is_unwanted(collector.path):
            collector.collect = list

    def _collected(self, collector: Any, report: Any) -> None:
        name = suite.name_of(str(collector.path), report.nodeid.partition("::")[2]) or "."
        if report.failed:
            text = report.longreprtext
            errors = [line[1:].strip() for line in text.splitlines() if line.startswith("E ")]
            suite.load_error(name, "\n".join([*errors[-1:], text]))
        elif report.skipped:
            suite.write("end", name, "skipped", "", 0, None)

    def _name(self, item: Any) -> str:
        if id(item) not in self._names:
            within = item.nodeid.partition("::")[2] or item.name
            self._names[id(item)] = suite.name_of(str(item.path), within)
        return self._names[id(item)]

    def _select(self, items: list[Any], only: frozenset[str]) -> None:
        left_out = [item for item in items if self._name(item) not in only]
        suite.write("listed", [self._name(item) for item in left_out])
        items[:] = [item for item in items if self._name(item) in only]
        self._config.hook.pytest_deselected(items=left_out)

    def _start(self, item: Any) -> None:
        guarded(log.flush)
        is_doctest = hasattr(item, "dtest")
        is_code = is_doctest or isinstance(item, self._pytest.Function)
        self._test = suite.Test(self._name(item), is_code=is_code, is_doctest=is_doctest)

    def _end(self, item: Any) -> None:
        test, self._test = self._test, None
        if test:
            if test.status == "passed" and hasattr(item, "dtest"):
                guarded(suite.add_doctest, item.dtest)
            test.end()

    def _report(self, test: suite.Test, report: Any) -> None:
        if report.failed:
            test.report("failed", report.longreprtext)
        elif hasattr(report, "context"):  # A subtest's pass or skip says nothing of the whole.
            return
        elif report.skipped or hasattr(report, "wasxfail"):
            test.report("skipped")
        elif report.passed and report.when == "call":
            test.report("passed")

    def _explain(self, test: suite.Test, call: Any) -> None:
        error = call.excinfo.value
        checks = (AssertionError, self._pytest.fail.Exception)
        if type(error).__module__ in ("doctest", "_pytest.doctest"):
            error = getattr(error, "failures", [error])[0]
            checks += (type(error),)  # type: ignore[assignment]
            error = error.exc_info[1] if hasattr(error, "exc_info") else error
        test.explain(error, is_assertion=isinstance(error, checks) and call.when != "setup")


def _with_parents(path: str) -> Generator[str, None, None]:
    yield path
    while path.strip("/"):
        yield (path := os.path.dirname(path))
