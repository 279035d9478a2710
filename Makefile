PYTHON ?= $(firstword $(shell command -v python$(file < .python-version)) python3)
VENV ?= .venv
BIN := $(abspath $(VENV))/bin
export PATH := $(BIN):$(PATH)
SOURCES := $(shell find csrc examples fuzz tests -name '*.cpp' -o -name '*.h')
DEMO := build/demo

DIST ?= dist
# The quickest clean build. With UNITY=false, a change recompiles only its own folder.
UNITY ?= true
BUILD := --no-build-isolation -C build-dir=build/editable -C cmake.define.IMGNET_UNITY=$(UNITY)
FUZZ_SECONDS ?= 600

.PHONY: demo test pytest check format fuzz install dev wheel

demo: install
	rm -rf $(DEMO)
	$(BIN)/imgnet data shapes --out $(DEMO)/shapes
	$(BIN)/imgnet train $(DEMO)/shapes --out $(DEMO)/run
	$(BIN)/imgnet predict $(DEMO)/run $$(for class in $(DEMO)/shapes/test/*; do ls $$class/* | head -2; done)

# The checks keep only one core busy, so the tests run beside them.
test: dev
	$(MAKE) --jobs 2 --output-sync --old-file dev check pytest

pytest: dev
	OMP_WAIT_POLICY=passive $(BIN)/pytest --numprocesses 2 --dist loadfile

check: dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	@echo clang-format && clang-format --dry-run --Werror $(SOURCES)
	bash scripts/tidy.sh

format: dev
	$(BIN)/python scripts/write_options_page.py
	$(BIN)/ruff check --fix-only --quiet
	$(BIN)/ruff format
	@$(BIN)/clang-format -i $(SOURCES)

fuzz: dev
	$(BIN)/python -m pip install --quiet atheris
	bash fuzz/run.sh $(FUZZ_SECONDS)

# From the objects that `install` has compiled.
wheel: install
	rm -rf build/wheel
	$(BIN)/python -m pip wheel $(BUILD) --quiet --no-deps --wheel-dir build/wheel .
	bash scripts/repair_wheel.sh build/wheel/*.whl $(DIST)

install: $(VENV)/.imgnet

# timm needs torchvision, which may bring another build of torch, so imgnet comes last.
dev: $(VENV)/.dev
	$(MAKE) install

$(BIN)/pip:
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet 'pip>=25.1'

$(VENV)/.tools: pyproject.toml | $(BIN)/pip
	$(BIN)/python scripts/install_torch.py
	$(BIN)/python -m pip install --quiet --group build
	touch $@

$(VENV)/.dev: pyproject.toml | $(BIN)/pip
	$(BIN)/python scripts/install_torch.py --torchvision
	$(BIN)/python -m pip install --group dev
	rm -f $(VENV)/.imgnet
	touch $@

# Without build isolation, which would install torch again at a new path on every build.
$(VENV)/.imgnet: $(VENV)/.tools $(filter csrc/%,$(SOURCES)) CMakeLists.txt $(wildcard cmake/*) $(wildcard python/imgnet/*.json python/imgnet/recipes/*)
	$(BIN)/python -m pip install $(BUILD) --editable .
	touch $@
