// SPDX-License-Identifier: MIT
/*
 * Memory is registered with the network in chunks, each when a peer first asks for its key. So an
 * allocation sends nothing, and a PE holds keys only for what it has used.
 */
#include <stdlib.h>

#include "net/link.h"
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

/* The segment that has @offset, if one-sided copies may go there; or NULL. */
static const struct segment *registrable(const struct job *job, uint64_t offset)
{
	const struct segment *segment = &job->segments[segment_of(offset) % SEGMENTS];

	if (segment_of(offset) >= SEGMENTS || segment->kind == MEMORY_CONTROL)
		return NULL;
	return offset_within(offset) < segment->size ? segment : NULL;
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

static struct entry *insert(struct job *job, struct key_table **table, uint64_t offset)
{
	size_t at = position(*table, offset), count = *table ? (*table)->count : 0;
	struct key_table *grown =
		realloc(*table, sizeof(*grown) + (count + 1) * sizeof(grown->entries[0]));

	if (!grown) {
		job_fail(job, "the network", "out of private memory for %zu keys", count + 1);
		return NULL;
	}
	memmove(&grown->entries[at + 1], &grown->entries[at],
		(count - at) * sizeof(grown->entries[0]));
	grown->entries[at] = (struct entry){ offset };
	grown->count = count + 1;
	*table = grown;
	return &grown->entries[at];
}

static struct entry *expose(struct net *net, const struct segment *segment, uint64_t offset)
{
	struct key_offer *offer = job_alloc(net->job, "the network", 1, sizeof(*offer));
	struct entry *entry = offer ? insert(net->job, &net->keys, offset) : NULL;
	size_t within = offset_within(offset);

	if (!entry) {
		free(offer);
		return NULL;
	}
	entry->offer = offer;
	entry->region = net->ops->expose(net->wire, segment->start + within,
					 min_u64(CHUNK, segment->size - within), offer->packed,
					 sizeof(offer->packed));
	if (entry->region)
		offer->address = (uintptr_t)segment->start + within;
	return entry;
}

bool keys_offer(struct net *net, uint64_t offset, struct key_offer *offer)
{
	const struct segment *segment = registrable(net->job, offset);
	const struct entry *entry =
		segment ? find(net->keys, offset) ?: expose(net, segment, offset) : NULL;

	if (entry)
		*offer = *entry->offer;
	return entry;
}

static struct entry *fetch(const char *call, struct link *link, uint64_t offset)
{
	struct active_message am = { offset, .result = sizeof(struct key_offer), .kind = AM_KEY };
	struct key_offer offer = { 0 };
	struct entry *entry;

	if (!link_am(link, &am, NULL, &offer) || link_wait(call, link, link_issued(link)) ||
	    link->broken)
		return NULL;
	/* Another thread may have asked too. */
	entry = find(link->keys, offset);
	if (entry)
		return entry;
	entry = insert(link->net->job, &link->keys, offset);
	if (entry && offer.address) {
		entry->address = offer.address;
		entry->key = link->net->ops->import(link->endpoint, offer.packed);
	}
	return entry;
}

bool keys_aim(const char *call, struct link *link, uint64_t offset, struct wire_copy *copy)
{
	uint64_t chunk = round_down(offset, CHUNK);
	const struct entry *entry;

	/* The peer's stage may be longer than ours. */
	if (segment_of(offset) != SEGMENT_STAGE && !registrable(link->net->job, offset))
		return false;
	entry = find(link->keys, chunk) ?: fetch(call, link, chunk);
	if (!entry)
		return false;
	copy->key = entry->key;
	copy->remote = entry->address + (offset - chunk);
	copy->bytes = min_u64(copy->bytes, chunk + CHUNK - offset);
	return entry->key;
}

static void drop(struct net *net, struct key_table *table, uint64_t from, uint64_t to)
{
	size_t first = position(table, from), end = position(table, to);

	if (first >= end)
		return;
	for (struct entry *entry = &table->entries[first]; entry < &table->entries[end]; entry++) {
		if (entry->key)
			net->ops->forget(net->wire, entry->key);
		if (entry->region)
			net->ops->withdraw(net->wire, entry->region);
		free(entry->offer);
	}
	memmove(&table->entries[first], &table->entries[end],
		(table->count - end) * sizeof(table->entries[0]));
	table->count -= end - first;
}

static void drop_everywhere(struct net *net, uint64_t from, uint64_t to)
{
	for (struct link *link = net->lists[LINKS_ALL]; link; link = link->next[LINKS_ALL])
		drop(net, link->keys, from, to);
	drop(net, net->keys, from, to);
}

void net_forget(struct job *job, uint64_t offset, size_t bytes)
{
	struct net *net = job->net;

	if (!net)
		return;
	pthread_mutex_lock(&net->lock);
	drop_everywhere(net, round_up(offset, CHUNK), round_down(offset + bytes, CHUNK));
	pthread_mutex_unlock(&net->lock);
}

void keys_close(struct net *net)
{
	drop_everywhere(net, 0, UINT64_MAX);
	for (struct link *link = net->lists[LINKS_ALL]; link; link = link->next[LINKS_ALL])
		free(link->keys);
	free(net->keys);
}
