/* SPDX-License-Identifier: MIT */
/*
 * base/bell.h and progress/wait.c, for the models that wait. The includer also defines BELLS.
 *
 * A bell's word is only ever compared with copies of it. So the model keeps its low bit, and for
 * each copy whether the bell has rung since. Counting the rings would multiply the states.
 */
#include "futex.pml"

bool bell_is_armed[BELLS];
/* 1 + the bell whose word the copy still equals, or 0 */
byte sleepers_copy[THREADS], ringers_copy[THREADS];

/* What a thread that waits declares */
#define WAITER bool armed

#define arm(b) bell_is_armed[b] = true; sleepers_copy[me] = b + 1; armed = true
#define bell_arm(b) update(arm(b))

inline advance_word(b)
{
	bell_is_armed[b] = false;
	for (i : 0 .. THREADS - 1) {
		sleepers_copy[i] = (sleepers_copy[i] == b + 1 -> 0 : sleepers_copy[i]);
		ringers_copy[i] = (ringers_copy[i] == b + 1 -> 0 : ringers_copy[i])
	}
	skip
}

inline bell_ring(b)
{
	if
	:: !bell_is_armed[b]
	:: d_step { bell_is_armed[b] -> ringers_copy[me] = b + 1 }
		if
		:: d_step { drained && ringers_copy[me] -> advance_word(b) }
			futex_wake(b)
		:: drained && !ringers_copy[me]
		fi
	fi
}

/* The end of arm_or_sleep() */
#define sleep_on(b) futex_wait(b, sleepers_copy[me], armed = sleepers_copy[me] != 0)

/* Spins and yields for any number of turns; then arms and sleeps by turns. */
inline wait_pause(b)
{
	if
	:: !armed
	:: d_step { !armed && drained -> arm(b) }
	:: armed -> sleep_on(b)
	fi
}

#define wait_end() armed = false; sleepers_copy[me] = 0
