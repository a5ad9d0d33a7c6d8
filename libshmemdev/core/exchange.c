// SPDX-License-Identifier: MIT
/* What the PEs learn of each other at the start, and what they must settle alike. */
#include <stdlib.h>
#include <string.h>

#include "core/core.h"

/* More would queue for the spare CPUs for longer than they take to copy for themselves. */
#define PES_PER_SPARE_CPU 2

struct hello {
	cpu_set_t cpus;
	uint64_t machine, cpu_quota;
	struct statics_offer statics;
	enum barrier_choice barrier;
	shmemx_level_t reach;
	bool threaded, checked, shm_disabled;
};

static struct hello make_hello(const struct job *job, bool threaded)
{
	const struct vars *vars = &job->vars;
	struct hello hello = {
		.machine = job->hosts.count > 1 ? machine_id() : 0,
		.cpu_quota = job_leads_host(job) ? machine_cpu_quota() : UINT64_MAX,
		.statics = statics_offer(),
		.barrier = (enum barrier_choice)vars->barrier.value,
		.reach = vars->p2p_level.set ? (shmemx_level_t)vars->p2p_level.value : REACH_ALL,
		.threaded = threaded,
		.checked = vars->check.value,
		.shm_disabled = vars->shm_disable.value,
	};

	if (vars->p2p_disable.value)
		hello.reach = SHMEMX_LEVEL_SELF;
	/* It fails on a machine with more CPUs than the set holds. */
	if (sched_getaffinity(0, sizeof(hello.cpus), &hello.cpus))
		memset(&hello.cpus, 0xff, sizeof(hello.cpus));
	return hello;
}

static void count_cpus(struct job *job, const cpu_set_t *bound, uint64_t quota)
{
	const cpu_set_t *allowed = &job->file.head->cpus;
	uint64_t npes = (uint64_t)job->hosts.neighbours, spare;

	job->oversubscribed = min_u64((uint64_t)CPU_COUNT(bound), quota) < npes;
	CPU_XOR(&job->spare, allowed, bound);
	CPU_AND(&job->spare, &job->spare, allowed);
	spare = min_u64((uint64_t)CPU_COUNT(&job->spare), quota - min_u64(quota, npes));
	if (spare * PES_PER_SPARE_CPU < npes)
		CPU_ZERO(&job->spare);
}

static int part_hosts(struct job *job, const char *call)
{
	uint64_t *ids;

	if (job->survives)
		return job_fail(job, call,
				"--survive needs shared memory; unset SHMEMDEV_SHM_DISABLE");
	ids = job_alloc(job, call, (size_t)job->npes, sizeof(*ids));
	for (int pe = 0; ids && pe < job->npes; pe++)
		ids[pe] = (uint64_t)pe;
	if (ids)
		hosts_assign(job, call, ids);
	free(ids);
	return job_error(job);
}

int job_exchange(struct job *job, const char *call, bool threaded, struct statics_offer **offers,
		 enum barrier_choice *barrier)
{
	struct hello ours = make_hello(job, threaded), *all;
	struct locality *locality = &job->shared->locality;

	/* The allgather publishes it. */
	if (!memcmp(locality, &(struct locality){ 0 }, sizeof(*locality)))
		*locality = machine_locality(&ours.cpus);
	*offers = job_alloc(job, call, (size_t)job->npes, sizeof(**offers));
	all = job_allgather(job, call, &ours, sizeof(ours));
	if (!all)
		return JOB_FAILED;
	job->hosts.neighbours = 0;
	for (int pe = 0; pe < job->npes; pe++) {
		if (all[pe].machine == ours.machine) {
			CPU_OR(&ours.cpus, &ours.cpus, &all[pe].cpus);
			job->hosts.neighbours++;
		}
		ours.shm_disabled |= all[pe].shm_disabled;
		ours.threaded |= all[pe].threaded;
		ours.checked |= all[pe].checked;
		ours.reach = (shmemx_level_t)min_u64(ours.reach, all[pe].reach);
		(*offers)[pe] = all[pe].statics;
	}
	job->threaded = ours.threaded;
	job->checked = ours.checked;
	job->reach = ours.reach;
	*barrier = all[0].barrier;
	count_cpus(job, &ours.cpus, all[host_around(job, job->rank).first].cpu_quota);
	free(all);
	return ours.shm_disabled ? part_hosts(job, call) : 0;
}
