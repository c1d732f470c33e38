import random

import pytest

from wfm.languages import python_compiler
from wfm.languages.python_compiler import syntax_error

BLOCKS = [
    "from __future__ import annotations",
    "x = 1",
    "x: int = 2",
    "x: (y := 1)",
    "global x",
    "if x:\n    global\tx",
    "class A:",
    "class B: pass",
    "class C:\n    x = 1",
    "class D:\n  def f(self):\n    pass",
    "def f():",
    "def f():\n    global x\n    x = 1",
    "def g(a: (y := 1)):\n    z = 1",
    "def h():\n    pass\nfrom __future__ import division",
    "def i():\n    pass\nglobal x",
    "@wraps",
    "    @wraps",
    "    def m(self):",
    "    def m(self):\n        pass",
    "    def m(self):\n        nonlocal z",
    "    def m(self):\n        pass\n    global x",
    "    def m(self):\n        pass\nx = 3",
    "    def m(self):\n        pass\n    x: int = 1",
    "    return",
    "try:\n    pass",
    "finally:\n    pass",
    "s = '''",
    "'''",
    "x = (",
    ")",
    "x = \\",
    "# coding: ascii",
    "def j():\n    'é'",
]


def whole_file_error(source):
    try:
        compile(source, "", "exec", dont_inherit=True)
    except SyntaxError as error:
        return error.msg
    return None


@pytest.mark.filterwarnings("ignore")
def test_the_verdict_is_that_of_the_whole_file():
    chance, valid = random.Random(0), 0
    for _ in range(8000):
        source = "\n\n".join(chance.choices(BLOCKS, k=chance.randint(2, 4))).encode() + b"\n"
        error = syntax_error(source)
        assert (error and error.msg) == whole_file_error(source), source
        valid += error is None
    assert valid > 300


def test_only_the_changed_method_is_compiled_again(monkeypatch):
    source = b"class Again:\n\n    def a(self):\n        return 1\n\n    def b(self):\n        2\n"
    assert syntax_error(source) is None
    compiled = []

    def spy(piece, *args, **options):
        compiled.append(piece)
        return compile(piece, *args, **options)

    monkeypatch.setattr(python_compiler, "compile", spy, raising=False)
    assert syntax_error(source.replace(b"2", b"3")) is None
    assert compiled == [b"class _:\n    def b(self):\n        3\n"]
