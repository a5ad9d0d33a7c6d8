# SPDX-License-Identifier: MIT

HWLOC_CFLAGS ?= $(shell pkg-config --cflags hwloc 2>/dev/null)
HWLOC_LIBS ?= $(shell pkg-config --libs hwloc 2>/dev/null || echo -lhwloc)
OSHRUN_OBJS := $(patsubst %.c,$(B)/obj/%.o,$(wildcard tools/oshrun/*.c tools/oshrun/*/*.c))

$(B)/obj/tools/oshrun/options.o: C_FLAGS += -Wno-missing-field-initializers
$(B)/obj/tools/oshrun/binding.o: C_FLAGS += $(HWLOC_CFLAGS)

$(B)/bin/oshrun: $(OSHRUN_OBJS) $(JOB_OBJS)
	$(call say,LD,$@)
	@mkdir -p $(@D)
	$(Q)$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(HWLOC_LIBS) $(SYSTEM_LIBS)

.PHONY: install-oshrun
all: $(B)/bin/oshrun
install: install-oshrun
install-oshrun: $(B)/bin/oshrun
	$(Q)install -D -m 755 $< "$(DESTDIR)$(PREFIX)/bin/oshrun"
	$(Q)install -D -m 644 -t "$(DESTDIR)$(PREFIX)/share/man/man1" tools/oshrun/oshrun.1
