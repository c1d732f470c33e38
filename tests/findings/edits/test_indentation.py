import itertools
import random
import textwrap

import pytest

from wfm.findings.edits.positions import Quote
from wfm.findings.edits.quotes import UnclearError, replacement


def replaced(data, old, new):
    start, end, text = replacement(data.encode(), Quote(old), new)
    return (data.encode()[:start] + text + data.encode()[end:]).decode()


PAY = "def pay(n):\n    if n:\n        print(n)\n    return n\n"
JOB = "jobs:\n  steps:\n    - run: a\n    - run: z\n"
MAKE = "all:\n\tcc a.c\n\tstrip a\n"


@pytest.mark.parametrize(
    ("data", "old", "new", "was", "becomes"),
    [
        (PAY, "return n", "    return int(n)", "return n", "return int(n)"),
        (PAY, "    return n", "return int(n)", "return n", "return int(n)"),
        (PAY, "\n    return n", "return int(n)", "return n", "return int(n)"),
        (PAY, "    print(n)", "    log(n)\n    n += 1", "print(n)", "log(n)\n        n += 1"),
        (PAY, "print(n)", "\n        log(n)", "        print(n)", "\n        log(n)"),
        (PAY, "    return n", "        return -n", "return n", "    return -n"),
        (PAY, "        print(n)", "    log(n)", "    print(n)", "log(n)"),
        (PAY, "    return n", "return n", "    return n", "return n"),
        (PAY, "return n", "return f(\n    n,\n)", "return n", "return f(\n        n,\n    )"),
        (PAY, "return n", "return f(\n        n\n    )", "return n", "return f(\n        n\n    )"),
        (PAY, "return n", "if n:\n    f(\n    )", "return n", "if n:\n        f(\n        )"),
        (PAY, "print(n)", "", "        print(n)\n", ""),
        (PAY, "print(n)\n", "", "        print(n)\n", ""),
        ("a(); b()\n", " b()", "", " b()", ""),
        ("\ufeffa()\r\nb()\r\n", "a()", "", "a()\r\n", ""),
        (JOB, "- run: a", "    - run: b", "run: a", "run: b"),
        (JOB, "- run: a", "- run: a\n  if: b", "run: a", "run: a\n      if: b"),
        (JOB, "- run: a", "- run: a\n      if: b", "run: a", "run: a\n      if: b"),
        (JOB, "- run: a", "- run: a\n    - run: b", "run: a", "run: a\n    - run: b"),
        (JOB, "- run: a", "- run: |\n    a", "run: a", "run: |\n        a"),
        (JOB, "- run: z", "- run: z\n      if: b\non: c", "run: z", "run: z\n      if: b\non: c"),
        ("a:\n  b: 1\n  c: 2\n", "b: 1", "b: 1\nd: 3", "b: 1", "b: 1\n  d: 3"),
        (MAKE, "cc a.c", "\tcc -O a.c", "cc a.c", "cc -O a.c"),
        (MAKE, "\tcc a.c", "mkdir b\ncc a.c", "cc a.c", "mkdir b\n\tcc a.c"),
        (MAKE, "    cc a.c", "    cc -O a.c", "cc a.c", "cc -O a.c"),
        ("all:\n    cc a.c\n", "    cc a.c", "\tcc a.c", "    ", "\t"),
        ("{\n\tf()\n}\n", "f()", "switch {\n\tcase a:\n\t}", "f()", "switch {\n\tcase a:\n\t}"),
    ],
)
def test_a_replacement_is_indented_as_it_was_meant(data, old, new, was, becomes):
    assert replaced(data, old, new) == data.replace(was, becomes)


@pytest.mark.parametrize(
    ("data", "old", "new"),
    [
        (PAY, "return n", "        return int(n)"),
        (PAY, "print(n)", "    log(n)"),
        (PAY, "print(n)", "log(n)\n    n += 1"),
        (PAY, "return n", 'return """\ntext\n"""'),
        (PAY, "return n", "return -n\n\n\ndef other():\n    pass"),
        ("fn f() {\n    a();\n}\n", "a();", "b();\n}\n\nfn g() {\n    a();"),
        ("a:\n  b: 1\nc: 2\n", "c: 2", "  c: 3"),
        ("a:\n  b: 1\n  c: 2\n", "b: 1\n  c: 2", "b: 1\ntop: 3"),
        ("a:\n  b:\n  - 1\n", "b:\n  - 1", "b:\n  - 2\ntop: 3"),
        (JOB, "- run: z", "- run: y\nenv:\n  A: 1"),
        (MAKE, "\tcc a.c", "    cc -O a.c"),
    ],
)
def test_ambiguous_indentation_is_refused(data, old, new):
    with pytest.raises(UnclearError):
        replaced(data, old, new)


def block(rng, numbers, step, opener, closer, depth=0):
    lines = []
    for _ in range(rng.randint(1, 3)):
        if depth < 2 and rng.random() < 0.4:
            inner = block(rng, numbers, step, opener, closer, depth + 1)
            lines += [opener.format(next(numbers)), *(step + line for line in inner), *closer]
        else:
            lines.append(f"call{next(numbers)}()")
    return lines


@pytest.mark.parametrize("seed", range(4))
def test_the_result_is_the_same_however_the_quote_and_the_fix_are_indented(seed):
    rng, numbers = random.Random(seed), itertools.count()
    for _ in range(100):
        step, newline = rng.choice(["  ", "    ", "\t"]), rng.choice(["\n", "\r\n"])
        opener, closer = rng.choice([("if a{}:", []), ("if (a{}) {{", ["}"]), ("key{}:", [])])
        depth = rng.randint(0, 3)
        head = "".join(f"{step * n}{opener.format(next(numbers))}\n" for n in range(depth))
        old, new = (
            textwrap.indent("\n".join(block(rng, numbers, step, opener, closer)), step * depth)
            for _ in range(2)
        )
        before, after = (
            f"{head}{body}\n{step * depth}last()\n".replace("\n", newline) for body in (old, new)
        )
        for quoting, fixing in itertools.product([str, str.lstrip, textwrap.dedent], repeat=2):
            assert replaced(before, quoting(old), fixing(new)) == after
