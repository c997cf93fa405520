# What the other files here share.

PYTHON ?= /usr/bin/python3
# Not BPFTOOL: a second make must look for it again, since it may have been installed meanwhile.
export CLANG PKG_CONFIG PYTHON

# A target that installs packages builds in a second make, because this one asked pkg-config for
# its flags before they were there. Use as: $(MAKE) $(SUBMAKE_FLAGS) TARGET
SUBMAKE_FLAGS = --no-print-directory --silent $(if $(filter -j%,$(MAKEFLAGS)),,-j$(shell nproc))

# Names the missing packages before the compiler can complain of a missing header.
$(LIBRARY_OBJECTS) $(COMMAND_OBJECTS) $(BPF_OBJECTS) $(UNIT_TESTS:=.o): | $(BUILD)/packages.checked

$(BUILD)/packages.checked: scripts/packages.txt
	@CC='$(CC)' CPPFLAGS='$(CPPFLAGS)' scripts/packages check build
	@mkdir -p $(@D) && touch $@
