import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from wfm.agents.json_edit import JsonText

TEXT = st.text('ab"\\/*{}[],: é\n', max_size=5)
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | TEXT,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(TEXT, inner, max_size=3),
    max_leaves=6,
)
GAPS = st.sampled_from(["", " ", "\n", "\n\t", "\r\n  ", ' // a, "b" }\n', "/* ] , */"])


@st.composite
def objects(draw):
    """With white space and comments anywhere."""
    members = draw(st.dictionaries(TEXT, VALUES, min_size=1, max_size=3))
    text = ",".join(
        "".join(draw(GAPS) + token for token in (json.dumps(key), ":", json.dumps(value), ""))
        for key, value in members.items()
    )
    return members, f"{draw(GAPS)}{{{text}}}{draw(GAPS)}"


def comments(text):
    return text.count('// a, "b" }'), text.count("/* ] , */")


@given(objects(), VALUES)
def test_removing_what_was_added_gives_the_same_text(drawn, value):
    members, text = drawn
    document = JsonText(text)
    document.put(("new",), value)
    assert list(document.get().items()) == [*members.items(), ("new", value)]
    document.remove(("new",))
    assert document.text == text


@given(objects(), st.data())
def test_any_member_can_go_and_the_comments_around_it_stay(drawn, data):
    members, text = drawn
    key = data.draw(st.sampled_from(list(members)))
    document = JsonText(text)
    document.remove((key,))
    assert document.get() == {name: value for name, value in members.items() if name != key}
    assert sum(comments(document.text)) >= sum(comments(text)) - 2  # Those around its colon.


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ('{"a": 1}', '{"a": 1, "b": [2]}'),
        ('{\n\t"a": 1 // Why\n}', '{\n\t"a": 1, // Why\n\t"b": [\n\t\t2\n\t]\n}'),
        ('{\r\n    "a": 1\r\n}', '{\r\n    "a": 1,\r\n    "b": [\r\n        2\r\n    ]\r\n}'),
        ("{}\n", '{\n  "b": [\n    2\n  ]\n}\n'),
    ],
)
def test_a_new_member_is_laid_out_like_its_neighbours(before, after):
    document = JsonText(before)
    document.append(("b",), 2)
    assert document.text == after
