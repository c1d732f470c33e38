"""wfm's hooks and its MCP server, among the user's own in a JSON file."""

import json
from dataclasses import dataclass, field
from typing import Any

from wfm.events.connecting import launch
from wfm.events.connecting.jsontext import JsonText, Keys
from wfm.events.connecting.part import Part, TakenError, newline_of
from wfm.store.jsonc import without_comments

_SERVER = ("mcpServers", "wfm")


@dataclass(frozen=True, kw_only=True)
class _JsonPart(Part):
    allows_comments: bool = False

    def _parse(self, text: str | None) -> JsonText:
        text = text or ""
        plain = without_comments(text)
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
        is_bare = document.get() in ({}, *bare) and without_comments(document.text) == document.text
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
        ours = [launch.is_hook(one) for one in (group if isinstance(group, list) else [entry])]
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
            document.put(_SERVER, launch.SERVER | self.defaults)
        elif not launch.is_server(entry):
            raise TakenError(f'{self.path} has a server "wfm" of your own, which stays as it is')
        for key, value in launch.SERVER.items():
            document.put((*_SERVER, key), value)
        return document.text

    def taken_from(self, text: str | None) -> str | None:
        document = self._parse(text)
        if not launch.is_server(document.get(*_SERVER)):
            return text
        document.remove(_SERVER)
        document.prune(_SERVER[:1])
        return self._rest(document)
