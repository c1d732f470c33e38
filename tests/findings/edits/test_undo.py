from hypothesis import given
from hypothesis import strategies as st

from wfm.findings.edits import undo
from wfm.findings.edits.splices import Splice, applied_ranges, apply

ORIGINAL = b"".join(b"name%d = call(left%d, right%d)\n" % (n, n, n) for n in range(8))
WORDS = [b"%s%d" % (side, n) for n in range(8) for side in (b"left", b"right")]
BODY = b"    a = 1\n    b = 2\n    c = 3\n    retries = %d\n    d = 4\n    e = 5\n    f = 6\n"


def splice(word, new, original=ORIGINAL):
    start = original.index(word)
    return Splice("f", start, start + len(word), new.replace(b"%s", word))


def recorded(ordered, original=ORIGINAL):
    fixed = apply(original, ordered)
    return fixed, {
        s: undo.record(s, original, fixed, at) for s, at in applied_ranges(ordered).items()
    }


fixes = st.dictionaries(
    st.sampled_from(WORDS), st.sampled_from([b"new_%s", b"wrap(%s)", b""]), min_size=1, max_size=6
).map(lambda chosen: sorted(splice(word, new) for word, new in chosen.items()))


@given(fixes, st.randoms(), st.sampled_from([b"", b"# added since\n" * 20]))
def test_fixes_come_out_one_by_one_in_any_order_and_only_once(ordered, random, header):
    published, edits = recorded(ordered)
    data, remaining = header + published, list(ordered)
    for fix in random.sample(ordered, len(ordered)):
        assert undo.reverse(edits[fix], ORIGINAL, published) is None
        data = apply(data, [undo.reverse(edits[fix], data, published)])
        remaining.remove(fix)
        assert data == header + apply(ORIGINAL, remaining)
        assert undo.reverse(edits[fix], data, published) is None


@given(fixes, st.data())
def test_without_the_published_file_the_window_finds_a_fix(ordered, data):
    fix, (published, edits) = data.draw(st.sampled_from(ordered)), recorded(ordered)
    moved = b"# added since\n" + published
    expected = b"# added since\n" + apply(ORIGINAL, [other for other in ordered if other != fix])
    assert apply(moved, [undo.reverse(edits[fix], moved, None)]) == expected


@given(st.booleans())
def test_code_that_merely_reads_like_the_fix_is_left_alone(has_published):
    lookalike = b"def two():\n" + BODY % 3
    original = b"def one():\n" + BODY % 0 + lookalike
    fix = splice(b"retries = 0", b"retries = 3", original)
    fixed, edits = recorded([fix], original)
    published = fixed if has_published else None
    assert apply(fixed, [undo.reverse(edits[fix], fixed, published)]) == original
    assert undo.reverse(edits[fix], original, published) is None
    assert undo.reverse(edits[fix], lookalike, published) is None


def test_a_fix_that_was_rewritten_since_is_left_alone():
    fix = splice(b"left3", b"wrap(%s)")
    published, edits = recorded([fix])
    assert undo.reverse(edits[fix], published.replace(b"p(left3)", b"p(other)"), published) is None


def test_a_deleted_line_comes_back_with_the_line_ends_of_the_checkout():
    line = Splice("f", ORIGINAL.index(b"name1"), ORIGINAL.index(b"name2"), b"")
    published, edits = recorded([line])
    data = published.replace(b"\n", b"\r\n")
    restored = apply(data, [undo.reverse(edits[line], data, published)])
    assert restored == ORIGINAL.replace(b"\n", b"\r\n")
    assert undo.reverse(edits[line], restored, published) is None


def test_an_added_blank_line_is_not_found_where_only_a_line_end_is():
    end = ORIGINAL.index(b"\n")
    blank = Splice("f", end, end, b"\n")
    published, edits = recorded([blank])
    assert apply(published, [undo.reverse(edits[blank], published, published)]) == ORIGINAL
    assert undo.reverse(edits[blank], ORIGINAL.replace(b"left1", b"other"), published) is None
