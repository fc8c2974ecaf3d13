PYTHON ?= python3
VENV ?= .venv
TREEBANK ?= practice
BIN = $(VENV)/bin
TIMES = --durations=15

.PHONY: demo lab test test-slow test-release test-versions test-windows lint notebooks lock

# On Linux, PyPI's torch brings gigabytes of CUDA, so PyTorch's own CPU index is tried first.
TORCH_INDEX ?= --index-url https://download.pytorch.org/whl/cpu
TORCH = 'torch>=2.7,<=2.13.0'
LOG = $(VENV)/install.log
# pip's output goes to the log, which is shown only if the step fails.
pip = $(BIN)/pip install $(1) >>$(LOG) 2>&1 || { tail -n 20 $(LOG); echo "All of it is in $(LOG)."; exit 1; }

$(VENV)/.installed: pyproject.toml
	@$(PYTHON) -c 'import sys; (3, 11) <= sys.version_info < (3, 15) or sys.exit("This needs Python 3.11 to 3.14. Name one, as in: make test PYTHON=python3.12")'
	@echo "Making an environment in $(VENV)..."
	@$(PYTHON) -m venv $(VENV)
	@echo "Installing PyTorch, which can take a few minutes..."
	@test "$$(uname)" != Linux \
		|| $(BIN)/pip install --no-deps --retries 0 --timeout 15 $(TORCH_INDEX) $(TORCH) >>$(LOG) 2>&1 \
		|| echo "Its own index is out of reach, so it comes from PyPI, which is a larger download."
	@($(call pip,$(TORCH))) \
		|| { echo "If pip found no torch, as on an Intel Mac, use Linux or an Apple-silicon Mac."; exit 1; }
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

# Every pin has wheels, on an Intel Mac too. Macs get the last torch that macOS 13 can have.
# The GPU libraries are only for PyPI's Linux torch.
lock: $(VENV)/.installed-dev
	mkdir -p build/lock && cp grader/templates/handout-pyproject.toml build/lock/pyproject.toml
	printf '%s\n' "torch==2.11.0; sys_platform == 'darwin'" "torch==2.13.0; sys_platform != 'darwin'" \
		| $(BIN)/uv pip compile --directory build/lock pyproject.toml --group lab --constraints - \
		--universal --only-binary :all: --python-version 3.11 --no-sources --no-header --no-annotate \
		>build/lock/all.txt
	grep -Ev '^(nvidia-|cuda-|triton)' build/lock/all.txt >grader/templates/handout-requirements.lock

lint: $(VENV)/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

test: $(VENV)/.installed-dev
	$(BIN)/pytest -q -n 2 --dist loadgroup

test-slow: $(VENV)/.installed-dev
	$(BIN)/pytest -q -n 2 --dist loadgroup -m 'slow and not release and not platform' $(TIMES)

# Run this before a release. It has every test that CI runs, and those that are too long for CI.
test-release: lint
	$(BIN)/pytest -q -n 2 --dist loadgroup --no-skips -m 'release or not platform' $(TIMES)

# These download several whole environments, and train on EWT in each.
test-versions: $(VENV)/.installed-dev
	$(if $(TORCH_INDEX),UV_TORCH_BACKEND=cpu,UV_NO_SOURCES=1) \
		$(BIN)/pytest -q -rP -n 2 --no-skips -m platform -k 'not windows'

test-windows: $(VENV)/.installed-dev
	$(BIN)/pytest -q -rP --no-skips -m platform -k windows
