"""A proof as the diff of its change, with the evidence for each piece under that piece."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from wfm.checks.evidence import Evidence
from wfm.dashboard import diffs
from wfm.dashboard.diffs import LEVELS, FileDiff, Note
from wfm.proof import summary
from wfm.proof.report import Change, Proof
from wfm.text import join_first

_TONE_ORDER = [tone for tone, _ in LEVELS.values()]


@dataclass(frozen=True)
class ProofView:
    proof: Proof

    @property
    def levels(self) -> list[tuple[Evidence, int]]:
        counts = Counter(change.evidence for change in self.proof.changes)
        return [(level, counts[level]) for level in LEVELS if counts[level]]

    @cached_property
    def files(self) -> list[FileDiff]:
        """Those that need work come first."""
        notes: defaultdict[str, list[Note]] = defaultdict(list)
        for path, note in self._notes():
            notes[path].append(note)
        files = []
        for path in sorted(self.proof.patches.keys() | notes.keys()):
            hunks = "".join(each.patch for each in diffs.split(self.proof.patches.get(path, "")))
            files.append(FileDiff(path, hunks, notes[path]))
        return sorted(files, key=_urgency)

    @property
    def test_lists(self) -> list[tuple[str, list[str]]]:
        proof = self.proof
        fail_to_pass = [
            name + " (it uses a new name)" * (name in proof.need_new_names)
            for name in proof.fail_to_pass
        ]
        lists = {
            "Failing tests": proof.failing,
            "Tests that fail on the old code and pass now": fail_to_pass,
            "Failing on the base too": proof.failing_on_base,
            "Flaky": proof.flaky_tests,
            "Not judged, as it is not code": proof.not_code,
        }
        return [(title, names) for title, names in lists.items() if names]

    def _notes(self) -> Iterator[tuple[str, Note]]:
        proof = self.proof
        yield from ((change.path, _change_note(change)) for change in proof.changes)
        for each in proof.culprits:
            said = ": ".join(filter(None, [join_first(each.tests, 3), each.message]))
            lines = range(each.line_start, each.line_end + 1)
            yield each.path, Note("bad", "Breaks the tests", said, each.line_end, lines)
        for tone, label, remarks in (
            ("bad", "Weakened test", proof.weakened),
            ("wait", "Shows nothing", proof.hollow),
            ("wait", "To review", proof.review),
        ):
            for remark in remarks:
                said = ": ".join(filter(None, [remark.test, remark.detail or remark.kind]))
                yield remark.path, Note(tone, label, said, remark.line)


def _change_note(change: Change) -> Note:
    tone, meaning = LEVELS[change.evidence]
    return Note(
        tone,
        change.evidence.capitalize(),
        summary.describe_evidence(change) or meaning,
        change.line_end,
        change.untested_lines or range(change.line_start, change.line_end + 1),
        change.survivors,
    )


def _urgency(file: FileDiff) -> int:
    return min((_TONE_ORDER.index(note.tone) for note in file.notes), default=len(_TONE_ORDER))
