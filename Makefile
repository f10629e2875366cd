PYTHON ?= python$(shell cat .python-version)
BIN := .venv/bin
# The source as it is installed, where assets/ is phonoscope.assets.
LAYOUT := build/layout

.PHONY: demo test lint reference release-check benchmark

demo: .venv/.installed
	$(BIN)/phonoscope demo studies/demo

test: .venv/.installed
	$(BIN)/python -m compileall -q phonoscope assets dagster_project
	$(BIN)/pytest --numprocesses 2 --dist loadfile --no-loadscope-reorder

lint: .venv/.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	rm -rf $(LAYOUT) && mkdir -p $(LAYOUT) && cp -pR phonoscope $(LAYOUT)
	cp -pR assets dagster_project $(LAYOUT)/phonoscope
	cd $(LAYOUT) && ../../$(BIN)/lint-imports ../../pyproject.toml --no-cache
	cd $(LAYOUT) && ../../$(BIN)/mypy --config-file ../../pyproject.toml --cache-dir ../../.mypy_cache

reference: .venv/.installed
	$(BIN)/python docs/reference/generate.py

release-check: .venv/.installed
	$(BIN)/pytest --no-skips --timeout 1800 -m 'release or release_too'

benchmark: .venv/.installed
	$(BIN)/python benchmarks/first_runs.py ../shared/data
	$(BIN)/python benchmarks/memory.py
	$(BIN)/python benchmarks/commands.py ../shared/data
	$(BIN)/python benchmarks/suite.py ../shared/data

.venv/pyvenv.cfg: .python-version
	$(PYTHON) -m venv --clear .venv

.venv/.installed: .venv/pyvenv.cfg pyproject.toml constraints.txt
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[cluster,demo,dev]'
	touch $@
