repos:
  - repo: local
    hooks:
      - id: lint
        name: ruff, mypy, import-linter and wfm check
        entry: make lint
        language: system
        types_or: [python, toml]
        pass_filenames: false
