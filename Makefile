# Each target sets up what it needs, in .venv and .tools. Needs Python 3.11 or later.
PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint llama labels

demo: .venv/installed
	$(BIN)/python -m howsure.demo

test: .venv/installed
	$(BIN)/pytest

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# The labels behind docs/introspection-results.md. DATA is described in docs/benchmarks.md.
labels: .venv/installed
	$(BIN)/python -m benchmarks.introspection_pool $(DATA) benchmarks/output/pool.jsonl
	$(BIN)/howsure introspect label benchmarks/output/pool.jsonl --precision bfloat16 \
		--model HuggingFaceTB/SmolLM2-360M-Instruct --out benchmarks/output/introspection

# The tests against a real llama.cpp server are skipped without this, or llama-server on the PATH.
llama: .tools/llama/bin/llama-server

.tools/llama/bin/llama-server:
	micromamba create --yes --quiet --prefix $(CURDIR)/.tools/llama --channel conda-forge 'llama.cpp=*=cpu*'

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[reproduce,serve,ray,dev]'
	touch $@
