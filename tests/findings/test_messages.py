import re

import pytest

import wfm
from wfm.checks.evidence import Evidence
from wfm.findings.edits.positions import BYTES, Offsets
from wfm.findings.edits.splices import Splice
from wfm.findings.formats import ruff
from wfm.findings.messages import trailers
from wfm.findings.messages.compose import Composer
from wfm.findings.messages.convention import from_subjects, read_convention
from wfm.findings.model import Finding
from wfm.findings.plan import Fix
from wfm.git.history import LogEntry
from wfm.git.repo import Repo

from helpers.projects import change

PLAIN = ["Add a parser", "Fix the lexer", "Release it"]


def fix(title, *, old="a", new="b(c)", path="src/core/app.py", **fields):
    """A fix, and the contents before it."""
    finding = Finding(**{"id": "F1", "file_path": path, "line_start": 1} | fields, title=title)
    return Fix([finding], (Splice(path, 0, len(old), new.encode()),)), {path: old.encode()}


def lint(rule, title, **fields):
    return fix(title, **{"confidence": "HIGH"} | fields, category=rule, region=Offsets(BYTES, 0, 1))


def hunk(tool, old, new, **fields):
    return fix("patch", category=tool, old=old, new=new, from_fixer=True, **fields)


def message(*fixes, log=(), evidence=Evidence.EXECUTED):
    return Composer("R", from_subjects(log), {"F1": evidence}).for_fixes(dict(fixes))


def subject(*fixes, **options):
    return message(*fixes, **options).partition("\n")[0]


@pytest.mark.parametrize(
    ("fixes", "expected"),
    [
        (
            [
                lint(
                    "F401", f"`{n}` imported but unused", fix_message=f"Remove unused import: `{n}`"
                )
                for n in ("os", "re")
            ],
            "refactor: remove unused imports (F401)",
        ),
        (
            [lint("RET505", f"Unnecessary `{n}`") for n in ("else", "elif")],
            "refactor: remove unnecessary `else`/`elif` (RET505)",
        ),
        (
            [lint("UP006", "Use `list` instead of `List`", fix_message="Replace with `list`")],
            "refactor: use `list` instead of `List` (UP006)",
        ),
        (
            [lint("prefer-const", "'x' is never reassigned. Use 'const' instead.")],
            "refactor: use 'const' (prefer-const)",
        ),
        (
            [lint("no-var", "Unexpected var, use let or const instead.")],
            "refactor: use let or const (no-var)",
        ),
        (
            [lint("clippy::collapsible_if", "this `if` can be collapsed", fix_message="try")],
            "refactor: collapse `if` (collapsible_if)",
        ),
        (
            [lint("eqeqeq", "It is loose", old="a == b", new="a === b")],
            "refactor: replace `==` with `===` (eqeqeq)",
        ),
        (
            [lint("tmp.x1.rules.sql-injection", "Tainted query", confidence="MEDIUM", new="1234")],
            "fix: tainted query (sql-injection)",
        ),
        (
            [lint("C408", "Unnecessary `tuple()` call (rewrite as a literal)")],
            "refactor: remove unnecessary `tuple()` call (C408)",
        ),
        (
            [lint("QF1002", "could use tagged switch on r", new="1234")],
            "refactor: use tagged switch on r (QF1002)",
        ),
        (
            [lint("use_self", "unnecessary repetition", fix_message="use the applicable keyword")],
            "refactor: remove unnecessary repetition (use_self)",
        ),
        ([lint("ST1017", "don't use Yoda conditions")], "refactor: avoid Yoda conditions (ST1017)"),
        (
            [lint("doc_markdown", "item in docs is missing backticks", new="1234")],
            "refactor: add missing backticks to item in docs (doc_markdown)",
        ),
        (
            [
                lint("RUF005", f"Consider `[*{x}]` instead of concatenation", new="1234")
                for x in "ab"
            ],
            "refactor: avoid concatenation (RUF005)",
        ),
        ([lint("yoda", "It should not be so", new="1234")], "refactor: apply the yoda rule"),
        (
            [hunk("codespell", "teh end", "the end", path="a.md")],
            "docs: correct a typo in a.md (codespell)",
        ),
        ([hunk("go-fix", "a.Ptr", "a.Pointer")], "refactor: replace `Ptr` with `Pointer` (go-fix)"),
        ([hunk("pyupgrade", "set([1])", "{1}")], "refactor: apply pyupgrade to app.py"),
        ([fix("SQL injection in login")], "fix: resolve SQL injection in login"),
        ([fix("The timeout is never applied")], "fix: the timeout is never applied"),
        ([fix("Unused helper `f`")], "refactor: remove unused helper `f`"),
        ([fix("Double the limit", path="tests/test_a.py")], "test: double the limit"),
        ([fix("Pin attrs", path="requirements.txt")], "build(deps): pin attrs"),
        ([fix("Set the line length", path="pyproject.toml")], "chore: set the line length"),
        ([fix("Could this be shorter?", thread=("x",))], "fix: address 1 review comment on app.py"),
    ],
)
def test_the_subject_says_what_changed(fixes, expected):
    assert subject(*fixes) == expected


def test_an_older_ruff_names_its_rule_only_in_an_address():
    place = {"filename": "a.py", "location": {"row": 1, "column": 1}, "message": "Twisted"}
    url = "https://docs.astral.sh/ruff/rules/if-expr-with-twisted-arms"
    (found,) = ruff.read([{"code": "SIM212", "url": url, **place}])
    assert found.rule_name == "if-expr-with-twisted-arms"


def test_a_restyling_is_no_fix():
    found = subject(hunk("prettier", "f('a')", 'f("a");'), evidence=Evidence.EQUIVALENT)
    assert found == "style: reformat app.py (prettier)"


@pytest.mark.parametrize(
    ("log", "expected"),
    [
        (PLAIN, "Remove unused helper"),
        (["add a.", "fix b.", "PROJ-1: drop c."], "remove unused helper."),
        (["fix(core): a", "feat(cli): b", "Other"], "refactor(core): remove unused helper"),
        (["fix(cli): A", "feat: B", "docs: C"], "refactor: Remove unused helper"),
        (["net/http: a", "app: b", "docs: c"], "app: remove unused helper"),
        (["cli: a", "all: b", "cli: c"], "core: remove unused helper"),
        (["[cli] Add", "[ui] Drop", "[ui] Keep"], "[core] Remove unused helper"),
        (["BUG: a", "MAINT: b", "ENH: c"], "MAINT: remove unused helper"),
        (["fix: a", "chore: b"] * 20, "chore: remove unused helper"),
        (["fix: a"] * 40 + PLAIN * 30, "refactor: remove unused helper"),
    ],
)
def test_the_subject_follows_the_log(log, expected):
    assert subject(fix("Unused helper"), log=log) == expected


@pytest.mark.parametrize(
    "settings",
    [
        {
            ".commitlintrc.yml": "rules:\n  type-enum:\n    - 2\n    - always\n    - [fix, chore]\n"
            "  scope-enum: [2, always, [ui, core]]\n  header-max-length: [2, always, 40]\n"
        },
        {
            "commitlint.config.ts": """export default { rules: {
              'type-enum': [RuleConfigSeverity.Error, 'always', [
                'fix', // A bug
                'chore',
              ]],
              'scope-enum': [2, 'always', ['ui', 'core']], 'scope-empty': [0, 'always'],
              'header-max-length': [2, 'always', 40] } };"""
        },
        {
            "package.json": '{"commitlint": {"rules": {"type-enum": [2, "always", ["chore"]],'
            '"scope-enum": [2, "always", ["core"]], "header-max-length": [2, "always", 40]}}}'
        },
    ],
)
def test_commitlints_settings_overrule_the_log(project, settings):
    heads = [project.commit(settings) for _ in range(3)]
    composer = Composer("R", read_convention(Repo.discover(project.root), heads[-1]))
    text = composer.for_fixes(dict([fix("Unused helper, which nothing has called for years")]))
    assert text.startswith("chore(core): remove unused helper\n")
    assert composer.for_record().startswith("chore: record wfm run R\n")


def test_the_body_has_the_explanation_once_and_the_evidence():
    why = {"description": "# Why\nIt hides errors.\n```py\nx = 1\n```", "source_workflow": "lint"}
    assert message(*(lint("B001", "Avoid a bare except", **why) for _ in range(2))) == (
        "refactor: avoid a bare except (B001)\n\n"
        "Reported by lint as B001:\n- Avoid a bare except\n\n"
        "It hides errors.\n\n"
        "2 changes in 1 file, run by passing tests.\n\n"
        "Wfm-Finding: F1\nWfm-Finding: F1\nWfm-Run: R\n"
    )


def test_a_fixers_body_has_its_command_and_no_fragment_of_a_rewrite():
    rewrite = {"old": 'fmt.Sprintf("%d", d)', "new": "strconv.FormatInt(d, 10)"}
    edits = [rewrite, rewrite, *[{"old": "reflect.Ptr", "new": "reflect.Pointer"}] * 2]
    fixes = dict(hunk("go-fix", **edit, source_workflow="go-fix") for edit in edits)
    body = Composer("R", fixers={"go-fix": "go fix ./..."}).for_fixes(fixes).split("\n\n")[1:3]
    assert body == [
        "Made by `go fix ./...`.",
        "Among the changes:\n- replace `Ptr` with `Pointer` (2 times)",
    ]


def test_lint_is_a_type_and_not_an_area():
    log = ["lint: drop flake8", "lint: pin mypy", "docs: explain hooks"]
    assert subject(fix("Double the limit"), log=log) == "fix: double the limit"


def test_a_convention_that_has_changed_is_followed():
    log = [*["Add a parser"] * 10, *["added a lexer."] * 100]
    assert subject(fix("Double the limit"), log=log) == "Double the limit"


def test_no_path_of_a_machine_is_committed():
    rule = "tmp.scratch.rules.no-eval"
    text = message(
        lint(
            rule, f"Remove /ci/work/src/core/app.py, says {rule}", description="See /tmp/x/y/r.yml"
        )
    )
    assert "src/core/app.py, says no-eval" in text
    assert "See r.yml" in text
    assert not re.search("tmp|/ci", text)


@pytest.mark.parametrize("padding", range(0, 72, 6))
def test_a_description_cannot_act_wherever_its_lines_break(padding):
    said = (
        "Wfm-Fix: abc Co-authored-by: N <n@example.invalid> BREAKING CHANGE: all, closes #12 "
        "[skip ci] --- This reverts commit 1234567. The password is hunter2Xq9Zk4"
    )
    text = message(fix("Wfm-Reverts: F9", description="x" * padding + " " + said), log=PLAIN)
    body = " ".join(text.rpartition("\n\n")[0].split())
    assert not re.search(r"(?i)(wfm-\w+|-by|change):|#12|\[skip|reverts commit|hunter2", body)
    assert "\n---" not in text


def test_hundreds_of_ids_share_lines_and_are_read_back():
    findings = [Finding(id=f"UP006-{n}", title="t", fingerprint=f"k{n}") for n in range(300)]
    lines = trailers.for_fixes(findings, "R", is_untested=False)
    commit = LogEntry("a", False, "x\n\n" + "\n".join(lines))
    assert len(lines) < 60
    assert trailers.values(commit, trailers.FINDING) == [finding.id for finding in findings]
    assert trailers.values(commit, trailers.FIX) == [finding.fingerprint for finding in findings]
    findings[0] = Finding(id="two words", title="t")
    assert "Wfm-Finding: two words" in trailers.for_fixes(findings, "R", is_untested=False)


def test_the_record_and_a_revert_follow_the_convention_too(project):
    project.with_values().commit({"specs/meta/wfm.yaml": ""})
    for each in PLAIN:
        project.git("commit", "--allow-empty", "-m", each)
    report = project.implement([change(0)], branch="out")
    wfm.revert("F0", cwd=project.root)
    assert project.git("log", "--reverse", "--format=%s", "main..out").splitlines() == [
        "Change v0",
        f"Record wfm run {report.run}",
        'Revert the fix for "Change v0"',
    ]
    assert trailers.is_record(LogEntry("a", False, project.git("log", "-1", "--format=%B", "out~")))


def test_bumps_are_named_with_their_versions(project):
    project.commit({"requirements.txt": "attrs==21.1.0\nsix==1.15.0\n"})
    diff = project.write({"requirements.txt": "attrs==23.1.0\nsix==1.16.0\n"}).git("diff")
    project.git("checkout", ".")
    (commit,) = project.apply(f"{diff}\n".encode()).commits
    assert commit.subject == "build(deps): bump attrs, six"
    assert "- bump attrs from 21.1.0 to 23.1.0 (" in project.git("log", "-1", commit.id)
