/* SPDX-License-Identifier: MIT */
/*
 * lock/queue.c. CALLERS threads are dealt out over PES PEs, and each call is either acquire() or
 * try(), of which keep_trying() is a series. In the end the long must be 0 on every PE.
 *
 * A mark travels for any time, and marks may overtake each other. The waits watch every offset, so
 * the range on a PE's own bell plays no part.
 */
#define THREADS (CALLERS + 1)
#define OWN_CELLS 0
#define BELLS PES
#include "lock.pml"

#define QUEUED 128
#define GRANTED 64
#define SUCCESSOR (GRANTED - 1)

#define rank (me % PES)
#define our_name (rank + 1)

byte tail, link[PES];
byte travelling[PES];
byte finished;

#define mark_link(name, bits) update(travelling[name - 1] = travelling[name - 1] | bits; name = 0)

#ifdef FAULT_LINK_SHARED
#define take_link() update(held = true; link[rank] = QUEUED)
#else
#define take_link() update(held = !link[rank]; link[rank] = (held -> QUEUED : link[rank]))
#endif

inline free_link()
{
	update(link[rank] = 0);
#ifndef FAULT_SILENT_FREE
	bell_ring(rank)
#endif
}

inline await_link(bits)
{
	do
	:: link[rank] & bits -> break
	:: else -> wait_pause(rank)
	od;
	loop_end
}

inline queue_acquire()
{
	do
	:: take_link();
		if
		:: held -> break
		:: else -> wait_pause(rank)
		fi
	od;
	loop_end;
	update(other = tail; tail = our_name; ahead[me] = waiting; join_queue());
	if
	:: other -> mark_link(other, our_name); await_link(GRANTED)
	:: else -> update(link[rank] = link[rank] + GRANTED)
	fi
}

inline queue_try()
{
	take_link();
	if
	:: held ->
		update(held = !tail;
		       tail = (held -> our_name : tail);
		       ahead[me] = (held -> waiting : 0));
		if
		:: held -> update(link[rank] = link[rank] + GRANTED)
		:: else -> free_link()
		fi
	:: else
	fi
}

inline queue_release()
{
	d_step { assert(link[rank] & GRANTED); other = link[rank] & SUCCESSOR }
	if
	:: d_step { !other && drained && tail == our_name -> tail = 0 }
	:: !other && drained && tail != our_name ->
#ifdef FAULT_SUCCESSOR_FORGOTTEN
		skip
#else
		await_link(SUCCESSOR)
#endif
	:: other
	fi;
	other = link[rank] & SUCCESSOR;
	free_link();
	if
	:: other -> mark_link(other, GRANTED)
	:: else
	fi
}

active [CALLERS] proctype contender()
{
	WAITER, held;
	byte turn, other;

	do
	:: turn < TURNS ->
		if
		:: queue_acquire()
		:: queue_try()
		fi;
		if
		:: held -> critical_section(); queue_release()
		:: else
		fi;
		d_step { held = false; wait_end(); turn++ }
	:: else -> break
	od;
	loop_end;
	d_step {
		finished++;
		for (i : 0 .. PES - 1) {
			assert(finished < CALLERS || !(tail || link[i] || travelling[i]))
		}
		skip
	}
}

#define deliver(to, bits) \
	d_step { \
		to < PES && travelling[to % PES] & bits; \
		pe = to; \
		link[pe] = link[pe] | (travelling[pe] & bits); \
		travelling[pe] = travelling[pe] & ~bits \
	}

/* serve_memory() in net/serve.c, or do_atomic() in route/route.c within a host */
active proctype network()
{
	byte pe;

end:	do
	:: if
		:: deliver(0, GRANTED)
		:: deliver(0, SUCCESSOR)
		:: deliver(1, GRANTED)
		:: deliver(1, SUCCESSOR)
		:: deliver(2, GRANTED)
		:: deliver(2, SUCCESSOR)
		fi;
		bell_ring(pe);
		pe = 0
	od
}
