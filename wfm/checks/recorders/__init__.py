"""Recorders, which see a command's tests by name and the code that they run, and their table."""

import pkgutil

from wfm import languages
from wfm.checks.recorders.base import Recorder
from wfm.checks.recorders.linters import LinterStubs


def recorders() -> list[type[Recorder]]:
    names = dict.fromkeys(language.recorder for language in languages.LANGUAGES)
    return [LinterStubs, *(pkgutil.resolve_name(name) for name in names if name)]
