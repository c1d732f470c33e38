"""Masks secrets and this machine's paths.

Each value of an untracked env file is masked in what a record keeps of a command's output. Other
text must stay readable, so it keeps the values that are plain settings, such as `production`.
"""

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from pathlib import Path
from typing import Self

from wfm.git import objects
from wfm.process import FORGE_TOKENS
from wfm.store import env_files, places
from wfm.store.env_files import Variable
from wfm.store.known_values import MASK, KnownValues, random_words, unusual_words

_HEAD, _TAIL = 1000, 3000
_SHORTEST_SECRET = 6
_SHORTEST_VALUE = 4
_LONGEST_SETTING = 15
_COMMON = re.compile(
    r"""
      true|false|none|null|debug|info|warn(?:ing)?|error|test(?:ing)?|local(?:host)?|default
    | (?:en|dis)abled|development|production|staging|postgres|password|secret|example|changeme
    """,
    re.IGNORECASE | re.VERBOSE,
)

_SECRET_WORD = r"(?:secret|token|passw(?:or)?d|credentials?|(?:api|access|private)[_-]?key)"
_SECRET_NAME = re.compile(rf"{_SECRET_WORD}|_(?:key|pass|auth)$", re.IGNORECASE)
_NAME_OF_A_SECRET = re.compile(
    rf"(?:{_SECRET_WORD}|key|pass|pwd?|phrase|auth|salt|pin)(?:_?\d+)?$", re.IGNORECASE
)
_IN_A_URL = re.compile(r"://[^\s/:@]*:(\S+)@|(?i:passw(?:or)?d|pwd|token|key|secret)=([^\s&;]+)")
_TERMINAL_CODE = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")
# These are secrets wherever they stand, in prose too.
TOKEN_SHAPES = re.compile(
    r"""
      -----BEGIN[A-Z ]{1,30}PRIVATE\ KEY-----[\s\S]*?(?:-----END[A-Z ]*-----|\Z)
    | (?<![\w-])(?:gh[pousr]_|github_pat_|glpat-|xox[abprs]-|sk-|[sr]k_live_|npm_|pypi-|AIza)
      (?=[\w-]{0,80}\d)(?=[\w-]{0,80}[A-Za-z0-9]{12})[\w-]{16,}
    | \b(?:AKIA|ASIA)[A-Z0-9]{16}\b
    | (?<![\w-])eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]+
    """,
    re.VERBOSE,
)
# Few texts have one, and to look for it takes a tenth of the time.
_LABEL = re.compile(f"://|bearer|{_SECRET_WORD}")
_LABELLED_SECRET = re.compile(
    rf"""
    (   ://[^\s/:@]{{0,100}}:(?=[^\s/@]{{1,200}}@)
      | \b(?i:bearer)\ (?=\S{{12}})
      | (?i:{_SECRET_WORD})["']?\ ?[=:]\ ?["']?(?=[^\s"']{{{_SHORTEST_SECRET}}})
    )[^\s"'@]+
    """,
    re.VERBOSE,
)


def without_tokens(text: str) -> str:
    """For text that is kept whole, such as an agent's answer."""
    for name in FORGE_TOKENS:  # Gitea's have no shape to be known by.
        if len(token := os.environ.get(name, "").strip()) >= _SHORTEST_SECRET:
            text = text.replace(token, MASK)
    return TOKEN_SHAPES.sub(MASK, text)


class Redactor:
    def __init__(self, roots: Iterable[Path], variables: Mapping[str, str]) -> None:
        """`roots` are the copies of the repository that output may mention, and whose env files
        count. Of `variables`, which are a process's, only those named like secrets do."""
        self._checkouts = list(roots)
        longest_first = sorted(map(str, self._checkouts), key=len, reverse=True)
        self._roots = re.compile(
            rf"(?:{'|'.join(map(re.escape, longest_first))})(?:(/)|(?![\w.-]))"
        )
        self._home = f"{places.home()}/"
        self._inherited = KnownValues(
            value
            for name, value in variables.items()
            if _SECRET_NAME.search(name) and len(value) >= _SHORTEST_SECRET
        )
        self._learnt: list[Variable] = []

    @classmethod
    def for_checkout(cls, root: Path, more: Mapping[str, str] | None = None) -> Self:
        """For text from the checkout itself."""
        return cls([root], {**os.environ, **(more or {})})

    def learn_from(self, settings: bytes) -> None:
        """Also mask the values that these bytes assign, if they are an env file."""
        self._learn(env_files.parse(settings))

    def learn_file(self, file: Path) -> None:
        self._learn(env_files.read(file))

    def refresh(self) -> None:
        """Read the env files again when they are next needed, as a command may have made one."""
        for cached in ("_variables", "secrets", "_secrets", "_values"):
            vars(self).pop(cached, None)

    def __call__(self, text: str) -> str:
        """A command's output or a message, trimmed, as it is shown on this machine."""
        # Cut generously first, so that the work is bounded and no secret is split before masking.
        text = _TERMINAL_CODE.sub("", _trim(text, 16 * _HEAD, 16 * _TAIL))
        text = self.mask(self._inherited.mask(text))
        if _LABEL.search(text.casefold()):
            text = _LABELLED_SECRET.sub(rf"\1{MASK}", text)
        return _trim(self.relative(text).strip(), _HEAD, _TAIL)

    def mask(self, text: str) -> str:
        """For text that is kept whole, such as an agent's answer or a note."""
        return without_tokens(self._secrets.mask(text))

    def mask_every_value(self, text: str) -> str:
        """For the few lines of output that go into a record."""
        return self._values.mask(self(text))

    def relative(self, text: str) -> str:
        return self._roots.sub(lambda root: "" if root[1] else ".", text).replace(self._home, "~/")

    @cached_property
    def secrets(self) -> dict[str, bool]:
        """The env files' values, less plain settings, and whether each is labelled as a secret."""
        found: dict[str, bool] = {}
        for part, is_labelled in (part for each in self._variables for part in _parts(*each)):
            if len(part) >= _SHORTEST_SECRET and (is_labelled or not _is_setting(part)):
                found[part] = is_labelled or found.get(part, False)
        return {part: found[part] for part in found if not self._is_commit(part)}

    def _is_commit(self, value: str) -> bool:
        """Env files name releases by their commits, and so do records."""
        is_id = re.fullmatch(r"[0-9a-f]{7,12}|[0-9a-f]{40}", value)
        return bool(is_id and objects.commit_id(self._checkouts[-1], value))

    @cached_property
    def _secrets(self) -> KnownValues:
        return KnownValues(self.secrets)

    @cached_property
    def _values(self) -> KnownValues:
        parts = {part for name, value in self._variables for part, _ in _parts(name, value)}
        return KnownValues(part for part in parts if len(part) >= _SHORTEST_VALUE)

    @cached_property
    def _variables(self) -> list[Variable]:
        found = [variable for root in self._checkouts for variable in env_files.of_checkout(root)]
        # What a tracked `.env` holds is public, but should not spread if it is a secret.
        tracked = (each for root in self._checkouts for each in env_files.read(root / ".env"))
        return [*self._learnt, *found, *(v for v in tracked if _NAME_OF_A_SECRET.search(v[0]))]

    def _learn(self, variables: list[Variable]) -> None:
        self._learnt += variables
        self.refresh()


def _parts(name: str, value: str) -> Iterator[tuple[str, bool]]:
    """What a program may print of a value, and whether that is labelled as a secret."""
    from urllib.parse import unquote

    parts = [(value.strip(), bool(_NAME_OF_A_SECRET.search(name)))]
    parts += [(line.strip(), False) for line in value.splitlines() if "\n" in value]
    parts += [(word, False) for word in random_words(value) if not word.isalpha()]
    for inner in map("".join, _IN_A_URL.findall(value)):
        parts += [(inner, True), (unquote(inner), True)]
    return (part for part in parts if not _COMMON.fullmatch(part[0]))


def _is_setting(value: str) -> bool:
    """A short name, or a host, an address or a path, with nothing random in it."""
    if re.fullmatch(r"[\w:@~${}+-]*[./][\w./:@${}-]*", value):
        return not random_words(value)
    is_name = len(value) <= _LONGEST_SETTING and re.fullmatch(r"[\w ,:+-]+", value)
    is_title = re.fullmatch(r"[A-Z][a-z]+(?: [A-Z][a-z]+)+", value)
    return bool(is_name or is_title) and not unusual_words(value)


def _trim(text: str, head: int, tail: int) -> str:
    if len(text) <= head + tail:
        return text
    return f"{text[:head]}\n[...]\n{text[-tail:]}"
