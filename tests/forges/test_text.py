import html
import re

import pytest
from markdown_it import MarkdownIt

from wfm.forges import text
from wfm.text import escape_markdown

HOSTILE = [
    "@all and @team/core",
    "Fixes #1, closes: o/r#2, Resolving issue https://forge.invalid/o/r/issues/3, fix GH-4",
    "ok\r/merge\n/close",
    "<img src=x> <!-- wfm --> ![x](https://forge.invalid/x.png) &commat;all &#64;all",
    "````\n@all\n<b>",
]
CLOSES = re.compile(r"(?i)\b(?:clos|fix|resolv)\w*:? +(?:issue )?\S*\d")


def page(markdown):
    return MarkdownIt("commonmark").enable("table").render(markdown)


@pytest.mark.parametrize("words", HOSTILE)
@pytest.mark.parametrize("quote", [text.plain, text.block, text.prose])
def test_quoted_text_triggers_nothing_on_the_forge(quote, words):
    quoted = quote(words)
    shown = page(f"{quoted}\n\n# After")
    assert not CLOSES.search(quoted)
    assert not re.search(r"(?m)^/", quoted)
    assert not re.search(r"@\w|<img|<b>|<!--", re.sub(r"(?s)<pre>.*?</pre>", "", shown))
    assert shown.endswith("<h1>After</h1>\n")


def test_quoted_text_still_reads_the_same():
    words = r"a_b_c *x* [y](z) `|` \n $1 #2 @me"
    assert f"<td>{words}</td>" in page(f"| h |\n|---|\n| {text.plain(words)} |").replace(
        "\u2060", ""
    )
    spec = "# Title\n\n- a [link](https://forge.invalid)\n\n```python\n@cache\nx = a<b\n```"
    assert text.prose(spec) == spec


def test_a_title_closes_nothing_and_is_stable():
    title = text.title("Fixes #1\nfor @me")
    assert title == "Fixes no. 1 for @\u2060me"
    assert text.title(title) == title


def test_a_body_is_cut_outside_its_code_block():
    body = text.truncate(text.block("é\n" * 100_000))
    assert len(body.encode()) <= text.MAX_BODY_BYTES
    assert page(body).endswith("limit.</em></p>\n")


def test_a_code_span_shows_as_code_and_nothing_else_does():
    assert page(text.plain("`a_b[0]` is unused")) == "<p><code>a_b[0]</code> is unused</p>\n"
    for words in ("`` `[x](y)`", "` [x](y) `` `", "\\ `[x](y)\\` [x](y)`", "`a` ` [x](y)"):
        assert "<a" not in page(text.plain(words))


@pytest.mark.parametrize("words", [r"_a_ b_c __d__ *e* [f](g) <i> &lt; | ~~h~~ \* ![](j)", "# K"])
def test_an_escaped_line_shows_as_it_was_written(words):
    shown = html.escape(words, quote=False)
    assert page(escape_markdown(words)) == f"<p>{shown}</p>\n"
    assert f"<td>{shown}</td>" in page(f"| h |\n|---|\n| {escape_markdown(words)} |")


@pytest.mark.parametrize(
    ("words", "line"),
    [
        ("Fixes #1, o/r!2 and gh-3", "Fixes no. 1, o/r no. 2 and no. 3"),
        ("closes https://f.invalid/o/r/-/issues/4", "closes https://f.invalid/o/r no. 4"),
        (
            "resolve PROJ-5 [Skip\nCI]\nSigned-off-by: x",
            "resolve PROJ 5 (Skip CI) Signed-off-by: x",
        ),
        ("fix: utf-8 in `@cache`, as PEP-8 has it", "fix: utf-8 in `@cache`, as PEP-8 has it"),
    ],
)
def test_a_commits_line_closes_nothing_and_skips_no_checks(words, line):
    assert text.in_commit(words, 72) == line
