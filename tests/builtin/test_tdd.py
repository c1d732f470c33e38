import pytest

from helpers.calculator import FIXED, calculator
from helpers.proofs import DISCOUNT, DISCOUNT_TEST, FAILING_BEFORE, SHOP
from helpers.runs import PYTEST, QUICK, RunDriver, configure

TEST = "from shop import total\n\ndef test_total():\n    assert total([1, 2]) == 3\n"
CODE = """\
def total(prices, coupon=None):
    if coupon:
        off = coupon / 100
        kept = 1 - off
        return sum(prices) * kept
    return sum(prices)
"""
MORE = "\ndef test_coupon():\n    assert total([10], 50) == 5\n"
REQUIREMENT = {"id": "R1", "behaviour": "It adds up", "test": "test_total"}
DESIGN = {"requirements": [REQUIREMENT], "design": "One function"}
SECTIONS = ["Overview", "Requirements", "Technical Design", "API / Interfaces", "Data model"]
SPEC = "fasttrack:\n" + "".join(f"## {name}\nText.\n" for name in SECTIONS)
WHOLE = f"{SPEC}\n**Acceptance Criteria:** it adds up"
LCOV = "printf 'SF:src/a.txt\\nDA:1,1\\n' > $WFM_COVERAGE"


@pytest.fixture
def quick(project):
    project.write({"src/a.txt": "fine\n"})
    return configure(project, test=QUICK, coverage=LCOV, security="! grep -r eval src")


def designing(project, request="Add totals", **options):
    driver = RunDriver(project, "tdd", request, **options)
    driver.do("size", size="standard", challenges=["Is it needed?"])
    return driver


def building(project, **options):
    driver = designing(project, **options)
    if driver.do("design", **DESIGN).status == "waiting":
        driver.approve()
    driver.do("red", {"src/b.txt": "BAD"})
    return driver


def test_a_real_change_goes_through_real_pytest_and_coverage(project):
    project.write(
        {"shop.py": "", "tests/test_old.py": "import shop\n\ndef test_it():\n    assert shop\n"}
    )
    driver = designing(configure(project, test=PYTEST))
    design = DESIGN | {"files": ["shop.py", "README.md"]}
    assert driver.do("design", answer=design).status == "waiting"
    driver.approve()
    driver.do("red", {"tests/test_total.py": TEST})
    driver.do("green", {"shop.py": CODE})
    assert "no test runs shop.py:3-5" in driver.refusal
    assert driver.do("green", {"tests/test_total.py": TEST + MORE}).status == "waiting"
    driver.approve()
    driver.do("refactor", summary="Nothing to tidy")
    driver.do("finalize")
    assert "the plan names README.md" in driver.refusal
    done = driver.do("finalize", left_out=[{"what": "README.md", "why": "There is none"}])
    assert (done.status, done.proved, done.results["measured_coverage"]) == ("completed", True, 100)
    metrics = driver.file("execution_metrics.json")
    assert metrics["files_modified"] == ["shop.py", "tests/test_total.py"]
    assert [decision["phase"] for decision in metrics["decisions"]] == ["design", "green"]
    assert metrics["tokens"]["prompts"] < 8000


def test_a_quick_task_takes_three_submits_and_one_approval(project):
    project.commit(SHOP | FAILING_BEFORE)
    driver = RunDriver(project, "tdd", "Ten or more cost 2 each")
    driver.do("size", size="quick", requirements=[{"behaviour": "Cheaper", "test": "test_many"}])
    driver.do("red", DISCOUNT_TEST)
    assert driver.do("green", DISCOUNT).status == "waiting"
    done = driver.approve()
    assert (done.status, done.proved) == ("completed", True)


def test_half_of_a_quick_task_is_refused(project):
    project.commit(SHOP)
    driver = RunDriver(project, "tdd")
    wanted = [{"behaviour": "Cheaper", "test": "test_many"}, {"behaviour": "None is refused"}]
    driver.do("size", size="quick", requirements=wanted)
    driver.do("red", DISCOUNT_TEST)
    driver.do("green", DISCOUNT)
    assert "2 (None is refused): it names no test" in driver.refusal


def test_a_quick_task_is_scanned_and_reviewed_if_it_changes_many_files(quick):
    driver = RunDriver(quick, "tdd", autonomy="autonomous")
    driver.do("size", size="quick")
    driver.do("red", {"src/b.txt": "BAD"})
    driver.do("green", {"src/b.txt": "eval"})
    assert "grep -r eval" in driver.refusal
    now = driver.do("green", {f"src/{name}.txt": "good" for name in "abcd"})
    assert (now.phase, "changed 4 files" in now.notices[-1]) == ("refactor", True)


@pytest.mark.parametrize(
    ("size", "path", "phase"), [("quick", "full", "design"), ("deep", "light", "red")]
)
def test_the_user_may_choose_the_path(quick, size, path, phase):
    driver = RunDriver(quick, "tdd", path=path)
    assert driver.do("size", size=size, challenges=["Costly"]).phase == phase


def test_sizing_skips_the_design_or_challenges_and_asks(quick):
    now = RunDriver(quick, "tdd").do("size", size="quick", questions=["Why?"])
    assert now.phase == "red"
    assert "--set path=full" in now.notices[0]
    driver = RunDriver(quick, "tdd")
    driver.do("size", size="standard")
    assert "assumption that you doubt" in driver.refusal
    now = driver.do("size", size="standard", challenges=["Costly"], questions=["Gross?", "VAT?"])
    assert (now.status, now.message) == ("waiting", "Gross?\nVAT?")
    assert "Net, no VAT" in driver.answer("Net, no VAT").prompt


def test_a_rejection_is_brainstormed_unless_it_is_an_order(quick):
    driver = designing(quick)
    driver.do("design", **DESIGN)
    assert "Too clever" in driver.reject("Too clever").prompt
    driver.do("brainstorm", options=["A"], choice="A")
    assert "two `options`" in driver.refusal
    assert "choice: B" in driver.do("brainstorm", options=["A", "B"], choice="B").prompt
    driver.do("design", **DESIGN)
    assert "wants a change" in driver.modify("Round it").prompt
    driver.do("brainstorm", options=["round()"], choice="round()")
    driver.do("design", **DESIGN)
    assert driver.reject("Must do: use integers").phase == "design"


def test_a_rejected_implementation_is_rethought(quick):
    driver = building(quick)
    driver.do("green", {"src/b.txt": "good"})
    assert driver.reject("Slow").phase == "rethink"
    driver.do("rethink", options=["A", "B"], choice="B")
    driver.do("green")
    assert driver.modify("just do: rename it").phase == "green"


def test_the_review_blocks_on_critical_issues_the_scanner_and_broken_tests(quick):
    driver = building(quick, autonomy="autonomous")
    driver.do("green", {"src/b.txt": "eval"})
    driver.do("refactor", summary="Done", critical=["SQL injection"])
    assert "fix this first: SQL injection" in driver.refusal
    driver.do("refactor", summary="Done")
    assert "grep -r eval" in driver.refusal
    driver.do("refactor", {"src/b.txt": "BAD"}, summary="Done")
    assert "src/b.txt:1:BAD" in driver.refusal
    assert driver.do("refactor", {"src/b.txt": "safe"}, summary="Done").phase == "finalize"


@pytest.mark.parametrize(("domains", "has_team"), [(["UI", "data"], True), (["UI"], False)])
def test_a_deep_task_is_deliberated_and_a_broad_one_gets_a_team(quick, domains, has_team):
    driver = RunDriver(quick, "tdd", autonomy="autonomous")
    driver.do("size", size="deep", domains=domains, challenges=["Big"])
    assert driver.now.open_phases == ["architects_view", "users_view", "testers_view"]
    for view in list(driver.now.open_phases):
        driver.do(view, answer=f"Said by {view}")
    assert "Said by users_view" in driver.now.prompt
    driver.do("design", **DESIGN)
    assert ("subagent" in driver.do("red", {"src/b.txt": "BAD"}).prompt) == has_team
    opened = driver.do("green", {"src/b.txt": "good"}).open_phases
    assert opened == (["security_review", "test_review"] if has_team else ["refactor"])


def test_a_fast_track_has_no_design_and_no_approval(quick):
    driver = RunDriver(quick, "tdd", WHOLE)
    driver.do("red", {"src/b.txt": "BAD"})
    driver.do("green", {"src/b.txt": "good"})
    driver.do("refactor", summary="Fine")
    assert driver.do("finalize").status == "completed"


def test_a_fast_track_asks_for_what_is_missing_and_stops_after_three_attempts(quick):
    driver = RunDriver(quick, "tdd", SPEC.replace("Overview\nText.", "Overview"))
    assert "lacks: Overview, Acceptance Criteria." in driver.now.message
    assert "lacks: Acceptance Criteria." in driver.answer("Overview: totals").message
    assert "they add up" in driver.answer("acceptance criteria: they add up").prompt
    driver.do("red", {"src/b.txt": "BAD"})
    assert [driver.do("green").status for _ in range(3)] == ["running", "running", "failed"]


def test_the_coverage_of_the_whole_project_may_be_asked_for(project):
    half = LCOV.replace("DA:1,1", "DA:1,1\\nDA:2,0")
    configure(project.write({"src/a.txt": "fine\nfine\n"}), test=QUICK, coverage=half)
    driver = RunDriver(project, "tdd", coverage_of="project")
    driver.do("size", size="quick")
    driver.do("red", {"src/b.txt": "BAD"})
    driver.do("green", {"src/b.txt": "good"})
    assert "coverage is 50%, and 80% is needed" in driver.refusal


def test_a_run_that_nothing_can_measure_ends_unproved(project):
    driver = building(configure(project.write({"src/a.txt": "fine\n"}), test=QUICK))
    driver.do("green", {"src/b.txt": "good"})
    driver.approve()
    driver.do("refactor", summary="Nothing to tidy")
    done = driver.do("finalize")
    assert (done.status, done.proved) == ("completed", False)
    assert "measured_coverage" not in done.results


def test_new_cases_in_a_data_file_are_red_and_prove_the_fix(project):
    table = (
        "import calc\n\n\ndef test_table():\n    for line in open('_test/half.txt'):\n"
        "        n, half = map(float, line.split())\n        assert calc.half(n) == half\n"
    )
    calculator(project, {"tests/test_table.py": table, "_test/half.txt": "4 2\n"})
    driver = RunDriver(project, "tdd", "Make half keep the fraction")
    driver.do("size", size="quick")
    assert driver.do("red", {"_test/half.txt": "4 2\n3 1.5\n"}).phase == "green"
    driver.do("green", {"calc.py": FIXED})
    assert (driver.approve().status, driver.now.proved) == ("completed", True)
