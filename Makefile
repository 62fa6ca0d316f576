PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test

demo: .venv/.demo
	$(BIN)/fgos demo

test: .venv/.test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	OMP_NUM_THREADS=1 $(BIN)/pytest -n 2 --dist worksteal

.venv/.demo: setup.py $(wildcard requirements/*.txt)
	$(PYTHON) -m venv .venv
	$(BIN)/pip install -c requirements/tested.txt -e .
	touch $@

.venv/.test: .venv/.demo
	$(BIN)/pip install -c requirements/tested.txt -e ".[export,geo,tests]"
	touch $@
