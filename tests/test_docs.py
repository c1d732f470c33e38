"""The manual's examples, links and names are true. manual/ runs the task pages' commands."""

import json
import re
import sys

import wfm
from wfm.config import Config
from wfm.paths import CONFIG_PATH

from helpers.projects import CHECKOUT


def example(page, language):
    return re.search(rf"```{language}\n(.*?)```", (CHECKOUT / "docs" / page).read_text(), re.S)[1]


def test_the_python_example_lands_the_example_finding(project):
    findings = example("formats.md", "json").replace("cargo test scanner", "true")
    check = "head -n 1 src/* | grep count && echo 1 test passed"
    project.commit({"src/scanner.rs": "count(&files.clone())\n", "check.sh": check})
    project.write({"findings.json": findings})
    script = example("reference/python.md", "python")
    done = project.run(sys.executable, "-c", script, text=True)
    assert project.show(done.stdout.strip(), "src/scanner.rs") == b"count(&files)\n"


def test_the_example_settings_load(project):
    project.write({CONFIG_PATH: example("configuration.md", "yaml")})
    assert Config.load(project.root).limits.timeout == 600


def test_every_json_key_is_documented():
    snapshots = (CHECKOUT / "tests/cli/__snapshots__").rglob("*json*.txt")
    transcript = "".join(snapshot.read_text() for snapshot in snapshots)
    outputs = re.findall(r"(?ms)^\$ wfm ([^\n]*)\n(\{.*?)^\[exit", transcript)
    assert len(outputs) > 50
    keys = [(line, key) for line, output in outputs for key in json.loads(output)]
    keys += [("implement", key) for key in wfm.Plan.model_fields]
    missing = {
        (line.split()[0], key)
        for line, key in keys
        if key not in ("error", "exit_code") and f"`{key}`" not in json_reference(line)
    }
    assert missing == set()


def test_every_link_leads_to_a_file_and_a_heading():
    pages = [CHECKOUT / "README.md", CHECKOUT / "CHANGELOG.md", *(CHECKOUT / "docs").rglob("*.md")]
    broken = []
    for page in pages:
        for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(page)):
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {path}#{anchor}")
    assert broken == []


def test_every_page_that_a_message_names_exists():
    sources = (CHECKOUT / "wfm").rglob("*.py")
    said = "".join(source.read_text() for source in sources)
    named = re.findall(r"(docs/[\w/-]+\.md) (?:describes|has)", said)
    assert named
    assert [page for page in named if not (CHECKOUT / page).is_file()] == []


def test_every_test_that_the_security_page_names_exists():
    named = re.findall(r"`([\w/]+\.py)`", (CHECKOUT / "docs/security.md").read_text())
    assert named
    assert [path for path in named if not (CHECKOUT / "tests" / path).is_file()] == []


def json_reference(command_line):
    """The table rows that name the command, or else its section, or else the section on runs."""
    page, command = (CHECKOUT / "docs/reference/json.md").read_text(), command_line.split()[0]
    tables = "".join(re.findall(r"(?m)^\| Command .*\n(?:\|.*\n)+", page))
    rows = re.findall(rf"(?m)^\| (?:[^|]*, )?`{command}[ `][^|]*\|(.*)", tables)
    sections = dict(re.findall(r"(?ms)^## ([^\n]*)(.*?)(?=^## |\Z)", page))
    named = (text for heading, text in sections.items() if command in heading.split())
    return "".join(rows) or next(named, sections["Runs"])


def prose(page):
    return re.sub(r"(?ms)^```.*?^```", "", page.read_text())


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", prose(page))
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_every_path_in_the_architecture_exists():
    page = (CHECKOUT / "docs/architecture.md").read_text()
    paths = re.findall(r"`(\w[\w/]*(?:/|\.py|\.html))`", page)
    folders = [CHECKOUT / folder for folder in (".", "wfm", "wfm/findings", "wfm/engine")]
    assert len(paths) > 50
    assert [path for path in paths if not any((f / path).exists() for f in folders)] == []
