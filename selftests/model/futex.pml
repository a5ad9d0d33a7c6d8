/* SPDX-License-Identifier: MIT */
/*
 * base/futex.c. A wait may return at once, as after a signal or a timeout, but nothing makes it.
 * A lost wake-up thus leaves a thread asleep for good, which spin calls an invalid end state.
 */
#include "memory.pml"

byte asleep[THREADS]; /* 1 + the number of the futex */

/* @afterwards is the caller's next step. Nobody could tell if it came later. */
#define futex_wait(futex, is_unchanged, afterwards) \
	if \
	:: d_step { drained && is_unchanged -> asleep[me] = futex + 1 }; \
		d_step { !asleep[me] -> afterwards } \
	:: afterwards \
	fi

inline futex_wake(futex)
{
	d_step {
		for (i : 0 .. THREADS - 1) {
			asleep[i] = (asleep[i] == futex + 1 -> 0 : asleep[i])
		}
		skip
	}
}
