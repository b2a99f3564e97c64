PYTHON ?= python3
BIN := .venv/bin

.PHONY: run test install baseline

run: install
	$(BIN)/musicbench run --all $(ARGS)

test: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist worksteal $(ARGS)

# What `make test` holds the demo to. Remake it when a change is meant to move the demo's scores.
baseline: install
	for seed in 1 2 3; do \
	  MUSICBENCH_DATA= WANDB_MODE=disabled $(BIN)/musicbench run --all --set seed=$$seed \
	    --out results/baseline --name baseline-$$seed --force || exit; \
	done

install: .venv/installed

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable '.[dev]'
	touch $@
