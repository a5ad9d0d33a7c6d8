# SPDX-License-Identifier: MIT
# The plug-ins. Each is built if pkg-config finds its library, and cuda needs none; PLUGINS= builds none.
# PLUGIN_LIBS_name replaces the link flags that pkg-config gives for one.

PLUGINS ?= $(foreach name,ucx pmix,$(shell pkg-config --exists $(name) 2>/dev/null && echo $(name))) cuda
PLUGIN_LIBS_cuda ?= -ldl
PLUGIN_FILES := $(PLUGINS:%=$(B)/lib/libshmemdev-%.so)

all: $(PLUGIN_FILES)

# Their headers are not held to our warnings.
$(PLUGIN_FILES): $(B)/lib/libshmemdev-%.so: libshmemdev/plugin/modules/%.c \
		$(wildcard libshmemdev/plugin/*.h libshmemdev/plugin/modules/*) Makefile
	$(call say,CC,$<)
	@mkdir -p $(@D)
	$(Q)$(CC) $(C_FLAGS) $(patsubst -I%,-isystem %,$(shell pkg-config --cflags $* 2>/dev/null)) -fPIC \
		-fvisibility=hidden $(LDFLAGS) -shared -pthread -o $@ $(wildcard $(<D)/$**.c) \
		$(or $(PLUGIN_LIBS_$*),$(shell pkg-config --libs $*))

.PHONY: install-plugins
install: install-plugins
install-plugins: $(PLUGIN_FILES)
	$(Q)$(if $^,install -D -m 644 -t "$(DESTDIR)$(PREFIX)/lib" $^,:)
