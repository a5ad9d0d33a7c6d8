/* SPDX-License-Identifier: MIT */
/* What every conformance program shares: checks, seeded data and symmetric scratch space. */
#ifndef CONFORMANCE_HARNESS_H
#define CONFORMANCE_HARNESS_H

#include <shmem.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#define ARRAY_SIZE(array) (sizeof(array) / sizeof(*(array)))
#define MAX_PES 64
#define SPACE_BYTES ((size_t)3 << 20)
/* Fills what a routine must leave alone. */
#define UNTOUCHED 0xa5

struct test {
	const char *name;
	void (*run)(void);
};

/* clang-format off */
#define TEST(function) { #function, function }
/* clang-format on */
#define CHECK(condition) ((condition) ? (void)0 : failed(__FILE__, __LINE__, #condition))

/* Two symmetric areas of SPACE_BYTES each. */
struct space {
	const char *name;
	char *dest;
	char *source;
};

/* Both on the heap, both static, then one of each either way round. */
#define UNMIXED_SPACES 2
#define SPACES 4
extern struct space spaces[SPACES];

extern int me, npes, next, prev;
/* From SEED in the environment, so equal on every PE. */
extern uint64_t seed;

/* A context whose team is the job in reverse, which exposes PE numbers taken as world numbers. */
extern shmem_ctx_t reversed_ctx;
int reversed(int pe);

/* Starts the library and runs the tests, or only the one named. The list ends with an empty one. */
int run_tests(const struct test *tests, int thread_level, const char *only);
/* For programs that start the library themselves. */
void learn_job(void);
int report_success(void);

_Noreturn void failed(const char *file, int line, const char *condition);
/* Describes the calling thread's current case, for the message if a check fails. */
void doing(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* A pseudo-random function of the seed and both arguments. */
uint64_t hash(uint64_t a, uint64_t b);
/* The next number below @limit from a stream; equal states give equal streams on every PE. */
size_t pick(uint64_t *state, size_t limit);
/* SPACE_BYTES of noise that any PE can recompute from the arguments. */
const char *noise(uint64_t key, int pe);
bool untouched(const void *start, size_t bytes);
/* Lets the other PEs run ahead. No result depends on how long it takes. */
void lag(void);

#endif
