"""The manual's examples work as printed."""

import re
import sys

import wfm
from wfm.config import Config
from wfm.layout import CONFIG_PATH

from support import CHECKOUT


def example(page, language):
    return re.search(rf"```{language}\n(.*?)```", (CHECKOUT / "docs" / page).read_text(), re.S)[1]


def test_the_python_example_lands_the_example_finding(project):
    findings = example("formats.md", "json").replace("cargo test scanner", "true")
    project.commit({"src/scanner.rs": "count(&files.clone())\n", "check.sh": "grep count src/*"})
    project.write({"findings.json": findings})
    done = project.run(sys.executable, "-c", example("python.md", "python"), text=True)
    assert project.show(done.stdout.strip(), "src/scanner.rs") == b"count(&files)\n"


def test_the_example_settings_load(project):
    project.write({CONFIG_PATH: example("configuration.md", "yaml")})
    assert Config.load(project.root).limits.timeout == 600


def test_every_json_key_is_documented_and_every_public_name_exists():
    page = (CHECKOUT / "docs/formats.md").read_text()
    keys = [*wfm.Report.model_fields, *wfm.RevertReport.model_fields, *wfm.Plan.model_fields]
    assert [key for key in keys if f"`{key}`" not in page] == []
    assert [getattr(wfm, name).__name__ for name in wfm.__all__] == wfm.__all__
