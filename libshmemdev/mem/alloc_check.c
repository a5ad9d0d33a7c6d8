// SPDX-License-Identifier: MIT
#include "mem/alloc_check.h"

#include <pthread.h>
#include <search.h>
#include <stdlib.h>

#include "base/site.h"
#include "mem/window.h"

#define GAP_BYTES 256
#define HELD_BYTES (64 * MIB)
#define LEAK_SITES 10

struct alloc_record {
	size_t offset, extent; /* as the allocator has it */
	size_t size;
	const void *allocated_in, *freed_in;
	bool freed;
	struct alloc_record *next; /* among those held back */
};

/* Only the thread that allocates writes, and it reads without the lock. */
static pthread_rwlock_t tree_lock = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
static void *tree;

static struct {
	struct alloc_record *oldest, *newest;
	size_t bytes;
} held;

/* Ranges that overlap are equal, so a byte finds its block. */
static int by_range(const void *left, const void *right)
{
	const struct alloc_record *a = left, *b = right;

	return a->offset + a->extent <= b->offset ? -1 : b->offset + b->extent <= a->offset;
}

static struct alloc_record *find(size_t offset)
{
	struct alloc_record **found = tfind(&(struct alloc_record){ offset, 1 }, &tree, by_range);

	return found ? *found : NULL;
}

static void forget(struct alloc_record *entry)
{
	pthread_rwlock_wrlock(&tree_lock);
	tdelete(entry, &tree, by_range);
	pthread_rwlock_unlock(&tree_lock);
	free(entry);
}

static void hold_at_most(struct allocator *allocator, size_t bytes)
{
	while (held.bytes > bytes) {
		struct alloc_record *entry = held.oldest;

		held.oldest = entry->next;
		held.bytes -= entry->extent;
		allocator_give(allocator, entry->offset);
		forget(entry);
	}
}

/* Less protection is better than a failure that the program would not have had. */
static bool take(struct allocator *allocator, size_t size, size_t align, size_t *offset)
{
	if (allocator_take(allocator, size_add(size, GAP_BYTES), align, offset))
		return true;
	hold_at_most(allocator, 0);
	return allocator_take(allocator, size, align, offset);
}

bool alloc_check_take(const char *call, struct allocator *allocator, size_t size, size_t align,
		      size_t *offset)
{
	struct alloc_record *entry;
	bool added;

	if (!take(allocator, size, align, offset))
		return false;
	entry = self_alloc(call, 1, sizeof(*entry));
	*entry = (struct alloc_record){ *offset, allocator_size_of(allocator, *offset), size,
					site_caller() };
	pthread_rwlock_wrlock(&tree_lock);
	added = tsearch(entry, &tree, by_range);
	pthread_rwlock_unlock(&tree_lock);
	if (!added)
		self_fail(call, "out of private memory for checked mode's records");
	return true;
}

bool alloc_check_retire(struct allocator *allocator, size_t offset, bool may_hold)
{
	struct alloc_record *entry = find(offset);
	const void *caller = site_caller();

	if (!may_hold || entry->extent >= HELD_BYTES) {
		forget(entry);
		return false;
	}
	hold_at_most(allocator, HELD_BYTES - entry->extent);
	pthread_rwlock_wrlock(&tree_lock);
	entry->freed = true;
	entry->freed_in = caller;
	pthread_rwlock_unlock(&tree_lock);
	*(held.oldest ? &held.newest->next : &held.oldest) = entry;
	held.newest = entry;
	held.bytes += entry->extent;
	return true;
}

size_t alloc_check_size_of(const char *call, size_t offset)
{
	const struct alloc_record *entry = find(offset);

	if (entry->freed)
		self_fail(call, "address %p was freed already (a double free), in %s",
			  window.heap + offset, site_words(entry->freed_in).text);
	return entry->size;
}

void alloc_check(const char *call, const void *address, size_t bytes)
{
	size_t offset = (uintptr_t)address - (uintptr_t)window.heap, end = size_add(offset, bytes);
	struct alloc_record *found, entry;

	if (!bytes || offset >= window.heap_size)
		return;
	pthread_rwlock_rdlock(&tree_lock);
	found = find(offset);
	if (found)
		entry = *found;
	pthread_rwlock_unlock(&tree_lock);
	if (!found)
		self_fail(call, "address %p is in no allocation: it was freed, or never allocated",
			  address);
	if (entry.freed)
		self_fail(
			call,
			"address %p is in the allocation of %zu bytes at %p, made in %s and freed in %s",
			address, entry.size, window.heap + entry.offset,
			site_words(entry.allocated_in).text, site_words(entry.freed_in).text);
	if (end > entry.offset + entry.size)
		self_fail(
			call,
			"%zu bytes at %p end %zu bytes past the allocation of %zu bytes at %p, made in %s",
			bytes, address, end - entry.offset - entry.size, entry.size,
			window.heap + entry.offset, site_words(entry.allocated_in).text);
}

void alloc_check_word(const char *call, const void *address, size_t bytes)
{
	if ((uintptr_t)address % bytes)
		self_fail(
			call,
			"address %p is misaligned: an atomic on %zu bytes needs a multiple of %zu",
			address, bytes, bytes);
	alloc_check(call, address, bytes);
}

struct leak {
	const void *site;
	size_t blocks, bytes;
};

/* The last of LEAK_SITES + 1 stands for all further sites. */
static void count_leak(const void *node, VISIT visit, void *leaks)
{
	const struct alloc_record *entry = *(struct alloc_record *const *)node;
	struct leak *leak = leaks, *others = leak + LEAK_SITES;

	if ((visit != postorder && visit != leaf) || entry->freed)
		return;
	while (leak < others && leak->blocks && leak->site != entry->allocated_in)
		leak++;
	leak->site = entry->allocated_in;
	leak->blocks++;
	leak->bytes += entry->size;
}

void alloc_check_report_leaks(const char *call)
{
	struct leak leaks[LEAK_SITES + 1] = { 0 };

	twalk_r(tree, count_leak, leaks);
	for (int i = 0; i <= LEAK_SITES && leaks[i].blocks; i++)
		self_warn(call, "never freed: %zu bytes in %zu allocation%s, made in %s",
			  leaks[i].bytes, leaks[i].blocks, leaks[i].blocks == 1 ? "" : "s",
			  i < LEAK_SITES ? site_words(leaks[i].site).text : "other places");
}

void alloc_check_close(void)
{
	tdestroy(tree, free);
	tree = NULL;
	held.oldest = NULL;
	held.bytes = 0;
}
