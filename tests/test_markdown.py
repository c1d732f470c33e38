import random
import subprocess
import sys

import pytest

from wfm import markdown


def test_a_comment_in_a_code_block_is_not_a_section_and_an_underlined_title_is_one():
    text = "Install\n-------\n````sh\n```\n# Usage\nmake\n````\n## Limits ##\n<!-- Later -->\n"
    assert markdown.sections_filled(text) == [("Install", True), ("Limits", False)]


def test_a_subheading_fills_its_parent():
    filled = markdown.sections_filled("# A\n## B\n## C\nWords\n")
    assert filled == [("A", True), ("B", False), ("C", True)]


def test_headings_agree_with_commonmark():
    blocks = [
        *("# One", "  ## Two ##", "### C#", "#hashtag", "    # code", "####### seven"),
        *("Title\n=====", " Part\n ---", "- item\n---\n", "> quote\n---", "---", "Some words."),
        *("```sh\n# comment\n```", "~~~\nText\n===\n~~~", "````\n```\n# inner\n````"),
    ]
    for seed in range(200):
        text = "\n\n".join(random.Random(seed).choices(blocks, k=8))
        tokens = markdown.parse(text)
        expected = [
            (tokens[at + 1].content, int(token.tag[1]), *token.map)
            for at, token in enumerate(tokens)
            if token.type == "heading_open"
        ]
        assert markdown.headings(text.split("\n")) == expected, text


def test_a_fence_that_names_a_language_nests_within_one_of_the_same_length():
    lines = ["```md", "```sh", "make", "```", "# Example", "```", "# Own"]
    assert markdown.fence_depths(lines) == [1, 2, 2, 2, 1, 1, 0]
    assert [heading.title for heading in markdown.headings(lines)] == ["Own"]


@pytest.mark.parametrize(
    ("text", "source"),
    [
        ("---\ntitle: A\n---\nBody", "title: A\n"),
        ("\n---\r\n# Why\r\ntitle: A\r\n...\r\nBody", "# Why\r\ntitle: A\r\n"),
        ('+++\ntitle = "A"\n+++\nBody', 'title = "A"\n'),
        ("---\nOnly prose.\n---\nBody", None),
        ("Body\n---\ntitle: A\n---\n", None),
    ],
)
def test_front_matter_begins_with_a_key(text, source):
    matter = markdown.front_matter(text)
    assert (matter and matter.source) == source
    assert markdown.without_front_matter(text).strip() == ("Body" if source else text.strip())


@pytest.mark.parametrize(
    ("reply", "blocks"),
    [
        ("```py\nx\n```\nThen:\n```JSON\n{}\n```", [("py", "x\n", True), ("json", "{}\n", True)]),
        ("```diff\n ```\n-a\n```\n", [("diff", " ```\n-a\n", True)]),
        ("```markdown\n```json\n{}\n```\n```", [("json", "{}\n", True)]),
        ("```json\n{}\n```That is all.", [("json", "{}\n", True)]),
        ("```diff\n-a", [("diff", "-a\n", False)]),
    ],
)
def test_the_code_blocks_of_a_reply(reply, blocks):
    assert [block[:3] for block in markdown.code_blocks(reply)] == blocks


def test_hash_headings_are_read_without_importing_the_parser():
    script = (
        "import sys; from wfm import markdown; markdown.outline('# A\\n\\nWords\\n\\n---\\n## B');"
        "print('markdown_it' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "False\n"
