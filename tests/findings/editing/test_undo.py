from hypothesis import given
from hypothesis import strategies as st

from wfm.findings.editing import undo
from wfm.findings.editing.splices import Splice, apply, landing_places

ORIGINAL = b"".join(b"name%d = call(left%d, right%d)\n" % (n, n, n) for n in range(8))
WORDS = [b"%s%d" % (side, n) for n in range(8) for side in (b"left", b"right")]


def splice(word, new):
    start = ORIGINAL.index(word)
    return Splice("f", start, start + len(word), new and new % word)


def recorded(ordered):
    fixed = apply(ORIGINAL, ordered)
    return {
        s: undo.record("f", ORIGINAL[s.start : s.end], fixed, *place)
        for s, place in landing_places(ordered).items()
    }


fixes = st.dictionaries(
    st.sampled_from(WORDS), st.sampled_from([b"new_%s", b"wrap(%s)", b""]), min_size=1, max_size=6
).map(lambda chosen: sorted(splice(word, new) for word, new in chosen.items()))


@given(fixes, st.randoms(), st.sampled_from([b"", b"# added since\n" * 20]))
def test_fixes_come_out_one_by_one_in_any_order(ordered, random, header):
    edits, data, remaining = recorded(ordered), header + apply(ORIGINAL, ordered), list(ordered)
    for fix in random.sample(ordered, len(ordered)):
        data = apply(data, [undo.reverse(edits[fix], data)])
        remaining.remove(fix)
        assert data == header + apply(ORIGINAL, remaining)
        assert undo.reverse(edits[fix], data) is None


def test_a_fix_that_was_rewritten_since_is_left_alone():
    fix = splice(b"left3", b"wrap(%s)")
    data = apply(ORIGINAL, [fix]).replace(b"wrap(left3)", b"wrap(other)")
    assert undo.reverse(recorded([fix])[fix], data) is None


def test_a_deleted_line_comes_back_with_the_line_ends_of_the_checkout():
    line = Splice("f", 0, ORIGINAL.index(b"name1"), b"")
    data = apply(ORIGINAL, [line]).replace(b"\n", b"\r\n")
    assert apply(data, [undo.reverse(recorded([line])[line], data)]) == ORIGINAL.replace(
        b"\n", b"\r\n"
    )
