PYTHON ?= python3
VENV ?= .venv
TREEBANK ?= practice
BIN = $(VENV)/bin

.PHONY: demo lab test test-slow lint notebooks

# On Linux, PyPI's torch brings gigabytes of CUDA, so PyTorch's own CPU index is tried first.
TORCH_INDEX ?= --index-url https://download.pytorch.org/whl/cpu
TORCH = torch==2.13.0
LOG = $(VENV)/install.log
# pip's output goes to the log, which is shown only if the step fails.
pip = $(BIN)/pip install $(1) >>$(LOG) 2>&1 || { tail -n 20 $(LOG); echo "All of it is in $(LOG)."; exit 1; }

$(VENV)/.installed: pyproject.toml
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("This needs Python 3.11 or later. Name one, as in: make test PYTHON=python3.12")'
	@echo "Making an environment in $(VENV)..."
	@$(PYTHON) -m venv $(VENV)
	@echo "Installing PyTorch, which can take a few minutes..."
	@test "$$(uname)" != Linux \
		|| $(BIN)/pip install --no-deps --retries 0 --timeout 15 $(TORCH_INDEX) $(TORCH) >>$(LOG) 2>&1 \
		|| echo "Its own index is out of reach, so it comes from PyPI, which is a larger download."
	@$(call pip,$(TORCH))
	@echo "Installing JupyterLab, nbgrader and this project..."
	@$(call pip,--editable .)
	@touch $@

$(VENV)/.installed-dev: $(VENV)/.installed
	@echo "Installing the tools for testing..."
	@$(call pip,--editable '.[dev]')
	@touch $@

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

test-slow: $(VENV)/.installed-dev
	$(BIN)/pytest -q -n 2 --dist loadgroup -m slow
