# Every target sets up what it needs in $(VENV). Only Python 3.11 or later, git and make are assumed.
PYTHON ?= python3
VENV ?= .venv
ROOT ?= .
BIN := $(VENV)/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check -c constraints.txt
PYTEST := $(BIN)/python -m pytest

.PHONY: help install release check-proposals lint test test-tools test-full test-real real-samples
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
	@$(BIN)/arb check-proposals --root "$(ROOT)" $$(git -C "$(ROOT)" rev-parse -q --verify HEAD >/dev/null 2>&1 && echo "--base $${BASE:-HEAD}")

lint: $(VENV)/.installed-dev ## ruff, strict mypy and the import layers
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

test: $(VENV)/.installed-test ## The tests that need only Python, git and make
	$(PYTEST) -n auto -m 'not full and not real'

test-tools: $(VENV)/.installed-dev ## What test-full adds to test; a skip is a failure
	$(PYTEST) -n auto --dist loadfile -m full --fail-on-skip

test-full: test test-tools ## test, and the tests that need outside tools

test-real: $(VENV)/.installed-test ## The tests on the real repositories in ARB_REPOS
	$(PYTEST) -m real

REAL := work/real-samples
$(REAL)/click.candidates.jsonl: MINE = pallets/click --since 2017-01-01
# gin had no go.mod before this date.
$(REAL)/gin.candidates.jsonl: MINE = gin-gonic/gin --since 2018-11-01

$(REAL)/%.candidates.jsonl: | $(VENV)/.installed
	$(BIN)/arb mine $(MINE) --task trace2code --out $@

real-samples: $(REAL)/click.candidates.jsonl $(REAL)/gin.candidates.jsonl ## Prove click's and gin's traces; resumes
	for name in click gin; do \
		$(BIN)/arb reproduce $(REAL)/$$name.candidates.jsonl --out $(REAL)/$$name.jsonl --repeats 2 --hunk-runs 2 --timeout 150 || exit; \
	done
