# `make` builds build/perfk, libperfk and the Python package. mk/ holds the other targets.

BUILD ?= build
CLANG ?= clang
BPFTOOL ?= $(shell PATH="$$PATH:/usr/sbin:/sbin" command -v bpftool)
PKG_CONFIG ?= pkg-config
CFLAGS ?= -O2 -g
VERSION := 0.1.0
SONAME := libperfk.so.0

# CC decides the machine, and which files are left out as another one's. It may not be installed yet.
TRIPLET := $(shell $(CC) -dumpmachine 2>/dev/null || uname -m)
MACHINE := $(subst powerpc,ppc,$(firstword $(subst -, ,$(TRIPLET))))
FOREIGN_SOURCES := $(foreach other,$(filter-out $(MACHINE),x86_64 aarch64 ppc64le),%/$(other).c)
ifeq ($(MACHINE),x86_64)
X86_64_HEADERS := /usr/include/$(shell $(CC) -print-multiarch 2>/dev/null)
BPF_INCLUDES := -idirafter $(X86_64_HEADERS)
FOREIGN_SOURCES += symbolize/link_machine.c
else
X86_64_HEADERS ?= $(patsubst %/asm,%,$(firstword $(wildcard /usr/x86*-linux-gnu/include/asm \
	/usr/include/x86_64-linux-gnu/asm)))
BPF_INCLUDES := -isystem $(X86_64_HEADERS)
FOREIGN_SOURCES += %/fpe/tracee.c
# Characters, rounding and the kernel's __u64 as on x86-64, so that reports are the same everywhere.
MACHINE_CFLAGS := -fsigned-char -ffp-contract=off -D__SANE_USERSPACE_TYPES__
endif

PACKAGES := capstone glib-2.0 libbpf libelf libdw lmdb libzstd jansson liblzma papi \
	libxml-2.0 libarchive otf2 sqlite3 zlib
WARNINGS := -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wformat=2 \
	-Wno-format-nonliteral -Wno-unused-parameter -Wno-missing-field-initializers $(WERROR)
PACKAGE_CFLAGS := $(patsubst -I%,-isystem %,$(shell $(PKG_CONFIG) --cflags $(PACKAGES) 2>/dev/null))
PERFK_CPPFLAGS := -D_GNU_SOURCE -DPERFK_VERSION='"$(VERSION)"' -I. -isystem $(BUILD)/generated \
	$(PACKAGE_CFLAGS)
PERFK_CFLAGS := -std=gnu11 -pthread -fPIC -fvisibility=hidden $(WARNINGS) $(MACHINE_CFLAGS)
PERFK_LIBS := $(shell $(PKG_CONFIG) --libs $(PACKAGES) 2>/dev/null) -liberty -lpfm -lm -pthread
BPF_CFLAGS := -target bpf -mcpu=v3 -O2 -g -Wall $(WERROR) -D__TARGET_ARCH_x86 -I. $(BPF_INCLUDES)

LIBRARY_SOURCES := $(filter-out $(FOREIGN_SOURCES), \
	$(sort $(shell find base language symbolize store analyze lib userspace -name '*.c')))
COMMAND_SOURCES := $(sort $(shell find cmd -name '*.c'))
BPF_SOURCES := $(wildcard bpf/*.bpf.c)
UNIT_SOURCES := $(wildcard tests/unit/*_test.c)

LIBRARY_OBJECTS := $(LIBRARY_SOURCES:%.c=$(BUILD)/%.o)
COMMAND_OBJECTS := $(COMMAND_SOURCES:%.c=$(BUILD)/%.o)
BPF_OBJECTS := $(BPF_SOURCES:%.c=$(BUILD)/%.o)
SKELETONS := $(BPF_SOURCES:bpf/%.bpf.c=$(BUILD)/generated/%.skel.h)
UNIT_TESTS := $(UNIT_SOURCES:%.c=$(BUILD)/%)

.PHONY: all unit-tests clean
.SECONDARY:
.DELETE_ON_ERROR:

all: $(BUILD)/perfk

unit-tests: $(UNIT_TESTS)

$(BUILD)/perfk: $(COMMAND_OBJECTS) $(BUILD)/internal.a
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(PERFK_LIBS)

$(BUILD)/tests/unit/%_test: $(BUILD)/tests/unit/%_test.o $(BUILD)/internal.a
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(PERFK_LIBS)

$(BUILD)/internal.a: $(LIBRARY_OBJECTS)
	$(RM) $@
	$(AR) rcsT $@ $^

$(BUILD)/%.bpf.o: %.bpf.c
	@mkdir -p $(@D)
	$(CLANG) $(BPF_CFLAGS) -MMD -MP -c -o $@ $<

# Linking drops the DWARF, which would otherwise be embedded in perfk.
$(BUILD)/generated/%.skel.h: $(BUILD)/bpf/%.bpf.o
	@mkdir -p $(@D)
	$(BPFTOOL) gen object $(<:.o=.linked.o) $<
	echo '#include "bpf/records.h"' >$@
	$(BPFTOOL) gen skeleton $(<:.o=.linked.o) name $*_bpf >>$@

# -MD, not -MMD: the skeletons are included as system headers, to keep their warnings out.
$(BUILD)/%.o: %.c Makefile
	@mkdir -p $(@D)
	$(CC) $(PERFK_CPPFLAGS) $(CPPFLAGS) $(PERFK_CFLAGS) $(CFLAGS) -MD -MP -c -o $@ $<

$(filter $(BUILD)/userspace/%,$(LIBRARY_OBJECTS)): | $(SKELETONS)

clean:
	$(RM) -r $(BUILD)

-include $(patsubst %.o,%.d,$(LIBRARY_OBJECTS) $(COMMAND_OBJECTS) $(BPF_OBJECTS)) $(UNIT_TESTS:=.d)
-include $(sort $(wildcard mk/*.mk))
