// SPDX-License-Identifier: MIT
#include "mem/leaks.h"

#include <stdlib.h>
#include <string.h>

#define MOST_STACKS 512
#define MOST_LINES 10
#define REMEMBERED_LINES 64

void leaks_add(struct leaks *leaks, const struct site_stack *stack, size_t bytes)
{
	struct leak *leak = &leaks->others;
	int at = 0;

	leaks->each = leaks->each ?: calloc(MOST_STACKS, sizeof(*leaks->each));
	while (leaks->each && at < leaks->count &&
	       memcmp(&leaks->each[at].stack, stack, sizeof(*stack)) != 0)
		at++;
	if (leaks->each && at < MOST_STACKS) {
		leaks->count += at == leaks->count;
		leak = &leaks->each[at];
		leak->stack = *stack;
	}
	leak->blocks++;
	leak->bytes += bytes;
}

static void move(struct leak *to, struct leak *from)
{
	to->blocks += from->blocks;
	to->bytes += from->bytes;
	from->blocks = 0;
	from->bytes = 0;
}

/* A compiler can make many calls of one line, whose stacks then differ only in their addresses. */
static void merge_equal_places(struct leaks *leaks, struct site *sites, struct site_words *words)
{
	for (int i = 0; i < leaks->count; i++)
		site_of(&leaks->each[i].stack, &sites[i]);
	site_words_of(sites, leaks->count, words);
	for (int i = 0; i < leaks->count; i++) {
		int first = 0;

		leaks->each[i].place = words[i].text;
		while (strcmp(words[first].text, words[i].text) != 0)
			first++;
		if (first < i)
			move(&leaks->each[first], &leaks->each[i]);
	}
}

static int larger_first(const void *left, const void *right)
{
	const struct leak *a = left, *b = right;

	return (a->bytes < b->bytes) - (a->bytes > b->bytes);
}

/* A process that starts one job after another would find the same leak at the end of each. */
static bool is_news(const struct leak *leak)
{
	static uint64_t said[REMEMBERED_LINES];
	uint64_t key = hash_mix(hash_mix(1, leak->bytes), leak->blocks);

	for (const char *at = leak->place; *at; at++)
		key = hash_mix(key, (uint8_t)*at);
	for (int i = 0; i < REMEMBERED_LINES; i++) {
		uint64_t found = 0;

		if (compare_exchange(&said[i], &found, key))
			break;
		if (found == key)
			return false;
	}
	return true;
}

static void print(const struct leak *leak, const struct job *job, const char *call)
{
	if (leak->blocks && is_news(leak))
		job_warn(job, call, "never freed: %zu bytes in %zu allocation%s, made in %s",
			 leak->bytes, leak->blocks, leak->blocks == 1 ? "" : "s", leak->place);
}

void leaks_report(struct leaks *leaks, const struct job *job, const char *call)
{
	struct site *sites = calloc((size_t)leaks->count + 1, sizeof(*sites));
	struct site_words *words = calloc((size_t)leaks->count + 1, sizeof(*words));

	if (sites && words && leaks->count) {
		merge_equal_places(leaks, sites, words);
		qsort(leaks->each, (size_t)leaks->count, sizeof(*leaks->each), larger_first);
	}
	for (int i = 0; i < leaks->count; i++) {
		if (i < MOST_LINES && leaks->each[i].place)
			print(&leaks->each[i], job, call);
		else
			move(&leaks->others, &leaks->each[i]);
	}
	leaks->others.place = "other places";
	print(&leaks->others, job, call);
	free(words);
	free(sites);
	free(leaks->each);
}
