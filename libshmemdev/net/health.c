// SPDX-License-Identifier: MIT
/*
 * Finds lost hosts. A broken connection is an event, but a cut link is only silence. So whatever
 * is sent is asked for an answer in the end, and each host also probes the next.
 */
#include "net/link.h"

#define HOST_TIMEOUT (60 * SEC)
/* A peer that leaves because the job is over may be gone before we are told. */
#define ENDING_GRACE (200 * MSEC)
/* Of a PE in our job file, the launcher or the monitor has the better account. */
#define NEIGHBOUR_GRACE (2 * SEC)

uint64_t health_timeout(const struct job *job)
{
	return job->vars.host_timeout.set ? job->vars.host_timeout.value : HOST_TIMEOUT;
}

uint64_t health_period(const struct job *job)
{
	return health_timeout(job) ? max_u64(min_u64(health_timeout(job) / 4, SEC), MSEC) : SEC;
}

static void blame(struct net *net, int pe, const char *why, uint64_t grace)
{
	struct health *health = &net->health;
	struct link *link = net->links[pe];

	store_relaxed(&link->broken, true);
	grace = max_u64(grace, pe_is_elsewhere(net->job, pe) ? ENDING_GRACE : NEIGHBOUR_GRACE);
	link->verdict_at = link->verdict_at ?: clock_now() + grace;
	if (health->verdict_at != UINT64_MAX)
		return;
	health->lost = pe;
	*health->why = '\0';
	append(health->why, sizeof(health->why), "%s", why);
	store_release(&health->verdict_at, link->verdict_at); /* pairs with health_check() */
	driver_rouse(net);
}

/* A PE that has passed the last barrier drops its connections, and we may hear of that barrier later. */
void health_blame(struct net *net, int pe, const char *why)
{
	bool parting = load_acquire(&net->health.stage) == HEALTH_PARTING;

	blame(net, pe, why, parting ? max_u64(health_timeout(net->job), HOST_TIMEOUT) : 0);
}

void health_blame_silence(struct link *link)
{
	char why[128] = "";

	append(why, sizeof(why), "it has not answered for %s (SHMEMDEV_HOST_TIMEOUT)",
	       time_words(health_timeout(link->net->job)).text);
	blame(link->net, link->pe, why, 0);
}

int health_judge(struct job *job, const char *call, int pe)
{
	return job->survives ? SHMEMX_ERR_PE_FAILED : job_fail_without(job, call, pe);
}

static bool job_is_ending(const struct net *net)
{
	return load_acquire(&net->health.stage) == HEALTH_CLOSED || job_error(net->job) ||
	       load_relaxed(&net->job->file.head->status.end_claim);
}

bool health_is_alarmed(struct net *net, uint64_t deadline)
{
	return net->health.verdict_at < deadline && !job_is_ending(net);
}

/* Rounds are counted, not the clock, as this process may itself have been stopped. */
static void examine(struct link *link)
{
	const struct job *job = link->net->job;
	uint64_t done = link_done(link);

	if (link->broken || departure_of(job, link->pe))
		return;
	if (done == link_issued(link) || done != link->done_before ||
	    !pe_is_elsewhere(job, link->pe) || load_relaxed(&job->file.head->status.holds))
		link->silence = 0;
	else
		link->silence += health_period(job);
	link->done_before = done;
	link_ask(link, link_issued(link));
	link_tend(link);
	if (health_timeout(job) && link->silence > health_timeout(job))
		health_blame_silence(link);
}

/* Otherwise a PE that waits for a put would never learn that its sender is gone. */
static void probe_next_host(struct net *net)
{
	const struct job *job = net->job;
	int host = host_of(job, job->rank), pe = -1;
	struct link *link;

	if (first_present_on(job, host) != job->rank)
		return;
	for (int i = 1; pe < 0 && i < job->hosts.count; i++)
		pe = first_present_on(job, (host + i) % job->hosts.count);
	link = pe >= 0 && pe_is_elsewhere(job, pe) ? link_to(net, pe) : NULL;
	if (link && link_done(link) == link_issued(link))
		link_ask(link, link_issued(link) + 1);
}

static void make_round(struct net *net)
{
	pthread_mutex_lock(&net->lock);
	probe_next_host(net);
	for (struct link *link = net->lists[LINKS_ALL]; link; link = link->next[LINKS_ALL])
		examine(link);
	pthread_mutex_unlock(&net->lock);
}

/* A communicator goes on without them until a call needs one. In another job, the agent proposes them. */
static void note_departures(struct net *net, uint64_t now)
{
	uint64_t next = UINT64_MAX;

	pthread_mutex_lock(&net->lock);
	for (struct link *link = net->lists[LINKS_ALL]; link; link = link->next[LINKS_ALL]) {
		if (link->verdict_at > now) {
			next = min_u64(next, link->verdict_at);
		} else if (link->verdict_at) {
			if (net->job->comm)
				departure_note(net->job, link->pe, PE_UNREACHABLE);
			link->verdict_at = 0;
		}
	}
	store_release(&net->health.verdict_at, next);
	pthread_mutex_unlock(&net->lock);
}

uint64_t health_check(struct net *net, uint64_t now)
{
	struct health *health = &net->health;
	bool due = !job_is_ending(net) && now >= load_acquire(&health->verdict_at);

	if (due && outlives_peers(net->job))
		note_departures(net, now);
	else if (due)
		job_fail(net->job, "the network",
			 "lost PE %d on %s: %s; check that host, its link and UCX_NET_DEVICES",
			 health->lost, host_name(net->job, health->lost), health->why);
	if (job_is_ending(net))
		return now + SEC;
	if (now >= health->next_round) {
		if (health->next_round)
			make_round(net);
		health->next_round = now + health_period(net->job);
	}
	return min_u64(health->next_round, load_relaxed(&health->verdict_at));
}
