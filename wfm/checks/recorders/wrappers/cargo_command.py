"""Runs in place of `cargo test`.

It builds only the targets that hold a selected test, and has `rust_binary` run each test binary and
rustdoc. Where LLVM's tools fit rustc, the workspace's own crates are instrumented in every run,
measured or not, so that no run rebuilds what the last one built.
"""

import contextlib
import json
import os
import re
import tomllib
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

from . import common, rust_coverage

_VALUES = """
    -p --package --exclude --bin --example --test --bench -F --features -j --jobs --profile --target
    --target-dir --manifest-path --lockfile-path --message-format --color --config -Z -C"""
_KINDS = ("bin", "example", "test", "bench")
_GROUPS = {"--bins": "bin", "--examples": "example", "--benches": "bench", "--lib": "lib"}
_TARGET_FLAGS = {"--doc", "--tests", "--all-targets", *_GROUPS, *(f"--{kind}" for kind in _KINDS)}
_NOT_RECORDED = {"--no-run", "--target", "--help", "-h", "--list", "-C"}
DOCTEST = re.compile(r"(.*?)::.*\(doctest \d+\)")

Target = dict[str, Any]
"""From `cargo metadata`, with one `kind`, `harness`, `path`, and the package that it is `of`."""


def main(folder: str, arguments: list[str]) -> None:
    common.wrap(["cargo", *arguments], lambda: _prepare(common.Session(folder), arguments))


def _prepare(session: common.Session, words: list[str]) -> Callable[[], int] | None:
    arguments = Arguments(words)
    if session.is_inside_test or arguments.subcommand not in ("test", "t"):
        if "nextest" in words:
            session.log_unseen(session.measure)
        return None
    try:
        return CargoTest(session, arguments).run
    except Exception:
        session.log_unseen(session.measure)
        raise


class Arguments:
    def __init__(self, words: list[str]) -> None:
        self.toolchain = words[:1] if words[0].startswith("+") else []
        self.options: list[tuple[str, str | None]] = []
        self.for_binary: list[str] = []
        plain, rest, values = [], iter(words[len(self.toolchain) :]), _VALUES.split()
        for word in rest:
            name, equals, value = word.partition("=")
            if word == "--":
                self.for_binary = [word, *rest]
            elif not word.startswith("-"):
                plain.append(word)
            elif name in values:
                self.options.append((name, value if equals else next(rest)))
            elif word[:2] in values:
                self.options.append((word[:2], word[2:]))
            else:
                self.options.append((word, None))
        self.subcommand, *self.filters = plain or [""]
        self.names = {name for name, _ in self.options}

    def values(self, *names: str) -> list[str]:
        return [value for name, value in self.options if name in names and value]

    def spell(self, names: Iterable[str]) -> list[str]:
        kept = set(names)
        options = (option for option in self.options if option[0] in kept)
        return [word for option in options for word in option if word is not None]


class CargoTest:
    """One `cargo test` command."""

    def __init__(self, session: common.Session, arguments: Arguments) -> None:
        self.session, self.arguments = session, arguments
        rustc = [os.environ.get("RUSTC", "rustc"), *arguments.toolchain]
        about = rust_coverage.describe(rustc)
        settings = dict(_settings(arguments))
        if {*arguments.names, *arguments.for_binary} & _NOT_RECORDED or any(
            re.fullmatch(_taken_settings(about["host"]), name) for name in settings
        ):
            raise common.NotRecordableError
        self.cargo = ["cargo", *arguments.toolchain]
        located = arguments.spell(["--manifest-path", "--config", "-Z"])
        query = [*self.cargo, "metadata", "--no-deps", "--format-version=1", *located]
        self.metadata = json.loads(common.ask(query))
        self.targets = [t for each in self.metadata["packages"] for t in self._targets_of(each)]
        if not self.targets:
            raise common.NotRecordableError
        self.tools = None if _has_own_coverage(settings) else rust_coverage.find_tools(rustc, about)
        self.wants_json = "json" in "".join(arguments.values("--message-format"))
        self.folder = session.new_folder()
        self.added = self._plan(about["host"])
        self.artifacts: list[dict[str, Any]] = []
        self.errors: dict[str, str] = {}

    def run(self) -> int:
        self.session.log_command()
        if self.tools:
            (self.session.folder / rust_coverage.INSTRUMENTED).touch()
            os.environ["LLVM_PROFILE_FILE"] = os.devnull  # Build scripts may link the crates.
        wanted = self._selected_targets()
        code = self._cargo(None) if wanted is None else self._run_targets(wanted)
        if self.session.on_failure == "continue":
            self._run_past_errors(self._included() or [] if wanted is None else wanted)
        for path, message in self.errors.items():
            self.session.log_load_error(path, message)
        with contextlib.suppress(Exception):
            if self.session.measure:
                build = rust_coverage.Build(self.session, self.metadata, self.artifacts, self.tools)
                build.log_files(self.folder)
            self.session.log_end(code)
        return code

    def _plan(self, host: str) -> list[str]:
        """Write down what `rust_binary` needs to know. Returns the options to add."""
        plan = {
            "workspace": self.metadata["workspace_root"],
            "targets": {os.path.normpath(each["src_path"]): each for each in self.targets},
            "is_instrumented": bool(self.tools),
            "wants_json": self.wants_json,
        }
        (self.folder / "plan").write_text(json.dumps(plan))
        runner = common.write_launcher(self.folder / "runner", "rust_binary", self.folder)
        rustdoc = common.write_launcher(self.folder / "rustdoc", "rust_doctests", self.folder)
        settings = {f'target."{host}".runner': [str(runner)], "build.rustdoc": str(rustdoc)}
        if self.tools:
            settings["build.rustc-workspace-wrapper"] = str(rust_coverage.INSTRUMENT)
        added = [f"--config={k}={json.dumps(v, ensure_ascii=False)}" for k, v in settings.items()]
        if self.session.on_failure == "continue" and "--no-fail-fast" not in self.arguments.names:
            added.append("--no-fail-fast")
        return added if self.wants_json else [*added, "--message-format=json"]

    def _targets_of(self, package: dict[str, Any]) -> Iterator[Target]:
        manifest = tomllib.loads(Path(package["manifest_path"]).read_text("utf-8-sig"))
        for target in package["targets"]:
            kind = target["kind"][0] if target["kind"][0] in (*_KINDS, "custom-build") else "lib"
            declared = [manifest.get("lib", {})] if kind == "lib" else manifest.get(kind, [])
            own = [each for each in declared if kind == "lib" or each["name"] == target["name"]]
            if path := self.session.relative(target["src_path"]):
                harness = all(each.get("harness", True) for each in own)
                yield target | {"kind": kind, "path": path, "harness": harness, "of": package["id"]}

    def _included(self) -> list[Target] | None:
        """The targets that the command builds, with doctests apart. `None` if that is unclear."""
        arguments, ids = self.arguments, {p["name"]: p["id"] for p in self.metadata["packages"]}
        named, excluded = arguments.values("-p", "--package"), arguments.values("--exclude")
        has_pattern = re.search(r"[*?[]", "".join(arguments.values(*_TARGET_FLAGS)))
        if arguments.names & {"--workspace", "--all"}:
            packages = [ids[name] for name in ids if name not in excluded]
        else:
            default = self.metadata.get("workspace_default_members")
            packages = [ids.get(name) for name in named] or default
        if has_pattern or not packages or not {*named, *excluded} <= ids.keys():
            return None
        targets = [each for each in self.targets if each["of"] in packages]
        targets += [each | {"kind": "doc"} for each in targets if each["doctest"]]
        return list(filter(self._is_included, targets))

    def _is_included(self, target: Target) -> bool:
        kind, flags = target["kind"], self.arguments.names & _TARGET_FLAGS
        if kind == "doc":
            return "--doc" in flags or not (flags or self.arguments.filters)
        is_named = target["name"] in self.arguments.values(f"--{kind}")
        is_in_group = kind in {_GROUPS.get(flag) for flag in flags} or "--all-targets" in flags
        is_default = target["test"] and (not flags or "--tests" in flags)
        return kind != "custom-build" and bool(is_named or is_in_group or is_default)

    def _selected_targets(self) -> list[Target] | None:
        """`None` leaves the choice to the command."""
        if not (only := self.session.only) or (included := self._included()) is None:
            return None
        doctests = [found[1] for found in map(DOCTEST.fullmatch, only) if found]
        paths = {name.partition("::")[0] for name in only if not DOCTEST.fullmatch(name)}
        wanted = [t for t in included if t["kind"] != "doc" and t["path"] in paths]
        # Such as an example or a build script, which the command builds and does not test.
        only_built = {t["path"] for t in self.targets} & set(only) - {t["path"] for t in wanted}
        # Cargo skips a target that lacks its features, but refuses to have it named.
        if only_built or any("required-features" in each for each in wanted):
            return None
        libraries = (each for each in included if each["kind"] == "doc")
        return wanted + [each for each in libraries if may_have_doctests(each, doctests)]

    def _run_targets(self, targets: list[Target]) -> int:
        """The packages stay as they are, since they decide the features of dependencies."""
        flags = {
            f"--{each['kind']}={each['name']}" if each["kind"] in _KINDS else f"--{each['kind']}"
            for each in targets
        }
        code = self._cargo(sorted(flags - {"--doc"})) if flags - {"--doc"} else 0
        if "--doc" in flags and (not code or self.session.on_failure == "continue"):
            code = self._cargo(["--doc"]) or code
        return code

    def _run_past_errors(self, targets: list[Target]) -> None:
        """Cargo runs no test at all if one target does not compile."""
        targets = [each for each in targets if "required-features" not in each]
        known = 0
        while len(self.errors) > known:
            known = len(self.errors)
            broken = {each["kind"] for each in self.targets if each["path"] in self.errors}
            # `--lib` and `--doc` stand for every package's library.
            ruled_out = ("lib", "doc") if "lib" in broken else ()
            left = (t for t in targets if t["path"] not in self.errors)
            self._run_targets([each for each in left if each["kind"] not in ruled_out])

    def _cargo(self, target_flags: list[str] | None) -> int:
        arguments = self.arguments
        names = arguments.names - (set() if target_flags is None else _TARGET_FLAGS)
        options = arguments.spell(names - (set() if self.wants_json else {"--message-format"}))
        is_building, errors = True, dict[str, str]()

        def on_output(line: bytes) -> None:
            nonlocal is_building
            is_message = is_building and line.startswith(b'{"reason":')
            if self.wants_json or not is_message:
                common.print_out(line)
            if is_message:
                message = json.loads(line)
                is_building = message["reason"] != "build-finished"
                self._note(message, errors)

        argv = [*self.cargo, "test", *self.added, *options, *(target_flags or ())]
        argv += [*arguments.filters, *arguments.for_binary]
        code = common.run(argv, on_output, common.print_error)
        self.errors |= errors
        return code

    def _note(self, message: dict[str, Any], errors: dict[str, str]) -> None:
        if message["reason"] == "compiler-artifact":
            self.artifacts.append(message)
        elif message["reason"] == "compiler-message":
            text = message["message"]["rendered"] or ""
            if not self.wants_json:
                common.print_error(text.encode())
            path = self.session.relative(message["target"]["src_path"])
            if path and message["message"]["level"].startswith("error"):
                errors[path] = errors.get(path, "") + text


def may_have_doctests(library: Target, paths: Iterable[str]) -> bool:
    """Whether a library's documentation may be in one of these files."""
    folder = str(library["path"]).rpartition("/")[0].removesuffix("src")
    return any(path.startswith(folder) or not path.endswith(".rs") for path in paths)


def _settings(arguments: Arguments) -> Iterator[tuple[str, str]]:
    """Cargo's settings from all its sources, each named like its environment variable."""
    home = Path(os.environ.get("CARGO_HOME") or Path.home() / ".cargo")
    folders = [*(each / ".cargo" for each in (Path.cwd(), *Path.cwd().parents)), home]
    files = [folder / name for folder in folders for name in ("config", "config.toml")]
    texts = [file.read_text("utf-8-sig") for file in files if file.is_file()]
    for given in arguments.values("--config"):
        texts.append(given if "=" in given else Path(given).read_text("utf-8-sig"))
    for text in texts:
        yield from _flatten("CARGO", tomllib.loads(text))
    yield from ((name, value) for name, value in os.environ.items() if value)


def _flatten(name: str, value: object) -> Iterator[tuple[str, str]]:
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from _flatten(f"{name}_{_as_variable(key)}", inner)
    else:
        yield name, str(value)


def _as_variable(key: str) -> str:
    return re.sub("[-.]", "_", key.upper())


def _taken_settings(host: str) -> str:
    """The pattern of the settings that wfm needs for itself, or that send tests elsewhere."""
    runner = rf"CARGO_TARGET_(?:{_as_variable(host)}|CFG\(.*)_RUNNER"
    return rf"{runner}|CARGO_BUILD_TARGET|(?:CARGO_BUILD_)?RUSTDOC"


def _has_own_coverage(settings: dict[str, str]) -> bool:
    """Whether the project writes profiles of its own, or has its own use for the wrapper."""
    return any(
        name.endswith(("RUSTC_WORKSPACE_WRAPPER", "LLVM_PROFILE_FILE"))
        or (name.endswith("FLAGS") and re.search("instrument-coverage|profile-generate", value))
        for name, value in settings.items()
    )
