"""The names of keys, and the bytes that xterm sends for them."""

import difflib
import re
from dataclasses import dataclass

_SHIFT, _ALT, _CTRL = 1, 2, 4
_MODIFIERS = {"shift": _SHIFT, "alt": _ALT, "meta": _ALT, "ctrl": _CTRL, "control": _CTRL}
_MODIFIERS |= {"s": _SHIFT, "m": _ALT, "c": _CTRL}  # As tmux and Emacs write them.
_MODIFIER = re.compile(rf"({'|'.join(_MODIFIERS)})[-+](?=.)", re.IGNORECASE)

_CHARACTERS = {"Enter": "\r", "Escape": "\x1b", "Tab": "\t", "Space": " ", "Backspace": "\x7f"}
_CURSOR = {"Up": "A", "Down": "B", "Right": "C", "Left": "D", "Home": "H", "End": "F"}
_FUNCTION = {"F1": "P", "F2": "Q", "F3": "R", "F4": "S"}
_NUMBERED = {"Insert": 2, "Delete": 3, "PageUp": 5, "PageDown": 6}
_NUMBERED |= {f"F{n}": code for n, code in enumerate((15, 17, 18, 19, 20, 21, 23, 24), 5)}

_NAMES = {name.lower(): name for name in (*_CHARACTERS, *_CURSOR, *_FUNCTION, *_NUMBERED)}
_NAMES |= {"return": "Enter", "esc": "Escape", "bspace": "Backspace", "del": "Delete"}
_NAMES |= {"ins": "Insert", "pgup": "PageUp", "pgdn": "PageDown"}


@dataclass(frozen=True)
class Key:
    normal: str
    application: str | None = None
    """The sequence to send once the program has asked for application cursor keys."""

    def encode(self, application_mode: bool) -> bytes:
        return ((application_mode and self.application) or self.normal).encode()


class KeyNameError(ValueError):
    def __init__(self, word: str, hint: str) -> None:
        super().__init__(f'no key is named "{word}"')
        self.hint = hint


def parse(word: str) -> list[Key]:
    """One key, or one for each character of a word such as `gg` or `no`."""
    modifiers, rest = 0, word
    while match := _MODIFIER.match(rest):
        modifiers, rest = modifiers | _MODIFIERS[match[1].lower()], rest[match.end() :]
    if name := _NAMES.get(re.sub("[-_]", "", rest.lower())):
        return [_named_key(name, modifiers, word)]
    if len(rest) == 1:
        return [_character_key(rest, modifiers, word)]
    if close := difflib.get_close_matches(rest.lower(), _NAMES, n=1, cutoff=0.75):
        suggestion = word.removesuffix(rest) + _NAMES[close[0]]
        raise KeyNameError(word, f'did you mean "{suggestion}"? For text, use `type`')
    if modifiers or re.match(r"[A-Z][a-z]{2}|[A-Za-z]{3,}[-+].|<.+>$|\^.$", word):
        raise KeyNameError(word, "write keys like Enter, F1 or Ctrl-C. For text, use `type`")
    return [Key(character) for character in word]


def _named_key(name: str, modifiers: int, word: str) -> Key:
    if name in _NUMBERED:
        return Key(
            f"\x1b[{_NUMBERED[name]};{modifiers + 1}~" if modifiers else f"\x1b[{_NUMBERED[name]}~"
        )
    if letter := _CURSOR.get(name) or _FUNCTION.get(name):
        if modifiers:
            return Key(f"\x1b[1;{modifiers + 1}{letter}")
        return Key(f"\x1b[{letter}", f"\x1bO{letter}") if name in _CURSOR else Key(f"\x1bO{letter}")
    if (name, modifiers) == ("Tab", _SHIFT):
        return Key("\x1b[Z")
    return _character_key(_CHARACTERS[name], modifiers, word)


def _character_key(character: str, modifiers: int, word: str) -> Key:
    if modifiers & _SHIFT:
        if modifiers & _CTRL or not character.isalpha():
            raise KeyNameError(word, "a terminal cannot send that; write the character itself")
        character = character.upper()
    if modifiers & _CTRL:
        if not re.fullmatch(r"[ @-_a-z]", character):
            raise KeyNameError(word, r"Ctrl goes with a letter, Space, or one of @ [ \ ] ^ _")
        character = chr(ord(character) & 0x1F)
    return Key("\x1b" + character if modifiers & _ALT else character)
