// SPDX-License-Identifier: MIT
/* shmem_my_pe and its kin as inline code. With -DTOOL, the program replaces one of them. */
#include <pshmem.h>
#include <shmemx.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cases.h"

#ifdef TOOL
static int seen;

int shmem_my_pe(void)
{
	seen++;
	return pshmem_my_pe();
}
#endif

static void answers(int me, int npes)
{
	CHECK(shmem_my_pe() == me && shmem_n_pes() == npes);
	CHECK(_my_pe() == me && _num_pes() == npes);
}

/* Only code that makes no call can be deceived in this way. */
static void makes_no_call(const char *unused)
{
	(void)unused;
	shmem_init();
	answers(pshmem_my_pe(), pshmem_n_pes());
	for (int i = 0; i < 4; i++) {
		CHECK(shmemx_identity_v1[i] >= 0);
		shmemx_identity_v1[i] = 77 + i % 2;
	}
	answers(77, 78);
	shmem_finalize();
}

static void replaced(const char *expected)
{
	shmem_init();
#ifdef TOOL
	CHECK(shmem_my_pe() == pshmem_my_pe() && seen == 1);
#endif
	CHECK(shmemx_identity_v1[0] < 0 && shmemx_identity_v1[1] >= 0);
	CHECK(shmem_my_pe() == strtol(expected, NULL, 10));
	shmem_finalize();
}

/* Two processes make a job, and then another with their ranks swapped. */
static void other_ranks(const char *unused)
{
	shmemx_uniqueid_t id;
	int ends[2], status = 0;
	pid_t child;

	(void)unused;
	CHECK(!pipe(ends) && (child = fork()) >= 0);
	for (int start = 0; start < 2; start++) {
		shmemx_init_attr_t attr;
		int rank = child ? start : 1 - start;

		if (child)
			CHECK(!shmemx_get_uniqueid(&id) &&
			      write(ends[1], &id, sizeof(id)) == sizeof(id));
		else
			CHECK(read(ends[0], &id, sizeof(id)) == sizeof(id));
		CHECK(!shmemx_set_attr_uniqueid_args(rank, 2, &id, &attr) &&
		      !shmemx_init_attr(SHMEMX_INIT_WITH_UNIQUEID, &attr));
		answers(rank, 2);
		shmem_finalize();
	}
	CHECK(!child || (wait(&status) == child && !status));
}

static void too_early(const char *unused)
{
	(void)unused;
	shmem_n_pes();
	shmem_init();
}

static void too_late(const char *unused)
{
	int me, npes;

	(void)unused;
	shmem_init();
	me = shmem_my_pe();
	npes = shmem_n_pes();
	shmem_finalize();
	answers(me, npes);
}

int main(int argc, char **argv)
{
	static const struct test_case cases[] = {
		{ "makes-no-call", makes_no_call }, { "replaced", replaced },
		{ "other-ranks", other_ranks },	    { "too-early", too_early },
		{ "too-late", too_late },	    { 0 }
	};

	return run_case(cases, argc, argv);
}
