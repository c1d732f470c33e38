"""Finds the documents in a report's text: JSON, a diff or an audit, bare or in Markdown blocks."""

import json
import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

from wfm import markdown, readers
from wfm.errors import InputError
from wfm.findings.formats import FORMATS, Format, agent, audit, diff, go_vet, golangci, review
from wfm.findings.model import Finding, Malformed, Notice, Unread
from wfm.text import count, without_colour
from wfm.version import require_readable

Entry = Finding | Malformed

_NPM_BANNER = re.compile(r"\A\s*(?:> .*\n)+")
_JSON_LANGUAGES = ("json", "jsonc", "jsonl", "json5", "sarif")
# A Markdown link begins with a bracket too.
_BEGINS_AS_JSON = re.compile(r"(?:\s|//.*+|/\*(?s:.*?)\*/)*+(?:\{|\[(?![^\n{\"]{1,200}\][(\[:]))")
_OTHER_JSON = re.compile(r'\{\s*"[^"\n]+"\s*:')
_REPORT_KEY = re.compile(r'"(?:findings|issues|severity|suggested_fix)"\s*:', re.IGNORECASE)
_PLACE_IN_PROSE = re.compile(r"\w\.[a-z]+(?::|#L|`?,? \(?line )\d")


class UnknownFormatError(Exception):
    def __init__(self, document: Any) -> None:
        self.text = document if isinstance(document, str) else None


def entries_in(text: str, name: str) -> Iterator[Entry]:
    """The findings of a report that is called `name`, and what was not read of it."""
    if text.startswith("\x1b["):
        text = without_colour(text)
    if "\n" not in text:  # Elsewhere a lone CR may be part of a line, as in a diff.
        text = text.replace("\r", "\n")
    bare = markdown.unfenced(_NPM_BANNER.sub("", text))
    if _BEGINS_AS_JSON.match(printed := _without_progress(bare)):
        return _from_json(printed, name)
    if is_diff := diff.recognises(text):
        diff.check_length(text)  # Before it is split into lines.
    blocks = [block for block in markdown.code_blocks(text) if block.is_closed]
    reports = [block for block in blocks if block.language in _JSON_LANGUAGES]
    if is_diff:
        is_fenced = not diff.recognises(_without(text, blocks))
        if is_fenced and len(_findings(found := _from_audit(text))) > 1:
            return iter(found)
        return iter([*diff.read(bare), *_beside("".join(block.code for block in reports))])
    if reports:
        return _from_blocks(text, reports, name)
    if reader := _reader(bare):
        return reader.read(bare)
    if not _findings(found := _from_audit(text)):
        raise UnknownFormatError(bare)
    return iter(found)


def _without_progress(text: str) -> str:
    """JSON without the lines that a tool prints around it."""
    if go_vet.PACKAGE_LINES.match(text):
        return go_vet.PACKAGE_LINES.sub("", text)
    return golangci.STATISTICS.sub("", text) if text.startswith('{"Issues"') else text


def _reader(document: Any) -> Format | None:
    return next((reader for reader in FORMATS if reader.recognises(document)), None)


def _findings(entries: list[Entry]) -> list[Finding]:
    return [entry for entry in entries if isinstance(entry, Finding)]


def _from_audit(text: str) -> list[Entry]:
    return list(audit.read(text)) if audit.recognises(text) else []


def _from_json(text: str, name: str) -> Iterator[Entry]:
    values, has_comments = _parse(text, name)
    are_pages = len(values) > 1 and review.recognises(values)  # As `gh api --paginate` prints.
    if len(values) > 1 and any(map(_is_whole_report, values)) and not are_pages:
        raise InputError(f"{name}: holds several reports", "give each as a file of its own")
    document = values[0] if len(values) == 1 else values
    if isinstance(document, dict) and document.keys() >= {"workflow", "run"}:  # A run's findings.
        require_readable(document.get("format"), name)
    if (reader := _reader(document)) is None:
        raise UnknownFormatError(document)
    if reader is agent:  # Tools do not repeat a key, and the check takes time.
        _parse(text, name, readers.reject_duplicate_keys)
    yield from reader.read(document)
    if has_comments:  # One may say that findings were left out, or that one is wrong.
        yield Notice("its comments", "they were not read")


def _from_blocks(text: str, blocks: list[markdown.CodeBlock], name: str) -> Iterator[Entry]:
    """Markdown with JSON blocks, each of which is a report, one finding, or some other JSON."""
    entries, taken, errors = list[Entry](), list[markdown.CodeBlock](), list[InputError]()
    for block in blocks:
        code = "\n" * (block.lines.start + 1) + block.code  # So that errors have the file's lines.
        try:
            found = list(_from_json(_as_list(code, name), name))
        except UnknownFormatError:
            continue
        except InputError as error:
            errors += [error] if _REPORT_KEY.search(code) or not audit.recognises(text) else []
            continue
        at = f"the block at line {block.lines.start + 1}, " if blocks[1:] else ""
        entries += [e if isinstance(e, Finding) else replace(e, place=at + e.place) for e in found]
        taken.append(block)
    if errors:
        raise errors[0]
    # An audit may quote JSON that only resembles a report, such as an API's response.
    if not any(finding.file_path for finding in _findings(entries)):
        whole = _from_audit(text)
        if any(finding.file_path for finding in _findings(whole)) or (
            _findings(whole) and not taken
        ):
            yield from whole
            if number := len(_findings(entries)):
                yield Notice(
                    "its JSON", f"{count(number, 'object')} with no file taken as examples"
                )
            return
    if not taken:
        raise UnknownFormatError(text)
    yield from entries
    # The text mostly repeats the JSON. An exact fix is safe to add, as equal fixes are merged.
    rest = _without(text, taken)
    yield from (finding for finding in _findings(_from_audit(rest)) if finding.edits)
    yield from _beside(rest)


def _as_list(code: str, name: str) -> str:
    """A block with one finding, which alone could be any object, as a list of it."""
    values, _ = _parse(code, name)
    is_lone = len(values) == 1 and agent.is_finding(values[0]) and not _reader(values[0])
    return f"[{code}\n]" if is_lone and _REPORT_KEY.search(code) else code


def _without(text: str, blocks: list[markdown.CodeBlock]) -> str:
    taken = {at for block in blocks for at in block.lines}
    return "\n".join("" if at in taken else line for at, line in enumerate(text.split("\n")))


def _beside(rest: str) -> Iterator[Malformed]:
    if _OTHER_JSON.search(rest):
        yield Unread("beside the report", "there is other JSON, which was not read")
    elif _PLACE_IN_PROSE.search(rest):
        yield Notice("beside the report", "there is text about lines of code, which was not read")


def _parse(
    text: str, name: str, make_object: Callable[..., Any] | None = None
) -> tuple[list[Any], bool]:
    """The JSON values in a text, and whether it has comments."""
    decoder = json.JSONDecoder(object_pairs_hook=make_object)
    try:
        try:
            return _json_values(text, decoder), False
        except json.JSONDecodeError:  # Tools print strict JSON, and blanking takes time.
            plain = readers.blank_json_comments(text)
            return _json_values(readers.blank_trailing_commas(plain), decoder), plain != text
    except readers.DuplicateKeyError as error:
        raise InputError(f"{name}: {error}", "keep one, or begin a new object") from None
    except json.JSONDecodeError as error:
        raise InputError(
            f"{name}:{error.lineno}:{error.colno}: broken JSON: {error.msg}",
            "fix it there, or make the report again",
        ) from None
    except (RecursionError, ValueError):
        raise InputError(
            f"{name}: nested too deeply, or a number is too long", "is this the right file?"
        ) from None


def _is_whole_report(value: list[Any] | dict[str, Any]) -> bool:
    """Whether a JSON value is a whole report, and not one line of JSON lines."""
    return isinstance(value, list) or "runs" in value or agent.has_list(value)


def _json_values(text: str, decoder: json.JSONDecoder) -> list[Any]:
    """The objects and arrays in `text`: one for JSON, several for JSON lines."""
    visible = re.compile(r"\S")
    values, position = [], 0
    while start := visible.search(text, position):
        if start[0] not in "{[":
            raise json.JSONDecodeError("Extra data", text, start.start())
        value, position = decoder.raw_decode(text, start.start())
        values.append(value)
    return values
