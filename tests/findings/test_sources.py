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
        CLEAN.replace("\n  ]", ", // One.\n  ], /* That is all. */"),
        f"// A review.\n{CLEAN}",
        f'[Back](a.md)\n```json\n{{"name": "a package"}}\n```\n```jsonc\n{CLEAN}\n```',
    ],
    ids=["bom", "utf-16", "crlf", "fenced", "npm banner", "jsonc", "comment", "blocks"],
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


def test_each_json_block_is_read():
    blocks = [{"findings": [change(0)]}, [change(1)], change(2), {"title": "t", "severity": "low"}]
    text = "".join(f"## Part\n```json\n{json.dumps(block)}\n```\n" for block in blocks)
    assert [finding.id for finding in read(text).findings] == ["F0", "F1", "F2", ""]


def test_a_comment_mark_or_a_comma_in_a_string_stays():
    [finding] = read('[{"title": "a // b /* c */ ,]",},]').findings
    assert finding.title == "a // b /* c */ ,]"


def test_a_report_without_fixes_names_the_fixer():
    result = {"ruleId": "govet", "message": {"text": "Wrong"}}
    [notice] = read(json.dumps(sarif(result, tool="golangci-lint"))).malformed
    assert "--fixer 'golangci-lint run --fix'" in notice.describe()
    assert read(json.dumps(sarif(result, tool="ruff"))).malformed == []


def test_a_scanner_that_prints_text_names_the_fixer():
    with pytest.raises(InputError) as caught:
        sources.read(Source("`codespell src`", b"a.py:1: teh ==> the\n"))
    assert "--fixer 'codespell --write-changes'" in caught.value.hint
