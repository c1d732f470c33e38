import pytest

from wfm.memory.search import EXCERPT_WIDTH, NoteText, excerpt
from wfm.words import query_words

FILLER = "Nothing of interest happened on that day. " * 30


def shown(text, query, nearest=""):
    return excerpt(NoteText.parse("note.md", text), query_words(query), nearest)


def test_the_passage_with_the_most_words_wins():
    text = f"# Log\nA token, a token, a token. {FILLER}\n- [x] Tokens **expire** hourly.\n{FILLER}"
    assert shown(text, "token expired").startswith("Tokens expire hourly. Nothing")


@pytest.mark.parametrize(
    ("text", "query"),
    [
        ("word " * 500 + "needle " + "word " * 500, "needle"),
        ("字" * 900 + "数据" + "字" * 900, "数据"),
    ],
)
def test_a_match_deep_in_one_long_sentence_is_shown(text, query):
    found = shown(text, query)
    assert query in found
    assert len(found) <= EXCERPT_WIDTH


def test_a_title_is_followed_by_what_fits_of_a_long_sentence():
    found = shown("# Queue\n" + "word " * 500, "queue")
    assert found.startswith("Queue: word word")
    assert found.endswith("word…")
    assert len(found) <= EXCERPT_WIDTH


def test_without_a_matching_word_it_is_the_nearest_passage_or_the_opening():
    assert shown("# Log\nFirst. Second.", "zebra") == "Log: First. Second."
    assert shown("# Log\nFirst. Second.", "zebra", nearest="Second.") == "Second."


def test_markup_goes_and_code_stays():
    text = (
        "---\ntitle: >-\n  Build\n  rules\nid: 7\n---\n<!-- toc -->\n```sh\nls a/**/b/**/c\n```\n"
    )
    assert shown(text, "build") == "Build rules: ls a/**/b/**/c"


def test_terminal_escapes_are_dropped():
    assert shown("Failed \x1b[2J badly", "failed") == "Failed [2J badly"
