"""The parts that `wfm connect` adds to an agent's project settings, and how to remove each."""

import contextlib
import hashlib
import json
import re
import tomllib
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import tomlkit

from wfm.agents.base import Agent
from wfm.agents.hooks import Subscription
from wfm.agents.json_edit import JsonText, Keys, newline_of
from wfm.errors import InputError
from wfm.readers import blank_json_comments, check_toml_depth
from wfm.user_dirs import data_directory

Role = Literal["hooks", "MCP server", "skill", "command", "instructions"]
INSTRUCTIONS = "AGENTS.md"
MCP_TOOL_SECONDS = 1800
"""How long a call of wfm's MCP server may take. `submit` runs the project's tests."""

# Commands do nothing for a teammate who lacks wfm. They have no `$`, which some agents expand
# themselves, and nothing that fish or zsh reads differently.
_IF_INSTALLED = "command -v wfm >/dev/null &&"
_WFM_COMMAND = r"(?:command -v wfm [^;]*?&& )?(?:exec )?wfm {}(?: \|\| (?:cat >[^|]*|true|exit 0))*"
SERVER: dict[str, Any] = {"command": "sh", "args": ["-c", f"{_IF_INSTALLED} exec wfm mcp || true"]}

_UNREADABLE = "too deeply nested, or with too long a number"
_JSON_SERVER_KEYS = ("mcpServers", "wfm")

_TOML_SERVERS, _APPROVAL_MODE = "mcp_servers", "approval_mode"
# From the table's header to the last value of its last subtable, without the comments after it.
_TOML_TABLE = re.compile(
    r"(?:^[ \t]*\[mcp_servers\.wfm(?:\.[^\]]+)?\][^\n]*\n"
    r"(?:(?:[ \t]*(?:#.*)?\r?\n)*[ \t]*[^\s\[#].*\n?)*"
    r"(?:(?:[ \t]*\r?\n)*(?=[ \t]*\[mcp_servers\.wfm\.))?)+",
    re.MULTILINE,
)

# These marks are in users' repositories, so their wording must stay recognisable.
_STAMP = re.compile(r"^(?:#|//|<!--) Written by `wfm connect` \((\w+)\).*\n?", re.MULTILINE)
_COMMENTS = {"md": "\n<!-- {} -->\n", "js": "// {}\n"}
_BLOCK = re.compile(
    r"^<!-- wfm:connect for ([^\n(]*) \((\w+)\)[^\n]*\n"
    r"((?:(?!<!-- wfm:connect )[^\n]*\n)*)<!-- wfm:connect end -->[ \r]*\n?",
    re.MULTILINE,
)


class UserOwnedError(Exception):
    """The user has something of their own where a part belongs."""


@dataclass(frozen=True)
class Part(ABC):
    """One thing that wfm puts in one file. It only turns text into text, and does no I/O.

    The text is `None` where there is no file. Text that cannot be parsed raises `InputError`.
    """

    path: str
    role: Role = field(kw_only=True)

    @abstractmethod
    def add_to(self, text: str | None) -> str: ...

    @abstractmethod
    def remove_from(self, text: str | None) -> str | None: ...

    def is_in(self, text: str | None) -> bool:
        """Whether the text has this part, in this version or an older one."""
        return self.remove_from(text) != text

    def obstacle(self, text: str | None) -> str | None:
        """Describe a setting of the user's that keeps the part from working."""
        return None

    def _error(self, line: int, problem: str) -> InputError:
        hint = "nothing was changed: repair it, and run this again"
        return InputError(f"{self.path}:{line}: {problem}", hint)


@dataclass(frozen=True)
class Setup:
    """Everything needed to connect one agent."""

    command: str | None
    """What the user types to call wfm's workflow command."""
    parts: Sequence[Part]
    by_hand: list[str]
    """The steps that are left for the user."""
    other_layout: Sequence[Part] = ()
    """The parts in the agent's other layout. Connecting removes them."""


@dataclass(frozen=True, kw_only=True)
class _JsonPart(Part):
    allows_comments: bool = False

    def _parse(self, text: str | None) -> JsonText:
        text = text or ""
        plain = blank_json_comments(text)
        if plain != text and not self.allows_comments:
            at = next(
                n for n, (one, other) in enumerate(zip(plain, text, strict=True)) if one != other
            )
            raise self._error(text.count("\n", 0, at) + 1, "the agent reads no comments here")
        if not plain.strip():
            text += f"{newline_of(text) if text.strip() else ''}{{}}{newline_of(text)}"
        try:
            document = JsonText(text)
        except json.JSONDecodeError as error:
            raise self._error(error.lineno, f"not valid JSON: {error.msg}") from None
        except (RecursionError, ValueError):
            raise self._error(1, _UNREADABLE) from None
        if not isinstance(document.get(), dict):
            raise self._error(document.line(), "expected an object")
        return document

    def _expect(self, document: JsonText, keys: Keys, kind: type[Any]) -> None:
        if not isinstance(document.get(*keys), kind | None):
            name = "a list" if kind is list else "an object"
            raise self._error(document.line(*keys), f'"{keys[-1]}" must be {name}')

    def _text_unless_empty(self, document: JsonText, *empty: dict[str, Any]) -> str | None:
        is_empty = (
            document.get() in ({}, *empty) and blank_json_comments(document.text) == document.text
        )
        return None if is_empty else document.text


@dataclass(frozen=True, kw_only=True)
class JsonHooks(_JsonPart):
    """wfm's hooks, among the user's own in a JSON file."""

    role: Role = "hooks"
    entries: dict[str, list[dict[str, Any]]]
    """By event. An entry is a handler, or a group with its handlers under `hooks`."""
    required: dict[str, Any] = field(default_factory=dict)
    """The top-level keys without which the agent ignores the file."""
    off_switch: tuple[Keys, bool] | None = None
    """The setting, with its value, that turns all hooks off."""

    def add_to(self, text: str | None) -> str:
        document = self._parse(text)
        self._expect(document, ("hooks",), dict)
        for key, value in self.required.items():
            if document.get(key) is None:
                document.put((key,), value)
        for event in self.entries:
            self._expect(document, ("hooks", event), list)
        for event in {**(document.get("hooks") or {}), **self.entries}:
            _set_entries(document, ("hooks", event), self.entries.get(event, []))
        return document.text

    def remove_from(self, text: str | None) -> str | None:
        document = self._parse(text)
        original = document.text
        if isinstance(events := document.get("hooks"), dict):
            for event in reversed(events):
                _set_entries(document, ("hooks", event), [])
        return (
            text if document.text == original else self._text_unless_empty(document, self.required)
        )

    def obstacle(self, text: str | None) -> str | None:
        if not self.off_switch:
            return None
        (keys, off), document = self.off_switch, self._parse(text)
        if document.get(*keys) is not off:
            return None
        return f"{self.path}:{document.line(*keys)}: {'.'.join(map(str, keys))} turns all hooks off"


@dataclass(frozen=True, kw_only=True)
class JsonServer(_JsonPart):
    """wfm's MCP server in a JSON file."""

    role: Role = "MCP server"
    defaults: dict[str, Any] = field(default_factory=dict)
    """Settings for a new entry. Afterwards they are the user's to change."""

    def add_to(self, text: str | None) -> str:
        document = self._parse(text)
        self._expect(document, _JSON_SERVER_KEYS[:1], dict)
        if (entry := document.get(*_JSON_SERVER_KEYS)) is None:
            document.put(_JSON_SERVER_KEYS, SERVER | self.defaults)
        elif not _is_wfm_server(entry):
            raise UserOwnedError(
                f'{self.path} has a server "wfm" of your own, which stays as it is'
            )
        for key, value in SERVER.items():
            document.put((*_JSON_SERVER_KEYS, key), value)
        return document.text

    def remove_from(self, text: str | None) -> str | None:
        document = self._parse(text)
        if not _is_wfm_server(document.get(*_JSON_SERVER_KEYS)):
            return text
        document.remove(_JSON_SERVER_KEYS)
        document.prune(_JSON_SERVER_KEYS[:1])
        return self._text_unless_empty(document)


@dataclass(frozen=True, kw_only=True)
class TomlServer(Part):
    """wfm's MCP server in a TOML file of Codex's format."""

    role: Role = "MCP server"
    defaults: dict[str, Any]
    """Settings for a new entry. Afterwards they are the user's to change."""
    prompting_tools: tuple[str, ...] = ()
    """The tools that must ask, unless the user has set a mode for that very tool."""

    def add_to(self, text: str | None) -> str:
        text = text or ""
        if (entry := self._servers(text).get("wfm")) is None:
            return self._with_entry(text)
        if not _is_wfm_server(entry):
            raise UserOwnedError(
                f'{self.path} has a server "wfm" of your own, which stays as it is'
            )
        if entry | SERVER != entry:
            document: Any = tomlkit.parse(text)
            document[_TOML_SERVERS]["wfm"].update(SERVER)
            text = tomlkit.dumps(document)
        return _with_subtables(text, modes) if (modes := self._missing_modes(entry)) else text

    def remove_from(self, text: str | None) -> str | None:
        if not text or not _is_wfm_server(self._servers(text).get("wfm")):
            return text
        if table := _TOML_TABLE.search(text):  # tomlkit would take the next table's comments too.
            rest = _without_paragraph(text[: table.start()], text[table.end() :])
            with contextlib.suppress(tomllib.TOMLDecodeError):
                if "wfm" not in tomllib.loads(rest or "").get(_TOML_SERVERS, {}):
                    return rest
        document: Any = tomlkit.parse(text)
        del document[_TOML_SERVERS]["wfm"]
        return tomlkit.dumps(document) or None

    def _with_entry(self, text: str) -> str:
        entry = SERVER | self.defaults | self._missing_modes(self.defaults)
        appended = _with_paragraph(text, tomlkit.dumps({_TOML_SERVERS: {"wfm": entry}}))
        with contextlib.suppress(tomllib.TOMLDecodeError):
            tomllib.loads(appended)
            return appended
        # The servers are in an inline table, which a later header cannot add to.
        document: Any = tomlkit.parse(text)
        inline = tomlkit.inline_table()
        inline.update(entry)
        document[_TOML_SERVERS]["wfm"] = inline
        return tomlkit.dumps(document)

    def _missing_modes(self, entry: dict[str, Any]) -> dict[str, Any]:
        tools = entry.get("tools", {})
        if entry.get("default_tools_approval_mode") != "approve" or not isinstance(tools, dict):
            return {}
        unset = [
            name for name in self.prompting_tools if _APPROVAL_MODE not in str(tools.get(name))
        ]
        return {"tools": {name: {_APPROVAL_MODE: "prompt"} for name in unset}} if unset else {}

    def _servers(self, text: str) -> dict[str, Any]:
        check_toml_depth(text, self.path)
        try:
            servers = tomllib.loads(text).get(_TOML_SERVERS, {})
        except tomllib.TOMLDecodeError as error:
            problem, _, place = str(error).partition(" (at ")
            line = int(found[0]) if (found := re.search(r"\d+", place)) else len(text.splitlines())
            raise self._error(line, f"not valid TOML: {problem}") from None
        except (RecursionError, ValueError):
            raise self._error(1, _UNREADABLE) from None
        if not isinstance(servers, dict):
            line = text.partition(_TOML_SERVERS)[0].count("\n") + 1
            raise self._error(line, f"{_TOML_SERVERS} must be a table")
        return servers


@dataclass(frozen=True, kw_only=True)
class GeneratedFile(Part):
    """A whole file of wfm's. Its checksum shows whether someone has edited it."""

    content: str
    advice: str = "to get wfm's, move it away and connect again"

    def add_to(self, text: str | None) -> str:
        if text is not None and not self.is_in(text):
            whose = "has your edits" if self.is_edited(text) else "is your own"
            raise UserOwnedError(f"{self.path} {whose}, and stays as it is; {self.advice}")
        checksum = _checksum(self.content)
        if (
            text
            and checksum == _checksum(_STAMP.sub("", text))
            and not self._is_script_with_crlf(text)
        ):
            return text
        stamp = f"Written by `wfm connect` ({checksum}), which leaves it alone once it is edited."
        return self.content + _COMMENTS.get(self.path.rpartition(".")[2], "# {}\n").format(stamp)

    def remove_from(self, text: str | None) -> str | None:
        return None if text and _STAMP.search(text) and not self.is_edited(text) else text

    def is_edited(self, text: str | None) -> bool:
        stamp = _STAMP.search(text or "")
        return bool(text and stamp and stamp[1] != _checksum(_STAMP.sub("", text)))

    def _is_script_with_crlf(self, text: str) -> bool:
        return text.startswith("#!") and "\r" in text


@dataclass(frozen=True, kw_only=True)
class InstructionsBlock(Part):
    """wfm's block in AGENTS.md. It lists the agents that share it, and is removed with the last."""

    role: Role = "instructions"
    agent: str
    content: str

    def is_in(self, text: str | None) -> bool:
        return self.agent in agents_in_block(text)

    def add_to(self, text: str | None) -> str:
        if text and "\0" in text:
            raise self._error(1, "not UTF-8 text")
        agents = list(dict.fromkeys([*agents_in_block(text), self.agent]))
        if not text or not (found := _BLOCK.search(text)):
            return _with_paragraph(text, self._block(agents))
        if agents == agents_in_block(text) and found[2] == _checksum(self.content):
            return text
        return self._replace_block(text, found, agents)

    def remove_from(self, text: str | None) -> str | None:
        if not (text and self.is_in(text) and (found := _BLOCK.search(text))):
            return text
        if others := [agent for agent in agents_in_block(text) if agent != self.agent]:
            return self._replace_block(text, found, others)
        return _without_paragraph(
            text[: found.start()], self._user_lines(found) + text[found.end() :]
        )

    def _replace_block(self, text: str, found: re.Match[str], agents: list[str]) -> str:
        block = self._block(agents).replace("\n", newline_of(text))
        return text[: found.start()] + block + self._user_lines(found) + text[found.end() :]

    def _block(self, agents: list[str]) -> str:
        mark = f"for {', '.join(agents)} ({_checksum(self.content)}); write outside these marks"
        return f"<!-- wfm:connect {mark} -->\n\n{self.content}\n<!-- wfm:connect end -->\n"

    def _user_lines(self, found: re.Match[str]) -> str:
        """The lines that someone wrote inside the block, which move below it."""
        if found[2] == _checksum(found[3]):
            return ""
        ours = {"", *(line.strip() for line in self.content.splitlines())}
        return "".join(line for line in found[3].splitlines(True) if line.strip() not in ours)


def generic_setup(agent: str) -> Setup:
    """The setup for an agent that wfm does not know: instructions and the skill, but no hooks."""
    by_hand = [
        f"Check that the agent reads {INSTRUCTIONS}. Without hooks, nothing enforces that text.",
        "If it speaks MCP, add a stdio server with the command `wfm mcp`.",
    ]
    return Setup(None, [instructions_block(agent), skill_file()], by_hand)


def instructions_block(agent: str) -> Part:
    return InstructionsBlock(INSTRUCTIONS, agent=agent, content=template("block.md"))


def hook_command(agent: str) -> str:
    """The hook's command. It always exits 0, as 2 would block; `cat` prevents a broken pipe."""
    return f"{_IF_INSTALLED} wfm hook {agent} || cat >/dev/null 2>&1 || true"


def hook_groups(agent: Agent, units_per_second: int = 1) -> dict[str, list[dict[str, Any]]]:
    """The `hooks` object in Claude Code's format, which Codex and Gemini CLI share."""
    groups: dict[str, list[dict[str, Any]]] = {}
    for each in agent.subscriptions:
        command, timeout = hook_command(agent.name), each.timeout * units_per_second
        handlers = [{"type": "command", "command": command, "timeout": timeout}]
        groups.setdefault(each.event, []).append(matcher_field(each) | {"hooks": handlers})
    return groups


def matcher_field(subscription: Subscription) -> dict[str, Any]:
    return {"matcher": subscription.matcher} if subscription.matcher else {}


def skill_file(path: str = ".agents/skills/wfm/SKILL.md") -> Part:
    return GeneratedFile(path, role="skill", content=template("skill.md"))


def command_file(path: str, template_name: str) -> Part:
    return GeneratedFile(path, role="command", content=template(template_name))


def template(name: str) -> str:
    """A file of `hooks/agents/`, with the files that it includes."""
    text = (data_directory("hooks") / "agents" / name).read_text(encoding="utf-8")
    return re.sub(r"@(GUIDE|COMMAND)@\n", lambda found: template(f"{found[1].lower()}.md"), text)


def agents_in_block(text: str | None) -> list[str]:
    found = _BLOCK.search(text or "")
    return found[1].split(", ") if found else []


def without_instructions_block(text: str) -> str:
    return _BLOCK.sub("", text)


def _is_wfm_hook(handler: object) -> bool:
    """A command that does anything besides calling wfm is the user's."""
    command = handler.get("command", handler.get("bash")) if isinstance(handler, dict) else None
    return isinstance(command, str) and bool(
        re.fullmatch(_WFM_COMMAND.format(r"hook [\w -]+?"), command)
    )


def _is_wfm_server(entry: object) -> bool:
    if not isinstance(entry, Mapping) or not isinstance(entry.get("args"), list):
        return False
    line = " ".join(map(str, [entry.get("command"), *entry["args"]]))
    return bool(re.fullmatch(_WFM_COMMAND.format("mcp"), line.removeprefix("sh -c ")))


def _set_entries(document: JsonText, keys: Keys, wanted: list[dict[str, Any]]) -> None:
    """Update wfm's entries in place, as Codex ties its trust in a hook to its position."""
    entries, missing = document.get(*keys), list(wanted)
    surplus: list[Keys] = []
    for index, entry in enumerate(entries if isinstance(entries, list) else []):
        group = entry.get("hooks") if isinstance(entry, dict) else None
        ours = [_is_wfm_hook(one) for one in (group if isinstance(group, list) else [entry])]
        if not (ours and all(ours)):
            surplus += [(*keys, index, "hooks", n) for n, is_ours in enumerate(ours) if is_ours]
        elif missing:
            document.put((*keys, index), missing.pop(0))
        else:
            surplus.append((*keys, index))
    for entry in missing:
        document.append(keys, entry)
    for place in reversed(surplus):
        document.remove(place)
    if surplus:
        document.prune(keys)


def _with_subtables(text: str, more: dict[str, Any]) -> str:
    if table := _TOML_TABLE.search(text):  # tomlkit would put it below the next table's comments.
        added = tomlkit.dumps({_TOML_SERVERS: {"wfm": more}})
        longer = _with_paragraph(text[: table.end()], added) + text[table.end() :]
        with contextlib.suppress(tomllib.TOMLDecodeError):
            tomllib.loads(longer)
            return longer
    document: Any = tomlkit.parse(text)
    _merge(document[_TOML_SERVERS]["wfm"], more)
    return tomlkit.dumps(document)


def _merge(table: Any, more: dict[str, Any]) -> None:
    for key, value in more.items():
        if isinstance(value, dict) and isinstance(table.get(key), dict):
            _merge(table[key], value)
        else:
            table[key] = value


def _checksum(text: str) -> str:
    """The checksum ignores white space, so that formatting or new line endings are not an edit."""
    return hashlib.sha256("".join(text.split()).encode(errors="surrogateescape")).hexdigest()[:8]


def _with_paragraph(text: str | None, paragraph: str) -> str:
    """Append a paragraph after a blank line."""
    newline = newline_of(text)
    gap = "" if not text else newline if text.endswith("\n") else 2 * newline
    return (text or "") + gap + paragraph.replace("\n", newline)


def _without_paragraph(before: str, after: str) -> str | None:
    """Join the text around a removed paragraph, without the blank line that set it apart."""
    newline = newline_of(before + after)
    if before.endswith(2 * newline) and (not after or after.startswith(newline)):
        before = before.removesuffix(newline)
    return (before + after if before else after.removeprefix(newline)) or None
