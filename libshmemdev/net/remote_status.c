// SPDX-License-Identifier: MIT
#include "net/remote_status.h"

#include <stdlib.h>

#include "base/clock.h"
#include "job/hosts.h"
#include "net/driver.h"

#define PATIENCE SEC
/* A launcher kills the others at the first exit with an error, and they have output to flush. */
#define HEAD_START (100 * MSEC)

/* Taken before net.lock */
static pthread_mutex_t gather_lock = PTHREAD_MUTEX_INITIALIZER;
static struct status_copy *copies;
static struct jobfile view;

/* A failure may strike a thread that holds the lock. */
static bool lock_net(void)
{
	for (uint64_t deadline = clock_now() + PATIENCE; pthread_mutex_trylock(&net.lock);) {
		if (clock_now() > deadline)
			return false;
		clock_sleep(20 * USEC);
	}
	return true;
}

static bool is_awaited(int pe, const uint64_t *serials)
{
	return serials[pe] && !load_relaxed(&net.links[pe]->broken) &&
	       !link_has_done(net.links[pe], serials[pe]);
}

/* Sends @order to the PEs of other job files, or only to the first of each host, and waits. */
static void tell(const struct active_message *am, const void *data, bool to_all)
{
	uint64_t *serials = calloc((size_t)self.npes, sizeof(*serials)), deadline;

	if (!serials || !lock_net()) {
		free(serials);
		return;
	}
	for (int pe = 0; pe < self.npes; pe++) {
		struct link *link;

		if (!pe_is_elsewhere(pe) || (!to_all && local_rank_of(pe)))
			continue;
		link = link_to(pe);
		link_am(link, am, data, am->result ? &copies[pe] : NULL);
		serials[pe] = link->issued;
		link_ask(link, link->issued);
		driver_start(link);
	}
	pthread_mutex_unlock(&net.lock);
	deadline = clock_now() + PATIENCE;
	for (int pe = 0; pe < self.npes; pe++)
		while (is_awaited(pe, serials) && clock_now() < deadline)
			if (!driver_poll())
				clock_sleep(100 * USEC);
	free(serials);
}

static bool spans_job_files(void)
{
	for (int host = 0; host < hosts.count; host++)
		if (pe_is_elsewhere(hosts.host[host].first))
			return true;
	return false;
}

void remote_status_announce_end(enum shmemdev_end_kind kind, int status)
{
	struct active_message am = { .data = sizeof(struct job_end), .kind = AM_END };

	if (!spans_job_files())
		return;
	tell(&am, &(struct job_end){ kind, status }, false);
	if (kind == SHMEMDEV_END_EXIT)
		clock_sleep(HEAD_START);
}

/* Hosts' clocks have nothing in common, and a process id means nothing here. */
static void adopt(struct shmemdev_status_pe *status, struct status_copy *copy, uint64_t now)
{
	*status = copy->status;
	status->pid_namespace = 0;
	for (int slot = 0; slot < SHMEMDEV_STATUS_WAITS; slot++) {
		__u64 *since = &status->waits[slot].since;

		if (*since)
			*since = now - min_u64(copy->now - *since, now - 1);
	}
	copy->arrived = 0;
}

static size_t view_bytes(void)
{
	return sizeof(*view.head) + (size_t)self.npes * sizeof(view.head->pe[0]);
}

static bool make_view(void)
{
	copies = copies ?: calloc((size_t)self.npes, sizeof(*copies));
	view.head = view.head ?: aligned_alloc(_Alignof(struct jobfile_head), view_bytes());
	view.npes = self.npes;
	return copies && view.head;
}

static void fill_view(void)
{
	struct active_message am = { .result = sizeof(struct status_copy), .kind = AM_STATUS };
	uint64_t asked_at = clock_now();

	tell(&am, NULL, true);
	memcpy(view.head, self.job.head, view_bytes());
	pthread_mutex_lock(&net.lock);
	for (int pe = 0; pe < self.npes; pe++)
		if (copies[pe].arrived)
			adopt(&view.head->pe[pe].status, &copies[pe], asked_at);
	pthread_mutex_unlock(&net.lock);
}

const struct jobfile *remote_status_gather(void)
{
	const struct jobfile *job = &self.job;

	pthread_mutex_lock(&gather_lock);
	if (spans_job_files() && make_view()) {
		fill_view();
		job = &view;
	}
	pthread_mutex_unlock(&gather_lock);
	return job;
}

void remote_status_close(void)
{
	free(copies);
	free(view.head);
	copies = NULL;
	view.head = NULL;
}
