"""Reads a tool's XML report piece by piece. expat itself refuses entities that expand too far."""

from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree

MAX_DEPTH = 100


def elements(file: Path, *tags: str) -> Iterator[ElementTree.Element]:
    """Each that has one of `tags`, whole. Raises `ValueError` where the file is damaged."""
    above: list[ElementTree.Element] = []
    wanted = 0
    try:
        with file.open("rb") as stream:
            for event, element in ElementTree.iterparse(stream, ("start", "end")):
                if event == "start":
                    above.append(element)
                    wanted += element.tag in tags
                    if len(above) > MAX_DEPTH:
                        raise ValueError(f"nested more than {MAX_DEPTH} deep")
                    continue
                above.pop()
                if element.tag in tags:
                    wanted -= 1
                    yield element
                if above and not wanted:
                    del above[-1][0]
    except (ElementTree.ParseError, LookupError) as error:  # The latter, for an unknown encoding.
        raise ValueError(str(error)) from None
