"""How the manager's summaries are told from its records. The merge driver cannot wait for more."""

from wfm.layout import MANAGER_PATH

STATE_PATH = f"{MANAGER_PATH}/state.json"
MARK = "derived by wfm, which rewrites it"


def is_summary(data: bytes) -> bool:
    return data.startswith(b"{") and MARK.encode() in data[:100]
