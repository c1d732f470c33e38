import pytest
from hypothesis import given
from hypothesis import strategies as st

from wfm.extras.terminal.screen import Emulator
from wfm.text import UNSAFE_CHARACTERS


def shown(*chunks):
    emulator = Emulator(10, 4)
    for chunk in chunks:
        emulator.feed(chunk if isinstance(chunk, bytes) else chunk.encode())
    return emulator.screen.snapshot()


@pytest.mark.parametrize(
    ("output", "text"),
    [
        ("main\x1b[?1049h\x1b[Halt", "alt"),
        ("main\x1b[?1049h\x1b[Halt\x1b[?1049l!", "main!"),
        ("\x1b(0lqk\x1b(Bq", "┌─┐q"),
        ("a\x1b[3b", "aaaa"),
        ("a\r\nb\r\nc\x1b[S", "b\nc"),
        ("a\x1b[T", "\na"),
        ("a\x1b[H\x1b[M", ""),
        ("a\x1b[3J", "a"),
        ("a\x1b7b\x1b8c\x1b8d", "ad"),
        ("\t\x1b[Za", "a"),
        ("a\x1bPzz\x1b\\\x1b[<u\x1b[=1u\x1b[?4m\x1b[4:3m\x1b[2 q\x1b]0;title\x07b", "ab"),
        ("a\x1b[7K\x1b[1;2;3Ab", "ab"),
        ("日本\rx", "x 本"),
        ("123456789日", "123456789\n日"),
        ("\u2714\ufe0f ok", "\u2714\ufe0f ok"),
        ("e\u0301\u202e\x01\x9bx", "éx"),
    ],
)
def test_output_is_shown_as_xterm_shows_it_however_it_is_cut(output, text):
    assert shown(output).text == text
    assert shown(*(bytes([byte]) for byte in output.encode())).text == text


@pytest.mark.parametrize(
    ("output", "highlights"),
    [
        ("a\x1b[7mb\x1b[mc", ("b",)),
        ("a\x1b[48:2::1:2:3mb\x1b[mc", ("b",)),
        ("\x1b[44m\x1b[2Ja\x1b[41mb", ("b",)),
        ("\x1b[>4;7ma", ()),
    ],
)
def test_a_highlight_is_reverse_video_or_an_unusual_background(output, highlights):
    assert shown(output).highlights[0] == highlights


def test_questions_are_answered():
    replies = Emulator(10, 4).feed(b"\r\nab\x1b[6n\x1b[c\x1b[>c\x1b]11;?\x07")
    assert replies == b"\x1b[2;3R\x1b[?62;22c\x1b[>1;10;0c\x1b]11;rgb:0000/0000/0000\x1b\\"


def test_a_string_of_any_length_is_dropped():
    assert shown("a\x1b]52;", *["x" * 4096] * 200, "\x1b", "\\b").text == "ab"


NUMBERS = st.lists(st.sampled_from(["", "0", "1", "3", "6", "38", "1049", "99999"]), max_size=3)
COMMANDS = st.builds(
    lambda prefix, numbers, final: f"\x1b[{prefix}{';'.join(numbers)}{final}".encode(),
    st.sampled_from(["", "", "?"]),
    NUMBERS,
    st.characters(min_codepoint=0x40, max_codepoint=0x7E),
)
SIZES = st.tuples(st.integers(2, 12), st.integers(2, 12))


@given(st.lists(COMMANDS | SIZES | st.binary(max_size=6) | st.text(max_size=6).map(str.encode)))
def test_any_output_leaves_a_screen_of_plain_text(events):
    emulator = Emulator(10, 4)
    for event in events:
        emulator.feed(event) if isinstance(event, bytes) else emulator.screen.resize(*event)
    screen = emulator.screen.snapshot()
    assert not UNSAFE_CHARACTERS.search(screen.text)
    assert 1 <= screen.cursor_row <= len(screen.rows)
