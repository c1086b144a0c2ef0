PYTHON ?= python3
BIN := .venv/bin
SAMPLE := corpora/tech-blog-sample.txt

.PHONY: demo test lint

# The sample is split 12:2:1 by line number.
demo: .venv/base
	rm -rf runs/demo
	mkdir -p runs/demo
	awk '{ n = NR % 15; print > ("runs/demo/" (n < 12 ? "train" : n < 14 ? "test" : "dev") ".txt") }' $(SAMPLE)
	$(BIN)/flmopt search --train runs/demo/train.txt --dev runs/demo/dev.txt --test runs/demo/test.txt -o runs/demo

test: .venv/test
	$(BIN)/pytest -q

lint: .venv/lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/base: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install -q -e .
	touch $@

.venv/test .venv/lint: .venv/%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install -q -e '.[$*]'
	touch $@
