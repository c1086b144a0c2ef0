PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint wheel

demo: .venv/base
	rm -rf runs/demo
	$(BIN)/flmopt run corpora/tech-blog-sample.txt -o runs/demo

test: .venv/test
	$(BIN)/pytest -q -n auto --maxprocesses 4 --dist loadfile

lint: .venv/lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

wheel:
	PYTHON=$(PYTHON) .ci/wheel

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/base: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install -q -e .
	touch $@

.venv/test .venv/lint: .venv/%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install -q -e '.[$*]'
	touch $@
