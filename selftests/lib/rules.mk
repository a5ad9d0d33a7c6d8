# SPDX-License-Identifier: MIT
# Programs for the library's own tests. Those named unit_* link its inner objects instead.

LIB_UNITS := $(patsubst %.c,$(B)/%,$(wildcard selftests/lib/unit_*.c))

LIB_TESTS := $(filter-out $(LIB_UNITS) %/dlopen %/plugin, \
	$(patsubst %.c,$(B)/%,$(wildcard selftests/lib/*.c)))

test-programs: $(LIB_TESTS) $(LIB_UNITS)

$(LIB_TESTS): $(B)/%: $(B)/obj/%.o | $(LIBRARY)
	$(call say,LD,$@)
	@mkdir -p $(@D)
	$(Q)$(CC) $(CFLAGS) $(LDFLAGS) -pthread -o $@ $< -L$(B)/lib -lshmemdev \
		-Wl,-rpath,'$$ORIGIN/../../lib'

$(LIB_UNITS): $(B)/%: $(B)/obj/%.o $(JOB_OBJS) $(B)/obj/libshmemdev/mem/allocator.o
	$(call say,LD,$@)
	@mkdir -p $(@D)
	$(Q)$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(SYSTEM_LIBS)

# process.c again, linked in each way that users link.
VARIANTS := $(B)/selftests/lib/variants
VARIANT_FLAGS_pie := -fPIE -pie
VARIANT_FLAGS_fixed := -fno-PIE -no-pie
VARIANT_FLAGS_other := -DOTHER_LAYOUT
VARIANT_FLAGS_asan := -fsanitize=address
VARIANT_FLAGS_static := -static
VARIANT_FLAGS_archive := -Wl,--as-needed $(B)/lib/libshmemdev.a
PROCESS_VARIANTS := $(addprefix $(VARIANTS)/,pie fixed other asan static archive)

test-programs: $(PROCESS_VARIANTS) $(addprefix $(VARIANTS)/,dlopen inlined plugin.so streams)

$(PROCESS_VARIANTS): $(VARIANTS)/%: selftests/lib/process.c $(LIBRARY) $(B)/bin/oshcc
	$(call say,CC,$@)
	@mkdir -p $(@D)
	$(Q)$(B)/bin/oshcc -g -D_GNU_SOURCE $< $(VARIANT_FLAGS_$*) -o $@

$(VARIANTS)/inlined: selftests/lib/sessions.c $(LIBRARY) $(B)/bin/oshcc
	@mkdir -p $(@D)
	$(Q)$(B)/bin/oshcc -O2 -DSHMEMX_INLINE $< -o $@

# Only optimised code inlines shmem_my_pe.
$(B)/obj/selftests/lib/identity.o: C_FLAGS += -O2
VARIANT_FLAGS_tool-archive := $(VARIANT_FLAGS_archive)
test-programs: $(VARIANTS)/tool $(VARIANTS)/tool-archive

$(VARIANTS)/tool $(VARIANTS)/tool-archive: $(VARIANTS)/%: selftests/lib/identity.c $(LIBRARY) \
		$(B)/bin/oshcc
	@mkdir -p $(@D)
	$(Q)$(B)/bin/oshcc -O2 -DTOOL $< $(VARIANT_FLAGS_$*) -o $@

$(VARIANTS)/plugin.so: selftests/lib/plugin.c $(LIBRARY) $(B)/bin/oshcc
	@mkdir -p $(@D)
	$(Q)$(B)/bin/oshcc -shared -fPIC $< -o $@

$(VARIANTS)/dlopen: selftests/lib/dlopen.c
	@mkdir -p $(@D)
	$(Q)$(CC) $< -o $@

$(VARIANTS)/streams: selftests/lib/streams.cpp $(LIBRARY) $(B)/bin/oshc++
	@mkdir -p $(@D)
	$(Q)$(B)/bin/oshc++ $< -o $@
