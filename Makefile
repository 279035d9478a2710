PYTHON ?= python3
VENV ?= .venv
BIN := $(abspath $(VENV))/bin
export PATH := $(BIN):$(PATH)
SOURCES := $(shell find csrc examples fuzz -name '*.cpp' -o -name '*.h')
DEMO := build/demo

FUZZ_SECONDS ?= 600

.PHONY: demo test pytest check format fuzz install

demo: install
	rm -rf $(DEMO)
	$(BIN)/imgnet data shapes --out $(DEMO)/shapes
	$(BIN)/imgnet train $(DEMO)/shapes --out $(DEMO)/run
	$(BIN)/imgnet predict $(DEMO)/run $$(for class in $(DEMO)/shapes/test/*; do ls $$class/* | head -2; done)

# The checks keep only one core busy, so the tests run beside them.
test: install
	$(MAKE) --jobs 2 --output-sync --old-file install check pytest

pytest: install
	OMP_WAIT_POLICY=passive $(BIN)/pytest --numprocesses 2 --dist loadfile

check: install
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	@echo clang-format && clang-format --dry-run --Werror $(SOURCES)
	bash scripts/tidy.sh

format: install
	$(BIN)/python scripts/write_options_page.py
	$(BIN)/ruff check --fix-only --quiet
	$(BIN)/ruff format
	@$(BIN)/clang-format -i $(SOURCES)

fuzz: install
	$(BIN)/python -m pip install --quiet atheris
	bash fuzz/run.sh $(FUZZ_SECONDS)

install: $(VENV)/.imgnet

$(VENV)/.tools: pyproject.toml
	test -x $(BIN)/pip || $(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet 'pip>=25.1'
	$(BIN)/python -m pip install --group dev
	touch $@

# Without build isolation, which would install torch again at a new path on every build.
$(VENV)/.imgnet: $(VENV)/.tools $(SOURCES) CMakeLists.txt $(wildcard cmake/*) $(wildcard python/imgnet/*.json python/imgnet/recipes/*)
	$(BIN)/python -m pip install --no-build-isolation --editable .
	touch $@
