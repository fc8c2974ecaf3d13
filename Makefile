PYTHON ?= python3
VENV ?= .venv
TREEBANK ?= practice
BIN = $(VENV)/bin

.PHONY: demo lab test test-slow lint notebooks

# On Linux, PyPI's torch brings gigabytes of CUDA, so PyTorch's CPU index is offered as well.
TORCH_INDEX ?= --extra-index-url https://download.pytorch.org/whl/cpu

$(VENV)/.installed: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --retries 1 $(TORCH_INDEX) torch==2.13.0
	$(BIN)/pip install --quiet --editable .
	touch $@

$(VENV)/.installed-dev: $(VENV)/.installed
	$(BIN)/pip install --quiet --editable '.[dev]'
	touch $@

demo: $(VENV)/.installed
	$(if $(filter ewt,$(TREEBANK)),$(BIN)/assignment2 data)
	$(BIN)/grader demo --treebank $(TREEBANK)

lab: $(VENV)/.installed
	$(BIN)/jupyter lab word2vec_math/1_word2vec.ipynb --ServerApp.root_dir=.

notebooks: $(VENV)/.installed
	$(BIN)/grader notebooks

lint: $(VENV)/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

test: $(VENV)/.installed-dev
	$(BIN)/pytest -q -n 2 --dist loadgroup

# Needs EWT, bubblewrap and Chromium.
test-slow: $(VENV)/.installed-dev
	$(BIN)/pytest -q -n 2 --dist loadgroup -m slow
