// SPDX-License-Identifier: MIT
/* The launcher, through PMIx. The library counts its users, so MPI can share it. */
#include <pmix.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "plugin/launcher.h"
#include "plugin/load.h"

/* In a program with LeakSanitizer */
extern void leaks_ignore(void) __asm__("__lsan_disable") __attribute__((weak));
extern void leaks_heed(void) __asm__("__lsan_enable") __attribute__((weak));

static pmix_proc_t us;
static uint32_t job_size;

static const char *text_of(pmix_status_t status)
{
	return status == PMIX_SUCCESS ? NULL : PMIx_Error_string(status);
}

static pmix_status_t get(pmix_rank_t rank, const char *key, pmix_value_t **value)
{
	pmix_proc_t proc = us;

	proc.rank = rank;
	return PMIx_Get(&proc, key, NULL, 0, value);
}

/* PMIx 4.2 loses a few bytes here, which are not the program's fault. */
static pmix_status_t start(void)
{
	pmix_status_t status;

	if (leaks_ignore)
		leaks_ignore();
	status = PMIx_Init(&us, NULL, 0);
	if (leaks_heed)
		leaks_heed();
	return status;
}

static const char *launcher_open(struct launch *launch)
{
	pmix_status_t status = start();
	pmix_value_t *size;

	if (status == PMIX_SUCCESS)
		status = get(PMIX_RANK_WILDCARD, PMIX_JOB_SIZE, &size);
	if (status != PMIX_SUCCESS)
		return text_of(status);
	job_size = size->data.uint32;
	PMIX_VALUE_RELEASE(size);
	launch->rank = (int)us.rank;
	launch->npes = (int)job_size;
	return NULL;
}

static pmix_status_t publish(const char *key, const void *mine, size_t bytes)
{
	pmix_value_t value = { .type = PMIX_BYTE_OBJECT, .data.bo = { (char *)mine, bytes } };
	pmix_status_t status = PMIx_Put(PMIX_GLOBAL, key, &value);

	return status == PMIX_SUCCESS ? PMIx_Commit() : status;
}

static pmix_status_t fetch(pmix_rank_t rank, const char *key, void *theirs, size_t bytes)
{
	pmix_value_t *value;
	pmix_status_t status = get(rank, key, &value);

	if (status != PMIX_SUCCESS)
		return status;
	if (value->type == PMIX_BYTE_OBJECT && value->data.bo.size == bytes)
		memcpy(theirs, value->data.bo.bytes, bytes);
	else
		status = PMIX_ERR_TYPE_MISMATCH;
	PMIX_VALUE_RELEASE(value);
	return status;
}

/* Gives everyone the @bytes of each of the first @senders ranks. */
static const char *exchange(uint32_t senders, const void *mine, void *all, size_t bytes)
{
	pmix_info_t collect = { .key = PMIX_COLLECT_DATA,
				.value = { .type = PMIX_BOOL, .data.flag = bytes } };
	static unsigned int round;
	pmix_status_t status;
	pmix_key_t key;

	/* A value that has been read is cached, so no key can serve twice. */
	snprintf(key, sizeof(key), "shmemdev.%u", round++);
	status = bytes && us.rank < senders ? publish(key, mine, bytes) : PMIX_SUCCESS;
	if (status == PMIX_SUCCESS)
		status = PMIx_Fence(NULL, 0, &collect, 1);
	for (uint32_t rank = 0; all && bytes && status == PMIX_SUCCESS && rank < senders; rank++)
		status = fetch(rank, key, (char *)all + rank * bytes, bytes);
	return text_of(status);
}

static const char *launcher_broadcast(void *data, size_t bytes)
{
	return exchange(1, data, data, bytes);
}

static const char *launcher_allgather(const void *mine, void *all, size_t bytes)
{
	return exchange(job_size, mine, all, bytes);
}

static void launcher_abort(int status)
{
	PMIx_Abort(status, "shmem_init failed", NULL, 0);
}

static void launcher_close(void)
{
	PMIx_Finalize(NULL, 0);
	/* An MPI may yet be loaded, and PMIx's shared-memory store admits each process only once. */
	if (getenv("PMIX_GDS_MODULE"))
		setenv("PMIX_GDS_MODULE", "hash", 1);
}

PLUGIN_TABLE const struct launcher_ops shmemdev_launcher = {
	.version = SHMEMDEV_VERSION,
	.open = launcher_open,
	.broadcast = launcher_broadcast,
	.allgather = launcher_allgather,
	.abort = launcher_abort,
	.close = launcher_close,
};
