"""The abstraction audit, on a project in JavaScript."""

import pytest

from helpers.projects import GATE, GATE_SCRIPT
from helpers.runs import Player, configure

FILES = {
    "gate.sh": GATE_SCRIPT,
    "src/chat.js": 'export const ask = (llm, text) => llm.send({ model: "vendor-1", text });\n',
    "src/store.js": "export const save = (db, row) => db.pragma('wal').insert(row);\n",
    "tests/chat.js": 'const model = "vendor-1";\n',
}
PLATFORMS = [
    {"domain": "llm", "name": "Vendor", "used_in": ["src/chat.js"], "boundary": ""},
    {"domain": "database", "name": "SQLite", "used_in": ["src/store.js"], "boundary": "Store"},
]
MODEL = {
    "file_path": "src/chat.js",
    "category": "LLM_COUPLING",
    "confidence": "HIGH",
    "title": "The model is named in code",
    "current_code": 'model: "vendor-1"',
    "suggested_fix": "model: llm.model",
}
PRAGMA = {
    "file_path": "src/store.js",
    "category": "DatabaseCoupling",
    "title": "A pragma outside the adapter",
    "current_code": "db.pragma('wal')",
}


@pytest.fixture
def app(project):
    return configure(project.write(FILES), test=GATE)


def surveyed(project, **inputs):
    player = Player(project, "abstraction_audit", "Could we change vendors?", **inputs)
    player.do("survey", platforms=PLATFORMS, needs="Postgres by June")
    return player


def ids(player, *numbers):
    return [f"ABS-{player.id[:4]}-{number:03}" for number in numbers]


def judge(player, *verdicts, reason="Because"):
    pairs = zip(ids(player, 1, 2), verdicts, strict=False)
    given = [{"id": id, "verdict": verdict, "reason": reason} for id, verdict in pairs]
    return player.do("validate", verdicts=given)


def plan(player, *numbers, **more):
    steps = [{"step": "Hide it", "effort": "LOW", "ids": [id]} for id in ids(player, *numbers)]
    return player.do("coordinate", summary="Nearly portable", migration=steps, **more)


def findings(player):
    return player.file("actionable_findings.json")["findings"]


def test_it_ends_once_all_is_judged_and_its_fix_lands(app):
    player = surveyed(app)
    assert "Postgres by June" in player.do("analyse", findings=[MODEL, PRAGMA]).prompt
    judge(player, "accept", "reject", reason="Exempt: an adapter")
    assert plan(player, 1, quick_wins=ids(player, 1)).status == "completed"
    assert [(f["category"], f["severity"]) for f in findings(player)] == [("LlmCoupling", "HIGH")]
    assert "Exempt: an adapter" in (player.folder / "status.md").read_text()

    assert app.wfm("implement", player.id, "--yes").returncode == 0
    (branch,) = set(app.branches()) - {"main"}
    assert b"model: llm.model" in app.show(branch, "src/chat.js")


def test_the_plan_covers_the_accepted_findings_and_no_others(app):
    player = surveyed(app, max_rounds=1)
    player.do("analyse", findings=[MODEL, PRAGMA])
    judge(player, "accept", "revise")
    for wrong, at_fault in (((), 1), ((1, 2), 2)):
        plan(player, *wrong)
        assert f"and no other; check {ids(player, at_fault)[0]}\n" in player.refusal
    plan(player, 1, quick_wins=ids(player, 2))
    assert "quick_wins" in player.refusal
    assert plan(player, 1).status == "completed"
    assert [found["confidence"] for found in findings(player)] == ["HIGH", "LOW"]


def test_a_revised_finding_is_judged_again(app):
    player = surveyed(app)
    player.do("analyse", findings=[MODEL])
    assert "Use the settings" in judge(player, "revise", reason="Use the settings").prompt
    revised = MODEL | {"suggested_fix": "model: settings.model"}
    assert "settings.model" in player.do("analyse", findings=[revised]).prompt
    judge(player, "accept")
    plan(player, 1)
    assert [found["suggested_fix"] for found in findings(player)] == ["model: settings.model"]


def test_the_coordinator_and_a_person_can_each_ask_for_more(app):
    player = surveyed(app, sign_off=True)
    player.do("analyse", findings=[MODEL])
    judge(player, "accept")
    plan(player, 1)
    assert "And the store?" in player.reject("And the store?").prompt
    player.do("analyse", findings=[])
    plan(player, 1, look_next="The migrations")
    assert "The migrations" in player.approve().prompt


def test_only_the_chosen_domains_are_audited(app):
    player = surveyed(app, domains="LLM")
    assert "DatabaseCoupling:" not in player.now.prompt
    player.do("analyse", findings=[MODEL, PRAGMA])
    assert "domains that were asked for" in player.refusal
    assert player.do("analyse", findings=[MODEL]).phase == "validate"


@pytest.mark.parametrize("domains", ["", "llm,datbase"])
def test_domains_that_it_does_not_know_stop_it_at_once(app, domains):
    now = Player(app, "abstraction_audit", domains=domains).now
    assert now.status == "failed"
    assert "database, llm, storage" in now.message


def test_it_ends_early_with_nothing_to_find(app):
    player = surveyed(app, domains="queue")
    assert (player.now.status, findings(player)) == ("completed", [])
    player = surveyed(app)
    assert player.do("analyse", findings=[]).status == "completed"
    assert findings(player) == []


def test_findings_keep_out_of_exempt_paths_and_within_the_scope(app):
    player = surveyed(app)
    in_a_test = MODEL | {"file_path": "tests/chat.js", "current_code": '"vendor-1"'}
    player.do("analyse", findings=[in_a_test])
    assert "exempt path" in player.refusal
    player = surveyed(app, scope="src/store.js", exempt="")
    player.do("analyse", findings=[MODEL])
    assert "paths that were asked for" in player.refusal
    assert player.do("analyse", findings=[PRAGMA]).phase == "validate"
