format: 1
default_branch: "main"
commands:
  test: "make test"
  lint: "make lint"
