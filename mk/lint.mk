# `make lint` runs every check, even after one fails, and repeats clang-tidy only where a file or
# one of its headers changed. `make lint-python` and the like run one check.

CLANG_FORMAT ?= clang-format
CLANG_TIDY ?= clang-tidy
# The static analyzer's steps for each function. Its own default, 225000, takes ten times as long on
# parsers: `make lint BUILD=build/deep ANALYZER_STEPS=225000`.
ANALYZER_STEPS ?= 20000

SOURCE_FOLDERS := $(wildcard analyze base bpf cmd examples language lib store symbolize tarball tests \
	userspace valgrind)
FORMATTED := $(shell find $(SOURCE_FOLDERS) -name '*.[ch]' -o -name '*.cpp')
SHELL_SCRIPTS = $(shell grep -rlE '^\#!.*\b(ba)?sh$$' .ci scripts slurm tarball tests) \
	completion/perfk.bash slurm/common

VIEWER_CHECKED := viewer examples/plugins eslint.config.js
NODE_BIN := node_modules/.bin
NODE_TOOLS := node_modules/.package-lock.json

TEST_BPF_SOURCES := $(shell find tests -name '*.bpf.c')
TEST_PROGRAM_SOURCES := $(filter-out $(UNIT_SOURCES) %.bpf.c,$(shell find tests -name '*.c'))
TIDY_STAMPS := $(patsubst %.c,$(BUILD)/%.tidy,$(LIBRARY_SOURCES) $(COMMAND_SOURCES) \
	$(BPF_SOURCES) $(UNIT_SOURCES) $(TEST_BPF_SOURCES) $(TEST_PROGRAM_SOURCES))
TIDY_SETTINGS := .clang-tidy $(shell find $(SOURCE_FOLDERS) -name .clang-tidy)

.PHONY: lint lint-c lint-format lint-python lint-shell lint-viewer tidy format

lint:
	@scripts/packages install build lint
	@$(MAKE) $(SUBMAKE_FLAGS) --keep-going lint-format lint-python lint-shell lint-viewer lint-c

lint-format:
	@$(CLANG_FORMAT) --dry-run --Werror $(FORMATTED)

lint-python:
	scripts/ruff check --quiet
	scripts/ruff format --quiet --diff
	$(PYTHON) -m mypy --no-error-summary --cache-dir $(BUILD)/mypy

lint-shell:
	shellcheck --external-sources $(SHELL_SCRIPTS)

lint-viewer: $(NODE_TOOLS)
	$(NODE_BIN)/prettier --log-level warn --check $(VIEWER_CHECKED)
	$(NODE_BIN)/eslint $(VIEWER_CHECKED)
	$(NODE_BIN)/tsc

$(NODE_TOOLS): package-lock.json
	npm ci --ignore-scripts --no-audit --no-fund --loglevel error

lint-c:
	@$(MAKE) $(SUBMAKE_FLAGS) --output-sync BUILD=$(BUILD)/lint CFLAGS=-O2 WERROR=-Werror tidy

format: $(NODE_TOOLS)
	@$(CLANG_FORMAT) -i $(FORMATTED)
	@$(NODE_BIN)/prettier --log-level warn --write $(VIEWER_CHECKED)
	@scripts/ruff check --quiet --select I --fix
	@scripts/ruff format --quiet

tidy: $(TIDY_STAMPS)

# A stamp follows its object, which is rebuilt when a header changes.
$(BUILD)/%.tidy: $(BUILD)/%.o $(TIDY_SETTINGS)
	$(CLANG_TIDY) --quiet $*.c -- -fno-caret-diagnostics $(TIDY_FLAGS) \
		-Xclang -analyzer-config -Xclang max-nodes=$(ANALYZER_STEPS)
	@touch $@

TIDY_FLAGS = $(if $(filter %.bpf,$*),$(BPF_CFLAGS),$(PERFK_CPPFLAGS) -std=gnu11)

# The tests compile workloads with flags of their own, and need their functions to be global.
$(BUILD)/tests/workloads/%.tidy: PERFK_CPPFLAGS = -Itests/workloads -DFRAME_BYTES=1 -fopenmp \
	$(patsubst -I%,-isystem %,$(shell $(PKG_CONFIG) --cflags ompi))
$(BUILD)/tests/workloads/%.tidy: PERFK_CFLAGS += -Wno-missing-prototypes

-include $(patsubst %.c,$(BUILD)/%.d,$(TEST_BPF_SOURCES) $(TEST_PROGRAM_SOURCES))
