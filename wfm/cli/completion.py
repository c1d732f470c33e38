"""`wfm completion`, and the answers to its scripts."""

import contextlib
import functools

import click
from click import shell_completion

from wfm.cli.guide import descendants, examples
from wfm.cli.options import json_option
from wfm.cli.text import print_json, say

VARIABLE = "_WFM_COMPLETE"

# For `git wfm`. In bash and zsh, git's own completion looks for a function of this name.
_FOR_GIT = {
    "bash": """
_git_wfm() {
    local at=${__git_cmd_idx:-1}
    local COMP_WORDS=("${COMP_WORDS[@]:at}") COMP_CWORD=$((COMP_CWORD - at))
    compopt +o nospace
    _wfm_completion wfm
}""",
    "zsh": """
_git-wfm() { _wfm_completion }""",
    "fish": """
complete --no-files --command git --condition '__fish_seen_subcommand_from wfm' \\
    --arguments '(complete -C (commandline -cp | string replace -r "^.*? wfm " "wfm "))'
""",
}


@click.command(
    "completion",
    epilog=examples(
        "wfm completion bash > ~/.wfm.bash && echo '. ~/.wfm.bash' >> ~/.bashrc",
        "wfm completion zsh > ~/.wfm.zsh && echo '. ~/.wfm.zsh' >> ~/.zshrc",
        "wfm completion fish > ~/.config/fish/conf.d/wfm.fish",
    ),
)
@click.argument("shell", type=click.Choice(list(_FOR_GIT), case_sensitive=False))
@json_option
@click.pass_context
def completion(context: click.Context, shell: str, as_json: bool) -> None:
    """Print the script that completes commands, options, workflows and ids in a shell.

    It needs bash 4.4 or newer; in zsh, `compinit` must come first.
    """
    kind = shell_completion.get_completion_class(shell)
    assert kind
    script = kind(context.find_root().command, {}, "wfm", VARIABLE).source() + _FOR_GIT[shell]
    # fish would end a description at its first comma.
    script = script.replace('string split ","', 'string split --max 1 ","')
    if as_json:
        print_json({"shell": shell, "script": script})
    else:
        say(script)


def answer(root: click.Group, instruction: str) -> None:
    from wfm.cli import values

    for path, command in descendants(root):
        for parameter in command.params:
            if source := values.source_for(path, parameter):
                # Set here, so that no other start of wfm pays for it.
                parameter.shell_complete = functools.partial(values.offer, source)  # type: ignore[method-assign]
    # A message would land in the middle of the line that is being typed.
    with contextlib.suppress(Exception):
        shell_completion.shell_complete(root, {}, "wfm", VARIABLE, instruction)
