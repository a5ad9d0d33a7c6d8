/* SPDX-License-Identifier: MIT */
/*
 * The members' agreement on who is lost, where no launcher can say. ballot.c has the protocol.
 *
 * It numbers the losses from 1, in the same order on all PEs. It also closes rounds: a round is a
 * barrier of the members that are left, and all that pass it count the same number of losses.
 */
#ifndef SHMEMDEV_NET_QUORUM_H
#define SHMEMDEV_NET_QUORUM_H

#include "job/job.h"

/* What a job does about the decisions. The agent calls them, with no lock held. */
struct quorum_ops {
	/* For each loss in turn. Nothing more from @pe is served by then. */
	void (*lose)(struct job *job, int pe, uint32_t number);
	/* This PE is lost to the others, or has lost too many of them. */
	void (*leave)(struct job *job, const char *why);
};

struct roll {
	uint64_t round; /* the last that has closed */
	uint32_t settled; /* the losses by then */
	uint32_t losses; /* and by now */
	const char *left_out; /* NULL, or why this PE is no member any more */
};

/*
 * A PE always votes. Between these two a thread, its agent, also looks for losses and proposes them.
 * @ops may be NULL. The first returns an errno, and all of this works in a job that has failed.
 */
int quorum_start(struct job *job, const struct quorum_ops *ops);
void quorum_stop(struct job *job);

enum round_kind {
	ROUND_PLAIN,
	ROUND_SUMMONS, /* all hosts are told that we are in it: see pe_is_lost() */
	ROUND_LAST /* the members go once it has closed, and so are not missed */
};

/* Enters the next round, and returns its number. */
uint64_t quorum_enter(struct job *job, enum round_kind kind);
/* The job file's @boot_bell rings when it changes. */
struct roll quorum_roll(struct job *job);
/* How long it can take to lose a member that has fallen silent */
uint64_t quorum_patience(const struct job *job);
/* 0, or the number of the loss of @pe */
uint32_t quorum_loss_of(const struct job *job, int pe);
/* Gets up to 4 KiB from @pe. Returns false, if not at once, when one of the two is lost. */
bool quorum_fetch(struct job *job, int pe, uint64_t offset, void *dest, size_t bytes);

#endif
