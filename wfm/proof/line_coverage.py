"""Which lines of some files the passing tests ran, by the statements that begin on them."""

from collections.abc import Iterable

from wfm import languages
from wfm.checks import test_files
from wfm.checks.coverage import Lines
from wfm.checks.equivalence import Comparison, Need, edits_between
from wfm.checks.evidence import Assessor, Evidence
from wfm.checks.recording import Recording
from wfm.checks.statements import Source
from wfm.checks.test_edits.verdicts import Files
from wfm.proof.change import inline_test_lines, is_not_code


def source_files(paths: Iterable[str]) -> list[str]:
    """The code among `paths`, without tests and settings."""
    code = (path for path in paths if languages.is_code(path))
    return [path for path in code if not (test_files.is_test(path) or is_not_code(path))]


def measure(files: Files, recording: Recording) -> tuple[Lines, list[str]]:
    """The changed lines, and the files in which executed code cannot be seen."""
    assessor, lines, unseen = Assessor(recording), Lines(), []
    for path, (old, new) in files.items():
        was, now = Source(path, old or b""), Source(path, new or b"")
        changes = Comparison(was, now, edits_between(was.data, now.data)).sites
        tests = inline_test_lines(now)
        sites = [
            site
            for change in changes
            for site in change
            if site.need is Need.RAN and not site.statement.is_block
            if site.statement.position[0] not in tests
        ]
        file = recording.files.get(path)
        if file is None or file.spans is None:
            unseen += [path] if sites else []
            continue
        for site in sites:
            evidence, line = assessor.assess([site]).evidence, site.statement.position[0]
            if evidence in (Evidence.EXECUTED, Evidence.UNTESTED):
                own = lines.setdefault(path, {})
                own[line] = own.get(line, True) and evidence is Evidence.EXECUTED
    return lines, unseen
