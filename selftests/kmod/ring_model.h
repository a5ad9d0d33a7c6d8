/* SPDX-License-Identifier: MIT */
/*
 * Random descriptors, valid and not, against a model: every result and every byte must be what
 * running them one by one would give. SEED in the environment picks another sequence.
 */
#ifndef SELFTESTS_KMOD_RING_MODEL_H
#define SELFTESTS_KMOD_RING_MODEL_H

#include "rings.h"

#define ARENA (2 * MIB)
#define BATCH 16

struct model {
	char *arena, *expected;
	bool cancelled;
};

static inline size_t pick(size_t bound)
{
	return random() % bound;
}

static inline struct shmemdev_desc random_desc(const struct model *model)
{
	size_t length = pick(4) ? pick(1 << pick(17)) : pick(2 * STEP), size = 4 << pick(2);
	size_t dest = pick(ARENA - length), source = pick(ARENA - length);

	if (!pick(4))
		return signal_op(SHMEMDEV_OP_SIGNAL_SET + pick(2), model->arena + (dest & -size),
				 (uint64_t)random() << 20, size);
	/* Half could suit a channel that needs alignment. */
	if (pick(2) && source >= 256)
		source -= (source - dest) % 256;
	return copy(model->arena + dest, model->arena + source, length);
}

/* Sometimes breaks @desc, and returns the error due for that. */
static inline int spoil(struct shmemdev_desc *desc)
{
	switch (pick(32)) {
	case 0:
		desc->opcode = SHMEMDEV_OP_REGION_WRITE + 1 + random() / 2;
		return -EOPNOTSUPP;
	case 1:
		desc->flags |= 4U << pick(30);
		return -EOPNOTSUPP;
	case 2:
		desc->reserved[pick(2)] = 1ULL << pick(64);
		return -EINVAL;
	case 3:
		desc->dest |= 0xffffULL << 48;
		desc->length = 8;
		desc->dest &= -8;
		return -EFAULT;
	default:
		return 0;
	}
}

static inline int predict(struct model *model, const struct shmemdev_desc *desc)
{
	char *dest = model->expected + (desc->dest - (uintptr_t)model->arena);
	bool is_copy = desc->opcode == SHMEMDEV_OP_COPY;
	uint64_t word = 0;

	if (is_copy && (uint64_t)llabs((long long)(desc->dest - desc->source)) < desc->length)
		return -EINVAL;
	if (model->cancelled)
		return -ECANCELED;
	if (is_copy) {
		memcpy(dest, dest + (desc->source - desc->dest), desc->length);
		return 0;
	}
	if (desc->opcode == SHMEMDEV_OP_SIGNAL_ADD)
		memcpy(&word, dest, desc->length);
	word += desc->source;
	memcpy(dest, &word, desc->length);
	return 0;
}

/* A fence follows each descriptor, and decides whether the request goes on. */
static inline void run_batch(struct model *model, const struct ring *ring)
{
	int expected[2 * BATCH];

	for (int i = 0; i < 2 * BATCH; i += 2) {
		struct shmemdev_desc desc = flagged(SHMEMDEV_DESC_LINK, random_desc(model));
		uint32_t link = i < 2 * BATCH - 2 && pick(2) ? SHMEMDEV_DESC_LINK : 0;

		expected[i] = spoil(&desc) ?: predict(model, &desc);
		expected[i + 1] = expected[i] ? -ECANCELED : 0;
		model->cancelled = link && expected[i];
		submit(ring, desc);
		submit(ring, flagged(link, fence()));
	}
	for (int i = 0; i < 2 * BATCH; i++)
		require(result(ring) == expected[i]);
}

static inline void check_against_model(int batches)
{
	struct model model = { .arena = pattern(ARENA), .expected = pattern(ARENA) };
	struct engine engine = new_engine(2 * BATCH);

	srandom(strtoul(getenv("SEED") ?: "1", NULL, 0));
	while (batches--)
		run_batch(&model, pick(2) ? &engine.normal : &engine.high);
	require(!memcmp(model.arena, model.expected, ARENA) && !pinned_pages());
}

#endif
