// SPDX-License-Identifier: MIT
/*
 * A child must have its own copy of the statics before any code writes them. Child handlers run in
 * the order of their registration, and other libraries may start before this one. So this takes the
 * call behind pthread_atfork(), to register ours first.
 */
#include <dlfcn.h>

#include "api/api.h"
#include "mem/statics.h"

/* ThreadSanitizer registers its own handlers before it can follow any call. */
#if __has_attribute(disable_sanitizer_instrumentation)
#define EARLY __attribute__((disable_sanitizer_instrumentation))
#else
#define EARLY __attribute__((no_sanitize("thread")))
#endif

typedef void handler_t(void);

int register_handlers(handler_t *prepare, handler_t *parent, handler_t *child,
		      void *library) __asm__("__register_atfork");

EARLY void fork_register(void)
{
	static bool registered;

	if (!exchange(&registered, true))
		pthread_atfork(process_before_fork, statics_in_parent, process_in_child);
}

/* Weak, for a static C library has its own. */
EARLY __attribute__((weak, visibility("default"))) int
register_handlers(handler_t *prepare, handler_t *parent, handler_t *child, void *library)
{
	typeof(register_handlers) *next = dlsym(RTLD_NEXT, "__register_atfork");

	/* The C library can come before us. Then only our own call arrives here. */
	if (!next)
		next = dlsym(RTLD_DEFAULT, "__register_atfork");
	fork_register();
	return next ? next(prepare, parent, child, library) : 0;
}
