"""Scenarios against a real curses program."""

import pytest

from helpers.projects import CHECKOUT
from helpers.runs import RunDriver

FLOW = "tui_testing"
APP = (CHECKOUT / "tests/extras/terminal/todo_app.py").read_text()
TODO = (CHECKOUT / "tests/extras/terminal/todo.yaml").read_text()
FILE = "tests/tui/todo.yaml"
WRITTEN = {"has_terminal_program": True, "summary": "Written."}


def scenario(command="python todo_app.py", step="expect: Buy milk", settings=""):
    return f"command: {command}\n{settings}scenarios:\n  - name: It\n    steps:\n      - {step}\n"


@pytest.fixture
def todo(project):
    project.commit({"todo_app.py": APP})
    return project


def test_the_valid_program_gives_no_findings_and_needs_no_agent(todo):
    todo.commit({FILE: TODO})
    driver = RunDriver(todo, FLOW)
    assert driver.now.results == {
        "result": "3 of 3 scenarios passed, running `python todo_app.py`."
    }
    assert driver.findings == []


def test_a_planted_bug_is_shown_with_its_screen(todo):
    todo.commit({FILE: TODO, "todo_app.py": APP.replace('"none"', '"delete"')})
    driver = RunDriver(todo, FLOW)
    (finding,) = driver.findings
    assert (finding["file_path"], finding["line_start"]) == (FILE, 27)
    assert (finding["category"], finding["severity"]) == ("SpecDivergence", "HIGH")
    assert "- Actual: " in finding["description"]
    assert not any("│ [ ] Tea" in file.read_text() for file in driver.folder.glob("*.md"))
    assert "│ [ ] Tea" not in finding["description"]
    assert not finding.get("suggested_fix")
    shown = todo.wfm("status").stdout
    assert f"{FILE}:27: SpecDivergence at step 3 of Delete the selected item" in shown
    assert "| │ [ ] Tea" in shown


@pytest.mark.parametrize("given", ["./ui/a.yml", "ui/", "**/*.yml", "{root}/ui/a.yml"])
def test_scenarios_are_named_by_paths_or_patterns(todo, given):
    todo.commit({"ui/a.yml": scenario("echo Buy milk"), "ui/notes.txt": "", FILE: "broken"})
    driver = RunDriver(todo, FLOW, scenarios=given.format(root=todo.root))
    assert driver.now.results["result"].startswith("1 of 1 scenario passed")


def test_a_path_outside_the_repository_is_refused(todo):
    assert "leads out of the repository" in RunDriver(todo, FLOW, scenarios="../a.yaml").refusal


def test_a_malformed_file_is_refused_with_its_line_and_can_be_fixed(todo):
    todo.commit({FILE: scenario(step="expct: Buy milk")})
    driver = RunDriver(todo, FLOW)
    assert f"{FILE}:5" in driver.refusal
    assert driver.do("play", {FILE: scenario()}).status == "completed"


@pytest.mark.parametrize("command", ["./unbuilt", "python missing.py", "python -c 'import nil'"])
def test_a_program_that_cannot_start_is_not_a_divergence_or_a_pass(todo, command):
    todo.commit({FILE: scenario(command)})
    driver = RunDriver(todo, FLOW)
    assert (driver.at, driver.now.exit_code) == (("running", "play"), 1)
    assert f"{FILE}:1: `{command}` did not start" in driver.refusal
    assert not (driver.folder / "actionable_findings.json").exists()


def test_no_secret_on_a_screen_enters_the_record(todo, monkeypatch):
    monkeypatch.setenv("DB_PASSWORD", "from-outside")
    filler = "for n in $(seq 25); do printf '%0110d\\n' $n; done\n"
    script = f'echo "   indented"\n{filler}. ./.env; echo $DB_PASSWORD $API_KEY $PWD/x\n{filler}'
    played = scenario("sh show.sh", "expect: {row: 27, text: other}", "size: 120x60\n")
    todo.commit({FILE: played, "show.sh": script, ".gitignore": ".env"})
    todo.write({".env": "API_KEY=from-the-file\n"})
    driver = RunDriver(todo, FLOW)
    assert "  |    indented\n" in driver.now.results["result"]
    assert "  | [masked] [masked] x\n" in driver.now.results["result"]
    record = "".join(file.read_text() for file in driver.folder.iterdir() if file.is_file())
    assert not any(text in record for text in ("from-outside", "from-the-file", str(todo.root)))


def test_an_agent_writes_the_scenarios_and_may_not_touch_the_program(todo):
    driver = RunDriver(todo, FLOW, scenarios=["tests/tui/", "todo*"])
    driver.do("write", {FILE: scenario(), "todo_app.py": "print('Buy milk')"}, **WRITTEN)
    assert "may not change todo_app.py" in driver.refusal
    driver.do("write", {"todo_app.py": APP, "other.yaml": ""}, **WRITTEN)
    assert "may not change other.yaml" in driver.refusal
    (todo.root / "other.yaml").unlink()
    assert driver.do("write", **WRITTEN).status == "completed"


def test_the_format_that_the_prompt_teaches_is_valid(todo):
    driver = RunDriver(todo, FLOW)
    taught = driver.now.prompt.split("```yaml\n")[1].split("```")[0]
    assert "did not start" in driver.do("write", {FILE: taught}, **WRITTEN).prompt


def test_what_cannot_be_played_goes_back_to_the_agent_up_to_a_bound(todo):
    driver = RunDriver(todo, FLOW)
    assert "No scenario file matches" in driver.do("write", **WRITTEN).prompt
    assert f"{FILE}:5" in driver.do("write", {FILE: scenario(step="expct: a")}, **WRITTEN).prompt
    driver.do("write", {FILE: scenario("./unbuilt")}, **WRITTEN)
    driver.do("write", has_terminal_program=False, summary="I give up.")
    driver.do("write", **WRITTEN)
    assert driver.do("write", **WRITTEN).status == "failed"
    assert "did not start" in driver.now.message


def test_with_no_terminal_program_it_says_that_nothing_was_tested(todo):
    driver = RunDriver(todo, FLOW)
    done = driver.do("write", has_terminal_program=False, summary="It is a library.")
    assert done.notices == ["Nothing was tested: It is a library."]
    assert driver.findings == []
