/* SPDX-License-Identifier: MIT */
/*
 * The way back from the engine: queue_wait(), queue_test(), reap() and work() in engine/queue.c,
 * against shmemdev_queue_complete() in kmod/ring.c. advance() in engine/engine_thread.c has an
 * exchange in place of the store and the barrier.
 *
 * Each of two threads waits for any one of 3 descriptors, of which the second is a milestone. The
 * worker returns only when it has to. Every wait must end, and none too soon.
 */
#define CQ_TAIL 0
#define REAPED 1
#define QUEUE_LOCK 2
#define CELLS 3
#define WAITERS 2
#define THREADS (WAITERS + 1)
#define BELLS 1
#include "bell.pml"

#define SUBMITTED 3
#define MILESTONE 2

byte sleepers;

inline reap()
{
	word = load(CQ_TAIL);
	if
	:: d_step { word != load(REAPED) -> word = 0 }
		mutex_lock(QUEUE_LOCK);
		if
		:: atomic { load(CQ_TAIL) != load(REAPED) -> store_release(REAPED, load(CQ_TAIL)) }
		:: else
		fi;
		mutex_unlock(QUEUE_LOCK)
	:: else -> word = 0
	fi
}

inline queue_test()
{
	if
	:: load(REAPED) >= count -> done = true
	:: else -> reap(); done = load(REAPED) >= count
	fi
}

active [WAITERS] proctype queue_wait()
{
	WAITER, sleeper, done;
	byte count, word;

	select (count : 1 .. SUBMITTED);
	do
	:: queue_test();
		if
		:: done -> break
		:: else -> wait_pause(0)
		fi;
		if
		:: !sleeper && armed && load(REAPED) >= count - count % MILESTONE ->
#ifdef FAULT_NO_SECOND_LOOK
			update(sleepers++; sleeper = true);
			sleep_on(0)
#else
			update(sleepers++; sleeper = true)
#endif
		:: else
		fi
	od;
	loop_end;
	update(assert(cell[CQ_TAIL] >= count);
	       sleepers = sleepers - sleeper;
	       sleeper = false;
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
		:: is_milestone(tail) || sleepers ->
			reap();
#ifndef FAULT_NO_REAP_FENCE
			full_fence();
#endif
			bell_ring(0)
		:: else
		fi
	:: else -> break
	od
}
