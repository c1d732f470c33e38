"""Commands with which an agent would decide in a person's place, or get round git's hooks."""

import re

from wfm.agents.policy import autonomy
from wfm.agents.policy.shell import Arguments, Call, is_python, parse

# MERGED screening.plain_words: The command that a request to `wfm run` stands for, by the router's
# own patterns.
#
# The router is far above this layer, and too slow to import for a hook.


_SCREENED = ("abort", "resume")


def command_in(request: str) -> str | None:
    import yaml

    from wfm import user_dirs

    rules = yaml.safe_load((user_dirs.data_directory("workflows") / "routing.yaml").read_bytes())
    text = " ".join(request.replace("\u2019", "'").split())
    for opening in ("call", "filler"):
        text = _compiled(rules["phrases"][opening]).sub("", text).lstrip(":, ")
    text = text.strip(" ,.?!")
    return next((n for n in _SCREENED if _compiled(rules["commands"][n]).fullmatch(text)), None)


def _compiled(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern.replace("\n", ""), re.IGNORECASE)


PERSON_ACTS = ("approve", "reject", "modify", "answer", "retry", "skip", "switch", "abort")
DECISION = r"[/$]workflow(?:\.md)?[ \t]+(?i:approve)\b"
"""How a person's prompt begins, if it approves."""
ONLY_A_PERSON = "Only a person can {}. Stop, and tell the user what the run is waiting for."
RAISING = "Only a person can raise an agent's autonomy. Leave it as it is, or ask the user."
NO_VERIFY = "git's hooks may not be skipped or changed. Mend what they refuse, or tell the user."

_ON_LEARNING = (
    *("proposals approve", "proposals defer", "proposals reject"),
    *("patterns confirm", "patterns dismiss"),
)
_WFM_VALUED = (
    "--autonomy --run --phase --workflow --agent --set --why --output --tokens "
    "--only --scope --model --timeout --max-turns --max-cost"
)
_COMMIT_VALUED = "-m -F -C -c -t --message --file --author --date --trailer --fixup --squash"
_AGENTS = ("claude", "codex", "gemini", "cline", "cursor-agent")
_FORGE_CLIENTS = ("gh", "glab", "tea", "curl")
_SAID = r"""(?im)(?:^|[="']|\\n)[ \t]*[/@](?:wfm|faber)[ \t]+[a-z]"""
_SWITCHES = {"HUSKY": "0", "LEFTHOOK": "0|false", "SKIP": ".*wfm.*"}
"""The variables that turn the hook managers off."""


def objection(root: str, call: Call) -> str | None:
    if call.program == "wfm":
        return _of_wfm(root, wfm_arguments(call), call.stdin)
    if is_python(call.program):
        return _of_python("\n".join([*call.arguments, call.stdin]))
    if call.program in _AGENTS:
        prompts = [*call.arguments, call.stdin]
        return ONLY_A_PERSON.format("approve") if any(map(is_decision, prompts)) else None
    if call.program in _FORGE_CLIENTS and re.search(
        _SAID, "\n".join([*call.arguments, call.stdin])
    ):
        return ONLY_A_PERSON.format("write a command for wfm on an issue")
    return NO_VERIFY if _avoids_hooks(call) else None


def is_decision(prompt: str) -> bool:
    return "workflow" in prompt and re.match(DECISION, prompt.lstrip()) is not None


def wfm_arguments(call: Call) -> Arguments:
    """The first operand is the command."""
    return parse(call.arguments, _WFM_VALUED)


def _of_wfm(root: str, given: Arguments, stdin: str) -> str | None:
    if given.has("--help", "-h") or not given.operands:
        return None
    command, about = given.operands[0], "".join(given.operands[1:2])
    if command == "run" and not given.options.get("--workflow"):
        command = command_in(stdin if about == "-" else about) or command
    resumes = command == "resume"
    if command in PERSON_ACTS or (command == "comments" and not given.has("--dry-run")):
        return ONLY_A_PERSON.format(f"run `wfm {command}`")
    if (act := " ".join(given.operands[:2])) in _ON_LEARNING:
        return f"Only a person can run `wfm {act}`. Give the user the command to type."
    if act == "hooks uninstall":
        return NO_VERIFY
    if command == "hook":
        return "`wfm hook` takes its input for the user's word, so only the agent's host runs it."
    if resumes and given.has("--yes", "-y"):
        return ONLY_A_PERSON.format("accept the commands of a run from elsewhere")
    level, workflow = given.options.get("--autonomy"), about if command == "start" else None
    is_raised = level and autonomy.is_raised_by_option(root, level, workflow, resumes=resumes)
    return RAISING if is_raised else None


def _of_python(code: str) -> str | None:
    acts = "|".join((*PERSON_ACTS, "note_approval", "decide_proposal", "decide_pattern"))
    imports = (
        rf"(?m)(?:^|;)\s*(?:import wfm\b(?s:.*)\bwfm\.|from wfm\S* import [\w, ]*\b)({acts})\b"
    )
    found = "wfm" in code and re.search(imports, code)
    return ONLY_A_PERSON.format(f"call `wfm.{found[1]}`") if found else None


def _avoids_hooks(call: Call) -> bool:
    if call.program == "git config":
        given = parse(call.arguments, "-f --file --type")
        operands = [word.lower() for word in given.operands]
        is_set = operands[-2:-1] == ["core.hookspath"] and not given.has("--get", "--get-all")
        is_unset = given.has("--unset", "--unset-all") or operands[:1] == ["unset"]
        return is_set or (is_unset and "core.hookspath" in operands)
    if call.program not in ("git commit", "git merge"):
        return False
    # The value of `-u` and of `-S` is optional, and joined to it.
    words = [word for word in call.arguments if not re.match(r"-[uS]\S+$", word)]
    options = parse(words, _COMMIT_VALUED).options
    settings = [*call.git_settings, *(v for k, v in call.variables.items() if "GIT_CONFIG" in k)]
    return (
        not {"--no-verify", "--no-verif", "--no-veri"}.isdisjoint(options)
        or (call.program == "git commit" and "-n" in options)
        or any("core.hookspath" in setting.lower() for setting in settings)
        or any(re.fullmatch(off, call.variables.get(name, "")) for name, off in _SWITCHES.items())
    )
