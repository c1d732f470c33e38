"""Whatever the bytes, a reader gives a result or a `WfmError`."""

import contextlib
import random
import re

import pytest
from inputs.readers import READERS

from wfm import WfmError

NEXT_LINE = "---\nname: flow\nphases:\x85- {id: a, ask: b}\n---\n".encode()
TRIES = 120
HOSTILE = [
    *(bytes([byte]) for byte in b"\0\r\n\t \"'`[]{}()<>&*!|#-:=\\$%,./\xff"),
    *"\ufeff \u2028 😀 ² -1 NaN null true [] {} --- ``` <!-- $( <<E {{ &a *a".encode().split(),
    *(b"!!int ", b"!!map ", b"!!timestamp ", b"\\ud800", b"\\u0000", b"\\U99999999"),
    *(b"9" * 30, b"9" * 5000, b"a" * 300),
]


def mutated(data, chance):
    parts = re.findall(rb"\w+|\W", data)
    for _ in range(chance.randint(1, 3)):
        at, other = chance.randrange(len(parts)), chance.randrange(len(parts))
        new = chance.choice([[chance.choice(HOSTILE)]] * 3 + [parts[other : other + 8], [b""]])
        parts[at : at + chance.choice([0, 1, 1, 4])] = new
    return b"".join(parts)


@pytest.mark.parametrize("name", READERS)
def test_a_mutated_sample_is_read_or_refused(name):
    (read, sample), chance = READERS[name], random.Random(name)
    assert read(sample)
    for _ in range(TRIES):
        with contextlib.suppress(WfmError):
            read(mutated(sample, chance))


@pytest.mark.parametrize(
    ("name", "data", "message"),
    [
        ("settings", rb'agent: "\U99999999"', "is no character"),
        ("settings", b"agent: !!timestamp soon", "does not fit its `!!` tag"),
        ("settings", b"agent: !!map [a]", "expected a mapping"),
        ("workflow", NEXT_LINE, "does not begin a line"),
        ("cobertura", b'<?xml version="1.0" encoding="none"?><a/>', "unknown encoding"),
    ],
)
def test_what_once_crashed_is_refused(name, data, message):
    with pytest.raises(WfmError, match=message):
        READERS[name][0](data)
