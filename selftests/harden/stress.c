// SPDX-License-Identifier: MIT
/*
 * The stress test's supervisor. While workers of three users race each other, it kills them, makes
 * the DMA channels misbehave and unloads the module; then it looks for what they have left.
 * stress_guest.sh runs it. The seed fixes each thread's dice, though not how the threads interleave.
 *
 * Usage: stress OPERATIONS SEED
 */
#include <sys/syscall.h>

#include "../dma/provider.h"
#include "../kmod/genl.h"
#include "../kmod/rings.h"
#include "stress.h"

#define NR_WORKERS 4
/* In operations */
#define KILL_PERIOD 2000
#define UNLOAD_PERIOD 25000
#define MODULE_OPTIONS "dma_channels=2 dma_min_bytes=4096 dma_timeout_ms=100"

struct board *board;
static pid_t workers[NR_WORKERS];
static struct tally kills, unloads;

static void start_worker_process(unsigned int i)
{
	unsigned int seed = random();

	workers[i] = spawn();
	if (!workers[i])
		work_as(i ? 1 + i % 2 : 0, seed);
}

/* Workers' orphans come here too, and end by themselves. */
static void reap_orphans(int options)
{
	int status;

	while (waitpid(-1, &status, options) > 0)
		require(!status);
}

static void find_family(void)
{
	struct genl genl;

	open_genl(&genl);
	board->family = genl.family;
	close(genl.fd);
}

static void load(void)
{
	int fd = open(getenv("MODULE") ?: "", O_RDONLY);

	require(fd >= 0 && !syscall(SYS_finit_module, fd, MODULE_OPTIONS, 0) && !close(fd));
	require(!chown(DEVICE, 0, getgrnam("shmem")->gr_gid));
	find_family();
}

static bool try_reload(void)
{
	bool unloaded = !syscall(SYS_delete_module, "shmemdev", O_NONBLOCK);

	require(unloaded || errno == EWOULDBLOCK);
	count_apart(&unloads, unloaded);
	if (unloaded)
		load();
	return unloaded;
}

/* A reference that has leaked makes this wait in vain. */
static void reload(void)
{
	uint64_t end = now() + 6000 * MS * strtoul(getenv("SLOW") ?: "10", NULL, 10);

	set_mode("normal");
	board->let_go = true;
	while (!try_reload()) {
		reap_orphans(WNOHANG);
		require(now() < end);
		usleep(10000);
	}
	board->let_go = false;
}

static void disturb(void)
{
	static const char *const modes[] = { "normal",	"normal",      "delay",
					     "reorder", "fail",	       "hold",
					     "refuse",	"refuse-late", "refuse-mute" };
	unsigned int victim = random() % NR_WORKERS;

	set_mode(modes[random() % (sizeof(modes) / sizeof(*modes))]);
	kill_and_reap(workers[victim]);
	count_apart(&kills, true);
	try_reload();
	start_worker_process(victim);
}

static void race(long goal)
{
	long next_kill = KILL_PERIOD, period = goal / 4 < UNLOAD_PERIOD ? goal / 4 : UNLOAD_PERIOD;
	long next_unload = period / 2;
	int alive[2];
	char none;

	require(!pipe(alive));
	for (unsigned int i = 0; i < NR_WORKERS; i++)
		start_worker_process(i);
	while (board->total < goal) {
		usleep(20000);
		reap_orphans(WNOHANG);
		if (board->total >= next_unload) {
			reload();
			next_unload = board->total + period;
		} else if (board->total >= next_kill) {
			disturb();
			next_kill = board->total + KILL_PERIOD;
		}
	}
	set_mode("normal");
	for (unsigned int i = 0; i < NR_WORKERS; i++)
		kill_and_reap(workers[i]);
	/* Their orphans hold the pipe, and could still pin or change a setting. */
	require(!close(alive[1]) && !read(alive[0], &none, 1));
}

/* It keeps the user's count of pinned pages alive through the race, and then needs all of it. */
static pid_t start_auditor(uid_t uid)
{
	pid_t pid = spawn();

	if (!pid) {
		struct pe pe;

		become(uid);
		raise(SIGSTOP);
		pe = new_job(1, 0, MEMLOCK);
		for (size_t at = 0; at < MEMLOCK; at += CHUNK) {
			int ret = pin(pe.fd, pe.heap + at, CHUNK);

			if (ret)
				fprintf(stderr, "# user %u cannot pin chunk %zu: %s\n", uid,
					at / CHUNK, strerror(-ret));
			require(!ret);
		}
		_exit(0);
	}
	await_stop(pid);
	return pid;
}

static bool no_job_is_left(void)
{
	struct genl genl;
	bool none;

	open_genl(&genl);
	start_dump(&genl, SHMEMDEV_MSG_JOB_GET);
	none = !next_message(&genl, 0) && !genl.error;
	close(genl.fd);
	return none;
}

static void audit(pid_t auditor)
{
	require(!kill(auditor, SIGCONT) && !reap(auditor));
}

static long report_one(const char *name, struct tally *tally)
{
	printf("%-18s %8ld %9ld\n", name, (long)tally->tried, (long)tally->succeeded);
	return tally->succeeded;
}

/* Returns whether half of all operations succeeded. */
static bool report(void)
{
	long succeeded = 0;

	printf("%-18s %8s %9s\n", "operation", "tried", "succeeded");
	for (size_t i = 0; i < nr_operations; i++)
		succeeded += report_one(operations[i].name, &board->operations[i]);
	succeeded += report_one("descriptor", &board->descriptors);
	succeeded += report_one("region copy", &board->region_copies);
	printf("%-18s %8ld %9ld\n", "all", (long)board->total, succeeded);
	report_one("kill", &kills);
	report_one("unload", &unloads);
	report_one("around unloads", &board->around_unloads);
	fflush(stdout);
	return 2 * succeeded >= board->total;
}

int main(int argc, char **argv)
{
	pid_t auditors[2];
	long shared_pages;
	bool enough;

	require(argc == 3);
	srandom(strtoul(argv[2], NULL, 0));
	board = mmap(NULL, sizeof(*board), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1,
		     0);
	require(board != MAP_FAILED && !prctl(PR_SET_CHILD_SUBREAPER, 1));
	set_limit(RLIMIT_MEMLOCK, MEMLOCK);
	require(try_reload());
	auditors[0] = start_auditor(ALICE);
	auditors[1] = start_auditor(BOB);
	shared_pages = vm_counter("nr_shmem ");

	race(strtol(argv[1], NULL, 0));
	eventually(!module_users());
	enough = report();
	require(!pinned_pages() && no_job_is_left());
	change_setting(SHMEMDEV_SETTING_PINNING, true);
	audit(auditors[0]);
	audit(auditors[1]);
	reap_orphans(0);
	/* The guest's own files are in tmpfs too. */
	eventually(vm_counter("nr_shmem ") < shared_pages + 16);
	require(enough && board->descriptors.succeeded && board->region_copies.succeeded &&
		unloads.succeeded > 1);
	return 0;
}
