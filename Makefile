# SPDX-License-Identifier: MIT
# Settings and the list of parts. Each folder's rules.mk adds to the targets named here.

VERSION := 0.2.0
B ?= build
PREFIX ?= /usr/local
DESTDIR ?=

OBJCOPY ?= objcopy
CFLAGS ?= -O2 -g
CXXFLAGS ?= -O2 -g
WARNINGS := -Wall -Wextra -Wshadow -Wformat=2 -Wundef $(if $(WERROR),-Werror)
C_FLAGS = -std=gnu11 -D_GNU_SOURCE $(WARNINGS) -Wstrict-prototypes -Wmissing-prototypes \
	-DSHMEMDEV_VERSION='"$(VERSION)"' -Iuapi -Ilibshmemdev -Ilibshmemdev/include \
	$(CPPFLAGS) $(CFLAGS)
# Before glibc 2.34 these are apart from the C library.
SYSTEM_LIBS := -pthread -ldl

Q := $(if $(V),,@)
say = $(if $(V),,@printf '  %-6s %s\n' '$(1)' '$(2)')

MAKEFLAGS += --no-builtin-rules --no-print-directory
.DELETE_ON_ERROR:
.SECONDARY:
.PHONY: all install test-programs clean help

all: ## the library and tools, usable in place from build/bin
install: all ## copy them under $(DESTDIR)$(PREFIX)
test-programs: all

# The Makefile has the version, on which the library and its plug-ins must agree.
$(B)/obj/%.o: %.c Makefile
	$(call say,CC,$<)
	@mkdir -p $(@D)
	$(Q)$(CC) $(C_FLAGS) -MMD -MP -c -o $@ $<

include libshmemdev/rules.mk
include $(wildcard kmod/rules.mk tools/*/rules.mk examples/rules.mk selftests/rules.mk \
	selftests/*/rules.mk python/rules.mk scripts/rules.mk)
-include $(shell find $(B)/obj -name '*.d' 2>/dev/null)

clean: ## remove build/
	rm -rf $(B)

help: ## this list
	@sed -n 's/^\([a-z-]*\):.*## /\1|/p' $(filter-out %.d,$(MAKEFILE_LIST)) | \
		awk -F'|' '{ printf "  make %-14s %s\n", $$1, $$2 }'
