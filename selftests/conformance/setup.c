// SPDX-License-Identifier: MIT
/* Starting and ending the library, counted and repeated, and what it says about itself. */
#include "harness.h"

_Static_assert(SHMEM_THREAD_SINGLE < SHMEM_THREAD_FUNNELED, "levels increase");
_Static_assert(SHMEM_THREAD_FUNNELED < SHMEM_THREAD_SERIALIZED, "levels increase");
_Static_assert(SHMEM_THREAD_SERIALIZED < SHMEM_THREAD_MULTIPLE, "levels increase");
_Static_assert(sizeof(SHMEM_VENDOR_STRING) <= SHMEM_MAX_NAME_LEN, "the name fits");

static bool initialized(void)
{
	int state = -1;

	shmem_query_initialized(&state);
	CHECK(state != -1);
	return state;
}

static void check_identity(void)
{
	char name[SHMEM_MAX_NAME_LEN];
	int major = 0, minor = 0;

	memset(name, 'x', sizeof(name));
	shmem_info_get_name(name);
	CHECK(!strcmp(name, SHMEM_VENDOR_STRING));
	shmem_info_get_version(&major, &minor);
	CHECK(major == 1 && major == SHMEM_MAJOR_VERSION);
	CHECK(minor == 6 && minor == SHMEM_MINOR_VERSION);
}

static void put_late(int *dest)
{
	static const int one = 1;

	if (me == 0)
		lag();
	shmem_int_put_nbi(dest, &one, 1, next);
}

/* Only the last finalize frees anything; each one is a barrier. */
static void counted(void)
{
	static int before_last;
	int provided = -1, *block;
	shmem_team_t team;

	doing("counted");
	shmem_init();
	learn_job();
	check_identity();
	block = shmem_calloc(2, sizeof(*block));
	CHECK(block && !shmem_team_split_strided(SHMEM_TEAM_WORLD, 0, 1, npes, NULL, 0, &team));
	shmem_init();
	CHECK(!shmem_init_thread(SHMEM_THREAD_SINGLE, &provided) && provided != -1);
	for (int i = 0; i < 2; i++) {
		put_late(&block[i]);
		shmem_finalize();
		CHECK(initialized() && block[i] == 1);
		CHECK(shmem_team_my_pe(team) == me && !shmem_team_sync(team));
	}
	put_late(&before_last);
	shmem_finalize();
	CHECK(before_last == 1);
}

/* Leaves a block, a team, a context and an odd number of collectives for finalize to clear. */
static void use_and_abandon(int life)
{
	static int visits, sum;
	int *block = shmem_calloc(1000, sizeof(*block));
	shmem_team_t team;
	shmem_ctx_t ctx;

	CHECK(block && block[999] == 0 && visits == life);
	CHECK(!shmem_team_split_strided(SHMEM_TEAM_WORLD, npes - 1, -1, npes, NULL, 0, &team));
	CHECK(!shmem_team_create_ctx(team, 0, &ctx));
	shmem_barrier_all();
	shmem_int_p(&block[999], life + 1, next);
	shmem_barrier_all();
	CHECK(!shmem_int_sum_reduce(team, &sum, &block[999], 1) && sum == (life + 1) * npes);
	shmem_ctx_int_atomic_inc(ctx, &visits, reversed(next));
}

static void repeated(void)
{
	static const int levels[] = { SHMEM_THREAD_SINGLE, SHMEM_THREAD_FUNNELED,
				      SHMEM_THREAD_SERIALIZED, SHMEM_THREAD_MULTIPLE };

	for (int life = 0; life < (int)ARRAY_SIZE(levels); life++) {
		int provided = -1, queried = -2;

		doing("life %d", life);
		if (me == life % npes)
			lag();
		CHECK(!shmem_init_thread(levels[life], &provided) && initialized());
		shmem_query_thread(&queried);
		CHECK(provided >= levels[life] && queried == provided);
		CHECK(shmem_my_pe() == me && shmem_n_pes() == npes);
		use_and_abandon(life);
		shmem_finalize();
		CHECK(!initialized());
	}
}

int main(void)
{
	CHECK(!initialized());
	counted();
	CHECK(!initialized());
	repeated();
	return report_success();
}
