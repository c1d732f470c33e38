from wfm.memory.briefing import split_file


def texts(markdown):
    return [piece.text for piece in split_file(markdown, "a.md", "Part", 0, 9000)]


def test_a_fence_within_a_code_block_does_not_end_it():
    block = "````md\n```\n# An example\n````"
    assert texts(f"# A\n{block}\n# B\nWords\n") == [f"### A\n{block}", "### B\nWords"]


def test_prose_between_two_rules_is_not_front_matter():
    assert "Never deploy" in texts("---\nNever deploy on Fridays.\n---\nMore\n")[0]
    assert texts("---\ntitle: A\n---\nMore\n") == ["More"]


def test_underlined_and_indented_headings_begin_sections():
    note = "Title\n=====\nIntro\n\n  ## Setup\nRun make\n\nLimits\n------\nNone yet\n"
    assert texts(note) == ["### Title\nIntro", "### Setup\nRun make", "### Limits\nNone yet"]


def test_a_last_line_above_a_rule_is_kept():
    assert texts("# A\nWords\n\nNever deploy.\n---\n") == ["### A\nWords", "Never deploy."]
