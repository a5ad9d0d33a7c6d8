/* SPDX-License-Identifier: MIT */
/*
 * Makes the members of a communicator, with no launcher: RANKS forks of the test. HOSTS=node1,node2
 * deals them, in turn, to those network namespaces. CONTAINERS=1 gives each a container of its own.
 */
#ifndef SELFTESTS_COMM_MEMBERS_H
#define SELFTESTS_COMM_MEMBERS_H

#include <dirent.h>
#include <fcntl.h>
#include <pthread.h>
#include <regex.h>
#include <sched.h>
#include <shmemx.h>
#include <stdbool.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../lib/cases.h"

#define MOST_RANKS 8
#define BOARDS 4
#define BOARD_BYTES 4096

/* What the members have besides the library. Threads take one each. */
static struct board {
	pthread_barrier_t barrier;
	char notes[MOST_RANKS][BOARD_BYTES];
} * boards;

static int rank, ranks;

static inline int gather_on_board(const void *mine, void *all, size_t bytes, void *given)
{
	struct board *board = given;

	CHECK(bytes <= BOARD_BYTES);
	memcpy(board->notes[rank], mine, bytes);
	pthread_barrier_wait(&board->barrier);
	for (int i = 0; i < ranks; i++)
		memcpy((char *)all + bytes * (size_t)i, board->notes[i], bytes);
	pthread_barrier_wait(&board->barrier);
	return 0;
}

static inline void meet(void)
{
	pthread_barrier_wait(&boards->barrier);
}

static inline shmemx_comm_config_t config_on(struct board *board)
{
	return (shmemx_comm_config_t){ .size = sizeof(shmemx_comm_config_t),
				       .rank = rank,
				       .nranks = ranks,
				       .allgather = gather_on_board,
				       .allgather_arg = board };
}

static inline shmem_team_t create(shmemx_comm_config_t config)
{
	shmem_team_t comm;

	if (shmemx_comm_create(&config, &comm))
		fprintf(stderr, "%s\n", shmemx_comm_error(SHMEM_TEAM_INVALID));
	CHECK(comm != SHMEM_TEAM_INVALID);
	CHECK(shmem_team_my_pe(comm) == config.rank && shmem_team_n_pes(comm) == config.nranks);
	return comm;
}

/* The last rank makes the id. */
static inline shmemx_comm_config_t config_by_id(struct board *board, shmemx_uniqueid_t *ids)
{
	shmemx_uniqueid_t ours = { 0 };

	if (rank == ranks - 1)
		CHECK(!shmemx_comm_get_uniqueid(&ours, getenv("HOSTS") ? SHMEMX_COMM_ANY_HOST : 0));
	gather_on_board(&ours, ids, sizeof(ours), board);
	return (shmemx_comm_config_t){ sizeof(shmemx_comm_config_t), rank, ranks, &ids[ranks - 1] };
}

/* A long and a short collective, and a message, all on private memory */
static inline void work(shmem_team_t comm, long salt)
{
	int me = shmem_team_my_pe(comm), size = shmem_team_n_pes(comm);
	size_t count = 50000;
	long *vector = malloc(count * sizeof(long)), word = salt + me, got;
	shmemx_request_t request;

	for (size_t i = 0; i < count; i++)
		vector[i] = salt + (long)i;
	CHECK(!shmem_long_sum_reduce(comm, vector, vector, count));
	for (size_t i = 0; i < count; i++)
		CHECK(vector[i] == size * (salt + (long)i));
	CHECK(!shmemx_recv_nbi(comm, &got, sizeof(got), (me + 1) % size, &request));
	CHECK(!shmemx_send(comm, &word, sizeof(word), (me + size - 1) % size));
	CHECK(!shmemx_request_wait(&request) && got == salt + (me + 1) % size);
	CHECK(!shmem_long_max_reduce(comm, &word, &word, 1) && word == salt + size - 1);
	free(vector);
}

static inline bool says(shmem_team_t comm, const char *pattern)
{
	const char *text = shmemx_comm_error(comm) ?: "nothing";
	regex_t regex;
	bool matches;

	CHECK(!regcomp(&regex, pattern, REG_EXTENDED | REG_NOSUB));
	matches = !regexec(&regex, text, 0, NULL, 0);
	regfree(&regex);
	if (!matches)
		fprintf(stderr, "rank %d has the error: %s\n", rank, text);
	return matches;
}

static inline int count_entries(const char *path, const char *link_start)
{
	DIR *folder = opendir(path);
	int count = 0;

	for (struct dirent *entry; (entry = readdir(folder));) {
		char target[256] = "";

		if (readlinkat(dirfd(folder), entry->d_name, target, sizeof(target) - 1) < 0)
			*target = '\0';
		count += !strncmp(target, link_start, strlen(link_start));
	}
	closedir(folder);
	return count;
}

static inline void move_to_host(void)
{
	char *hosts = getenv("HOSTS") ? strdup(getenv("HOSTS")) : NULL, *names[MOST_RANKS],
	     path[64];
	int count = 0, fd;

	for (char *rest = hosts; rest;)
		names[count++] = strsep(&rest, ",");
	if (!count)
		return;
	snprintf(path, sizeof(path), "/run/netns/%s", names[rank % count]);
	fd = open(path, O_RDONLY);
	CHECK(fd >= 0 && !setns(fd, CLONE_NEWNET) && !close(fd));
	free(hosts);
}

/* Returns in the child. The parent ends as that does; a namespace's first process cannot die. */
static inline void go_on_in_child(void)
{
	pid_t child = fork();
	int status;

	if (!child) {
		CHECK(!prctl(PR_SET_PDEATHSIG, SIGKILL));
		return;
	}
	CHECK(waitpid(child, &status, 0) == child);
	status = WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
	if (status == 128 + SIGKILL)
		raise(SIGKILL);
	_exit(status);
}

static inline void move_to_container(void)
{
	uid_t user = geteuid();
	int map;

	if (!getenv("CONTAINERS"))
		return;
	CHECK(!unshare(CLONE_NEWUSER | CLONE_NEWPID | CLONE_NEWNS | CLONE_NEWIPC | CLONE_NEWNET));
	/* Each knows the one user by another number. */
	map = open("/proc/self/uid_map", O_WRONLY);
	CHECK(map >= 0 && dprintf(map, "%d %u 1\n", rank, user) > 0 && !close(map));
	go_on_in_child();
	CHECK(!mount("proc", "/proc", "proc", MS_NOSUID | MS_NODEV | MS_NOEXEC, NULL));
	go_on_in_child();
}

/* A member that a case kills, with SIGKILL, has not failed. */
static inline int run_members(const struct test_case *cases, int argc, char **argv)
{
	pthread_barrierattr_t shared;
	pid_t members[MOST_RANKS];
	int status, failed = 0;

	ranks = (int)strtol(getenv("RANKS") ?: "3", NULL, 10);
	boards = mmap(NULL, BOARDS * sizeof(*boards), PROT_READ | PROT_WRITE,
		      MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	CHECK(ranks <= MOST_RANKS && boards != MAP_FAILED);
	pthread_barrierattr_init(&shared);
	pthread_barrierattr_setpshared(&shared, PTHREAD_PROCESS_SHARED);
	for (int i = 0; i < BOARDS; i++)
		pthread_barrier_init(&boards[i].barrier, &shared, (unsigned int)ranks);
	for (rank = 0; rank < ranks; rank++) {
		members[rank] = fork();
		if (members[rank])
			continue;
		move_to_host();
		move_to_container();
		status = run_case(cases, argc, argv);
		printf("rank %d is done\n", rank);
		exit(status);
	}
	for (pid_t ended; (ended = wait(&status)) > 0;) {
		failed |= WIFSIGNALED(status) ? WTERMSIG(status) != SIGKILL : WEXITSTATUS(status);
		for (int i = 0; i < ranks; i++) {
			members[i] = members[i] == ended ? 0 : members[i];
			if (failed && members[i])
				kill(members[i], SIGKILL);
		}
	}
	return failed;
}

#endif
