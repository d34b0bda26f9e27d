PYTHON ?= python3
BIN := .venv/bin
GRAPHS = "$(or $(DATA),$(error Name the folder of graphs: make bench DATA=FOLDER))"

.PHONY: install demo test test-services bench bench-cora bench-features bench-parts bench-large

install: .venv/.installed

.venv/.installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable ".[dev]"
	touch $@

demo: install
	$(BIN)/nodelore demo

test: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/mypy --platform win32 --cache-dir .mypy_cache/win32
	$(BIN)/lint-imports
	$(BIN)/pytest -m "not services"

# These start servers, a browser and PostgreSQL.
test-services: install
	$(BIN)/pytest -m services

# DATA is a folder of graphs: see docs/benchmarks.md. Time on a machine that does nothing else.
bench: bench-cora bench-features bench-parts bench-large

bench-cora: .venv/.peers
	$(BIN)/python benchmarks/speed.py $(GRAPHS)/cora --presets fast standard --demo
	$(BIN)/python benchmarks/stages.py $(GRAPHS)/cora
	$(BIN)/python benchmarks/odin_speed.py $(GRAPHS) --roots 320

bench-features: .venv/.peers
	$(BIN)/python benchmarks/features.py $(GRAPHS)

bench-parts: .venv/.peers
	$(BIN)/python benchmarks/ingest.py
	$(BIN)/python benchmarks/endpoint.py
	$(BIN)/python benchmarks/incremental.py $(GRAPHS)/debian --no-check

bench-large: .venv/.peers
	$(BIN)/python benchmarks/scale.py
	$(BIN)/python benchmarks/speed.py $(GRAPHS)/debian

.venv/.peers: .venv/.installed
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable ".[bench]"
	touch $@
