PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.installed
PYTEST := OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist worksteal --durations 15

# pip compiles nothing here, so without bytecode each of the tests' many processes would compile torch anew.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo data test test-slow lint install

demo: $(READY)
	$(BIN)/harness run demo --out results/demo
	$(BIN)/harness run demo --out results/demo --model hf:distilbert/distilgpt2
	$(BIN)/harness leaderboard results/demo --suite demo --output results/demo/leaderboard.html
	$(BIN)/harness leaderboard results/demo --suite demo

data: $(READY)
	$(BIN)/python tests/fetch_data.py '$(or $(HARNESS_DATA),data)'

test: $(READY)
	$(PYTEST) -m 'not slow' $(TEST_FLAGS)

test-slow: $(READY)
	$(PYTEST) -m slow

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

install: $(READY)

$(READY): pyproject.toml constraints.txt
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --no-compile --constraint constraints.txt --editable '.[dev]'
	@# The tests use its checker alone, and its dependencies would hold NumPy back.
	$(BIN)/python -m pip install --quiet --no-compile --constraint constraints.txt --no-deps bfcl-eval
	touch $@
