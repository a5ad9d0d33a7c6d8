// SPDX-License-Identifier: MIT
/* What shmemperf --tune needs. */
#include "api/api.h"
#include "core/core.h"

int shmemx_tuning_get(int index, struct shmemx_setting *setting)
{
	const struct job *job = running_job(__func__);
	const struct tunable *tunable;

	if (!setting)
		api_fail(__func__, "setting is NULL");
	if (index < 0 || index >= TUNABLE_COUNT)
		return -1;
	tunable = &tunables[index];
	*setting = (struct shmemx_setting){
		.name = tunable->name,
		.value = tunable_resolve(index, job->tuning.values[index]),
		.usual = tunable_resolve(index, tunable->fallback),
		.least = tunable->least,
		.most = tunable->most,
		.is_size = tunable->unit != UNIT_COUNT,
		.idle = tuning_idleness(job, index),
	};
	return 0;
}

int shmemx_tuning_set(const char *name, uint64_t value)
{
	struct job *job = completed_job(__func__);

	return api_result(tuning_change(job, __func__, name ? tunable_find(name) : -1, value));
}

int shmemx_tuning_save(const char *path, const char *heading, const struct shmemx_finding *findings,
		       int count, char *report, size_t size)
{
	const struct job *job = running_job(__func__);

	if (!report && size)
		api_fail(__func__, "report is NULL");
	return tuning_save(&job->vars, path, heading, findings, count, report, size) ? 0 : -1;
}

const char *shmemx_tuning_obstacle(void)
{
	const struct job *job = running_job(__func__);

	if (job->hosts.count > 1)
		return "the job is on several hosts";
	if (job->oversubscribed)
		return "the PEs outnumber their CPUs";
	if (job->checked || job->profiler)
		return "the job is checked or profiled";
	if (job->batches)
		return "the job batches, which lengthens the paths of its calls";
	if (job->survives)
		return "a job that survives has another barrier";
	return job->reach != REACH_ALL ? "a SHMEMDEV_P2P_ variable diverts its copies" : NULL;
}
