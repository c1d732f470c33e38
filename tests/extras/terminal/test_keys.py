import pytest

from wfm.extras.terminal import keys


def sent(word, application=False):
    return b"".join(key.encode(application) for key in keys.parse(word))


@pytest.mark.parametrize(
    ("word", "expected"),
    [
        ("ENTER", b"\r"),
        ("esc", b"\x1b"),
        ("Page-Down", b"\x1b[6~"),
        ("f1", b"\x1bOP"),
        ("F12", b"\x1b[24~"),
        ("Ctrl-C", b"\x03"),
        ("c-c", b"\x03"),
        ("ctrl+space", b"\0"),
        ("Alt-X", b"\x1bX"),
        ("alt--", b"\x1b-"),
        ("Shift-Tab", b"\x1b[Z"),
        ("Ctrl-Shift-Left", b"\x1b[1;6D"),
        ("G", b"G"),
        ("ZZ", b"ZZ"),
        (":wq", b":wq"),
        ("é", "é".encode()),
    ],
)
def test_keys_send_what_xterm_sends(word, expected):
    assert sent(word) == expected


def test_arrows_follow_the_mode_that_the_program_set():
    assert (sent("Up"), sent("Up", application=True)) == (b"\x1b[A", b"\x1bOA")


@pytest.mark.parametrize(
    "word", ["Entr", "dwon", "F13", "Ctrl-1", "Shift-Enter", "ctl-c", "Cmd-S", "<CR>", "^C", "Menu"]
)
def test_what_looks_like_a_name_is_not_typed_letter_by_letter(word):
    with pytest.raises(keys.KeyNameError):
        keys.parse(word)
