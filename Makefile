PYTHON ?= python3
BIN := .venv/bin

AGENTS := @anthropic-ai/claude-code@2.1.358 @openai/codex@0.177.3 @google/gemini-cli@0.72.0

.PHONY: test integration lint demo bench faults docs clean

test:
	@$(MAKE) --silent --jobs .venv/.ready .tools/semgrep/.ready $(if $(shell command -v npm),.tools/node/.ready)
	$(BIN)/pytest -n auto --ignore tests/integration $(ARGS)

integration: .venv/.ready $(if $(shell command -v npm),.tools/agents/.ready) \
		$(if $(shell command -v micromamba),.tools/gitea/.ready .tools/installers/.ready)
	$(BIN)/pytest -n auto tests/integration $(ARGS)

lint: .venv/.ready
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/wfm check

demo:
	PYTHON=$(PYTHON) sh demo/semver.sh

bench: .venv/.ready
	PYTHONPATH=tests $(BIN)/python tests/bench/run.py $(ARGS)

faults: .venv/.ready
	PYTHONPATH=tests $(BIN)/python -u tests/faults/harness.py $(ARGS)

docs: .venv/.ready
	$(BIN)/python tests/cli/reference.py > docs/reference/commands.md
	$(BIN)/python tests/workflows/schemas.py

clean:
	rm -rf .venv .tools .demo

.venv/.ready: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable '.[dev,embeddings]'
	touch $@

# Apart, because semgrep pins libraries that wfm uses too.
.tools/semgrep/.ready:
	$(PYTHON) -m venv .tools/semgrep
	.tools/semgrep/bin/pip install --quiet semgrep
	touch $@

.tools/node/.ready:
	npm install --silent --no-audit --no-fund --prefix .tools/node eslint@9 husky@9
	touch $@

.tools/gitea/.ready:
	micromamba create --yes --quiet --prefix $(CURDIR)/.tools/gitea --channel conda-forge gitea actionlint
	touch $@

.tools/installers/.ready:
	micromamba create --yes --quiet --prefix $(CURDIR)/.tools/python-oldest --channel conda-forge python=3.11
	micromamba create --yes --quiet --prefix $(CURDIR)/.tools/python-newest --channel conda-forge python
	$(PYTHON) -m venv .tools/installers
	.tools/installers/bin/pip install --quiet pipx uv
	touch $@

# Of the install scripts only Claude Code's is needed, which links its binary into place.
.tools/agents/.ready: Makefile
	npm install --silent --no-audit --no-fund --ignore-scripts --save-exact --prefix .tools/agents $(AGENTS)
	node .tools/agents/node_modules/@anthropic-ai/claude-code/install.cjs
	touch $@
