import base64

import pytest

from wfm import sarif_log
from wfm.findings.formats.sarif import read, recognises
from wfm.findings.model import Unread

from helpers.projects import columns, sarif, sarif_result, tick

TEXT = "a😀b = 1\r\nsecond\r\nthird"


def result_of(project, document, content=TEXT, path="a.txt"):
    project.commit({path: content})
    report = project.apply(document)
    assert report.branch, report.findings
    return project.show(report.branch, path)


@pytest.mark.parametrize(
    ("region", "kind", "expected"),
    [
        (columns(1, 4, 5), "utf16CodeUnits", "a😀X = 1\r\nsecond\r\nthird"),
        (columns(1, 3, 4), "unicodeCodePoints", "a😀X = 1\r\nsecond\r\nthird"),
        ({"startLine": 2}, None, "a😀b = 1\r\nX\r\nthird"),
        ({"startLine": 2, "startColumn": 4, "endLine": 3}, None, "a😀b = 1\r\nsecX"),
        (columns(2, 7, 9), None, "a😀b = 1\r\nsecondXthird"),
        (columns(3, 6, 6), None, "a😀b = 1\r\nsecond\r\nthirdX"),
        ({"charOffset": 9, "charLength": 6}, "unicodeCodePoints", "a😀b = 1\r\nX\r\nthird"),
        ({"charOffset": 0}, None, "Xa😀b = 1\r\nsecond\r\nthird"),
        ({"byteOffset": 1, "byteLength": 4}, None, "aXb = 1\r\nsecond\r\nthird"),
    ],
)
def test_regions_by_line_character_and_byte(project, region, kind, expected):
    document = sarif(sarif_result("a.txt", region, "X"), columnKind=kind)
    assert result_of(project, document) == expected.encode()


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "windows-1252"])
def test_the_file_keeps_its_encoding_and_byte_order_mark(project, encoding):
    document = sarif(sarif_result("a.txt", columns(1, 2, 3), "ü"), defaultEncoding=encoding)
    assert result_of(project, document, "éa\n".encode(encoding)) == "éü\n".encode(encoding)


def test_binary_content_and_a_deletion_without_content(project):
    result = sarif_result("a.txt", {}, "")
    result["fixes"][0]["artifactChanges"][0]["replacements"] = [
        {
            "deletedRegion": {"byteOffset": 0},
            "insertedContent": {"binary": base64.b64encode(b"\xff").decode()},
        },
        {"deletedRegion": {"byteOffset": 1, "byteLength": 1}},
    ]
    assert result_of(project, sarif(result), "abc") == b"\xffac"


def test_base_ids_chain_and_uris_are_decoded(project):
    result = sarif_result("my%20f%C3%AFle.txt", {"startLine": 1}, "X")
    result["locations"][0]["physicalLocation"]["artifactLocation"]["uriBaseId"] = "SRC"
    bases = {"SRC": {"uri": "src/", "uriBaseId": "ROOT"}, "ROOT": {"uri": "file:///C:/build/"}}
    assert (
        result_of(project, sarif(result, originalUriBaseIds=bases), "a", "src/my fïle.txt") == b"X"
    )


def test_rules_messages_and_artifacts_by_index(project):
    project.commit({"a.txt": "a"})
    result = sarif_result("a.txt", {"startLine": 1}, "X")
    result |= {"ruleId": None, "ruleIndex": 0, "message": {"id": "m", "arguments": ["a"]}}
    result["fixes"][0]["artifactChanges"][0]["artifactLocation"] = {"index": 0}
    document = sarif(result, artifacts=[{"location": {"uri": "a.txt"}}])
    rule = {
        "id": "R1",
        "messageStrings": {"m": {"text": "{{{0}}} is odd"}},
        "defaultConfiguration": {"level": "note"},
    }
    document["runs"][0]["tool"]["driver"]["rules"] = [rule]
    [finding] = project.apply(document).findings
    assert (finding.category, finding.title, finding.severity) == ("R1", "{a} is odd", "LOW")
    assert (finding.status, finding.confidence) == ("resolved", "MEDIUM")


def test_a_fix_in_two_files_lands_whole_or_not_at_all(project):
    def in_both(rule, line):
        result, other = (
            sarif_result(p, {"startLine": line}, rule, rule) for p in ("a.txt", "b.txt")
        )
        result["fixes"][0]["artifactChanges"] += other["fixes"][0]["artifactChanges"]
        return result

    project.commit({"a.txt": "1\n2\n3\n4\n", "b.txt": "1\n"})
    report = project.apply(sarif(in_both("fits", 1), in_both("misses", 4)), found_at="HEAD")
    assert [finding.status for finding in report.findings] == ["resolved", "stale"]
    assert project.show(report.branch, "a.txt") == b"fits\n2\n3\n4\n"
    assert project.show(report.branch, "b.txt") == b"fits\n"


def test_whole_lines_inserted_with_their_end_add_no_blank_line(project):
    document = sarif(sarif_result("a.txt", {"startLine": 1}, "one\n"), tool="ktlint")
    assert result_of(project, document, "1\n2\n") == b"one\n2\n"


@pytest.mark.parametrize("snippet", ["old", "x = old + 1"])
def test_a_snippet_finds_code_that_has_moved(project, snippet):
    project.commit({"a.txt": "x = old + 1\n"})
    result = sarif_result("a.txt", columns(1, 5, 8), "new")
    result["locations"][0]["physicalLocation"]["region"] = columns(1, 5, 8) | {
        "snippet": {"text": snippet}
    }
    report = project.report(sarif(result))
    tick()
    assert result_of(project, report, "# a header\nx = old + 1\n") == b"# a header\nx = new + 1\n"


def test_empty_fixes_are_manual_and_suppressed_results_are_skipped(project):
    project.commit({"a.txt": "a\n"})
    no_replacements = {
        "artifactChanges": [{"artifactLocation": {"uri": "a.txt"}, "replacements": []}]
    }
    report = project.apply(
        sarif(
            sarif_result("a.txt", {"startLine": 1}, "X", "a", fixes=[{"artifactChanges": []}]),
            sarif_result("a.txt", {"startLine": 1}, "X", "b", fixes=[no_replacements]),
            sarif_result("a.txt", {"startLine": 1}, "X", "c", suppressions=[{"kind": "inSource"}]),
        )
    )
    assert [finding.status for finding in report.findings] == ["manual", "manual", "skipped"]


def test_the_revision_that_a_run_names_is_the_one_that_its_positions_are_in(project):
    scanned = project.commit({"a.txt": "old\n"})
    provenance = [{"repositoryUri": "https://example.invalid/r", "revisionId": scanned}]
    document = sarif(
        sarif_result("a.txt", {"startLine": 1}, "new"), versionControlProvenance=provenance
    )
    assert result_of(project, document, "top\nold\n") == b"top\nnew\n"


SERIOUS = {"id": "R", "guid": "g", "defaultConfiguration": {"level": "error"}}
PACK = {"guid": "p", "rules": [SERIOUS], "globalMessageStrings": {"m": {"text": "{{{0}}}"}}}
LOWERED = {"descriptor": {"index": 0}, "configuration": {"level": "note"}}


@pytest.mark.parametrize(
    ("result", "run", "expected"),
    [
        ({"rule": {"index": 0, "toolComponent": {"index": 0}}}, {}, ("R", "HIGH")),
        ({"rule": {"guid": "g", "toolComponent": {"guid": "p"}}}, {}, ("R", "HIGH")),
        ({"ruleId": "D/md5"}, {}, ("D/md5", "HIGH")),
        ({"ruleId": "D", "kind": "review"}, {}, ("D", "LOW")),
        (
            {"ruleId": "D"},
            {"invocations": [{"ruleConfigurationOverrides": [LOWERED]}]},
            ("D", "LOW"),
        ),
        ({"ruleId": "other"}, {}, ("other", "MEDIUM")),
    ],
)
def test_a_result_takes_its_level_from_its_rule_wherever_that_is(result, run, expected):
    tool = {"driver": {"rules": [SERIOUS | {"id": "D"}]}, "extensions": [PACK]}
    results = [result | {"message": {"text": "x"}}]
    (finding,) = read({"runs": [{"tool": tool, "results": results, **run}]})
    assert (finding.category, finding.severity) == expected


def test_a_message_may_be_one_that_the_tools_rules_share():
    result = {"ruleId": "R", "kind": "informational", "message": {"id": "m", "arguments": ["a"]}}
    (finding,) = read({"runs": [{"tool": {"driver": PACK}, "results": [result]}]})
    assert (finding.title, finding.closed_as) == ("{a}", "informational")


def test_results_in_other_files_are_not_taken_for_none():
    (problem,) = read(sarif(externalPropertyFileReferences={"results": [{"guid": "g"}]}))
    assert "in other files" in str(problem)


def test_a_log_whose_runs_are_null_is_a_failure():
    assert recognises(log := {"version": "2.1.0", "runs": None})
    assert list(map(type, read(log))) == [Unread]


@pytest.mark.parametrize(("index", "expected"), [(0, "HIGH"), (1, "MEDIUM"), (2, "MEDIUM")])
def test_the_index_tells_apart_rules_that_share_an_id(index, expected):
    tool = {"driver": {"rules": [SERIOUS, {"id": "R"}, SERIOUS | {"id": "other"}]}}
    result = {"ruleId": "R", "ruleIndex": index, "message": {"text": "x"}}
    (finding,) = read({"runs": [{"tool": tool, "results": [result]}]})
    assert finding.severity == expected


def test_a_notification_takes_its_level_and_its_text_from_its_descriptor():
    crash = SERIOUS | {"messageStrings": {"m": {"text": "{0} crashed"}}}
    note = {"descriptor": {"index": 0}, "message": {"id": "m", "arguments": ["a.c"]}}
    call = {"toolExecutionNotifications": [note]}
    calls = [call, call | {"notificationConfigurationOverrides": [LOWERED]}]
    run = {"tool": {"driver": {"notifications": [crash]}}, "results": [], "invocations": calls}
    (problem,) = read({"runs": [run]})
    assert (type(problem), "error: a.c crashed" in str(problem)) == (Unread, True)


def test_a_member_of_an_archive_is_not_the_repositorys_file_of_that_name():
    def read_with(parent):
        result = sarif_result("a.txt", {"startLine": 1}, "X")
        result["locations"][0]["physicalLocation"]["artifactLocation"]["index"] = 1
        member = {"location": {"uri": "a.txt"}, "parentIndex": parent}
        (found,) = read(sarif(result, artifacts=[{"location": {"uri": "app.zip"}}, member]))
        return found

    assert (read_with(0).file_path, read_with(0).edits[0].path) == ("app.zip/a.txt",) * 2
    assert "nested in itself" in str(read_with(1))


def test_a_fix_that_the_tool_leaves_to_a_persons_review_has_low_confidence():
    (finding,) = read(sarif(sarif_result("a.txt", {"startLine": 1}, "X", kind="review")))
    assert finding.confidence == "LOW"


@pytest.mark.parametrize("text", ["Use {0}", "Set {{ commands.test }}", "An unmatched }"])
def test_braces_survive_being_written_and_read(text):
    result = sarif_log.result("R", "a.txt", 0, text)
    assert result["message"]["text"].count("}") == 2 * text.count("}")
    (finding,) = read(sarif_log.log({"name": "wfm"}, [result]))
    assert (finding.title, finding.file_path, finding.line_start) == (text, "a.txt", 1)


@pytest.mark.parametrize(
    ("tool", "text"), [("Semgrep OSS", "{{ a | safe }}"), ("x", "{1: {2: 3}}")]
)
def test_braces_that_a_producer_has_not_doubled_are_kept(tool, text):
    (finding,) = read(sarif_log.log({"name": tool}, [{"message": {"text": text}}]))
    assert finding.title == text
