PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint docs samples benchmark

# The drift sample holds a real error, which would give exit code 1.
demo: .venv/.installed
	$(BIN)/replay analyze sample_traces/counters/wavefront-drift.csv sample_traces/counters/sm-and-smsp.txt sample_traces/traces --fail-on never
	@echo
	$(BIN)/replay timeline sample_traces/traces/hmma --cycles 2000:2064

test: .venv/.installed
	$(BIN)/pytest

lint: .venv/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: .venv/.installed
	$(BIN)/python docs/generate.py

samples: .venv/.installed
	$(BIN)/python sample_traces/source/make_samples.py

benchmark: .venv/.installed
	$(BIN)/python benchmarks/replay_speed.py

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "replay needs Python 3.11 or later: try make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv

.venv/.installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable '.[test]'
	@touch $@

.venv/.installed-dev: .venv/.installed
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable '.[dev]'
	@touch $@
