"""Reads line coverage from a Cobertura or an lcov report."""

import os
import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from pathlib import Path

from wfm import readers
from wfm.errors import WfmError

Lines = dict[str, dict[int, bool]]
"""For each file, by its path from the root, whether each line that can run did run."""


def read(report: Path, root: Path) -> Lines:
    hint = "have the command write Cobertura XML or lcov"
    if report.stat().st_size > readers.MAX_BYTES:
        raise WfmError(f"the coverage report {report.name} is larger than 128 MiB", hint)
    text = readers.decode(report.read_bytes(), "surrogateescape").strip()
    lines: Lines = defaultdict(dict)
    try:
        for name, number, hits in _cobertura(report, root) if text[:1] == "<" else _lcov(text):
            # A file appears once for each class, or for each test that ran it.
            file = lines[name.replace("\\", "/")]
            file[number] = file.get(number, False) or hits > 0
    except (ValueError, KeyError) as error:
        raise WfmError(f"the coverage report {report.name} is damaged ({error})", hint) from None
    base, found = _base_folder(report, root, lines), Lines()
    for name, file in lines.items():
        merged = found.setdefault(Path(os.path.relpath(base / name, root)).as_posix(), {})
        merged |= {number: ran or merged.get(number, False) for number, ran in file.items()}
    return found


def _base_folder(report: Path, root: Path, names: Collection[str]) -> Path:
    """The folder that relative names start from: where the tool ran, which the report omits.

    Of those between the report and the root, it is the nearest that has the most of the files.
    """
    folders = [folder for folder in report.parents if folder.is_relative_to(root)] or [root]
    if len(folders) == 1:
        return root
    counts = {folder: sum(os.path.exists(folder / name) for name in names) for folder in folders}  # noqa: PTH110
    return max(folders, key=counts.__getitem__) if any(counts.values()) else root


def _cobertura(report: Path, root: Path) -> Iterator[tuple[str, int, float]]:
    sources = []
    for unit in readers.xml_elements(report, "source", "class"):
        if unit.tag == "source":
            sources.append((unit.text or "").strip())
            continue
        if "sourcefilename" in unit.attrib:
            hint = "convert it to Cobertura XML"
            raise WfmError(f"{report.name} is a JaCoCo report, which wfm does not read", hint)
        name = unit.attrib["filename"]
        candidates = (root / source / name for source in sources)
        file = str(next(filter(os.path.exists, candidates), name))
        for line in unit.iterfind("lines/line"):
            yield file, int(line.attrib["number"]), float(line.attrib["hits"])


def _lcov(text: str) -> Iterator[tuple[str, int, float]]:
    file = ""
    for line in re.finditer(r"(?mi)^[ \t]*(SF|DA):(.*)", text):
        key, value = line.groups()
        if key.upper() == "SF":
            file = value.strip()
        else:
            number, hits, *_ = value.split(",")
            yield file, int(number), float(hits)
