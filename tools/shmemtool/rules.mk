# SPDX-License-Identifier: MIT

SHMEMTOOL_NEEDS := libnl-genl-3.0 json-c
SHMEMTOOL_CFLAGS ?= $(shell pkg-config --cflags $(SHMEMTOOL_NEEDS) 2>/dev/null)
SHMEMTOOL_LIBS ?= $(shell pkg-config --libs $(SHMEMTOOL_NEEDS) 2>/dev/null)
SHMEMTOOL_OBJS := $(patsubst %.c,$(B)/obj/%.o,$(wildcard tools/shmemtool/*.c))

# Their headers are not ours to keep free of warnings.
$(SHMEMTOOL_OBJS): C_FLAGS += $(patsubst -I%,-isystem %,$(SHMEMTOOL_CFLAGS)) \
	-Wno-missing-field-initializers

$(B)/bin/shmemtool: $(SHMEMTOOL_OBJS) $(JOB_OBJS)
	$(call say,LD,$@)
	@mkdir -p $(@D)
	$(Q)$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(SHMEMTOOL_LIBS) $(SYSTEM_LIBS)

.PHONY: install-shmemtool no-shmemtool
install-shmemtool: $(B)/bin/shmemtool
	$(Q)install -D -m 755 $< "$(DESTDIR)$(PREFIX)/bin/shmemtool"
	$(Q)install -D -m 644 tools/shmemtool/shmemtool.8 \
		"$(DESTDIR)$(PREFIX)/share/man/man8/shmemtool.8"
	$(Q)install -D -m 644 tools/shmemtool/completion.sh \
		"$(DESTDIR)$(PREFIX)/share/bash-completion/completions/shmemtool"

no-shmemtool:
	@echo "shmemtool is left out: it needs libnl-genl-3-dev and libjson-c-dev (scripts/deps.sh build)"

ifeq ($(strip $(SHMEMTOOL_LIBS)),)
all: no-shmemtool
else
all: $(B)/bin/shmemtool
install: install-shmemtool
endif
