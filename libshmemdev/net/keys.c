// SPDX-License-Identifier: MIT
#include "net/keys.h"

#include <stdlib.h>

#include "job/self.h"
#include "shmemdev.h"

/* The unit in which the heap gives memory back, so no live block shares a key with a freed one. */
#define CHUNK ((uint64_t)SHMEMDEV_CHUNK_SIZE)

/* A chunk of a peer's, or of ours */
struct entry {
	uint64_t offset;
	uint64_t address; /* 0 if it cannot be registered */
	struct wire_key *key;
	struct wire_region *region;
	struct key_offer *offer;
};

/* Sorted by offset */
struct key_table {
	size_t count;
	struct entry entries[];
};

static struct key_table *ours;

static const struct net_area *bulk_area(uint64_t offset)
{
	for (const struct net_area *area = net.areas; area->size; area++)
		if (area->bulk && offset - area->offset < area->size)
			return area;
	return NULL;
}

static size_t position(const struct key_table *table, uint64_t offset)
{
	size_t low = 0, high = table ? table->count : 0;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (table->entries[middle].offset < offset)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static struct entry *find(struct key_table *table, uint64_t offset)
{
	size_t at = position(table, offset);

	if (!table || at == table->count || table->entries[at].offset != offset)
		return NULL;
	return &table->entries[at];
}

static struct entry *insert(struct key_table **table, uint64_t offset)
{
	size_t at = position(*table, offset), count = *table ? (*table)->count : 0;
	struct key_table *grown =
		realloc(*table, sizeof(*grown) + (count + 1) * sizeof(grown->entries[0]));

	if (!grown)
		self_fail("the network", "out of private memory for %zu keys", count + 1);
	memmove(&grown->entries[at + 1], &grown->entries[at],
		(count - at) * sizeof(grown->entries[0]));
	grown->entries[at] = (struct entry){ offset };
	grown->count = count + 1;
	*table = grown;
	return &grown->entries[at];
}

static struct entry *expose(const struct net_area *area, uint64_t offset)
{
	struct entry *entry = insert(&ours, offset);
	size_t within = offset - area->offset;

	entry->offer = self_alloc("the network", 1, sizeof(*entry->offer));
	entry->region =
		net.ops->expose(net.wire, area->start + within, min_u64(CHUNK, area->size - within),
				entry->offer->packed, sizeof(entry->offer->packed));
	if (entry->region)
		entry->offer->address = (uintptr_t)area->start + within;
	return entry;
}

bool keys_offer(uint64_t offset, struct key_offer *offer)
{
	const struct net_area *area = bulk_area(offset);

	if (area)
		*offer = *(find(ours, offset) ?: expose(area, offset))->offer;
	return area;
}

static struct entry *fetch(const char *call, struct link *link, uint64_t offset)
{
	struct active_message am = { offset, .result = sizeof(struct key_offer), .kind = AM_KEY };
	struct key_offer offer = { 0 };
	struct entry *entry;

	link_am(link, &am, NULL, &offer);
	link_tend(link);
	link_wait_unlocked(call, link, link->issued);

	/* Another thread may have asked too. */
	entry = find(link->keys, offset);
	if (entry)
		return entry;
	entry = insert(&link->keys, offset);
	entry->address = offer.address;
	entry->key = offer.address ? net.ops->import(link->end, offer.packed) : NULL;
	return entry;
}

bool keys_aim(const char *call, struct link *link, uint64_t offset, struct wire_copy *copy)
{
	const struct net_area *area = bulk_area(offset);
	const struct entry *entry;
	uint64_t within;

	if (!area)
		return false;
	within = (offset - area->offset) % CHUNK;
	entry = find(link->keys, offset - within) ?: fetch(call, link, offset - within);
	copy->key = entry->key;
	copy->remote = entry->address + within;
	copy->bytes = min_u64(copy->bytes, CHUNK - within);
	return entry->key;
}

static void drop(struct key_table *table, uint64_t from, uint64_t to)
{
	size_t first = position(table, from), end = position(table, to);

	if (first >= end)
		return;
	for (struct entry *entry = &table->entries[first]; entry < &table->entries[end]; entry++) {
		if (entry->key)
			net.ops->forget(entry->key);
		if (entry->region)
			net.ops->withdraw(net.wire, entry->region);
		free(entry->offer);
	}
	memmove(&table->entries[first], &table->entries[end],
		(table->count - end) * sizeof(table->entries[0]));
	table->count -= end - first;
}

static void drop_everywhere(uint64_t from, uint64_t to)
{
	for (struct link *link = net.lists[LINKS_ALL]; link; link = link->next[LINKS_ALL])
		drop(link->keys, from, to);
	drop(ours, from, to);
}

void net_forget(uint64_t offset, size_t bytes)
{
	if (!net.wire)
		return;
	pthread_mutex_lock(&net.lock);
	drop_everywhere(round_up(offset, CHUNK), round_down(offset + bytes, CHUNK));
	pthread_mutex_unlock(&net.lock);
}

void keys_close(void)
{
	drop_everywhere(0, UINT64_MAX);
	for (struct link *link = net.lists[LINKS_ALL]; link; link = link->next[LINKS_ALL])
		free(link->keys);
	free(ours);
	ours = NULL;
}
