# dpkg-buildpackage cleans its tree and writes beside it, so it gets a copy of the sources.

DEB_TREE := $(BUILD)/deb/perfk-$(VERSION)
DEB_SOURCES := $(filter-out build $(firstword $(subst /, ,$(BUILD))) node_modules %.perfk %.old, \
	$(wildcard *))

.PHONY: deb

deb:
	@scripts/packages install build deb
	$(RM) -r $(BUILD)/deb
	mkdir -p $(DEB_TREE)
	@cp -r $(DEB_SOURCES) $(DEB_TREE)
	cd $(DEB_TREE) && env -u MAKEFLAGS -u BUILD dpkg-buildpackage --build=binary --no-sign
	cp $(BUILD)/deb/perfk_$(VERSION)_*.deb $(BUILD)
