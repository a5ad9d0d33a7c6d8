// SPDX-License-Identifier: MIT
/*
 * Completion. Each link keeps a debt for every context that has used it since its last quiet, so a
 * quiet waits on no link but those of its own operations, and on those only up to its own last.
 */
#include <stdlib.h>

#include "net/link.h"

/* A quiet that waits on more links than this allocates its list. */
#define FEW_LINKS 32

bool quiet_owe(struct link *link, const struct ctx *ctx)
{
	struct debt *debt = link->debts;

	while (debt && debt->ctx != ctx)
		debt = debt->next;
	if (!debt) {
		debt = job_alloc(link->net->job, "the network", 1, sizeof(*debt));
		if (!debt)
			return false;
		*debt = (struct debt){ link->debts, ctx };
		link->debts = debt;
		link_list(link, LINKS_OWED);
	}
	debt->serial = link_issued(link);
	/* A reply that nobody waits for would only delay the target's own answer. */
	if (link->quieted)
		link_ask(link, debt->serial);
	link->quieted = false;
	return true;
}

static bool is_of(const struct link *link, const struct debt *debt, const struct ctx *ctx)
{
	return debt->ctx == ctx || (!ctx && debt->ctx == link->net->job->ctx);
}

/* What a look at the debts finds for one context */
struct balance {
	const struct ctx *ctx;
	bool takes_errors; /* if not, a debt that has failed stays, and counts as open */
	size_t open;
	int err;
};

static void settle_link(struct link *link, struct balance *balance)
{
	for (struct debt **at = &link->debts, *debt; (debt = *at);) {
		bool ours = is_of(link, debt, balance->ctx), done = link_done(link) >= debt->serial;
		int err = done ? request_take_status(link->queue->base + debt->serial) : 0;

		if (!done || (err && !(ours && balance->takes_errors))) {
			balance->open += ours;
			at = &debt->next;
			continue;
		}
		balance->err = balance->err ?: err;
		*at = debt->next;
		free(debt);
	}
}

/* Drops the debts that are paid, and takes the links that have none left off their list. */
static struct balance settle(struct net *net, const struct ctx *ctx, bool takes_errors)
{
	struct balance balance = { ctx, takes_errors };

	for (struct link **at = &net->lists[LINKS_OWED], *link; (link = *at);) {
		settle_link(link, &balance);
		link->listed[LINKS_OWED] = link->debts;
		if (link->debts)
			at = &link->next[LINKS_OWED];
		else
			store_release(at, link->next[LINKS_OWED]); /* pairs with has_debts() */
	}
	return balance;
}

static bool has_debts(const struct net *net)
{
	return net && load_acquire(&net->lists[LINKS_OWED]);
}

bool net_is_complete(struct job *job, const struct ctx *ctx)
{
	bool complete;

	if (!has_debts(job->net))
		return true;
	pthread_mutex_lock(&job->net->lock);
	complete = !settle(job->net, ctx, false).open;
	pthread_mutex_unlock(&job->net->lock);
	return complete;
}

/* Asks all the targets at once, and notes the requests to wait for. */
static void call_in(struct net *net, const struct ctx *ctx, uint64_t *ids)
{
	for (struct link *link = net->lists[LINKS_OWED]; link; link = link->next[LINKS_OWED]) {
		for (const struct debt *debt = link->debts; debt; debt = debt->next) {
			if (!is_of(link, debt, ctx))
				continue;
			*ids++ = link->queue->base + debt->serial;
			link->quieted = true;
			link_ask(link, debt->serial);
			link_tend(link);
		}
	}
}

/* A lost PE does not excuse the wait for the others. */
static int await_all(const char *call, const uint64_t *ids, size_t count, uint64_t deadline)
{
	int first = 0;

	for (size_t i = 0; i < count; i++) {
		int err = request_wait_until(call, ids[i], deadline);

		if (err == SHMEMX_ERR_TIMEOUT)
			return err;
		first = first ?: err ?: request_take_status(ids[i]);
	}
	return first;
}

int net_complete(struct job *job, const char *call, const struct ctx *ctx, uint64_t deadline)
{
	struct net *net = job->net;
	uint64_t few[FEW_LINKS] = { 0 }, *ids;
	size_t count;
	int err;

	if (!has_debts(net))
		return 0;
	pthread_mutex_lock(&net->lock);
	count = settle(net, ctx, false).open;
	ids = count > FEW_LINKS ? job_alloc(job, call, count, sizeof(*ids)) : few;
	if (ids)
		call_in(net, ctx, ids);
	pthread_mutex_unlock(&net->lock);
	if (!ids || !count)
		return ids ? 0 : JOB_FAILED;
	err = await_all(call, ids, count, deadline);
	if (ids != few)
		free(ids);
	if (err == SHMEMX_ERR_TIMEOUT)
		return err;
	pthread_mutex_lock(&net->lock);
	err = settle(net, ctx, true).err ?: err;
	pthread_mutex_unlock(&net->lock);
	return err ? job_error(job) ?: err : 0;
}

int net_flush(struct job *job, const char *call)
{
	struct net *net = job->net;
	int err = 0;

	if (!net)
		return 0;
	pthread_mutex_lock(&net->lock);
	for (struct link *link = net->lists[LINKS_ALL]; link && !job_error(job);
	     link = link->next[LINKS_ALL])
		err = link_wait(call, link, link_issued(link)) ?: err;
	pthread_mutex_unlock(&net->lock);
	return err;
}
