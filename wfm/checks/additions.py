"""Tells adding tests to a file from changing the ones that it has."""

import ast
import re
import warnings

from wfm.checks.test_files import SKIP
from wfm.wording import with_lf

_DEFINITION = re.compile(rb"(?m)^[ \t]*(?:async )?(?:def|class|func?|fn|function) (\w+)|^(\w+) *=")
_EXIT = re.compile(rb"\bexit[ (]")
_AROUND_TESTS = re.compile(
    r"(?i)(?:set_?up|tear_?down)(?:_?(?:module|class|function|method))?|load_tests"
)
_STEERING = re.compile(r"pytest_\w+|pytestmark|collect_ignore\w*|__test__")


def objection(path: str, old: bytes, new: bytes) -> str | None:
    """Why `new` is more than `old` with further tests. A new file's `old` is empty."""
    if path.endswith(".py"):
        try:
            with warnings.catch_warnings(action="ignore"):
                return _in_python(ast.parse(old).body, ast.parse(new).body, is_new=not old)
        except (SyntaxError, ValueError, RecursionError):
            pass  # It may be for a newer Python than this one.
    before, after = with_lf(old).rstrip(), with_lf(new)
    added = after[len(before) :]
    if not before:
        return None
    if not after.startswith(before) or added[:1].strip():
        return "what was there is different"
    defined = {name for found in _DEFINITION.findall(added) for name in found if name}
    if SKIP.search(added) or _EXIT.search(added) or defined & set(re.findall(rb"\w+", before)):
        return "what is added could switch off or replace a test"
    return None if re.search(rb"(?i)test|\bit\(|\A\s*\Z", added) else "what is added is no test"


def _in_python(old: list[ast.stmt], new: list[ast.stmt], *, is_new: bool) -> str | None:
    """By syntax tree, so that formatting and comments are free."""
    kept = {ast.dump(node) for node in old if not _is_import(node)}
    classes = {node.name: node for node in old if isinstance(node, ast.ClassDef)}
    taken = {name for node in old if not _is_import(node) for name in _names(node)}
    imported = {name for node in old if _is_import(node) for name in _names(node)}
    for node in new:
        if _is_import(node):
            continue
        if (dumped := ast.dump(node)) in kept:
            kept.remove(dumped)
        elif isinstance(node, ast.ClassDef) and (was := classes.pop(node.name, None)):
            kept.discard(ast.dump(was))
            if why := _in_class(was, node):
                return why
        elif why := _unwelcome(node, taken | imported, is_new=is_new):
            return why
    rebound = {alias or name for _, name, alias in _imports(new) - _imports(old)}
    if _imports(old) - _imports(new) or (old and rebound & {"*", *taken, *imported}):
        return "an import is different"
    return "a test or a statement is gone" if kept else None


def _in_class(old: ast.ClassDef, new: ast.ClassDef) -> str | None:
    heads = ([ast.dump(n) for n in (*c.bases, *c.decorator_list)] for c in (old, new))
    if next(heads) != next(heads):
        return f"`{old.name}` is different"
    return _in_python(old.body, new.body, is_new=False)


def _unwelcome(node: ast.stmt, taken: set[str], *, is_new: bool) -> str | None:
    for name in _names(node):
        if name in taken:
            return f"`{name}` is different, or is defined again"
        if _STEERING.fullmatch(name) and not (is_new and name == "pytestmark"):
            return f"`{name}` steers the test runner"
    if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
        is_automatic = any("autouse" in ast.dump(d) for d in node.decorator_list)
        is_automatic |= bool(_AROUND_TESTS.fullmatch(node.name))
        return f"`{node.name}` would run for every test" if is_automatic and not is_new else None
    targets = node.targets if isinstance(node, ast.Assign) else []
    is_patch = any(not isinstance(target, ast.Name) for target in targets)
    if is_patch or not (targets or is_new):
        return f"line {node.lineno} runs at import, and could alter other tests"
    return None


def _names(node: ast.stmt) -> list[str]:
    if isinstance(node, ast.Import | ast.ImportFrom):
        return [(alias.asname or alias.name).partition(".")[0] for alias in node.names]
    if isinstance(node, ast.Assign):
        return [target.id for target in node.targets if isinstance(target, ast.Name)]
    return (
        [node.name]
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef)
        else []
    )


def _is_import(node: ast.stmt) -> bool:
    return isinstance(node, ast.Import | ast.ImportFrom)


def _imports(body: list[ast.stmt]) -> set[tuple[str | None, str, str | None]]:
    return {
        (getattr(node, "module", None), alias.name, alias.asname)
        for node in body
        if isinstance(node, ast.Import | ast.ImportFrom)
        for alias in node.names
    }
