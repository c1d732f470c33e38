"""A plugin that pip builds and installs."""

import json
import sys

from wfm.paths import CONFIG_PATH

from helpers.projects import Project, online

SHIP = "---\nname: ship\nphases: [id: only]\n---\n## only\nOur way: {{ request }}\n"


def test_an_installed_plugin_supplies_a_workflow_and_a_skill(project, tmp_path, monkeypatch):
    manifest = """
        [project]
        name = "acme-workflows"
        version = "1"
        entry-points."wfm.plugins" = {acme = "acme_workflows"}
        [build-system]
        requires = ["hatchling"]
        build-backend = "hatchling.build"
    """
    plugin = Project(tmp_path / "plugin").write(
        {
            "pyproject.toml": manifest,
            "acme_workflows/__init__.py": "raise SystemExit('a plugin is never imported')",
            "acme_workflows/workflows/ship_workflow.md": SHIP,
            "acme_workflows/skills/sizing.md": "Size it the Acme way.",
        }
    )
    online(sys.executable, "-m", "pip", "install", "--target", tmp_path / "site", plugin.root)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "site"))
    settings = {
        "commands": {"test": "true", "coverage": "true"},
        "workflows": {"tdd": {"skills": {"size": "acme:sizing"}}},
    }
    project.write({CONFIG_PATH: json.dumps(settings)})
    listed = json.loads(project.wfm("workflows", "--json").stdout)["workflows"]
    assert [w["origin"] for w in listed if w["name"] == "ship"] == ["acme"]
    assert "Our way: it" in project.wfm("start", "ship", "it").stdout
    assert "the Acme way" in project.wfm("start", "tdd", "it").stdout
