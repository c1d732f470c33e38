from learning.sample_runs import NEEDS_A_FILE

from helpers.runs import define


def test_a_run_that_ends_is_reviewed_and_status_says_what_is_next(project, serve):
    host = serve(define(project, NEEDS_A_FILE).root)
    host.call("start", workflow="flow", request="Write")
    assert host.call("status")["suggestions"] == []
    assert "wfm proposes to amend flow" in host.call("submit")["notices"][-1]
    assert [each["command"] for each in host.call("status")["suggestions"]] == ["wfm proposals"]
