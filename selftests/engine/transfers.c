// SPDX-License-Identifier: MIT
/* Transfers on the engine, from PE 0 to PE 1. */
#include <linux/perf_event.h>
#include <shmemx.h>
#include <stdbool.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "../lib/cases.h"

#define SIZE (4 * MIB)

static char *ours, *theirs; /* both symmetric */
static uint64_t last_to_finish;

static bool is_filled(const char *buffer, char value, size_t size)
{
	return buffer[0] == value && !memcmp(buffer, buffer + 1, size - 1);
}

static void check_arrival(char value)
{
	shmem_quiet();
	CHECK(is_filled(shmem_ptr(theirs, 1), value, SIZE));
}

static void put_and_get(const char *kind)
{
	char *private = malloc(SIZE), *local = strstr(kind, "private") ? private : ours;
	bool blocking = strstr(kind, "blocking");

	CHECK(private);
	memset(local, 5, SIZE);
	(blocking ? shmem_putmem : shmem_putmem_nbi)(theirs, local, SIZE, 1);
	check_arrival(5);
	memset(local, 0, SIZE);
	(blocking ? shmem_getmem : shmem_getmem_nbi)(local, theirs, SIZE, 1);
	shmem_quiet();
	CHECK(is_filled(local, 5, SIZE));
	free(private);
}

/* Programs do this in loops over all PEs. */
static void onto_itself(const char *unused)
{
	(void)unused;
	memset(ours, 6, SIZE);
	shmem_putmem_nbi(ours, ours, SIZE, 0);
	shmem_quiet();
	CHECK(is_filled(ours, 6, SIZE));
}

static void requests(const char *unused)
{
	const size_t piece = SIZE / 4;
	shmemx_request_t request[4] = { 0 };

	(void)unused;
	CHECK(shmemx_request_test(&request[0]));
	for (size_t i = 0; i < 4; i++) {
		memset(ours + i * piece, (int)i + 1, piece);
		shmemx_putmem_request(SHMEM_CTX_DEFAULT, theirs + i * piece, ours + i * piece,
				      piece, 1, &request[i]);
	}
	for (size_t i = 0; i < 4; i++) {
		shmemx_request_wait(&request[i]);
		memset(ours + i * piece, 0, piece);
		shmemx_getmem_request(SHMEM_CTX_DEFAULT, ours + i * piece, theirs + i * piece,
				      piece, 1, &request[i]);
	}
	for (size_t i = 4; i-- > 0;) {
		while (!shmemx_request_test(&request[i]))
			usleep(100);
		CHECK(is_filled(ours + i * piece, (char)(i + 1), piece));
	}
}

static void wild_request(const char *unused)
{
	(void)unused;
	shmemx_request_wait(&(shmemx_request_t){ 12345 });
}

/* Whether a small transfer on @late finishes before a backlog that was queued on @early. */
static bool overtakes(shmem_ctx_t early, shmem_ctx_t late)
{
	for (int i = 0; i < 8; i++)
		shmem_ctx_putmem_signal_nbi(early, theirs, ours, SIZE, &last_to_finish, 1,
					    SHMEM_SIGNAL_SET, 1);
	shmem_ctx_putmem_signal_nbi(late, ours, ours, 4096, &last_to_finish, 2, SHMEM_SIGNAL_SET,
				    1);
	shmem_ctx_quiet(early);
	shmem_ctx_quiet(late);
	return shmem_uint64_g(&last_to_finish, 1) == 1;
}

/* The backlog may be gone before we run again, so one success counts; one queue would have none. */
static void priorities(const char *unused)
{
	shmem_ctx_t high;

	(void)unused;
	CHECK(!shmem_ctx_create(SHMEMX_CTX_HIGH_PRIORITY, &high));
	CHECK(!overtakes(high, high));
	for (int tries = 0; !overtakes(SHMEM_CTX_DEFAULT, high); tries++)
		CHECK(tries < 50);
	for (int tries = 0; !overtakes(high, SHMEM_CTX_DEFAULT); tries++)
		CHECK(tries < 50);
}

/* Destroying a context completes its transfers, and so does shmem_finalize. */
static void unfinished(const char *unused)
{
	shmem_ctx_t ctx;

	(void)unused;
	memset(ours, 7, SIZE);
	CHECK(!shmem_ctx_create(0, &ctx));
	shmem_ctx_putmem_nbi(ctx, theirs, ours, SIZE, 1);
	shmem_ctx_destroy(ctx);
	CHECK(is_filled(shmem_ptr(theirs, 1), 7, SIZE));
	CHECK(!shmem_ctx_create(0, &ctx));
	for (int i = 0; i < 8; i++)
		shmem_ctx_putmem_nbi(ctx, theirs, ours, SIZE, 1);
}

/* The PE never calls quiet, but waits for an answer that cannot come. */
static void bad_buffer(const char *kind)
{
	bool get = !strcmp(kind, "read-only");
	char *buffer =
		mmap(NULL, SIZE, get ? PROT_READ : PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (get)
		shmem_getmem_nbi(buffer, theirs, SIZE, 1);
	else
		shmem_putmem_nbi(theirs, buffer, SIZE, 1);
	shmem_uint64_wait_until(&last_to_finish, SHMEM_CMP_NE, 0);
}

/* After a fence the program may store by itself, so the data must be there by then. */
static void fence_and_store(const char *when)
{
	int pe = !strcmp(when, "self") ? 0 : 1;
	char *there = !strcmp(when, "before") ? shmem_ptr(theirs, 1) : theirs;

	memset(ours, 3, SIZE);
	shmem_putmem_nbi(theirs, ours, SIZE, pe);
	shmem_fence();
	if (!strcmp(when, "after"))
		there = shmem_ptr(theirs, 1);
	there[SIZE - 1] = 4;
	shmem_quiet();
	CHECK(there[SIZE - 1] == 4);
}

static void announce(const char *stage)
{
	puts(stage);
	fflush(stdout);
}

static void stages(const char *unused)
{
	(void)unused;
	memset(ours, 8, SIZE);
	shmem_putmem_nbi(theirs, ours, SIZE, 1);
	shmem_fence();
	shmem_uint64_p(&last_to_finish, 1, 1);
	announce("issued");
	check_arrival(8);
	announce("completed");
}

static void stream(const char *count)
{
	const size_t piece = 4096;

	memset(ours, 9, SIZE);
	for (size_t i = 0; i < strtoul(count, NULL, 10); i++)
		shmem_putmem_nbi(theirs + i * piece % SIZE, ours + i * piece % SIZE, piece, 1);
	check_arrival(9);
}

/* Prints the system calls, of all this PE's threads, in a stream of 40,000 descriptors. */
static void count_calls(const char *tracepoint)
{
	struct perf_event_attr event = { .type = PERF_TYPE_TRACEPOINT,
					 .size = sizeof(event),
					 .config = strtoul(tracepoint, NULL, 10),
					 .inherit = 1 };
	int counter = (int)syscall(SYS_perf_event_open, &event, 0, -1, -1, 0);
	unsigned long calls;

	CHECK(counter >= 0);
	stream("40000");
	CHECK(read(counter, &calls, sizeof(calls)) == sizeof(calls));
	printf("%lu\n", calls);
}

int main(int argc, char **argv)
{
	static const struct test_case cases[] = { { "put-and-get", put_and_get },
						  { "onto-itself", onto_itself },
						  { "requests", requests },
						  { "wild-request", wild_request },
						  { "priorities", priorities },
						  { "unfinished", unfinished },
						  { "bad-buffer", bad_buffer },
						  { "stages", stages },
						  { "fence-and-store", fence_and_store },
						  { "stream", stream },
						  { "count-calls", count_calls },
						  { 0 } };
	int status = 0;

	shmem_init();
	ours = shmem_calloc(2, SIZE);
	theirs = ours + SIZE;
	if (shmem_my_pe() == 0)
		status = run_case(cases, argc, argv);
	shmem_finalize();
	return status;
}
