// SPDX-License-Identifier: MIT
/* The environment. Each line of the input is a value, after a byte that chooses its variable. */
#include <unistd.h>

#include "../fuzz.h"
#include "base/vars.h"

#define NAME_OF(member, name, ...) name,
#define VAR_OF(member, ...) &vars.member,
#define MOST 8

static struct vars vars;
static const char *const names[] = { VARIABLES(NAME_OF) "SMA_INFO", "SMA_SYMMETRIC_SIZE",
				     "SHMEM_SYMMETRIC_HEAP_SIZE" };
static const struct var *const all[] = { VARIABLES(VAR_OF) };

static bool load(char **entries, char *error, size_t size)
{
	char **real = environ;
	bool loaded;

	environ = entries;
	loaded = vars_load(&vars, error, size);
	environ = real;
	return loaded;
}

/* What SHMEM_INFO would print gives the same values, if it is fed back. */
static void check_round_trip(void)
{
	char entries[ARRAY_SIZE(all)][sizeof(struct var)], error[256];
	char *environment[ARRAY_SIZE(all) + 1] = { 0 };
	uint64_t values[ARRAY_SIZE(all)];

	for (size_t i = 0, count = 0; i < ARRAY_SIZE(all); i++) {
		values[i] = all[i]->value;
		REQUIRE(all[i]->set || !values[i]);
		snprintf(entries[i], sizeof(entries[i]), "%s=%s", all[i]->source, all[i]->text);
		if (all[i]->set)
			environment[count++] = entries[i];
	}
	REQUIRE(load(environment, error, sizeof(error)));
	for (size_t i = 0; i < ARRAY_SIZE(all); i++)
		REQUIRE(all[i]->value == values[i]);
}

static bool names_one_of(const char *error, char **entries)
{
	for (; *entries; entries++)
		if (!strncmp(error, *entries, strcspn(*entries, "=") + 1))
			return true;
	return false;
}

void fuzz(struct input *input)
{
	char *entries[MOST + 1] = { 0 }, error[256];

	for (int i = 0; i < MOST && input->size; i++) {
		const char *name = names[(uint8_t)(take_byte(input) - 'a') % ARRAY_SIZE(names)];
		char *value = take_text(input, '\n');

		REQUIRE(asprintf(&entries[i], "%s=%s", name, value) > 0);
		free(value);
	}
	if (load(entries, error, sizeof(error))) {
		/* These index tables. */
		REQUIRE(vars.backend.value <= BACKEND_MEMFD && vars.barrier.value <= BARRIER_TREE &&
			vars.p2p_level.value <= REACH_ALL);
		check_round_trip();
	} else {
		REQUIRE(names_one_of(error, entries));
	}
	for (int i = 0; i < MOST; i++)
		free(entries[i]);
}
