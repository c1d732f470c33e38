"""Whether a change leaves a file of code, JSON, TOML or YAML unparsable. It runs no command."""

import codecs
import functools
import json
import re
import tomllib
from pathlib import PurePosixPath

import yaml

from wfm import languages, readers
from wfm.languages.base import Parser

_JSON_WITH_COMMENTS = re.compile(
    r"\.jsonc$|(?:^|/)(?:[tj]sconfig[^/]*|\.vscode/[^/]*|\.eslintrc|\.?devcontainer)\.json$"
)
_YAML_TEMPLATE = re.compile(rb"(?m)(?:^|[:-] )[ \t]*\{[{%]")
_LINE_NUMBER = re.compile(r" (?:on|\(detected at) line \d+\)?| \(at [^)]*\)$")


def can_parse(path: str, data: bytes) -> bool:
    """Whether wfm has a parser for this kind of file."""
    return bool(_parsers(path, data))


def new_error(path: str, before: bytes | None, after: bytes | None) -> str | None:
    """A syntax error that a change adds to a file. `None` stands for a file that does not exist.

    The file is judged by the strictest parser that accepted it before the change. If none did, it
    is broken already or too new for the parsers, and the change must only not add errors.
    """
    if after is None or not (parsers := _parsers(path, before or after)):
        return None
    if not (errors := _errors(parsers[0], after)):
        return None
    if before is None:
        return errors[0]
    parser = next((p for p in parsers if not _errors(p, before)), parsers[-1])
    errors = _errors(parser, after)
    return errors[-1] if len(errors) > len(_errors(parser, before)) else None


def _parsers(path: str, data: bytes) -> tuple[Parser, ...]:
    """The strictest first."""
    if language := languages.parsable_language(path, data):
        return tuple(language.parsers())
    suffix = PurePosixPath(path).suffix.lower()
    if _JSON_WITH_COMMENTS.search(path):
        return (_json_with_comments,)
    if suffix in (".yaml", ".yml"):
        return () if _YAML_TEMPLATE.search(data) else (_yaml,)
    return {".json": (_json, _json_with_comments), ".toml": (_toml,)}.get(suffix, ())


@functools.lru_cache(maxsize=16)
def _errors(parser: Parser, data: bytes) -> list[str]:
    try:
        return parser(data.removeprefix(codecs.BOM_UTF8))
    except (RecursionError, MemoryError):  # CPython's parser raises either.
        return ["it is nested too deeply"]
    except ValueError as error:
        return [_LINE_NUMBER.sub("", getattr(error, "msg", str(error)))]


def _json(data: bytes) -> list[str]:
    json.loads(data)
    return []


def _json_with_comments(data: bytes) -> list[str]:
    readers.parse_jsonc(data.decode())
    return []


def _toml(data: bytes) -> list[str]:
    tomllib.loads(data.decode())
    return []


def _yaml(data: bytes) -> list[str]:
    """Nothing is constructed, so a project's own tags are no error."""
    try:
        for _ in yaml.compose_all(data, yaml.BaseLoader):
            pass
    except yaml.YAMLError as error:
        return [getattr(error, "problem", None) or "invalid syntax"]
    return []
