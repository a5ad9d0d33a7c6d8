// SPDX-License-Identifier: MIT
/*
 * A PE's agent: the thread that finds something to propose, and carries out what has been decided.
 *
 * It suspects a neighbour whose life word says that it has died, and any PE whose link has broken.
 * Each also probes the next member in the order of ranks, so that one that is only waited for is
 * missed too. The first member of each host tells the lowest member, who closes the rounds, which of
 * its PEs have entered one. While nothing fails, only that lowest member talks to all.
 */
#include <stdlib.h>

#include "net/ballot.h"

/* Nothing wakes the agent at a death, or when a link breaks. */
#define TICK (50 * MSEC)
/* After a ballot that has come to nothing, so that two proposers do not keep outbidding each other */
#define LEAST_PAUSE (30 * MSEC)
#define MOST_PAUSE (2 * SEC)

int quorum_open(struct net *net, const char *call)
{
	struct job *job = net->job;
	size_t npes = (size_t)job->npes;
	struct quorum *quorum = job_alloc(job, call, 1, sizeof(*quorum));

	if (!quorum)
		return JOB_FAILED;
	/* Of these tables, only the pages that are written take memory. */
	*quorum = (struct quorum){ net, job_alloc(job, call, npes, sizeof(int)),
				   .loss_of = job_alloc(job, call, npes, sizeof(uint32_t)),
				   .lost = job_alloc(job, call, npes, sizeof(int)),
				   .relayed = job_alloc(job, call, npes, sizeof(uint64_t)) };
	net->quorum = quorum;
	for (int pe = 0; quorum->neighbours && pe < job->npes; pe++)
		if (!pe_is_elsewhere(job, pe))
			quorum->neighbours[quorum->neighbour_count++] = pe;
	return job_error(job);
}

void quorum_close(struct net *net)
{
	struct quorum *quorum = net->quorum;

	if (!quorum)
		return;
	free(quorum->neighbours);
	free(quorum->loss_of);
	free(quorum->lost);
	free(quorum->relayed);
	free(quorum);
	net->quorum = NULL;
}

static void raise_to(uint32_t *word, uint64_t round)
{
	for (uint32_t seen = 0; seen < round && !compare_exchange(word, &seen, (uint32_t)round);)
		continue;
}

uint64_t quorum_enter(struct job *job, enum round_kind kind)
{
	uint64_t round = job->shared->rounds + 1;

	if (kind == ROUND_LAST) {
		pthread_mutex_lock(&job->net->lock);
		job->net->quorum->last_round = round;
		pthread_mutex_unlock(&job->net->lock);
	}
	/* First, so that the agent that finds us in the round also finds whom to tell. */
	if (kind == ROUND_SUMMONS) {
		exchange(&job->shared->summons, round);
		raise_to(&job->file.head->summoned, round);
	}
	exchange(&job->shared->rounds, round);
	bell_ring(&job->file.head->boot_bell);
	return round;
}

bool quorum_serve_entry(struct net *net, const struct active_message *am, const void *data)
{
	uint64_t round;

	if (!net->quorum || am->offset >= (uint64_t)net->job->npes ||
	    !pe_is_elsewhere(net->job, (int)am->offset))
		return false;
	memcpy(&round, data, sizeof(round));
	raise_to(&net->job->file.places[am->offset].rounds, round);
	if (am->width)
		raise_to(&net->job->file.head->summoned, round);
	bell_ring(&net->job->file.head->boot_bell);
	return true;
}

struct roll quorum_roll(struct job *job)
{
	const struct quorum *quorum = job->net->quorum;
	struct roll roll;

	pthread_mutex_lock(&job->net->lock);
	roll = quorum->roll;
	pthread_mutex_unlock(&job->net->lock);
	/* A round is over for us only once we have shut out those that it has lost. */
	if (load_acquire(&quorum->enacted) < roll.settled)
		roll.round--;
	return roll;
}

/* A probe, a ballot, and one more for a proposer that is outbid */
uint64_t quorum_patience(const struct job *job)
{
	return job->net ? 3 * health_timeout(job) : 0;
}

uint32_t quorum_loss_of(const struct job *job, int pe)
{
	return load_relaxed(&job->net->quorum->loss_of[pe]);
}

bool quorum_fetch(struct job *job, int pe, uint64_t offset, void *dest, size_t bytes)
{
	struct active_message am = { offset, .result = (uint16_t)bytes, .kind = OP_GET };
	struct net *net = job->net;
	struct vigil vigil = { 0 };
	struct link *link;
	uint64_t serial = 0;
	bool done;

	pthread_mutex_lock(&net->lock);
	link = link_to(net, pe);
	while (link && !link->broken && (serial <= link->abandoned || link_done(link) < serial)) {
		/* Also anew, if another thread has met the job's error and so dropped the answer. */
		if (serial <= link->abandoned)
			serial = link_am(link, &am, NULL, dest) ? link_issued(link) : 0;
		if (!serial)
			break;
		link_tend(link);
		pthread_mutex_unlock(&net->lock);
		clock_sleep(MSEC);
		pthread_mutex_lock(&net->lock);
		if (vigil_is_over(job, &vigil))
			health_blame_silence(link);
	}
	done = serial && !link->broken;
	if (serial)
		link_disown(link, dest);
	pthread_mutex_unlock(&net->lock);
	return done;
}

/* From here to the thread itself, all need the lock. */

static bool speaks_for_host(const struct quorum *quorum)
{
	const struct job *job = quorum->net->job;

	for (const int *pe = quorum->neighbours; *pe != job->rank; pe++)
		if (!quorum->loss_of[*pe] && !neighbour_has_died(job, *pe))
			return false;
	return true;
}

/* Tells the first member of the job, or with a summons that of each host. */
static void relay_entry(struct quorum *quorum, int who, uint64_t round, bool *told)
{
	struct job *job = quorum->net->job;
	bool summons = load_ordered(&record_of(job, who)->summons) >= round;
	struct active_message am = { (uint64_t)who, sizeof(round), .kind = AM_ENTRY,
				     .width = summons };

	memset(told, 0, (size_t)job->hosts.count);
	for (int pe = 0; pe < job->npes; pe++) {
		struct link *link;

		if (quorum->loss_of[pe] || told[host_of(job, pe)])
			continue;
		told[host_of(job, pe)] = true;
		link = pe_is_elsewhere(job, pe) ? link_to(quorum->net, pe) : NULL;
		if (link && link_am(link, &am, &round, NULL))
			link_list(link, LINKS_STIRRED);
		if (!summons)
			break;
	}
}

static void relay_entries(struct quorum *quorum)
{
	struct job *job = quorum->net->job;
	bool *told = NULL;

	for (int i = 0; i < quorum->neighbour_count; i++) {
		int pe = quorum->neighbours[i];
		uint64_t round = rounds_of(job, pe);

		if (round <= max_u64(quorum->relayed[i], quorum->roll.round))
			continue;
		told = told ?: malloc((size_t)job->hosts.count);
		if (!told)
			return;
		relay_entry(quorum, pe, round, told);
		quorum->relayed[i] = round;
	}
	links_tend_stirred(quorum->net);
	free(told);
}

struct probe {
	struct link *link;
	uint64_t serial, done;
	struct vigil vigil;
};

static void probe_next_member(struct quorum *quorum, struct probe *probe)
{
	const struct job *job = quorum->net->job;
	struct link *link = probe->link;
	int pe = job->rank;

	if (link && !link->broken && link_done(link) < probe->serial) {
		/* The probe may be queued behind a long transfer. */
		if (link_done(link) != probe->done)
			probe->vigil.counted = 0;
		probe->done = link_done(link);
		if (vigil_is_over(job, &probe->vigil))
			health_blame_silence(link);
		return;
	}
	if (link && clock_now() - probe->vigil.counted_to < health_period(job))
		return;
	do
		pe = (pe + 1) % job->npes;
	while (pe != job->rank && quorum->loss_of[pe]);
	link = pe == job->rank ? NULL : link_to(quorum->net, pe);
	if (!link || link->broken)
		return;
	/* A message that is being held back serves as the probe, and then none is added. */
	link_ask(link, link_issued(link) + 1);
	*probe = (struct probe){ link, link_issued(link), .vigil.counted_to = clock_now() };
	link_tend(link);
}

static bool has_suspicion(const struct quorum *quorum)
{
	const struct net *net = quorum->net;

	if (quorum->last_round && quorum->roll.round >= quorum->last_round)
		return false;
	for (int i = 0; i < quorum->neighbour_count; i++)
		if (!quorum->loss_of[quorum->neighbours[i]] &&
		    neighbour_has_died(net->job, quorum->neighbours[i]))
			return true;
	for (const struct link *link = net->lists[LINKS_ALL]; link; link = link->next[LINKS_ALL])
		if (link->broken && !quorum->loss_of[link->pe])
			return true;
	return false;
}

/* Drops the lock meanwhile. */
static void enact(struct quorum *quorum)
{
	struct net *net = quorum->net;

	while (quorum->enacted < quorum->roll.losses && !quorum->roll.left_out) {
		int pe = quorum->lost[quorum->enacted];

		if (net->links[pe])
			link_disconnect(net->links[pe]);
		pthread_mutex_unlock(&net->lock);
		if (quorum->ops)
			quorum->ops->lose(net->job, pe, quorum->enacted + 1);
		fetch_add(&quorum->enacted, 1); /* pairs with quorum_roll() */
		bell_ring(&net->job->file.head->boot_bell);
		pthread_mutex_lock(&net->lock);
		/* Whoever was told may be the one that is lost. */
		memset(quorum->relayed, 0, (size_t)quorum->neighbour_count * sizeof(uint64_t));
		quorum->defeats = 0;
	}
}

/* A job that owns its process is over once any PE has ended it, and its members then go. */
static bool has_work(const struct quorum *quorum)
{
	const struct job *job = quorum->net->job;

	return !load_acquire(&quorum->stopping) &&
	       !(job->terminate && load_relaxed(&job->file.head->status.end_claim));
}

static void *act(void *arg)
{
	struct quorum *quorum = arg;
	struct job *job = quorum->net->job;
	struct bell *bell = &job->file.head->boot_bell;
	uint64_t next_ballot = 0, pause = LEAST_PAUSE;
	const char *left_out = NULL;
	struct probe probe = { 0 };

	while (has_work(quorum) && !left_out) {
		uint32_t armed = bell_arm(bell);
		bool proposes;

		pthread_mutex_lock(&quorum->net->lock);
		enact(quorum);
		if (speaks_for_host(quorum))
			relay_entries(quorum);
		probe_next_member(quorum, &probe);
		left_out = quorum->roll.left_out;
		proposes = clock_now() >= next_ballot &&
			   (has_suspicion(quorum) || round_is_ripe(quorum));
		pthread_mutex_unlock(&quorum->net->lock);
		if (left_out || !has_work(quorum))
			break;
		if (!proposes) {
			futex_wait(&bell->word, armed, clock_now() + TICK, FUTEX_ANYONE);
		} else if (ballot_hold(quorum)) {
			pause = LEAST_PAUSE;
		} else {
			next_ballot =
				clock_now() + pause + (hash_mix(1, clock_now()) >> 16) % pause;
			pause = min_u64(2 * pause, MOST_PAUSE);
		}
	}
	if (left_out && quorum->ops && has_work(quorum))
		quorum->ops->leave(job, left_out);
	return NULL;
}

int quorum_start(struct job *job, const struct quorum_ops *ops)
{
	struct quorum *quorum = job->net->quorum;
	int err;

	quorum->ops = ops;
	quorum->stopping = false;
	err = thread_create(&quorum->thread, "shmemdev-vote", act, quorum);
	quorum->started = !err;
	return err;
}

void quorum_stop(struct job *job)
{
	struct quorum *quorum = job->net ? job->net->quorum : NULL;

	if (!quorum || !quorum->started)
		return;
	store_release(&quorum->stopping, true);
	full_fence(); /* pairs with the one in bell_arm() */
	bell_ring(&job->file.head->boot_bell);
	pthread_join(quorum->thread, NULL);
	quorum->started = false;
}
