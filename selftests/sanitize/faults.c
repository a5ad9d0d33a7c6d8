// SPDX-License-Identifier: MIT
/* Faults of PE 1, one for each sanitizer. Bar the leak, they show only in the library's code. */
#include <pthread.h>
#include <shmem.h>

#include "../lib/job_cases.h"

static long words[2];

static void overflow(const char *unused)
{
	char *small = malloc(4);

	(void)unused;
	if (me == 1)
		shmem_long_get((long *)small, words, 1, 0);
	free(small);
}

static void leak(const char *unused)
{
	(void)unused;
	for (int i = 0; me == 1 && i < 100; i++)
		CHECK(strdup("lost")); /* NOLINT(clang-analyzer-unix.Malloc) */
}

static void misaligned(const char *unused)
{
	static _Alignas(8) char bytes[sizeof(shmem_team_t) + 1];

	(void)unused;
	if (me == 1)
		shmem_ctx_get_team(SHMEM_CTX_DEFAULT, (shmem_team_t *)(bytes + 1));
}

static void *get_into(void *word)
{
	shmem_long_get(word, words, 1, 0);
	return NULL;
}

static void race(const char *unused)
{
	pthread_t thread;

	(void)unused;
	if (me != 1)
		return;
	CHECK(!pthread_create(&thread, NULL, get_into, &words[1]));
	get_into(&words[1]);
	pthread_join(thread, NULL);
}

int main(int argc, char **argv)
{
	static const struct test_case cases[] = { { "overflow", overflow },
						  { "leak", leak },
						  { "misaligned", misaligned },
						  { "race", race },
						  { 0 } };

	return run_job_case(cases, argc, argv);
}
