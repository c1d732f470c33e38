"""What a run's records may hold. Every event passes through here, whoever records it.

An event has two forms. Its local data is what the run works with on this machine: only secrets
are masked, and not in what wfm must run or find again. Its stored data goes into the log: there,
a command's output is cut down to a summary, and a finding refers to the literals that it quotes.
"""

import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from wfm import actions
from wfm.checks.summary import masked_line, summarise, with_hashed_parameters, with_summary
from wfm.engine.deciding.scope import WITHHELD
from wfm.engine.deciding.state import Data
from wfm.engine.nested import texts_in, with_texts
from wfm.findings import literals
from wfm.store import inputs
from wfm.store.known_values import KnownValues, unusual_words
from wfm.store.redact import Redactor
from wfm.wording import count
from wfm.workflows.model import Workflow

# Names and ids that wfm, git or the workflow's own file gives, at the top of an event.
_IDS = """
    allow base branch by_rule child commit definitions digest files freeze freezes harness id key
    kind new old outcome over parent paths phase status task theirs to tree unnamed unwatched work
    workflow
"""
_CHOICES = ("confidence", "gate", "outcome", "severity", "state", "verdict")
_READ_BACK = """
    awaited claims command commands current_code diff edits failing inputs suggested_fix
    verify_command
"""
_SHORTEST_REPLACED = 20
"""A shorter line of output may well stand in a later text by chance."""


class Withholding:
    def __init__(self, root: Path, redact: Redactor, stand_ins: Mapping[str, str]) -> None:
        self._root = root
        self._redact = redact
        self.stand_ins = dict(stand_ins)
        """What is stored in place of each withheld text, wherever a template has put it."""
        self._reported = len(stand_ins)

    def has_news(self) -> bool:
        """Whether `stand_ins` has grown since this was last asked."""
        before, self._reported = self._reported, len(self.stand_ins)
        return self._reported > before

    def local(self, data: Data) -> Data:
        return self._changed(data, self._redact.mask, spared=_READ_BACK.split())

    def stored(self, kind: str, local: Data, workflow: Workflow) -> Data:
        return self._changed(self._without_output(kind, local, workflow), self.text)

    def value(self, value: Any) -> Any:
        """Part of the run's state, as it may be committed or posted."""
        return self._changed({"value": value}, self.text)["value"]

    def text(self, text: str) -> str:
        for full in sorted(filter(text.__contains__, self.stand_ins), key=len, reverse=True):
            # A literal that is the whole of a text may be a name or a path there.
            if full != text or self.stand_ins[full] != literals.reference(full):
                text = text.replace(full, self.stand_ins[full])
        return self._redact.mask(text)

    def _without_output(self, kind: str, data: Data, workflow: Workflow) -> Data:
        redact = self._redact
        if kind == "checked":
            passed = data["outcome"] == "passed"
            return data | {"output": "" if passed else summarise(data["output"], redact)}
        if kind == "refused":
            refusals = [r | {"output": summarise(r["output"], redact)} for r in data["refusals"]]
            return data | {"refusals": refusals}
        if kind == "baselined":
            return data | {"failing": list(map(with_hashed_parameters, data["failing"]))}
        if kind == "paused":
            return data | {"reason": self._noted(data["reason"], with_summary)}
        if kind in ("passed", "cleared") and "values" in data:
            values = {
                name: self._noted(value, with_summary) if name.endswith("_complaint") else value
                for name, value in data["values"].items()
            }
            return data | {"values": values}
        if kind == "submitted" and data["answer"]:
            return data | {"answer": self._answer(data["answer"], workflow, data["phase"])}
        return data

    def _answer(self, answer: Data, workflow: Workflow, id: str) -> Data:
        phase = workflow.phase(id)
        if phase.run and not phase.output:
            short = self._noted(answer["output"], _step_output)
            return {"output": short} | ({} if short == answer["output"] else {WITHHELD: True})
        if phase.action and (cut := actions.named(phase.action).for_record):
            kept: Data = cut(answer, self._redact.mask_every_value)
            for full, short in zip(texts_in(answer), texts_in(kept), strict=True):
                self._note(full, short)
            return kept
        used = (actions.named(each.action) for each in workflow.phases if each.action)
        if phase.doer == "agent" and any(action.is_local for action in used):
            return {name: with_texts(value, actions.kept_here) for name, value in answer.items()}
        return answer

    def _noted(self, full: str, shorten: Callable[[str, Redactor], str]) -> str:
        self._note(full, short := shorten(full, self._redact))
        return short

    def _note(self, full: str, short: str) -> None:
        if short != full and ("\n" in full or len(full) >= _SHORTEST_REPLACED):
            self.stand_ins[full] = short

    def _changed(
        self, data: Data, change: Callable[[str], str], spared: list[str] | None = None
    ) -> Data:
        """The local form has `spared` keys. The stored form has none, and references."""

        def visit(value: Any, key: str) -> Any:
            if spared and key in spared:
                return value
            if isinstance(value, list):
                return [visit(item, key) for item in value]
            if isinstance(value, dict):
                # Only there are the keys commands, and not the names of fields.
                if key == "awaited":
                    return {change(c): list(map(with_hashed_parameters, value[c])) for c in value}
                return {name: visit(item, name) for name, item in value.items()}
            if not isinstance(value, str) or (key in _CHOICES and value.isalpha()):
                return value
            changed = change(value)
            return changed if changed == value or not self._is_path(value) else value

        plain: Data = with_texts(data, str)
        rest = {key: value for key, value in plain.items() if key not in _IDS.split()}
        changed: Data = visit(rest if spared else self._with_references(rest), "")
        return plain | changed

    def _is_path(self, text: str) -> bool:
        return "\0" not in text and os.path.lexists(f"{self._root}/{text}")

    def _with_references(self, value: Any) -> Any:
        if isinstance(value, list):
            return list(map(self._with_references, value))
        if not isinstance(value, dict):
            return value
        if isinstance(value.get("file_path"), str) and value.keys() >= {"title", "severity"}:
            return self._finding(value)
        return {key: self._with_references(item) for key, item in value.items()}

    def _finding(self, finding: Data) -> Data:
        path, mask = finding["file_path"], self._redact.mask
        # First, since output that has references in it would not be recognised.
        if described := self.stand_ins.get(finding.get("description") or ""):
            finding = finding | {"description": described}
        withheld = literals.to_withhold(finding, source_of(self._root, path))
        said = f"{finding['title']}\n{finding.get('description')}"
        for value in withheld:
            if unusual_words(value) or value in said:
                self.stand_ins[value] = literals.reference(value)
        quoted = literals.in_text(finding.get("current_code") or "", path)
        withheld |= {value for value in quoted if value in self.stand_ins or mask(value) != value}
        kept = finding | {
            key: literals.with_references(text, withheld)
            for key, text in finding.items()
            if isinstance(text, str) and key not in ("id", "file_path", "category", *_CHOICES)
        }
        # A title may have been cut in the middle of one.
        kept["title"] = KnownValues(withheld).mask(kept["title"])
        if (fix := kept.get("suggested_fix")) and self.text(fix) != fix:
            del kept["suggested_fix"]  # Or it would write a mask into the code.
        return kept


def source_of(root: Path, path: str) -> str:
    """The text of the file that a finding is about; nothing if it is gone."""
    try:
        file = (root / path).resolve()
        is_there = file.is_relative_to(root) and file.is_file()
        return inputs.decode(inputs.take_file(file, inputs.MAX_BYTES)) if is_there else ""
    except (OSError, ValueError):
        return ""


def _step_output(output: str, redact: Redactor) -> str:
    """Later phases may use it, and one of several lines would pass for the whole."""
    if "\n" not in output:
        return masked_line(output, redact)
    return f"[{count(len(output.splitlines()), 'line')}, kept on the machine that ran the command]"
