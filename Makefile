PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test light weights

demo: .venv/.demo
	$(BIN)/fgos demo

test: .venv/.test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports --no-cache
	$(BIN)/mypy
	OMP_NUM_THREADS=1 $(BIN)/pytest -n 2 --dist worksteal

# Builds a wheel, installs it without torch, and runs each inspection command outside the checkout.
light:
	PYTHON=$(PYTHON) .ci/light

# The ONNX form of each shipped model, after its safetensors file has changed.
weights: .venv/.demo
	$(BIN)/python tools/export_shipped.py

.venv/.demo: setup.py $(wildcard requirements/*.txt)
	$(PYTHON) -m venv .venv
	$(BIN)/pip install -c requirements/tested.txt -e .
	touch $@

.venv/.test: .venv/.demo
	$(BIN)/pip install -c requirements/tested.txt -e ".[geo,tests]"
	touch $@
