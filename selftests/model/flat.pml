/* SPDX-License-Identifier: MIT */
/*
 * flat_arrive() in coll/coll.h and pass_flat() in coll/barrier.c, driven by wait_for_step() in
 * coll/run.c. fast_meet() in coll/coll.h takes the same steps, as long as the members' calls match.
 */
#define OWN_CELLS 0
#define BELLS 1
#include "barrier.pml"

/* In the first turns, the arrivals carry into the hashes and the whole counter wraps. */
#define START 254
byte arrivals[2] = START;

#ifdef FAULT_ONE_COUNTER
#define parity 0
#else
#define parity (turn & 1)
#endif

#ifdef FAULT_NO_WRAP
#define is_full(count) (count >= expected[parity])
#else
#define is_full(count) (!((count ^ expected[parity]) & ARRIVAL_MASK))
#endif

inline flat_arrive()
{
#ifdef FAULT_EARLY_RING
	bell_ring(0);
#endif
	update(expected[parity] = wrapped(expected[parity] + signal * PES);
	       arrivals[parity] = wrapped(arrivals[parity] + signal);
	       seen = arrivals[parity]);
#ifndef FAULT_EARLY_RING
	if
	:: is_full(seen) -> bell_ring(0)
	:: else
	fi
#endif
}

active [PES] proctype member()
{
	WAITER;
	byte turn, seen, expected[2] = START;

	do
	:: turn < TURNS ->
		put_data();
		flat_arrive();
		do
		:: is_full(seen) -> break
		:: else ->
			seen = 0;
			wait_pause(0);
			seen = arrivals[parity]
		od;
		coll_fail_mismatch_if(seen != expected[parity]);
		seen = 0;
		pass()
	:: else -> break
	od
}
