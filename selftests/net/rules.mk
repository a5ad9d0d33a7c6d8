# SPDX-License-Identifier: MIT
# with_mpi.c, late_mpi.c, odd_ucx.c and late_copy.c are missing on purpose: their tests build them,
# where there is an MPI or UCX.

NET_TESTS := $(addprefix $(B)/selftests/net/,traffic failures faults observed recovery)

test-programs: $(NET_TESTS)

$(NET_TESTS): $(B)/%: $(B)/obj/%.o | $(LIBRARY)
	$(call say,LD,$@)
	@mkdir -p $(@D)
	$(Q)$(CC) $(CFLAGS) $(LDFLAGS) -pthread -o $@ $< -L$(B)/lib -lshmemdev \
		-Wl,-rpath,'$$ORIGIN/../../lib'

test-programs: $(B)/selftests/net/inside $(B)/selftests/net/lives

$(B)/selftests/net/inside: $(B)/obj/selftests/net/inside.o $(LIB_OBJS)
	$(call say,LD,$@)
	@mkdir -p $(@D)
	$(Q)$(CC) $(CFLAGS) $(LDFLAGS) -pthread -o $@ $^ $(SYSTEM_LIBS)

$(B)/selftests/net/libearly.so: selftests/net/early.c
	$(call say,CC,$<)
	@mkdir -p $(@D)
	$(Q)$(CC) $(C_FLAGS) -fPIC -pthread $(LDFLAGS) -shared -o $@ $<

# The library that is named last starts first.
$(B)/selftests/net/lives: $(B)/obj/selftests/net/lives.o $(B)/selftests/net/libearly.so | $(LIBRARY)
	$(call say,LD,$@)
	$(Q)$(CC) $(CFLAGS) $(LDFLAGS) -pthread -o $@ $< -L$(B)/lib -lshmemdev -L$(@D) \
		-Wl,--no-as-needed -learly -ldl -Wl,-rpath,'$$ORIGIN/../../lib:$$ORIGIN'

test-programs: $(B)/selftests/net/collectives

# It has the library's objects in it, so that meter.c can count what they ask of the network.
$(B)/selftests/net/collectives: $(addprefix $(B)/obj/selftests/net/,collectives.o meter.o) \
		$(filter-out %_shared.o,$(LIB_OBJS)) | $(LIBRARY)
	$(call say,LD,$@)
	@mkdir -p $(@D)
	$(Q)$(CC) $(CFLAGS) $(LDFLAGS) -pthread -o $@ $^ $(SYSTEM_LIBS) -Wl,--wrap=net_issue \
		-Wl,-rpath,'$$ORIGIN/../../lib'
