// SPDX-License-Identifier: MIT
/* The launcher, through PMIx. The library counts its users, so MPI can share it. */
#include <pmix.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>

#include "base/clock.h"
#include "plugin/launcher.h"
#include "plugin/load.h"

/* In a program with LeakSanitizer */
extern void leaks_ignore(void) __asm__("__lsan_disable") __attribute__((weak));
extern void leaks_heed(void) __asm__("__lsan_enable") __attribute__((weak));

static pmix_proc_t us;
static uint32_t job_size;
static uint64_t timeout;

/* Static, as PMIx may end a fence after we have given it up. */
static struct {
	pthread_mutex_t lock;
	pthread_cond_t ended;
	bool open;
	pmix_status_t status;
	pmix_info_t collect;
} fence = { .lock = PTHREAD_MUTEX_INITIALIZER };

static const char *text_of(pmix_status_t status)
{
	if (status == PMIX_ERR_TIMEOUT && timeout)
		return "timed out (SHMEMDEV_TIMEOUT), as not all have come";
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
	pthread_condattr_t monotonic;
	pmix_value_t *size;

	pthread_condattr_init(&monotonic);
	pthread_condattr_setclock(&monotonic, CLOCK_MONOTONIC);
	pthread_cond_init(&fence.ended, &monotonic);
	timeout = launch->timeout;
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

static void on_fence(pmix_status_t status, void *unused)
{
	(void)unused;
	pthread_mutex_lock(&fence.lock);
	fence.status = status;
	fence.open = false;
	pthread_cond_signal(&fence.ended);
	pthread_mutex_unlock(&fence.lock);
}

/* A launcher need not heed PMIX_TIMEOUT, so the time limit is kept here. */
static pmix_status_t meet(bool collects)
{
	struct timespec deadline = clock_timespec(clock_now() + timeout);
	pmix_status_t status;
	int late = 0;

	fence.open = true;
	fence.collect = (pmix_info_t){ .key = PMIX_COLLECT_DATA,
				       .value = { .type = PMIX_BOOL, .data.flag = collects } };
	status = PMIx_Fence_nb(NULL, 0, &fence.collect, 1, on_fence, NULL);
	if (status != PMIX_SUCCESS)
		return status == PMIX_OPERATION_SUCCEEDED ? PMIX_SUCCESS : status;
	pthread_mutex_lock(&fence.lock);
	while (fence.open && !late)
		late = timeout ? pthread_cond_timedwait(&fence.ended, &fence.lock, &deadline) :
				 pthread_cond_wait(&fence.ended, &fence.lock);
	status = fence.open ? PMIX_ERR_TIMEOUT : fence.status;
	pthread_mutex_unlock(&fence.lock);
	return status;
}

/* Gives everyone the @bytes of each of the first @senders ranks. */
static const char *exchange(uint32_t senders, const void *mine, void *all, size_t bytes)
{
	static unsigned int round;
	pmix_status_t status;
	pmix_key_t key;

	/* A value that has been read is cached, so no key can serve twice. */
	snprintf(key, sizeof(key), "shmemdev.%u", round++);
	status = bytes && us.rank < senders ? publish(key, mine, bytes) : PMIX_SUCCESS;
	if (status == PMIX_SUCCESS)
		status = meet(bytes);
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
}

PLUGIN_TABLE const struct launcher_ops shmemdev_launcher = {
	.version = SHMEMDEV_VERSION,
	.open = launcher_open,
	.broadcast = launcher_broadcast,
	.allgather = launcher_allgather,
	.abort = launcher_abort,
	.close = launcher_close,
};
