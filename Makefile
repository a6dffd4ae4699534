PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/.installed
PEERS := .venv-peers/.installed
# Each file stays on one worker, so its fixtures are built once. tests/conftest.py puts the slow files first.
WORKERS ?= 2
PYTEST := $(BIN)/pytest --numprocesses $(WORKERS) --dist loadfile --no-loadscope-reorder

.PHONY: run test quick lint types bench results install

run: $(INSTALLED)
	$(BIN)/gantune run demo

test: lint types
	$(PYTEST) --durations 25

quick: $(INSTALLED)
	$(PYTEST) --durations 5 -m "not slow"

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .

# The top-level folders form one package only once installed, so mypy checks a staged copy.
types: $(INSTALLED)
	rm -rf build
	$(BIN)/pip install --quiet --no-deps --target build/site .
	cd build/site && ../../$(BIN)/mypy --config-file ../../pyproject.toml --cache-dir ../../.mypy_cache -p gantune

bench: $(INSTALLED) $(PEERS)
	$(BIN)/python benchmarks/fingan_step.py
	$(BIN)/python benchmarks/wgan_epoch.py
	$(BIN)/python benchmarks/precision.py
	$(BIN)/python benchmarks/whole_search.py
	$(BIN)/python benchmarks/auto_lstm.py
	$(BIN)/python benchmarks/search_efficiency.py
	$(BIN)/python benchmarks/scheduling.py lost
	$(BIN)/python benchmarks/scheduling.py busy
	$(BIN)/python benchmarks/scheduling.py long
	$(BIN)/python benchmarks/breadth.py
	$(BIN)/python benchmarks/load_prices.py

# Writes docs/results.md. It needs GANTUNE_TEST_DATA; ONLY names the searches to run.
results: $(INSTALLED)
	$(BIN)/python benchmarks/results.py runs/results $(if $(ONLY),--run $(ONLY))

install: $(INSTALLED)

$(INSTALLED): pyproject.toml constraints.txt
	@echo "Installing into .venv. The first time takes minutes, as torch can be several GB."
	test -d .venv || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable ".[dev]"
	touch $@

# The library that auto_lstm.py compares with is no dependency of gantune, so it has its own environment.
$(PEERS): constraints.txt
	test -d .venv-peers || $(PYTHON) -m venv .venv-peers
	.venv-peers/bin/pip install --quiet --constraint constraints.txt neuralforecast==3.3.0
	touch $@
