// SPDX-License-Identifier: MIT
/* shmemx_dmabuf_export() in a job. */
#include <fcntl.h>
#include <shmemx.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "../lib/cases.h"
#include "importer/importer.h"

#define PAGE ((size_t)4096)
#define WORDS (40 * PAGE / sizeof(long))

static long data[WORDS];

static void fill(int pe)
{
	for (size_t i = 0; i < WORDS; i++)
		data[i] = (long)i << 8 | pe;
}

/* Has the importer write this PE's pattern to @block. Returns the importer's descriptor. */
static int write_as_device(long *block)
{
	int dmabuf = shmemx_dmabuf_export(block, sizeof(data));
	int importer = open(IMPORTER_DEVICE, O_RDWR);

	CHECK(dmabuf >= 0 && importer >= 0);
	CHECK(!ioctl(importer, IMPORTER_ATTACH, dmabuf) && !close(dmabuf));
	fill(shmem_my_pe());
	CHECK(pwrite(importer, data, sizeof(data), 0) == sizeof(data));
	return importer;
}

static void peer_reads(const char *unused)
{
	long *block = shmem_align(PAGE, sizeof(data)), *got = malloc(sizeof(data));
	int importer = write_as_device(block), me = shmem_my_pe(), next = (me + 1) % shmem_n_pes();

	(void)unused;
	shmem_barrier_all();
	shmem_long_get(got, block, WORDS, next);
	fill(next);
	CHECK(!memcmp(got, data, sizeof(data)));
	shmem_finalize();

	fill(me);
	CHECK(pread(importer, got, sizeof(data), 0) == sizeof(data));
	CHECK(!memcmp(got, data, sizeof(data)));
	free(got);
}

/* Leaves the job, and becomes a shell command that holds an import and nothing else. */
static void then_run(const char *command)
{
	write_as_device(shmem_align(PAGE, sizeof(data)));
	shmem_finalize();
	CHECK(!execlp("bash", "bash", "-ec", command, NULL));
}

static void refused(const char *bytes)
{
	size_t size = strtoul(bytes, NULL, 0);

	printf("%s\n", strerror(-shmemx_dmabuf_export(shmem_align(PAGE, size), size)));
	shmem_finalize();
}

static void bad_range(const char *which)
{
	char *block = shmem_align(PAGE, 2 * PAGE);

	if (!strcmp(which, "static"))
		shmemx_dmabuf_export(data, PAGE);
	else if (!strcmp(which, "unallocated"))
		shmemx_dmabuf_export(block, 4 * MIB);
	else if (!strcmp(which, "unaligned"))
		shmemx_dmabuf_export(block + 64, PAGE);
	else
		shmemx_dmabuf_export(block, 0);
}

int main(int argc, char **argv)
{
	static const struct test_case cases[] = {
		{ "peer-reads", peer_reads }, { "then-run", then_run }, { "refused", refused },
		{ "bad-range", bad_range },   { NULL, NULL },
	};

	shmem_init();
	return run_case(cases, argc, argv);
}
