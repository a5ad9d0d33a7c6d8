/* SPDX-License-Identifier: MIT */
/*
 * Waits on a PE's own memory, by its own bell and the range on it: watch_until() in p2p/watch.c and
 * arm_own_bell() in progress/wait.c, against api_atomic() in api/direct.h. do_atomic() in
 * route/route.c takes the same steps.
 *
 * Two threads of the PE wait on three words, and two other PEs set those. Every wait must end.
 */
#define WORDS 3
#define FIRST WORDS
#define LAST (WORDS + 1)
#define RANGE_LOCK (WORDS + 2)
#define CELLS (WORDS + 3)
#define THREADS 4
#define BELLS 1
#include "bell.pml"

inline arm_own_bell(offset)
{
#ifndef FAULT_NO_RANGE_LOCK
	mutex_lock(RANGE_LOCK);
#endif
	d_step { first = offset; last = offset; widens = bell_is_armed[0] }
#ifndef FAULT_RANGE_REPLACED
	if
	:: widens ->
		first = (load(FIRST) < first -> load(FIRST) : first);
		d_step { last = (load(LAST) > last -> load(LAST) : last); widens = false }
	:: else
	fi;
#endif
#ifdef FAULT_RANGE_AFTER_ARMING
	bell_arm(0);
#endif
	store_relaxed(FIRST, first);
	store_relaxed(LAST, last);
#ifndef FAULT_RANGE_AFTER_ARMING
	bell_arm(0);
#endif
	atomic { mutex_unlock(RANGE_LOCK); first = 0; last = 0 }
}

inline watch_until(offset)
{
	do
	:: d_step { load(offset) -> wait_end() }
		break
	:: else ->
		if
		:: armed -> sleep_on(0)
		:: else ->
			arm_own_bell(offset);
#ifdef FAULT_NO_SECOND_LOOK
			sleep_on(0)
#endif
		fi
	od
}

inline bell_ring_for(offset)
{
	if
	:: bell_is_armed[0] ->
		if
		:: offset >= load(FIRST) ->
			if
			:: offset <= load(LAST) -> bell_ring(0)
			:: else
			fi
		:: else
		fi
	:: else
	fi
}

inline api_atomic(offset)
{
#ifdef FAULT_PLAIN_STORE
	store_release(offset, 1);
#else
	update(cell[offset] = 1);
#endif
	bell_ring_for(offset)
}

byte ended; /* waits */

/* Thread 0 waits twice, so that a range is also narrowed and moved. */
active [2] proctype sleeper()
{
	WAITER, widens;
	byte first, last;

	watch_until(me);
	ended++;
	if
	:: me == 0 -> watch_until(2)
	:: else
	fi
}

/* The last word is set only after a wait has ended, or its ring would make up for a lost one. */
active [2] proctype writer()
{
	api_atomic(me - 2);
	if
	:: me == 2 -> ended; api_atomic(2)
	:: else
	fi
}
