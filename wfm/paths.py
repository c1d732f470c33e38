"""Where wfm's versioned files are. `store/bank_location.py` finds a repository's memory bank."""

META_PATH = "specs/meta"
CONFIG_PATH = f"{META_PATH}/wfm.yaml"
CONTRACT_PATH = f"{META_PATH}/workflow_contract.yaml"
SESSIONS_PATH = f"{META_PATH}/sessions"
MANAGER_PATH = f"{META_PATH}/workflow_manager"
REQUESTS_PATH = f"{MANAGER_PATH}/requests"
LOCAL = ".local"
"""The part of a run's folder that git ignores."""
WORKFLOW_SUFFIX = "_workflow.md"
ATTRIBUTES = ".gitattributes"

BANK_HOME = ".cline"
# Each core file by its usual name, with the other names that it goes by.
CORE_FILES = {
    "projectbrief.md": ("brief",),
    "productContext.md": ("product",),
    "systemPatterns.md": ("architecture",),
    "techContext.md": ("tech",),
    "activeContext.md": ("context",),
    "progress.md": (),
}
CORE_DIRECTORIES = (
    ".cline/core",
    ".cline/memory-bank",
    ".cline",
    "memory-bank",
    ".kilocode/rules/memory-bank",
    ".roo/memory-bank",
    ".windsurf/core",
    ".windsurf/memory-bank",
    ".windsurf",
    "cline_docs",
)


def is_workflow_file(path: str) -> bool:
    return path.rpartition("/")[0] == META_PATH and path.lower().endswith(WORKFLOW_SUFFIX)


def bears_on_grades(path: str) -> bool:
    return is_workflow_file(path) or path in (CONFIG_PATH, CONTRACT_PATH)


_CODE_SUFFIXES = """
    bash bats c cc cjs clj cpp cs css cts cxx dart erl ex exs fs go groovy h hpp hs hxx java jl js
    jsx kt kts lua m mjs ml mm mts php pl proto ps1 py pyi r rb rs scala scss sh svelte swift t tf
    ts tsx vue zig
""".split()  # noqa: SIM905


def is_code(path: str) -> bool:
    return "." in path and path.rpartition(".")[2].lower() in _CODE_SUFFIXES


# MERGED store.derived: How the manager's summaries are told from its records. The merge driver
# cannot wait for more.


STATE_PATH = f"{MANAGER_PATH}/state.json"
MARK = "derived by wfm, which rewrites it"


def is_summary(data: bytes) -> bool:
    return data.startswith(b"{") and MARK.encode() in data[:100]
