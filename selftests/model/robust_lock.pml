/* SPDX-License-Identifier: MIT */
/*
 * lock/robust.c. With DEATH, a PE may die at any step: while it waits, holds the lock or releases
 * it. Each call is acquire(). Those of the first TIMED PEs may have a deadline, which passes at any
 * look or never, or be try(), which is one take() with no claim.
 *
 * A PE has a place in the queue once the others can see its claim. No two claims have the same
 * time, and the death is never settled.
 */
#define THREADS PES
#define SINCE(pe) (pe)
#define OWN_CELLS PES
#define BELLS 1
#include "lock.pml"
#include "death.pml"

#define NEVER 255

byte lock, clock;

#ifdef FAULT_DEAD_CLAIM
#define counts(pe) true
#else
#define counts(pe) (!death_of(pe))
#endif

inline has_older_claim()
{
	do
	:: d_step { held && pe < PES && !counts(pe) -> pe = other_from(pe + 1) }
	:: held && pe < PES && counts(pe) ->
		d_step {
			held = !load(SINCE(pe)) || load(SINCE(pe)) >= since;
			pe = other_from(pe + 1)
		}
	:: !held || pe == PES -> break
	od
}

#ifdef FAULT_NO_TAKEOVER
#define may_take_over false
#else
#define may_take_over (death_of(word - 1) && !timed)
#endif

inline take()
{
	word = lock;
	d_step { held = !word || may_take_over; word = (held -> word : 0); pe = other_from(0) }
#ifndef FAULT_NO_QUEUE
	has_older_claim();
#endif
	if
	:: d_step { !held -> word = 0; pe = 0 }
	:: d_step {
		held && drained;
#ifdef FAULT_BLIND_TAKEOVER
		held = word || !lock;
#else
		held = lock == word;
#endif
		lock = (held -> me + 1 : lock);
		word = 0;
		pe = 0
		}
	fi
}

inline wait_publish()
{
	if
	:: since == NEVER ->
		update(clock++; since = clock; join_queue());
		store_release(SINCE(me), since)
	:: else
	fi
}

inline wait_finish()
{
	if
	:: since != NEVER -> atomic { store_relaxed(SINCE(me), 0); since = NEVER }
	:: else
	fi
}

inline robust_acquire()
{
	do
	:: take();
		if
		:: held -> break
		:: else -> wait_publish()
		fi;
		if
		:: !timed || !declared -> wait_pause(0)
		:: d_step { timed -> leave_queue(me); wait_end() }
			break
		fi
	od;
	wait_finish();
#ifndef FAULT_SILENT_LEAVE
	if
	:: !held ->
#ifndef FAULT_NO_FENCE
		full_fence();
#endif
		bell_ring(0)
	:: else
	fi
#endif
}

inline robust_release()
{
	update(assert(lock == me + 1); lock = 0);
	bell_ring(0)
}

inline note_who_is_ahead()
{
	d_step {
		for (i : 0 .. PES - 1) {
			ahead[me] = ahead[me] | (cell[SINCE(i)] -> waiting & 1 << i : 0)
		}
		skip
	}
}

active [PES] proctype contender()
{
	WAITER, held, timed;
	byte turn, pe, word, since = NEVER;

	{
		do
		:: turn < TURNS ->
			note_who_is_ahead();
			if
			:: me < TIMED -> take()
			:: if
				:: d_step { me < TIMED -> timed = true }
				:: skip
				fi;
				robust_acquire()
			fi;
			if
			:: held -> critical_section(); robust_release()
			:: else
			fi;
			d_step { held = false; timed = false; ahead[me] = 0; turn++ }
		:: else -> break
		od
	} unless {
		d_step { is_killed -> holding = holding & ~(1 << me); leave_queue(me) }
		update(die(); turn = 0; pe = 0; word = 0; since = 0; held = 0; timed = 0)
	}
}

active proctype launcher()
{
	kill_one()
}
