/* SPDX-License-Identifier: MIT */
/*
 * barrier_roll_call() in coll/barrier.c. With DEATH, each barrier must still pass on all
 * members or fail on all. A member for which it fails goes to recover, and is then lost too.
 */
#define OWN_CELLS (2 * PES)
#define BELLS 1
#include "barrier.pml"
#include "death.pml"

#ifdef FAULT_ONE_ANSWER
#define answer_of(rank) (rank)
#else
#define answer_of(rank) (2 * (rank) + (turn & 1))
#endif
#define answer ((signal & ~ARRIVAL_MASK) | ((turn + 1) & ARRIVAL_MASK))
#define is_missing(rank) ((load(answer_of(rank)) ^ answer) & ARRIVAL_MASK)
#define pe_is_lost(rank) (death_of(rank) || recovers[rank])

bool recovers[PES];
bool has_passed[TURNS], has_failed[TURNS];

inline read_answer()
{
	missing = is_missing(rank) != 0;
	coll_fail_mismatch_if(!missing && load(answer_of(rank)) != answer)
}

inline judge()
{
	failed = missing && lost;
	complete = complete && !missing;
	missing = false;
	lost = false;
	rank = other_from(rank + 1)
}

inline call_the_roll()
{
	d_step { complete = true; rank = other_from(0) }
	do
#ifdef FAULT_LOST_READ_LAST
	:: d_step { rank < PES && !failed -> read_answer() }
		d_step { lost = pe_is_lost(rank); judge() }
#else
	:: d_step { rank < PES && !failed -> lost = pe_is_lost(rank) }
		d_step { read_answer(); judge() }
#endif
	:: else -> break
	od
}

inline barrier_roll_call()
{
#ifdef FAULT_PLAIN_ANSWER
	store_release(answer_of(me), answer);
#else
	update(cell[answer_of(me)] = answer);
#endif
	call_the_roll();
	if
	:: complete -> bell_ring(0)
	:: else
	fi;
	do
	:: complete || failed -> break
	:: else -> wait_pause(0); call_the_roll()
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
			barrier_roll_call();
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
