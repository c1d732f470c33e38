import wfm

from helpers.headless_runs import agent, prompts_sent, run_json
from helpers.runs import define

FLOW = """
phases:
  - {id: a, web: true, gates: [{approval: true}]}
  - {id: b}
  - {id: c, web: true}
"""
NOTE = 'echo "$WFM_PHASE=$WFM_WEB" >> $OUT/web'


def begin(project, *options):
    spec = agent(define(project, FLOW), a=NOTE, b=NOTE, c=NOTE)
    return project.wfm("run", "Do it", "--workflow", "flow", "--agent", spec, *options)


def noted(project):
    return (project.root.parent / "web").read_text().split()


def test_only_the_phases_that_ask_get_the_web_and_the_choice_outlasts_a_wait(quick):
    begin(quick, "--web")
    assert run_json(quick, "approve")[1]["status"] == "completed"
    assert noted(quick) == ["a=1", "b=", "c=1"]
    assert ["use the web" in prompts_sent(quick, id) for id in "ab"] == [True, False]


def test_it_is_off_until_a_person_allows_it(quick):
    assert "without the web (--web allows it)" in begin(quick).stderr
    run_json(quick, "resume", "--web")
    run_json(quick, "approve")
    assert noted(quick) == ["a=", "b=", "c=1"]


def test_another_clone_does_not_inherit_it(quick):
    begin(quick, "--web")
    branch, clone = wfm.status(cwd=quick.root).branch, quick.clone()
    clone.git("branch", branch, f"origin/{branch}")
    wfm.resume(yes=True, cwd=clone.root)
    assert run_json(clone, "approve")[1]["status"] == "completed"
    assert noted(quick) == ["a=1", "b=", "c="]
