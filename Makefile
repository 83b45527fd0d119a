PYTHON ?= python$(shell cat .python-version)
BIN := .venv/bin

.PHONY: install demo test lint kernels

install: .venv/installed

# pip would compile the libraries on one core, with their own tests, which we never import.
.venv/installed: .python-version pyproject.toml constraints.txt $(wildcard experiments/*.yaml)
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --no-compile --constraint constraints.txt --editable ".[dev]"
	$(BIN)/python -W ignore -m compileall -qq -j 0 -x /tests/ .venv/lib platform dashboards
	touch $@

demo: install
	$(BIN)/intervalbench run experiments/quick-start.yaml --store results
	$(BIN)/intervalbench dashboard results --out report.html

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Otherwise several of the tests' processes would each compile Numba's code at the same time.
kernels: install
	$(BIN)/python cluster/compile_kernels.py

test: install
	$(MAKE) --no-print-directory --jobs 2 lint kernels
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist loadfile
