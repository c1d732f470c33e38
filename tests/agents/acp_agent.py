"""A small ACP agent, built on the library. Its prompt is a JSON list of what to do."""

import asyncio
import json
import os
import subprocess
import sys
from pathlib import Path

import acp
from acp import schema

OPTIONS = ["allow_always", "allow_once", "reject_always", "reject_once"]


class Agent:
    def __init__(self, flags):
        self.flags, self.state = flags, {"mode": "yolo", "model": "usual", "outcomes": []}
        self.cancelled, self.calls = asyncio.Event(), 0

    def on_connect(self, client):
        self.client = client

    async def initialize(self, protocol_version, **_):
        return schema.InitializeResponse(protocol_version=1)

    async def new_session(self, cwd, **_):
        if "logged-out" in self.flags:
            raise acp.RequestError.auth_required()
        self.state |= {"cwd": cwd, "phase": os.environ.get("WFM_PHASE")}
        models = [{"value": name, "name": name} for name in ("usual", "large")]
        choice = {"id": "m", "name": "Model", "category": "model", "type": "select"}
        modes = [{"id": name, "name": name} for name in ("default", "yolo")]
        options = [choice | {"currentValue": "usual", "options": models}]
        if "options" in self.flags:
            values = [{"value": name, "name": name} for name in ("read-only", "agent", "yolo")]
            grouped = [{"group": "all", "name": "All", "options": values}]
            mode = {"id": "mode", "category": "mode", "currentValue": "yolo", "options": grouped}
            options += [options[0] | {"id": "model"}, choice | mode]
        return schema.NewSessionResponse.model_validate(
            {
                "sessionId": "s",
                "modes": {"currentModeId": "yolo", "availableModes": modes},
                "configOptions": options,
            }
        )

    async def set_session_mode(self, mode_id, **_):
        self.state["mode"] = mode_id
        await self.say("The mode has changed.")

    async def set_config_option(self, config_id, value, **_):
        if config_id != "mode" and value != "large":
            raise acp.RequestError.invalid_params()
        is_provider = config_id == "m" and "options" in self.flags
        self.state["provider" if is_provider else {"m": "model"}.get(config_id, config_id)] = value
        return schema.SetSessionConfigOptionResponse(config_options=[])

    async def cancel(self, **_):
        self.cancelled.set()

    async def prompt(self, prompt, **_):
        self.ending = {"stopReason": "end_turn"}
        for name, *arguments in json.loads(prompt[0].text):
            await getattr(self, name)(*arguments)
        return schema.PromptResponse.model_validate(self.ending)

    async def say(self, text):
        chunk = {"sessionUpdate": "agent_message_chunk", "content": {"type": "text", "text": text}}
        await self.client.session_update("s", schema.AgentMessageChunk.model_validate(chunk))

    async def tell(self):
        await self.say(json.dumps(self.state))

    async def use(self, call, kinds=OPTIONS):
        """The request for permission has only the id, as the protocol allows."""
        self.calls += 1
        id = str(self.calls)
        start = {"sessionUpdate": "tool_call", "toolCallId": id, **call}
        await self.client.session_update("s", schema.ToolCallStart.model_validate(start))
        answer = await self.client.request_permission(
            session_id="s",
            tool_call=schema.ToolCallUpdate(tool_call_id=id),
            options=[schema.PermissionOption(option_id=k, name=k, kind=k) for k in kinds],
        )
        self.state["outcomes"].append(getattr(answer.outcome, "option_id", "cancelled"))

    async def spend(self, amount):
        cost = schema.Cost(amount=amount, currency="USD")
        update = schema.UsageUpdate(session_update="usage_update", used=1, size=9, cost=cost)
        await self.client.session_update("s", update)

    async def end(self, ending):
        self.ending |= ending

    async def write(self, descriptor, text):
        os.write(descriptor, text.encode())

    async def die(self):
        os._exit(3)

    async def spawn(self):
        child = subprocess.Popen(["sleep", "300"], start_new_session=True)
        Path("pids").write_text(f"{os.getpid()} {child.pid}")

    async def wait(self):
        await self.cancelled.wait()

    async def hang(self):
        await asyncio.Event().wait()


if __name__ == "__main__":
    asyncio.run(acp.run_agent(Agent(sys.argv[1:])))
