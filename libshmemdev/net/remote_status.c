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
/* The first answer also has to make the connection. */
#define CLOCK_READINGS 16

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

/* Returns the serial to wait for. */
static uint64_t ask_one(struct link *link, asker *ask, void *arg)
{
	uint64_t serial;

	ask(link, arg);
	serial = link_issued(link);
	link_ask(link, serial);
	link_tend(link);
	return serial;
}

/*
 * Every host may report or fail at once, and in a large job all pairs of hosts must not connect for
 * that. So there it involves only the PEs that we talk to, which are those that we can be waiting for.
 */
static bool is_within_earshot(const struct net *net, int pe)
{
	return net->job->npes <= JOBFILE_MAX_PES || net->links[pe];
}

struct audience {
	const struct jobfile *view; /* if not NULL: only the PEs that have a record there */
	bool nearby; /* only those within earshot */
	bool *heard; /* if not NULL: one PE of each host that has not, and the hosts that answer */
};

static bool is_in(const struct net *net, const struct audience *audience, int pe)
{
	return is_worth_asking(net, pe) && (!audience->nearby || is_within_earshot(net, pe)) &&
	       !(audience->heard && audience->heard[host_of(net->job, pe)]) &&
	       (!audience->view || jobfile_find(audience->view, pe) >= 0);
}

/*
 * Has @ask queue active messages for the PEs of other job files, and waits for them until @deadline.
 * Returns whether it has asked any.
 */
static bool ask_some(struct job *job, const struct audience *audience, uint64_t deadline,
		     asker *ask, void *arg)
{
	bool *heard = audience->heard;
	uint64_t *serials = calloc((size_t)job->npes, sizeof(*serials));
	struct net *net = job->net;
	bool any = false;

	if (!serials || !lock_net(net)) {
		free(serials);
		return false;
	}
	for (int pe = 0; pe < job->npes; pe++) {
		if (!is_in(net, audience, pe) || !link_to(net, pe))
			continue;
		serials[pe] = ask_one(net->links[pe], ask, arg);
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

static void ask_all(struct job *job, const struct jobfile *view, asker *ask)
{
	ask_some(job, &(struct audience){ view }, clock_now() + PATIENCE, ask, NULL);
}

/* The PE that is asked may be on its way out, and then the next of its host is. */
static void tell_hosts(struct job *job, bool nearby, asker *tell, void *arg)
{
	bool *heard = calloc((size_t)job->hosts.count, sizeof(*heard));
	uint64_t deadline = clock_now() + PATIENCE;

	while (heard &&
	       ask_some(job, &(struct audience){ NULL, nearby, heard }, deadline, tell, arg) &&
	       clock_now() < deadline)
		continue;
	free(heard);
}

static bool spans_job_files(const struct job *job)
{
	return job->file.records < job->npes;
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
	/* After an error, the launcher ends the other hosts, or else they find their peers lost. */
	tell_hosts(job, kind == SHMEMDEV_END_ERROR && !job->comm, ask_to_end, &end);
	if (kind == SHMEMDEV_END_EXIT)
		clock_sleep(HEAD_START);
}

static void tell_departure(struct link *link, void *am)
{
	link_am(link, am, NULL, NULL);
}

void remote_status_announce_departure(struct job *job, int pe, enum departure how)
{
	tell_hosts(job, false, tell_departure,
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

/* A PE that has gone is not asked again, and its last answer must not pass for a new one. */
static bool forget_answers(struct net *net)
{
	if (!lock_net(net))
		return false;
	for (struct link *link = net->lists[LINKS_ALL]; link; link = link->next[LINKS_ALL])
		if (link->status)
			link->status->arrived = false;
	pthread_mutex_unlock(&net->lock);
	return true;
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
	int record = jobfile_find(view, link->pe);
	struct shmemdev_status_pe *status = &view->head->records[record].status;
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
	view->more[record] = more;
}

/* Fills in @view, unless it is NULL. Returns how many further waits the PEs have told of. */
static uint32_t adopt_all(struct net *net, struct jobfile *view, uint64_t now)
{
	uint32_t more_waits = 0;

	if (!lock_net(net))
		return 0;
	for (const struct link *link = net->lists[LINKS_ALL]; link; link = link->next[LINKS_ALL]) {
		more_waits += more_waits_of(link);
		if (view && link->status && link->status->arrived &&
		    pe_is_elsewhere(net->job, link->pe) && jobfile_find(view, link->pe) >= 0)
			adopt(view, link, now);
	}
	pthread_mutex_unlock(&net->lock);
	return more_waits;
}

/* Returns how many PEs a report covers. */
static int choose_pes(struct net *net, uint32_t *pes)
{
	const struct job *job = net->job;
	int count = 0, room = JOBFILE_MAX_PES - job->file.records;

	if (!lock_net(net))
		return 0;
	for (int pe = 0; pe < job->npes; pe++)
		if (!pe_is_elsewhere(job, pe) || (is_within_earshot(net, pe) && room-- > 0))
			pes[count++] = (uint32_t)pe;
	pthread_mutex_unlock(&net->lock);
	return count;
}

static bool make_view(struct job *job, struct jobfile *view)
{
	uint32_t *pes = calloc(JOBFILE_MAX_PES, sizeof(*pes));
	int count = pes ? choose_pes(job->net, pes) : 0;
	bool made = count && report_make_copy(view, job->npes, count);

	if (made && view->ranks)
		memcpy(view->ranks, pes, (size_t)count * sizeof(*pes));
	free(pes);
	return made;
}

/* A PE of another host stays "elsewhere" unless it has answered. */
static void copy_ours(const struct job *job, struct jobfile *view)
{
	view->head->status = job->file.head->status;
	for (int record = 0; record < view->records; record++) {
		struct jobfile_pe *copy = &view->head->records[record];
		int pe = jobfile_rank(view, record);

		copy->status = record_of(job, pe)->status;
		copy->status.death = death_of(job, pe);
		memcpy(copy->host, job->file.names[job->file.places[pe].host], sizeof(copy->host));
	}
	view->fd = job->file.fd;
	report_copy_more_waits(view);
}

void remote_status_read(struct job *job, void (*read)(const struct jobfile *, void *), void *arg)
{
	struct jobfile view;
	uint64_t asked_at;
	bool asks;

	if (!spans_job_files(job) || !make_view(job, &view)) {
		read(&job->file, arg);
		return;
	}
	pthread_mutex_lock(&job->net->status_lock);
	asked_at = clock_now();
	asks = forget_answers(job->net);
	if (asks)
		ask_all(job, &view, ask_for_status);
	if (asks && adopt_all(job->net, NULL, 0))
		ask_all(job, &view, ask_for_more_waits);
	copy_ours(job, &view);
	if (asks)
		adopt_all(job->net, &view, asked_at);
	pthread_mutex_unlock(&job->net->status_lock);
	read(&view, arg);
	report_free_copy(&view);
}

/* The other clock was read between our question and its answer. It does not sleep, to keep them close. */
static bool read_clock_once(struct net *net, int pe, uint64_t deadline,
			    struct clock_reading *reading)
{
	uint64_t asked_at = clock_now(), serial, half;
	struct link *link;

	if (!lock_net(net))
		return false;
	link = is_worth_asking(net, pe) ? link_to(net, pe) : NULL;
	serial = link ? ask_one(link, ask_for_status, NULL) : 0;
	pthread_mutex_unlock(&net->lock);
	while (link && !has_answered(link, serial) && clock_now() < deadline)
		sched_yield();
	if (!link || link_done(link) < serial || !link->status || !link->status->arrived)
		return false;
	half = (clock_now() - asked_at) / 2;
	*reading = (struct clock_reading){ asked_at + half, link->status->now, half };
	return true;
}

void remote_status_read_clock(struct job *job, int pe, struct clock_reading *reading)
{
	uint64_t deadline = clock_now() + 5 * PATIENCE, best = UINT64_MAX;
	struct clock_reading next;

	pthread_mutex_lock(&job->net->status_lock);
	for (int i = 0; i < CLOCK_READINGS && read_clock_once(job->net, pe, deadline, &next); i++) {
		if (next.error < best)
			*reading = next;
		best = min_u64(best, next.error);
	}
	pthread_mutex_unlock(&job->net->status_lock);
}
