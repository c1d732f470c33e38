"""Past a limit, wfm names it, and needs little memory to do so."""

import json
import subprocess
import sys

import pytest
from inputs.readers import READERS, report

import wfm
from wfm.findings.report_size import has_more_findings_than
from wfm.workflows import templates

from helpers.projects import change

ALIASES = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(30))
ENTITIES = "".join(f'<!ENTITY a{n + 1} "{f"&a{n};" * 10}">' for n in range(10))
CAP = f"ulimit -v {512 * 1024}"
capped = pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces `ulimit -v`")


@capped
@pytest.mark.parametrize(
    ("command", "exit_code", "said"),
    [
        ("wfm implement /dev/zero --no-verify", 2, "/dev/zero: larger than 128 MiB"),
        ("wfm implement ../report.json --yes --verify yes", 1, "stopped past 128 MiB"),
        (
            "(echo diff --git a b; yes +x | head -c 90000000) | wfm implement - --no-verify",
            2,
            "500,000 lines at most\nhint: scan fewer",
        ),
        ("yes | wfm remember -", 2, "stdin: larger than 8 MiB"),
        ("truncate -s 9G specs/meta/wfm.yaml; wfm check", 2, "wfm.yaml: larger than"),
    ],
)
def test_endless_input_is_refused_under_a_memory_cap(project, command, exit_code, said):
    project.with_values().write({"specs/meta/wfm.yaml": ""}).report([change(0)])
    done = project.run("sh", "-c", f"{CAP}; {command}", text=True)
    assert said in done.stderr
    assert done.returncode == exit_code


@capped
def test_too_many_findings_are_refused_under_a_memory_cap(project):
    one = json.dumps(json.loads(READERS["ruff"][1])[0]) + "\n"
    project.with_values().write({"../many.jsonl": one * 300_000})
    done = project.run("sh", "-c", f"{CAP}; wfm implement ../many.jsonl --no-verify", text=True)
    assert "many.jsonl: more than 100,000 findings" in done.stderr


@capped
def test_a_file_that_is_too_large_to_edit_is_refused_under_a_memory_cap(project):
    project.commit({"src/m0.py": "v0 = 0\n" + "# a\n" * 2**24})
    project.report([change(0)])
    done = project.run(
        "sh", "-c", f"{CAP}; wfm implement ../report.json --no-verify --yes", text=True
    )
    assert "src/m0.py is larger than 64 MiB" in done.stdout


LISTS = {
    **dict.fromkeys(("ruff", "ast_grep", "review"), ()),
    "agent": ("findings",),
    "sarif": ("runs", 0, "results"),
    "eslint": (0, "messages"),
    "semgrep": ("results",),
    "grouped": ("files", 0, "issues"),
    "rdjson": ("diagnostics",),
    "golangci": ("Issues",),
    "go_vet": ("x", "any"),
}


def with_nine_findings(name):
    document = listed = json.loads(READERS[name][1])
    for key in LISTS[name]:
        listed = listed[key]
    listed[:] = listed[:1] * 9
    return json.dumps(document, indent=1)


NINE = {name: with_nine_findings(name) for name in LISTS} | {
    "clippy": (json.dumps({"message": json.loads(READERS["clippy"][1])}) + "\n") * 9,
    "titles alone": json.dumps([{"title": "No"}] * 9),
    "clean files too": json.dumps(
        [{"filePath": "a.js", "messages": [{"message": "No"}] * n} for n in (0, 9, 0)]
    ),
    "comments": "[ // why\n" + '{"title": "No"},\n' * 9 + "]",
    "a block": f"[See](a.md)\n```json\n{with_nine_findings('agent')}\n```\n",
    "hunks": "--- a/a\n+++ b/a\n" + "@@ -1 +1 @@\n-a\n+b\n" * 9,
    "clang_tidy": "Diagnostics:\n" + "  - DiagnosticName: rule\n" * 9,
}


@pytest.mark.parametrize("name", NINE)
def test_findings_are_counted_without_being_read(name):
    for encoding in ("utf-8", "utf-8-sig", "utf-16"):
        data = NINE[name].encode(encoding)
        assert [has_more_findings_than(limit, data) for limit in (8, 9)] == [True, False]


@capped
def test_an_mcp_server_refuses_a_large_message_and_goes_on(project):
    def line(**message):
        return json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n"

    hello = {"protocolVersion": "2025-06-18", "capabilities": {}}
    hello["clientInfo"] = {"name": "test", "version": "1"}
    head, tail = line(method="ping", params={"id": 9, "text": "@"}, id="late").split(b"@")
    messages = [
        [line(id=1, method="initialize", params=hello)],
        [head, *[b"x" * 2**20] * 200, tail],
        [line(id=3, method="ping", params={"a": [[]] * 500_000})],
        [line(id=4, method="ping", params={"a": ",\n" * 1_000_000})],
    ]
    command, replies = ["sh", "-c", f'{CAP}; exec "$0" -m wfm mcp', sys.executable], []
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, cwd=project.root, **pipes) as server:
        for pieces in messages:
            server.stdin.writelines(pieces)
            server.stdin.flush()
            replies.append(json.loads(server.stdout.readline()))
    assert [reply["id"] for reply in replies] == [1, "late", 3, 4]
    assert "larger than 16 MiB" in replies[1]["error"]["message"]
    assert "more than 500,000 values" in replies[2]["error"]["message"]
    assert (replies[3]["result"], server.returncode) == ({}, 0)


@pytest.mark.parametrize(
    ("name", "text", "said"),
    [
        ("settings", ALIASES, "more than 100,000 values"),
        ("settings", "a: &a [*a]", "more than 40 levels"),
        ("settings", "a: " + "[" * 41 + "]" * 41, "more than 40 levels"),
        ("workflow", "- a\n" * 20_001, "more than 20,000 lines"),
        ("diff", "diff --git a b\n" + "+\n" * 500_000, "500,000 lines"),
        ("audit", "## Findings\n" + "- a.py:1\n" * 50_000, "50,000 lines"),
        ("clang_tidy", "MainSourceFile: a\nDiagnostics: " + "[" * 41 * 2 + "]" * 41 * 2, "broken"),
        ("clang_tidy", "MainSourceFile: a\n" + ALIASES, "broken YAML at line 3"),
        ("faber", "a." * 400_000 + "a = 1", "more than 40 deep"),
        (".codex/config.toml", "a." * 400_000 + "a = 1", "more than 40 deep"),
        ("answer", "[" * 100_000, "more than 40 deep"),
        ("cobertura", "<a>" * 100_000, "more than 100 deep"),
        ("cobertura", f'<!DOCTYPE a [<!ENTITY a0 "x">{ENTITIES}]><a>&a10;</a>', "amplification"),
    ],
    ids=lambda value: value[:20],
)
def test_what_would_take_long_to_read_is_refused(name, text, said):
    with pytest.raises(wfm.WfmError, match=said):
        READERS[name][0](text.encode())


def test_a_long_hunk_is_quoted_in_proportion_to_its_length():
    pairs = "".join(f" kept {n}\n-old {n}\n+new {n}\n" for n in range(1000))
    (found,) = report(f"--- a/a\n+++ b/a\n@@ -1,2000 +1,2000 @@\n{pairs}".encode())
    quotes = [edit.quote for edit in found.edits]
    assert max(len(quote.before + quote.after) for quote in quotes) < 1000
    assert quotes[-1].line + quotes[-1].before.count("\n") == 2000
    assert [quotes[0].ends_file, quotes[-1].ends_file] == [False, True]


def nested(value, times=15):
    """Loops that each make `value` of the one before."""
    return f"{{% for a in [{value}] %}}" * times + "{{ a }}" + "{% endfor %}" * times


@pytest.mark.parametrize(
    ("template", "said"),
    [
        ("{{ a * 10000000000 }}", "only numbers"),
        ("{% for n in a %}" * 12 + "{% endfor %}" * 12, "1,000,000 iterations"),
        ("{{ a" + " | join(a)" * 12 + " }}", "past 32 MiB"),
        (nested("a ~ a ~ a ~ a"), "past 32 MiB"),
        (nested("a + a + a + a"), "past 32 MiB"),
        (nested("[a, a, a, a]"), "past 32 MiB"),
        ("{% for a in [9] %}" + nested("a * a * a * a") + "{% endfor %}", "300 digits"),
        ("{{ a }}" * 5001, "5,000 tags"),
    ],
    ids=lambda value: value[:30],
)
def test_a_template_cannot_grow_without_end(template, said):
    with pytest.raises(templates.TemplateError, match=said):
        templates.render(template, {"a": "0123456789" * 10})
