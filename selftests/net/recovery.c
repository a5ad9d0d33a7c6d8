// SPDX-License-Identifier: MIT
/*
 * A sum in steps, amid random traffic, that goes on whoever is lost. It must equal the serial sum.
 *
 *	recovery job|comm LOSSES [kill|stop PE MICROSECONDS]...
 *	recovery CASE
 *
 * Each PE says when it is ready for faults. It ends some steps after the last of LOSSES.
 */
#include <signal.h>
#include <time.h>

#include "start.h"

#define MOST_PES 16
#define ITEMS 97
#define LONGS 40000
#define STEPS_AFTER 20
#define FOREVER SHMEMX_NO_DEADLINE

static long lock, owner, turn, source[LONGS], dest[LONGS], inbox[LONGS];
static shmem_team_t team = SHMEM_TEAM_WORLD;
static int members[MOST_PES]; /* the first rank of each member of @team */
static uint64_t dice; /* alike on all PEs */
static uint64_t step, state;
static int missed_reads;

static int size(void)
{
	return shmem_team_n_pes(team);
}

static int rank(void)
{
	return shmem_team_my_pe(team);
}

static size_t some(void)
{
	return 1 + test_random(&dice) % (test_random(&dice) % 3 ? 8 : LONGS);
}

static int excuse_read(const struct shmemx_error *error, void *unused)
{
	(void)unused;
	missed_reads++;
	return error->code == SHMEMX_ERR_PE_FAILED ? SHMEMX_CONTINUE : SHMEMX_END_JOB;
}

/* The traffic returns whether all went well. */

static bool reduce(void)
{
	size_t count = some();

	source[count - 1] = rank() + (long)step;
	if (shmem_long_sum_reduce(team, dest, source, count))
		return false;
	CHECK(dest[count - 1] == size() * (size() - 1) / 2 + size() * (long)step);
	return true;
}

static bool broadcast(void)
{
	int root = (int)(test_random(&dice) % (uint64_t)size());
	size_t count = some();

	source[count - 1] = rank() + (long)step;
	if (shmem_long_broadcast(team, dest, source, count, root))
		return false;
	CHECK(dest[count - 1] == root + (long)step);
	return true;
}

static bool exchange_blocks(void)
{
	size_t count = 1 + some() / MOST_PES;

	for (int to = 0; to < size(); to++)
		source[(size_t)to * count] = 100 * rank() + to + (long)step;
	if (shmem_team_sync(team) || shmem_long_alltoall(team, dest, source, count))
		return false;
	for (int from = 0; from < size(); from++)
		CHECK(dest[(size_t)from * count] == 100 * from + rank() + (long)step);
	return true;
}

static bool pass_message(void)
{
	size_t count = some();
	int err = 0;

	source[count - 1] = (long)step;
	inbox[count - 1] = -1;
	for (int half = 0; half < 2 && !err && size() > 1; half++)
		if (half == rank() % 2)
			err = shmemx_send(team, source, count * sizeof(long),
					  (rank() + 1) % size());
		else
			err = shmemx_recv(team, inbox, count * sizeof(long),
					  (rank() + size() - 1) % size());
	CHECK(err || size() == 1 || inbox[count - 1] == (long)step);
	return !err;
}

static bool split(void)
{
	shmem_team_t evens;

	if (shmem_team_split_strided(team, 0, 2, (size() + 1) / 2, NULL, 0, &evens))
		return false;
	if (evens != SHMEM_TEAM_INVALID && shmem_team_sync(evens))
		return false;
	shmem_team_destroy(evens);
	return true;
}

static bool pass_data(void)
{
	int next = members[(rank() + 1) % size()];
	long stamp = (long)test_random(&dice);
	size_t count = some();

	source[count - 1] = stamp;
	shmem_long_put_nbi(inbox, source, count, next);
	shmem_fence();
	shmem_long_atomic_set(&turn, stamp, next);
	shmem_quiet();
	if (shmemx_long_wait_until_timed(&turn, SHMEM_CMP_EQ, stamp, FOREVER))
		return false;
	CHECK(inbox[count - 1] == stamp);
	return true;
}

static bool take_lock(void)
{
	int missed = missed_reads;
	long seen;

	if (shmemx_set_lock_timed(&lock, FOREVER))
		return false;
	shmem_long_atomic_set(&owner, me, members[size() - 1]);
	seen = shmem_long_atomic_fetch(&owner, members[size() - 1]);
	CHECK(seen == me || missed != missed_reads);
	shmem_clear_lock(&lock);
	return true;
}

/* Allocators that had drifted apart would give different addresses, which the free refuses. */
static bool allocate(void)
{
	void *block = shmem_malloc(64 * some());

	shmem_free(block);
	return block;
}

static uint64_t share_of(uint64_t now, int part, int parts)
{
	uint64_t sum = 0;

	for (int item = part; item < ITEMS; item += parts) {
		uint64_t seed = now + (uint64_t)item;

		sum += test_random(&seed);
	}
	return sum;
}

/* In a job, a member that had passed a step at which another failed would be found here. */
static bool take_step(void)
{
	static uint64_t ours[2], all[2];

	ours[0] = share_of(state, rank(), size());
	ours[1] = step;
	if (shmem_uint64_sum_reduce(team, all, ours, 2))
		return false;
	CHECK(all[1] == step * (uint64_t)size());
	state = all[0];
	step++;
	return true;
}

static void shrink_job(void)
{
	shmem_team_t old = team;
	int dead[MOST_PES];

	CHECK(!shmemx_shrink(&team));
	if (old != SHMEM_TEAM_WORLD)
		shmem_team_destroy(old);
	for (int i = 0; i < size(); i++)
		members[i] = shmem_team_translate_pe(team, i, SHMEM_TEAM_WORLD);
	CHECK(shmemx_dead_pes(dead, MOST_PES) == npes - size());
	for (int i = 0; i < npes - size(); i++)
		CHECK(shmem_team_translate_pe(SHMEM_TEAM_WORLD, dead[i], team) < 0);
}

/* A communicator's collective can end on some members and fail on others. */
static bool catch_up(void)
{
	uint64_t latest, ours = step;

	if (shmem_uint64_max_reduce(team, &latest, &ours, 1))
		return false;
	ours = step == latest ? state : 0;
	if (shmem_uint64_max_reduce(team, &ours, &ours, 1))
		return false;
	state = ours;
	step = latest;
	return true;
}

static void shrink_comm(void)
{
	do {
		shmem_team_t old = team;
		int ranks[MOST_PES];

		if (shmemx_comm_shrink(old, &team, ranks)) {
			fprintf(stderr, "%s\n", shmemx_comm_error(SHMEM_TEAM_INVALID));
			shmemx_comm_destroy(old);
			exit(1);
		}
		CHECK(shmemx_comm_destroy(old) == SHMEMX_ERR_COMM);
		for (int i = 0; i < size(); i++)
			members[i] = members[ranks[i]];
		CHECK(members[rank()] == me);
	} while (!catch_up());
}

static void start_comm(void)
{
	shmemx_uniqueid_t id;
	shmemx_comm_config_t config = { .size = sizeof(config),
					.rank = number_in("RANK"),
					.nranks = number_in("NPES"),
					.id = &id };

	me = config.rank;
	npes = config.nranks;
	pass_id(getenv("ID_FILE"), me == npes - 1, &id);
	CHECK(!shmemx_comm_create(&config, &team));
	/* Nothing else would fail it for a stopped member that no other host is talking to. */
	CHECK(!shmemx_comm_set_timeout(team, number_in("COMM_TIMEOUT")));
}

static void doom(char **faults)
{
	for (; faults[0] && faults[1] && faults[2]; faults += 3) {
		struct sigevent event = { .sigev_notify = SIGEV_SIGNAL,
					  .sigev_signo = *faults[0] == 'k' ? SIGKILL : SIGSTOP };
		long delay = strtol(faults[2], NULL, 10) + 1;
		struct itimerspec when = { .it_value = { delay / 1000000,
							 delay % 1000000 * 1000 } };
		timer_t timer;

		if (strtol(faults[1], NULL, 10) == me)
			CHECK(!timer_create(CLOCK_MONOTONIC, &event, &timer) &&
			      !timer_settime(timer, 0, &when, NULL));
	}
}

static void report(void)
{
	uint64_t serial = 0;

	for (uint64_t i = 0; i < step; i++)
		serial = share_of(serial, 0, 1);
	CHECK(state == serial);
	printf("PE %d has the serial answer with", me);
	for (int i = 0; i < size(); i++)
		printf(" %d", members[i]);
	printf("\n");
}

static void work(bool comm, int losses, char **faults)
{
	/* A communicator has only the first five. */
	static bool (*const traffic[])(void) = { reduce, broadcast, exchange_blocks, pass_message,
						 split,	 pass_data, take_lock,	     allocate };
	uint64_t recoveries = 0;

	for (int pe = 0; pe < npes; pe++)
		members[pe] = pe;
	/* After it, no PE is still starting. It can fail, if another's timer is quick. */
	shmem_team_sync(team);
	printf("PE %d is ready as process %d\n", me, getpid());
	fflush(stdout);
	doom(faults);
	dice = test_seed();
	for (int after = 0; after < STEPS_AFTER; after += npes - size() >= losses) {
		if (traffic[test_random(&dice) % (comm ? 5 : 8)]() && take_step())
			continue;
		(comm ? shrink_comm : shrink_job)();
		dice = test_seed() + 1000 * ++recoveries;
		after = 0;
	}
	report();
}

/* The last PE is alone on its host. It stops amid its puts, and is woken once it is left out. */
static void fence(const char *unused)
{
	static int process;
	int woken;

	(void)unused;
	process = getpid();
	shmem_barrier_all();
	woken = shmem_int_g(&process, last);
	shmem_barrier_all();
	for (long i = 1; me == last; i++) {
		shmem_long_atomic_set(&turn, i, 0);
		shmem_long_put(inbox, &i, 1, 1);
		if (i == 100)
			raise(SIGSTOP);
		usleep(100);
	}
	CHECK(shmem_team_sync(team) == SHMEMX_ERR_PE_FAILED);
	shrink_job();
	turn = inbox[0] = 0;
	CHECK(!shmem_team_sync(team));
	while (!kill(woken, SIGCONT))
		usleep(10000);
	CHECK(!turn && !inbox[0]);
}

/* PE 0 has the locks' words, and dies with one lock while PE 1 holds another. */
static void locks(const char *unused)
{
	static long kept, orphan;

	(void)unused;
	if (me < 2)
		shmem_set_lock(me ? &kept : &lock);
	if (me == last)
		shmem_set_lock(&orphan);
	shmem_barrier_all();
	if (me == last)
		raise(SIGKILL);
	CHECK(shmemx_set_lock_timed(&orphan, FOREVER) == SHMEMX_ERR_PE_FAILED);
	shrink_job();
	CHECK(!shmemx_set_lock_timed(&orphan, FOREVER));
	shmem_clear_lock(&orphan);
	shmem_barrier_all();
	if (!me)
		raise(SIGKILL);
	CHECK(shmem_team_sync(team) == SHMEMX_ERR_PE_FAILED);
	shrink_job();
	CHECK(me == 1 || shmem_test_lock(&kept));
	shmem_set_lock(&lock);
	shmem_clear_lock(&lock);
	shmem_barrier_all();
	if (me == 1)
		shmem_clear_lock(&kept);
	shmem_set_lock(&kept);
	shmem_clear_lock(&kept);
}

/* A team that loses no member is shrunk amid its first collectives, in which only some members are. */
static void rewinds(const char *unused)
{
	shmem_team_t relayed, small;

	(void)unused;
	CHECK(!shmem_team_split_strided(team, 0, 1, last, NULL, 0, &relayed) &&
	      !shmem_team_split_strided(team, 0, 1, last, NULL, 0, &small));
	shmem_barrier_all();
	if (me == last)
		raise(SIGKILL);
	CHECK(shmem_team_sync(team) == SHMEMX_ERR_PE_FAILED);
	source[0] = -1;
	if (me < 2)
		CHECK(shmem_long_sum_reduce(me ? small : relayed, dest, source, me ? 1 : LONGS) ==
		      SHMEMX_ERR_PE_FAILED);
	shrink_job();
	for (int i = 0; i < 6; i++) {
		size_t count = i % 2 ? LONGS : 1;

		source[0] = source[count - 1] = me + i;
		CHECK(!shmem_long_sum_reduce(i % 2 ? relayed : small, dest, source, count));
		CHECK(dest[0] == last * (last - 1) / 2 + last * i && dest[count - 1] == dest[0]);
	}
}

/* A put to a PE whose memory has gone is dropped, and a get ends the job. */
static void reads(const char *unused)
{
	(void)unused;
	shmem_barrier_all();
	if (me == last)
		raise(SIGKILL);
	CHECK(shmem_team_sync(team) == SHMEMX_ERR_PE_FAILED);
	shrink_job();
	shmem_long_put(inbox, source, LONGS, last);
	shmem_long_atomic_inc(&turn, last);
	shmem_barrier_all();
	if (!me)
		shmem_long_g(&turn, last);
	shmem_barrier_all();
}

int main(int argc, char **argv)
{
	static const struct test_case cases[] = { { "fence", fence },
						  { "locks", locks },
						  { "reads", reads },
						  { "rewinds", rewinds },
						  { NULL, NULL } };
	bool comm = argc > 2 && !strcmp(argv[1], "comm");

	if (argc < 3)
		return run_job(cases, argc, argv);
	shmemx_set_error_handler(excuse_read, NULL);
	(comm ? start_comm : start)();
	CHECK(npes <= MOST_PES);
	work(comm, (int)strtol(argv[2], NULL, 10), argv + 3);
	if (comm)
		CHECK(!shmemx_comm_destroy(team));
	else
		shmem_finalize();
	return 0;
}
