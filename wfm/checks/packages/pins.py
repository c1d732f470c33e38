"""Reads the pins in a manifest: each dependency's name, its version and the bytes that state it.

No parser of these formats gives positions, so patterns do. A pin that they miss stays in its hunk.
"""

import functools
import posixpath
import re
from collections import Counter
from collections.abc import Callable, Iterator
from typing import NamedTuple

_NAME = r"(?P<name>[A-Za-z0-9][\w.-]*)"
_CLAUSE = r"(?:[=~!]=|===|[<>]=?) *\d[\w.*+!-]*"
_SPEC = rf"(?: *\[[^\]\n]*\])? *\(?(?P<spec>{_CLAUSE}(?: *, *{_CLAUSE})*|@ *[^\s\"']+)"
_REST_OF_LINE = r"(?:\\\r?\n|[^\r\n])*"
_REQUIREMENT = rf"(?m)^[ \t]*{_NAME}{_SPEC}{_REST_OF_LINE}"
_WHEEL = rf"(?m)^[^\s#]*/(?P<name>\w+)-(?P<spec>\d[\w.!+]*)-[\w.-]+\.whl{_REST_OF_LINE}"
_QUOTED_REQUIREMENT = rf"""(?:^|[\[,])[ \t]*["']{_NAME}{_SPEC}"""
_TABLE = r"(?ms)^[ \t]*\[[^\n]*dependencies(?:\.(?P<name>[\w-]+))?\][^\n]*\n(.*?)(?=^[ \t]*\[|\Z)"
_IS = r"[ \t]*+=[ \t]*+"
_STRING = r"""["'](?P<spec>[^"'\n]*)["']"""
_VERSION_KEY = rf"\bversion{_IS}{_STRING}"
_KEY = rf"""(?m)^[ \t]*["']?{_NAME}["']?{_IS}(?:\{{[^}}\n]*?\bversion{_IS})?{_STRING}"""
_JSON_SECTION = r'"(?:d|devD|peerD|optionalD)ependencies"\s*:\s*\{([^}]*+)'
_JSON_MEMBER = r'"(?P<name>[^"\n]+)"\s*:\s*"(?P<spec>[^"\n]*)"'
_GO_SECTION = r"(?m)^(require[ \t]*+(?:\((?://.*+|[^)])*+|[^\n]*))"
_GO_MODULE = r"(?m)^(?:require[ \t]++|[ \t]*+)(?P<name>[\w.~/-]+)[ \t]+(?P<spec>v\d\S*)[^\r\n]*"
_REQUIREMENTS_FILE = re.compile(
    r"(?:^|/)(?:[^/]*(?:requirements|constraints)[^/]*|requirements/[^/]+)\.(?:txt|in)$"
)
VERSION = re.compile(r"\d+(?:\.\d+)*")


class Pin(NamedTuple):
    name: str
    spec: str
    start: int
    end: int

    @property
    def is_location(self) -> bool:
        return "/" in self.spec or ":" in self.spec

    @property
    def version(self) -> str:
        """For people: without its operator, or from the name of the file that it points to."""
        if self.is_location:
            named = re.search(rf"[-@#v]({VERSION.pattern})", posixpath.basename(self.spec))
            return named[1] if named else self.spec
        return self.spec if re.search(r"[,|<]", self.spec) else self.spec.lstrip("=^~> ")


class Bump(NamedTuple):
    old: Pin
    new: Pin

    @property
    def title(self) -> str:
        old, new = (p.spec if self.old.version == self.new.version else p.version for p in self)
        return f"bump {self.new.name} from {old} to {new}"


class Ecosystem(NamedTuple):
    suffix: str
    """Of the source files of its language."""
    read: Callable[[str], Iterator[Pin]]
    lock_files: tuple[str, ...] = ()


def ecosystem_of(path: str) -> Ecosystem | None:
    """`None` unless the file is a manifest."""
    is_list = _REQUIREMENTS_FILE.search(path)
    return _REQUIREMENTS if is_list else MANIFESTS.get(posixpath.basename(path))


def canonical(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()


def as_text(data: bytes) -> str:
    """One character for each byte. A byte order mark and a lone CR become line feeds."""
    return re.sub(rb"\A\xef\xbb\xbf|\r(?!\n)", lambda m: b"\n" * len(m[0]), data).decode("latin-1")


def numbers(version: str) -> tuple[int, ...]:
    """The leading numbers of the first version in the text."""
    found = VERSION.search(version)
    return tuple(int(part[:20]) for part in found[0].split(".")) if found else ()


def changed(path: str, old: bytes | None, new: bytes | None) -> list[tuple[Pin | None, Pin]]:
    """The pins that are new or have another version, each after its old form."""
    before, after = (_numbered(path, data or b"") for data in (old, new))
    pairs = ((before.get(key), pin) for key, pin in after.items())
    return [(was, pin) for was, pin in pairs if was is None or was.spec != pin.spec]


def bumps(path: str, old: bytes, new: bytes) -> list[Bump]:
    """In the order of both versions. A pin that has also moved past another is left out."""
    found: list[Bump] = []
    for was, pin in changed(path, old, new):
        if was and not (found and was.start < found[-1].old.end):
            found.append(Bump(was, pin))
    return found


@functools.lru_cache(maxsize=16)
def _numbered(path: str, data: bytes) -> dict[tuple[str, int], Pin]:
    ecosystem, seen, pins = ecosystem_of(path), Counter[str](), {}
    found = ecosystem.read(as_text(data)) if ecosystem else ()
    for pin in sorted(found, key=lambda pin: pin.start):
        seen[name := canonical(pin.name)] += 1
        pins[name, seen[name]] = pin
    return pins


def _pins(pattern: str, text: str, start: int = 0, end: int | None = None) -> Iterator[Pin]:
    for found in re.compile(pattern).finditer(text, start, len(text) if end is None else end):
        yield Pin(found["name"], found["spec"], found.start("name"), found.end())


def _requirements(text: str) -> Iterator[Pin]:
    """A pin reaches over its continuation lines, which hold its hashes."""
    yield from _pins(_REQUIREMENT, text)
    for found in re.finditer(_WHEEL, text):
        yield Pin(found["name"], f"=={found['spec']}", *found.span())


def _tables(text: str) -> Iterator[Pin]:
    for table in re.finditer(_TABLE, text):
        if not table["name"]:
            for pin in _pins(_KEY, text, *table.span(2)):
                name = pin.name.removesuffix(".version")
                if VERSION.search(pin.spec) and name != "python":
                    yield pin._replace(name=name)
        elif found := re.compile(_VERSION_KEY).search(text, *table.span(2)):
            yield Pin(table["name"], found["spec"], *found.span())


def _pyproject(text: str) -> Iterator[Pin]:
    yield from _pins(f"(?m){_QUOTED_REQUIREMENT}", text)
    yield from _tables(text)  # Poetry's.


def _in_sections(section: str, member: str, text: str) -> Iterator[Pin]:
    for found in re.finditer(section, text):
        yield from _pins(member, text, *found.span(1))


_REQUIREMENTS = Ecosystem(".py", _requirements)
MANIFESTS = {
    "pyproject.toml": Ecosystem(
        ".py", _pyproject, ("uv.lock", "poetry.lock", "pdm.lock", "pylock.toml")
    ),
    "Pipfile": Ecosystem(".py", lambda text: iter(()), ("Pipfile.lock",)),
    "package.json": Ecosystem(
        ".js",
        functools.partial(_in_sections, _JSON_SECTION, _JSON_MEMBER),
        ("package-lock.json", "npm-shrinkwrap.json", "yarn.lock", "pnpm-lock.yaml", "bun.lock"),
    ),
    "go.mod": Ecosystem(
        ".go", functools.partial(_in_sections, _GO_SECTION, _GO_MODULE), ("go.sum",)
    ),
    "Cargo.toml": Ecosystem(".rs", _tables, ("Cargo.lock",)),
    "Gemfile": Ecosystem(".rb", lambda text: iter(()), ("Gemfile.lock",)),
    "composer.json": Ecosystem(".php", lambda text: iter(()), ("composer.lock",)),
}
