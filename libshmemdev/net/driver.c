// SPDX-License-Identifier: MIT
#include "net/driver.h"

#include <poll.h>
#include <sched.h>

#include "base/clock.h"
#include "job/self.h"
#include "job/thread.h"
#include "net/health.h"

/* While the program polls, every packet would wake the thread for nothing: it looks this often. */
#define NAP (250 * USEC)
/* Each look takes the CPU from the program, so after a long run of polls it looks less often. */
#define LONG_NAP MSEC
/* A yield costs more than a poll, and with a CPU of its own the PE has few to yield to. */
#define POLLS_PER_YIELD 32
#define POLLS_AT_ONCE 4
/* While the program sleeps its CPU is free, and the thread waits this long for the next packet. */
#define LINGER (200 * USEC)

static struct {
	pthread_t thread;
	bool stopping;
	uint64_t polls; /* by the program's threads */
	uint32_t sleepers; /* those asleep in a wait */
	/* Under net.lock */
	bool asleep; /* on the wire's descriptor */
	bool holding; /* a message is being filled */
} driver;

void driver_rouse(void)
{
	if (driver.asleep)
		net.ops->wake(net.wire);
	driver.asleep = false;
}

void driver_start(struct link *link)
{
	/* UCX may leave such work to its next progress, with no event to announce it. */
	bool laborious = !link->end || (link->unstarted && link->newest->copy.bytes);

	link_tend(link);
	if (laborious)
		driver_rouse();
}

void driver_hold(struct link *link)
{
	link_list(link, LINKS_STIRRED);
	store_relaxed(&driver.holding, true);
	driver_rouse();
}

static bool advance(void)
{
	bool worked = net.ops->progress(net.wire);

	worked |= !!net.lists[LINKS_STIRRED];
	links_tend_stirred();
	return worked;
}

bool driver_poll(void)
{
	uint64_t polls = load_relaxed(&driver.polls) + 1;
	bool worked;

	store_relaxed(&driver.polls, polls);
	if (pthread_mutex_trylock(&net.lock))
		return false;
	driver_rouse();
	worked = advance();
	/* The caller's own round takes as long as a poll, and all of it would delay a packet. */
	for (int i = 1; !worked && !self.oversubscribed && i < POLLS_AT_ONCE; i++)
		worked = advance();
	pthread_mutex_unlock(&net.lock);
	return worked || (!self.oversubscribed && polls % POLLS_PER_YIELD);
}

void driver_doze(bool asleep)
{
	if (!fetch_add(&driver.sleepers, asleep ? 1 : -1))
		futex_wake(&driver.sleepers, FUTEX_ANYONE);
}

static void nap(uint64_t until)
{
	futex_wait(&driver.sleepers, 0, until, FUTEX_ANYONE);
}

/* Returns whether there was anything to do. If not, sleeps until there is or until @deadline. */
static bool work_or_sleep(uint64_t now, uint64_t deadline)
{
	struct pollfd wire = { .fd = -1, .events = POLLIN };
	bool worked;

	pthread_mutex_lock(&net.lock);
	worked = advance();
	if (!worked && now < deadline && !health_is_alarmed(deadline) && !driver.stopping)
		wire.fd = net.ops->arm(net.wire);
	driver.asleep = wire.fd >= 0;
	pthread_mutex_unlock(&net.lock);
	if (wire.fd >= 0)
		poll(&wire, 1, (int)((deadline - now) / MSEC) + 1);
	return worked;
}

static void *drive(void *unused)
{
	uint64_t polls = 0, naps = 0, busy_until = 0;

	(void)unused;
	while (!load_acquire(&driver.stopping)) {
		uint64_t now = clock_now(), next_check = health_check(now), before = polls;
		bool unattended = load_relaxed(&driver.sleepers);

		polls = load_relaxed(&driver.polls);
		if (polls != before && !unattended) {
			nap(now + min_u64(++naps * NAP, LONG_NAP));
			continue;
		}
		naps = 0;
		if (exchange(&driver.holding, false))
			nap(now + NAP);
		if (!unattended || self.oversubscribed)
			busy_until = 0;
		if (work_or_sleep(now, now < busy_until ? now : next_check))
			busy_until = clock_now() + LINGER;
		else if (now < busy_until)
			sched_yield();
	}
	return NULL;
}

void driver_open(const char *call)
{
	driver.stopping = false;
	driver.asleep = false;
	thread_require(call, &driver.thread, "shmemdev-net", drive);
}

void driver_close(void)
{
	pthread_mutex_lock(&net.lock);
	store_release(&driver.stopping, true);
	driver_rouse();
	pthread_mutex_unlock(&net.lock);
	pthread_join(driver.thread, NULL);
}
