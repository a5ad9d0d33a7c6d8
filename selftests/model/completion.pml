/* SPDX-License-Identifier: MIT */
/*
 * The way back from the engine: request_wait_until() in progress/request.c with advance(), reap(),
 * leave() and work() in engine/submit.c, against shmemdev_queue_complete() in kmod/ring.c.
 * advance() in engine/engine_thread.c has an exchange in place of the store and the barrier.
 *
 * Each of two threads waits for any one of 3 descriptors, of which the second is a milestone. The
 * worker returns only when it has to. Every wait must end, and none too soon.
 */
#define CQ_TAIL 0
#define DONE 1
#define QUEUE_LOCK 2
#define CELLS 3
#define WAITERS 2
#define THREADS (WAITERS + 1)
#define BELLS 1
#include "bell.pml"

#define SUBMITTED 3
#define MILESTONE 2

byte sleepers;

/* Whoever reaps rings the queue's bell, as the worker may then find nothing left to reap. */
inline queue_complete()
{
#ifdef FAULT_PLAIN_DONE
	atomic { store_release(DONE, word); word = 0 }
#else
	update(cell[DONE] = word; word = 0);
#endif
#ifdef FAULT_SILENT_WAITER
	if
	:: me == WAITERS -> bell_ring(0)
	:: else
	fi
#else
	bell_ring(0)
#endif
}

inline reap()
{
	word = load(CQ_TAIL);
	if
	:: d_step { word != load(DONE) -> word = 0 }
		mutex_lock(QUEUE_LOCK);
		word = load(CQ_TAIL);
		queue_complete();
		mutex_unlock(QUEUE_LOCK)
	:: else -> word = 0
	fi
}

active [WAITERS] proctype request_wait_until()
{
	WAITER, noted;
	byte count, word;

	select (count : 1 .. SUBMITTED);
	do
	:: if
		:: !noted && armed && load(DONE) >= count - count % MILESTONE ->
#ifdef FAULT_NO_SECOND_LOOK
			update(sleepers++; noted = true);
			sleep_on(0)
#else
			update(sleepers++; noted = true)
#endif
		:: else
		fi;
		reap();
		if
		:: load(DONE) >= count -> break
		:: else -> wait_pause(0)
		fi
	od;
	loop_end;
	update(assert(cell[CQ_TAIL] >= count);
	       sleepers = sleepers - noted;
	       noted = false;
	       count = 0;
	       wait_end())
}

#ifdef FAULT_NO_MILESTONE
#define is_milestone(count) false
#else
#define is_milestone(count) (count % MILESTONE == 0)
#endif

active proctype work()
{
	byte word, tail;

	do
	:: tail < SUBMITTED ->
		tail++;
		store_release(CQ_TAIL, tail);
#ifndef FAULT_NO_ENGINE_FENCE
		full_fence();
#endif
		if
		:: is_milestone(tail) || sleepers -> reap()
		:: else
		fi
	:: else -> break
	od
}
