"""The parts of a SARIF 2.1.0 log that all of wfm's reports share."""

import os
import re
from collections.abc import Sequence
from typing import Any
from urllib.parse import quote

Json = dict[str, Any]

_SCHEMA = (
    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
)
_LINK = re.compile(r"\[([^\]]*)\](?=\()")


def log(driver: Json, results: Sequence[Json], **more: Any) -> Json:
    """A log of one run, which has the properties in `more` too."""
    run = {"tool": {"driver": driver}, "columnKind": "unicodeCodePoints", "results": results}
    return {"$schema": _SCHEMA, "version": "2.1.0", "runs": [run | more]}


def result(rule: str, file: str, line: int, text: str, *, last_line: int = 0) -> Json:
    line = max(line, 1)
    region = {"startLine": line} | ({"endLine": last_line} if last_line > line else {})
    return {
        "ruleId": rule,
        "message": message(text),
        "locations": [{"physicalLocation": {"artifactLocation": artifact(file), "region": region}}],
    }


def message(text: str) -> Json:
    """A message that shows `text` as it is. Unescaped, `{0}` is a placeholder, `[a](b)` a link."""
    return {"text": _LINK.sub(r"\\[\1\\]", text).replace("{", "{{").replace("}", "}}")}


def artifact(file: str) -> Json:
    """`file` is relative to the repository's root, which a consumer knows by this usual id."""
    return {"uri": quote(os.fsencode(file)), "uriBaseId": "%SRCROOT%"}
