"""Renders a page's templates. All text is masked and escaped on its way in."""

import base64
import hashlib
from collections.abc import Callable, Iterable
from importlib import resources
from typing import Any

import jinja2
from markupsafe import Markup

from wfm.checks import output
from wfm.dashboard import diffs, text
from wfm.dashboard.evidence import latest_rows
from wfm.dashboard.findings import MEANINGS, FindingRow
from wfm.dashboard.trends import Curve
from wfm.learning.proposals import compare
from wfm.redaction.redact import Redactor
from wfm.text import count, duration, one_line
from wfm.version import VERSION

_FINDING_LINES = 60


def render(
    template: str, redact: Redactor, *, opening: str = "<!doctype html>", **values: Any
) -> str:
    clean = text.cleaner(redact)

    def finalize(value: Any) -> Any:
        is_raw = isinstance(value, str) and not isinstance(value, Markup | text.Code)
        return clean(value) if is_raw else value

    def failures(printed: str) -> list[str]:
        """Each failing test with its error, wherever in the output those are."""
        return (
            output.summarise(printed, redact).split("\n") if output.failing_tests(printed) else []
        )

    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        finalize=finalize,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    # Filters that truncate must clean first: half a secret would no longer be recognised.
    environment.filters |= {
        "line": lambda value, width: one_line(clean(str(value)), width),
        "head": lambda message, lines: text.head(clean(message), lines),
        "tail": lambda printed, lines: text.tail(clean(printed), lines),
        "failures": failures,
        "files": diffs.split,
        "diff_lines": lambda file, limit=_FINDING_LINES: file.lines(redact, limit),
        "finding_data": lambda rows: _finding_data(rows, redact, clean),
        "latest_rows": latest_rows,
        "duration": duration,
        "compact": text.compact,
        "counted": count,
        "number": "{:,}".format,
        "percent": "{:.2f}%".format,
    }
    environment.globals |= {
        "Curve": Curve,
        "figure_as_text": compare.format_metric,
        "LEVELS": diffs.LEVELS,
        "MEANINGS": MEANINGS,
    }
    style, script = _asset("style.css"), _asset("script.js")
    policy = (
        f"default-src 'none'; style-src {_csp_hash(style)}; script-src {_csp_hash(script)}; "
        "img-src data:; base-uri 'none'; form-action 'none'"
    )
    page = environment.get_template(template).render(
        style=style, script=script, policy=Markup(policy), version=VERSION, **values
    )
    return f"{opening}\n{page}"


def _finding_data(
    rows: Iterable[FindingRow], redact: Redactor, clean: Callable[[str], str]
) -> list[list[Any]]:
    """What `findingRow` in the script takes. The fields are those of the macro `row`."""

    def diff_data(file: diffs.FileDiff) -> list[Any]:
        lines = file.lines(redact, _FINDING_LINES)
        notes = [[n.tone, n.label, clean(n.text)] for line in lines for n in line.notes]
        return [clean(file.path), [line[:4] for line in lines], notes]

    def row_data(row: FindingRow) -> list[Any]:
        texts = (row.id, row.run, row.severity, row.category, row.title, row.location, row.reason)
        level = [row.evidence, diffs.LEVELS[row.evidence][0]] if row.evidence else ["", ""]
        shown = [one_line(clean(each), 800) for each in (*texts, row.command)]
        return [*shown, *level, bool(row.review), list(map(diff_data, row.files))]

    return list(map(row_data, rows))


def _asset(name: str) -> Markup:
    return Markup((resources.files(__package__) / "templates" / name).read_text("utf-8"))


def _csp_hash(source: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"
