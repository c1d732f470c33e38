from hypothesis import given
from hypothesis import strategies as st

from wfm.memory.briefing.layout import Part, Piece, fit

texts = st.text("ab é😀\n#.\x1b", max_size=300)
labels = st.lists(st.sampled_from(["x", "é" * 40]), max_size=3).map(tuple)
pieces = st.builds(
    Piece, texts, labels, st.sampled_from(["", "f.md"]), st.integers(0, 9), st.integers(0, 1)
)
parts = st.builds(Part, st.sampled_from("AB"), st.sampled_from([0, 0.1, 0.5]), st.just(1))


@given(
    st.lists(st.tuples(parts, st.lists(pieces, max_size=8)), max_size=4),
    st.lists(texts, max_size=30),
    st.integers(200, 3000),
)
def test_no_briefing_exceeds_its_budget(some, unread, budget):
    context, _ = fit("# Title", some, unread, budget)
    assert len(context.encode()) <= budget
    assert "\x1b" not in context


def rows(name):
    return [Piece(f"{name} {n:05}", source=f"{name}.md") for n in range(500)]


def test_parts_that_want_more_than_there_is_get_room_by_their_shares():
    wanted = [(Part("A", 0.6, 1), rows("a")), (Part("B", 0.2, 1), rows("b"))]
    context, omitted = fit("# T", wanted, [], 2000)
    assert round(context.count("\na 0") / context.count("\nb 0")) == 3
    assert omitted == ["a.md", "b.md"]


def test_a_part_stops_at_its_limit_though_room_is_left():
    context, _ = fit("# T", [(Part("A", 0.1, 0.1), rows("a"))], [], 2000)
    assert 200 < len(context) < 300


def test_a_text_is_shown_once_and_still_where_its_first_place_had_no_room():
    rule = Piece("Never push.", source="a.md")
    wanted = [(Part("A", 0.1, 0.1), [*rows("a"), rule]), (Part("B", 0.1, 0.1), [rule, rule])]
    assert fit("# T", wanted, [], 2000)[0].count("Never push.") == 1
