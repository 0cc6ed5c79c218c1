PYTHON ?= python3
VENV ?= .venv
PORT ?= 8000
# More options for pytest, as in `make test ARGS=--random-order-bucket=global`.
ARGS =
BIN = $(VENV)/bin
SITE_TESTS = tests/playground/test_browser.py tests/playground/test_course.py

.DEFAULT_GOAL := help
.PHONY: help demo test test-site test-framework lint bench docs site playground

help: ## List these targets
	@grep -E '^[a-z]+:.*## ' Makefile | sed -E 's/:.*## /\t/' | expand -t 16

demo: $(VENV)/.product ## Train a classifier on handwritten digits, and draw its graph
	$(BIN)/python examples/demo.py

test: $(VENV)/.tools ## Run the tests. Those that need PyTorch, a browser or TeX skip without it
	OMP_NUM_THREADS=1 $(BIN)/pytest -q -n auto --maxprocesses 4 --dist loadfile \
	  $(SITE_TESTS:%=--ignore=%) $(ARGS)

test-site: $(VENV)/.tools site ## Build the site, and test it in Chromium and Firefox
	OMP_NUM_THREADS=1 $(BIN)/pytest -q -n 2 --dist loadfile $(SITE_TESTS) $(ARGS)

test-framework: $(VENV)/.tools ## Run the framework's tests on a copy that has none of the tools
	OMP_NUM_THREADS=1 $(BIN)/python -m tests.framework_alone -q -n auto --maxprocesses 4 $(ARGS)

lint: $(VENV)/.tools ## Check style, types and the order of the layers
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: $(VENV)/.peers ## Time a course's programs, start-up and fits against PyTorch, JAX and scikit-learn
	$(BIN)/python -m benchmarks
	$(BIN)/python -m benchmarks.growth
	$(BIN)/python -m benchmarks.tables

docs: $(VENV)/.tools ## Redraw the manual's pictures, and write its reference
	$(BIN)/python docs/reference.py
	$(BIN)/python docs/pictures/redraw.py

site: $(BIN)/python ## Build the playground and the course as static files in site/. It needs Node.js
	$(BIN)/python playground/build.py

playground: site ## Build the site, and serve it on this computer
	$(BIN)/python playground/serve.py --port $(PORT)

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.product: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet "pip>=25.1"
	$(BIN)/pip install --quiet --editable ".[all]"
	@touch $@

$(VENV)/.tools: $(VENV)/.product
	$(BIN)/pip install --quiet --group dev
	@touch $@

$(VENV)/.peers: $(VENV)/.product
	$(BIN)/pip install --quiet --group peers
	@touch $@
