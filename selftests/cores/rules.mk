# SPDX-License-Identifier: MIT
# counts runs the library's collectives on a simulated machine. The compiler's thread sanitizer makes
# their code report each load and store, and machine.c takes the place of its runtime.

WATCHED_SOURCES := $(wildcard libshmemdev/coll/*.c libshmemdev/base/float16*.c) libshmemdev/base/copy.c
WATCHED_OBJS := $(WATCHED_SOURCES:%.c=$(B)/obj/watched/%.o)
UNWATCHED_OBJS := $(filter-out $(WATCHED_SOURCES:%.c=$(B)/obj/%.o) $(B)/obj/libshmemdev/api/% \
	$(B)/obj/libshmemdev/fortran/%,$(LIB_OBJS))

COUNTS := $(B)/selftests/cores/counts

test-programs: $(COUNTS) $(B)/selftests/cores/results

$(WATCHED_OBJS): $(B)/obj/watched/%.o: %.c
	$(call say,CC,$< (watched))
	@mkdir -p $(@D)
	$(Q)$(CC) $(C_FLAGS) -w -O1 -g0 -fno-sanitize=all -fsanitize=thread -fno-builtin \
		-U_FORTIFY_SOURCE -MMD -MP -c -o $@ $<

$(B)/obj/selftests/cores/%.o: C_FLAGS += -Wno-missing-field-initializers
# Neither a sanitizer nor a fortified longjmp() lets it change stacks.
$(B)/obj/selftests/cores/machine.o: C_FLAGS += -fno-sanitize=all -U_FORTIFY_SOURCE

$(B)/selftests/cores/counts: $(addprefix $(B)/obj/selftests/cores/,counts.o machine.o) \
		$(WATCHED_OBJS) $(UNWATCHED_OBJS)
	$(call say,LD,$@)
	@mkdir -p $(@D)
	$(Q)$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(SYSTEM_LIBS) -Wl,--wrap=memcpy,--wrap=memmove,--wrap=memset

$(B)/selftests/cores/results: selftests/cores/results.c $(wildcard selftests/ai/*.h) \
		selftests/lib/cases.h $(LIBRARY) $(B)/bin/oshcc
	$(call say,OSHCC,$<)
	@mkdir -p $(@D)
	$(Q)SHMEMDEV_CC='$(CC)' $(B)/bin/oshcc -D_GNU_SOURCE $(WARNINGS) $(CFLAGS) $(LDFLAGS) -pthread \
		-o $@ $< -lm
