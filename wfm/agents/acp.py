"""Any agent that speaks the Agent Client Protocol. Each request has a process and a session.

The library also has ACP's unstable fields, and drops them without notice. Use none of them.
"""

import asyncio
import contextlib
import time
from typing import Any

from acp import AGENT_METHODS, PROTOCOL_VERSION, RequestError, schema
from acp.connection import Connection
from pydantic import BaseModel, ValidationError

from wfm.agents import acp_wire, running, troubles
from wfm.agents.acp_client import Client
from wfm.agents.protocol import HINTS, AgentError, Reply, Request, Trouble
from wfm.process import COULD_NOT_START
from wfm.wording import count, one_line, well_formed

# A program that was started without its ACP flag may wait for a person. `npx` may first download.
_GREETING_SECONDS = 120
_POLL_SECONDS = 0.05
_GRACE_SECONDS = 1
# The protocol has a code only for the login. Agents pass on the model's status, or only its words.
_CODES: dict[int, Trouble] = {-32000: "login", 401: "login", 429: "rate_limit", 529: "rate_limit"}
_HINTS: dict[Trouble, str] = {
    **HINTS,
    "login": "start the agent yourself and log in, or set its API key",
    "rate_limit": "wait a while, or choose another agent or model",
    "crash": "run it by hand, and check that the command has the agent's flag for ACP",
    "cost": "allow it to cost more, or give it a smaller piece of work",
}
_UNFINISHED: dict[str, tuple[Trouble, str]] = {
    "max_turn_requests": ("turns", "reached its own limit of turns"),
    "max_tokens": ("turns", "reached its own limit of tokens"),
    "refusal": ("crash", "refused the work"),
    "cancelled": ("crash", "cancelled the work"),
}


class AcpAgent:
    def __init__(self, command: str) -> None:
        self.name = f"acp:{command}"
        self._command = command

    def ask(self, request: Request) -> Reply:
        name = f'"{one_line(self.name, 60)}"'
        if request.stop.is_set():
            raise running.stopped(name)

        async def converse() -> Reply:
            async with acp_wire.started(self._command, request) as wire:
                session = _Session(name, request, wire)
                async with session.connection:
                    return await session.within_limits()

        try:
            return asyncio.run(converse())
        except OSError as error:
            raise AgentError("crash", f"{name} could not be run: {error}") from error


class _Session:
    def __init__(self, name: str, request: Request, wire: acp_wire.Wire) -> None:
        self.name, self.request, self.wire = name, request, wire
        self.client = Client(request)
        self.connection = Connection(self.client.handle, wire)
        self.id: str | None = None

    async def within_limits(self) -> Reply:
        began, work = time.monotonic(), asyncio.create_task(self._work())
        try:
            while True:
                await asyncio.wait([work], timeout=_POLL_SECONDS)
                # A turn that was denied its last tool call may end as if all were well.
                if work.done() and not self.client.was_cut_short:
                    return work.result()
                if error := self._exceeded(time.monotonic() - began):
                    await self._cancel(work)
                    error.usage = self.client.usage
                    raise error
        finally:
            work.cancel()
            await asyncio.gather(work, return_exceptions=True)

    def _exceeded(self, seconds: float) -> AgentError | None:
        request, wire = self.request, self.wire
        limit = request.timeout if wire.has_spoken else min(request.timeout, _GREETING_SECONDS)
        if request.stop.is_set():
            return running.stopped(self.name)
        if self.client.has_used_its_turns:
            return self._error("turns", f"used up its {count(request.max_turns or 0, 'tool call')}")
        if self.client.has_used_its_money:
            return self._error("cost", f"cost more than ${request.max_cost:.2f}")
        if wire.is_flooded:
            return running.flooded(self.name)
        if seconds <= limit:
            return None
        if wire.has_spoken:
            return self._error("hang", f"did not finish within {limit:g} s")
        if wire.stray:
            return self._error("crash", "printed something other than ACP")
        return self._error("hang", f"did not answer within {limit:g} s", _HINTS["crash"])

    async def _cancel(self, work: asyncio.Task[Reply]) -> None:
        """An agent that is told may still report what it has used."""
        self.client.was_cut_short = True
        if self.id and not work.done():
            with contextlib.suppress(ConnectionError, TimeoutError):
                async with asyncio.timeout(_GRACE_SECONDS):
                    method = AGENT_METHODS["session_cancel"]
                    await self.connection.send_notification(method, {"sessionId": self.id})
                    await asyncio.wait([work])

    async def _work(self) -> Reply:
        try:
            ended = await self._prompt(await self._open())
        except RequestError as error:
            said = one_line(f"{error} {error.data or ''}", 400)
            trouble = _CODES.get(error.code) or troubles.kind(said)
            hint = "check that the agent works by hand" if trouble == "crash" else None
            raise self._error(trouble, f"failed: {said}", hint) from None
        except ValidationError as error:
            problem = error.errors()[0]
            where = ".".join(map(str, problem["loc"])) or error.title
            raise self._error("crash", f"broke the protocol: {where}: {problem['msg']}") from None
        except ConnectionError:
            raise await self._gone() from None
        self.client.count(ended.field_meta)
        if unfinished := _UNFINISHED.get(ended.stop_reason):
            raise self._error(*unfinished, "give it a smaller or a clearer piece of work")
        return Reply(self.client.text, self.client.usage)

    async def _open(self) -> str:
        """wfm offers no files and no terminal, so the agent uses its own, and asks first."""
        hello = schema.InitializeRequest(
            protocol_version=PROTOCOL_VERSION, client_capabilities=schema.ClientCapabilities()
        )
        greeting = schema.InitializeResponse.model_validate(await self._send("initialize", hello))
        if (version := greeting.protocol_version) != PROTOCOL_VERSION:
            what = f"speaks version {version} of ACP, and wfm version {PROTOCOL_VERSION}"
            raise self._error("crash", what, "update the older of the two")
        new = schema.NewSessionRequest(cwd=str(self.request.cwd.absolute()), mcp_servers=[])
        answer = await self._send("session_new", new)
        opened = schema.NewSessionResponse.model_validate(answer)
        self.id = id = opened.session_id
        # In the user's own choice of mode it might not ask, and so would pass no guard.
        modes = opened.modes
        others = (
            [m.id for m in modes.available_modes if m.id != modes.current_mode_id] if modes else []
        )
        if "default" in others:
            asking = schema.SetSessionModeRequest(session_id=id, mode_id="default")
            await self._send("session_set_mode", asking)
        if self.request.model:
            await self._choose(self.request.model, opened, has_models="models" in answer)
        return id

    async def _choose(
        self, model: str, opened: schema.NewSessionResponse, has_models: bool
    ) -> None:
        option = next((o for o in opened.config_options or () if o.category == "model"), None)
        try:
            if option:
                choice = schema.SetSessionConfigOptionSelectRequest(
                    session_id=opened.session_id, config_id=option.id, value=model
                )
                await self._send("session_set_config_option", choice)
            elif has_models:  # The older way, which the library has dropped and Gemini CLI has not.
                params = {"sessionId": opened.session_id, "modelId": model}
                await self.connection.send_request("session/set_model", params)
            else:
                self.request.progress(f"it offers no choice of model, so {model} is not used")
        except RequestError as error:
            what = f'does not take the model "{model}": {one_line(str(error), 200)}'
            raise self._error("crash", what, "name one of its own models, or none") from None

    async def _prompt(self, id: str) -> schema.PromptResponse:
        self.client.forget_text()
        text = well_formed(self.request.prompt)
        block = schema.TextContentBlock(type="text", text=text)
        asked = schema.PromptRequest(session_id=id, prompt=[block])
        return schema.PromptResponse.model_validate(await self._send("session_prompt", asked))

    async def _send(self, method: str, params: BaseModel) -> Any:
        sent = params.model_dump(mode="json", by_alias=True, exclude_none=True, exclude_unset=True)
        return await self.connection.send_request(AGENT_METHODS[method], sent)

    async def _gone(self) -> AgentError:
        wire = self.wire
        if wire.is_flooded:
            return running.flooded(self.name)
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(wire.child.wait(), 5 * _GRACE_SECONDS)
        code = wire.child.returncode
        if code in COULD_NOT_START and not wire.has_spoken:
            return self._error("missing", "could not be started")
        what = "closed its output" if code is None else f"exited with code {code}"
        if wire.stray and not wire.has_spoken:
            what = f"printed something other than ACP, and {what}"
        # Only its last words: earlier lines may tell of a login that went well.
        return self._error(troubles.kind((wire.detail or "").rpartition("\n")[2]), what)

    def _error(self, trouble: Trouble, what: str, hint: str | None = None) -> AgentError:
        message, hint = f"{self.name} {what}", hint or _HINTS[trouble]
        return AgentError(trouble, message, hint, detail=self.wire.detail, usage=self.client.usage)
