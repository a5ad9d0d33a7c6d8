// SPDX-License-Identifier: MIT
/* Holds the allocator against a model that records the owner of every grain. */
#include "mem/allocator.h"

#undef MIB
#undef GIB
#include "cases.h"

#define GRAINS 4096
#define BLOCKS 400

static int owner[GRAINS]; /* 0 if free */
static struct extent blocks[BLOCKS + 1];

static size_t grains(size_t bytes)
{
	return (bytes + ALLOCATOR_GRAIN - 1) / ALLOCATOR_GRAIN;
}

static bool model_is_free(size_t first, size_t end, int except)
{
	for (size_t at = first; at < end; at++)
		if (at >= GRAINS || (owner[at] && owner[at] != except))
			return false;
	return true;
}

static bool model_has_room(size_t size, size_t align)
{
	for (size_t at = 0; at < GRAINS; at += grains(align))
		if (model_is_free(at, at + grains(size), 0))
			return true;
	return false;
}

static size_t model_span(void)
{
	size_t span = 0;

	for (int id = 1; id <= BLOCKS; id++)
		span = max_u64(span, blocks[id].offset + blocks[id].size);
	return span;
}

static void model_set(int id, size_t offset, size_t size)
{
	for (size_t i = 0; i < grains(blocks[id].size); i++)
		owner[grains(blocks[id].offset) + i] = 0;
	CHECK(model_is_free(grains(offset), grains(offset) + grains(size), 0));
	for (size_t i = 0; i < grains(size); i++)
		owner[grains(offset) + i] = id;
	blocks[id] = (struct extent){ offset, grains(size) * ALLOCATOR_GRAIN };
}

static void give(struct allocator *allocator, int id)
{
	size_t offset = blocks[id].offset;
	struct extent hole = allocator_give(allocator, offset);
	size_t first = grains(hole.offset), end = first + grains(hole.size);

	model_set(id, 0, 0);
	CHECK(!allocator_size_of(allocator, offset));
	/* The hole holds the block, is free, and could be no larger. */
	CHECK(offset - hole.offset < hole.size && model_is_free(first, end, 0));
	CHECK((!first || owner[first - 1]) && (end == GRAINS || owner[end]));
}

static void against_model(const char *unused)
{
	struct allocator *allocator = allocator_create(GRAINS * ALLOCATOR_GRAIN);
	uint64_t state = test_seed();
	int refusals = 0;

	(void)unused;
	for (int step = 0; step < 100000; step++) {
		int id = 1 + (int)(test_random(&state) % BLOCKS);
		size_t size = 1 + test_random(&state) % (16UL << test_random(&state) % 11);
		size_t align = 1UL << test_random(&state) % 13, offset = blocks[id].offset,
		       used = 0;

		CHECK(allocator_prepare(allocator));
		if (!blocks[id].size && allocator_take(allocator, size, align, &offset)) {
			CHECK(offset % align == 0 && offset % ALLOCATOR_GRAIN == 0);
			model_set(id, offset, size);
		} else if (!blocks[id].size) {
			CHECK(!model_has_room(size, align));
			refusals++;
		} else if (step % 3) {
			give(allocator, id);
		} else if (allocator_resize(allocator, offset, size)) {
			model_set(id, offset, size);
		} else {
			CHECK(!model_is_free(grains(offset), grains(offset) + grains(size), id));
		}
		CHECK(!blocks[id].size || allocator_size_of(allocator, offset) == blocks[id].size);
		for (int i = 1; i <= BLOCKS; i++)
			used += blocks[i].size;
		CHECK(allocator_used(allocator) == used &&
		      allocator_span(allocator) == model_span());
	}
	CHECK(refusals > 100);
	allocator_destroy(allocator);
}

static void million_blocks(const char *unused)
{
	const size_t count = 1000000, all = count * ALLOCATOR_GRAIN;
	struct allocator *allocator = allocator_create(all);
	size_t offset;

	(void)unused;
	for (size_t i = 0; i < count; i++)
		CHECK(allocator_prepare(allocator) && allocator_take(allocator, 1, 1, &offset));
	CHECK(allocator_prepare(allocator) && !allocator_take(allocator, 1, 1, &offset));
	for (size_t i = 0; i < count; i++)
		allocator_give(allocator, i * 7919 % count * ALLOCATOR_GRAIN);
	CHECK(!allocator_take(allocator, SIZE_MAX, 1, &offset));
	CHECK(allocator_take(allocator, all, 1, &offset) && offset == 0);
	allocator_destroy(allocator);
}

int main(int argc, char **argv)
{
	static const struct test_case cases[] = { { "model", against_model },
						  { "million", million_blocks },
						  { 0 } };

	return run_case(cases, argc, argv);
}
