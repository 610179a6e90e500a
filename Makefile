PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt --editable

.PHONY: demo serve test lint stubs constraints

demo: .venv/.installed
	$(BIN)/biomux demo $(DIR)

# Without the hub, the server still starts with the traits that need no model, and says so.
serve: .venv/.installed
	-$(BIN)/biomux models pull
	$(BIN)/biomux serve

test: .venv/.installed-dev
	$(BIN)/pytest --numprocesses=2 --dist=loadfile --no-loadscope-reorder

lint: .venv/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

stubs: .venv/.installed-dev
	$(BIN)/python protos/generate.py

constraints:
	uv pip compile pyproject.toml --extra dev --python-version 3.11 --no-header --no-annotate --quiet --output-file constraints.txt
	sed -i -E '/^(cuda-|nvidia-|triton==)/d' constraints.txt

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.installed: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) .
	touch $@

.venv/.installed-dev: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) '.[dev]'
	touch $@ .venv/.installed
