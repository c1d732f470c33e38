"""How a repository words its commit subjects, from its recent log and its commitlint settings."""

import contextlib
import enum
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import PurePosixPath
from typing import Any, TypeVar

from wfm import yamlfile
from wfm.errors import InputError
from wfm.git import history
from wfm.git.repo import Repo

_RECENT, _FEWEST = 200, 3
_FEWEST_FOR_VOCABULARY = 30
"""With this many typed subjects, a type that none of them has is taken to be unwanted."""
_HALF_LIFE = 8
"""A subject counts half as much as one that is this many commits newer."""
_LEAST_ROOM = 20

Habit = TypeVar("Habit")


class Kind(enum.StrEnum):
    """What sort of change a commit is."""

    FIX = "fix"
    FEATURE = "feat"
    PERFORMANCE = "perf"
    REFACTOR = "refactor"
    STYLE = "style"
    DOCS = "docs"
    TEST = "test"
    DEPENDENCIES = "build"
    CI = "ci"
    CHORE = "chore"
    REVERT = "revert"


class Form(enum.Enum):
    TYPED = "type(scope): text"
    AREA = "area: text"
    BRACKETS = "[area] text"
    PLAIN = "text"


_CHORES = ("chore", "maint", "mnt")
_TYPES = {
    Kind.FIX: ("fix", "bug", "bugfix"),
    Kind.FEATURE: ("feat", "feature", "enh"),
    Kind.PERFORMANCE: ("perf", "refactor", *_CHORES),
    Kind.REFACTOR: ("refactor", "ref", "cln", *_CHORES),
    Kind.STYLE: ("style", "sty", "lint", *_CHORES, "refactor"),
    Kind.DOCS: ("docs", "doc", *_CHORES),
    Kind.TEST: ("test", "tests", "tst", *_CHORES),
    Kind.DEPENDENCIES: ("build", "deps", "bld", *_CHORES),
    Kind.CI: ("ci", "build", *_CHORES),
    Kind.CHORE: _CHORES,
    Kind.REVERT: ("revert", "rev"),
}
"""The types that can stand for each kind, best first."""
_PREFIX = re.compile(
    r"(?:(?P<head>[\w./-]+)(?:, ?[\w./-]+)*(?:\((?P<scope>[^()]+)\))?!?:|\[(?P<tag>[\w./ -]+)\]) +"
)
_TICKET = re.compile(r"\A\[?(?:[A-Z][A-Z0-9]+|gh|bpo)-\d+\]?:? +")
_GENERATED = re.compile(
    r'Revert "|Merge |(?:fixup|squash)! |v?\d+\.\d|\w+\(wfm\): |.*[Rr]ecord .*run \d'
)
_COMMITLINT = re.compile(r"(?:\.config/)?(?:\.commitlintrc(?:\.\w+)?|commitlint\.config\.\w+)")
_RULE_IN_CODE = re.compile(r"""["']([a-z-]+)["']\s*:\s*(\[(?:[^\[\]]|\[[^\[\]]*\])*\])""")


@dataclass(frozen=True)
class Convention:
    """By default, Conventional Commits within commitlint's usual limits."""

    form: Form = Form.TYPED
    is_capitalised: bool = False
    has_full_stop: bool = False
    types: Sequence[str] = ()
    """The types that are in use, as they are spelled. Empty if any will do."""
    dependency_type: str = ""
    scopes: Sequence[str] = ()
    """The scopes or areas that are in use."""
    wants_scope: bool = False
    needs_scope: bool = False
    allows_new_scopes: bool = True
    width: int = 72
    body_width: int = 72

    def prefix(self, kind: Kind, paths: Collection[str] = (), scope: str = "") -> str:
        """What a subject starts with. `scope` is used in place of one for `paths`, if allowed."""
        if self.form is Form.PLAIN:
            return ""
        if self.form is not Form.TYPED:
            area = scope or self._known_scope(paths) or _area(paths)
            return f"{area}: " if self.form is Form.AREA else f"[{area}] "
        if kind is Kind.DEPENDENCIES:
            scope = "deps"
        if not (self.allows_new_scopes or scope in self.scopes):
            scope = ""
        if not scope and self.wants_scope:
            scope = self._known_scope(paths)
        if not scope and self.needs_scope:
            scope = _area(paths) if self.allows_new_scopes else next(iter(self.scopes), "")
        name = self._type(kind)
        return f"{name}({scope}): " if scope and scope != name.lower() else f"{name}: "

    def room(self, prefix: str) -> int:
        """How long the text after `prefix` may be."""
        return max(self.width - len(prefix) - self.has_full_stop, _LEAST_ROOM)

    def subject(self, prefix: str, text: str) -> str:
        """`text` starts in lower case, unless its first word is a name."""
        if self.is_capitalised and re.match(r"[a-z]+\b(?![./(])", text):
            text = text[0].upper() + text[1:]
        return prefix + text.rstrip(".") + "." * self.has_full_stop

    def _type(self, kind: Kind) -> str:
        preferred = [self.dependency_type] * (kind is Kind.DEPENDENCIES)
        spelled = {name.lower(): name for name in reversed(self.types)}
        found = (spelled[name] for name in (*preferred, *_TYPES[kind]) if name in spelled)
        fallback = next(filter(None, [*preferred, kind.value]))
        return next(found, fallback.upper() if "".join(self.types).isupper() else fallback)

    def _known_scope(self, paths: Collection[str]) -> str:
        """The most specific scope in use that names a folder or a file of every path."""
        known = {scope.lower(): scope for scope in reversed(self.scopes)}
        return next((known[n] for n in map(str.lower, _shared_names(paths)) if n in known), "")


def read_convention(repo: Repo, commit: str) -> Convention:
    subjects = history.recent_subjects(repo.root, commit, _RECENT)
    convention = from_subjects([s for s in subjects if not _GENERATED.match(s)])
    rules = _commitlint_rules(repo, commit)
    return convention if rules is None else _within_rules(convention, rules)


def from_subjects(subjects: Sequence[str]) -> Convention:
    """The convention that most of these subjects, newest first, follow."""
    if len(subjects) < _FEWEST:
        return Convention()
    parsed = [_parse(_TICKET.sub("", subject)) for subject in subjects]
    form = _usual([each for each, *_ in parsed])
    own = [(head, scope, text) for each, head, scope, text in parsed if each is form]
    convention = Convention(
        form,
        is_capitalised=_usual([t[0].isupper() for *_, t in own if t[:1].isalpha()] or [False]),
        has_full_stop=_usual([text.endswith(".") for *_, text in own]),
    )
    if form is not Form.TYPED:
        return replace(convention, scopes=_by_frequency(head for head, _, _ in own))
    types = _by_frequency(head for head, _, _ in own)
    is_vocabulary = len(own) >= _FEWEST_FOR_VOCABULARY or "".join(types).isupper()
    for_dependencies = _by_frequency(head.lower() for head, scope, _ in own if scope == "deps")
    return replace(
        convention,
        types=types if is_vocabulary else (),
        dependency_type=next((name for name in for_dependencies if name != Kind.FIX), ""),
        scopes=_by_frequency(scope for _, scope, _ in own),
        wants_scope=any(scope for _, scope, _ in own),
    )


def _parse(subject: str) -> tuple[Form, str, str, str]:
    """A subject's form, its type or area, its scope and its text."""
    if not (found := _PREFIX.match(subject)):
        return Form.PLAIN, "", "", subject
    text = subject[found.end() :]
    if found["tag"]:
        return Form.BRACKETS, found["tag"], "", text
    is_typed = any(found["head"].lower() in names for names in _TYPES.values())
    return Form.TYPED if is_typed else Form.AREA, found["head"], found["scope"] or "", text


def _usual(newest_first: Sequence[Habit]) -> Habit:
    """A project may have changed its convention, so the newest count most."""
    votes = defaultdict[Habit, float](float)
    for age, habit in enumerate(newest_first):
        votes[habit] += 0.5 ** (age / _HALF_LIFE)
    return max(votes, key=votes.__getitem__)


def _by_frequency(names: Iterable[str]) -> list[str]:
    return [name for name, _ in Counter(filter(None, names)).most_common()]


def _shared_names(paths: Collection[str]) -> list[str]:
    """What all the paths can be called, most specific first."""

    def names(path: str) -> list[str]:
        file = PurePosixPath(path)
        folders = [name for each in file.parents[:-1] for name in (str(each), each.name)]
        return [path, file.name, file.stem.lstrip("_"), *folders]

    each = [names(path) for path in sorted(paths)]
    return [name for name in each[0] if all(name in other for other in each)] if each else []


def _area(paths: Collection[str]) -> str:
    """A name for what the paths share: their folder, or else their one file."""
    shared = [name for name in _shared_names(paths) if re.fullmatch(r"[\w-]{1,24}", name)]
    stems = {PurePosixPath(path).stem.lstrip("_") for path in paths}
    folders = [name for name in shared if name not in {*stems, "src", "lib"}]
    return next(iter([*folders, *shared]), "all").lower()


def _commitlint_rules(repo: Repo, commit: str) -> dict[str, Any] | None:
    """The rules that the settings spell out, or `None` without commitlint. No code is run."""
    names = [path for path in repo.files_at(commit) if _COMMITLINT.fullmatch(path)]
    files = repo.read(commit, [*names, "package.json"])
    if not names and not re.search(rb'"commitlint"\s*:\s*\{', files.get("package.json", b"")):
        return None
    text = files.get(min(names, default="package.json"), b"").decode(errors="replace")
    document = _as_yaml(text)
    if isinstance(document, dict) and isinstance(rules := document.get("rules"), dict):
        return rules
    text = re.sub(r"(?m)(?<!:)//.*$", "", text)
    return {name: _as_yaml(" ".join(rule.split())) for name, rule in _RULE_IN_CODE.findall(text)}


def _as_yaml(text: str) -> Any:
    with contextlib.suppress(InputError):
        return yamlfile.load(text, "commitlint's settings").value
    return None


def _within_rules(convention: Convention, rules: dict[str, Any]) -> Convention:
    """A rule is a level, `always` or `never`, and maybe a value. Level 0 turns it off."""
    active = {
        (name, str(rule[1])): rule[2] if rule[2:] else None
        for name, rule in rules.items()
        if isinstance(rule, list) and rule[1:] and not str(rule[0]).endswith(("0", "Disabled"))
    }

    def words(name: str) -> list[str]:
        value = active.get((name, "always"))
        listed = value if isinstance(value, list) else [value]
        return [w for w in listed if isinstance(w, str) and re.fullmatch(r"[\w@/. -]+", w)]

    def limit(name: str) -> int:
        value: Any = active.get((name, "always"))
        is_given = isinstance(value, int) and value > 0
        return min(int(value), Convention.width) if is_given else Convention.width

    if convention.form is not Form.TYPED:
        convention = Convention()
    scopes, forbids_scope = words("scope-enum"), ("scope-empty", "always") in active
    needs_scope = ("scope-empty", "never") in active
    is_capitalised = convention.is_capitalised and "subject-case" in rules
    if cases := words("subject-case"):
        is_capitalised = "sentence-case" in cases and "lower-case" not in cases
    return replace(
        convention,
        is_capitalised=is_capitalised,
        has_full_stop=("subject-full-stop", "always") in active,
        types=words("type-enum") or convention.types,
        scopes=() if forbids_scope else scopes or convention.scopes,
        wants_scope=convention.wants_scope or needs_scope or bool(scopes),
        needs_scope=needs_scope,
        allows_new_scopes=not (scopes or forbids_scope),
        width=min(limit("header-max-length"), limit("subject-max-length") + len("ci: ")),
        body_width=max(limit("body-max-line-length"), _LEAST_ROOM),
    )
