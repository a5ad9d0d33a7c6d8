/* SPDX-License-Identifier: MIT */
/*
 * climb() and pass_tree() in coll/barrier.c. Members 0 and 1 meet at node 1, and 2 and 3 at node
 * 2; node 0 is the root. With 3 members, the last goes straight to the root.
 *
 * With SPLIT, member 0 computes between coll_arrive() and coll_await() until all others pass.
 */
#define NODES 3
#define ARRIVALS(n) (n)
#define RELEASED(n) (NODES + (n))
#define OWN_CELLS (2 * NODES)
#define BELLS 1
#include "barrier.pml"

#define CHILDREN 2
#define depth (me == 2 && PES == 3 -> 1 : 2)
#define node(level) (level == depth - 1 -> 0 : 1 + me / 2)
#define is_released(level) (load(RELEASED(node(level))) == turn + 1)

#ifdef SPLIT
byte passed[PES];
#endif

inline climb()
{
	do
	:: won < depth ->
		update(cell[ARRIVALS(node(won))] = wrapped(cell[ARRIVALS(node(won))] + signal);
		       seen = cell[ARRIVALS(node(won))]);
		if
		:: (seen & ARRIVAL_MASK) == CHILDREN ->
			coll_fail_mismatch_if(seen != wrapped(signal * CHILDREN));
			seen = 0;
			atomic { store_relaxed(ARRIVALS(node(won)), 0); won++ }
		:: else -> seen = 0; break
		fi
	:: else -> break
	od
}

inline await_release()
{
#ifdef SPLIT
	me != 0 || (passed[1] > turn && passed[2] > turn && passed[PES - 1] > turn);
#endif
	do
	:: is_released(won) -> break
	:: else ->
#ifndef FAULT_ROOT_UNSEEN
		/* A member that arrives or spins, and so has not armed, leaves this look out. */
		if
		:: is_released(depth - 1) -> break
		:: !is_released(depth - 1) || !armed
		fi;
#endif
		wait_pause(0)
	od
}

inline pass_tree()
{
	climb();
	if
	:: won < depth -> await_release()
	:: else
	fi;
	seen = won;
	do
	:: seen ->
#ifdef FAULT_RELAXED_RELEASE
		atomic { store_relaxed(RELEASED(node(seen - 1)), turn + 1); seen-- }
#else
		atomic { store_release(RELEASED(node(seen - 1)), turn + 1); seen-- }
#endif
	:: else -> break
	od;
	if
	:: won == depth ->
#ifndef FAULT_NO_FENCE
		full_fence();
#endif
		bell_ring(0)
	:: else
	fi;
	won = 0
}

active [PES] proctype member()
{
	WAITER;
	byte turn, seen, won;

	do
	:: turn < TURNS ->
		put_data();
		pass_tree();
		pass();
#ifdef SPLIT
		passed[me] = turn
#endif
	:: else -> break
	od
}
