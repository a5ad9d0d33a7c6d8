// SPDX-License-Identifier: MIT
/* Contexts: creation, their teams, and running out. */
#include "group.h"

/* More contexts than the library can have. */
#define TOO_MANY 100000

static shmem_ctx_t no_ctx = SHMEM_CTX_INVALID;

static int world_pe;

static void publish_number(void)
{
	world_pe = me;
	shmem_barrier_all();
}

static void check_works(shmem_ctx_t ctx, shmem_team_t expected_team)
{
	shmem_team_t team = SHMEM_TEAM_INVALID;

	CHECK(!shmem_ctx_get_team(ctx, &team) && team == expected_team);
	for (int pe = 0; pe < shmem_team_n_pes(team); pe++)
		CHECK(shmem_ctx_int_g(ctx, &world_pe, pe) ==
		      shmem_team_translate_pe(team, pe, SHMEM_TEAM_WORLD));
}

static void every_option(void)
{
	publish_number();
	for (int bits = 0; bits < 8; bits++) {
		long options = (bits & 1 ? SHMEM_CTX_SERIALIZED : 0) |
			       (bits & 2 ? SHMEM_CTX_PRIVATE : 0) |
			       (bits & 4 ? SHMEM_CTX_NOSTORE : 0);
		shmem_ctx_t world_ctx = no_ctx, shared_ctx = no_ctx;

		doing("options %ld", options);
		CHECK(!shmem_ctx_create(options, &world_ctx));
		CHECK(!shmem_team_create_ctx(SHMEM_TEAM_SHARED, options, &shared_ctx));
		CHECK(world_ctx != shared_ctx && world_ctx != SHMEM_CTX_DEFAULT);
		check_works(world_ctx, SHMEM_TEAM_WORLD);
		check_works(shared_ctx, SHMEM_TEAM_SHARED);
		shmem_ctx_destroy(world_ctx);
		shmem_ctx_destroy(shared_ctx);
	}
	check_works(SHMEM_CTX_DEFAULT, SHMEM_TEAM_WORLD);
}

static void invalid_handles(void)
{
	shmem_team_t team = SHMEM_TEAM_WORLD;
	shmem_ctx_t ctx = SHMEM_CTX_DEFAULT;

	CHECK(shmem_ctx_get_team(no_ctx, &team) && team == SHMEM_TEAM_INVALID);
	CHECK(shmem_team_create_ctx(SHMEM_TEAM_INVALID, 0, &ctx) && ctx == no_ctx);
	shmem_ctx_fence(no_ctx);
	shmem_ctx_quiet(no_ctx);
	shmem_ctx_destroy(no_ctx);
}

/* Creation is not collective: here the members make different numbers of contexts. */
static void numbers_are_relative_to_the_team(void)
{
	struct group world = world_group();
	struct group sparse = split_strided(&world, npes - 1, -2, (npes + 1) / 2);

	publish_number();
	for (int i = 0; i <= sparse.rank; i++) {
		shmem_ctx_t ctx;

		CHECK(!shmem_team_create_ctx(sparse.team, 0, &ctx));
		check_works(ctx, sparse.team);
		shmem_ctx_destroy(ctx);
	}
	shmem_team_destroy(sparse.team);
}

static shmem_ctx_t hoard[TOO_MANY];

static int create_until_refused(shmem_team_t team)
{
	for (int count = 0;; count++) {
		CHECK(count < TOO_MANY);
		hoard[count] = SHMEM_CTX_DEFAULT;
		if (shmem_team_create_ctx(team, 0, &hoard[count])) {
			CHECK(hoard[count] == no_ctx);
			return count;
		}
	}
}

static void running_out(void)
{
	static int count;
	struct group world = world_group(), copy = split_strided(&world, 0, 1, npes);
	shmem_ctx_t ctx = SHMEM_CTX_DEFAULT;

	publish_number();
	count = create_until_refused(copy.team);
	CHECK(count > 0 && shmem_ctx_create(0, &ctx) && ctx == no_ctx);
	shmem_barrier_all();
	CHECK(shmem_int_g(&count, next) == count);
	check_works(hoard[count - 1], copy.team);
	shmem_ctx_destroy(hoard[count / 2]);
	CHECK(!shmem_ctx_create(0, &ctx));
	check_works(ctx, SHMEM_TEAM_WORLD);
	shmem_ctx_destroy(ctx);

	/* A team takes its contexts with it. */
	shmem_team_destroy(copy.team);
	CHECK(create_until_refused(SHMEM_TEAM_WORLD) == count);
	for (int i = 0; i < count; i++)
		shmem_ctx_destroy(hoard[i]);
}

int main(int argc, char **argv)
{
	static const struct test tests[] = {
		TEST(every_option),
		TEST(invalid_handles),
		TEST(numbers_are_relative_to_the_team),
		TEST(running_out),
		{},
	};

	return run_tests(tests, SHMEM_THREAD_SINGLE, argc > 1 ? argv[1] : NULL);
}
