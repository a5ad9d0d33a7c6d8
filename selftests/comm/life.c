// SPDX-License-Identifier: MIT
/* Communicators that go well: starts, splits, threads, spaces and shared memory. */
#include <dlfcn.h>
#include <signal.h>
#include <sys/stat.h>

#include "members.h"

static shmem_team_t create_by(const char *way, struct board *board)
{
	shmemx_uniqueid_t ids[MOST_RANKS];

	return create(strcmp(way, "id") ? config_on(board) : config_by_id(board, ids));
}

/* Each member destroys them in its own order. */
static void many(const char *way)
{
	shmem_team_t comms[12];

	for (int i = 0; i < 12; i++)
		comms[i] = create_by(way, boards);
	for (int i = 0; i < 12; i++)
		work(comms[i], i);
	for (int i = 0; i < 12; i++)
		CHECK(!shmemx_comm_destroy(comms[(i + 5 * rank) % 12]));
}

static uint32_t handled_signals(void)
{
	struct sigaction action;
	uint32_t handled = 0;

	for (int signo = 1; signo < 32; signo++) {
		CHECK(!sigaction(signo, NULL, &action));
		handled |= (uint32_t)(action.sa_handler != SIG_DFL) << signo;
	}
	return handled;
}

static void leaves_no_trace(const char *way)
{
	int files = count_entries("/proc/self/fd", ""),
	    sockets = count_entries("/proc/self/fd", "sock");
	char **environment = environ;
	uint32_t handled = handled_signals();
	shmem_team_t comm = create_by(way, boards);

	work(comm, 1);
	CHECK(count_entries("/proc/self/fd", "sock") == sockets && environ == environment);
	CHECK(!dlopen("libucp.so.0", RTLD_NOW | RTLD_NOLOAD));
	CHECK(handled_signals() == handled);
	CHECK(!shmemx_comm_destroy(comm) && count_entries("/proc/self/fd", "") == files);
	/* A handle that names nothing is refused, and ends no process. */
	CHECK(shmem_team_sync(comm) && shmemx_comm_destroy(comm));
}

static void *start_and_work(void *board)
{
	for (int i = 0; i < 4; i++) {
		shmem_team_t comm = create_by(i % 2 ? "id" : "allgather", board);

		work(comm, i);
		CHECK(!shmemx_comm_destroy(comm));
	}
	return NULL;
}

static void threads(const char *unused)
{
	pthread_t thread[BOARDS];

	(void)unused;
	for (int i = 0; i < BOARDS; i++)
		CHECK(!pthread_create(&thread[i], NULL, start_and_work, &boards[i]));
	for (int i = 0; i < BOARDS; i++)
		CHECK(!pthread_join(thread[i], NULL));
}

/* The maker of an id forks the other member. */
static void id_then_fork(const char *unused)
{
	shmemx_uniqueid_t id;
	shmem_team_t comm;
	int status;
	pid_t child;

	(void)unused;
	CHECK(!shmemx_comm_get_uniqueid(&id, 0));
	child = fork();
	comm = create((shmemx_comm_config_t){ sizeof(shmemx_comm_config_t), !child, 2, &id });
	work(comm, 3);
	CHECK(!shmemx_comm_destroy(comm));
	if (!child)
		_exit(0);
	CHECK(waitpid(child, &status, 0) == child && !status);
}

static void child_joins(const char *unused)
{
	shmem_team_t comm = create(config_on(boards)), own;
	shmemx_comm_config_t config = config_on(boards + 1);
	int status;

	(void)unused;
	if (!fork()) {
		own = create(config);
		work(own, 1);
		_exit(own == comm || shmemx_comm_destroy(own));
	}
	CHECK(wait(&status) > 0 && !status);
	work(comm, 2);
	CHECK(!shmemx_comm_destroy(comm));
}

/* A descriptor of our own shows how much memory the job's file holds. */
static void space_goes(const char *unused)
{
	int number = dup(0), file;
	shmem_team_t comm;
	struct stat about;
	void *block;

	(void)unused;
	close(number);
	comm = create(config_on(boards));
	block = shmemx_shared_malloc(comm, 1);
	while (fcntl(number, F_GET_SEALS) < 0)
		CHECK(++number < 100);
	file = dup(number);
	CHECK(shmemx_space_malloc(comm, 32 * MIB) && !fstat(file, &about));
	CHECK((size_t)about.st_blocks * 512 > 64 * MIB && !shmem_team_sync(comm));
	CHECK(!shmemx_comm_destroy(comm));
	meet();
	CHECK(!fstat(file, &about) && (size_t)about.st_blocks * 512 < 5 * MIB);
	shmemx_shared_free(block);
}

/* A part outlives its parent. Rank 1 takes no part. */
static void split(const char *unused)
{
	shmem_team_t comm = create(config_on(boards)), part, team;

	(void)unused;
	CHECK(!shmem_team_split_strided(comm, 0, 1, ranks, NULL, 0, &team));
	work(team, 1);
	CHECK(!shmemx_comm_split(team, rank == 1 ? SHMEMX_COLOR_UNDEFINED : 0, -rank, &part));
	CHECK(shmem_team_translate_pe(part, 0, comm) == -1 && !shmemx_comm_destroy(comm));
	CHECK((part == SHMEM_TEAM_INVALID) == (rank == 1));
	if (rank == 1)
		return;
	CHECK(shmem_team_my_pe(part) == ranks - 1 - rank - !rank);
	work(part, 2);
	CHECK(!shmemx_comm_destroy(part));
}

static void use_space(shmem_team_t team)
{
	int me = shmem_team_my_pe(team), size = shmem_team_n_pes(team), next = (me + 1) % size;
	int previous = (me + size - 1) % size;
	shmem_team_t space;
	uint64_t *signal;
	shmem_ctx_t ctx;
	long *data, *there;

	CHECK(!shmemx_space_create(team, 4 * MIB, &space) &&
	      !shmem_team_create_ctx(space, 0, &ctx));
	data = shmemx_space_malloc(space, 3 * MIB);
	signal = shmemx_space_calloc(space, 1, sizeof(*signal));
	CHECK(data && signal && !shmemx_space_malloc(space, 2 * MIB) && !shmemx_comm_error(space));
	shmem_ctx_long_put_signal(ctx, data, &(long){ 100 + me }, 1, signal, 1, SHMEM_SIGNAL_ADD,
				  next);
	CHECK(!shmemx_space_wait_until(space, signal, SHMEM_CMP_EQ, 1, previous,
				       SHMEMX_NO_DEADLINE));
	CHECK(*data == 100 + previous && !shmem_team_sync(space));
	there = shmem_team_ptr(space, data, next);
	CHECK(shmem_ctx_long_g(ctx, data, next) == 100 + me);
	CHECK(there ? *there == 100 + me : !!getenv("HOSTS"));
	CHECK(shmemx_space_wait_until(space, signal, SHMEM_CMP_EQ, 2, previous, 0) ==
	      SHMEMX_ERR_TIMEOUT);
	CHECK(!shmemx_space_free(space, data) && shmemx_space_malloc(space, 2 * MIB));
	CHECK(!shmemx_comm_destroy(space));
}

static void spaces(const char *unused)
{
	shmem_team_t comm = create(config_on(boards)), part;

	(void)unused;
	CHECK(!shmemx_team_split_color(comm, rank == 1, 0, &part));
	use_space(part);
	use_space(comm);
	CHECK(!shmemx_comm_destroy(comm));
}

/* Blocks come and go as each member likes, serve in a part, and outlast both. */
static void shared(const char *unused)
{
	shmem_team_t comm = create(config_on(boards)), part;
	void *extra = rank ? shmemx_shared_malloc(comm, 100 * MIB) : NULL, *all[MOST_RANKS];
	long *block = shmemx_shared_malloc(comm, MIB);

	(void)unused;
	shmemx_shared_free(extra);
	CHECK(!shmemx_shared_malloc(comm, (size_t)1 << 60) && !shmemx_comm_error(comm));
	CHECK(shmemx_is_shared(block + 5) && !shmemx_is_shared(all));
	CHECK(!shmemx_comm_split(comm, 0, -rank, &part) && !shmemx_comm_destroy(comm));
	block[1] = rank;
	CHECK(!shmemx_shared_exchange(part, block + 1, all));
	for (int i = 0; i < ranks; i++)
		CHECK(all[i] ? *(long *)all[i] == ranks - 1 - i : !!getenv("HOSTS"));
	CHECK(!shmem_team_sync(part) && !shmem_long_sum_reduce(part, block, block, MIB / 8));
	CHECK(!shmemx_comm_destroy(part) && block[1] == ranks * (ranks - 1) / 2);
	shmemx_shared_free(block);
	CHECK(!shmemx_is_shared(block));
}

/* A communicator takes no more threads than its members have CPUs, so these get many. */
static bool many_cpus;

int sched_getaffinity(pid_t pid, size_t bytes, cpu_set_t *cpus)
{
	int (*real)(pid_t, size_t, cpu_set_t *) = dlsym(RTLD_NEXT, "sched_getaffinity");

	return many_cpus ? !memset(cpus, 0xff, bytes) : real(pid, bytes, cpus);
}

static void backwards(void (*part)(void *work, int index), void *work, int count, void *calls)
{
	CHECK(count == 3 + rank);
	while (count--)
		part(work, count);
	++*(int *)calls;
}

static void parallel(const char *unused)
{
	shmemx_comm_config_t config = config_on(boards);
	size_t count = 1000003;
	shmem_team_t comm;
	int calls = 0;

	(void)unused;
	many_cpus = true;
	config.threads = 3 + rank;
	config.parallel = backwards;
	config.arg = &calls;
	comm = create(config);
	for (int is_shared = 0; is_shared < 2; is_shared++, calls = 0) {
		int *vector = is_shared ? shmemx_shared_malloc(comm, 4 * count) : malloc(4 * count);

		for (size_t i = 0; i < count; i++)
			vector[i] = (int)i;
		CHECK(!shmem_int_sum_reduce(comm, vector, vector, 100) && !calls);
		CHECK(!shmem_int_sum_reduce(comm, vector + 100, vector + 100, count - 100) &&
		      calls);
		for (size_t i = 0; i < count; i++)
			CHECK(vector[i] == ranks * (int)i);
		(is_shared ? shmemx_shared_free : free)(vector);
	}
	CHECK(!shmemx_comm_destroy(comm));
}

/* For shmemtool to look at, until the file exists */
static void stall(const char *path)
{
	shmem_team_t comm = create(config_on(boards));

	printf("%d\n", getpid());
	fflush(stdout);
	while (rank == 1 && access(path, F_OK))
		usleep(10000);
	CHECK(!shmem_team_sync(comm) && !shmemx_comm_destroy(comm));
}

static shmemx_thread_group_t pair;

/* The members pass counts that differ. */
static void *reduce_together(void *comm)
{
	static int numbers[8];
	static int turn;

	CHECK(shmemx_int_sum_reduce_by_group(
		      comm, numbers, numbers, 1 + (size_t)shmem_my_pe(), pair,
		      __atomic_fetch_add(&turn, 1, __ATOMIC_RELAXED)) == SHMEMX_ERR_COMM);
	return NULL;
}

/* A thread group and a stream return a communicator's error, and go on. */
static void fail_in_other_forms(void)
{
	shmemx_stream_t stream;
	shmem_team_t comm;
	pthread_t thread;

	pair = shmemx_thread_group_create(2);
	CHECK(!shmemx_comm_split(SHMEM_TEAM_WORLD, 0, 0, &comm));
	CHECK(!pthread_create(&thread, NULL, reduce_together, comm) && !reduce_together(comm));
	CHECK(!pthread_join(thread, NULL) && shmemx_comm_destroy(comm));
	shmemx_thread_group_destroy(pair);

	CHECK(!shmemx_comm_split(SHMEM_TEAM_WORLD, 0, 0, &comm) &&
	      !shmemx_stream_create(0, &stream));
	CHECK(!shmem_my_pe() || !shmemx_team_sync_on_stream(comm, stream));
	shmem_sync_all();
	CHECK(shmem_my_pe() ? shmemx_stream_synchronize(stream) == SHMEMX_ERR_COMM :
			      !shmemx_comm_abort(comm, NULL));
	shmemx_barrier_all_on_stream(stream);
	CHECK(!shmemx_stream_synchronize(stream) && shmemx_comm_destroy(comm));
}

/* Under oshrun: communicators before, beside and after the job of shmem_init() */
static int beside_a_job(bool goes_wrong)
{
	shmem_team_t comm, space;
	shmem_ctx_t ctx;

	shmem_init_thread(SHMEM_THREAD_MULTIPLE, NULL);
	CHECK(!shmemx_comm_split(SHMEM_TEAM_WORLD, 0, -shmem_my_pe(), &comm));
	work(comm, 1);
	use_space(SHMEM_TEAM_WORLD);
	fail_in_other_forms();
	if (goes_wrong) {
		CHECK(!shmemx_space_create(SHMEM_TEAM_WORLD, 1, &space));
		CHECK(!shmem_team_create_ctx(space, 0, &ctx));
		shmem_ctx_int_p(ctx, &rank, 1, 0);
	}
	shmem_finalize();
	work(comm, 2);
	shmem_init();
	CHECK(!shmemx_comm_abort(comm, NULL) && shmemx_comm_destroy(comm) == SHMEMX_ERR_COMM);
	work(SHMEM_TEAM_WORLD, 3);
	shmem_finalize();
	return 0;
}

/* Under oshrun, with no shmem_init(). The ranks are the reverse of the PEs, and PE 0 is slow. */
static int launched(const char *path)
{
	shmemx_comm_config_t config = { sizeof(config), .nranks = 2 };
	shmemx_uniqueid_t id;
	shmem_team_t comm;
	int pipe;

	config.rank = !strtol(getenv("OSHRUN_PE") ?: "", NULL, 10);
	config.id = &id;
	CHECK(config.rank || !shmemx_comm_get_uniqueid(&id, 0));
	pipe = open(path, config.rank ? O_RDONLY : O_WRONLY);
	CHECK((config.rank ? read(pipe, &id, sizeof(id)) : write(pipe, &id, sizeof(id))) ==
	      sizeof(id));
	comm = create(config);
	for (int i = 0; i < 5; i++) {
		usleep(config.rank ? 50000 : 0);
		work(comm, i);
	}
	return shmemx_comm_destroy(comm);
}

int main(int argc, char **argv)
{
	static const struct test_case cases[] = {
		{ "many", many },
		{ "leaves-no-trace", leaves_no_trace },
		{ "threads", threads },
		{ "id-then-fork", id_then_fork },
		{ "split", split },
		{ "spaces", spaces },
		{ "shared", shared },
		{ "parallel", parallel },
		{ "stall", stall },
		{ "child-joins", child_joins },
		{ "space-goes", space_goes },
		{ 0 },
	};

	if (argc > 1 && !strcmp(argv[1], "beside-a-job"))
		return beside_a_job(argc > 2);
	if (argc > 2 && !strcmp(argv[1], "launched"))
		return launched(argv[2]);
	return run_members(cases, argc, argv);
}
