/* SPDX-License-Identifier: MIT */
/*
 * death_of() in job/job.h. With DEATH, PE 0 may be killed between any two steps; the includers' PEs
 * are all alike. Each has an "unless" clause on is_killed.
 *
 * A death rings no bell, so here the sleepers do need their timeout. They get it once, when all
 * else is at rest, and a wake-up that is lost after that still shows.
 */
bool killed, halted, declared;

#define is_killed (killed && me == 0)
/* A PE that looks at all PEs learns nothing from its own entry, so the models leave that out. */
#define other_from(pe) ((pe) == me -> (pe) + 1 : (pe))
#define death_of(pe) (declared && pe == 0)

/* The caller clears its variables in the same step, so that all ways to die end alike. */
#define die() halted = true; asleep[me] = 0; ringers_copy[me] = 0; wait_end()

/* The body of a process: the kill, and declare_death() in the launcher */
inline kill_one()
{
	if
#ifdef DEATH
	:: killed = true;
end_finished:	d_step { halted -> declared = true }
		timeout -> futex_wake(0)
#endif
	:: skip
	fi
}
