PYTHON ?= python3
BIN := .venv/bin
TESTS ?= --ignore tests/integration

AGENTS := @anthropic-ai/claude-code@2.1.358 @openai/codex@0.177.3 @google/gemini-cli@0.72.0
# Only the program. Its wrapper, the package "cline", would bring the whole SDK.
CLINE = @cline/cli-linux-$(shell node -p process.arch)@3.0.76
# Only the programs too.
OPENCODE = opencode-linux-$(shell node -p process.arch)@1.19.5
COPILOT = @github/copilot-linux-$(shell node -p process.arch)@1.0.102
NODE_TOOLS := eslint@9.39.5 husky@9.1.7 prettier@3.10.3
PYTHON_FIXERS := pyupgrade==3.22.0 codespell==2.4.3 black==26.12.0 isort==9.0.2
NODE_RUNNERS := jest@30.5.2 ts-jest@29.4.16 vitest@4.1.12 @vitest/coverage-v8@4.1.12 mocha@12.0.3 \
	typescript@5.9.3 tsx@4.23.18 c8@12.0.0 nyc@18.0.0
CONDA = micromamba create --yes --quiet --channel conda-forge --prefix $(CURDIR)/.tools
# Variables, because pip's option does not reach the environment in which it builds wfm.
PINNED := PIP_CONSTRAINT=constraints.txt PIP_BUILD_CONSTRAINT=constraints.txt
COMPILE := .tools/installers/bin/uv pip compile --quiet --upgrade --universal --python-version 3.11 \
	--no-annotate --custom-compile-command 'make constraints'
# The tests write and sync many small files, which is much quicker on a RAM disk. Containers often
# have one that is too small, or where nothing can be executed.
HAS_RAM_DISK = $(shell findmnt -nbo AVAIL,OPTIONS /dev/shm 2>/dev/null | awk '$$1 > 2^32 && !/noexec/')
IN_RAM := TMPDIR=/dev/shm PYTEST_ADDOPTS='-o tmp_path_retention_policy=failed'

.PHONY: test integration tools prove lint demo bench faults docs constraints clean

test: .venv/.ready
	$(if $(HAS_RAM_DISK),$(IN_RAM)) $(BIN)/pytest -n auto --ignore tests/integration $(ARGS)

integration: .venv/.embeddings tools
	$(if $(HAS_RAM_DISK),$(IN_RAM)) $(BIN)/pytest -n auto tests/integration $(ARGS)

tools: .tools/installers/.ready .tools/semgrep/.ready .tools/python-fixers/.ready \
		$(if $(shell command -v npm),.tools/agents/.ready .tools/node/.ready .tools/node-runners/.ready) \
		$(if $(and $(shell command -v npm),$(shell command -v unshare)),.tools/cline/.ready .tools/more-agents/.ready) \
		$(if $(shell command -v micromamba),.tools/git/.ready .tools/gitea/.ready .tools/go/.ready .tools/llvm/.ready .tools/fixers/.ready .tools/python-oldest/.ready .tools/python-newest/.ready)

# The branch's change, or uncommitted work. TESTS=tests/proof narrows it, and ARGS go to wfm.
prove: .venv/.ready
	PATH="$(CURDIR)/$(BIN):$$PATH" wfm prove --verify "pytest -n auto $(TESTS)" $(ARGS)

# mypy checks the embeddings extra against its libraries.
lint: .venv/.embeddings
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/wfm check

demo:
	PYTHON=$(PYTHON) sh demo/semver.sh

bench: .venv/.embeddings
	PYTHONPATH=tests $(BIN)/python tests/bench/run.py $(ARGS)

faults: .venv/.ready
	PYTHONPATH=tests $(BIN)/python -u tests/faults/harness.py $(ARGS)

docs: .venv/.ready
	$(BIN)/python tests/cli/reference.py > docs/reference/commands.md
	$(BIN)/python tests/workflows/schemas.py
	$(BIN)/python tests/agents/plugin.py

# Pins the newest versions that pyproject.toml allows, for every Python and platform.
constraints: | .tools/installers/.ready
	$(COMPILE) pyproject.toml --all-extras --group installers --output-file constraints.txt
	$(COMPILE) --group semgrep --output-file tests/semgrep-constraints.txt

clean:
	rm -rf .venv .tools .demo

.venv/.ready: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(PINNED) $(BIN)/pip install --quiet --editable '.[dev]'
	touch $@

.venv/.embeddings: .venv/.ready
	$(PINNED) $(BIN)/pip install --quiet --editable '.[embeddings]'
	touch $@

# Apart, because semgrep pins libraries that wfm uses too.
.tools/semgrep/.ready: tests/semgrep-constraints.txt
	$(PYTHON) -m venv .tools/semgrep
	.tools/semgrep/bin/pip install --quiet --constraint $< semgrep
	touch $@

.tools/installers/.ready: constraints.txt
	$(PYTHON) -m venv .tools/installers
	.tools/installers/bin/pip install --quiet --constraint $< pipx uv
	touch $@

.tools/python-fixers/.ready: Makefile
	$(PYTHON) -m venv .tools/python-fixers
	.tools/python-fixers/bin/pip install --quiet $(PYTHON_FIXERS)
	touch $@

.tools/fixers/.ready: Makefile
	$(CONDA)/fixers ast-grep=0.41.0 biome=2.4.10 clang-tools=22.1.0
	touch $@

.tools/node/.ready: Makefile
	npm install --silent --no-audit --no-fund --save-exact --prefix .tools/node $(NODE_TOOLS)
	touch $@

.tools/node-runners/.ready: Makefile
	npm install --silent --no-audit --no-fund --save-exact --prefix .tools/node-runners $(NODE_RUNNERS)
	npm install --silent --no-audit --no-fund --save-exact --prefix .tools/node-runners/old mocha@6.2.3
	touch $@

.tools/git/.ready: Makefile
	$(CONDA)/git git=2.56.0
	touch $@

.tools/gitea/.ready: Makefile
	$(CONDA)/gitea gitea=1.25.5 actionlint=1.7.12
	touch $@

.tools/go/.ready: Makefile
	$(CONDA)/go go-nocgo=1.26.3 golangci-lint=2.12.2
	$(CONDA)/golangci-lint-1 --no-deps golangci-lint=1.61.0
	touch $@

# The tests of Rust's executed lines need the major version that `rustc -vV` names.
.tools/llvm/.ready: Makefile
	$(CONDA)/llvm llvm-tools=22.1.2
	touch $@

.tools/python-oldest/.ready: Makefile
	$(CONDA)/python-oldest python=3.11
	touch $@

.tools/python-newest/.ready: Makefile
	$(CONDA)/python-newest python=3.15
	touch $@

.tools/cline/.ready: Makefile
	npm install --silent --no-audit --no-fund --ignore-scripts --save-exact --prefix .tools/cline $(CLINE)
	touch $@

.tools/more-agents/.ready: Makefile
	npm install --silent --no-audit --no-fund --ignore-scripts --save-exact --prefix .tools/more-agents $(OPENCODE) $(COPILOT)
	touch $@

# Of the install scripts only Claude Code's is needed, which links its binary into place.
.tools/agents/.ready: Makefile
	npm install --silent --no-audit --no-fund --ignore-scripts --save-exact --prefix .tools/agents $(AGENTS)
	node .tools/agents/node_modules/@anthropic-ai/claude-code/install.cjs
	touch $@
