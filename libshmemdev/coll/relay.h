/* SPDX-License-Identifier: MIT */
/*
 * The relay: how a team on several hosts does the collectives that do not fit the scratch. Members
 * leave a piece of their data in the stage, and their leader puts it into the stage of each host that
 * needs it, ahead of its signal in the round's barrier. So nobody asks for data, waits for a receiver
 * to be ready, or answers: a round takes one trip across the network.
 *
 * A round's barrier is split, and members work on other pieces while this one travels:
 *
 *	             round 0        round 1        round 2
 *	network   |  piece 0     |  piece 1     |  piece 2     |
 *	members   |  post 1      |  post 2      |              |
 *	  post 0  |              |  take 0      |  take 1      |  take 2
 *
 * Some collectives have a second hop. Each host then *turns* its part of a piece into something that
 * a later round carries to the others, such as the result of a slice.
 *
 * Each member has RELAY_SLOTS slots, and the barrier's epoch picks one. What travels in epoch e is
 * read until the members arrive at e + 2. So the slot is free for e + 4 once e + 2 is over, or, for
 * a host's own members, once they have all arrived there. Collectives thus need no barrier between them.
 */
#ifndef SHMEMDEV_COLL_RELAY_H
#define SHMEMDEV_COLL_RELAY_H

#include "coll/steps.h"

typedef void relay_work(struct coll *coll);

/* What a family of collectives does. All but the first work on the piece at the stage's @at. */
struct relaying {
	/* Follows the staging's @lay_out. Sets the stage's @piece, and the relay's choices. */
	relay_work *begin;
	relay_work *post; /* from a member's buffers to its slot */
	relay_work *combine; /* if the relay @combines: once all of a host's members have posted */
	relay_work *ship; /* by the leader */
	relay_work *read_labels; /* if not NULL: once the first piece has come */
	relay_work *turn, *ship_turned; /* the second hop; the leader ships */
	relay_work *take; /* from the slots to a member's buffers */
};

/* A member's state during one collective */
struct relay {
	const struct relaying *ops;
	uint64_t first, epoch; /* of the first round, and of the one that ships the current piece */
	size_t round, posted; /* the second counts pieces */
	int root_host; /* -1 unless the collective has a root */

	/* The choices */
	size_t lag; /* rounds from a piece's first hop to its second, or 0 if it has none */
	bool takes_early; /* this host needs only the first hop */
	bool combines;
	bool may_overflow; /* the staging's @finish needs its barrier */

	/* For relay_folds.c */
	int lanes; /* vectors that are folded apart */
	size_t wide; /* how many times as long as an operand a host's sum can be */
	size_t sums, inbox, results; /* where these begin in a slot; the operands come first */
	struct folding {
		enum {
			FOLD_MEMBERS, /* of our host, into its sum */
			FOLD_HOSTS, /* their sums, into the result */
			FOLD_PREFIX, /* the sums of the hosts before ours, and then its members */
		} what;
		const char
			*source; /* if not NULL: symmetric, and in place of the stage's @pieces */
		char *out;
		size_t bytes;
	} folding;
};

extern coll_step *const relayed_steps[];
extern const struct relaying relayed_moves, relayed_folds;

/* Whether symmetric blocks of @bytes should be relayed, and not go straight to their places */
bool relay_suits_move(const struct coll *coll, size_t bytes);
bool relay_suits_fold(const struct coll *coll);
/* Whether a reduction or scan is one for relayed_folds. The other scans move all their operands. */
bool relay_sums_hosts(const struct coll *coll);

/* A longer piece would only push the others out of the cache. */
#define LONGEST_PIECE MIB
/* Below this, sharing messages and saving trips is worth more than copies and bytes are. */
#define SHORT_BYTES (64 * KIB)

/* The length of a piece for blocks of up to @longest, if there is @room for that much */
static inline size_t piece_within(size_t room, size_t longest)
{
	size_t piece = min_u64(room, round_up(min_u64(longest ?: 1, LONGEST_PIECE), 64));

	return round_down(piece, piece < 64 ? 16 : 64);
}

/* The symmetric offset of a member's slot, which is valid on its host */
static inline uint64_t relay_slot(const struct group *group, int rank, uint64_t epoch)
{
	return stage_rows(group->job, group->blocks[rank]) +
	       epoch % RELAY_SLOTS * (group->job->window->stage_part / RELAY_SLOTS);
}

/* The place of @index among the @count - 1 that are not @ours */
static inline size_t place_among_others(int index, int ours, int count)
{
	return (size_t)(index > ours ? index - ours - 1 : index + count - ours - 1);
}

size_t relay_pieces(const struct coll *coll);
/* For a leader: @data is at @offset on @host when this round is over. */
void relay_send(struct coll *coll, int host, uint64_t offset, const void *data, size_t bytes);

/*
 * Whether we lead our host, and send our own data from the program's buffers, with no copy in a slot.
 * A put from there has to wait until its buffer is free, which many hosts would wait for in turn.
 */
static inline bool relay_sends_in_place(const struct hierarchy *hierarchy)
{
	return !hierarchy->local_rank && signals_all_hosts(hierarchy);
}

/* In fold.c: does the relay's @folding, as far as it falls to @part. */
void fold_relayed(struct coll *coll, struct slice part);
/* The members load from each other's sources, so a private or constant one moves to @dest. */
coll_step step_expose;

#endif
