/* SPDX-License-Identifier: MIT */
/*
 * pass_fault_tolerant() in coll/barrier.c. With DEATH, each barrier must still pass on all
 * members or fail on all. A member for which it fails goes to recover, and is then lost too.
 */
#define OWN_CELLS (2 * PES)
#define BELLS 1
#include "barrier.pml"
#include "death.pml"

#ifdef FAULT_ONE_WORD
#define arrival_of(rank) (rank)
#else
#define arrival_of(rank) (2 * (rank) + (turn & 1))
#endif
#define our_arrival ((signal & ~ARRIVAL_MASK) | ((turn + 1) & ARRIVAL_MASK))
#define is_missing(rank) ((load(arrival_of(rank)) ^ our_arrival) & ARRIVAL_MASK)
#define pe_is_lost(rank) (death_of(rank) || recovers[rank])

bool recovers[PES];
bool has_passed[TURNS], has_failed[TURNS];

inline read_arrival()
{
	missing = is_missing(rank) != 0;
	coll_fail_mismatch_if(!missing && load(arrival_of(rank)) != our_arrival)
}

inline judge()
{
	failed = missing && lost;
	complete = complete && !missing;
	missing = false;
	lost = false;
	rank = other_from(rank + 1)
}

inline read_arrivals()
{
	d_step { complete = true; rank = other_from(0) }
	do
#ifdef FAULT_LOST_READ_LAST
	:: d_step { rank < PES && !failed -> read_arrival() }
		d_step { lost = pe_is_lost(rank); judge() }
#else
	:: d_step { rank < PES && !failed -> lost = pe_is_lost(rank) }
		d_step { read_arrival(); judge() }
#endif
	:: else -> break
	od
}

inline pass_fault_tolerant()
{
#ifdef FAULT_PLAIN_ARRIVAL
	store_release(arrival_of(me), our_arrival);
#else
	update(cell[arrival_of(me)] = our_arrival);
#endif
	read_arrivals();
	if
	:: complete -> bell_ring(0)
	:: else
	fi;
	do
	:: complete || failed -> break
	:: else -> wait_pause(0); read_arrivals()
	od
}

active [PES] proctype member()
{
	WAITER, lost, missing, complete, failed;
	byte turn, rank;

	{
		do
		:: turn < TURNS ->
			put_data();
			pass_fault_tolerant();
			if
			:: failed ->
				update(assert(declared && !has_passed[turn]);
				       has_failed[turn] = true;
				       recovers[me] = true;
				       wait_end());
				break
			:: else ->
				atomic {
					assert(!has_failed[turn]);
					has_passed[turn] = true;
					pass()
				}
			fi
		:: else -> break
		od
	} unless {
		is_killed;
		update(die(); turn = 0; rank = 0; lost = 0; missing = 0; complete = 0; failed = 0)
	}
}

active proctype launcher()
{
	kill_one()
}
