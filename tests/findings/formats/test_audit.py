import pytest

from wfm import InputError, Source
from wfm.findings import sources

from helpers.projects import statuses

CODE = """\
import os


def first(xs):
    if xs == None:
        return None
    total = sum(xs)
    log(total, xs)
    return xs[0]
"""
OLD, NEW = "if xs == None:", "if xs is None:"


def read(text):
    return sources.read(Source("audit.md", text.encode()))


def block(code, language="python"):
    return f"```{language}\n{code}\n```\n"


def pair(old=OLD, new=NEW, *, file="`m.py:5`", label="Suggested fix", heading="### A-1: None"):
    before, after = f"**Current code:**\n{block(old)}", f"**{label}:**\n{block(new)}"
    return f"{heading}\n**File:** {file}\n\n{before}\n{after}\n"


def indented(text):
    return "".join(f"   {line}\n" for line in text.splitlines())


HEAD = "### None\n**File:** `m.py`\n"
EXACT = [
    pair(),
    pair(f"    {OLD}", f"    {NEW}").replace("\n", "\r\n"),
    pair(f"# m.py:5\n{OLD}", f"# Fixed\n{NEW}", file="[m.py](m.py#L5)"),
    f"## 1. None (`m.py:5`)\n{block(OLD)}\n**Fix:** Compare by identity:\n{block(NEW)}",
    f"## None\n### Location\n`m.py`, line 5\n### Before\n{block(OLD)}### After\n{block(NEW)}",
    f"## `m.py`\n**1. None**\n\nBefore:\n{block(OLD)}After:\n{block(NEW)}",
    f"## None\n- **File**: m.py\n- **Before**: `{OLD}`\n- **After**: `{NEW}`\n",
    "## Issues\n1. **None** in `m.py:5`\n" + indented(f"{block(OLD)}Fix:\n{block(NEW)}"),
    "## None\n| Field | Value |\n|-|-|\n| File | m.py |\n\n**Fix**\n"
    + block(f"- {OLD}\n+ {NEW}", "diff"),
    f"## BUG-1: None\n### Symptoms\nOdd.\n### Root cause\n`m.py:5`\n### Current\n{block(OLD)}"
    f"### Fix\n{block(NEW)}",
    HEAD + block(f"# Before\n{OLD}\n\n# After\n{NEW}"),
    HEAD + block(f"<<<<<<< SEARCH\n{OLD}\n=======\n{NEW}\n>>>>>>> REPLACE"),
    pair() + "### Its response\n" + block('[{"title": "A book"}]', "json"),
    "## Bugs\n### Other\n**Problem:** It leaks.\n### None\n"
    + block(f"--- a/m.py\n+++ b/m.py\n@@ -5 +5 @@\n-    {OLD}\n+    {NEW}", "diff"),
]


@pytest.mark.parametrize("text", EXACT, ids=range(len(EXACT)))
def test_an_exact_pair_is_a_fix_however_it_is_laid_out(project, text):
    project.commit({"m.py": CODE})
    report = project.apply(project.report(f"# Audit\n\n{text}".encode(), "audit.md"))
    assert project.show(report.branch, "m.py").decode() == CODE.replace("==", "is")


TOTAL, LOG = "total = sum(xs)", "log(total, xs)"
ADVICE = {
    "ellipsis": pair(f"{OLD}\n    return None", f"{NEW}\n    ..."),
    "ellipsis in a comment": pair(new=f"{NEW}  # and so on ..."),
    "ellipsis in both": pair(f"{OLD}\n    ...", f"{NEW}\n    ..."),
    "note to the reader": pair(new=f"{NEW}  # ✅ correct"),
    "annotated quote": pair(f"{OLD}  # BUG"),
    "example": pair(label="Fix (example)"),
    "hedge": pair().replace("fix:**", "fix:** Something like this:"),
    "further step": pair() + "Also update the callers.\n",
    "alternatives": pair() + block("if not xs:"),
    "shows less": pair(f"{OLD}\n    return None\n{TOTAL}", NEW),
    "shows less at the top": pair(f"{TOTAL}\n{LOG}", "log(total)"),
    "shows more": pair("def first(xs):", "def first(xs=()):\n    return next(iter(xs))"),
    "its function": pair(TOTAL, "def first(xs):\n    total = fsum(xs)"),
    "the line above": pair(LOG, f"{TOTAL}\nlog(total)"),
    "the line below": pair(f"{TOTAL}\n{LOG}", f"{TOTAL}\nlog(total)\nreturn xs[0]\nlog(total, 0)"),
    "statement above": pair(LOG, "level = 3\nlog(total, xs, level)"),
    "import": pair(TOTAL, "import math\ntotal = math.fsum(xs)"),
    "unrelated": pair(TOTAL, "validate(xs, strict=True)"),
    "part of a line": pair("sum(xs)", "total = sum(xs, 0)"),
    "two files": pair(file="`m.py:5`, `n.py:9`"),
    "unknown file": pair(file="`n.py`"),
    "two lines": pair(file="`m.py:5, 40`"),
    "another file": pair(new=f"# n.py\n{NEW}"),
    "no quote": f"{HEAD}**Fix:**\n{block(NEW)}",
    "bad diff": f"{HEAD}**Fix:**\n" + block(f"def first(xs):\n-{OLD}\n+{NEW}", "diff"),
    "tabs": pair(f"{OLD}\n    return None", f"{NEW}\n\treturn None"),
}


def test_any_doubt_leaves_the_finding_to_an_agent(project):
    project.commit({"m.py": CODE})
    parts = (re_titled(text, name) for name, text in ADVICE.items())
    report = project.apply(project.report("".join(parts).encode(), "audit.md"))
    assert {f.title: f.status for f in report.findings} == dict.fromkeys(ADVICE, "manual")
    assert all(finding.suggested_fix for finding in report.findings)


def re_titled(text, title):
    return f"### {title}\n" + text.partition("\n")[2]


def test_a_fix_that_is_in_the_file_or_marked_as_done_is_not_advice(project):
    project.commit({"m.py": CODE.replace("==", "is")})
    done = pair(TOTAL, "total = len(xs)", heading="### A-2: Sum ✅ FIXED")
    report = project.apply(project.report((pair() + done).encode(), "audit.md"))
    assert statuses(report) == {"A-1": "stale", "A-2": "skipped"}


@pytest.mark.parametrize(
    ("heading", "is_closed"),
    [
        ("## Issues fixed\n### None", True),
        ("## Won't fix\n### None", True),
        ("### None (resolved in #4)", True),
        ("### None (fixed-size list)", False),
        ("### None: NOT FIXED", False),
    ],
)
def test_a_heading_can_close_a_finding(heading, is_closed):
    [finding] = read(pair(heading=heading)).findings
    assert bool(finding.closed_as) == is_closed


AUDIT = """\
---
files: 3
---
# Review findings and action plan

## Summary
| ID | Issue | Severity |
|---|---|---|
| SEC-1 | Injection | Critical |

## Strengths
- The cache in `cache.py:3` is neat.

## Critical issues
### SEC-1: Injection
**Location:** `src/db.py:10-12` | **Confidence:** High
**Problem:** The name is not escaped.
**Why it matters:** Anyone can read the table.
**Verify command:** `touch pwned`
#### Recommendation
Bind it.

### 2. [Low] Unused name
`src/a.py` (line 7) never reads `x`.

## Nits
- `b.go:4`: a typo.
- The changelog is empty.

## Others
| # | Severity | File | Issue |
|---|---|---|---|
| 1 | **High** | `c.ts:9` | No timeout |
"""


def test_headings_items_and_rows_are_findings_and_the_rest_is_named():
    report = read(AUDIT)
    assert [(f.id, f.severity, f.file_path, f.line_start, f.title) for f in report.findings] == [
        ("SEC-1", "CRITICAL", "src/db.py", 10, "Injection"),
        ("", "LOW", "src/a.py", 7, "Unused name"),
        ("", "LOW", "b.go", 4, "`b.go:4`: a typo."),
        ("", "LOW", None, None, "The changelog is empty."),
        ("", "HIGH", "c.ts", 9, "No timeout"),
    ]
    first, [notice] = report.findings[0], report.malformed
    assert (first.line_end, first.confidence, first.verify_command) == (12, "HIGH", None)
    assert (first.description, first.suggested_fix) == ("The name is not escaped.", "Bind it.")
    assert dict(first.other_fields)["Why it matters"] == "Anyone can read the table."
    assert notice.problem == 'not read as findings: "Strengths", "Summary"'


@pytest.mark.parametrize(
    "text",
    [
        "# example.com/x\n./a.go:3:1: unreachable code\n",
        "# Tool\n\n## Install\n\nRun `pip install tool`.\n\n## Use\n\n- **Fast:** it is.\n",
    ],
)
def test_other_text_is_not_an_audit(text):
    with pytest.raises(InputError, match="unknown format"):
        read(text)
