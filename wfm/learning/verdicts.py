"""A person's word on a pattern. Each is a new file, and the latest stands."""

from pathlib import Path
from typing import Literal

from wfm.errors import InputError
from wfm.layout import MANAGER_PATH
from wfm.store import links
from wfm.store.files import write_atomically
from wfm.store.record import Record
from wfm.store.runs import new_run_id

VERDICTS_PATH = f"{MANAGER_PATH}/patterns/decisions"


class Verdict(Record):
    pattern: str
    status: Literal["confirmed", "dismissed"]
    at: str
    by: str
    why: str
    key: str
    kind: str
    workflow: str | None
    description: str
    """As it was seen then. The pattern itself is worked out from the runs, and may fade."""

    def save(self, root: Path) -> str:
        path = f"{VERDICTS_PATH}/{new_run_id()}_{self.status}.json"
        write_atomically(links.direct(root, path), self.encode())
        return path


def standing(root: Path, warnings: list[str]) -> dict[str, Verdict]:
    """By the key of the pattern."""
    found = []
    for file in links.records(root, VERDICTS_PATH, "*.json"):
        try:
            found.append(Verdict.decode(file.read_bytes(), f"{VERDICTS_PATH}/{file.name}"))
        except InputError as error:
            warnings.append(f"{error.message} ({error.hint}); it is left out")
    return {verdict.key: verdict for verdict in sorted(found, key=lambda verdict: verdict.at)}
