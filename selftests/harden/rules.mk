# SPDX-License-Identifier: MIT

test-programs: $(B)/selftests/harden/stress

$(B)/selftests/harden/stress: $(addprefix $(B)/obj/selftests/harden/,stress.o stress_ops.o \
		stress_inboxes.o stress_regions.o)
	$(call say,LD,$@)
	@mkdir -p $(@D)
	$(Q)$(CC) $(CFLAGS) -pthread $(LDFLAGS) -o $@ $^
