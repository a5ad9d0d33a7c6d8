/* SPDX-License-Identifier: MIT */
/*
 * For doorbell.pml: kmod/worker.c. Each descriptor is copied by the worker, or given to a DMA
 * channel that reports it later. The kernel's wait queue is taken on trust.
 */
#define WORKER bool progress, needs_kick

bool woken;
byte sq_head;
byte held; /* a bit for each descriptor that a channel has */

inline shmemdev_worker_end_idle()
{
	if
	:: needs_kick -> atomic { store_relaxed(ENGINE_FLAGS, 0); needs_kick = false }
	:: else
	fi
}

inline shmemdev_worker_idle()
{
	if
	:: !needs_kick /* it spins */
	:: !needs_kick ->
		update(woken = false);
		store_relaxed(ENGINE_FLAGS, NEED_KICK);
#ifndef FAULT_NO_FENCE
		full_fence();
#endif
		needs_kick = true
	:: needs_kick ->
#ifdef FAULT_WOKEN_CLEARED_LAST
		update(woken = false);
#endif
		woken;
		shmemdev_worker_end_idle()
	fi
}

#define has_work (load(SQ_TAIL) != sq_head)

inline shmemdev_worker_step()
{
	if
	:: d_step { has_work -> sq_head++; progress = true }
	:: d_step { has_work -> held = held | 1 << sq_head; sq_head++; progress = true }
	:: else
	fi
}

#define is_due (cq_tail != sq_head && !(held & 1 << cq_tail))

inline shmemdev_queue_complete()
{
	do
	:: d_step { is_due && drained -> cq_tail++; progress = true }
	:: !is_due -> break
	od;
	loop_end
}

/* shmemdev_worker_run(). A completion or a signal may make it return after any turn. */
inline engine_run()
{
	do
	:: shmemdev_worker_step();
		shmemdev_queue_complete();
		if
		:: d_step { must_return && drained -> must_return = false; progress = false }
			break
		:: d_step { !must_return -> progress = false }
			break
		:: d_step { !must_return && progress -> progress = false }
			shmemdev_worker_end_idle()
		:: !must_return && !progress -> shmemdev_worker_idle()
		fi
	od;
	shmemdev_worker_end_idle()
}

/* shmemdev_ioctl_engine_kick(), and shmemdev_worker_wake() */
inline engine_kick(to_return)
{
	if
	:: to_return -> update(must_return = true)
	:: else
	fi;
#ifdef FAULT_FLAG_CLEARED_LAST
	update(woken = true);
	store_relaxed(ENGINE_FLAGS, 0)
#else
	store_relaxed(ENGINE_FLAGS, 0);
	update(woken = true)
#endif
}

/* shmemdev_queue_report() in kmod/ring.c */
#ifdef FAULT_SILENT_REPORT
#define report(index) d_step { held & 1 << index -> held = held & ~(1 << index) }
#else
#define report(index) d_step { held & 1 << index -> held = held & ~(1 << index) }; woken = true
#endif
