# make test PYTEST_FLAGS='-k signal -x' runs a part of the suite.

TEST_WORKERS ?= 2
# A virtual CPU can stall for longer than a planted time's tolerance. Each rerun is listed.
TEST_RERUNS ?= 3
SANITIZED := $(BUILD)/asan
SANITIZED_CFLAGS := -O1 -g -fno-omit-frame-pointer -fsanitize=address,undefined \
	-fno-sanitize-recover=all
PYTEST = PERFK=$(abspath $(BUILD)/perfk) PERFK_SANITIZED=$(abspath $(SANITIZED)/perfk) \
	PERFK_UNIT_DIR=$(abspath $(SANITIZED)/tests/unit) $(PYTHON) -m pytest --reruns $(TEST_RERUNS)

.PHONY: test stress test-programs

test: test-programs
	@$(PYTEST) --numprocesses $(TEST_WORKERS) --dist loadgroup $(PYTEST_FLAGS)

stress: test-programs
	@scripts/packages install stress
	@$(PYTEST) -m stress $(PYTEST_FLAGS)

test-programs:
	@scripts/packages install build test
	@echo "Building $(BUILD)/perfk, and $(SANITIZED)/perfk with sanitizers"
	@$(MAKE) $(SUBMAKE_FLAGS) all
	@$(MAKE) $(SUBMAKE_FLAGS) BUILD=$(SANITIZED) CFLAGS='$(SANITIZED_CFLAGS)' all unit-tests
