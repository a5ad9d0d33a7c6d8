// SPDX-License-Identifier: MIT
/* What the PEs learn of each other at the start, and what they must settle alike. */
#include <stdlib.h>
#include <string.h>

#include "boot/boot.h"
#include "core/core.h"

/* More would queue for the spare CPUs for longer than they take to copy for themselves. */
#define PES_PER_SPARE_CPU 2

struct hello {
	cpu_set_t cpus;
	uint64_t machine, cpu_quota;
	struct statics_offer statics;
	enum barrier_choice barrier;
	shmemx_level_t reach;
	uint64_t launch; /* the id of the launcher's job file, or 0 */
	int launched_pe, threads;
	bool threaded, checked, shm_disabled, survives;
};

static struct hello make_hello(const struct job *job, bool threaded)
{
	const struct job *launched = job->comm ? job->comm->launched : NULL;
	const struct vars *vars = &job->vars;
	struct hello hello = {
		.machine = job->hosts.count > 1 ? machine_id() : 0,
		.cpu_quota = job_leads_host(job) ? machine_cpu_quota() : UINT64_MAX,
		.statics = statics_offer(),
		.barrier = (enum barrier_choice)vars->barrier.value,
		.reach = vars->p2p_level.set ? (shmemx_level_t)vars->p2p_level.value : REACH_ALL,
		.threads = 1,
		.threaded = threaded,
		.checked = vars->check.value,
		.shm_disabled = vars->shm_disable.value,
		.survives = vars->survive.value && !job->comm && job->npes > 1,
	};

	if (launched && launched->file.head) {
		hello.launch = launched->file.head->status.id;
		hello.launched_pe = launched->rank;
	}
	if (job->comm && job->comm->config.parallel && job->comm->config.threads > 0)
		hello.threads = job->comm->config.threads;
	if (vars->p2p_disable.value)
		hello.reach = SHMEMX_LEVEL_SELF;
	/* It fails on a machine with more CPUs than the set holds. */
	if (sched_getaffinity(0, sizeof(hello.cpus), &hello.cpus))
		memset(&hello.cpus, 0xff, sizeof(hello.cpus));
	return hello;
}

/* Returns how many there are for each PE. */
static uint64_t count_cpus(struct job *job, const cpu_set_t *bound, uint64_t quota)
{
	const cpu_set_t *allowed = &job->file.head->cpus;
	uint64_t npes = (uint64_t)job->hosts.neighbours, spare;
	uint64_t each = min_u64((uint64_t)CPU_COUNT(bound), quota) / max_u64(npes, 1);

	job->oversubscribed = !each;
	CPU_XOR(&job->spare, allowed, bound);
	CPU_AND(&job->spare, &job->spare, allowed);
	spare = min_u64((uint64_t)CPU_COUNT(&job->spare), quota - min_u64(quota, npes));
	if (spare * PES_PER_SPARE_CPU < npes)
		CPU_ZERO(&job->spare);
	return each;
}

/* Across hosts the network sets the pace, and the PEs would not agree on the CPUs. */
static void size_crews(struct job *job, const struct hello *all, uint64_t cpus)
{
	uint64_t most = 1;

	for (int pe = 0; pe < job->npes; pe++)
		most = max_u64(most, (uint64_t)all[pe].threads);
	cpus = job->hosts.count > 1 ? 1 : max_u64(cpus, 1);
	job->threads = (int)min_u64((uint64_t)all[job->rank].threads, cpus);
	job->most_threads = (int)min_u64(most, cpus);
}

static void find_launched(struct job *job, const char *call, const struct hello *all)
{
	uint64_t launch = all[job->rank].launch;
	int *pes = job_alloc(job, call, (size_t)job->npes, sizeof(*pes));

	for (int pe = 0; pes && pe < job->npes; pe++)
		pes[pe] = launch && all[pe].launch == launch ? all[pe].launched_pe : -1;
	job->comm->launched_pes = pes;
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

static void choose_survival(struct job *job, const char *call, bool wanted)
{
	job->by_quorum = wanted && job->monitor.finds_deaths;
	job->survives |= job->by_quorum;
	if (wanted && !job->survives)
		job_fail(job, call, "SHMEMDEV_SURVIVE is set, but oshrun needs --survive instead");
}

int job_exchange(struct job *job, const char *call, bool threaded, struct statics_offer **offers,
		 enum barrier_choice *barrier)
{
	struct hello ours = make_hello(job, threaded);
	const struct hello *all;
	struct locality *locality = &job->shared->locality;
	uint64_t cpus;

	/* The allgather publishes it. */
	if (!memcmp(locality, &(struct locality){ 0 }, sizeof(*locality)))
		*locality = machine_locality(&ours.cpus);
	if (!job->comm)
		statics_listen(job, call, &ours.statics);
	*offers = job_alloc(job, call, (size_t)job->npes, sizeof(**offers));
	all = table_gather(job, call, &ours, sizeof(ours));
	if (!all)
		return JOB_FAILED;
	job->hosts.neighbours = 0;
	for (int pe = 0; pe < job->npes; pe++) {
		if (all[pe].machine == ours.machine) {
			CPU_OR(&ours.cpus, &ours.cpus, &all[pe].cpus);
			job->hosts.neighbours++;
		}
		ours.shm_disabled |= all[pe].shm_disabled;
		ours.survives |= all[pe].survives;
		ours.threaded |= all[pe].threaded;
		ours.checked |= all[pe].checked;
		ours.reach = (shmemx_level_t)min_u64(ours.reach, all[pe].reach);
		if (statics_offer_matters(job, pe, &all[pe].statics))
			(*offers)[pe] = all[pe].statics;
	}
	job->threaded = ours.threaded;
	job->checked = ours.checked;
	job->reach = ours.reach;
	*barrier = all[0].barrier;
	cpus = count_cpus(job, &ours.cpus, all[host_around(job, job->rank).first].cpu_quota);
	if (ours.shm_disabled)
		part_hosts(job, call);
	choose_survival(job, call, ours.survives);
	size_crews(job, all, cpus);
	if (job->comm)
		find_launched(job, call, all);
	table_release(job, all);
	return job_error(job);
}
