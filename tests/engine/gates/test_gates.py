import pytest

from helpers.runs import PYTEST, RunDriver, configure, define


def gated(project, *gates, more=""):
    return RunDriver(define(project, f"phases: [{{id: a, gates: [{', '.join(gates)}]}}{more}]"))


def test_a_missing_file_is_named_and_the_phase_stays_open(quick):
    driver = gated(quick, "file: [src/types.py, 'docs/*.md']")
    driver.do("a", {"docs/x.md": ""})
    assert (driver.at, driver.refusal.strip()) == (
        ("running", "a"),
        "src/types.py does not exist in the repository; create it",
    )
    assert driver.do("a", {"src/types.py": ""}).status == "completed"


def test_unchanged_holds_for_its_phase_and_protected_to_the_end(quick):
    quick.commit({"lock.txt": "1"})
    quick.write({"src/mine.txt": "the user's own, from before the run"})
    gates = "{unchanged: src, except: '*.md'}", "protected: lock.txt"
    driver = gated(quick, *gates, more=", {id: b}")
    driver.do("a", {"src/a.txt": "edited", "src/notes.md": ""})
    assert "may not change src/a.txt;" in driver.refusal
    driver.do("a", {"src/a.txt": "fine\n"})
    quick.commit({"src/a.txt": "edited", "lock.txt": "2"})
    driver.do("b")
    assert driver.refusal.startswith("lock.txt is protected")
    quick.run("sh", "-c", driver.refusal.split("`")[1], check=True)
    assert driver.do("b").status == "completed"


@pytest.mark.parametrize(
    ("command", "said"),
    [
        ("no-such-program", "could not start"),
        (PYTEST, "collected no tests"),
        ("sleep 9", "timed out"),
    ],
)
def test_a_command_that_did_not_run_does_not_pass(quick, command, said):
    timeout = 0.2 if said == "timed out" else 60
    quick.commit({"specs/meta/wfm.yaml": f"limits: {{timeout: {timeout}}}"})
    driver = gated(quick, f"passes: {command}")
    assert driver.do("a").exit_code == 1
    assert said in driver.refusal


def test_a_check_may_leave_artifacts_or_format_but_not_keep_editing(quick):
    driver = gated(quick, "passes: 'date +%N >> log'", "unchanged: true", more=", {id: b}")
    driver.do("a")
    assert driver.do("b").status == "completed"
    assert len(driver.events("checked")) == 1
    assert gated(quick, "passes: 'echo tidy > src/a.txt'").do("a").status == "completed"
    driver = gated(quick, "passes: 'echo more >> src/a.txt'")
    driver.do("a")
    assert "keeps changing src/a.txt" in driver.refusal


def test_a_formatter_cannot_break_what_an_earlier_gate_passed(quick):
    driver = gated(quick, "passes: '{{ commands.test }}'", "passes: 'echo BAD > src/a.txt'")
    assert driver.do("a").exit_code == 1


SHAPE = """
phases:
  - id: a
    output: {size: small | large, score: 1..5, spec: optional path, tasks: [{id: text}]}
"""


@pytest.mark.parametrize(
    ("answer", "said"),
    [
        ("", "needs an answer"),
        ("I did it", "must be a JSON object"),
        ('{"size": "small", "score": 3', "broken JSON"),
        ('{"size": "huge", "score": 3}', "\"size\": Input should be 'small' or 'large'"),
        ('{"size": "small"}', '"score" is missing: 1..5'),
        ('{"size": "small", "score": 3, "taks": []}', 'did you mean "tasks"?'),
        ('{"size": "small", "score": 3, "tasks": [{}]}', '"tasks[0].id" is missing'),
        ('{"size": "small", "score": 3, "spec": "../x"}', "../x does not exist"),
        ("[" * 100 + "]" * 100, "nested more than"),
    ],
)
def test_an_answer_that_does_not_fit_is_refused(quick, answer, said):
    driver = RunDriver(define(quick, SHAPE))
    assert driver.do("a", answer=answer).exit_code == 1
    assert said in driver.refusal


@pytest.mark.parametrize(
    "answer",
    [
        '\ufeff{"Size": "SMALL",\r\n"score": "3", "spec": null}',
        "size: small\nscore: 3",
        'Here it is:\n```json\n{"size": "small", "score": 3}\n```\nDone.',
    ],
)
def test_common_variations_of_an_answer_are_accepted(quick, answer):
    driver = RunDriver(define(quick, f"{SHAPE}    gates: [unchanged: true]"))
    quick.write({"answer.txt": answer})
    assert driver.submit(output="answer.txt").status == "completed"
    expected = {"size": "small", "score": 3, "spec": "", "tasks": []}
    assert driver.events("submitted")[0]["answer"] == expected


def test_a_json_schema_is_pinned_and_checked(quick):
    quick.write({"s.json": '{"type": "object", "properties": {"n": {"minimum": 2}}}'})
    driver = gated(quick, "schema: s.json")
    driver.do("a", {"s.json": "{}"}, n=1)
    assert "$.n: 1 is less than the minimum of 2" in driver.refusal
    assert driver.do("a", n=2).status == "completed"


def test_a_failed_condition_reports_its_values(quick):
    driver = RunDriver(define(quick, f"{SHAPE}    gates: [condition: score > 3]"))
    driver.do("a", size="small", score=2)
    assert "`score > 3` does not hold; score is 2" in driver.refusal


LCOV = "SF:src/a.txt\nDA:1,1\nDA:2,0\nend_of_record\nSF:tests/t.txt\nDA:1,1\nDA:2,1\n"
COBERTURA = """<coverage line-rate="1"><sources><source>src</source></sources>
<class filename="a.txt">
<lines><line number="1" hits="2"/><line number="2" hits="0"/></lines></class>
</coverage>"""


@pytest.mark.parametrize("report", [LCOV, COBERTURA, "\ufeff" + LCOV.replace("\n", "\r\n")])
@pytest.mark.parametrize("place", ["$WFM_COVERAGE", "coverage.xml"])
def test_coverage_is_read_from_either_format_less_the_tests(quick, report, place):
    configure(quick.write({"report": report}), coverage=f"cp report {place}")
    driver = gated(quick, "{coverage: 80, of: project}")
    driver.do("a")
    assert "coverage is 50%, and 80% is needed; add tests for src/a.txt:2" in driver.refusal
    assert gated(quick, "{coverage: 50, of: project}").do("a").status == "completed"


def test_a_coverage_report_that_the_command_did_not_write_is_not_evidence(quick):
    driver = gated(configure(quick, coverage="true"), "coverage: 10")
    driver.do("a", {"lcov.info": LCOV})
    assert "wrote no Cobertura or lcov report" in driver.refusal


def test_coverage_of_the_changes_counts_only_their_lines(quick):
    configure(quick.write({"report": LCOV, "src/a.txt": "a\nb\n"}), coverage="cp report lcov.info")
    driver = gated(quick, "coverage: 100")
    driver.do("a", {"src/a.txt": "new\nb\n", "src/unloaded.txt": "x\n"})
    assert "add tests for src/unloaded.txt:1" in driver.refusal
    (quick.root / "src/unloaded.txt").unlink()
    assert driver.do("a").status == "completed"


def test_bytecode_is_not_work_even_if_it_gets_committed(quick):
    quick.commit({"tests/__pycache__/old.pyc": "1"})
    driver = gated(quick, "unchanged: true")
    quick.commit({"tests/__pycache__/old.pyc": "2", "src/__pycache__/new.pyc": "1"})
    assert driver.do("a").status == "completed"
