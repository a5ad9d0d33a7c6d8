/* SPDX-License-Identifier: MIT */
/* A test program is a table of cases; its first argument names the one to run. */
#ifndef SELFTESTS_CASES_H
#define SELFTESTS_CASES_H

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define MIB ((size_t)1 << 20)
#define GIB ((size_t)1 << 30)

/* Status 2 tells a failed check from the library's own errors, which give 1. */
#define CHECK(condition) ((condition) ? (void)0 : check_failed(__FILE__, __LINE__, #condition))

static inline __attribute__((noreturn)) void check_failed(const char *file, int line,
							  const char *text)
{
	fprintf(stderr, "%s:%d: check failed: %s\n", file, line, text);
	exit(2);
}

struct test_case {
	const char *name;
	void (*run)(const char *argument);
};

static inline int run_case(const struct test_case *cases, int argc, char **argv)
{
	for (; argc > 1 && cases->name; cases++) {
		if (strcmp(cases->name, argv[1]) != 0)
			continue;
		cases->run(argc > 2 ? argv[2] : "");
		return 0;
	}
	fprintf(stderr, "%s: no such case\n", argv[0]);
	return 3;
}

/* The seed of a property test: SEED, or 1. */
static inline uint64_t test_seed(void)
{
	const char *seed = getenv("SEED");

	return seed ? strtoull(seed, NULL, 0) : 1;
}

static inline uint64_t test_random(uint64_t *state)
{
	*state = *state * 6364136223846793005ULL + 1442695040888963407ULL;
	return *state >> 24;
}

#endif
