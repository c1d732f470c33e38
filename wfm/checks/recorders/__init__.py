"""Recorders, which see a command's tests by name and the code that they run, and their table."""

import pkgutil

from wfm import languages
from wfm.checks.recorders.base import Recorder
from wfm.checks.recorders.linters import LinterStubs
from wfm.languages.base import Language


def recorders() -> list[type[Recorder]]:
    found = dict.fromkeys(map(recorder_of, languages.LANGUAGES))
    return [LinterStubs, *filter(None, found)]


def recorder_of(language: Language) -> type[Recorder] | None:
    return pkgutil.resolve_name(language.recorder) if language.recorder else None
