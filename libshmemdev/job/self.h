/* SPDX-License-Identifier: MIT */
/* This process as a PE: who it is, and how it reports and ends. */
#ifndef SHMEMDEV_SELF_H
#define SHMEMDEV_SELF_H

#include "base/text.h"
#include "base/vars.h"
#include "status/jobfile.h"

enum phase {
	PHASE_FRESH,
	PHASE_STARTING,
	PHASE_RUNNING,
	PHASE_FINALIZED,
	PHASE_FORKED, /* the child of a PE, which is no member of the job */
};

/* The module's watchdog, while the PE is a member of a job there. See SHMEMDEV_WATCH_WAIT. */
struct watchdog {
	void (*watch)(const char *call, uint64_t waited, uint64_t limit);
	void (*unwatch)(void);
	/* The process is about to end with its job, which is no death. */
	void (*farewell)(void);
};

/* What the layers below the network need of it, while the job has one. */
struct network {
	/* A thread that waits drives it. Returns false if it should yield the CPU. */
	bool (*poll)(void);
	void (*doze)(bool asleep);
	/* A job file with the records of other hosts' PEs filled in, as far as they answer. */
	const struct jobfile *(*gather)(void);
	void (*announce_end)(enum shmemdev_end_kind kind, int status);
};

struct self {
	enum phase phase;
	int rank; /* -1 until it is known */
	int npes;
	bool oversubscribed; /* PEs outnumber their CPUs; the same on all of them */
	bool checked; /* SHMEMDEV_CHECK is set on some PE */
	bool survives; /* the launcher lets the job outlive a PE */
	bool ticket_locks; /* false if it does, or if the job spans hosts */
	unsigned int spins; /* of a wait, before it first yields */
	uint32_t deaths; /* how many of the job's the PEs have agreed on */
	const struct watchdog *watchdog; /* or NULL */
	const struct network *network; /* or NULL */
	void (*parting)(bool failed); /* or NULL: tells a cluster's launcher that the job ends */
	bool exiting; /* in exit(), after shmem_global_exit */
	struct jobfile job;
	struct jobfile_pe *shared; /* our record in the job file, once the rank is ours */
};

extern HIDDEN struct self self;

/* Prints "shmemdev: PE 2: call: text". */
void self_warn(const char *call, const char *format, ...) PRINTF(2, 3);

/* The same, and ends the job with status 1. If several PEs fail at once, the first speaks. */
#define self_fail(...) self_fail_with(NULL, __VA_ARGS__)

/* @explain, if not NULL, prints more while the other PEs are still as they were. */
NORETURN COLD void self_fail_with(void (*explain)(void), const char *call, const char *format, ...)
	PRINTF(3, 4);

#define self_debug(...) (unlikely(vars.debug.value) ? self_warn(__VA_ARGS__) : (void)0)

/* Ends the job with @status, and this process through exit(). */
NORETURN void self_global_exit(int status);

/* Ends this process because the job is over. Its output is flushed; no exit handler runs. */
NORETURN void self_follow_end(void);

/* For a thread that waits: if a PE has called shmem_global_exit, exits as that one does. */
void self_check_exit(void);

NORETURN COLD void self_fail_phase(const char *call);

ALWAYS_INLINE void self_require_running(const char *call)
{
	if (unlikely(self.phase != PHASE_RUNNING))
		self_fail_phase(call);
}

/* What reports are made from. It may take a second. */
static inline const struct jobfile *self_whole_job(void)
{
	const struct network *network = load_acquire(&self.network);

	return network ? network->gather() : &self.job;
}

/* calloc() that cannot fail. */
void *self_alloc(const char *call, size_t count, size_t size);

#endif
