"""Writes schemas/ from the models themselves: `make docs`."""

import json
from pathlib import Path

from wfm.config import Config
from wfm.engine.reports.metrics import ExecutionMetrics
from wfm.engine.reports.summary import ActionableFindings
from wfm.workflows.model import Workflow

FOLDER = Path(__file__).parents[2] / "schemas"


def render():
    schemas = {
        "workflow": Workflow.model_json_schema(),
        "wfm": Config.model_json_schema(),
        "actionable_findings": ActionableFindings.model_json_schema(mode="serialization"),
        "execution_metrics": ExecutionMetrics.model_json_schema(mode="serialization"),
    }
    phase = schemas["workflow"]["$defs"]["Phase"]["properties"]
    phase["condition"] = phase["when"]
    dialect = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    return {
        f"{name}.schema.json": json.dumps(dialect | schema, indent=1) + "\n"
        for name, schema in schemas.items()
    }


if __name__ == "__main__":
    FOLDER.mkdir(exist_ok=True)
    for name, text in render().items():
        (FOLDER / name).write_text(text)
