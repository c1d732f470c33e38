"""Masks secrets and this machine's paths.

In the command output that a record keeps, every value of an untracked env file is masked. Other
text must stay readable, so there the plain settings, such as `production`, are left alone.
"""

import json
import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from pathlib import Path
from typing import Self

from wfm import user_dirs
from wfm.forge_table import FORGE_TOKENS
from wfm.git import objects
from wfm.redaction import env_files
from wfm.redaction.env_files import Variable

MASK = "[masked]"

Span = tuple[int, int]

_ANCHOR = 5
"""The shortest prefix or suffix of a value that is recognised beside an ellipsis."""
_MIN_UNCUT_PART = 16
"""The shortest prefix or suffix that is recognised without an ellipsis."""
_WINDOW = 8
"""The shortest part of a random word that is recognised anywhere."""
_ELLIPSES = ("...", "…")
_WORD = re.compile(r"[^\W_]+")
_PLAIN = re.compile(
    r".{1,5}|\d{1,9}|(?=.{,15}$)(?:[A-Z]+|\D[^\dA-Z]+(?:[A-Z][a-z]{2,})*(?:[A-Z]{2,4})?)"
)
_NUMBERED = re.compile(r"[A-Za-z][a-z]{,11}\d{1,3}")
_NAME_LIKE = re.compile(r"[A-Z]?[a-z]*(?:[A-Z][a-z]+)*[A-Z]?|[A-Z]+[a-z]*|\d+")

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
_ENVIRONMENT_SECRET_NAME = re.compile(rf"{_SECRET_WORD}|_(?:key|pass|auth)$", re.IGNORECASE)
_ENV_FILE_SECRET_NAME = re.compile(
    rf"(?:{_SECRET_WORD}|key|pass|pwd?|phrase|auth|salt|pin)(?:_?\d+)?$", re.IGNORECASE
)
_IN_A_URL = re.compile(r"://[^\s/:@]*:(\S+)@|(?i:passw(?:or)?d|pwd|token|key|secret)=([^\s&;]+)")
_TERMINAL_CODE = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")
# These are secrets wherever they appear, even in prose.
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
# A quick test that spares most texts the pattern below, which is ten times slower.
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


class KnownValues:
    """Finds known values in text, even where they are escaped or truncated."""

    def __init__(self, values: Iterable[str] = (), words: Iterable[str] = ()) -> None:
        """`words` are matched only whole, by a set lookup, so there can be any number of them."""
        self._starts: defaultdict[str, set[str]] = defaultdict(set)
        self._ends: defaultdict[str, set[str]] = defaultdict(set)
        self._words = set(words)
        self._windows: set[str] = set()
        for value in values:
            self.add(value)

    def __bool__(self) -> bool:
        return bool(self._starts or self._words)

    def add(self, value: str) -> None:
        for form in _encodings(value):
            self._starts[form[:_ANCHOR]].add(form)
            self._ends[form[-_ANCHOR:]].add(form)
        for word in random_words(value):
            self._windows.update(part for part in _windows(word) if not _NAME_LIKE.fullmatch(part))

    def mask(self, text: str) -> str:
        return mask_spans(text, self.spans(text)) if self else text

    def spans(self, text: str) -> Iterator[Span]:
        for form, at in _find_anchors(text, self._starts):
            end = at + _common_length(form, text[at : at + len(form)])
            if _is_occurrence(form, text, at, end, is_cut=text.startswith(_ELLIPSES, end)):
                yield at, at + len(text[at:end].rstrip())
        for form, at in _find_anchors(text, self._ends):
            end = at + len(form[-_ANCHOR:])
            start = end - _common_length(form[::-1], text[max(end - len(form), 0) : end][::-1])
            if _is_occurrence(form, text, start, end, is_cut=text.endswith(_ELLIPSES, 0, start)):
                yield end - len(text[start:end].lstrip()), end
        for word in _WORD.finditer(text) if self._windows or self._words else ():
            if word[0] in self._words or not self._windows.isdisjoint(_windows(word[0])):
                yield word.span()


class Redactor:
    """Masks the secrets of one repository, and shortens this machine's paths."""

    def __init__(self, roots: Iterable[Path], variables: Mapping[str, str]) -> None:
        """`roots` are the copies of the repository that output may mention. Their env files are
        read. Of the environment `variables`, only those named like secrets are masked."""
        self._checkouts = list(roots)
        longest_first = sorted(map(str, self._checkouts), key=len, reverse=True)
        self._roots = re.compile(
            rf"(?:{'|'.join(map(re.escape, longest_first))})(?:(/)|(?![\w.-]))"
        )
        self._home = f"{user_dirs.home()}/"
        self._environment = KnownValues(
            value
            for name, value in variables.items()
            if _ENVIRONMENT_SECRET_NAME.search(name) and len(value) >= _SHORTEST_SECRET
        )
        self._added: list[Variable] = []

    @classmethod
    def for_checkout(cls, root: Path, more: Mapping[str, str] | None = None) -> Self:
        """A redactor for one checkout, this process's environment and `more` variables."""
        return cls([root], {**os.environ, **(more or {})})

    def add_env_file(self, file: Path) -> None:
        """Also mask the values that `file` assigns, if it is an env file."""
        self._added += env_files.read(file)
        self.refresh()

    def refresh(self) -> None:
        """Read the env files again when they are next needed, as a command may have made one."""
        for cached in ("_variables", "secrets", "_secrets", "_values"):
            vars(self).pop(cached, None)

    def __call__(self, text: str) -> str:
        """Mask and trim a command's output or a message, for display on this machine."""
        # Cut generously first, so that the work is bounded and no secret is split before masking.
        text = _TERMINAL_CODE.sub("", _trim(text, 16 * _HEAD, 16 * _TAIL))
        text = self.mask_known(text)
        if _LABEL.search(text.casefold()):
            text = _LABELLED_SECRET.sub(rf"\1{MASK}", text)
        return _trim(self.relative(text).strip(), _HEAD, _TAIL)

    def mask(self, text: str) -> str:
        """Mask secrets in text that is kept whole, such as an agent's answer or a note."""
        return mask_tokens(self._secrets.mask(text))

    def mask_known(self, text: str) -> str:
        """`mask`, and the secrets of the environment too."""
        return self.mask(self._environment.mask(text))

    def mask_patch(self, patch: str, *, is_code: bool) -> str:
        """Mask one file's patch, and keep its lines and its paths as they are."""
        if (masked := self.mask_known(patch)).count("\n") != patch.count("\n"):
            kept, lines = set(masked.split("\n")), []  # A secret spans lines.
            for line in patch.split("\n"):
                own = self.mask_known(line)
                lines.append(own if own in kept or line.startswith("@@") else line[:1] + MASK)
            masked = "\n".join(lines)
        if not _LABEL.search(masked.casefold()):
            return masked
        return _LABELLED_SECRET.sub(
            lambda found: found[0] if is_code and _is_expression(found) else found[1] + MASK, masked
        )

    def mask_every_value(self, text: str) -> str:
        """Mask plain settings too. This is for the few lines of output that go into a record."""
        return self._values.mask(self(text))

    def relative(self, text: str) -> str:
        return self._roots.sub(lambda root: "" if root[1] else ".", text).replace(self._home, "~/")

    @cached_property
    def secrets(self) -> dict[str, bool]:
        """The env files' values, except plain settings, and whether each is labelled a secret."""
        found: dict[str, bool] = {}
        for part, is_labelled in (part for each in self._variables for part in _parts(*each)):
            if len(part) >= _SHORTEST_SECRET and (is_labelled or not _is_setting(part)):
                found[part] = is_labelled or found.get(part, False)
        return {part: found[part] for part in found if not self._is_commit(part)}

    def _is_commit(self, value: str) -> bool:
        """Commit ids are not secrets: env files name releases by them, and records need them."""
        is_id = re.fullmatch(r"[0-9a-f]{7,12}|[0-9a-f]{40}|[0-9a-f]{64}", value)
        return bool(is_id and objects.look_up(self._checkouts[-1], [(f"{value}^{{commit}}", "")]))

    @cached_property
    def _secrets(self) -> KnownValues:
        return KnownValues(self.secrets)

    @cached_property
    def _values(self) -> KnownValues:
        parts = {part for name, value in self._variables for part, _ in _parts(name, value)}
        return KnownValues(part for part in parts if len(part) >= _SHORTEST_VALUE)

    @cached_property
    def _variables(self) -> list[Variable]:
        found = [
            variable for root in self._checkouts for variable in env_files.checkout_variables(root)
        ]
        # What a tracked `.env` holds is public, but should not spread if it is a secret.
        tracked = (each for root in self._checkouts for each in env_files.read(root / ".env"))
        return [*self._added, *found, *(v for v in tracked if _ENV_FILE_SECRET_NAME.search(v[0]))]


def mask_tokens(text: str) -> str:
    """Mask known token shapes, and the forge tokens in the environment."""
    for name in FORGE_TOKENS:  # Gitea's tokens have no recognisable shape.
        if len(token := os.environ.get(name, "").strip()) >= _SHORTEST_SECRET:
            text = text.replace(token, MASK)
    return TOKEN_SHAPES.sub(MASK, text)


def mask_spans(text: str, spans: Iterable[Span]) -> str:
    """Replace each group of overlapping spans with one mask."""
    parts, done = [], 0
    for start, end in sorted(spans):
        if start >= done:
            parts += [text[done:start], MASK]
        done = max(done, end)
    return "".join([*parts, text[done:]])


def mentions_secret(text: str) -> bool:
    """Whether the text has a word such as "password" or "token"."""
    return bool(re.search(_SECRET_WORD, text, re.IGNORECASE))


def unusual_words(text: str) -> list[str]:
    """The runs of letters and digits that are neither a word nor a small number."""
    return [word for word in _WORD.findall(text) if not _PLAIN.fullmatch(word)]


def random_words(text: str) -> list[str]:
    """The unusual words that are not a name with a number either, such as `sqlite3`."""
    return [word for word in unusual_words(text) if not _NUMBERED.fullmatch(word)]


def _parts(name: str, value: str) -> Iterator[tuple[str, bool]]:
    """The parts of a value that a program may print, and whether each is labelled a secret."""
    from urllib.parse import unquote  # Hooks seldom need it.

    parts = [(value.strip(), bool(_ENV_FILE_SECRET_NAME.search(name)))]
    parts += [(line.strip(), False) for line in value.splitlines() if "\n" in value]
    parts += [(word, False) for word in random_words(value) if not word.isalpha()]
    for inner in map("".join, _IN_A_URL.findall(value)):
        parts += [(inner, True), (unquote(inner), True)]
    return (part for part in parts if not _COMMON.fullmatch(part[0]))


def _is_expression(labelled: re.Match[str]) -> bool:
    """Whether what follows the label is code, as in `token = request.token`."""
    label, value = labelled[1], labelled[0].removeprefix(labelled[1])
    is_unquoted = label.rstrip().endswith(("=", ":")) and not label.startswith("://")
    return is_unquoted and bool(re.match(r"[\w.]+[(\[]", value) or not unusual_words(value))


def _is_setting(value: str) -> bool:
    """Whether a value is a short name, a host, an address or a path, with nothing random."""
    if re.fullmatch(r"[\w:@~${}+-]*[./][\w./:@${}-]*", value):
        return not random_words(value)
    is_name = len(value) <= _LONGEST_SETTING and re.fullmatch(r"[\w ,:+-]+", value)
    is_title = re.fullmatch(r"[A-Z][a-z]+(?: [A-Z][a-z]+)+", value)
    return bool(is_name or is_title) and not unusual_words(value)


def _trim(text: str, head: int, tail: int) -> str:
    if len(text) <= head + tail:
        return text
    return f"{text[:head]}\n[...]\n{text[-tail:]}"


def _is_occurrence(form: str, text: str, start: int, end: int, *, is_cut: bool) -> bool:
    """Whether `text[start:end]`, a prefix or suffix of `form`, is an occurrence of that value."""
    if end - start < len(form):
        # The start of a URL or a path is shared by many that are not secret.
        return is_cut or (end - start >= _MIN_UNCUT_PART and "/" not in form)
    if len(form) >= _MIN_UNCUT_PART or unusual_words(form):
        return True
    # A short, plain value is also part of other words. `\n` in a repr is not a letter.
    before = re.sub(r"\\[nrt]$", "", text[max(start - 2, 0) : start])[-1:]
    return not re.search(r"\w", before + text[end : end + 1])


def _encodings(value: str) -> set[str]:
    from urllib.parse import quote, quote_plus  # Hooks seldom need it.

    data = value.encode(errors="replace")
    quoted = (repr(value), repr(value + '"')[:-2] + "'", repr(data)[1:], json.dumps(value))
    escaped = {value, quote(data, safe=""), quote_plus(data), *(form[1:-1] for form in quoted)}
    return escaped | {json.dumps(value, ensure_ascii=False)[1:-1]}


def _windows(word: str) -> Iterator[str]:
    return (word[at : at + _WINDOW] for at in range(len(word) - _WINDOW + 1))


def _find_anchors(text: str, forms: Mapping[str, set[str]]) -> Iterator[tuple[str, int]]:
    """Each place where `text` has one of the keys, with each of that key's forms."""
    for anchor in filter(text.__contains__, forms):
        at = -1
        while (at := text.find(anchor, at + 1)) >= 0:
            yield from ((form, at) for form in forms[anchor])


def _common_length(one: str, other: str) -> int:
    """The length of the common prefix."""
    if one == other:
        return len(one)
    differences = (at for at, (a, b) in enumerate(zip(one, other, strict=False)) if a != b)
    return next(differences, min(len(one), len(other)))
