import json
import shlex
import shutil
from pathlib import Path

import pytest

from wfm.errors import InputError
from wfm.paths import CONFIG_PATH, REQUESTS_PATH
from wfm.routing import requests, router

from helpers.projects import CHECKOUT

HOG, VAGUE = "the indexer hogs RAM", "look it over"
TOKEN = "ghp_" + "a1b2c3d4" * 4


def test_a_correction_is_learnt_and_reaches_only_requests_like_it(project):
    def routed(request):
        return router.route(request, cwd=project.root)

    others = ["fix the crash in the indexer", "audit the specs", "find needless clones", VAGUE]
    named = "run memory_audit, the indexer hogs RAM"
    before = list(map(routed, others))
    route = router.correct(HOG, ["Feature_workflow", "tdd"], cwd=project.root)
    assert (route.workflows, route.confidence) == (["feature", "tdd"], 1)
    assert routed("workflow: The indexer hogs RAM!").confidence == 1
    assert routed("our indexer hogs too much RAM").workflows == ["feature", "tdd"]
    assert routed(named).workflows == ["memory_audit"]
    assert list(map(routed, others)) == before

    assert router.correct(HOG, [], cwd=project.root).workflows == []
    router.correct(HOG, "tdd", cwd=project.root)
    assert routed(HOG).workflows == routed("our indexer hogs too much RAM").workflows == ["tdd"]
    said = requests.corrections(project.root)
    assert [each.routed for each in said] == [["memory_audit"], ["feature", "tdd"], []]

    secret = f"rotate {TOKEN} now"
    assert router.correct(secret, "feature", cwd=project.root).confidence == 1
    assert not any(TOKEN in file.read_text() for file in (project.root / REQUESTS_PATH).iterdir())

    project.write({f"{REQUESTS_PATH}/correction-new.json": '{"format": 2}'})
    assert routed(HOG).workflows == ["tdd"]
    assert "written in format 2" in routed(HOG).reasons[-1]


def test_the_command_line_corrects_and_refuses_unknown_names(project):
    before = project.snapshot()
    refused = project.wfm("route", HOG, "--correct", "featur")
    assert (refused.returncode, 'did you mean "feature"' in refused.stderr) == (2, True)
    assert project.wfm("route", HOG, "--correct", ",").returncode == 2
    assert project.snapshot() == before
    done = project.wfm("route", HOG, "--correct", "memory-audit, feature", "--json")
    assert json.loads(done.stdout)["stages"] == [["memory_audit"], ["feature"]]
    assert "No workflow fits" in project.wfm("route", HOG, "--correct", "none").stdout


def test_chosen_workflows_keep_their_order_and_get_their_scope(project):
    project.commit(
        {"src/lexer.py": "", CONFIG_PATH: "workflows: {feature: {inputs: {path: full}}}"}
    )
    before, request = project.snapshot(), "look at the lexer module"
    chosen = ["spec_maintenance", "memory_audit", "abstraction_audit"]
    route = router.route_to(request, chosen, cwd=project.root)
    assert route.stages == [chosen[:1], chosen[1:]]
    assert route.steps[1].inputs == {"scope": ["src/lexer.py"]}
    assert router.route_to("fix the typo", "feature", cwd=project.root).steps[0].path == "full"
    with pytest.raises(InputError, match="no workflow is called"):
        router.route_to(request, "nonesuch", cwd=project.root)
    assert project.snapshot() == before


def test_an_unrouted_request_is_journalled_until_it_is_recorded_or_placed(project):
    def unrouted():
        return [noted.request for noted in requests.unrouted(project.root)]

    before = project.snapshot()
    for request in ("tell me a joke", "zxqv", "workflow status", "fix the crash"):
        router.route(request, cwd=project.root)
    assert (unrouted(), project.snapshot()) == (["tell me a joke", "zxqv"], before)
    record = router.record_unrouted("workflow: tell me a joke", cwd=project.root)
    assert record.parent == project.root / REQUESTS_PATH
    assert unrouted() == ["zxqv", "tell me a joke"]
    router.correct("tell me a joke", "feature", cwd=project.root)
    assert unrouted() == ["zxqv"]

    [journal] = Path.home().rglob("unrouted.json")
    journal.unlink()
    journal.mkdir()
    assert router.route("zxqv", cwd=project.root).workflows == unrouted() == []


def test_an_agent_settles_an_unsure_route_or_leaves_it(project, tmp_path):
    def consulted(answer, route):
        agent = f"cmd:cat > {tmp_path}/prompt; echo {shlex.quote(answer)}"
        return router.consult(route, agent, cwd=project.root)

    unsure, sure = (router.route(request, cwd=project.root) for request in (VAGUE, HOG))
    assert consulted('{"workflows": []}', sure) == sure
    assert not (tmp_path / "prompt").exists()
    answer = (
        'Not {"workflows": ["tdd"]} but\n```\n{"workflows": ["Evaluation"], "why": "a score"}\n```'
    )
    settled = consulted(answer, unsure)
    assert (settled.workflows, settled.unsure) == (["evaluation"], False)
    assert settled.reasons == ["evaluation: the agent says: a score"]
    prompt = (tmp_path / "prompt").read_text()
    assert f'"{VAGUE}"' in prompt
    assert "- memory_audit (analysis)" in prompt

    troubled = {
        "not offered": consulted('{"workflows": ["tdd", "deploy"]}', unsure),
        "no list of workflows": consulted('{"workflows": "tdd"}', unsure),
        "not installed": router.consult(unsure, "cmd:no-such-agent", cwd=project.root),
        "none is chosen": router.consult(unsure, cwd=project.root),
        "could not settle": router.consult(unsure, "cmd:exit 1", cwd=project.root),
    }
    for why, route in troubled.items():
        assert (route.steps, route.unsure, why in route.reasons[-1]) == (unsure.steps, True, True)

    project.write({CONFIG_PATH: json.dumps({"agent": """cmd:echo '{"workflows": ["tdd"]}'"""})})
    assert "1. tdd" in project.wfm("route", VAGUE, "--consult").stdout


def test_records_of_format_1_open(project):
    shutil.copytree(CHECKOUT / "tests/samples/format-1/requests", project.root, dirs_exist_ok=True)
    [noted], [said] = requests.unrouted(project.root), requests.corrections(project.root)
    assert (noted.request, noted.id[:10]) == ("translate the menus", noted.at[:10])
    assert (said.request, said.routed) == (HOG, ["memory_audit"])
    assert said.workflows == ["memory_audit", "feature"]
