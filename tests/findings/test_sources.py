import json

import pytest

from wfm import InputError, Source
from wfm.findings import sources

from helpers.projects import change, sarif, statuses

CLEAN = json.dumps({"findings": [change(0, "é")]}, indent=2, ensure_ascii=False)


def read(data):
    return sources.read(Source("r.json", data if isinstance(data, bytes) else data.encode()))


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        "\n\n" + CLEAN.replace("\n", "\r\n") + "\n\n",
        f"Here is my review:\n\n```json\n{CLEAN}\n```\nAnything else?",
        f"\n> app@1.0.0 lint\n> review\n\n{CLEAN}",
    ],
    ids=["bom", "utf-16", "crlf", "fenced", "npm banner"],
)
def test_a_report_reads_the_same_however_it_was_saved(saved):
    assert read(saved).findings == read(CLEAN).findings


@pytest.mark.parametrize(
    "document",
    [
        [],
        {"findings": []},
        sarif(),
        {"results": [], "errors": []},
        {"reason": "build-finished"},
        [{"filePath": "a", "messages": []}],
    ],
)
def test_each_format_can_say_that_there_is_nothing(document):
    assert read(json.dumps(document)).findings == []


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ('{\n "findings": [\n  {"id": }', "r.json:3:10: broken JSON"),
        ("[] and then some", "r.json:1:4: broken JSON"),
        ("a.py:1:1: E501 too long", "unknown format"),
        ('{"name": "a package"}', "unknown format"),
        ("[1, 2]", "unknown format"),
        (b"\x89PNG\r\n\x1a\n\0", "unknown format"),
        (" \n", "empty"),
        ("[] []", "several reports"),
        ('{"version": "1.0.0", "runs": []}', "SARIF 1.0.0"),
        ('{"runs": [{"tool": {}}]}', "the tool did not finish"),
        ('{"results": [], "errors": [{"message": "bad rules"}]}', "semgrep failed: bad rules"),
        ('{"findings": [7]}', "finding 1: expected an object"),
        ("[" * 100_000, "nested too deeply"),
    ],
    ids=lambda value: repr(value)[:24],
)
def test_bad_input_names_its_cause(data, message):
    with pytest.raises(InputError, match=message):
        read(data)


@pytest.mark.parametrize(
    ("limit", "message"), [("MAX_BYTES", "larger"), ("MAX_FINDINGS", "more than")]
)
def test_limits_are_enforced(monkeypatch, limit, message):
    monkeypatch.setattr(sources, limit, 2)
    with pytest.raises(InputError, match=message):
        read(json.dumps([change(n) for n in range(3)]))


def test_a_malformed_finding_is_reported_and_the_rest_land(project):
    report = project.with_values().implement([change(0, line_start="soon"), change(1), None])
    assert statuses(report)["F1"] == "resolved"
    assert report.verified
    first, second = report.warnings
    assert 'finding 1 is malformed and was left out: its line is "soon"' in first
    assert "finding 3" in second
