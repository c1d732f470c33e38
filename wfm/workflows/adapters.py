"""The table of adapters, each of which applies another tool's settings to a workflow."""

import pkgutil
from pathlib import Path

from wfm.errors import InputError
from wfm.text import nearest
from wfm.workflows.read import Draft

_ADAPTERS = {"faber_toml": "wfm.extras.faber_config:apply_faber_toml"}


def apply(name: str, draft: Draft, root: Path) -> None:
    if name not in _ADAPTERS:
        place = draft.place(["adapter"])
        raise InputError(f'{place}: unknown adapter "{name}"', nearest(name, _ADAPTERS))
    pkgutil.resolve_name(_ADAPTERS[name])(draft, root)
