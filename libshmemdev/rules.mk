# SPDX-License-Identifier: MIT
# libshmemdev, shared and static, and its headers.

LIB_SOURCES := $(wildcard libshmemdev/*/*.c)
LIB_OBJS := $(LIB_SOURCES:%.c=$(B)/obj/%.o)
LIB_HEADERS := $(patsubst libshmemdev/%,%,$(wildcard libshmemdev/include/*.h \
	libshmemdev/include/*/*.h libshmemdev/include/*.cuh libshmemdev/include/*/*.hpp)) \
	include/shmem.fh include/mpp/shmem.fh
LIB_SONAME := libshmemdev.so.1
LIB_FILES := $(LIB_HEADERS) lib/$(LIB_SONAME) lib/libshmemdev.a lib/pkgconfig/shmemdev.pc \
	$(addprefix lib/cmake/shmemdev/shmemdev-,config.cmake config-version.cmake)
LIBRARY := $(addprefix $(B)/,$(LIB_FILES) lib/libshmemdev.so)

# What a launcher links: the job file, its readers, and their helpers.
JOB_OBJS := $(filter $(B)/obj/libshmemdev/status/% $(B)/obj/libshmemdev/base/%,$(LIB_OBJS))

$(LIB_OBJS): C_FLAGS += -fPIC -fvisibility=hidden -fno-plt -pthread -Wno-missing-field-initializers
# A fast path is about one cache line of code, and should not straddle two.
$(filter $(B)/obj/libshmemdev/api/%,$(LIB_OBJS)): C_FLAGS += -falign-functions=64
# A canary would give every fast path a stack frame, for the sake of a fixed-size struct.
$(filter $(B)/obj/libshmemdev/api/%,$(LIB_OBJS)): C_FLAGS += -fno-stack-protector
# Fused multiply-adds would make a product's bits depend on the CPU.
$(B)/obj/libshmemdev/coll/combine.o: C_FLAGS += -O3 -ffp-contract=off
$(B)/obj/libshmemdev/base/float16.o: C_FLAGS += -O3 -fno-trapping-math
# A short vector loop is slower if it straddles two cache lines, which any edit could bring about.
$(patsubst %,$(B)/obj/libshmemdev/%.o,coll/combine base/float16 base/two_terms): \
	C_FLAGS += -falign-loops=64
# clang warns of each type for which the CPU has no vectors.
$(B)/obj/libshmemdev/coll/combine.o: C_FLAGS += -Wno-pass-failed

all: $(LIBRARY)

include libshmemdev/plugin/rules.mk

$(B)/include/%: libshmemdev/include/%
	@mkdir -p $(@D)
	$(Q)cp $< $@

# Fortran's INCLUDE does not search beside the including file, so each path gets a whole copy.
$(B)/include/%/shmem.fh: libshmemdev/include/shmem.fh
	@mkdir -p $(@D)
	$(Q)cp $< $@

# nodelete: exit and fork handlers point into the library. -Bsymbolic-functions: the loader would
# look up, at every start, each of the hundreds of pshmem_ routines that other routines call.
$(B)/lib/$(LIB_SONAME): $(LIB_OBJS) libshmemdev/shmemdev.map
	$(call say,LD,$@)
	@mkdir -p $(@D)
	$(Q)$(CC) $(CFLAGS) $(LDFLAGS) -shared -o $@ $(LIB_OBJS) $(SYSTEM_LIBS) -Wl,-soname,$(LIB_SONAME) \
		-Wl,--version-script=libshmemdev/shmemdev.map -Wl,-z,nodelete,-z,relro,-z,now \
		-Wl,-Bsymbolic-functions

$(B)/lib/libshmemdev.so: $(B)/lib/$(LIB_SONAME)
	$(Q)ln -sf $(LIB_SONAME) $@

# One object with its inner names made local, so that none clashes with a program's.
$(B)/lib/libshmemdev.a: $(LIB_OBJS)
	$(call say,AR,$@)
	@mkdir -p $(@D)
	$(Q)$(CC) -r -nostdlib -o $(B)/obj/libshmemdev.o $(filter-out %_shared.o,$^)
	$(Q)$(OBJCOPY) --localize-hidden $(B)/obj/libshmemdev.o
	$(Q)rm -f $@ && $(AR) rcs $@ $(B)/obj/libshmemdev.o

$(B)/lib/pkgconfig/shmemdev.pc: libshmemdev/shmemdev.pc.in Makefile
	@mkdir -p $(@D)
	$(Q)sed 's/@VERSION@/$(VERSION)/' $< >$@

$(B)/lib/cmake/shmemdev/%: libshmemdev/cmake/% Makefile
	@mkdir -p $(@D)
	$(Q)sed 's/@VERSION@/$(VERSION)/' $< >$@

.PHONY: install-library
install: install-library
install-library: $(LIBRARY)
	$(Q)for file in $(LIB_FILES); do \
		install -D -m 644 $(B)/$$file "$(DESTDIR)$(PREFIX)/$$file" || exit; done
	$(Q)install -m 644 -D -t "$(DESTDIR)$(PREFIX)/include/linux" uapi/*.h
	$(Q)ln -sf $(LIB_SONAME) "$(DESTDIR)$(PREFIX)/lib/libshmemdev.so"
