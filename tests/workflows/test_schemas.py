import json
import runpy

import jsonschema
import pytest

from wfm.workflows import load

from helpers.projects import CHECKOUT

BUILT_IN = sorted((CHECKOUT / "workflows").glob("*_workflow.md"))


def schema(name):
    return json.loads((CHECKOUT / f"schemas/{name}.schema.json").read_text())


def test_the_published_schemas_are_current():
    rendered = runpy.run_path(str(CHECKOUT / "tests/workflows/schemas.py"))["render"]()
    published = {file.name: file.read_text() for file in (CHECKOUT / "schemas").iterdir()}
    assert published == rendered, "run `make docs`"


@pytest.mark.parametrize("file", BUILT_IN, ids=lambda file: file.stem)
def test_an_editor_accepts_each_built_in_workflow(file):
    validator = jsonschema.Draft202012Validator(schema("workflow"))
    front = load.parse_draft(file.read_text(), file.name).front
    assert [error.message for error in validator.iter_errors(front)] == []


def test_an_editor_marks_a_misspelt_gate():
    front = {"name": "x", "phases": [{"id": "a", "gates": [{"aproval": True}]}]}
    with pytest.raises(jsonschema.ValidationError, match="aproval"):
        jsonschema.validate(front, schema("workflow"))
