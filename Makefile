PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt --editable

.PHONY: run test lint format bench

run: .venv/service
	$(BIN)/twinserve serve

test: .venv/test
	$(BIN)/pytest --quiet --numprocesses 2

lint: .venv/test .venv/lint .venv/bench
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

format: .venv/lint
	$(BIN)/ruff check --fix-only
	$(BIN)/ruff format

# For example: make bench NAME=accuracy DATA=../data
bench: .venv/bench
	$(BIN)/python -m benchmarks.$(NAME) $(if $(DATA),--data $(DATA))

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or later is needed. Set PYTHON.")'
	$(PYTHON) -m venv .venv

.venv/service: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) .
	@touch $@

# KServe's client needs an environment of its own. Without it, one test is skipped.
.venv/kserve-client: | $(BIN)/python
	$(PYTHON) -m venv $@
	$@/bin/pip install --quiet --no-compile kserve

.venv/test .venv/lint .venv/bench: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) '.[$(@F)]' --editable ./client
	@touch $@
