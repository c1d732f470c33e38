"""Violations of the contract, grades, and which violations a change has added."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from wfm.markdown import Section

Status = Literal["COMPLIANT", "PARTIAL", "NON_COMPLIANT", "EXEMPT"]

# A violation of a key's rule hides violations of its values' rules, so those do not count as new.
_HIDES = {"delivers": {"output", "handoff"}, "categories": {"severities"}, "deprecated": {"drift"}}
_RENAME_SIMILARITY = 0.5


@dataclass(frozen=True)
class ContractViolation:
    rule: str
    line: int
    message: str
    hint: str
    subjects: tuple[str, ...] = ("",)
    """What is missing. With the rule, it identifies the violation wherever its line moves."""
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
    """The facts that the rules need about a workflow in either format."""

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
    """The violations, under their name in the Python API and in JSON."""
    exemption: str | None = None

    @property
    def status(self) -> Status:
        if any(violation.fatal for violation in self.gaps):
            return "NON_COMPLIANT"
        return "PARTIAL" if self.gaps else "EXEMPT" if self.exemption else "COMPLIANT"

    def as_json(self) -> dict[str, Any]:
        return {
            "name": self.name,
            "status": self.status,
            "gaps": [violation.as_json() for violation in self.gaps],
            "kind": self.profile.kind,
            **{name: getattr(self, name) for name in ("file", "origin", "format", "exemption")},
        }


def added_by_change(now: Sequence[Grade], *befores: Sequence[Grade]) -> list[ContractViolation]:
    """The violations that none of `befores` has. A merge has two parents to compare with."""
    present = {grade.file for grade in now}
    earlier = [{grade.file: grade for grade in before} for before in befores]
    violations: list[ContractViolation] = []
    for grade in now:
        previous = (_previous_grade(grade, before, present) for before in earlier)
        violations += new_violations(
            grade.gaps, [violation for former in previous if former for violation in former.gaps]
        )
    return violations


def new_violations(
    violations: Iterable[ContractViolation], old: Sequence[ContractViolation]
) -> list[ContractViolation]:
    known = {key for violation in old for key in violation.keys}
    hidden = {rule for violation in old for rule in _HIDES.get(violation.rule, ())}
    was_unreadable = any(violation.rule == "runnable" for violation in old)
    return [
        violation
        for violation in violations
        if not (violation.keys <= known or violation.rule in hidden)
        if violation.rule == "runnable" or not was_unreadable
    ]


def _previous_grade(grade: Grade, before: Mapping[str, Grade], present: set[str]) -> Grade | None:
    """The grade of the same file, or of the removed file that it was renamed from."""
    if grade.file in before or not grade.gaps:
        return before.get(grade.file)
    lines = set(grade.text.split("\n"))

    def similarity(other: Grade) -> float:
        theirs = set(other.text.split("\n"))
        return len(lines & theirs) / max(len(lines), len(theirs))

    likeliest = max(
        (before[file] for file in before.keys() - present), key=similarity, default=None
    )
    return likeliest if likeliest and similarity(likeliest) >= _RENAME_SIMILARITY else None
