// SPDX-License-Identifier: MIT
/*
 * What a job file tells the PEs of one host, for those of several: the status records, who has gone,
 * and that the job is over. Something may be wrong by then, so this never waits for long or relies on an answer.
 */
#include <stdlib.h>

#include "net/link.h"
#include "status/report.h"

#define PATIENCE SEC
/* A launcher kills the others at the first exit with an error, and they have output to flush. */
#define HEAD_START (100 * MSEC)

/* A failure may strike a thread that holds the lock. */
static bool lock_net(struct net *net)
{
	bool locked = false;

	clock_wait_for(locked = !pthread_mutex_trylock(&net->lock), PATIENCE);
	return locked;
}

static bool has_answered(struct link *link, uint64_t serial)
{
	for (int polls = 0; link_done(link) < serial && polls < 32; polls++)
		driver_poll(link->net->job);
	return link_done(link) >= serial || load_relaxed(&link->broken) ||
	       departure_of(link->net->job, link->pe) > PE_LEFT;
}

typedef void asker(struct link *link, void *arg);

static bool is_worth_asking(const struct net *net, int pe)
{
	return pe_is_elsewhere(net->job, pe) && !departure_of(net->job, pe) &&
	       !(net->links[pe] && net->links[pe]->broken);
}

/*
 * Has @ask queue active messages for the PEs of other job files, and waits for them until @deadline.
 * With @heard, it asks one PE of each host that has not, and notes there the hosts that answer.
 * Returns whether it has asked any.
 */
static bool ask_some(struct job *job, bool *heard, uint64_t deadline, asker *ask, void *arg)
{
	uint64_t *serials = calloc((size_t)job->npes, sizeof(*serials));
	struct net *net = job->net;
	bool any = false;

	if (!serials || !lock_net(net)) {
		free(serials);
		return false;
	}
	for (int pe = 0; pe < job->npes; pe++) {
		if (!is_worth_asking(net, pe) || (heard && heard[host_of(job, pe)]) ||
		    !link_to(net, pe))
			continue;
		ask(net->links[pe], arg);
		serials[pe] = link_issued(net->links[pe]);
		link_ask(net->links[pe], serials[pe]);
		link_tend(net->links[pe]);
		if (heard)
			heard[host_of(job, pe)] = true;
		any = true;
	}
	pthread_mutex_unlock(&net->lock);
	for (int pe = 0; pe < job->npes; pe++) {
		if (!serials[pe])
			continue;
		clock_wait_for(has_answered(net->links[pe], serials[pe]),
			       deadline - min_u64(deadline, clock_now()));
		if (heard)
			heard[host_of(job, pe)] = link_done(net->links[pe]) >= serials[pe] &&
						  !load_relaxed(&net->links[pe]->broken);
	}
	free(serials);
	return any;
}

static void ask_all(struct job *job, asker *ask)
{
	ask_some(job, NULL, clock_now() + PATIENCE, ask, NULL);
}

/* The PE that is asked may be on its way out, and then the next of its host is. */
static void tell_hosts(struct job *job, asker *tell, void *arg)
{
	bool *heard = calloc((size_t)job->hosts.count, sizeof(*heard));
	uint64_t deadline = clock_now() + PATIENCE;

	while (heard && ask_some(job, heard, deadline, tell, arg) && clock_now() < deadline)
		continue;
	free(heard);
}

static bool spans_job_files(const struct job *job)
{
	for (int host = 0; host < job->hosts.count; host++)
		if (pe_is_elsewhere(job, job->hosts.host[host].first))
			return true;
	return false;
}

static void ask_to_end(struct link *link, void *end)
{
	link_am(link, &(struct active_message){ .data = sizeof(struct job_end), .kind = AM_END },
		end, NULL);
}

void remote_status_announce_end(struct job *job, enum shmemdev_end_kind kind, int status)
{
	uint32_t claimant = load_acquire(&job->file.head->status.end_claim) - 1;
	struct job_end end = { kind, status };

	if (!spans_job_files(job))
		return;
	memcpy(end.reason, record_of(job, (int)(claimant % (uint32_t)job->npes))->error,
	       sizeof(end.reason));
	tell_hosts(job, ask_to_end, &end);
	if (kind == SHMEMDEV_END_EXIT)
		clock_sleep(HEAD_START);
}

static void tell_departure(struct link *link, void *am)
{
	link_am(link, am, NULL, NULL);
}

void remote_status_announce_departure(struct job *job, int pe, enum departure how)
{
	tell_hosts(job, tell_departure,
		   &(struct active_message){ (uint64_t)pe, .kind = AM_DEPARTURE, .width = how });
}

/* An answer may come late, so its place stays with the link. */
static void ask_for_status(struct link *link, void *unused)
{
	struct active_message am = { .result = sizeof(struct status_copy), .kind = AM_STATUS };

	(void)unused;
	link->status = link->status ?: malloc(sizeof(*link->status));
	if (!link->status)
		return;
	link->status->arrived = false;
	link_am(link, &am, NULL, link->status);
}

static uint32_t more_waits_of(const struct link *link)
{
	if (!link->status || !link->status->arrived)
		return 0;
	return (uint32_t)min_u64(link->status->more_waits, SHMEMDEV_STATUS_MORE_WAITS);
}

static void ask_for_more_waits(struct link *link, void *unused)
{
	struct active_message am = { .result = sizeof(*link->waits), .kind = AM_WAIT };

	(void)unused;
	if (more_waits_of(link) && !link->waits)
		link->waits = calloc(SHMEMDEV_STATUS_MORE_WAITS, sizeof(*link->waits));
	for (; link->waits && am.offset < more_waits_of(link); am.offset++) {
		link->waits[am.offset].since = 0;
		link_am(link, &am, NULL, &link->waits[am.offset]);
	}
}

/* Hosts' clocks have nothing in common. */
static void adopt_waits(struct shmemdev_status_wait *waits, uint32_t count, uint64_t their_now,
			uint64_t now)
{
	for (uint32_t slot = 0; slot < count; slot++)
		if (waits[slot].since)
			waits[slot].since =
				now -
				min_u64(their_now - min_u64(waits[slot].since, their_now), now - 1);
}

static void adopt(struct jobfile *view, const struct link *link, uint64_t now)
{
	struct shmemdev_status_pe *status = &view->head->pe[link->pe].status;
	uint32_t count = link->waits && view->more ? more_waits_of(link) : 0;
	struct shmemdev_status_more_waits *more;

	*status = link->status->status;
	status->pid_namespace = 0; /* its process id means nothing here */
	adopt_waits(status->waits, SHMEMDEV_STATUS_WAITS, link->status->now, now);
	more = count ? malloc(sizeof(*more) + count * sizeof(*link->waits)) : NULL;
	if (!more)
		return;
	more->count = count;
	memcpy(more->waits, link->waits, count * sizeof(*link->waits));
	adopt_waits(more->waits, count, link->status->now, now);
	view->more[link->pe] = more;
}

/* Fills in @view, unless it is NULL. Returns how many further waits the PEs have told of. */
static uint32_t adopt_all(struct net *net, struct jobfile *view, uint64_t now)
{
	uint32_t more_waits = 0;

	if (!lock_net(net))
		return 0;
	for (const struct link *link = net->lists[LINKS_ALL]; link; link = link->next[LINKS_ALL]) {
		more_waits += more_waits_of(link);
		if (view && link->status && link->status->arrived)
			adopt(view, link, now);
	}
	pthread_mutex_unlock(&net->lock);
	return more_waits;
}

void remote_status_read(struct job *job, void (*read)(const struct jobfile *, void *), void *arg)
{
	size_t bytes = sizeof(struct jobfile_head) + (size_t)job->npes * sizeof(struct jobfile_pe);
	struct jobfile view = job->file;
	uint64_t asked_at;

	view.head =
		spans_job_files(job) ? aligned_alloc(_Alignof(struct jobfile_head), bytes) : NULL;
	if (!view.head) {
		read(&job->file, arg);
		return;
	}
	pthread_mutex_lock(&job->net->status_lock);
	asked_at = clock_now();
	ask_all(job, ask_for_status);
	if (adopt_all(job->net, NULL, 0))
		ask_all(job, ask_for_more_waits);
	memcpy(view.head, job->file.head, bytes);
	report_copy_more_waits(&view);
	adopt_all(job->net, &view, asked_at);
	pthread_mutex_unlock(&job->net->status_lock);
	read(&view, arg);
	report_free_more_waits(&view);
	free(view.head);
}
