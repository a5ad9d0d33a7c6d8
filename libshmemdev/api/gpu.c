// SPDX-License-Identifier: MIT
/* Spaces in GPU memory, and what the CUDA headers need of the library. */
#include <stdlib.h>

#include "api/api.h"
#include "gpu/space.h"
#include "mem/window.h"
#include "plugin/load.h"

int shmemx_space_create_gpu(shmem_team_t team, size_t bytes, shmem_team_t *space)
{
	/* The communicator's own heap stays unused. */
	int err = api_create_space(__func__, team, 2 * MIB, space);
	struct team *made = err ? NULL : team_find(*space);
	struct job *job = job_of(made);

	if (!made ||
	    !api_result(gpu_open(job, __func__, bytes, job->comm->owner ? exit_globally : NULL)))
		return err;
	*space = SHMEM_TEAM_INVALID;
	api_destroy_comm(__func__, made);
	return JOB_FAILED;
}

/* NULL if @handle is invalid, and after an error */
static struct gpu_space *space_of(const char *call, shmem_team_t handle)
{
	const struct team *team = team_of(call, handle);

	if (!team)
		refuse_invalid(call);
	else if (team->slot != SLOT_WORLD || !team->group.job->gpu)
		api_result(job_fail(team->group.job, call,
				    "the team is no GPU space; use shmemx_space_create_gpu"));
	else
		return team->group.job->gpu;
	return NULL;
}

int shmemx_gpu_view(shmem_team_t space, shmemx_gpu_view_t *view)
{
	struct gpu_space *found = space_of(__func__, space);

	if (!found)
		return refusal_of(space);
	if (!view)
		return api_result(gpu_fail(found, __func__, "view is NULL"));
	*view = found->view;
	return 0;
}

void *shmemx_gpu_ptr(shmem_team_t space, const void *address, int pe)
{
	struct gpu_space *found = space_of(__func__, space);
	size_t offset;

	if (!found || pe < 0 || pe >= found->view.npes || pe_is_remote(found->job, pe))
		return NULL;
	offset = (uintptr_t)address - (uintptr_t)gpu_base(found, found->view.me);
	return offset < found->view.stride ? gpu_base(found, pe) + offset : NULL;
}

void *shmemx_gpu_attach(shmem_team_t space, void *buffer, size_t bytes)
{
	struct gpu_space *found = space_of(__func__, space);
	void *address = found ? gpu_attach(found, __func__, buffer, bytes) : NULL;

	if (found && !address)
		api_result(job_error(found->voice));
	return address;
}

int shmemx_gpu_detach(shmem_team_t space, void *address)
{
	struct gpu_space *found = space_of(__func__, space);

	return found ? api_result(gpu_detach(found, __func__, address)) : refusal_of(space);
}

static const struct gpu_ops *driver(const char *call)
{
	const struct gpu_ops *ops = plugin_gpu(&main_job, call);

	if (!ops)
		exit_on_error();
	return ops;
}

int shmemx_gpu_is_chosen(const char *call)
{
	return driver(call)->has_context();
}

void shmemx_gpu_preload(const char *call, void *kernel)
{
	const struct gpu_ops *ops = driver(call);
	int err = ops->preload(kernel);

	if (err)
		api_fail(call, "cannot load the program's kernels: %s", ops->words(err));
}

int shmemx_gpu_set_variable(const char *call, void *module, const char *name, const void *value,
			    size_t bytes)
{
	return driver(call)->set_variable(module, name, value, bytes);
}

void shmemx_gpu_fail(const char *call, const char *text, uint64_t a, uint64_t b, uint64_t c)
{
	char words[400] = "";

	gpu_word_note(words, sizeof(words), text, (uint64_t[]){ a, b, c });
	api_fail(call, "%s", words);
}

void *shmemx_gpu_watch(const char *call, struct shmemx_gpu_notes **notes)
{
	struct job *job = running_job(call);
	struct gpu_watcher *watcher = job_alloc(job, call, 1, sizeof(*watcher));

	if (!watcher || gpu_watcher_open(watcher, job, job, call, NULL))
		exit_on_error();
	*notes = watcher->notes;
	return watcher;
}

void shmemx_gpu_unwatch(void *watcher)
{
	if (watcher)
		gpu_watcher_close(watcher);
	free(watcher);
}

void **shmemx_gpu_anchor(void)
{
	static void *anchor;

	return &anchor;
}

void *shmemx_gpu_host_heap(size_t *bytes)
{
	struct job *job = running_job(__func__);

	*bytes = heap_size(job);
	return heap_start(job);
}
