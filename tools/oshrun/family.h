/* SPDX-License-Identifier: MIT */
/* The calling process's descendants: PEs, their wrappers, and whatever those started. */
#ifndef OSHRUN_FAMILY_H
#define OSHRUN_FAMILY_H

#include <stdbool.h>

/* Makes orphaned descendants the caller's children, so that none can slip away. */
void family_adopt(void);

bool family_exists(void);

/* Signals each descendant once. Returns false, having done nothing, without a usable /proc. */
bool family_signal(int signo);

#endif
