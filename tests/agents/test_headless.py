"""Failures of the headless drivers, with a script in place of the agent's program."""

import json
import os

import pytest

from wfm import agents
from wfm.agents import stream
from wfm.agents.base import AgentError
from wfm.agents.headless import Request
from wfm.agents.stream import with_subcommands


@pytest.fixture
def ask(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")

    def ask(name, *events, then="", prompt="Go.", timeout=30, **more):
        lines = [event if isinstance(event, str) else json.dumps(event) for event in events]
        (tmp_path / "events").write_text("".join(f"{line}\n" for line in lines))
        (tmp_path / name).write_text(f"#!/bin/sh\ncat events\n{then}\n")
        (tmp_path / name).chmod(0o755)
        try:
            return agents.get_driver(name).ask(Request(prompt, tmp_path, "read", timeout, **more))
        except AgentError as error:
            return error

    return ask


def result(text, **more):
    return {"type": "result", "subtype": "success", "is_error": False, "result": text, **more}


def retry(status, delay=500):
    return {"subtype": "api_retry", "error": "e", "error_status": status, "retry_delay_ms": delay}


@pytest.mark.parametrize("name", ["claude", "codex", "gemini", "opencode", "copilot"])
def test_exit_0_without_a_result_is_a_crash(ask, name):
    error = ask(
        name, "a banner", "[1]", "null", {"type": "new"}, '{"type": "res', then="echo hm >&2"
    )
    assert (error.kind, error.detail) == ("crash", "hm")


@pytest.mark.parametrize(
    ("text", "status", "kind"),
    [
        ("Not logged in · Please run /login", None, "login"),
        ("You've hit your weekly limit", None, "rate_limit"),
        ("No", 529, "rate_limit"),
        ("Prompt is too long: 401429 tokens", 400, "crash"),
    ],
)
def test_an_api_failure_with_exit_0_is_an_error(ask, text, status, kind):
    error = ask("claude", result(text, is_error=True, api_error_status=status, total_cost_usd=0.5))
    assert (error.kind, error.usage.cost) == (kind, 0.5)


def test_copilot_is_never_allowed_all_of_git(ask, tmp_path):
    commands = ["git --no-pager diff --check", "A=1 git grep x", "git", "gitleaks dir"]
    ask("copilot", then='printf "%s\\n" "$@" >arguments', commands=commands)
    rules = [line for line in (tmp_path / "arguments").read_text().splitlines() if "shell(" in line]
    assert rules == ["--allow-tool=shell(git grep:*)", "--allow-tool=shell(gitleaks:*)"]


def test_claudes_code_for_an_error_outranks_its_words(ask):
    coded = {"type": "assistant", "error": "cloud_credential_error"}
    failed = {"type": "result", "subtype": "error_during_execution", "errors": ["Old", "No quota"]}
    error = ask("claude", coded, failed)
    assert (error.kind, error.message) == ("login", "claude is not logged in: Old; No quota")


def test_codex_fails_in_its_own_words_unless_the_turn_completes(ask):
    error = {"type": "error", "message": "No thread"}
    assert "No thread" in ask("codex", error, then="exit 1").message
    assert ask("codex", error, {"type": "turn.completed", "usage": {}}).text == ""


def test_an_answer_may_speak_of_rate_limits_and_follow_a_retry(ask):
    reply = ask("claude", retry(401), retry(429), result("Add a rate limit \ud83d"))
    assert reply.text == "Add a rate limit ?"


def test_a_long_retry_delay_is_an_error_at_once(ask):
    assert ask("claude", retry(429, 3_600_000), then="sleep 300").kind == "rate_limit"


def test_a_timeout_between_retries_reports_their_cause(ask):
    assert ask("claude", retry(429), then="sleep 300", timeout=1).kind == "rate_limit"


def test_a_network_that_stays_down_is_given_up_on(ask, monkeypatch):
    monkeypatch.setattr(stream, "MAX_RETRY_SECONDS", 0)
    event = {"type": "error", "message": "Reconnecting... waiting for network"}
    assert "waiting for network" in ask("codex", event, then="sleep 300").message


def test_a_limit_of_cost_that_cannot_hold_is_announced(ask):
    progress = []
    ask("codex", {"type": "turn.completed", "usage": {}}, max_cost=1, progress=progress.append)
    assert "reports no cost" in progress[0]


def test_gemini_without_a_way_to_sign_in(ask):
    assert ask("gemini", then="exit 41").kind == "login"


def test_gemini_reports_success_for_a_prompt_that_it_never_sent(ask):
    assert ask("gemini", {"type": "result", "status": "success"}).kind == "crash"


def test_a_prompt_that_gemini_would_cut_is_refused(ask):
    assert "8 MiB" in ask("gemini", prompt="é" * (2**22 + 1)).message


def test_a_command_is_split_only_outside_its_quotes():
    command = """(cd web && npm test 2>&1) | grep "a|\\"b;" 'c&&d'"""
    assert with_subcommands([command]) == [
        command,
        "cd web",
        "npm test 2>&1",
        command.split("| ")[1],
    ]


STEP = [
    {"type": "step_start"},
    {"type": "step_finish", "part": {"reason": "tool-calls", "cost": 1}},
]
CALL = [
    {"type": "assistant.message", "data": {"content": ""}},
    {"type": "tool.execution_start", "data": {"toolName": "apply_patch", "arguments": "A patch"}},
]


@pytest.mark.parametrize(
    ("name", "events", "limits", "kind"),
    [
        ("opencode", STEP * 3, {"max_turns": 2}, "turns"),
        ("opencode", STEP * 3, {"max_cost": 1.5}, "cost"),
        ("opencode", STEP, {}, "crash"),
        (
            "opencode",
            [{"type": "error", "error": {"data": {"message": "No", "statusCode": 401}}}],
            {},
            "login",
        ),
        ("copilot", CALL * 3, {"max_turns": 2}, "turns"),
        (
            "copilot",
            [{"type": "session.error", "data": {"message": "No", "errorType": "quota"}}],
            {},
            "rate_limit",
        ),
    ],
)
def test_limits_and_errors_of_opencode_and_copilot(ask, name, events, limits, kind):
    assert ask(name, *events, **limits).kind == kind


def test_opencode_is_not_started_without_its_permissions(ask, tmp_path):
    error = ask("opencode", then="touch started", env={"OPENCODE_CONFIG_CONTENT": "[]"})
    assert "OPENCODE_CONFIG_CONTENT" in error.message
    assert not (tmp_path / "started").exists()
