"""Gemini CLI."""

import re

from wfm.agents import hooks
from wfm.agents.hooks import Answer, Event, Host, Json, Kind, Usage, first

_KINDS: dict[str, Kind] = {
    "SessionStart": "start",
    "BeforeAgent": "prompt",
    "BeforeTool": "before",
    "AfterTool": "after",
    "PreCompress": "compacted",
    "AfterAgent": "stop",
    "SessionEnd": "end",
}
_WINDOW = 2**20
# Headless, the briefing is put before the person's prompt. A `<` in it is escaped.
_INJECTED = r"\A(?:\s*<hook_context>[^<]*</hook_context>)+"
_FRAME = r"(?m)^</?untrusted_context.*\n?|^Output: |^Process Group PGID: .*\n?"


def read_gemini_event(payload: Json) -> Event | None:
    if not (event := hooks.read_event(payload, _KINDS)):
        return None
    if event.kind == "compacted":
        # With `auto` it comes on every turn, before Gemini decides whether to compress.
        return event._replace(is_heard=False) if payload.get("trigger") == "manual" else None
    if event.kind == "prompt":
        return event._replace(text=re.sub(_INJECTED, "", event.text))
    if isinstance(response := payload.get("tool_response"), dict):
        output = re.sub(_FRAME, "", first(response, "llmContent"))
        failed = bool(response.get("error") or re.search(r"(?m)^Exit Code: [1-9]", output))
        return event._replace(text=output, failed=failed)
    return event


def write_gemini_answer(event: Event, answer: Answer) -> Json:
    if answer.refusal and event.kind == "before":
        return {"decision": "deny", "reason": answer.refusal}
    return hooks.write(event, answer)


def read_gemini_usage(payload: Json) -> Usage | None:
    for entry in hooks.transcript(payload, '"tokens"'):
        if used := hooks.number(entry, "tokens", "input"):
            return Usage(used, _WINDOW, shrinks_unannounced=True)
    return None


GEMINI_HOST = Host(read_gemini_event, write_gemini_answer, read_gemini_usage)
