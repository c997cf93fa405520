PREFIX ?= /usr/local
BINDIR ?= $(PREFIX)/bin
LIBDIR ?= $(PREFIX)/lib
INCLUDEDIR ?= $(PREFIX)/include
# Empty, as without a Python, leaves the package out.
PYTHONDIR ?= $(shell $(PYTHON) python/site_directory.py "$(PREFIX)" 2>/dev/null)
MANDIR ?= $(PREFIX)/share/man
SLURMDIR ?= $(PREFIX)/libexec/perfk/slurm
UNITDIR ?= $(PREFIX)/lib/systemd/system
DOCDIR ?= $(PREFIX)/share/doc/perfk
BASHDIR ?= $(PREFIX)/share/bash-completion/completions
ZSHDIR ?= $(PREFIX)/share/zsh/site-functions

# They keep their relative paths, so that the links between them still work.
DOCUMENTS := $(wildcard README.md LICENSE LICENSES/* docs/*.md docs/images/* systemd/*.default) \
	$(shell find examples -type f)
INSTALLED_PACKAGE = $(DESTDIR)$(PYTHONDIR)/perfk

.PHONY: install install-for-users install-for-admins install-library install-python uninstall

install: install-for-users install-for-admins

install-for-users: $(BUILD)/perfk install-library install-python
	install -D -m 755 $< "$(DESTDIR)$(BINDIR)/perfk"
	install -D -m 644 docs/perfk.1 "$(DESTDIR)$(MANDIR)/man1/perfk.1"
	install -D -m 644 completion/perfk.bash "$(DESTDIR)$(BASHDIR)/perfk"
	install -D -m 644 completion/_perfk "$(DESTDIR)$(ZSHDIR)/_perfk"
	for file in $(DOCUMENTS); do install -D -m 644 $$file "$(DESTDIR)$(DOCDIR)/$$file" || exit; done

install-for-admins:
	install -D -m 755 -t "$(DESTDIR)$(SLURMDIR)" slurm/prolog slurm/epilog
	install -m 644 -t "$(DESTDIR)$(SLURMDIR)" slurm/common slurm/settings
	sed -i "s|^PERFK=.*|PERFK='$(BINDIR)/perfk'|" "$(DESTDIR)$(SLURMDIR)/settings"
	sed 's|=/usr/bin/perfk |="$(BINDIR)/perfk" |' systemd/perfk.service | \
		install -D -m 644 /dev/stdin "$(DESTDIR)$(UNITDIR)/perfk.service"

install-library: $(BUILD)/$(SONAME)
	install -D -m 755 $< "$(DESTDIR)$(LIBDIR)/$(SONAME)"
	ln -sf $(SONAME) "$(DESTDIR)$(LIBDIR)/libperfk.so"
	install -D -m 644 lib/perfk.h "$(DESTDIR)$(INCLUDEDIR)/perfk.h"
	sed -e 's|@LIBDIR@|$(LIBDIR)|; s|@INCLUDEDIR@|$(INCLUDEDIR)|; s|@VERSION@|$(VERSION)|' \
		lib/perfk.pc.in | install -D -m 644 /dev/stdin "$(DESTDIR)$(LIBDIR)/pkgconfig/perfk.pc"

# The links spare the package a search for the library and the command that belong to it.
install-python:
	[ -z "$(PYTHONDIR)" ] || { \
		install -D -m 644 -t "$(INSTALLED_PACKAGE)" $(PYTHON_SOURCES) && \
		ln -sfr "$(DESTDIR)$(LIBDIR)/$(SONAME)" "$(DESTDIR)$(BINDIR)/perfk" "$(INSTALLED_PACKAGE)"; }

uninstall:
	$(RM) "$(DESTDIR)$(LIBDIR)/$(SONAME)" "$(DESTDIR)$(LIBDIR)/libperfk.so"
	$(RM) "$(DESTDIR)$(LIBDIR)/pkgconfig/perfk.pc" "$(DESTDIR)$(INCLUDEDIR)/perfk.h"
	[ -z "$(PYTHONDIR)" ] || [ ! -f "$(INSTALLED_PACKAGE)/_native.py" ] || $(RM) -r "$(INSTALLED_PACKAGE)"
	$(RM) "$(DESTDIR)$(BINDIR)/perfk" "$(DESTDIR)$(MANDIR)/man1/perfk.1"
	$(RM) "$(DESTDIR)$(BASHDIR)/perfk" "$(DESTDIR)$(ZSHDIR)/_perfk" "$(DESTDIR)$(UNITDIR)/perfk.service"
	$(RM) $(foreach file,$(notdir $(wildcard slurm/*)),"$(DESTDIR)$(SLURMDIR)/$(file)")
	[ ! -d "$(DESTDIR)$(SLURMDIR)" ] || rmdir --ignore-fail-on-non-empty "$(DESTDIR)$(SLURMDIR)"
	for file in $(DOCUMENTS); do $(RM) "$(DESTDIR)$(DOCDIR)/$$file" || exit; done
	[ ! -d "$(DESTDIR)$(DOCDIR)" ] || find "$(DESTDIR)$(DOCDIR)" -type d -empty -delete
