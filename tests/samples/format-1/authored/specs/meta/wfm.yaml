format: 1
commands:
  test: "true"
