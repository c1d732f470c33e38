"""What the detectors ask for can be made into diffs, and an approval answers its evidence."""

import typing

from learning.sample_runs import play, prepare
from learning.synthetic import run, runs

from wfm.git.repo import Repo
from wfm.learning.history import History
from wfm.learning.learn import learn, propose_patterns
from wfm.learning.patterns import find_patterns
from wfm.learning.proposals.changes import AmendmentType
from wfm.learning.proposals.listing import all_proposals
from wfm.routing import requests

from helpers.runs import RunDriver, define

WIDE = """
summary: Look and build.
examples: [look and build]
phases:
  - {id: a, output: {risk: text}}
  - {id: b, sees: [], output: {cost: text}}
  - {id: build}
  - id: check
    gates: [{passes: "{{ commands.test }}", into: ok}]
    then: [{when: not ok, goto: build, max: 2}]
"""


def test_the_detectors_produce_all_seven_types_of_amendment(project):
    define(prepare(project), WIDE, "wide")
    for text in ("Translate the menu", "Translate the help", "Translate errors"):
        requests.record_unrouted(project.root, text)
    phases = [{"id": id, "seconds": 100} for id in ("a", "b", "build", "check")]
    gave_up = {"outcome": "aborted", "stopped_by_person": True}
    history = History(
        [
            *runs(3, "wide", phases=phases, backtracks=[{"phase": "check", "to": "build"}]),
            *runs(3, "wide", phases=[], stopped_at="build", **gave_up),
            *runs(3, "tdd", reason="switched to wide", **gave_up),
            run(refusals=[{"phase": "repair", "gate": "passes", "times": 5, "message": "{{ x }}"}]),
            run(
                outcome="failed",
                handoffs=[{"source": "wide", "source_run": "r", "missing": ["goal"]}],
            ),
        ]
    )
    checkout = Repo.discover(project.root)
    found = find_patterns(checkout, history)
    propose_patterns(found, [pattern for pattern in found.patterns if pattern.is_ready])
    raised = all_proposals(checkout).proposals
    assert sorted(each.type for each in raised) == sorted(typing.get_args(AmendmentType))
    for each in raised:
        project.run("git", "apply", "--check", input=each.diff.encode(), check=True)


def test_advice_quotes_the_summary_that_passed_after_a_refusal(project):
    prepare(project)
    for said in ("Removed the BAD marker", "Tried a thing", "done"):
        driver = RunDriver(project, "flow")
        project.write({"src/a.txt": "BAD\n"})
        assert driver.submit("Tried a thing").refusals
        project.write({"src/a.txt": "fine\n"})
        assert driver.submit(said).status == "completed"
    (proposal,) = learn(cwd=project.root).proposals
    cures = [line for line in proposal.diff.split("\n") if "What fixed it" in line]
    assert cures == ['+- What fixed it: "Removed the BAD marker"']


def test_after_an_approval_only_later_runs_count(project):
    for _ in range(3):
        play(prepare(project), refusals=1)
    (proposal,) = learn(cwd=project.root).proposals
    project.wfm("proposals", "approve", proposal.id).check_returncode()
    later = [play(project, refusals=1)]
    assert learn(cwd=project.root).survey.patterns == []
    later += [play(project, refusals=1) for _ in range(2)]
    (pattern,) = learn(cwd=project.root).survey.patterns
    assert [each.run for each in pattern.seen.evidence] == later
    assert proposal.id in project.wfm("explain", proposal.id.lower()).stdout
