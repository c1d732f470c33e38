"""Whether a file is what its name says. Each function raises `InputError` if it is not."""

import json
from collections.abc import Mapping

from wfm.config import Config
from wfm.errors import InputError
from wfm.events.checking.content import is_findings, run_folder
from wfm.layout import CONFIG_PATH
from wfm.store.runs import read_events
from wfm.store.versions import require_readable_json


def validate_file(path: str, data: bytes) -> None:
    if path == CONFIG_PATH:
        Config.parse(data)
    elif is_findings(path):
        _validate_findings(path, data)
    elif path.endswith(".json") and run_folder(path):
        _validate_record(path, data)


def validate_log(folder: str, files: Mapping[str, bytes]) -> None:
    read_events(files, folder)
    for name, data in files.items():
        # A kill may cut the last line short, but a log without one whole line records nothing.
        if name.startswith("events-") and b"\n" not in data.lstrip():
            raise InputError(f"{folder}/{name}: holds no event", "restore it, or delete it")


def _validate_findings(path: str, data: bytes) -> None:
    from wfm.findings.model import Unread
    from wfm.findings.sources import Source, read

    left_out = read(Source(path, data)).malformed
    if malformed := [entry for entry in left_out if not isinstance(entry, Unread)]:
        more = f" (and {len(malformed) - 1} more)" if malformed[1:] else ""
        raise InputError(f"{malformed[0].place}: {malformed[0].problem}{more}")


def _validate_record(path: str, data: bytes) -> None:
    from wfm.findings.records import FAILURES, OUTCOMES, Failures, Outcomes

    name = path.rpartition("/")[2]
    if name in (FAILURES, OUTCOMES):
        (Failures if name == FAILURES else Outcomes).decode(data, path)
        return
    require_readable_json(data, path)
    try:
        json.loads(data)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path}: broken JSON ({error})", "restore it, or delete it") from None
