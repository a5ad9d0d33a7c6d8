/* SPDX-License-Identifier: MIT */
/*
 * disseminate(), give_signal() and take_signals() in coll/barrier.c, for up to 4 members. With
 * PSYNC it is an active set's barrier, which must leave zeros behind; without, a team's.
 *
 * Each member sleeps on its own bell, whose range watch.pml covers. No member dies.
 */
#define OWN_CELLS 0
#define BELLS PES
#include "barrier.pml"

#define ROUNDS 2
#ifdef PSYNC
#define START 0
#else
#define START 255 /* the first signal wraps it */
#endif

byte semaphores[PES * ROUNDS] = START;

#ifdef FAULT_ONE_SEMAPHORE
#define slot 0
#else
#define slot round
#endif
#define semaphore(rank) semaphores[(rank) * ROUNDS + slot]
#define ahead ((me + (1 << round)) % PES)
#define pending wrapped(semaphore(me) - consumed[slot])

#ifdef FAULT_ROUND_SHORT
#define has_round (2 << round <= PES)
#else
#define has_round (1 << round < PES)
#endif

inline give_signal()
{
	update(semaphore(ahead) = wrapped(semaphore(ahead) + signal));
	bell_ring(ahead)
}

inline take_signals()
{
	do
	:: d_step {
		pending & ARRIVAL_MASK;
#ifdef FAULT_NOBODY_AHEAD
		coll_fail_mismatch_if(pending != signal)
#else
		coll_fail_mismatch_if((pending & ARRIVAL_MASK) == 1 && pending != signal)
#endif
		}
		break
	:: else -> wait_pause(me)
	od;
	loop_end;
#if defined(FAULT_PSYNC_CLEARED)
	update(semaphore(me) = 0; round++)
#elif defined(PSYNC)
	update(semaphore(me) = wrapped(semaphore(me) - signal); round++)
#else
	d_step { consumed[slot] = wrapped(consumed[slot] + signal); round++ }
#endif
}

active [PES] proctype member()
{
	WAITER;
	byte turn, round, consumed[ROUNDS] = START;

	do
	:: turn < TURNS ->
		put_data();
		do
		:: has_round -> give_signal(); take_signals()
		:: else -> break
		od;
		round = 0;
		pass()
	:: else -> break
	od;
	assert(semaphores[me * ROUNDS] == consumed[0] && semaphores[me * ROUNDS + 1] == consumed[1])
}
