// SPDX-License-Identifier: MIT
/*
 * _Fork() runs no handlers. This is not in libshmemdev.a, where a static C library's fork() would
 * call it.
 */
#include <dlfcn.h>
#include <errno.h>

#include "api/api.h"
#include "mem/statics.h"

pid_t fork_plainly(void) __asm__("_Fork");

static pid_t (*next)(void);

/* A signal handler may call _Fork(), and cannot look for it. */
static __attribute__((constructor(101))) void find_next(void)
{
	next = dlsym(RTLD_NEXT, "_Fork");
}

__attribute__((visibility("default"))) pid_t fork_plainly(void)
{
	pid_t child;

	if (!next)
		find_next();
	if (!next) {
		errno = ENOSYS;
		return -1;
	}
	process_before_fork();
	child = next();
	if (child)
		statics_in_parent();
	else
		process_disown();
	return child;
}
