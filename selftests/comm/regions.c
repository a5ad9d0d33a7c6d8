// SPDX-License-Identifier: MIT
/* Long private blocks, where process_vm_readv() is refused; and registered buffers. */
#include <errno.h>
#include <signal.h>
#include <stdarg.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "../../uapi/shmemdev.h"
#include "members.h"

#define BLOCK ((size_t)300007) /* more than one chunk of the engine's, and odd */
#define ROOM (MOST_RANKS * BLOCK)

static unsigned char *source, *dest;
static shmem_team_t comm;
/* This member's regions that the module has made, and those that it has not revoked */
static int made, alive;
static size_t last_length;
/* With no regions on offer, or none to be had */
static bool old_module, staged;
static bool doomed;

/* Stands in for the C library's, to see what is exposed, and to hide regions as an old module does. */
int ioctl(int fd, unsigned long command, ...)
{
	va_list rest;
	void *argument;
	int result;

	va_start(rest, command);
	argument = va_arg(rest, void *);
	va_end(rest);
	result = (int)syscall(SYS_ioctl, fd, command, argument);
	if (command == SHMEMDEV_ENGINE_RUN && doomed)
		raise(SIGKILL);
	if (command == SHMEMDEV_GET_INFO && old_module)
		((struct shmemdev_info *)argument)->features &= ~(uint64_t)SHMEMDEV_FEATURE_REGIONS;
	if (command == SHMEMDEV_REGION_CREATE) {
		const struct shmemdev_region_create *region = argument;

		CHECK(!old_module && region->flags == SHMEMDEV_REGION_READ);
		CHECK(region->addr >= (uintptr_t)source &&
		      region->addr + region->length <= (uintptr_t)source + (size_t)ranks * BLOCK);
		last_length = region->length;
		__atomic_fetch_add(&made, !result, __ATOMIC_SEQ_CST);
		__atomic_fetch_add(&alive, !result, __ATOMIC_SEQ_CST);
	}
	if (command == SHMEMDEV_REGION_REVOKE && (!result || errno == ETIMEDOUT))
		__atomic_fetch_sub(&alive, 1, __ATOMIC_SEQ_CST);
	/* Leaving would end a region too, but not wait for its readers. */
	CHECK(command != SHMEMDEV_JOB_LEAVE || !alive);
	return result;
}

/* 0 with no module */
static size_t counter(const char *name)
{
	char path[128], text[32] = "";
	int fd;

	snprintf(path, sizeof(path), "/sys/class/misc/shmem0/statistics/%s", name);
	fd = open(path, O_RDONLY);
	CHECK(fd < 0 || (read(fd, text, sizeof(text) - 1) > 0 && !close(fd)));
	return strtoull(text, NULL, 10);
}

static unsigned int round_number;
static size_t bytes_before, regions_before;

static unsigned char byte_of(int owner, size_t at)
{
	return (unsigned char)(at % 251 + at / 4093 + 37 * (size_t)owner + round_number);
}

static void begin(void)
{
	round_number++;
	for (size_t at = 0; at < (size_t)ranks * BLOCK; at++)
		source[at] = byte_of(rank, at);
	memset(dest, 0, (size_t)ranks * BLOCK);
	bytes_before = counter("region_bytes");
	regions_before = counter("regions");
	meet();
}

/* By the module's counters, all members together have made so many regions, and copied so much. */
static void end(int regions, size_t bytes)
{
	meet();
	CHECK(counter("region_bytes") - bytes_before == (staged ? 0 : bytes));
	CHECK(staged || counter("regions") - regions_before == (size_t)regions);
	meet();
}

static void expect(size_t place, int owner, size_t from, size_t bytes)
{
	for (size_t at = 0; at < bytes; at++)
		CHECK(dest[place + at] == byte_of(owner, from + at));
}

static void alltoall(int regions, bool later)
{
	shmemx_request_t request;

	begin();
	if (later)
		CHECK(!shmemx_alltoallmem_nbi(comm, dest, source, BLOCK, &request) &&
		      !shmemx_request_wait(&request));
	else
		CHECK(!shmem_alltoallmem(comm, dest, source, BLOCK));
	for (int from = 0; from < ranks; from++)
		expect((size_t)from * BLOCK, from, (size_t)rank * BLOCK, BLOCK);
	end(regions, (size_t)(ranks * (ranks - 1)) * BLOCK);
}

/* Rank 0 sends blocks of @first bytes, and the others of 100. */
static void uneven(size_t first, int regions, size_t copied)
{
	size_t offsets[MOST_RANKS], counts[MOST_RANKS], received[MOST_RANKS], place = 0;

	for (int to = 0; to < ranks; to++) {
		offsets[to] = (size_t)(ranks - 1 - to) * BLOCK;
		counts[to] = rank ? 100 : first;
	}
	begin();
	CHECK(!shmemx_alltoallvmem(comm, dest, ROOM, received, source, offsets, counts));
	for (int from = 0; from < ranks; place += received[from++]) {
		CHECK(received[from] == (from ? 100 : first));
		expect(place, from, offsets[rank], received[from]);
	}
	end(regions, copied);
}

/* The first long transfer finds out that process_vm_readv() is refused, and starts again. */
static void start(const char *how)
{
	old_module = !strcmp(how, "old-module");
	staged = *how;
	source = mmap(NULL, 2 * ROOM, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	CHECK(source != MAP_FAILED);
	dest = source + ROOM;
	source += 3;
	comm = create(config_on(boards));
	alltoall(ranks, false);
	CHECK(!alive);
}

static void moves(const char *how)
{
	size_t others = (size_t)ranks - 1, runs;

	start(how);
	runs = counter("runs");
	alltoall(ranks, false);
	CHECK(staged || counter("runs") - runs == (size_t)ranks * others);
	alltoall(ranks, true);
	CHECK(!alive);

	begin();
	CHECK(!shmemx_scattermem(comm, dest, source, BLOCK, 1));
	expect(0, 1, (size_t)rank * BLOCK, BLOCK);
	end(1, others * BLOCK);

	begin();
	CHECK(!shmemx_gathermem(comm, dest, source, BLOCK, 1));
	for (int from = 0; rank == 1 && from < ranks; from++)
		expect((size_t)from * BLOCK, from, 0, BLOCK);
	end(ranks - 1, others * BLOCK);
	CHECK(staged || rank == 1 || last_length == BLOCK);

	uneven(BLOCK, ranks, others * (BLOCK + others * 100));
	uneven(1000, 0, 0);
	CHECK(!alive && !shmemx_comm_destroy(comm));
}

static void registered(const char *how)
{
	size_t all = (size_t)ranks * BLOCK;
	shmemx_request_t request;

	start(how);
	CHECK(!shmemx_buffer_register(comm, source, all));
	for (int i = 0; i < 3; i++)
		alltoall(i ? 0 : ranks, i == 2);
	CHECK(alive == !staged);
	CHECK(!shmemx_buffer_unregister(comm, source) && !alive);

	/* A source that is registered only in part gets a region of its own. */
	CHECK(!shmemx_buffer_register(comm, source + BLOCK + 1, 10));
	alltoall(ranks, false);
	CHECK(!alive && !shmemx_buffer_unregister(comm, source + BLOCK + 1));

	/* A collective that is open keeps the region until it is complete. */
	CHECK(!shmemx_buffer_register(comm, source, all));
	begin();
	if (rank)
		meet();
	CHECK(!shmemx_alltoallmem_nbi(comm, dest, source, BLOCK, &request));
	CHECK(!shmemx_buffer_unregister(comm, source));
	if (!rank) {
		CHECK(alive == !staged);
		meet();
	}
	CHECK(!shmemx_request_wait(&request) && !alive);
	expect(0, 0, (size_t)rank * BLOCK, BLOCK);
	end(ranks, all * (size_t)(ranks - 1));

	CHECK(!shmemx_buffer_register(comm, source, all));
	alltoall(ranks, false);
	CHECK(!shmemx_comm_destroy(comm) && !alive);
}

/* The user may have one region. Whoever gets it keeps it, so that the others never have one. */
static void at_the_limit(const char *unused)
{
	(void)unused;
	start("staged");
	CHECK(!shmemx_buffer_register(comm, source, (size_t)ranks * BLOCK));
	alltoall(0, false);
	CHECK(counter("regions") == regions_before + 1);
	uneven(BLOCK, 0, 0);
	CHECK(!shmemx_comm_destroy(comm));
}

/* The region of a buffer that was mapped anew while it was registered is of no more use. */
static void remapped(const char *how)
{
	start(how);
	CHECK(!shmemx_buffer_register(comm, source, (size_t)ranks * BLOCK));
	alltoall(ranks, false);
	CHECK(mmap(source - 3, ROOM - 4096, PROT_READ | PROT_WRITE,
		   MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) != MAP_FAILED);
	staged = true;
	alltoall(0, false);
	CHECK(!shmemx_comm_destroy(comm));
}

/* Rank 1 dies between its two reads, with its source exposed. */
static void death(const char *unused)
{
	(void)unused;
	start("");
	doomed = rank == 1;
	CHECK(shmem_alltoallmem(comm, dest, source, BLOCK) == SHMEMX_ERR_COMM);
	CHECK(made > 1 && !alive && says(comm, "PE 1 .*has died"));
	CHECK(shmemx_comm_destroy(comm) == SHMEMX_ERR_COMM);
}

/* Rank 0 has exposed its source, and nobody comes. */
static void alone(const char *form)
{
	shmemx_request_t request;

	start("");
	if (!rank && !strcmp(form, "blocking")) {
		CHECK(!shmemx_comm_set_timeout(comm, 0.2));
		CHECK(shmem_alltoallmem(comm, dest, source, BLOCK) == SHMEMX_ERR_COMM);
	} else if (!rank) {
		CHECK(!shmemx_alltoallmem_nbi(comm, dest, source, BLOCK, &request) && alive == 1);
		CHECK(!shmemx_comm_abort(comm, NULL));
		if (!strcmp(form, "wait"))
			CHECK(shmemx_request_wait(&request) == SHMEMX_ERR_COMM);
		else if (!strcmp(form, "test"))
			CHECK(shmemx_request_test(&request));
	}
	CHECK(rank || (made == 2 && alive == !strcmp(form, "destroy")));
	meet();
	CHECK(!rank || shmem_team_sync(comm) == SHMEMX_ERR_COMM);
	CHECK(shmemx_comm_destroy(comm) == SHMEMX_ERR_COMM && !alive);
}

/* The DMA channel holds every transfer. */
static void hung(const char *unused)
{
	(void)unused;
	source = calloc(2, ROOM);
	comm = create(config_on(boards));
	CHECK(shmemx_scattermem(comm, source + ROOM, source, BLOCK, 0) == SHMEMX_ERR_COMM);
	CHECK(!alive &&
	      says(comm, "DMA transfer failed .*timed out.* may yet write to the 300007"));
	CHECK(shmemx_comm_destroy(comm) == SHMEMX_ERR_COMM);
}

static void refuses(int result, const char *pattern)
{
	CHECK(result == SHMEMX_ERR_COMM && says(comm, pattern));
	CHECK(shmemx_comm_destroy(comm) == SHMEMX_ERR_COMM);
	comm = create(config_on(boards));
}

static void bad_arguments(const char *unused)
{
	size_t page = (size_t)sysconf(_SC_PAGESIZE);
	char *map = mmap(NULL, 3 * page, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	(void)unused;
	comm = create(config_on(boards));
	CHECK(shmemx_buffer_register(SHMEM_TEAM_INVALID, map, 1) == -1);
	CHECK(shmemx_buffer_unregister(SHMEM_TEAM_INVALID, map) == -1);
	refuses(shmemx_buffer_register(comm, NULL, 1), "register: the buffer is NULL");
	refuses(shmemx_buffer_register(comm, map, 0), "the length is 0");
	refuses(shmemx_buffer_register(comm, map + 1, SIZE_MAX), "not all mapped");
	refuses(shmemx_buffer_unregister(comm, map), "not the start of a registered buffer");
	CHECK(!shmemx_buffer_register(comm, map + 10, 10));
	refuses(shmemx_buffer_unregister(comm, map + 11), "not the start of a registered buffer");
	CHECK(!shmemx_buffer_register(comm, map + 10, 10) &&
	      !shmemx_buffer_register(comm, map, 10));
	CHECK(!shmemx_buffer_register(comm, map + 20, 10));
	refuses(shmemx_buffer_register(comm, map + 29, 5),
		"overlap the 10 at .* registered already");
	CHECK(!munmap(map + page, page));
	refuses(shmemx_buffer_register(comm, map + 1, page), "not all mapped");
	CHECK(!shmemx_comm_destroy(comm));
}

int main(int argc, char **argv)
{
	static const struct test_case cases[] = { { "moves", moves },
						  { "registered", registered },
						  { "remapped", remapped },
						  { "death", death },
						  { "alone", alone },
						  { "hung", hung },
						  { "at-the-limit", at_the_limit },
						  { "bad-arguments", bad_arguments },
						  { 0 } };

	if (!strcmp(getenv("UNREADABLE") ?: "", "2"))
		CHECK(!prctl(PR_SET_DUMPABLE, 0));
	return run_members(cases, argc, argv);
}
