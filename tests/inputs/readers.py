"""Each of wfm's readers as a function of bytes, with a sample that it reads."""

import contextlib
import json
from pathlib import Path

from inputs import project_readers
from pydantic import ValidationError

from wfm import readers
from wfm.agents.json_edit import JsonText
from wfm.agents.policy import shell_parser
from wfm.checks import coverage
from wfm.checks.recorders import reports
from wfm.config import Config
from wfm.engine import answers
from wfm.engine.answers import AnswerError
from wfm.errors import InputError
from wfm.extras.faber_config import settings as toml
from wfm.extras.issue_comments import thread
from wfm.extras.specs import document
from wfm.extras.terminal.scenario import load_scenarios
from wfm.findings import sources
from wfm.findings.edits import positions, quotes
from wfm.memory import markers
from wfm.memory.briefing.passages import split_file
from wfm.memory.search import NoteText
from wfm.memory.staleness.mentions import find_mentions
from wfm.memory.task_log import Task
from wfm.paths import CONFIG_PATH
from wfm.runs.log import read_events
from wfm.workflows import output_schema, templates
from wfm.workflows.catalog import Catalog
from wfm.workflows.contract import grading, model
from wfm.workflows.edit import FrontMatter

from helpers.projects import change, columns, sarif, sarif_result

READERS = dict(project_readers.READERS)


def reads(**samples):
    def register(reader):
        for name, sample in samples.items():
            text = sample if isinstance(sample, str) else json.dumps(sample, indent=1)
            READERS[name] = reader, text.encode()
        return reader

    return register


def saved(data, name="input"):
    Path(name).write_bytes(data)
    return Path(name).absolute()


AT = {"row": 1, "column": 1}
OFFSET = {"line": 1, "col": 1, "offset": 0}
SPAN = {"file_name": "a.rs", "byte_start": 0, "byte_end": 2, "line_start": 1, "line_end": 1}
SPAN |= {"column_start": 1, "column_end": 3, "text": [{"text": "v0 = 0"}]}
HELP = {"message": "try", "spans": [SPAN | {"suggested_replacement": "x"}]}
RUFF_FIX = {"edits": [{"content": "x", "location": AT, "end_location": AT}]}
ESLINT_FIX = {"range": [0, 2], "text": "x"}
PLACE = {"path": "a.py", "range": {"start": {"line": 1}}}
SUGGESTION = {"range": PLACE["range"], "text": "x"}
ISSUE = {"FromLinter": "vet", "Text": "No", "Pos": {"Filename": "a.go", "Line": 1, "Column": 1}}
MATCH = {"text": "v0", "range": {"byteOffset": {"start": 0, "end": 2}}}
COMMENT = {"id": 1, "path": "a.py", "line": 1, "side": "RIGHT", "user": {"login": "ann"}}
COMMENT |= {"diff_hunk": "@@ -0,0 +1 @@\n+v0 = 0", "pull_request_review_id": 1}
MATCH["range"] |= {"start": {"line": 0}, "end": {"line": 0}}


@reads(
    agent={"findings": [change(0, status="fixed"), change(1, suggested_fix="Use a name here.")]},
    sarif=sarif(sarif_result("a.py", columns(1, 1, 3), "x"), defaultEncoding="utf-8"),
    ruff=[{"filename": "a.py", "code": "F1", "message": "No", "location": AT, "fix": RUFF_FIX}],
    eslint=[{"filePath": "a.js", "messages": [{"message": "No", "line": 1, "fix": ESLINT_FIX}]}],
    semgrep={"results": [{"check_id": "r", "path": "a.py", "start": OFFSET, "end": OFFSET}]},
    clippy={"message": "No", "spans": [SPAN], "children": [HELP]},
    grouped={"files": [{"path": "a.py", "issues": [{"title": "No", "line": 1}]}]},
    rdjson={"diagnostics": [{"message": "No", "location": PLACE, "suggestions": [SUGGESTION]}]},
    golangci={"Issues": [ISSUE | {"SuggestedFixes": [{"TextEdits": [{"Pos": 0, "End": 2}]}]}]},
    go_vet={"x": {"any": [{"posn": "a.go:1:1", "message": "No"}]}},
    ast_grep=[MATCH | {"file": "a.py", "language": "Python", "replacement": "x"}],
    review=[COMMENT | {"body": "Use one.\n```suggestion\nv0 = 1\n```\n"}],
    commented_report='// why\n[{"title": "No", /* c */ "file": "a.py",},]\n',
    listed_audit="# Audit\n\n1. **Bad name** in `a.py:1` (HIGH): rename it\n\n"
    "| Severity | File | Issue |\n|---|---|---|\n| High | a.py:1 | No |\n",
    clang_tidy="---\nMainSourceFile: a.c\nDiagnostics:\n  - DiagnosticName: rule\n"
    "    DiagnosticMessage:\n      Message: No\n      FilePath: a.c\n      FileOffset: 0\n...\n",
    audit="# Audit\n\n## 1. No\n\n**File:** `a.py:1`\n\n**Before:**\n```\nv0 = 0\n```\n"
    "**After:**\n```\nv0 = 1\n```\n",
    diff="--- a/a.py\n+++ b/a.py\n@@ -1,2 +1,2 @@\n-v0 = 0\n+v0 = 1\n v1 = 1\n",
)
def report(data):
    found, source = sources.read(sources.Source("report", data)).findings, b"v0 = 0\r\nv1 = 1"
    for edit in (edit for finding in found for edit in finding.edits):
        with contextlib.suppress(ValueError, quotes.StaleError):
            if span := getattr(edit, "span", None):
                positions.ScannedText(source, span.counting).byte_range(span)
            if quote := getattr(edit, "quote", None):
                quotes.replacement(source, quote, edit.new)
    return found


@reads(
    workflow="""\
---
name: flow
kind: implementation
phases:
  - id: repair
    attempts: 3
    gates:
      - passes: "{{ commands.test }}"
---
## repair
Fix {{ request }}.
""",
    prose="""\
# Audit

**Category:** analysis

## Finding Categories

| Category | Severity |
|---|---|
| `DeadType` | HIGH |

## Output Artifacts

It writes `actionable_findings.json`.
""",
)
def workflow(data):
    files = {CONFIG_PATH: b"commands: {test: make}", "specs/meta/flow_workflow.md": data}
    own = Catalog(Path.cwd(), files, alone=True)
    grade = grading.grade(own, own.own["flow"], model.built_in_contract())
    if unsound := [gap for gap in grade.gaps if gap.rule == "runnable"]:
        raise InputError(f"{unsound[0].line}: {unsound[0].message}", unsound[0].hint)
    if grade.format == "prose":
        return grade.profile.kind, [c.name for c in grade.profile.categories], len(grade.gaps)
    FrontMatter(grade.text).insert(["phases"], 0, {"id": "first", "ask": "Ready?"})
    return own.load("flow").workflow


@reads(settings="format: 1\nautonomy: assist\ncommands:\n  test: make\nlimits: {timeout: 60}\n")
def settings(data):
    return Config.parse(data)


@reads(contract='version: "1.1"\ncategories: {Leak: HIGH}\nheadings:\n  output: [what lands]\n')
def own_contract(data):
    return model.extend_contract(data)


@reads(faber='[project]\nname = "app"\n\n[workflow]\nmax_evaluate_retries = 2\n')
def faber(data):
    read = toml.read(saved(data, toml.NAME).parent)
    assert read.place(["workflow", "max_evaluate_retries"])
    return read.value


@reads(
    scenario="command: app\nsize: 40x9\nscenarios:\n  - name: Quit\n"
    "    steps:\n      - keys: q\n      - expect: {exit: 0}\n"
)
def scenario(data):
    return [(s.name, s.size, s.steps) for s in load_scenarios(Path.cwd(), [saved(data).name])]


@reads(
    note="""\
---
title: Login
---
# Task Log: Fix it

- **Goal**: fix `src/auth.py:3`

## Plan
- [x] read [it](../README.md)
- [ ] test it

<!-- wfm:begin (rewritten by wfm; write outside these marks) -->
see `src/old.py`
<!-- wfm:end -->

<!-- wfm {"format": 1, "kind": "task"} -->
"""
)
def note(data):
    if damage := markers.find_damage(data):
        raise InputError(damage)
    text, own = readers.decode(data), readers.decode(markers.without_block(data))
    task = Task("a.md", markers.read_header(text, "a.md"), text)
    cited = [mention.text for mention in find_mentions("a.md", text)]
    briefed = [(p.headings, p.text.split()) for p in split_file(own, "a.md", 200)]
    return (
        task.facts,
        task.field("Goal"),
        task.next_step,
        cited,
        briefed,
        NoteText.parse("a.md", text),
    )


@reads(spec="---\ntitle: Login\n---\n# In\nStatus: draft\n\nSee [it](b.md#c).\nRelated: d.md\n")
def spec(data):
    parsed = document.parse(data.decode("utf-8-sig", "replace"))
    return parsed.title, parsed.stated_status, parsed.anchors, [x.target for x in parsed.links]


@reads(answer={"risk": "low", "steps": ["one"]}, yaml_answer="risk: low\nsteps:\n  - one\n")
def answer(data):
    shape = {"risk": "low | high", "steps": ["text"]}
    try:
        return output_schema.validate_answer(
            shape, answers._parse(readers.decode_strict(data, "answer").strip(), shape)
        )
    except (AnswerError, ValidationError) as error:
        raise InputError(str(error)) from None


@reads(
    command="{% for n in a if n > 1 %}echo \"{{ n * 2 ~ 'x' }}\" $(cat {{ a | join(',') }})"
    "{% endfor %} # why\ncat <<END\n{{ [a, {'k': 1.5}] }}\nEND\n"
)
def command(data):
    try:
        return templates.render_command(readers.decode(data), {"a": [1, 2]})
    except templates.TemplateError as error:
        raise InputError(str(error)) from None


@reads(script="cd a && git commit -m \"$(cat <<'E'\nhi\nE\n)\" 2>&1 | tee `b` > c; (d $((1<<2)))")
def script(data):
    return [simple.words for simple in shell_parser.split(readers.decode(data))]


@reads(commented_json='{ // why\n  "a": [1, {"b": "/*c*/"}], /* d */\n  "e": {}\n}\n')
def commented_json(data):
    try:
        text = JsonText(readers.decode(data))
    except ValueError as error:
        raise InputError(str(error)) from None
    if isinstance(text.get(), dict):
        text.put(("added",), [1])
    return text.get()


@reads(
    junit='<?xml version="1.0" encoding="utf-8"?>\n<testsuite>\n<testcase name="a"/>\n'
    '<testcase classname="b" name="c"><failure>why</failure></testcase>\n</testsuite>\n'
)
def junit(data):
    return reports.read_tests(saved(data))


@reads(
    cobertura='<coverage>\n<source>src</source>\n<class filename="a.py">\n'
    '<lines><line number="1" hits="0"/></lines>\n</class>\n</coverage>\n',
    lcov="SF:a.py\nDA:1,2\nend_of_record\n",
)
def covered(data):
    return coverage.read(saved(data), Path.cwd())


@reads(comment="Looks `good`.\n> /wfm cancel\n\n/wfm reject too\nslow\n")
def comment(data):
    return thread.parse_command(data.decode(errors="replace"))


@reads(log='{"format": 1, "previous": null, "at": "2026", "kind": "began", "data": {"a": 1}}\n')
def log(data):
    return read_events({"events-1.jsonl": data}, "run")
