"""The contract's rules, checked on a workflow in plain prose."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from wfm.extras.prose_workflows.read import Prose
from wfm.markdown import FENCE, Line
from wfm.workflows.contract.model import Contract
from wfm.workflows.contract.violations import ContractViolation, Profile

_NEARBY = 12
_FOLDER = re.compile(r"(?<![\w:/.{}<>$-])/?[\w.{}<>$-]+/(?:[\w.{}<>$-]+/|[\w-]+\.\w|[\s`]|$)")
_VERIFY = re.compile(r"(?i)\bverif(?:y|ication)[ _\\-]{1,2}(?:command|cmd)")
_FALLBACK = re.compile(
    r"(?i)fall(?:s|ing)?[ -]?back|\bdefaults?\b|otherwise|failing that"
    r"|\b(?:if|when|where) (?:no|there is no)"
)
_TESTS = re.compile(
    r"\b(?:(?:cargo|go|make|just|dotnet|mvn|gradle|swift|mix|deno|bun|yarn|p?npm(?: run)?) test"
    r"|(?:python3? -m )?pytest|tox|ctest|rspec|phpunit|jest|vitest)\b"
)
_QUOTED_COMMAND = re.compile(r"""(?:`|: *")(?:\./)?[a-z][\w./-]* [^`"]+[`"]""")
_COMMAND_LINE = re.compile(r"\s*(?:\$ )?(?:\./)?[a-z][\w./-]* [^\s:=]")


def check_prose(
    name: str, text: str, contract: Contract
) -> tuple[Profile, list[ContractViolation]]:
    prose = Prose(name, text, contract)
    return prose.profile, list(_violations(prose))


def find_test_command(texts: Iterable[str]) -> str | None:
    """The test command that `texts` name most often."""
    named = Counter(command for text in texts for command in _TESTS.findall(text))
    return named.most_common(1)[0][0] if named else None


def session_folder(prose: Prose) -> str:
    """A run's folder, spelt as in the file if the file gives it in full."""
    sessions = prose.contract.sessions.rstrip("/")
    pattern = re.compile(rf"{re.escape(sessions)}/(?:[\w-]+/)?[\w-]*\{{[\w{{}}-]+/")
    spellings = Counter(folder for line in prose.lines for folder in pattern.findall(line.text))
    return (
        spellings.most_common(1)[0][0] if spellings else f"{sessions}/{prose.name}/{{session_id}}/"
    )


def wrong_folders(prose: Prose, file: str) -> list[tuple[Line, str]]:
    """The folders where the prose puts `file`, unless one is the top of a session folder."""
    pattern = re.compile(rf"(?<![^\s`\"'(])([^\s`\"'(]*/){re.escape(file)}")
    found = [(line, path) for line in prose.mentions(file) for path in pattern.findall(line.text)]
    return [] if any(_is_top_of_session(p, prose.contract.sessions) for _, p in found) else found


def _violations(prose: Prose) -> Iterator[ContractViolation]:
    if not prose.sections[1:]:
        yield ContractViolation(
            "runnable", 1, "has no headings", "describe its steps and output in sections"
        )
        return
    if file := prose.contract.outputs.get(prose.kind):
        yield from _output(prose, file)
    yield from _kind(prose)
    yield from _categories(prose)
    yield from _fields(prose)
    yield from _verification(prose)


def _names_session_folder(prose: Prose) -> bool:
    sessions = prose.contract.sessions.rstrip("/")
    last = re.escape(sessions.rpartition("/")[2])
    # A tree of folders has the last part alone, and a template has a placeholder.
    folder = re.compile(
        rf"(?i){re.escape(sessions)}|(?:[\u2500`]|--|^) *{last}/|[{{<$]session\w*[}}>]?/"
    )
    citing = re.compile(r"(?i)\W*(?:related|see)\b")
    return any(folder.search(x.text) and not citing.match(x.text) for x in prose.lines)


def _output(prose: Prose, file: str) -> Iterator[ContractViolation]:
    listed, sections = prose.listing(file), prose.output_sections
    in_words = any(re.search("(?i)session('s)? (dir|folder)", x.text) for x in prose.mentions(file))
    in_session, sessions = in_words or _names_session_folder(prose), prose.contract.sessions
    around = [*(line for section in sections for line in section.lines), *prose.mentions(file)]
    is_placed = in_session or any(_FOLDER.search(line.text) for line in around)
    line = sections[0].line if sections else listed[0].number if listed else 1
    folder = session_folder(prose)
    hint = f'in an "Output Artifacts" section, say that each run writes {folder}{file}'
    if not (sections or listed or is_placed or prose.mentions(file)):
        yield ContractViolation("delivers", 1, "says neither what a run leaves nor where", hint)
        return
    lacks = {
        "section": "" if sections or listed else 'has no "Output Artifacts" section',
        "file": "" if listed else f"does not list {file} among its outputs",
        "folder": "" if is_placed else "does not say where its output goes",
    }
    if subjects := tuple(subject for subject in lacks if lacks[subject]):
        yield ContractViolation(
            "output", line, ", and ".join(filter(None, lacks.values())), hint, subjects
        )
    paths = wrong_folders(prose, file)
    hint = f"have each run write {folder}{file}"
    if paths:
        where = f"puts {file} in {paths[0][1]}, which is not the top of a run's session folder"
        yield ContractViolation("handoff", paths[0][0].number, where, hint)
    elif not in_session:
        yield ContractViolation("handoff", line, f"keeps no session folder under {sessions}/", hint)


def _is_top_of_session(path: str, sessions: str) -> bool:
    is_inside = sessions in path or re.match(r"(?i)\W*session", path)
    return bool(is_inside) and not re.search(r"(?i)/\W?(?:round|phase|step)[^/]*/$", path)


def _kind(prose: Prose) -> Iterator[ContractViolation]:
    file = prose.contract.outputs["analysis"]
    own = [line for section in prose.output_sections for line in section.lines]
    if prose.kind != "analysis" and (listed := prose.mentions(file, own)):
        hint = "take it out, or state `**Category:** Analysis` at the top"
        yield ContractViolation(
            "kind", listed[0].number, f"is an {prose.kind}, yet lists {file}", hint
        )


def _categories(prose: Prose) -> Iterator[ContractViolation]:
    if not prose.categories:
        hint = 'list them, each with its usual severity, in a "Finding Categories" section'
        yield ContractViolation("categories", 1, "defines no categories for its findings", hint)


def _fields(prose: Prose) -> Iterator[ContractViolation]:
    fields = prose.contract.fields
    wanted = [*fields.required, *fields.optional]
    # Words such as "category" are everywhere, so only a section with a name like file_path counts.
    distinctive = {name for name in wanted if "_" in name}
    named: set[str] = set()
    noted: set[str] = set()
    line = None
    for section in prose.sections:
        words = set(re.findall(r"\w+", " ".join(x.text for x in section.own).lower()))
        if "actionablefinding" in words and re.search("output|finding|schema", section.title):
            return  # It defers to the schema by name.
        if len(words & distinctive) > 1 or (
            words & distinctive and len(words.intersection(wanted)) > 2
        ):
            named, line = named | words, line or section.line
        noted |= words & distinctive
    named |= noted if named else set()
    if missing := tuple(name for name in wanted if name.lower() not in named):
        what = (
            f"gives its findings no {', '.join(missing)}"
            if named
            else "gives no fields for findings"
        )
        hint = f"each has {', '.join(fields.required)}, and may have {', '.join(fields.optional)}"
        yield ContractViolation("fields", line or 1, what, hint, missing)


def _verification(prose: Prose) -> Iterator[ContractViolation]:
    if not any(_TESTS.search(line.text) for line in prose.lines) and not any(
        _has_command(section.own) for section in prose.sections if "verif" in section.title
    ):
        yield ContractViolation(
            "gates", 1, "names no command that checks its work", "say which must pass"
        )
    mentions = [
        (section, at)
        for section in prose.sections
        for at, line in enumerate(section.own)
        if _VERIFY.search(line.text)
    ]
    patterns = [s.own[at] for s, at in mentions if _has_command(s.own[at : at + _NEARBY])]
    about = {
        *(s for s, _ in mentions),
        *(s for s in prose.sections if re.search("verif|fall ?back", s.title)),
    }
    passages = [section.lines for section in about] if mentions else []
    has_fallback = any(
        _FALLBACK.search(line.text) and _has_command(lines[at : at + 5])
        for lines in passages
        for at, line in enumerate(lines)
    )
    has_pattern = patterns or any(_has_command(s.lines) for s, at in mentions if at == 0)
    lacks = {
        "pattern": "" if has_pattern else "does not say how a finding's verify_command is made",
        "fallback": "" if has_fallback else "gives no fallback for verify_command",
    }
    if subjects := tuple(subject for subject in lacks if lacks[subject]):
        hint = "give the command that proves a fix, and the one to fall back on"
        line = patterns[0].number if patterns else 1
        yield ContractViolation("verification", line, lacks[subjects[0]], hint, subjects)


def _has_command(lines: Sequence[Line]) -> bool:
    return any(
        _TESTS.search(line.text)
        or (_QUOTED_COMMAND.search(line.text) and (not line.depth or _VERIFY.search(line.text)))
        or (line.depth and _COMMAND_LINE.match(line.text))
        for line in lines
        if not FENCE.fullmatch(line.text)
    )
