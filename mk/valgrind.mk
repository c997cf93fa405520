# The Valgrind tool behind `-e mem=trace`: a static program without libc, which perfk carries
# inside. Where Valgrind's development files are missing, perfk carries an empty file instead.

VALGRIND_TOOL := $(BUILD)/valgrind/tool
VALGRIND_OBJECTS := $(patsubst %.c,$(BUILD)/%.o,$(wildcard valgrind/*.c))
valgrind_setting = $(shell $(PKG_CONFIG) $(1) valgrind 2>/dev/null)

$(BUILD)/userspace/experiments/mem/tracing_command.o: $(VALGRIND_TOOL)
$(BUILD)/userspace/experiments/mem/tracing_command.%: \
	PERFK_CPPFLAGS += -DVALGRIND_TOOL='"$(VALGRIND_TOOL)"'

ifeq ($(call valgrind_setting,--variable=platform),amd64-linux)
VALGRIND_CPPFLAGS := -I. -isystem $(call valgrind_setting,--variable=includedir) \
	-DVGA_amd64 -DVGO_linux -DVGP_amd64_linux -DVGPV_amd64_linux_vanilla

# Not with CFLAGS: sanitizers and hardening need libc.
$(VALGRIND_OBJECTS): $(BUILD)/%.o: %.c mk/valgrind.mk
	@mkdir -p $(@D)
	$(CC) $(VALGRIND_CPPFLAGS) -std=gnu11 $(WARNINGS) -O2 -fno-pie -fno-builtin \
		-fno-stack-protector -fno-strict-aliasing -MMD -MP -c -o $@ $<

$(VALGRIND_TOOL): $(VALGRIND_OBJECTS)
	$(CC) -static -no-pie -nostdlib -s -u _start -o $@ $^ $(call valgrind_setting,--libs) \
		-lgcc-sup-amd64-linux \
		-Wl,-Ttext-segment=$(call valgrind_setting,--variable=valt_load_address)

tidy: $(VALGRIND_OBJECTS:.o=.tidy)
$(BUILD)/valgrind/%.tidy: TIDY_FLAGS = $(VALGRIND_CPPFLAGS) -std=gnu11

-include $(VALGRIND_OBJECTS:.o=.d)
else
# Older than its sources, so that the real one replaces it once Valgrind is installed.
$(VALGRIND_TOOL):
	@mkdir -p $(@D)
	touch -d 2000-01-01 $@
endif
