// SPDX-License-Identifier: MIT
#include "mem/arena.h"

#include <stdlib.h>
#include <sys/mman.h>

#include "mem/allocator.h"
#include "mem/window.h"

#define CHUNK ((size_t)SHMEMDEV_CHUNK_SIZE)

struct loan {
	struct loan *next;
	size_t offset, bytes;
};

static struct {
	pthread_mutex_t lock;
	struct arena *first;
} arenas;

static struct arena *open_arena(struct job *job)
{
	size_t part = job->window->plan.arena_part;
	size_t all = part * local_size(job);
	struct arena *arena = calloc(1, sizeof(*arena) + part / CHUNK);
	struct allocator *allocator = arena ? allocator_create(part) : NULL;
	uint64_t offset;
	char *start = allocator ? annex_map(job, ANNEX_ARENA, all, &offset) : NULL;

	if (!start) {
		allocator_destroy(allocator);
		free(arena);
		return NULL;
	}
	*arena = (struct arena){ hash_mix(hash_mix(1, job->file.head->status.id), offset) | 1,
				 start,
				 start + part * (size_t)local_rank_of(job, job->rank),
				 part,
				 all,
				 arenas.first,
				 allocator,
				 .has_job = true,
				 .hides = job->window->hides };
	store_release(&arenas.first, arena);
	return arena;
}

static void release(struct arena *arena, size_t offset, size_t bytes)
{
	size_t first = round_up(offset, CHUNK), end = round_down(offset + bytes, CHUNK);

	if (first >= end || madvise(arena->ours + first, end - first, MADV_REMOVE))
		return;
	window_set_in_use(arena->ours + first, end - first, false, arena->hides);
	for (; first < end; first += CHUNK)
		arena->populated[first / CHUNK] = false;
}

static void close_if_unused(struct arena *arena)
{
	struct arena **link = &arenas.first;

	if (arena->has_job || allocator_used(arena->allocator))
		return;
	while (*link != arena)
		link = &(*link)->next;
	store_relaxed(link, arena->next);
	release(arena, 0, arena->part_bytes);
	munmap(arena->all, arena->all_bytes);
	allocator_destroy(arena->allocator);
	for (struct loan *loan; (loan = arena->loans); free(loan))
		arena->loans = loan->next;
	free(arena);
}

static bool populate(struct arena *arena, size_t offset, size_t bytes)
{
	size_t first = offset / CHUNK, end = round_up(offset + bytes, CHUNK) / CHUNK, missing = 0;
	bool huge;

	for (size_t chunk = first; chunk < end; chunk++)
		missing += arena->populated[chunk] ? 0 : CHUNK;
	if (!missing)
		return true;
	if (!pages_fit(missing, machine_headroom()))
		return false;
	window_set_in_use(arena->ours + first * CHUNK, (end - first) * CHUNK, true, arena->hides);
	for (size_t chunk = first; chunk < end; chunk++) {
		if (!arena->populated[chunk] &&
		    pages_populate(arena->ours + chunk * CHUNK, &arena->huge_error, &huge))
			return false;
		arena->populated[chunk] = true;
	}
	return true;
}

static void *allocate(struct arena *arena, size_t size)
{
	struct extent hole;
	size_t offset;

	if (!allocator_prepare(arena->allocator) ||
	    !allocator_take(arena->allocator, size, 1, &offset))
		return NULL;
	if (populate(arena, offset, size))
		return arena->ours + offset;
	hole = allocator_give(arena->allocator, offset);
	release(arena, hole.offset, hole.size);
	return NULL;
}

void *arena_allocate(struct job *job, size_t size)
{
	struct window *window = job->window;
	void *block;

	pthread_mutex_lock(&arenas.lock);
	window->arena = window->arena ?: open_arena(job);
	block = window->arena && size ? allocate(window->arena, size) : NULL;
	pthread_mutex_unlock(&arenas.lock);
	return block;
}

static struct arena *find(const void *address, size_t bytes)
{
	struct arena *arena = arenas.first;

	while (arena && !arena_has(arena, address, bytes))
		arena = arena->next;
	return arena;
}

struct arena *arena_of(const void *address, size_t bytes)
{
	struct arena *arena;

	if (!load_relaxed(&arenas.first))
		return NULL;
	pthread_mutex_lock(&arenas.lock);
	arena = find(address, bytes);
	pthread_mutex_unlock(&arenas.lock);
	return arena;
}

static bool is_lent(const struct arena *arena, size_t offset, size_t bytes)
{
	for (const struct loan *loan = arena->loans; loan; loan = loan->next)
		if (loan->offset < offset + bytes && offset < loan->offset + loan->bytes)
			return true;
	return false;
}

static bool give_back(struct arena *arena, size_t offset)
{
	size_t size = allocator_size_of(arena->allocator, offset);
	struct extent hole;

	if (!size || is_lent(arena, offset, size))
		return size;
	hole = allocator_give(arena->allocator, offset);
	if (size >= RELEASE_BYTES)
		release(arena, hole.offset, hole.size);
	close_if_unused(arena);
	return true;
}

bool arena_free(void *block)
{
	struct arena *arena;
	bool freed;

	pthread_mutex_lock(&arenas.lock);
	arena = find(block, 1);
	freed = arena &&
		(arena->inherited || give_back(arena, (size_t)((char *)block - arena->ours)));
	pthread_mutex_unlock(&arenas.lock);
	return freed;
}

struct loan *arena_lend(struct arena *arena, const void *address, size_t bytes)
{
	struct loan *loan = malloc(sizeof(*loan));

	if (!loan)
		return NULL;
	pthread_mutex_lock(&arenas.lock);
	*loan = (struct loan){ arena->loans, (size_t)((const char *)address - arena->ours), bytes };
	arena->loans = loan;
	pthread_mutex_unlock(&arenas.lock);
	return loan;
}

void arena_end_loan(struct arena *arena, struct loan *loan)
{
	struct loan **link = &arena->loans;

	pthread_mutex_lock(&arenas.lock);
	while (*link != loan)
		link = &(*link)->next;
	*link = loan->next;
	pthread_mutex_unlock(&arenas.lock);
	free(loan);
}

void arena_close(struct job *job)
{
	struct arena *arena = job->window->arena;

	if (!arena)
		return;
	pthread_mutex_lock(&arenas.lock);
	arena->has_job = false;
	close_if_unused(arena);
	pthread_mutex_unlock(&arenas.lock);
}

void arenas_forget_parent(void)
{
	arenas.lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
	for (struct arena *arena = arenas.first; arena; arena = arena->next)
		arena->inherited = true;
}
