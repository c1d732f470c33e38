import pytest

from wfm.checks.evidence import Assessment, Evidence
from wfm.checks.recording import FileCoverage, RecordedTest, Recording, Span
from wfm.findings.contents import Contents
from wfm.findings.edits.splices import Splice
from wfm.findings.evidence import assess, equivalent_fixes
from wfm.findings.plan import Fix, splices_of
from wfm.git.repo import Repo
from wfm.languages.base import Language

SOURCE = b"""\
def f(a):
    if a:
        return 'one'
    else:
        b = 2
        return b
"""
PASSED = 2


@pytest.fixture
def base(project):
    project.commit({"a.py": SOURCE.decode(), "README.md": "Text.\n", "data.json": "1\n"})
    return Contents(Repo.discover(project.root), project.git("rev-parse", "HEAD").strip())


def replace(contents, old, new, path="a.py"):
    start = contents[path].index(old)
    return Splice(path, start, start + len(old), new)


def fix(*splices):
    return Fix([], splices)


def ran(*lines):
    return FileCoverage(PASSED, [Span.of_line(line, PASSED) for line in lines])


def judge(steps, files, tested=None):
    before, fixes = steps[-1]
    recording = Recording([RecordedTest("t::a", "passed")], files)
    return assess(steps, tested or before.with_splices(splices_of(fixes)), recording)


def test_each_fix_has_its_own_level(base):
    fixes = [
        fix(replace(base, b"if a", b"if not a")),
        fix(replace(base, b"'one'", b'"one"'), replace(base, b"Text", b"More", "README.md")),
        fix(replace(base, b"2", b"3")),
        fix(replace(base, b"1", b"2", "data.json")),
    ]
    assert list(judge([(base, fixes)], {"a.py": ran(1, 2, 3)}).values()) == [
        Assessment(Evidence.EXECUTED, tests=PASSED),
        Assessment(Evidence.EQUIVALENT),
        Assessment(Evidence.UNTESTED, untested_lines=(("a.py", 5),)),
        Assessment(None, frozenset({"data.json"})),
    ]


def test_an_untested_part_decides_before_an_unobserved_one(base):
    both = fix(replace(base, b"2", b"3"), Splice("data.json", 0, 2, None))
    found = judge([(base, [both])], {"a.py": ran(1)})[both]
    assert (found.evidence, found.unobserved) == (Evidence.UNTESTED, {"data.json"})


def test_prose_that_the_tests_load_is_not_equivalent(base):
    prose = fix(replace(base, b"Text", b"More", "README.md"))
    found = judge([(base, [prose])], {"README.md": FileCoverage(PASSED)})
    assert found[prose].evidence is Evidence.LOADED


@pytest.mark.parametrize(
    ("old", "new", "line"),
    [
        (b"def", b"import c\n\ndef", 7),
        (b"b = 3", b"b = (\n            4)", 5),
        (b"    else:\n        b = 3\n        return b", b"    b = 3\n    return b", 4),
        (b"        b = 3\n", b"", 5),
    ],
)
@pytest.mark.parametrize("by_hook", [False, True])
def test_a_fix_is_followed_through_later_changes(base, old, new, line, by_hook):
    early = fix(replace(base, b"2", b"3"))
    middle = base.with_splices(early.splices)
    late = fix(replace(middle, old, new))
    steps = [(base, [early])] if by_hook else [(base, [early]), (middle, [late])]
    tested = middle.with_splices(late.splices)
    assert judge(steps, {"a.py": ran(line)}, tested)[early].evidence is Evidence.EXECUTED
    assert judge(steps, {"a.py": ran()}, tested)[early].untested_lines == (("a.py", line),)


def test_a_rename_is_judged_by_the_new_file(base):
    def rename(data):
        return fix(Splice("a.py", 0, len(SOURCE), None), Splice("b.py", 0, 0, data))

    pure, edited = rename(SOURCE), rename(SOURCE.replace(b"2", b"3"))
    assert judge([(base, [pure])], {"b.py": ran(1)})[pure].evidence is Evidence.EXECUTED
    assert judge([(base, [pure])], {"b.py": FileCoverage()})[pure].evidence is Evidence.UNTESTED
    assert judge([(base, [edited])], {"b.py": ran(1)})[edited].untested_lines == (("b.py", 5),)


def test_a_fix_to_a_file_that_is_later_deleted_is_unobserved(base):
    early, late = fix(replace(base, b"2", b"3")), fix(Splice("a.py", 0, len(SOURCE), None))
    found = judge([(base, [early]), (base.with_splices(early.splices), [late])], {})
    assert found[early] == found[late] == Assessment(None, frozenset({"a.py"}))


def test_equivalent_fixes_may_overlap(base):
    quotes, brackets, value = (
        fix(replace(base, b"'one'", new)) for new in (b'"one"', b"('one')", b"1")
    )
    assert equivalent_fixes(base, [value, quotes, brackets]) == {quotes, brackets}


def test_a_fix_whose_edits_need_each_other_leaves_the_rest_equivalent(base):
    call = fix(replace(base, b"b = ", b"b = ("), replace(base, b"2", b"2).real"))
    quotes = fix(replace(base, b"'one'", b'"one"'))
    assert equivalent_fixes(base, [call, quotes]) == {quotes}


def test_a_file_is_not_parsed_for_each_fix(base, monkeypatch):
    before = base.with_files({"a.py": b"x = 'a'\n" * 200})
    fixes = [
        fix(Splice("a.py", 8 * n + 4, 8 * n + 7, b'"a"' if n % 2 else b"1")) for n in range(200)
    ]
    parsed, parse = [], Language.parse
    monkeypatch.setattr(Language, "parse", lambda *args: parsed.append(1) or parse(*args))
    assert equivalent_fixes(before, fixes) == set(fixes[1::2])
    assert len(parsed) == 3
