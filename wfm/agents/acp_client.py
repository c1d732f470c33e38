"""wfm's side of one ACP session: it follows what the agent does, and answers what it asks."""

import contextlib
from dataclasses import replace
from typing import Any

from acp import CLIENT_METHODS, RequestError, schema
from pydantic import ValidationError

from wfm.agents import acp_permissions
from wfm.agents.protocol import Request, Usage
from wfm.wording import one_line

_TOOL_FIELDS = ("kind", "title", "content", "locations", "raw_input")


class Client:
    def __init__(self, request: Request) -> None:
        self.usage = Usage()
        self.calls: dict[str, schema.ToolCallUpdate] = {}
        self.was_cut_short = False
        self._request = request
        self._chunks: list[str] = []
        self._is_message_over = False

    @property
    def text(self) -> str:
        """The last message. Those before it only said what the agent was about to do."""
        return "".join(self._chunks)

    @property
    def has_used_its_turns(self) -> bool:
        """The protocol does not tell of the model's turns, so each tool call counts as one."""
        return self._request.max_turns is not None and len(self.calls) > self._request.max_turns

    @property
    def has_used_its_money(self) -> bool:
        limit = self._request.max_cost
        return limit is not None and (self.usage.cost or 0) > limit

    def forget_text(self) -> None:
        self._chunks.clear()

    async def handle(self, method: str, params: Any, is_notification: bool) -> Any:
        if method == CLIENT_METHODS["session_request_permission"]:
            return self._decide(schema.RequestPermissionRequest.model_validate(params))
        if method == CLIENT_METHODS["session_update"]:
            with contextlib.suppress(ValidationError):  # A kind that is newer than the library.
                self._follow(schema.SessionNotification.model_validate(params).update)
        elif not is_notification:
            raise RequestError.method_not_found(method)
        return None

    def count(self, meta: object) -> None:
        """Stable ACP has no field for tokens. Gemini CLI puts them in its answer's `_meta`."""
        match meta:
            case {"quota": {"token_count": {"input_tokens": int(read), "output_tokens": int(out)}}}:
                self.usage = replace(self.usage, input_tokens=read, output_tokens=out)

    def _follow(self, update: object) -> None:
        match update:
            case schema.AgentMessageChunk(content=schema.TextContentBlock(text=text)):
                # Gemini CLI says `reset` when it begins a broken message again.
                if (self._is_message_over and text.strip()) or (update.field_meta or {}).get(
                    "reset"
                ):
                    self._chunks, self._is_message_over = [], False
                self._chunks.append(text)
            case schema.ToolCallStart() | schema.ToolCallProgress():
                self._note(update)
            case schema.UsageUpdate(cost=schema.Cost(currency="USD", amount=amount)):
                self.usage = replace(self.usage, cost=amount)

    def _note(
        self, news: schema.ToolCallStart | schema.ToolCallProgress | schema.ToolCallUpdate
    ) -> schema.ToolCallUpdate:
        """Each mention of a call holds only what has changed."""
        id = news.tool_call_id
        if id not in self.calls:
            self.calls[id], self._is_message_over = schema.ToolCallUpdate(tool_call_id=id), True
            self._request.progress(one_line(news.title or news.kind or "a tool", 100))
        changed = {name: getattr(news, name) for name in _TOOL_FIELDS if getattr(news, name)}
        self.calls[id] = self.calls[id].model_copy(update=changed)
        return self.calls[id]

    def _decide(self, asked: schema.RequestPermissionRequest) -> schema.RequestPermissionResponse:
        """Only ever once: an agent that is allowed something always would stop asking."""
        call = self._note(asked.tool_call)
        offered = {option.kind: option.option_id for option in asked.options}
        why = acp_permissions.objection(call, self._request)
        if not why and "allow_once" not in offered:
            why = "the agent offers no way to allow it only once"
        if why:
            said = f"refused {one_line(call.title or 'a tool', 60)}: {why}"
            self._request.progress(one_line(said, 240))
        chosen = offered.get("reject_once" if why else "allow_once")
        self.was_cut_short |= self.has_used_its_turns or self.has_used_its_money
        return schema.RequestPermissionResponse(
            outcome=schema.DeniedOutcome(outcome="cancelled")
            if chosen is None or self.was_cut_short
            else schema.AllowedOutcome(outcome="selected", option_id=chosen)
        )
