"""Whether the packages that a change asks for are those that its tests ran with."""

import json
import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from wfm.checks.packages import locks, pins
from wfm.checks.packages.pins import Pin, canonical, numbers

_BUILT_FROM_THE_MANIFEST = (".go", ".rs")
"""Their test commands fetch and build whatever the manifest says."""


class Wanted(NamedTuple):
    """A version of a package that a manifest or a lock file has come to ask for."""

    path: str
    suffix: str
    """Of the source files that would use it."""
    old: Pin | None
    new: Pin
    line: int = 1

    @property
    def key(self) -> str:
        return f"{self.path} {self.new.name} {self.new.spec}"


def wanted(path: str, old: bytes | None, new: bytes | None) -> list[Wanted]:
    if ecosystem := pins.ecosystem_of(path):
        return [
            Wanted(path, ecosystem.suffix, was, pin, (new or b"").count(b"\n", 0, pin.start) + 1)
            for was, pin in pins.changed(path, old, new)
        ]
    if not (ecosystem := locks.ecosystem_of(path)):
        return []
    before, after = (
        dict.fromkeys((e.name, e.version) for e in locks.entries(path, data or b"") if e.name)
        for data in (old, new)
    )
    new_pins = (Pin(name, f"=={v}", 0, 0) for name, v in after if (name, v) not in before)
    return [Wanted(path, ecosystem.suffix, None, pin) for pin in new_pins]


def present(asked: Sequence[Wanted], root: Path, sites: Callable[[], list[Path]]) -> Iterator[str]:
    """The keys of those that are installed. `sites` gives Python's folders, in import order."""
    python = _python_versions(sites()) if any(each.suffix == ".py" for each in asked) else {}
    for each in asked:
        version = python.get(canonical(each.new.name)) if each.suffix == ".py" else None
        version = _node_version(root, each) if each.suffix == ".js" else version
        if each.suffix in _BUILT_FROM_THE_MANIFEST or (version and _is_new_version(each, version)):
            yield each.key


def listing(places: Sequence[Path]) -> list[object]:
    """What these folders of packages hold, and what these untracked lock files say."""
    files = [place / ".package-lock.json" if place.is_dir() else place for place in places]
    names = [sorted(place.glob("[!._]*")) for place in places if place.is_dir()]
    return [*names, *(file.read_bytes() for file in files if file.is_file())]


def _python_versions(sites: Sequence[Path]) -> dict[str, str]:
    versions: dict[str, str] = {}
    for site in sites:
        for folder in site.glob("*.dist-info"):
            name, _, version = folder.stem.rpartition("-")
            versions.setdefault(canonical(name), version)
    return versions


def _node_version(root: Path, asked: Wanted) -> str | None:
    name = canonical(asked.new.name)
    for parent in PurePosixPath(asked.path).parents:
        modules = root / parent / "node_modules"
        for folder in modules.glob("@*/*" if name.startswith("@") else "*"):
            if canonical(str(folder.relative_to(modules))) == name:
                try:
                    return str(json.loads((folder / "package.json").read_bytes())["version"])
                except (OSError, ValueError, KeyError, TypeError):
                    return None
    return None


def _is_new_version(asked: Wanted, installed: str) -> bool:
    """Whether `installed` fits the new pin, and reaches what the pin has newly allowed."""
    new, have = asked.new, _padded(installed)
    if new.is_location:
        named = numbers(new.version) if new.version != new.spec else ()
        return bool(named) and have[: len(named)] == named
    before = asked.old.spec if asked.old else ""
    for choice in new.spec.split("||"):
        if choice.strip() in map(str.strip, before.split("||")):
            continue
        clauses = re.findall(r"([<>=!~^]*) *v?(\d[\w.*+-]*)", choice)
        is_cap_only = before and all(op[:1] == "<" or v in before for op, v in clauses)
        cap = re.search(r"<=? *([\d.]+)", before) if is_cap_only else None
        if all(_fits(installed, *each) for each in clauses):
            return not cap or have >= _padded(cap[1])
    return False


def _fits(installed: str, operator: str, version: str) -> bool:
    have, bound, given = _padded(installed), _padded(version), numbers(version)
    if operator in ("==", "===") and "*" not in version:
        return have == bound and _label(installed) in (_label(version), "+")
    shared = {
        "^": next((n for n, part in enumerate(given, 1) if part), len(given)),
        "~": min(len(given), 2),
        "~=": len(given) - 1,
    }.get(operator, len(given))
    comparisons = {"<": have < bound, "<=": have <= bound, ">": have > bound, ">=": have >= bound}
    is_in_series = have >= bound and have[:shared] == bound[:shared]
    return comparisons.get(operator, is_in_series != (operator == "!="))


def _label(version: str) -> str:
    """What follows the numbers, such as `rc1`. Any local label, such as `+cpu`, is `+`."""
    rest = pins.VERSION.sub("", version, count=1)
    return "+" if rest.startswith("+") else re.sub(r"\W", "", rest).lower()


def _padded(version: str) -> tuple[int, ...]:
    return (*numbers(version), *[0] * 6)[:6]
