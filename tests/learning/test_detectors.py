"""Each detector has a history that sets it off, and near misses that do not."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from learning.synthetic import cited, established, ids, landings, only, run, runs, seen, workflow

from wfm.learning.detectors.base import does_better
from wfm.routing.requests import UnroutedRequest


def refused(times=1, gate="passes", **more):
    return [{"phase": "build", "gate": gate, "times": times, "message": "tests failed", **more}]


def among(rare, usual):
    """Spread `rare` evenly, ending with the usual."""
    step = len(usual) // len(rare)
    return [r for n, one in enumerate(rare) for r in (one, *usual[n * step : (n + 1) * step])]


def test_healthy_history_shows_nothing():
    history = [
        *runs(30, files_changed=2),
        *runs(30, "other"),
        *landings(10, resolved=9, as_suggested=9),
    ]
    assert seen(history) == []


class TestRepeatedRefusals:
    def test_in_many_runs_however_they_end(self):
        history = [
            run(refusals=refused(), outcome=end) for end in ("completed", "failed", "aborted")
        ]
        found = only(history)
        assert (found.kind, found.phase, cited(found)) == (
            "REPEATED_REFUSALS",
            "build",
            ids(history),
        )
        assert (found.change.type, found.change.quotes) == ("PROMPT_REFINEMENT", ("tests failed",))

    @pytest.mark.parametrize("times", [[5], [3, 3]])
    def test_many_times(self, times):
        assert only([run(refusals=refused(n)) for n in times]).confidence == "HIGH"

    def test_recent_refusals_count_after_a_long_healthy_history(self):
        assert only([*runs(45), *runs(3, refusals=refused())]).kind == "REPEATED_REFUSALS"

    def test_one_hard_run_is_only_observed(self):
        (found,) = seen([run(refusals=refused(4))])
        assert not found.is_established

    def test_two_runs_or_scattered_cases_make_no_pattern(self):
        assert seen(runs(2, refusals=refused(2))) == []
        assert seen(among(runs(4, refusals=refused()), runs(36))) == []

    def test_different_gates_do_not_add_up(self):
        assert seen([run(refusals=refused(gate=g)) for g in ("passes", "file", "coverage")]) == []

    def test_a_problem_that_has_gone_is_forgotten(self):
        assert seen([*runs(10, refusals=refused()), *runs(50)]) == []

    def test_the_key_stays_as_evidence_grows(self):
        history = runs(10, refusals=refused())
        assert only(history[:3]).id == only(history).id

    def test_no_prompt_change_is_proposed_for_a_check_that_cannot_start(self):
        found = only(runs(3, refusals=refused(is_fault=True)))
        assert found.change is None
        assert "fix its command" in found.advice

    def test_giving_up_at_the_gate_is_the_same_problem(self):
        gave_up = {"outcome": "aborted", "stopped_by_person": True, "stopped_at": "build"}
        assert (
            only(runs(10, refusals=refused(is_final=True), **gave_up)).kind == "REPEATED_REFUSALS"
        )

    def test_a_phase_that_is_gone_has_no_problem(self):
        assert seen(runs(3, refusals=refused()), workflow({"id": "plan"})) == []

    def test_a_workflow_without_a_file_cannot_be_amended(self):
        assert only(runs(3, "plan", refusals=refused())).change is None


class TestQuestions:
    def asking(self, *exchanges, **more):
        questions = ({"phase": "plan", "question": q, "answer": a, **more} for q, a in exchanges)
        return [run(questions=[question]) for question in questions]

    def test_one_answer_goes_into_the_prompt(self):
        words = (
            "Should I include test files?",
            "Include the test files?",
            "include test files too",
        )
        found = only(self.asking(*zip(words, ("No", "no.", "No"), strict=True)))
        assert found.kind == "FREQUENT_USER_QUESTIONS"
        assert found.change.quotes == ("Should I include test files? Answer: No",)

    def test_an_answer_that_varies_is_asked_for_beforehand(self):
        change = only(self.asking(*(("Which database?", name) for name in "abc"))).change
        assert (change.type, change.before, change.question) == (
            "NEW_CHECKPOINT",
            "plan",
            "Which database?",
        )

    def test_near_misses(self):
        assert seen(self.asking(*[("Which?", "a")] * 2)) == []
        assert seen(self.asking(*[("Which?", "a")] * 5, is_planned=True)) == []


class TestAborts:
    def aborted(self, *phases, reason="no"):
        facts = {"outcome": "aborted", "stopped_by_person": True, "reason": reason}
        return [run(stopped_at=phase, **facts) for phase in phases]

    @pytest.mark.parametrize("times", [3, 8])
    def test_at_one_phase(self, times):
        found = only(self.aborted(*["build"] * times))
        assert (found.kind, found.change.type, found.change.before) == (
            "ABORT_POINTS",
            "NEW_CHECKPOINT",
            "build",
        )

    def test_a_workflow_that_people_leave_is_deprecated(self):
        found = only(self.aborted("plan", "build", "plan", reason="switched to tdd"))
        assert (found.change.type, found.change.why) == (
            "DEPRECATION",
            "people switch to tdd instead",
        )
        assert (
            only(self.aborted("plan", "build", "plan", "build", None)).change.type == "DEPRECATION"
        )

    def test_near_misses(self):
        assert seen(self.aborted("build", "plan", "build")) == []
        assert seen([*self.aborted("plan", "build", "plan", reason="switched to tdd"), run()]) == []
        assert seen(runs(5, outcome="aborted", stopped_at="build")) == []  # By its parent.


class TestBacktracks:
    CHECK = {"id": "check", "gates": [{"passes": "lint", "into": "ok"}]}  # noqa: RUF012

    def sent_back(self, times=3, kind="sent back", between=()):
        phases = [{"id": "build", "edited": True}, *between, {"id": "check"}]
        back = {"phase": "check", "to": "build", "kind": kind, "why": "too long"}
        return runs(times, phases=phases, backtracks=[back])

    def test_a_late_check_is_made_earlier(self):
        found = only(self.sent_back(), workflow({"id": "build"}, self.CHECK))
        assert (found.kind, found.change.kind) == ("BACKTRACK_TRIGGERS", "check_earlier")
        assert (found.change.subject, found.change.earlier) == ("lint", "build")

    def test_work_that_the_check_does_not_need_comes_after_it(self):
        flow = workflow({"id": "build"}, {"id": "describe"}, self.CHECK)
        change = only(self.sent_back(between=[{"id": "describe"}]), flow).change
        assert (change.kind, change.phase, change.before) == ("move_phase", "check", "describe")
        edits = self.sent_back(between=[{"id": "describe", "edited": True}])
        assert only(edits, flow).change.kind == "check_earlier"

    def test_a_person_is_asked_sooner_or_is_quoted(self):
        flow = workflow({"id": "build"}, {"id": "describe"}, self.CHECK)
        assert only(self.sent_back(kind="rejected"), flow).change.before == "describe"
        change = only(self.sent_back(kind="rejected"), workflow({"id": "build"}, self.CHECK)).change
        assert (change.phase, change.quotes) == ("build", ("too long",))

    def test_two_are_only_logged(self):
        (found,) = seen(self.sent_back(2), workflow({"id": "build"}, self.CHECK))
        assert (found.confidence, found.change) == ("LOW", None)


class TestParallelPhases:
    def history(self, times=3, seconds=120, **first):
        return runs(
            times, phases=[{"id": "a", "seconds": 240, **first}, {"id": "b", "seconds": seconds}]
        )

    def flow(self, a=None, b=None, **settings):
        first = {"id": "a", "output": {"risk": "text"}} | (a or {})
        return workflow(first, {"id": "b", "sees": [], "prompt": "Read."} | (b or {}), **settings)

    def test_two_readers(self):
        found = only(self.history(), self.flow())
        assert found.kind == "PARALLELIZABLE_PHASES"
        assert (found.change.phases, found.change.minutes_saved) == (("a", "b"), 2)

    @pytest.mark.parametrize(
        "flow",
        [
            {"b": {"prompt": "Weigh {{ risk }}."}},
            {"b": {"prompt": "Weigh {{ odds }}."}, "let": {"odds": "risk | length"}},
            {"b": {"sees": None}},
            {"b": {"when": "phases.a.visits"}},
            {"a": {"output": None}, "b": {"sees": None, "prompt": "Check the previous answer."}},
            {"a": {"output": {"findings": "findings"}}, "b": {"output": {"verdicts": "verdicts"}}},
            {"a": {"gates": [{"approval": True}]}},
            {"a": {"gates": [{"passes": "make test"}]}},
            {"a": {"parallel_group": "both"}, "b": {"parallel_group": "both"}},
        ],
    )
    def test_not_if_the_workflow_links_them(self, flow):
        assert seen(self.history(), self.flow(**flow)) == []

    @pytest.mark.parametrize("history", [{"times": 2}, {"seconds": 29}, {"edited": True}])
    def test_not_if_the_runs_do_not_bear_it_out(self, history):
        assert seen(self.history(**history), self.flow()) == []


class TestRedundantChecks:
    FLOW = workflow({"id": "plan", "gates": [{"passes": "{{ commands.test }}"}]})

    def pair(self, first, second, seconds=60):
        check = {"phase": "plan", "gate": 0, "command": "pytest", "seconds": seconds}
        return [
            run("other", checks=[check | {"tree": first}]),
            run(checks=[check | {"tree": second}]),
        ]

    def test_another_workflow_had_passed_it(self):
        history = [each for tree in "abc" for each in self.pair(tree, tree)]
        found = only(history, self.FLOW)
        assert (found.kind, cited(found)) == ("REDUNDANT_CHECKS", ids(history[1::2]))
        assert found.change.subject == "{{ commands.test }}"

    def test_near_misses(self):
        history = [each for tree in "abc" for each in self.pair(tree, tree)]
        assert seen([*history, *self.pair("d", "e")], self.FLOW) == []
        assert seen([each for tree in "abc" for each in self.pair(tree, tree, 1)], self.FLOW) == []


class TestShortcuts:
    SKIPPED = ({"id": "plan", "status": "skipped", "skipped_by_person": True}, {"id": "build"})

    def test_people_skip_it(self):
        found = only([*runs(3, phases=self.SKIPPED), *runs(2)])
        assert (found.kind, found.change.kind) == ("SHORTCUT_OPPORTUNITIES", "make_optional")
        assert seen([*runs(3, phases=self.SKIPPED), *runs(3)]) == []


class TestRecurringGaps:
    def gaps(self, *categories, severity="HIGH"):
        found = (
            {"category": c, "severity": severity, "title": "t", "phase": "plan"} for c in categories
        )
        return [run(gaps=[gap]) for gap in found]

    def test_however_it_is_spelt_the_writer_is_told(self):
        found = only(self.gaps("Errors", "error", "ERROR"))
        assert (found.kind, found.change.phase) == ("RECURRING_GAP_TYPES", "build")

    def test_near_misses(self):
        assert seen(self.gaps("errors", "errors", "limits")) == []
        assert seen(self.gaps("", "", "")) == []
        assert seen(self.gaps("style", "style", "style", severity="LOW")) == []


class TestMissingWorkflows:
    ASKED = ("Translate the strings to French", "translate our strings", "Translate string tables")

    def requests(self, *texts):
        return [
            UnroutedRequest(id=f"r{n}", at=f"{n:03}", request=text) for n, text in enumerate(texts)
        ]

    def test_requests_about_one_thing(self):
        found = only([], unrouted=self.requests("Order pizza", *self.ASKED))
        assert (found.kind, cited(found)) == ("MISSING_WORKFLOW_COVERAGE", ["r1", "r2", "r3"])
        assert (found.change.type, found.change.workflow) == ("NEW_WORKFLOW", "translate_string")

    def test_later_requests_join_it(self):
        found = only([], unrouted=self.requests(*self.ASKED, "French: translate the menu"))
        assert (found.key, len(found.evidence)) == ("unrouted/translate", 4)

    def test_near_misses(self):
        assert seen([], unrouted=self.requests(*self.ASKED[:2], "Order the pizza")) == []
        assert seen([], unrouted=self.requests(*["What is the weather?"] * 3)) == []


class TestHandoffs:
    def received(self, times=3, outcome="completed", **handoff):
        return runs(
            times, outcome=outcome, handoffs=[{"source": "audit", "source_run": "r", **handoff}]
        )

    def test_fields_that_go_unused_are_dropped(self):
        found = only(self.received(given=10, used=4, unused=["notes"]))
        assert (found.kind, found.change.type) == ("HANDOFF_FAILURES", "CONTEXT_SCHEMA")
        assert (found.change.workflow, found.change.target, found.change.drop) == (
            "audit",
            "flow",
            ("notes",),
        )

    def test_a_missing_field_is_added_at_once_if_it_blocked(self):
        change = only(self.received(1, "failed", missing=["spec"])).change
        assert (change.workflow, change.add) == ("audit", ("spec",))
        assert established(self.received(2, missing=["spec"])) == []
        assert only(self.received(3, missing=["spec"])).change == change

    def test_half_is_enough(self):
        assert seen(self.received(given=10, used=5, unused=["notes"])) == []


class TestSuccess:
    def test_a_sequence_needs_a_contrast(self):
        def history(alone):
            paired = [each for _ in range(4) for each in (run("audit"), run())]
            return [*runs(4, outcome=alone), *paired]

        found = only(history("failed"))
        assert (found.kind, found.change.sequence) == ("OPTIMAL_SEQUENCES", ("audit", "flow"))
        assert seen(history("completed")) == []

    def test_a_wording_needs_a_contrast(self):
        def worded(prompt, times, version, **facts):
            return runs(times, version=version, phases=[{"id": "build", "prompt": prompt}], **facts)

        def praised(history):
            return [each for each in seen(history) if each.kind == "EFFECTIVE_PROMPTS"]

        bad, good = worded("a", 4, "1.0.0", refusals=refused()), worded("b", 4, "1.1.0")
        (found,) = praised([*bad, *good])
        assert (cited(found), found.change, found.advice) == (ids(good), None, "keep this wording")
        assert praised([*good, *bad])[0].advice == "go back to that wording"
        assert praised([*bad[:2], *worded("a", 2, "1.0.0"), *good]) == []

    def test_a_size_needs_a_contrast(self):
        found = only([*runs(4, files_changed=8), *runs(4, files_changed=20, outcome="failed")])
        assert found.kind == "IDEAL_SCOPE_SIZES"
        assert "over 10 files" in found.change.advice
        assert seen([*runs(4, files_changed=8), *runs(2, files_changed=20, outcome="failed")]) == []
        assert seen([*runs(4, files_changed=1, outcome="failed"), *runs(4, files_changed=20)]) == []

    @given(st.lists(st.booleans(), max_size=30), st.lists(st.booleans(), max_size=30))
    def test_two_groups_are_never_each_the_better(self, these, others):
        assert not (does_better(these, others) and does_better(others, these))


@pytest.mark.parametrize(
    ("kind", "sets_off", "near_miss"),
    [
        (
            "LOW_SUCCESS_RATE",
            {"resolved": 6, "as_suggested": 6, "failed": 3},
            {"resolved": 7, "as_suggested": 7, "failed": 3},
        ),
        (
            "FIXES_RARELY_USED",
            {"resolved": 10, "as_suggested": 4},
            {"resolved": 10, "as_suggested": 5},
        ),
        (
            "HIGH_MODIFICATION_RATE",
            {"resolved": 5, "as_suggested": 5, "modified": 4},
            {"resolved": 5, "as_suggested": 5, "modified": 3},
        ),
        (
            "FREQUENT_CONFLICTS",
            {"resolved": 6, "as_suggested": 6, "stale": 3},
            {"resolved": 7, "as_suggested": 7, "stale": 3},
        ),
        ("SLOW_VERIFICATION", {"commands": {"make": 31}}, {"commands": {"make": 30}}),
    ],
)
def test_outcomes_of_implement(kind, sets_off, near_miss):
    history = landings(3, **sets_off)
    found = only(history)
    assert (found.kind, found.workflow, cited(found)) == (kind, "audit", ids(history))
    assert bool(found.change) == (kind != "SLOW_VERIFICATION")
    assert seen(landings(3, **near_miss)) == []


def test_too_few_failed_fixes_make_no_pattern():
    assert seen(landings(1, failed=2)) == []


def test_a_linter_gets_advice_and_no_amendment():
    found = only(landings(3, "ruff", failed=2))
    assert (found.change, "--category" in found.advice) == (None, True)
    assert seen(landings(3, "ruff", resolved=5)) == []  # An agent wrote what it never offered.
