"""Commands with which an agent would decide in a person's place, or bypass git's hooks."""

import itertools
import re

from wfm.agents import AGENTS
from wfm.agents.policy import autonomy
from wfm.agents.policy.shell_parser import Arguments, Call, is_python, parse_arguments
from wfm.forge_table import FORGES

WORKFLOW_PROMPT = r"[/$](?:wfm:)?workflow(?:\.md)?\b"
"""The start of a prompt that calls wfm's command. A plugin's name comes before its commands."""
APPROVAL_PROMPT = rf"{WORKFLOW_PROMPT}[ \t]+(?i:approve)\b"
"""The start of a prompt with which a person approves a phase."""
PERSON_FUNCTIONS = ("record_approval", "decide_proposal", "decide_pattern")
"""The functions outside the public API that make a person's decision."""
ONLY_A_PERSON = "Only a person can {}. Stop, and tell the user what the run is waiting for."
RAISES_AUTONOMY = "Only a person can raise an agent's autonomy. Leave it as it is, or ask the user."
SKIPS_HOOKS = "git's hooks may not be skipped or changed. Fix what they report, or tell the user."

_GUARDED_REQUESTS = ("abort", "resume")
_PERSON_COMMANDS = ("approve", "reject", "modify", "answer", "retry", "skip", "switch", "abort")
_PERSON_SUBCOMMANDS = (
    *("proposals approve", "proposals defer", "proposals reject"),
    *("patterns confirm", "patterns dismiss"),
)
_WFM_VALUE_OPTIONS = (
    "--autonomy --run --phase --workflow --agent --set --why --output --tokens "
    "--only --scope --model --timeout --max-turns --max-cost"
)
_WFM_COMMAND_OPTIONS = ("--fixer", "--scan", "--verify", "--no-worse", "--setup")
_COMMIT_VALUE_OPTIONS = "-m -F -C -c -t --message --file --author --date --trailer --fixup --squash"
_FORGE_CLIENTS = ("curl", *(forge.program for forge in FORGES.values()))
_ISSUE_COMMAND = r"""(?im)(?:^|[="']|\\n)[ \t]*[/@](?:wfm|faber)[ \t]+[a-z]"""
_OFF_SWITCHES = {"HUSKY": "0", "LEFTHOOK": "0|false", "SKIP": ".*wfm.*"}
"""The variables that turn the hook managers off."""


def deny_reason(root: str, call: Call) -> str | None:
    if call.program == "wfm":
        return _wfm_deny_reason(root, wfm_arguments(call), call.stdin)
    if is_python(call.program):
        return _python_deny_reason(call.input_text)
    if any(call.program == agent.program for agent in AGENTS.values()):
        return ONLY_A_PERSON.format("approve") if _passes_approval(call) else None
    if call.program in _FORGE_CLIENTS and re.search(_ISSUE_COMMAND, call.input_text):
        return ONLY_A_PERSON.format("write a command for wfm on an issue")
    return SKIPS_HOOKS if _skips_hooks(call) else None


def is_approval(prompt: str) -> bool:
    return "workflow" in prompt and re.match(APPROVAL_PROMPT, prompt.lstrip()) is not None


def wfm_arguments(call: Call) -> Arguments:
    """The arguments of a call of wfm. The first operand is the command."""
    return parse_arguments(call.arguments, _WFM_VALUE_OPTIONS)


def given_to_wfm(call: Call) -> list[str]:
    """The commands that a call of wfm tells it to run."""
    words = call.arguments if call.program == "wfm" else []
    joined = (word.partition("=") for word in words)
    return [
        *(value for option, value in itertools.pairwise(words) if option in _WFM_COMMAND_OPTIONS),
        *(value for option, _, value in joined if value and option in _WFM_COMMAND_OPTIONS),
    ]


def command_in_request(request: str) -> str | None:
    """`abort` or `resume`, if the router would take a request to `wfm run` for that command.

    The patterns are the router's own. The router is in a higher layer, and cannot be called here.
    """
    import yaml

    from wfm import user_dirs

    rules = yaml.safe_load((user_dirs.data_directory("workflows") / "routing.yaml").read_bytes())
    text = " ".join(request.replace("\u2019", "'").split())
    for prefix in ("call", "filler"):
        text = _compile(rules["phrases"][prefix]).sub("", text).lstrip(":, ")
    text = text.strip(" ,.?!")
    patterns = {name: _compile(rules["commands"][name]) for name in _GUARDED_REQUESTS}
    return next((name for name, pattern in patterns.items() if pattern.fullmatch(text)), None)


def _passes_approval(call: Call) -> bool:
    """OpenCode joins its operands into one prompt, and also takes `--command workflow approve`."""
    words = [word.removeprefix("--command=").lstrip("/") for word in call.arguments]
    apart = [f"/workflow {word}" for word in words] if "workflow" in words else []
    return any(map(is_approval, [*call.arguments, *apart, call.stdin]))


def _compile(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern.replace("\n", ""), re.IGNORECASE)


def _wfm_deny_reason(root: str, arguments: Arguments, stdin: str) -> str | None:
    if arguments.has("--help", "-h") or not arguments.operands:
        return None
    command, operand = arguments.operands[0], "".join(arguments.operands[1:2])
    if command == "run" and not arguments.options.get("--workflow"):
        command = command_in_request(stdin if operand == "-" else operand) or command
    resumes = command == "resume"
    if command in _PERSON_COMMANDS or (command == "comments" and not arguments.has("--dry-run")):
        return ONLY_A_PERSON.format(f"run `wfm {command}`")
    if (subcommand := " ".join(arguments.operands[:2])) in _PERSON_SUBCOMMANDS:
        return f"Only a person can run `wfm {subcommand}`. Give the user the command to type."
    if subcommand == "hooks uninstall":
        return SKIPS_HOOKS
    if command == "hook":
        return "`wfm hook` trusts its input as the user's word, so only the agent's hooks run it."
    if resumes and arguments.has("--yes", "-y"):
        return ONLY_A_PERSON.format("accept the commands of a run from elsewhere")
    if command in ("run", "resume") and arguments.has("--web"):
        return ONLY_A_PERSON.format("let a run use the web")
    level, workflow = arguments.options.get("--autonomy"), operand if command == "start" else None
    is_raised = level and autonomy.is_raised_by_option(root, level, workflow, resumes=resumes)
    return RAISES_AUTONOMY if is_raised else None


def _python_deny_reason(code: str) -> str | None:
    names = "|".join((*_PERSON_COMMANDS, *PERSON_FUNCTIONS))
    imports = (
        rf"(?m)(?:^|;)\s*(?:import wfm\b(?s:.*)\bwfm\.|from wfm\S* import [\w, ]*\b)({names})\b"
    )
    found = "wfm" in code and re.search(imports, code)
    return ONLY_A_PERSON.format(f"call `wfm.{found[1]}`") if found else None


def _skips_hooks(call: Call) -> bool:
    if call.program == "git config":
        arguments = parse_arguments(call.arguments, "-f --file --type")
        operands = [word.lower() for word in arguments.operands]
        is_set = operands[-2:-1] == ["core.hookspath"] and not arguments.has("--get", "--get-all")
        is_unset = arguments.has("--unset", "--unset-all") or operands[:1] == ["unset"]
        return is_set or (is_unset and "core.hookspath" in operands)
    if call.program not in ("git commit", "git merge"):
        return False
    # The value of `-u` and of `-S` is optional, and joined to it.
    words = [word for word in call.arguments if not re.match(r"-[uS]\S+$", word)]
    options = parse_arguments(words, _COMMIT_VALUE_OPTIONS).options
    settings = [*call.git_settings, *(v for k, v in call.variables.items() if "GIT_CONFIG" in k)]
    return (
        not {"--no-verify", "--no-verif", "--no-veri"}.isdisjoint(options)
        or (call.program == "git commit" and "-n" in options)
        or any("core.hookspath" in setting.lower() for setting in settings)
        or any(
            re.fullmatch(off, call.variables.get(name, "")) for name, off in _OFF_SWITCHES.items()
        )
    )
