PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --no-compile --constraint constraints.txt --editable

.PHONY: run test lint format bench

run: .venv/service
	$(BIN)/twinserve serve

# The tests start hundreds of processes, which must not each compile the source. Many of them mostly wait.
test: .venv/dev
	$(BIN)/python -m compileall -q app core benchmarks
	OPENBLAS_THREAD_TIMEOUT=4 $(BIN)/pytest --quiet --numprocesses 3 --dist worksteal

lint: .venv/dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

format: .venv/dev
	$(BIN)/ruff check --fix-only
	$(BIN)/ruff format

# For example: make bench NAME=accuracy DATA=../data
bench: .venv/dev
	$(INSTALL) '.[bench]'
	$(BIN)/python -m benchmarks.$(NAME) --data $(DATA)

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(0 if (3, 11) <= sys.version_info < (3, 15) else "Set PYTHON to a Python from 3.11 to 3.14.")'
	$(PYTHON) -m venv .venv

# Two thirds of the libraries' bytecode is never used, so Python writes it as it imports, and must be let to.
unexport PYTHONDONTWRITEBYTECODE
.venv/service: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) .
	@touch $@

.venv/dev: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) '.[dev]' --editable ./client
	@touch $@

# KServe's client needs an environment of its own. Without it, one test is skipped.
.venv/kserve-client: | $(BIN)/python
	$(PYTHON) -m venv $@
	$@/bin/pip install --quiet --no-compile kserve==0.21.0

# So does the generator of clients, which needs an older typer.
.venv/client-generator: | $(BIN)/python
	$(PYTHON) -m venv $@
	$@/bin/pip install --quiet --no-compile openapi-python-client==0.29.1
