"""A proof as SARIF 2.1.0, for code scanning. What makes the proof fail is an error."""

import json
import os
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from wfm import sarif_log
from wfm.checks.evidence import Evidence
from wfm.errors import InputError
from wfm.files import write_atomically
from wfm.proof import outputs, redact, summary
from wfm.proof.report import Change, Proof, Remark, Requirement
from wfm.sarif_log import Json
from wfm.text import join_first, one_line, short_hash
from wfm.version import VERSION


class _Rule(NamedTuple):
    level: str
    title: str
    advice: str


_RULES = {
    "culprit": _Rule(
        "error", "This hunk breaks tests", "Fix the hunk, not the tests that catch it."
    ),
    "untested": _Rule(
        "error", "No test runs this changed code", "Add a test that runs it, or remove it."
    ),
    "unpinned": _Rule(
        "error",
        "No test is shown to fail without this changed code",
        "Add an assertion that depends on it, or raise --budget if time ran out.",
    ),
    "survivor": _Rule(
        "warning", "No test notices an edit of this line", "Add an assertion that fails for it."
    ),
    "weakened-test": _Rule(
        "error", "The change weakens a test", "Restore it, or tell the reviewer why it changed."
    ),
    "hollow-test": _Rule(
        "warning",
        "This new test shows nothing about the change",
        "Assert something that is false on the old code.",
    ),
    "review": _Rule(
        "note", "This edit bears on what the tests show", "Check that it is what you meant."
    ),
}


class _Alert(NamedTuple):
    rule: str
    path: str
    first: int
    last: int
    message: str
    subject: str
    """What tells it from the rule's other alerts in the file, also after lines have moved."""
    is_required: bool = False


def check_target(file: Path) -> Path:
    """Where to write, provided that this replaces nothing but an earlier proof."""
    target = Path(os.path.realpath(file))
    if not target.exists():
        return target
    if not target.is_file():
        raise InputError(f"{file} is not a regular file", "name one, or use `--sarif -` for stdout")
    if target.stat().st_size and not outputs.is_output(target):
        raise InputError(
            f"{file} is not a result of `wfm prove`, so it was not replaced",
            "name another file with --sarif, or move that one away",
        )
    return target


def write(proof: Proof, root: Path, target: Path) -> None:
    try:
        write_atomically(target, f"{render(proof, root)}\n".encode())
    except OSError as error:
        problem = f"{target} cannot be written: {error.strerror}"
        raise InputError(problem, "name another place with --sarif FILE") from None


def render(proof: Proof, root: Path) -> str:
    proof, seen = redact.public(proof, root), Counter[str]()
    results = []
    for alert in _alerts(proof):
        identity = short_hash(ascii((alert.rule, alert.path, alert.subject)), 16)
        seen[identity] += 1
        results.append(_result(alert, f"{identity}:{seen[identity]}"))
    driver = {"name": "wfm prove", "version": VERSION, "rules": list(map(_descriptor, _RULES))}
    log = sarif_log.log(driver, results, invocations=[_invocation(proof)])
    return json.dumps(outputs.SARIF_MARK | log, indent=2)


def _alerts(proof: Proof) -> Iterator[_Alert]:
    for each in proof.culprits:
        tests = f" It fails {join_first(each.tests, 5)}." if each.tests else ""
        message = f"This hunk breaks the tests.{tests}\n{each.message}".strip()
        subject = min(each.tests, default="")
        yield _Alert("culprit", each.path, each.line_start, each.line_end, message, subject)
    for change in proof.changes if proof.green else ():
        yield from _of_change(change, proof.require)
    remarks = {"weakened-test": proof.weakened, "hollow-test": proof.hollow, "review": proof.review}
    for rule, some in remarks.items():
        yield from (_of_remark(rule, remark) for remark in some)


def _of_change(change: Change, require: Requirement) -> Iterator[_Alert]:
    path, first, last = change.path, change.line_start, change.line_end
    what = f"the change to {change.symbol}" if change.symbol else "this change"
    if change.evidence is Evidence.UNTESTED:
        lines = change.untested_lines or [first, last]
        yield _Alert("untested", path, min(lines), max(lines), f"No test runs {what}.", what)
    elif not (change.meets(require) or change.survivors):
        reason = "time ran out" if change.unchecked else f"it is only {change.evidence}"
        yield _Alert("unpinned", path, first, last, f"No test pins {what}: {reason}.", what)
    for each in change.survivors:
        message = f"No test notices {'undoing this' if each.kind == 'undo' else 'this edit'}:"
        place, text = (path, each.line, each.line), f"{message}\n{each.diff}"
        yield _Alert("survivor", *place, text, f"{what} {each.diff}", not change.meets(require))


def _of_remark(rule: str, remark: Remark) -> _Alert:
    said = ": ".join(filter(None, [remark.test, remark.detail or remark.kind]))
    line, subject = remark.line or 1, f"{remark.test} {remark.kind}"
    return _Alert(rule, remark.path, line, line, one_line(said, 500), subject)


def _result(alert: _Alert, fingerprint: str) -> Json:
    place = alert.path, alert.first
    return sarif_log.result(alert.rule, *place, alert.message, last_line=alert.last) | {
        "level": "error" if alert.is_required else _RULES[alert.rule].level,
        "partialFingerprints": {"wfmProof/v1": fingerprint},
    }


def _descriptor(name: str) -> Json:
    level, title, advice = _RULES[name]
    return {
        "id": name,
        "shortDescription": {"text": title},
        "fullDescription": {"text": f"{title}. {advice}"},
        "help": {"text": advice},
        "defaultConfiguration": {"level": level},
    }


def _invocation(proof: Proof) -> Json:
    """Red tests with no culprit give no result, which must not be taken for a clean change."""
    if proof.green or proof.culprits:
        return {"executionSuccessful": True}
    text = proof.error.message if proof.error else summary.verdict(proof)
    notification = {"level": "error", "message": sarif_log.message(text)}
    return {"executionSuccessful": False, "toolExecutionNotifications": [notification]}
