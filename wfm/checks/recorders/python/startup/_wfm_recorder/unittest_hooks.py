"""Records unittest's outermost suite, whichever runner runs it."""

from __future__ import annotations

import fnmatch
import os
import sys
import unittest

from . import request
from .log import log
from .patching import around, guarded

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator
    from typing import Any

    from .suite import Test

_NO_TESTS_EXIT_CODE = 5
_STATUSES = {
    "addSuccess": "passed",
    "addSkip": "skipped",
    "addExpectedFailure": "skipped",
    "addUnexpectedSuccess": "failed",
    "addFailure": "failed",
    "addError": "failed",
    "addSubTest": "failed",
}
_is_loading = False
"""Whether `unittest.main` has begun the suite, and has not yet run it."""


def attach(module: Any) -> None:
    around(unittest.TestProgram, "__init__", _main)
    around(unittest.TestSuite, "run", _run)
    around(unittest.TestLoader, "loadTestsFromName", _load_by_name)
    around(unittest.TestSuite, "_tearDownPreviousClass", _tear_down)
    around(unittest.TestSuite, "_handleModuleTearDown", _tear_down)
    if request.IS_PARTIAL:
        around(unittest.TestLoader, "_match_path", _match_path)


def _main(original: Callable[..., None], *args: Any, **options: Any) -> None:
    global _is_loading
    if log.suite:
        return original(*args, **options)
    guarded(log.begin_suite)
    _is_loading = True
    try:
        return original(*args, **options)
    except SystemExit as stop:
        if request.IS_PARTIAL and stop.code == _NO_TESTS_EXIT_CODE:
            raise SystemExit(0) from None
        raise
    finally:
        _is_loading = False
        guarded(log.end_suite)


def _run(original: Callable[..., Any], tests: Any, result: Any, *args: Any, **options: Any) -> Any:
    global _is_loading
    if log.suite and not _is_loading:
        return original(tests, result, *args, **options)
    was_loading, _is_loading = _is_loading, False
    guarded(log.flush if was_loading else log.begin_suite)
    observer = guarded(Observer, tests, result)
    try:
        return original(tests, result, *args, **options)
    finally:
        _is_loading = was_loading
        if observer:
            guarded(observer.detach)
        guarded(log.flush if was_loading else log.end_suite)


def _tear_down(original: Callable[..., None], *args: Any) -> None:
    """Lines that wait in the log go to the next test, which is right only for a set-up."""
    original(*args)
    if log.is_runner:
        guarded(log.flush)


def _load_by_name(original: Callable[..., Any], loader: Any, name: str, module: Any = None) -> Any:
    """unittest names an `ImportError` by the last part of `name`, and stops at any other error."""
    if not _is_loading or module:
        return original(loader, name, module)
    from . import suite

    try:
        tests = original(loader, name, module)
    except Exception as error:
        message = f"{suite.summary(error)}\n{suite.with_traceback(error)}"
        guarded(lambda: suite.load_error(suite.name_of(_find_module(name)), message))
        raise
    for test in filter(_is_placeholder, _flatten(tests)):
        test.wfm_module = name
    return tests


def _match_path(
    original: Callable[..., bool], loader: Any, name: str, path: str, glob: str
) -> bool:
    """Discovery skips other files, unless one of them may be what imports a selected test."""
    is_match = original(loader, name, path, glob)
    if not is_match or (log.suite and not _is_loading):
        return is_match
    from . import suite

    files = [os.path.basename(file) for file in suite.ONLY_FILES if _may_hold_tests(file)]
    if suite.ONLY and all(fnmatch.fnmatch(file, glob) for file in files):
        return suite.name_of(path) in suite.ONLY_FILES
    return True


def _may_hold_tests(path: str) -> bool:
    return path.endswith((".py", ".txt", ".rst", ".md"))


class Observer:
    """Selects from a suite, and listens to its result object."""

    def __init__(self, tests: Any, result: Any) -> None:
        from . import suite

        self._suite, self._result = suite, result
        self._test: Test | None = None
        if suite.ONLY is not None:
            left_out: list[str] = []
            self._select(tests, suite.ONLY, left_out)
            suite.write("listed", left_out)
        self._names = [(test.id(), self._name(test)) for test in _flatten(tests)]
        if request.ON_FAILURE != "as configured":
            result.failfast = request.ON_FAILURE == "stop"
        self._attributes = dict(vars(result))
        for method in ("startTest", "stopTest", *_STATUSES):
            if hasattr(result, method):
                around(result, method, self._listener(method))
        guarded(suite.start_tracing)

    def detach(self) -> None:
        for method in ("startTest", "stopTest", *_STATUSES):
            vars(self._result).pop(method, None)
            if method in self._attributes:
                setattr(self._result, method, self._attributes[method])

    def _listener(self, method: str) -> Callable[..., Any]:
        def listen(original: Callable[..., Any], *args: Any, **options: Any) -> Any:
            guarded(self._on_call, method, *args)
            return original(*args, **options)

        return listen

    def _on_call(self, method: str, case: Any, *details: Any) -> None:
        is_failure = method in ("addFailure", "addError", "addSubTest")
        error = details[-1][1] if is_failure and details[-1] else None
        if method == "stopTest":
            self._end(case)
            if _is_placeholder(case) and self._is_unwanted(case):
                self._result.shouldStop = False
        elif _is_placeholder(case) and error:
            text = str(error).strip()
            self._suite.load_error(self._name(case), f"{text.splitlines()[-1]}\n{text}")
        elif method == "startTest":
            if not _is_placeholder(case):
                is_doctest = hasattr(case, "_dt_test")
                self._test = self._suite.Test(self._name(case), is_doctest=is_doctest)
        elif not self._test:
            self._outside_test(case, _STATUSES[method], error)
        elif error or (method != "addSubTest" and not hasattr(case, "test_case")):
            is_assertion = isinstance(error, getattr(case, "failureException", None) or ())
            self._report(self._test, _STATUSES[method], error, is_assertion)

    def _is_unwanted(self, placeholder: Any) -> bool:
        """Another file's load error must not stop the run before the selected tests."""
        return bool(self._suite.ONLY) and self._name(placeholder) not in self._suite.ONLY_FILES

    def _end(self, case: Any) -> None:
        test, self._test = self._test, None
        if test:
            if test.status == "passed" and hasattr(case, "_dt_test"):
                guarded(self._suite.add_doctest, case._dt_test)
            test.status = test.status or "skipped"  # Only subtests were reported, and none failed.
            test.end()

    def _outside_test(self, case: Any, status: str, error: BaseException | None) -> None:
        """The fixture of a class or a module has the id `setUpClass (module.Class)`."""
        if isinstance(case, unittest.TestCase):
            names = [self._name(case)]
        else:
            owner = case.id().partition("(")[2].rstrip(")") + "."
            names = [name for test_id, name in self._names if test_id.startswith(owner)]
        for name in names:
            self._report(test := self._suite.Test(name), status, error, False)
            test.end()

    def _report(self, test: Test, status: str, error: Any, is_assertion: bool) -> None:
        test.report(status, self._suite.with_traceback(error) if error else "")
        if error:
            test.explain(error, is_assertion=is_assertion)

    def _select(self, tests: Any, only: frozenset[str], left_out: list[str]) -> None:
        kept = []
        for test in tests:
            if isinstance(test, unittest.BaseTestSuite):
                self._select(test, only, left_out)
            elif not _is_placeholder(test) and (name := self._name(test)) not in only:
                left_out.append(name)
                continue
            kept.append(test)
        tests._tests = kept

    def _name(self, test: Any) -> str:
        """The name that pytest would give it."""
        name_of = self._suite.name_of
        if _is_placeholder(test):
            return name_of(_find_module(getattr(test, "wfm_module", test._testMethodName)))
        if doctest := getattr(test, "_dt_test", None):
            return name_of(doctest.filename or doctest.name, doctest.name)
        owner = getattr(test, "_testFunc", type(test))
        path = getattr(sys.modules.get(owner.__module__), "__file__", None) or owner.__module__
        prefix = f"{owner.__module__}.{owner.__qualname__}."
        if (within := test.id()).startswith(prefix):
            within = "::".join([*owner.__qualname__.split("."), within[len(prefix) :]])
        return name_of(path, within)


def _is_placeholder(test: Any) -> bool:
    """The loader makes a test that stands for a module that failed to import, or was skipped."""
    return type(test).__module__ == "unittest.loader"


def _flatten(tests: Any) -> Iterator[Any]:
    if isinstance(tests, unittest.BaseTestSuite):
        for test in tests:
            yield from _flatten(test)
    elif tests is not None:
        yield tests


def _find_module(name: str) -> str:
    """The file of the longest part of a dotted name that is a module."""
    parts = name.split(".")
    stems = ("/".join(parts[:length]) for length in range(len(parts), 0, -1))
    files = (stem + ending for stem in stems for ending in (".py", "/__init__.py"))
    paths = (os.path.join(folder, file) for file in files for folder in sys.path)
    return next(filter(os.path.isfile, paths), name)
