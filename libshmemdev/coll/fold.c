// SPDX-License-Identifier: MIT
/* The steps that fold. Which of them a reduction takes is for reduce.c to choose. */
#include "coll/fold.h"

#include <stdlib.h>

/* Across hosts, a piece is long enough to hide a round trip. */
#define NETWORK_PIECE (256 * KIB)
/* A partial result for each level of the tallest tree, an operand, and that operand before widening */
#define BUFFERS_ACROSS_HOSTS 9
#define BUFFERS 3

/* The sum that the leader of @host stands for. In a relay, one of several members comes widened. */
static const void *leaf_of(const struct fold *fold, int host, char *buffer)
{
	const struct hierarchy *hierarchy = fold->coll->group->hierarchy;
	int leader = host_member(hierarchy, host, 0);

	if (fold->pieces && fold->coll->combiner->widen && host_size(hierarchy, host) > 1)
		return fold->pieces[leader] + 2 * fold->at;
	return operand(fold, leader, buffer, false);
}

/*
 * Folds the subtree of @span that begins with @host, in @work and the buffers after it. The last step
 * writes @out, if there is a step. Returns where the sum is.
 */
static const void *fold_subtree(const struct fold *fold, int host, int span, char *work, void *out)
{
	const struct hierarchy *hierarchy = fold->coll->group->hierarchy;
	const struct combiner *combiner = fold->coll->combiner;
	int below = span / TREE_HOSTS, count;
	const void *sum = NULL;

	if (span == fold->leaves)
		return leaf_of(fold, host, work);
	count = below ? (int)min_u64(TREE_HOSTS,
				     (uint64_t)(hierarchy->hosts - host + below - 1) / below) :
			host_size(hierarchy, host);
	for (int i = 0; i < count; i++) {
		char *buffer = i ? work + fold->room : work, *to = i == count - 1 ? out : work;
		const void *term =
			below ? fold_subtree(fold, host + i * below, below, buffer, buffer) :
				operand(fold, host_member(hierarchy, host, i), buffer, false);

		if (i)
			(host && combiner->apply_later ? combiner->apply_later : combiner->apply)(
				to, sum, term, wide_bytes(fold, false));
		sum = i ? to : term;
	}
	return sum;
}

void fold_conclude(const struct fold *fold, const void *sum, int terms, void *out)
{
	const struct combiner *combiner = fold->coll->combiner;
	/* A sum that was widened is in a buffer of ours. */
	char *work = combiner->widen ? (char *)sum : out;

	if (sum != work)
		copy_bytes(out, sum, fold->bytes);
	if (combiner->divide)
		combiner->divide(work, terms, wide_bytes(fold, false));
	if (combiner->widen)
		combiner->narrow(out, (const float *)work, fold->bytes / sizeof(uint16_t));
}

static int whole_span(const struct hierarchy *hierarchy)
{
	int span = 1;

	while (span < hierarchy->hosts)
		span *= TREE_HOSTS;
	return span;
}

NOINLINE void fold_generally(const struct fold *fold, int count, char *work, void *out, void *copy)
{
	const struct coll *coll = fold->coll;
	const struct hierarchy *hierarchy = coll->group->hierarchy;
	const void *sum;

	sum = hierarchy && coll->op < COLL_INSCAN ?
		      fold_subtree(fold, 0, whole_span(hierarchy), work, work) :
		      fold_ranks(fold, count, work, work, NULL, false);
	fold_conclude(fold, sum, count, out);
	if (copy)
		copy_bytes(copy, out, fold->bytes);
}

typedef void piece_work(struct coll *coll, struct fold *fold, size_t offset, char *work,
			bool plain);

/*
 * Does @each on the pieces of @slice. The first of the buffers at @work is for a result. The
 * operands are at that offset in @source, unless @each changes that. Unless it @fetches them, they
 * are on this host.
 */
ALWAYS_INLINE void for_pieces(struct coll *coll, struct slice slice, piece_work *each, bool plain,
			      bool fetches)
{
	_Alignas(64) char stack[(1 + BUFFERS) * 2 * PIECE];
	bool hosts = !plain && fetches && coll->group->hierarchy;
	size_t piece = hosts ? min_u64(round_up(slice.bytes, 64), NETWORK_PIECE) : PIECE;
	struct fold fold = { coll, .room = !plain && coll->combiner->widen ? 2 * piece : piece };
	size_t end = slice.offset + slice.bytes, needed = (1 + BUFFERS_ACROSS_HOSTS) * fold.room;
	char *work = hosts && needed > sizeof(stack) ? malloc(needed) : stack;

	if (!work) {
		group_break(coll->group, job_fail(coll->group->job, coll->call,
						  "out of private memory for a reduction"));
		return;
	}
	for (size_t offset = slice.offset; offset < end; offset += piece) {
		fold.operands = coll->source + offset;
		fold.bytes = min_u64(piece, end - offset);
		each(coll, &fold, offset, work, plain);
	}
	if (work != stack)
		free(work);
}

/* Defines a function that does @each on a slice, for any combiner and layout. */
#define ON_PIECES(name, each, fetches)                                 \
	static void name(struct coll *coll, struct slice slice)        \
	{                                                              \
		if (likely(is_plain(coll)))                            \
			for_pieces(coll, slice, each, true, fetches);  \
		else                                                   \
			for_pieces(coll, slice, each, false, fetches); \
	}

ALWAYS_INLINE void staged_piece(struct coll *coll, struct fold *fold, size_t offset, char *work,
				bool plain)
{
	const struct stage *stage = coll->group->stage;
	bool fused = stage->results > 1;
	char *out = stage->places[0] + offset;

	fold->pieces = stage->pieces;
	fold->at = offset;
	fold_into(fold, stage->terms, work, out, fused ? stage->places[1] + offset : NULL, plain);
	for (int i = 1 + fused; i < stage->results; i++)
		copy_bytes(stage->places[i] + offset, out, fold->bytes);
}

ON_PIECES(fold_staged, staged_piece, false)

void fold_pieces(struct coll *coll, struct slice part)
{
	fold_staged(coll, part);
}

/* Our prefix of a scan: the sums of the hosts before ours, and then our host's members */
static const void *fold_prefix(const struct fold *fold, char *work)
{
	const struct hierarchy *hierarchy = fold->coll->group->hierarchy;
	int host = hierarchy->host, first = leader_after(hierarchy, 0);
	const void *sum = NULL;

	for (int i = 0; i < host + terms_of(fold->coll) - first; i++) {
		char *buffer = i ? work + fold->room : work;
		const void *term = i < host ? leaf_of(fold, i, buffer) :
					      operand(fold, first + i - host, buffer, false);

		if (i)
			fold->coll->combiner->apply(work, sum, term, wide_bytes(fold, false));
		sum = i ? work : term;
	}
	return sum;
}

/* The result of all members, from their hosts' sums */
static void fold_sums(const struct fold *fold, char *work, char *out)
{
	const struct combiner *combiner = fold->coll->combiner;
	const struct group *group = fold->coll->group;

	fold_conclude(fold,
		      fold_subtree(fold, 0, whole_span(group->hierarchy), work,
				   combiner->widen ? work : out),
		      group->size, out);
}

/*
 * Widening may shuffle the elements of a piece, so every host has to cut a vector at the same places.
 * A piece thus falls to the part in which it begins.
 */
void fold_relayed(struct coll *coll, struct slice part)
{
	const struct stage *stage = coll->group->stage;
	const struct folding *folding = &stage->relay.folding;
	size_t wide = coll->combiner->widen ? 2 : 1, piece = PIECE / wide;
	struct fold fold = { coll, .leaves = folding->what == FOLD_HOSTS, .room = PIECE,
			     .pieces = folding->source ? NULL : stage->pieces };
	_Alignas(64) char work[BUFFERS_ACROSS_HOSTS * PIECE];

	for (size_t at = round_up(part.offset, piece); at < part.offset + part.bytes; at += piece) {
		fold.operands = folding->source ? folding->source + at : NULL;
		fold.at = at;
		fold.bytes = min_u64(piece, folding->bytes - at);
		if (folding->what == FOLD_MEMBERS)
			fold_subtree(&fold, coll->group->hierarchy->host, 1, work,
				     folding->out + wide * at);
		else if (folding->what == FOLD_HOSTS)
			fold_sums(&fold, work, folding->out + at);
		else
			fold_conclude(&fold, fold_prefix(&fold, work), terms_of(coll),
				      folding->out + at);
	}
}

/* A small reduction: all operands are in the scratch, which is one piece. */
bool step_fold_scratch(struct coll *coll)
{
	const struct group *group = coll->group;
	const char *shares = coll->op == COLL_REDUCE_SCATTER ?
				     NULL :
				     scratch_of_shares(group, coll->bytes, group->epoch - 1);
	struct fold fold = { coll, shares, true, .bytes = coll->bytes,
			     2 * round_up(coll->bytes, 64) };
	_Alignas(64) char work[BUFFERS * 2 * PIECE];
	int count = terms_of(coll);

	_Static_assert(SCRATCH_FAR_BYTES <= PIECE, "a share is one piece");
	_Static_assert(BUFFERS_ACROSS_HOSTS * SCRATCH_SHARE_ACROSS_HOSTS <= BUFFERS * PIECE,
		       "they fit");
	if (count > 0 && is_plain(coll))
		fold_into(&fold, count, work, coll->dest, NULL, true);
	else if (count > 0)
		fold_into(&fold, count, work, coll->dest, NULL, false);
	else if (!count)
		memset(coll->dest, 0, coll->bytes);
	return true;
}

/* Into our own dest, from the same offset of our block of every source */
ALWAYS_INLINE void fold_own_piece(struct coll *coll, struct fold *fold, size_t offset, char *work,
				  bool plain)
{
	if (coll->op == COLL_REDUCE_SCATTER)
		fold->operands += coll->bytes * (size_t)coll->group->rank;
	fold_into(fold, coll->group->size, work + fold->room, coll->dest + offset, NULL, plain);
}

ON_PIECES(fold_own, fold_own_piece, true)

/* The same for a plain reduction to all of one piece, which needs no loop */
bool step_fold_whole(struct coll *coll)
{
	struct fold fold = { coll, coll->source, .bytes = coll->bytes, PIECE };
	_Alignas(64) char work[2 * PIECE];

	fold_into(&fold, coll->group->size, work, coll->dest, NULL, true);
	return true;
}

bool step_fold_own(struct coll *coll)
{
	return share_out(coll, (struct slice){ 0, coll->bytes }, fold_own);
}

/* Into the dest of every member, or of the root. The fold's last pass also writes the next member's. */
ALWAYS_INLINE void deliver_piece(struct coll *coll, struct fold *fold, size_t offset, char *work,
				 bool plain)
{
	const struct group *group = coll->group;
	bool to_all = coll->op == COLL_REDUCE;
	char *dest = coll->dest + offset, *copy;
	char *out = to_all || group->rank == coll->root ? dest : work;
	bool fused = to_all && group->size > 1 &&
		     move_reach(coll, rank_after(group, 1), dest, fold->bytes, &copy);

	fold_into(fold, group->size, work + fold->room, out, fused ? copy : NULL, plain);
	for (int i = 1 + fused; to_all && i < group->size; i++)
		move_put(coll, rank_after(group, i), dest, out, fold->bytes);
	if (out != dest)
		move_put(coll, coll->root, dest, out, fold->bytes);
}

ON_PIECES(deliver, deliver_piece, true)

/* Each member's prefix goes to it once its own operand, which in place is there, has been read. */
ALWAYS_INLINE void scan_piece(struct coll *coll, struct fold *fold, size_t offset, char *work,
			      bool plain)
{
	char *result = work, *sum = work + fold->room, *buffer = sum + fold->room;
	const char *prefix = !plain && coll->combiner->widen ? result : sum;

	memset((char *)prefix, 0, fold->bytes);
	for (int rank = 0; rank < coll->group->size; rank++) {
		const void *term = operand(fold, rank, buffer, plain);

		if (coll->op == COLL_EXSCAN) {
			term = term == buffer ? term : memcpy(buffer, term, fold->bytes);
			move_put(coll, rank, coll->dest + offset, prefix, fold->bytes);
		}
		if (rank)
			coll->combiner->apply(sum, sum, term, wide_bytes(fold, plain));
		else
			memcpy(sum, term, wide_bytes(fold, plain));
		if (prefix != sum)
			fold_conclude(fold, sum, rank + 1, result);
		if (coll->op == COLL_INSCAN)
			move_put(coll, rank, coll->dest + offset, prefix, fold->bytes);
	}
}

ON_PIECES(scan, scan_piece, true)

/* Each member folds one slice of the vector for all. Nobody else touches it, in any buffer. */
bool step_fold_slice(struct coll *coll)
{
	return share_out(coll, slice_of(coll->bytes, coll->group->rank, coll->group->size),
			 coll->op < COLL_INSCAN ? deliver : scan);
}

bool step_expose(struct coll *coll)
{
	if (symmetric_offset(coll->group->job, coll->source, coll->bytes) == OFFSET_NONE) {
		copy_bytes(coll->dest, coll->source, coll->bytes);
		coll->source = coll->dest;
		coll->exposed = true;
	}
	return true;
}

/* Across hosts: folds the subtree of span @aux that begins with our host, into our leader's dest. */
ALWAYS_INLINE void subtree_piece(struct coll *coll, struct fold *fold, size_t offset, char *work,
				 bool plain)
{
	const struct hierarchy *hierarchy = coll->group->hierarchy;
	int span = (int)coll->aux;
	const void *sum;

	(void)plain;
	if (!hierarchy)
		__builtin_unreachable();
	fold->leaves = span / TREE_HOSTS;
	if (fold->leaves)
		fold->operands = coll->dest + offset;
	sum = fold_subtree(fold, hierarchy->host, span, work, work);
	if (span >= hierarchy->hosts)
		fold_conclude(fold, sum, coll->group->size, coll->dest + offset);
	else if (sum != coll->dest + offset)
		move_put(coll, leader_after(hierarchy, 0), coll->dest + offset, sum, fold->bytes);
}

static void fold_our_subtree(struct coll *coll, struct slice slice)
{
	for_pieces(coll, slice, subtree_piece, false, true);
}

bool step_fold_host(struct coll *coll)
{
	const struct hierarchy *hierarchy = coll->group->hierarchy;

	coll->aux = 1;
	return share_out(
		coll,
		slice_of(coll->bytes, hierarchy->local_rank, host_size(hierarchy, hierarchy->host)),
		fold_our_subtree);
}

/* From the hosts' sums in the leaders' dests, into ours */
ALWAYS_INLINE void hosts_piece(struct coll *coll, struct fold *fold, size_t offset, char *work,
			       bool plain)
{
	fold->leaves = 1;
	fold->operands = coll->dest + offset;
	fold_into(fold, coll->group->size, work, coll->dest + offset, NULL, plain);
}

static void fold_hosts(struct coll *coll, struct slice slice)
{
	for_pieces(coll, slice, hosts_piece, false, true);
}

/* Nobody else touches our slice of any leader's dest, so the result can replace the operands. */
bool step_fold_hosts(struct coll *coll)
{
	const struct hierarchy *hierarchy = coll->group->hierarchy;
	struct slice slice = slice_of(coll->bytes, hierarchy->host, hierarchy->hosts);

	if (hierarchy->local_rank)
		return true;
	share_out(coll, slice, fold_hosts);
	for (int i = 1; i < hierarchy->hosts; i++)
		send_to_member(coll, leader_after(hierarchy, i), coll->dest + slice.offset,
			       coll->dest + slice.offset, slice.bytes);
	return true;
}

bool step_take_result(struct coll *coll)
{
	copy_from_leader(coll, coll->bytes);
	return true;
}

bool step_start_tree(struct coll *coll)
{
	coll->aux = 1;
	if (!coll->group->hierarchy->local_rank)
		fold_our_subtree(coll, (struct slice){ 0, coll->bytes });
	return true;
}

/* Cut into slices, a short vector would all fall to one leader, which would fetch from every host. */
bool step_climb_tree(struct coll *coll)
{
	const struct group *group = coll->group;
	const struct hierarchy *hierarchy = group->hierarchy;

	while (coll->aux < (uint64_t)hierarchy->hosts && !group_error(group)) {
		if (!step_sync(coll))
			return false;
		coll->aux *= TREE_HOSTS;
		if (!hierarchy->local_rank && hierarchy->host % coll->aux == 0)
			fold_our_subtree(coll, (struct slice){ 0, coll->bytes });
	}
	if (!group->rank)
		copy_bytes(group_scratch(group, coll->bytes, group->epoch), coll->dest,
			   coll->bytes);
	return true;
}

bool step_read_result(struct coll *coll)
{
	copy_bytes(coll->dest, group_scratch(coll->group, coll->bytes, coll->group->epoch - 1),
		   coll->bytes);
	return true;
}
