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
	uint64_t machine, mounts;
	struct cpu_quota cpu_quota; /* zeros but in the first PE of a host */
	struct statics_offer statics;
	enum barrier_choice barrier;
	shmemx_level_t reach;
	uint64_t launch; /* the id of the launcher's job file, or 0 */
	int launched_pe, threads;
	bool threaded, checked, shm_disabled, survives;
	struct tuning_news tuning;
};

static struct hello make_hello(const struct job *job, bool threaded)
{
	const struct job *launched = job->comm ? job->comm->launched : NULL;
	const struct vars *vars = &job->vars;
	struct hello hello = {
		.machine = job->hosts.count > 1 ? machine_id() : 0,
		.mounts = machine_namespace("mnt"),
		.cpu_quota = job_leads_host(job) ? machine_cpu_quota() : (struct cpu_quota){ 0 },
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

/* Whether @pe is in another container than the first PE of its host */
static bool is_contained(const struct job *job, const struct hello *all, int pe)
{
	return all[pe].mounts != all[host_around(job, pe).first].mounts;
}

static int by_cgroup(const void *left, const void *right)
{
	const struct cpu_quota *a = left, *b = right;

	return (a->cgroup > b->cgroup) - (a->cgroup < b->cgroup);
}

/*
 * The CPUs' worth of time that this machine's PEs have in all their cgroups, rounded up. Only a job
 * of several containers on a host pays for more reads of cgroup files, and for another allgather.
 */
static uint64_t sum_quotas(struct job *job, const char *call, const struct hello *all)
{
	struct cpu_quota ours = all[job->rank].cpu_quota, *quotas;
	bool contained = false;
	uint64_t sum = 0;
	size_t count = 0;

	for (int pe = 0; pe < job->npes; pe++)
		contained |= is_contained(job, all, pe);
	if (is_contained(job, all, job->rank))
		ours = machine_cpu_quota();
	quotas = contained ? job_allgather(job, call, &ours, sizeof(ours)) :
			     job_alloc(job, call, (size_t)job->hosts.count, sizeof(ours));
	if (!quotas)
		return UINT64_MAX;
	for (int pe = 0; pe < job->npes; pe++) {
		struct cpu_quota its = contained ? quotas[pe] : all[pe].cpu_quota;

		if (its.thousandths && all[pe].machine == all[job->rank].machine)
			quotas[count++] = its;
	}
	qsort(quotas, count, sizeof(*quotas), by_cgroup);
	for (size_t i = 0; i < count; i++)
		if (!i || quotas[i].cgroup != quotas[i - 1].cgroup)
			sum += min_u64(quotas[i].thousandths, UINT32_MAX);
	free(quotas);
	return (sum + 999) / 1000;
}

/* Returns how many there are for each PE. */
static uint64_t count_cpus(struct job *job, const cpu_set_t *bound, uint64_t quota)
{
	const cpu_set_t *allowed = &job->file.head->cpus;
	uint64_t npes = (uint64_t)job->hosts.neighbours, spare;
	uint64_t cpus = min_u64((uint64_t)CPU_COUNT(bound), quota), each = cpus / max_u64(npes, 1);

	job->cpus = (unsigned int)cpus;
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

	ours.tuning = tuning_read(job);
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
	tuning_agree(job, call, all[0].tuning);
	cpus = count_cpus(job, &ours.cpus, sum_quotas(job, call, all));
	if (ours.shm_disabled)
		part_hosts(job, call);
	choose_survival(job, call, ours.survives);
	size_crews(job, all, cpus);
	if (job->comm)
		find_launched(job, call, all);
	table_release(job, all);
	return job_error(job);
}
