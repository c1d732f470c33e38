"""Links as site generators resolve them. Each case also has a link that is broken."""

import pytest

SPHINX = {"docs/conf.py": "extensions = ['myst_parser']"}
API = {"docs/conf.py": "extensions = ['myst_parser', 'sphinx.ext.autodoc']"}
MKDOCS = {"mkdocs.yml": "site_name: x"}
VITEPRESS = {"docs/.vitepress/config.ts": ""}
DOCUSAURUS = {"website/docusaurus.config.js": ""}
MDBOOK = {"book.toml": ""}

CASES = {
    "a label, with no settings": (
        {"docs/b.md": "(My-Label)=\n## Details"},
        "#my-label my-label b.md#my-label",
        "#other",
    ),
    "labels of Sphinx": (
        SPHINX
        | {"docs/b.rst": ".. _in rst:\n", "docs/c.md": "```{figure} x\n:name: fig\n```\n[a]{#span}"}
        | {"docs/d.ipynb": '["(cell)=\\n"]'},
        "in%20rst #fig span cell b d",
        "missing",
    ),
    "names of autodoc": (API, "#pkg.func #Spawner pkg.Class #module-pkg", "#plain-slug"),
    "labels that the settings make": (
        {"docs/conf.py": 'names = [f"rest-{id}" for id in IDS]'},
        "rest-get-users",
        "get-users",
    ),
    "a directive that adds anchors": (
        SPHINX | {"docs/b.md": "# B\n```{eval-rst}\n.. click:: x\n```", "docs/c.md": "# C"},
        "b.md#run",
        "c.md#run",
    ),
    "attr_list": (
        MKDOCS | {"docs/b.md": "## One { .wide #first }\n## Two { .wide }\nText\n{: id='para' }"},
        "b.md#first b.md#two b.md#para",
        "b.md#one",
    ),
    "headings of MkDocs": (
        MKDOCS | {"docs/b.md": '## :material-cog: Größe\n=== "A tab"\n\n    ### Inner\n## X\n## X'},
        "b.md#groe b.md#a-tab b.md#inner b.md#x_1",
        "b.md#outer",
    ),
    "mkdocstrings, but not a container": (
        MKDOCS | {"docs/b.md": "# B\n::: pkg.mod\n", "docs/c.md": "# C\n::: tip\nHi\n:::"},
        "b.md#pkg.mod.f",
        "c.md#pkg",
    ),
    "an include is followed": (
        MKDOCS | {"docs/b.md": '--8<-- "NOTES.md"\n', "NOTES.md": "## Inside"},
        "b.md#inside",
        "b.md#outside",
    ),
    "an included part links as its page does": (
        MDBOOK | {"docs/in/b.md": "# Whole\n{{#include ../a.md}}", "docs/in/c.md": "# C"},
        "#whole c.md",
        "#part",
    ),
    "included code adds no anchors": (
        MDBOOK | {"docs/b.md": "# B\n```rust\n{{#include x.rs}}\n```", "docs/in/README.md": "# I"},
        "b.html#b in/index.html in/index.md ../std/vec/index.html",
        "b.html#c",
    ),
    "from the site's root": (
        VITEPRESS | {"docs/guide/b.md": "# B <Badge text='new' />", "docs/public/x.png": ""},
        "/guide/b#b /guide/b.html /x.png /blog/post",
        "/guide/c",
    ),
    "ids, slugs and numbers": (
        DOCUSAURUS
        | {"docs/b.md": "---\nid: other\n---\n## B {/* #own */}", "docs/02-setup.md": "# S"},
        "other setup b.md#own",
        "gone",
    ),
    "a redirect": (
        {"mkdocs.yml": "plugins:\n- redirects:\n    redirect_maps: {old.md: a.md}"},
        "old.md",
        "older.md",
    ),
    "pages that a plugin builds": (
        {"mkdocs.yml": "plugins: [gen-files]"},
        "reference/pkg.md",
        "gone.md",
    ),
    "files that git ignores": (
        {".gitignore": "docs/api/\ndocs/cli.md\n_build/\n"},
        "api/index.md cli.md#run ../_build",
        "gone.md",
    ),
    "a site whose settings are elsewhere": (
        {f"docs/p{n}.md": "# P" for n in range(5)},
        "p0 p1 p2 p3 p4",
        "p5",
    ),
}


def broken_targets(survey):
    return [reference.link.target for reference in survey.broken]


@pytest.mark.parametrize(("files", "working", "broken"), CASES.values(), ids=CASES)
def test_only_the_broken_link_is_reported(project, surveyed, files, working, broken):
    links = "\n".join(f"[a]({target})" for target in [*working.split(), broken])
    project.write(files | {"docs/a.md": links})
    assert broken_targets(surveyed()) == [broken]


def test_a_translation_falls_back_on_the_original(project, surveyed):
    project.write(MKDOCS | {"docs/de/a.md": "[b](b.md) [c](c.md)", "docs/en/b.md": "# B"})
    assert broken_targets(surveyed()) == ["c.md"]


def test_a_link_by_label_keeps_a_page_from_being_an_orphan(project, surveyed):
    project.write({"docs/index.md": "[b](#there)", "docs/b.md": "(there)=\n# B", "docs/c.md": "C"})
    assert surveyed().summary()["orphans"] == ["docs/c.md"]


def test_a_generated_file_is_only_listed(project, surveyed):
    text = "<!-- This file is auto-generated. Do not edit. -->\n[a](gone.md)\n" + "line\n" * 1000
    found = project.write({"docs/api.md": text}) and surveyed()
    assert ([spec.status for spec in found.specs], found.findings()) == (["GENERATED"], [])
