# Any Python will do to install uv, which then finds or fetches one that TensorFlow supports.
PYTHON ?= python3
SUPPORTED_PYTHON ?= >=3.11,<3.14
COLAB_PYTHON ?= 3.13
OLDER_COLAB_PYTHON ?= 3.12
VENV ?= .venv
BIN = $(VENV)/bin
UV = .venv-uv/bin/uv
COLAB = $(CURDIR)/.venv-colab
PARALLEL = --numprocesses 2 --dist loadfile
# Each worker has a core, so more threads only get in the way. test-colab runs with the usual ones.
ONE_THREAD = OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 TF_NUM_INTRAOP_THREADS=1 TF_NUM_INTEROP_THREADS=1
# These depend most on the versions of TensorFlow and Keras.
SLOW_ON_COLAB = tests/export tests/layers/test_contract.py tests/layers/test_twins.py tests/runtime tests/frontends/test_bi_encoder.py \
	tests/training/test_training.py tests/tuning/test_search.py
LOCK = $(UV) pip compile --universal --python-version 3.11 --no-header --no-annotate --quiet

.PHONY: demo test test-examples test-processes test-quick test-recipes test-colab test-platforms test-server
.PHONY: test-long lint docs install lock

demo: install
	$(BIN)/mpcnn dedupe keras_mpcnn/data/demo/customers.csv --out demo-clusters.csv --report demo-clusters.html
	$(BIN)/mpcnn demo

test: install
	$(ONE_THREAD) $(BIN)/pytest $(PARALLEL) -m "not examples and not processes and not long"

test-long: install
	$(ONE_THREAD) $(BIN)/pytest --numprocesses 2 --dist worksteal -m long

test-processes: install
	$(ONE_THREAD) $(BIN)/pytest --numprocesses 2 --dist worksteal -m processes

test-examples: install
	$(ONE_THREAD) $(BIN)/pytest --numprocesses 2 --dist worksteal -m examples

test-quick: install
	$(ONE_THREAD) HF_HUB_OFFLINE=1 $(BIN)/pytest $(PARALLEL) -m "not slow"

# Needs Node, Chromium and Java.
test-recipes: install
	$(UV) pip install --python $(BIN)/python --no-deps --requirement tests/recipes/requirements.lock
	npm ci --prefix export/node --ignore-scripts --no-audit --no-fund
	npm ci --prefix export/browser --ignore-scripts --no-audit --no-fund
	$(BIN)/pytest tests/recipes

# Colab's versions first, and then our package by plain pip, as a notebook installs it.
test-colab: $(UV)
	$(UV) venv --clear --seed --python $(COLAB_PYTHON) $(COLAB)
	$(UV) pip install --python $(COLAB) --compile-bytecode --requirement tests/colab/requirements.txt
	$(COLAB)/bin/pip install --quiet ".[litert,serve]"
	$(UV) venv --clear --seed --python $(OLDER_COLAB_PYTHON) $(COLAB)-older
	$(UV) pip install --python $(COLAB)-older --requirement tests/colab/requirements-older.txt
	$(COLAB)/bin/pytest --numprocesses 2 --dist worksteal tests/colab
	$(COLAB)/bin/pytest $(PARALLEL) -m "not slow" --ignore tests/data
	$(COLAB)/bin/pytest $(PARALLEL) -m slow $(SLOW_ON_COLAB)

test-platforms: $(UV)
	UV=$(UV) .ci/platforms

test-server: install
	PYTHON=$(BIN)/python .ci/server

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

# Writes docs/commands.md and docs/api.md from the code.
docs: install
	$(BIN)/python -m docs.generate

install: $(VENV)/installed

lock: $(UV)
	$(LOCK) pyproject.toml --extra dev --extra serve --output-file requirements.lock
	$(LOCK) tests/recipes/requirements.txt --constraint requirements.lock \
		--no-emit-package openvino-telemetry --output-file tests/recipes/requirements.lock

$(VENV)/installed: pyproject.toml requirements.lock | $(VENV)/pyvenv.cfg $(UV)
	$(UV) pip install --python $(BIN)/python --compile-bytecode --requirement requirements.lock --editable .
	touch $@

$(VENV)/pyvenv.cfg: | $(UV)
	$(UV) venv --seed --python "$(SUPPORTED_PYTHON)" $(VENV)

$(UV):
	$(PYTHON) -m venv .venv-uv
	.venv-uv/bin/python -m pip install --quiet uv
