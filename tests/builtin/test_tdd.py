import pytest

import wfm

from helpers.runs import PYTEST, QUICK, Player, configure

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
DESIGN = {"requirements": [{"id": "R1", "behaviour": "It adds up"}], "design": "One function"}
SECTIONS = ["Overview", "Requirements", "Technical Design", "API / Interfaces", "Data model"]
SPEC = "fasttrack:\n" + "".join(f"## {name}\nText.\n" for name in SECTIONS)
WHOLE = f"{SPEC}\n**Acceptance Criteria:** it adds up"
LCOV = "printf 'SF:src/a.txt\\nDA:1,1\\n' > $WFM_COVERAGE"


@pytest.fixture
def quick(project):
    project.write({"src/a.txt": "fine\n"})
    return configure(project, test=QUICK, coverage=LCOV, security="! grep -r eval src")


def designing(project, request="Add totals", **options):
    player = Player(project, "tdd", request, **options)
    player.do("size", size="standard", challenges=["Is it needed?"])
    return player


def building(project, **options):
    player = designing(project, **options)
    if player.do("design", **DESIGN).status == "waiting":
        player.approve()
    player.do("red", {"src/b.txt": "BAD"})
    return player


def test_a_real_change_goes_through_real_pytest_and_coverage(project):
    project.write(
        {"shop.py": "", "tests/test_old.py": "import shop\n\ndef test_it():\n    assert shop\n"}
    )
    player = designing(configure(project, test=PYTEST))
    assert player.do("design", **DESIGN).status == "waiting"
    player.approve()
    player.do("red", {"tests/test_total.py": TEST})
    assert player.do("green", answer="All pass").exit_code == 1
    assert player.do("green", {"shop.py": CODE}).status == "waiting"
    player.approve()
    player.do("refactor", summary="Nothing to tidy")
    player.do("finalize")
    assert "coverage is 50%, and 80% is needed; add tests for shop.py:3-5" in player.refusal
    done = player.do("finalize", {"tests/test_total.py": TEST + MORE})
    assert (done.status, done.results["measured_coverage"]) == ("completed", 100)
    metrics = player.file("execution_metrics.json")
    assert metrics["files_modified"] == ["shop.py", "tests/test_total.py"]
    assert [decision["phase"] for decision in metrics["decisions"]] == ["design", "green"]
    assert metrics["tokens"]["prompts"] < 8000


def test_sizing_suggests_less_challenges_and_asks(quick):
    now = Player(quick, "tdd").do("size", size="quick", questions=["Why?"])
    assert now.phase == "design"
    assert "wfm switch feature" in now.notices[0]
    player = Player(quick, "tdd")
    player.do("size", size="standard")
    assert "assumption that you doubt" in player.refusal
    now = player.do("size", size="standard", challenges=["Costly"], questions=["Gross?", "VAT?"])
    assert (now.status, now.message) == ("waiting", "Gross?\nVAT?")
    assert "Net, no VAT" in player.answer("Net, no VAT").prompt


def test_a_rejection_is_brainstormed_unless_it_is_an_order(quick):
    player = designing(quick)
    player.do("design", **DESIGN)
    assert "Too clever" in player.reject("Too clever").prompt
    player.do("brainstorm", options=["A"], choice="A")
    assert "two `options`" in player.refusal
    assert "choice: B" in player.do("brainstorm", options=["A", "B"], choice="B").prompt
    player.do("design", **DESIGN)
    assert "wants a change" in player.modify("Round it").prompt
    player.do("brainstorm", options=["round()"], choice="round()")
    player.do("design", **DESIGN)
    assert player.reject("Must do: use integers").phase == "design"


def test_a_rejected_implementation_is_rethought(quick):
    player = building(quick)
    player.do("green", {"src/b.txt": "good"})
    assert player.reject("Slow").phase == "rethink"
    player.do("rethink", options=["A", "B"], choice="B")
    player.do("green")
    assert player.modify("just do: rename it").phase == "green"


def test_the_review_blocks_on_critical_issues_the_scanner_and_broken_tests(quick):
    player = building(quick, autonomy="autonomous")
    player.do("green", {"src/b.txt": "eval"})
    player.do("refactor", summary="Done", critical=["SQL injection"])
    assert "fix this first: SQL injection" in player.refusal
    player.do("refactor", summary="Done")
    assert "grep -r eval" in player.refusal
    player.do("refactor", {"src/b.txt": "BAD"}, summary="Done")
    assert "src/b.txt:1:BAD" in player.refusal
    assert player.do("refactor", {"src/b.txt": "safe"}, summary="Done").phase == "finalize"


@pytest.mark.parametrize(("domains", "has_team"), [(["UI", "data"], True), (["UI"], False)])
def test_a_deep_task_is_deliberated_and_a_broad_one_gets_a_team(quick, domains, has_team):
    player = Player(quick, "tdd", autonomy="autonomous")
    player.do("size", size="deep", domains=domains, challenges=["Big"])
    assert player.now.open_phases == ["architects_view", "users_view", "testers_view"]
    for view in list(player.now.open_phases):
        player.do(view, answer=f"Said by {view}")
    assert "Said by users_view" in player.now.prompt
    player.do("design", **DESIGN)
    assert ("subagent" in player.do("red", {"src/b.txt": "BAD"}).prompt) == has_team
    opened = player.do("green", {"src/b.txt": "good"}).open_phases
    assert opened == (["security_review", "test_review"] if has_team else ["refactor"])


def test_a_fast_track_has_no_design_and_no_approval(quick):
    player = Player(quick, "tdd", WHOLE)
    player.do("red", {"src/b.txt": "BAD"})
    player.do("green", {"src/b.txt": "good"})
    player.do("refactor", summary="Fine")
    assert player.do("finalize").status == "completed"


def test_a_fast_track_asks_for_what_is_missing_and_stops_after_three_attempts(quick):
    player = Player(quick, "tdd", SPEC.replace("Overview\nText.", "Overview"))
    assert "lacks: Overview, Acceptance Criteria." in player.now.message
    assert "lacks: Acceptance Criteria." in player.answer("Overview: totals").message
    assert "they add up" in player.answer("acceptance criteria: they add up").prompt
    player.do("red", {"src/b.txt": "BAD"})
    assert [player.do("green").status for _ in range(3)] == ["running", "running", "failed"]


def test_coverage_may_be_waived_where_nothing_can_measure_it(project):
    configure(project.write({"src/a.txt": "fine\n"}), test=QUICK)
    with pytest.raises(wfm.InputError) as refused:
        Player(project, "tdd")
    assert "--set coverage=0" in refused.value.hint
    player = building(project, coverage="0")
    player.do("green", {"src/b.txt": "good"})
    player.approve()
    player.do("refactor", summary="Nothing to tidy")
    done = player.do("finalize")
    assert (done.status, "measured_coverage" in done.results) == ("completed", False)
