"""Makes command output fit to keep: short, free of secrets, and free of this machine's paths."""

import os
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Self

from wfm.process import FORGE_TOKENS
from wfm.store import inputs

MASK = "[masked]"
_HEAD, _TAIL = 1000, 3000
_SHORTEST_SECRET = 6

_SECRET_WORD = r"(?:secret|token|passw(?:or)?d|credentials?|(?:api|access|private)[_-]?key)"
_SECRET_NAME = re.compile(rf"{_SECRET_WORD}|_(?:key|pass|auth)$", re.IGNORECASE)
_ASSIGNMENT = re.compile(r"""^(?:export )?(\w+) ?= ?["']?(.*?)["']?\s?$""", re.MULTILINE)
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
        """`roots` are the copies of the repository that output may mention."""
        longest_first = sorted(map(str, roots), key=len, reverse=True)
        self._roots = re.compile(
            rf"(?:{'|'.join(map(re.escape, longest_first))})(?:(/)|(?![\w.-]))"
        )
        self._home = f"{Path.home()}/"
        self._secrets: set[str] = set()
        self._learn(variables.items())

    @classmethod
    def for_checkout(cls, root: Path, more: Mapping[str, str] | None = None) -> Self:
        """For text from the checkout itself: it knows this process's secrets and its `.env`'s."""
        redactor = cls([root], {**os.environ, **(more or {})})
        if (root / ".env").is_file():
            redactor.learn_from(inputs.read_file(root / ".env", ".env"))
        return redactor

    def learn_from(self, settings: bytes) -> None:
        """Also mask the secrets that a file in the style of `.env` assigns."""
        self._learn(_ASSIGNMENT.findall(settings.decode(errors="replace")))

    def __call__(self, text: str) -> str:
        # Cut generously first, so that the work is bounded and no secret is split before masking.
        text = _TERMINAL_CODE.sub("", _trim(text, 16 * _HEAD, 16 * _TAIL))
        for secret in sorted(self._secrets, key=len, reverse=True):
            text = text.replace(secret, MASK)
        text = TOKEN_SHAPES.sub(MASK, text)
        if _LABEL.search(text.casefold()):
            text = _LABELLED_SECRET.sub(rf"\1{MASK}", text)
        return _trim(self.relative(text).strip(), _HEAD, _TAIL)

    def relative(self, text: str) -> str:
        return self._roots.sub(lambda root: "" if root[1] else ".", text).replace(self._home, "~/")

    def _learn(self, variables: Iterable[tuple[str, str]]) -> None:
        self._secrets.update(
            value
            for name, value in variables
            if _SECRET_NAME.search(name) and len(value) >= _SHORTEST_SECRET
        )


def _trim(text: str, head: int, tail: int) -> str:
    if len(text) <= head + tail:
        return text
    return f"{text[:head]}\n[...]\n{text[-tail:]}"
