/* SPDX-License-Identifier: MIT */
/* What the PEs learn of each other at the start, and what they must settle alike. */
#ifndef SHMEMDEV_SURVEY_H
#define SHMEMDEV_SURVEY_H

#include <sched.h>

#include "base/machine.h"
#include "base/vars.h"
#include "mem/statics.h"

struct survey {
	bool oversubscribed; /* PEs outnumber their CPUs */
	bool threaded; /* some PE asked for SHMEM_THREAD_MULTIPLE */
	bool checked; /* some PE has SHMEMDEV_CHECK */
	enum barrier_choice barrier;
	enum distance reach;
	cpu_set_t spare; /* the launcher's CPUs to which no PE is bound, if enough for workers */
	/* One for each PE, and the caller's to free */
	struct statics_offer *offers;
	struct place *places;
};

void survey_take(const char *call, int thread_level, struct survey *survey);

#endif
