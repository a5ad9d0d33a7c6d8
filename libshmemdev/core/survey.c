// SPDX-License-Identifier: MIT
#include "core/survey.h"

#include <stdlib.h>
#include <string.h>

#include "boot/boot.h"
#include "pe/self.h"
#include "shmemdev/defs.h"

/* More would queue for the spare CPUs for longer than they take to copy for themselves. */
#define PES_PER_SPARE_CPU 2

struct hello {
	cpu_set_t cpus;
	uint64_t cpu_quota;
	struct statics_offer statics;
	struct place place;
	enum barrier_choice barrier;
	enum distance reach;
	int thread_level;
	bool checked;
};

_Static_assert(sizeof(struct hello) <= JOBFILE_MAIL_BYTES, "a hello fits a mailbox");

static struct hello make_hello(int thread_level)
{
	struct hello hello = {
		.cpu_quota = self.rank == 0 ? machine_cpu_quota() : UINT64_MAX,
		.statics = statics_offer(),
		.place = { -1, -1 },
		.barrier = (enum barrier_choice)vars.barrier.value,
		.reach = vars.p2p_level.set ? (enum distance)vars.p2p_level.value : DISTANCE_SYS,
		.thread_level = thread_level,
		.checked = vars.check.value,
	};

	if (vars.p2p_disable.value)
		hello.reach = DISTANCE_LOC;
	/* It fails on a machine with more CPUs than the set holds. */
	if (sched_getaffinity(0, sizeof(hello.cpus), &hello.cpus))
		memset(&hello.cpus, 0xff, sizeof(hello.cpus));
	else if (hello.reach == DISTANCE_CACHE || hello.reach == DISTANCE_NUMA)
		hello.place = machine_place(&hello.cpus);
	return hello;
}

static void count_cpus(struct survey *survey, const cpu_set_t *bound, uint64_t quota)
{
	const cpu_set_t *allowed = &self.job.head->cpus;
	uint64_t npes = (uint64_t)self.npes, spare;

	survey->crowded = min_u64((uint64_t)CPU_COUNT(bound), quota) < npes;
	CPU_XOR(&survey->spare, allowed, bound);
	CPU_AND(&survey->spare, &survey->spare, allowed);
	spare = min_u64((uint64_t)CPU_COUNT(&survey->spare), quota - min_u64(quota, npes));
	if (spare * PES_PER_SPARE_CPU < npes)
		CPU_ZERO(&survey->spare);
}

void survey_take(const char *call, int thread_level, struct survey *survey)
{
	struct hello *all = self_alloc(call, (size_t)self.npes, sizeof(*all));
	struct hello ours = make_hello(thread_level);

	boot->allgather(call, &ours, all, sizeof(ours));
	*survey = (struct survey){
		.barrier = all[0].barrier,
		.reach = DISTANCE_SYS,
		.offers = self_alloc(call, (size_t)self.npes, sizeof(*survey->offers)),
		.places = self_alloc(call, (size_t)self.npes, sizeof(*survey->places)),
	};
	for (int pe = 0; pe < self.npes; pe++) {
		CPU_OR(&ours.cpus, &ours.cpus, &all[pe].cpus);
		survey->threaded |= all[pe].thread_level == SHMEM_THREAD_MULTIPLE;
		survey->checked |= all[pe].checked;
		survey->reach = (enum distance)min_u64(survey->reach, all[pe].reach);
		survey->offers[pe] = all[pe].statics;
		survey->places[pe] = all[pe].place;
	}
	count_cpus(survey, &ours.cpus, all[0].cpu_quota);
	free(all);
}
