// SPDX-License-Identifier: MIT
/* The backend on /dev/shmemN. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "mem/window.h"

static int command(const struct job *job, unsigned long number, void *argument)
{
	return ioctl(job->window->device.fd, number, argument) ? -errno : 0;
}

const char *device_remedy(int err)
{
	switch (-err) {
	case EACCES:
	case EPERM:
		return "ask to be added to the group shmem, or set SHMEMDEV_BACKEND=memfd";
	case ENOTTY:
	case EPROTO:
		return "it is not a shmemdev device of this version; check SHMEMDEV_DEVICE";
	default:
		return "load the module (modprobe shmemdev), or set SHMEMDEV_BACKEND=memfd";
	}
}

int device_open(struct job *job)
{
	struct device *device = &job->window->device;
	int err;

	vars_device_path(&job->vars, device->path);
	if (job->vars.backend.value == BACKEND_MEMFD)
		return 0;
	device->fd = open(device->path, O_RDWR | O_CLOEXEC | O_NOCTTY);
	if (device->fd < 0)
		return -errno;
	device->info = (struct shmemdev_info){ .size = sizeof(device->info) };
	err = command(job, SHMEMDEV_GET_INFO, &device->info);
	if (!err && device->info.abi_version != SHMEMDEV_ABI_VERSION)
		err = -EPROTO;
	if (err)
		device_close(device);
	return err;
}

void device_close(struct device *device)
{
	if (device->fd >= 0)
		close(device->fd);
	device->fd = -1;
}

/* 1 + the N of shmemN, whatever its node is called here; 0 without sysfs. */
static uint32_t device_number(int fd)
{
	char path[64], target[256] = "";
	const char *name;
	struct stat node;

	if (fstat(fd, &node))
		return 0;
	snprintf(path, sizeof(path), "/sys/dev/char/%u:%u", major(node.st_rdev),
		 minor(node.st_rdev));
	name = readlink(path, target, sizeof(target) - 1) > 0 ? strstr(target, "/shmem") : NULL;
	return name ? 1 + (uint32_t)strtoul(name + strlen("/shmem"), NULL, 10) : 0;
}

static void publish_job(struct job *job, uint64_t id)
{
	job->file.head->status.device = id ? device_number(job->window->device.fd) : 0;
	job->file.head->status.device_job = id;
}

static uint64_t device_room(const struct job *job)
{
	return job->window->device.info.max_window_size;
}

static int device_create(struct job *job, struct window_key *key)
{
	struct shmemdev_job_create create = {
		.size = sizeof(create),
		.nr_pes = (uint32_t)local_size(job),
		.heap_stride = key->stride,
	};
	int err = command(job, SHMEMDEV_JOB_CREATE, &create);

	memcpy(key->token, create.token, sizeof(key->token));
	publish_job(job, err ? 0 : create.job_id);
	return err;
}

static void watch(struct job *job, const char *call, uint64_t waited, uint64_t limit)
{
	struct shmemdev_wait wait = { sizeof(wait), .waited_ns = waited, .limit_ns = limit };

	snprintf(wait.call, sizeof(wait.call), "%s", call);
	command(job, SHMEMDEV_WATCH_WAIT, &wait);
}

static void unwatch(struct job *job)
{
	command(job, SHMEMDEV_WATCH_WAIT,
		&(struct shmemdev_wait){ sizeof(struct shmemdev_wait), SHMEMDEV_WAIT_OVER });
}

static void farewell(struct job *job)
{
	struct shmemdev_job_leave leave = { sizeof(leave), SHMEMDEV_LEAVE_AT_EXIT };

	command(job, SHMEMDEV_JOB_LEAVE, &leave);
}

static int device_attach(struct job *job)
{
	static const struct watchdog_ops watchdog = { watch, unwatch, farewell };
	struct shmemdev_job_join join = { .size = sizeof(join),
					  .rank = (uint32_t)local_rank_of(job, job->rank) };
	struct window *window = job->window;
	const struct device *device = &window->device;

	window->fd = device->fd;
	window->dma_channels = device->info.nr_dma_channels;
	/* MADV_COLLAPSE would override the administrator. */
	window->huge_error = device->info.features & SHMEMDEV_FEATURE_HUGE_PAGES ? 0 : EOPNOTSUPP;
	window->can_pin = device->info.features & SHMEMDEV_FEATURE_PIN;
	window->pull_ways |= device->info.features & SHMEMDEV_FEATURE_REGIONS ? PULL_BY_REGION : 0;
	snprintf(window->origin, sizeof(window->origin), "device (%.150s)", device->path);
	snprintf(window->no_pins, sizeof(window->no_pins), "it is off on %.150s; see shmemtool -k",
		 device->path);
	store_release(&job->watchdog, &watchdog);
	memcpy(join.token, window->plan.key.token, sizeof(join.token));
	return job_leads_host(job) ? 0 : command(job, SHMEMDEV_JOB_JOIN, &join);
}

static void device_detach(struct job *job)
{
	struct shmemdev_job_leave leave = { .size = sizeof(leave) };

	store_relaxed(&job->watchdog, NULL);
	/* close() alone would not do while a forked child holds the descriptor. */
	command(job, SHMEMDEV_JOB_LEAVE, &leave);
	if (job_leads_host(job))
		publish_job(job, 0);
}

static int device_set_pinned(const struct job *job, void *address, size_t bytes, bool pinned)
{
	struct shmemdev_heap_range range = {
		.size = sizeof(range),
		.addr = (uintptr_t)address,
		.length = bytes,
	};

	return command(job, pinned ? SHMEMDEV_HEAP_PIN : SHMEMDEV_HEAP_UNPIN, &range);
}

static int device_export(const struct job *job, void *address, size_t bytes)
{
	struct shmemdev_heap_export export = {
		.size = sizeof(export),
		.addr = (uintptr_t)address,
		.length = bytes,
	};

	return command(job, SHMEMDEV_HEAP_EXPORT, &export) ?: export.fd;
}

const struct backend device_backend = {
	.name = "device",
	.engine = &device_engine,
	.least_commit = SHMEMDEV_CHUNK_SIZE, /* what a fault brings, and what it pins */
	.room = device_room,
	.create = device_create,
	.attach = device_attach,
	.detach = device_detach,
	.set_pinned = device_set_pinned,
	.export = device_export,
};
