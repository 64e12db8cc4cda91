PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/bin
UV = $(BIN)/uv

.PHONY: demo test lint install lock

demo: install
	$(BIN)/mpcnn demo

test: install
	$(BIN)/pytest --numprocesses 2 --dist loadfile

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

install: $(VENV)/installed

lock: $(UV)
	$(UV) pip compile pyproject.toml --extra dev --extra recipes --universal --python-version 3.11 \
		--no-header --no-annotate --quiet --output-file requirements.lock

$(VENV)/installed: pyproject.toml requirements.lock $(UV)
	$(UV) pip install --python $(BIN)/python --compile-bytecode --requirement requirements.lock --editable .
	touch $@

$(UV):
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet uv
