import pytest

from wfm.findings.edits.positions import Quote
from wfm.findings.edits.quotes import StaleError, replacement


def replaced(data, quote, new):
    start, end, text = replacement(data, quote, new)
    return data[:start] + text + data[end:]


@pytest.mark.parametrize(
    ("data", "quote", "new", "expected"),
    [
        (b"\n\nx = 1\n", Quote("x = 1", line=1), "x = 2", b"\n\nx = 2\n"),
        (b"max = 10\nx = 1\n", Quote("x = 1"), "x = 2", b"max = 10\nx = 2\n"),
        (b"f()\nf()\n", Quote("f()", line=2), "g()", b"f()\ng()\n"),
        (b"f()\n\n\nf()\n", Quote("f()", line=2, last_line=5), "g()", b"f()\n\n\ng()\n"),
        (b"a\r\nb\r\nc", Quote("a\nb"), "x\ny", b"x\r\ny\r\nc"),
        (b"a\nb\n", Quote("a\r\nb"), "x\r\ny", b"x\ny\n"),
        (b"\xef\xbb\xbfa\n", Quote("a\n", whole_lines=True), "b\n", b"\xef\xbb\xbfb\n"),
        (b"  if a:\n    b\n", Quote("if a:\n  b"), "if c:\n  d", b"  if c:\n    d\n"),
        (b"import a\nimport b\n", Quote("import a\nimport b", line=1), "import a", b"import a\n"),
        (b"def f(x):\n list(x)\n", Quote("list(x)", line=1), "x", b"def f(x):\n x\n"),
        (b"    a()\n", Quote("a()"), "b()\nc()", b"    b()\n    c()\n"),
        (b"    a()\n", Quote("a()"), "b()\n    c()", b"    b()\n    c()\n"),
        (b"  a()\n", Quote("a()"), "if b:\n  a()", b"  if b:\n    a()\n"),
    ],
)
def test_quoted_code_is_found(data, quote, new, expected):
    assert replaced(data, quote, new) == expected


@pytest.mark.parametrize(
    ("data", "quote", "new", "reason"),
    [
        (b"y = 1\n", Quote("x = 1", line=1), "", "not in the file"),
        (b"x = 1.5\n", Quote("x = 1", line=9), "", "not in the file"),
        (b"g()\nf()\n", Quote("f()", line=1), "g()", "already"),
        (b"f()\n\nf()\n", Quote("f()", line=2), "", "2 times"),
        (b"f(); f()\n", Quote("f()", line=1), "", "2 times"),
        (b"lock()\nf()\n", Quote("f()"), "lock()\nf()", "already"),
        (
            b"a\nb\n",
            Quote("", before="a\n", whole_lines=True, ends_file=True),
            "b\n",
            "not in the file",
        ),
    ],
)
def test_an_uncertain_match_makes_a_fix_stale(data, quote, new, reason):
    with pytest.raises(StaleError, match=reason):
        replacement(data, quote, new)
