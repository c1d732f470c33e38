from wfm.extras.specs.document import sections


def test_a_comment_in_a_code_block_is_no_section_and_an_underlined_title_is_one():
    text = "Install\n-------\n````sh\n```\n# Usage\nmake\n````\n## Limits ##\n<!-- Later -->\n"
    assert list(sections(text)) == [("Install", False), ("Limits", True)]


def test_a_subheading_fills_its_parent():
    assert list(sections("# A\n## B\n## C\nWords\n")) == [("A", False), ("B", True), ("C", False)]
