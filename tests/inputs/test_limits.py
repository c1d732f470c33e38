"""Past a limit, wfm names it, and needs little memory to do so."""

import sys

import pytest
from inputs.readers import READERS, report

import wfm
from wfm.workflows import templates

from helpers.projects import change

ALIASES = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(30))
ENTITIES = "".join(f'<!ENTITY a{n + 1} "{f"&a{n};" * 10}">' for n in range(10))


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces `ulimit -v`")
@pytest.mark.parametrize(
    ("command", "exit_code", "said"),
    [
        ("wfm implement /dev/zero --no-verify", 2, "/dev/zero: larger than 128 MiB"),
        ("wfm implement ../report.json --yes --verify yes", 1, "stopped past 128 MiB"),
        ("yes | wfm remember -", 2, "stdin: larger than 8 MiB"),
        ("truncate -s 9G specs/meta/wfm.yaml; wfm check", 2, "wfm.yaml: larger than"),
    ],
)
def test_endless_input_is_refused_under_a_memory_cap(project, command, exit_code, said):
    project.with_values().write({"specs/meta/wfm.yaml": ""}).report([change(0)])
    done = project.run("sh", "-c", f"ulimit -v {512 * 1024}; {command}", text=True)
    assert said in done.stderr
    assert done.returncode == exit_code


@pytest.mark.parametrize(
    ("name", "text", "said"),
    [
        ("settings", ALIASES, "more than 100,000 values"),
        ("settings", "a: &a [*a]", "more than 40 levels"),
        ("settings", "a: " + "[" * 41 + "]" * 41, "more than 40 levels"),
        ("workflow", "- a\n" * 20_001, "more than 20,000 lines"),
        ("diff", "diff --git a b\n" + "+\n" * 500_000, "500,000 lines"),
        ("faber", "a." * 400_000 + "a = 1", "more than 40 deep"),
        ("answer", "[" * 100_000, "more than 40 deep"),
        ("cobertura", "<a>" * 100_000, "more than 100 deep"),
        ("cobertura", f'<!DOCTYPE a [<!ENTITY a0 "x">{ENTITIES}]><a>&a10;</a>', "amplification"),
    ],
    ids=lambda value: value[:20],
)
def test_what_would_take_long_to_read_is_refused(name, text, said):
    with pytest.raises(wfm.WfmError, match=said):
        READERS[name][0](text.encode())


def test_a_long_hunk_is_quoted_in_proportion_to_its_length():
    pairs = "".join(f" kept {n}\n-old {n}\n+new {n}\n" for n in range(1000))
    (found,) = report(f"--- a/a\n+++ b/a\n@@ -1,2000 +1,2000 @@\n{pairs}".encode())
    quotes = [edit.quote for edit in found.edits]
    assert max(len(quote.before + quote.after) for quote in quotes) < 1000
    assert quotes[-1].line + quotes[-1].before.count("\n") == 2000
    assert [quotes[0].ends_file, quotes[-1].ends_file] == [False, True]


def nested(value, times=15):
    """Loops that each make `value` of the one before."""
    return f"{{% for a in [{value}] %}}" * times + "{{ a }}" + "{% endfor %}" * times


@pytest.mark.parametrize(
    ("template", "said"),
    [
        ("{{ a * 10000000000 }}", "only numbers"),
        ("{% for n in a %}" * 12 + "{% endfor %}" * 12, "1,000,000 iterations"),
        ("{{ a" + " | join(a)" * 12 + " }}", "past 32 MiB"),
        (nested("a ~ a ~ a ~ a"), "past 32 MiB"),
        (nested("a + a + a + a"), "past 32 MiB"),
        (nested("[a, a, a, a]"), "past 32 MiB"),
        ("{% for a in [9] %}" + nested("a * a * a * a") + "{% endfor %}", "300 digits"),
        ("{{ a }}" * 5001, "5,000 tags"),
    ],
    ids=lambda value: value[:30],
)
def test_a_template_cannot_grow_without_end(template, said):
    with pytest.raises(templates.TemplateError, match=said):
        templates.render(template, {"a": "0123456789" * 10})
