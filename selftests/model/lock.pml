/* SPDX-License-Identifier: MIT */
/*
 * What the locks' models share: each of THREADS threads asks for the lock TURNS times. One holds it
 * at a time, sees what the last holder put, and overtakes nobody who had a place before it came.
 *
 * The includer defines BELLS, and OWN_CELLS for the cells that come before the guarded one.
 */
#define GUARDED OWN_CELLS
#define CELLS (GUARDED + 1)
#include "bell.pml"

/* The checker's own records. The sets have a bit for each thread. */
byte holding, waiting, ahead[THREADS];
bit last_put;

#define join_queue() waiting = waiting | 1 << me

inline leave_queue(thread)
{
	waiting = waiting & ~(1 << thread);
	for (i : 0 .. THREADS - 1) {
		ahead[i] = (i == thread -> 0 : ahead[i] & waiting)
	}
	skip
}

inline critical_section()
{
	d_step {
		assert(!holding);
		assert(!ahead[me]);
		assert(load(GUARDED) == last_put);
		holding = 1 << me;
		leave_queue(me);
		wait_end()
	}
	atomic { store_relaxed(GUARDED, !last_put); last_put = !last_put; holding = 0 }
}
