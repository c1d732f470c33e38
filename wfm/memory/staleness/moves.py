"""Where a path that is no longer there has gone, through any number of renames."""

from collections import Counter
from collections.abc import Collection

from wfm.git.changes import Change
from wfm.memory.staleness.snapshot import Snapshot


class Moves:
    def __init__(self, removals: list[Change], now: Snapshot, lost: Collection[str]) -> None:
        """`removals` begin with the newest. `lost` holds every path that will be asked about."""
        self._now = now
        self._steps: dict[str, list[tuple[int, Change]]] = {}
        for time, change in enumerate(reversed(removals)):
            if change.commit not in now.later:
                self._steps.setdefault(change.path, []).append((time, change))
        deleted = now.committed.keys() - now.files
        self._former = self._steps.keys() | deleted
        inside = tuple(f"{path}/" for path in lost)
        files = [*lost, *(path for path in self._former if path.startswith(inside))]
        self._uncommitted = now.uncommitted_renames({self.last_committed(path) for path in files})

    def file(self, path: str) -> str | None:
        last = self.last_committed(path)
        return last if last in self._now.files else self._uncommitted.get(last)

    def directory(self, path: str) -> str | None:
        """Where most of the files that it had to the end and that survive went together."""
        homes: Counter[str | None] = Counter()
        for old in sorted(self._former):
            if old.startswith(f"{path}/") and (new := self.file(old)):
                tail = old.removeprefix(path)
                homes[new.removesuffix(tail) if new.endswith(tail) else None] += 1
        home, votes = homes.most_common(1)[0] if homes else (None, 0)
        return home if 2 * votes > homes.total() else None

    def last_committed(self, path: str) -> str:
        """The last name that the file had in any commit."""
        if path in self._now.committed or path not in self._steps:
            return path
        time, change = self._steps[path][-1]
        while change.new_path:
            path = change.new_path
            if not (later := [step for step in self._steps.get(path, []) if step[0] > time]):
                break
            time, change = later[0]
        return path
