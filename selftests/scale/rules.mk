# SPDX-License-Identifier: MIT

SCALE := $(B)/selftests/scale

test-programs: $(addprefix $(SCALE)/,share members absent.so)

# The suite gives it a copy of the library, which then finds absent.so in place of its plug-ins.
$(SCALE)/share: $(B)/obj/selftests/scale/share.o | $(LIBRARY)
	$(call say,LD,$@)
	@mkdir -p $(@D)
	$(Q)$(CC) $(CFLAGS) $(LDFLAGS) -pthread -o $@ $< -L$(B)/lib -lshmemdev

$(SCALE)/members: $(B)/obj/selftests/scale/members.o $(B)/obj/libshmemdev/status/members.o
	$(call say,LD,$@)
	@mkdir -p $(@D)
	$(Q)$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^

$(B)/obj/selftests/scale/members.o: C_FLAGS += -Wno-missing-field-initializers
$(B)/obj/selftests/scale/absent.o: C_FLAGS += -fPIC -fvisibility=hidden

$(SCALE)/absent.so: $(B)/obj/selftests/scale/absent.o \
		$(filter $(B)/obj/libshmemdev/base/%,$(LIB_OBJS))
	$(call say,LD,$@)
	@mkdir -p $(@D)
	$(Q)$(CC) $(CFLAGS) $(LDFLAGS) -shared -o $@ $^ $(SYSTEM_LIBS)
