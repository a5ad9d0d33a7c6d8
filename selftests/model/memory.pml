/* SPDX-License-Identifier: MIT */
/*
 * The atomics of base/compiler.h, on CPUs with store buffers. A load passes earlier stores, as on
 * x86. A relaxed store also passes earlier stores to other cells, as on arm64. Loads keep their
 * order.
 *
 * The includer defines THREADS and CELLS, and starts its threads before any other process. A word
 * that only sequentially consistent updates write is never in a buffer, and needs no cell.
 */
#define SLOTS 3

typedef Buffer {
	byte count;
	byte at[SLOTS];
	byte value[SLOTS];
	bit release[SLOTS]
}

byte cell[CELLS];
Buffer buffer[THREADS];
hidden byte i;

#define me (_pid - THREADS)
#define ours buffer[me]
#define drained (ours.count == 0)
#define holds(slot, c) (ours.count > slot && ours.at[slot] == c)

#define load(c) \
	(holds(2, c) -> ours.value[2] : \
	 (holds(1, c) -> ours.value[1] : (holds(0, c) -> ours.value[0] : cell[c])))

/* A sequentially consistent update: one step, behind all of the thread's stores. */
#define update(action) d_step { drained -> action }
#define full_fence() drained

#define store(c, v, ordered) \
	d_step { \
		ours.count < SLOTS; \
		ours.value[ours.count] = v; \
		ours.at[ours.count] = c; \
		ours.release[ours.count] = ordered; \
		ours.count++ \
	}

#define store_relaxed(c, v) store(c, v, 0)
#define store_release(c, v) store(c, v, 1)

/* spin lets no "break" lead straight to a d_step. */
#define loop_end skip

/* POSIX makes an unlock a release, and no more. */
#define mutex_lock(c) d_step { drained && !cell[c] -> cell[c] = 1 }
#define mutex_unlock(c) store_release(c, 0)

#define queued buffer[_pid]
#define may_pass(slot, other) (!queued.release[slot] && queued.at[slot] != queued.at[other])

inline commit(slot)
{
	cell[queued.at[slot]] = queued.value[slot];
	for (i : slot .. SLOTS - 2) {
		queued.at[i] = queued.at[i + 1];
		queued.value[i] = queued.value[i + 1];
		queued.release[i] = queued.release[i + 1]
	}
	queued.at[SLOTS - 1] = 0;
	queued.value[SLOTS - 1] = 0;
	queued.release[SLOTS - 1] = 0;
	queued.count--
}

active [THREADS] proctype cpu()
{
end:	do
	:: d_step { queued.count > 0 -> commit(0) }
	:: d_step { queued.count > 1 && may_pass(1, 0) -> commit(1) }
	:: d_step { queued.count > 2 && may_pass(2, 0) && may_pass(2, 1) -> commit(2) }
	od
}
