# Every target sets up what it needs in $(VENV). Only Python 3.11 or later, git and make are assumed.
PYTHON ?= python3
VENV ?= .venv
ROOT ?= .
BIN := $(VENV)/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check -c constraints.txt
PYTEST := $(BIN)/python -m pytest

.PHONY: help install release check-proposals lint generate test test-tools test-models test-full test-real tune bench figures
.DELETE_ON_ERROR:

help: ## List the targets
	@awk -F':.*## ' '/^[a-z-]+:.*## / {printf "make %-16s %s\n", $$1, $$2}' Makefile

$(VENV)/.installed: pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit(0 if sys.version_info >= (3, 11) else "arb needs Python 3.11 or later: set PYTHON=")'
	$(PYTHON) -m venv $(VENV)
	$(INSTALL) -e .
	@$(BIN)/python -m compileall -q curation
	@touch $@

$(VENV)/.installed-test: $(VENV)/.installed
	$(INSTALL) -e '.[test]'
	@touch $@

$(VENV)/.installed-dev: $(VENV)/.installed-test
	$(INSTALL) -e '.[test,dev,audit,cluster]'
	@touch $@

install: $(VENV)/.installed ## Install arb into .venv

release: $(VENV)/.installed ## Build and verify a release: VERSION=v1 [ROOT=.] [PUBLISH=owner/name]
	@test -n "$$VERSION" || { echo "Name the version: make release VERSION=v1" >&2; exit 2; }
	@$(BIN)/arb release "$$VERSION" --root "$(ROOT)"
	@test -z "$$PUBLISH" || $(BIN)/arb publish "$$VERSION" --root "$(ROOT)" --repo-id "$$PUBLISH"

check-proposals: $(VENV)/.installed ## Validate proposals; frozen versions must be as in BASE (default HEAD)
	@$(BIN)/arb check-proposals --root "$(ROOT)" \
		$$(git -C "$(ROOT)" rev-parse -q --verify HEAD >/dev/null 2>&1 && echo "--base $${BASE:-HEAD}")

lint: $(VENV)/.installed-dev ## ruff, strict mypy and the import layers
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

generate: $(VENV)/.installed ## Write the schemas and the generated pages again
	$(BIN)/python -m tools.generate

test: $(VENV)/.installed-test ## The tests that need only Python, git and make
	$(PYTEST) -n auto --dist worksteal -m 'not full and not slow and not models and not real'

test-tools: export ARB_LABEL_STUDIO_ENV ?= $(abspath $(VENV)-label-studio)
test-tools: $(VENV)/.installed-dev ## The long proofs, and the tests with bubblewrap, toolchains, Chromium, Label Studio and Dask
	$(PYTEST) -n auto --dist loadfile -m 'full or slow' --fail-on-skip

# PyPI's torch is a CUDA build of several GB, so conda-forge's CPU build is preferred.
$(VENV)-embed/.installed: pyproject.toml constraints.txt
	if command -v micromamba >/dev/null; then \
		micromamba create --yes --quiet --prefix $(abspath $(@D)) -c conda-forge python=3.11 pip pytorch-cpu; \
	else $(PYTHON) -m venv $(@D); fi
	$(@D)/bin/python -m pip install --quiet --disable-pip-version-check -c constraints.txt -e '.[embed,test]' mteb accelerate
	@touch $@

# conda-forge's torch needs its own C++ library, and a wheel that is imported first would load the system's.
EMBED = LD_PRELOAD=$$(ls $(abspath $(VENV))-embed/lib/libstdc++.so.6 2>/dev/null) $(VENV)-embed/bin/python

test-models: $(VENV)-embed/.installed ## The tests with real embedding and reranking models
	$(EMBED) -m pytest tests/retrieval tests/release -m models --fail-on-skip

test-full: test test-tools test-models ## All three; beyond `test`, a skip is a failure

test-real: $(VENV)/.installed-test ## The tests on the real repositories in ARB_REPOS
	$(PYTEST) -m real

tune: $(VENV)/.installed ## Fit the weights of hybrid, the control and the comment miner on the pinned repositories
	$(BIN)/python -m tools.tuning.tune_reviews
	$(BIN)/python -m tools.tuning.tune_retrievers

bench: $(VENV)/.installed-dev ## Time a release on two workloads [ORIGINAL=path/to/the/original/arb]
	$(BIN)/python -m tools.speed.bench $${ORIGINAL:+--original "$$ORIGINAL"}

# These need a model, and with it the other Python.
MODEL_PARTS = $(filter training embedding,$(PARTS))
OTHER_PARTS = $(filter-out $(MODEL_PARTS),$(PARTS))
PARTS ?= $(shell $(BIN)/python -c 'from tools.figures.__main__ import PARTS; print(*PARTS)')

figures: $(VENV)/.installed-dev ## Measure the manual's figures and write them into it: ORIGINAL=path/to/its/arb [PARTS="NAME..."]
	$(if $(OTHER_PARTS),$(BIN)/python -m tools.figures $(OTHER_PARTS))
	$(if $(MODEL_PARTS),$(MAKE) $(VENV)-embed/.installed && $(EMBED) -m tools.figures $(MODEL_PARTS))
