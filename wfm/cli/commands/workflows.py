"""`wfm workflows` and `wfm explain`."""

import re
from dataclasses import asdict

import click

from wfm.cli.help import Group, examples
from wfm.cli.options import flag, json_option
from wfm.cli.output import print_json, safe, say, styled


@click.group("workflows", cls=Group, invoke_without_command=True, epilog=examples("wfm workflows"))
@json_option
@click.pass_context
def workflows(context: click.Context, as_json: bool) -> None:
    """List the workflows: built in, from plugins, and the project's own."""
    if context.invoked_subcommand:
        return
    from wfm.engine.explain import list_workflows

    found = list_workflows()
    if as_json:
        print_json({"workflows": list(map(asdict, found))})
        return
    width = max((len(listed.name) for listed in found), default=0)
    for listed in found:
        origin = "" if listed.origin == "built-in" else f" [{listed.origin}]"
        summary = styled(listed.error, "red") if listed.error else safe(listed.summary + origin)
        say(f"{styled(f'{listed.name:{width}}', bold=True)}  {summary}")


@workflows.command(
    "import", epilog=examples("wfm workflows import docs/release-process.md --name release")
)
@click.argument("file", metavar="FILE")
@click.option("--name", metavar="NAME", help="The workflow's name. Default: the file's.")
@json_option
def import_(file: str, name: str | None, as_json: bool) -> None:
    """Turn a process written in prose into a runnable workflow."""
    from wfm.extras.prose_workflows.importer import import_workflow

    draft = import_workflow(file, name=name)
    if as_json:
        facts = {key: value for key, value in vars(draft).items() if key != "grade"}
        print_json(facts | {"workflows": [draft.grade.as_json()]})
        return
    lines = [
        f"Wrote {draft.path} ({draft.grade.profile.kind}). The original is {draft.original}.",
        f"Phases: {', '.join(draft.phases)}",
        *([f"Roles: {', '.join(draft.roles)}"] if draft.roles else []),
        f"Grade: {draft.grade.status}",
        *(f"  {violation.describe()}" for violation in draft.grade.gaps),
        *draft.notes,
        "It is a draft: its phases run once, in order. Add the gates and loops that it needs.",
        f'Next: `wfm explain {draft.name}`, or `wfm start {draft.name} "REQUEST"`.',
    ]
    say(safe("\n".join(lines)))


@click.command("explain", epilog=examples("wfm explain tdd --mermaid"))
@click.argument("subject", metavar="NAME|ID")
@flag("--mermaid", help="Draw it as a Mermaid flowchart.")
@flag("--source", help="Print the workflow's file.")
@json_option
def explain(subject: str, mermaid: bool, source: bool, as_json: bool) -> None:
    """Explain a workflow, a run, a pattern or a proposal. `gates` and `actions` list those."""
    if re.fullmatch(r"(?i)p-[0-9a-f]{8}|wa-\d{4}-[\w-]+", subject):
        from wfm.cli.commands import learning

        learning.explain(subject, as_json)
        return
    from wfm.engine import explain as explanations

    found = explanations.explain(subject)
    text = explanations.source(subject).rstrip("\n") if source else None
    if as_json:
        print_json(asdict(found) | ({"source": text} if source else {}))
    else:
        say(safe(text or (mermaid and found.mermaid) or found.text))
