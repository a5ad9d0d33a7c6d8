# SPDX-License-Identifier: MIT

TOOL_TESTS := $(B)/selftests/tools

test-programs: $(addprefix $(TOOL_TESTS)/,ending profiled planted ranking lines listener)

$(TOOL_TESTS)/ending $(TOOL_TESTS)/profiled: $(TOOL_TESTS)/%: $(B)/obj/selftests/tools/%.o \
		$(LIBRARY) $(B)/bin/oshcc
	$(call say,OSHCC,$@)
	@mkdir -p $(@D)
	$(Q)SHMEMDEV_CC='$(CC)' $(B)/bin/oshcc $(CFLAGS) $(LDFLAGS) -o $@ $<

$(B)/obj/selftests/tools/outside.o: C_FLAGS += -fPIC

$(TOOL_TESTS)/liboutside.so: $(B)/obj/selftests/tools/outside.o $(LIBRARY) $(B)/bin/oshcc
	$(call say,OSHCC,$@)
	@mkdir -p $(@D)
	$(Q)SHMEMDEV_CC='$(CC)' $(B)/bin/oshcc $(CFLAGS) $(LDFLAGS) -shared -o $@ $<

$(TOOL_TESTS)/planted: $(B)/obj/selftests/tools/planted.o $(TOOL_TESTS)/liboutside.so
	$(call say,OSHCC,$@)
	$(Q)SHMEMDEV_CC='$(CC)' $(B)/bin/oshcc $(CFLAGS) $(LDFLAGS) -o $@ $< -L$(@D) -loutside \
		-Wl,-rpath,'$$ORIGIN'

$(TOOL_TESTS)/lines $(TOOL_TESTS)/listener: $(TOOL_TESTS)/%: $(B)/obj/selftests/tools/%.o
	$(call say,LD,$@)
	@mkdir -p $(@D)
	$(Q)$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $<

$(TOOL_TESTS)/ranking: $(B)/obj/selftests/tools/ranking.o \
		$(addprefix $(B)/obj/tools/oshrun/,profile/advice.o profile/digest.o util.o) $(JOB_OBJS)
	$(call say,LD,$@)
	@mkdir -p $(@D)
	$(Q)$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(SYSTEM_LIBS)
