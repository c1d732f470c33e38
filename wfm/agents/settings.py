"""wfm's hooks and its MCP server, among the user's own in a JSON file."""

import contextlib
import hashlib
import json
import re
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import tomlkit

from wfm.agents.json_edit import JsonText, Keys
from wfm.agents.settings_part import Part, TakenError, newline_of, with_paragraph, without_paragraph
from wfm.readers import blank_json_comments

# MERGED events.connecting.launch: The shell commands that start wfm, and do nothing for a teammate
# who lacks it.


# No `$`, which some agents expand themselves, and nothing that fish or zsh reads differently.
_IF_INSTALLED = "command -v wfm >/dev/null &&"
_OURS = r"(?:command -v wfm [^;]*?&& )?(?:exec )?wfm {}(?: \|\| (?:cat >[^|]*|true|exit 0))*"

SERVER: dict[str, Any] = {"command": "sh", "args": ["-c", f"{_IF_INSTALLED} exec wfm mcp || true"]}


def hook_command(agent: str) -> str:
    """It always exits 0, as 2 would block the agent. `cat` spares the agent a broken pipe."""
    return f"{_IF_INSTALLED} wfm hook {agent} || cat >/dev/null 2>&1 || true"


def is_hook(handler: object) -> bool:
    """A command that does anything besides calling wfm is the user's."""
    command = handler.get("command") if isinstance(handler, dict) else None
    return isinstance(command, str) and bool(re.fullmatch(_OURS.format(r"hook [\w -]+?"), command))


def is_server(entry: object) -> bool:
    if not isinstance(entry, Mapping) or not isinstance(entry.get("args"), list):
        return False
    line = " ".join(map(str, [entry.get("command"), *entry["args"]]))
    return bool(re.fullmatch(_OURS.format("mcp"), line.removeprefix("sh -c ")))


_SERVER = ("mcpServers", "wfm")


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
            raise self.refusal(text.count("\n", 0, at) + 1, "the agent reads no comments here")
        if not plain.strip():
            text += f"{newline_of(text) if text.strip() else ''}{{}}{newline_of(text)}"
        try:
            document = JsonText(text)
        except json.JSONDecodeError as error:
            raise self.refusal(error.lineno, f"not valid JSON: {error.msg}") from None
        except (RecursionError, ValueError):
            raise self.refusal(1, "too deeply nested, or with too long a number") from None
        if not isinstance(document.get(), dict):
            raise self.refusal(document.line(), "expected an object")
        return document

    def _expect(self, document: JsonText, keys: Keys, kind: type[Any]) -> None:
        if not isinstance(document.get(*keys), kind | None):
            name = "a list" if kind is list else "an object"
            raise self.refusal(document.line(*keys), f'"{keys[-1]}" must be {name}')

    def _rest(self, document: JsonText, *bare: dict[str, Any]) -> str | None:
        is_bare = (
            document.get() in ({}, *bare) and blank_json_comments(document.text) == document.text
        )
        return None if is_bare else document.text


@dataclass(frozen=True, kw_only=True)
class JsonHooks(_JsonPart):
    entries: dict[str, list[dict[str, Any]]]
    """By event. An entry is a handler, or a group with its handlers under `hooks`."""
    preamble: dict[str, Any] = field(default_factory=dict)
    """What the file must say to be read at all."""
    off_switch: tuple[Keys, bool] | None = None

    def put_in(self, text: str | None) -> str:
        document = self._parse(text)
        self._expect(document, ("hooks",), dict)
        for key, value in self.preamble.items():
            if document.get(key) is None:
                document.put((key,), value)
        for event in self.entries:
            self._expect(document, ("hooks", event), list)
        for event in {**(document.get("hooks") or {}), **self.entries}:
            _set_entries(document, ("hooks", event), self.entries.get(event, []))
        return document.text

    def taken_from(self, text: str | None) -> str | None:
        document = self._parse(text)
        original = document.text
        if isinstance(events := document.get("hooks"), dict):
            for event in reversed(events):
                _set_entries(document, ("hooks", event), [])
        return text if document.text == original else self._rest(document, self.preamble)

    def obstacle(self, text: str | None) -> str | None:
        if not self.off_switch:
            return None
        (keys, off), document = self.off_switch, self._parse(text)
        if document.get(*keys) is not off:
            return None
        return f"{self.path}:{document.line(*keys)}: {'.'.join(map(str, keys))} turns all hooks off"


def _set_entries(document: JsonText, keys: Keys, wanted: list[dict[str, Any]]) -> None:
    """Ours are updated where they stand, as Codex ties its trust in a hook to its position."""
    entries, missing = document.get(*keys), list(wanted)
    surplus: list[Keys] = []
    for index, entry in enumerate(entries if isinstance(entries, list) else []):
        group = entry.get("hooks") if isinstance(entry, dict) else None
        ours = [is_hook(one) for one in (group if isinstance(group, list) else [entry])]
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


@dataclass(frozen=True, kw_only=True)
class JsonServer(_JsonPart):
    defaults: dict[str, Any] = field(default_factory=dict)
    """For a new entry. After that they are the user's to change."""

    def put_in(self, text: str | None) -> str:
        document = self._parse(text)
        self._expect(document, _SERVER[:1], dict)
        if (entry := document.get(*_SERVER)) is None:
            document.put(_SERVER, SERVER | self.defaults)
        elif not is_server(entry):
            raise TakenError(f'{self.path} has a server "wfm" of your own, which stays as it is')
        for key, value in SERVER.items():
            document.put((*_SERVER, key), value)
        return document.text

    def taken_from(self, text: str | None) -> str | None:
        document = self._parse(text)
        if not is_server(document.get(*_SERVER)):
            return text
        document.remove(_SERVER)
        document.prune(_SERVER[:1])
        return self._rest(document)


# MERGED events.connecting.toml_part: wfm's MCP server in Codex's `config.toml`.


_SERVERS, _MODE = "mcp_servers", "approval_mode"
# From its header to the last value of its last subtable. Later comments belong to what follows.
_TABLE = re.compile(
    r"(?:^[ \t]*\[mcp_servers\.wfm(?:\.[^\]]+)?\][^\n]*\n"
    r"(?:(?:[ \t]*(?:#.*)?\r?\n)*[ \t]*[^\s\[#].*\n?)*"
    r"(?:(?:[ \t]*\r?\n)*(?=[ \t]*\[mcp_servers\.wfm\.))?)+",
    re.MULTILINE,
)


@dataclass(frozen=True, kw_only=True)
class TomlServer(Part):
    defaults: dict[str, Any]
    """For a new entry. After that they are the user's to change."""
    asking: tuple[str, ...] = ()
    """The tools that must ask, unless the user has set a mode for that very tool."""

    def put_in(self, text: str | None) -> str:
        text = text or ""
        if (entry := self._servers(text).get("wfm")) is None:
            return self._with_entry(text)
        if not is_server(entry):
            raise TakenError(f'{self.path} has a server "wfm" of your own, which stays as it is')
        if entry | SERVER != entry:
            document: Any = tomlkit.parse(text)
            document[_SERVERS]["wfm"].update(SERVER)
            text = tomlkit.dumps(document)
        return _with_more(text, modes) if (modes := self._missing_modes(entry)) else text

    def taken_from(self, text: str | None) -> str | None:
        if not text or not is_server(self._servers(text).get("wfm")):
            return text
        if table := _TABLE.search(text):  # tomlkit would take the next table's comments too.
            rest = without_paragraph(text[: table.start()], text[table.end() :])
            with contextlib.suppress(tomllib.TOMLDecodeError):
                if "wfm" not in tomllib.loads(rest or "").get(_SERVERS, {}):
                    return rest
        document: Any = tomlkit.parse(text)
        del document[_SERVERS]["wfm"]
        return tomlkit.dumps(document) or None

    def _with_entry(self, text: str) -> str:
        entry = SERVER | self.defaults | self._missing_modes(self.defaults)
        appended = with_paragraph(text, tomlkit.dumps({_SERVERS: {"wfm": entry}}))
        with contextlib.suppress(tomllib.TOMLDecodeError):
            tomllib.loads(appended)
            return appended
        # The servers are in an inline table, which a later header cannot add to.
        document: Any = tomlkit.parse(text)
        inline = tomlkit.inline_table()
        inline.update(entry)
        document[_SERVERS]["wfm"] = inline
        return tomlkit.dumps(document)

    def _missing_modes(self, entry: dict[str, Any]) -> dict[str, Any]:
        tools = entry.get("tools", {})
        if entry.get("default_tools_approval_mode") != "approve" or not isinstance(tools, dict):
            return {}
        unset = [name for name in self.asking if _MODE not in str(tools.get(name))]
        return {"tools": {name: {_MODE: "prompt"} for name in unset}} if unset else {}

    def _servers(self, text: str) -> dict[str, Any]:
        try:
            servers = tomllib.loads(text).get(_SERVERS, {})
        except tomllib.TOMLDecodeError as error:
            problem, _, place = str(error).partition(" (at ")
            line = int(found[0]) if (found := re.search(r"\d+", place)) else len(text.splitlines())
            raise self.refusal(line, f"not valid TOML: {problem}") from None
        if not isinstance(servers, dict):
            line = text.partition(_SERVERS)[0].count("\n") + 1
            raise self.refusal(line, f"{_SERVERS} must be a table")
        return servers


def _with_more(text: str, more: dict[str, Any]) -> str:
    if table := _TABLE.search(text):  # tomlkit would put it below the next table's comments.
        added = tomlkit.dumps({_SERVERS: {"wfm": more}})
        longer = with_paragraph(text[: table.end()], added) + text[table.end() :]
        with contextlib.suppress(tomllib.TOMLDecodeError):
            tomllib.loads(longer)
            return longer
    document: Any = tomlkit.parse(text)
    _merge(document[_SERVERS]["wfm"], more)
    return tomlkit.dumps(document)


def _merge(table: Any, more: dict[str, Any]) -> None:
    for key, value in more.items():
        if isinstance(value, dict) and isinstance(table.get(key), dict):
            _merge(table[key], value)
        else:
            table[key] = value


# MERGED events.connecting.text_parts: wfm's own files, and its block in AGENTS.md. A checksum tells
# whether someone has edited them.


_STAMP = re.compile(r"^(?:#|<!--) Written by `wfm connect` \((\w+)\).*\n?", re.MULTILINE)
_BLOCK = re.compile(
    r"^<!-- wfm:connect for ([^\n(]*) \((\w+)\)[^\n]*\n"
    r"((?:(?!<!-- wfm:connect )[^\n]*\n)*)<!-- wfm:connect end -->[ \r]*\n?",
    re.MULTILINE,
)


def _checksum(text: str) -> str:
    """Without white space, so that a formatter or a change of line ends is no edit."""
    return hashlib.sha256("".join(text.split()).encode(errors="surrogateescape")).hexdigest()[:8]


@dataclass(frozen=True, kw_only=True)
class OwnFile(Part):
    content: str
    advice: str = "to get wfm's, move it away and connect again"

    def put_in(self, text: str | None) -> str:
        if text is not None and not self.is_in(text):
            whose = "has your edits" if self.is_edited(text) else "is your own"
            raise TakenError(f"{self.path} {whose}, and stays as it is; {self.advice}")
        checksum = _checksum(self.content)
        if text and checksum == _checksum(_STAMP.sub("", text)) and not self._is_spoilt(text):
            return text
        stamp = f"Written by `wfm connect` ({checksum}), which leaves it alone once it is edited."
        return self.content + (
            f"\n<!-- {stamp} -->\n" if self.path.endswith(".md") else f"# {stamp}\n"
        )

    def taken_from(self, text: str | None) -> str | None:
        return None if text and _STAMP.search(text) and not self.is_edited(text) else text

    def is_edited(self, text: str | None) -> bool:
        stamp = _STAMP.search(text or "")
        return bool(text and stamp and stamp[1] != _checksum(_STAMP.sub("", text)))

    def _is_spoilt(self, text: str) -> bool:
        return text.startswith("#!") and "\r" in text


@dataclass(frozen=True, kw_only=True)
class Block(Part):
    """Several agents share it. It names them, and goes with the last."""

    agent: str
    content: str

    def is_in(self, text: str | None) -> bool:
        return self.agent in served_by_block(text)

    def put_in(self, text: str | None) -> str:
        if text and "\0" in text:
            raise self.refusal(1, "not UTF-8 text")
        agents = list(dict.fromkeys([*served_by_block(text), self.agent]))
        if not text or not (found := _BLOCK.search(text)):
            return with_paragraph(text, self._block(agents))
        if agents == served_by_block(text) and found[2] == _checksum(self.content):
            return text
        return self._rewritten(text, found, agents)

    def taken_from(self, text: str | None) -> str | None:
        if not (text and self.is_in(text) and (found := _BLOCK.search(text))):
            return text
        if others := [agent for agent in served_by_block(text) if agent != self.agent]:
            return self._rewritten(text, found, others)
        return without_paragraph(text[: found.start()], self._theirs(found) + text[found.end() :])

    def _rewritten(self, text: str, found: re.Match[str], agents: list[str]) -> str:
        block = self._block(agents).replace("\n", newline_of(text))
        return text[: found.start()] + block + self._theirs(found) + text[found.end() :]

    def _block(self, agents: list[str]) -> str:
        mark = f"for {', '.join(agents)} ({_checksum(self.content)}); write outside these marks"
        return f"<!-- wfm:connect {mark} -->\n\n{self.content}\n<!-- wfm:connect end -->\n"

    def _theirs(self, found: re.Match[str]) -> str:
        """The lines that someone wrote inside the block, which move below it."""
        if found[2] == _checksum(found[3]):
            return ""
        ours = {"", *(line.strip() for line in self.content.splitlines())}
        return "".join(line for line in found[3].splitlines(True) if line.strip() not in ours)


def served_by_block(text: str | None) -> list[str]:
    found = _BLOCK.search(text or "")
    return found[1].split(", ") if found else []
