PYTHON ?= python3
BIN := .venv/bin
DEMO := .venv/demo
PYTEST := $(BIN)/pytest -n 4 --dist loadgroup -q
unexport PYTHONDONTWRITEBYTECODE # Or each test process would compile everything again.
export PATH := $(CURDIR)/$(BIN):$(PATH)

.PHONY: demo test test-quick test-slow lint bench soak pin

demo: $(DEMO)/installed
	$(DEMO)/bin/python -m tests.demo

# Side by side, since the linters use only one core.
test: .venv/installed
	$(MAKE) --no-print-directory -j2 lint test-quick

test-quick: .venv/installed
	$(PYTEST) -m "not slow"

test-slow: .venv/installed
	$(PYTEST) -m slow

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/installed
	$(BIN)/python -m benchmarks $(ONLY)

soak: .venv/installed
	$(BIN)/python -m benchmarks.soak

pin:
	$(BIN)/uv pip compile --quiet --upgrade --universal --no-header --no-annotate \
		--all-extras --group dev pyproject.toml --output-file requirements-dev.txt

.venv/installed: pyproject.toml requirements-dev.txt
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --constraint requirements-dev.txt uv
	$(BIN)/uv pip install --quiet --compile-bytecode --python $(BIN)/python --requirement requirements-dev.txt --editable .
	touch $@

# The package alone, without its extras and the test tools.
$(DEMO)/installed: pyproject.toml requirements-dev.txt
	test -x $(DEMO)/bin/python || $(PYTHON) -m venv $(DEMO)
	$(DEMO)/bin/python -m pip install --quiet --disable-pip-version-check --constraint requirements-dev.txt uv
	$(DEMO)/bin/uv pip install --quiet --python $(DEMO) --constraint requirements-dev.txt --editable .
	touch $@
