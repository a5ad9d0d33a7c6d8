// SPDX-License-Identifier: MIT
#include "net/health.h"

#include "base/clock.h"
#include "job/hosts.h"
#include "net/driver.h"

#define HOST_TIMEOUT (60 * SEC)
/* A peer that leaves because the job is over may be gone before the news reaches us. */
#define NEWS_GRACE (200 * MSEC)
/* Of a PE in our job file, the launcher or the monitor has the better account. */
#define NEIGHBOUR_GRACE (2 * SEC)

static struct {
	bool closed;
	uint64_t next_round;
	uint64_t verdict_at; /* UINT64_MAX until a PE is blamed */
	int lost;
	char why[256];
} health;

static uint64_t timeout(void)
{
	return vars.host_timeout.set ? vars.host_timeout.value : HOST_TIMEOUT;
}

static uint64_t period(void)
{
	return timeout() ? max_u64(min_u64(timeout() / 4, SEC), MSEC) : SEC;
}

void health_open(void)
{
	health.closed = false;
	health.next_round = clock_now() + period();
	health.verdict_at = UINT64_MAX;
}

void health_close(void)
{
	store_release(&health.closed, true);
}

void health_blame(int pe, const char *why)
{
	link_to(pe)->broken = true;
	if (health.verdict_at != UINT64_MAX)
		return;
	health.lost = pe;
	*health.why = '\0';
	append(health.why, sizeof(health.why), "%s", why);
	/* Pairs with health_check(). */
	store_release(&health.verdict_at,
		      clock_now() + (pe_is_elsewhere(pe) ? NEWS_GRACE : NEIGHBOUR_GRACE));
	driver_rouse();
}

static bool job_is_ending(void)
{
	return load_acquire(&health.closed) || load_relaxed(&self.job.head->status.end_claim);
}

bool health_is_alarmed(uint64_t deadline)
{
	return health.verdict_at < deadline && !job_is_ending();
}

/* Rounds are counted, not the clock, as this process may itself have been stopped. */
static void examine(struct link *link)
{
	char why[128] = "";

	if (link->done == link->issued || link->done != link->done_before ||
	    !pe_is_elsewhere(link->pe) || load_relaxed(&self.job.head->status.holds))
		link->silence = 0;
	else
		link->silence += period();
	link->done_before = link->done;
	link_ask(link, link->issued);
	link_tend(link);
	if (!timeout() || link->silence <= timeout())
		return;
	append(why, sizeof(why), "it has not answered for %s (SHMEMDEV_HOST_TIMEOUT)",
	       time_words(timeout()).text);
	health_blame(link->pe, why);
}

/* Otherwise a PE that waits for a put would never learn that its sender is gone. */
static void probe_next_host(void)
{
	int pe = hosts.host[(host_of(self.rank) + 1) % hosts.count].first;
	struct link *link;

	if (local_rank_of(self.rank) || !pe_is_elsewhere(pe))
		return;
	link = link_to(pe);
	if (link->done == link->issued)
		link_ask(link, link->issued + 1);
}

static void make_round(void)
{
	pthread_mutex_lock(&net.lock);
	probe_next_host();
	for (struct link *link = net.lists[LINKS_ALL]; link; link = link->next[LINKS_ALL])
		examine(link);
	pthread_mutex_unlock(&net.lock);
}

uint64_t health_check(uint64_t now)
{
	if (job_is_ending())
		return now + SEC;
	if (now >= load_acquire(&health.verdict_at))
		self_fail("the network",
			  "lost PE %d on %s: %s; check that host, its link and UCX_NET_DEVICES",
			  health.lost, host_name(health.lost), health.why);
	if (now >= health.next_round) {
		health.next_round = now + period();
		make_round();
	}
	return min_u64(health.next_round, load_relaxed(&health.verdict_at));
}
