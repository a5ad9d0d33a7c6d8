// SPDX-License-Identifier: MIT
/* Broadcast. The root leaves a small message on the scratch; receivers fetch a large one. */
#include "coll/hierarchical.h"
#include "coll/move.h"

/* Below this, the root's note on where its data lies would cost more than it saves. */
#define PULL_BYTES (8 * KIB)

static bool is_root(const struct coll *coll)
{
	return coll->group->rank == coll->root;
}

static bool step_post_message(struct coll *coll)
{
	if (is_root(coll))
		copy_bytes(group_scratch(coll->group, coll->bytes, coll->group->epoch),
			   coll->source, coll->bytes);
	return true;
}

static bool step_read_message(struct coll *coll)
{
	if (!is_root(coll) || coll->to_root)
		copy_bytes(coll->dest,
			   group_scratch(coll->group, coll->bytes, coll->group->epoch - 1),
			   coll->bytes);
	return true;
}

static uint64_t *root_note(struct coll *coll)
{
	return &group_words(coll->call, coll->group, coll->root)->note;
}

/* Only the root's source means anything. The note is its offset plus one, or 0 if private. */
static bool step_announce(struct coll *coll)
{
	if (is_root(coll) && coll->bytes >= PULL_BYTES)
		*root_note(coll) = symmetric_offset(coll->source, coll->bytes) + 1;
	return true;
}

/* The root pushes a head of the message and the receivers pull the rest, so all finish together. */
static bool step_copy(struct coll *coll)
{
	const struct group *group = coll->group;
	uint64_t note = coll->bytes >= PULL_BYTES ? *root_note(coll) : 0;
	size_t head = coll->bytes;

	if (note)
		head = coll->to_root ? 0 : round_down(head / (size_t)group->size, 64);
	if (!is_root(coll)) {
		if (note)
			move_get(coll, coll->root, coll->dest + head,
				 symmetric_address(note - 1) + head, coll->bytes - head);
		return true;
	}
	for (int i = 1; head && i < group->size; i++)
		move_put(coll, rank_after(group, i), coll->dest, coll->source, head);
	if (coll->to_root && coll->dest != coll->source)
		copy_bytes(coll->dest, coll->source, coll->bytes);
	return true;
}

static bool step_retract(struct coll *coll)
{
	if (is_root(coll) && coll->bytes >= PULL_BYTES)
		*root_note(coll) = 0;
	return true;
}

void coll_broadcast(const char *call, struct group *group, void *dest, const void *source,
		    size_t bytes, int root, bool to_root)
{
	static coll_step *const small[] = { step_post_message, step_sync, step_read_message, NULL };
	static coll_step *const large[] = { step_announce, step_sync,	 step_copy,
					    step_sync,	   step_retract, NULL };
	struct coll coll;

	if (root < 0 || root >= group->size)
		self_fail(call, "root PE %d is out of range (the %s has %d PEs)", root,
			  to_root ? "team" : "active set", group->size);
	alloc_require(call, source, root == group->rank ? bytes : 0);
	coll_begin(&coll, call, group, COLL_BROADCAST, bytes, (uint64_t)root);
	coll_set_buffers(&coll, dest, source, require_symmetric(call, dest, bytes), 0);
	coll.root = root;
	coll.to_root = to_root;
	coll_run(&coll, group_scratch(group, bytes, 0) ? small :
			group->hierarchy	       ? hierarchical_broadcast :
							 large);
}
