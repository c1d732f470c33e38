"""Where wfm's versioned files are, besides the memory bank."""

META_PATH = "specs/meta"
CONFIG_PATH = f"{META_PATH}/wfm.yaml"
CONTRACT_PATH = f"{META_PATH}/workflow_contract.yaml"
SESSIONS_PATH = f"{META_PATH}/sessions"
MANAGER_PATH = f"{META_PATH}/workflow_manager"
REQUESTS_PATH = f"{MANAGER_PATH}/requests"
LOCAL = ".local"
"""The part of a run's folder that git ignores."""
WORKFLOW_SUFFIX = "_workflow.md"


def is_workflow_file(path: str) -> bool:
    return path.rpartition("/")[0] == META_PATH and path.lower().endswith(WORKFLOW_SUFFIX)


def bears_on_grades(path: str) -> bool:
    return is_workflow_file(path) or path in (CONFIG_PATH, CONTRACT_PATH)
