/* SPDX-License-Identifier: MIT */
/*
 * The ring's doorbell, as "DOC: Rings" in uapi/shmemdev_ring.h describes it: chain_submit(),
 * rings_close() and work() in engine/submit.c, against either engine. Two threads submit up to 4
 * DESCRIPTORS between them. All must complete with no further kick, and the worker then stop.
 *
 * With KERNEL the engine is the module's, and without it the library's thread.
 */
#define SQ_TAIL 0
#define ENGINE_FLAGS 1
#define STOPPING 2
#define QUEUE_LOCK 3
#define CELLS 4
#define SUBMITTERS 2
#define THREADS (SUBMITTERS + 1)
#include "futex.pml"

#define NEED_KICK 1

byte cq_tail;
bool must_return;

#ifdef KERNEL
#include "engine_kernel.pml"
#else
#include "engine_thread.pml"
#endif

inline chain_submit()
{
	mutex_lock(QUEUE_LOCK);
#ifdef FAULT_PLAIN_TAIL
	store_release(SQ_TAIL, load(SQ_TAIL) + 1);
#else
	update(cell[SQ_TAIL]++);
#endif
	mutex_unlock(QUEUE_LOCK);
	if
	:: load(ENGINE_FLAGS) & NEED_KICK -> engine_kick(false)
	:: else
	fi
}

inline rings_close()
{
	store_release(STOPPING, true);
	engine_kick(true)
}

active [SUBMITTERS] proctype submitter()
{
	byte turn;

	do
	:: turn * SUBMITTERS + me < DESCRIPTORS -> chain_submit(); turn++
	:: else -> break
	od;
	if
	:: me == 0 -> cq_tail == DESCRIPTORS; rings_close()
	:: else
	fi
}

active proctype work()
{
	WORKER;

	do
	:: load(STOPPING) -> break
	:: else -> engine_run()
	od
}

#ifdef KERNEL
active proctype channel()
{
end:	do
	:: report(0)
	:: report(1)
	:: report(2)
	:: report(3)
	od
}
#endif
