# Builds for aarch64 and ppc64le. They carry the BPF programs of x86-64, and never load them.

ifneq ($(MACHINE),x86_64)
ifeq ($(wildcard $(X86_64_HEADERS)/asm/unistd_64.h),)
$(error The kernel headers of x86-64 are missing. Install linux-libc-dev-amd64-cross (Debian) or \
	kernel-cross-headers (Red Hat), or name their directory in X86_64_HEADERS)
endif

# Only this object may see these numbers in the place of the machine's own.
$(BUILD)/userspace/experiments/io/stream.o: $(BUILD)/x86_64/asm/unistd_64.h
$(BUILD)/userspace/experiments/io/stream.o: PERFK_CPPFLAGS += -isystem $(BUILD)/x86_64

$(BUILD)/x86_64/asm/unistd_64.h: $(X86_64_HEADERS)/asm/unistd_64.h
	install -D -m 644 $< $@
endif
