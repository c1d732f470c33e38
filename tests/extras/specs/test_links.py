import pytest

TARGET = """\
# Error Codes (FS-8)
## `wfm check` & *friends*
## Again
## Again
## Größe 🚀
Setext
------
<a id="Stated"></a>
<h2 align="center">In HTML</h2>

```
# In code
```
"""


@pytest.fixture
def broken(project, surveyed):
    def broken(text, **files):
        project.write({"docs/a.md": text, "docs/b.md": TARGET, "src/x y.py": "", **files})
        return [(link["line"], link["target"]) for link in surveyed().summary()["broken_links"]]

    return broken


@pytest.mark.parametrize(
    "text",
    [
        "`[a](no.md)` \\[a](no.md)\n\n```\n[a](no.md)\n```\n\n    [a](no.md)",
        "<!-- [a](no.md) <a href='no.md'> -->",
        "Then[1]:\n```\n[a](no.md)\n```",
        "---\ntitle: '[a](no.md)'\n---\n",
        "[a](https://example.invalid/no.md) [b](mailto:a@example.invalid) [c](//host/no.md)",
        "[a](../../../issues) [b]({{site.url}}/no.md) [c]() [d](#) [e](#top)",
        "[a](/docs/b.md) [b](../src/) [c](../src/x%20y.py#L3) [d](<../src/x y.py>) [e](/)",
        "[a](b.md?plain=1#L3-L4)",
        "a note[^1]\n\n[^1]: word\n\n[unused]: no.md",
        "**Related:** b.md (why), docs/b.md, `b.md`\n**Parent:** (future) no.md",
    ],
)
def test_no_false_alarm(broken, text):
    assert broken(text) == []


@pytest.mark.parametrize(
    "anchor",
    [
        *("error-codes-fs-8", "wfm-check--friends", "again", "Again-1", "größe-"),
        *("gr%C3%B6%C3%9Fe-", "setext", "stated", "in-html"),
    ],
)
def test_anchors_are_made_as_on_github(broken, anchor):
    assert broken(f"[a](b.md#{anchor})") == []


def test_missing_anchors(broken):
    text = "# Own\n[a](b.md#in-code) [b](b.md#again-2) [c](#own) [d](#other)"
    assert broken(text) == [(2, "b.md#in-code"), (2, "b.md#again-2"), (2, "#other")]


def test_each_link_is_on_its_own_line(broken):
    text = """\
> - `[a](1.md)` a
>   [b
>   c](1.md) [![d](2.png)](
>   3.md)

| a |
|---|
| [e](4.md) [f][ref] [ref] |

[ref]: 5.md
<p><img src="6.png"></p>

**Related:** 7.md, [b.md](B.md)
"""
    assert broken(text) == [
        *((3, "1.md"), (3, "2.png"), (4, "3.md"), (8, "4.md"), (10, "5.md"), (11, "6.png")),
        *((13, "7.md"), (13, "B.md")),
    ]


def test_a_site_has_looser_addresses(broken):
    text = "[a](b) [b](../b/) [c](/b.html#wfm-check-friends) [d](/blog) [e](no.md)"
    assert len(broken(text)) == 5
    assert broken(text, **{"mkdocs.yml": ""}) == [(1, "no.md")]


def test_a_page_of_a_site_may_include_headings(broken):
    files = {"mkdocs.yml": "", "docs/cli.md": '{%\n  include-markdown "x"\n%}\n'}
    assert broken("[a](cli.md#run)", **files) == []


def test_links_from_outside_the_corpus_count_only_if_they_point_into_it(broken):
    assert broken("", **{"README.md": "[a](no.md) [b](docs/b.md#no)"}) == [(1, "docs/b.md#no")]
