"""The table of languages is all that the rest of wfm needs to know of one."""

import subprocess
import sys

import pytest

import wfm
from wfm import languages
from wfm.languages.base import Language, Manifest, Runner

from helpers.runs import RED_THEN_GREEN, RunDriver, define

# Each line of a `.probe` file is a test: its name, and a word that the code must have.
RUNNER = """\
mkdir -p .toy-cache && echo $$ > .toy-cache/run
failed=0 ran=0 report=.toy-cache/junit.xml
echo "<testsuite>" > $report
cat *.probe | { while read -r name word; do
  grep -q "skip $name" skip.txt 2>/dev/null && continue
  ran=1 problem=
  grep -q "$word" main.toy || failed=1 problem="<failure>no $word</failure>"
  echo "<testcase name='$name'>$problem</testcase>" >> $report
done; echo "</testsuite>" >> $report; [ $ran = 1 ] || echo "toy: nothing to do"; exit $failed; }
"""


class Toy(Language):
    name = "Toy"
    suffixes = (".toy",)
    test_files = ("*.probe",)
    artifacts = (".toy-cache/",)
    caches = (".toy-cache",)
    manifests = (Manifest("toy.toml", settings=("probes",)),)
    runners = (
        Runner(
            "toyrun",
            settings_files=("toyrun.conf",),
            no_tests=r"^toy: nothing to do$",
        ),
    )

    def detect_test_command(self, project):
        return "sh toyrun.sh" if "toy.toml" in project.files else None


@pytest.fixture
def toy(project, monkeypatch):
    monkeypatch.setattr(languages, "LANGUAGES", (Toy(), *languages.LANGUAGES))
    files = {"toy.toml": "", "toyrun.sh": RUNNER, "main.toy": "one\n", "a.probe": "first one\n"}
    project.commit(files)
    return project


def test_a_new_languages_tests_are_detected(toy):
    assert wfm.init(cwd=toy.root).commands == {"test": "sh toyrun.sh"}
    assert "Toy: 1 file" in (toy.root / ".cline/core/techContext.md").read_text()


def test_a_new_languages_tests_are_frozen_and_judged(toy):
    driver = RunDriver(define(toy, RED_THEN_GREEN))
    driver.do("red", {"b.probe": "second two\n"})
    assert driver.at[1] == "green"

    edits = {"b.probe": "second one\n", "toyrun.conf": "x\n", "toy.toml": "probes = 0\n"}
    assert {refusal.path for refusal in driver.do("green", edits).refusals} == set(edits)

    (toy.root / "toyrun.conf").unlink()
    undone = {"b.probe": "second two\n", "toy.toml": 'name = "harmless"\n'}
    driver.do("green", undone | {"skip.txt": "skip second\n"})
    assert "succeeded without running second" in driver.refusal
    driver.do("green", {"skip.txt": "skip first\nskip second\n"})
    assert "collected no tests" in driver.refusal

    (toy.root / "skip.txt").unlink()
    assert driver.do("green", {"main.toy": "one two\n"}).status == "completed"


def test_no_two_languages_claim_one_suffix():
    suffixes = languages.collect(lambda language: language.suffixes)
    assert len(suffixes) == len(set(suffixes))


def test_the_table_imports_nothing_slow():
    script = (
        "import sys; old = set(sys.modules); import wfm.languages; print(*{*sys.modules} - old)"
    )
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert "wfm.languages.python" in loaded
    assert not {"dataclasses", "pathlib", "pydantic", "subprocess", "tree_sitter"} & set(loaded)
