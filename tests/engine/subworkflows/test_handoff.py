"""Workflows that follow one another."""

import pytest

import wfm
from wfm.engine.state.model import Handoff
from wfm.engine.subworkflows.handoff import measure_use

from helpers.runs import RunDriver, define

GIVER = """
handoffs:
  taker: {places: places, goal: goal, extras: extras or none}
  someone_else: {secret: goal}
phases:
  - {id: look, output: {places: [text], goal: optional text, extras: [text]}}
"""
CHAIN = """
report: [run.context.handoffs, run.context.decisions_made, run.context.friction_points]
phases:
  - {id: first, workflow: giver, follows: []}
  - {id: second, workflow: taker, follows: first}
"""


@pytest.fixture
def chain(project):
    define(project.write({"src/old.py": "x = 1\n"}), GIVER, "giver")
    define(project, "phases: [id: build, id: polish]", "taker")
    return RunDriver(define(project, CHAIN))


def test_a_handoff_is_shown_once_in_a_context_and_its_use_is_measured(chain):
    chain.ask("Which part?")
    chain.answer("The parser")
    chain.do("look", answer="not JSON: [")
    now = chain.do("look", places=["src/a.py", "src/b.py"], goal="Make {{ it }} quick")
    assert now.notices == ["giver hands taker: places, goal; it is incomplete without extras"]
    assert all(text in now.prompt for text in ("src/b.py", "{{ it }}", "Which part? The parser"))
    assert "secret" not in now.prompt
    assert "src/b.py" not in chain.do("build", {"src/a.py": ""}).prompt
    chain.checkpoint()
    assert "src/b.py" in chain.resume().prompt
    assert chain.do("polish").results == {
        "run.context.handoffs": [
            {"from": "giver", "to": "taker", "used": "1 of 3", "missing": "extras"}
        ],
        "run.context.decisions_made": ["giver: Which part? The parser"],
        "run.context.friction_points": ["giver: look was refused 1 time"],
    }


def test_a_handed_file_is_followed_when_it_is_renamed(chain):
    chain.do("look", places=["src/old.py"])
    chain.project.git("mv", "src/old.py", "src/new.py")
    assert "places[1]: src/new.py" in chain.next_step().prompt


@pytest.mark.parametrize(
    ("item", "output", "used"),
    [
        ({"name": "Tag", "holds": ["String"]}, "Tag is dead", 1),
        ({"name": "Tag", "holds": ["String"]}, "Tags holds a String", 0),
        ("Pressing / opens the filter box", "name: slash opened the filter", 1),
        ("Pressing / opens the filter box", "name: it filters", 0),
        ("src/scanner.py", "src/scanner_test.py", 0),
    ],
)
def test_an_item_is_used_if_it_is_named_or_mostly_repeated(item, output, used):
    handoff = Handoff(source="a", source_run="1", target="b", fields={"f": [item]}, missing=[])
    use = measure_use(handoff, output)
    assert (use.given, use.used, use.unused) == (1, used, [] if used else ["f"])


@pytest.mark.parametrize(
    ("front", "error"),
    [
        ("handoffs: {b: {x: plces}}\nphases: [id: a]", r'md:3: undefined variable "plces"'),
        ("phases: [{id: a, follows: []}]", "`follows` belongs to a `workflow`"),
        ("phases: [id: a, {id: b, workflow: tdd, follows: a}]", '"a" is not an earlier phase'),
    ],
)
def test_an_invalid_handoff_is_refused_before_the_start(project, front, error):
    with pytest.raises(wfm.InputError, match=error):
        RunDriver(define(project, front))
