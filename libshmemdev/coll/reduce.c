// SPDX-License-Identifier: MIT
/*
 * Reductions: to all, to a root or scattered, and scans; for every type and operation.
 *
 * The order of folding depends only on where the members are, so every algorithm gives the same
 * bits. On one host it is rank order. Across hosts, each host's members are folded in rank order,
 * then runs of 8 hosts, then runs of 8 of those, and so on. A "subtree" is one of those parts; its
 * span is how many hosts it covers. A scan is always in rank order.
 */
#include <stdlib.h>

#include "coll/mirror.h"
#include "coll/stage.h"

/* On one host, a piece of each operand and of the result fit the first-level cache together. */
#define PIECE (4 * KIB)
/* Across hosts, a piece is long enough to hide a round trip. */
#define NETWORK_PIECE (256 * KIB)
/* From here on, a job's crew gains more than it takes to wake. */
#define CREW_BYTES (256 * KIB)
/* A partial result for each level of the tallest tree, an operand, and that operand before widening */
#define BUFFERS_ACROSS_HOSTS 9
#define BUFFERS 3

/* The folding of one piece of the vector */
struct fold {
	struct coll *coll;
	const char *operands; /* a symmetric address, or the first in the scratch */
	bool in_scratch;
	int leaves; /* 0 if the operands are the members'; else the span of the subtrees that they sum */
	size_t bytes; /* of an operand */
	size_t room; /* from one buffer to the next; the 16-bit types take twice their bytes */
	const char *const
		*pieces; /* if not NULL: each member's operand is @at bytes into its own */
	size_t at;
};

/*
 * What follows is written once, and inlined twice: with @plain for the usual case, which is one host
 * and a combiner that neither widens nor divides.
 */
ALWAYS_INLINE bool is_plain(const struct coll *coll)
{
	return !((uintptr_t)coll->group->hierarchy | (uintptr_t)coll->combiner->divide |
		 (uintptr_t)coll->combiner->widen);
}

/* Member @rank's operand, which it may have to copy to @spare */
ALWAYS_INLINE const void *raw_operand(const struct fold *fold, int rank, char *spare)
{
	if (fold->pieces)
		return fold->pieces[rank] + fold->at;
	if (!fold->in_scratch)
		return move_view(fold->coll, rank, fold->operands, fold->bytes, spare);
	if (fold->operands)
		return fold->operands + fold->bytes * (size_t)rank;
	return scratch_block_from(fold->coll, rank);
}

/* The same, ready for the combiner. It may use @buffer, and the next to widen. */
ALWAYS_INLINE const void *operand(const struct fold *fold, int rank, char *buffer, bool plain)
{
	const struct combiner *combiner = fold->coll->combiner;
	bool widens = !plain && combiner->widen;
	const void *raw = raw_operand(fold, rank, widens ? buffer + fold->room : buffer);

	if (!widens)
		return raw;
	combiner->widen((float *)buffer, raw, fold->bytes / sizeof(uint16_t));
	return buffer;
}

ALWAYS_INLINE size_t wide_bytes(const struct fold *fold, bool plain)
{
	return !plain && fold->coll->combiner->widen ? 2 * fold->bytes : fold->bytes;
}

/*
 * Folds the members below @count. Only the last step writes @out, which in place is an operand until
 * then, and with it @copy unless that is NULL. Returns where the result is.
 */
ALWAYS_INLINE const void *fold_ranks(const struct fold *fold, int count, char *work, void *out,
				     void *copy, bool plain)
{
	const struct combiner *combiner = fold->coll->combiner;
	const void *sum = operand(fold, 0, work, plain);

	for (int rank = 1; rank < count; rank++) {
		const void *term = operand(fold, rank, work + fold->room, plain);
		void *to = rank == count - 1 ? out : work;

		if (copy && to == out)
			combiner->apply_twice(to, copy, sum, term, fold->bytes);
		else
			combiner->apply(to, sum, term, wide_bytes(fold, plain));
		sum = to;
	}
	return sum;
}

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

/* Makes the result of @terms members from their @sum: divides an average, and rounds once. */
static void conclude(const struct fold *fold, const void *sum, int terms, void *out)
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

static NOINLINE void fold_generally(const struct fold *fold, int count, char *work, void *out,
				    void *copy)
{
	const struct coll *coll = fold->coll;
	const struct hierarchy *hierarchy = coll->group->hierarchy;
	const void *sum;

	if (count == 2 && coll->combiner->apply_narrow && !fold->leaves) {
		sum = raw_operand(fold, 0, work);
		coll->combiner->apply_narrow(out, copy ?: out, sum,
					     raw_operand(fold, 1, work + fold->room), fold->bytes);
		return;
	}
	sum = hierarchy && coll->op < COLL_INSCAN ?
		      fold_subtree(fold, 0, whole_span(hierarchy), work, work) :
		      fold_ranks(fold, count, work, work, NULL, false);
	conclude(fold, sum, count, out);
	if (copy)
		memcpy(copy, out, fold->bytes);
}

/* Writes the result of the members below @count to @out, and to @copy if that is given. */
ALWAYS_INLINE void fold_into(const struct fold *fold, int count, char *work, void *out, void *copy,
			     bool plain)
{
	const void *sum;

	if (!plain) {
		struct fold escaping = *fold;

		fold_generally(&escaping, count, work, out, copy);
		return;
	}
	sum = fold_ranks(fold, count, work, out, copy, true);
	if (sum != out)
		copy_bytes(out, sum, fold->bytes);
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
		memcpy(stage->places[i] + offset, out, fold->bytes);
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

	if (group->size == 2 && combiner->apply_narrow)
		combiner->apply_narrow(out, out, raw_operand(fold, 0, NULL),
				       raw_operand(fold, 1, NULL), fold->bytes);
	else
		conclude(fold,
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
			conclude(&fold, fold_prefix(&fold, work), terms_of(coll),
				 folding->out + at);
	}
}

/* A small reduction: all operands are in the scratch, which is one piece. */
static bool step_fold_scratch(struct coll *coll)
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
static bool step_fold_whole(struct coll *coll)
{
	struct fold fold = { coll, coll->source, .bytes = coll->bytes, PIECE };
	_Alignas(64) char work[2 * PIECE];

	fold_into(&fold, coll->group->size, work, coll->dest, NULL, true);
	return true;
}

static bool step_fold_own(struct coll *coll)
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
			conclude(fold, sum, rank + 1, result);
		if (coll->op == COLL_INSCAN)
			move_put(coll, rank, coll->dest + offset, prefix, fold->bytes);
	}
}

ON_PIECES(scan, scan_piece, true)

/* Each member folds one slice of the vector for all. Nobody else touches it, in any buffer. */
static bool step_fold_slice(struct coll *coll)
{
	return share_out(coll, slice_of(coll->bytes, coll->group->rank, coll->group->size),
			 coll->op < COLL_INSCAN ? deliver : scan);
}

bool step_expose(struct coll *coll)
{
	if (symmetric_offset(coll->group->job, coll->source, coll->bytes) == OFFSET_NONE)
		coll->source = memcpy(coll->dest, coll->source, coll->bytes);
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
		conclude(fold, sum, coll->group->size, coll->dest + offset);
	else if (sum != coll->dest + offset)
		move_put(coll, leader_after(hierarchy, 0), coll->dest + offset, sum, fold->bytes);
}

static void fold_our_subtree(struct coll *coll, struct slice slice)
{
	for_pieces(coll, slice, subtree_piece, false, true);
}

static bool step_fold_host(struct coll *coll)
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
static bool step_fold_hosts(struct coll *coll)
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

static bool step_take_result(struct coll *coll)
{
	copy_from_leader(coll, coll->bytes);
	return true;
}

static bool step_start_tree(struct coll *coll)
{
	coll->aux = 1;
	if (!coll->group->hierarchy->local_rank)
		fold_our_subtree(coll, (struct slice){ 0, coll->bytes });
	return true;
}

/* Cut into slices, a short vector would all fall to one leader, which would fetch from every host. */
static bool step_climb_tree(struct coll *coll)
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

static bool step_read_result(struct coll *coll)
{
	copy_bytes(coll->dest, group_scratch(coll->group, coll->bytes, coll->group->epoch - 1),
		   coll->bytes);
	return true;
}

/* The algorithms. In the first two, the operands travel in the scratch. */
static coll_step *const by_shares[] = { step_post, step_sync, step_fold_scratch, NULL };
static coll_step *const by_blocks[] = { step_post_blocks, step_sync, step_fold_scratch, NULL };
static coll_step *const up_the_tree[] = {
	step_expose, step_sync, step_start_tree, step_climb_tree, step_sync, step_read_result, NULL
};
static coll_step *const hosts_first[] = { step_expose,	    step_sync,	     step_fold_host,
					  step_sync,	    step_fold_hosts, step_sync,
					  step_take_result, step_sync,	     NULL };
static coll_step *const each_for_itself[] = { step_sync, step_fold_own, step_sync, NULL };
static coll_step *const whole_for_itself[] = { step_sync, step_fold_whole, step_sync, NULL };
static coll_step *const by_slices[] = { step_expose, step_sync, step_fold_slice, step_sync, NULL };

/* From here on, @op is the collective's, as an argument so that the usual one can be a constant. */

/* The steps where the members load each other's sources, which are @in_place or not */
ALWAYS_INLINE coll_step *const *steps_for_sources(const struct coll *coll, enum coll_op op,
						  bool in_place)
{
	const struct group *group = coll->group;

	if (op != COLL_REDUCE)
		return op == COLL_REDUCE_SCATTER ? each_for_itself : by_slices;
	/* A host's sum is kept in its leader's dest, which must be wide enough for it. */
	if (group->hierarchy && !coll->combiner->widen)
		return group_scratch(group, coll->bytes, 0) ? up_the_tree : hosts_first;
	/* Folding the whole vector is cheaper than slicing it while the others' data is one piece. */
	if (!in_place && coll->bytes <= PIECE && coll->bytes * (size_t)(group->size - 1) <= PIECE)
		return is_plain(coll) ? whole_for_itself : each_for_itself;
	return by_slices;
}

/* Gives the symmetric offset of dest, or 0 where that is local; or OFFSET_PRIVATE for the stage. */
ALWAYS_INLINE int require_buffers(const struct coll *coll, enum coll_op op, uint64_t *dest)
{
	const struct group *group = coll->group;
	const char *call = coll->call;
	struct job *job = group->job;
	size_t bytes = coll->bytes;
	uint64_t source;

	if (op == COLL_REDUCE_SCATTER) {
		if (require_either(group, call, "source", coll->source,
				   size_mul(bytes, (size_t)group->size), READ, &source))
			return JOB_FAILED;
		*dest = source == OFFSET_PRIVATE ? source : 0;
		return require_local(job, call, "dest", coll->dest, bytes) ?:
			       require_own_block(coll, coll->source, coll->dest);
	}
	if (op != COLL_REDUCE_ROOT) {
		if (require_dest(coll, bytes, dest) ||
		    require_local(job, call, "source", coll->source, bytes))
			return JOB_FAILED;
	} else if (require_rank(call, "root PE", group, coll->root) ||
		   require_either(group, call, "dest", coll->dest, bytes,
				  group->rank == coll->root ? WRITTEN : UNUSED, dest) ||
		   require_either(group, call, "source", coll->source, bytes, READ, &source)) {
		return JOB_FAILED;
	} else if (source == OFFSET_PRIVATE) {
		/* Only the root's dest may be written, so a private source cannot move there. */
		*dest = source;
	}
	if (unlikely(ranges_overlap(coll->dest, bytes, coll->source, bytes)) &&
	    coll->dest != coll->source && coll->dest)
		return job_fail(job, call, "dest %p and source %p overlap, but are not the same",
				(void *)coll->dest, (const void *)coll->source);
	return 0;
}

/* Members must also agree on dest, the root and the combiner. */
ALWAYS_INLINE int choose(struct coll *coll, enum coll_op op, coll_step *const *steps, uint64_t dest,
			 uint64_t detail)
{
	uint64_t combiner = (uintptr_t)coll->combiner - (uintptr_t)combiners;
	uint64_t root = op == COLL_REDUCE_ROOT ? (uint64_t)coll->root : 0;

	coll->op = op;
	/* An offset and a root do not fit one word, as a root can take 18 bits. */
	return coll_choose(coll, steps, coll->bytes, detail,
			   hash_mix(dest, hash_mix(root, 0)) + combiner);
}

ALWAYS_INLINE void choose_crew(struct coll *coll, size_t bytes)
{
	coll->crew = bytes >= CREW_BYTES ? coll->group->job->crew : NULL;
}

int settle_reducescatterv(struct coll *coll)
{
	struct tally tally;

	if (require_counts(coll, coll->counts, &tally) ||
	    require_either(coll->group, coll->call, "source", coll->source, tally.total, READ,
			   &(uint64_t){ 0 }) ||
	    require_dest(coll, tally.ours.bytes, &(uint64_t){ 0 }) ||
	    require_in_place(coll, coll->source, tally.total, coll->dest, tally.ours))
		return JOB_FAILED;
	if (!coll->crew)
		choose_crew(coll, tally.longest);
	coll->aux = tally.longest;
	return choose(coll, COLL_REDUCE_SCATTERV, coll->step, tally.hash, tally.total);
}

/* All must have their sources at one place. A private one will be in dest. */
ALWAYS_INLINE uint64_t offset_of_source(const struct coll *coll, uint64_t dest)
{
	uint64_t source = symmetric_offset(coll->group->job, coll->source, coll->bytes);

	return source == OFFSET_NONE ? dest : source;
}

/* For symmetric buffers on a team that has a relay */
static NOINLINE int plan_across_hosts(struct coll *coll, uint64_t dest)
{
	uint64_t source = offset_of_source(coll, dest);
	coll_step *const *steps;

	if (coll->op == COLL_REDUCE_SCATTER && scratch_takes_blocks(coll->group, coll->bytes))
		steps = by_blocks;
	else if (relay_suits_fold(coll))
		steps = stage_reduction(coll, coll->bytes);
	else
		steps = steps_for_sources(coll, coll->op, source == dest);
	return choose(coll, coll->op, steps, dest, source + 1);
}

ALWAYS_INLINE int plan(struct coll *coll, enum coll_op op)
{
	const struct group *group = coll->group;
	uint64_t dest, source;

	choose_crew(coll, coll->bytes);
	if (require_buffers(coll, op, &dest))
		return JOB_FAILED;
	if (!coll->bytes)
		return choose(coll, op, steps_of_barrier, dest, 0);
	if (op != COLL_REDUCE_SCATTER && scratch_of_shares(group, coll->bytes, 0))
		return choose(coll, op, by_shares, dest, 0);
	if (dest >= group->staged_from && dest != OFFSET_PRIVATE)
		return plan_across_hosts(coll, dest);
	if (dest >= group->staged_from)
		return choose(coll, op,
			      op == COLL_REDUCE_SCATTER &&
					      scratch_takes_blocks(group, coll->bytes) ?
				      by_blocks :
				      stage_reduction(coll, coll->bytes),
			      dest, 0);
	source = offset_of_source(coll, dest);
	if (op == COLL_REDUCE_SCATTER && scratch_takes_blocks(group, coll->bytes))
		return choose(coll, op, by_blocks, dest, source + 1);
	return choose(coll, op, steps_for_sources(coll, op, source == dest), dest, source + 1);
}

int plan_reduce(struct coll *coll)
{
	if (likely(coll->op == COLL_REDUCE))
		return plan(coll, COLL_REDUCE);
	if (coll->op != COLL_REDUCE_SCATTERV)
		return plan(coll, coll->op);
	coll->crew = NULL;
	return choose(coll, coll->op, stage_reduction(coll, 0), 0, 0);
}

/*
 * The steps of by_shares, inlined for a plain reduction to all. If the shares are @near, the next
 * arrival takes their cache line away, so they are copied out at once.
 */
ALWAYS_INLINE int reduce_shares(struct coll *coll, bool near, char *work)
{
	const struct group *group = coll->group;
	char *scratch =
		near ? group->home->near[group->epoch & 1] : group->home->far[group->epoch & 1];
	_Alignas(16) char shares[SCRATCH_NEAR_BYTES];
	struct fold fold = { coll, near ? shares : scratch, true, .bytes = coll->bytes };
	uint64_t dest;

	if (require_buffers(coll, COLL_REDUCE, &dest))
		return JOB_FAILED;
	choose(coll, COLL_REDUCE, NULL, dest, 0);
	copy_bytes(scratch + (size_t)group->rank * fold.bytes, coll->source, fold.bytes);
	if (!fast_pass(coll) && coll_sync(coll))
		return job_error(group->job) ?: group_error(group);
	if (near)
		memcpy(shares, scratch, sizeof(shares));
	fold_into(&fold, group->size, work, coll->dest, NULL, true);
	return 0;
}

static NOINLINE int reduce_far(struct coll *coll)
{
	_Alignas(64) char work[SCRATCH_FAR_BYTES];

	return reduce_shares(coll, false, work);
}

static NOINLINE int reduce_by_steps(struct coll *coll)
{
	if (gpu_ranges_exist())
		return coll_init(coll, coll->group) ?: coll_run(coll);
	return job_error(coll->group->job) ?: plan_reduce(coll) ?: coll_run(coll);
}

int coll_reduce_now(struct coll *coll, struct group *group)
{
	_Alignas(16) char work[SCRATCH_NEAR_BYTES];
	size_t all = coll->bytes * (size_t)group->size;

	coll_bind(coll, group);
	/* The flat barrier implies one host. */
	if (coll->op != COLL_REDUCE || coll->bytes - 1 >= SCRATCH_FAR_BYTES ||
	    !fast_applies(group) || !group->has_scratch || coll->combiner->divide ||
	    coll->combiner->widen || unlikely(job_error(group->job)) || gpu_ranges_exist())
		return reduce_by_steps(coll);
	if (all <= SCRATCH_NEAR_BYTES)
		return reduce_shares(coll, true, work);
	return all <= SCRATCH_FAR_BYTES ? reduce_far(coll) : reduce_by_steps(coll);
}
