import pytest
from learning.synthetic import established, only, run, runs, seen

from wfm.engine.reports.retrospective import measures, review


def gaps(times, **facts):
    return [{"category": "", "title": f"gap {n}", "phase": "plan", **facts} for n in range(times)]


BACK = {"phase": "build", "to": "plan"}
NO_FILE = {"phase": "build", "gate": "file", "is_final": True}
SLOW = [{"id": "plan", "seconds": 700}, {"id": "build"}]
HANDOFF = {"source": "audit", "source_run": "r", "missing": ["spec"]}
SPENT = {"ran_out_at": "build", "loop_start": "plan", "rounds": 3}


@pytest.mark.parametrize(
    ("facts", "expected"),
    [
        ({}, None),
        ({"rounds": 7, "expected_rounds": 4}, "EFFICIENCY EXCESS_ROUNDS MEDIUM"),
        ({"rounds": 6, "expected_rounds": 4}, "EFFICIENCY EXCESS_ROUNDS LOW"),
        ({"rounds": 11, "expected_rounds": 10}, None),
        ({"rounds": 9}, None),
        ({"working_seconds": 1201, "expected_minutes": 10}, "EFFICIENCY SLOW_RUN HIGH"),
        ({"working_seconds": 1200, "expected_minutes": 10}, None),
        (
            {"working_seconds": 800, "expected_minutes": 10, "phases": SLOW},
            "EFFICIENCY SLOW_PHASE LOW",
        ),
        ({"backtracks": [BACK] * 3}, "EFFICIENCY BACKTRACK_TRIGGERS MEDIUM"),
        ({"backtracks": [BACK] * 2}, "EFFICIENCY BACKTRACK_TRIGGERS LOW"),
        (SPENT, "QUALITY NOT_CONVERGED HIGH"),
        (
            SPENT | {"weights": [9, 2], "gaps": gaps(1, is_open=True)},
            "QUALITY NOT_CONVERGED MEDIUM",
        ),
        ({"signals": ["ROUND_STALL"], "gaps": gaps(1, is_open=True)}, "QUALITY NOT_CONVERGED HIGH"),
        ({"signals": ["ROUND_STALL"], "gaps": gaps(1)}, None),
        ({"gaps": gaps(2) + gaps(3, is_late=True)}, "QUALITY LATE_GAPS MEDIUM"),
        ({"gaps": gaps(3) + gaps(3, is_late=True)}, None),
        ({"verdicts": 10, "objections": 5}, "QUALITY LOW_AGREEMENT MEDIUM"),
        ({"verdicts": 10, "objections": 4}, "QUALITY LOW_AGREEMENT LOW"),
        ({"verdicts": 2, "objections": 2}, None),
        (
            {"refusals": [NO_FILE], "outcome": "failed", "artifacts": 1},
            "COVERAGE MISSING_ARTIFACTS HIGH",
        ),
        ({"refusals": [NO_FILE], "outcome": "aborted"}, "COVERAGE STOPPED_SHORT LOW"),
        (
            {"refusals": [NO_FILE | {"gate": "passes"}], "outcome": "failed"},
            "COVERAGE STOPPED_SHORT LOW",
        ),
        ({"refusals": [NO_FILE | {"is_final": False}]}, None),
        ({"gaps": gaps(1, is_open=True, severity="HIGH")}, "COVERAGE OPEN_GAPS LOW"),
        ({"handoffs": [HANDOFF]}, "HANDOFF_READINESS HANDOFF_FAILURES MEDIUM"),
    ],
)
def test_the_first_remark(facts, expected):
    remarks = [f"{r.dimension} {r.kind} {r.confidence}" for r in review(run(**facts))]
    assert next(iter(remarks), None) == expected


def test_every_run_is_measured_in_four_dimensions():
    rows = list(measures(run(working_seconds=1300, expected_minutes=10)))
    assert len({row.dimension for row in rows}) == 4
    assert [row[1:] for row in rows if row.status != "OK"] == [
        ("Time at work", "22 min", "10 min", "CRITICAL")
    ]


def test_high_needs_one_run_medium_three_and_low_never_does():
    assert only([run(**SPENT)]).change.phase == "plan"
    disputed = {"verdicts": 10, "objected_to": "plan", "reasons": ["vague"]}
    assert established(runs(2, objections=5, **disputed)) == []
    assert only(runs(3, objections=5, **disputed)).change.quotes == ("vague",)
    (logged,) = seen(runs(9, objections=4, **disputed))
    assert (logged.is_established, logged.change) == (False, None)
    assert established([*runs(2, objections=5, **disputed), run(objections=4, **disputed)]) == []


def test_what_is_usual_becomes_the_expectation():
    slow = {"working_seconds": 1500, "expected_minutes": 10}
    assert only([*runs(5), run(**slow)]).change.kind == "advise"
    assert only(runs(3, **slow)).change.minutes == 25
    assert only(runs(3, rounds=5, expected_rounds=2)).change.rounds == 5
