// SPDX-License-Identifier: GPL-2.0
/* A device's counters, as /sys/class/misc/shmemN/statistics. */
#include <linux/device.h>

#include "private.h"

struct shmemdev_stat_attribute {
	struct device_attribute attr;
	enum shmemdev_stat stat;
};

u64 shmemdev_stat_read(const struct shmemdev_device *device, enum shmemdev_stat stat)
{
	s64 sum = 0;
	int cpu;

	for_each_possible_cpu(cpu)
		sum += READ_ONCE(per_cpu_ptr(device->stats, cpu)->values[stat]);
	/* A level that rose on one CPU and fell on another can be seen falling first. */
	return max(sum, 0LL);
}

static ssize_t shmemdev_stat_show(struct device *dev, struct device_attribute *attr, char *buf)
{
	enum shmemdev_stat stat = container_of(attr, struct shmemdev_stat_attribute, attr)->stat;
	struct shmemdev_device *device = shmemdev_device_of(dev_get_drvdata(dev));

	return sysfs_emit(buf, "%llu\n", shmemdev_stat_read(device, stat));
}

#define STAT_ATTR(_name, _stat)                                        \
	static struct shmemdev_stat_attribute stat_##_name = {         \
		.attr = __ATTR(_name, 0444, shmemdev_stat_show, NULL), \
		.stat = SHMEMDEV_STAT_##_stat,                         \
	}

STAT_ATTR(cpu_bytes, CPU_BYTES);
STAT_ATTR(dma_bytes, DMA_BYTES);
STAT_ATTR(descriptors, DESCRIPTORS);
STAT_ATTR(errors, ERRORS);
STAT_ATTR(timeouts, TIMEOUTS);
STAT_ATTR(kicks, KICKS);
STAT_ATTR(runs, RUNS);
STAT_ATTR(quarantined, QUARANTINED);
STAT_ATTR(jobs, JOBS);
STAT_ATTR(deaths, DEATHS);
STAT_ATTR(join_timeouts, JOIN_TIMEOUTS);
STAT_ATTR(wait_timeouts, WAIT_TIMEOUTS);
STAT_ATTR(regions, REGIONS);
STAT_ATTR(region_bytes, REGION_BYTES);

static struct attribute *shmemdev_stat_attrs[] = {
	&stat_cpu_bytes.attr.attr, &stat_dma_bytes.attr.attr,	  &stat_descriptors.attr.attr,
	&stat_errors.attr.attr,	   &stat_timeouts.attr.attr,	  &stat_kicks.attr.attr,
	&stat_runs.attr.attr,	   &stat_quarantined.attr.attr,	  &stat_jobs.attr.attr,
	&stat_deaths.attr.attr,	   &stat_join_timeouts.attr.attr, &stat_wait_timeouts.attr.attr,
	&stat_regions.attr.attr,   &stat_region_bytes.attr.attr,  NULL,
};

static const struct attribute_group shmemdev_stat_group = {
	.name = "statistics",
	.attrs = shmemdev_stat_attrs,
};

const struct attribute_group *shmemdev_stat_groups[] = { &shmemdev_stat_group, NULL };
