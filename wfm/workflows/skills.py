"""A skill is a file that takes the place of one phase's prompt."""

import os
import re
from pathlib import Path

from wfm.errors import InputError
from wfm.wording import nearest
from wfm.workflows import plugins
from wfm.workflows.reading import FRONT_MATTER, Prompt, read_text


def find(root: Path, reference: str, place: str) -> Prompt:
    """`reference` is `PLUGIN:NAME`, or a path in the repository: a file, or a folder that holds
    `SKILL.md`. `place` is where it was named."""
    if named := re.fullmatch(r"([\w.-]+):([\w-]+)", reference):
        if named[1] not in (installed := plugins.installed()):
            hint = f"install it beside wfm; {nearest(named[1], installed)}"
            raise InputError(f'{place}: no plugin "{named[1]}" is installed', hint)
        root, base = installed[named[1]], installed[named[1]] / "skills" / named[2]
    else:
        base = root / reference
    options = (base, base / "SKILL.md", Path(f"{base}.md"))
    file = next(filter(os.path.isfile, options), None)  # False, not an error, for any name.
    if file is None or not file.resolve().is_relative_to(root.resolve()):
        raise InputError(
            f'{place}: no skill "{reference}"',
            "name a Markdown file in the repository, a folder with SKILL.md, or PLUGIN:NAME",
        )
    shown = str(file) if named else file.relative_to(root).as_posix()
    text = read_text(file, shown)
    start = matter.end() if (matter := FRONT_MATTER.match(text)) else 0
    return Prompt(text[start:], shown, text.count("\n", 0, start) + 1)
