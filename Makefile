PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/bin
SECONDS_TO_PLAY ?= 30

.PHONY: run test lint benchmarks

run: $(VENV)/has-product
	$(BIN)/loopengine run tetris --seconds $(SECONDS_TO_PLAY) --set game.level=5

test: $(VENV)/has-test
	$(BIN)/pytest

# mypy and import-linter read the built wheel: only there do games/, brains/ and configs/ lie inside the package.
lint: $(VENV)/has-test $(VENV)/has-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	rm -rf build
	$(BIN)/pip wheel --quiet --no-deps --wheel-dir build/wheel .
	$(BIN)/python -m zipfile --extract build/wheel/*.whl build/unpacked
	cd build/unpacked && $(abspath $(BIN))/mypy --config-file ../../pyproject.toml --cache-dir ../../.mypy_cache -p loopengine
	cd build/unpacked && $(abspath $(BIN))/lint-imports --no-cache ../../pyproject.toml

# The peers are no dependencies of ours, and tetris-gymnasium's own would bring in JAX, which it does not need here.
benchmarks: $(VENV)/has-test
	$(BIN)/pip install --quiet ale-py==0.12.1 opencv-python-headless
	$(BIN)/pip install --quiet --no-deps tetris-gymnasium==0.3.1
	$(BIN)/python benchmarks/run_all.py

$(BIN)/pip:
	$(PYTHON) -m venv $(VENV)

$(VENV)/has-product: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable .
	touch $@

$(VENV)/has-%: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable ".[$*]"
	touch $@
