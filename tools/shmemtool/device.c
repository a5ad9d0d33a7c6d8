// SPDX-License-Identifier: MIT
/* What a device is and has done: the summary, -i and -S. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/utsname.h>

#include "module.h"
#include "render.h"
#include "shmemtool.h"

static void count_jobs(json_object *result)
{
	json_object *jobs = module_dump(SHMEMDEV_MSG_JOB_GET), *job;
	uint64_t nr_jobs = 0, nr_pes = 0;

	for_each_item(job, jobs) {
		if (has_text(job, "device", get_text(result, "device"))) {
			nr_jobs++;
			nr_pes += get_number(job, "nr_pes");
		}
	}
	put_number(result, "nr_jobs", nr_jobs);
	put_number(result, "nr_pes", nr_pes);
	json_object_put(jobs);
}

static int run_summary(const struct request *request)
{
	json_object *device = module_get_device(device_of(request)), *result = new_result();

	share(result, device, "device");
	count_jobs(result);
	put_number(result, "max_dma_channels", length_of(get(device, "channels")));
	share(result, device, "settings");
	share(result, device, "statistics");
	json_object_put(device);
	return emit(request, result);
}

static void print_summary(json_object *result)
{
	static const struct field use[] = {
		{ "nr_jobs", "\tJobs that you may see" },
		{ "nr_pes", "\tPEs in them" },
		{ "max_dma_channels", "\tDMA channels held" },
		{ 0 },
	};
	static const struct field settings[] = {
		{ "dma_channels", "\tDMA channels in use" },
		{ "dma", "\tDMA" },
		{ "huge_pages", "\tHuge pages" },
		{ "pinning", "\tPinning" },
		{ "ring_entries", "\tRing entries" },
		{ 0 },
	};
	static const struct field statistics[] = {
		{ "dma_bytes", "\tCopied by DMA", AS_SIZE },
		{ "cpu_bytes", "\tCopied by CPU", AS_SIZE },
		{ "errors", "\tFailed descriptors" },
		{ "quarantined", "\tTransfers in quarantine" },
		{ "deaths", "\tPEs that died" },
		{ 0 },
	};

	printf("Summary for %s:\n", get_text(result, "device"));
	print_fields(result, use);
	print_fields(get(result, "settings"), settings);
	print_fields(get(result, "statistics"), statistics);
}

static void add_module_parameter(json_object *result, const char *name)
{
	char path[128], line[32];
	FILE *file;

	snprintf(path, sizeof(path), "/sys/module/shmemdev/parameters/%s", name);
	file = fopen(path, "re");
	if (!file)
		return;
	if (fgets(line, sizeof(line), file))
		put_number(result, name, strtoull(line, NULL, 10));
	fclose(file);
}

static int run_driver(const struct request *request)
{
	json_object *device = module_get_device(device_of(request)), *result = new_result();
	struct utsname system;

	uname(&system);
	share(result, device, "device");
	put_text(result, "driver", SHMEMDEV_GENL_NAME);
	share(result, device, "module_version");
	put_text(result, "kernel", "%s", system.release);
	put_number(result, "max_dma_channels", length_of(get(device, "channels")));
	share(result, device, "max_ring_entries");
	add_module_parameter(result, "max_user_jobs");
	add_module_parameter(result, "max_user_pes");
	add_module_parameter(result, "max_user_regions");
	add_module_parameter(result, "dma_min_bytes");
	json_object_put(device);
	return emit(request, result);
}

static void print_driver(json_object *result)
{
	static const struct field fields[] = {
		{ "driver", "driver" },
		{ "module_version", "version" },
		{ "kernel", "kernel" },
		{ "device", "device" },
		{ "max_dma_channels", "max-dma-channels" },
		{ "max_ring_entries", "max-ring-entries" },
		{ "max_user_jobs", "max-user-jobs" },
		{ "max_user_pes", "max-user-pes" },
		{ "max_user_regions", "max-user-regions" },
		{ "dma_min_bytes", "dma-min-bytes" },
		{ 0 },
	};

	print_fields(result, fields);
}

static int run_statistics(const struct request *request)
{
	json_object *device = module_get_device(device_of(request)), *result = new_result();

	share(result, device, "device");
	share(result, device, "statistics");
	json_object_put(device);
	return emit(request, result);
}

static void print_statistics(json_object *result)
{
	printf("Statistics for %s:\n", get_text(result, "device"));
	json_object_object_foreach(get(result, "statistics"), name, value)
		printf("     %s: %s\n", name, json_object_get_string(value));
}

const struct command summary_command = { run_summary, print_summary };
const struct command driver_command = { run_driver, print_driver };
const struct command statistics_command = { run_statistics, print_statistics };
