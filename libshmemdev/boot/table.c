// SPDX-License-Identifier: MIT
/*
 * Tables with an entry for each PE of the job, kept once for each host. All PEs give their entries to
 * an allgather, but only the first of a job file takes the result, straight into that file. It then
 * tells the others where, and the last of them to release the table frees it.
 */
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "boot/boot.h"
#include "progress/wait.h"

/* Any architecture's page */
#define ALIGNMENT (64 * KIB)

struct table {
	uint64_t offset, bytes;
	uint32_t users;
	CACHE_ALIGNED char entries[];
};

/* A job on one host is small, and is spared the system calls. */
static bool shares_tables(const struct job *job)
{
	return job->file.ranks;
}

static struct table *map_table(struct job *job, const char *call, uint64_t offset, size_t bytes)
{
	struct table *table =
		mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, job->file.fd, (off_t)offset);

	if (table != MAP_FAILED)
		return table;
	job_fail(job, call, "cannot map a table of all PEs (%s): %m; check ulimit -v",
		 size_words(bytes).text);
	return NULL;
}

static struct table *fill(struct job *job, const char *call, const void *mine, size_t each,
			  size_t bytes)
{
	struct jobfile_head *head = job->file.head;
	struct table *table;
	uint64_t offset;
	int err = jobfile_reserve(&job->file, bytes, ALIGNMENT, &offset);

	if (err)
		job_fail(job, call, "no room for a table of all PEs (%s): %s; check ulimit -f",
			 size_words(bytes).text, strerror(-err));
	table = err ? NULL : map_table(job, call, offset, bytes);
	if (!table)
		return NULL;
	if (job->boot->allgather(job, call, mine, table->entries, each)) {
		munmap(table, bytes);
		return NULL;
	}
	*table = (struct table){ offset, bytes, (uint32_t)job->file.records };
	/* The others have entered this allgather, and so have read where the last table is. */
	head->table_offset = offset;
	fetch_add(&head->tables, 1); /* pairs with the load in await() */
	bell_ring(&head->boot_bell);
	return table;
}

static struct table *await(struct job *job, const char *call, const void *mine, size_t each,
			   size_t bytes)
{
	static const struct wait_kind kind = { SHMEMDEV_WAIT_START, 50 * USEC };
	struct jobfile_head *head = job->file.head;
	uint64_t before = load_relaxed(&head->tables);
	int first = jobfile_rank(&job->file, 0), err;
	struct waiter waiter;

	if (job->boot->allgather(job, call, mine, NULL, each))
		return NULL;
	wait_begin(&waiter, job, &kind, call, &head->boot_bell, NULL);
	waiter.spins = 0;
	for (err = 0; !err && load_ordered(&head->tables) == before;)
		err = departure_of(job, first) ? job_fail_without(job, call, first) :
						 wait_pause(&waiter);
	wait_end(&waiter);
	return err ? NULL : map_table(job, call, head->table_offset, bytes);
}

const void *table_gather(struct job *job, const char *call, const void *mine, size_t each)
{
	size_t bytes = round_up(sizeof(struct table) + (size_t)job->npes * each, ALIGNMENT);
	struct table *table;

	if (!shares_tables(job))
		return job_allgather(job, call, mine, each);
	if (job_error(job))
		return NULL;
	table = (job->rank == jobfile_rank(&job->file, 0) ? fill : await)(job, call, mine, each,
									  bytes);
	return table ? table->entries : NULL;
}

void table_release(struct job *job, const void *entries)
{
	struct table *table;
	uint64_t offset, bytes;
	bool last;

	if (!entries || !shares_tables(job)) {
		free((void *)entries);
		return;
	}
	table = (struct table *)((char *)entries - offsetof(struct table, entries));
	offset = table->offset;
	bytes = table->bytes;
	last = fetch_add(&table->users, -1) == 1;
	munmap(table, bytes);
	if (last)
		jobfile_unreserve(&job->file, offset, bytes);
}
