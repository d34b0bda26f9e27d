PYTHON ?= python3
BIN := .venv/bin

.PHONY: install demo test test-services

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
	$(BIN)/lint-imports
	$(BIN)/pytest -m "not services"

# These start servers, a browser and PostgreSQL.
test-services: install
	$(BIN)/pytest -m services
