# Every target sets up what it needs in $(VENV). Only Python 3.11 or later, git and make are assumed.
PYTHON ?= python3
VENV ?= .venv
ROOT ?= .
BIN := $(VENV)/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check -c constraints.txt
PYTEST := $(BIN)/python -m pytest

.PHONY: help install release check-proposals lint generate test test-tools test-models test-full test-real tune tune-reviews tune-issues tune-control bench figures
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
	$(PYTEST) -n auto --dist worksteal -m 'not full and not models and not real'

test-tools: export ARB_LABEL_STUDIO_ENV ?= $(abspath $(VENV)-label-studio)
test-tools: $(VENV)/.installed-dev ## The tests with bubblewrap, toolchains, Chromium, Label Studio and Dask
	$(PYTEST) -n auto --dist loadfile -m full --fail-on-skip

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

tune: $(VENV)/.installed ## Fit hybrid's weights; needs the repositories of tools/tuning/examples.py
	$(BIN)/python -m tools.tuning.tune_hybrid

tune-reviews: $(VENV)/.installed ## Fit the comment miner's weights to its labels; needs their repositories
	$(BIN)/python -m tools.tuning.tune_reviews

tune-issues: $(VENV)/.installed ## Fit hybrid's weights for issue2code: SAMPLES="FILE..."
	$(BIN)/python -m tools.tuning.tune_issues $${SAMPLES:?name the sample files}

tune-control: $(VENV)/.installed ## Fit the query-blind control: SAMPLES="FILE..."
	$(BIN)/python -m tools.tuning.tune_control $${SAMPLES:?name the sample files}

bench: $(VENV)/.installed-dev ## Time a release on two workloads [ORIGINAL=path/to/the/original/arb], and proofs
	$(BIN)/python -m tools.speed.bench $${ORIGINAL:+--original "$$ORIGINAL"}
	$(BIN)/python -m tools.speed.proofs

figures: $(VENV)/.installed-dev $(VENV)-embed/.installed ## Measure again the figures that docs/performance.md names it for; needs their repositories
	$(BIN)/python -m tools.figures.schedulers
	$(BIN)/python -m tools.figures.drafts
	$(BIN)/python -m tools.figures.roles
	$(BIN)/python -m tools.figures.gold
	$(BIN)/python -m tools.figures.languages
	$(BIN)/python -m tools.figures.logs
	$(BIN)/python -m tools.figures.projects
	$(BIN)/python -m tools.figures.flaky
	$(BIN)/python -m tools.figures.proven_tasks
	$(BIN)/python -m tools.figures.proven_gold
	$(BIN)/python -m tools.figures.published_rows
	$(BIN)/python -m tools.figures.entry $${EARLY:+--early "$$EARLY"} $${ORIGINAL:+--original "$$ORIGINAL"}
	$(BIN)/python -m tools.figures.reviews
	$(BIN)/python -m tools.figures.spot_checks
	$(BIN)/python -m tools.figures.audits
	$(BIN)/python -m tools.figures.issue_text
	test -z "$$HARBOR_PYTHON" || $(BIN)/python -m tools.figures.converted_logs "$$HARBOR_PYTHON"
	$(BIN)/python -m tools.figures.release_speed
	$(BIN)/python -m tools.figures.publishing
	$(EMBED) -m tools.figures.embedding $${ORIGINAL:+--original "$$ORIGINAL"}
	$(EMBED) -m tools.figures.training
	$(BIN)/python -m tools.speed.tricks
