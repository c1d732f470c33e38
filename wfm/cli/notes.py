"""`wfm remember` and `wfm recall`."""

import dataclasses
from typing import Any

import click

import wfm
from wfm.cli.guide import examples
from wfm.cli.options import flag, json_option, text_option, text_or_stdin
from wfm.cli.results import memory_lines, report
from wfm.cli.text import print_json, safe, say


@click.command(
    "remember",
    epilog=examples(
        "wfm remember 'Tokens are checked in `src/auth.py`, never in the views'",
        'wfm remember "Use SQLite" --context "One writer" --alternatives Postgres',
    ),
)
@click.argument("text")
@text_option("--title", help="Default: the first line.")
@flag("--decision", help="Store it as a decision. The next four options imply this.")
@text_option("--context", help="The problem that it solves.")
@text_option("--alternatives", help="What else was considered.")
@text_option("--consequences", help="What was accepted with it.")
@text_option("--status", help="Default: accepted.")
@click.option("--supersedes", metavar="NOTE", help="The path or id of the one that it replaces.")
@json_option
def remember(text: str, as_json: bool, **options: Any) -> None:
    """Store a note or a decision. TEXT may be - for stdin."""
    note = wfm.remember(text_or_stdin(text), **options)
    report(note, as_json, [f"Remembered in {note.path}"])


@click.command("recall", epilog=examples("wfm recall token expiry --limit 3"))
@click.argument("query", nargs=-1)
@click.option("--limit", type=int, default=5, metavar="N", help="Default: 5.")
@flag(
    "--download-model", help="Fetch MiniLM for the embeddings extra. Nothing else uses the network."
)
@json_option
def recall(query: tuple[str, ...], limit: int, download_model: bool, as_json: bool) -> None:
    """Find what the memory bank knows about something."""
    if download_model:
        from wfm.memory.ranking.embeddings import download_model as download

        say(f"The model is in {safe(str(download()))}", err=True)
    found = wfm.recall(" ".join(query), limit=limit) if query or not download_model else []
    if as_json:
        print_json({"results": [dataclasses.asdict(memory) for memory in found]})
    elif query:
        say(safe("\n".join(memory_lines(found))) or "Nothing in the memory bank matches.")
