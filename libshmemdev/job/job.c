// SPDX-License-Identifier: MIT
/* Who is in a job and where, and the helpers that can fail it. */
#include "job/job.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

uint64_t segments_find(const struct segment *segments, int count, const void *address, size_t bytes)
{
	for (int number = SEGMENT_STATICS; number < count; number++) {
		size_t offset = (uintptr_t)address - (uintptr_t)segments[number].start;

		if (range_admits(offset, bytes, segments[number].size))
			return OFFSET_OF_SEGMENT(number) + offset;
	}
	return OFFSET_NONE;
}

static void *allocated(struct job *job, const char *call, void *memory, size_t bytes)
{
	if (!memory)
		job_fail(job, call, "out of private memory (%s wanted)", size_words(bytes).text);
	return memory;
}

void *job_alloc(struct job *job, const char *call, size_t count, size_t size)
{
	return allocated(job, call, calloc(count, size), size_mul(count, size));
}

void *job_alloc_aligned(struct job *job, const char *call, size_t size)
{
	void *memory = allocated(job, call, aligned_alloc(128, round_up(size, 128)), size);

	return memory ? memset(memory, 0, size) : NULL;
}

void *job_allgather(struct job *job, const char *call, const void *mine, size_t bytes)
{
	void *all = job_alloc(job, call, (size_t)job->npes, bytes);

	if (!job_error(job) && !job->boot->allgather(job, call, mine, all, bytes))
		return all;
	free(all);
	return NULL;
}

int job_boot_barrier(struct job *job, const char *call)
{
	return job_error(job) ?: job->boot->allgather(job, call, NULL, NULL, 0);
}

int job_require_descriptors(struct job *job, const char *call, const char *why, int needed,
			    int wanted)
{
	uint64_t least = machine_descriptor_limit(needed);
	uint64_t most = least + (uint64_t)(wanted - needed);

	if (machine_raise_descriptor_limit(most) >= least)
		return 0;
	return job_fail(
		job, call,
		"%s this PE needs %zu open files, and ulimit -n allows %zu; raise that limit", why,
		(size_t)most, (size_t)machine_rlimit(RLIMIT_NOFILE));
}

void job_set_timeout(struct job *job, double seconds)
{
	store_relaxed(&job->timeout, seconds > 0 ? max_u64(clock_span(seconds), 1) : 0);
}

int job_load_settings(struct job *job, const char *call)
{
	struct var *size = &job->vars.heap_size;
	char error[256];
	bool valid = vars_load(&job->vars, error, sizeof(error));

	job->timeout = job->vars.timeout.value;
	if (job->comm && (job->comm->config.timeout > 0 || job->comm->inherits_timeout))
		job_set_timeout(job, job->comm->config.timeout);
	if (job->comm && job->comm->config.space_bytes) {
		*size = (struct var){ true, job->comm->config.space_bytes, "space_bytes" };
		snprintf(size->text, sizeof(size->text), "%zu", job->comm->config.space_bytes);
	}
	return valid ? 0 : job_fail(job, call, "%s", error);
}

struct timeout_words timeout_words(const struct job *job)
{
	struct timeout_words words = { "" };

	if (job_timeout(job) == job->vars.timeout.value)
		append(words.text, sizeof(words.text), "SHMEMDEV_TIMEOUT=%s",
		       job->vars.timeout.text);
	else
		append(words.text, sizeof(words.text), "the timeout is %s",
		       time_words(job_timeout(job)).text);
	return words;
}

void hosts_forget(struct job *job)
{
	free(job->hosts.host);
	free(job->hosts.of);
	job->hosts.host = NULL;
	job->hosts.of = NULL;
	job->hosts.count = 0;
}

/* A hash table with twice as many slots as there are PEs. Each has 1 + a host, or 0. */
static int *slot_of_host(const struct job *job, int *slots, const uint64_t *ids, int pe)
{
	size_t count = 2 * (size_t)job->npes, at = (hash_mix(1, ids[pe]) >> 32) % count;

	while (slots[at] && ids[job->hosts.host[slots[at] - 1].first] != ids[pe])
		at = (at + 1) % count;
	return &slots[at];
}

int hosts_assign(struct job *job, const char *call, const uint64_t *ids)
{
	int *slots = job_alloc(job, call, ids ? 2 * (size_t)job->npes : 1, sizeof(*slots));
	struct hosts *hosts = &job->hosts;
	int err;

	hosts_forget(job);
	hosts->host = job_alloc(job, call, ids ? (size_t)job->npes : 1, sizeof(*hosts->host));
	hosts->of = job_alloc(job, call, (size_t)job->npes, sizeof(*hosts->of));
	err = slots && hosts->host && hosts->of ? 0 : JOB_FAILED;
	for (int pe = 0; !err && pe < job->npes; pe++) {
		int *slot = ids ? slot_of_host(job, slots, ids, pe) : slots;
		struct host *host;

		if (!*slot) {
			hosts->host[hosts->count].first = pe;
			*slot = ++hosts->count;
		}
		host = &hosts->host[*slot - 1];
		hosts->of[pe] = (struct host_member){ *slot - 1, host->size++ };
		if (host->size > JOBFILE_MAX_PES)
			err = job_fail(job, call,
				       "the host of PE %d has more than %d PEs; use more hosts",
				       host->first, JOBFILE_MAX_PES);
	}
	free(slots);
	return err;
}

int death_victim(const struct job *job, uint32_t number)
{
	for (int pe = 0; number && pe < job->npes; pe++)
		if (death_of(job, pe) == number)
			return pe;
	return -1;
}
