# Needs only make and Python 3.11 or later. Everything else goes into .venv and the user's cache.

MODEL ?= ibm-granite/granite-3.3-2b-instruct@707f574c62054322f6b5b04b6d075f0a8f05e0f0
VENV ?= .venv
JOBS ?= 6
PYTHON ?= $(shell for python in python3 python3.13 python3.12 python3.11; do \
	$$python -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null \
	&& echo $$python && break; done)

BIN := $(VENV)/bin
INSTALL := $(BIN)/python -m pip install --disable-pip-version-check --quiet

.PHONY: demo test test-real chaos lint docs lock

# The meeting goes in one call. Given a half of it, this small model makes up a task and a decision.
demo: export SUMGATE_CONFIG = examples/sumgate.toml
demo: $(VENV)/.demo-ready
	@$(BIN)/sumgate run examples/chunks.jsonl --local-model "$(MODEL)" --table --log demo.log
	@echo; echo "Now examples/planning-meeting.vtt becomes notes. Without a GPU this takes minutes."; echo
	@$(BIN)/sumgate summarize examples/planning-meeting.vtt --profile meetings \
		--local-model "$(MODEL)" --log demo.log
	@echo; echo "The rules compare words, so check the notes against their quotations. The log is in demo.log."

# More jobs than cores, because most tests wait. A file's tests share a worker, so they stay together.
# Bytecode is kept, or each new interpreter would compile sumgate again.
test: $(VENV)/.tests-ready
	PYTHONDONTWRITEBYTECODE= $(BIN)/pytest -n $(JOBS) --dist loadfile --no-loadscope-reorder $(ARGS)

# The tests that download. One at a time, because a real model takes every core.
test-real: $(VENV)/.verify-ready
	$(BIN)/pytest -m "real_model or downloads" $(ARGS)

chaos: $(VENV)/.tests-ready
	$(BIN)/python benchmarks/chaos.py $(ARGS)

docs: $(VENV)/.tests-ready
	$(BIN)/python docs/settings.py > docs/settings.md
	$(BIN)/python docs/rule_table.py > $(VENV)/rules.md && mv $(VENV)/rules.md docs/rules.md
	$(BIN)/sumgate schemas schemas

lint: $(VENV)/.tests-ready
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

lock: | $(BIN)/pip
	$(INSTALL) uv
	$(BIN)/uv pip compile pyproject.toml --extra local --extra otlp --extra serve --extra translate --group dev --universal \
		--python-version 3.11 --no-header --no-annotate --quiet -o requirements.lock $(ARGS)

$(BIN)/pip:
	$(if $(PYTHON),,$(error Python 3.11 or later is needed; name it with PYTHON=/path/to/python))
	$(PYTHON) -m venv $(VENV)

$(VENV)/.demo-ready: pyproject.toml requirements.lock | $(BIN)/pip
	@echo "Installing sumgate into $(VENV); this is done once." >&2
	$(INSTALL) -c requirements.lock -e '.[local]'
	@touch $@

$(VENV)/.tests-ready: pyproject.toml requirements.lock | $(BIN)/pip
	@echo "Installing sumgate and its tools into $(VENV); this is done once." >&2
	$(INSTALL) -r requirements.lock -e .
	@touch $@

# PyTorch is too large for `make test`, and its build depends on the machine, so it is not locked.
$(VENV)/.verify-ready: $(VENV)/.tests-ready
	$(INSTALL) -c requirements.lock -e '.[verify]' 'torch==2.13.0'
	@touch $@
