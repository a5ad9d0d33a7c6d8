// SPDX-License-Identifier: MIT
/*
 * Reductions that follow the caches, NUMA nodes and packages of one host. They give the bits of rank
 * order. So only an exact combiner may fold in the order of places.
 *
 * A short vector is the cargo of one barrier. A long one passes along a chain, whose links are the
 * members of one cache each. Every round, a link folds its members into the partial results of a batch
 * of pieces, which the link before it has left in slots:
 *
 *	         barrier   barrier   barrier   barrier
 *	link 0      | batch 0 | batch 1 | batch 2 |
 *	link 1      |         | batch 0 | batch 1 | ...
 *	link 2      |         |         | batch 0 |        The last link's results spread like a broadcast.
 */
#include "coll/fold.h"
#include "coll/tree.h"

/* In rank order, one member reads all operands. Longer ones are better shared out in slices. */
#define ORDERED_CARGO_BYTES 64
/* A shorter piece would fill the chain sooner, but take more barriers. */
#define SHORTEST_CHAIN_PIECE KIB

_Static_assert(SLOT_BYTES <= PIECE, "a slot is one piece");
_Static_assert(SLOT_BYTES % 128 == 0, "half a slot is whole cache lines");

static char *slot_at(const struct group *group, int place, uint64_t epoch)
{
	return slot_of(group, group->tree->ranks[place], epoch);
}

/* A subtree's sum is in the slot of its first member. */
static void merge_with(const struct combiner *combiner, const struct group *group,
		       const struct tree_step *step, bool is_root)
{
	char *sum = slot_at(group, step->first[0], group->epoch);

	for (uint64_t i = 1; i < step->children; i++)
		combiner->apply(is_root && i == step->children - 1 ? cargo_at(group, step) : sum,
				sum, slot_at(group, step->first[i], group->epoch),
				group->tree->cargo);
}

static void merge_sums(struct coll *coll, const struct tree_step *step, bool is_root)
{
	merge_with(coll->combiner, coll->group, step, is_root);
}

static bool step_load_term(struct coll *coll)
{
	const struct group *group = coll->group;

	cargo_load(group, coll->bytes, merge_sums);
	copy_bytes(slot_of(group, group->rank, group->epoch), coll->source, coll->bytes);
	return true;
}

/* Operands lie side by side in the order of places, so those that share a line share a cache too. */
static char *operand_at(const struct coll *coll, int place)
{
	int within = place % (int)(SLOT_BYTES / coll->bytes);

	return slot_at(coll->group, place - within, coll->group->epoch) +
	       coll->bytes * (size_t)within;
}

static void merge_in_order(struct coll *coll, const struct tree_step *step, bool is_root)
{
	const struct group *group = coll->group;
	struct tree_path *path = group->tree;
	struct fold fold = { coll, .bytes = coll->bytes, .room = 2 * round_up(coll->bytes, 64),
			     .pieces = path->operands };
	_Alignas(64) char work[3 * 2 * PIECE], result[PIECE];

	if (!is_root)
		return;
	for (int place = 0; place < group->size; place++)
		path->operands[path->ranks[place]] = operand_at(coll, place);
	fold_into(&fold, group->size, work, result, NULL, is_plain(coll));
	copy_bytes(cargo_at(group, step), result, coll->bytes);
}

static bool step_load_operand(struct coll *coll)
{
	const struct group *group = coll->group;

	cargo_load(group, coll->bytes, merge_in_order);
	copy_bytes(operand_at(coll, group->tree->places[group->rank]), coll->source, coll->bytes);
	return true;
}

static bool step_unload(struct coll *coll)
{
	if (terms_of(coll) > 0)
		copy_bytes(coll->dest, coll->group->tree->landed, coll->bytes);
	return true;
}

static bool has_one_result(const struct coll *coll)
{
	return coll->op == COLL_REDUCE || coll->op == COLL_REDUCE_ROOT;
}

coll_step *const *steps_as_cargo(const struct coll *coll)
{
	static coll_step *const exact[] = { step_load_term, step_sync, step_unload, NULL };
	static coll_step *const ordered[] = { step_load_operand, step_sync, step_unload, NULL };
	size_t size = (size_t)coll->group->size;

	if (!has_one_result(coll) || coll->bytes > SLOT_BYTES)
		return NULL;
	if (combiner_is_exact(coll->combiner) && suits_cargo(coll))
		return exact;
	return coll->bytes <= max_u64(ORDERED_CARGO_BYTES, SLOT_BYTES / size) ? ordered : NULL;
}

static const struct tree_chain *chain_of(const struct coll *coll)
{
	const struct tree_path *path = coll->group->tree;

	return combiner_is_exact(coll->combiner) ? &path->by_place : &path->by_rank;
}

static int member_of_chain(const struct coll *coll, int index)
{
	return combiner_is_exact(coll->combiner) ? coll->group->tree->ranks[index] : index;
}

/* The member in whose dest the chain ends */
static int end_of_chain(const struct coll *coll)
{
	return coll->op == COLL_REDUCE_ROOT ? coll->root :
					      member_of_chain(coll, chain_of(coll)->last);
}

/* Folds our link into piece @number of a batch of @width. */
static void fold_link(struct coll *coll, struct slice piece, int number, int width)
{
	const struct group *group = coll->group;
	const struct tree_chain *chain = chain_of(coll);
	struct fold fold = { coll, coll->source + piece.offset, .bytes = piece.bytes, PIECE };
	/* Links of any size have @width slots each. Where all are alike, those are their members'. */
	int slot = chain->link * width + number;
	_Alignas(64) char work[3 * PIECE];
	bool is_last = chain->link == chain->links - 1;
	char *out = is_last ? work : slot_of(group, member_of_chain(coll, slot), group->epoch);
	int i = chain->ours.first;
	const void *sum = chain->link ? slot_of(group, member_of_chain(coll, slot - width),
						group->epoch - 1) :
					operand(&fold, member_of_chain(coll, i++), work, false);

	for (; i < chain->ours.end; i++) {
		const void *term = operand(&fold, member_of_chain(coll, i), work + PIECE, false);
		char *to = i == chain->ours.end - 1 ? out : work;

		coll->combiner->apply(to, sum, term, wide_bytes(&fold, false));
		sum = to;
	}
	if (is_last) {
		fold_conclude(&fold, sum, group->size, work + PIECE);
		move_put(coll, end_of_chain(coll), coll->dest + piece.offset, work + PIECE,
			 piece.bytes);
	} else if (sum != out) {
		copy_bytes(out, sum, wide_bytes(&fold, false));
	}
}

static void merge_votes(struct coll *coll, const struct tree_step *step, bool is_root)
{
	merge_with(&combiners[ELEMENT_u8][COMBINE_or], coll->group, step, is_root);
}

/*
 * A piece is too short to share among the threads of a crew, so a member that has one wants slices. Each
 * member may take a form of its own, so the first barrier carries a vote.
 */
static bool step_begin_chain(struct coll *coll)
{
	const struct group *group = coll->group;

	cargo_load(group, 1, merge_votes);
	*slot_of(group, group->rank, group->epoch) =
		(char)(coll->crew && slice_of(coll->bytes, 0, group->size).bytes > SHARED_BYTES);
	coll->aux = 0;
	return step_expose(coll);
}

/* One round, which @aux counts */
static bool step_pass_along(struct coll *coll)
{
	static coll_step *const by_slices[] = { step_fold_slice, step_sync, NULL };
	const struct group *group = coll->group;
	const struct tree_chain *chain = chain_of(coll);
	int width = group->size / chain->links, members = chain->ours.end - chain->ours.first;
	int index = chain == &group->tree->by_rank ? group->rank : group->tree->places[group->rank];
	size_t piece =
		min_u64(max_u64(slice_of(coll->bytes, 0, group->size).bytes, SHORTEST_CHAIN_PIECE),
			coll->combiner->widen ? SLOT_BYTES / 2 : SLOT_BYTES);
	size_t batch = piece * (size_t)width;
	uint64_t rounds = (coll->bytes + batch - 1) / batch + (uint64_t)chain->links - 1;
	bool folds = coll->aux >= (uint64_t)chain->link;

	if (!coll->aux && *group->tree->landed) {
		coll->step = by_slices;
		return step_fold_slice(coll);
	}
	for (int i = index - chain->ours.first; folds && i < width; i += members) {
		size_t at = (coll->aux - (uint64_t)chain->link) * batch + piece * (size_t)i;

		if (at < coll->bytes)
			fold_link(coll, (struct slice){ at, min_u64(piece, coll->bytes - at) }, i,
				  width);
	}
	if (++coll->aux < rounds)
		return sync_and_repeat(coll);
	group->tree->origin = end_of_chain(coll);
	group->tree->vector = coll->dest;
	coll->aux = 0;
	return true;
}

coll_step *const *steps_along_chain(const struct coll *coll)
{
	static coll_step *const to_root[] = { step_begin_chain, step_sync, step_pass_along,
					      step_sync, NULL };
	static coll_step *const to_all[] = {
		step_begin_chain, step_sync, step_pass_along, step_sync, step_spread,
		step_sync,	  NULL
	};

	if (!has_one_result(coll) || coll->bytes < coll->group->job->tuning.tree_reduce_size ||
	    !chain_of(coll)->links)
		return NULL;
	return coll->op == COLL_REDUCE ? to_all : to_root;
}
