// SPDX-License-Identifier: MIT
/* --top: the rates between one look at the devices and jobs and the next. */
#include <stdio.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/clock.h"
#include "module.h"
#include "process.h"
#include "render.h"
#include "survey.h"

#define CLEAR_SCREEN "\033[H\033[J"
#define WRAP_OFF "\033[?7l"
#define WRAP_ON "\033[?7h"

enum {
	INTERVAL = FILTERS,
	COUNT
};

static const struct parameter parameters[] = {
	FILTER_PARAMETERS,
	[INTERVAL] = { "interval|delay", PARAMETER_TIME },
	[COUNT] = { "count", PARAMETER_COUNT },
	{ 0 },
};

/* Devices are by name, and PEs by job and rank, so that the next sample can find each. */
struct sample {
	uint64_t time;
	json_object *devices, *pes;
};

static void sample_devices(const struct request *request, json_object *by_name)
{
	json_object *devices = module_dump(SHMEMDEV_MSG_DEVICE_GET), *device;

	for_each_item(device, devices)
		if (request->device == ANY_DEVICE || device_at == (size_t)request->device)
			put(by_name, get_text(device, "device"),
			    json_object_get(get(device, "statistics")));
	json_object_put(devices);
}

static void sample_job(json_object *job, json_object *by_name)
{
	json_object *pe;
	char name[64];

	for_each_item(pe, get(job, "pes")) {
		snprintf(name, sizeof(name), "%s/%zu", get_text(job, "job"), pe_at);
		share(pe, job, "job");
		share(pe, job, "user");
		if (get(pe, "pid"))
			put_number(pe, "cpu_ns", process_cpu_time((pid_t)get_number(pe, "pid")));
		put(by_name, name, json_object_get(pe));
	}
}

static struct sample take_sample(const struct request *request)
{
	struct sample sample = { .devices = new_object(), .pes = new_object() };
	json_object *jobs = survey_jobs(request, false), *job;

	sample.time = clock_now();
	for_each_item(job, jobs)
		sample_job(job, sample.pes);
	json_object_put(jobs);
	if (module_is_loaded())
		sample_devices(request, sample.devices);
	return sample;
}

static void free_sample(const struct sample *sample)
{
	json_object_put(sample->devices);
	json_object_put(sample->pes);
}

struct change {
	json_object *before, *after;
	double seconds;
};

/* The growth of @counter in a second, times @scale; nothing if it is new or has started again. */
static void put_rate(json_object *row, const char *key, const struct change *change,
		     const char *counter, double scale)
{
	uint64_t before = get_number(change->before, counter);
	uint64_t after = get_number(change->after, counter);
	double rate = (double)(after - before) * scale / change->seconds + 0.5;

	if (get(change->before, counter) && after >= before && rate < 0x1p63)
		put_number(row, key, (uint64_t)rate);
}

static void add_device_rates(json_object *rows, const struct sample *old, const struct sample *new)
{
	json_object_object_foreach(new->devices, name, statistics) {
		struct change change = { get(old->devices, name), statistics,
					 (double)(new->time - old->time) / SEC };
		json_object *row = push(rows, new_object());

		put_text(row, "device", "%s", name);
		put_rate(row, "dma_bytes_per_s", &change, "dma_bytes", 1);
		put_rate(row, "cpu_bytes_per_s", &change, "cpu_bytes", 1);
		put_rate(row, "descriptors_per_s", &change, "descriptors", 1);
		share(row, statistics, "errors");
	}
}

static void add_pe_rates(json_object *rows, const struct sample *old, const struct sample *new)
{
	json_object_object_foreach(new->pes, name, pe) {
		struct change change = { get(old->pes, name), pe,
					 (double)(new->time - old->time) / SEC };

		put_rate(pe, "cpu_percent", &change, "cpu_ns", 100.0 / SEC);
		put_rate(pe, "engine_bytes_per_s", &change, "engine_bytes", 1);
		push(rows, json_object_get(pe));
	}
}

static int run_top(const struct request *request)
{
	uint64_t interval = parameter_or(request, INTERVAL, 1000) * MSEC;
	static char frame[64 * KIB];
	struct sample old, new;

	if (!interval)
		die(EXIT_USAGE, "interval: it must be longer than 0");
	/* A frame goes out in one piece. */
	setvbuf(stdout, frame, _IOFBF, sizeof(frame));
	old = take_sample(request);
	for (uint64_t left = parameter_or(request, COUNT, UINT64_MAX); left; left--) {
		json_object *result = new_result();

		clock_sleep(interval);
		new = take_sample(request);
		put_number(result, "interval_ns", new.time - old.time);
		add_device_rates(put(result, "devices", new_list()), &old, &new);
		add_pe_rates(put(result, "pes", new_list()), &old, &new);
		emit_line(request, result);
		free_sample(&old);
		old = new;
	}
	free_sample(&old);
	return 0;
}

static void print_tables(json_object *result, size_t most_pes)
{
	static const struct field device_columns[] = {
		{ "device", "DEVICE" },
		{ "dma_bytes_per_s", "DMA/s", AS_SIZE },
		{ "cpu_bytes_per_s", "CPU/s", AS_SIZE },
		{ "descriptors_per_s", "DESCRIPTORS/s", AS_NUMBER },
		{ "errors", "ERRORS", AS_NUMBER },
		{ 0 },
	};
	static const struct field pe_columns[] = {
		{ "job", "JOB" },
		{ "user", "USER" },
		{ "rank", "PE", AS_NUMBER },
		{ "pid", "PID", AS_NUMBER },
		{ "command", "COMMAND" },
		{ "state", "STATE" },
		{ "cpu_percent", "CPU", AS_PERCENT },
		{ "heap_used", "USED", AS_SIZE },
		{ "engine_bytes_per_s", "ENGINE/s", AS_SIZE },
		{ "waiting", "WAITING" },
		{ 0 },
	};
	size_t nr_pes = length_of(get(result, "pes"));

	print_table(get(result, "devices"), device_columns, SIZE_MAX);
	print_table(get(result, "pes"), pe_columns, most_pes);
	if (!nr_pes)
		puts("  No jobs.");
	if (nr_pes > most_pes)
		printf("  and %zu more PEs\n", nr_pes - most_pes);
}

/* The terminal is as it was between frames, so an interrupt needs no handler. */
static void print_top(json_object *result)
{
	size_t other_lines = length_of(get(result, "devices")) + 4;
	struct winsize screen;

	if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &screen) || screen.ws_row <= other_lines) {
		print_tables(result, SIZE_MAX);
		putchar('\n');
		return;
	}
	fputs(CLEAR_SCREEN WRAP_OFF, stdout);
	print_tables(result, screen.ws_row - other_lines);
	fputs(WRAP_ON, stdout);
}

const struct command top_command = { run_top, print_top, parameters };
