"""File content that also sets the file's mode, so that an overlay can change one."""

from typing import Self

from wfm.git.repo import Mode

REGULAR = (Mode.FILE, Mode.EXECUTABLE)


class WithMode(bytes):
    """Content whose file has another mode than in the commit beneath it.

    Plain bytes leave the mode as it is, and make a new file that is not executable. The two never
    compare equal, so whatever compares or caches content also tells the modes apart. A slice or a
    concatenation is plain bytes again.
    """

    mode: Mode

    def __new__(cls, data: bytes, mode: Mode) -> Self:
        made = super().__new__(cls, data)
        made.mode = mode
        return made

    def __reduce__(self) -> tuple[type[Self], tuple[bytes, Mode]]:
        return type(self), (self[:], self.mode)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, WithMode) and self.mode is other.mode and super().__eq__(other)

    def __ne__(self, other: object) -> bool:
        return not self == other

    __hash__ = bytes.__hash__


def mode_of(*contents: bytes | None) -> Mode | None:
    """The mode that the last of these to set one sets."""
    return next((data.mode for data in reversed(contents) if isinstance(data, WithMode)), None)


def with_mode(data: bytes, mode: Mode | None, *, unless: Mode | None = None) -> bytes:
    """`data`, setting `mode` if there is one and it is not `unless`."""
    return data if mode is None or mode is unless else WithMode(data, mode)
