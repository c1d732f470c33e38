from hypothesis import given
from hypothesis import strategies as st

from wfm.findings.edits.positions import carry

LINES = [b"line %d here\n" % n for n in range(12)]


@given(st.permutations(LINES), st.integers(0, 11), st.integers(0, 12), st.booleans())
def test_a_range_follows_its_line_or_is_lost_with_it(shuffled, target, kept, crlf):
    old, new = b"".join(LINES), b"".join(shuffled[:kept])
    new = new.replace(b"\n", b"\r\n") if crlf else new
    wanted = b"%d here" % target
    start = old.index(b" " + wanted) + 1
    carried = carry(old, new, start, start + len(wanted))
    if LINES[target] in shuffled[:kept]:
        assert carried[0] == new.index(b" " + wanted) + 1
        assert new[slice(*carried)] == wanted
    else:
        assert carried is None


def test_a_range_is_lost_if_a_line_was_put_into_it():
    assert carry(b"a\nb\n", b"a\nnew\nb\n", 0, 3) is None
