/* SPDX-License-Identifier: MIT */
/* For doorbell.pml: engine/engine_thread.c */
#define WORKER byte seen

byte kicks = 255; /* the first kick wraps it */

#define has_work() (load(SQ_TAIL) != cq_tail)

inline sleep_until_kicked()
{
#ifndef FAULT_KICKS_READ_LAST
	seen = kicks;
#endif
	store_relaxed(ENGINE_FLAGS, NEED_KICK);
#ifndef FAULT_NO_FENCE
	full_fence();
#endif
	if
	:: has_work()
	:: else ->
		if
#ifndef FAULT_RETURN_UNSEEN
		:: must_return
#endif
		:: else ->
#ifdef FAULT_KICKS_READ_LAST
			seen = kicks;
#endif
			futex_wait(0, (kicks == seen), seen = 0)
		fi
	fi;
	atomic { store_relaxed(ENGINE_FLAGS, 0); seen = 0 }
}

/* thread_run(). It may return after any completion. */
inline engine_run()
{
	do
	:: must_return -> update(must_return = false); break
	:: else ->
		if
		:: has_work() ->
			update(cq_tail++);
			if
			:: break
			:: skip
			fi
		:: !has_work()
		:: !has_work() -> sleep_until_kicked()
		fi
	od
}

/* thread_kick() */
inline engine_kick(to_return)
{
	if
	:: to_return -> update(must_return = true)
	:: else
	fi;
	store_relaxed(ENGINE_FLAGS, 0);
	update(kicks = (kicks + 1) & 255);
	futex_wake(0)
}
