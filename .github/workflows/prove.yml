# Each pull request is proved by its own wfm.
name: prove
on: pull_request
permissions: {contents: read, pull-requests: write}
jobs:
  prove:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
        with: {fetch-depth: 0, persist-credentials: false}
      - uses: actions/setup-python@v6
        with: {python-version: "3.13"}
      - run: make .venv/.ready && echo "$PWD/.venv/bin" >> "$GITHUB_PATH"
      - uses: ./
        with: {command: check}
      - uses: ./
        with:
          arguments: --verify=pytest -n auto --ignore tests/integration
