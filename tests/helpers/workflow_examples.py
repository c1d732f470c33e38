"""Workflows as teams write them, and how to grade them without a repository."""

from wfm.paths import CONTRACT_PATH
from wfm.workflows.catalog import Catalog
from wfm.workflows.contract import grading

LEAKS = """\
# Leak Audit

**Category:** Analysis workflow
**Purpose:** Find memory that is kept too long

## 1. Roles

### 1.1 Hunter

**Role:** Finds allocations

Reports in this form:

```markdown
## Finding: {{ id }}
```python
print("{% raw")
```
## Output Artifacts
```

### 1.2 Judge

**Role:** Doubts each finding

## 2. Process

### Phase 1: Hunter Pass

Read the hot paths. {# not a comment #}

### Phase 2: Judge Pass

Run `cargo test` on each proposal.

## 3. Finding Categories

- `UNNECESSARY_CLONE`: a copy where a borrow would do
- `ALLOCATION_LOOP`: an allocation in a loop

## 4. Layout

Notes go in specs/meta/sessions/leaks_{date}/notes.md.

---

## 5. Revision History

1.1 added actionable_findings.json to the output.
"""

WHOLE = """\
Dependency Review
=================

| Kind | analysis |
|---|---|

Steps
-----

1. **List** the dependencies.
2. **Compare** them with the lock file.

What we get
-----------

Each run leaves `specs/meta/sessions/deps/<id>/actionable_findings.json`.

| Field | Required |
|---|---|
| id, category, severity, file_path | yes |
| suggested_fix, verify_command | no |

Types of findings
-----------------

| Severity | Type | Meaning |
|---|---|---|
| High | Dead type | Nothing uses it, even at low levels |
| Low | Other(Licence) | Its licence is unclear |

Verification
------------

The verify command is `npm run build -w PACKAGE`. Otherwise use `npm test`.
"""

UNCLASSIFIED = WHOLE.replace("Types of findings", "Background")


FINDINGS = 'findings:\n  categories: {Refactor: MEDIUM}\n  verify: "{{ commands.test }}"'


def path(name):
    return f"specs/meta/{name}_workflow.md"


def audit(front=FINDINGS, phases="[{id: look, prompt: Look.}]", name="flow", kind="analysis"):
    return f"---\nname: {name}\nkind: {kind}\n{front}\nphases: {phases}\n---\n"


def catalog_of(root, contract=None, **texts):
    files = {path(name): text.encode() for name, text in texts.items()}
    extension = {CONTRACT_PATH: contract.encode()} if contract else {}
    return Catalog(root, files | extension, alone=True)


def grades(root, contract=None, **texts):
    found = grading.grade_all(catalog_of(root, contract, **texts), own_only=True)
    return {grade.name: grade for grade in found}


def rules(grade):
    return [violation.rule for violation in grade.gaps]
