// SPDX-License-Identifier: MIT
#include "mem/allocator.h"

#include <stdlib.h>

/* Each power of two is cut into 16 size classes. */
#define SUB_BITS 4
#define CLASSES (64 << SUB_BITS)
/* Block 0 is never free, and ends every list. Its lower neighbour is the highest block. */
#define NONE 0

/* Blocks tile the range. A free one is on its bin's list, a used one on a hash chain. */
struct block {
	size_t offset, size;
	uint32_t lower, higher; /* neighbours by address */
	uint32_t previous, next;
	uint16_t bin; /* of a free one */
	bool is_free;
	bool is_withheld; /* taken, but on no chain */
};

struct allocator {
	struct block *block;
	uint32_t *chain; /* @capacity hash chains */
	uint32_t capacity; /* a power of two */
	uint32_t spare, spares; /* unused records, linked by @next */
	size_t size, used;
	uint64_t occupied[CLASSES / 64];
	uint32_t list[CLASSES];
};

static unsigned int class_of(size_t size)
{
	size_t grains = size / ALLOCATOR_GRAIN;
	unsigned int shift;

	if (grains < 1 << SUB_BITS)
		return (unsigned int)grains;
	shift = 63 - SUB_BITS - (unsigned int)__builtin_clzl(grains);
	return (shift << SUB_BITS) + (unsigned int)(grains >> shift);
}

/* The first class from @bin up that has a free block, or CLASSES. */
static unsigned int next_class(const struct allocator *a, unsigned int bin)
{
	for (; bin < CLASSES; bin = (bin | 63) + 1) {
		uint64_t bits = a->occupied[bin / 64] >> (bin % 64);

		if (bits)
			return bin + (unsigned int)__builtin_ctzl(bits);
	}
	return CLASSES;
}

ALWAYS_INLINE void list_add(struct allocator *a, uint32_t id)
{
	struct block *block = &a->block[id];
	unsigned int bin = class_of(block->size);

	block->is_free = true;
	block->bin = (uint16_t)bin;
	block->previous = NONE;
	block->next = a->list[bin];
	a->block[block->next].previous = id;
	a->list[bin] = id;
	a->occupied[bin / 64] |= 1ULL << (bin % 64);
}

ALWAYS_INLINE void list_remove(struct allocator *a, uint32_t id)
{
	struct block *block = &a->block[id];
	unsigned int bin = block->bin;

	block->is_free = false;
	a->block[block->next].previous = block->previous;
	if (block->previous)
		a->block[block->previous].next = block->next;
	else
		a->list[bin] = block->next;
	if (!a->list[bin])
		a->occupied[bin / 64] &= ~(1ULL << (bin % 64));
}

static uint32_t *chain_of(const struct allocator *a, size_t offset)
{
	return &a->chain[(hash_mix(0, offset / ALLOCATOR_GRAIN) >> 32) & (a->capacity - 1)];
}

ALWAYS_INLINE void chain_add(struct allocator *a, uint32_t id)
{
	uint32_t *chain = chain_of(a, a->block[id].offset);

	a->block[id].next = *chain;
	*chain = id;
}

/* The link that holds the used block at @offset, or else NONE. */
ALWAYS_INLINE uint32_t *chain_find(const struct allocator *a, size_t offset)
{
	uint32_t *link = chain_of(a, offset);

	while (*link && a->block[*link].offset != offset)
		link = &a->block[*link].next;
	return link;
}

static void recycle(struct allocator *a, uint32_t id)
{
	a->block[id] = (struct block){ .next = a->spare };
	a->spare = id;
	a->spares++;
}

static uint32_t new_record(struct allocator *a)
{
	uint32_t id = a->spare;

	a->spare = a->block[id].next;
	a->spares--;
	return id;
}

static COLD bool grow(struct allocator *a)
{
	uint32_t old = a->capacity ?: 1, capacity = a->capacity ? 2 * a->capacity : 64;
	struct block *block = capacity ? reallocarray(a->block, capacity, sizeof(*block)) : NULL;
	uint32_t *chain = block ? calloc(capacity, sizeof(*chain)) : NULL;

	a->block = block ?: a->block;
	if (!chain)
		return false;
	free(a->chain);
	a->chain = chain;
	if (!a->capacity)
		block[NONE] = (struct block){ 0 };
	a->capacity = capacity;
	for (uint32_t id = 1; id < old; id++)
		if (block[id].size && !block[id].is_free && !block[id].is_withheld)
			chain_add(a, id);
	while (capacity > old)
		recycle(a, --capacity);
	return true;
}

bool allocator_prepare(struct allocator *a)
{
	return a->spares >= 2 || grow(a);
}

struct allocator *allocator_create(size_t size)
{
	struct allocator *a = calloc(1, sizeof(*a));
	uint32_t all;

	if (!a || !grow(a)) {
		allocator_destroy(a);
		return NULL;
	}
	a->size = round_down(size, ALLOCATOR_GRAIN);
	all = new_record(a);
	a->block[all].size = a->size;
	a->block[NONE].lower = all;
	list_add(a, all);
	return a;
}

void allocator_destroy(struct allocator *a)
{
	if (a) {
		free(a->block);
		free(a->chain);
	}
	free(a);
}

/* Cuts a block after @size bytes, and returns the upper part. */
ALWAYS_INLINE uint32_t split(struct allocator *a, uint32_t id, size_t size)
{
	uint32_t upper = new_record(a);
	struct block *block = &a->block[id];

	a->block[upper] = (struct block){ .offset = block->offset + size,
					  .size = block->size - size,
					  .lower = id,
					  .higher = block->higher };
	a->block[block->higher].lower = upper;
	block->higher = upper;
	block->size = size;
	return upper;
}

ALWAYS_INLINE void absorb_higher(struct allocator *a, uint32_t id)
{
	struct block *block = &a->block[id];
	uint32_t higher = block->higher;

	block->size += a->block[higher].size;
	block->higher = a->block[higher].higher;
	a->block[block->higher].lower = id;
	recycle(a, higher);
}

ALWAYS_INLINE void absorb_free_higher(struct allocator *a, uint32_t id)
{
	if (!a->block[a->block[id].higher].is_free)
		return;
	list_remove(a, a->block[id].higher);
	absorb_higher(a, id);
}

ALWAYS_INLINE void trim(struct allocator *a, uint32_t id, size_t size)
{
	if (a->block[id].size > size)
		list_add(a, split(a, id, size));
}

static bool fits(const struct block *block, size_t size, size_t align)
{
	return round_up(block->offset, align) + size <= block->offset + block->size;
}

/* Tries the head of each list; only a heap that is nearly full makes it walk them. */
ALWAYS_INLINE uint32_t find(const struct allocator *a, size_t size, size_t align)
{
	for (int walk = 0; walk < 2; walk++)
		for (unsigned int bin = next_class(a, class_of(size)); bin < CLASSES;
		     bin = next_class(a, bin + 1))
			for (uint32_t id = a->list[bin]; id; id = walk ? a->block[id].next : NONE)
				if (fits(&a->block[id], size, align))
					return id;
	return NONE;
}

/* Takes a range out of the block @id, which has just left its free list. */
ALWAYS_INLINE void carve(struct allocator *a, uint32_t id, size_t offset, size_t size)
{
	if (offset > a->block[id].offset) {
		uint32_t lead = id;

		id = split(a, lead, offset - a->block[lead].offset);
		list_add(a, lead);
	}
	trim(a, id, size);
	chain_add(a, id);
	a->used += size;
}

bool allocator_take(struct allocator *a, size_t size, size_t align, size_t *offset)
{
	uint32_t id;

	if (size > a->size)
		return false;
	size = round_up(size, ALLOCATOR_GRAIN);
	id = find(a, size, align);
	if (!id)
		return false;
	list_remove(a, id);
	*offset = round_up(a->block[id].offset, align);
	carve(a, id, *offset, size);
	return true;
}

size_t allocator_size_of(const struct allocator *a, size_t offset)
{
	return a->block[*chain_find(a, offset)].size;
}

bool allocator_resize(struct allocator *a, size_t offset, size_t size)
{
	uint32_t id = *chain_find(a, offset);
	const struct block *higher = &a->block[a->block[id].higher];
	size_t old = a->block[id].size;

	if (size > old + (higher->is_free ? higher->size : 0))
		return false;
	size = round_up(size, ALLOCATOR_GRAIN);
	absorb_free_higher(a, id);
	trim(a, id, size);
	a->used += size - old;
	return true;
}

struct extent allocator_give(struct allocator *a, size_t offset)
{
	uint32_t *link = chain_find(a, offset);
	uint32_t id = *link, lower = a->block[id].lower;

	*link = a->block[id].next;
	a->used -= a->block[id].size;
	absorb_free_higher(a, id);
	if (a->block[lower].is_free) {
		list_remove(a, lower);
		absorb_higher(a, lower);
		id = lower;
	}
	list_add(a, id);
	return (struct extent){ a->block[id].offset, a->block[id].size };
}

size_t allocator_used(const struct allocator *a)
{
	return a->used;
}

size_t allocator_span(const struct allocator *a)
{
	const struct block *highest = &a->block[a->block[NONE].lower];

	return highest->is_free ? highest->offset : a->size;
}

static uint32_t block_around(const struct allocator *a, size_t offset)
{
	uint32_t id = a->block[NONE].lower;

	while (a->block[id].offset > offset)
		id = a->block[id].lower;
	return id;
}

bool allocator_covers(const struct allocator *a, size_t offset)
{
	const struct block *block = &a->block[block_around(a, offset)];

	return offset < a->size && !block->is_free && !block->is_withheld;
}

void allocator_retake(struct allocator *a, size_t offset, size_t size)
{
	uint32_t id = block_around(a, offset);

	list_remove(a, id);
	carve(a, id, offset, size);
}

void allocator_withhold(struct allocator *a, size_t offset)
{
	uint32_t *link = chain_find(a, offset);

	a->block[*link].is_withheld = true;
	*link = a->block[*link].next;
}

bool allocator_withholds(const struct allocator *a, size_t offset)
{
	return a->block[block_around(a, offset)].is_withheld;
}

void allocator_restore(struct allocator *a, size_t offset)
{
	uint32_t id = block_around(a, offset);

	a->block[id].is_withheld = false;
	chain_add(a, id);
}

/* Free neighbours are always merged, so history shows only in the order of the free lists. */
void allocator_normalise(struct allocator *a)
{
	for (uint32_t id = a->block[NONE].lower; id; id = a->block[id].lower) {
		if (a->block[id].is_free) {
			list_remove(a, id);
			list_add(a, id);
		}
	}
}
