// SPDX-License-Identifier: MIT
/*
 * Who drives the network. A thread of the program's does while it waits, which saves waking
 * another. At all other times the network's own thread does, asleep on the wire's descriptor.
 */
#include <poll.h>
#include <sched.h>

#include "net/link.h"
#include "progress/yield.h"

/* While the program polls, every packet would wake the thread for nothing: it looks this often. */
#define NAP (250 * USEC)
/* Each look takes the CPU from the program, so after a long run of polls it looks less often. */
#define LONG_NAP MSEC
/* With a CPU of its own a PE yields only after this many vain polls, which outlast a round trip. */
#define POLLS_PER_YIELD 32
#define POLLS_AT_ONCE 8
/* While the program sleeps, the thread polls this long for the next packet, if yielding pays. */
#define LINGER (200 * USEC)

void driver_rouse(struct net *net)
{
	if (net->driver.asleep)
		net->ops->wake(net->wire);
	net->driver.asleep = false;
}

void driver_hold(struct link *link)
{
	link_list(link, LINKS_STIRRED);
	store_relaxed(&link->net->driver.holding, true);
	driver_rouse(link->net);
}

static bool advance(struct net *net)
{
	bool worked = net->ops->progress(net->wire);

	worked |= !!net->lists[LINKS_STIRRED];
	links_tend_stirred(net);
	return worked;
}

/* The caller's own round takes as long as a poll, and all of it would delay a packet. */
static bool advance_eagerly(struct net *net)
{
	for (int polls = net->job->oversubscribed ? 1 : POLLS_AT_ONCE; polls; polls--)
		if (advance(net))
			return true;
	return false;
}

bool driver_poll(struct job *job)
{
	struct net *net = job->net;
	uint64_t polls = load_relaxed(&net->driver.polls) + 1;
	bool goes_on;

	store_relaxed(&net->driver.polls, polls);
	if (pthread_mutex_trylock(&net->lock))
		return false;
	driver_rouse(net);
	goes_on = advance_eagerly(net);
	if (goes_on)
		net->driver.misses = 0;
	else
		goes_on = !job->oversubscribed && ++net->driver.misses % POLLS_PER_YIELD;
	pthread_mutex_unlock(&net->lock);
	return goes_on;
}

void driver_doze(struct job *job, bool asleep)
{
	struct net *net = job->net;

	if (!fetch_add(&net->driver.sleepers, asleep ? 1 : -1))
		futex_wake(&net->driver.sleepers, FUTEX_ANYONE);
}

static void nap(struct net *net, uint64_t until)
{
	futex_wait(&net->driver.sleepers, 0, until, FUTEX_ANYONE);
}

/* Returns whether there was anything to do. If not, sleeps until there is or until @deadline. */
static bool work_or_sleep(struct net *net, uint64_t now, uint64_t deadline)
{
	struct pollfd wire = { .fd = -1, .events = POLLIN };
	bool worked;

	pthread_mutex_lock(&net->lock);
	worked = now < deadline ? advance(net) : advance_eagerly(net);
	if (!worked && now < deadline && !health_is_alarmed(net, deadline) && !net->driver.stopping)
		wire.fd = net->ops->arm(net->wire);
	net->driver.asleep = wire.fd >= 0;
	pthread_mutex_unlock(&net->lock);
	if (wire.fd >= 0)
		poll(&wire, 1, (int)((deadline - now) / MSEC) + 1);
	return worked;
}

static void *drive(void *arg)
{
	struct net *net = arg;
	uint64_t polls = 0, naps = 0, busy_until = 0, misses = 0;
	struct yield_history yields = { 0 };

	while (!load_acquire(&net->driver.stopping)) {
		uint64_t now = clock_now(), next_check = health_check(net, now), before = polls;
		bool unattended = load_relaxed(&net->driver.sleepers);

		polls = load_relaxed(&net->driver.polls);
		if (polls != before && !unattended) {
			nap(net, now + min_u64(++naps * NAP, LONG_NAP));
			continue;
		}
		naps = 0;
		if (exchange(&net->driver.holding, false))
			nap(net, now + NAP);
		if (!unattended || !yield_pays(&yields, now))
			busy_until = 0;
		if (work_or_sleep(net, now, now < busy_until ? now : next_check)) {
			busy_until = clock_now() + LINGER;
			misses = 0;
		} else if (now < busy_until &&
			   (net->job->oversubscribed || ++misses % POLLS_PER_YIELD == 0)) {
			sched_yield();
			yield_note(&yields, now, clock_now());
		}
	}
	return NULL;
}

int driver_open(struct net *net, const char *call)
{
	int err = thread_require(net->job, call, &net->driver.thread, "shmemdev-net", drive, net);

	net->driver.started = !err;
	return err;
}

void driver_close(struct net *net)
{
	if (!net->driver.started)
		return;
	pthread_mutex_lock(&net->lock);
	store_release(&net->driver.stopping, true);
	driver_rouse(net);
	pthread_mutex_unlock(&net->lock);
	pthread_join(net->driver.thread, NULL);
}
