"""Adds to the Markdown below the front matter."""

from wfm.workflows import reading
from wfm.workflows.editing import UnfitError


def add_to_section(text: str, heading: str, addition: str) -> str:
    """After the section's last words. A section that is missing is added to the end of the file."""
    text += "" if text.endswith("\n") else "\n"
    if not (section := reading.parse(text, "").prompts.get(heading.lower())):
        text += f"\n## {heading}\n{addition}\n"
        if heading.lower() not in reading.parse(text, "").prompts:
            raise UnfitError("the file ends in a code block or a comment that is never closed")
        return text
    lines, own = text.split("\n"), section.text.rstrip().split("\n")
    joins_a_list = own[-1].startswith("- ") and addition.startswith("- ")
    lines.insert(section.line - 1 + len(own), addition if joins_a_list else f"\n{addition}")
    return "\n".join(lines).removesuffix("\n") + "\n"
