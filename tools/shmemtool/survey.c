// SPDX-License-Identifier: MIT
#include "survey.h"

#include <inttypes.h>
#include <pwd.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "jobfiles.h"
#include "module.h"
#include "process.h"
#include "status.h"

const struct parameter filter_parameters[] = { FILTER_PARAMETERS, { 0 } };

struct survey {
	json_object *jobs;
	bool with_report;
};

json_object *find_job(json_object *jobs, uint64_t id)
{
	json_object *job;

	for_each_item(job, jobs)
		if (id && get_number(job, "id") == id)
			return job;
	return NULL;
}

static json_object *add_job(json_object *jobs, const char *home, uint64_t number, uid_t uid,
			    uint64_t nr_pes)
{
	json_object *job = push(jobs, new_object()), *pes;
	const struct passwd *user = getpwuid(uid);

	put_text(job, "job", "%s:%" PRIu64, home, number);
	put_number(job, "uid", uid);
	if (user)
		put_text(job, "user", "%s", user->pw_name);
	put_number(job, "nr_pes", nr_pes);
	pes = put(job, "pes", new_list());
	for (uint64_t rank = 0; rank < nr_pes; rank++)
		put_number(push(pes, new_object()), "rank", rank);
	return job;
}

static void add_module_pe(json_object *pe, json_object *message)
{
	json_object *wait;

	share(pe, message, "state");
	share(pe, message, "pid");
	share(pe, message, "heap_pinned");
	if (!get(message, "call"))
		return;
	wait = push(put(pe, "waits", new_list()), new_object());
	share(wait, message, "call");
	share(wait, message, "waited_ns");
}

static void add_module_jobs(json_object *jobs)
{
	json_object *messages = module_dump(SHMEMDEV_MSG_JOB_GET), *message, *job = NULL, *pe;

	for_each_item(message, messages) {
		job = add_job(jobs, get_text(message, "device"), get_number(message, "id"),
			      (uid_t)get_number(message, "uid"), get_number(message, "nr_pes"));
		put_text(job, "backend", "device");
		share(job, message, "device");
		share(job, message, "id");
		share(job, message, "heap_size");
	}
	json_object_put(messages);
	messages = module_dump(SHMEMDEV_MSG_PE_GET);
	for_each_item(message, messages) {
		if (get_number(job, "id") != get_number(message, "id"))
			job = find_job(jobs, get_number(message, "id"));
		pe = item_at(get(job, "pes"), get_number(message, "rank"));
		if (pe)
			add_module_pe(pe, message);
	}
	json_object_put(messages);
}

/* A file can claim any job of the module, and is believed only about its owner's. */
static json_object *job_of_file(json_object *jobs, const struct job_copy *copy)
{
	const struct shmemdev_status *status = &copy->job.head->status;
	json_object *job = find_job(jobs, status->device_job);
	uint64_t nr_pes = 0;

	for (int record = 0; record < copy->job.records; record++)
		nr_pes += copy->job.head->records[record].status.state != SHMEMDEV_PE_ELSEWHERE;
	if (job && get_number(job, "uid") == copy->owner && get_number(job, "nr_pes") == nr_pes)
		return job;
	job = add_job(jobs, "memfd", copy->job.inode, copy->owner, nr_pes);
	put_text(job, "backend", status->device_job ? "device" : "memfd");
	return job;
}

static void add_file(const struct job_copy *copy, void *data)
{
	const struct survey *survey = data;
	json_object *job = job_of_file(survey->jobs, copy);

	put_number(job, "file", copy->job.inode);
	status_add(job, &copy->job);
	if (survey->with_report)
		status_add_report(job, &copy->job);
}

static bool has_process(json_object *job, uint64_t pid)
{
	json_object *pe;

	for_each_item(pe, get(job, "pes"))
		if (get_number(pe, "pid") == pid)
			return true;
	return false;
}

/* "shmem0:12", or just "12" */
static bool has_name(json_object *job, const char *name)
{
	const char *own = get_text(job, "job");

	return !strcmp(own, name) || !strcmp(own + strcspn(own, ":") + 1, name);
}

static bool matches(json_object *job, const struct request *request)
{
	uint64_t pid = parameter_or(request, FILTER_PID, 0);
	char device[32];

	snprintf(device, sizeof(device), "shmem%d", request->device);
	/* With a process given, only its files have been read. */
	return (request->device == ANY_DEVICE || has_text(job, "device", device)) &&
	       (!request->job || has_name(job, request->job)) &&
	       (!pid || get(job, "file") || has_process(job, pid));
}

static void word_wait(json_object *pe, json_object *wait)
{
	const char *detail = get_text(wait, "detail"), *cause = get_text(wait, "cause");

	put_text(pe, "waiting", "%s in %s%s%s%s%s", time_words(get_number(wait, "waited_ns")).text,
		 get_text(wait, "call"), *detail ? " " : "", detail, *cause ? "; " : "", cause);
}

/* Neither the module's record nor the job's own knows of a stop. */
static void add_process(json_object *pe, pid_t pid)
{
	char state = machine_living_state(pid);

	put_text(pe, "command", "%s", process_name(pid).text);
	if ((state != 'T' && state != 't') ||
	    (!has_text(pe, "state", "starting") && !has_text(pe, "state", "running")))
		return;
	put_text(pe, "state", "stopped");
	put_text(pe, "stopped_by", "%s", state == 'T' ? "signal" : "debugger");
}

static void finish_pe(json_object *pe)
{
	json_object *wait, *longest = NULL;

	if (get(pe, "pid"))
		add_process(pe, (pid_t)get_number(pe, "pid"));
	if (!get(pe, "waits"))
		put(pe, "waits", new_list());
	for_each_item(wait, get(pe, "waits"))
		if (get_number(wait, "waited_ns") >= get_number(longest, "waited_ns"))
			longest = wait;
	if (longest)
		word_wait(pe, longest);
}

json_object *survey_jobs(const struct request *request, bool with_report)
{
	struct survey survey = { new_list(), with_report };
	json_object *chosen = new_list(), *job, *pe;

	if (parameter_or(request, FILTER_PID, 1) - 1 >= INT32_MAX)
		die(EXIT_USAGE, "pid: %" PRIu64 " is no process id", request->values[FILTER_PID]);
	if (request->device != ANY_DEVICE)
		json_object_put(module_get_device(request->device));
	if (module_is_loaded())
		add_module_jobs(survey.jobs);
	jobfiles_visit((pid_t)parameter_or(request, FILTER_PID, 0), add_file, &survey);
	for_each_item(job, survey.jobs) {
		if (!matches(job, request))
			continue;
		for_each_item(pe, get(job, "pes"))
			finish_pe(pe);
		push(chosen, json_object_get(job));
	}
	json_object_put(survey.jobs);
	return chosen;
}

json_object *survey_result(const struct request *request, bool with_report)
{
	json_object *result = new_result();

	if (length_of(put(result, "jobs", survey_jobs(request, with_report))))
		return result;
	if (request->job)
		die(EXIT_FAILURE, "there is no job '%s' that you may see", request->job);
	if (parameter_or(request, FILTER_PID, 0))
		die(EXIT_FAILURE, "process %" PRIu64 " is in no job that you may see",
		    request->values[FILTER_PID]);
	return result;
}

void print_each_job(json_object *result, void (*print)(json_object *job))
{
	json_object *job;

	if (!length_of(get(result, "jobs")))
		puts("No jobs.");
	for_each_item(job, get(result, "jobs")) {
		uint64_t nr_pes = get_number(job, "nr_pes");

		printf("%sJob %s of %s: %" PRIu64 " PE%s", job_at ? "\n" : "", get_text(job, "job"),
		       get_text(job, get(job, "user") ? "user" : "uid"), nr_pes,
		       nr_pes == 1 ? "" : "s");
		if (get(job, "heap_size"))
			printf(", heaps of up to %s",
			       size_words(get_number(job, "heap_size")).text);
		putchar('\n');
		print(job);
	}
}
