PYTHON ?= python3
TORCH := torch==2.13.0
BIN := .venv/bin
INSTALL := $(BIN)/uv pip install --quiet --compile-bytecode --python $(BIN)/python

.PHONY: install demo test lint benchmarks

install: .venv/installed

# uv picks the torch build that suits the hardware, so a machine with no GPU downloads no CUDA.
# Where PyTorch's own index is out of reach, pip takes the build that its settings offer.
.venv/installed: pyproject.toml requirements-dev.txt
	@$(PYTHON) -c 'import sys; sys.exit(0 if sys.version_info >= (3, 11) else "agentcf needs Python 3.11+: make PYTHON=python3.12")'
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --disable-pip-version-check uv
	$(INSTALL) --torch-backend auto $(TORCH) 2>/dev/null || $(BIN)/pip install --quiet --disable-pip-version-check $(TORCH)
	$(INSTALL) $(TORCH) --requirement requirements-dev.txt --editable .
	@touch $@

demo: install
	$(BIN)/agentcf run quickstart --out runs/demo
	@$(BIN)/agentcf memory show runs/demo

test: install
	$(BIN)/pytest --quiet --numprocesses 2

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy --strict
	$(BIN)/lint-imports --no-cache

benchmarks: install
	$(BIN)/python -m benchmarks
