PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/installed

.PHONY: demo test lint docs bench figures wheel

demo: $(INSTALLED)
	$(BIN)/poisonbound audit --demo

# A fresh cache folder makes every run compile the kernels from their source.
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

$(INSTALLED): pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@
