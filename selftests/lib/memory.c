// SPDX-License-Identifier: MIT
/* The heap and the statics at their limits. */
#include <errno.h>
#include <shmemx.h>
#include <stdbool.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "cases.h"

static char large_static[200000000];
static long initialised[3] = { 7, 8, 9 };
static const long constants[2] = { 41, 42 };
static uintptr_t address;

static int next_pe(void)
{
	return (shmem_my_pe() + 1) % shmem_n_pes();
}

static void touch_ends(char *buffer, size_t size)
{
	shmem_char_p(buffer, (char)(1 + next_pe()), next_pe());
	shmem_char_p(buffer + size - 1, (char)(2 + next_pe()), next_pe());
	shmem_barrier_all();
	CHECK(buffer[0] == 1 + shmem_my_pe() && buffer[size - 1] == 2 + shmem_my_pe());
}

static void allocate(const char *bytes)
{
	size_t size = strtoull(bytes, NULL, 0);

	touch_ends(shmem_malloc(size), size);
}

static void refuse(const char *bytes)
{
	CHECK(!shmem_malloc(strtoull(bytes, NULL, 0)));
	allocate("4096");
}

static void refuse_alignment(const char *bytes)
{
	CHECK(!shmem_align(strtoull(bytes, NULL, 0), 8));
	allocate("4096");
}

static void statics(const char *unused)
{
	(void)unused;
	touch_ends(large_static, sizeof(large_static));
	CHECK(shmem_long_atomic_fetch_inc(&initialised[1], next_pe()) == 8);
	CHECK(shmem_long_g(&constants[1], next_pe()) == 42);
	shmem_barrier_all();
	CHECK(initialised[0] == 7 && initialised[1] == 9);
}

static void one_address(const char *unused)
{
	(void)unused;
	address = (uintptr_t)shmem_malloc(8);
	shmem_barrier_all();
	CHECK(address && shmem_uint64_g(&address, next_pe()) == address);
}

/* More than 2 GiB in one call, to an offset above 4 GiB. */
static void huge_transfer(const char *unused)
{
	const size_t offset = 4 * GIB + 8, words = (2 * GIB + 4 * MIB) / 8;
	uint64_t *low = shmem_malloc(offset + words * 8), *high = low + offset / 8;

	(void)unused;
	CHECK(low);
	if (shmem_my_pe() == 0) {
		for (size_t i = 0; i < words; i++)
			low[i] = i + 1;
		shmem_putmem(high, low, words * 8, 1);
		shmem_quiet();
		shmem_uint64_get(high, high, words, 1);
	}
	shmem_barrier_all();
	for (size_t i = 0; i < words; i++)
		CHECK(high[i] == i + 1);
}

static size_t resident(char *start, size_t size)
{
	size_t page = (size_t)sysconf(_SC_PAGESIZE), count = 0;
	unsigned char *present = malloc(size / page);

	CHECK(present && !mincore(start, size, present));
	for (size_t i = 0; i < size / page; i++)
		count += present[i] & 1;
	free(present);
	return count * page;
}

static void paid_on_use(const char *unused)
{
	const size_t size = 64 * MIB;
	char *first = shmem_align(2 * MIB, size), *again;

	(void)unused;
	CHECK(resident(first, 2 * size) == size);
	memset(first, 1, size);
	shmem_free(first);
	CHECK(resident(first, size) == 0);
	again = shmem_calloc(size, 1);
	CHECK(again == first && !again[0] && !again[size - 1]);
}

/* Random allocations keep their contents, and their places agree on all PEs. */
static void churn(const char *unused)
{
	struct {
		unsigned char *at;
		size_t size;
	} live[32] = { 0 };
	uint64_t state = test_seed();

	(void)unused;
	for (int step = 0; step < 600; step++) {
		size_t id = test_random(&state) % 32, kept = live[id].size;
		size_t size = 1 + test_random(&state) % (64UL << test_random(&state) % 14);

		if (step % 4 == 0) {
			shmem_free(live[id].at);
			live[id].at = shmem_calloc(size, 1);
			CHECK(!live[id].at[0] && !memcmp(live[id].at, live[id].at + 1, size - 1));
		} else {
			live[id].at = shmem_realloc(live[id].at, size);
			kept = kept < size ? kept : size;
			CHECK(!kept || (live[id].at[0] == id && live[id].at[kept - 1] == id &&
					!memcmp(live[id].at, live[id].at + 1, kept - 1)));
		}
		live[id].size = size;
		memset(live[id].at, (int)id, size);
		shmem_barrier_all();
		CHECK(shmem_uchar_g(live[id].at + size - 1, next_pe()) == id);
	}
}

/* The distance between two buffers within their pages picks the way to copy: see base/bulk.h. */
static void skewed_copies(const char *unused)
{
	unsigned char *shared = shmem_align(4096, 4 * MIB), *ours = aligned_alloc(4096, 4 * MIB);
	unsigned char *model = malloc(4 * MIB);
	uint64_t state = test_seed();

	(void)unused;
	CHECK(shared && ours && model);
	for (size_t i = 0; i < 4 * MIB; i++)
		shared[i] = (unsigned char)test_random(&state);
	for (int round = 0; round < 400; round++) {
		size_t bytes = test_random(&state) % (MIB >> round % 10), skew = (size_t)round % 41;
		size_t from = test_random(&state) % 8192,
		       to = from + skew + 4096 * (size_t)(round % 3);
		size_t span = to + bytes + 64;
		unsigned char *dest = round % 7 ? ours : shared;

		memset(ours, round, span);
		memcpy(model, dest, span);
		memmove(model + to, shared + from, bytes);
		shmem_getmem(dest + to, shared + from, bytes, shmem_my_pe());
		CHECK(!memcmp(dest, model, span));
	}
	free(ours);
	free(model);
}

static bool refuse_pages;

/* Stands in for the C library's, to refuse pages after the room for them was seen. */
int madvise(void *start, size_t size, int advice)
{
	if (refuse_pages && advice == MADV_POPULATE_WRITE) {
		errno = ENOMEM;
		return -1;
	}
	return (int)syscall(SYS_madvise, start, size, advice);
}

/* The PEs that did get their pages give them back, or the next allocation would not match. */
static void one_pe_fails(const char *unused)
{
	char *block = shmem_malloc(64);
	size_t before = resident(block, 2 * MIB);

	(void)unused;
	block[0] = 'x';
	refuse_pages = shmem_my_pe() == 1;
	/* Where the kernel really has no pages, a touch of one is a SIGBUS. */
	CHECK(!shmem_calloc(MIB, 1) && (!refuse_pages || resident(block, 2 * MIB) == before));
	CHECK(!shmem_realloc(block, 5 * MIB) && !shmem_malloc(5 * MIB));
	CHECK(!shmem_malloc(MIB / 16) && !shmem_malloc(MIB));
	refuse_pages = false;
	/* The first chunk stays as it has become, with the block's data. */
	CHECK(resident(block, 8 * MIB) <= 2 * MIB && block[0] == 'x');
	allocate("5000000");
}

/* Prints "PID ADDRESS BACKEND PE" with the memory in place, and stays for a signal. */
static void hold(const char *bytes)
{
	char *buffer = shmem_malloc(strtoull(bytes, NULL, 0));

	CHECK(buffer);
	printf("%d %lx %s %d\n", getpid(), (unsigned long)buffer, shmemx_backend_name(),
	       shmem_my_pe());
	fflush(stdout);
	pause();
}

int main(int argc, char **argv)
{
	static const struct test_case cases[] = { { "allocate", allocate },
						  { "refuse", refuse },
						  { "refuse-alignment", refuse_alignment },
						  { "statics", statics },
						  { "one-address", one_address },
						  { "huge", huge_transfer },
						  { "churn", churn },
						  { "paid-on-use", paid_on_use },
						  { "hold", hold },
						  { "one-pe-fails", one_pe_fails },
						  { "skewed-copies", skewed_copies },
						  { 0 } };
	int status;

	/* Runs the rest of the command line as on a kernel that grants none. */
	if (argc > 2 && !strcmp(argv[1], "without-huge-pages"))
		return prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0) || execvp(argv[2], argv + 2);
	shmem_init();
	status = run_case(cases, argc, argv);
	shmem_finalize();
	return status;
}
