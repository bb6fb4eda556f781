PYTHON ?= python3
BIN := .venv/bin
RUNNABLE := .venv/runnable
INSTALLED := .venv/installed
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt --editable

.PHONY: demo quick test lint docs bench figures wheel

demo: $(RUNNABLE)
	$(BIN)/poisonbound audit --demo

quick: $(INSTALLED)
	$(BIN)/pytest -q -m 'not slow'

# An empty cache folder makes every run compile the engines from their source.
test: lint docs
	cache=$$(mktemp -d) && trap 'rm -rf "$$cache"' EXIT && \
	NUMBA_CACHE_DIR=$$cache $(BIN)/pytest -q --numprocesses auto --maxprocesses 4

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: $(INSTALLED)
	$(BIN)/mkdocs build --strict

wheel: $(INSTALLED)
	folder=$$(mktemp -d) && trap 'rm -rf "$$folder"' EXIT && \
	$(BIN)/python -m build --wheel --outdir $$folder . >/dev/null && \
	$(PYTHON) -m venv $$folder/venv && \
	$$folder/venv/bin/pip install --quiet --constraint constraints.txt $$folder/*.whl && \
	cd $$folder && venv/bin/poisonbound audit --demo --report report.html

bench: $(INSTALLED)
	$(BIN)/python -m benchmarks

figures: $(INSTALLED)
	$(BIN)/python -m figures

$(RUNNABLE): pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(INSTALL) .
	touch $@

# The development tools, on top of what the demo needs.
$(INSTALLED): $(RUNNABLE)
	$(INSTALL) '.[dev]'
	touch $@
