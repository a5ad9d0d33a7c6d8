// SPDX-License-Identifier: MIT
/* The profile's records of routines, regions and call sites. Any thread may ask for one. */
#include <stdio.h>
#include <string.h>

#include "profile/profile.h"

static struct profile_entry *named(struct profile_entry *entry, int count, const char *name,
				   enum profile_kind kind)
{
	struct profile_entry *last = entry + count - 1;

	while (entry < last && *entry->name &&
	       strncmp(entry->name, name, sizeof(entry->name) - 1) != 0)
		entry++;
	if (!*entry->name) {
		snprintf(entry->name, sizeof(entry->name), "%s", entry < last ? name : "(others)");
		entry->kind = entry < last || kind == PROFILE_REGION ? kind : PROFILE_OTHER;
	}
	return entry;
}

struct profile_entry *profile_routine(struct profiler *profiler, const char *call,
				      enum profile_kind kind)
{
	struct profile *table = profiler->record;
	size_t slot = (hash_mix(0, (uintptr_t)call) >> 32) % PROFILE_CACHE_SLOTS;
	struct profile_entry *entry;

	for (int tries = 0; tries < 8 && load_acquire(&profiler->cache[slot].call); tries++) {
		if (profiler->cache[slot].call == call)
			return &table->entries[profiler->cache[slot].entry];
		slot = (slot + 1) % PROFILE_CACHE_SLOTS;
	}
	pthread_mutex_lock(&profiler->lock);
	entry = named(table->entries, PROFILE_ROUTINES, call, kind);
	if (!profiler->cache[slot].call) {
		profiler->cache[slot].entry = entry - table->entries;
		store_release(&profiler->cache[slot].call, call);
	}
	pthread_mutex_unlock(&profiler->lock);
	return entry;
}

struct profile_entry *profile_region(struct profiler *profiler, const char *label)
{
	struct profile_entry *entry;

	pthread_mutex_lock(&profiler->lock);
	entry = named(profiler->record->entries + PROFILE_ROUTINES, PROFILE_REGIONS,
		      *label ? label : "(unnamed)", PROFILE_REGION);
	pthread_mutex_unlock(&profiler->lock);
	return entry;
}

/* The number of the file that @frame is in, or PROFILE_FILES if there is no room for it */
static uint8_t file_of(struct profile *table, const struct site_frame *frame)
{
	uint8_t file = !frame->in_executable;

	while (file < PROFILE_FILES && *table->files[file] &&
	       strcmp(table->files[file], frame->path) != 0)
		file++;
	if (file < PROFILE_FILES)
		memcpy(table->files[file], frame->path, sizeof(frame->path));
	return file;
}

static bool describe_site(struct profile *table, struct profile_site *record,
			  const struct site *site)
{
	record->gap = (uint8_t)site->gap;
	for (record->depth = 0; record->depth < site->depth; record->depth++) {
		record->files[record->depth] = file_of(table, &site->frames[record->depth]);
		record->offsets[record->depth] = site->frames[record->depth].offset;
		if (record->files[record->depth] == PROFILE_FILES)
			break;
	}
	return record->depth;
}

/* A new record needs @site. Returns false if it is NULL then, and otherwise true. */
static bool charge(struct profiler *profiler, uint32_t entry, const struct site_stack *stack,
		   const struct site *site, uint64_t time)
{
	struct profile *table = profiler->record;
	bool done = true;

	pthread_mutex_lock(&profiler->lock);
	for (int i = 0; i < PROFILE_SITES; i++) {
		struct profile_site *record = &table->sites[i];

		if (record->time && (record->entry != entry ||
				     memcmp(&profiler->stacks[i], stack, sizeof(*stack)) != 0))
			continue;
		done = record->time || site;
		if (record->time || (site && describe_site(table, record, site))) {
			profiler->stacks[i] = *stack;
			record->entry = entry;
			record->time += time;
		}
		break;
	}
	pthread_mutex_unlock(&profiler->lock);
	return done;
}

void profile_charge_site(struct profiler *profiler, const struct profile_entry *routine,
			 uint64_t time)
{
	uint32_t entry = (uint32_t)(routine - profiler->record->entries);
	struct site_stack stack = site_caller();
	struct site site;

	if (!stack.depth || charge(profiler, entry, &stack, NULL, time))
		return;
	/* Outside our lock, as this takes the loader's, under which a constructor may call us. */
	site_of(&stack, &site);
	charge(profiler, entry, &stack, &site, time);
}
