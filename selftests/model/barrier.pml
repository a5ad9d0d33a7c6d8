/* SPDX-License-Identifier: MIT */
/*
 * What the barriers' models share. Each of PES members passes TURNS barriers back to back. It puts
 * the turn's number before each, and must see every member's afterwards.
 *
 * Counters have 8 bits in place of 64, of which 3 count arrivals and the rest sum hashes. The
 * includer defines BELLS, and OWN_CELLS for the cells that come before the members' data.
 */
#define DATA OWN_CELLS
#define CELLS (DATA + PES)
#define THREADS PES
#include "bell.pml"

#define ARRIVAL_MASK 7
#define wrapped(sum) ((sum) & 255)
/* As from coll_begin(): each turn is a different call. */
#define signal wrapped(turn * 88 + 201)

/* The members' calls always match. */
#define coll_fail_mismatch_if(condition) assert(!(condition))

#define put_data() store_relaxed(DATA + me, turn + 1)

/* The end of step_sync() in coll/run.c */
inline pass()
{
	d_step {
		for (i : 0 .. PES - 1) {
			assert(load(DATA + i) > turn)
		}
		wait_end();
		turn++
	}
}
