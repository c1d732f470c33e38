"""Gaps and grades, and which gaps a change has added."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from wfm.markdown import Section

Status = Literal["COMPLIANT", "PARTIAL", "NON_COMPLIANT", "EXEMPT"]

# A gap of the first rule keeps those of the others from being seen, so they are as old as it is.
_HIDES = {"delivers": {"output", "handoff"}, "categories": {"severities"}, "deprecated": {"drift"}}
_RENAMED_IF_SHARING = 0.5


@dataclass(frozen=True)
class ContractViolation:
    rule: str
    line: int
    message: str
    hint: str
    subjects: tuple[str, ...] = ("",)
    """What exactly is lacking. With the rule, it identifies the gap wherever its line moves."""
    file: str = ""
    part: str = ""
    fatal: bool = False
    id: str = ""

    @property
    def keys(self) -> set[tuple[str, str]]:
        return {(self.rule, subject) for subject in self.subjects}

    def describe(self) -> str:
        return f"{self.file}:{self.line}: {self.message}; {self.hint}"

    def as_json(self) -> dict[str, Any]:
        shown = ("id", "file", "line", "rule", "part", "fatal", "message", "hint")
        return {name: getattr(self, name) for name in shown}


@dataclass(frozen=True)
class Category:
    name: str
    line: int
    severity: str | None = None


@dataclass(frozen=True)
class Profile:
    """What the rules ask of a workflow in either format."""

    kind: str
    categories: Sequence[Category] = ()
    written_for: str | None = None
    written_for_line: int = 1
    sections: Sequence[Section] = ()


@dataclass(frozen=True)
class Grade:
    name: str
    file: str
    origin: str
    format: Literal["wfm", "prose"]
    profile: Profile = field(repr=False)
    text: str = field(default="", repr=False)
    gaps: Sequence[ContractViolation] = ()
    exemption: str | None = None

    @property
    def status(self) -> Status:
        if any(gap.fatal for gap in self.gaps):
            return "NON_COMPLIANT"
        return "PARTIAL" if self.gaps else "EXEMPT" if self.exemption else "COMPLIANT"

    def as_json(self) -> dict[str, Any]:
        return {
            "name": self.name,
            "status": self.status,
            "gaps": [gap.as_json() for gap in self.gaps],
            "kind": self.profile.kind,
            **{name: getattr(self, name) for name in ("file", "origin", "format", "exemption")},
        }


def added_by_change(now: Sequence[Grade], *befores: Sequence[Grade]) -> list[ContractViolation]:
    """The gaps that none of `befores` has. A merge has two."""
    present = {grade.file for grade in now}
    earlier = [{grade.file: grade for grade in before} for before in befores]
    gaps: list[ContractViolation] = []
    for grade in now:
        selves = (_former_self(grade, before, present) for before in earlier)
        gaps += new_violations(
            grade.gaps, [gap for former in selves if former for gap in former.gaps]
        )
    return gaps


def new_violations(
    gaps: Iterable[ContractViolation], old: Sequence[ContractViolation]
) -> list[ContractViolation]:
    known = {key for gap in old for key in gap.keys}
    hidden = {rule for gap in old for rule in _HIDES.get(gap.rule, ())}
    was_unreadable = any(gap.rule == "runnable" for gap in old)
    return [
        gap
        for gap in gaps
        if not (gap.keys <= known or gap.rule in hidden)
        if gap.rule == "runnable" or not was_unreadable
    ]


def _former_self(grade: Grade, before: Mapping[str, Grade], present: set[str]) -> Grade | None:
    if grade.file in before or not grade.gaps:
        return before.get(grade.file)
    lines = set(grade.text.split("\n"))

    def shared(other: Grade) -> float:
        theirs = set(other.text.split("\n"))
        return len(lines & theirs) / max(len(lines), len(theirs))

    likeliest = max((before[file] for file in before.keys() - present), key=shared, default=None)
    return likeliest if likeliest and shared(likeliest) >= _RENAMED_IF_SHARING else None
