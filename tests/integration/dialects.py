"""The streaming APIs of the scripted model, and each agent's names for its tools."""

import json
import re
import uuid
from dataclasses import dataclass, field
from http import HTTPStatus
from pathlib import Path


@dataclass
class Shell:
    command: str


@dataclass
class Write:
    """Create or replace a file with the agent's own edit tool. `path` is from its directory."""

    path: str
    content: str


@dataclass
class Mcp:
    tool: str
    arguments: dict = field(default_factory=dict)
    server: str = "wfm"


@dataclass
class Call:
    """Any tool, by the name that this agent has for it."""

    name: str
    arguments: dict


@dataclass
class Tokens:
    input: int = 1000
    """With those that are cached."""
    cached: int = 400
    output: int = 50


@dataclass
class Conversation:
    agent: str
    model: str
    body: dict = field(repr=False)
    """The request as it came."""
    tools: list = field(repr=False)
    """The names of those on offer."""
    prompt: str = field(repr=False)
    """Every message in the user's role, without the results of tools."""
    results: list
    """The text that each tool call has given."""
    step: int
    """How many moves the model has made in this context."""

    @property
    def text(self):
        """Every string of the request, the system prompt included."""
        return _text(self.body)

    @property
    def cwd(self):
        """Where the agent has told the model that it works."""
        told = r"(?:[Ww]orking directory: |<cwd>|Workspace Directories:\*\*\s+- )(/[^\n<]+)"
        return Path(re.search(told, self.text)[1])


def _text(value):
    if isinstance(value, dict):
        value = [part for key, part in value.items() if key not in ("type", "cache_control")]
    if isinstance(value, list):
        return "\n".join(filter(None, map(_text, value)))
    return value if isinstance(value, str) else ""


def _id(prefix):
    return f"{prefix}_{uuid.uuid4().hex[:20]}"


class Anthropic:
    aside = "Nothing."

    def read(self, path, body):
        blocks = [
            block
            for message in body["messages"]
            if message["role"] == "user"
            for block in (
                [{"type": "text", "text": message["content"]}]
                if isinstance(message["content"], str)
                else message["content"]
            )
        ]
        results = [
            _text(block.get("content"))
            for block in blocks
            if block["type"] == "tool_result" and not block["tool_use_id"].startswith("toolu_look")
        ]
        prompt = _text([block for block in blocks if block["type"] == "text"])
        tools = [tool["name"] for tool in body.get("tools", [])]
        step = sum(message["role"] == "assistant" for message in body["messages"])
        return Conversation("claude", body["model"], body, tools, prompt, results, step)

    def calls(self, chat, move):
        match move:
            case Shell(command):
                yield "toolu", "Bash", {"command": command}
            case Write(path, content):
                file = chat.cwd / path
                if file.exists():  # Claude Code replaces only a file that it has read.
                    yield "toolu_look", "Read", {"file_path": str(file)}
                yield "toolu", "Write", {"file_path": str(file), "content": content}
            case Mcp(tool, arguments, server):
                yield "toolu", f"mcp__{server}__{tool}", arguments
            case Call(name, arguments):
                yield "toolu", name, arguments

    def events(self, chat, move, tokens):
        if isinstance(move, str):
            blocks = [({"type": "text", "text": ""}, {"type": "text_delta", "text": move})]
        else:
            blocks = [
                (
                    {"type": "tool_use", "id": _id(prefix), "name": name, "input": {}},
                    {"type": "input_json_delta", "partial_json": json.dumps(arguments)},
                )
                for prefix, name, arguments in self.calls(chat, move)
            ]
        usage = {
            "input_tokens": tokens.input - tokens.cached,
            "cache_read_input_tokens": tokens.cached,
            "output_tokens": 1,
        }
        message = {"id": _id("msg"), "type": "message", "role": "assistant", "model": chat.model}
        events = [{"type": "message_start", "message": message | {"content": [], "usage": usage}}]
        for index, (start, delta) in enumerate(blocks):
            events += [
                {"type": "content_block_start", "index": index, "content_block": start},
                {"type": "content_block_delta", "index": index, "delta": delta},
                {"type": "content_block_stop", "index": index},
            ]
        end = {"stop_reason": "end_turn" if isinstance(move, str) else "tool_use"}
        return [
            *events,
            {"type": "message_delta", "delta": end, "usage": {"output_tokens": tokens.output}},
            {"type": "message_stop"},
        ]

    def error(self, status, message):
        kinds = {400: "invalid_request_error", 401: "authentication_error", 429: "rate_limit_error"}
        error = {"type": kinds.get(status, "api_error"), "message": message or _phrase(status)}
        return {"type": "error", "error": error}


class OpenAI:
    aside = "Nothing."

    def read(self, path, body):
        items = body["input"]
        prompt = _text([item["content"] for item in items if item.get("role") == "user"])
        results = [_text(item["output"]) for item in items if "output" in item]
        tools = [tool.get("name", tool["type"]) for tool in body.get("tools", [])]
        step = len(results) + sum(item.get("role") == "assistant" for item in items)
        return Conversation("codex", body["model"], body, tools, prompt, results, step)

    def item(self, move):
        call = {"type": "function_call", "call_id": _id("call")}
        match move:
            case Shell(command):
                arguments = {"cmd": command, "login": False, "yield_time_ms": 30_000}
                return self.item(Call("exec_command", arguments))
            case Write(path, content):
                lines = "".join(f"+{line}\n" for line in content.splitlines())
                patch = f"*** Begin Patch\n*** Add File: {path}\n{lines}*** End Patch\n"
                return call | {"type": "custom_tool_call", "name": "apply_patch", "input": patch}
            case Mcp(tool, arguments, server):
                return self.item(Call(tool, arguments)) | {"namespace": f"mcp__{server}"}
            case Call(name, arguments):
                return call | {"name": name, "arguments": json.dumps(arguments)}
        content = [{"type": "output_text", "text": move}]
        return {"type": "message", "id": _id("msg"), "role": "assistant", "content": content}

    def events(self, chat, move, tokens):
        usage = {
            "input_tokens": tokens.input,
            "input_tokens_details": {"cached_tokens": tokens.cached},
            "output_tokens": tokens.output,
            "total_tokens": tokens.input + tokens.output,
        }
        response = {"id": _id("resp")}
        return [
            {"type": "response.created", "response": response},
            {"type": "response.output_item.done", "item": self.item(move)},
            {"type": "response.completed", "response": response | {"usage": usage}},
        ]

    def error(self, status, message):
        return {"error": {"type": "error", "message": message or _phrase(status)}}


class ChatCompletions(OpenAI):
    """OpenAI's older API, with the tools of Cline, Copilot CLI or OpenCode."""

    def read(self, path, body):
        def said_by(role):
            return [_text(one.get("content")) for one in body["messages"] if one["role"] == role]

        tools = [tool["function"]["name"] for tool in body.get("tools", [])]
        prompt, results, step = _text(said_by("user")), said_by("tool"), len(said_by("assistant"))
        agent = "copilot" if "view" in tools else "opencode" if "glob" in tools else "cline"
        return Conversation(agent, body["model"], body, tools, prompt, results, step)

    def as_call(self, chat, move):
        match chat.agent, move:
            case "cline", Shell(command):
                return Call("run_commands", {"commands": [command]})
            case _, Shell(command):
                return Call("bash", {"command": command, "description": "Run it"})
            case "cline", Write(path, content):
                return Call("editor", {"path": path, "new_text": content})
            case "copilot", Write(path, content):
                return Call("create", {"path": str(chat.cwd / path), "file_text": content})
            case "opencode", Write(path, content):
                return Call("write", {"filePath": path, "content": content})
            case agent, Mcp(tool, arguments, server):
                between = {"cline": "__", "copilot": "-", "opencode": "_"}[agent]
                return Call(f"{server}{between}{tool}", arguments)
        return move

    def delta(self, chat, move):
        match self.as_call(chat, move):
            case Call(name, arguments):
                function = {"name": name, "arguments": json.dumps(arguments)}
                call = {"index": 0, "id": _id("call"), "type": "function", "function": function}
                return {"tool_calls": [call]}
        if "submit_and_exit" in chat.tools:  # Where Cline offers it, nothing else ends a turn.
            return self.delta(chat, Call("submit_and_exit", {"summary": move, "verified": True}))
        return {"content": move}

    def events(self, chat, move, tokens):
        delta = self.delta(chat, move)
        reason = "stop" if "content" in delta else "tool_calls"
        choice = {"index": 0, "delta": {"role": "assistant", **delta}, "finish_reason": reason}
        usage = {"prompt_tokens": tokens.input, "completion_tokens": tokens.output}
        return [{"id": _id("chat"), "model": chat.model, "choices": [choice], "usage": usage}]


class Google:
    # What the router wants to hear, when no model is named.
    aside = json.dumps({"complexity_reasoning": "", "complexity_score": 1})

    def read(self, path, body):
        parts = [p for turn in body["contents"] if turn["role"] == "user" for p in turn["parts"]]
        prompt = _text([part.get("text") for part in parts])
        results = [
            _text(p["functionResponse"]["response"]) for p in parts if "functionResponse" in p
        ]
        groups = body.get("tools", [])
        tools = [tool["name"] for group in groups for tool in group.get("functionDeclarations", [])]
        step = sum(turn["role"] == "model" for turn in body["contents"])
        model = re.search("models/(.*):", path)[1]
        return Conversation("gemini", model, body, tools, prompt, results, step)

    def part(self, move):
        match move:
            case Shell(command):
                return self.part(Call("run_shell_command", {"command": command}))
            case Write(path, content):
                return self.part(Call("write_file", {"file_path": path, "content": content}))
            case Mcp(tool, arguments, server):
                return self.part(Call(f"mcp_{server}_{tool}", arguments))
            case Call(name, arguments):
                return {"functionCall": {"name": name, "args": arguments}}
        return {"text": move}

    def events(self, chat, move, tokens):
        usage = {
            "promptTokenCount": tokens.input,
            "cachedContentTokenCount": tokens.cached,
            "candidatesTokenCount": tokens.output,
            "totalTokenCount": tokens.input + tokens.output,
        }
        content = {"role": "model", "parts": [self.part(move)]}
        candidate = {"content": content, "finishReason": "STOP"}
        return [{"candidates": [candidate], "usageMetadata": usage}]

    def error(self, status, message):
        kinds = {400: "INVALID_ARGUMENT", 401: "UNAUTHENTICATED", 429: "RESOURCE_EXHAUSTED"}
        kind = kinds.get(status, "INTERNAL")
        return {"error": {"code": status, "message": message or _phrase(status), "status": kind}}


def _phrase(status):
    return HTTPStatus(status).phrase


def at(path):
    """The API that a request's path belongs to."""
    endings = {"/messages": Anthropic, "/responses": OpenAI, "enerateContent": Google}
    endings["/chat/completions"] = ChatCompletions
    path = path.partition("?")[0]
    return next((api() for ending, api in endings.items() if path.endswith(ending)), None)
