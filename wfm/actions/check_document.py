"""The action `check_document`."""

from pathlib import Path
from typing import Any

from wfm.actions import Job, action
from wfm.layout import META_PATH


@action(
    inputs={"path": "", "sections": []},
    output={"is_new": "boolean", "unfilled": ["text"], "problem": "optional text"},
)
def check_document(job: Job) -> dict[str, Any]:
    """Says whether the document at `path` `is_new`, and which of `sections` it lacks or leaves
    blank.

    `problem` says why `path` cannot be a document.
    """
    from wfm.specs.sections import sections
    from wfm.store.inputs import decode

    path, wanted = job.inputs["path"], job.inputs["sections"]
    if problem := _problem(job.checkout.root, path):
        return {"is_new": False, "problem": f"{path} {problem}."}
    file = job.checkout.root / path
    is_new = not file.exists()
    text = "" if is_new else decode(file.read_bytes())
    filled = {section.title.lower() for section in sections(text) if not section.is_blank}
    return {"is_new": is_new, "unfilled": [s for s in wanted if s.lower() not in filled]}


def _problem(root: Path, path: str) -> str | None:
    from wfm.memory.bank import Bank

    if not path.isprintable() or not (file := (root / path).resolve()).is_relative_to(root):
        return "is not in the repository"
    reserved = [*Bank.open(root).directories, META_PATH, ".git"]
    if any(file.is_relative_to(root / directory) for directory in reserved):
        return "is among wfm's or git's own files"
    if file.is_dir() or any(parent.is_file() for parent in file.parents):
        return "cannot be a file"
    if not file.exists() and file.suffix.lower() not in (".md", ".mdx", ".markdown"):
        return "does not exist, and a new document must be Markdown"
    return None
