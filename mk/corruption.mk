# The driver of tests/e2e/test_corruption.py: all of perfk, inside another main().

CORRUPTION := $(BUILD)/tests/unit/corruption
CORRUPTION_OBJECTS := $(patsubst %.c,$(BUILD)/%.o,$(wildcard tests/corruption/*.c))

unit-tests: $(CORRUPTION)

$(CORRUPTION): $(CORRUPTION_OBJECTS) $(COMMAND_OBJECTS) $(BUILD)/internal.a
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(LDFLAGS) -Wl,--wrap=main -o $@ $^ $(PERFK_LIBS)
