"""What could not be read. It becomes a note on the page, and the rest is still shown."""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass, field

from wfm.engine.deciding import fold
from wfm.errors import WfmError


@dataclass
class Damage:
    notes: list[str] = field(default_factory=list)

    def add(self, *notes: str) -> None:
        self.notes = list(dict.fromkeys([*self.notes, *notes]))

    @contextlib.contextmanager
    def noted(self, place: str) -> Iterator[None]:
        try:
            yield
        except WfmError as error:
            self.add(error.message + (f" ({error.hint})" if error.hint else ""))
        except OSError as error:
            self.add(f"{place} cannot be read: {error.strerror}")
        except fold.DAMAGE as error:
            self.add(f"{place} cannot be followed ({type(error).__name__}); restore it from git")
