"""The command that a request to `wfm run` stands for, by the router's own patterns.

The router is far above this layer, and too slow to import for a hook.
"""

import re

_SCREENED = ("abort", "resume")


def command_in(request: str) -> str | None:
    import yaml

    from wfm.store import places

    rules = yaml.safe_load((places.packaged("workflows") / "routing.yaml").read_bytes())
    text = " ".join(request.replace("\u2019", "'").split())
    for opening in ("call", "filler"):
        text = _compiled(rules["phrases"][opening]).sub("", text).lstrip(":, ")
    text = text.strip(" ,.?!")
    return next((n for n in _SCREENED if _compiled(rules["commands"][n]).fullmatch(text)), None)


def _compiled(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern.replace("\n", ""), re.IGNORECASE)
