"""Tools that rewrite files in place: `--fixer`, and those that a project has configured."""
