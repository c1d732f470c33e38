import pytest
from hypothesis import given
from hypothesis import strategies as st

from wfm.findings.edits.positions import (
    BYTES,
    Lines,
    Offsets,
    OutOfRangeError,
    PositionUnits,
    ScannedText,
)

pieces = st.lists(st.sampled_from(["a", "é", "😀", "\t", "\n", "\r\n", "\f", "\u2028"])).map(
    "".join
)
WIDTHS = {
    "byte": lambda text: len(text.encode()),
    "codepoint": len,
    "utf16": lambda text: len(text.encode("utf-16-le")) // 2,
}


@given(pieces, pieces, pieces, st.sampled_from(sorted(WIDTHS)), st.sampled_from(["", "\ufeff"]))
def test_lines_and_offsets_name_the_same_bytes_in_every_unit(before, inside, after, unit, bom):
    width, counting = WIDTHS[unit], PositionUnits(unit)
    data = (bom + before + inside + after).encode()
    expected = len((bom + before).encode()), len((bom + before + inside).encode())

    def point(prefix):
        return prefix.count("\n") + 1, width(prefix.rpartition("\n")[2]) + 1

    text = ScannedText(data, counting)
    assert text.byte_range(Lines(counting, *point(before), *point(before + inside))) == expected
    assert text.byte_range(Offsets(counting, width(before), width(before + inside))) == expected


def test_a_file_that_is_not_valid_utf8_keeps_its_offsets():
    counting = PositionUnits("codepoint")
    assert ScannedText(b"# caf\xe9\nx = 1\n", counting).byte_range(Lines(counting, 2, 1, 2, 2)) == (
        7,
        8,
    )


def test_the_line_after_the_last_names_the_end_of_the_file():
    assert ScannedText(b"ab", BYTES).byte_range(Lines(BYTES, 1, 1, 2, 1)) == (0, 2)


@pytest.mark.parametrize(
    "span",
    [
        Lines(BYTES, 9, 1, 9, 1),
        Lines(BYTES, 0, 1, 1, 1),
        Lines(BYTES, 1, 1, 1, 99),
        Offsets(BYTES, -1, 2),
        Offsets(BYTES, 3, 2),
        Offsets(PositionUnits("utf16"), 0, 1),
    ],
)
def test_a_position_that_the_file_lacks_is_never_clamped(span):
    with pytest.raises(OutOfRangeError):
        ScannedText("😀a\n".encode(), span.counting).byte_range(span)
