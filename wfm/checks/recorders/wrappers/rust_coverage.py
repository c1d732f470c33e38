"""Which files a Rust test binary was built from, and which of their code it ran."""

import filecmp
import json
import os
import re
import shutil
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from . import common

INSTRUMENT = Path(__file__).with_name("instrument.sh")
INSTRUMENTED = "instrumented"
"""A file in the session's folder, once a command has instrumented a build."""
STRAY_PROFILE = re.compile(r"default_\d+_\d+_\d+\.profraw")
"""What an instrumented program writes in its working directory, if no variable names a file."""
_DEFINING_CRATE = re.compile(r"(?:Cs[0-9a-zA-Z]*_|_ZN)\d+(\w+)")
_FUNCTION = re.compile(rb"(?m)^[^/\n]*\bfn \w[^;]*\{")
_UNSEEN, _MISSED, _RAN = b" ", b"-", b"+"
_RAN_CODE = re.compile(rb"(?:^ *)?\+(?:[+ ]*\+)?(?: *$)?")
_OPENER = re.compile(
    rb"\s*(?:(?:let|loop|unsafe|match|if|while|return|'\w+)\b.*[=({[]|\{|#\[.*\])\s*"
)

Artifact = dict[str, Any]
Regions = dict[common.Block, bool]
"""Whether each region of a file ran."""


class Tools(NamedTuple):
    profdata: str
    cov: str


def describe(rustc: list[str]) -> dict[str, str]:
    """What `rustc -vV` prints."""
    return dict(re.findall(r"(?m)^([\w -]+): (.*)", common.ask([*rustc, "-vV"])))


def has_tools(rustc: list[str]) -> bool:
    try:
        return find_tools(rustc, describe(rustc)) is not None
    except (OSError, common.ProgramError):
        return False


def find_tools(rustc: list[str], about: Mapping[str, str]) -> Tools | None:
    """LLVM's tools, of the version that rustc has. `about` is from `describe`."""
    major = about.get("LLVM version", "").partition(".")[0]
    sysroot = common.ask([*rustc, "--print", "sysroot"]).strip()
    own = Path(sysroot, "lib/rustlib", about["host"])
    has_runtime = any((own / "lib").glob("libprofiler_builtins-*"))
    if not (major and has_runtime and os.access(INSTRUMENT, os.X_OK)):
        return None
    for folder in (str(own / "bin"), *os.get_exec_path()):
        for suffix in ("", f"-{major}"):
            profdata, cov = (
                shutil.which(f"llvm-{name}{suffix}", path=folder) for name in Tools._fields
            )
            if profdata and cov and f"version {major}." in _version_of(cov):
                return Tools(profdata, cov)
    return None


def _version_of(program: str) -> str:
    try:
        return common.ask([program, "--version"])
    except Exception:
        return ""


def sources(dep_info: Path, workspace: str) -> list[str]:
    """The files that rustc read for a crate, starting with its root."""
    rule = dep_info.read_text("utf-8").partition("\n")[0].partition(".d: ")[2]
    names = (name.replace("\\ ", " ") for name in re.split(r"(?<!\\) ", rule))
    return [os.path.normpath(Path(workspace, name)) for name in names]


def take_stray_profiles(session: common.Session, scratch: Path) -> None:
    """A program that a test starts with an empty environment writes its profile in the package."""
    marker = session.folder / INSTRUMENTED
    for file in Path.cwd().glob("*.profraw") if marker.exists() else ():
        if STRAY_PROFILE.fullmatch(file.name) and file.stat().st_mtime >= marker.stat().st_mtime:
            shutil.move(file, scratch)


class Build:
    """What one `cargo test` command has built."""

    def __init__(
        self,
        session: common.Session,
        metadata: dict[str, Any],
        artifacts: list[Artifact],
        tools: Tools | None,
    ) -> None:
        self.session, self.tools, self.workspace = session, tools, metadata["workspace_root"]
        self.packages = {each["id"]: each for each in metadata["packages"]}
        self.artifacts = [each for each in artifacts if session.relative(each["manifest_path"])]
        self._files: dict[str, list[str]] = {}

    def log_files(self, folder: Path) -> None:
        records = {file.parent: json.loads(file.read_bytes()) for file in folder.glob("*/binary")}
        linked = {scratch: self._linked(record) for scratch, record in records.items()}
        visible = set(self._files_of(filter(self._is_instrumented, self.artifacts)))
        for scratch, record in records.items():
            if not (record["program"] or record["keeps_programs"]):
                visible -= set(self._files_of(linked[scratch]))
        used = set[str]()
        for scratch, record in records.items():
            loaded, programs = set(self._files_of(linked[scratch])), self._programs(record)
            reachable = visible & {*loaded, *self._files_of(programs)}
            executed = self._executed(scratch, record, programs, reachable) if reachable else {}
            loaded |= {path for path, blocks in executed.items() if blocks}
            self.session.log_files(scratch.name, loaded, executed)
            used |= loaded
        # Build scripts have run, and tests may have started a program that has no counters.
        scripts = (each for each in self.artifacts if each["target"]["kind"] == ["custom-build"])
        started = (program for record in records.values() for program in self._programs(record))
        outside = {*self._files_of(scripts), *(set(self._files_of(started)) - visible)}
        self.session.log_unseen(outside - used)

    def _is_instrumented(self, artifact: Artifact) -> bool:
        is_member = artifact["package_id"] in self.packages
        runs_in_build = {"custom-build", "proc-macro"} & set(artifact["target"]["kind"])
        return bool(self.tools) and is_member and not runs_in_build

    def _linked(self, record: dict[str, Any]) -> list[Artifact]:
        """The binary's own crate, and the libraries of the tree that its package depends on."""
        manifests = {each["manifest_path"]: each for each in self.packages.values()}
        reached = [self.packages[record["package"]]["manifest_path"]]
        for manifest in reached:
            for dependency in manifests.get(manifest, {}).get("dependencies", ()):
                kinds = (None, "dev") if manifest == reached[0] else (None,)
                found = f"{dependency.get('path')}/Cargo.toml"
                reached += [found] if dependency["kind"] in kinds and found not in reached else []
        own = [a for a in self.artifacts if a["executable"] == (record["program"] or "")]
        others = (a for a in self.artifacts if a["manifest_path"] in reached)
        libraries = [a for a in others if not a["executable"] and _is_library(a)]
        # A library's unit tests are another build of the same crate.
        libraries = [a for a in libraries if not own or a["target"]["src_path"] != record["root"]]
        named = "".join(_dep_info(each).read_text("utf-8") for each in own)
        names = re.findall(r"(?m)^# env-dep:CARGO_BIN_EXE_(.*?)=", named)
        return own + libraries + [a for a in self._programs(record) if a["target"]["name"] in names]

    def _programs(self, record: dict[str, Any]) -> list[Artifact]:
        """The programs that cargo builds for a package's integration tests to start."""
        own = (each for each in self.artifacts if each["package_id"] == record["package"])
        return [each for each in own if each["executable"] and not each["profile"]["test"]]

    def _files_of(self, artifacts: Iterable[Artifact]) -> Iterator[str]:
        for artifact in artifacts:
            if (key := artifact["filenames"][0]) not in self._files:
                read = sources(_dep_info(artifact), self.workspace)
                self._files[key] = self.session.measured(read)
            yield from self._files[key]

    def _executed(
        self, scratch: Path, record: dict[str, Any], programs: list[Artifact], paths: set[str]
    ) -> dict[str, list[common.Block]]:
        objects = [record["program"]] if record["program"] else list(scratch.glob("doctest.*"))
        objects += [each["executable"] for each in programs]
        regions = self._regions(scratch, objects)
        executed = {}
        for path in paths:
            source = (self.session.root / path).read_bytes()
            # A function that nothing calls may not be linked, and then has no regions.
            if path in regions or (path.endswith(".rs") and _FUNCTION.search(source)):
                executed[path] = list(_blocks(source.split(b"\n"), regions.get(path, {})))
        return executed

    def _regions(self, scratch: Path, objects: list[Any]) -> dict[str, Regions]:
        if not (self.tools and objects and (profiles := list(scratch.glob("*.profraw")))):
            return {}
        merged, listed = scratch / "merged", scratch / "profiles"
        listed.write_bytes(b"".join(b"1,%s\n" % bytes(each) for each in profiles))
        merge = ["merge", "-sparse", "-failure-mode=all", "-f", str(listed), "-o", str(merged)]
        common.ask([self.tools.profdata, *merge])
        export = ["export", "-skip-expansions", f"-instr-profile={merged}"]
        report = common.ask([self.tools.cov, *export, *(f"-object={each}" for each in objects)])
        by_name: defaultdict[str, Regions] = defaultdict(dict)
        for function in json.loads(report)["data"][0]["functions"]:
            # A doctest's own code claims lines of the file that documents it.
            crate = _DEFINING_CRATE.search(function["name"])
            for a, b, c, d, count, file, _, kind in function["regions"]:
                if kind == 0 and not (crate and crate[1].startswith("rust_out")):
                    regions, block = by_name[function["filenames"][file]], (a, b - 1, c, d - 1)
                    regions[block] = regions.get(block, False) or count > 0
        return {
            path: regions
            for name, regions in by_name.items()
            for path in self.session.measured([Path(self.workspace, name)])
        }


def _is_library(artifact: Artifact) -> bool:
    return not {"custom-build", "bin", "example", "test", "bench"} & set(artifact["target"]["kind"])


def _dep_info(artifact: Artifact) -> Path:
    """rustc writes it beside the file that it builds. Cargo may name a copy of that file."""
    file = Path(artifact["filenames"][-1])
    name = file.name if artifact["executable"] else file.stem.removeprefix("lib")
    if re.search(r"-[0-9a-f]{16}$", name):
        return file.with_name(f"{name}.d")
    if artifact["target"]["kind"] == ["custom-build"]:
        return next(file.parent.glob("*.d"))
    folders, crate = (file.parent / "deps", file.parent), name.replace("-", "_")
    for found in (each for folder in folders for each in folder.glob(f"{crate}-*.d")):
        built = found.with_name(file.name.replace(name, found.stem))
        if built.exists() and filecmp.cmp(built, file):
            return found
    return file.parent / "deps" / f"{crate}.d"  # A dynamic library has no hash in its name.


def _blocks(lines: list[bytes], regions: Regions) -> Iterator[common.Block]:
    """The code that ran, where the innermost region decides.

    Regions leave out keywords and punctuation, such as `let`. Those have run if the regions beside
    them on their line have, or, on a line that only opens a statement, if the next line has.
    """
    marks = [bytearray(_UNSEEN * (len(line) + 1)) for line in lines]
    for block in sorted(regions, key=lambda b: (b[0], b[1], -b[2], -b[3])):
        first, start, last, end = block
        for number, row in enumerate(marks[first - 1 : last], first):
            left, right = start if number == first else 0, end if number == last else len(row)
            row[left:right] = (_RAN if regions[block] else _MISSED) * len(row[left:right])
    has_next_run = False
    for number in range(len(lines), 0, -1):
        line, row = lines[number - 1], marks[number - 1]
        if has_next_run and not row.strip() and _OPENER.fullmatch(line):
            row[:] = _RAN * len(row)
        if line.strip() and not line.lstrip().startswith(b"//"):
            has_next_run = row.lstrip().startswith(_RAN)
        yield from ((number, run.start(), number, run.end()) for run in _RAN_CODE.finditer(row))
