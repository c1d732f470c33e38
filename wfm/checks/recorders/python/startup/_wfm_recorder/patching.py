"""Attaching to other modules, without letting an error of wfm's reach the project."""

from __future__ import annotations

import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from importlib.machinery import ModuleSpec
    from types import ModuleType
    from typing import Any


def guarded(function: Callable[..., Any], *args: Any) -> Any:
    """Call `function`. Returns `None` if it raises an error."""
    try:
        return function(*args)
    except Exception:
        return None


def around(owner: Any, name: str, wrapper: Callable[..., Any]) -> None:
    """Replace a function with `wrapper`, which gets the original as its first argument."""
    original = getattr(owner, name)

    def replacement(*args: Any, **options: Any) -> Any:
        return wrapper(original, *args, **options)

    replacement.__name__, replacement.__doc__ = name, original.__doc__
    vars(replacement)["__wrapped__"] = original
    setattr(owner, name, replacement)


def when_imported(name: str, action: Callable[[Any], object]) -> None:
    """Call `action` with a module as soon as it has been imported."""
    if name in sys.modules:
        guarded(action, sys.modules[name])
        return
    if not _Finder.actions:
        sys.meta_path.insert(0, _Finder)
    _Finder.actions[name] = action


class _Finder:
    actions: dict[str, Callable[[Any], object]] = {}  # noqa: RUF012 - typing is slow to import

    @classmethod
    def find_spec(cls, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if name not in cls.actions:
            return None
        later = sys.meta_path[sys.meta_path.index(cls) + 1 :]
        specs = (each.find_spec(name, path, target) for each in later if hasattr(each, "find_spec"))
        spec = next(filter(None, specs), None)
        if spec and hasattr(spec.loader, "exec_module"):
            spec.loader = _Loader(spec.loader, cls.actions[name])  # type: ignore[assignment]
        return spec


class _Loader:
    def __init__(self, loader: Any, action: Callable[[Any], object]) -> None:
        self._loader, self._action = loader, action

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)

    def exec_module(self, module: ModuleType) -> None:
        module.__loader__ = module.__spec__.loader = self._loader  # type: ignore[union-attr]
        self._loader.exec_module(module)
        guarded(self._action, module)
