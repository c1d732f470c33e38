"""Drives any agent that speaks the Agent Client Protocol, with one process for each request.

The library also has ACP's unstable fields, and drops them without notice. Use none of them.
"""

import asyncio
import contextlib
import json
import os
import shlex
import tempfile
import time
from collections.abc import AsyncIterator
from pathlib import Path
from typing import IO, Any

from acp import AGENT_METHODS, CLIENT_METHODS, PROTOCOL_VERSION, RequestError, schema
from acp.connection import Connection
from acp.schema import FileEditToolCallContent, ToolCallUpdate
from pydantic import BaseModel, ValidationError

from wfm import process
from wfm.agents import headless, hooks, policy
from wfm.agents.base import HINTS, AgentError, ErrorKind, Usage
from wfm.agents.headless import Reply, Request
from wfm.agents.stream import classify_error, too_much_output
from wfm.agents.tool_calls import Change, ToolCall, read_tool_call
from wfm.process import COULD_NOT_START
from wfm.text import count, one_line, replace_surrogates

_MAX_STRAY_BYTES = 2**20
_TAIL_BYTES = 2**13
_ENDING_SECONDS = 10

_EDIT_KINDS = ("edit", "delete", "move")
_READ_KINDS = ("read", "search", "think")
_SHELLS = ("sh", "bash", "zsh")
_READ_ONLY = "this step may only read"

# The modes that keep an agent to the access, by their usual ids. The protocol defines none.
_MODES = {"read": ("default", "read-only"), "write": ("default", "agent")}
_TOOL_FIELDS = ("kind", "title", "content", "locations", "raw_input")

# A program that was started without its ACP flag may wait for a person. `npx` may first download.
_HANDSHAKE_SECONDS = 120
_POLL_SECONDS = 0.05
_GRACE_SECONDS = 1
# The protocol has a code only for the login. Agents pass on the model's status, or a message.
_ERROR_CODES: dict[int, ErrorKind] = {
    -32000: "login",
    401: "login",
    429: "rate_limit",
    529: "rate_limit",
}
_HINTS: dict[ErrorKind, str] = {
    **HINTS,
    "login": "start the agent yourself and log in, or set its API key",
    "rate_limit": "wait a while, or choose another agent or model",
    "crash": "run it by hand, and check that the command has the agent's flag for ACP",
    "cost": "allow it to cost more, or give it a smaller piece of work",
}
_STOP_REASONS: dict[str, tuple[ErrorKind, str]] = {
    "max_turn_requests": ("turns", "reached its own limit of turns"),
    "max_tokens": ("turns", "reached its own limit of tokens"),
    "refusal": ("crash", "refused the work"),
    "cancelled": ("crash", "cancelled the work"),
}


class AcpDriver:
    def __init__(self, command: str) -> None:
        self.name = f"acp:{command}"
        self._command = command

    def ask(self, request: Request) -> Reply:
        name = f'"{one_line(self.name, 60)}"'
        if request.stop.is_set():
            raise headless.stopped_error(name)

        async def run() -> Reply:
            async with _start(self._command, request) as transport:
                session = _Session(name, request, transport)
                async with session.connection:
                    return await session.run_within_limits()

        try:
            return asyncio.run(run())
        except OSError as error:
            raise AgentError("crash", f"{name} could not be run: {error}") from error


def deny_reason(call: ToolCallUpdate, request: Request) -> str | None:
    """Why a tool call is denied. A call that cannot be understood is denied too.

    The agent's hooks may not fire under ACP, so the policy is applied here.
    """
    cwd = str(request.cwd.absolute())
    if call.kind == "execute":
        return _command_deny_reason(_read_command(call, cwd), request)
    changes = _read_changes(call, cwd)
    if call.kind in _EDIT_KINDS or changes:
        if request.access == "read":
            return _READ_ONLY
        reasons = (_edit_deny_reason(change, request) for change in changes)
        return next(filter(None, reasons), None) if changes else "it names no file"
    if _cline_tool(call) == "spawn_agent":
        return "its subagent would not ask for permission"
    if call.kind in _READ_KINDS:
        outside = (p for p in _named_paths(call, cwd) if _relative_path(p, request.cwd) is None)
        return next((f"{path} is outside the work tree" for path in outside), None)
    if call.kind == "fetch" and request.web:
        return None
    return "wfm allows only reading, edits and commands"


class _Session:
    """One request: the handshake, the prompt, and the limits on both."""

    def __init__(self, name: str, request: Request, transport: "_Transport") -> None:
        self.name, self.request, self.transport = name, request, transport
        self.client = _Client(request)
        self.connection = Connection(self.client.handle, transport)
        self.id: str | None = None

    async def run_within_limits(self) -> Reply:
        began, work = time.monotonic(), asyncio.create_task(self._work())
        try:
            while True:
                await asyncio.wait([work], timeout=_POLL_SECONDS)
                # A turn that was denied its last tool call may end as if all were well.
                if work.done() and not self.client.was_cut_short:
                    return work.result()
                if error := self._limit_error(time.monotonic() - began):
                    await self._cancel(work)
                    error.usage = self.client.usage
                    raise error
        finally:
            work.cancel()
            await asyncio.gather(work, return_exceptions=True)

    def _limit_error(self, seconds: float) -> AgentError | None:
        request, transport = self.request, self.transport
        limit = (
            request.timeout
            if transport.has_sent_message
            else min(request.timeout, _HANDSHAKE_SECONDS)
        )
        if request.stop.is_set():
            return headless.stopped_error(self.name)
        if self.client.is_over_turn_limit:
            return self._error("turns", f"used up its {count(request.max_turns or 0, 'tool call')}")
        if self.client.is_over_cost_limit:
            return self._error("cost", f"cost more than ${request.max_cost:.2f}")
        if transport.is_over_limit:
            return too_much_output(self.name)
        if seconds <= limit:
            return None
        if transport.has_sent_message:
            return self._error("hang", f"did not finish within {limit:g} s")
        if transport.stray_output:
            return self._error("crash", "printed something other than ACP")
        return self._error("hang", f"did not answer within {limit:g} s", _HINTS["crash"])

    async def _cancel(self, work: asyncio.Task[Reply]) -> None:
        """Request cancellation, so that the agent can still report its usage."""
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
            message = one_line(f"{error} {error.data or ''}", 400)
            kind = _ERROR_CODES.get(error.code) or classify_error(message)
            hint = "check that the agent works by hand" if kind == "crash" else None
            raise self._error(kind, f"failed: {message}", hint) from None
        except ValidationError as error:
            problem = error.errors()[0]
            where = ".".join(map(str, problem["loc"])) or error.title
            raise self._error("crash", f"broke the protocol: {where}: {problem['msg']}") from None
        except ConnectionError:
            raise await self._exit_error() from None
        self.client.read_token_counts(ended.field_meta)
        if unfinished := _STOP_REASONS.get(ended.stop_reason):
            raise self._error(*unfinished, "give it a smaller or a clearer piece of work")
        return Reply(self.client.text, self.client.usage)

    async def _open(self) -> str:
        """wfm offers no files and no terminal, so the agent uses its own, and asks first."""
        initialize = schema.InitializeRequest(
            protocol_version=PROTOCOL_VERSION, client_capabilities=schema.ClientCapabilities()
        )
        response = schema.InitializeResponse.model_validate(
            await self._send("initialize", initialize)
        )
        if (version := response.protocol_version) != PROTOCOL_VERSION:
            what = f"speaks version {version} of ACP, and wfm version {PROTOCOL_VERSION}"
            raise self._error("crash", what, "update the older of the two")
        new = schema.NewSessionRequest(cwd=str(self.request.cwd.absolute()), mcp_servers=[])
        answer = await self._send("session_new", new)
        opened = schema.NewSessionResponse.model_validate(answer)
        self.id = id = opened.session_id
        await self._make_it_ask(opened)
        if self.request.model:
            await self._choose_model(self.request.model, opened, has_models="models" in answer)
        return id

    async def _make_it_ask(self, opened: schema.NewSessionResponse) -> None:
        """With the user's own settings it might not ask, and would bypass the policy."""
        id, wanted = opened.session_id, _MODES[self.request.access]
        for option in opened.config_options or ():
            if option.id == "auto_approve" and option.current_value is True:  # Cline's.
                off = schema.SetSessionConfigOptionBooleanRequest(
                    session_id=id, config_id=option.id, type="boolean", value=False
                )
                await self._send("session_set_config_option", off)
        # Config options replace the modes, which the protocol is going to remove.
        if modes := _select_options(opened, "mode"):
            mode = next((mode for mode in wanted if mode in _values(modes[0])), None)
            if mode and mode != modes[0].current_value:
                await self._select(modes[0], mode)
        elif opened.modes:
            offered = [mode.id for mode in opened.modes.available_modes]
            mode = next((mode for mode in wanted if mode in offered), None)
            if mode and mode != opened.modes.current_mode_id:
                asking = schema.SetSessionModeRequest(session_id=id, mode_id=mode)
                await self._send("session_set_mode", asking)

    async def _select(self, option: schema.SessionConfigOptionSelect, value: str) -> None:
        assert self.id
        choice = schema.SetSessionConfigOptionSelectRequest(
            session_id=self.id, config_id=option.id, value=value
        )
        await self._send("session_set_config_option", choice)

    async def _choose_model(
        self, model: str, opened: schema.NewSessionResponse, has_models: bool
    ) -> None:
        # Cline puts its providers in this category too.
        options = sorted(_select_options(opened, "model"), key=lambda option: option.id != "model")
        try:
            if options:
                await self._select(options[0], model)
            elif has_models:  # The library has dropped this method, but Gemini CLI still uses it.
                params = {"sessionId": opened.session_id, "modelId": model}
                await self.connection.send_request("session/set_model", params)
            else:
                self.request.progress(f"it offers no choice of model, so {model} is not used")
        except RequestError as error:
            what = f'does not take the model "{model}": {one_line(str(error), 200)}'
            raise self._error("crash", what, "name one of its own models, or none") from None

    async def _prompt(self, id: str) -> schema.PromptResponse:
        self.client.clear_text()
        text = replace_surrogates(self.request.prompt)
        block = schema.TextContentBlock(type="text", text=text)
        asked = schema.PromptRequest(session_id=id, prompt=[block])
        return schema.PromptResponse.model_validate(await self._send("session_prompt", asked))

    async def _send(self, method: str, params: BaseModel) -> Any:
        sent = params.model_dump(mode="json", by_alias=True, exclude_none=True, exclude_unset=True)
        return await self.connection.send_request(AGENT_METHODS[method], sent)

    async def _exit_error(self) -> AgentError:
        transport = self.transport
        if transport.is_over_limit:
            return too_much_output(self.name)
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(transport.child.wait(), 5 * _GRACE_SECONDS)
        code = transport.child.returncode
        if code in COULD_NOT_START and not transport.has_sent_message:
            return self._error("missing", "could not be started")
        what = "closed its output" if code is None else f"exited with code {code}"
        if transport.stray_output and not transport.has_sent_message:
            what = f"printed something other than ACP, and {what}"
        # Only the last line: earlier ones may mention a successful login.
        return self._error(classify_error((transport.detail or "").rpartition("\n")[2]), what)

    def _error(self, kind: ErrorKind, what: str, hint: str | None = None) -> AgentError:
        message, hint = f"{self.name} {what}", hint or _HINTS[kind]
        return AgentError(
            kind, message, hint, detail=self.transport.detail, usage=self.client.usage
        )


class _Client:
    """wfm's side of a session: it follows what the agent does, and answers its requests."""

    def __init__(self, request: Request) -> None:
        self.usage = Usage()
        self.calls: dict[str, schema.ToolCallUpdate] = {}
        self.was_cut_short = False
        self._request = request
        self._chunks: list[str] = []
        self._is_message_over = False

    @property
    def text(self) -> str:
        """The agent's last message. Earlier ones only said what the agent was about to do."""
        return "".join(self._chunks)

    @property
    def is_over_turn_limit(self) -> bool:
        """The protocol does not report the model's turns, so each tool call counts as one."""
        return self._request.max_turns is not None and len(self.calls) > self._request.max_turns

    @property
    def is_over_cost_limit(self) -> bool:
        limit = self._request.max_cost
        return limit is not None and (self.usage.cost or 0) > limit

    def clear_text(self) -> None:
        self._chunks.clear()

    async def handle(self, method: str, params: Any, is_notification: bool) -> Any:
        if method == CLIENT_METHODS["session_request_permission"]:
            return self._decide(schema.RequestPermissionRequest.model_validate(params))
        if method == CLIENT_METHODS["session_update"]:
            with contextlib.suppress(ValidationError):  # A kind that is newer than the library.
                self._read_update(schema.SessionNotification.model_validate(params).update)
        elif not is_notification:
            raise RequestError.method_not_found(method)
        return None

    def read_token_counts(self, meta: object) -> None:
        """Stable ACP has no field for tokens. Gemini CLI puts them in its answer's `_meta`."""
        match meta:
            case {"quota": {"token_count": {"input_tokens": int(read), "output_tokens": int(out)}}}:
                self.usage = self.usage._replace(input_tokens=read, output_tokens=out)

    def _read_update(self, update: object) -> None:
        match update:
            case schema.AgentMessageChunk(content=schema.TextContentBlock(text=text)):
                # Gemini CLI says `reset` when it begins a broken message again.
                is_reset = (update.field_meta or {}).get("reset")
                if is_reset or (self._is_message_over and text.strip()):
                    self._chunks, self._is_message_over = [], False
                self._chunks.append(text)
            case schema.ToolCallStart() | schema.ToolCallProgress():
                self._update_call(update)
            case schema.UsageUpdate(cost=schema.Cost(currency="USD", amount=amount)):
                self.usage = self.usage._replace(cost=amount)

    def _update_call(
        self, update: schema.ToolCallStart | schema.ToolCallProgress | schema.ToolCallUpdate
    ) -> schema.ToolCallUpdate:
        """Merge an update into its call. Each update holds only what has changed."""
        id = update.tool_call_id
        if id not in self.calls:
            self.calls[id], self._is_message_over = schema.ToolCallUpdate(tool_call_id=id), True
            self._request.progress(one_line(update.title or update.kind or "a tool", 100))
        changed = {name: getattr(update, name) for name in _TOOL_FIELDS if getattr(update, name)}
        self.calls[id] = self.calls[id].model_copy(update=changed)
        return self.calls[id]

    def _decide(self, asked: schema.RequestPermissionRequest) -> schema.RequestPermissionResponse:
        """Allow a call only once: an agent that is allowed it always would stop asking."""
        call = self._update_call(asked.tool_call)
        offered = {option.kind: option.option_id for option in asked.options}
        why = deny_reason(call, self._request)
        if not why and "allow_once" not in offered:
            why = "the agent offers no way to allow it only once"
        if why:
            message = f"refused {one_line(call.title or 'a tool', 60)}: {why}"
            self._request.progress(one_line(message, 240))
        chosen = offered.get("reject_once" if why else "allow_once")
        self.was_cut_short |= self.is_over_turn_limit or self.is_over_cost_limit
        return schema.RequestPermissionResponse(
            outcome=schema.DeniedOutcome(outcome="cancelled")
            if chosen is None or self.was_cut_short
            else schema.AllowedOutcome(outcome="selected", option_id=chosen)
        )


class _Transport:
    """The agent's process, as a transport for the library.

    The library's own transport drops what is not JSON, and that output explains a wrong command.
    """

    def __init__(self, child: asyncio.subprocess.Process, stderr: IO[bytes]) -> None:
        assert child.stdin
        assert child.stdout
        self.child = child
        self.stray_output = bytearray()
        """Output that is not a protocol message. A banner or a warning does no harm."""
        self.has_sent_message = False
        self._stdin, self._stdout, self._stderr = child.stdin, child.stdout, stderr
        self._received = 0

    @property
    def is_over_limit(self) -> bool:
        printed = self._received + os.fstat(self._stderr.fileno()).st_size
        return printed > process.MAX_OUTPUT_BYTES or len(self.stray_output) > _MAX_STRAY_BYTES

    @property
    def detail(self) -> str | None:
        start = max(0, os.fstat(self._stderr.fileno()).st_size - _TAIL_BYTES)
        errors = os.pread(self._stderr.fileno(), _TAIL_BYTES, start)
        return headless.error_detail(bytes(self.stray_output[-_TAIL_BYTES:]) + errors)

    async def send(self, message: dict[str, Any]) -> None:
        # If the agent has exited, `receive` reports that after its last output.
        with contextlib.suppress(ConnectionError):
            if not self._stdin.is_closing():
                self._stdin.write(json.dumps(message).encode() + b"\n")
                await self._stdin.drain()

    async def receive(self) -> dict[str, Any] | None:
        while not self.is_over_limit and (line := await self._read_line()):
            self._received += len(line)
            with contextlib.suppress(ValueError, RecursionError):
                if isinstance(message := json.loads(line), dict) and "jsonrpc" in message:
                    self.has_sent_message = True
                    # The library's reader would crash on an error that is not an object.
                    if not isinstance(error := message.get("error", {}), dict):
                        message["error"] = {"message": str(error)}
                    return message
            self.stray_output += line
        return None

    async def close(self) -> None:
        self._stdin.close()

    async def end(self) -> None:
        with contextlib.suppress(ProcessLookupError):
            self.child.terminate()
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(_ENDING_SECONDS):
                # asyncio reports the exit only when the pipe has been read to its end.
                while await self._stdout.read(2**16):
                    pass
                await self.child.wait()

    async def _read_line(self) -> bytes:
        try:
            return await self._stdout.readline()
        except ValueError:  # Longer than the limit.
            self._received = process.MAX_OUTPUT_BYTES + 1
            return b""


@contextlib.asynccontextmanager
async def _start(command: str, request: Request) -> AsyncIterator[_Transport]:
    """Start the agent. On exit, it is ended with all that it has started."""
    with tempfile.TemporaryFile() as stderr:
        child = await asyncio.create_subprocess_exec(
            *process.with_subreaper(["/bin/sh", "-c", command]),
            cwd=request.cwd,
            env=process.without_tokens(headless.environment(request)) | {hooks.UNDER_ACP: "1"},
            stdin=asyncio.subprocess.PIPE,
            stdout=asyncio.subprocess.PIPE,
            stderr=stderr,
            limit=process.MAX_LINE_BYTES,
            start_new_session=True,
        )
        transport = _Transport(child, stderr)
        try:
            yield transport
        finally:
            await transport.end()


def _select_options(
    opened: schema.NewSessionResponse, category: str
) -> list[schema.SessionConfigOptionSelect]:
    return [
        option
        for option in opened.config_options or ()
        if isinstance(option, schema.SessionConfigOptionSelect) and option.category == category
    ]


def _values(option: schema.SessionConfigOptionSelect) -> list[str]:
    groups = (
        each.options if isinstance(each, schema.SessionConfigSelectGroup) else [each]
        for each in option.options
    )
    return [choice.value for group in groups for choice in group]


def _read_command(call: ToolCallUpdate, cwd: str) -> ToolCall:
    """The protocol has no field for a command, so it is in the tool's own arguments."""
    given: Any = call.raw_input
    match given:
        case {"command": [str(shell), "-c" | "-lc", str(script)]} if Path(shell).name in _SHELLS:
            given = given | {"command": script}
        case {"command": list(words)}:
            given = given | {"command": shlex.join(map(str, words))}
    # Gemini CLI sends only a title, which is the command.
    return read_tool_call("shell", given or {"command": call.title}, cwd)


def _read_changes(call: ToolCallUpdate, cwd: str) -> list[Change]:
    changes = [
        Change(str(Path(cwd, part.path)), "edit", part.new_text, part.old_text or "")
        for part in call.content or ()
        if isinstance(part, FileEditToolCallContent)
    ]
    if call.kind in _EDIT_KINDS or _cline_tool(call) == "apply_patch":  # It has the kind "other".
        changes += read_tool_call("apply_patch", call.raw_input, cwd).changes
    if call.kind in _EDIT_KINDS or changes:
        changes += read_tool_call(call.kind or "edit", call.raw_input, cwd).changes
        known = {change.path for change in changes}
        changes += (Change(path, "edit") for path in _named_paths(call, cwd) if path not in known)
    return changes


def _cline_tool(call: ToolCallUpdate) -> str:
    """The protocol has no field for a tool's name. Cline begins the title with it."""
    return (call.title or "").partition(":")[0]


def _named_paths(call: ToolCallUpdate, cwd: str) -> list[str]:
    # A bare string or list names files only for a tool that reads them. For another it is a query.
    given = call.raw_input if call.kind == "read" or isinstance(call.raw_input, dict) else None
    located = (str(Path(cwd, location.path)) for location in call.locations or ())
    return [*located, *read_tool_call("read", given, cwd).reads]


def _command_deny_reason(tool: ToolCall, request: Request) -> str | None:
    if not (scripts := {script.strip() for script in tool.scripts} - {""}):
        return "it names no command"
    if why := policy.tool_deny_reason(tool, str(request.cwd)):
        return why
    if request.access == "write" or scripts <= set(map(str.strip, request.commands)):
        return None
    return f"{_READ_ONLY}, and run the project's own commands"


def _edit_deny_reason(change: Change, request: Request) -> str | None:
    if (inside := _relative_path(change.path, request.cwd)) is None:
        return f"{change.path} is outside the work tree"
    if ".git" in inside.lower().split("/"):
        return f"{inside} is inside the git directory"
    return request.edit_deny_reason(inside) or policy.change_deny_reason(change)


def _relative_path(path: str, cwd: Path) -> str | None:
    """The path from `cwd` of the file that would really be touched, past any symlink."""
    if "\0" in path:
        return None
    real, root = Path(os.path.realpath(cwd / path)), cwd.resolve()
    return real.relative_to(root).as_posix() if real.is_relative_to(root) else None
