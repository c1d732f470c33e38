format: 1
default_branch: "main"
commands:
  test: "sh -c 'grep retries src/app.py && ! grep BAD src/app.py'"
  # lint: COMMAND
