# On macOS `python3` is often 3.9, so this takes the first Python that is new enough.
IS_NEW_ENOUGH := -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null
PYTHON ?= $(shell for name in python3 python3.15 python3.14 python3.13 python3.12 python3.11; do \
	$$name $(IS_NEW_ENOUGH) && echo $$name && break; done)
VENV ?= .venv
BIN := $(VENV)/bin
BENCH := $(VENV)/bench
CLIENTS := tests/clients/node_modules/.installed
WHEELHOUSE := $(VENV)/wheelhouse/.filled
PIP := $(BIN)/pip --quiet --disable-pip-version-check
# Without cached bytecode, each of pytest's workers compiles the tests and its plugins again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test lint test-agents test-oldest wheelhouse docs fixtures fuzz bench shell
.DELETE_ON_ERROR:

demo: $(VENV)/.installed  ## Run the daily loop in a throwaway repository
	@$(BIN)/sess demo

test: lint $(WHEELHOUSE)  ## Lint, type-check and test
	$(BIN)/pytest -q -n auto --dist worksteal

lint: $(VENV)/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

test-agents: $(VENV)/.installed-dev $(CLIENTS)  ## Test against the real clients
	$(BIN)/pytest -q -n 2 -m agents

test-oldest:  ## Test with the oldest dependencies that pyproject.toml allows
	$(PYTHON) -m venv --clear $(VENV)/oldest
	$(PYTHON) -m scripts.requirements --oldest > $(VENV)/oldest/pins.txt
	PIP_CONSTRAINT=$(abspath $(VENV))/oldest/pins.txt $(MAKE) VENV=$(VENV)/oldest wheelhouse
	$(VENV)/oldest/bin/pytest -q -n auto $(ARGS)

wheelhouse: $(WHEELHOUSE)  ## Fetch the wheels that the install tests use, as they have no network

docs: $(VENV)/.installed-dev  ## Write the command reference, the picture and the examples' output again
	UPDATE_DOCS=1 $(BIN)/pytest -q tests/test_docs.py

fixtures: $(VENV)/.installed-dev $(CLIENTS)  ## Record the fixtures again from the real clients
	npm install --prefix tests/clients/older --no-audit --no-fund --no-package-lock --ignore-scripts
	$(BIN)/python -m tests.record

fuzz: $(VENV)/.installed-dev  ## Fuzz each parser; try ARGS="--seconds 300 card"
	$(PIP) install atheris
	$(BIN)/python -m tests.fuzz $(ARGS)

bench: $(BENCH)/bin/pytest  ## Measure the speed targets from an installed wheel; try ARGS="warm cold-codex"
	rm -rf build
	$(BENCH)/bin/pip --quiet --disable-pip-version-check install .
	$(BENCH)/bin/python -m bench $(ARGS)

$(BENCH)/bin/pytest:
	$(PYTHON) -m venv $(BENCH)
	$(BENCH)/bin/pip --quiet --disable-pip-version-check install jsonschema pytest

shell: $(VENV)/.installed-dev  ## Open a shell in the sandbox
	@$(BIN)/python -m tests.shell

$(BIN)/python:
	@"$(PYTHON)" $(IS_NEW_ENOUGH) || { \
		echo "sess needs Python 3.11 or later. Install it (on macOS: brew install python), or set PYTHON to its path." >&2; \
		exit 1; }
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed: pyproject.toml | $(BIN)/python
	$(PIP) install -e .
	@touch $@

$(VENV)/.installed-dev: pyproject.toml | $(BIN)/python
	$(PIP) install -e '.[dev]'
	@touch $@ $(VENV)/.installed

$(WHEELHOUSE): $(VENV)/.installed-dev
	$(BIN)/python -m scripts.requirements | $(PIP) wheel --wheel-dir $(@D) --requirement /dev/stdin
	@touch $@

$(CLIENTS): tests/clients/package.json
	npm install --prefix tests/clients --no-audit --no-fund --no-package-lock --ignore-scripts
	@touch $@
