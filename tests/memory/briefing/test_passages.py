import re

from hypothesis import given
from hypothesis import strategies as st

from wfm.memory.briefing.passages import latest_first, split_file


def split(markdown, limit=450):
    return split_file(markdown, "a.md", limit)


def texts(markdown):
    return [(*passage.headings, passage.text) for passage in split(markdown)]


def test_a_fence_within_a_code_block_does_not_end_it():
    block = "````md\n```\n# An example\n````"
    assert texts(f"## A\n{block}\n## B\nWords\n") == [("A", block), ("B", "Words")]


def test_prose_between_two_rules_is_not_front_matter():
    assert "Never deploy" in texts("---\nNever deploy on Fridays.\n---\nMore\n")[0][0]
    assert texts("---\ntitle: A\n---\nMore\n") == [("More",)]


def test_underlined_and_indented_headings_begin_sections():
    note = "Title\n=====\nIntro\n\n  ## Setup\nRun make\n\nLimits\n------\nNone yet\n"
    assert texts(note) == [("Intro",), ("Setup", "Run make"), ("Limits", "None yet")]


def test_a_last_line_above_a_rule_is_kept():
    assert texts("# A\nWords\n\nNever deploy.\n---\n") == [("Words",), ("Never deploy.",)]


def test_a_file_that_is_wrapped_in_a_fence_is_read_as_markdown():
    assert texts("```markdown\n# A\n## Next\n- Ship\n```\n") == [("Next", "- Ship")]


def test_an_item_keeps_its_children_and_knows_the_line_that_introduces_it():
    found = split("Never:\n- push\n  - to main\n\n- pull\n\nAside.\n- other\n")
    assert [(passage.lead, passage.text) for passage in found] == [
        ("Never:", "- push\n  - to main"),
        ("Never:", "- pull"),
        ("", "Aside."),
        ("", "- other"),
    ]


def test_each_part_of_a_long_code_block_is_fenced():
    parts = split("```sh\n" + "make test\n" * 50 + "```\n", 100)
    assert len(parts) > 1
    assert all(re.fullmatch(r"```sh\n(make test\n)+```", part.text) for part in parts)


def test_a_repeated_section_counts_at_the_end_where_people_write():
    def latest(first, second):
        log = f"## Next\n- a\n## Log {first}\n- x\n## Next\n- b\n## Log {second}\n- y\n"
        return [passage.text[-1] for passage in latest_first(split(log))]

    assert latest("2025-01-01", "2025-02-01") == ["b", "y", "x"]
    assert latest("2025-02-01", "2025-01-01") == ["a", "x", "y"]


def test_an_appended_log_entry_is_not_part_of_the_last_section():
    assert texts("## Next\n- Ship\n\n[2025-01-01] - Shipped\n")[1] == ("[2025-01-01] - Shipped",)


WORDS = ["alpha ", "beta. ", "\n", "\n\n", "\n## Head\n", "\n- ", "\n  - ", "\n```\n"]


@given(st.lists(st.sampled_from(WORDS), max_size=200).map("".join))
def test_splitting_a_file_loses_no_word_of_its_text(text):
    kept = " ".join(passage.text for passage in split(text, 40))
    assert re.findall("alpha|beta", kept) == re.findall("alpha|beta", text)


def test_a_very_long_heading_is_cut():
    (passage,) = split(f"# Title\n\n## {'a' * 5000}\n\nText\n")
    assert passage.headings == ("a" * 300,)
