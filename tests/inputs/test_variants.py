"""A file as people really save or type it reads as a clean one, or the message names the cause."""

import json
import re

import pytest
from inputs.readers import READERS, report

import wfm
from wfm import agents
from wfm.agents.policy import autonomy
from wfm.checks.packages import pins
from wfm.config import Config, uses_wfm
from wfm.paths import CONFIG_PATH

from helpers.projects import change

EXACT = ("diff", "log", "script", "command", "comment", "junit")
"""Their own rules say what a line end or a space means."""
NEED_LF = (".codex/config.toml", "CONNECTED.md")
"""wfm writes into these, with LF or CRLF."""
SAVINGS = {
    "bom": lambda data: b"\xef\xbb\xbf" + data,
    "crlf": lambda data: data.replace(b"\n", b"\r\n"),
    "cr": lambda data: data.replace(b"\n", b"\r"),
    "blank lines": lambda data: b"\n \n" + data + b"\n\n",
    "spaces at the ends": lambda data: data.replace(b"\n", b" \n"),
    "no last line end": lambda data: data.rstrip(),
}


@pytest.mark.parametrize("name", [name for name in READERS if name not in EXACT])
def test_how_a_file_was_saved_makes_no_difference(name):
    read, sample = READERS[name]
    clean = read(sample)
    savings = {how: save for how, save in SAVINGS.items() if how != "cr" or name not in NEED_LF}
    assert [how for how, save in savings.items() if read(save(sample)) != clean] == []


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("Cargo.toml", " = ", "\t=\t"),
        ("Cargo.toml", "six", "'six'"),
        ("go.mod", "(\n", "(\n\t// pinned (for now)\n"),
        ("tox.ini", "[testenv]", "[testenv]  # all"),
        ("tox.ini", "commands =", "commands:"),
        (".cursor/rules/a.mdc", "true", "True"),
        (".windsurf/rules/a.md", "always_on", '"always_on"'),
        (".windsurf/rules/a.md", "trigger: always_on", "applyTo: '**' # all"),
        ("ast_grep", '"language": "Python",', ""),
        ("listed_audit", "1. ", "1.\xa0"),
        ("listed_audit", "1. ", "\x1b[1m1. "),
        ("audit", "## ", "##\xa0"),
    ],
)
def test_another_spelling_makes_no_difference(name, old, new):
    read, sample = READERS[name]
    assert old.encode() in sample
    assert read(sample.replace(old.encode(), new.encode())) == read(sample)


@pytest.mark.parametrize("how", ["bom", "crlf", "cr"])
def test_a_pin_keeps_its_place_among_the_bytes(how):
    data = SAVINGS[how](b"six==1.0\nb==2\n")
    found = pins.changed("requirements.txt", None, data)
    assert [data[pin.start : pin.end] for _, pin in found] == [b"six==1.0", b"b==2"]


@pytest.mark.parametrize("name", ["workflow", "prose", "faber", "answer"])
@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "cp1252"])
def test_another_encoding_is_named(name, encoding):
    read, sample = READERS[name]
    with pytest.raises(wfm.InputError, match="1: not UTF-8"):
        read(f"é{sample.decode()}".encode(encoding))


@pytest.mark.parametrize(
    ("name", "old", "new", "said"),
    [
        ("settings", "format: ", "format:\xa0", "no-break space on line 1"),
        ("settings", "assist", "assist\t", "tab on line 2"),
        ("settings", "format", "```yaml\nformat", "code fence on line 1"),
        ("settings", "make", "\x1b[1mmake", ":4: the character 0x1b"),
        ("agent", '"id": "F0",', '"id": "F0", "id": "F9",', '"id" is given twice'),
        ("agent", "\n ]", ",,\n ]", "broken JSON"),
        ("answer", '"low",', '"low", "risk": "high",', '"risk" is given twice'),
        ("yaml_answer", "  - ", "\t- ", "tab on line 3"),
    ],
)
def test_a_common_mistake_is_named(name, old, new, said):
    read, sample = READERS[name]
    with pytest.raises(wfm.InputError) as caught:
        read(sample.replace(old.encode(), new.encode()))
    assert said in f"{caught.value.message} {caught.value.hint}"


@pytest.mark.parametrize(
    ("status", "is_closed"),
    [
        ("False positive.", True),
        ("Fixed in abc123", True),
        ("**wontfix**", True),
        ("\uff24\uff4f\uff4e\uff45", True),
        ("not fixed", False),
        ("fixed?", False),
        ("open", False),
    ],
)
def test_a_dismissed_finding_is_known_in_an_agents_own_words(status, is_closed):
    (found,) = report(json.dumps([change(0, status=status, confidence="High (ran it)")]).encode())
    assert bool(found.closed_as) is is_closed
    assert found.confidence == "HIGH"


@pytest.mark.parametrize("spelt", ["* **Goal**:", "- **Goal:**", "+ **GOAL**:"])
def test_a_task_logs_field_is_read_as_a_formatter_leaves_it(spelt):
    read, sample = READERS["note"]
    assert read(sample.replace(b"- **Goal**:", spelt.encode()))[1] == "fix `src/auth.py:3`"


@pytest.mark.parametrize("saved", [b"AUTONOMY: Assist\n", "autonomy: assist\n".encode("utf-16")])
def test_an_agents_hook_reads_the_settings_as_a_run_does(project, saved):
    root = str(project.write({CONFIG_PATH: saved}).root)
    assert autonomy.is_raised_by_option(root, "guarded", "tdd", resumes=False)
    assert not autonomy.is_raised_by_option(root, "assist", "tdd", resumes=False)


@pytest.mark.parametrize("name", ["wfm.yml", "WFM.YAML"])
def test_settings_under_a_near_name_are_not_ignored(project, name):
    project.write({f"specs/meta/{name}": "autonomy: assist"})
    if not uses_wfm(project.root):  # Some file systems know no case.
        with pytest.raises(wfm.InputError, match=f"{name} is not read"):
            Config.load(project.root)


def test_an_agent_is_named_in_any_case():
    assert agents.get_driver("Claude").name == "claude"
    assert agents.get_driver("CMD:Echo").name == "cmd:Echo"


def test_a_note_in_utf16_is_reported_and_left_as_it_is(project):
    project.commit({"README.md": "# App\n"})
    wfm.init(cwd=project.root)
    project.commit()
    path, saved = ".cline/core/activeContext.md", "# Now\r\nLogin.\r\n".encode("utf-16")
    project.write({path: saved})
    wfm.task_start("Fix it", cwd=project.root)
    briefing = wfm.session_start(cwd=project.root).context
    assert re.search(rf"{path} has NUL bytes.*save it as UTF-8", briefing)
    assert "\0" not in briefing
    assert (project.root / path).read_bytes() == saved
