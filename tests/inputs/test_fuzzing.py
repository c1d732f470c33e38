"""Whatever the bytes, a reader gives a result or a `WfmError`."""

import contextlib
import json
import random
import re

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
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


IN_JSON = ("rdjson", "golangci", "go_vet", "ast_grep", "review", "deno.json")
IN_JSON += (".claude/settings.json",)
VALUES = st.recursive(
    st.sampled_from([None, True, -1, 0, 10**30, 0.5, "", "a.py", "a:0:0", "\0", "\ud800"]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.just("line"), inner),
    max_leaves=2,
)


def places(value):
    """Each list and object inside `value`, with each of its keys."""
    if isinstance(value, list | dict):
        for key in range(len(value)) if isinstance(value, list) else value:
            yield value, key
            yield from places(value[key])


@settings(max_examples=300, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.sampled_from(IN_JSON), st.lists(st.tuples(st.integers(0, 99), VALUES), max_size=2))
def test_json_of_the_wrong_shape_is_read_or_refused(name, changes):
    read, sample = READERS[name]
    found = list(places(document := json.loads(sample)))
    for at, value in changes:
        parent, key = found[at % len(found)]
        parent[key] = value
    with contextlib.suppress(WfmError):
        read(json.dumps(document).encode())


@pytest.mark.parametrize(
    ("name", "data", "message"),
    [
        ("settings", rb'agent: "\U99999999"', "is no character"),
        ("settings", b"agent: !!timestamp soon", "does not fit its `!!` tag"),
        ("settings", b"agent: !!map [a]", "expected a mapping"),
        ("workflow", NEXT_LINE, "does not begin a line"),
        (".codex/config.toml", b"a = " + b"[" * 999, "too deeply nested"),
        ("cobertura", b'<?xml version="1.0" encoding="none"?><a/>', "unknown encoding"),
    ],
)
def test_what_once_crashed_is_refused(name, data, message):
    with pytest.raises(WfmError, match=message):
        READERS[name][0](data)
