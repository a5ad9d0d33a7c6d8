// SPDX-License-Identifier: MIT
/*
 * How the members of a job on several hosts agree on who is lost.
 *
 * No PE can tell a dead peer from a cut link, and two PEs may each think the other lost. So a
 * suspicion counts for nothing until the members have made it a *decree*. Decrees are numbered, and
 * every member learns the same ones in the same order. Each either names PEs that are members no
 * longer, or closes a round (see quorum.h). Each is one instance of Paxos among the members that the
 * decrees before it have left. Any member with a suspicion may propose, in a *ballot* with a number
 * that no other ballot has:
 *
 *	proposer                                   every member
 *	1. PREPARE ballot b  ------------------->  promises to accept no ballot below b, and answers
 *	                                           with the decree that it has accepted, if any
 *	   waits until each has answered, has died, has a broken link, or has been silent for too long
 *	   stops unless those that have answered are a majority
 *	   takes the accepted decree of the highest ballot; if there is none, one that names the silent
 *	2. ACCEPT that decree  ----------------->  accepts it, unless it has promised a higher ballot
 *	   stops unless those that have accepted are a majority
 *	3. NEWS: it is decided  ---------------->  learns it
 *
 * Any two majorities share a member. So once a majority has accepted a decree, every higher ballot
 * finds it in step 1 and proposes it again: a proposer can die at any point. Every motion and answer
 * also carries its sender's last decree, for a member that has missed step 3.
 *
 * A proposer that is outbid tries again after a random pause. One that finds no majority is on the
 * wrong side of a cut, and leaves. If A cannot reach B while C reaches both, then the first of A and B
 * to get its decree stays, and C stops serving the other.
 *
 * A *majority* is more members than are missing; or as many, if it has the lowest rank of both. A
 * member that has died is not missing if a PE of its host answers for it. That is safe since a vote is
 * kept in the host's job file, and the PE that answers adds the votes of its dead neighbours to its
 * own. Suppose that a majority A has accepted a decree, and a majority P has not heard of it. Then all
 * of A are missing for P, and all of P, who live, were missing for A. So each is at least as large as
 * the other, they are the same tie, and only one has its lowest rank. selftests/model/ballot.pml checks this.
 */
#include "net/ballot.h"

#include <stdlib.h>

/* A ballot's number is that of its decree, then of the attempt, then the proposer's rank. */
#define RANK_BITS 20
#define DECREE_SHIFT 40
/* A PE that has just died is missing until a neighbour has noticed, so one defeat is not final. */
#define DEFEATS 3
#define LOOK_FOR_ANSWERS (500 * USEC)
/* No sleep is this long, so the rest of a longer gap was spent stopped. */
#define LONGEST_GAP (200 * MSEC)

/* A PE may be killed at any store, so it fills the other slot and then points to that. */
struct vote {
	uint64_t promised, slot;
	struct acceptance {
		uint64_t ballot;
		struct decree decree;
	} accepted[2];
};

_Static_assert(sizeof(struct vote) <= sizeof(((struct jobfile_pe *)NULL)->vote),
	       "a vote fits a PE's record");

static struct vote *vote_of(const struct job *job, int pe)
{
	return (struct vote *)record_of(job, pe)->vote;
}

static uint32_t decree_of(uint64_t ballot)
{
	return (uint32_t)(ballot >> DECREE_SHIFT);
}

/* PEs must come in rising order. One that does not fit is left out. */
static void roster_add(struct roster *roster, int pe)
{
	struct run *last = roster->count ? &roster->runs[roster->count - 1] : NULL;

	if (last && last->first + last->count == (uint32_t)pe)
		last->count++;
	else if (roster->count < ARRAY_SIZE(roster->runs))
		roster->runs[roster->count++] = (struct run){ (uint32_t)pe, 1 };
}

static bool roster_is_valid(const struct job *job, const struct roster *roster)
{
	for (uint32_t i = 0; i < roster->count; i++)
		if (i == ARRAY_SIZE(roster->runs) ||
		    (uint64_t)roster->runs[i].first + roster->runs[i].count > (uint64_t)job->npes)
			return false;
	return true;
}

#define for_each_in_roster(pe, roster)                                                       \
	for (const struct run *run = (roster)->runs; run < (roster)->runs + (roster)->count; \
	     run++)                                                                          \
		for (int pe = (int)run->first; pe < (int)(run->first + run->count); pe++)

static void leave(struct quorum *quorum, const char *why)
{
	quorum->roll.left_out = quorum->roll.left_out ?: why;
	full_fence(); /* pairs with the one in bell_arm() */
	bell_ring(&quorum->net->job->file.head->boot_bell);
}

#define WAS_NAMED "the others have agreed that it is lost, and go on without it"

static void learn(struct quorum *quorum, const struct decree *decree)
{
	struct job *job = quorum->net->job;
	struct roll *roll = &quorum->roll;

	quorum->last = *decree;
	quorum->decrees++;
	for_each_in_roster(pe, &decree->lost)
	{
		if (quorum->loss_of[pe])
			continue;
		quorum->lost[roll->losses++] = pe;
		store_relaxed(&quorum->loss_of[pe], roll->losses);
	}
	if (decree->closes) {
		roll->round++;
		roll->settled = roll->losses;
	}
	if (quorum->loss_of[job->rank])
		leave(quorum, WAS_NAMED);
	full_fence(); /* pairs with the one in bell_arm() */
	bell_ring(&job->file.head->boot_bell);
}

static void add_vote(const struct quorum *quorum, const struct vote *vote, struct answer *answer)
{
	const struct acceptance *accepted = &vote->accepted[load_acquire(&vote->slot) & 1];

	answer->promised = max_u64(answer->promised, load_relaxed(&vote->promised));
	if (decree_of(accepted->ballot) != quorum->decrees || accepted->ballot <= answer->accepted)
		return;
	answer->accepted = accepted->ballot;
	answer->decree = accepted->decree;
}

/* One that had gone on to a later decree may have overwritten its vote, and so stays missing. */
static void answer_for_dead(const struct quorum *quorum, struct answer *answer)
{
	const struct job *job = quorum->net->job;

	for (int i = 0; i < quorum->neighbour_count; i++) {
		int pe = quorum->neighbours[i];

		if (quorum->loss_of[pe] || !neighbour_has_died(job, pe) ||
		    decree_of(load_relaxed(&vote_of(job, pe)->promised)) > quorum->decrees)
			continue;
		add_vote(quorum, vote_of(job, pe), answer);
		roster_add(&answer->dead, pe);
	}
}

static void cast_vote(struct quorum *quorum, const struct motion *motion, struct answer *answer)
{
	const struct job *job = quorum->net->job;
	struct vote *vote = vote_of(job, job->rank);

	quorum->highest = max_u64(quorum->highest, motion->ballot);
	add_vote(quorum, vote, answer);
	answer_for_dead(quorum, answer);
	answer->kind = answer->promised > motion->ballot ? ANSWER_OUTBID : ANSWER_YES;
	if (answer->kind == ANSWER_OUTBID)
		return;
	store_relaxed(&vote->promised, motion->ballot);
	if (motion->kind != MOTION_ACCEPT)
		return;
	vote->accepted[~vote->slot & 1] = (struct acceptance){ motion->ballot, motion->proposed };
	store_release(&vote->slot, vote->slot + 1); /* pairs with add_vote() */
}

static void consider(struct quorum *quorum, int from, const struct motion *motion,
		     struct answer *answer)
{
	*answer = (struct answer){ .kind = ANSWER_NAMED };
	if (quorum->loss_of[from] && motion->kind != MOTION_NEWS)
		return;
	if (motion->decrees == quorum->decrees + 1)
		learn(quorum, &motion->last);
	answer->kind = ANSWER_ELSEWHEN;
	answer->decrees = quorum->decrees;
	if (motion->decrees == quorum->decrees && motion->kind != MOTION_NEWS)
		cast_vote(quorum, motion, answer);
	else
		answer->decree = quorum->last;
}

bool ballot_serve(struct link *link, const void *data, struct answer *answer)
{
	struct net *net = link->net;
	struct motion motion;

	memcpy(&motion, data, sizeof(motion));
	if (!net->quorum || !roster_is_valid(net->job, &motion.last.lost) ||
	    !roster_is_valid(net->job, &motion.proposed.lost))
		return false;
	consider(net->quorum, link->pe, &motion, answer);
	return true;
}

bool vigil_is_over(const struct job *job, struct vigil *vigil)
{
	uint64_t now = clock_now();

	if (vigil->counted_to && !load_relaxed(&job->file.head->status.holds))
		vigil->counted += min_u64(now - vigil->counted_to, LONGEST_GAP);
	vigil->counted_to = now;
	return health_timeout(job) && vigil->counted > health_timeout(job);
}

/* One motion, and what has come of it. All that follows needs the lock. */
struct canvass {
	struct quorum *quorum;
	struct motion motion;
	struct voter {
		struct answer answer;
		uint64_t serial; /* 0 unless it has been asked */
		bool dead;
	} * voters;
};

static void send_motion(struct canvass *canvass)
{
	static const struct active_message am = { .data = sizeof(struct motion),
						  .result = sizeof(struct answer),
						  .kind = AM_MOTION };
	struct quorum *quorum = canvass->quorum;
	const struct job *job = quorum->net->job;

	canvass->motion.decrees = quorum->decrees;
	canvass->motion.last = quorum->last;
	for (int pe = 0; pe < job->npes; pe++) {
		struct voter *voter = &canvass->voters[pe];
		struct link *link;

		*voter = (struct voter){ 0 };
		if (pe == job->rank || quorum->loss_of[pe] || neighbour_has_died(job, pe))
			continue;
		link = link_to(quorum->net, pe);
		if (!link || link->broken || !link_am(link, &am, &canvass->motion, &voter->answer))
			continue;
		voter->serial = link_issued(link);
		link_tend(link);
	}
	consider(quorum, job->rank, &canvass->motion, &canvass->voters[job->rank].answer);
}

static bool is_awaited(const struct canvass *canvass, int pe)
{
	const struct net *net = canvass->quorum->net;
	uint64_t serial = canvass->voters[pe].serial;

	return serial && link_done(net->links[pe]) < serial && !net->links[pe]->broken &&
	       !neighbour_has_died(net->job, pe);
}

/* News must arrive even so, as its sender may be about to close its connections. */
static bool is_moot(const struct canvass *canvass)
{
	const struct quorum *quorum = canvass->quorum;

	return canvass->motion.kind != MOTION_NEWS &&
	       (quorum->decrees != canvass->motion.decrees || quorum->roll.left_out ||
		load_acquire(&quorum->stopping));
}

/* Drops the lock meanwhile. */
static void put_motion(struct canvass *canvass, enum motion_kind kind)
{
	struct net *net = canvass->quorum->net;
	struct vigil vigil = { 0 };
	bool late = false;
	int pe = 0;

	canvass->motion.kind = kind;
	send_motion(canvass);
	while (pe < net->job->npes && !late && !is_moot(canvass)) {
		if (!is_awaited(canvass, pe)) {
			pe++;
			continue;
		}
		pthread_mutex_unlock(&net->lock);
		clock_sleep(LOOK_FOR_ANSWERS);
		late = vigil_is_over(net->job, &vigil);
		pthread_mutex_lock(&net->lock);
	}
	for (pe = 0; pe < net->job->npes; pe++) {
		if (late && is_awaited(canvass, pe))
			health_blame_silence(net->links[pe]);
		if (canvass->voters[pe].serial)
			link_disown(net->links[pe], &canvass->voters[pe].answer);
	}
}

/* Returns whether the ballot can go on. */
static bool heed_answer(struct canvass *canvass, int pe)
{
	struct quorum *quorum = canvass->quorum;
	struct voter *voter = &canvass->voters[pe];
	struct answer *answer = &voter->answer;
	const struct job *job = quorum->net->job;

	if (!roster_is_valid(job, &answer->dead) || !roster_is_valid(job, &answer->decree.lost))
		*answer = (struct answer){ 0 };
	/* The job has failed meanwhile, and link_abandon() has dropped the answer. */
	if (!answer->kind && voter->serial && !quorum->net->links[pe]->broken &&
	    link_done(quorum->net->links[pe]) >= voter->serial)
		return false;
	quorum->highest = max_u64(quorum->highest, answer->promised);
	if (answer->kind == ANSWER_NAMED || answer->decrees > quorum->decrees + 1)
		leave(quorum, WAS_NAMED);
	else if (answer->decrees > quorum->decrees)
		learn(quorum, &answer->decree);
	for_each_in_roster(dead, &answer->dead) canvass->voters[dead].dead = true;
	return answer->kind != ANSWER_OUTBID && !is_moot(canvass);
}

static bool has_agreed(const struct canvass *canvass, int pe)
{
	return canvass->voters[pe].answer.kind == ANSWER_YES;
}

static void suffer_defeat(struct quorum *quorum, int agreed, int missing, int first_missing)
{
	if (++quorum->defeats < DEFEATS)
		return;
	append(quorum->why, sizeof(quorum->why),
	       "it reaches %d of %d PEs, which is no majority; the first that it has lost is PE %d on %s",
	       agreed, agreed + missing, first_missing, host_name(quorum->net->job, first_missing));
	leave(quorum, quorum->why);
}

/* Returns whether a majority has agreed. */
static bool carry(struct canvass *canvass, enum motion_kind kind)
{
	struct quorum *quorum = canvass->quorum;
	int npes = quorum->net->job->npes, agreed = 0, missing = 0, first_missing = -1;
	bool has_lowest = false;

	put_motion(canvass, kind);
	for (int pe = 0; pe < npes; pe++)
		if (is_moot(canvass) || !heed_answer(canvass, pe))
			return false;
	for (int pe = 0; pe < npes; pe++) {
		if (has_agreed(canvass, pe)) {
			agreed++;
			has_lowest |= !missing;
		} else if (!quorum->loss_of[pe] && !canvass->voters[pe].dead && !missing++) {
			first_missing = pe;
		}
	}
	if (agreed > missing || (agreed == missing && has_lowest))
		return true;
	suffer_defeat(quorum, agreed, missing, first_missing);
	return false;
}

bool round_is_ripe(const struct quorum *quorum)
{
	const struct job *job = quorum->net->job;

	if (rounds_of(job, job->rank) <= quorum->roll.round)
		return false;
	for (int pe = 0; pe < job->npes; pe++)
		if (!quorum->loss_of[pe] &&
		    (pe < job->rank || rounds_of(job, pe) <= quorum->roll.round))
			return false;
	return true;
}

/* After step 1. Returns whether there is anything to propose. */
static bool choose_decree(struct canvass *canvass)
{
	const struct quorum *quorum = canvass->quorum;
	struct decree *decree = &canvass->motion.proposed;
	int npes = quorum->net->job->npes;
	uint64_t highest = 0;

	for (int pe = 0; pe < npes; pe++) {
		const struct answer *answer = &canvass->voters[pe].answer;

		if (answer->accepted > highest) {
			highest = answer->accepted;
			*decree = answer->decree;
		}
	}
	if (highest)
		return true;
	for (int pe = 0; pe < npes; pe++)
		if (!quorum->loss_of[pe] && !has_agreed(canvass, pe))
			roster_add(&decree->lost, pe);
	decree->closes = !decree->lost.count && round_is_ripe(quorum);
	return decree->lost.count || decree->closes;
}

static uint64_t next_ballot(const struct quorum *quorum)
{
	uint64_t floor = (uint64_t)quorum->decrees << DECREE_SHIFT;

	if (decree_of(quorum->highest) == quorum->decrees)
		floor = quorum->highest;
	return ((floor >> RANK_BITS) + 1) << RANK_BITS | (uint64_t)quorum->net->job->rank;
}

bool ballot_hold(struct quorum *quorum)
{
	struct net *net = quorum->net;
	struct canvass canvass = { quorum, .voters = calloc((size_t)net->job->npes,
							    sizeof(*canvass.voters)) };
	uint32_t before;
	bool decided;

	pthread_mutex_lock(&net->lock);
	before = quorum->decrees;
	canvass.motion.ballot = next_ballot(quorum);
	if (!canvass.voters) {
		leave(quorum, "it has no private memory for a vote");
	} else if (carry(&canvass, MOTION_PREPARE) && choose_decree(&canvass) &&
		   carry(&canvass, MOTION_ACCEPT)) {
		learn(quorum, &canvass.motion.proposed);
		put_motion(&canvass, MOTION_NEWS);
	}
	decided = quorum->decrees != before;
	pthread_mutex_unlock(&net->lock);
	free(canvass.voters);
	return decided;
}
