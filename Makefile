PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/.installed

.PHONY: run test quick lint types bench install

run: $(INSTALLED)
	$(BIN)/gantune run demo

test: lint types
	$(BIN)/pytest

quick: $(INSTALLED)
	$(BIN)/pytest -m "not slow"

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .

# The top-level folders form one package only once installed, so mypy checks a staged copy.
types: $(INSTALLED)
	rm -rf build
	$(BIN)/pip install --quiet --no-deps --target build/site .
	cd build/site && ../../$(BIN)/mypy --config-file ../../pyproject.toml --cache-dir ../../.mypy_cache -p gantune

bench: $(INSTALLED)
	$(BIN)/python benchmarks/fingan_step.py
	$(BIN)/python benchmarks/wgan_epoch.py
	$(BIN)/python benchmarks/load_prices.py

install: $(INSTALLED)

$(INSTALLED): pyproject.toml constraints.txt
	test -d .venv || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable ".[dev]"
	touch $@
