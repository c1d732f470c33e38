"""The files that wfm writes into the bank: naming them, cleaning their text, and reading them."""

import contextlib
import functools
import os
import re
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from wfm.errors import InputError
from wfm.memory import markers
from wfm.memory.bank import Bank
from wfm.readers import decode
from wfm.redaction.redact import MASK, TOKEN_SHAPES, KnownValues, Redactor
from wfm.text import one_line, slug

MAX_TEXT_CHARACTERS = 2**20

_BULLET = re.compile(r"^[ \t]*(?:[-*+]|\d+[.)])[ \t]+(?:\[([ xX])\] +)?(\S.*)$", re.MULTILINE)


@dataclass(frozen=True)
class MemoryDocument:
    path: str
    facts: dict[str, Any]
    text: str

    def fact(self, name: str) -> str:
        value = self.facts.get(name)
        return value if isinstance(value, str) and value.isprintable() else ""

    @property
    def id(self) -> str:
        return self.fact("id")

    @property
    def head(self) -> str | None:
        """The commit that it was written at. Validated, since it is passed to git."""
        return self.fact("head") if re.fullmatch(r"[0-9a-f]{40,64}", self.fact("head")) else None

    @property
    def title(self) -> str:
        match = re.search(r"^# +(?:(?:Task Log|Decision|Error): *)?(.+)", self.text, re.MULTILINE)
        return match[1].strip() if match else one_line(self.text.strip().partition("\n")[0], 200)

    def section(self, heading: str) -> str:
        pattern = rf"^##[ \t]+{heading}[ \t:#]*$(.*?)(?=^##? |^<!-- wfm |\Z)"
        match = re.search(pattern, self.text, re.MULTILINE | re.DOTALL | re.IGNORECASE)
        return match[1].strip() if match else ""

    def field(self, name: str) -> str:
        match = field_pattern(name).search(self.text)
        return match[1].strip() if match else ""

    def to_do(self, heading: str) -> list[str]:
        """The list items of a section that are not ticked."""
        items = _BULLET.findall(self.section(heading))
        return [text.rstrip() for tick, text in items if not tick.strip()]


def field_pattern(name: str) -> re.Pattern[str]:
    """Matches `- **Name**: value`, and the variants that formatters and agents write."""
    return re.compile(rf"(?mi)^[-*+] +\*\*{name}(?:\*\*:|:\*\*)(.*)")


def read_documents(bank: Bank, *kinds: str) -> list[MemoryDocument]:
    """The documents of these kinds, oldest first. `verify` reports those with a damaged header."""
    found = (_parsed(path, bank.read(path)) for path in bank.files)
    wanted = (document for document in found if document and document.facts.get("kind") in kinds)
    return sorted(wanted, key=lambda document: (document.fact("at"), document.path))


def create_document(
    bank: Bank, kind: str, name: str, title: str, body: str, **facts: Any
) -> MemoryDocument:
    """Write a new file. `name` is a path in the bank's home, with `{id}` for its random part."""
    text = f"# {title}\n\n{body.strip()}\n\n" if title else f"{body.strip()}\n\n"
    redact = Redactor.for_checkout(bank.root)
    in_name = KnownValues(filter(None, (slug(secret, 200) for secret in redact.secrets)))
    folder, slash, name = name.rpartition("/")
    text, name = redact.mask(text), folder + slash + in_name.mask(name).replace(MASK, "masked")
    # The summaries will read every file. If one is unreadable, fail before writing this one.
    reads_all = bank.interrupted_writes or bank.checkout.on_default_branch
    for written in read_documents(bank, kind) if reads_all else ():
        if written.path in bank.interrupted_writes and markers.HEADER.sub("", written.text) == text:
            return written
    id = os.urandom(4).hex()
    path = f"{bank.home}/{name.replace('{id}', id)}"
    # Hooks look for an open task with a pattern, so its status comes straight after its kind.
    status = {"status": facts.pop("status")} if "status" in facts else {}
    place = {"branch": bank.checkout.branch, "id": id, "at": now(), "head": bank.checkout.head}
    header = markers.header_line(kind, **status, **place | facts)
    bank.write(path, f"{text}{header}\n".encode(errors="replace"))
    return MemoryDocument(path, markers.read_header(header, path), bank.text(path))


def now() -> str:
    return datetime.now(UTC).isoformat()


def today() -> str:
    return f"{datetime.now():%Y-%m-%d}"


def file_stem(title: str) -> str:
    """A file name for a title.

    Long words with digits are dropped: they may be secrets, which cannot be masked in a name.
    """
    harmless = re.sub(r"(?<![\w+/-])(?=[\w+/-]*\d)[\w+/-]{12,}", "", title)
    return slug(harmless, 48) or "untitled"


def clean_line(text: str, width: int = 2000) -> str:
    """`clean_text` on one line."""
    return one_line(clean_text(text), width)


def clean_text(text: str) -> str:
    """Mask tokens in a user's text, and escape what looks like wfm's markers or a conflict."""
    if len(text) > MAX_TEXT_CHARACTERS:
        raise InputError("the text is longer than a million characters", "store a summary of it")
    text = TOKEN_SHAPES.sub(MASK, text.removeprefix("\ufeff").replace("\r\n", "\n"))
    text = re.sub(r"(://[^\s/:@]{0,100}:)[^\s/@]{1,200}@", rf"\1{MASK}@", text)
    text = re.sub(r"<(?=!-- wfm)", "&lt;", text.replace("\0", ""))
    return re.sub(r"(?m)^(?=<{7}|>{7})", " ", text.strip())


def require_text(text: str, what: str) -> str:
    if not clean_line(text):
        raise InputError(f"{what} is empty", "say it in a few words, in quotes")
    return text


def bullets(items: Iterable[str], prefix: str = "- ") -> str:
    return "\n".join(prefix + text for item in items if (text := clean_line(item)))


def render_sections(**parts: str) -> str:
    """Render the non-empty parts under headings made from their names."""
    headings = {name.replace("_", " ").title(): text for name, text in parts.items() if text}
    return "\n\n".join(f"## {heading}\n\n{text}" for heading, text in headings.items())


@functools.lru_cache(maxsize=2**14)
def _parsed(path: str, data: bytes) -> MemoryDocument | None:
    if b"<!-- wfm {" in data:
        with contextlib.suppress(InputError):
            text = decode(data)
            return MemoryDocument(path, markers.read_header(text, path), text)
    return None
