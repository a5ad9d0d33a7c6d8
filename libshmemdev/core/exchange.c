// SPDX-License-Identifier: MIT
#include "core/exchange.h"

#include <stdlib.h>
#include <string.h>

#include "boot/boot.h"
#include "job/hosts.h"
#include "shmemdev/defs.h"

/* More would queue for the spare CPUs for longer than they take to copy for themselves. */
#define PES_PER_SPARE_CPU 2

struct hello {
	cpu_set_t cpus;
	uint64_t machine, cpu_quota;
	struct statics_offer statics;
	struct place place;
	enum barrier_choice barrier;
	enum distance reach;
	int thread_level;
	bool checked, shm_disabled;
};

_Static_assert(sizeof(struct hello) <= JOBFILE_MAIL_BYTES, "a hello fits a mailbox");

static struct hello make_hello(int thread_level)
{
	struct hello hello = {
		.machine = hosts_are_many() ? machine_id() : 0,
		.cpu_quota = !local_rank_of(self.rank) ? machine_cpu_quota() : UINT64_MAX,
		.statics = statics_offer(),
		.place = { -1, -1 },
		.barrier = (enum barrier_choice)vars.barrier.value,
		.reach = vars.p2p_level.set ? (enum distance)vars.p2p_level.value : DISTANCE_SYS,
		.thread_level = thread_level,
		.checked = vars.check.value,
		.shm_disabled = vars.shm_disable.value,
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
	uint64_t npes = (uint64_t)hosts.neighbours, spare;

	survey->oversubscribed = min_u64((uint64_t)CPU_COUNT(bound), quota) < npes;
	CPU_XOR(&survey->spare, allowed, bound);
	CPU_AND(&survey->spare, &survey->spare, allowed);
	spare = min_u64((uint64_t)CPU_COUNT(&survey->spare), quota - min_u64(quota, npes));
	if (spare * PES_PER_SPARE_CPU < npes)
		CPU_ZERO(&survey->spare);
}

static void part_hosts(const char *call)
{
	uint64_t *ids = self_alloc(call, (size_t)self.npes, sizeof(*ids));

	if (self.survives)
		self_fail(call, "--survive needs shared memory; unset SHMEMDEV_SHM_DISABLE");
	for (int pe = 0; pe < self.npes; pe++)
		ids[pe] = (uint64_t)pe;
	hosts_assign(call, ids);
	free(ids);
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
	hosts.neighbours = 0;
	for (int pe = 0; pe < self.npes; pe++) {
		if (all[pe].machine == ours.machine) {
			CPU_OR(&ours.cpus, &ours.cpus, &all[pe].cpus);
			hosts.neighbours++;
		}
		ours.shm_disabled |= all[pe].shm_disabled;
		survey->threaded |= all[pe].thread_level == SHMEM_THREAD_MULTIPLE;
		survey->checked |= all[pe].checked;
		survey->reach = (enum distance)min_u64(survey->reach, all[pe].reach);
		survey->offers[pe] = all[pe].statics;
		survey->places[pe] = all[pe].place;
	}
	count_cpus(survey, &ours.cpus, all[host_around(self.rank).first].cpu_quota);
	if (ours.shm_disabled)
		part_hosts(call);
	free(all);
}
