# Each target makes the virtual environment if it has to, from the versions in constraints.txt.

PYTHON ?= $(shell for p in python$$(cat .python-version) python3; do $$p -c '' 2>/dev/null && echo $$p && break; done)
VENV ?= .venv
BIN := $(VENV)/bin
READY := $(VENV)/.ready

MDABENCH_MIRROR ?= $(abspath $(wildcard ../shared/data))
export MDABENCH_MIRROR

BUILD_BOARDS := $(BIN)/mdabench leaderboard build --publish --embed README.md --embed docs/leakage.md --embed docs/predicting.md

.PHONY: run test lint benchmark boards check-boards fill

run: $(READY)
	@if $(BIN)/mdabench data fetch hmdd2; then dataset=hmdd2; else dataset=demo; \
		echo "hmdd2 cannot be had, so this run uses the synthetic demo dataset."; fi; \
	$(BIN)/mdabench run --model mgcnss --protocol 5fcv --dataset $$dataset

test: $(READY)
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist worksteal

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

benchmark: $(READY)
	$(BIN)/python -m benchmarks

boards: $(READY)
	$(BUILD_BOARDS)

check-boards: $(READY)
	$(BUILD_BOARDS) --check

fill: $(READY)
	$(BIN)/mdabench leaderboard fill --publish
	$(BUILD_BOARDS)

$(READY): pyproject.toml constraints.txt .python-version
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --constraint constraints.txt --editable ".[dev]"
ifeq ($(shell uname),Linux)
	@# DGL's last wheel is labelled for Python 3.12, but it loads its library through ctypes on any later one.
	$(BIN)/pip install --quiet --upgrade --no-deps --only-binary :all: --python-version 3.12 dgl==2.1.0 \
		--target "$$($(BIN)/python -c 'import sysconfig; print(sysconfig.get_path("platlib"))')"
endif
	@touch $@
