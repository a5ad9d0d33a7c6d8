// SPDX-License-Identifier: MIT
/* A job's thresholds: PE 0 reads them, all PEs take them, and the layers are given theirs. */
#include <stdio.h>
#include <stdlib.h>

#include "boot/boot.h"
#include "core/core.h"
#include "core/team.h"
#include "stream/stream.h"

/* A program can make many communicators, and its members have all been told with the first. */
static bool has_heard;

struct offer {
	struct tuning tuning; /* PE 0's counts */
	uint64_t kind; /* a hash of machine_kind(), from the first PE of each host */
};

static void complain(struct job *job, const char *complaint, bool taken)
{
	char line[TUNING_PATH_BYTES + 600];

	snprintf(line, sizeof(line), taken ? "%s: %s" : "%s is not used: %s", job->tuning_source,
		 complaint);
	if (!exchange(&has_heard, true))
		say("the tuning file %s%s", line,
		    taken ? "" : "; going on with the defaults (see shmemperf --tune)");
	if (!taken)
		append(job->tuning_source, sizeof(job->tuning_source), " is not used");
}

struct tuning_news tuning_read(struct job *job)
{
	struct tuning_file file = { default_tuning };
	enum tuning_outcome outcome =
		job->rank ? TUNING_ABSENT : tuning_load(&file, &job->vars, job->tuning_source);

	job->tuning = file.tuning;
	if (outcome == TUNING_ABSENT)
		snprintf(job->tuning_source, sizeof(job->tuning_source), "no file");
	if (*file.complaint)
		complain(job, file.complaint, outcome == TUNING_TAKEN);
	if (outcome == TUNING_TAKEN && *file.unknown)
		append(job->tuning_source, sizeof(job->tuning_source),
		       " (unknown here, and ignored:%s)", file.unknown);
	return (struct tuning_news){ outcome == TUNING_TAKEN, file.for_any, *file.complaint };
}

static uint64_t hash_of_kind(void)
{
	struct machine_kind kind = machine_kind();
	uint64_t hash = 1;

	for (const char *at = kind.text; *at; at++)
		hash = hash_mix(hash, (uint8_t)*at);
	return hash;
}

int tuning_agree(struct job *job, const char *call, struct tuning_news news)
{
	bool compares = job->hosts.count > 1 && !news.for_any;
	struct offer ours = { job->tuning };
	const struct offer *all;
	char complaint[128];
	int stranger = 0;

	if (news.complained)
		store_relaxed(&has_heard, true);
	if (!news.taken)
		return 0;
	ours.kind = compares && job_leads_host(job) ? hash_of_kind() : 0;
	all = table_gather(job, call, &ours, sizeof(ours));
	if (!all)
		return JOB_FAILED;
	for (int host = 1; !stranger && host < job->hosts.count; host++)
		if (all[job->hosts.host[host].first].kind != all[0].kind)
			stranger = job->hosts.host[host].first;
	job->tuning = stranger ? default_tuning : all[0].tuning;
	table_release(job, all);
	if (!stranger)
		return 0;
	snprintf(complaint, sizeof(complaint), "PE %d is on another kind of machine", stranger);
	if (!job->rank)
		complain(job, complaint, false);
	store_relaxed(&has_heard, true);
	return 0;
}

/* With a network, a wait has better things to do than spin. */
static bool may_spin(const struct job *job)
{
	return job->hosts.count == 1 && !job->oversubscribed && !job->profiler;
}

static bool has_helper(const struct job *job)
{
	return CPU_COUNT(&job->spare) || job->window->dma_channels;
}

void tuning_apply_to_waits(struct job *job)
{
	/* The library's idle threads begin waits at any time. */
	store_relaxed(&job->spins, may_spin(job) ? (unsigned int)job->tuning.spins : 0);
}

void tuning_apply_to_copies(struct job *job)
{
	bulk_set_threshold(job->tuning.streaming_size);
	job->offload_bytes = has_helper(job) ? job->tuning.offload_size : SIZE_MAX;
	if (job->vars.offload_size.set)
		job->offload_bytes = job->vars.offload_size.value;
	if (job_leads_host(job))
		job->file.head->status.offload_bytes = job->offload_bytes;
}

const char *tuning_idleness(const struct job *job, int index)
{
	switch (index) {
	case TUNABLE_spins:
		return may_spin(job) ? NULL : "this job's waits do not spin";
	case TUNABLE_flat_barrier_pes:
		if (job->teams->barrier != BARRIER_AUTO)
			return "SHMEMDEV_BARRIER is set";
		return job->oversubscribed ? "PEs that share CPUs always meet at one counter" :
					     NULL;
	case TUNABLE_tree_broadcast_size:
	case TUNABLE_tree_reduce_size:
		/* On several hosts, the team of one host may have a tree though the world has none. */
		return job->world->tree_bytes || job->hosts.count > 1 ?
			       NULL :
			       "this job's collectives follow no tree";
	case TUNABLE_offload_size:
		if (job->vars.offload_size.set)
			return "SHMEMDEV_OFFLOAD_SIZE is set";
		return has_helper(job) ? NULL : "there is no DMA channel, and too few spare CPUs";
	default:
		return NULL;
	}
}

int tuning_change(struct job *job, const char *call, int index, uint64_t value)
{
	uint64_t ours = hash_mix(hash_mix(1, (uint64_t)index), value), *all;
	struct coll coll;

	if (streams_drain(job, call) || backlogs_drain(job, call, false))
		return JOB_FAILED;
	/* After this, no PE is in a collective that it has planned with the old value. */
	coll_begin(&coll, call, job->living, COLL_EXCHANGE, 0, 0);
	all = team_allgather(&coll, ours);
	if (!all)
		return job_error(job) ?: -1;
	for (int rank = 0; rank < job->living->size && !job_error(job); rank++)
		if (all[rank] != ours)
			job_fail(job, call, "PE %d passes another name or value",
				 group_peer(job->living, rank)->pe);
	free(all);
	if (job_error(job) || index < 0 || !tunable_admits(index, value))
		return job_error(job) ?: -1;
	job->tuning.values[index] = value;
	tuning_apply_to_waits(job);
	tuning_apply_to_copies(job);
	return 0;
}
