# A tree that runs wherever it is unpacked. It leaves out what an admin would have to set up.

TARBALL_NAME := perfk-$(VERSION)-$(shell uname -m)
TARBALL_DIR ?= $(BUILD)
TARBALL_TREE = $(TARBALL_DIR)/$(TARBALL_NAME)
LAUNCHER := $(BUILD)/tarball/launcher

.PHONY: tarball tarball-tree

tarball:
	@scripts/packages install build tarball
	@$(MAKE) $(SUBMAKE_FLAGS) tarball-tree
	@tar --create --gzip --owner=0 --group=0 --mode=go=u-w --sort=name --remove-files \
		--file "$(abspath $(TARBALL_TREE)).tar.gz" --directory "$(TARBALL_DIR)" $(TARBALL_NAME)
	@echo "$(TARBALL_TREE).tar.gz"

tarball-tree: $(BUILD)/perfk $(BUILD)/$(SONAME) $(LAUNCHER)
	$(RM) -r "$(TARBALL_TREE)"
	$(MAKE) install-for-users DESTDIR="$(TARBALL_TREE)" PREFIX= PYTHONDIR=/lib/python
	tarball/bundle "$(TARBALL_TREE)" $(LAUNCHER)

# Not with CFLAGS: sanitizers cannot be linked statically.
$(LAUNCHER): tarball/launcher.c
	@mkdir -p $(@D)
	$(CC) -D_GNU_SOURCE -std=gnu11 $(WARNINGS) -O2 -static -o $@ $<

tidy: $(LAUNCHER).tidy
